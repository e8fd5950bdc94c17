"""Selection of the record and label keys of JSON and JSON Lines."""

import re
from typing import Any

from syntagma.core.errors import InputError, format_values, quote_value
from syntagma.core.io import json_values
from syntagma.core.io.files import get_suffix
from syntagma.core.io.labelled_records.columns import HEADER_HINT, RecordColumns
from syntagma.core.io.labelled_records.table_records import (
    RecordTable,
)
from syntagma.core.io.tables import Table, normalise_column_name

_SAMPLE_CHARACTERS = 1 << 16
_JSON = re.compile(r'\s*(?:\[\s*)?(?:\{\s*"[^"\n]*"\s*:|\[(?:"|\d+,).*\] *,?$)', re.MULTILINE)


def is_json(text: str, source_name: str, columns: RecordColumns) -> bool:
    """Detect JSON by the extension, or by contents: arrays, or objects with a known key."""
    head = text[:_SAMPLE_CHARACTERS]
    if get_suffix(source_name) in json_values.JSON_SUFFIXES:
        return True
    keys = (
        set(map(normalise_column_name, re.findall(r'"([\w -]+)"\s*:', head)))
        if _JSON.match(head)
        else None
    )
    return keys is not None and (not keys or not keys.isdisjoint(columns.text_names))


def parse_json_records(
    text: str, source_name: str, labelled: bool | None, columns: RecordColumns
) -> RecordTable:
    line_numbers, values = json_values.parse_records(text, source_name)
    if get_suffix(source_name) == ".json" and len(values) == 1 and _are_sentences(values[0]):
        line_numbers, values = line_numbers * len(values[0]), values[0]
    objects = (value if isinstance(value, dict) else {"trace": value} for value in values)
    normalised = [
        {normalise_column_name(key): value for key, value in fields.items()} for fields in objects
    ]
    keys = set[str]().union(*normalised)
    if (key := next(filter(keys.__contains__, columns.text_names), None)) is None:
        message = f"the keys {format_values(sorted(keys), 3)} do not say which one to read"
        hint = "call it 'text'" if columns.hint == HEADER_HINT else columns.hint
        hint += ", or rename the file .txt for whole lines"
        raise InputError(f"{message}; {hint}", file=source_name)
    labels = {
        k: [json_values.format_as_cell(fields.get(k)) for fields in normalised]
        for k in keys & {*columns.label_names}
    }
    records = [fields.get(key, False) for fields in normalised]
    for line_number, record in zip(line_numbers, records, strict=True):
        if not isinstance(record, str | None) and not _is_trace(record, key):
            raise InputError(
                f"this has no {quote_value(key)} that is one record",
                file=source_name,
                line=line_number,
            )
    table = Table.from_columns({key: [""] * len(normalised), **labels}, line_numbers, source_name)
    return RecordTable.from_records([record or "" for record in records], table, labelled, columns)


def _is_trace(value: Any, key: str) -> bool:
    is_column = key == "text" and _are_sentences(value)
    return isinstance(value, list) and not is_column and set(map(type, value)) <= {str, int, bool}


def _are_sentences(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(v, str) and " " in v for v in value)
