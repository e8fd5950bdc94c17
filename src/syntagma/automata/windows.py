"""Cuts the events of a log that has no sessions, or endless ones, into consecutive windows."""

import re
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from syntagma.automata.traces import Traces
from syntagma.core.arrays import Int64Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.ragged import compute_row_ids, concatenate_ranges
from syntagma.core.symbols import Categorical, SymbolSequences

_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
_WINDOW_PATTERN = re.compile(rf"(\d{{1,9}})|(\d{{1,9}}(?:\.\d+)?) ?({'|'.join(_UNIT_SECONDS)})")


class Window(NamedTuple):
    """One of the fields is 0."""

    event_count: int
    seconds: float

    @classmethod
    def parse(cls, value: str | int) -> Self:
        if match := _WINDOW_PATTERN.fullmatch(str(value)):
            window = cls(int(match[1] or 0), float(match[2] or 0) * _UNIT_SECONDS[match[3] or "s"])
            if any(window):
                return window
        expected = "a positive number of events, or a duration such as 30s, 5m or 1h"
        raise InputError(f"`window` must be {expected}, not {quote_value(value)}")


def format_window_id(case_id: str, first_line: int) -> str:
    return f"{case_id}@{first_line}" if case_id else f"line {first_line}"


def split_windows(traces: Traces, window: Window) -> Traces:
    """Return one trace per window of each case."""
    if traces.sources is None or traces.ids is None:
        raise InputError("`window` applies to a log with one event per line, not to whole traces")
    cases = compute_row_ids(traces.inputs.offsets)
    starts, ends = (_cut_by_time if window.seconds else _cut_by_count)(traces, cases, window)
    events, offsets = concatenate_ranges(starts, ends)
    line_numbers = traces.sources.line_numbers[starts]
    case_ids = [traces.ids[case] for case in cases[starts].tolist()]
    file_names = [file.name for file in traces.sources.files]
    return replace(
        traces,
        inputs=SymbolSequences(traces.inputs.symbols.select(events), offsets),
        outputs=traces.outputs and traces.outputs.select(events),
        labels=traces.labels and traces.labels.select(cases[starts]),
        ids=list(map(format_window_id, case_ids, line_numbers.tolist())),
        files=Categorical.from_codes(file_names, traces.sources.file_indices[starts]),
        line_numbers=line_numbers,
        event_names=traces.event_names and traces.event_names.select(events),
        timestamps=None if traces.timestamps is None else traces.timestamps[events],
        sources=traces.sources.select(events),
    )


def _cut_by_count(
    traces: Traces, cases: Int64Array, window: Window
) -> tuple[Int64Array, Int64Array]:
    """A case's last window overlaps the one before, because a shorter one would be anomalous."""
    offsets = traces.inputs.offsets
    starts = np.flatnonzero((np.arange(len(cases)) - offsets[cases]) % window.event_count == 0)
    ends = np.minimum(starts + window.event_count, offsets[cases[starts] + 1])
    return np.maximum(ends - window.event_count, offsets[cases[starts]]), ends


def _cut_by_time(
    traces: Traces, cases: Int64Array, window: Window
) -> tuple[Int64Array, Int64Array]:
    if traces.timestamps is None:
        raise InputError("the events have no times; set `window` to a number of events")
    # An event without a time stays with the one before it.
    indices = np.where(np.isnan(traces.timestamps), 0, np.arange(len(cases)))
    periods = np.nan_to_num(traces.timestamps[np.maximum.accumulate(indices)]) // window.seconds
    starts = np.flatnonzero(np.append(True, (np.diff(periods) != 0) | (np.diff(cases) != 0)))
    return starts, np.append(starts[1:], len(cases))
