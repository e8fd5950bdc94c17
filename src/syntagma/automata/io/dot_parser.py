"""A recursive-descent parser for the nodes, edges and attributes of the DOT language.

pygraphviz is no substitute for untrusted input: it prints syntax errors to stderr and raises them
without a line number, expands `{...} -> {...}` without a limit, and returns HTML-like labels
as plain strings.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import NamedTuple

from syntagma.core.errors import InputError, quote_value

type Attributes = dict[str, str]

_TOKEN_PATTERN = re.compile(
    r"""(?P<skipped> \s+ | //.* | \#.* | /\*(?s:.*?)\*/ )
    | "(?P<string> (?:[^"\\]|\\(?s:.))*+ )"
    | <(?P<html> (?:[^<>]|<[^<>]*>)*+ )>
    | (?P<word> -?[\w.\x80-\U0010ffff]+ )
    | (?P<punctuation> -> | \S )""",
    re.VERBOSE,
)
_ESCAPES = {"n": "\n", "l": "\n", "r": "\n", "\n": "", '"': '"', "\\": "\\"}
_MAX_DEPTH = 100
_MAX_EDGES_PER_STATEMENT = 20_000


class HtmlLabel(str):
    """The text of an HTML-like label, with a newline for each break."""


class Edge(NamedTuple):
    source: str
    target: str
    attributes: Attributes
    line: int


@dataclass
class Graph:
    attributes: Attributes = field(default_factory=dict)
    nodes: dict[str, Attributes] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)


class _Token(NamedTuple):
    kind: str
    text: str
    line: int


def parse_graph(text: str, name: str) -> Graph:
    parser = _Parser(text, name)
    while not parser.accept("{"):
        parser.parse_identifier()
    parser.parse_block({"node": {}, "edge": {}, "graph": parser.graph.attributes}, 0)
    if parser.accept("digraph") or parser.accept("strict"):
        raise InputError("has several graphs; a file must hold one machine", file=name)
    return parser.graph


def _tokenise(text: str) -> Iterator[_Token]:
    line = 1
    for match in _TOKEN_PATTERN.finditer(text):
        kind = str(match.lastgroup)
        if kind == "string":
            value = re.sub(r"(?s)\\(.)", lambda pair: _ESCAPES.get(pair[1], pair[0]), match[kind])
            yield _Token(kind, _decode_entities(value), line)
        elif kind == "html":
            value = re.sub(r"(?i)<br\b[^>]*>", "\n", match[kind])
            value = re.sub(r"<[^>]*>", "", value)
            yield _Token(kind, HtmlLabel(_decode_entities(value)), line)
        elif kind != "skipped":
            yield _Token(kind, match[kind], line)
        line += match[0].count("\n")
    yield _Token("end", "", line)


def _decode_entities(text: str) -> str:
    """Unlike HTML, Graphviz decodes an entity only with its semicolon."""
    return re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]), text)


class _Parser:
    def __init__(self, text: str, name: str) -> None:
        self.graph = Graph()
        self._name = name
        self._tokens = _tokenise(text)
        self._lookahead = next(self._tokens)

    def accept(self, text: str) -> bool:
        """Consume the next token if it is the punctuation or keyword `text`."""
        is_match = (
            self._lookahead.kind in ("punctuation", "word") and self._lookahead.text.lower() == text
        )
        if is_match:
            self._lookahead = next(self._tokens)
        return is_match

    def parse_identifier(self) -> str:
        kind, text, _ = self._lookahead
        if kind == "end":
            raise self._build_error("is truncated")
        if kind == "punctuation":
            raise self._build_error(f"is not valid DOT at {quote_value(text)}")
        self._lookahead = next(self._tokens)
        while self.accept("+"):
            text += self._lookahead.text
            self._lookahead = next(self._tokens, self._lookahead)
        return text

    def parse_block(self, defaults: dict[str, Attributes], depth: int) -> list[str]:
        """Parse statements up to a closing brace, and return the nodes that they mention."""
        if depth > _MAX_DEPTH:
            raise self._build_error(f"exceeds the nesting limit of {_MAX_DEPTH} levels")
        node_names: list[str] = []
        while not self.accept("}"):
            if keyword := next(filter(self.accept, defaults), None):
                defaults[keyword] |= self._parse_attributes()
            elif not self.accept(";"):
                node_names += self._parse_statement(defaults, depth)
        return node_names

    def _parse_statement(self, defaults: dict[str, Attributes], depth: int) -> list[str]:
        line, groups = self._lookahead.line, [self._parse_endpoints(defaults, depth)]
        while self.accept("->"):
            groups.append(self._parse_endpoints(defaults, depth))
        attributes = self._parse_attributes()
        for sources, targets in pairwise(groups):
            if len(sources) * len(targets) > _MAX_EDGES_PER_STATEMENT:
                limit = f"{_MAX_EDGES_PER_STATEMENT:,} edges"
                raise self._build_error(f"this edge statement exceeds the limit of {limit}")
            pairs = product(sources, targets)
            self.graph.edges += (Edge(*pair, defaults["edge"] | attributes, line) for pair in pairs)
        if len(groups) == 1:
            for node in groups[0]:
                self.graph.nodes[node] |= attributes
        return [node for group in groups for node in group]

    def _parse_endpoints(self, defaults: dict[str, Attributes], depth: int) -> list[str]:
        """Parse a subgraph or a node list. A graph attribute `name=value` gives no nodes."""
        if self.accept("subgraph") and self._lookahead.kind != "punctuation":
            self.parse_identifier()
        if self.accept("{"):
            scoped_defaults = {kind: dict(values) for kind, values in defaults.items()}
            return list(dict.fromkeys(self.parse_block(scoped_defaults, depth + 1)))
        names: list[str] = []
        while not names or self.accept(","):
            names.append(self.parse_identifier())
            while self.accept(":"):  # A port.
                self.parse_identifier()
        if self.accept("="):
            defaults["graph"][names[0]] = self.parse_identifier()
            return []
        for name in names:
            self.graph.nodes.setdefault(name, dict(defaults["node"]))
        return names

    def _parse_attributes(self) -> Attributes:
        attributes = {}
        while self.accept("["):
            while not self.accept("]"):
                key = self.parse_identifier()
                attributes[key] = self.parse_identifier() if self.accept("=") else "true"
                _ = self.accept(",") or self.accept(";")
        return attributes

    def _build_error(self, message: str) -> InputError:
        return InputError(message, file=self._name, line=self._lookahead.line)
