"""Queries of a back-off model, in blocks of encoded sequences."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.memory import check_memory
from syntagma.core.model_state import check_integrity
from syntagma.core.parallel import run_blocks, split_range
from syntagma.core.ragged import partition_by_size
from syntagma.ngrams.algorithms import backoff, prediction
from syntagma.ngrams.algorithms.backoff import Backoff
from syntagma.ngrams.algorithms.class_conditional import RecordScores
from syntagma.ngrams.algorithms.trie import MARKER_COUNT, START, add_boundary_markers

type BlockMap = Callable[[Callable[[slice], RecordScores], list[slice]], Iterable[RecordScores]]

_BLOCK_SYMBOLS = 1 << 15
_BLOCK_CONTEXTS = 1 << 10
_MIN_QUERIES_TO_RANK = 16
_DAMAGE_MESSAGE = "the model is damaged: its probabilities are out of range"


@dataclass(frozen=True, eq=False)
class Scorer:
    """In each method, sequence `i` is `codes[offsets[i]:offsets[i + 1]]`."""

    model: Backoff
    order: int

    def score_block(self, codes: Int32Array, offsets: Int64Array, root: int = 0) -> RecordScores:
        framed = add_boundary_markers(codes, offsets)
        log_probabilities = backoff.score_symbols(self.model, root, self.order, framed)
        result = RecordScores(
            *backoff.reduce_sequences(framed, log_probabilities, len(offsets) - 1)
        )
        check_integrity((result.scores < np.inf).all(), _DAMAGE_MESSAGE)
        return result

    def score_records(
        self, codes: Int32Array, offsets: Int64Array, map_function: BlockMap, root: int
    ) -> RecordScores:
        def score_block(block: slice) -> RecordScores:
            start, end = offsets[block.start], offsets[block.stop]
            block_offsets = offsets[block.start : block.stop + 1] - start
            return self.score_block(codes[start:end], block_offsets, root)

        blocks = partition_by_size(offsets, _BLOCK_SYMBOLS) or [slice(0, 0)]
        results = map_function(score_block, blocks)
        return RecordScores(*map(np.concatenate, zip(*results, strict=True)))

    def score_symbols(
        self, codes: Int32Array, offsets: Int64Array, class_sizes: Int64Array
    ) -> Float64Array:
        """Return the log probability of each symbol and end marker, marginalised over classes."""
        framed = add_boundary_markers(codes, offsets)
        is_start = framed == START
        if len(class_sizes) == 1:
            return backoff.score_symbols(self.model, 0, self.order, framed).compress(~is_start)
        starts = np.flatnonzero(is_start).repeat(np.diff(offsets) + MARKER_COUNT)
        prefix_scores = np.full(len(framed), -np.inf)
        for root, log_prior in enumerate(np.log(class_sizes / class_sizes.sum())):
            scores = backoff.score_symbols(self.model, root, self.order, framed)
            totals = np.where(is_start, 0, scores).cumsum()
            prefix_scores = np.logaddexp(prefix_scores, totals - totals[starts] + log_prior)
        return np.diff(prefix_scores, prepend=0).compress(~is_start)

    def find_top_symbols(self, contexts: Int32Array, top: int) -> tuple[Int32Array, Float64Array]:
        """Return the best observed symbols after each context; -inf pads their scores."""
        ranking, ranking_starts = self._rank_contexts(contexts)
        symbol_count = self.model.child_index.symbol_count
        shape = len(contexts), min(top, symbol_count)
        check_memory(100 * shape[0] * shape[1], "the predictions", "lower `top`")
        symbols, scores = np.ones(shape, np.int32), np.full(shape, -np.inf)

        def predict_block(block: slice) -> None:
            prediction.find_top_symbols(
                self.model,
                contexts[block],
                ranking,
                ranking_starts[block],
                symbols[block],
                scores[block],
            )

        run_blocks(predict_block, split_range(len(contexts), _BLOCK_CONTEXTS))
        is_valid = (symbols > START) & (symbols < symbol_count) & (scores < -backoff.LOG_ZERO)
        check_integrity(is_valid.all() and np.isfinite(scores[:, 0]).all(), _DAMAGE_MESSAGE)
        return symbols, scores

    def _rank_contexts(self, contexts: Int32Array) -> tuple[Int64Array, Int64Array]:
        """Sort the children of the root, and of the contexts that many queries would scan."""
        nodes, node_indices, counts = np.unique(contexts, return_inverse=True, return_counts=True)
        starts = np.where(nodes == 0, 0, prediction.UNRANKED)
        ranking, is_shared = self._unigram_ranking, (counts >= _MIN_QUERIES_TO_RANK) & (nodes > 0)
        if is_shared.any():
            children, offsets = prediction.rank_children_of_nodes(self.model, nodes[is_shared])
            starts[is_shared] = len(ranking) + offsets[:-1]
            ranking = np.concatenate([ranking, children])
        return ranking, starts[node_indices]

    @cached_property
    def _unigram_ranking(self) -> Int64Array:
        return prediction.rank_children_of_nodes(self.model, np.zeros(1, np.int32))[0]
