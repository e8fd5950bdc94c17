"""JSON text and values as trees."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal, DecimalException, Inexact
from typing import Any

from syntagma.core.errors import InputError, quote_value
from syntagma.core.io import json_values
from syntagma.core.io.documents.nodes import Child, Expansion, RevisedLabel

_CLASS = re.compile(r'([^\s{\["][^\t\n]*)\t[^\S\n]*(?=\S)|')
# Skips strings, and captures the start of a comment or a trailing comma.
_JSONC_SYNTAX = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|(//|/\*|,\s*+[\]}])')
_EXACT_CONTEXT = Context(MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[Inexact])
_FLOAT_DIGITS = 15

encode_json = json.JSONEncoder(ensure_ascii=False).encode


class _Members(list[tuple[str, Any]]):
    """A JSON object as its pairs, so that a repeated key is not lost."""


@dataclass(frozen=True)
class _LongNumber:
    """A number that a float would round."""

    label: RevisedLabel


def parse_documents(text: str, name: str | None) -> list[json_values.ParsedValue]:
    """Parse one value, or several as in JSON Lines, each after an optional class and tab."""
    hooks = {"object_pairs_hook": _Members, "parse_float": parse_exact_float}
    try:
        return list(json_values.parse_values(text, name, _CLASS, **hooks))
    except InputError as error:
        line = _find_jsonc_line(text)
        if line is None or abs(line - (error.line or 0)) > 1:
            raise
        message = "has a comment or a trailing comma; JSONC is not supported, so save it as JSON"
        raise InputError(message, file=name, line=line) from error


def _find_jsonc_line(text: str) -> int | None:
    match = next((match for match in _JSONC_SYNTAX.finditer(text) if match[1]), None)
    return None if match is None else text.count("\n", 0, match.start()) + 1


def parse_exact_float(text: str) -> float | _LongNumber:
    value = float(text)
    if (len(text) <= _FLOAT_DIGITS and "e" not in text.lower()) or repr(value) == text:
        return value
    try:
        exact = _EXACT_CONTEXT.create_decimal(text).normalize(_EXACT_CONTEXT)
    except DecimalException:  # The exponent has over 18 digits.
        return _LongNumber(RevisedLabel(text.lower(), encode_json(value)))
    if exact == Decimal(repr(value)):
        return value
    label = f"{exact}.0" if exact.as_tuple().exponent == 0 else str(exact).lower()
    return _LongNumber(RevisedLabel(label, encode_json(value)))


@dataclass(frozen=True)
class JsonExpander:
    """Expands mappings, lists and scalars."""

    keeps_values: bool

    def expand(self, value: Any) -> Expansion:
        if isinstance(value, str | int | float | None):
            return encode_json(value), 0, ()
        if isinstance(value, _Members | Mapping):
            pairs = value if isinstance(value, _Members) else value.items()
            members = sorted(pairs, key=lambda pair: str(pair[0]))
            return "{}", 0, [(self._expand_member, member) for member in members]
        if isinstance(value, list | tuple):
            return "[]", 0, self._list_children(value)
        if isinstance(value, _LongNumber):
            return value.label, 0, ()
        import numpy as np

        if isinstance(value, np.generic) and isinstance(value.item(), str | int | float | None):
            return encode_json(value.item()), 0, ()
        raise InputError(f"{quote_value(repr(value))} is not a tree or a JSON value")

    def _expand_member(self, member: tuple[Any, Any]) -> Expansion:
        return str(member[0]), 0, self._list_children(member[1:])

    def _list_children(self, values: Iterable[Any]) -> list[Child]:
        if not self.keeps_values:
            values = (value for value in values if isinstance(value, Mapping | list | tuple))
        return [(self.expand, value) for value in values]
