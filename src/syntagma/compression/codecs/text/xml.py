"""Contexts for XML: the element path, attributes, the previous sibling, and the tag to close."""

from syntagma.compression.codecs.byte_model import (
    NOT_CODED,
    ContextMixingCodec,
    code_fast_path,
    code_slow_path,
)
from syntagma.compression.codecs.text.fields import (
    FIELDS,
    MARKUP,
    NUMBER,
    TEXT,
    begin_field,
    end_value,
    extend_field,
    set_field_contexts,
    set_prediction_keys,
)
from syntagma.compression.entropy.match_model import reset_match
from syntagma.core.arrays import UInt8Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

_SAME_FIELD = -1
_ATTRIBUTE_VALUE = NUMBER
_TAG, _IN_TAG, _END_TAG, _INDENT = range(MARKUP, MARKUP + 4)
_STACK_SIZE = 64
_LESS, _GREATER, _SLASH, _EXCLAMATION, _QUESTION, _DOUBLE_QUOTE, _SINGLE_QUOTE, _SPACE = (
    b"<>/!?\"' "
)

_ELEMENT = define_struct(
    tag=int,
    tag_start=int,
    path=int,
    # Hashes of the last attribute's name, of all attribute names, and of the first value.
    attribute=int,
    attributes=int,
    first_value=int,
    # The last child's tag and first attribute value, and the tag of the child before it.
    child=int,
    child_first_value=int,
    second_last_child=int,
)
_LEXER = define_struct(
    fields=FIELDS, quote=int, in_comment=int, depth=int, elements=(_ELEMENT, _STACK_SIZE)
)


@tight_kernel
def _code_bytes(model: Struct, lexer: Struct, source: UInt8Array, end: int) -> None:
    history = model.history
    while history.length < end:
        set_prediction_keys(model, lexer.fields)
        byte = code_fast_path(model, source[history.length])
        if byte == NOT_CODED:
            set_field_contexts(model, lexer.fields)
            byte = code_slow_path(model, source[history.length])
        _advance_lexer(history, lexer, byte)


@tight_kernel
def _advance_lexer(history: Struct, lexer: Struct, byte: int) -> None:
    fields, kind = lexer.fields, lexer.fields.kind
    if kind == _TAG and (byte <= _SPACE or byte in (_GREATER, _SLASH, _EXCLAMATION, _QUESTION)):
        kind = _end_tag_name(history, lexer, byte)
    elif kind in (_IN_TAG, _ATTRIBUTE_VALUE):
        kind = _read_attribute_byte(history, lexer, byte)
    elif kind == _END_TAG and byte == _GREATER:
        kind = _close_element(lexer)
    elif lexer.in_comment:
        lexer.in_comment = byte != _GREATER
        kind = _SAME_FIELD if lexer.in_comment else _INDENT
    elif byte == _LESS:
        if kind == TEXT:
            end_value(fields, history)
        kind = _TAG
    else:
        kind = TEXT if kind == _INDENT and byte > _SPACE else _SAME_FIELD
    if kind == _SAME_FIELD:
        extend_field(fields, history, byte)
    else:
        _begin_field(history, lexer, kind)


@tight_kernel
def _end_tag_name(history: Struct, lexer: Struct, byte: int) -> int:
    """Handle the byte that ends a tag name, and return the next field's kind."""
    if not lexer.fields.prefix:
        lexer.in_comment = byte != _SLASH
        return TEXT if lexer.in_comment else _END_TAG
    parent = lexer.elements[lexer.depth & (_STACK_SIZE - 1)]
    lexer.depth += 1
    element = lexer.elements[lexer.depth & (_STACK_SIZE - 1)]
    element.tag = lexer.fields.prefix
    element.tag_start = lexer.fields.start
    element.path = hash_integers(parent.path, element.tag)
    element.attribute = element.attributes = element.first_value = 0
    element.child = element.child_first_value = element.second_last_child = 0
    return TEXT if byte == _GREATER else _IN_TAG


@tight_kernel
def _read_attribute_byte(history: Struct, lexer: Struct, byte: int) -> int:
    """Handle a byte among attributes, and return the next field's kind or `_SAME_FIELD`."""
    fields = lexer.fields
    element = lexer.elements[lexer.depth & (_STACK_SIZE - 1)]
    if fields.kind == _ATTRIBUTE_VALUE:
        if byte != lexer.quote and byte != _LESS:
            return _SAME_FIELD
        end_value(fields, history)
        element.first_value = element.first_value or fields.prefix
        return _IN_TAG
    if byte in (_DOUBLE_QUOTE, _SINGLE_QUOTE):
        lexer.quote, element.attribute = byte, history.last_word
        element.attributes = hash_integers(element.attributes, element.attribute)
        return _ATTRIBUTE_VALUE
    if byte == _GREATER:
        return _close_element(lexer) if history.recent >> 8 & 255 == _SLASH else TEXT
    return _SAME_FIELD


@tight_kernel
def _close_element(lexer: Struct) -> int:
    element = lexer.elements[lexer.depth & (_STACK_SIZE - 1)]
    lexer.depth = max(lexer.depth - 1, 0)
    parent = lexer.elements[lexer.depth & (_STACK_SIZE - 1)]
    parent.second_last_child = parent.child
    parent.child = element.tag
    parent.child_first_value = element.first_value
    return _INDENT


@tight_kernel
def _begin_field(history: Struct, lexer: Struct, kind: int) -> None:
    fields = lexer.fields
    element = lexer.elements[lexer.depth & (_STACK_SIZE - 1)]
    parent = lexer.elements[(lexer.depth - 1) & (_STACK_SIZE - 1)]
    if kind == TEXT:
        name = hash_integers(kind, element.tag, element.first_value, lexer.in_comment)
        local_context = parent.first_value
    elif kind == _ATTRIBUTE_VALUE:
        name = hash_integers(kind, element.tag, element.attribute)
        local_context = element.first_value or parent.child_first_value
    elif kind == _IN_TAG:
        name = hash_integers(kind, element.tag, element.attribute)
        local_context = hash_integers(element.attributes, element.first_value)
    else:
        name = hash_integers(kind, element.tag, element.child, fields.kind)
        local_context = hash_integers(element.second_last_child, element.child_first_value)
    fields.kind = kind
    begin_field(fields, history, name, hash_integers(name, element.path), local_context)
    if kind == _END_TAG:
        reset_match(history.related_match, element.tag_start)


CODEC = ContextMixingCodec(_LEXER, _code_bytes)
