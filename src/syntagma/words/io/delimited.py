"""Rows of documents, queries, sentence pairs, test sets and judgements, whose header is optional.

Any word can be data in these files, so each reader says whether the first row is a header.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from syntagma.core.io import files, tables
from syntagma.core.io.files import FilePath
from syntagma.core.io.number_parser import parse_number
from syntagma.core.io.tables import NumberedRow, Table, TableLayout, normalise_column_name

# Matches normalised column names.
ID_COLUMN_PATTERN = re.compile(r"(doc(ument)?|query|topic|[pq])?id|docno")

# Receives the normalised cells of the first row.
type IsHeader = Callable[[list[str]], bool]
type TextOrRows = str | list[NumberedRow]


class Rows(NamedTuple):
    """The normalised column names, which are empty without a header, and the records."""

    header: list[str]
    records: list[NumberedRow]


def read_text_or_rows(source: FilePath, encoding: str | None) -> TextOrRows:
    """Read a text file, or the rows of a Parquet file or workbook."""
    if tables.is_binary_table(source):
        return tables.read_binary_rows(source)
    return files.read_text(source, encoding)


def parse_text_fields(contents: TextOrRows, source_name: str, is_header: IsHeader) -> Rows:
    """Split rows of prose. Commas separate fields only if the file's name or header says so."""
    if not isinstance(contents, str):
        return _select_binary_records(contents, source_name, is_header)
    suffix, layout = files.get_suffix(source_name), TableLayout.detect(contents)
    is_table = len(layout.header) > 1 and (suffix == ".tsv" or _has_header(layout, is_header))
    if suffix != ".csv" and "\t" in contents:
        layout = TableLayout.detect(contents, separators="\t")
    elif suffix != ".csv" and not is_table:
        lines = enumerate(map(str.strip, contents.split("\n")), 1)
        return Rows([], [(line_number, [line]) for line_number, line in lines if line])
    return _parse_records(contents, source_name, layout, is_header)


def read_short_fields(source: FilePath, encoding: str | None, is_header: IsHeader) -> Rows:
    """Read rows of words and numbers, from a table or separated by white space."""
    contents, name = read_text_or_rows(source, encoding), files.get_source_name(source)
    if isinstance(contents, str):
        text = re.sub(r"(?m)^#.*", "", contents)
        rows = _parse_records(text, name, _detect_short_field_layout(text), is_header)
    else:
        rows = _select_binary_records(contents, name, is_header)
    # The row numbers that pandas or R saved have no heading.
    first = int(rows.header[:1] == [""])
    records = ((line, list(filter(None, cells[first:]))) for line, cells in rows.records)
    return Rows(rows.header[first:], [record for record in records if record[1]])


def parse_numeric_field(field: object) -> float | None:
    """Parse a rating or grade. These are small, so a comma is decimal; `null` is a word."""
    text = str(field)
    return parse_number(text.replace(",", "."), ".") if any(map(str.isdigit, text)) else None


def _detect_short_field_layout(text: str) -> TableLayout:
    """White space separates fields if nothing else does, or if tabs and spaces are mixed."""
    lines = list(filter(None, map(str.strip, text.split("\n"))))
    # A tab or a semicolon on most lines outranks commas, which may be decimal marks.
    frequent = (separator for separator in "\t;" if 2 * text.count(separator) >= len(lines))
    layout = TableLayout.detect(text, separators=next(frequent, tables.SEPARATORS))
    is_mixed = (
        layout.separator == "\t"
        and len({line.count("\t") for line in lines}) > 1
        and len({len(line.split()) for line in lines}) == 1
    )
    if is_mixed or len(layout.header) < 2:
        return TableLayout.detect(text, separators=tables.WHITESPACE)
    return layout


def _has_header(layout: TableLayout, is_header: IsHeader) -> bool:
    return bool(layout.header) and is_header(list(map(normalise_column_name, layout.header)))


def _parse_records(text: str, source_name: str, layout: TableLayout, is_header: IsHeader) -> Rows:
    if _has_header(layout, is_header):
        return _convert_table(Table.parse(text, source_name, layout))
    return Rows([], _drop_titles(tables.parse_rows(text, source_name, layout), layout))


def _select_binary_records(rows: list[NumberedRow], source_name: str, is_header: IsHeader) -> Rows:
    # The column names of a Parquet file are line 0.
    if rows[0][0] == 0:
        return Rows(list(map(normalise_column_name, rows[0][1])), rows[1:])
    layout = TableLayout.detect_in_rows(rows)
    if _has_header(layout, is_header):
        return _convert_table(Table.from_rows(rows, source_name, layout))
    return Rows([], _drop_titles(rows, layout))


def _convert_table(table: Table) -> Rows:
    columns = map(table.get_column_texts, range(len(table.header)))
    records = zip(table.line_numbers.tolist(), map(list, zip(*columns, strict=True)), strict=True)
    return Rows(list(map(normalise_column_name, table.header)), list(records))


def _drop_titles(rows: list[NumberedRow], layout: TableLayout) -> list[NumberedRow]:
    """Drop the lone phrases above the first full row; a lone word is an id without text."""

    def is_title(line_number: int, cells: list[str]) -> bool:
        is_phrase = " " in cells[0] or not cells[0][:1].isalnum()
        return line_number < layout.lines_before_body and is_phrase and not any(cells[1:])

    return [row for row in rows if not is_title(*row)]
