"""Smoothed n-grams in back-off form (Katz 1987), for scoring."""

import math
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.ngrams.algorithms.packed_arrays import (
    FloatArray,
    QuantisedFloats,
    get_item,
    prefetch_item,
    unpack_array,
)
from syntagma.ngrams.algorithms.smoothing import Estimate, smooth_counts
from syntagma.ngrams.algorithms.trie import END, MARKER_COUNT, START, Trie
from syntagma.ngrams.algorithms.trie_lookup import ABSENT, ChildIndex, find_children

# What a file stores in place of minus infinity. ARPA's convention is -99 in base 10.
LOG_ZERO = -100 * math.log(10)

_PREFETCH_DISTANCE = 24


class Backoff(NamedTuple):
    """A back-off model over trie nodes, in natural logarithms.

    If a context node has no child for a symbol, its back-off weight is added and the lookup
    continues at its suffix. Below the root, every symbol has `log_uniform`.
    """

    child_index: ChildIndex
    log_probabilities: FloatArray
    log_backoff_weights: FloatArray
    log_uniform: float

    @property
    def is_quantised(self) -> bool:
        return isinstance(self.log_probabilities, QuantisedFloats)

    def unpack_trie(self) -> tuple[Int32Array, Int32Array]:
        """Return the child offsets of the contexts, and the symbol of each node."""
        index = self.child_index
        child_offsets = unpack_array(index.child_offsets, index.context_count + 1)
        return child_offsets, unpack_array(index.symbols, index.node_count)

    def unpack_values(self) -> tuple[Float64Array, Float64Array]:
        """Return the log probability and the log back-off weight of each node."""
        node_count, context_count = self.child_index.node_count, self.child_index.context_count
        weights = np.zeros(node_count)
        weights[:context_count] = unpack_array(self.log_backoff_weights, context_count)
        return np.asarray(unpack_array(self.log_probabilities, node_count), np.float64), weights


def estimate_backoff(trie: Trie, method: str, vocabulary_size: int) -> Backoff:
    """Smooth the counts one order at a time, from unigrams upwards."""
    counts, node_count = trie.counts, len(trie.counts)
    if method == "kneser-ney":
        # Continuation counts. Highest-order and sequence-initial n-grams keep raw counts.
        suffix_nodes = trie.suffixes[trie.level_offsets[2] :]
        continuation_counts = np.bincount(suffix_nodes, minlength=node_count)
        counts = np.where(continuation_counts > 0, continuation_counts, counts)
    uniform = 1 / (vocabulary_size + 1)
    probabilities, left_out = np.full(node_count, uniform), np.full(node_count, uniform)
    weights = np.zeros(node_count)
    for depth in range(1, trie.order + 1):
        parent_level, level = trie.get_level(depth - 1), trie.get_level(depth)
        is_predicted = depth > 1 or trie.symbols[level] != START
        entries = level if depth > 1 else np.flatnonzero(is_predicted) + level.start
        suffixes = trie.suffixes[entries]
        lower = Estimate(probabilities[suffixes], left_out[suffixes])
        contexts = trie.parents[entries] - parent_level.start
        context_count = parent_level.stop - parent_level.start
        smoothed, weights[parent_level] = smooth_counts(
            method, counts[entries], contexts, context_count, lower
        )
        probabilities[entries], left_out[entries] = smoothed
    np.log(probabilities, out=probabilities)
    probabilities[trie.start_nodes] = -np.inf
    index = trie.child_index._replace(symbol_count=vocabulary_size + MARKER_COUNT)
    return Backoff(index, probabilities, weights, math.log(uniform))


@kernel
def score_symbols(model: Backoff, root: int, order: int, framed: Int32Array) -> Float64Array:
    """Return the log probability of each symbol and end marker, refined order by order."""
    scores = np.full(len(framed), model.log_uniform)
    # The positions whose context still has a node, with that node and their symbol.
    positions = np.arange(len(framed)).astype(np.int32)
    contexts, symbols = np.full(len(framed), root, np.int32), framed.copy()
    count = len(framed)
    for _ in range(order):
        matches = find_children(model.child_index, contexts[:count], symbols[:count])
        count = _apply_matches(model, framed, matches, positions, contexts, symbols, scores)
    return scores


@tight_kernel
def _apply_matches(
    model: Backoff,
    framed: Int32Array,
    matches: Int32Array,
    positions: Int32Array,
    contexts: Int32Array,
    symbols: Int32Array,
    scores: Float64Array,
) -> int:
    """Update `scores`, and make each match the context of the next position; return their count.

    Whether a search matches is unpredictable, so the loop computes both cases and does not branch.
    """
    count, last_context = 0, model.child_index.context_count - 1
    for search in range(len(matches)):
        upcoming = min(search + _PREFETCH_DISTANCE, len(matches) - 1)
        is_match = matches[upcoming] != ABSENT
        prefetch_item(model.log_probabilities, matches[upcoming] * is_match)
        prefetch_item(model.log_backoff_weights, contexts[upcoming] * (not is_match))
        match, position = matches[search], np.uint32(positions[search])
        context = min(contexts[search], last_context) * (match == ABSENT)
        weight = get_item(model.log_backoff_weights, context)
        probability = get_item(model.log_probabilities, max(match, 0))
        backed_off = scores[position] + weight
        scores[position] = probability if match != ABSENT else backed_off
        positions[count], contexts[count] = position + 1, match
        symbols[count] = framed[min(position + 1, len(framed) - 1)]  # type: ignore[call-overload]
        count += (match != ABSENT) & (framed[position] != END)
    return count


@kernel
def reduce_sequences(
    framed: Int32Array, log_probabilities: Float64Array, sequence_count: int
) -> tuple[Float64Array, Int64Array]:
    """Return each sequence's log probability and the position of its least likely symbol."""
    scores = np.zeros(sequence_count)
    min_positions = np.zeros(sequence_count, np.int64)
    position = 0
    for sequence in range(sequence_count):
        start, total, minimum = position + 1, 0.0, np.inf
        while framed[position] != END:
            position += 1
            total += log_probabilities[position]
            if log_probabilities[position] < minimum:
                minimum, min_positions[sequence] = log_probabilities[position], position - start
        scores[sequence], position = total, position + 1
    return scores, min_positions
