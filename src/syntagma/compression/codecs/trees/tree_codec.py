"""Conversion between a block of bracketed trees and the arrays that the tree coders work on."""

import io
from collections.abc import Callable
from itertools import product, zip_longest
from typing import NamedTuple

import numpy as np

from syntagma.compression.codecs.ppm import PPM
from syntagma.compression.container import DamagedBlockError
from syntagma.compression.entropy.arithmetic_coder import (
    CODER,
    check_payload,
    code_uniform,
    finish_encoding,
    init_coder,
)
from syntagma.compression.interface import CodecSettings, ProgressCallback
from syntagma.core.arrays import Int32Array
from syntagma.core.errors import InputError
from syntagma.core.jit.structs import Struct, allocate_struct
from syntagma.core.symbols import Categorical, Vocabulary
from syntagma.trees.forest import Forest, LabelMode, Notation
from syntagma.trees.io import brackets
from syntagma.trees.io.detection import detect_tree_format
from syntagma.trees.notation import NOTATIONS, get_default_notation

# This byte never occurs in UTF-8.
_LABEL_SEPARATOR = b"\xff"
_LABEL_SETTINGS = CodecSettings(k=4)
_ERROR_HINT = "this method takes one tree per line, each under 2 MiB; the default takes any file"


class PreorderNodes(NamedTuple):
    """A forest in preorder. A tree coder reads the arrays to encode and fills them to decode."""

    labels: Int32Array
    child_counts: Int32Array
    label_count: int


class _Style(NamedTuple):
    """The formatting choices that reproduce a block's text from its trees."""

    notation: Notation
    brackets_leaves: bool
    has_classes: bool
    line_end: str
    has_final_newline: bool


_BOOLEANS = (False, True)
_STYLES = [
    _Style(*choices)
    for choices in product(NOTATIONS, _BOOLEANS, _BOOLEANS, ("\n", "\r\n"), _BOOLEANS)
]


class TreeCodec(NamedTuple):
    """A codec whose payload is the size of the coded labels, those labels, and the coded trees."""

    code_nodes: Callable[[Struct, PreorderNodes, int], None]

    def encode(
        self, block: bytes, settings: CodecSettings, progress_callback: ProgressCallback
    ) -> bytes:
        style, names, nodes = _parse_block(block)
        label_bytes = _LABEL_SEPARATOR.join(name.encode() for name in names)
        coder = allocate_struct(CODER)
        init_coder(coder)
        _code_header(coder, len(block), _STYLES.index(style), len(label_bytes), len(nodes.labels))
        self.code_nodes(coder, nodes, settings.k)
        label_payload = PPM.encode(label_bytes, _LABEL_SETTINGS, lambda _: None)
        progress_callback(len(block))
        return len(label_payload).to_bytes(4, "little") + label_payload + finish_encoding(coder)

    def decode(self, payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
        labels_end = 4 + int.from_bytes(payload[:4], "little")
        coder = allocate_struct(CODER)
        init_coder(coder, payload[labels_end:])
        style_index, label_byte_count, node_count = _code_header(coder, length, 0, 0, 0)
        label_bytes = PPM.decode(payload[4:labels_end], label_byte_count, lambda _: None)
        names = [name.decode(errors="replace") for name in label_bytes.split(_LABEL_SEPARATOR)]
        nodes = PreorderNodes(
            np.zeros(node_count, np.int32), np.zeros(node_count, np.int32), len(names)
        )
        self.code_nodes(coder, nodes, 0)
        check_payload(coder)
        name_lengths = np.array([len(name) for name in names])
        if not node_count or name_lengths[nodes.labels].sum() > length:
            raise DamagedBlockError
        progress_callback(length)
        return _format_block(_STYLES[style_index], names, nodes)


def _code_header(coder: Struct, length: int, style_index: int, *sizes: int) -> list[int]:
    """Code the style index, then the labels' size and the node count, each at most `length`."""
    style_index = code_uniform(coder, style_index, len(_STYLES))
    return [style_index, *(code_uniform(coder, size, length + 1) for size in sizes)]


def _parse_block(block: bytes) -> tuple[_Style, list[str], PreorderNodes]:
    """Parse `block`, and find a style that reproduces it byte for byte."""
    text = block.decode(errors="replace")
    notation = get_default_notation(detect_tree_format(text))
    line_end = "\r\n" if "\r\n" in text else "\n"
    try:
        forest = brackets.parse_brackets(text.replace("\r\n", "\n"), notation)
    except InputError as error:
        raise InputError(
            f"{error.message}; {_ERROR_HINT}", line=error.line, column=error.column
        ) from None
    names, nodes = _flatten_forest(forest)
    line = 1
    for brackets_leaves in _BOOLEANS if len(forest) else ():
        has_classes = forest.classes is not None
        style = _Style(notation, brackets_leaves, has_classes, line_end, text.endswith("\n"))
        if (written := _format_block(style, names, nodes)) == block:
            return style, names, nodes
        line = max(line, _find_first_differing_line(written, block))
    raise InputError(f"the text cannot be restored losslessly; {_ERROR_HINT}", line=line)


def _find_first_differing_line(first: bytes, second: bytes) -> int:
    pairs = zip_longest(io.BytesIO(first), io.BytesIO(second))
    return next(number for number, (left, right) in enumerate(pairs, 1) if left != right)


def _flatten_forest(forest: Forest) -> tuple[list[str], PreorderNodes]:
    """Return the label names and the nodes. A tree's class becomes a parent of its root."""
    names = list(forest.vocabulary)
    labels = forest.labels.codes
    child_counts = forest.child_counts
    if forest.classes is not None:
        labels = np.insert(labels, forest.roots, forest.classes.codes + len(names))
        child_counts = np.insert(child_counts, forest.roots, 1)
        names += forest.classes.vocabulary
    return list(map(str, names)), PreorderNodes(labels, child_counts, len(names))


def _format_block(style: _Style, names: list[str], nodes: PreorderNodes) -> bytes:
    vocabulary = Vocabulary(tuple(names))
    labels = nodes.labels
    child_counts = nodes.child_counts
    classes = None
    if style.has_classes:
        roots = Forest.from_child_counts(Categorical(vocabulary, labels), child_counts).roots
        if (child_counts[roots] != 1).any():
            raise DamagedBlockError
        classes = labels[roots]
        labels = np.delete(labels, roots)
        child_counts = np.delete(child_counts, roots)
    label_mode: LabelMode = "structure" if style.brackets_leaves else "all"
    forest = Forest.from_child_counts(
        Categorical(vocabulary, labels), child_counts, label_mode=label_mode
    )
    lines = forest.write(style.notation)
    if classes is not None:
        lines = [
            f"{name}\t{line}" for name, line in zip(vocabulary.decode(classes), lines, strict=True)
        ]
    text = style.line_end.join(lines) + style.line_end * style.has_final_newline
    return text.encode(errors="replace")
