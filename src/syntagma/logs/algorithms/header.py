"""Detects the header of a log's lines: leading fields such as the time, host, level and logger.

A field is an anchor if it has one type in nearly all records. The header ends with the last anchor
that closely follows another, provided that a message remains after it.
"""

import re
from collections.abc import Callable, Sequence
from itertools import islice

from syntagma.logs.algorithms.scanner import (
    ANY_FIELD,
    DELIMITED_FIELD,
    LEVEL_FIELD,
    NUMBER_FIELD,
    RECORD_NUMBER_FIELDS,
)

MAX_HEADER_FIELDS = 16

_LEVEL_REGEX = (
    r"(?i:trace|debug|fine[rst]*|verbose|info(?:rmation)?|notice|warn(?:ing)?|err(?:or)?|severe"
    r"|crit(?:ical)?|alert|fatal|emerg|dbg|inf|wrn)"
)
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 500, 400
_MIN_AGREEMENT, _MIN_TIMED_FRACTION = 0.9, 0.2
# The number of other fields that may precede an anchor.
_MAX_LEVEL_GAP, _MAX_TIME_GAP, _MAX_DELIMITER_GAP = 3, 3, 1
_TIME_PATTERN = re.compile(
    r"\d[:.]\d\d?[:.]\d\d?|\d{4}[-/.]\d\d[-/.]\d\d|(?<![\w.-])1\d{9}(\d{3})?\b|^\d{6,8} \d{6}\b"
    r"|^\[ *\d+\.\d{6}\]"
)
_CLOCK_PATTERN = re.compile(
    r"\d:\d\d:\d\d(?![:\d]*[a-f])|\d{4}[-/.]\d\d[-/.]\d\d[-T _]\d\d[.:]\d\d"
    r"|^\W{0,2}(\d{6,8} \d{6}|1\d{9}(\d{3})?)\b|^\[ *\d+\.\d{6}\]"
)
_LEADING_LEVEL_PATTERN = re.compile(rf"\W?(?=[A-Z]{{3}}){_LEVEL_REGEX}\b.*\d")
_FIELD_PATTERN = re.compile(r"((?:\[(?:[^][]|\[[^][]*\])*\]|[^\s|])+)(\s?\|)?")
_is_level = re.compile(rf"\W*({_LEVEL_REGEX}|[VDIWEF])\W*").fullmatch
_is_code = re.compile(r'(?!.*([^\W\d]{4}|[="])).*\d').match
_is_delimited = re.compile(r"[^\"]*[]:|]|[\W_]+").fullmatch
_PROSE_WORD_PATTERN = re.compile(r"(?<![^\s|])[^\W\d_]{2,}[.,:!]*(?!\S)")


def is_log_text(lines: Sequence[str]) -> bool:
    """Return whether many `lines` have a time of day or a level near their start, and a message."""
    starts = [line[:100] for line in lines[:_SAMPLE_LINES] if line[:1].strip()]
    record_count = sum(
        bool(_CLOCK_PATTERN.search(line) or _LEADING_LEVEL_PATTERN.match(line))
        and bool(re.search(r"\s.*\s.*[^\W\d]{2}|[\s|][^\W\d]{2}.*[\s|]", line))
        for line in starts
    )
    return 3 * record_count >= len(starts) > 0


def detect_header(lines: Sequence[str]) -> tuple[int, ...]:
    """Return the type of each header field, or nothing if `lines` do not start with a time."""
    lines = [line[:_SAMPLE_CHARACTERS] for line in lines if line.strip()]
    lines = lines[:: len(lines) // _SAMPLE_LINES + 1]
    records = [line for line in lines if _TIME_PATTERN.search(line[:80])]
    if not records or len(records) < _MIN_TIMED_FRACTION * sum(not s[0].isspace() for s in lines):
        return ()
    rows = [list(islice(_FIELD_PATTERN.finditer(line), MAX_HEADER_FIELDS)) for line in records]
    types: list[int] = []
    header_length = 0
    for index in range(MAX_HEADER_FIELDS):
        fields = [row[index] for row in rows if index < len(row)]
        field_type = _classify_fields(fields, len(rows), types, index - header_length)
        if field_type == DELIMITED_FIELD and NUMBER_FIELD in types and not _precede_prose(fields):
            break  # The field may be the event's name.
        types.append(field_type)
        if field_type != ANY_FIELD:
            header_length = index + 1
    if NUMBER_FIELD not in types:
        return ()
    # The numbers decide whether a line starts a record, so no field before them may be required.
    for index in range(types.index(NUMBER_FIELD)):
        is_number = all(_is_number(row[index][1]) for row in rows if index < len(row))
        types[index] = NUMBER_FIELD if is_number else ANY_FIELD
    header = types[:header_length]
    # After the level or logger, a last number is the message's own.
    if header[-2:] in ([LEVEL_FIELD, NUMBER_FIELD], [DELIMITED_FIELD, NUMBER_FIELD]):
        header.pop()
    return tuple(header)


def _classify_fields(
    fields: list[re.Match[str]], record_count: int, preceding_types: list[int], gap: int
) -> int:
    """Classify one field of all records. `gap` other fields lie between it and the last anchor."""

    def agree(predicate: Callable[[str], object], group: int = 1) -> bool:
        match_count = sum(bool(predicate(field[group])) for field in fields)
        return match_count >= _MIN_AGREEMENT * record_count

    # After the first numbers, a code such as `R02-ND` counts as one.
    is_strict = preceding_types.count(NUMBER_FIELD) < RECORD_NUMBER_FIELDS
    is_number = agree(_is_number if is_strict else _is_code)
    if is_number and (not gap or (gap <= _MAX_TIME_GAP and agree(_is_time))):
        return NUMBER_FIELD
    if gap <= _MAX_LEVEL_GAP and LEVEL_FIELD not in preceding_types and agree(_is_level):
        return LEVEL_FIELD
    if gap <= _MAX_DELIMITER_GAP and agree(_is_delimited, 0):
        return DELIMITED_FIELD
    return ANY_FIELD


def _is_number(field: str) -> bool:
    return bool(_is_code(field)) and sum(map(str.isdigit, field)) > sum(map(str.isalpha, field))


def _is_time(field: str) -> bool:
    return bool(_TIME_PATTERN.search(field)) and field.count(".") != 3  # Not an IP address.


def _precede_prose(fields: list[re.Match[str]]) -> bool:
    word_counts = (len(_PROSE_WORD_PATTERN.findall(field.string, field.end())) for field in fields)
    return 2 * sum(count >= 2 for count in word_counts) >= len(fields)
