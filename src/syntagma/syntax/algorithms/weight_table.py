"""Rows of 8-bit weights in a dynamic perfect hash table (hash and displace; Pagh 1999).

A key's low bits select a bucket. Its high bits, XOR the bucket's displacement, select a slot, which
holds both the weights and the key. A lookup therefore has no branch, and reads one row.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syntagma.core.arrays import (
    CACHE_LINE_BYTES,
    Int16Array,
    Int32Array,
    Int64Array,
    allocate_aligned,
)
from syntagma.core.jit.intrinsics import intrinsic, prefetch
from syntagma.core.jit.kernels import inline_kernel, tight_kernel
from syntagma.core.model_state import check_integrity

# The slot, and the feature index, of a key that is not in the table. Its weights are always 0.
ABSENT = 0

_SHORT_VECTOR, _LONG_VECTOR = 8, 32
_KEY_BYTES = 4
# A table has at least this many slots and half as many buckets. The bits that select the two then
# cover the whole key, so the keys of a bucket never compete for a slot.
_DISPLACEMENT_COUNT = 1 << 16
# Marks the slot `ABSENT` as occupied. No feature has this key.
_RESERVED_KEY = -2


class Table(NamedTuple):
    """`words` views `rows` as int32: the last word of a row is its key, or 0 if it is empty."""

    displacements: NDArray[np.uint16]
    rows: NDArray[np.int8]
    words: Int32Array
    shift: int


class Features(NamedTuple):
    """The keys of a table in order of insertion, from index 1, and a linked list for each bucket.

    `size` has one element, so that kernels can increment it.
    """

    keys: Int32Array
    next_in_bucket: Int32Array
    first_in_bucket: Int32Array
    by_slot: Int32Array
    size: Int64Array


def build_table(
    keys: Int32Array, weights: NDArray[np.int8], capacity: int
) -> tuple[Table, Features]:
    """Build a table for up to `capacity` keys, in which `keys` have the rows of `weights`."""
    # At a load factor of one half, about one table in a million has a bucket that fits nowhere.
    for scale in (1, 2):
        table, features = _allocate_table(weights.shape[1], scale * capacity)
        if _insert_rows(table, features, keys, weights):
            break
    check_integrity(features.size[0] == len(keys), "its feature keys are repeated or collide")
    return table, features


def look_up_rows(table: Table, keys: Int32Array, label_count: int) -> NDArray[np.int8]:
    """Return the weights of each key."""
    slots = np.empty_like(keys)
    compute_scores(table, keys, slots, np.empty(get_score_width(label_count), np.int16))
    is_stored = table.words.reshape(len(table.rows), -1)[slots, -1] == keys
    return table.rows[np.where(is_stored, slots, ABSENT), :label_count]


def get_score_width(label_count: int) -> int:
    """Return the length of the `scores` that `compute_scores` writes."""
    if label_count <= _SHORT_VECTOR:
        return _SHORT_VECTOR
    return -(-label_count // _LONG_VECTOR) * _LONG_VECTOR


def _allocate_table(label_count: int, capacity: int) -> tuple[Table, Features]:
    row_bytes = get_score_width(label_count + _KEY_BYTES)
    if label_count <= _SHORT_VECTOR < row_bytes:
        row_bytes = 2 * _SHORT_VECTOR
    slot_count = max(2 << capacity.bit_length(), _DISPLACEMENT_COUNT)
    bucket_count = max(slot_count // 4, _DISPLACEMENT_COUNT // 2)
    rows = allocate_aligned(slot_count, row_bytes, dtype=np.int8)
    words = rows.ravel().view(np.int32)
    words[row_bytes // _KEY_BYTES - 1] = _RESERVED_KEY
    table = Table(np.zeros(bucket_count, np.uint16), rows, words, 33 - slot_count.bit_length())
    sizes = capacity + 1, capacity + 1, bucket_count, slot_count
    keys, links, firsts, by_slot = (np.zeros(size, np.int32) for size in sizes)
    return table, Features(keys, links, firsts, by_slot, np.zeros(1, np.int64))


@inline_kernel
def _compute_bucket(table: Table, key: int) -> np.uint64:
    return np.uint64(key >> 1 & len(table.displacements) - 1)


@inline_kernel
def _compute_slot(table: Table, key: int, displacement: int) -> np.uint64:
    return np.uint64(np.uint32(key) >> (table.shift & 31) ^ displacement)


@inline_kernel
def _get_key_index(table: Table, slot: np.uint64) -> np.uint64:
    return (slot + np.uint64(1)) * np.uint64(table.rows.shape[1] >> 2) - np.uint64(1)


@inline_kernel
def locate_key(table: Table, key: int) -> np.uint64:
    """Return the only slot that can hold `key`."""
    return _compute_slot(table, key, table.displacements[_compute_bucket(table, key)])


@inline_kernel
def holds_key(table: Table, slot: np.uint64, key: int) -> bool:
    return bool(table.words[_get_key_index(table, slot)] == key)


@tight_kernel
def compute_scores(table: Table, keys: Int32Array, slots: Int32Array, scores: Int16Array) -> None:
    """Write the sum of the keys' rows to `scores`, and their `locate_key` to `slots`."""
    for index in range(len(keys)):
        slots[index] = slot = locate_key(table, keys[index])
        prefetch(table.words, _get_key_index(table, slot))
    for column in range(0, table.rows.shape[1] - CACHE_LINE_BYTES, CACHE_LINE_BYTES):
        for index in range(len(keys)):
            prefetch(table.rows, slots[index] * table.rows.shape[1] + column)
    if len(scores) == _SHORT_VECTOR:
        _sum_short_vectors(table.rows, keys, slots, scores, 0)
    else:
        for column in range(0, len(scores), _LONG_VECTOR):
            _sum_long_vectors(table.rows, keys, slots, scores, column)


@tight_kernel
def insert_key(table: Table, features: Features, key: int) -> np.uint64:
    """Add a new key and return its slot, or `ABSENT` if there is no capacity for it."""
    feature, bucket = features.size[0] + 1, _compute_bucket(table, key)
    if feature == len(features.keys):
        return np.uint64(ABSENT)
    features.keys[feature] = key
    features.next_in_bucket[feature] = features.first_in_bucket[bucket]
    if not holds_key(table, locate_key(table, key), 0):
        _displace_bucket(table, features, feature)
    slot = locate_key(table, key)
    if not holds_key(table, slot, 0):
        return np.uint64(ABSENT)
    features.size[0] = features.first_in_bucket[bucket] = features.by_slot[slot] = feature
    table.words[_get_key_index(table, slot)] = key
    return slot


@inline_kernel
def _displace_bucket(table: Table, features: Features, new_feature: int) -> None:
    """Move the other rows of a bucket by the next displacement, if any, that fits all of it."""
    bucket = _compute_bucket(table, features.keys[new_feature])
    for displacement in range(table.displacements[bucket] + 1, _DISPLACEMENT_COUNT):
        if _is_displacement_free(table, features, new_feature, displacement):
            feature = features.next_in_bucket[new_feature]
            while feature:
                source = locate_key(table, features.keys[feature])
                target = _compute_slot(table, features.keys[feature], displacement)
                for column in range(table.rows.shape[1]):
                    table.rows[target, column] = table.rows[source, column]
                    table.rows[source, column] = 0
                features.by_slot[source], features.by_slot[target] = ABSENT, feature
                feature = features.next_in_bucket[feature]
            table.displacements[bucket] = displacement
            return


@inline_kernel
def _is_displacement_free(
    table: Table, features: Features, feature: int, displacement: int
) -> bool:
    """Return whether each key of the linked list from `feature` would get an empty slot."""
    while feature and holds_key(
        table, _compute_slot(table, features.keys[feature], displacement), 0
    ):
        feature = features.next_in_bucket[feature]
    return not feature


@tight_kernel
def _insert_rows(
    table: Table, features: Features, keys: Int32Array, weights: NDArray[np.int8]
) -> bool:
    """Return whether all of `keys` could be inserted."""
    for index, key in enumerate(keys):
        if holds_key(table, locate_key(table, key), key):
            return False
        slot = insert_key(table, features, key)
        if slot == ABSENT:
            return False
        for label in range(weights.shape[1]):
            table.rows[slot, label] = weights[index, label]
    return True


def _define_vector_sum(lane_count: int) -> Callable[..., None]:
    """Return an intrinsic that sums `lane_count` columns of the `slots` that hold their `keys`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        from llvmlite import ir
        from numba.core import cgutils

        def load(pointer: Any, index: Any, value_type: Any) -> Any:
            address = builder.bitcast(builder.gep(pointer, [index]), value_type.as_pointer())
            return builder.load(address, align=1)

        rows, keys, slots, scores = (
            context.make_array(array_type)(context, builder, array)
            for array_type, array in zip(signature.args[:-1], arguments, strict=False)
        )
        column, row_bytes = arguments[-1], builder.extract_value(rows.shape, 1)
        key_column = builder.sub(row_bytes, row_bytes.type(_KEY_BYTES))
        narrow, wide = (ir.VectorType(ir.IntType(bits), lane_count) for bits in (8, 16))
        int32, total = ir.IntType(32), cgutils.alloca_once_value(builder, wide(None))
        with cgutils.for_range(builder, keys.nitems) as loop:
            slot = builder.zext(load(slots.data, loop.index, int32), row_bytes.type)
            start = builder.mul(slot, row_bytes)
            stored_key = load(rows.data, builder.add(start, key_column), int32)
            difference = builder.xor(stored_key, load(keys.data, loop.index, int32))
            # Another key selects the row `ABSENT`. If LLVM knew that `itemsize` is 1, it would turn
            # this mask into an unpredictable branch, which doubles the time.
            borrow = builder.sub(builder.zext(difference, start.type), rows.itemsize)
            start = builder.and_(start, builder.ashr(borrow, start.type(63)))
            row = builder.sext(load(rows.data, builder.add(start, column), narrow), wide)
            builder.store(builder.add(builder.load(total), row), total)
        target = builder.bitcast(builder.gep(scores.data, [column]), wide.as_pointer())
        builder.store(builder.load(total), target, align=1)

    def define(_: Any, rows: Any, keys: Any, slots: Any, scores: Any, column: Any) -> Any:
        from numba import types

        return types.void(rows, keys, slots, scores, types.intp), generate

    return intrinsic(define)


_sum_short_vectors, _sum_long_vectors = map(_define_vector_sum, (_SHORT_VECTOR, _LONG_VECTOR))
