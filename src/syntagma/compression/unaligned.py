"""Kernels that process bytes eight at a time. Every buffer needs `PADDING` bytes past its data."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from syntagma.core.arrays import UInt8Array
from syntagma.core.jit.intrinsics import intrinsic
from syntagma.core.jit.kernels import inline_kernel

PADDING = 64
# Casts a literal or a narrower integer in a kernel, so that a callee is compiled only once.
widen = cast(Callable[[Any], int], np.int64)

_LOW_BITS = 0x0101010101010101
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D


def pad_bytes(*parts: bytes | memoryview, capacity: int = 0) -> UInt8Array:
    """Return `parts` joined in a buffer, followed by the padding and `capacity` unset bytes."""
    buffer, position = np.empty(sum(map(len, parts)) + capacity + PADDING, np.uint8), 0
    for part in parts:
        buffer.data[position : position + len(part)] = part
        position += len(part)
    buffer[position : position + PADDING] = 0
    return buffer


def _generate_address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    from llvmlite import ir
    from numba.core import cgutils

    fields = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for byte_index in (index, builder.add(index, index.type(7))):
            cgutils.do_boundscheck(context, builder, byte_index, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [index]), ir.IntType(64).as_pointer())


@intrinsic
def load_word(_: Any, array: Any, index: Any) -> Any:
    """Return the little-endian 64-bit integer at byte `index`."""
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_generate_address(context, builder, array, *arguments), align=1)

    return types.int64(array, types.int64), generate


@intrinsic
def store_word(_: Any, array: Any, index: Any, word: Any) -> Any:
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _generate_address(context, builder, array, *arguments[:2])
        builder.store(arguments[2], address, align=1)

    return types.void(array, types.int64, types.int64), generate


@intrinsic
def get_bit_length(_: Any, value: Any) -> Any:
    """As `int.bit_length`, with `value` taken as unsigned."""
    from llvmlite import ir
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(ir.IntType(64)(64), builder.ctlz(arguments[0], ir.IntType(1)(0)))

    return types.int64(types.int64), generate


@inline_kernel
def multiply_add(value: int, factor: int, addend: int) -> int:
    """Return `value * factor + addend` modulo 2**64. Signed overflow is undefined in a kernel."""
    return widen(np.uint64(value) * np.uint64(factor) + np.uint64(addend))


@inline_kernel
def flag_byte(word: int, byte: int) -> int:
    """Return a word whose lowest set bit is in the first byte of `word` that equals `byte`."""
    difference = word ^ multiply_add(byte, _LOW_BITS, 0)
    return (multiply_add(difference, 1, -_LOW_BITS) & ~difference) >> 7 & _LOW_BITS


@inline_kernel
def count_unflagged_bytes(flags: int) -> int:
    """Return the index of the first flagged byte, or 8."""
    return int(get_bit_length((flags - 1) & ~flags) >> 3)


@inline_kernel
def copy_bytes(
    source: UInt8Array, start: int, length: int, target: UInt8Array, position: int
) -> int:
    """Copy a span to `position`, and return its end. Up to 16 further bytes are overwritten."""
    offset = 0
    while True:
        low, high = load_word(source, start + offset), load_word(source, start + offset + 8)
        store_word(target, position + offset, low)
        store_word(target, position + offset + 8, high)
        offset += 16
        if offset >= length:
            return position + length


@inline_kernel
def are_equal(
    first: UInt8Array, first_start: int, second: UInt8Array, second_start: int, length: int
) -> bool:
    offset = 0
    while offset + 8 <= length:
        if load_word(first, first_start + offset) != load_word(second, second_start + offset):
            return False
        offset += 8
    difference = load_word(first, first_start + offset) ^ load_word(second, second_start + offset)
    return bool(difference & ((1 << 8 * (length - offset)) - 1) == 0)


@inline_kernel
def hash_bytes(text: UInt8Array, start: int, length: int, seed: int) -> int:
    """Return a 31-bit hash of a span. Record compressors store its values."""
    state, offset = (seed << 24) + length, 0
    while offset + 8 <= length:
        state = multiply_add(state, _HASH_MULTIPLIER, 0) ^ load_word(text, start + offset)
        state ^= state >> 29
        offset += 8
    tail = load_word(text, start + offset) & ((1 << 8 * (length - offset)) - 1)
    return finish_hash(
        multiply_add(multiply_add(state, _HASH_MULTIPLIER, tail), _HASH_MULTIPLIER, 0)
    )


@inline_kernel
def finish_hash(state: int) -> int:
    """Mix 64 bits into 31."""
    return multiply_add(state ^ state >> 32, _HASH_MULTIPLIER, 0) >> 33 & 0x7FFFFFFF
