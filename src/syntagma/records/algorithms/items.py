"""A record as items: literals and values alternate, and the first and the last are literals.

Each item has a slot. A field's slots are a pair: the literal after it is even, and its value odd.
The field is named by the words of the literal before it, so the decoder needs no tokeniser.
"""

import numpy as np

from syntagma.compression.tokeniser import FIELD, JSON, LOG, split_fields
from syntagma.compression.unaligned import PADDING, finish_hash, hash_bytes, multiply_add, widen
from syntagma.core.arrays import Int32Array, Int64Array, StructArray, UInt8Array
from syntagma.core.jit.kernels import kernel, tight_kernel

# The field whose literal starts a record, and the one for all that were rare in training.
START_FIELD, OTHER_FIELD, FIRST_FIELD = range(3)
_KEY_MASK = (1 << 31) - 1

ITEM = np.dtype(
    [(name, np.int64) for name in ("start", "length", "is_last", "hash", "field_key", "record")]
)

_IS_WORD_BYTE = np.array([byte > 127 or chr(byte).isalnum() for byte in range(256)])
_MAX_ARRAY_INDEX = 2


@tight_kernel
def compute_key(kind: int, first: int, second: int) -> int:
    """Return a 31-bit hash. The coder waits for it at every symbol, so it has only two rounds."""
    state = multiply_add(first, 0x5851F42D4C957F2D, multiply_add(kind, 0x1B03738712FAD5C9, 0))
    return finish_hash(multiply_add(second, 0x369DEA0F31A53F85, state))


@kernel
def compute_keys(kind: int, first: Int64Array, second: Int64Array) -> Int64Array:
    keys = np.empty(len(first), np.int64)
    for index in range(len(first)):
        keys[index] = compute_key(kind, first[index], second[index])
    return keys


@kernel
def find_item_ends(
    text: UInt8Array, length: int, syntax: int, fields: StructArray, ends: Int32Array
) -> int:
    """Write the end of each item of the record `text[:length]`, and return their count."""
    count = 0
    for index in range(split_fields(text, widen(0), length, syntax, fields)):
        if fields[index].key:
            ends[count], ends[count + 1] = fields[index].start, fields[index].end
            count += 2
    ends[count] = length
    return count + 1


@tight_kernel
def hash_words(text: UInt8Array, start: int, end: int) -> int:
    """Return a hash of a literal's letters and digits, which is 0 if it has none."""
    state = 0
    for position in range(start, end):
        if _IS_WORD_BYTE[text[position]]:
            state = (state * 1_000_003 + text[position]) & _KEY_MASK
    return state


@tight_kernel
def name_field(syntax: int, is_first: bool, words: int, name: int, index: int) -> tuple[int, int]:
    """Return the next field's name and its index since that name, after a literal's `words`."""
    # A log line may start with a month or a weekday.
    if words and not (is_first and syntax == LOG):
        return words, 0
    return name, min(index + 1, _MAX_ARRAY_INDEX) if name and syntax == JSON else index + 1


def list_items(text: UInt8Array, offsets: Int64Array, syntax: int) -> StructArray:
    """Return the items of the records that `offsets` delimit in `text`."""
    capacity = 2 * int(np.diff(offsets).max()) + PADDING
    items = np.empty(2 * offsets[-1] + 3 * len(offsets), ITEM)
    buffers = np.empty(capacity, FIELD), np.empty(capacity, np.int32)
    return items[: _fill_items(text, offsets, syntax, *buffers, items)]


@kernel
def _fill_items(
    text: UInt8Array,
    offsets: Int64Array,
    syntax: int,
    fields: StructArray,
    ends: Int32Array,
    items: StructArray,
) -> int:
    count = 0
    for record in range(len(offsets) - 1):
        start = record_start = offsets[record]
        item_count = find_item_ends(text[start:], offsets[record + 1] - start, syntax, fields, ends)
        name, field_index, field_key = 0, 0, -1
        for index in range(item_count):
            item, end = items[count], record_start + ends[index]
            item.start, item.length, item.is_last = start, end - start, index == item_count - 1
            item.hash = hash_bytes(text, start, end - start, item.is_last)
            item.field_key, item.record = field_key, record
            if index % 2 == 0:
                words = hash_words(text, start, end)
                name, field_index = name_field(syntax, index == 0, words, name, field_index)
                field_key = compute_key(0, name, field_index)
            start = end
            count += 1
    return count
