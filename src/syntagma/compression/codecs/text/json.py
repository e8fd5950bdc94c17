"""Contexts for JSON and JSON Lines: the key, the path to it, and the keys and values before it."""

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
from syntagma.compression.entropy.match_model import is_word_byte
from syntagma.core.arrays import UInt8Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

_BEFORE_KEY, _KEY, _BEFORE_VALUE, _AFTER_VALUE = range(MARKUP, MARKUP + 4)
_STACK_SIZE = 64
_MAX_ITEM_INDEX = 16
_QUOTE, _BACKSLASH, _COMMA, _NEWLINE = b'"\\,\n'
_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_ARRAY, _CLOSE_ARRAY = b"{}[]"

# One open object or array. `key` is an object's last key, or the key of the array itself, and
# `keys` is a hash of all keys so far.
_LEVEL = define_struct(
    is_array=int, path=int, name=int, key=int, keys=int, item_count=int, in_array=int
)
_LEXER = define_struct(fields=FIELDS, is_escaped=int, depth=int, levels=(_LEVEL, _STACK_SIZE))


@tight_kernel
def _code_bytes(model: Struct, lexer: Struct, source: UInt8Array, end: int) -> None:
    history = model.history
    while history.length < end:
        if not history.length:
            _begin_field(history, lexer, _BEFORE_VALUE)
        set_prediction_keys(model, lexer.fields)
        byte = code_fast_path(model, source[history.length])
        if byte == NOT_CODED:
            set_field_contexts(model, lexer.fields)
            byte = code_slow_path(model, source[history.length])
        _advance_lexer(history, lexer, byte)


@tight_kernel
def _advance_lexer(history: Struct, lexer: Struct, byte: int) -> None:
    fields = lexer.fields
    level = lexer.levels[lexer.depth & (_STACK_SIZE - 1)]
    kind = fields.kind
    if kind in (TEXT, _KEY):
        is_end = byte == _NEWLINE or (byte == _QUOTE and not lexer.is_escaped)
        lexer.is_escaped = byte == _BACKSLASH and not lexer.is_escaped
        if not is_end:
            extend_field(fields, history, byte)
        elif kind == _KEY:
            level.key = fields.prefix
            level.keys = hash_integers(level.keys, fields.prefix)
            _begin_field(history, lexer, _BEFORE_VALUE)
        else:
            end_value(fields, history)
            _begin_field(history, lexer, _AFTER_VALUE)
    elif kind == NUMBER and _is_literal(byte):
        extend_field(fields, history, byte)
    else:
        if kind == NUMBER:
            end_value(fields, history)
            _begin_field(history, lexer, _AFTER_VALUE)
        _read_delimiter(history, lexer, byte)


@tight_kernel
def _is_literal(byte: int) -> bool:
    return 48 <= byte <= 57 or 97 <= byte | 32 <= 122 or byte in (43, 45, 46)


@tight_kernel
def _read_delimiter(history: Struct, lexer: Struct, byte: int) -> None:
    fields = lexer.fields
    level = lexer.levels[lexer.depth & (_STACK_SIZE - 1)]
    # A quote directly after a letter closes a string: the block began inside one.
    if byte == _QUOTE and not is_word_byte(history.recent >> 8 & 255):
        _begin_field(history, lexer, _KEY if fields.kind == _BEFORE_KEY else TEXT)
    elif byte == _COMMA:
        level.item_count += 1
        _begin_field(history, lexer, _BEFORE_VALUE if level.is_array else _BEFORE_KEY)
    elif byte in (_OPEN_OBJECT, _OPEN_ARRAY):
        lexer.depth += 1
        inner = lexer.levels[lexer.depth & (_STACK_SIZE - 1)]
        inner.is_array, inner.in_array = byte == _OPEN_ARRAY, level.is_array or lexer.depth == 1
        inner.path = hash_integers(level.path, level.key, byte)
        inner.name = level.key
        inner.key = level.key
        inner.keys = 0
        inner.item_count = 0
        _begin_field(history, lexer, _BEFORE_VALUE if inner.is_array else _BEFORE_KEY)
    elif byte in (_CLOSE_OBJECT, _CLOSE_ARRAY):
        lexer.depth = max(lexer.depth - 1, 0)
        _begin_field(history, lexer, _AFTER_VALUE)
    elif _is_literal(byte):
        _begin_field(history, lexer, NUMBER)
        extend_field(fields, history, byte)
    else:
        extend_field(fields, history, byte)


@tight_kernel
def _begin_field(history: Struct, lexer: Struct, kind: int) -> None:
    fields = lexer.fields
    level = lexer.levels[lexer.depth & (_STACK_SIZE - 1)]
    # Nested arrays are usually table rows, whose item indices act as keys.
    item_index = min(level.item_count, _MAX_ITEM_INDEX) if level.is_array and level.in_array else 0
    name = hash_integers(
        kind, level.key, level.is_array, item_index, lexer.depth if kind >= MARKUP else 0
    )
    local_context = min(level.item_count, _MAX_ITEM_INDEX) if level.is_array else level.keys
    fields.kind = kind
    begin_field(fields, history, name, hash_integers(name, level.path), local_context)


CODEC = ContextMixingCodec(_LEXER, _code_bytes)
