"""A side-by-side diff of two indented trees, or of source lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from syntagma.report.page import HighlightedText


class DiffNode(NamedTuple):
    text: str | HighlightedText
    depth: int
    line: int | None = None


class DiffRow(NamedTuple):
    """A row of the comparison, and the number of unchanged rows omitted before it."""

    kind: Literal["keep", "rename", "update", "move", "delete", "insert"]
    old: DiffNode | None
    new: DiffNode | None
    skipped: int = 0
    caption: str = ""


@dataclass(frozen=True)
class SideBySide:
    title: str
    header: tuple[str, str]
    rows: Sequence[DiffRow]
    skipped_at_end: int = 0
    note: str = ""

    template: ClassVar[str] = "side_by_side.html"
