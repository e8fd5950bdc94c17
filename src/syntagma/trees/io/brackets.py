"""Parser for the bracket notations: Penn `(a b c)`, braces `{a{b}{c}}` and terms `a(b c)`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, UInt8Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.interning import intern_spans
from syntagma.core.io.sequence_files import unquote_symbol
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.symbols import Categorical
from syntagma.trees.forest import Forest, LabelMode
from syntagma.trees.notation import BRACE_ESCAPES, NOTATIONS, Notation

_PENN, _BRACES, _TERMS = range(3)
_TAB, _NEWLINE, _SPACE, _QUOTE, _HASH, _COMMA, _BACKSLASH = b'\t\n "#,\\'
_OPEN, _CLOSE, _OPEN_BRACE, _CLOSE_BRACE = b"(){}"
_OK, _UNCLOSED, _UNOPENED, _STRAY_TEXT, _NO_LABEL, _OPEN_QUOTE, _SECOND_TREE = range(7)
_ERROR_MESSAGES = {
    _UNCLOSED: "this bracket is never closed",
    _UNOPENED: "this bracket closes nothing",
    _STRAY_TEXT: "{} is outside any label; only a class and one tab may come before a tree",
    _NO_LABEL: "in the notation a(b c), a bracket comes right after its label",
    _OPEN_QUOTE: "this quote is never closed",
    _SECOND_TREE: "{} follows a whole tree; a line holds one in the notation a(b c) (see `format`)",
}
_UNESCAPES = {escape: character for character, escape in BRACE_ESCAPES.items()}
_ESCAPE_OR_LAYOUT = re.compile(r"\\.|(?<!\s)[^\S\n]*+\n\s*+$")


def _unescape_braces(label: str) -> str:
    """Replace escape sequences, and drop trailing indentation."""

    def substitute(match: re.Match[str]) -> str:
        return _UNESCAPES.get(match[0], match[0]) if match[0].strip() else ""

    return _ESCAPE_OR_LAYOUT.sub(substitute, label)


class _ScanBuffers(NamedTuple):
    """The scanner's output, by node and by tree (class spans), and its stack of open nodes."""

    is_bare: BoolArray
    starts: Int32Array
    ends: Int32Array
    child_counts: Int32Array
    lines: Int32Array
    class_starts: Int32Array
    class_ends: Int32Array
    open_nodes: Int32Array


def parse_brackets(
    text: str, notation: Notation, name: str | None = None, label_mode: LabelMode = "all"
) -> Forest:
    """Parse the trees in `text`, each optionally preceded by a class and a tab."""
    data = text.encode(errors="backslashreplace") + b"\n"
    characters = np.frombuffer(data, np.uint8)
    # Pages that the scan does not reach are never allocated.
    buffers = _ScanBuffers(
        np.empty(len(data), bool), *(np.empty(len(data), np.int32) for _ in range(7))
    )
    error_code, position, node_count, tree_count = _scan(
        characters, NOTATIONS.index(notation), buffers
    )
    if error_code:
        prefix = data[:position].decode()
        rest_of_line = data[position : data.index(b"\n", position)].decode()
        message = _ERROR_MESSAGES[error_code].format(quote_value(rest_of_line, 20))
        line, column = prefix.count("\n") + 1, len(prefix) - prefix.rfind("\n")
        raise InputError(message, file=name, line=line, column=column)
    starts, ends, child_counts, lines = (column[:node_count].copy() for column in buffers[1:5])
    names, codes = intern_spans(data, starts, ends)
    if notation != "penn":
        names = list(map(unquote_symbol if notation == "terms" else _unescape_braces, names))
    forest = Forest.from_child_counts(
        Categorical.from_codes(names, codes), child_counts, lines=lines
    )
    if notation == "penn":
        forest = _prune_nodes(
            forest, starts == ends, buffers.is_bare[:node_count] & (label_mode == "structure")
        )
    names, codes = intern_spans(
        data, buffers.class_starts[:tree_count], buffers.class_ends[:tree_count]
    )
    classes = decode_classes(names, codes, get_root_lines(forest), name)
    return replace(
        forest,
        classes=classes,
        format=notation,
        label_mode=label_mode if notation == "penn" else None,
    )


def get_root_lines(forest: Forest) -> Int32Array:
    assert forest.lines is not None
    return forest.lines[forest.roots]


def decode_classes(
    names: Sequence[str], codes: Int32Array, lines: Int32Array, file: str | None
) -> Categorical | None:
    """Decode the class of each tree. An empty name means that the tree has none."""
    classes = Categorical.from_codes([name.strip() or None for name in names], codes)
    if not classes.vocabulary:
        return None
    if (missing := np.flatnonzero(classes.codes < 0)).size:
        message = "this tree has no class and tab before it, as others have"
        raise InputError(message, file=file, line=int(lines[missing[0]]))
    return classes


def _prune_nodes(forest: Forest, is_unlabelled: BoolArray, is_dropped: BoolArray) -> Forest:
    """Remove the leaves `is_dropped`, and any unlabelled outer bracket around one tree."""
    assert forest.lines is not None
    outer = forest.roots[is_unlabelled[forest.roots]]
    if not outer.size and not is_dropped.any():
        return forest
    dropped_counts = np.bincount(forest.parents[is_dropped], minlength=len(is_dropped))
    child_counts = (forest.child_counts - dropped_counts).astype(np.int32)
    is_retained = ~is_dropped
    is_retained[outer[child_counts[outer] == 1]] = False
    labels, lines = forest.labels.select(is_retained), forest.lines[is_retained]
    return Forest.from_child_counts(labels, child_counts[is_retained], lines=lines)


@tight_kernel
def _scan(text: UInt8Array, notation: int, buffers: _ScanBuffers) -> tuple[int, int, int, int]:
    """Return (error code, position, node count, tree count). `text` ends in a newline."""
    opener = _OPEN_BRACE if notation == _BRACES else _OPEN
    position, line, node_count, tree_count, last_line = 0, 1, 0, 0, 0
    while position < len(text):
        if text[position] <= _SPACE:
            line += text[position] == _NEWLINE
            position += 1
            continue
        start = buffers.class_starts[tree_count] = buffers.class_ends[tree_count] = position
        if line > last_line and text[position] != opener:
            position = buffers.class_ends[tree_count] = _find_class_end(text, position, notation)
            if position == start and text[position] == _HASH:
                while text[position] != _NEWLINE:
                    position += 1
                continue
            while text[position] <= _SPACE:
                position += 1
        if text[position] == (_CLOSE_BRACE if notation == _BRACES else _CLOSE):
            return _UNOPENED, position, 0, 0
        if notation == _TERMS and line == last_line:
            return _SECOND_TREE, position, 0, 0
        if notation != _TERMS and text[position] != opener:
            return _STRAY_TEXT, position, 0, 0
        error_code, position, line, node_count = _scan_tree(
            text, notation, buffers, position, line, node_count
        )
        if error_code:
            return error_code, position, 0, 0
        tree_count, last_line = tree_count + 1, line
    return _OK, position, node_count, tree_count


@tight_kernel
def _scan_tree(
    text: UInt8Array,
    notation: int,
    buffers: _ScanBuffers,
    position: int,
    line: int,
    node_count: int,
) -> tuple[int, int, int, int]:
    """Scan one tree. Return (error code, position, line, node count)."""
    closer = _CLOSE_BRACE if notation == _BRACES else _CLOSE
    root, depth, root_bracket = node_count, 0, position
    while depth or node_count == root:
        if position == len(text):
            return _UNCLOSED, root_bracket, line, node_count
        if text[position] <= _SPACE or (depth and notation == _TERMS and text[position] == _COMMA):
            line += text[position] == _NEWLINE
            position += 1
        elif text[position] == closer:
            depth, position = depth - 1, position + 1
        else:
            error_code, start, end, opens_bracket = _scan_label(text, position, notation)
            if error_code:
                return error_code, position, line, node_count
            buffers.starts[node_count], buffers.ends[node_count] = start, end
            buffers.child_counts[node_count] = 0
            buffers.lines[node_count] = line
            buffers.is_bare[node_count] = not opens_bracket
            if depth:
                buffers.child_counts[buffers.open_nodes[depth - 1]] += 1
            elif notation == _TERMS:
                root_bracket = end
            buffers.open_nodes[depth] = node_count
            depth, node_count = depth + opens_bracket, node_count + 1
            for index in range(position, end):
                line += text[index] == _NEWLINE
            position = end + (opens_bracket and notation == _TERMS)
    return _OK, position, line, node_count


@tight_kernel
def _scan_label(text: UInt8Array, position: int, notation: int) -> tuple[int, int, int, bool]:
    """Return (error code, label start, label end, whether the node opens a bracket)."""
    if notation == _BRACES:
        end = position + 1
        while end < len(text) - 1 and text[end] != _OPEN_BRACE and text[end] != _CLOSE_BRACE:
            end += 2 if text[end] == _BACKSLASH else 1
        return _OK if text[position] == _OPEN_BRACE else _STRAY_TEXT, position + 1, end, True
    if notation == _PENN:
        start = position
        if text[position] == _OPEN:
            start += 1
            while start < len(text) - 1 and text[start] <= _SPACE:
                start += 1
        return _OK, start, _find_word_end(text, start, _OPEN), start > position
    if text[position] != _QUOTE:
        end = _find_word_end(text, position, _COMMA)
        return _OK if end > position else _NO_LABEL, position, end, text[end] == _OPEN
    end = position + 1
    while text[end] != _QUOTE:
        end += text[end] == _BACKSLASH
        if text[end] == _NEWLINE:
            return _OPEN_QUOTE, position, position, False
        end += 1
    return _OK, position, end + 1, text[end + 1] == _OPEN


@tight_kernel
def _find_word_end(text: UInt8Array, position: int, separator: int) -> int:
    while (
        text[position] > _SPACE
        and text[position] != _OPEN
        and text[position] != _CLOSE
        and text[position] != separator
    ):
        position += 1
    return position


@tight_kernel
def _find_class_end(text: UInt8Array, start: int, notation: int) -> int:
    """Return the position of the tab after a class name, or `start` if there is no class."""
    end, depth = start, 0
    while text[end] != _TAB and text[end] != _NEWLINE:
        depth += int(text[end] == _OPEN) - int(text[end] == _CLOSE)
        end += 1
    tree_start = end
    while text[tree_start] <= _SPACE and text[tree_start] != _NEWLINE:
        tree_start += 1
    return start if text[tree_start] == _NEWLINE or (depth and notation == _TERMS) else end
