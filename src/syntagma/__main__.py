"""The `syntagma` program."""

import atexit
import gc
import os
import sys


def run() -> None:
    # Searching the imported libraries for cycles, as they load and at exit, would take a third of
    # a small command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from syntagma.cli import main

    if sys.stdout is None:  # The shell closed it; a write to this replacement fails as it should.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    try:
        main(prog_name="syntagma")
    finally:
        _discard_unwritable_output()


def _discard_unwritable_output() -> None:
    """Keep the interpreter from reporting a failed write to stdout again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


if __name__ == "__main__":
    run()
