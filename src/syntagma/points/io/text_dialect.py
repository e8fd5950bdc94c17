"""The first point, column names and coordinate columns of a table of points."""

import csv
import re
from collections.abc import Iterable, Iterator
from statistics import mode
from typing import Any, NamedTuple, Self

from syntagma.core.errors import InputError, format_values, quote_value
from syntagma.core.io.number_parser import DecimalMark, detect_decimal_mark, parse_number
from syntagma.core.io.tables import SEPARATORS, WHITESPACE, TableLayout, normalise_column_name
from syntagma.points.cloud import AXES, MAX_ATTRIBUTES

COMMENT = re.compile(r"\s*(#|//) ?")

_SEPARATORS = SEPARATORS + WHITESPACE
_THREE_NUMBERS = re.compile(r"\d[^\d.]\D*+[\d.]++\D++\d")
_MAX_LINE_LENGTH = 100_000
# The keys of `Dialect`'s fields in `Cloud.layout`, which are part of the archive format.
_STORED_KEYS = ("above", "comments", "separator", "decimal", "order", "spellings")
_UNIT = re.compile(r"\s*[(\[].*")
_AXIS_NAMES = (
    ("x", "easting", "east", "points0", "posx", "xcoord"),
    ("y", "northing", "north", "points1", "posy", "ycoord"),
    ("z", "elevation", "elev", "height", "altitude", "points2", "posz", "zcoord"),
)
_DEGREE_NAMES = ("lat", "latitude", "lon", "long", "lng", "longitude")
_KNOWN_NAMES = {*_DEGREE_NAMES, *(name for names in _AXIS_NAMES for name in names)}


class Dialect(NamedTuple):
    # The lines above the first point, and those of them that are not the header.
    preamble: list[str]
    comments: list[str]
    separator: str
    decimal: DecimalMark
    # A unique name for each column, with x, y and z among them.
    column_names: list[str]
    # The `format` specification of each attribute.
    format_specs: dict[str, str]

    def to_dict(self) -> dict[str, Any]:
        return dict(zip(_STORED_KEYS, self, strict=True))

    @classmethod
    def from_dict(cls, layout: dict[str, Any]) -> Self:
        return cls(*(layout[key] for key in _STORED_KEYS))


def split_cells(
    lines: Iterable[str], separator: str, *, strict: bool = False
) -> Iterator[list[str]]:
    if separator == WHITESPACE:
        return map(str.split, lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def is_comment(line: str, separator: str) -> bool:
    """Return whether `line` is a comment. In a table, a point's name may also start with #."""
    if not COMMENT.match(line):
        return False
    return separator == WHITESPACE or _count_numbers(_split_line(line, separator)[1:]) < 3


def detect_dialect(raw_lines: list[str], separators: str = _SEPARATORS) -> Dialect:
    """Each of `raw_lines` is one row, with any line breaks that its quoted cells contain."""
    lines = [line.replace("\n", " ") for line in raw_lines]
    # A header may have another separator than the points, and a grid may start with empty rows.
    sample = [line for line in lines if _THREE_NUMBERS.search(line[:_MAX_LINE_LENGTH])]
    separator = TableLayout.detect("\n".join(sample), separators=separators, header=False).separator
    rows = [[] if is_comment(line, separator) else _split_line(line, separator) for line in lines]
    width = mode([len(row) for row in rows if _count_numbers(row) >= 3] or [0])
    if width > len(AXES) + MAX_ATTRIBUTES:
        raise InputError(f"has {width:,} columns; points can have {MAX_ATTRIBUTES:,} attributes")
    first = _find_first_point(rows, width)
    points = [row for row in rows[first:] if len(row) == width]
    if not points:
        raise InputError("has no points: no row near its top has three numbers")
    header, comments = _find_header(lines[:first], separator, width)
    if not header and separator != WHITESPACE and _starts_with_numbering(points):
        raise InputError("this may be a point or a header; add a header x, y, z", line=first + 1)
    axes = _choose_axes(header, points)
    if max(axes) >= width:
        raise InputError("has too few cells for x, y and z", line=first + 1)
    decimal, ambiguous_cell = detect_decimal_mark(
        (row[axis] for row in points for axis in axes), separator
    )
    if ambiguous_cell and "," in ambiguous_cell and separator != ";":
        raise InputError(
            f"the comma in {quote_value(ambiguous_cell)} may mark decimals or thousands"
        )
    decimal = "," if ambiguous_cell and "," in ambiguous_cell else decimal
    return Dialect(
        raw_lines[:first],
        comments,
        separator,
        decimal,
        _name_columns(header + [""] * (width - len(header)), axes),
        {},
    )


def _split_line(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(split_cells([line[:_MAX_LINE_LENGTH]], separator), [])]


def _count_numbers(cells: list[str]) -> int:
    filled = (cell for cell in cells if cell.strip("-"))
    return sum(
        parse_number(cell, ".") is not None or parse_number(cell, ",") is not None
        for cell in filled
    )


def _find_first_point(rows: list[list[str]], width: int) -> int:
    """Find the first data row. A malformed point counts, so that it is refused and not skipped."""

    def is_point(row: list[str]) -> bool:
        is_long = len(row) > 2 or (len(row) == 2 and "." in "".join(row))
        if len(row) == width:
            return _count_numbers(row) >= 3
        return is_long and _count_numbers(row) == len(row)

    first = next((index for index, row in enumerate(rows) if is_point(row)), None)
    if first is None:
        return len(rows)
    while first and len(row := rows[first - 1]) == width and (_count_numbers(row) or not any(row)):
        first -= 1
    # pandas numbers the columns of an array, after a nameless one for its index.
    return first + (rows[first] == ["", *map(str, range(width - 1))])


def _find_header(preamble: list[str], separator: str, width: int) -> tuple[list[str], list[str]]:
    """Return the column names, if any line has them, and the other lines as comments."""
    # A PTS file starts with its point count.
    lines = [line for line in preamble if not re.fullmatch(rf"\s*\d*[\s{separator}]*", line)]
    titles = [COMMENT.sub("", line, count=1) if COMMENT.match(line) else line for line in lines]
    candidates = []
    for index, title in enumerate(titles):
        if len(cells := _split_line(title, separator)) != width:
            cells = TableLayout.detect(title, _KNOWN_NAMES, _SEPARATORS).header
        names = [cell.rstrip(",;") for cell in cells]
        is_named = len(names) <= width and bool(_find_named_axes(names) or _has_degrees(names))
        is_full = len(_split_line(title, separator)) == width and all(names[1:])
        # A comment of three words is more often a remark than three names.
        if is_named or (is_full and (title == lines[index] or width > len(AXES))):
            candidates.append((is_named, index, names))
    _, index, header = max(candidates, default=(False, len(titles), []))
    return header, titles[:index] + titles[index + 1 :]


def _has_degrees(header: list[str]) -> bool:
    names = {normalise_column_name(_UNIT.sub("", cell)) for cell in header}
    return len(names.intersection(_DEGREE_NAMES)) > 1


def _find_named_axes(header: list[str]) -> list[int]:
    names = [normalise_column_name(_UNIT.sub("", cell)) for cell in header]
    for candidates in (_AXIS_NAMES, ("0", "1", "2")):
        matches = [
            [names.index(name) for name in synonyms if name in names] for synonyms in candidates
        ]
        if all(matches):
            return [indices[0] for indices in matches]
    return []


def _choose_axes(header: list[str], points: list[list[str]]) -> list[int]:
    """Return the coordinate columns. Quantising another would lose data, so ambiguity fails."""
    # R gives no title to the names of its rows.
    is_header_complete = len(header) == len(points[0]) or not any(row[-1] for row in points)
    if (axes := _find_named_axes(header)) and (is_header_complete or not _starts_with_ids(points)):
        return axes
    if any(normalise_column_name(name).startswith(("lat", "lon")) for name in header):
        raise InputError("one step cannot suit both degrees and heights; project the points first")
    if len(header) > 3 and not axes:
        raise InputError(f"has no columns x, y and z; it has {format_values(header)}")
    if len(points[0]) > 3 and _starts_with_ids(points):
        raise InputError("its first column may be an id; add a header that names every column")
    return [0, 1, 2]


def _starts_with_numbering(points: list[list[str]]) -> bool:
    """Return whether the first row is 0, 1, 2 and so on, unlike the other rows."""
    first, *others = points
    are_fractions = bool(others) and all("." in cell for row in others for cell in row[:3])
    return are_fractions and first == list(map(str, range(len(first))))


def _starts_with_ids(points: list[list[str]]) -> bool:
    """Return whether column 1 has unique integers that ascend, or column 2 has non-integers."""
    ids = [row[0] for row in points]
    second_column = {row[1] for row in points}
    if not all(map(str.isdecimal, ids)) or len(set(ids)) < len(ids) or len(second_column) < 2:
        return False
    is_ascending = ids == sorted(ids, key=float)
    return is_ascending or not all(cell.lstrip("-").isdecimal() for cell in second_column)


def _name_columns(header: list[str], axes: list[int]) -> list[str]:
    names: list[str] = []
    for index, title in enumerate(header):
        name = AXES[axes.index(index)] if index in axes else title or f"column{index + 1}"
        while index not in axes and name in (*AXES, *names):
            name += "_"
        names.append(name)
    return names
