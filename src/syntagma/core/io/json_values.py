"""Parsing of concatenated JSON values, such as JSON Lines, with line numbers."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from syntagma.core.errors import InputError
from syntagma.core.io.files import get_suffix

_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
JSON_SUFFIXES = (".json", *_JSON_LINES_SUFFIXES)

_WHITESPACE_PATTERN = re.compile(r"\s*")
_EMPTY_PATTERN = re.compile("")


class ParsedValue(NamedTuple):
    """A JSON value, with the text before it and the line on which that text starts."""

    prefix: str
    line_number: int
    value: Any


def parse_values(
    text: str,
    source_name: str | None,
    prefix_pattern: re.Pattern[str] = _EMPTY_PATTERN,
    **decoder_options: Any,
) -> Iterator[ParsedValue]:
    """Yield each value in `text`. `prefix_pattern` matches what may precede a value."""
    decoder = json.JSONDecoder(**decoder_options)
    start, end, line = 0, 0, 1
    while (next_start := _skip_pattern(_WHITESPACE_PATTERN, text, end)) < len(text):
        line += text.count("\n", start, next_start)
        start = next_start
        value_start = _skip_pattern(prefix_pattern, text, start)
        try:
            value, end = decoder.raw_decode(text, value_start)
        except json.JSONDecodeError as error:
            message = f"is not valid JSON ({error.msg.removesuffix(' at').lower()})"
            if start and error.lineno > line:
                message += f", in the value that starts on line {line}"
            raise InputError(
                message, file=source_name, line=error.lineno, column=error.colno
            ) from error
        except RecursionError as error:
            message = "this JSON is nested past the limit of about 900 levels"
            raise InputError(message, file=source_name, line=line) from error
        except ValueError as error:
            message = "this JSON has a number past the limit of 4,300 digits"
            raise InputError(message, file=source_name, line=line) from error
        yield ParsedValue(text[start:value_start], line, value)


def parse_single_value(text: str, source_name: str, **decoder_options: Any) -> Any:
    """Parse text that must contain exactly one JSON value."""
    parsed = list(islice(parse_values(text, source_name, **decoder_options), 2))
    if len(parsed) != 1:
        raise InputError("is not one JSON value", file=source_name)
    return parsed[0].value


def parse_records(text: str, source_name: str) -> tuple[tuple[int, ...], Sequence[Any]]:
    """Return the line numbers and records of JSON Lines or of one array. Floats remain strings."""
    parsed = list(parse_values(text, source_name, parse_float=str))
    suffix = get_suffix(source_name)
    if not parsed or (suffix == ".json" and [item.value for item in parsed] == [[]]):
        raise InputError("has no records", file=source_name)
    _, line_numbers, values = zip(*parsed, strict=True)
    if len(values) == 1 and _is_record_array(values[0], suffix):
        values = values[0]
        line_numbers *= len(values)
    for line, value in zip(line_numbers, values, strict=True):
        if isinstance(value, dict) != isinstance(values[0], dict):
            raise InputError("objects are mixed with other values", file=source_name, line=line)
    return line_numbers, values


def _is_record_array(value: object, suffix: str) -> bool:
    if not isinstance(value, list) or not value:
        return False
    if isinstance(value[0], list):
        # In JSON Lines, a list of lists is one record: a trace of pairs.
        return suffix not in _JSON_LINES_SUFFIXES
    return isinstance(value[0], dict)


def format_as_cell(value: object) -> str:
    """Format a JSON value as a table cell."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)


def _skip_pattern(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start
