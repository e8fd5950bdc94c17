"""Event logs in XES (IEEE 1849)."""

import re
from dataclasses import replace
from functools import cached_property
from xml.parsers import expat

import numpy as np

from syntagma.automata.io import event_logs
from syntagma.automata.options import ReadOptions, list_selected_columns
from syntagma.automata.traces import Traces
from syntagma.core.arrays import Int64Array
from syntagma.core.errors import InputError, format_values, quote_value, warn_skipped
from syntagma.core.io.tables import Table, check_table_size, normalise_column_name

_NAME_KEY, _TIME_KEY = "concept:name", "time:timestamp"
_CLASS_COLUMN = "event class"
_NO_TRACE = -1

type _Attributes = dict[str, str]


def parse_traces(text: str, name: str, options: ReadOptions) -> Traces:
    """Parse the log as a table of events. Trace attributes are columns prefixed with `case:`."""
    log = _LogHandler(name)
    try:
        log.parser.Parse(text, True)
    except expat.ExpatError as error:
        message = f"is truncated or not valid XML ({expat.ErrorString(error.code)})"
        raise InputError(message, file=name, line=error.lineno, column=error.offset + 1) from error
    if not log.events:
        raise InputError("has no events", file=name)
    columns = _collect_columns(log, options)
    if keys := _find_classifier_keys(log, options.get("activity")):
        columns[_CLASS_COLUMN] = _classify_events(log, keys)
    table = Table.from_columns(columns, log.line_numbers, name)
    if options.get("case"):
        table, row_cases, ids = event_logs.assign_cases(table, options, is_sparse=True)
    else:
        table, row_cases, ids = _assign_traces(table, log)
    event_options = options | ReadOptions(activity=_CLASS_COLUMN) if keys else options
    traces, order = event_logs.group_events(table, row_cases, ids, event_options, is_sparse=True)
    if keys and not options.get("activity") and _NAME_KEY in columns:
        name_column = table.header.index(_NAME_KEY)
        if all(table.get_column_texts(name_column)):
            traces = replace(traces, event_names=table.encode_column(name_column).select(order))
    return replace(traces, is_event_log=bool(options.get("case")))


def _assign_traces(table: Table, log: _LogHandler) -> tuple[Table, Int64Array, list[str]]:
    """Make each trace a case, and skip the events that are directly in the log."""
    trace_indices = np.array(log.trace_indices)
    if not (is_in_trace := trace_indices != _NO_TRACE).any():
        keys = format_values(sorted(log.event_keys), 20)
        raise table.create_error(0, f"this event belongs to no trace; set `case` to one of {keys}")
    warn_skipped(int((~is_in_trace).sum()), "event", "outside any trace", file=table.source_name)
    ids = [trace.get(_NAME_KEY, str(number)) for number, trace in enumerate(log.traces, 1)]
    return event_logs.select_rows(table, is_in_trace), trace_indices[is_in_trace], ids


def _find_classifier_keys(log: _LogHandler, activity: str | None) -> list[str]:
    """Return the keys of the first classifier, or of the classifier or keys named `activity`."""
    if activity is None:
        candidates = [_split_keys(keys, log) for _, keys in log.classifiers]
        keys = next((keys for keys in candidates if log.event_keys.intersection(keys)), [])
        return [] if keys == [_NAME_KEY] else keys
    selected_name = normalise_column_name(activity)
    if selected_name in map(normalise_column_name, log.event_keys):
        return []
    for name, declared_keys in log.classifiers:
        if normalise_column_name(name) == selected_name:
            return _split_keys(declared_keys, log)
    keys = _split_keys(activity, log)
    return keys if log.event_keys.issuperset(keys) else []


def _split_keys(text: str, log: _LogHandler) -> list[str]:
    """Split at spaces. A key with spaces is in single quotes, which some writers omit."""
    spaced_keys = sorted((key for key in log.event_keys if " " in key), key=len, reverse=True)
    pattern = "|".join(["'[^']*'", *(rf"{re.escape(key)}(?!\S)" for key in spaced_keys), r"\S+"])
    return [key.strip("'") for key in re.findall(pattern, text)]


def _classify_events(log: _LogHandler, keys: list[str]) -> list[str]:
    """Join each event's values of `keys` with plus signs, as ProM and PM4Py do."""
    defaults = [log.event_defaults.get(key, "") for key in keys]
    return ["+".join(filter(None, map(event.get, keys, defaults))) for event in log.events]


def _collect_columns(log: _LogHandler, options: ReadOptions) -> dict[str, list[str]]:
    """Build the columns that are used, or all if one is missing, so that the error lists them."""
    trace_keys = sorted(set().union(*log.traces))
    names = [*log.event_keys, *trace_keys, *(f"case:{key}" for key in trace_keys)]
    available = set(map(normalise_column_name, names))
    required = set(map(normalise_column_name, list_selected_columns(options)))
    expected = [options.get("activity") or _NAME_KEY, *list_selected_columns(options)]
    if _find_classifier_keys(log, options.get("activity")):
        expected = [name for name in expected if name != expected[0]]
    if not available.issuperset(map(normalise_column_name, expected)):
        required = available
    required |= set(map(normalise_column_name, [_NAME_KEY, _TIME_KEY, "label"]))
    traces = [*log.traces, {}]  # The last is indexed by `_NO_TRACE`.
    columns = {}
    for key in trace_keys:
        if normalise_column_name(f"case:{key}") in required:
            columns[f"case:{key}"] = [traces[index].get(key, "") for index in log.trace_indices]
        elif normalise_column_name(key) in required and key not in (_NAME_KEY, _TIME_KEY):
            columns[key] = [traces[index].get(key, "") for index in log.trace_indices]
    for key in sorted(log.event_keys):
        if normalise_column_name(key) in required:
            check_table_size(len(log.events), len(columns) + 1, log.name)
            columns[key] = [event.get(key, "") for event in log.events]
    return columns


class _LogHandler:
    """Collects trace and event attributes from expat's callbacks. Nested attributes are ignored."""

    def __init__(self, name: str) -> None:
        self.traces: list[_Attributes] = []
        self.events: list[_Attributes] = []
        self.trace_indices: list[int] = []
        self.line_numbers: list[int] = []
        # The name and the unsplit keys of each event classifier.
        self.classifiers: list[tuple[str, str]] = []
        self.event_defaults: _Attributes = {}
        self.name = name
        # One entry per open element: the attributes of a trace or event, or else `None`.
        self._stack: list[_Attributes | None] = []
        self._interned: dict[str, str] = {}
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start_root
        self.parser.EndElementHandler = lambda _: self._stack.pop()

    @cached_property
    def event_keys(self) -> set[str]:
        return set().union(*self.events)

    def _start_root(self, tag: str, attributes: _Attributes) -> None:
        if tag.rpartition(":")[2] != "log":
            message = f"is XML but not an XES log: its root element is {quote_value(tag)}"
            raise InputError(message, file=self.name)
        self._stack.append(None)
        self.parser.StartElementHandler = self._start_element

    def _start_element(self, tag: str, attributes: _Attributes) -> None:
        parent = self._stack[-1]
        element: _Attributes | None = None
        if "key" in attributes:
            if parent is not None:
                key, value = attributes["key"], attributes.get("value", "")
                intern = self._interned.setdefault
                parent[intern(key, key)] = intern(value, value)
        elif tag.endswith("trace") and len(self._stack) == 1:
            self.traces.append(element := {})
        elif tag.endswith("event") and (parent is not None or len(self._stack) == 1):
            self.events.append(element := {})
            self.trace_indices.append(_NO_TRACE if parent is None else len(self.traces) - 1)
            self.line_numbers.append(self.parser.CurrentLineNumber)
        elif len(self._stack) == 1 and attributes.get("scope", "event") == "event":
            if tag.endswith("classifier"):
                self.classifiers.append((attributes.get("name", ""), attributes.get("keys", "")))
            elif tag.endswith("global"):
                element = self.event_defaults
        self._stack.append(element)
