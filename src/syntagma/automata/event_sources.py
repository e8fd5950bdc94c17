"""The file and line from which each event of a log was read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, Int64Array


@dataclass(frozen=True, eq=False)
class SourceFile:
    """An input file. `text` is `None` if it is not retained, or its lines are not events."""

    name: str
    text: str | None = None

    def read_lines(self, line_numbers: Sequence[int]) -> Sequence[str | None]:
        """Return the text of the lines with these one-based numbers."""
        if self.text is None:
            return [None] * len(line_numbers)
        return [self._lines[number - 1] for number in line_numbers]

    @cached_property
    def _lines(self) -> list[str]:
        return (self.text or "").split("\n")


@dataclass(frozen=True, eq=False)
class EventSources:
    """Per event, an index into `files` and a one-based line number."""

    files: Sequence[SourceFile]
    file_indices: Int32Array
    line_numbers: Int64Array

    @classmethod
    def from_file(cls, file: SourceFile, line_numbers: Int64Array) -> EventSources:
        return cls([file], np.zeros(len(line_numbers), np.int32), line_numbers)

    @classmethod
    def concatenate(cls, parts: Sequence[EventSources]) -> EventSources:
        files: list[SourceFile] = []
        file_indices = []
        for part in parts:
            file_indices.append(part.file_indices + np.int32(len(files)))
            files += part.files
        line_numbers = np.concatenate([part.line_numbers for part in parts])
        return cls(files, np.concatenate(file_indices), line_numbers)

    def select(self, selection: BoolArray | Int64Array) -> EventSources:
        return replace(
            self,
            file_indices=self.file_indices[selection],
            line_numbers=self.line_numbers[selection],
        )

    def get_file_names(self, events: Int64Array) -> list[str]:
        return [self.files[index].name for index in self.file_indices[events].tolist()]

    def read_lines(self, events: Int64Array) -> list[str | None]:
        """Return the source line of each event. A call may read each file once."""
        lines = np.full(len(events), None, object)
        file_indices, line_numbers = self.file_indices[events], self.line_numbers[events]
        for index in np.unique(file_indices).tolist():
            is_in_file = file_indices == index
            lines[is_in_file] = self.files[index].read_lines(line_numbers[is_in_file].tolist())
        return list(lines)
