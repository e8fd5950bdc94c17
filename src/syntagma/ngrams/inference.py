"""Scores, next symbols and samples of stored n-grams, for sequences as users give them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.errors import InputError
from syntagma.core.memory import check_memory
from syntagma.core.parallel import map_blocks
from syntagma.core.ragged import compute_offsets, split_rows
from syntagma.core.symbols import SymbolSequences
from syntagma.ngrams.algorithms import prediction
from syntagma.ngrams.algorithms.class_conditional import RecordScores
from syntagma.ngrams.algorithms.scoring import Scorer
from syntagma.ngrams.algorithms.trie import END, MARKER_COUNT
from syntagma.ngrams.io.arpa import MARKER_NAMES
from syntagma.ngrams.io.corpus import SequenceInput, Unit, encode_queries
from syntagma.ngrams.io.queries import QueryEncoder, split_line_blocks
from syntagma.ngrams.ngram_store import NgramStore

END_SYMBOL = MARKER_NAMES[END]

_BLOCK_DRAWS = 256
_MAX_SAMPLE_LENGTH = 20_000_000


@dataclass(frozen=True, eq=False)
class InferenceEngine:
    """Builds the encoder and the indexes that a query needs on first use."""

    ngrams: NgramStore
    order: int
    unit: Unit

    @cached_property
    def encoder(self) -> QueryEncoder:
        return QueryEncoder(self.ngrams.symbol_table)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.ngrams.backoff, self.order)

    @cached_property
    def _ranking(self) -> Int64Array:
        return prediction.rank_children(self.ngrams.trie, self.ngrams.backoff.unpack_values()[0])

    def score_lines(self, lines: list[str]) -> Float64Array:
        """Score lines of tokens under a model without classes."""
        encoder, scorer = self.encoder, self._scorer

        def score_block(block: list[str]) -> Float64Array:
            return scorer.score_block(*encoder.encode_lines(block)).scores

        return np.concatenate(list(map_blocks(score_block, split_line_blocks(lines))))

    def score_symbols(self, sequences: SymbolSequences, class_sizes: Int64Array) -> list[Any]:
        """Return the log probabilities of each sequence's symbols and end marker."""
        codes = self.encoder.encode_sequences(sequences)
        scores = self._scorer.score_symbols(codes, sequences.offsets, class_sizes)
        return split_rows(scores.tolist(), compute_offsets(sequences.lengths + 1))

    def make_class_scorer(
        self, sequences: SymbolSequences, *, is_classifier: bool
    ) -> Callable[[int], RecordScores]:
        codes = self.encoder.encode_sequences(sequences)
        # A classifier already runs one thread per class.
        map_function: Any = map if is_classifier else map_blocks
        return partial(self._scorer.score_records, codes, sequences.offsets, map_function)

    def predict_next_symbols(
        self, prefixes: SequenceInput, top: int
    ) -> tuple[list[list[Any]], list[list[float]]]:
        symbols, scores = self._scorer.find_top_symbols(self._find_contexts(prefixes), top)
        # A model may have observed fewer than `top` symbols.
        is_filled = scores > -np.inf
        codes = np.setdiff1d(symbols[is_filled], END)
        names = dict(
            zip(codes, self.ngrams.decode_symbols((codes - MARKER_COUNT).tolist()), strict=True)
        )
        offsets = compute_offsets(is_filled.sum(axis=1))
        answers = [names.get(code, END_SYMBOL) for code in symbols[is_filled].tolist()]
        return split_rows(answers, offsets), split_rows(np.exp(scores[is_filled]).tolist(), offsets)

    def compute_next_probabilities(self, prefixes: SequenceInput) -> dict[Any, Float64Array]:
        contexts, names = self._find_contexts(prefixes), [END_SYMBOL, *self.ngrams.vocabulary]
        check_memory(16 * len(contexts) * len(names), "a probability for each sequence and symbol")
        scores = prediction.compute_distributions(self.ngrams.backoff, contexts)
        return dict(zip(names, np.exp(scores.T[END:]), strict=True))

    def _find_contexts(self, prefixes: SequenceInput) -> Int32Array:
        encoded = encode_queries(prefixes, self.unit, unfinished=True)
        codes = self.encoder.encode_sequences(encoded)
        return prediction.find_contexts(self.ngrams.backoff, self.order, codes, encoded.offsets)

    def sample_class(self, rng: np.random.Generator, class_id: int, count: int) -> list[Any]:
        trie, model = self.ngrams.trie, self.ngrams.backoff
        blocks, end_count, context = [], 0, int(trie.start_nodes[class_id])
        while end_count < count:
            uniforms = rng.random(_BLOCK_DRAWS)
            block, context = prediction.sample_symbols(
                model, trie.suffixes, self._ranking, context, uniforms
            )
            blocks.append(block)
            end_count += int(np.count_nonzero(block == END))
            if len(blocks) * _BLOCK_DRAWS > _MAX_SAMPLE_LENGTH * (end_count + 1):
                raise InputError(f"a sample exceeds the limit of {_MAX_SAMPLE_LENGTH:,} symbols")
        symbols = np.concatenate(blocks)
        lengths = np.diff(np.flatnonzero(symbols == END)[:count], prepend=-1) - 1
        decoded = self.ngrams.vocabulary.decode(symbols[symbols != END] - MARKER_COUNT)
        return split_rows(decoded, compute_offsets(lengths))
