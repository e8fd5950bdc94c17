"""TOML. `tomllib` gives the values, and a scan of the validated text their spans."""

import re
import tomllib
from collections import Counter, deque
from typing import Any

from syntagma.core.errors import InputError
from syntagma.core.io.documents.json_documents import parse_exact_float
from syntagma.diffs.nodes import Node, Source, create_comment, create_document, number_items

type _Path = tuple[str | int, ...]

_TOKEN = re.compile(
    r'"""(?:[^\\]|\\[\s\S])*?"{3,5}|'
    r"'''[\s\S]*?'{3,5}|"
    r""""(?:[^"\\]|\\.)*+"|'[^']*'"""
    r"""|#.*|\d{4}-\d\d-\d\d \d[^\s,\]}#]*|[\[\]{}=]|[^\s\[\]{}=,#"']+"""
)


def parse_toml(source: Source) -> Node:
    try:
        table = tomllib.loads(source.text, parse_float=_parse_float)
    except ValueError as error:
        message = f"is not valid TOML ({str(getattr(error, 'msg', error)).lower()})"
        raise InputError(message, file=source.name, line=getattr(error, "lineno", None)) from error
    tokens = list(_TOKEN.finditer(source.text))
    comments = [create_comment(source, *token.span()) for token in tokens if token[0][0] == "#"]
    locator = _Locator(source, deque(token for token in tokens if token[0][0] != "#"))
    return create_document(source, [locator.build_node(table, ())], comments)


def load_toml(source: Source) -> object:
    return tomllib.loads(source.text)


def _parse_float(text: str) -> object:
    return (
        float(text) if text.endswith(("inf", "nan")) else parse_exact_float(text.replace("_", ""))
    )


class _Locator:
    """Finds, for the path of each value, where its key starts and where the value lies."""

    def __init__(self, source: Source, tokens: deque[re.Match[str]]) -> None:
        self._source, self._tokens = source, tokens
        self._key_starts: dict[_Path, int] = {(): 0}
        self._spans: dict[_Path, tuple[int, int]] = {}
        self._table_counts = Counter[_Path]()
        table: _Path = ()
        while tokens:
            if tokens[0][0] == "[":
                table = self._scan_header()
            else:
                self._scan_pair(table)

    def build_node(self, value: Any, path: _Path) -> Node:
        kind, children = "scalar", []
        if isinstance(value, dict):
            kind = "object"
            for key, member in value.items():
                child = self.build_node(member, (*path, key))
                children.append(child.set_member(key, key, self._key_starts[*path, key]))
        elif isinstance(value, list):
            kind = "array"
            children = [self.build_node(item, (*path, index)) for index, item in enumerate(value)]
            number_items(children)
        start, end = self._spans.get(path) or (self._key_starts[path],) * 2
        # A table's subtables may be anywhere later in the file.
        end = max([end, *(child.end for child in children)])
        label = repr(value) if kind == "scalar" else ""
        return Node(self._source, kind, label, start, end, children)

    def _scan_header(self) -> _Path:
        start = self._tokens.popleft().start()
        is_array = self._tokens[0][0] == "["
        if is_array:
            self._tokens.popleft()
        (*parents, name), end = self._scan_key("]")
        end = self._tokens.popleft().end() if is_array else end
        path: _Path = ()
        for key in parents:
            path = self._descend(path, key, start)
            path += (self._table_counts[path] - 1,) if self._table_counts[path] else ()
        path = self._descend(path, name, start)
        if is_array:
            self._table_counts[path] += 1
            path += (self._table_counts[path] - 1,)
        self._spans[path] = start, end
        return path

    def _scan_pair(self, path: _Path) -> None:
        start = self._tokens[0].start()
        for key in self._scan_key("=")[0]:
            path = self._descend(path, key, start)
        self._scan_value(path)

    def _descend(self, path: _Path, key: str, start: int) -> _Path:
        self._key_starts.setdefault((*path, key), start)
        return *path, key

    def _scan_key(self, terminator: str) -> tuple[list[str], int]:
        """Consume a dotted key and `terminator`, and return the parts and the end offset."""
        start = self._tokens[0].start()
        while (token := self._tokens.popleft())[0] != terminator:
            pass
        value: Any = tomllib.loads(f"{self._source.text[start : token.start()]} = 0")
        keys = []
        while isinstance(value, dict):
            key, value = value.popitem()
            keys.append(key)
        return keys, token.end()

    def _scan_value(self, path: _Path) -> None:
        first = last = self._tokens.popleft()
        if first[0] in ("[", "{"):
            index = 0
            while self._tokens[0][0] not in ("]", "}"):
                if first[0] == "{":
                    self._scan_pair(path)
                else:
                    self._scan_value((*path, index))
                    index += 1
            last = self._tokens.popleft()
        self._spans[path] = first.start(), last.end()
