"""Range coding of one record with frozen counts, by back-off with fitted escape probabilities.

An item is coded by its dictionary index in the first context that has it. After the last escape,
its bytes are coded in the same way. Each function serves both directions.
"""

import numpy as np

from syntagma.compression.entropy.arithmetic_coder import (
    CODER,
    code_bit,
    code_interval,
    code_uniform,
    finish_message,
    is_exhausted,
    is_message_complete,
    peek_cumulative_count,
    start_message,
)
from syntagma.compression.interface import MAX_RECORD_BYTES
from syntagma.compression.tokeniser import FIELD
from syntagma.compression.unaligned import PADDING, are_equal, copy_bytes, hash_bytes, widen
from syntagma.core.arrays import UInt8Array
from syntagma.core.jit.kernels import inline_kernel, kernel, tight_kernel
from syntagma.core.jit.structs import Struct, define_struct
from syntagma.records.algorithms.byte_contexts import (
    BYTE_STATE,
    BYTE_SYMBOL_COUNT,
    END_OF_ITEM,
    END_OF_RECORD,
    FIRST_PARENT,
    REFERENCE,
    SHAPE,
    advance_byte,
    compute_byte_key,
    predict_symbol,
    start_item,
    start_record,
)
from syntagma.records.algorithms.items import (
    OTHER_FIELD,
    compute_key,
    find_item_ends,
    hash_words,
    name_field,
)
from syntagma.records.algorithms.tables import (
    BYTE_CHAIN,
    CONTEXTS,
    FIELDS,
    ITEM_CHAIN,
    ITEMS,
    MAX_LEVEL_COUNT,
    MAX_SLOT_COUNT,
    TABLES,
    UNUSED,
    look_up,
)

# A record that the model would expand is coded as uniform bytes, after a flag.
_RAW_PROBABILITY = 256
MAX_PAYLOAD_BYTES = MAX_RECORD_BYTES + MAX_RECORD_BYTES // 1000
_MAX_RECORD_ITEM_COUNT = 2 * MAX_RECORD_BYTES + 3
_ESCAPE = _DAMAGED = -1

# One thread's buffers. Pages that a record does not reach use no memory.
WORKSPACE = define_struct(
    byte_state=BYTE_STATE,
    # Of each slot's latest item in the record. Index -1, for no slot, is never written.
    hashes=(np.int32, MAX_SLOT_COUNT + 1),
    starts=(np.int32, MAX_SLOT_COUNT + 1),
    ends=(np.int32, MAX_SLOT_COUNT + 1),
    text=(np.uint8, MAX_RECORD_BYTES + PADDING),
    item_ends=(np.int32, _MAX_RECORD_ITEM_COUNT),
    fields=(FIELD, _MAX_RECORD_ITEM_COUNT),
    coder=CODER,
)


@kernel
def encode_record(table_bytes: UInt8Array, workspace_bytes: UInt8Array, length: int) -> int:
    """Encode `text[:length]` into the coder's stream, and return the payload's length."""
    tables, workspace = table_bytes.view(TABLES)[0], workspace_bytes.view(WORKSPACE)[0]
    coder, text = workspace.coder, workspace.text[:]
    item_count = find_item_ends(
        text, length, tables.syntax, workspace.fields[:], workspace.item_ends[:]
    )
    start_message(coder, widen(-1))
    code_bit(coder, widen(0), widen(_RAW_PROBABILITY))
    _code_items(tables, workspace, item_count)
    if coder.position > length + 1:
        start_message(coder, widen(-1))
        code_bit(coder, widen(1), widen(_RAW_PROBABILITY))
        _code_raw_bytes(workspace, length)
    size = finish_message(coder)
    if not tables.has_check:
        return size
    coder.stream[size] = _compute_check_byte(tables, coder, size)
    return size + 1


@kernel
def decode_record(table_bytes: UInt8Array, workspace_bytes: UInt8Array, size: int) -> int:
    """Decode the `size` bytes in the coder's stream into `text`. Return the length, or -1."""
    tables, workspace = table_bytes.view(TABLES)[0], workspace_bytes.view(WORKSPACE)[0]
    coder = workspace.coder
    if tables.has_check:
        size -= 1
        if size < 0 or coder.stream[size] != _compute_check_byte(tables, coder, size):
            return _DAMAGED
    start_message(coder, size)
    if code_bit(coder, widen(0), widen(_RAW_PROBABILITY)):
        length = _code_raw_bytes(workspace, widen(0))
    else:
        length = _code_items(tables, workspace, widen(0))
    return length if is_message_complete(coder) else _DAMAGED


@tight_kernel
def _compute_check_byte(tables: Struct, coder: Struct, size: int) -> int:
    """Pearson's hash, which changes whenever exactly one byte does."""
    state = tables.check_table[0]
    for position in range(size):
        state = tables.check_table[state ^ coder.stream[position]]
    return int(state)


@tight_kernel
def _code_raw_bytes(workspace: Struct, length: int) -> int:
    for position in range(MAX_RECORD_BYTES + 1):
        symbol = END_OF_ITEM if position == length else widen(workspace.text[position])
        symbol = code_uniform(workspace.coder, symbol, widen(END_OF_ITEM + 1))
        if symbol == END_OF_ITEM or is_exhausted(workspace.coder):
            return position
        workspace.text[position] = symbol
    return _DAMAGED


@tight_kernel
def _code_items(tables: Struct, workspace: Struct, item_count: int) -> int:
    """Code a record's items, and return its length."""
    coder, text = workspace.coder, workspace.text
    for slot in range(tables.slot_count):
        workspace.hashes[slot] = workspace.starts[slot] = workspace.ends[slot] = 0
    if tables.has_repeats:
        start_record(workspace.byte_state, widen(0))
    start = slot = name = field_index = 0
    for index in range(_MAX_RECORD_ITEM_COUNT):
        item_id, end, is_last = _ESCAPE, 0, 0
        if not coder.decoding:
            end, is_last = widen(workspace.item_ends[index]), widen(index == item_count - 1)
            item_id = _find_item(tables, workspace, slot, start, end, is_last)
        item_id = _code_item_id(tables, workspace, slot, item_id)
        if item_id >= tables.item_count:
            return _DAMAGED
        if item_id == _ESCAPE:
            end, is_last = _code_bytes(tables, workspace, slot, start, end, is_last)
            if end == _DAMAGED:
                return _DAMAGED
            workspace.hashes[slot] = hash_bytes(text, start, end - start, is_last)
            words = 0 if slot % 2 else hash_words(text, start, end)
        else:
            item = tables.items[item_id]
            end, is_last, words = start + item.length, widen(item.is_last), widen(item.words)
            if end > MAX_RECORD_BYTES:
                return _DAMAGED
            if coder.decoding:
                copy_bytes(tables.item_text, item.start, item.length, text, start)
            workspace.hashes[slot] = item.hash
        if is_last or (coder.decoding and is_exhausted(coder)):
            return end
        workspace.starts[slot], workspace.ends[slot], start = start, end, end
        if slot % 2:
            slot -= 1
        else:
            name, field_index = name_field(tables.syntax, index == 0, words, name, field_index)
            field = look_up(tables, FIELDS, compute_key(0, name, field_index))
            slot = 2 * max(field, OTHER_FIELD) + 1
    return _DAMAGED


@inline_kernel
def _find_item(
    tables: Struct, workspace: Struct, slot: int, start: int, end: int, is_last: int
) -> int:
    item_hash = hash_bytes(workspace.text, start, end - start, is_last)
    item_id = look_up(tables, ITEMS, compute_key(0, slot, item_hash))
    if item_id < 0:
        return _ESCAPE
    item = tables.items[item_id]
    if item.length != end - start or item.is_last != is_last:
        return _ESCAPE
    is_equal = are_equal(tables.item_text, item.start, workspace.text, start, end - start)
    return item_id if is_equal else _ESCAPE


@inline_kernel
def _code_item_id(tables: Struct, workspace: Struct, slot: int, item_id: int) -> int:
    for level in range(MAX_LEVEL_COUNT):
        first, second = tables.parents[slot, level, 0], tables.parents[slot, level, 1]
        if first == UNUSED:
            break
        key = compute_key(
            1 + slot * MAX_LEVEL_COUNT + level, workspace.hashes[first], workspace.hashes[second]
        )
        symbol = _code_in_context(tables, workspace.coder, key, slot, ITEM_CHAIN, level, item_id)
        if symbol != _ESCAPE:
            return symbol
    return _ESCAPE


@tight_kernel
def _code_bytes(
    tables: Struct, workspace: Struct, slot: int, start: int, end: int, is_last: int
) -> tuple[int, int]:
    """Code an item byte by byte. Return its end, and whether it ends the record."""
    coder, state, text = workspace.coder, workspace.byte_state, workspace.text
    reference = tables.references[slot]
    start_item(state, start, workspace.starts[reference], workspace.ends[reference])
    for position in range(start, MAX_RECORD_BYTES + 1):
        expected = END_OF_ITEM + is_last if position == end else widen(text[position])
        symbol = _ESCAPE
        for level in range(MAX_LEVEL_COUNT):
            kind = widen(tables.byte_kinds[slot, level])
            if kind == UNUSED or symbol != _ESCAPE:
                break
            if not REFERENCE <= kind < FIRST_PARENT:
                key = compute_byte_key(state, slot, kind if kind < REFERENCE else SHAPE)
                if kind >= FIRST_PARENT:
                    key = compute_key(kind, key, workspace.hashes[kind - FIRST_PARENT])
                symbol = _code_in_context(tables, coder, key, slot, BYTE_CHAIN, level, expected)
                continue
            predicted, bucket = predict_symbol(state, text, kind)
            probability = widen(tables.escape_probabilities[slot, BYTE_CHAIN, level, bucket])
            if predicted >= 0 and not code_bit(coder, widen(predicted != expected), probability):
                symbol = predicted
        if symbol == _ESCAPE:
            symbol = code_uniform(coder, expected, widen(BYTE_SYMBOL_COUNT))
        if symbol >= END_OF_ITEM or (coder.decoding and is_exhausted(coder)):
            return position, widen(symbol == END_OF_RECORD)
        text[position] = symbol
        advance_byte(state, text)
    return _DAMAGED, 0


@inline_kernel
def _code_in_context(
    tables: Struct, coder: Struct, key: int, slot: int, chain: int, level: int, symbol: int
) -> int:
    """Code `symbol` or an escape. A context that the model lacks escapes at no cost."""
    index, entries = look_up(tables, CONTEXTS, key), tables.entries
    if index < 0:
        return _ESCAPE
    header = entries[index]
    total, bucket, size = widen(header.cumulative), header.symbol, widen(header.count)
    index += 1
    if not coder.decoding:
        while size > 1:
            half = size >> 1
            index += half if entries[np.uint64(index + half)].symbol <= symbol else 0
            size -= half
    probability = widen(tables.escape_probabilities[slot, chain, level, bucket])
    if code_bit(coder, widen(entries[index].symbol != symbol), probability):
        return _ESCAPE
    if size > 1:
        count = peek_cumulative_count(coder, total)
        while size > 1:
            half = size >> 1
            index += half if entries[np.uint64(index + half)].cumulative <= count else 0
            size -= half
    entry = entries[index]
    if entry.count < total:
        code_interval(coder, widen(entry.cumulative), widen(entry.count), total)
    return int(entry.symbol)
