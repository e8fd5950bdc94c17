"""Atomic replacement of a file, through a temporary file that only its owner can read."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from syntagma.core.io.permissions import ReadAccess, restrict_to_inputs
from syntagma.core.signals import clean_up_on_signal

_DESCRIPTOR_DIRECTORY = Path("/proc/self/fd")


@contextmanager
def open_atomically(target: Path, executable_bits: int = 0) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `target` if the block raises no error."""
    temp_path = target.with_name(f".syntagma-{uuid.uuid4().hex}")
    # An empty file reveals the default mode; `os.umask` is not thread-safe.
    with _create_temp_file(temp_path, 0o666) as stream:
        default_mode = os.fstat(stream.fileno()).st_mode
    with _create_temp_file(temp_path, 0o600) as stream:
        yield stream
        stream.flush()
        _set_permissions(stream.fileno(), target, default_mode, executable_bits)
        with _remove_on_exit(temp_path):
            if not temp_path.exists():
                link = _DESCRIPTOR_DIRECTORY / str(stream.fileno())
                os.link(link, temp_path, follow_symlinks=True)
            stream.close()
            temp_path.replace(target)


@contextmanager
def _create_temp_file(path: Path, mode: int) -> Iterator[BinaryIO]:
    """Create a file with no name, which no signal can leave behind, or else one at `path`."""
    descriptor = None
    if hasattr(os, "O_TMPFILE") and _DESCRIPTOR_DIRECTORY.is_dir():
        with suppress(OSError):  # Not every file system supports it.
            descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, mode)
    if descriptor is None:
        with _remove_on_exit(path), open(path, "xb", opener=partial(os.open, mode=mode)) as stream:
            yield stream
    else:
        with os.fdopen(descriptor, "wb") as stream:
            yield stream


@contextmanager
def _remove_on_exit(path: Path) -> Iterator[None]:
    """Remove `path` when the block ends, or before a signal terminates the process."""
    remove_file = partial(path.unlink, missing_ok=True)
    with clean_up_on_signal(remove_file):
        try:
            yield
        finally:
            remove_file()


def _set_permissions(descriptor: int, target: Path, mode: int, executable_bits: int) -> None:
    """Apply the mode and group of an existing `target`, or else `mode`, limited by the inputs."""
    if target.exists():
        status = target.stat()
        if hasattr(os, "fchown"):
            with suppress(OSError):  # The user may not be a member of that group.
                os.fchown(descriptor, -1, status.st_gid)
        group_id = os.fstat(descriptor).st_gid
        mode = ReadAccess.from_status(status).restrict_mode(status.st_mode, group_id)
    mode = restrict_to_inputs(stat.S_IMODE(mode), os.fstat(descriptor).st_gid)
    readable_as_executable = (mode & 0o444) >> 2
    with suppress(PermissionError):  # Some file systems do not support permissions.
        os.fchmod(descriptor, mode | executable_bits & readable_as_executable)
