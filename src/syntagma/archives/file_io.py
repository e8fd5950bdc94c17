"""Default output paths, and streaming between files, pipes and codecs."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from syntagma.compression.container import SUFFIX
from syntagma.core.errors import InputError, add_error_context
from syntagma.core.io import files
from syntagma.core.io.files import STANDARD_STREAM, FilePath


def get_archive_path(path: FilePath) -> str:
    """Return the default output path for compressing `path`."""
    return STANDARD_STREAM if path == STANDARD_STREAM else os.fspath(path) + SUFFIX


def get_original_path(path: FilePath) -> str:
    """Return the default output path for decompressing `path`."""
    name = os.fspath(path)
    if name == STANDARD_STREAM:
        return name
    stem, suffix = os.path.splitext(name)  # noqa: PTH122, as `Path` would turn `./-` into stdout.
    if suffix.lower() != SUFFIX:
        raise InputError(f"its name does not end in {SUFFIX}, so pass `output`", file=name)
    return os.curdir + os.sep + stem if stem == STANDARD_STREAM else stem


@contextmanager
def ensure_seekable(stream: BinaryIO) -> Iterator[BinaryIO]:
    """Yield `stream`, or a temporary copy if it is a pipe."""
    if stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as temp_file:
        shutil.copyfileobj(stream, temp_file)
        temp_file.seek(0)
        yield temp_file


def transform_file(
    path: FilePath, transform: Callable[[BinaryIO], Iterable[bytes]]
) -> Generator[bytes]:
    """Yield the chunks that `transform` makes of the file's raw bytes. Errors name the file."""
    try:
        is_stdin = path == STANDARD_STREAM
        with (
            nullcontext(sys.stdin.buffer) if is_stdin else Path(path).open("rb") as stream,
            add_error_context(file=files.get_source_name(path)),
        ):
            files.record_input(stream)
            yield from transform(stream)
    except OSError as error:
        raise InputError(error.strerror or str(error), file=files.get_source_name(path)) from error


def write_chunks(chunks: Iterable[bytes], source: FilePath, target: FilePath) -> int:
    """Write `target` atomically, executable if `source` is, and return its size."""
    executable_bits = Path(source).stat().st_mode & 0o111 if files.is_regular_file(source) else 0
    # Closing a generator stops its worker threads if the write fails.
    cleanup = closing(chunks) if isinstance(chunks, Generator) else nullcontext()
    with cleanup, files.open_output(target, executable_bits=executable_bits) as stream:
        return sum(map(stream.write, chunks))
