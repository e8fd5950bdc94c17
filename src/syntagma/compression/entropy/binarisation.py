"""Binarisation of bytes by a weight-balanced alphabetic tree: frequent bytes take fewer bits."""

import numpy as np

from syntagma.compression.entropy.arithmetic_coder import code_bit, code_uniform
from syntagma.compression.entropy.logistic import get_probability, update_estimate
from syntagma.core.arrays import Int32Array, Int64Array, UInt8Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

_LEVEL_COUNT = 8

# An inner node tests `byte >= threshold` and is indexed by that threshold. Child 0 marks a leaf.
ALPHABET = define_struct(min_byte=int, root=int, children=(np.uint8, (256, 2)))


def init_alphabet(alphabet: Struct, coder: Struct, source: UInt8Array) -> int:
    """Code the quantised log-frequency of each byte value, and build the tree from those.

    Returns the bit length of the number of unpredictable bytes, by which hash tables are sized.
    """
    counts = np.zeros(256, np.int64)
    if not coder.decoding:
        _count_mispredictions(source, np.full(1 << 16, -1, np.int32), counts)
    bit_lengths = np.array([count.bit_length() for count in counts.tolist()])
    levels = np.maximum(_LEVEL_COUNT + bit_lengths - bit_lengths.max(), 1)
    levels[counts == 0] = 0
    _code_levels(coder, levels, np.zeros(4, np.int32))
    present = np.flatnonzero(levels)
    alphabet.min_byte = present[0] if len(present) else 0
    alphabet.root = _build_subtree(alphabet.children, present, 1 << levels[present])
    return code_uniform(coder, int(counts.sum()).bit_length(), 32)


def _build_subtree(children: UInt8Array, values: Int64Array, weights: Int64Array) -> int:
    """Split the sorted `values` where the weights balance best, and return the root threshold."""
    if len(values) < 2:
        return 0
    imbalances = np.abs(2 * weights.cumsum()[:-1] - weights.sum())
    split = int(imbalances.argmin()) + 1
    children[values[split], 0] = _build_subtree(children, values[:split], weights[:split])
    children[values[split], 1] = _build_subtree(children, values[split:], weights[split:])
    return int(values[split])


@tight_kernel
def _count_mispredictions(source: UInt8Array, successors: Int32Array, counts: Int64Array) -> None:
    """Count the bytes that an order-4 predictor misses, as the others seldom reach the tree."""
    recent = 0
    for byte in source:
        slot = hash_integers(recent & 0xFFFFFFFF) & (len(successors) - 1)
        counts[byte] += successors[slot] != byte
        successors[slot], recent = byte, recent << 8 | byte


@tight_kernel
def _code_levels(coder: Struct, levels: Int64Array, estimates: Int32Array) -> None:
    context = 0
    for byte in range(256):
        present = code_bit(coder, int(levels[byte] > 0), get_probability(estimates[context]))
        estimates[context] = update_estimate(estimates[context], present)
        levels[byte] = 1 + code_uniform(coder, levels[byte] - 1, _LEVEL_COUNT) if present else 0
        context = context * 2 & 2 | present
