"""A linear model of texts, and the attribution of its outputs to words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from syntagma.classifier.algorithms.features import Features, Occurrences
from syntagma.core.arrays import Float32Array, Float64Array
from syntagma.core.model_state import ModelState
from syntagma.core.parallel import map_blocks
from syntagma.core.ragged import partition_by_size
from syntagma.core.search.top_k import select_top_k
from syntagma.core.symbols import UNKNOWN_CODE, SymbolSequences

MAX_WEIGHT = 1e8

_BLOCK_TERMS = 1 << 19


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Maps sequences of terms to logits, or to regression scores."""

    features: Features
    weights: Float32Array  # [column, output]

    def store(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        settings, arrays = self.features.store()
        return settings, arrays | {"feature_weights": self.weights}

    @classmethod
    def restore(cls, stored: ModelState, output_count: int) -> Self:
        features = Features.restore(stored)
        shape = (features.column_count, output_count)
        weights = stored.get_array(
            "feature_weights", np.float32, shape, minimum=-MAX_WEIGHT, below=MAX_WEIGHT
        )
        return cls(features, weights)

    def compute_logits(self, terms: SymbolSequences) -> Float64Array:
        """Return the outputs, [record, output]."""

        def compute_block(block: slice) -> Float32Array:
            offsets = terms.offsets[block.start : block.stop + 1]
            symbols = terms.symbols.select(np.arange(offsets[0], offsets[-1]))
            occurrences = Occurrences.extract(SymbolSequences(symbols, offsets - offsets[0]))
            return np.asarray(self.features.build_matrix(occurrences) @ self.weights)

        results = map_blocks(compute_block, partition_by_size(terms.offsets, _BLOCK_TERMS))
        return np.concatenate([np.empty((0, self.weights.shape[1])), *results])

    def attribute_outputs(
        self, terms: SymbolSequences, outputs: list[int], top: int
    ) -> Iterator[list[tuple[str, float]]]:
        """Yield the words and pairs that add most to one output of each record.

        A character n-gram's contribution is divided among the record's words that contain it.
        """
        occurrences = Occurrences.extract(terms)
        columns = self.features.find_columns(occurrences)
        groups = self.features.compute_values(occurrences, columns)

        def compute_contributions(group: int, record: int) -> tuple[np.ndarray, np.ndarray]:
            span = slice(*groups[group].indptr[record : record + 2])
            ids = groups[group].indices[span]
            weights = self.weights[columns[group][ids], outputs[record]]
            return ids, weights * groups[group].data[span] * (columns[group][ids] != UNKNOWN_CODE)

        gram_parts_per_word = np.zeros(len(occurrences.grams))
        for record in range(len(terms)):
            (words, word_parts), (pairs, pair_parts), (grams, gram_parts) = (
                compute_contributions(group, record) for group in range(3)
            )
            word_grams = occurrences.word_grams[words]
            order = np.argsort(grams)
            word_counts = np.unique(word_grams.indices, return_counts=True)[1]
            gram_parts_per_word[grams[order]] = gram_parts[order] / word_counts
            parts = np.append(word_parts + word_grams @ gram_parts_per_word, pair_parts)
            phrases = [*words[:, None], *occurrences.pairs[pairs]]
            yield [
                (" ".join(str(occurrences.words[code]) for code in phrases[i]), float(parts[i]))
                for i in select_top_k(parts, top)
                if parts[i] > 0
            ]
