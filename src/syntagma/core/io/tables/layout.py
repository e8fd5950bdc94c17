"""Detection of a table's separator and header."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from syntagma.core.io.number_parser import DecimalMark, is_number, parse_number
from syntagma.core.io.tables.column_names import normalise_column_name, number_columns
from syntagma.core.io.tables.rows import (
    WHITESPACE,
    NumberedRow,
    is_horizontal_rule,
    iter_rows,
    sample_text,
)

SEPARATORS = ",\t;|"

_SAMPLE_ROWS = 100
_MIN_YEAR = 1000
# Prose has spaces too, so they take precedence only between numbers.
_MIN_WHITESPACE_NUMERIC_FRACTION = 0.75
_COMMENT_MARKER_PATTERN = re.compile(r"(?:#+|//)\s*")


@dataclass(frozen=True)
class TableLayout:
    """The dialect and header of a table. Without a header, the columns are numbered.

    `numeric_columns` are parsed directly as floats, which is much faster, if all their cells are
    plain numbers. `comments` is whether rows that start with # are comments; `None` detects it.
    """

    separator: str
    header: list[str]
    lines_before_body: int
    numeric_columns: Sequence[int] = ()
    decimal: DecimalMark = "."
    has_header: bool = True
    comments: bool | None = None

    @classmethod
    def detect(
        cls,
        text: str,
        known_names: Collection[str] = (),
        separators: str = SEPARATORS,
        header: bool | None = True,
    ) -> TableLayout:
        """Detect the layout of delimited text. The header of empty text is empty.

        The header is the first row with the most `known_names`, preferably without empty cells.
        With `header=None`, that row is data unless it has a known name or is above numbers.
        """
        sample = sample_text(text)
        samples = {separator: _sample_rows(sample, separator) for separator in separators}
        separator = max(samples, key=lambda key: _score_separator(key, samples[key], known_names))
        rows = samples[separator]
        if _omits_index_name(rows, sample.startswith('"') or separator == "\t"):
            rows[0][1].insert(0, "")
        return cls.detect_in_rows(rows, known_names, header, separator)

    @classmethod
    def detect_in_rows(
        cls,
        rows: Sequence[NumberedRow],
        known_names: Collection[str] = (),
        header: bool | None = True,
        separator: str = "\t",
    ) -> TableLayout:
        """Detect the header among non-empty `rows` that are already split into cells."""
        if not (rows := rows[:_SAMPLE_ROWS]):
            return cls(separator, [], 0)
        index, known_count = _find_first_row(rows, known_names, separator)
        line, cells = rows[index]
        names = [cell.strip() for cell in _strip_comment_marker(cells, separator)]
        if header is None:
            body = [row for _, row in rows[index + 1 :] if not _is_comment(row, separator)]
            header = bool(known_count) or _is_header(names, body)
        layout = cls(separator, names, line + "".join(cells).count("\n"))
        if header:
            return layout
        names = number_columns(len(names))
        return replace(layout, header=names, lines_before_body=line - 1, has_header=False)


def _sample_rows(sample: str, separator: str) -> list[NumberedRow]:
    non_empty = (row for row in iter_rows(sample, separator) if "".join(row[1]).strip())
    # A preamble of comments may be longer than the sample.
    rows = list(islice(non_empty, _SAMPLE_ROWS))
    while len(rows) > _SAMPLE_ROWS // 2 and _is_comment(rows[_SAMPLE_ROWS // 2][1], separator):
        if not (more_rows := list(islice(non_empty, _SAMPLE_ROWS // 4))):
            break
        rows = rows[len(more_rows) :] + more_rows
    return rows


def _is_comment(cells: list[str], separator: str) -> bool:
    """Exclude `#` as a column name and `#1` as an id."""
    if not (marker := _COMMENT_MARKER_PATTERN.match(cells[0])):
        return False
    return separator == WHITESPACE or len(marker[0]) > 1 or not any(cells[1:])


def _strip_comment_marker(cells: list[str], separator: str) -> list[str]:
    """NumPy and point cloud editors write the header as a comment."""
    if not _is_comment(cells, separator):
        return cells
    first_name = _COMMENT_MARKER_PATTERN.sub("", cells[0], count=1)
    return [first_name, *cells[1:]] if first_name else cells[1:] or cells


def _find_modal_width(rows: Sequence[NumberedRow], separator: str) -> tuple[int, int]:
    """Return the most frequent number of cells, and the number of rows that have it."""
    widths = [len(cells) for _, cells in rows if not _is_comment(cells, separator)]
    # Reversed, so that in a tie the body outranks a title.
    return Counter(reversed(widths or [1])).most_common(1)[0]


def _count_known_names(cells: list[str], known_names: Collection[str]) -> int:
    if not known_names:
        return 0
    return len(set(map(normalise_column_name, cells)).intersection(known_names))


def _score_separator(
    separator: str, rows: list[NumberedRow], known_names: Collection[str]
) -> tuple[float, ...]:
    width, modal_count = _find_modal_width(rows, separator)
    known_count = max((_count_known_names(cells, known_names) for _, cells in rows), default=0)
    records = [cells for _, cells in rows if not _is_comment(cells, separator)]
    full_rows = [cells for cells in records if len(cells) == width]
    last_cells = [cell for cells in (full_rows[1:] or full_rows)[-5:] for cell in cells[:50]]
    numeric_fraction = sum(map(is_number, last_cells)) / max(len(last_cells), 1)
    is_delimiter = separator != WHITESPACE
    is_plausible = is_delimiter or numeric_fraction >= _MIN_WHITESPACE_NUMERIC_FRACTION
    plausibility = (width > 1) * (1 + is_plausible)
    if not is_plausible and modal_count < int(0.8 * len(records)):
        known_count = plausibility = modal_count = 0
    return known_count, plausibility, modal_count, numeric_fraction, is_delimiter, width


def _omits_index_name(rows: list[NumberedRow], is_r_dialect: bool) -> bool:
    """Detect R's `write.table` format, whose header has no cell for the row names."""
    if not is_r_dialect or len(rows) < 2:
        return False
    names, first = rows[0][1], rows[1][1]
    is_one_short = all(len(cells) == len(names) + 1 for _, cells in rows[1:-1] or rows[1:])
    has_numbers = any(re.fullmatch(r"[-.\d]+", cell) for cell in first)
    return is_one_short and len(names) > 1 and all(names) and bool(first[-1]) and has_numbers


def _find_first_row(
    rows: Sequence[NumberedRow], known_names: Collection[str], separator: str
) -> tuple[int, int]:
    """Return the index of the first row below any titles, and its count of `known_names`."""
    width, _ = _find_modal_width(rows, separator)
    # An index column written by pandas or R has no name.
    filled_counts = [
        -1 if _is_comment(cells, separator) else sum(map(bool, cells[1:width])) for _, cells in rows
    ]
    full_count = max(filled_counts)
    scores = [
        (
            _count_known_names(cells, known_names),
            filled_count == full_count and not is_horizontal_rule(cells),
        )
        for (_, cells), filled_count in zip(rows, filled_counts, strict=True)
    ]
    index = scores.index(max(scores))
    known_count, first_full_row = scores[index][0], rows[index][1]
    # A full row with numbers is data, and the rows above it may have empty cells.
    if not known_count and any(map(is_number, first_full_row)):
        while index and _is_incomplete_row(rows[index - 1][1], len(first_full_row), separator):
            index -= 1
    return index, known_count


def _is_incomplete_row(cells: list[str], width: int, separator: str) -> bool:
    """Return whether `cells` is a row with some empty cells, rather than a padded title."""
    filled_count = sum(bool(normalise_column_name(cell)) for cell in cells)
    is_half_full = len(cells) == width and 2 * filled_count >= width > 2
    return is_half_full and not _is_comment(cells, separator)


def _is_header(names: list[str], body: list[list[str]]) -> bool:
    """Detect text above numeric columns, or a numeric header: 0, 1, 2, ... or years."""

    def is_text(cell: str) -> bool:
        return parse_number(cell, ".") is None and parse_number(cell, ",") is None

    body = [cells for cells in body if len(cells) >= len(names)][:20]
    names = [
        name
        for column, name in enumerate(names)
        if 2 * sum(is_text(cells[column]) for cells in body) < max(len(body), 1)
    ]
    text_count = sum(map(is_text, names))
    numbers = [name for name in names if is_number(name)]
    if text_count >= len(numbers) and (text_count or not names):
        return True
    if not all(map(str.isdecimal, numbers)):
        return False
    values = list(map(float, numbers))
    steps = {after - before for before, after in pairwise(values)}
    are_years = len(values) > 2 and values[0] >= _MIN_YEAR and min(steps) > 0
    if text_count:
        return are_years or steps == {1}
    return len(steps) == 1 and (are_years or (values[0] == 0 and steps == {1}))
