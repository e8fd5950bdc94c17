"""Printing the result of a command, as text or as JSON Lines."""

import json
import math
import re
import sys
from collections.abc import Iterable, Mapping
from itertools import batched
from typing import Any

from syntagma.core.errors import escape_for_terminal
from syntagma.core.io.output import convert_write_errors
from syntagma.core.io.paths import STANDARD_STREAM
from syntagma.core.results import Metrics, Printable, ResultStream, format_cell

# The control characters and line separators that `json` leaves unescaped.
_JSON_CONTROL_PATTERN = re.compile(r"[\x7f-\x9f\u2028\u2029]")


def print_result(result: Printable | Metrics | ResultStream, *, as_json: bool) -> None:
    if isinstance(result, ResultStream):
        for part in result.parts:
            print_result(part, as_json=as_json)
    elif as_json:
        records = result.to_records() if hasattr(result, "to_records") else [result]
        encoder = json.JSONEncoder(ensure_ascii=False)
        lines = (encoder.encode(_replace_non_finite(record)) for record in records)
        print_lines(map(_escape_json, lines))
    elif hasattr(result, "format_lines"):
        print_lines(result.format_lines())
    else:
        print_lines("\t".join(map(format_cell, item)) for item in result.items())


def _escape_json(text: str) -> str:
    if text.isprintable():
        return text
    return _JSON_CONTROL_PATTERN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _replace_non_finite(record: Mapping[str, Any]) -> dict[str, Any]:
    """JSON has no infinity and no NaN."""
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in record.items()
    }


def print_lines(lines: Iterable[str]) -> None:
    with convert_write_errors(STANDARD_STREAM):
        for batch in batched(lines, 4096, strict=False):
            text = "\n".join(batch) + "\n"
            # Tables escape their own cells. A document such as CoNLL-U stays exact in a file.
            sys.stdout.write(escape_for_terminal(text) if sys.stdout.isatty() else text)
        sys.stdout.flush()
