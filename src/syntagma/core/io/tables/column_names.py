"""Comparison of column names, and the names that identify a column of class labels."""

import re

from syntagma.core.symbols import normalise_symbol

# Normalised, in order of priority. A reader appends the names that are particular to its field.
LABEL_COLUMN_NAMES = ("label", "class", "category", "target")

_NON_ALPHANUMERIC_PATTERN = re.compile(r"[\W_]+")


def normalise_column_name(name: object) -> str:
    """Normalise a column name, so that `Case ID`, `case_id` and `caseId` are equal."""
    return _NON_ALPHANUMERIC_PATTERN.sub("", normalise_symbol(name).casefold())


def number_columns(column_count: int) -> list[str]:
    """Return the column names of a table without a header."""
    return [f"column {number}" for number in range(1, column_count + 1)]
