"""Compressed arrays with random access, which kernels read like plain ones through `get_item`."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from syntagma.core.arrays import Float32Array, Int32Array, Int64Array
from syntagma.core.jit.intrinsics import intrinsic, prefetch
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.ragged import compute_offsets

BLOCK_LENGTH = 128
_WORD_BITS = 64
_WORDS_PER_BIT = BLOCK_LENGTH // _WORD_BITS
_MAX_CODEBOOK_SAMPLE = 1 << 20
# Lower log probabilities stand for zero, and must not stretch the quantisation grid.
_MIN_GRID_VALUE = -30


class PackedIntegers(NamedTuple):
    """Non-negative integers in frame-of-reference coding (Goldstein et al. 1998).

    A block's header is its minimum and the sum of the bit widths of all earlier blocks. Its
    values are stored as differences from that minimum, at the width that the largest needs.
    """

    headers: Int32Array  # [block, 2], with a last row that ends the last block
    words: np.ndarray  # uint64, with a last word of padding

    @classmethod
    def from_values(cls, values: np.ndarray) -> Self:
        padded = np.pad(values.astype(np.int32), (0, -len(values) % BLOCK_LENGTH), "edge")
        blocks = padded.reshape(-1, BLOCK_LENGTH)
        minima = blocks.min(axis=1)
        blocks -= minima[:, None]
        starts = compute_offsets(np.frexp(blocks.max(axis=1))[1].astype(np.int64))
        words = np.zeros(starts[-1] * _WORDS_PER_BIT + 2, np.uint64)
        _pack_blocks(blocks, starts, words)
        return cls(np.column_stack([np.append(minima, 0), starts]).astype(np.int32), words)


class QuantisedFloats(NamedTuple):
    """Value `i` is `codebook[codes[i]]`."""

    codes: PackedIntegers
    codebook: Float32Array

    @classmethod
    def from_values(cls, values: np.ndarray, bit_count: int) -> Self:
        """Replace each finite value by the mean of its bin.

        Half the bin edges are quantiles and half are equidistant, so that the few n-grams with
        high probabilities, which are the frequent ones, are precise too.
        """
        sample = values[:: 1 + len(values) // _MAX_CODEBOOK_SAMPLE]
        fractions = np.linspace(0, 1, 2 ** (bit_count - 1), endpoint=False)
        lowest = values.min(initial=0, where=values > _MIN_GRID_VALUE)
        grid = lowest + fractions * (values.max() - lowest)
        edges = np.union1d(np.quantile(sample, fractions[1:], method="nearest"), grid)
        codes = np.searchsorted(edges, values, side="right")
        means = np.bincount(codes, values) / np.maximum(np.bincount(codes), 1)
        return cls(PackedIntegers.from_values(codes), means.astype(np.float32))


type IntegerArray = Int32Array | PackedIntegers
type FloatArray = np.ndarray | QuantisedFloats


def unpack_array(values: IntegerArray | FloatArray, length: int) -> np.ndarray:
    """Return the first `length` items as a plain array."""
    if isinstance(values, np.ndarray):
        return values[:length]
    result = np.empty(length, np.int32 if isinstance(values, PackedIntegers) else np.float32)
    _copy_items(values, result)
    return result


@intrinsic
def get_item(_: Any, values: Any, index: Any) -> Any:
    """Read an item of a plain, packed or quantised array. Damaged packing reads no other memory."""
    from numba import types

    if isinstance(values, types.Array):
        return values.dtype(values, types.int64), _create_inliner(_read_plain)
    if values.instance_class is PackedIntegers:
        return types.int64(values, types.int64), _create_inliner(_read_packed)
    return types.float32(values, types.int64), _create_inliner(_read_quantised)


@intrinsic
def prefetch_item(_: Any, values: Any, index: Any) -> Any:
    """Start to load what `get_item` will read first. An index out of bounds is harmless."""
    from numba import types

    if isinstance(values, types.Array):
        function = _prefetch_plain
    else:
        is_packed = values.instance_class is PackedIntegers
        function = _prefetch_packed if is_packed else _prefetch_quantised
    return types.void(values, types.int64), _create_inliner(function)


def _create_inliner(function: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.compile_internal(builder, function, signature, arguments)

    return generate


def _prefetch_plain(values: Any, index: int) -> None:
    prefetch(values, index)


def _prefetch_packed(values: Any, index: int) -> None:
    prefetch(values.headers, 2 * (index // BLOCK_LENGTH))


def _prefetch_quantised(values: Any, index: int) -> None:
    prefetch_item(values.codes, index)


def _read_plain(values: Any, index: int) -> Any:
    return values[np.uint64(index)]


def _read_packed(values: Any, index: int) -> Any:
    block = np.uint64(index) // np.uint64(BLOCK_LENGTH)
    start = values.headers[block, 1]
    width = (values.headers[block + np.uint64(1), 1] - start) & 31
    position = np.uint64(start * BLOCK_LENGTH + (index & (BLOCK_LENGTH - 1)) * width)
    word = min(position >> np.uint64(6), np.uint64(len(values.words) - 2))
    shift = position & np.uint64(63)
    # Two shifts, because one of 64 bits is undefined.
    high = values.words[word + np.uint64(1)] << np.uint64(1) << (np.uint64(63) - shift)
    bits = np.int64(values.words[word] >> shift | high)
    return values.headers[block, 0] + (bits & ((1 << width) - 1))


def _read_quantised(values: Any, index: int) -> Any:
    code = np.uint64(get_item(values.codes, index))
    return values.codebook[min(code, np.uint64(len(values.codebook) - 1))]


@tight_kernel
def _copy_items(values: IntegerArray | FloatArray, result: np.ndarray) -> None:
    for index in range(len(result)):
        result[index] = get_item(values, index)


@tight_kernel
def _pack_blocks(blocks: Int32Array, starts: Int64Array, words: np.ndarray) -> None:
    for block in range(len(blocks)):
        for index in range(BLOCK_LENGTH):
            position = starts[block] * BLOCK_LENGTH + index * (starts[block + 1] - starts[block])
            word, shift = divmod(position, _WORD_BITS)
            value = np.uint64(blocks[block, index])
            words[word] |= value << np.uint64(shift)
            words[word + 1] |= value >> np.uint64(1) >> np.uint64(_WORD_BITS - 1 - shift)
