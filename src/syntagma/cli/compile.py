"""`syntagma compile`."""

import click

from syntagma.cli.options import THREADS
from syntagma.cli.printing import print_lines
from syntagma.core.jit.precompilation import compile_kernels


@click.command("compile", params=[THREADS])
def compile_command() -> None:
    """Compile every kernel now, so that no first run has to.

    Run it once in a container image or on a server. NUMBA_CACHE_DIR sets where the cache is.
    """
    print_lines([f"The compiled kernels are in {compile_kernels()}"])
