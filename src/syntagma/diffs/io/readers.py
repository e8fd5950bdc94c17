"""Reading the versions of a file, and pairing the files of two directories."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from syntagma.core.errors import BinaryFileError, InputError
from syntagma.core.io import files
from syntagma.core.io.files import FilePath
from syntagma.diffs.nodes import Source

# Git passes this on every platform for the missing side of an added or deleted file.
_NULL_DEVICE = "/dev/null"


@dataclass(frozen=True)
class Version:
    """A buffered file, since a pipe can be read only once. `data` is `None` if it is absent."""

    name: str
    data: bytes | None
    encoding: str | None = None
    # Whether undecodable text is binary and not an error, so that one file cannot stop the rest.
    is_lenient: bool = False

    @cached_property
    def source(self) -> Source | None:
        """The text, or `None` for a binary file."""
        try:
            return Source(files.decode_text(self.data or b"", self.name, self.encoding), self.name)
        except InputError as error:
            if isinstance(error, BinaryFileError) or (self.is_lenient and error.file):
                return None
            raise


def read_version(path: FilePath, encoding: str | None) -> Version:
    is_absent = os.fspath(path) in (_NULL_DEVICE, os.devnull)
    data = None if is_absent else files.read_bytes(path)
    return Version(files.get_source_name(path), data, encoding)


def is_directory(path: FilePath) -> bool:
    return path != files.STANDARD_STREAM and Path(path).is_dir()


def read_pairs(a: FilePath, b: FilePath, encoding: str | None) -> Iterator[tuple[Version, Version]]:
    """Yield the pairs to compare. As in `diff`, a file is paired with its name in a directory."""
    if not (is_directory(a) and is_directory(b)):
        old = Path(a, Path(b).name) if is_directory(a) else a
        new = Path(b, Path(a).name) if is_directory(b) else b
        yield read_version(old, encoding), read_version(new, encoding)
        return
    old_paths, new_paths = _list_relative_paths(Path(a)), _list_relative_paths(Path(b))
    for path in sorted(old_paths | new_paths):
        yield (
            _read_entry(Path(a, path), path in old_paths, encoding),
            _read_entry(Path(b, path), path in new_paths, encoding),
        )


def _list_relative_paths(directory: Path) -> set[Path]:
    """Unlike data, these include hidden files and models. Only `.git` is skipped."""

    def raise_input_error(error: OSError) -> None:
        raise InputError(str(error.strerror), file=error.filename) from error

    paths: set[Path] = set()
    for parent, subdirectories, names in directory.walk(on_error=raise_input_error):
        subdirectories[:] = [name for name in subdirectories if name != ".git"]
        paths.update(parent.relative_to(directory) / name for name in names if name != ".git")
    return paths


def _read_entry(path: Path, exists: bool, encoding: str | None) -> Version:
    """Links to files are followed, since `git difftool --dir-diff` links to the working tree."""
    data = None
    if exists and path.is_file():
        data = files.read_bytes(path)
    elif exists:  # Reading a named pipe would block.
        data = os.fsencode(path.readlink()) if path.is_symlink() else b""
    return Version(str(path), data, encoding, is_lenient=True)
