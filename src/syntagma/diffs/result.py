"""The result of a structural diff."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from syntagma.core.errors import InputError, format_count
from syntagma.diffs.changes import Change, FileChanges
from syntagma.diffs.report import describe_files
from syntagma.report import Page, Showable


@dataclass(frozen=True, eq=False, repr=False)
class Diff(Showable):
    """The result of `compare` and `compare_files`. It is true if the inputs differ."""

    files: list[FileChanges]
    _generate_operations: Callable[[], Iterator[str]] | None = None

    @cached_property
    def changes(self) -> list[Change]:
        """The changes, by file and then in the order of the new document."""
        return [change for file in self.files for change in file.changes]

    def format_patch(self) -> str:
        """Return a JSON Patch (RFC 6902) as text, with numbers exactly as in the source."""
        if self._generate_operations is None:
            raise InputError("`patch` needs two valid JSON, JSON Lines, YAML or TOML documents")
        operations = ",\n  ".join(self._generate_operations())
        return f"[\n  {operations}\n]" if operations else "[]"

    def to_patch(self) -> list[dict[str, Any]]:
        """Return the operations of a JSON Patch (RFC 6902) that turns one input into the other."""
        operations: list[dict[str, Any]] = json.loads(self.format_patch())
        return operations

    def format_lines(self) -> Iterator[str]:
        return ("\t".join(change.format_fields()) for change in self.changes)

    def to_records(self) -> Iterator[dict[str, Any]]:
        return (change.to_record() for change in self.changes)

    def describe(self) -> Page:
        """The changed source text, side by side."""
        return describe_files(self.files)

    def __bool__(self) -> bool:
        return bool(self.changes)

    def __str__(self) -> str:
        return "\n".join(self.format_lines())

    def __repr__(self) -> str:
        return f"<{format_count(len(self.changes), 'change')}>"
