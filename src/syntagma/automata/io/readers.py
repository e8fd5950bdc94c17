"""Reads traces from files, and detects their format from the contents."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Unpack, cast

import numpy as np

from syntagma import logs
from syntagma.automata.event_sources import SourceFile
from syntagma.automata.io import event_logs, json_traces, line_traces, raw_logs, stored_options, xes
from syntagma.automata.io.converters import attach_targets, convert_items
from syntagma.automata.io.log_detection import is_raw_log
from syntagma.automata.options import (
    DEFAULT_COLUMN_NAMES,
    Format,
    MachineReadOptions,
    ReadOptions,
    list_selected_columns,
)
from syntagma.automata.reader_config import ReaderConfig
from syntagma.automata.traces import Trace, Traces
from syntagma.automata.windows import Window
from syntagma.core.errors import InputError, quote_value
from syntagma.core.io import files, json_values, tables
from syntagma.core.io.files import FilePath
from syntagma.core.io.labelled_records import check_label_case
from syntagma.core.io.provenance import trace_reader
from syntagma.core.io.tables import Table, TableLayout, normalise_column_name
from syntagma.core.parallel import ExecutorOption
from syntagma.core.registry import KINDS
from syntagma.core.symbols import Categorical
from syntagma.core.validation import check_choice, check_keywords, check_not_a_path, flatten_paths
from syntagma.logs.io.readers import Log, LogFile, convert_to_log

_SUFFIX_FORMATS: dict[str, Format] = {
    ".xes": "xes",
    **dict.fromkeys(json_values.JSON_SUFFIXES, "json"),
}
_XML_PATTERN = re.compile(r"\s*<(\?xml|!DOCTYPE|!--|(\w+:)?log[\s>]|html)", re.IGNORECASE)
_JSON_PATTERN = re.compile(r'(\s|\[\s*\])*(\[\s*)*(\{\s*"|\[\s*("|-?\d+\s*(,|\]\s*\[\S)))')
_SAMPLE_CHARACTERS, _SAMPLE_LINES = 1 << 14, 100


@trace_reader
def read(
    *sources: FilePath | Iterable[FilePath],
    executor: ExecutorOption = None,
    **options: Unpack[MachineReadOptions],
) -> Traces:
    """Read traces from text files, raw logs, event logs, JSON, Parquet or workbooks.

    Parameters
    ----------
    *sources : path, iterable of paths, or DataFrame
        The files, which may be compressed; "-" is stdin. One DataFrame is read as a table.
    executor : concurrent.futures.Executor, optional
        Parses shards of a raw log, for example on a Dask cluster.
    format : {"lines", "rows", "abbadingo", "pautomac", "csv", "xes", "json", "log"}, optional
        By default, detected from the file's name and contents.
    chars : bool, optional
        Whether each character is a symbol.
    labelled : bool, optional
        Whether each line starts with a label and a tab. Detected by default. False also
        ignores a table's label column.
    comments : bool, optional
        Whether to skip lines that start with #. Detected by default.
    case, activity, time, response : str, optional
        The columns of an event log with each event's case id, symbol, timestamp and output.
        For a raw log, `case` is a regular expression for the session key, or a field's name;
        by default, it is discovered.
    window : int or str, optional
        Cuts a log into traces of this many events, or of a duration such as "5m".
    day_first : bool, optional
        Whether 01/02/2024 is 1 February. By default, inferred from the dates.
    time_format : str, optional
        The `strptime` format of the timestamps. Detected by default.
    sort : bool, optional
        False keeps the events in file order. True sorts times without dates as one day's.
    join_cases : bool, optional
        Whether a case may continue in the next file.
    trace, label, id : str, optional
        The columns with a whole trace, its label and its id.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    Traces
        The traces of all files, in order.
    """
    return read_with_config(sources, options, ReaderConfig(), executor)


def read_with_config(
    sources: Sequence[Any],
    options: MachineReadOptions,
    config: ReaderConfig,
    executor: ExecutorOption = None,
) -> Traces:
    """Read files as `read` does, with the defaults that a model has stored in `config`."""
    check_keywords(options, MachineReadOptions)
    if format := options.get("format"):
        check_choice("format", format, Format)
    if (window := options.get("window")) is not None:
        Window.parse(window)
    if len(sources) == 1 and hasattr(sources[0], "columns"):
        traces = _convert_table(Table.from_frame(sources[0]), options, config)
    elif log := _open_raw_log(paths := flatten_paths(sources), options, config):
        traces = _read_raw_log(log, options, config, executor)
    elif executor:
        raise InputError("a cluster parses only raw logs; if this is one, set `format='log'`")
    elif options.get("join_cases"):
        traces = _read_joined(paths, options, config)
    else:
        parts = [_read_file(path, options, config) for path in paths]
        if options.get("join_cases") is None and len(parts) > 1:
            _check_disjoint_cases(parts)
        traces = Traces.concatenate(parts)
    return stored_options.finish_traces(traces, options, config)


def convert_to_traces(
    data: Any,
    chars: bool | None,
    labels: Iterable[object] | None = None,
    outputs: Iterable[Trace] | None = None,
    config: ReaderConfig | None = None,
) -> Traces:
    """Convert `Traces`, a data frame, the text of a file, or an iterable of traces."""
    check_not_a_path(data, "automata")
    options, config = MachineReadOptions(chars=chars), config or ReaderConfig()
    if log := _find_raw_log(data, options, config):
        traces = stored_options.finish_traces(_read_raw_log(log, {}, config), {}, config)
    elif isinstance(data, Traces):
        traces = data.split_characters() if chars and data.chars is None else data
    elif isinstance(data, str):
        traces = parse_text(data, "the text", options, config)
        traces = stored_options.finish_traces(traces, options, config)
    elif hasattr(data, "columns"):
        traces = read_with_config([data], options, config)
    elif isinstance(data, Iterable):
        traces = convert_items(data, chars)
    else:
        raise InputError(f"{quote_value(repr(data))} is not a list of traces")
    return attach_targets(traces, labels, outputs)


def _find_raw_log(data: object, options: MachineReadOptions, config: ReaderConfig) -> Log | None:
    """Return the log in `data`: its lines, or sessions that other templates than ours gave."""
    if isinstance(data, Traces):
        has_other_templates = config.templates not in (None, data.reader.templates)
        return raw_logs.find_log(data) if has_other_templates else None
    if isinstance(data, list) and data and all(isinstance(line, str) for line in data):
        is_log = is_raw_log("\n".join(data[:_SAMPLE_LINES]), "", options, config)
        return convert_to_log(data) if is_log else None
    return data if isinstance(data, Log) else None


def _open_raw_log(
    paths: list[FilePath], options: MachineReadOptions, config: ReaderConfig
) -> Log | None:
    """Recognise raw logs by their first bytes, so that they are never read into memory whole."""
    if options.get("format") != "log":
        first_files = (files.list_files(path)[0] for path in paths)
        for path in filter(files.is_regular_file, first_files):
            if start := next(files.read_blocks(path, _SAMPLE_CHARACTERS), b""):
                sample = re.sub(r"\r\n?", "\n", start.decode("utf-8-sig", "replace"))
                is_text = "\0" not in sample and not tables.is_binary_table(path)
                if not is_text or _detect_format(sample, str(path), options, config) != "log":
                    return None
                break
        else:
            return None
    return logs.read(paths, encoding=options.get("encoding"))


def _read_raw_log(
    log: Log, options: MachineReadOptions, config: ReaderConfig, executor: ExecutorOption = None
) -> Traces:
    window = options.get("window") or config.options.get("window")
    return raw_logs.read_log(log, options | MachineReadOptions(window=window), config, executor)


def _read_file(path: FilePath, options: MachineReadOptions, config: ReaderConfig) -> Traces:
    if tables.is_binary_table(path):
        return _convert_table(_read_table(path, options), options, config)
    text = files.read_text(path, options.get("encoding"))
    return parse_text(text, files.get_source_name(path), options, config)


def _read_table(path: FilePath, options: ReadOptions) -> Table:
    known_names = event_logs.collect_header_names(options)
    return tables.read_table(path, known_names=known_names, comments=options.get("comments"))


def _parse_table(text: str, name: str, options: ReadOptions) -> Table:
    known_names = event_logs.collect_header_names(options)
    return tables.parse_table(text, name, known_names=known_names, comments=options.get("comments"))


def _convert_table(table: Table, options: MachineReadOptions, config: ReaderConfig) -> Traces:
    options = stored_options.apply_to_header(options, config, list(table.header))
    return _attach_source(event_logs.convert_table(table, options), table.source_name)


def _attach_source(traces: Traces, name: str, text: str | None = None) -> Traces:
    check_label_case(traces.labels, name)
    return replace(
        traces,
        files=Categorical.from_codes([name], np.zeros(len(traces), np.int32)),
        sources=traces.sources and replace(traces.sources, files=[SourceFile(name, text)]),
    )


def _read_joined(
    paths: list[FilePath], options: MachineReadOptions, config: ReaderConfig
) -> Traces:
    """Read the files as one table, or else as one text."""
    names = list(map(files.get_source_name, paths))
    contents = [
        _read_table(path, options)
        if tables.is_binary_table(path)
        else files.read_text(path, options.get("encoding"))
        for path in paths
    ]
    texts = [text for text in contents if isinstance(text, str)]
    if len(texts) == len(paths) and _detect_format(texts[0], names[0], options, config) != "csv":
        text = "\n".join(text.rstrip("\n") for text in texts)
        return parse_text(text, " + ".join(names), options, config)
    parts = [
        _parse_table(content, name, options) if isinstance(content, str) else content
        for content, name in zip(contents, names, strict=True)
    ]
    return _convert_table(event_logs.concatenate_tables(parts), options, config)


def _check_disjoint_cases(parts: list[Traces]) -> None:
    seen_ids: set[str] = set()
    for part in parts:
        if part.is_event_log and part.ids and (duplicates := seen_ids.intersection(part.ids)):
            case_id = min(duplicates)
            raise InputError(
                f"{part.format_location(part.ids.index(case_id))}: "
                f"the case {quote_value(case_id)} is "
                "also in an earlier file; pass `join_cases=True` if it is one case, or else "
                "`join_cases=False`"
            )
        seen_ids.update(part.ids or ())


def parse_text(text: str, name: str, options: MachineReadOptions, config: ReaderConfig) -> Traces:
    """Parse the contents of a file in any text format, without cutting it into windows."""
    if not text or text.isspace():
        raise InputError("is empty", file=name)
    match _detect_format(text, name, options, config):
        case "log":
            return _read_raw_log(Log([LogFile(name, text=text)]), options, config)
        case "xes":
            options = stored_options.apply_to_document(options, config, text)
            return _attach_source(xes.parse_traces(text, name, options), name)
        case "json":
            options = stored_options.apply_to_document(options, config, text)
            traces = json_traces.parse_traces(text, name, options)
        case "csv":
            options = _apply_stored_columns(text[:_SAMPLE_CHARACTERS], options, config)
            traces = event_logs.convert_table(_parse_table(text, name, options), options)
        case line_format:
            traces = line_traces.parse_traces(text, name, line_format, options)
    return _attach_source(traces, name, text)


def _apply_stored_columns(
    sample: str, options: MachineReadOptions, config: ReaderConfig
) -> MachineReadOptions:
    if not config.options:
        return options
    known_names = event_logs.collect_header_names(cast("ReadOptions", config.options | options))
    header = list(TableLayout.detect(sample, known_names).header)
    return stored_options.apply_to_header(options, config, header)


def _detect_format(
    text: str, name: str, options: MachineReadOptions, config: ReaderConfig
) -> str | None:
    """Return a `Format`, or `None` if the text has one trace per line in an unknown format."""
    if format := options.get("format"):
        return format
    suffix, sample = files.get_suffix(name), text[:_SAMPLE_CHARACTERS]
    if suffix in _SUFFIX_FORMATS or _XML_PATTERN.match(sample):
        format = _SUFFIX_FORMATS.get(suffix, "xes")
    elif _JSON_PATTERN.match(sample) and not options.get("chars"):
        format = "json"
    elif any(kind.foreign and re.search(kind.foreign[0], sample) for kind in KINDS.values()):
        raise InputError("is a DOT graph, not traces; use it as the model", file=name)
    if format:
        options = stored_options.apply_to_document(options, config, sample)
    else:
        options = _apply_stored_columns(sample, options, config)
        if _is_table(sample, suffix, options):
            return "csv"
    if format != "xes" and is_raw_log(sample, name, options, config):
        return "log"
    return format or ("csv" if list_selected_columns(options) else None)


def _is_table(sample: str, suffix: str, options: ReadOptions) -> bool:
    """Detect a table by its column names, its suffix, or a constant number of columns."""
    layout = TableLayout.detect(sample, event_logs.collect_header_names(options))
    names = set(map(normalise_column_name, layout.header))
    if len(names) > 1 and names & set(map(normalise_column_name, list_selected_columns(options))):
        return True
    roles = [role for role, known in DEFAULT_COLUMN_NAMES.items() if names.intersection(known)]
    if len(names) > 1 and "activity" in roles and (len(roles) > 1 or "activity" in names):
        return True
    if len(names) > 1 and "trace" in roles and {"label", "id"}.intersection(roles):
        return True
    complete_lines = line_traces.COMMENT_PATTERN.sub("", sample).split("\n")[:-1]
    lines = [line for line in complete_lines if line.strip()]
    if options.get("chars") or line_traces.ID_TRACE_PATTERN.match(lines[0] if lines else sample):
        return False
    separator_counts = {line.count(layout.separator) for line in lines}
    is_rectangular = len(lines) > 2 and len(separator_counts) == 1 and 0 not in separator_counts
    has_header = layout.separator != "\t" and not re.search(r"\d", "".join(layout.header))
    return suffix == ".csv" or (has_header and is_rectangular)
