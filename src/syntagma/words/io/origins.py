"""The directories that an index follows, which it knows by a name and a hash of their path."""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple, Self

from syntagma.core.errors import InputError, quote_value


class Origin(NamedTuple):
    """`name` ends with a slash if the ids of the directory's files start with it."""

    name: str
    # An index is shared without its directory, so it does not store the path itself.
    path_hash: str

    @classmethod
    def parse(cls, text: str) -> Self:
        path_hash, _, name = text.partition(":")
        return cls(name, path_hash)

    @classmethod
    def create(
        cls, directory: Path, name: str, known: Collection[Origin], has_prefix: bool
    ) -> Self:
        """Extend `name` by parent directories until none of the `known` origins has it."""
        names, length = {Path(origin.name) for origin in known}, len(Path(name).parts)
        while Path(name) in names and length < len(directory.parts) - 1:
            length += 1
            name = Path(*directory.parts[-length:]).as_posix()
        return cls(name + "/" * has_prefix, _hash_path(directory))

    def __str__(self) -> str:
        return f"{self.path_hash}:{self.name}"

    @property
    def id_prefix(self) -> str:
        return self.name if self.name.endswith("/") else ""

    def move_to(self, directory: Path) -> Origin:
        return self._replace(path_hash=_hash_path(directory))


def find_origin(directory: Path, known: Collection[Origin], moved: bool | None) -> Origin | None:
    """Return the origin that is `directory`, or that has its name if it has `moved`."""
    path_hash = _hash_path(directory)
    if origin := next((origin for origin in known if origin.path_hash == path_hash), None):
        return origin
    namesakes = [origin for origin in known if _has_suffix(directory, Path(origin.name).parts)]
    if namesakes and moved is None:
        raise InputError(
            f"the index follows a directory {quote_value(directory.name)} at another path; pass "
            "`moved=True` if this one takes its place, or `moved=False` to keep both",
            file=str(directory),
        )
    return max(namesakes, key=lambda origin: len(origin.name), default=None) if moved else None


def _has_suffix(directory: Path, parts: tuple[str, ...]) -> bool:
    return directory.parts[-len(parts) :] == parts


def _hash_path(directory: Path) -> str:
    return hashlib.sha256(os.fsencode(directory)).hexdigest()[:12]
