"""Comprehension scores, inference error, and the correlation of belief with probability."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Float64Array
from syntagma.core.parallel import split_range
from syntagma.core.results import Metrics
from syntagma.worlds import fuzzy_logic
from syntagma.worlds.algorithms.semantic_parser import SemanticParser
from syntagma.worlds.algorithms.spaces import Space
from syntagma.worlds.formulas import Formula
from syntagma.worlds.sentences import Words

_VALUES_PER_BLOCK = 1 << 19


class Scores(NamedTuple):
    """Per-sentence scores. Inference error is the mean absolute error of the event beliefs."""

    comprehension: Float64Array
    inference_error: Float64Array

    @classmethod
    def compute(cls, parser: SemanticParser, pairs: Sequence[tuple[Words, Formula]]) -> Scores:
        space, exact = parser.space, Space.build_exact(parser.situations)
        is_exact = space.kind == "exact"
        scores = cls(np.zeros(len(pairs)), np.zeros(len(pairs)))
        for block in split_sentence_blocks(len(pairs), max(len(space), len(exact))):
            sentences, meanings = zip(*pairs[block], strict=True)
            outputs = parser.predict_vectors(sentences)
            expected = np.array(list(map(exact.evaluate, meanings)))
            targets = expected if is_exact else np.array(list(map(space.evaluate, meanings)))
            scores.comprehension[block] = fuzzy_logic.comprehension(targets, outputs, space.weights)
            # In the exact space, an output that equals its target has an error of 0.
            rows = (outputs != expected).any(axis=1) if is_exact else slice(None)
            errors = np.abs(
                space.compute_beliefs(outputs[rows]) - exact.compute_beliefs(expected[rows])
            )
            scores.inference_error[block][rows] = errors.mean(axis=1)
        return scores

    def select(self, mask: BoolArray) -> Scores:
        return Scores(*(column[mask] for column in self))

    def summarise(self, prefix: str = "") -> Metrics:
        """Return the means. Comprehension is undefined for a sentence that is always true."""
        defined = self.comprehension[~np.isnan(self.comprehension)]
        columns: Mapping[str, np.ndarray] = {
            "comprehension": defined,
            "understood": defined > 0,
            "inference_error": self.inference_error,
        }
        averages = {
            prefix + name: float(values.mean()) for name, values in columns.items() if len(values)
        }
        return {**averages, f"{prefix}sentences": len(self.comprehension)}


def split_sentence_blocks(sentence_count: int, cell_count: int) -> list[slice]:
    return split_range(sentence_count, max(1, _VALUES_PER_BLOCK // cell_count))


def compute_belief_correlation(space: Space, exact: Space) -> Metrics:
    """Return Pearson's r of belief and probability over all conjunctions of two events."""
    beliefs, expected = space.compute_pair_beliefs(), exact.compute_pair_beliefs()
    if len(expected) < 2 or min(np.ptp(beliefs), np.ptp(expected)) < 1e-12:
        return {}
    return {"belief_correlation": float(np.corrcoef(beliefs, expected)[0, 1])}
