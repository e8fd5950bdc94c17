"""Contexts for trees written as `(a (b c))`, `{a{b}}` or `a(b c)`: ancestors, siblings, words."""

from syntagma.compression.codecs.byte_model import (
    NOT_CODED,
    ContextMixingCodec,
    code_fast_path,
    code_slow_path,
)
from syntagma.compression.entropy.bit_predictor import set_contexts
from syntagma.compression.entropy.match_model import NO_BYTE
from syntagma.core.arrays import UInt8Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

_STACK_SIZE = 256
(
    _BETWEEN_CHILDREN,
    _BEFORE_FIRST_CHILD,
    _AFTER_BRACKET,
    _LABEL,
    _LEAF,
    _INDENT,
    _LONG_LABEL,
    _LONG_LEAF,
) = range(8)
_OPEN, _CLOSE, _OPEN_BRACE, _CLOSE_BRACE, _SPACE, _NEWLINE = b"(){} \n"

_NODE = define_struct(
    label=int,
    column=int,
    # Hashes of the production so far (the label and its children's labels), and of the subtree.
    rule=int,
    subtree=int,
    # The labels of the last two children, and the last child's production and subtree.
    child=int,
    second_last_child=int,
    child_rule=int,
    child_subtree=int,
)
_LEXER = define_struct(
    # Hashes of the current label, and of all bytes since the last label or closing bracket.
    label=int,
    prefix=int,
    length=int,
    # Whether the current label follows an opening bracket.
    follows_bracket=int,
    bracket_column=int,
    in_braces=int,
    column=int,
    is_indenting=int,
    # Shift registers of 16-bit hashes: the last four leaves, their parents, and any nodes.
    leaves=int,
    tags=int,
    labels=int,
    tree=int,
    depth=int,
    nodes=(_NODE, _STACK_SIZE),
)


@tight_kernel
def _code_bytes(model: Struct, lexer: Struct, source: UInt8Array, end: int) -> None:
    history = model.history
    while history.length < end:
        _set_prediction_keys(model, lexer)
        byte = code_fast_path(model, source[history.length])
        if byte == NOT_CODED:
            _set_byte_contexts(model, lexer)
            byte = code_slow_path(model, source[history.length])
        _advance_lexer(lexer, byte)


@tight_kernel
def _get_ancestor(lexer: Struct, distance: int) -> Struct:
    return lexer.nodes[(lexer.depth - distance) & (_STACK_SIZE - 1)]


@tight_kernel
def _set_prediction_keys(model: Struct, lexer: Struct) -> None:
    byte_predictor = model.byte_predictor
    node = _get_ancestor(lexer, 0)
    byte_predictor.expected = NO_BYTE
    if lexer.is_indenting:
        byte_predictor.kind = _INDENT
        byte_predictor.keys[0] = hash_integers(lexer.column - node.column, node.label)
        byte_predictor.keys[1] = hash_integers(max(lexer.column - node.column, -1), lexer.depth > 0)
        return
    if lexer.length > 1:
        byte_predictor.kind = _LONG_LABEL if lexer.follows_bracket else _LONG_LEAF
    elif lexer.label:
        byte_predictor.kind = _LABEL if lexer.follows_bracket else _LEAF
    elif lexer.follows_bracket:
        byte_predictor.kind = _AFTER_BRACKET
    else:
        byte_predictor.kind = _BETWEEN_CHILDREN if node.child else _BEFORE_FIRST_CHILD
    byte_predictor.keys[0] = hash_integers(node.rule, node.child_subtree, lexer.prefix)
    byte_predictor.keys[1] = hash_integers(node.label, node.child != 0, lexer.prefix)


@tight_kernel
def _set_byte_contexts(model: Struct, lexer: Struct) -> None:
    node = _get_ancestor(lexer, 0)
    parent = _get_ancestor(lexer, 1)
    grandparent = _get_ancestor(lexer, 2)
    prefix, leaves = lexer.prefix, lexer.leaves
    recent = model.history.recent
    kind = model.byte_predictor.kind
    local_context = hash_integers(node.label, node.child, prefix)
    if kind == _INDENT:
        local_context = prefix = hash_integers(lexer.column - node.column)
    model.selector = hash_integers(node.label, kind)
    if kind >= _LONG_LABEL or kind == _LEAF:
        word_contexts = (
            hash_integers(6, recent << 40),
            hash_integers(23, recent << 48, node.label),
            hash_integers(3, leaves << 48, local_context),
            hash_integers(22, model.history.word, recent << 56),
            hash_integers(21, recent << 56),
            hash_integers(15, recent << 48),
            hash_integers(1, local_context),
            hash_integers(2, node.rule, parent.label, prefix),
            hash_integers(5, lexer.label),
            hash_integers(12, node.label, prefix),
            hash_integers(17, recent << 32),
            hash_integers(18, leaves << 48, lexer.label),
            hash_integers(4, lexer.labels << 16, local_context),
        )
        set_contexts(model.bit_predictor, kind, word_contexts)
        return
    contexts = (
        hash_integers(1, local_context),
        hash_integers(5, lexer.label, kind),
        hash_integers(2, node.rule, parent.label, prefix),
        hash_integers(4, lexer.labels << 16, local_context),
        hash_integers(12, node.label, prefix),
        hash_integers(3, leaves << 48, local_context),
        hash_integers(10, local_context, parent.label, parent.child, grandparent.label),
        hash_integers(14, local_context, node.child_rule, node.second_last_child),
        hash_integers(11, node.rule, parent.rule, parent.child_rule, prefix),
        hash_integers(9, node.subtree, parent.label, prefix),
        hash_integers(18, leaves << 48, lexer.label, kind),
        hash_integers(13, lexer.tags << 32, local_context),
        hash_integers(19, lexer.tree, prefix),
    )
    set_contexts(model.bit_predictor, kind, contexts)


@tight_kernel
def _advance_lexer(lexer: Struct, byte: int) -> None:
    lexer.column = 0 if byte == _NEWLINE else lexer.column + 1
    if lexer.is_indenting and byte <= _SPACE and byte != _NEWLINE:
        return
    lexer.is_indenting = byte == _NEWLINE
    if not lexer.depth and not lexer.follows_bracket:
        lexer.in_braces = byte == _OPEN_BRACE
    is_opening = byte == (_OPEN_BRACE if lexer.in_braces else _OPEN)
    is_closing = byte == (_CLOSE_BRACE if lexer.in_braces else _CLOSE)
    if is_opening or is_closing or byte == _NEWLINE or (byte <= _SPACE and not lexer.in_braces):
        _read_delimiter(lexer, is_opening, is_closing)
    else:
        lexer.label = hash_integers(lexer.label + byte)
        lexer.length += 1
    lexer.prefix = 0 if is_closing else hash_integers(lexer.prefix + byte)
    # A bracket in column 1 starts a new tree, so that an unbalanced bracket affects only one.
    if is_opening and lexer.column == 1:
        lexer.depth = 0


@tight_kernel
def _read_delimiter(lexer: Struct, is_opening: bool, is_closing: bool) -> None:
    label_precedes_bracket = is_opening and lexer.label and not lexer.follows_bracket
    if lexer.follows_bracket or lexer.label:
        is_leaf = not lexer.follows_bracket and not is_opening
        _push_node(lexer)
        if is_leaf:
            _pop_node(lexer)
    lexer.follows_bracket = is_opening and not label_precedes_bracket
    lexer.bracket_column = lexer.column
    if is_closing:
        _pop_node(lexer)


@tight_kernel
def _push_node(lexer: Struct) -> None:
    label = hash_integers(lexer.label, 1)
    lexer.tree = hash_integers(lexer.tree if lexer.depth else 0, label)
    lexer.depth += 1
    node = _get_ancestor(lexer, 0)
    node.label = node.rule = node.subtree = label
    node.child = node.second_last_child = node.child_rule = node.child_subtree = 0
    node.column = lexer.bracket_column
    lexer.labels = lexer.labels << 16 | label & 0xFFFF
    lexer.label = lexer.prefix = lexer.length = 0


@tight_kernel
def _pop_node(lexer: Struct) -> None:
    node = _get_ancestor(lexer, 0)
    parent = _get_ancestor(lexer, 1)
    lexer.depth = max(lexer.depth - 1, 0)
    if not node.child:
        lexer.leaves = lexer.leaves << 16 | node.label & 0xFFFF
        lexer.tags = lexer.tags << 16 | parent.label & 0xFFFF
    parent.rule = hash_integers(parent.rule, node.label)
    parent.subtree = hash_integers(parent.subtree, node.subtree)
    parent.second_last_child = parent.child
    parent.child = node.label
    parent.child_rule = node.rule
    parent.child_subtree = node.subtree
    if not lexer.depth:
        parent.rule = parent.subtree = 0


CODEC = ContextMixingCodec(_LEXER, _code_bytes)
