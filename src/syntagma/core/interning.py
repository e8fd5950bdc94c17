"""String interning: codes for the spans of a UTF-8 buffer, without a Python string per span.

The hash table uses open addressing with linear probing, at a load factor of at most one half.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array, UInt8Array
from syntagma.core.jit.kernels import tight_kernel

_EMPTY_SLOT = -1
_MIN_SLOT_COUNT = 1 << 12
_FNV_PRIME = np.uint64(0x100000001B3)


class _StringTable(NamedTuple):
    """String `code` is `pool[offsets[code]:offsets[code + 1]]`; `slots` maps hashes to codes."""

    slots: Int32Array
    pool: UInt8Array
    offsets: Int64Array


class Interner:
    """Assigns codes to strings in order of first occurrence, across any number of buffers."""

    def __init__(self) -> None:
        self._table = _StringTable(
            slots=np.empty(0, np.int32), pool=np.empty(0, np.uint8), offsets=np.zeros(1, np.int64)
        )
        self.string_count = 0

    def encode_spans(self, data: bytes, starts: Int32Array, ends: Int32Array) -> Int32Array:
        """Return the code of each span `data[start:end]`, adding the new strings."""
        text = np.frombuffer(data, np.uint8)
        codes = np.empty(len(starts), np.int32)
        self._reserve_pool(int(ends.sum() - starts.sum()))
        next_span = 0
        while next_span < len(starts):
            if 2 * self.string_count == len(self._table.slots):
                self._grow_table()
            next_span, self.string_count = _insert_spans(
                text, starts, ends, self._table, codes, next_span, self.string_count
            )
        return codes

    def get_strings(self, first_code: int = 0) -> list[str]:
        """Return the distinct strings in order of their codes, starting at `first_code`."""
        offsets = self._table.offsets[first_code : self.string_count + 1]
        data = self._table.pool[offsets[0] : offsets[-1]].tobytes()
        spans = pairwise((offsets - offsets[0]).tolist())
        return [data[start:end].decode() for start, end in spans]

    def _reserve_pool(self, extra_bytes: int) -> None:
        used_bytes = self._table.offsets[self.string_count]
        if used_bytes + extra_bytes > len(self._table.pool):
            pool = np.empty(2 * used_bytes + extra_bytes, np.uint8)
            pool[:used_bytes] = self._table.pool[:used_bytes]
            self._table = self._table._replace(pool=pool)

    def _grow_table(self) -> None:
        slot_count = max(_MIN_SLOT_COUNT, 8 * self.string_count)
        slots = np.full(slot_count, _EMPTY_SLOT, np.int32)
        offsets = np.empty(slot_count // 2 + 1, np.int64)
        offsets[: self.string_count + 1] = self._table.offsets
        self._table = _StringTable(slots, self._table.pool, offsets)
        if self.string_count:  # Otherwise a small input would compile this for nothing.
            _rehash_strings(self._table, self.string_count)


def intern_spans(data: bytes, starts: Int32Array, ends: Int32Array) -> tuple[list[str], Int32Array]:
    """Return the distinct spans `data[start:end]` in order of first occurrence, and their codes."""
    interner = Interner()
    codes = interner.encode_spans(data, starts, ends)
    return interner.get_strings(), codes


@tight_kernel
def _rehash_strings(table: _StringTable, string_count: int) -> None:
    slots, pool, offsets = table
    for code in range(string_count):
        slot = _hash_bytes(pool[offsets[code] : offsets[code + 1]]) & (len(slots) - 1)
        while slots[slot] != _EMPTY_SLOT:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = code


@tight_kernel
def _insert_spans(
    text: UInt8Array,
    starts: Int32Array,
    ends: Int32Array,
    table: _StringTable,
    codes: Int32Array,
    span: int,
    string_count: int,
) -> tuple[int, int]:
    """Fill `codes` from index `span` until the table is half full; return both counters."""
    slots, pool, offsets = table
    while span < len(starts) and 2 * string_count < len(slots):
        key = text[starts[span] : ends[span]]
        slot = _hash_bytes(key) & (len(slots) - 1)
        while slots[slot] != _EMPTY_SLOT:
            start, end = offsets[slots[slot]], offsets[slots[slot] + 1]
            if end - start == len(key) and _matches_at(key, pool, start):
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] == _EMPTY_SLOT:
            for offset, byte in enumerate(key):
                pool[offsets[string_count] + offset] = byte
            offsets[string_count + 1] = offsets[string_count] + len(key)
            slots[slot] = string_count
            string_count += 1
        codes[span] = slots[slot]
        span += 1
    return span, string_count


@tight_kernel
def _hash_bytes(key: UInt8Array) -> np.int64:
    """Compute FNV-1a, and fold the high bits into the low bits that select a slot."""
    value = np.uint64(0)
    for byte in key:
        value = (value ^ np.uint64(byte)) * _FNV_PRIME
    return np.int64(value ^ (value >> np.uint64(32)))


@tight_kernel
def _matches_at(key: UInt8Array, pool: UInt8Array, start: int) -> bool:
    differing_bits = 0
    for offset, byte in enumerate(key):
        differing_bits |= byte ^ pool[np.uint64(start + offset)]
    return differing_bits == 0
