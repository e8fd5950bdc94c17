"""Tables with a column of trees, and optionally one of classes."""

from dataclasses import replace

from syntagma.core.errors import InputError
from syntagma.core.io.labelled_records import RecordTable
from syntagma.trees.forest import Forest, Format
from syntagma.trees.io.detection import get_format_by_suffix


def may_be_table(name: str, format: Format | None) -> bool:
    return not get_format_by_suffix(name) and format not in ("conllu", "python")


def attach_classes(forest: Forest, records: RecordTable, name: str) -> Forest:
    """Give the trees of `records` the labels of their rows."""
    if records.labels is None:
        return forest
    if len(forest) != len(records.texts):
        counts = f"{len(forest):,} trees in {len(records.texts):,} rows"
        raise InputError(f"has {counts}; a row with a class must have one tree", file=name)
    return replace(forest, classes=records.labels)
