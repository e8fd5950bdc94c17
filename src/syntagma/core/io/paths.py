"""Names of inputs and outputs, and directory listing."""

import os
from collections.abc import Callable
from pathlib import Path

from syntagma.core.errors import InputError
from syntagma.core.io.permissions import record_input

FilePath = str | os.PathLike[str]

STANDARD_STREAM = "-"
COMPRESSION_SUFFIXES = {".gz", ".bz2", ".xz", ".zst"}


def get_source_name(source: FilePath) -> str:
    """Return the name of an input for error messages."""
    return "stdin" if source == STANDARD_STREAM else os.fspath(source)


def get_suffix(path: FilePath) -> str:
    """Return the lower-case extension, ignoring a compression suffix: `.csv` for `a.CSV.gz`."""
    name = Path(os.fspath(path).lower())
    return name.with_suffix("").suffix if name.suffix in COMPRESSION_SUFFIXES else name.suffix


def list_files(
    source: FilePath,
    accept: Callable[[Path], object] | None = None,
    *,
    prefer: Callable[[Path], object] | None = None,
    description: str = "files",
    recursive: bool = True,
) -> list[FilePath]:
    """Expand a directory to its sorted data files; return any other `source` as `[source]`.

    Hidden files, model files and files for which `accept(path)` is false are skipped. If
    `prefer(path)` is true for any of the rest, only those are returned. A directory without a
    match raises "this directory has no {description}".
    """
    if source == STANDARD_STREAM or not Path(source).is_dir():
        return [source]
    paths = walk_directory(source, recursive=recursive)
    if accept is not None:
        paths = list(filter(accept, paths))
    if not paths:
        raise InputError(f"this directory has no {description}", file=get_source_name(source))
    preferred = list(filter(prefer, paths)) if prefer else []
    return list(preferred or paths)


def walk_directory(directory: FilePath, *, recursive: bool = True) -> list[Path]:
    """Return the sorted files under `directory`, except hidden files and model files."""

    def raise_input_error(error: OSError) -> None:
        raise InputError(str(error.strerror), file=error.filename) from error

    paths: list[Path] = []
    # The resolved directories from the root to each pending directory, to detect symlink cycles.
    ancestors_by_directory = {Path(directory): {Path(directory).resolve()}}
    for parent, subdirectories, names in os.walk(
        directory, onerror=raise_input_error, followlinks=True
    ):
        if names:
            record_input(parent)
        paths += (Path(parent, name) for name in names if not name.startswith("."))
        if not recursive:
            break
        ancestors = ancestors_by_directory.pop(Path(parent))
        visible = [name for name in subdirectories if not name.startswith(".")]
        subdirectories.clear()
        for name in visible:
            resolved = Path(parent, name).resolve()
            if not any(ancestor.is_relative_to(resolved) for ancestor in ancestors):
                subdirectories.append(name)
                ancestors_by_directory[Path(parent, name)] = ancestors | {resolved}
    return sorted(path for path in paths if path.is_file() and path.suffix != ".syn")


def find_unused_path(name: str, *, replace: bool = False) -> Path:
    """Return the first of `name.ext`, `name-2.ext`, ... that is unused or may be replaced."""
    path = candidate = Path(name)
    suffix_number = 1
    while not replace and os.path.lexists(candidate):
        suffix_number += 1
        candidate = path.with_stem(f"{path.stem}-{suffix_number}")
    return candidate
