"""Tells a raw log from the other formats of traces."""

import re

from syntagma.automata.io.line_traces import ID_TRACE_PATTERN
from syntagma.automata.options import DEFAULT_COLUMN_NAMES, MachineReadOptions
from syntagma.automata.reader_config import ReaderConfig
from syntagma.core.io.tables import normalise_column_name
from syntagma.logs.algorithms.header import is_log_text
from syntagma.logs.algorithms.shapes import WILDCARD
from syntagma.logs.io import json_lines

_DOCUMENT_PATTERN = re.compile(r'\s*(<(\?xml|!|(\w+:)?log[\s>])|[\s[]*\{\s*"|[\s[]+")')
_LOG_NAME_PATTERN = re.compile(r"\.log\b[^/]*$", re.IGNORECASE)
_PROSE_PATTERN = re.compile(r"(?<!\S)[^\W\d]{2,}:? [^\W\d]{2}")
# An alphabet is small, so this many distinct words with digits are variables.
_MIN_VARIABLE_COUNT = 30


def is_raw_log(sample: str, name: str, options: MachineReadOptions, config: ReaderConfig) -> bool:
    """Detect a raw log from the start of a file that is not a table with a known header."""
    if any(options.get(option) for option in ("chars", "labelled", "activity", "trace")):
        return False
    lines, case = sample.split("\n"), options.get("case") or ""
    has_regex_key = bool(re.search(r"[\\(\[^=]", case))
    if key := json_lines.detect_message_key(lines):
        return has_regex_key or bool(config.templates) or not _is_event_log(lines, key, case)
    if _DOCUMENT_PATTERN.match(sample):
        return (has_regex_key or bool(config.templates)) and bool(json_lines.parse_objects(lines))
    if config.templates:
        return WILDCARD not in sample  # Otherwise, it has sampled traces.
    if has_regex_key or (case and f"{case}=" in sample) or is_log_text(lines):
        return True
    if ID_TRACE_PATTERN.match(sample) or not _has_variables(lines):
        return False
    return bool(options.get("window") or _LOG_NAME_PATTERN.search(name))


def _is_event_log(lines: list[str], message_key: str, case: str) -> bool:
    """Return whether JSON objects with a message have the keys of events or traces."""
    objects = json_lines.parse_objects(lines)
    names = {normalise_column_name(key) for record in objects for key in record}
    roles = {role for role, known in DEFAULT_COLUMN_NAMES.items() if names.intersection(known)}
    if message_key == "event" and _has_variables([str(record.get("event")) for record in objects]):
        return False
    has_traces = "trace" in roles and "activity" not in roles
    has_events = "activity" in roles and bool(case or "case" in roles)
    return has_events or (has_traces and not names & {"msg", "message"})


def _has_variables(lines: list[str]) -> bool:
    """Return whether `lines` are prose with many distinct numbers."""
    variables = {word for line in lines for word in line.split() if re.search(r"\d", word)}
    prose_count = sum(map(bool, map(_PROSE_PATTERN.search, lines)))
    return len(variables) >= _MIN_VARIABLE_COUNT and 3 * prose_count > len(lines)
