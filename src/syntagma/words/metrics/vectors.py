"""Intrinsic evaluation of word vectors: similarity, analogies and synonym choice."""

from collections.abc import Callable

import numpy as np

from syntagma.core.arrays import Float32Array, Float64Array, Int64Array
from syntagma.core.linalg import normalise_rows
from syntagma.core.results import Metrics
from syntagma.core.search.neighbours import CosineIndex
from syntagma.words.io.evaluation_sets import EvaluationSet, EvaluationSets


def evaluate_vectors(
    test_sets: EvaluationSets,
    vectors: Float32Array,
    get_word_id: Callable[[str], int | None],
    limit: int,
) -> Metrics:
    """Score each test set; with several, each metric is prefixed by the set's name."""
    metrics: Metrics = {}
    for name, test_set in test_sets.items():
        candidates = vectors[:limit] if test_set.kind == "analogies" else vectors
        prefix = f"{name}_" if len(test_sets) > 1 else ""
        scores = _score_test_set(test_set, candidates, get_word_id)
        metrics |= {prefix + key: value for key, value in scores.items()}
    return metrics


def _score_test_set(
    test_set: EvaluationSet, vectors: Float32Array, get_word_id: Callable[[str], int | None]
) -> Metrics:
    """Score the covered items; with too few of them, report only the coverage."""
    codes = {word: get_word_id(word) for word in {word for item in test_set.items for word in item}}
    rows = np.array([[codes[word] for word in item] for item in test_set.items], float)
    # An unknown word is NaN, which fails the comparison.
    covered = (rows < len(vectors)).all(axis=1)
    items, metrics = rows[covered].astype(np.int64), {}
    if test_set.kind == "pairs":
        metrics = _compute_spearman(
            _compute_cosines(vectors, items)[:, 0], test_set.ratings[covered]
        )
    elif len(items) and test_set.kind == "choices":
        cosines = _compute_cosines(vectors, items)
        metrics = {"accuracy": float((cosines[:, 0] > cosines[:, 1:].max(axis=1)).mean())}
    elif len(items):
        metrics = {"accuracy": _score_analogies(vectors, items)}
    return metrics | {"coverage": float(covered.mean()), "covered": len(items), "items": len(rows)}


def _compute_cosines(vectors: Float32Array, items: Int64Array) -> Float64Array:
    """Return the cosines of each item's first word with its other words."""
    first_vectors, other_vectors = vectors[items[:, 0]], vectors[items[:, 1:]]
    cosines: Float64Array = np.einsum("id,ikd->ik", first_vectors, other_vectors, dtype=np.float64)
    return cosines


def _compute_spearman(cosines: Float64Array, ratings: Float64Array) -> Metrics:
    if len(set(cosines)) < 2 or len(set(ratings)) < 2:
        return {}
    from scipy.stats import spearmanr

    return {"spearman": float(spearmanr(cosines, ratings).statistic)}


def _score_analogies(vectors: Float32Array, items: Int64Array) -> float:
    """Return the 3CosAdd accuracy: how often `d` is nearest to `b - a + c`, excluding those."""
    a, b, c, _ = items.T
    results = CosineIndex(vectors).find_nearest(
        normalise_rows(vectors[b] - vectors[a] + vectors[c]), 4
    )
    is_correct = [
        next((row for row in rows.tolist() if row not in question), None) == answer
        for (rows, _), (*question, answer) in zip(results, items.tolist(), strict=True)
    ]
    return sum(is_correct) / len(is_correct)
