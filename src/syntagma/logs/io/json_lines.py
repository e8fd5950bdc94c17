"""Logs in JSON Lines, whose templates are those of each object's message."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

# In order of priority.
_MESSAGE_KEYS = ("msg", "message", "@message", "@m", "@mt", "event", "log", "text", "body")
_SAMPLE_LINES = 200
_decode_value = json.JSONDecoder().raw_decode


def detect_message_key(lines: Sequence[str]) -> str | None:
    """Return the key of the message, if most unindented `lines` are objects with a known one."""
    sample = _sample_lines(lines)
    counts = Counter(
        key for line in sample for key, value in _parse_object(line).items() if type(value) is str
    )
    keys = [key for key in counts if key.lower() in _MESSAGE_KEYS and 2 * counts[key] > len(sample)]
    return min(keys, key=lambda key: _MESSAGE_KEYS.index(key.lower()), default=None)


def parse_objects(lines: Sequence[str]) -> list[dict[str, Any]]:
    """Return the objects among the first `lines`."""
    return list(filter(None, map(_parse_object, _sample_lines(lines))))


def extract_message(line: str, key: str) -> str:
    """Return the first line of the message, or `line` itself if it has none."""
    message = _parse_object(line).get(key)
    if not isinstance(message, str):
        return line
    return message.lstrip().partition("\n")[0] or "{}"


def _sample_lines(lines: Sequence[str]) -> list[str]:
    return [line for line in lines[:_SAMPLE_LINES] if line[:1].strip()]


def _parse_object(line: str) -> dict[str, Any]:
    try:
        value = _decode_value(line)[0]
    except ValueError, RecursionError:
        return {}
    return value if isinstance(value, dict) else {}
