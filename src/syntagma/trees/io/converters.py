"""Python objects as trees: nested tuples, JSON values, `ast`, ElementTree and NLTK."""

import ast
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import repeat
from typing import Any

import numpy as np

from syntagma.core.errors import InputError, quote_value
from syntagma.core.io.documents.json_documents import JsonExpander
from syntagma.core.io.documents.nodes import Child, Expansion, Label, RevisedLabel
from syntagma.core.io.documents.python_source import AstExpander
from syntagma.core.io.documents.xml_elements import XmlExpander
from syntagma.core.symbols import Categorical, factorise_values
from syntagma.trees.forest import Forest, Format, LabelMode

MAX_DEPTH = 1_000_000

_LABEL_TYPES = str | int | float | np.number


def is_tree(value: object) -> bool:
    """Whether `value` is one tree, and not a collection of them."""
    if isinstance(value, tuple):
        return not value or isinstance(value[0], _LABEL_TYPES)
    is_plain = isinstance(value, str | Mapping | ast.AST)
    return is_plain or _is_nltk(value) or _is_element(value) or hasattr(value, "getroot")


def _is_nltk(value: object) -> bool:
    return isinstance(value, list) and hasattr(value, "label")


def _is_element(value: object) -> bool:
    return hasattr(value, "tag") and hasattr(value, "attrib")


class ForestBuilder:
    """Converts Python objects to a forest by iterative preorder traversal."""

    def __init__(self, label_mode: LabelMode, **expanders: Callable[[Any], Expansion]) -> None:
        """`expanders` replaces the function that expands a root, by format."""
        self._label_mode = label_mode
        self._keeps_values = label_mode == "all"
        self._expanders = {
            "terms": self._expand_terms,
            "penn": self._expand_penn,
            "json": JsonExpander(self._keeps_values).expand,
            "xml": XmlExpander(self._keeps_values).expand,
            "python": AstExpander(self._keeps_values).expand,
        } | expanders

    def build(
        self, trees: Iterable[Any], format: Format | None = None, lines: Iterable[int] | None = None
    ) -> Forest:
        """Convert `trees`. `lines` gives the first source line of each, if known."""
        labels: list[Label] = []
        child_counts: list[int] = []
        node_lines: list[int] = []
        formats = []
        for tree, first_line in zip(trees, lines or repeat(0), strict=False):
            tree = tree.getroot() if hasattr(tree, "getroot") else tree
            formats.append(format or _detect_format(tree))
            root = (self._expanders[formats[-1]], tree)
            stack: list[tuple[Iterator[Child], int]] = [(iter([root]), first_line)]
            while stack:
                siblings, parent_line = stack[-1]
                for expand, node in siblings:
                    label, line, children = expand(node)
                    labels.append(label)
                    child_counts.append(len(children))
                    node_lines.append(line or parent_line)
                    if children:
                        stack.append((iter(children), line or parent_line))
                        break
                else:
                    stack.pop()
                if len(stack) > MAX_DEPTH:
                    raise InputError(f"a tree is cyclic, or is over {MAX_DEPTH:,} levels deep")
        current, version_1 = _encode_labels(labels, "python" in formats)
        return Forest.from_child_counts(
            current,
            np.array(child_counts, np.int32),
            lines=np.array(node_lines, np.int32) if any(node_lines) else None,
            format=formats[0] if formats else "terms",
            label_mode=None if set(formats) <= {"terms"} else self._label_mode,
            version_1_labels=version_1,
        )

    def _expand_terms(self, node: Any) -> Expansion:
        """`(label, *children)`, `(label, [children])`, or a bare label."""
        if not isinstance(node, tuple):
            return _format_label(node), 0, ()
        if not node:
            raise InputError("an empty tuple is not a tree; write (label, *children)")
        children = node[1] if len(node) == 2 and isinstance(node[1], list) else node[1:]
        return _format_label(node[0]), 0, [(self._expand_terms, child) for child in children]

    def _expand_penn(self, node: Any) -> Expansion:
        """An NLTK tree."""
        if not _is_nltk(node):
            return "/".join(map(str, node)) if isinstance(node, tuple) else str(node), 0, ()
        if node.label() == "" and len(node) == 1:
            return self._expand_penn(node[0])
        children = [child for child in node if self._keeps_values or _is_nltk(child)]
        return str(node.label()), 0, [(self._expand_penn, child) for child in children]


def _detect_format(tree: object) -> Format:
    if isinstance(tree, tuple):
        return "terms"
    if isinstance(tree, ast.AST):
        return "python"
    if _is_element(tree):
        return "xml"
    return "penn" if _is_nltk(tree) else "json"


def _format_label(value: object) -> str:
    if not isinstance(value, _LABEL_TYPES):
        raise InputError(f"a label is text or a number, not {quote_value(repr(value))}")
    return str(value)


def _encode_labels(labels: list[Label], is_python: bool) -> tuple[Categorical, Categorical | None]:
    """Return the current labels and, if they differ, those of version 1."""
    distinct, codes = factorise_values(labels)
    pairs = [label if isinstance(label, RevisedLabel) else (label, label) for label in distinct]
    current = [_escape_label(label, is_python) for label, _ in pairs]
    version_1 = [label and _escape_label(label, False) for _, label in pairs]
    return (
        Categorical.from_codes(current, codes),
        None if version_1 == current else Categorical.from_codes(version_1, codes),
    )


def _escape_label(label: str, is_python: bool) -> str:
    """Escape lone surrogates, which UTF-8 cannot encode.

    A vocabulary applies NFC, but a Python program compares code points, so its strings in other
    normal forms are escaped too.
    """
    if label.isascii():
        return label
    is_unnormalised = is_python and not unicodedata.is_normalized("NFC", label)
    return label.encode("ascii" if is_unnormalised else "utf-8", "backslashreplace").decode()
