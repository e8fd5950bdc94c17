"""Detection of the format of a file of records."""

import re
from collections.abc import Iterator
from itertools import chain

from syntagma.core.errors import InputError, format_values
from syntagma.core.io.files import FilePath, get_suffix
from syntagma.core.io.labelled_records import fasttext
from syntagma.core.io.labelled_records.columns import DEFAULT_COLUMNS, RECORD_COLUMNS, RecordColumns
from syntagma.core.io.labelled_records.json_records import is_json, parse_json_records
from syntagma.core.io.labelled_records.table_records import (
    RecordTable,
)
from syntagma.core.io.tables import (
    Table,
    TableLayout,
    iter_row_chunks,
    normalise_column_name,
    parse_table_chunks,
    read_table,
)

_HEAD_LINES, _HEAD_CHARACTERS = 8, 2000
_COLUMN_NAME = re.compile(r"[\w .:-]*")


def parse_records(
    text: str,
    source_name: str,
    labelled: bool | None,
    columns: RecordColumns = DEFAULT_COLUMNS,
    *,
    allow_json: bool = True,
) -> RecordTable | None:
    """Parse a table or JSON. Return `None` for other text, which has one record per line."""
    if allow_json and is_json(text, source_name, columns):
        return parse_json_records(text, source_name, labelled, columns)
    if layout := _detect_table_layout(text, source_name, columns):
        table = Table.parse(text, source_name, layout)
        return RecordTable.from_table(table, labelled, columns, allow_lists=allow_json)
    return None


def read_binary_records(
    source: FilePath,
    labelled: bool | None,
    columns: RecordColumns = DEFAULT_COLUMNS,
    *,
    allow_lists: bool = True,
) -> RecordTable:
    """Read the records of a Parquet file or a workbook."""
    table = read_table(source, known_names=columns.header_names)
    return RecordTable.from_table(table, labelled, columns, allow_lists=allow_lists)


def iter_record_text(blocks: Iterator[str], source_name: str) -> Iterator[str]:
    """Stream the text of the records, without any labels. Plain text passes through."""
    first_block = next(blocks, "")
    blocks = chain([first_block], blocks)
    if is_json(first_block, source_name, DEFAULT_COLUMNS):
        is_json_lines = re.match(r"\s*\{.*\} *\n", first_block)
        chunks = iter_row_chunks(blocks) if is_json_lines else iter([("".join(blocks), 0)])
        yield from _iter_json_text(chunks, source_name)
    elif layout := _detect_table_layout(first_block, source_name, DEFAULT_COLUMNS):
        for table in parse_table_chunks(
            blocks,
            source_name,
            known_names=DEFAULT_COLUMNS.header_names,
            separators=layout.separator,
        ):
            records = RecordTable.from_table(table, False, DEFAULT_COLUMNS, allow_lists=True)
            yield "\n".join(records.texts) + "\n"
    elif fasttext.is_fasttext(first_block):
        yield from (fasttext.remove_labels(chunk) for chunk, _ in iter_row_chunks(blocks))
    else:
        yield from blocks


def _iter_json_text(chunks: Iterator[tuple[str, int]], source_name: str) -> Iterator[str]:
    for chunk, line_offset in chunks:
        try:
            texts = (
                parse_json_records(chunk, source_name, False, DEFAULT_COLUMNS).texts
                if chunk.strip()
                else []
            )
        except InputError as error:
            line = error.line and error.line + line_offset
            raise InputError(error.message, file=source_name, line=line) from error
        yield "\n".join(texts) + "\n"


def _detect_table_layout(text: str, source_name: str, columns: RecordColumns) -> TableLayout | None:
    """Detect a table by two known column names, or by one and the file extension."""
    if columns.has_selection:
        return TableLayout.detect(text, columns.header_names)
    head, suffix = (
        "\n".join(text[:_HEAD_CHARACTERS].split("\n")[:_HEAD_LINES]),
        get_suffix(source_name),
    )
    first_line = head.partition("\n")[0].strip()
    if suffix == ".tsv" and normalise_column_name(first_line) in columns.text_names:
        return TableLayout("\t", [first_line], 1)
    has_known_name = any(map(normalise_column_name(head).__contains__, columns.text_names))
    if suffix != ".csv" and not has_known_name:
        return None
    # A header that is longer than the head must not be cut.
    layout = TableLayout.detect(head if "\n" in head else text, columns.header_names)
    names = set(map(normalise_column_name, layout.header))
    # With tabs, `review<TAB>good` could equally be a label and its record.
    is_table = suffix == ".csv" and layout.separator != "\t"
    evidence = [
        is_table,
        bool(names.intersection([*columns.label_names, "id"])),
        all(map(_COLUMN_NAME.fullmatch, layout.header)),
    ]
    text_names = names.intersection(columns.text_names)
    # A name that a model has stored needs less evidence.
    is_stored = text_names.difference(RECORD_COLUMNS) and (
        suffix in (".csv", ".tsv") or (layout.lines_before_body == 1 and len(names) > 1)
    )
    if is_stored or (text_names and sum(evidence) > 1):
        return layout
    if is_table and len(layout.header) > 1:
        message = f"the columns {format_values(layout.header, 20)} do not say which one to read"
        raise InputError(
            f"{message}; {columns.hint}, or rename the file .txt for whole lines", file=source_name
        )
    return None
