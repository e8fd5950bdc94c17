"""The page of a structural diff: the source lines of each change, side by side."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from syntagma.core.errors import format_count
from syntagma.diffs.changes import Change, FileChanges, Fragment, count_common_prefix
from syntagma.report import HighlightedText, Page
from syntagma.report.side_by_side import DiffNode, DiffRow, SideBySide

_MAX_CHANGE_COUNT = 2000
_MAX_LINE_COUNT = 16
_MAX_MARKED_LENGTH, _MAX_CONTEXT_LENGTH = 400, 80
_FACTS = {"update": "updated", "insert": "inserted", "delete": "deleted", "move": "moved"}


def describe_files(files: Sequence[FileChanges]) -> Page:
    counts = Counter[str](change.kind for file in files for change in file.changes)
    blocks: list[Any] = []
    remaining_count = _MAX_CHANGE_COUNT
    for old_name, new_name, changes, note in files:
        if visible_changes := changes[:remaining_count]:
            pairs = zip([None, *visible_changes], visible_changes, strict=False)
            rows = [row for previous, change in pairs for row in _build_rows(change, previous)]
            header = old_name or "Before", new_name or "After"
            blocks.append(SideBySide(new_name or "Changes", header, rows, note=note))
            remaining_count -= len(visible_changes)
    facts: dict[str, Any] = {name: counts[kind] for kind, name in _FACTS.items()}
    if counts.total() > _MAX_CHANGE_COUNT:
        facts["not shown"] = counts.total() - _MAX_CHANGE_COUNT
    return Page("Diff", facts, blocks)


def _build_rows(change: Change, previous: Change | None) -> Iterator[DiffRow]:
    old, new = change.old, change.new
    paths = dict.fromkeys(fragment.path for fragment in (old, new) if fragment)
    caption = f"{change.kind} {' → '.join(filter(None, paths))}"
    if previous and not any(paths) and _continues(change, previous):
        caption = ""
    prefix_length = 0
    if change.kind == "update" and old and new and len(new.text) > _MAX_MARKED_LENGTH:
        prefix_length = count_common_prefix(old.text, new.text)
    sides = [_list_lines(fragment, prefix_length) if fragment else [] for fragment in (old, new)]
    for index, (left, right) in enumerate(zip_longest(*sides)):
        yield DiffRow(change.kind, left, right, caption="" if index else caption)


def _continues(change: Change, previous: Change) -> bool:
    """Return whether `change` is of the same kind as `previous`, and starts where that ends."""
    pairs = (change.old, previous.old), (change.new, previous.new)
    return change.kind == previous.kind and all(
        fragment.start == before.end for fragment, before in pairs if fragment and before
    )


def _list_lines(fragment: Fragment, prefix_length: int) -> list[DiffNode]:
    """Return the lines of `fragment`, highlighted after its first `prefix_length` characters."""
    source, start = fragment.source, fragment.start + prefix_length
    end = max(start, fragment.start + len(fragment.text.rstrip(" ").removesuffix("\n")))
    first_line, last_line = source.find_line(start), source.find_line(end)
    before = source.text[max(start - _MAX_CONTEXT_LENGTH, 0) : start].rpartition("\n")[2]
    after = source.text[end : end + _MAX_CONTEXT_LENGTH].partition("\n")[0]
    texts = source.text[start:end].split("\n", _MAX_LINE_COUNT)[:_MAX_LINE_COUNT]
    lines = []
    for line, text in enumerate(texts, first_line):
        suffix = "…" if len(text) > _MAX_MARKED_LENGTH else after if line == last_line else ""
        parts = before if line == first_line else "", text[:_MAX_MARKED_LENGTH], suffix
        highlighted = HighlightedText(*(part.replace("\t", "    ") for part in parts))
        lines.append(DiffNode(highlighted, 0, line if source.has_lines else None))
    if omitted_count := last_line - first_line + 1 - len(texts):
        lines.append(DiffNode(f"… {format_count(omitted_count, 'more line')}", 0))
    return lines
