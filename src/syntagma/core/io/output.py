"""Checking and writing outputs: files atomically, and streams in place."""

import io
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from syntagma.core.errors import InputError, escape_for_terminal
from syntagma.core.io.atomic_file import open_atomically
from syntagma.core.io.paths import COMPRESSION_SUFFIXES, STANDARD_STREAM, FilePath, walk_directory

_STDOUT_DESCRIPTOR = 1
_MAX_SYMLINK_DEPTH = 40
_HEADER_BYTES = 1 << 14
_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def check_output(path: FilePath, inputs: Iterable[FilePath] = (), *, replace: bool = True) -> None:
    """Reject an output path that cannot or must not be written, before any work is done."""
    if path == STANDARD_STREAM:
        return
    name, target = os.fspath(path), Path(path)
    if target.is_dir():
        raise InputError("is a directory, not a file", file=name)
    if not target.parent.is_dir():
        raise InputError("its directory does not exist", file=name)
    if not target.is_file():
        return
    if any(_contains_file(source, target) for source in inputs):
        raise InputError("is an input, so it cannot be the output", file=name)
    if is_stream(path):
        return
    # `os.access` alone would let root replace any file.
    if not target.stat().st_mode & _WRITE_BITS or not os.access(target, os.W_OK):
        raise InputError("is read-only, so it is not replaced", file=name)
    if not replace:
        raise InputError("already exists; use `force=True` to replace it", file=name)


def check_replaceable(path: FilePath, accept: Callable[[bytes], bool], reason: str) -> None:
    """Reject a non-empty file at `path`, for `reason`, unless `accept(its first bytes)` is true."""
    check_output(path)
    if (header := read_existing_header(path)) and not accept(header):
        raise InputError(f"{reason}; use `force=True` to replace it", file=os.fspath(path))


def read_existing_header(path: FilePath) -> bytes:
    """Return the first bytes of the file that writing `path` would replace, if there is one."""
    if is_stream(path) or not Path(path).is_file():
        return b""
    with convert_write_errors(path), Path(path).open("rb") as stream:
        return stream.read(_HEADER_BYTES)


def _contains_file(source: FilePath, target: Path) -> bool:
    """Return whether `source` is the file `target`, or a directory with it among its files."""
    if Path(source).is_dir():
        return any(_contains_file(path, target) for path in walk_directory(source))
    try:
        status = os.fstat(sys.stdin.fileno()) if source == STANDARD_STREAM else Path(source).stat()
    except OSError:
        return False
    return os.path.samestat(status, target.stat())


def is_stream(path: FilePath) -> bool:
    """Return whether `path` is an open file descriptor, a device or a pipe."""
    return _find_descriptor(path) is not None or (Path(path).exists() and not Path(path).is_file())


def is_stdout(path: FilePath) -> bool:
    return _find_descriptor(path) == _STDOUT_DESCRIPTOR


def _find_descriptor(path: FilePath) -> int | None:
    """Return the file descriptor that a path such as `/dev/stdout` or `/dev/fd/3` refers to."""
    if path == STANDARD_STREAM:
        return _STDOUT_DESCRIPTOR
    link = Path(path)
    for _ in range(_MAX_SYMLINK_DEPTH):
        if link.name.isdecimal() and link.parent.resolve() == Path("/dev/fd").resolve():
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


@contextmanager
def convert_write_errors(path: FilePath) -> Iterator[None]:
    """Re-raise an `OSError` as an `InputError` that names `path`, unless a pipe was closed."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "stdout" if path == STANDARD_STREAM else os.fspath(path)
        raise InputError(f"cannot be written: {error.strerror}", file=name) from error


@contextmanager
def open_output(path: FilePath, *, executable_bits: int = 0) -> Iterator[BinaryIO]:
    """Open a file or stream. A file is replaced only if the block raises no error."""
    check_output(path)
    with convert_write_errors(path), _open_target(path, executable_bits) as stream:
        yield stream
        stream.flush()


def _open_target(path: FilePath, executable_bits: int) -> AbstractContextManager[BinaryIO]:
    if path == STANDARD_STREAM:
        sys.stdout.flush()
        return nullcontext(sys.stdout.buffer)
    # Opening the path again would truncate a redirected file, and ignore its offset.
    if (descriptor := _find_descriptor(path)) is not None:
        sys.stdout.flush()
        return os.fdopen(descriptor, "wb", closefd=False)
    if is_stream(path):
        return Path(path).open("wb")
    return open_atomically(Path(path).resolve(), executable_bits)


def write_file(path: FilePath, contents: str | bytes) -> None:
    """Write a file atomically: text as UTF-8, and compressed according to the extension."""
    with open_output(path) as stream:
        if isinstance(contents, str):
            text = escape_for_terminal(contents) if stream.isatty() else contents
            contents = text.encode(errors="backslashreplace")
        stream.writelines(compress_by_suffix(path, [contents]))


def compress_by_suffix(path: FilePath, chunks: Iterable[bytes]) -> Iterable[bytes]:
    """Compress `chunks` if `path` has a compression suffix, or else return them unchanged."""
    from xopen import xopen

    suffix = Path(path).suffix.lower()
    if suffix not in COMPRESSION_SUFFIXES:
        return chunks
    buffer = io.BytesIO()
    with xopen(buffer, "wb", threads=0, format=suffix[1:]) as stream:
        for chunk in chunks:
            stream.write(chunk)
    return [buffer.getvalue()]
