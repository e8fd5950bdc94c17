"""Lower bounds on the number of edits: label histograms and string edit distance.

The histogram bound follows Kailing et al. (2004), and the string bound Guha et al. (2002).
Labels are hashed to one byte. Labels that collide compare equal, which only lowers a bound.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syntagma.core.arrays import Int32Array, Int64Array, UInt8Array
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.trees.edit_distance.keyroots import Tree, compute_mirror_ranks

type Words = NDArray[np.uint64]

_BUCKET_COUNT = 128
# Above this product of sizes, the banded algorithm rejects a pair faster than the string bound.
_MAX_STRING_CELLS = 1e9


class IndexedForest(NamedTuple):
    """A forest's arrays, with the precomputed data that the lower bounds use."""

    labels: Int32Array
    sizes: Int32Array
    offsets: Int64Array
    # The label bytes in preorder, and in the preorder of each tree's mirror image.
    label_bytes: UInt8Array
    histograms: UInt8Array


@kernel
def build_index(labels: Int32Array, sizes: Int32Array, offsets: Int64Array) -> IndexedForest:
    label_bytes = np.empty((2, len(labels)), np.uint8)
    histograms = np.zeros((len(offsets) - 1, _BUCKET_COUNT), np.uint8)
    for index, start in enumerate(offsets[:-1]):
        for node, rank in enumerate(compute_mirror_ranks(sizes[start : offsets[index + 1]])):
            label_byte = labels[start + node] & 0xFF
            label_bytes[0, start + node] = label_bytes[1, start + rank] = label_byte
            bucket = label_byte % _BUCKET_COUNT
            histograms[index, bucket] += histograms[index, bucket] < 0xFF  # Saturating.
    return IndexedForest(labels, sizes, offsets, label_bytes, histograms)


def slice_index(trees: IndexedForest, selection: slice) -> IndexedForest:
    offsets = trees.offsets[selection.start : selection.stop + 1]
    nodes = slice(offsets[0], offsets[-1])
    label_bytes = np.ascontiguousarray(trees.label_bytes[:, nodes])
    histograms = trees.histograms[selection]
    return IndexedForest(
        trees.labels[nodes], trees.sizes[nodes], offsets - offsets[0], label_bytes, histograms
    )


@tight_kernel
def get_tree_size(trees: IndexedForest, index: int) -> int:
    size: int = trees.offsets[index + 1] - trees.offsets[index]
    return size


@kernel
def get_tree(trees: IndexedForest, index: int) -> Tree:
    start, end = trees.offsets[index], trees.offsets[index + 1]
    return Tree(trees.labels[start:end], trees.sizes[start:end])


@tight_kernel
def compute_histogram_bounds(
    a: IndexedForest, i: int, b: IndexedForest, first: int, bounds: Int32Array
) -> None:
    """Bound tree `i` of `a` against the trees of `b` from index `first`.

    One edit changes the histogram's L1 distance plus the size difference by at most 2.
    """
    counts, size = a.histograms[i], get_tree_size(a, i)
    histograms, offsets = b.histograms[first:], b.offsets[first:]
    for j in range(len(bounds)):
        l1_distance = np.int32(0)
        for bucket in range(_BUCKET_COUNT):
            x, y = counts[bucket], histograms[j, bucket]
            l1_distance = np.int32(l1_distance + np.uint8(max(x, y) - min(x, y)))
        size_difference = abs(offsets[j + 1] - offsets[j] - size)
        bounds[j] = max((l1_distance + size_difference + 1) // 2, size_difference)


class Pattern(NamedTuple):
    """Myers's match masks: for each direction and label byte, a bit vector of its positions."""

    size: int
    match_masks: Words
    # Scratch buffer for one column's vertical deltas: the +1 bits, then the -1 bits.
    deltas: Words


@kernel
def build_pattern(trees: IndexedForest, index: int) -> Pattern:
    size, start = get_tree_size(trees, index), trees.offsets[index]
    match_masks = np.zeros((2, 256, (size + 63) // 64), np.uint64)
    for direction in range(2):
        for node in range(size):
            bit = np.uint64(1) << np.uint64(node % 64)
            match_masks[direction, trees.label_bytes[direction, start + node], node // 64] |= bit
    return Pattern(size, match_masks, np.empty((2, match_masks.shape[2]), np.uint64))


@tight_kernel
def compute_string_bound(pattern: Pattern, trees: IndexedForest, index: int, direction: int) -> int:
    """Compute the Levenshtein distance of two label strings, bit-parallel (Myers 1999)."""
    text = trees.label_bytes[direction, trees.offsets[index] : trees.offsets[index + 1]]
    if float(pattern.size) * len(text) > _MAX_STRING_CELLS:
        return 0
    match_masks = pattern.match_masks[direction]
    plus_words = pattern.deltas[0]
    minus_words = pattern.deltas[1]
    zero, one = np.uint64(0), np.uint64(1)
    # The first word stays in registers, as most trees need no other.
    plus, minus = ~zero, zero
    for word in range(len(plus_words)):
        plus_words[word], minus_words[word] = plus, minus
    for label_byte in text:
        plus, minus, carry_plus, carry_minus = _advance_word(
            plus, minus, match_masks[label_byte, 0], one, zero
        )
        for word in range(1, len(plus_words)):
            plus_words[word], minus_words[word], carry_plus, carry_minus = _advance_word(
                plus_words[word],
                minus_words[word],
                match_masks[label_byte, word],
                carry_plus,
                carry_minus,
            )
    plus_words[0], minus_words[0] = plus, minus
    distance = len(text)
    for word in range(len(plus_words)):
        padding_bits = np.uint64(max(64 * (word + 1) - pattern.size, 0))
        distance += _count_bits(plus_words[word] << padding_bits)
        distance -= _count_bits(minus_words[word] << padding_bits)
    return distance


@tight_kernel
def _advance_word(
    plus: np.uint64,
    minus: np.uint64,
    matches: np.uint64,
    carry_plus: np.uint64,
    carry_minus: np.uint64,
) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64]:
    """Advance one 64-bit word by one column, and return it with its horizontal carries.

    `plus` and `minus` are Myers's Pv and Mv; the horizontal pair is his Ph and Mh.
    """
    vertical = matches | minus
    matches |= carry_minus
    horizontal = (((matches & plus) + plus) ^ plus) | matches
    horizontal_plus, horizontal_minus = minus | ~(horizontal | plus), plus & horizontal
    one, top_bit = np.uint64(1), np.uint64(63)
    carry_plus = horizontal_plus << one | carry_plus
    carry_minus = horizontal_minus << one | carry_minus
    next_plus = carry_minus | ~(vertical | carry_plus)
    next_minus = carry_plus & vertical
    return next_plus, next_minus, horizontal_plus >> top_bit, horizontal_minus >> top_bit


@tight_kernel
def _count_bits(word: np.uint64) -> int:
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count
