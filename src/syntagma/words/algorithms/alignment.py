"""Word alignment by EM: IBM Model 1 (Brown et al. 1993) in both directions.

A diagonal prior, as in fast_align (Dyer et al. 2013), favours similar relative positions. A cell is
a source token and a target token of one sentence pair; cells with the same two words share a link.
Links are numbered once, so an EM iteration only sums over arrays.
"""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float32Array, Float64Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.memory import check_memory
from syntagma.core.progress import Progress
from syntagma.core.ragged import compute_offsets, partition_by_size

_EM_ITERATIONS = 5
_DIAGONAL_TENSION = 5
# The prior odds that a word aligns to the null word.
_NULL_ODDS = 0.08 / 0.92
_EPSILON = 1e-30
# Two 32-bit link ids plus amortised counts. The memory limit keeps link ids within 32 bits.
_BYTES_PER_CELL = 12


class CorpusSide(NamedTuple):
    """One language: sentence `i` is `words[offsets[i]:offsets[i + 1]]`."""

    words: Int32Array
    offsets: Int64Array
    vocabulary_size: int


class Links(NamedTuple):
    """Pairs of a source and a target word id, with their translation scores."""

    sources: Int32Array
    targets: Int32Array
    scores: Float32Array

    def select(self, selection: np.ndarray) -> Links:
        return Links(self.sources[selection], self.targets[selection], self.scores[selection])


class _LinkTable(NamedTuple):
    """The link of each cell, and the two words of each link."""

    cells: Int32Array
    sources: Int32Array
    targets: Int32Array


class _Priors(NamedTuple):
    """Per token: `exp(tension * relative position)` and the weight of its null alignment.

    The ratio of two such exponentials is the diagonal prior, so no cell needs a call to `exp`.
    """

    offsets: Int64Array
    position_factors: Float64Array
    null_weights: Float64Array


class _Scratch(NamedTuple):
    """Buffers for one sentence pair: all forward weights, and one row of backward weights."""

    forward: Float64Array
    backward: Float64Array
    column_totals: Float64Array


def align_words(
    source: CorpusSide, target: CorpusSide, source_groups: Int32Array, target_groups: Int32Array
) -> Links:
    """Score co-occurring words by the geometric mean of both translation probabilities.

    Words of one group share parameters, and are separated only in the last E-step.
    """
    cell_offsets = compute_offsets(np.diff(source.offsets) * np.diff(target.offsets))
    check_memory(
        _BYTES_PER_CELL * cell_offsets[-1], "aligning this text", "give fewer or shorter pairs"
    )
    sides = (
        source._replace(words=source_groups[source.words]),
        target._replace(words=target_groups[target.words]),
    )
    group_links = _build_link_table(*sides, cell_offsets)
    priors = tuple(map(_compute_priors, sides))
    probabilities = np.ones((len(group_links.sources), 2))
    blocks = partition_by_size(cell_offsets, 1 << 24)
    scratch = _Scratch(*np.empty((3, np.diff(cell_offsets).max())))
    with Progress("Aligning", _EM_ITERATIONS * len(blocks)) as progress:
        for remaining_iterations in reversed(range(_EM_ITERATIONS)):
            output_links = group_links
            if remaining_iterations == 0:
                output_links = _build_link_table(source, target, cell_offsets)
            counts = np.zeros((len(output_links.sources), 2))
            for pairs in blocks:
                first_cell = cell_offsets[pairs.start]
                inputs = group_links.cells[first_cell:], probabilities
                outputs = output_links.cells[first_cell:], counts
                _run_e_step(pairs.start, pairs.stop, priors, inputs, outputs, scratch)
                progress.advance()
            totals = np.zeros(source.vocabulary_size), np.zeros(target.vocabulary_size)
            _run_m_step(counts, output_links, *totals)
            probabilities = counts
    scores = np.sqrt(probabilities[:, 0] * probabilities[:, 1]).astype(np.float32)
    return Links(output_links.sources, output_links.targets, scores)


def _compute_priors(side: CorpusSide) -> _Priors:
    lengths = np.diff(side.offsets)
    positions = np.arange(len(side.words)) + 0.5 - side.offsets[:-1].repeat(lengths)
    null_weights = _NULL_ODDS * np.bincount(side.words) / len(side.words)
    return _Priors(
        side.offsets,
        np.exp(_DIAGONAL_TENSION * positions / lengths.repeat(lengths)),
        null_weights[side.words],
    )


def _build_link_table(
    source: CorpusSide, target: CorpusSide, cell_offsets: Int64Array
) -> _LinkTable:
    pair_ids = np.arange(len(cell_offsets) - 1, dtype=np.int32).repeat(np.diff(source.offsets))
    table = _LinkTable(*(np.empty(cell_offsets[-1], np.int32) for _ in range(3)))
    # The sort only has to group equal words, and NumPy radix-sorts 16-bit keys.
    keys = source.words.astype(np.uint16) if source.vocabulary_size <= 2**16 else source.words
    latest_links = np.full(target.vocabulary_size, -1, np.int32)
    link_count = _assign_link_ids(
        np.argsort(keys, kind="stable"), pair_ids, source, target, cell_offsets, latest_links, table
    )
    return _LinkTable(
        table.cells, table.sources[:link_count].copy(), table.targets[:link_count].copy()
    )


@tight_kernel
def _assign_link_ids(
    by_word: Int64Array,
    pair_ids: Int32Array,
    source: CorpusSide,
    target: CorpusSide,
    cell_offsets: Int64Array,
    latest_links: Int32Array,
    table: _LinkTable,
) -> int:
    """Assign link ids to cells, one source word at a time, and return the link count.

    `latest_links[target]` belongs to the current source word if it is at least `first_link`, so no
    hash table is needed.
    """
    link_count, current_word, first_link = 0, -1, 0
    for position in by_word:
        word, pair = source.words[position], pair_ids[position]
        if word != current_word:
            current_word, first_link = word, link_count
        target_words = target.words[target.offsets[pair] : target.offsets[pair + 1]]
        row = cell_offsets[pair] + (position - source.offsets[pair]) * len(target_words)
        for column, target_word in enumerate(target_words):
            if latest_links[target_word] < first_link:
                latest_links[target_word] = link_count
                table.sources[link_count], table.targets[link_count] = word, target_word
                link_count += 1
            table.cells[row + column] = latest_links[target_word]
    return link_count


@tight_kernel
def _run_e_step(
    first: int,
    stop: int,
    priors: tuple[_Priors, ...],
    inputs: tuple[Int32Array, Float64Array],
    outputs: tuple[Int32Array, Float64Array],
    scratch: _Scratch,
) -> None:
    """Add the expected link counts of sentence pairs `first:stop`.

    Column 0 of the probabilities and counts is P(target given source), and column 1 the reverse.
    """
    source, target = priors
    links, probabilities = inputs
    output_links, counts = outputs
    forward, backward, column_totals = scratch
    # Unsigned indices avoid Numba's check for negative indices.
    cell = np.uint64(0)
    for pair in range(first, stop):
        rows = slice(source.offsets[pair], source.offsets[pair + 1])
        columns = slice(target.offsets[pair], target.offsets[pair + 1])
        position_factors = target.position_factors[columns]
        null_weights = target.null_weights[columns]
        first_cell = cell
        width = np.uint64(len(position_factors))
        column_totals[:width] = 0
        for source_factor, null in zip(source.position_factors[rows], source.null_weights[rows]):  # noqa: B905
            row_total = 0.0
            for j in range(width):
                link = np.uint64(links[cell + j])
                target_factor = position_factors[j]
                prior = min(source_factor, target_factor) / max(source_factor, target_factor)
                forward[cell - first_cell + j] = prior * probabilities[link, 0]
                backward[j] = prior * probabilities[link, 1]
                column_totals[j] += prior * (probabilities[link, 0] + null_weights[j])
                row_total += prior * (probabilities[link, 1] + null)
            for j in range(width):
                counts[np.uint64(output_links[cell + j]), 1] += backward[j] / row_total
            cell += width
        for row in range(first_cell, cell, width):
            for j in range(width):
                posterior = forward[row - first_cell + j] / column_totals[j]
                counts[np.uint64(output_links[row + j]), 0] += posterior


@tight_kernel
def _run_m_step(
    counts: Float64Array,
    table: _LinkTable,
    source_totals: Float64Array,
    target_totals: Float64Array,
) -> None:
    """Normalise the expected counts, in place, into conditional probabilities."""
    for link in range(len(counts)):
        source_totals[table.sources[link]] += counts[link, 0]
        target_totals[table.targets[link]] += counts[link, 1]
    for link in range(len(counts)):
        counts[link, 0] /= source_totals[table.sources[link]] + _EPSILON
        counts[link, 1] /= target_totals[table.targets[link]] + _EPSILON
