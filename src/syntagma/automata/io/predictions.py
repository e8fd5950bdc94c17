"""Formats predicted labels, outputs and anomalies, and sampled traces, as printable results."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from syntagma.automata.algorithms.label_polarity import ANOMALOUS, NORMAL
from syntagma.automata.algorithms.likelihood import TraceScores
from syntagma.automata.anomalies.reasons import Reason
from syntagma.automata.automaton import END_MARKER
from syntagma.automata.traces import Traces
from syntagma.core.arrays import BoolArray
from syntagma.core.errors import truncate_text
from syntagma.core.io import sequence_files
from syntagma.core.results import ResultTable, Samples, format_cell

_UNDEFINED = "?"
_MAX_SOURCE_WIDTH = 500


def build_prediction_rows(traces: Traces, predictions: list[Any], kind: str) -> ResultTable:
    if kind == "mealy":
        return _PredictionRows(outputs=predictions, id=traces.ids)
    return _PredictionRows(label=predictions, id=traces.ids)


def label_anomalies(is_flagged: BoolArray) -> list[Any]:
    return [ANOMALOUS if flag else NORMAL for flag in is_flagged.tolist()]


def build_anomaly_rows(
    traces: Traces, reasons: dict[int, Reason], **columns: list[Any]
) -> ResultTable:
    """Return a row per trace. Only an anomalous one has a reason and a source."""
    indices = np.fromiter(reasons, np.int64, len(reasons))
    positions = np.array([reason.position for reason in reasons.values()], np.int64)
    details = np.full((4, len(traces)), None, object)
    details[0, indices] = [reason.text for reason in reasons.values()]
    if traces.sources is not None:
        # The end of a trace is located at its last event.
        offsets = traces.inputs.offsets
        events = np.minimum(offsets[indices] + positions, offsets[indices + 1] - 1)
        has_event = events >= offsets[indices]
        located, events = indices[has_event], events[has_event]
        details[1, located] = traces.sources.get_file_names(events)
        details[2, located] = traces.sources.line_numbers[events].tolist()
        details[3, located] = traces.sources.read_lines(events)
    elif traces.files is not None and traces.line_numbers is not None:
        details[1, indices] = traces.files.select(indices).tolist()
        details[2, indices] = traces.line_numbers[indices].tolist()
    labels = label_anomalies(np.isin(np.arange(len(traces)), indices))
    reason, file, line, text = details
    return _AnomalyRows(
        label=labels, id=traces.ids, reason=reason, file=file, line=line, text=text, **columns
    )


def tabulate_least_likely_steps(traces: Traces, scores: TraceScores) -> dict[str, Any]:
    """Positions are one-based, and the end of a trace follows its last symbol."""
    return {
        "position": scores.least_likely_steps + 1,
        "least_likely": traces.inputs.get_symbols_at(scores.least_likely_steps, END_MARKER),
        "surprise": scores.surprises,
    }


def build_samples(traces: Traces, predictions: list[Any] | None, kind: str, chars: bool) -> Samples:
    sequences = traces.inputs.tolist()
    if kind == "mealy" and predictions is not None:
        io_traces = [
            list(zip(inputs, outputs, strict=True))
            for inputs, outputs in zip(sequences, predictions, strict=True)
        ]
        return Samples(io_traces, None, "trace", _format_io_trace)
    return Samples(
        sequences, predictions, "trace", lambda trace: sequence_files.format_sequence(trace, chars)
    )


class _PredictionRows(ResultTable):
    def format_column(self, column: str) -> Iterable[str]:
        if column == "outputs":
            return (" ".join(map(_format_output, outputs)) for outputs in self[column])
        return (_UNDEFINED if value is None else format_cell(value) for value in self[column])


class _AnomalyRows(ResultTable):
    """As text, the source is one column, and the least likely step is omitted."""

    def format_lines(self) -> Iterator[str]:
        names = ("label", "id", "reason", "source", "next", "remaining_seconds")
        columns = self | {"source": map(_format_source, self["file"], self["line"], self["text"])}
        cells = (map(format_cell, columns[name]) for name in names if name in columns)
        return map("\t".join, zip(*cells, strict=True))


def _format_source(file: str | None, line: int | None, text: str | None) -> str:
    if file is None:
        return ""
    return f"{file}:{line}" + (f": {truncate_text(text, _MAX_SOURCE_WIDTH)}" if text else "")


def _format_output(output: object) -> str:
    if output is None:
        return _UNDEFINED
    return f'"{output}"' if output == _UNDEFINED else sequence_files.quote_symbol(output)


def _format_io_trace(pairs: list[tuple[object, object]]) -> str:
    tokens = (
        f"{sequence_files.quote_symbol(symbol)}/{_format_output(output)}"
        for symbol, output in pairs
    )
    return " ".join(tokens) or sequence_files.EMPTY_SEQUENCE
