"""Traces in JSON or JSON Lines: lists of symbols, or objects that are each a trace or an event."""

import json
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from syntagma.automata.io.converters import attach_targets, convert_items
from syntagma.automata.io.event_logs import convert_table
from syntagma.automata.options import (
    DEFAULT_COLUMN_NAMES,
    ReadOptions,
    get_column_option,
    list_selected_columns,
)
from syntagma.automata.traces import Traces
from syntagma.core.errors import InputError, add_error_context
from syntagma.core.io import json_values
from syntagma.core.io.json_values import format_as_cell
from syntagma.core.io.tables import Table, check_table_size, normalise_column_name

type _Record = dict[str, Any]


def parse_traces(text: str, name: str, options: ReadOptions) -> Traces:
    line_numbers, values = json_values.parse_records(text, name)
    convert = _convert_records if isinstance(values[0], dict) else _convert_lists
    return convert(list(values), list(line_numbers), name, options)


def _convert_records(
    records: list[_Record], line_numbers: list[int], name: str, options: ReadOptions
) -> Traces:
    selected_names = set(map(normalise_column_name, list_selected_columns(options)))
    if dict in set(map(type, chain.from_iterable(map(dict.values, records)))):
        records = [_flatten_record(record, selected_names) for record in records]
    # Keys that differ only in case or punctuation are one column.
    key_variants: dict[str, list[str]] = {}
    for key in dict.fromkeys(key for record in records for key in record):
        key_variants.setdefault(normalise_column_name(key), []).append(key)

    def find_column(role: str) -> list[Any] | None:
        selected = get_column_option(options, role)
        candidates = [normalise_column_name(selected)] if selected else DEFAULT_COLUMN_NAMES[role]
        keys = next((key_variants[key] for key in candidates if key in key_variants), None)
        return _extract_column(records, keys) if keys else None

    sequences = find_column("trace")
    if sequences is None or not any(isinstance(sequence, list) for sequence in sequences):
        check_table_size(len(records), sum(map(len, key_variants.values())), name)
        columns = {
            keys[0]: list(map(format_as_cell, _extract_column(records, keys)))
            for keys in key_variants.values()
        }
        return convert_table(
            Table.from_columns(columns, line_numbers, name), options, is_sparse=True
        )

    labels, ids, outputs = map(find_column, ("label", "id", "response"))
    for role, column in (("trace", sequences), ("label", labels), ("response", outputs)):
        if (column is None and options.get(role)) or (column and None in column):
            line = line_numbers[column.index(None) if column else 0]
            raise InputError(f"this object has no {role}", file=name, line=line)
    traces = _convert_lists(sequences, line_numbers, name, options)
    traces = replace(traces, ids=ids and list(map(format_as_cell, ids)))
    with add_error_context(file=name):
        return attach_targets(traces, labels and map(_convert_label, labels), outputs)


def _flatten_record(record: _Record, selected_names: set[str]) -> _Record:
    """Replace nested objects by keys such as `ctx.id`. A selected object remains one value."""
    flat: _Record = {}
    pending = [("", record)]
    for prefix, fields in pending:
        for key, value in fields.items():
            path = prefix + key
            if isinstance(value, dict) and normalise_column_name(path) not in selected_names:
                pending.append((f"{path}.", value))
            else:
                flat.setdefault(path, value)
    return flat


def _convert_lists(
    values: list[Any], line_numbers: list[int], name: str, options: ReadOptions
) -> Traces:
    with add_error_context(file=name):
        traces = convert_items(values, options.get("chars"))
    return replace(traces, line_numbers=np.array(line_numbers))


def _extract_column(records: list[_Record], keys: list[str]) -> list[Any]:
    if len(keys) == 1:
        return [record.get(keys[0]) for record in records]
    return [next((record[key] for key in keys if key in record), None) for record in records]


def _convert_label(value: object) -> object:
    """Keep JSON's lower-case `true` and `false`."""
    return json.dumps(value) if isinstance(value, bool) else value
