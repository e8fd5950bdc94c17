"""PCFGs with latent annotations, trained by split-merge EM (Petrov et al. 2006)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.ragged import compute_offsets
from syntagma.trees.constituency.binarisation import FIRST_TAG_SYMBOL, BinaryGrammar
from syntagma.trees.constituency.hypergraph import (
    RULE,
    Hypergraph,
    RuleWeights,
    Scores,
    run_inside_outside,
)
from syntagma.trees.constituency.lexicon import Lexicon
from syntagma.trees.constituency.state_vectors import MAX_STATES, allocate_rows, sum_rows

_CYCLE_COUNT = 4
_SPLIT_ITERATIONS, _MERGE_ITERATIONS = 20, 5
_SPLIT_NOISE = 0.2
_MIN_SMOOTHING = 0.01
# This is below 1 / MAX_STATES**2, so every rule retains an expansion.
_MIN_EXPANSION_COUNT = 1e-3
_STATES = np.arange(MAX_STATES)


class LatentCounts(NamedTuple):
    """Expected counts by state: of each expansion's parent, and of each (word, tag) pair.

    A row of `expansions` has a rule and a state for each child. They are sorted, and only those
    that occur are listed, which is a small fraction.
    """

    state_counts: Int32Array
    expansions: Int32Array
    expansion_counts: Float64Array
    pair_counts: Float64Array


def estimate_weights(counts: LatentCounts, rules: Int32Array) -> RuleWeights:
    """Interpolate each frequency with its mean over the parent's states, most for a rare rule."""
    rule_ids = counts.expansions[:, 0]
    parents = rules[rule_ids, 0]
    totals = sum_rows(counts.expansion_counts, parents, len(counts.state_counts))
    frequencies = counts.expansion_counts / np.maximum(totals, 1e-30)[parents]
    rule_counts = sum_rows(counts.expansion_counts, rule_ids, len(rules)).sum(axis=1)
    smoothing = (_MIN_SMOOTHING + (1 - _MIN_SMOOTHING) / (1 + rule_counts))[rule_ids]
    uniform = (counts.state_counts[:, None] > _STATES) / counts.state_counts[:, None]
    weights = np.multiply(frequencies, 1 - smoothing[:, None], out=allocate_rows(len(parents)))
    weights += uniform[parents] * (np.einsum("ij->i", frequencies) * smoothing)[:, None]
    offsets = compute_offsets(np.bincount(rule_ids, minlength=len(rules)))
    return RuleWeights(offsets, counts.expansions[:, 1:].astype(np.uint8, order="C"), weights)


@dataclass(frozen=True)
class SplitMergeTrainer:
    """`word_pairs` has the lexicon's pair for each word of the trees in `graphs`."""

    grammar: BinaryGrammar
    graphs: Sequence[Hypergraph]
    lexicon: Lexicon
    word_pairs: Int32Array

    def count_unsplit(self) -> LatentCounts:
        """Return the treebank's own counts, with one state for each symbol."""
        rule_counts = np.bincount(np.concatenate([graph.edges[:, RULE] for graph in self.graphs]))
        return LatentCounts(
            np.ones(self.grammar.symbol_count, np.int32),
            np.outer(range(len(rule_counts)), [1, 0, 0]).astype(np.int32),
            np.outer(rule_counts, _STATES == 0).astype(np.float64),
            np.outer(self.lexicon.pair_frequencies, _STATES == 0).astype(np.float64),
        )

    def train(self, rng: np.random.Generator, on_iteration: Callable[[], None]) -> LatentCounts:
        counts = self.count_unsplit()
        for _ in range(_CYCLE_COUNT):
            counts = self._split_states(counts, rng)
            for iteration in range(_SPLIT_ITERATIONS + _MERGE_ITERATIONS):
                if iteration == _SPLIT_ITERATIONS:
                    counts = self._merge_states(counts)
                counts = self._run_em_iteration(counts)
                on_iteration()
        return counts

    def _score_graphs(
        self, counts: LatentCounts, weights: RuleWeights, gradients: Float64Array | None = None
    ) -> Iterator[tuple[Hypergraph, Scores]]:
        lexicon = self.lexicon
        pair_scores = lexicon.estimate_scores(counts.pair_counts)[lexicon.tag_count :]
        # Dividing by P(tag) gives likelihood ratios, which keep a long tree's score in range.
        priors = lexicon.tag_priors[lexicon.pair_tags, None]
        pair_scores = pair_scores[: len(priors)] / priors
        for graph in self.graphs:
            leaf_scores = pair_scores.take(self.word_pairs[graph.leaf_positions], axis=0)
            yield graph, run_inside_outside(graph, weights, leaf_scores, gradients)

    def _run_em_iteration(self, counts: LatentCounts) -> LatentCounts:
        weights = estimate_weights(counts, self.grammar.rules)
        gradients = allocate_rows(len(weights.values))
        word_posteriors = [
            scores.compute_posteriors(graph.leaves)
            for graph, scores in self._score_graphs(counts, weights, gradients)
        ]
        pair_count = len(counts.pair_counts)
        pair_counts = sum_rows(np.concatenate(word_posteriors), self.word_pairs, pair_count)
        expansion_counts = gradients * weights.values
        is_retained = np.einsum("ij->i", expansion_counts) > _MIN_EXPANSION_COUNT
        expansions = counts.expansions[is_retained]
        return LatentCounts(
            counts.state_counts, expansions, expansion_counts[is_retained], pair_counts
        )

    def _split_states(self, counts: LatentCounts, rng: np.random.Generator) -> LatentCounts:
        """Split each state `s` into `2s` and `2s + 1`, with noise to break their symmetry."""
        state_counts = 2 * counts.state_counts
        state_counts[:FIRST_TAG_SYMBOL] = 1

        def split_columns(values: Float64Array) -> Float64Array:
            noise = rng.uniform(1 - _SPLIT_NOISE, 1 + _SPLIT_NOISE, values.shape)
            return values.take(_STATES // 2, axis=1) * noise / 2

        halves = [(0, left, right) for left in (0, 1) for right in (0, 1)]
        expansions = (counts.expansions[:, None] * [1, 2, 2] + halves).reshape(-1, 3)
        split = LatentCounts(
            state_counts,
            expansions.astype(np.int32),
            split_columns(counts.expansion_counts.repeat(len(halves), axis=0) / len(halves)),
            split_columns(counts.pair_counts),
        )
        # The root and the unit symbol retain one state.
        return self._map_states(split, np.minimum(_STATES, state_counts[:, None] - 1))

    def _merge_states(self, counts: LatentCounts) -> LatentCounts:
        """Undo the half of the last splits whose merging loses the least likelihood."""
        losses = self._estimate_merge_losses(counts)
        is_split = _STATES[1::2] < counts.state_counts[:, None]
        starts_state = counts.state_counts[:, None] > _STATES
        starts_state[:, 1::2] = is_split & (losses > np.median(losses[is_split]))
        return self._map_states(counts, starts_state.cumsum(axis=1) - 1)

    def _map_states(self, counts: LatentCounts, state_map: Int64Array) -> LatentCounts:
        """Renumber each state as `state_map[symbol, state]`, and add the counts that coincide."""

        def map_columns(values: Float64Array, symbols: Int32Array) -> Float64Array:
            cells = MAX_STATES * np.arange(len(values))[:, None] + state_map[symbols]
            sums = np.bincount(cells.ravel(), values.ravel(), values.size)
            return sums.reshape(values.shape).astype(np.float64)

        rule_ids, shape = counts.expansions[:, 0], (len(self.grammar.rules), MAX_STATES, MAX_STATES)
        symbols = self.grammar.rules[rule_ids]
        child_states = state_map[symbols[:, 1:], counts.expansions[:, 1:]]
        keys = np.ravel_multi_index((rule_ids, *child_states.T), shape)
        keys, rows = np.unique(keys, return_inverse=True)
        return LatentCounts(
            (state_map[:, -1] + 1).astype(np.int32),
            np.column_stack(np.unravel_index(keys, shape)).astype(np.int32),
            sum_rows(map_columns(counts.expansion_counts, symbols[:, 0]), rows, len(keys)),
            map_columns(counts.pair_counts, FIRST_TAG_SYMBOL + self.lexicon.pair_tags),
        )

    def _estimate_merge_losses(self, counts: LatentCounts) -> Float64Array:
        """Sum the log likelihood lost by merging two sibling states at one node at a time."""
        rules, symbol_count = self.grammar.rules, self.grammar.symbol_count
        totals = sum_rows(counts.expansion_counts, rules[counts.expansions[:, 0], 0], symbol_count)
        tag_symbols = FIRST_TAG_SYMBOL + self.lexicon.pair_tags
        totals += sum_rows(counts.pair_counts, tag_symbols, symbol_count)
        even_fractions = totals[:, ::2] / np.maximum(totals[:, ::2] + totals[:, 1::2], 1e-30)
        losses = np.zeros(even_fractions.shape)
        for graph, (inside, outside, _) in self._score_graphs(
            counts, estimate_weights(counts, rules)
        ):
            fractions = even_fractions[graph.item_symbols]
            # Merging replaces both inside scores by their weighted mean.
            shifts = fractions * outside[:, 1::2] - (1 - fractions) * outside[:, ::2]
            ratios = 1 + (inside[:, ::2] - inside[:, 1::2]) * shifts
            np.subtract.at(losses, graph.item_symbols, np.log(np.maximum(ratios, 1e-30)))
        return losses
