"""Recursive-descent parser for formulas."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from syntagma.core.errors import InputError, quote_value
from syntagma.core.symbols import normalise_symbol
from syntagma.worlds.formulas import (
    AND,
    AT_MOST_ONE,
    EVENT,
    FALSE,
    NOT,
    OR,
    TRUE,
    XOR,
    Formula,
    build_formula,
)

MAX_DEPTH = 50
NAME_PATTERN = re.compile(r"\$?\w+")

_TOKEN = re.compile(r"\$?\w+|<->|->|!=|&&|\|\||\S")
_SYNONYMS = {"&&": AND, "||": OR, "~": NOT}
_CARDINALITY_OPERATORS = (AT_MOST_ONE, "exactly_one")


class TokenStream:
    """A token stream with one token of lookahead and a limit on the nesting depth."""

    def __init__(self, tokens: list[str]) -> None:
        self._remaining = ["", *reversed(tokens)]
        self._depth = 0

    @property
    def lookahead(self) -> str:
        """The next token, or "" at the end."""
        return self._remaining[-1]

    def consume(self) -> str:
        return self._remaining.pop()

    def accept(self, token: str) -> bool:
        """Consume the next token if it equals `token`, and return whether it did."""
        return self.lookahead == token and self.consume() == token

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.build_error(quote_value(token) if token else "the end")

    def build_error(self, expected: str) -> InputError:
        return InputError(
            f"expected {expected}, not "
            f"{quote_value(self.lookahead) if self.lookahead else 'the end'}"
        )

    @contextmanager
    def enter_nesting(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise InputError(f"it nests more than {MAX_DEPTH} deep")
        yield
        self._depth -= 1


def parse_formula(text: str) -> Formula:
    """Operators, tightest first: `!=`, `!`, `&`, `^`, `|`, `->`, `<->`. A comma is an `&`."""
    tokens = TokenStream(
        [_SYNONYMS.get(token, token) for token in _TOKEN.findall(normalise_symbol(text))]
    )
    formula = build_formula(AND, _parse_list(tokens))
    tokens.expect("")
    return formula


def _parse_list(tokens: TokenStream) -> list[Formula]:
    parts = [_parse_equivalence(tokens)]
    while tokens.accept(","):
        parts.append(_parse_equivalence(tokens))
    return parts


def _parse_equivalence(tokens: TokenStream) -> Formula:
    left = _parse_implication(tokens)
    if not tokens.accept("<->"):
        return left
    with tokens.enter_nesting():
        return build_formula(NOT, [build_formula(XOR, [left, _parse_equivalence(tokens)])])


def _parse_implication(tokens: TokenStream) -> Formula:
    left = _parse_binary(tokens, (OR, XOR, AND))
    if not tokens.accept("->"):
        return left
    with tokens.enter_nesting():
        return build_formula(OR, [build_formula(NOT, [left]), _parse_implication(tokens)])


def _parse_binary(tokens: TokenStream, operators: tuple[str, ...]) -> Formula:
    if not operators:
        return _parse_atom(tokens)
    parts = [_parse_binary(tokens, operators[1:])]
    while tokens.accept(operators[0]):
        parts.append(_parse_binary(tokens, operators[1:]))
    return build_formula(operators[0], parts) if len(parts) > 1 else parts[0]


def _parse_atom(tokens: TokenStream) -> Formula:
    with tokens.enter_nesting():
        if tokens.accept(NOT):
            return build_formula(NOT, [_parse_atom(tokens)])
        if tokens.lookahead == "(":
            return build_formula(AND, _parse_parenthesised(tokens))
        if (name := _parse_name(tokens)) in _CARDINALITY_OPERATORS:
            parts = _parse_parenthesised(tokens)
            at_least_one = TRUE if name == AT_MOST_ONE else build_formula(OR, parts)
            return build_formula(AND, [build_formula(AT_MOST_ONE, parts), at_least_one])
        if tokens.accept("!="):
            return FALSE if name == _parse_name(tokens) else TRUE
        arguments = _parse_parenthesised(tokens) if tokens.lookahead == "(" else []
    if any(argument.operator != EVENT or argument.parts for argument in arguments):
        raise InputError(f"the arguments of {quote_value(name)} must be plain names")
    return {"true": TRUE, "false": FALSE}.get(name, Formula(EVENT, name, tuple(arguments)))


def _parse_parenthesised(tokens: TokenStream) -> list[Formula]:
    tokens.expect("(")
    parts = _parse_list(tokens)
    tokens.expect(")")
    return parts


def _parse_name(tokens: TokenStream) -> str:
    if not NAME_PATTERN.fullmatch(tokens.lookahead):
        raise tokens.build_error("an event")
    return tokens.consume()


def parse_event(text: str) -> Formula:
    """Spaces, hyphens and full stops inside a name, as in a column's, become underscores."""
    event = parse_formula(re.sub(r"(?<=\w)[ .-]+(?=\w)", "_", text))
    if event.operator != EVENT or "$" in text:
        raise InputError(f"{quote_value(text)} is not an event name such as 'rain' or 'wins(ann)'")
    return event
