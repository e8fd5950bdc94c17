"""Detection of rows that are not records: comments, footers, rules and repeated headers.

The rules use a row's shape and not its words, so they hold in any language. A row that could be
either is an error.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from syntagma.core.arrays import BoolArray, Int64Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.io.number_parser import is_number
from syntagma.core.io.tables.column_profile import ColumnProfile, get_row_texts
from syntagma.core.io.tables.layout import TableLayout
from syntagma.core.io.tables.rows import WHITESPACE, is_horizontal_rule

if TYPE_CHECKING:
    import pandas as pd

_MAX_FOOTER_ROWS = 20
_FOOTER_CHARACTERS = 1 << 14
_PROFILE_ROWS = 100
_PROFILE_COLUMNS = 20
# Spreadsheet error values, such as #N/A and #DIV/0!, start with # too.
_COMMENT_PATTERN = re.compile(r"(?!#[A-Z/0]+[!?]$|#N/A$)(#+|//(?!\S*[./]))(\s*)(.*)", re.DOTALL)


@dataclass
class RecordFilter:
    """`cells` is the result of `parse_cells` on `body`, which is empty for a workbook."""

    cells: pd.DataFrame
    line_numbers: Int64Array
    layout: TableLayout
    source_name: str
    body: str = ""
    line_offset: int = 0

    def find_records(self, *, has_footer: bool) -> BoolArray:
        """Return a mask of the rows that are records."""
        first_cells = self.cells[0].to_numpy()
        initials = np.strings.lstrip(first_cells.astype("U2"), "-=_*+:` ").astype("U1")
        is_marked = (initials == "#") | (initials == "/")
        is_record = np.ones(len(first_cells), bool)
        candidates = np.flatnonzero((initials == "") | (first_cells == self.layout.header[0]))
        for row, texts in zip(candidates, get_row_texts(self.cells, candidates), strict=True):
            is_record[row] = not is_horizontal_rule(texts) and texts[:-1] != self.layout.header
        if is_marked.any() and self.layout.comments is not False:
            is_record[self._find_comments(is_record & is_marked, is_record & ~is_marked)] = False
        if len(self.layout.header) > 1:
            is_record[self._find_notes(np.flatnonzero(is_record), has_footer)] = False
        return is_record

    def _find_comments(self, is_marked: BoolArray, is_unmarked: BoolArray) -> list[int]:
        marked_rows = np.flatnonzero(is_marked)
        sample = self._sample_texts(np.flatnonzero(is_unmarked)[:_PROFILE_ROWS])
        profiles = _profile_columns(sample)
        # Such as ticket numbers, hashtags and colours.
        is_common = len(marked_rows) > max(1, int(is_unmarked.sum()) // 2) or not sample
        return [
            row
            for row, texts in zip(
                marked_rows.tolist(), get_row_texts(self.cells, marked_rows), strict=True
            )
            if self._is_comment(row, texts, profiles, is_common)
        ]

    def _is_comment(
        self, row: int, texts: list[str], profiles: list[ColumnProfile], is_common: bool
    ) -> bool:
        if not (match := _COMMENT_PATTERN.match(texts[0])):
            return False
        if self.layout.comments or self.layout.separator == WHITESPACE:
            return True
        if len(self.layout.header) == 1:
            return bool(profiles) and profiles[0].is_numeric
        _, space, remainder = match.groups()
        is_prose = bool(profiles) and profiles[0].is_prose
        if is_prose and not space:
            return False  # A hashtag.
        if not any(texts[1:]) or texts[-1]:
            return True
        if not remainder or not profiles or (is_common and not space):
            return False
        if not self._get_line(row).lstrip().startswith(texts[0][0]):
            return False  # The cell is quoted.
        if is_prose:
            return not _fits_columns(texts[1:], profiles[1:])
        # In a column of phrases, "# 1 fan" beside a known label may well be a record.
        is_labelled_phrase = profiles[0].max_word_count > 1 and all(
            text in profile.values for profile, text in zip(profiles[1:], texts[1:], strict=False)
        )
        if (space and not is_labelled_phrase) or self._first_cell_counts.get(remainder, 0) > 1:
            return True
        if profiles[0].is_numeric and is_number(remainder):
            return True
        message = f"{quote_value(texts[0])} may start a comment or a record"
        raise self._create_error(row, f"{message}; remove the line, or put the cell in quotes")

    def _find_notes(self, rows: Int64Array, has_footer: bool) -> list[int]:
        """Find the footer, and notes between the records."""
        tail_start = len(rows) - min(_MAX_FOOTER_ROWS, len(rows) // 2)
        sample = self._sample_texts(rows[:tail_start][-_PROFILE_ROWS:])
        sample = [texts for texts in sample if any(texts[1:])]
        if len(sample) < 2:
            return []
        profiles = _profile_columns(sample)
        notes = self._find_single_cell_notes(rows, profiles[0])
        tail = np.setdiff1d(rows[tail_start:], notes)[::-1] if has_footer else rows[:0]
        for row in tail:
            if not self._is_footer(row, self._get_texts(row), profiles, rows[0]):
                break
            notes.append(row)
        return notes

    def _find_single_cell_notes(self, rows: Int64Array, profile: ColumnProfile) -> list[int]:
        """A sentence without a label has this shape too, so a column of phrases needs a colon."""
        if profile.is_prose:
            return []
        for column in range(1, self.cells.shape[1]):
            values = self.cells[column].to_numpy()[rows]
            if not len(rows := rows[values == "" if values.dtype == object else np.isnan(values)]):
                return []
        is_note = profile.is_atypical if profile.max_word_count < 2 else profile.has_atypical_colon
        first_cells = self.cells[0].to_numpy()
        return [row for row in rows if is_note(first_cells[row].strip())]

    def _is_footer(
        self, row: int, texts: list[str], profiles: list[ColumnProfile], first_row: int
    ) -> bool:
        if not any(texts[1:]):
            # A workbook's empty rows are absent from `cells`.
            has_gap = not self.body and self.line_numbers[row] - self.line_numbers[row - 1] > 1
            follows_blank = bool(has_gap) or not any(self._get_texts(row - 1))
            return follows_blank and " " in texts[0] and len(profiles) > 2
        is_atypical = profiles[0].is_atypical(texts[0])
        if not is_atypical and texts[-2] and not texts[-1]:
            return False
        separator = self.layout.separator
        if not is_atypical and f"{separator} " not in self.body[-_FOOTER_CHARACTERS:]:
            return False  # This avoids splitting a large table into lines.
        line, first_line = self._get_line(row), self._get_line(first_row)
        is_short = not texts[-2] and line.count(separator) < len(self.layout.header) - 1
        if separator == WHITESPACE:
            return is_atypical and 2 * sum(map(is_number, texts)) < sum(map(bool, texts))
        # In prose, a space follows each comma.
        is_prose = 0 < line.count(f"{separator} ") == line.count(separator)
        if is_prose and f"{separator} " not in first_line and (is_atypical or is_short):
            return True
        others = [pair for pair in zip(profiles[1:], texts[1:], strict=False) if pair[1]]
        is_misfit = bool(others) and all(profile.is_atypical(text) for profile, text in others)
        if is_atypical and (is_misfit or (is_short and bool(self.body))):
            message = f"{quote_value(texts[0])} may start a footer or an incomplete record"
            raise self._create_error(row, f"{message}; remove the line, or correct its cells")
        return False

    def _sample_texts(self, rows: Int64Array) -> list[list[str]]:
        column_count = min(len(self.layout.header), _PROFILE_COLUMNS)
        return get_row_texts(self.cells.iloc[:, :column_count], rows)

    def _get_texts(self, row: int) -> list[str]:
        return get_row_texts(self.cells, slice(row, row + 1))[0]

    def _get_line(self, row: int) -> str:
        return self._lines[self.line_numbers[row] - self.line_offset - 1] if self.body else ""

    @cached_property
    def _lines(self) -> list[str]:
        return self.body.split("\n")

    @cached_property
    def _first_cell_counts(self) -> pd.Series[int]:
        return self.cells[0].value_counts()

    def _create_error(self, row: int, message: str) -> InputError:
        return InputError(message, file=self.source_name, line=int(self.line_numbers[row]))


def _profile_columns(rows: list[list[str]]) -> list[ColumnProfile]:
    return list(map(ColumnProfile.from_texts, zip(*rows, strict=True)))


def _fits_columns(texts: list[str], profiles: list[ColumnProfile]) -> bool:
    return not any(
        profile.is_atypical(text) for profile, text in zip(profiles, texts, strict=False)
    )
