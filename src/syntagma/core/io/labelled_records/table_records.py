"""Selection of the record and label columns of a table."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from syntagma.core.arrays import Int64Array
from syntagma.core.errors import InputError, format_values, quote_value
from syntagma.core.io import sequence_files
from syntagma.core.io.labelled_records.columns import TRACE_COLUMNS, RecordColumns
from syntagma.core.io.labelled_records.labels import parse_list_literal
from syntagma.core.io.tables import Table, normalise_column_name
from syntagma.core.symbols import Categorical

LIST_PATTERN = re.compile(r"""\[\s*(['"\d].*)?\]""", re.DOTALL)

_LINE_BREAK = re.compile(r"[\t\n\r]")


class RecordTable(NamedTuple):
    """The text of each record on one line, and its symbols if the source has lists of them."""

    texts: list[str]
    symbol_lists: list[list[str]] | None
    labels: Categorical | None
    line_numbers: Int64Array

    @classmethod
    def from_table(
        cls, table: Table, labelled: bool | None, columns: RecordColumns, *, allow_lists: bool
    ) -> RecordTable:
        if (column := columns.find_text(table)) is None:
            if len(table.header) > 1:
                message = f"the columns {format_values(table.header)} do not say which one to read"
                raise InputError(f"{message}; {columns.hint}", file=table.source_name)
            column = 0
        is_trace = normalise_column_name(table.header[column]) in TRACE_COLUMNS
        lists = parse_list_column(table, column, is_trace=is_trace) if allow_lists else None
        return cls.from_records(lists or table.get_column_texts(column), table, labelled, columns)

    @classmethod
    def from_records(
        cls, records: Sequence[Any], table: Table, labelled: bool | None, columns: RecordColumns
    ) -> RecordTable:
        """Pair `records`, which are strings or lists, with the labels in `table`."""
        symbol_lists = None
        if any(isinstance(record, list) for record in records):
            symbol_lists = [
                record.split() if isinstance(record, str) else list(map(str, record))
                for record in records
            ]
            records = list(map(" ".join, symbol_lists))
        texts = [_LINE_BREAK.sub(" ", record).strip() for record in records]
        labels = (
            None if labelled is False else _extract_labels(table, texts, bool(labelled), columns)
        )
        return cls(texts, symbol_lists, labels, table.line_numbers)

    def join_texts(self) -> str:
        """Return the texts for a tokeniser, each on the line where the file has it."""
        texts = (text or sequence_files.EMPTY_SEQUENCE for text in self.texts)
        return align_to_line_numbers(self.line_numbers.tolist(), texts)


def parse_list_column(table: Table, column: int, *, is_trace: bool) -> list[Any] | None:
    """Parse a column of Python list literals or of delimited traces, or else return `None`."""
    if column in table.list_columns:
        return table.list_columns[column]
    texts = table.get_column_texts(column)
    if all(map(LIST_PATTERN.fullmatch, texts)):
        return [_parse_list_cell(table, row, text) for row, text in enumerate(texts)]
    if is_trace and (
        match := next(filter(None, map(sequence_files.FIRST_SEPARATOR_PATTERN.match, texts)), None)
    ):
        return [list(filter(None, map(str.strip, text.split(match[1])))) for text in texts]
    return None


def _parse_list_cell(table: Table, row: int, text: str) -> list[Any]:
    try:
        return parse_list_literal(text, "symbols")
    except InputError as error:
        raise table.create_error(row, error.message) from error


def _extract_labels(
    table: Table, texts: list[str], is_required: bool, columns: RecordColumns
) -> Categorical | None:
    if (column := columns.find_label(table)) is None:
        if not is_required:
            return None
        message = f"none of the columns {format_values(table.header)} is known to hold the labels"
        raise InputError(f"{message}; name that one 'label'", file=table.source_name)
    labels = table.encode_column(column)
    row_labels = labels.tolist()
    non_empty_labels = {label for label, text in zip(row_labels, texts, strict=True) if text}
    for row, label in enumerate(row_labels):
        if label not in non_empty_labels:
            raise table.create_error(row, f"the label {quote_value(label)} has only empty records")
    return labels


def align_to_line_numbers(line_numbers: Iterable[int], texts: Iterable[str]) -> str:
    """Join `texts`, padding with blank lines so that errors report the original line numbers."""
    lines: list[str] = []
    for line_number, text in zip(line_numbers, texts, strict=True):
        lines += [*[""] * (line_number - 1 - len(lines)), text]
    return "\n".join(lines)
