"""Python source, with its comments."""

import ast
import tokenize
from collections import deque
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from syntagma.core.io.documents import python_source
from syntagma.diffs.nodes import COMMENT, Node, Source, create_comment

_OPERATORS = ast.operator | ast.boolop | ast.unaryop | ast.cmpop
_BLOCKS = ast.stmt | ast.excepthandler | ast.match_case
_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_IGNORED_FIELDS = {"ctx", "kind", "type_comment", "type_ignores"}


def parse_python(source: Source) -> Node:
    module = python_source.parse_module(source.text, source.name)
    builder = _Builder(source)
    children = [*builder.build_block(module.body, "body")]
    children += builder.pop_comments(len(source.text), "body")
    return Node(source, "document", "", 0, len(source.text), children)


class _Builder:
    """Converts statements in source order, so that each takes the comments up to its end."""

    def __init__(self, source: Source) -> None:
        self._source, self._lines = source, source.text.split("\n")
        tokens = python_source.list_comments(source.text) if "#" in source.text else []
        self._comments = deque(self._merge_comments(tokens))

    def _merge_comments(self, tokens: list[tokenize.TokenInfo]) -> Iterator[Node]:
        """Yield a node for each trailing comment, and for each run of comment lines."""
        runs: list[list[tokenize.TokenInfo]] = []
        for token in tokens:
            line, column = token.start
            is_adjacent = runs and runs[-1][-1].start == (line - 1, column)
            if is_adjacent and _is_whole_line(token) and _is_whole_line(runs[-1][-1]):
                runs[-1].append(token)
            else:
                runs.append([token])
        starts = self._source.line_starts
        for run in runs:
            (first_line, start), (last_line, end) = run[0].start, run[-1].end
            comment = create_comment(
                self._source, starts[first_line - 1] + start, starts[last_line - 1] + end
            )
            comment.label = "\n".join(token.string.rstrip() for token in run)
            yield comment

    def pop_comments(self, end: int, key: str) -> Iterator[Node]:
        while self._comments and self._comments[0].start < end:
            self._comments[0].key = key
            yield self._comments.popleft()

    def build_block(self, statements: list[Any], key: str) -> Iterator[Node]:
        for statement in statements:
            first = statement.pattern if isinstance(statement, ast.match_case) else statement
            yield from self.pop_comments(self._source.line_starts[first.lineno - 1], key)
            yield self._build_node(statement, key, 0)

    def _build_node(self, node: ast.AST, key: str, default_start: int) -> Node:
        span = self._find_span(node)
        label, children, header_end = self._split_fields(node, span[0] if span else default_start)
        start, end = span or _join_spans(children, default_start)
        if isinstance(node, ast.stmt) and header_end is None:
            line = self._source.find_line(end) - 1
            line_end = self._source.line_starts[line] + len(self._lines[line])
            comments = list(self.pop_comments(line_end, COMMENT))
            children += comments
            end = max([end, *(comment.end for comment in comments)])
        elif header_end is not None:
            end = max(end, *(child.end for child in children))
        kind = type(node).__name__
        result = Node(self._source, kind.removeprefix("Async"), kind + label, start, end, children)
        result.key, result.header_end = key, header_end
        result.is_inline, result.is_movable = header_end is None, isinstance(node, _BLOCKS)
        if isinstance(node, _DEFINITIONS):
            result.step = result.identity = node.name
            if decorators := result.groups.get("decorator_list"):
                result.key_start = self._source.text.rfind("@", 0, decorators[0].start)
        return result

    def _split_fields(self, node: ast.AST, start: int) -> tuple[str, list[Node], int | None]:
        """Return the label, the children and, if `node` has a block, the end of its header."""
        if isinstance(node, ast.Constant):
            return python_source.format_constant(node.value), [], None
        if isinstance(node, ast.Dict):
            return "", list(map(self._build_entry, node.keys, node.values)), None
        if isinstance(node, ast.arguments):
            return "", list(self._build_parameters(node)), None
        if isinstance(node, ast.BinOp):
            operands = [self._build_node(item, "operands", 0) for item in _list_operands(node)]
            return type(node.op).__name__, operands, None
        scalars, children, header_end = [], list[Node](), None
        for name, value in ast.iter_fields(node):
            values = value if isinstance(value, list) else [value]
            if name in _IGNORED_FIELDS or not values:
                continue
            if isinstance(values[0], _BLOCKS):
                block = list(self.build_block(values, name))
                children += block
                header_end = header_end or block[0].outer_start
            elif isinstance(values[0], _OPERATORS):
                scalars.append([type(operator).__name__ for operator in values])
            elif isinstance(values[0], ast.AST):
                children += [self._build_node(child, name, start) for child in values]
            elif value is not None:
                scalars.append([name, value])
        return repr(scalars), children, header_end

    def _build_entry(self, key: ast.expr | None, value: ast.expr) -> Node:
        """Keep a dictionary's key with its value, which `ast` lists separately."""
        children = [self._build_node(value, "value", 0)]
        if key is None:
            return self._create_group("entry", "entries", children, "**")
        entry = self._create_group("entry", "entries", [self._build_node(key, "key", 0), *children])
        entry.identity = entry.children[0].text
        return entry

    def _build_parameters(self, node: ast.arguments) -> Iterator[Node]:
        """Keep each parameter with its default, which `ast` lists separately."""
        positional = [("posonlyargs", name) for name in node.posonlyargs]
        positional += [("args", name) for name in node.args]
        parameters = [*zip_longest(positional[::-1], node.defaults[::-1])][::-1]
        keyword_only = [("kwonlyargs", name) for name in node.kwonlyargs]
        parameters += zip(keyword_only, node.kw_defaults, strict=True)
        for (key, name), default in parameters:
            children = [self._build_node(name, "name", 0)]
            children += [self._build_node(default, "default", 0)] if default else []
            yield self._create_group("parameter", key, children)
        for stars, variadic in (("*", node.vararg), ("**", node.kwarg)):
            if variadic:
                children = [self._build_node(variadic, "name", 0)]
                yield self._create_group("parameter", stars, children, stars)

    def _create_group(self, kind: str, key: str, children: list[Node], prefix: str = "") -> Node:
        start, end = _join_spans(children, 0)
        group = Node(
            self._source, kind, "", self._source.text.rfind(prefix, 0, start), end, children
        )
        group.key, group.is_inline, group.is_movable = key, True, False
        return group

    def _find_span(self, node: Any) -> tuple[int, int] | None:
        if not hasattr(node, "lineno"):
            return None
        start = self._find_offset(node.lineno, node.col_offset)
        return start, self._find_offset(node.end_lineno, node.end_col_offset)

    def _find_offset(self, line_number: int, byte_column: int) -> int:
        line = self._lines[line_number - 1]
        if not line.isascii():
            byte_column = len(line.encode()[:byte_column].decode(errors="ignore"))
        return self._source.line_starts[line_number - 1] + byte_column


def _list_operands(chain: ast.BinOp) -> list[ast.expr]:
    """Flatten `a + b + c`, so that a new operand does not shift all the others."""
    operands = []
    node: ast.expr = chain
    while isinstance(node, ast.BinOp) and type(node.op) is type(chain.op):
        operands.append(node.right)
        node = node.left
    return [node, *reversed(operands)]


def _is_whole_line(comment: tokenize.TokenInfo) -> bool:
    return comment.line.strip() == comment.string.strip()


def _join_spans(nodes: list[Node], default: int) -> tuple[int, int]:
    start = min((node.start for node in nodes), default=default)
    return start, max((node.end for node in nodes), default=default)
