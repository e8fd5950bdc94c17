"""Training and validation of a linear model.

A classifier is a set of one-versus-rest SVMs in which a weight's prior variance is the magnitude of
its naive Bayes log-count ratio, halfway between an SVM and NBSVM (Wang and Manning 2012). A
regressor is ridge regression.
"""

from collections.abc import Callable
from itertools import pairwise
from operator import call
from typing import Any, NamedTuple

import numpy as np

from syntagma.classifier.algorithms.calibration import DEFAULT_SLOPE, fit_calibration
from syntagma.classifier.algorithms.features import Features, Occurrences
from syntagma.classifier.algorithms.linear_model import LinearModel
from syntagma.classifier.algorithms.solver import solve_dual
from syntagma.core.arrays import BoolArray, Float32Array, Float64Array, Int64Array
from syntagma.core.generalisation import Baseline, Estimate, cross_validate
from syntagma.core.parallel import map_blocks
from syntagma.core.symbols import SymbolSequences, factorise_values

# The value of the constant feature, which regularises the bias.
_CONSTANT = 0.2
_PSEUDO_COUNT = 2
_MIN_VARIANCE = 0.05
_MIN_PENALTY = 0.1


class TrainedClassifier(NamedTuple):
    """A model of calibrated logits, with what cross-validation measured."""

    model: LinearModel
    estimate: Estimate
    # Rows of (true class, predicted class, count) for the held-out records.
    confusions: Int64Array


def train_classifier(
    terms: SymbolSequences, indicators: BoolArray, is_multilabel: bool, seed: int
) -> TrainedClassifier:
    """Fit to `indicators`, [record, class], and calibrate on held-out records."""
    is_binary = indicators.shape[1] == 2 and not is_multilabel
    outputs = indicators[:, 1:] if is_binary else indicators
    features, matrix = _extract_features(terms, outputs.shape[1])
    held_out: list[tuple[Float32Array, BoolArray]] = []

    def fit_rows(rows: Any, expected: BoolArray) -> Float32Array:
        weights = _fit_svms(rows, expected, seed)
        return np.hstack([-weights, weights]) if is_binary else weights

    def evaluate_fold(is_training: BoolArray, is_test: BoolArray) -> BoolArray:
        scores = matrix[is_test] @ fit_rows(matrix[is_training], outputs[is_training])
        held_out.append((scores, indicators[is_test]))
        return np.asarray(~indicators[is_test][np.arange(len(scores)), scores.argmax(axis=1)])

    majority_errors = ~indicators[:, indicators.sum(axis=0).argmax()]
    baseline = Baseline("accuracy", float(majority_errors.mean()), float(majority_errors.std()))
    tasks: list[Callable[[], Any]] = [
        lambda: fit_rows(matrix, outputs),
        lambda: cross_validate(_group_duplicates(terms), evaluate_fold, baseline),
    ]
    weights, estimate = map_blocks(call, tasks)
    slope, offset, confusions = DEFAULT_SLOPE, 0.0, np.empty((0, 3), np.int64)
    if held_out:
        scores, expected = map(np.concatenate, zip(*held_out, strict=True))
        slope, offset = fit_calibration(scores, expected, is_multilabel)
        confusions = _count_confusions(scores, expected)
    weights *= slope
    weights[-1] = weights[-1] * _CONSTANT + offset
    return TrainedClassifier(LinearModel(features, weights), estimate, confusions)


def train_regressor(
    terms: SymbolSequences, scores: Float64Array, deviation: float, seed: int
) -> tuple[LinearModel, Estimate]:
    """Fit to a column of standardised `scores`; the estimate is scaled by `deviation`."""
    features, matrix = _extract_features(terms, 1)
    targets = scores.astype(np.float32)
    variances, penalties = np.ones((matrix.shape[1], 1), np.float32), np.ones(1, np.float32)

    def fit_rows(rows: Any, expected: Float32Array) -> Float32Array:
        return solve_dual(rows, expected, variances, penalties, is_regression=True, seed=seed)

    def evaluate_fold(is_training: BoolArray, is_test: BoolArray) -> Float64Array:
        predicted = matrix[is_test] @ fit_rows(matrix[is_training], targets[is_training])
        return np.asarray((deviation * (predicted - scores[is_test])[:, 0]) ** 2)

    baseline = Baseline.from_scores(deviation * scores)
    weights = fit_rows(matrix, targets)
    weights[-1] *= _CONSTANT
    estimate = cross_validate(_group_duplicates(terms), evaluate_fold, baseline)
    return LinearModel(features, weights), estimate


def _extract_features(terms: SymbolSequences, output_count: int) -> tuple[Features, Any]:
    occurrences = Occurrences.extract(terms)
    features = Features.select(occurrences, output_count)
    return features, features.build_matrix(occurrences, _CONSTANT)


def _fit_svms(matrix: Any, indicators: BoolArray, seed: int) -> Float32Array:
    # The penalty falls with the standard deviation of the label, so rare classes are not ignored.
    penalties = np.maximum(2 * indicators.std(axis=0), _MIN_PENALTY).astype(np.float32)
    targets = np.where(indicators, np.float32(1), np.float32(-1))
    return solve_dual(matrix, targets, _compute_variances(matrix, indicators), penalties, seed=seed)


def _compute_variances(matrix: Any, indicators: BoolArray) -> Float32Array:
    """Return the magnitudes of the smoothed log-count ratios, scaled to a mean of about 1."""
    presence = type(matrix)(
        (np.ones_like(matrix.data), matrix.indices, matrix.indptr), matrix.shape
    )
    positives = presence.T @ indicators.astype(np.float32)
    totals = presence.T @ np.ones((matrix.shape[0], 1), np.float32)
    priors = (positives.sum(axis=0) + 1) / (totals.sum() + 2)
    negatives = (totals - positives) / (1 - priors).clip(1e-6)
    variances = np.abs(np.log((positives / priors + _PSEUDO_COUNT) / (negatives + _PSEUDO_COUNT)))
    variances *= totals.sum() / (variances * totals).sum(axis=0).clip(1e-6)
    variances += _MIN_VARIANCE
    variances[-1] = 1
    return np.asarray(variances, np.float32)


def _group_duplicates(terms: SymbolSequences) -> np.ndarray:
    spans = pairwise(terms.offsets.tolist())
    return factorise_values(terms.symbols.codes[start:end].tobytes() for start, end in spans)[1]


def _count_confusions(scores: Float32Array, indicators: BoolArray) -> Int64Array:
    """Pair each record's best true class with its best class overall."""
    expected = np.where(indicators, scores, -np.inf).argmax(axis=1)
    pairs = np.column_stack([expected, scores.argmax(axis=1)])[indicators.any(axis=1)]
    return np.column_stack(np.unique(pairs, axis=0, return_counts=True))
