"""Delimited text formats: XYZ, CSV and similar, with or without a header."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import batched, islice
from typing import Any

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError, format_count, quote_value
from syntagma.core.io import files
from syntagma.core.io.files import FilePath
from syntagma.core.io.number_parser import DecimalMark, parse_numbers
from syntagma.core.io.tables import WHITESPACE, escape_formula, read_binary_rows
from syntagma.core.io.tables.totals import find_totals_row
from syntagma.core.parallel import split_range
from syntagma.points.cloud import AXES, TEXT, Cloud, Lattice
from syntagma.points.io.conversion_loss import (
    Serialised,
    convert_to_numeric,
    list_lost_comments,
    list_lost_elements,
    list_lost_records,
)
from syntagma.points.io.text_dialect import (
    COMMENT,
    Dialect,
    detect_dialect,
    is_comment,
    split_cells,
)

SUFFIXES = (".xyz", ".csv", ".tsv", ".txt", ".pts", ".asc", ".xyzn", ".xyzrgb")

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_SWAP_DECIMAL_MARKS = str.maketrans(".,", ",.")
_DIGITS = re.compile(r"\b\d")
# A line, which a quoted cell may continue past line breaks.
_ROW = re.compile(r"""(?!\Z)((?:(?<![^,;\t|\n]) *+"(?:[^"]|"")*+"(?![^,;\t|\n])|.)*+)\n?""")
_SAMPLE_LINES = 300
_CHUNK_ROWS = 1 << 14

# A line's number, and then its cells.
type Row = tuple[Any, ...]


def parse_text(data: bytes, path: FilePath, encoding: str | None) -> Cloud:
    suffix = files.get_suffix(path)
    text = files.decode_text(data, files.get_source_name(path), encoding)
    # A depth camera's frame may start with many rows that have no numbers.
    first_digit = _DIGITS.search(text)
    leading_line_count = text.count("\n", 0, first_digit.start()) if first_digit else 0
    sample = islice(_ROW.finditer(text), leading_line_count + _SAMPLE_LINES)
    dialect = detect_dialect([match[1] for match in sample])
    inline_comments: list[str] = []
    cloud = _build_cloud(_iterate_rows(text, dialect, inline_comments), dialect)
    cloud.comments += [COMMENT.sub("", line, count=1) for line in inline_comments]
    cloud.format = suffix or (".xyz" if dialect.separator == WHITESPACE else ".csv")
    cloud.layout["above"] = inline_comments + dialect.preamble
    return cloud


def read_binary_table(path: FilePath) -> Cloud:
    """Read Parquet or a workbook, as a cloud that is written as CSV by default."""
    rows = read_binary_rows(path)
    sample = [_format_line(cells, ",") for _, cells in rows[:_SAMPLE_LINES]]
    dialect = detect_dialect(sample, ",")
    return _build_cloud(((line, *cells) for line, cells in rows[len(dialect.preamble) :]), dialect)


def _build_cloud(rows: Iterator[Row], dialect: Dialect) -> Cloud:
    rows = _drop_trailing_empty_rows(rows)
    chunks = [_parse_columns(chunk, dialect) for chunk in batched(rows, _CHUNK_ROWS, strict=False)]
    arrays = map(np.concatenate, zip(*chunks, strict=True))
    columns = dict(zip(dialect.column_names, arrays, strict=True))
    positions = np.stack([columns.pop(axis) for axis in AXES], axis=1)
    _check_no_totals(positions)
    format_specs = {}
    for name, texts in columns.items():
        columns[name], format_specs[name] = _parse_attribute(texts, dialect.decimal)
    layout = dialect._replace(comments=[], format_specs=format_specs).to_dict()
    return Cloud(positions, columns, comments=[*dialect.comments], format=".csv", layout=layout)


def _check_no_totals(positions: Float64Array) -> None:
    """Reject a last row of totals. The sum is tested first, as the full test imports pandas."""
    with np.errstate(all="ignore"):
        is_sum = np.allclose(np.nansum(positions[:-1], axis=0), positions[-1], rtol=1e-3, atol=0)
    if is_sum:
        import pandas as pd

        if find_totals_row(pd.DataFrame(positions.astype(str), dtype=object), ",") is not None:
            raise InputError("its last row holds the totals of the other rows; remove it")


def _iterate_lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _iterate_rows(text: str, dialect: Dialect, inline_comments: list[str]) -> Iterator[Row]:
    """Yield the data rows, and append the comments among them to `inline_comments`."""
    line_number = sum(line.count("\n") + 1 for line in dialect.preamble)
    width = len(dialect.column_names)

    def skip_comments() -> Iterator[str]:
        nonlocal line_number
        for line in islice(_iterate_lines(text), line_number, None):
            line_number += 1
            if ("#" in line or "//" in line) and is_comment(line, dialect.separator):
                inline_comments.append(line.rstrip("\n"))
            else:
                yield line

    try:
        for cells in split_cells(skip_comments(), dialect.separator, strict=True):
            if len(cells) == width:
                yield line_number, *cells
            elif "".join(cells).strip():
                raise InputError(
                    f"has {format_count(len(cells), 'cell')}, where other rows have {width}",
                    line=line_number,
                )
    except csv.Error as error:
        raise InputError(
            "a quote is not closed at the end of its cell", line=line_number
        ) from error


def _drop_trailing_empty_rows(rows: Iterator[Row]) -> Iterator[Row]:
    """Drop empty rows if they are only at the end, as in a spreadsheet. Others are grid gaps."""
    empty_rows, has_gaps = list[Row](), False
    for row in rows:
        if not (row[1] or any(row[2:])):
            empty_rows.append(row)
            continue
        if empty_rows:
            yield from empty_rows
            empty_rows, has_gaps = [], True
        yield row
    yield from empty_rows if has_gaps else ()


def _parse_columns(rows: Sequence[Row], dialect: Dialect) -> list[np.ndarray]:
    lines, *columns = zip(*rows, strict=True)
    return [
        _parse_coordinates(cells, lines, dialect.decimal) if name in AXES else np.array(cells, TEXT)
        for name, cells in zip(dialect.column_names, columns, strict=True)
    ]


def _parse_coordinates(
    cells: Sequence[str], lines: Sequence[int], decimal: DecimalMark
) -> Float64Array:
    with suppress(ValueError):
        plain = cells if decimal == "." else [cell.translate(_SWAP_DECIMAL_MARKS) for cell in cells]
        return np.array(plain, np.float64)
    values, is_invalid = parse_numbers(np.array(cells, object), decimal)
    if is_invalid.any():
        index = int(is_invalid.argmax())
        raise InputError(f"{quote_value(cells[index])} is not a number", line=lines[index])
    return values


def _parse_attribute(texts: np.ndarray, decimal: DecimalMark) -> tuple[np.ndarray, str]:
    """Return numbers and a format that reproduces every cell, or else the text, as for 007."""
    decimals = len(texts[0].partition(decimal)[2])
    choices = [(np.int32, ""), (np.int64, ""), (np.float64, f".{decimals}f"), (np.float64, "")]
    for dtype, format_spec in [
        *choices,
        (np.float64, "g"),
        (np.float64, f".{max(decimals - 4, 0)}e"),
    ]:
        with suppress(ValueError, OverflowError):
            values = np.empty(len(texts), dtype)
            for row_slice in split_range(len(texts), _CHUNK_ROWS):
                values[row_slice] = np.strings.replace(texts[row_slice], decimal, ".").astype(dtype)
                if (
                    _format_values(values[row_slice], format_spec, decimal)
                    != texts[row_slice].tolist()
                ):
                    break
            else:
                return values, format_spec
    return texts, ""


def serialise(cloud: Cloud, suffix: str) -> Serialised:
    losses = list_lost_elements(cloud) + list_lost_records(cloud)
    if suffix == cloud.format and set(cloud.layout.get("order", ())) == {*AXES, *cloud.attributes}:
        dialect = Dialect.from_dict(cloud.layout)
        return Serialised(_iterate_chunks(cloud.columns(dialect.column_names), dialect), losses)
    columns = cloud.columns([])
    separator = _SEPARATORS.get(suffix, WHITESPACE)
    if cloud.lattice and cloud.positions.dtype.kind == "f":
        columns |= dict(zip(AXES, _round_to_lattice(cloud.positions, cloud.lattice).T, strict=True))
    if separator == WHITESPACE:
        unwritable = [name for name, values in columns.items() if not _are_single_words(values)]
        losses += [f"the spaces or empty cells in {quote_value(name)}" for name in unwritable]
        columns = {name: values for name, values in columns.items() if name not in unwritable}
        header = WHITESPACE.join("_".join(name.split()) for name in columns)
        preamble = [f"# {line}" for line in cloud.comments + [header] * (len(columns) > 3)]
    else:
        losses += list_lost_comments(cloud)
        preamble = [_format_line(list(map(escape_formula, columns)), separator)]
        columns = {name: _escape_formulas(values) for name, values in columns.items()}
    dialect = Dialect(preamble, [], separator, ".", [], cloud.layout.get("spellings", {}))
    return Serialised(_iterate_chunks(columns, dialect), losses)


def _format_line(cells: list[str], separator: str) -> str:
    csv.writer(line := io.StringIO(), delimiter=separator, lineterminator="\n").writerow(cells)
    return line.getvalue().removesuffix("\n")


def _escape_formulas(values: np.ndarray) -> np.ndarray:
    if values.dtype != TEXT or convert_to_numeric(values) is not None:
        return values
    return np.array(list(map(escape_formula, values.tolist())), TEXT)


def _round_to_lattice(positions: np.ndarray, lattice: Lattice) -> Float64Array:
    """Round to the lattice's decimals: 636896.32, not 636896.3200000001 or 636896.3."""
    with np.errstate(all="ignore"):
        rounded = lattice.dequantise(lattice.quantise(positions))
        max_magnitude = np.abs(rounded).max(initial=0, where=np.isfinite(rounded))
        rounded = rounded.round(13 - len(f"{max_magnitude:.0f}"))
        tolerance = 1e-7 * np.abs(lattice.step) + 2 * np.spacing(np.abs(positions))
        return np.where(np.abs(rounded - positions) <= tolerance, rounded, positions)


def _are_single_words(values: np.ndarray) -> bool:
    return values.dtype != TEXT or all(text.split() == [text] for text in values)


def _iterate_chunks(columns: dict[str, np.ndarray], dialect: Dialect) -> Iterator[bytes]:
    yield "".join(f"{line}\n" for line in dialect.preamble).encode(errors="backslashreplace")
    for row_slice in split_range(len(columns["x"]), _CHUNK_ROWS):
        formatted = (
            _format_values(values[row_slice], dialect.format_specs.get(name, ""), dialect.decimal)
            for name, values in columns.items()
        )
        text, rows = io.StringIO(), zip(*formatted, strict=True)
        if dialect.separator == WHITESPACE:
            text.write("\n".join(map(WHITESPACE.join, rows)) + "\n")
        else:
            csv.writer(text, delimiter=dialect.separator, lineterminator="\n").writerows(rows)
        yield text.getvalue().encode()


def _format_values(values: np.ndarray, format_spec: str, decimal: DecimalMark) -> list[str]:
    if values.dtype == np.float64:
        texts = [format(value, format_spec) for value in values.tolist()]
        if format_spec and not np.array_equal(np.array(texts, float), values, equal_nan=True):
            return _format_values(values, "", decimal)
    else:
        texts = values.astype(TEXT).tolist()
    has_decimal_comma = decimal != "." and values.dtype.kind == "f"
    return [text.replace(".", decimal) for text in texts] if has_decimal_comma else texts
