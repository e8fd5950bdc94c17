"""Traces from raw logs: a record's symbol is its template, and a key groups records in sessions."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress, count, islice, takewhile
from typing import NamedTuple

import numpy as np

from syntagma import logs
from syntagma.automata.event_sources import EventSources, SourceFile
from syntagma.automata.io import access_logs
from syntagma.automata.options import MachineReadOptions
from syntagma.automata.reader_config import ReaderConfig, compile_session_key
from syntagma.automata.traces import Traces
from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.errors import InputError, warn_skipped
from syntagma.core.progress import Progress
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import Categorical, SymbolSequences, Vocabulary, factorise_values
from syntagma.core.validation import check_unused
from syntagma.logs import timestamps
from syntagma.logs.algorithms import session_key
from syntagma.logs.algorithms.shapes import WILDCARD
from syntagma.logs.io.readers import Log, LogFile, compute_rotation_key, map_log_blocks, split_lines
from syntagma.logs.parser import Parser

_FIELD_NAME_PATTERN = re.compile(r"[\w@-]+(?:\.[\w-]+)*")
_LOG_OPTIONS = ("format", "case", "window", "encoding")
_EMPTY_MESSAGE = "<empty>"
_SAMPLE_LINES = 200


@dataclass(frozen=True, eq=False)
class _LogSource(SourceFile):
    """Reads the file again for the few lines that are shown, so that none is kept in memory."""

    file: LogFile = field(kw_only=True)

    def read_lines(self, line_numbers: Sequence[int]) -> Sequence[str | None]:
        requested = set(line_numbers)
        numbered_lines = enumerate(islice(Log([self.file]), max(requested, default=0)), 1)
        lines = {number: line for number, line in numbered_lines if number in requested}
        return list(map(lines.get, line_numbers))


class _Records(NamedTuple):
    """The first lines of the records in one block, and their indices among its `line_count`."""

    lines: list[str]
    line_indices: Int64Array
    line_count: int
    messages: list[str]
    message_codes: Int32Array


class _Events(NamedTuple):
    """A block's records that have the session key. `codes` has a row per list of `values`."""

    file_index: int
    values: tuple[list[str], list[str], list[str]]
    codes: Int64Array
    line_indices: Int64Array
    line_count: int
    skipped_count: int


def read_log(
    log: Log, options: MachineReadOptions, config: ReaderConfig, executor: Executor | None
) -> Traces:
    """Read the sessions of `log`, learning the templates and the key that `config` lacks."""
    check_unused("a raw log", **{**options, **dict.fromkeys([*_LOG_OPTIONS, "join_cases"])})
    if options.get("join_cases") is False:
        raise InputError("`join_cases=False` does not apply to a raw log")
    # Shells list rotated files from newest to oldest.
    files = sorted(log.files, key=lambda file: compute_rotation_key(file.name))
    log = Log([file.buffer_stream() for file in files])
    if is_training := config.templates is None:
        templates = logs.learn(log, executor=executor)
        is_access_log = access_logs.is_access_log(list(islice(log, _SAMPLE_LINES)))
        config = ReaderConfig(templates=templates, is_access_log=is_access_log)
    key = convert_case_option(options.get("case")) or config.session_key
    if key is None and not options.get("window"):
        key = _discover_key(log, config)
    config = replace(config, session_key=key)
    traces, skipped_count = group_records(log, config, executor)
    if not len(traces):
        message = f"no record has the session key {key}; set `case`" if key else "has no records"
        raise InputError(message, file=log.name)
    warn_skipped(skipped_count, "record", "without the session key", file=log.name)
    if is_training:
        config = replace(config, common_prefix=_find_common_prefix(traces.inputs.vocabulary))
        traces = _remove_prefix(traces, config.common_prefix)
    return replace(traces, reader=config)


def _find_common_prefix(symbols: Vocabulary) -> str:
    """Return the leading words with variables that all `symbols` share, such as `session=<*>`."""
    columns = zip(*(str(symbol).split(" ")[:-1] for symbol in symbols), strict=False)
    shared = takewhile(lambda words: len(set(words)) == 1 and WILDCARD in words[0], columns)
    return "".join(f"{words[0]} " for words in shared)


def _remove_prefix(traces: Traces, prefix: str) -> Traces:
    symbols = traces.inputs.symbols
    names = [str(symbol).removeprefix(prefix) for symbol in symbols.vocabulary]
    return replace(traces, inputs=replace(traces.inputs, symbols=symbols.rename_symbols(names)))


def find_log(traces: Traces) -> Log | None:
    """Return the raw log from which `traces` were read."""
    sources = traces.sources.files if traces.sources else ()
    files = [source.file for source in sources if isinstance(source, _LogSource)]
    return Log(files) if files else None


def convert_case_option(case: str | None) -> str | None:
    """A plain name selects that field; as a regular expression, it could match only itself."""
    if case and _FIELD_NAME_PATTERN.fullmatch(case):
        return session_key.build_field_key(case)
    return case and compile_session_key(case).pattern


def _discover_key(log: Log, config: ReaderConfig) -> str:
    lines: list[str] = []
    messages: list[str] = []
    for records in map(_bind_parser(config), log.iterate_blocks()):
        lines += records.lines
        messages += (records.messages[code] for code in records.message_codes.tolist())
        if len(lines) >= session_key.SAMPLE_RECORDS:
            break
    symbols = Categorical.from_values(messages).codes.tolist()
    sample = slice(session_key.SAMPLE_RECORDS)
    if (key := session_key.find_session_key(lines[sample], symbols[sample])) is None:
        raise InputError(
            "is a raw log in which no session key was found; set `case` to a regular expression "
            "that matches it, or set `window` if the log has no sessions",
            file=log.name,
        )
    return key


def _parse_records(parser: Parser, is_access_log: bool, text: str) -> _Records:
    block = parser.parse_block(text)
    lines = list(compress(split_lines(text), block.is_record.tolist()))
    messages, codes = block.messages, block.message_codes[block.is_record]
    if is_access_log:
        messages, codes = factorise_values(
            access_logs.extract_request(line) or block.messages[code]
            for line, code in zip(lines, codes.tolist(), strict=True)
        )
    return _Records(lines, np.flatnonzero(block.is_record), len(block.ids), messages, codes)


def _bind_parser(config: ReaderConfig) -> Callable[[str], _Records]:
    assert config.templates is not None
    return partial(_parse_records, config.templates.parser, config.is_access_log)


def _extract_events(
    parse_records: Callable[[str], _Records],
    pattern: re.Pattern[str] | None,
    source: tuple[int, str],
) -> _Events:
    """Return the sessions, symbols and times of a block, which comes with its file's index."""
    file_index, text = source
    records = parse_records(text)
    lines = records.lines
    keys = session_key.extract_keys(pattern, lines) if pattern else [""] * len(lines)
    has_key = [key is not None for key in keys]
    sessions, session_codes = factorise_values(compress(keys, has_key))
    times, time_codes = factorise_values(timestamps.extract_time_texts(compress(lines, has_key)))
    return _Events(
        file_index,
        (sessions, [message or _EMPTY_MESSAGE for message in records.messages], times),
        np.array([session_codes, records.message_codes[has_key], time_codes]),
        records.line_indices[has_key],
        records.line_count,
        has_key.count(False),
    )


def group_records(
    log: Log, config: ReaderConfig, executor: Executor | None = None
) -> tuple[Traces, int]:
    """Return one trace per session, and the number of records that belong to none."""
    pattern = compile_session_key(config.session_key) if config.session_key else None
    extract_events = partial(_extract_events, _bind_parser(config), pattern)
    sources = (
        (index, text) for index, file in enumerate(log.files) for text in file.iterate_blocks()
    )
    sessions, symbols, times = tables = [defaultdict[str, int](count().__next__) for _ in range(3)]
    parts, skipped_count, first_lines = [np.empty((5, 0), np.int64)], 0, [1] * len(log.files)
    with Progress("Reading the sessions") as progress:
        for block in map_log_blocks(extract_events, sources, executor):
            rows = [
                np.fromiter(map(table.__getitem__, values), np.int64)[codes]
                for table, values, codes in zip(tables, block.values, block.codes, strict=True)
            ]
            line_numbers = block.line_indices + first_lines[block.file_index]
            parts.append(np.array([*rows, np.full_like(rows[0], block.file_index), line_numbers]))
            first_lines[block.file_index] += block.line_count
            skipped_count += block.skipped_count
            progress.advance()
    events = np.concatenate(parts, axis=1)
    traces = _build_traces(log, events, list(sessions), list(symbols), list(times))
    return _remove_prefix(traces, config.common_prefix), skipped_count


def _build_traces(
    log: Log, events: Int64Array, ids: list[str], symbols: list[str], time_texts: list[str]
) -> Traces:
    """The rows of `events` are codes of sessions, symbols and times, files and line numbers."""
    sessions, symbol_codes, time_codes, file_indices, line_numbers = events
    times = timestamps.parse_times(time_texts, time_codes)
    # One log's lines are in order even if its clock is not; several logs interleave by time.
    log_names = {compute_rotation_key(file.name)[0] for file in log.files}
    sorts_by_time = len(log_names) > 1 and not np.isnan(times).any()
    order = np.lexsort((times, sessions) if sorts_by_time else (sessions,))
    offsets = compute_offsets(np.bincount(sessions, minlength=len(ids)))
    sources = EventSources(
        [_LogSource(file.name, file=file) for file in log.files],
        file_indices[order].astype(np.int32),
        line_numbers[order],
    )
    file_names = [file.name for file in log.files]
    return Traces(
        SymbolSequences(
            Categorical.from_codes(symbols, symbol_codes[order].astype(np.int32)), offsets
        ),
        ids=ids,
        files=Categorical.from_codes(file_names, sources.file_indices[offsets[:-1]]),
        line_numbers=sources.line_numbers[offsets[:-1]],
        timestamps=None if np.isnan(times).all() else times[order],
        sources=sources,
    )
