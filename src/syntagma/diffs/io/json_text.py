"""JSON, JSON Lines and JSON with comments. Only the nodes that a diff visits are created."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from operator import itemgetter
from typing import Any

from syntagma.core.errors import InputError
from syntagma.core.io import json_values
from syntagma.core.io.documents.json_documents import parse_exact_float
from syntagma.diffs.nodes import Node, Source, create_comment, create_document, hash_value

_KINDS = {"{": "object", "[": "array"}
_WHITESPACE = re.compile(r"\s*")
_SEPARATOR = re.compile(r"[\s,:]*")
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//.*|/\*(?s:.*?)(?:\*/|\Z))")
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*+,|(,)(?=\s*+[\]}}])")


def _sort_members(members: list[tuple[str, Any]]) -> tuple[tuple[str, Any], ...]:
    return tuple(sorted(members, key=itemgetter(0)))


_decode_canonical = json.JSONDecoder(
    object_pairs_hook=_sort_members, parse_float=parse_exact_float
).raw_decode
# For finding where a value ends: `len` is the cheapest hook, and retains nothing.
_scan_value = json.JSONDecoder(object_pairs_hook=len, parse_float=len).raw_decode


class JsonNode(Node):
    """`plain_text` is the source with spaces in place of comments and trailing commas."""

    def __init__(self, source: Source, plain_text: str, start: int, end: int) -> None:
        self.source, self.plain_text, self.start, self.end = source, plain_text, start, end
        self.kind = _KINDS.get(plain_text[start], "scalar")

    @cached_property
    def label(self) -> str:  # type: ignore[override]
        return self.signature.hex() if self.kind == "scalar" else ""

    @cached_property
    def signature(self) -> bytes:
        return hash_value(_decode_canonical(self.plain_text, self.start)[0])

    @property
    def fingerprint(self) -> str:
        return self.plain_text[self.start : self.end]

    @cached_property
    def children(self) -> list[Node]:  # type: ignore[override]
        return [] if self.kind == "scalar" else list(self._scan_children())

    def _scan_children(self) -> Iterator[Node]:
        text, index = self.plain_text, 0
        start = _skip(_SEPARATOR, text, self.start + 1)
        while start < self.end - 1:
            value, end = _scan_value(text, start)
            if self.kind == "object":
                value_start = _skip(_SEPARATOR, text, end)
                end = _scan_value(text, value_start)[1]
                child = JsonNode(self.source, text, value_start, end)
                child.set_member(value, value, start)
            else:
                child = JsonNode(self.source, text, start, end)
                child.step = index
            child.parent = self
            yield child
            start, index = _skip(_SEPARATOR, text, end), index + 1


def parse_json(source: Source, *, is_stream: bool = False) -> Node:
    try:
        return create_document(source, _scan_values(source, source.text), is_stream=is_stream)
    except InputError:
        spans = [match.span() for match in _COMMENT.finditer(source.text) if match[1]]
        text = _TRAILING_COMMA.sub(_blank_group, _COMMENT.sub(_blank_group, source.text))
        comments = [create_comment(source, *span) for span in spans]
        return create_document(source, _scan_values(source, text), comments, is_stream=is_stream)


def parse_json_lines(source: Source) -> Node:
    return parse_json(source, is_stream=True)


def _scan_values(source: Source, text: str) -> list[Node]:
    values: list[Node] = []
    end = 0
    try:
        while (start := _skip(_WHITESPACE, text, end)) < len(text):
            end = _scan_value(text, start)[1]
            values.append(JsonNode(source, text, start, end))
    except ValueError:
        list(json_values.parse_values(text, source.name))  # Raises the error with its location.
        raise
    return values


def _blank_group(match: re.Match[str]) -> str:
    return re.sub(".", " ", match[0]) if match[1] else match[0]


def _skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start
