"""Formatting trees in the bracket notations: Penn `(a b c)`, braces `{a{b}{c}}`, terms `a(b c)`."""

import json
import re
from typing import Literal, get_args

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.ragged import split_rows
from syntagma.core.symbols import Categorical

Notation = Literal["penn", "braces", "terms"]
NOTATIONS: tuple[Notation, ...] = get_args(Notation)

BRACE_ESCAPES = {"{": r"\{", "}": r"\}", "\\": "\\\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"}
_ESCAPE_TABLE = str.maketrans(BRACE_ESCAPES)
_NEEDS_QUOTES = re.compile(r'[\s(),"]|^$|^[#<\[{]')


def get_default_notation(format: str) -> Notation:
    """Return `format` if it is a bracket notation, and otherwise "terms"."""
    return next((notation for notation in NOTATIONS if notation == format), "terms")


def format_trees(
    labels: Categorical,
    sizes: Int32Array,
    depths: Int32Array,
    offsets: Int64Array,
    notation: Notation,
    *,
    has_words: bool,
) -> list[str]:
    """Format each tree of a forest's arrays as one line.

    With `has_words`, Penn leaves are words, which are written without brackets.
    """
    if notation not in NOTATIONS:
        raise InputError(
            f"`notation` must be one of {', '.join(NOTATIONS)}, not {quote_value(notation)}"
        )
    escape = {"penn": _escape_penn, "braces": _escape_braces, "terms": _escape_term}[notation]
    names = np.array([escape(str(label)) for label in labels.vocabulary], object)
    codes, is_bracketed = labels.codes, sizes > 1
    last_leaves = np.arange(len(codes)) + sizes - 1
    if notation == "braces":
        tokens, closer = ("{" + names)[codes], "}"
    else:
        if notation == "penn":
            is_bracketed[offsets[:-1] if has_words else slice(None)] = True
        opening = "(" + names if notation == "penn" else names + "("
        tokens, closer = np.where(is_bracketed, opening[codes], names[codes]), ")"
        last_leaves = last_leaves[is_bracketed]
        needs_space = depths > 0
        if notation == "terms":
            needs_space[1:] &= ~is_bracketed[:-1]
        tokens[needs_space] = " " + tokens[needs_space]
    tokens += np.array(closer, object) * np.bincount(last_leaves, minlength=len(codes))
    return ["".join(tree) for tree in split_rows(tokens.tolist(), offsets)]


def _escape_penn(label: str) -> str:
    """Penn brackets have no escapes, only conventions."""
    return re.sub(r"[\s\x00-\x1f]|^$", "_", label).replace("(", "-LRB-").replace(")", "-RRB-")


def _escape_braces(label: str) -> str:
    return label.translate(_ESCAPE_TABLE)


def _escape_term(label: str) -> str:
    is_plain = label.isprintable() and not _NEEDS_QUOTES.search(label)
    return label if is_plain else json.dumps(label, ensure_ascii=False)
