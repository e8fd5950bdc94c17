"""Contexts for any file: the last 1 to 6 bytes, words, and the previous line."""

from syntagma.compression.codecs.byte_model import (
    NOT_CODED,
    ContextMixingCodec,
    code_fast_path,
    code_slow_path,
)
from syntagma.compression.codecs.text.word_contexts import set_word_contexts
from syntagma.compression.entropy.match_model import predict_byte, reset_match
from syntagma.core.arrays import UInt8Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

_LEXER = define_struct(line_start=int, column=int, cell=int)
_NEWLINE, _TAB, _COMMA, _SEMICOLON = b"\n\t,;"


@tight_kernel
def _code_bytes(model: Struct, lexer: Struct, source: UInt8Array, end: int) -> None:
    history, byte_predictor = model.history, model.byte_predictor
    while history.length < end:
        byte_predictor.kind = 1 if history.word else 0
        byte_predictor.keys[0] = hash_integers(history.recent << 16)
        byte_predictor.keys[1] = hash_integers(history.recent << 40, 1)
        byte_predictor.expected = predict_byte(history, history.related_match)
        byte = code_fast_path(model, source[history.length])
        if byte == NOT_CODED:
            model.selector = history.recent & 255
            set_word_contexts(model, byte_predictor.kind, lexer.column, lexer.cell)
            byte = code_slow_path(model, source[history.length])
        _advance_lexer(history, lexer, byte)


@tight_kernel
def _advance_lexer(history: Struct, lexer: Struct, byte: int) -> None:
    lexer.cell = hash_integers(lexer.cell + byte)
    if byte == _NEWLINE:
        reset_match(history.aligned_match, lexer.line_start)
        lexer.line_start = history.length
        lexer.column = 0
        lexer.cell = 0
    elif byte in (_TAB, _COMMA, _SEMICOLON):
        lexer.column, lexer.cell = lexer.column + 1, 0


CODEC = ContextMixingCodec(_LEXER, _code_bytes)
