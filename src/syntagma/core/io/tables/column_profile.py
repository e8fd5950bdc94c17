"""A summary of a column's cells, against which a footer or a totals row stands out."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from syntagma.core.io.number_parser import is_number, parse_number

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

_COLON_PATTERN = re.compile(r"[^\W\d]\s?(?::(?:\s|$)|\N{FULLWIDTH COLON})")
# A column with longer cells holds prose, in which no cell is atypical.
_MAX_NAME_WORDS = 3


class ColumnProfile(NamedTuple):
    values: frozenset[str]
    is_numeric: bool
    has_colons: bool
    max_word_count: int
    max_length: int

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> ColumnProfile:
        filled = list(filter(None, texts))
        return cls(
            frozenset(filled),
            2 * sum(map(is_number, filled)) > len(filled),
            any(map(_COLON_PATTERN.search, filled)),
            max((len(text.split()) for text in filled), default=0),
            max(map(len, filled), default=0),
        )

    @property
    def is_prose(self) -> bool:
        return self.max_word_count > _MAX_NAME_WORDS

    def has_atypical_colon(self, text: str) -> bool:
        return not self.has_colons and bool(_COLON_PATTERN.search(text))

    def is_atypical(self, text: str) -> bool:
        """Return whether `text` is a word among numbers, or a phrase among names."""
        if not text or not self.values or text in self.values:
            return False
        if self.is_numeric:
            return parse_number(text, ".") is None and sum(map(str.isalpha, text)) > 1
        if self.has_atypical_colon(text):
            return True
        is_phrase = len(text.split()) >= 2 * self.max_word_count
        return not self.is_prose and (is_phrase or len(text) > 2 * self.max_length)


def get_row_texts(cells: pd.DataFrame, rows: slice | np.ndarray) -> list[list[str]]:
    """Return the cells of `rows` as stripped text, also in columns that were parsed as floats."""
    return [
        [str(value).strip() if value == value else "" for value in values]
        for values in cells.iloc[rows].to_numpy().tolist()
    ]
