"""The next symbol under a back-off model: its distribution, its best values and samples."""

import math

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.core.parallel import map_blocks
from syntagma.core.ragged import concatenate_ranges, partition_by_size
from syntagma.ngrams.algorithms.backoff import Backoff
from syntagma.ngrams.algorithms.packed_arrays import get_item
from syntagma.ngrams.algorithms.trie import END, MARKER_COUNT, START, Trie
from syntagma.ngrams.algorithms.trie_lookup import ABSENT, ChildIndex, find_child, get_children

UNRANKED = -1

_RANKING_BLOCK_SIZE = 1 << 15


@kernel
def find_contexts(model: Backoff, order: int, codes: Int32Array, offsets: Int64Array) -> Int32Array:
    """Return [sequence, n]: the node of the last `n` symbols, the start included, or `ABSENT`."""
    contexts = np.full((len(offsets) - 1, order), ABSENT, np.int32)
    for sequence in range(len(contexts)):
        start, end = offsets[sequence], offsets[sequence + 1]
        for length in range(min(order, end - start + 2)):
            node = 0
            for position in range(end - length, end):
                symbol = codes[position] + MARKER_COUNT if position >= start else START
                node = find_child(model.child_index, node, symbol)
            contexts[sequence, length] = node
    return contexts


@kernel
def compute_distributions(model: Backoff, contexts: Int32Array) -> Float64Array:
    """Return the log probability of each symbol after each row of `find_contexts`."""
    index = model.child_index
    scores = np.full((len(contexts), index.symbol_count), model.log_uniform)
    for row in range(len(contexts)):
        for node in contexts[row]:
            if 0 <= node < index.context_count:
                for symbol in range(index.symbol_count):
                    scores[row, symbol] += get_item(model.log_backoff_weights, node)
            for child in range(*get_children(index, node)):
                symbol = min(max(get_item(index.symbols, child), 0), index.symbol_count - 1)
                scores[row, symbol] = get_item(model.log_probabilities, child)
    return scores


@tight_kernel
def find_top_symbols(
    model: Backoff,
    contexts: Int32Array,
    ranking: Int64Array,
    ranking_starts: Int64Array,
    symbols: Int32Array,
    scores: Float64Array,
) -> None:
    """Fill each row of `symbols` and of `scores`, which starts at -inf, with the best observed.

    Each context has the index of its children in `ranking`, or `UNRANKED` if all must be scanned.
    """
    index = model.child_index
    for row in range(len(contexts)):
        longer_context, weight = ABSENT, 0.0
        for length in range(contexts.shape[1] - 1, -1, -1):
            node, start = contexts[row, length], ranking_starts[row, length]
            if not 0 <= node < index.context_count:
                continue
            first, end = get_children(index, node)
            for rank in range(end - first):
                child = first + rank if start == UNRANKED else ranking[start + rank]
                score = weight + get_item(model.log_probabilities, child)
                if not score > scores[row, -1]:
                    if start != UNRANKED:
                        break
                    continue
                # A symbol seen in the longer context has already been considered.
                symbol = get_item(index.symbols, child)
                if symbol != START and find_child(index, longer_context, symbol) == ABSENT:
                    _insert_sorted(symbols[row], scores[row], symbol, score)
            longer_context, weight = node, weight + get_item(model.log_backoff_weights, node)


@tight_kernel
def _insert_sorted(symbols: Int32Array, scores: Float64Array, symbol: int, score: float) -> None:
    position = len(scores) - 1
    while position and scores[position - 1] < score:
        symbols[position], scores[position] = symbols[position - 1], scores[position - 1]
        position -= 1
    symbols[position], scores[position] = symbol, score


def rank_children_of_nodes(model: Backoff, nodes: Int32Array) -> tuple[Int64Array, Int64Array]:
    """Return the children of each of `nodes` in descending order of probability, and offsets."""
    ranges = np.empty((2, len(nodes)), np.int64)
    _find_child_ranges(model.child_index, nodes, ranges)
    children, offsets = concatenate_ranges(*ranges)
    scores = np.empty(len(children))
    _gather_log_probabilities(model, children, scores)
    parents = np.repeat(np.arange(len(nodes)), np.diff(offsets))
    return children[np.lexsort((-scores, parents))], offsets


@tight_kernel
def _find_child_ranges(index: ChildIndex, nodes: Int32Array, ranges: Int64Array) -> None:
    for column, node in enumerate(nodes):
        ranges[0, column], ranges[1, column] = get_children(index, node)


@tight_kernel
def _gather_log_probabilities(model: Backoff, nodes: Int64Array, scores: Float64Array) -> None:
    for index, node in enumerate(nodes):
        scores[index] = get_item(model.log_probabilities, node)


def rank_children(trie: Trie, log_probabilities: np.ndarray) -> Int64Array:
    """Return all nodes, with each node's children in descending order of probability."""
    child_offsets = np.append(0, trie.child_offsets)

    def rank_block(parents: slice) -> Int64Array:
        nodes = slice(child_offsets[parents.start], child_offsets[parents.stop])
        return np.lexsort((-log_probabilities[nodes], trie.parents[nodes])) + int(nodes.start)

    blocks = partition_by_size(child_offsets, _RANKING_BLOCK_SIZE)
    return np.concatenate(list(map_blocks(rank_block, blocks)))


@kernel
def sample_symbols(
    model: Backoff, suffixes: Int32Array, ranking: Int64Array, start: int, uniforms: Float64Array
) -> tuple[Int32Array, int]:
    """Sample a symbol or end marker per uniform variate; also return the final context.

    A variate that falls on an unseen symbol is rejected and yields nothing.
    """
    sampled, length, context = np.empty(len(uniforms), np.int32), 0, start
    for quantile in uniforms:
        node = _invert_cdf(model, suffixes, ranking, context, quantile)
        if node != ABSENT:
            sampled[length] = get_item(model.child_index.symbols, node)
            length, context = length + 1, node
            if sampled[length - 1] == END:
                # Follow suffix links to the root, whose first child is the start marker.
                while suffixes[context] != ABSENT:
                    context = suffixes[context]
                context = get_children(model.child_index, context)[0]
    return sampled[:length], context


@tight_kernel
def _invert_cdf(
    model: Backoff, suffixes: Int32Array, ranking: Int64Array, node: int, quantile: float
) -> int:
    """Invert the cumulative distribution at `quantile`; `ABSENT` means an unseen symbol."""
    index, longer_context, backoff_weight = model.child_index, ABSENT, 0.0
    while node != ABSENT:
        first, end = get_children(index, node)
        for candidate in ranking[first:end]:
            # A symbol seen in the longer context has already contributed its probability.
            symbol = get_item(index.symbols, candidate)
            if symbol != START and find_child(index, longer_context, symbol) == ABSENT:
                quantile -= math.exp(backoff_weight + get_item(model.log_probabilities, candidate))
                if quantile < 0:
                    return int(candidate)
        if node < index.context_count:
            backoff_weight += get_item(model.log_backoff_weights, node)
        longer_context, node = node, suffixes[node]
    return ABSENT
