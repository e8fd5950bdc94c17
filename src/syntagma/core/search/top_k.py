"""Top-k selection by partial sorting, with stable tie-breaking."""

import numpy as np

from syntagma.core.arrays import Int64Array

_MIN_SAMPLE_SIZE = 2048


def select_top_k(scores: np.ndarray, k: int) -> Int64Array:
    """Return the indices of the `k` highest scores, descending; ties go to the lower index.

    Negate `scores` to select the lowest.
    """
    candidates = select_candidates(scores, k)
    order = np.argsort(-scores[candidates], kind="stable")
    return candidates[order[:k]]


def select_candidates(scores: np.ndarray, k: int, margin: float = 0) -> Int64Array:
    """Return the ascending indices of all scores no more than `margin` below the k-th highest."""
    if len(scores) <= k:
        return np.arange(len(scores))
    # The k-th highest of a sample is a lower bound that excludes most scores in one comparison.
    stride = max(1, len(scores) // max(_MIN_SAMPLE_SIZE, 16 * k))
    indices = np.flatnonzero(scores >= _find_kth_highest(scores[::stride], k) - margin)
    remaining = scores[indices]
    return indices.compress(remaining >= _find_kth_highest(remaining, k) - margin)


def _find_kth_highest(scores: np.ndarray, k: int) -> float:
    score: float = np.partition(scores, -k)[-k]
    return score
