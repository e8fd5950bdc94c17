"""The contexts and predictions for the bytes of an item that is not in the dictionary."""

import numpy as np

from syntagma.compression.unaligned import multiply_add, widen
from syntagma.core.arrays import Int64Array, StructArray, UInt8Array
from syntagma.core.jit.kernels import inline_kernel, tight_kernel
from syntagma.core.jit.structs import Struct, allocate_struct, define_struct
from syntagma.records.algorithms.items import compute_key

# The symbols after the 256 bytes.
END_OF_ITEM, END_OF_RECORD, BYTE_SYMBOL_COUNT = range(256, 259)
BUCKET_COUNT = 32

# Contexts have tables of counts. `ORDER_0` to `ORDER_6` are that many bytes of the item.
ORDER_0, ORDER_6 = 0, 6
PREFIX, POSITION, POSITION_AND_BYTE, SHAPE = range(7, 11)
# Predictors name one symbol: the next of a reference field, or of a repeat within the record.
REFERENCE, REPEAT = range(11, 13)
# This plus a slot is a context too: `SHAPE` together with that slot's latest item.
FIRST_PARENT = 13

_REPEAT_SLOT_COUNT = 1 << 9
_MIN_REPEAT_LENGTH = 3
_MAX_INDEXED_BYTES = 1 << 10

BYTE_STATE = define_struct(
    start=int,
    position=int,
    history=int,
    prefix_hash=int,
    # A hash of the prefix in which all digits are equal.
    shape_hash=int,
    # The rest of the reference field. Its position is past its end once the item differs from it.
    reference_position=int,
    reference_end=int,
    # `repeat_position` is 0 without a repeat. `repeats` has the positions below `indexed_end`.
    repeat_position=int,
    repeat_length=int,
    indexed_end=int,
    repeats=(np.int32, _REPEAT_SLOT_COUNT),
)


@tight_kernel
def start_item(state: Struct, start: int, reference_start: int, reference_end: int) -> None:
    state.start = state.position = start
    state.history = state.prefix_hash = state.shape_hash = 0
    state.repeat_position = state.repeat_length = 0
    state.reference_position, state.reference_end = reference_start, reference_end


@tight_kernel
def start_record(state: Struct, start: int) -> None:
    state.indexed_end = start + _MIN_REPEAT_LENGTH
    for slot in range(_REPEAT_SLOT_COUNT):
        state.repeats[slot] = 0


@inline_kernel
def compute_byte_key(state: Struct, slot: int, kind: int) -> int:
    if kind <= ORDER_6:
        context = state.history & ((1 << 8 * kind) - 1)
    elif kind == PREFIX:
        context = state.prefix_hash
    elif kind == SHAPE:
        context = state.shape_hash
    else:
        context = (state.position - state.start) << 8
        context |= state.history & 255 if kind == POSITION_AND_BYTE else 0
    return compute_key(-1 - slot, kind, context)


@inline_kernel
def predict_symbol(state: Struct, text: UInt8Array, kind: int) -> tuple[int, int]:
    """Return a predictor's symbol, or -1 if it has none, and its confidence bucket."""
    if kind == REFERENCE:
        bucket = min(state.position - state.start, BUCKET_COUNT - 1)
        if state.reference_position < state.reference_end:
            return widen(text[state.reference_position]), bucket
        return END_OF_ITEM if state.reference_position == state.reference_end else -1, bucket
    if not state.repeat_position and state.position - state.start >= _MIN_REPEAT_LENGTH:
        for end in range(
            max(state.indexed_end, state.position - _MAX_INDEXED_BYTES), state.position
        ):
            state.repeats[_hash_trigram(text, end)] = end
        state.indexed_end = state.position
        end = state.repeats[_hash_trigram(text, state.position)]
        if end and text[end - 1] == text[state.position - 1]:
            state.repeat_position = end
    if not state.repeat_position:
        return -1, 0
    symbol = widen(text[state.repeat_position])
    # A word is more likely to continue than a separator is to repeat.
    return symbol, 2 * min(state.repeat_length, 15) + (symbol >= 48)


@tight_kernel
def _hash_trigram(text: UInt8Array, end: int) -> int:
    trigram = widen(text[end - 3]) << 16 | widen(text[end - 2]) << 8 | widen(text[end - 1])
    return int(trigram * 0x9E3779B1 >> 23) & (_REPEAT_SLOT_COUNT - 1)


@inline_kernel
def advance_byte(state: Struct, text: UInt8Array) -> None:
    """Move past the byte at the current position."""
    byte = widen(text[state.position])
    state.position += 1
    state.history = state.history << 8 | byte
    state.prefix_hash = multiply_add(state.prefix_hash, 1_000_003, byte + 1)
    state.shape_hash = multiply_add(
        state.shape_hash, 1_000_003, 1 + (48 if 48 <= byte < 58 else byte)
    )
    if state.reference_position < state.reference_end and text[state.reference_position] == byte:
        state.reference_position += 1
    else:
        state.reference_position = state.reference_end + 1
    if state.repeat_position and text[state.repeat_position] == byte:
        state.repeat_position += 1
        state.repeat_length += 1
    else:
        state.repeat_position = state.repeat_length = 0


def list_byte_events(
    text: UInt8Array, offsets: Int64Array, items: StructArray, references: Int64Array, slot: int
) -> tuple[Int64Array, Int64Array]:
    """Return the symbols that spell `items`, and a row of their contexts for each basic kind.

    A context is a key or, for a predictor, its symbol times `BUCKET_COUNT` plus its bucket.
    `references` has the start and the end of each item's reference field.
    """
    symbols = np.empty(items["length"].sum() + len(items), np.int64)
    contexts = np.empty((FIRST_PARENT, len(symbols)), np.int64)
    state = allocate_struct(BYTE_STATE)
    _fill_byte_events(state, text, offsets, items, references, slot, symbols, contexts)
    return symbols, contexts


@tight_kernel
def _fill_byte_events(
    state: Struct,
    text: UInt8Array,
    offsets: Int64Array,
    items: StructArray,
    references: Int64Array,
    slot: int,
    symbols: Int64Array,
    contexts: Int64Array,
) -> None:
    event = 0
    for index in range(len(items)):
        item = items[index]
        start_record(state, offsets[item.record])
        start_item(state, item.start, references[0, index], references[1, index])
        for offset in range(item.length + 1):
            for kind in range(REFERENCE):
                contexts[kind, event] = compute_byte_key(state, slot, kind)
            for kind in range(REFERENCE, FIRST_PARENT):
                symbol, bucket = predict_symbol(state, text, kind)
                contexts[kind, event] = symbol * BUCKET_COUNT + bucket
            is_end = offset == item.length
            symbols[event] = END_OF_ITEM + item.is_last if is_end else text[item.start + offset]
            advance_byte(state, text)
            event += 1
