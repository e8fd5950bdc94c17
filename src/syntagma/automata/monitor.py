"""Classifies the sessions of a stream as their events arrive, in bounded memory."""

import math
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np

from syntagma.automata.algorithms.label_polarity import ANOMALOUS
from syntagma.automata.event_sources import EventSources, SourceFile
from syntagma.automata.io.streams import StreamBlock, read_stream
from syntagma.automata.options import MachineReadOptions
from syntagma.automata.reader_config import ReaderConfig
from syntagma.automata.traces import Traces
from syntagma.automata.windows import Window, format_window_id
from syntagma.core.errors import truncate_text
from syntagma.core.io.files import FilePath, get_source_name
from syntagma.core.ragged import compute_row_ids
from syntagma.core.results import ResultTable
from syntagma.core.symbols import Symbol, SymbolSequences

type Predictor = Callable[[Traces], ResultTable]

MAX_BUFFERED_EVENTS = 200_000

_MAX_LINE_LENGTH = 1000


class Predictors(NamedTuple):
    """The predictors for a finished session, a running one, and one at the stream's end."""

    finished: Predictor
    prefix: Predictor
    last: Predictor


class _Event(NamedTuple):
    line_number: int
    case_id: str
    symbol: Symbol
    time: float
    line: str


@dataclass(eq=False, slots=True)
class _Session:
    """A reported session keeps only its last event, so that later ones start no new session."""

    id: str
    events: list[_Event] = field(default_factory=list)
    is_reported: bool = False


@dataclass(frozen=True, eq=False)
class _BufferedSource(SourceFile):
    lines: Mapping[int, str] = field(kw_only=True)

    def read_lines(self, line_numbers: Sequence[int]) -> Sequence[str | None]:
        return list(map(self.lines.get, line_numbers))


def follow_stream(
    source: FilePath,
    options: MachineReadOptions,
    config: ReaderConfig,
    predictors: Predictors,
) -> Iterator[ResultTable]:
    """Yield rows for the sessions of `source`, which is read as `config` and `options` say."""
    window = options.get("window", config.options.get("window"))
    monitor = _Monitor(
        get_source_name(source),
        predictors,
        None if window is None else Window.parse(window),
        config.timeout_seconds,
    )
    options = options | MachineReadOptions(window=window)
    return monitor.follow_blocks(read_stream(source, options, config))


@dataclass(eq=False)
class _Monitor:
    """Reports each session once: when its prefix is anomalous, or else when it ends."""

    name: str
    predictors: Predictors
    window: Window | None
    timeout_seconds: float | None
    # By case id, from the least to the most recently active.
    _sessions: OrderedDict[str, _Session] = field(default_factory=OrderedDict)
    _event_count: int = 0

    def follow_blocks(self, blocks: Iterable[StreamBlock]) -> Iterator[ResultTable]:
        for block in blocks:
            if block.traces.sources is None:
                yield self.predictors.last(block.traces)
            elif events := _list_events(block):
                yield from self._add_events(events)
        predict_last = self.predictors.prefix if self.window else self.predictors.last
        yield from self._report(predict_last, self._sessions.values())

    def _add_events(self, events: list[_Event]) -> Iterator[ResultTable]:
        finished, evicted = [], []
        for event in events:
            session = self._sessions.get(event.case_id)
            if session and self._ends_before(session, event):
                finished.append(self._remove_session(event.case_id))
            self._append_event(event)
        while self._event_count > MAX_BUFFERED_EVENTS:
            evicted.append(self._remove_session(next(iter(self._sessions))))
        finished += self._remove_idle_sessions(events)
        yield from self._report(self.predictors.finished, finished)
        yield from self._report(self.predictors.prefix, evicted)
        case_ids = dict.fromkeys(event.case_id for event in events)
        yield from self._report_anomalies(filter(None, map(self._sessions.get, case_ids)))

    def _ends_before(self, session: _Session, event: _Event) -> bool:
        if self.window is None:
            return False
        if self.window.event_count:
            return len(session.events) == self.window.event_count
        period_count = event.time // self.window.seconds
        return abs(period_count - session.events[-1].time // self.window.seconds) >= 1

    def _append_event(self, event: _Event) -> None:
        if (session := self._sessions.get(event.case_id)) is None:
            case_id = event.case_id
            session_id = format_window_id(case_id, event.line_number) if self.window else case_id
            session = self._sessions[case_id] = _Session(session_id)
        self._sessions.move_to_end(event.case_id)
        if session.is_reported and not self.window:
            self._event_count -= len(session.events)
            session.events.clear()
        session.events.append(event)
        self._event_count += 1

    def _remove_session(self, case_id: str) -> _Session:
        session = self._sessions.pop(case_id)
        self._event_count -= len(session.events)
        return session

    def _remove_idle_sessions(self, events: list[_Event]) -> Iterator[_Session]:
        """The time is the log's own. Its median ignores a wrong timestamp."""
        times = sorted(event.time for event in events if not math.isnan(event.time))
        if self.timeout_seconds is None or self.window or not times:
            return
        deadline = times[(len(times) - 1) // 2] - self.timeout_seconds
        while self._sessions:
            case_id, session = next(iter(self._sessions.items()))
            if not session.events[-1].time < deadline:
                return
            yield self._remove_session(case_id)

    def _report(self, predict: Predictor, sessions: Iterable[_Session]) -> Iterator[ResultTable]:
        if pending := [session for session in sessions if not session.is_reported]:
            yield predict(self._build_traces(pending))

    def _report_anomalies(self, sessions: Iterable[_Session]) -> Iterator[ResultTable]:
        pending = [session for session in sessions if not session.is_reported]
        labels = (
            self.predictors.prefix(self._build_traces(pending)).get("label", []) if pending else []
        )
        anomalies = list(compress(pending, (label == ANOMALOUS for label in labels)))
        yield from self._report(self.predictors.prefix, anomalies)
        for session in anomalies:
            session.is_reported = True

    def _build_traces(self, sessions: list[_Session]) -> Traces:
        events = [event for session in sessions for event in session.events]
        line_numbers, _, _, times, lines = zip(*events, strict=True)
        source = _BufferedSource(self.name, lines=dict(zip(line_numbers, lines, strict=True)))
        return Traces(
            SymbolSequences.from_lists([[event.symbol for event in s.events] for s in sessions]),
            ids=[session.id for session in sessions],
            timestamps=None if np.isnan(times).all() else np.array(times),
            sources=EventSources.from_file(source, np.array(line_numbers, np.int64)),
        )


def _list_events(block: StreamBlock) -> list[_Event]:
    """Return the new events of `block`, in their order of arrival."""
    traces = block.traces
    assert traces.sources is not None
    assert traces.ids is not None
    line_numbers = traces.sources.line_numbers.tolist()
    rows = zip(
        line_numbers,
        compute_row_ids(traces.inputs.offsets).tolist(),
        traces.inputs.symbols.tolist(),
        [math.nan] * len(line_numbers) if traces.timestamps is None else traces.timestamps.tolist(),
        strict=True,
    )
    return [
        _Event(
            number + block.line_shift,
            traces.ids[case],
            symbol,
            time,
            truncate_text(block.lines[number - 1], _MAX_LINE_LENGTH),
        )
        for number, case, symbol, time in sorted(rows, key=lambda row: row[0])
        if number > block.prefix_count
    ]
