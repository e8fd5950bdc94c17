"""Reading the text files of a directory."""

from collections.abc import Callable, Sequence

from syntagma.core.errors import BinaryFileError, InputError, warn_skipped
from syntagma.core.io.files import FilePath, get_source_name


def read_each_file[Contents](
    source: FilePath, paths: Sequence[FilePath], read_file: Callable[[FilePath], Contents]
) -> list[tuple[FilePath, Contents]]:
    """Read the `paths` of `source`. If it is a directory, skip and count its binary files."""
    results = []
    for path in paths:
        try:
            results.append((path, read_file(path)))
        except BinaryFileError:
            if path == source:
                raise
    if not results:
        raise InputError("this directory has only binary files", file=get_source_name(source))
    warn_skipped(
        len(paths) - len(results), "file", "with binary data", file=get_source_name(source)
    )
    return results
