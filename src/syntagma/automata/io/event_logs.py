"""Traces from tables: event logs with one event per row, or one whole trace per row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from syntagma.automata.algorithms.label_polarity import is_failure
from syntagma.automata.event_sources import EventSources, SourceFile
from syntagma.automata.io.converters import attach_targets, convert_items
from syntagma.automata.io.event_sorting import sort_events
from syntagma.automata.options import (
    DEFAULT_COLUMN_NAMES,
    ReadOptions,
    get_column_option,
    list_selected_columns,
)
from syntagma.automata.traces import Traces
from syntagma.core.arrays import BoolArray, Int64Array
from syntagma.core.errors import (
    InputError,
    emit_warning,
    format_count,
    format_values,
    quote_value,
    warn_skipped,
)
from syntagma.core.io.labelled_records import parse_list_column
from syntagma.core.io.tables import Table, normalise_column_name
from syntagma.core.io.tables.table import FRAME_NAME
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import (
    UNKNOWN_CODE,
    Categorical,
    SymbolSequences,
    factorise_values,
    normalise_symbols,
)

# In an event log, a category or a target is an attribute of the case or event, not its label.
_CASE_LABEL_NAMES = ("label", "caselabel", "class")


def collect_header_names(options: ReadOptions) -> set[str]:
    """Return the normalised column names by which a header row is recognised."""
    selected_names = set(map(normalise_column_name, list_selected_columns(options)))
    return selected_names.union(*DEFAULT_COLUMN_NAMES.values())


def convert_table(table: Table, options: ReadOptions, *, is_sparse: bool = False) -> Traces:
    """Convert either kind of table. In a sparse one (JSON, XES), cases and times are optional."""
    is_event_log = options.get("case") or _find_column(table, "activity", options) is not None
    prefers_trace_rows = options.get("trace") or not is_event_log
    if prefers_trace_rows and _find_column(table, "trace", options) is not None:
        return _convert_trace_rows(table, options)
    table, row_cases, ids = assign_cases(table, options, is_sparse=is_sparse)
    traces, _ = group_events(table, row_cases, ids, options, is_sparse=is_sparse)
    return replace(traces, is_event_log=True)


def assign_cases(
    table: Table, options: ReadOptions, *, is_sparse: bool
) -> tuple[Table, Int64Array, list[str]]:
    """Return the rows that belong to a case, each one's index into the case ids, and the ids."""
    if options.get("window") and _find_column(table, "case", options) is None:
        return table, np.zeros(len(table.line_numbers), np.int64), [""]
    column = _require_column(table, "case", options)
    if is_sparse and (has_case := _mask_filled_cells(table, column)).any():
        reason = f"without {quote_value(table.header[column])}"
        warn_skipped(int((~has_case).sum()), "record", reason, file=table.source_name)
        table = select_rows(table, has_case)
    values, value_indices = table.factorise_column(column)
    ids, value_cases = factorise_values(normalise_symbols(values))
    return table, value_cases.astype(np.int64)[value_indices], ids


def concatenate_tables(parts: list[Table]) -> Table:
    """Join the rows of tables that have the same columns."""
    import pandas as pd

    for part in parts:
        if list(part.header) != list(parts[0].header):
            message = "has other columns than the first file to be joined"
            raise InputError(message, file=part.source_name)
    return Table(
        " + ".join(part.source_name for part in parts),
        parts[0].header,
        pd.concat([part.cells for part in parts], ignore_index=True),
        np.concatenate([part.line_numbers for part in parts]),
    )


def select_rows(table: Table, mask: BoolArray) -> Table:
    if mask.all():
        return table
    return replace(table, cells=table.cells[mask], line_numbers=table.line_numbers[mask])


def _mask_filled_cells(table: Table, column: int) -> BoolArray:
    return np.fromiter(map(bool, table.get_column_texts(column)), bool)


def group_events(
    table: Table, row_cases: Int64Array, ids: list[str], options: ReadOptions, *, is_sparse: bool
) -> tuple[Traces, Int64Array]:
    """Return one trace per case, and the row of each event. `row_cases` index the case `ids`."""
    activity = _require_column(table, "activity", options)
    order, times = sort_events(table, row_cases, options, allow_missing=is_sparse)
    offsets = compute_offsets(np.bincount(row_cases, minlength=len(ids)))
    inputs = SymbolSequences(table.encode_column(activity).select(order), offsets)
    has_outputs = (
        options.get("response") or normalise_column_name(table.header[activity]) == "input"
    )
    response = _find_column(table, "response", options) if has_outputs else None
    first_rows = order[np.minimum(offsets[:-1], len(order) - 1)]
    traces = Traces(
        inputs,
        outputs=None if response is None else table.encode_column(response).select(order),
        labels=_extract_case_labels(table, row_cases, len(ids), options),
        ids=ids,
        line_numbers=table.line_numbers[first_rows],
        timestamps=None if times is None else times[order],
        sources=EventSources.from_file(SourceFile(table.source_name), table.line_numbers[order]),
    )
    return traces, order


def _convert_trace_rows(table: Table, options: ReadOptions) -> Traces:
    trace_column = _require_column(table, "trace", options)
    label_column, id_column, response_column = (
        _find_column(table, role, options) for role in ("label", "id", "response")
    )
    traces = replace(
        _parse_trace_cells(table, trace_column, options.get("chars")),
        labels=None if label_column is None else table.encode_column(label_column),
        ids=None if id_column is None else table.get_column_texts(id_column),
        line_numbers=table.line_numbers,
    )
    if response_column is None:
        return traces
    return attach_targets(traces, outputs=table.get_column_texts(response_column))


def _parse_trace_cells(table: Table, column: int, chars: bool | None) -> Traces:
    """A cell is a list literal, or symbols separated by spaces, commas or semicolons."""
    if not chars and (lists := parse_list_column(table, column, is_trace=True)):
        return convert_items(lists, chars)
    return Traces.from_texts(table.get_column_texts(column), table.source_name, chars)


def _find_column(
    table: Table, role: str, options: ReadOptions, default_names: Sequence[str] = ()
) -> int | None:
    if role == "label" and options.get("labelled") is False and not options.get("label"):
        return None
    return table.find_column(
        f"`{role}`", get_column_option(options, role), default_names or DEFAULT_COLUMN_NAMES[role]
    )


def _require_column(table: Table, role: str, options: ReadOptions) -> int:
    if (column := _find_column(table, role, options)) is None:
        option = f"`{role}` of `automata.read`" if table.source_name == FRAME_NAME else f"`{role}`"
        hint = f"set {option} to one of {format_values(table.header, 20)}"
        raise InputError(f"no {role} column was found; {hint}", file=table.source_name)
    return column


def _extract_case_labels(
    table: Table, row_cases: Int64Array, case_count: int, options: ReadOptions
) -> Categorical | None:
    """Return the label that any row of each case has. A case without one is unlabelled."""
    column = _find_column(table, "label", options, _CASE_LABEL_NAMES)
    if column is None or not (is_filled := _mask_filled_cells(table, column)).any():
        return None
    table, row_cases = select_rows(table, is_filled), row_cases[is_filled]
    labels, case_codes = table.encode_column(column), np.full(case_count, UNKNOWN_CODE, np.int32)
    case_codes[row_cases[::-1]] = labels.codes[::-1]  # Reversed, so that the first row wins.
    name = quote_value(table.header[column])
    if (differs := case_codes[row_cases] != labels.codes).any():
        # A column such as a logger's class varies within most cases, and describes events.
        varying_count, long_count = len(set(row_cases[differs])), (np.bincount(row_cases) > 1).sum()
        is_event_attribute = 2 * varying_count > long_count and not options.get("label")
        if is_event_attribute and not any(map(is_failure, labels.vocabulary)):
            return None
        raise table.create_error(
            differs.argmax(),
            f"the label differs from that of the case's earlier rows; correct it, or pass "
            f"`labelled=False` to ignore the column {name}",
        )
    if unlabelled_count := np.count_nonzero(case_codes == UNKNOWN_CODE):
        cases = format_count(int(unlabelled_count), "case")
        emit_warning(f"the column {name} has no label for {cases}", file=table.source_name)
    return Categorical(labels.vocabulary, case_codes)
