"""The changes that a diff reports, and their one-line form."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple
from unicodedata import normalize

from syntagma.core.errors import escape_control_characters, truncate_text
from syntagma.diffs.algorithms.matching import Edit, Kind
from syntagma.diffs.nodes import Node, Source, format_pointer

_MAX_TEXT_LENGTH = 80
_CONTEXT_LENGTH = 20
_LINE_BREAK = re.compile(r"(?<![^\S\n])[^\S\n]*\n\s*")


@dataclass(frozen=True, repr=False)
class Fragment:
    """A part of one version of a document.

    Attributes
    ----------
    path : str
        Its path from the root, which is a JSON Pointer in data files.
    start, end : int
        Its span in the document, in characters.
    """

    source: Source
    start: int
    end: int
    path: str = ""

    @property
    def text(self) -> str:
        """Its text in the source."""
        return self.source.text[self.start : self.end]

    @property
    def file(self) -> str | None:
        """The name of its file, if there is one."""
        return self.source.name

    @property
    def line(self) -> int | None:
        """Its first line, counted from 1, if the document was given as text."""
        return self.source.find_line(self.start) if self.source.has_lines else None

    def format_location(self) -> str:
        if self.line is None:
            return " ".join(filter(None, [self.file, self.path]))
        position = f"{self.file}:{self.line}" if self.file else f"line {self.line}"
        return f"{position} {self.path}" if self.path else position

    def __repr__(self) -> str:
        return f"<{truncate_text(self.text, _MAX_TEXT_LENGTH)!r} at {self.format_location()}>"


class Change(NamedTuple):
    """One difference between two documents.

    Attributes
    ----------
    kind : {"insert", "delete", "update", "move"}
        What happened.
    old, new : Fragment or None
        The part before and after. An insertion has no `old`, and a deletion no `new`.
    """

    kind: Kind
    old: Fragment | None
    new: Fragment | None

    def format_fields(self) -> list[str]:
        """Return the kind, the text and the location, each as one safe line."""
        fragments = [fragment for fragment in (self.old, self.new) if fragment]
        if self.kind == "update":
            text = " → ".join(_abbreviate_pair(*(fragment.text for fragment in fragments)))
            fragments = fragments[1:]
        else:
            text = truncate_text(_join_lines(fragments[-1].text), _MAX_TEXT_LENGTH)
        location = " → ".join(fragment.format_location() for fragment in fragments)
        return [self.kind, escape_control_characters(text), escape_control_characters(location)]

    def to_record(self) -> dict[str, Any]:
        record: dict[str, Any] = {"kind": self.kind}
        for side, fragment in (("old", self.old), ("new", self.new)):
            if fragment:
                record |= {"path": fragment.path, "line": fragment.line, "file": fragment.file}
                record[side] = fragment.text
        if self.old and self.new:
            old = self.old
            record |= {"old_path": old.path, "old_line": old.line, "old_file": old.file}
        return {name: value for name, value in record.items() if value is not None}


class FileChanges(NamedTuple):
    """The changes of one file. `note` says why it was compared by lines, if it was."""

    old_name: str | None
    new_name: str | None
    changes: list[Change]
    note: str = ""


def convert_edit(edit: Edit) -> Change:
    if edit.kind == "update" and edit.old and edit.new:
        return Change("update", *_locate_update(edit.old, edit.new, edit.is_shallow))
    old, new = (
        _locate_node(node, node.outer_start, node.end) if node else None
        for node in (edit.old, edit.new)
    )
    return Change(edit.kind, old, new)


def _locate_node(node: Node, start: int, end: int) -> Fragment:
    return Fragment(node.source, start, end, format_pointer(node.list_steps()))


def _locate_update(old: Node, new: Node, is_shallow: bool) -> tuple[Fragment, Fragment]:
    """Locate both nodes or, if their own text does not show the change, their parents' headers."""
    before, after = (
        _locate_node(node, node.start, (is_shallow and node.header_end) or node.end)
        for node in (old, new)
    )
    is_visible = before.text and after.text and before.text != after.text
    if not is_visible and old.is_inline and old.parent and new.parent:
        return _locate_update(old.parent, new.parent, is_shallow=True)
    return before, after


def _join_lines(text: str) -> str:
    return _LINE_BREAK.sub(" ", text.strip("\n")).strip() or repr(text[:_MAX_TEXT_LENGTH])


def _abbreviate_pair(old: str, new: str) -> list[str]:
    """Shorten two texts to a line each, which shows where they first differ."""
    texts = [_join_lines(old), _join_lines(new)]
    if texts[0] == texts[1]:
        texts = [repr(old), repr(new)]
    elif normalize("NFC", texts[0]) == normalize("NFC", texts[1]):  # They would look the same.
        texts = [text.encode("ascii", "backslashreplace").decode() for text in texts]
    if max(map(len, texts)) <= _MAX_TEXT_LENGTH:
        return texts
    start = max(count_common_prefix(*texts) - _CONTEXT_LENGTH, 0)
    prefix = "…" if start else ""
    return [truncate_text(prefix + text[start:], _MAX_TEXT_LENGTH) for text in texts]


def count_common_prefix(old: str, new: str) -> int:
    mismatches = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(mismatches, min(len(old), len(new)))
