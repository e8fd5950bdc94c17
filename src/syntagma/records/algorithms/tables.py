"""A compressor's parameters, and the hash tables that the coder reads them from."""

import hashlib
from typing import NamedTuple

import numpy as np

from syntagma.compression.unaligned import PADDING, get_bit_length, hash_bytes
from syntagma.core.arrays import Int32Array, Int64Array, UInt8Array
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.core.jit.structs import Struct, allocate_struct_bytes, define_struct
from syntagma.core.ragged import compute_offsets
from syntagma.records.algorithms.byte_contexts import BUCKET_COUNT, REPEAT
from syntagma.records.algorithms.items import FIRST_FIELD, compute_key, hash_words

MAX_SLOT_COUNT = 1 << 10
MAX_LEVEL_COUNT = 5
MAX_ITEM_COUNT = 1 << 15
MAX_DICTIONARY_BYTES = 1 << 19
MAX_ENTRY_COUNT = 1 << 18
MAX_COUNT = (1 << 16) - 1
# In `parents` and `byte_kinds`: no parent or reference, and no further level.
NONE, UNUSED = -1, -2
# The two back-off chains of a slot.
ITEM_CHAIN, BYTE_CHAIN = range(2)


class Parameters(NamedTuple):
    """The arrays of a model file. A level is one context of a slot's back-off chain."""

    field_keys: Int32Array
    # By slot and level: the two slots whose latest items are the context.
    parents: Int32Array
    byte_kinds: Int32Array
    references: Int32Array
    # By slot, chain, level and bucket, in 65,536ths.
    escape_probabilities: np.ndarray
    item_slots: np.ndarray
    item_lengths: Int32Array
    item_is_last: UInt8Array
    item_text: UInt8Array
    # Each context has `context_sizes` entries, in the order of their symbols.
    context_keys: Int32Array
    context_sizes: np.ndarray
    symbols: np.ndarray
    counts: np.ndarray
    # A permutation of the bytes, or nothing if payloads have no check byte.
    check_table: UInt8Array

    def compute_digest(self, size: int) -> bytes:
        return hashlib.shake_128(b"".join(array.tobytes() for array in self)).digest(size)


_ITEM = np.dtype(
    [(name, np.int32) for name in ("start", "length", "slot", "is_last", "hash", "words")]
)
# A context's entries follow a header, so that one cache line has both. The header's fields hold
# the total count, the bucket and the number of entries.
_ENTRY = np.dtype([("cumulative", np.uint32), ("symbol", np.uint16), ("count", np.uint16)])
_INDEX_SIZE = 1 << 20
TABLES = define_struct(
    syntax=int,
    slot_count=int,
    item_count=int,
    has_check=int,
    has_repeats=int,
    index_mask=int,
    check_table=(np.uint8, 256),
    parents=(np.int16, (MAX_SLOT_COUNT, MAX_LEVEL_COUNT, 2)),
    byte_kinds=(np.int16, (MAX_SLOT_COUNT, MAX_LEVEL_COUNT)),
    references=(np.int16, MAX_SLOT_COUNT),
    escape_probabilities=(np.uint16, (MAX_SLOT_COUNT, 2, MAX_LEVEL_COUNT, BUCKET_COUNT)),
    items=(_ITEM, MAX_ITEM_COUNT),
    item_text=(np.uint8, MAX_DICTIONARY_BYTES + PADDING),
    entries=(_ENTRY, 2 * MAX_ENTRY_COUNT),
    # Open addressing. A cell has a namespace, a key, and 1 more than a field, item or header.
    index=(np.int64, _INDEX_SIZE),
)
FIELDS, ITEMS, CONTEXTS = range(3)
_VALUE_BITS = 24


def build_tables(parameters: Parameters, syntax: int) -> UInt8Array:
    """Return the bytes of a `TABLES` struct."""
    table_bytes = allocate_struct_bytes(TABLES)
    tables = table_bytes.view(TABLES, np.recarray)[0]
    tables.syntax, tables.slot_count = syntax, len(parameters.references)
    tables.item_count, tables.has_check = len(parameters.item_slots), len(parameters.check_table)
    tables.has_repeats = (parameters.byte_kinds == REPEAT).any()
    for name in (
        "check_table", "parents", "byte_kinds", "references", "escape_probabilities", "item_text",
    ):  # fmt: skip
        array = getattr(parameters, name)
        tables[name][: len(array)] = array

    items = tables["items"][: tables.item_count]
    items["start"] = compute_offsets(parameters.item_lengths.astype(np.int64))[:-1]
    items["length"], items["slot"] = parameters.item_lengths, parameters.item_slots
    items["is_last"] = parameters.item_is_last

    sizes = parameters.context_sizes.astype(np.int64)
    offsets, cumulative = (
        compute_offsets(sizes),
        compute_offsets(parameters.counts.astype(np.int64)),
    )
    headers, entries = np.empty(len(sizes), _ENTRY), np.empty(offsets[-1], _ENTRY)
    totals = np.diff(cumulative[offsets])
    headers["cumulative"], headers["count"] = totals, sizes
    headers["symbol"] = compute_buckets(totals, sizes)
    entries["cumulative"] = cumulative[:-1] - np.repeat(cumulative[offsets[:-1]], sizes)
    entries["symbol"], entries["count"] = parameters.symbols, parameters.counts
    tables["entries"][: len(headers) + len(entries)] = np.insert(entries, offsets[:-1], headers)

    key_count = len(parameters.field_keys) + len(items) + len(headers)
    tables.index_mask = (2 << key_count.bit_length()) - 1
    _fill_index(tables, parameters.field_keys, parameters.context_keys)
    return table_bytes


@kernel
def compute_buckets(totals: Int64Array, sizes: Int64Array) -> Int64Array:
    """Group contexts whose escapes are alike: by mean count, and by number of symbols."""
    buckets = np.empty(len(totals), np.int64)
    for index in range(len(totals)):
        mean_class = min(get_bit_length(2 * totals[index] // sizes[index]) - 2, 7)
        buckets[index] = 4 * mean_class + min(get_bit_length(sizes[index] - 1) + 1 >> 1, 3)
    return buckets


@tight_kernel
def _find_cell(tables: Struct, namespace: int, key: int) -> int:
    cell = key & tables.index_mask
    while tables.index[cell] and tables.index[cell] >> _VALUE_BITS != namespace << 31 | key:
        cell = (cell + 1) & tables.index_mask
    return int(cell)


@tight_kernel
def look_up(tables: Struct, namespace: int, key: int) -> int:
    """Return the field, item or context header that has `key`, or -1."""
    return int(tables.index[_find_cell(tables, namespace, key)] & ((1 << _VALUE_BITS) - 1)) - 1


@tight_kernel
def _insert(tables: Struct, namespace: int, key: int, value: int) -> None:
    tables.index[_find_cell(tables, namespace, key)] = (
        ((namespace << 31 | key) << _VALUE_BITS) + value + 1
    )


@tight_kernel
def _fill_index(tables: Struct, field_keys: Int32Array, context_keys: Int32Array) -> None:
    for index in range(len(field_keys)):
        _insert(tables, FIELDS, field_keys[index], FIRST_FIELD + index)
    header = 0
    for key in context_keys:
        _insert(tables, CONTEXTS, key, header)
        header += 1 + tables.entries[header].count
    for index in range(tables.item_count):
        item = tables.items[index]
        item.hash = hash_bytes(tables.item_text, item.start, item.length, item.is_last)
        item.words = hash_words(tables.item_text, item.start, item.start + item.length)
        _insert(tables, ITEMS, compute_key(0, item.slot, item.hash), index)
