"""Python source and `ast` nodes as trees."""

import ast
import io
import tokenize
import warnings
from bisect import bisect_right
from dataclasses import dataclass, field

from syntagma.core.errors import InputError
from syntagma.core.io.documents.nodes import Child, Expansion, Label, RevisedLabel, create_node

# Without a node for these fields, different programs would give the same tree.
_FIELD_LABELS: dict[str, Label] = {
    **{name: name for name in ("orelse", "finalbody", "upper", "step", "decorator_list")},
    **{name: name for name in ("posonlyargs", "vararg", "kwonlyargs", "kwarg")},
    "default_value": RevisedLabel("default_value"),
}
_UNUSED_FIELDS = {"ctx", "kind", "type_comment", "type_ignores"}


@dataclass(frozen=True)
class AstExpander:
    """Expands `ast` nodes. `comments` has the comment leaves of each statement."""

    keeps_values: bool
    comments: dict[ast.AST, list[Child]] = field(default_factory=dict)

    def expand(self, node: ast.AST | None) -> Expansion:
        if node is None:
            return "None", 0, ()
        names, children = self._split_fields(node)
        label = ":".join([type(node).__name__, *(names if self.keeps_values else ())])
        if self.comments:
            children += self.comments.get(node, ())
        if type(node) is ast.AnnAssign and type(node.target) is ast.Name and not node.simple:
            # `(x): int` is not recorded in `__annotations__`.
            return RevisedLabel(f"{label}:simple=0", label), getattr(node, "lineno", 0), children
        return label, getattr(node, "lineno", 0), children

    def _split_fields(self, node: ast.AST) -> tuple[list[str], list[Child]]:
        if isinstance(node, ast.Constant | ast.MatchSingleton):
            return [format_constant(node.value)], []
        names: list[str] = []
        children: list[Child] = []
        expand = self.expand
        for name, value in ast.iter_fields(node):
            if name in _UNUSED_FIELDS or not value:
                continue
            values = value if isinstance(value, list) else [value]
            if isinstance(values[0], str):
                names += values
            elif isinstance(value, int):
                if value > 0 and name != "simple":
                    names.append(f"{name}={value}")
            elif name in _FIELD_LABELS:
                members = [(expand, child) for child in values]
                line = getattr(values[0], "lineno", 0)
                children.append(create_node(_FIELD_LABELS[name], members, line))
            else:
                children += [(expand, child) for child in values]
        return names, children


def format_constant(value: object) -> str:
    """Python refuses to write a very long integer in decimal."""
    return hex(value) if isinstance(value, int) and value.bit_length() > 1024 else repr(value)


def parse_module(text: str, name: str | None) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except SyntaxError as error:
        message = f"is not valid Python: {error.msg}"
        raise InputError(message, file=name, line=error.lineno, column=error.offset) from error
    except ValueError as error:
        raise InputError(f"is not valid Python: {error}", file=name) from error
    except (RecursionError, MemoryError) as error:
        raise InputError("exceeds the nesting limit of Python's own parser", file=name) from error


def collect_comments(text: str, module: ast.Module) -> dict[ast.AST, list[Child]]:
    """Attach each comment to the last statement that starts on or before its line."""
    statements = [node for node in ast.walk(module) if isinstance(node, ast.stmt)]
    statements.sort(key=lambda node: (node.lineno, node.col_offset))
    start_lines = [statement.lineno for statement in statements]
    parents = [module, *statements]
    comments: dict[ast.AST, list[Child]] = {}
    for token in list_comments(text):
        line = token.start[0]
        leaf = create_node(RevisedLabel(token.string.rstrip()), line=line)
        comments.setdefault(parents[bisect_right(start_lines, line)], []).append(leaf)
    return comments


def list_comments(text: str) -> list[tokenize.TokenInfo]:
    with warnings.catch_warnings(action="ignore"):
        tokens = tokenize.generate_tokens(io.StringIO(text, newline=None).readline)
        return [token for token in tokens if token.type == tokenize.COMMENT]
