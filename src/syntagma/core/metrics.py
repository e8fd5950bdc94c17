"""Classification metrics: accuracy, precision, recall and F1."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from syntagma.core.arrays import BoolArray


class PrecisionRecall(NamedTuple):
    """Precision, recall and their harmonic mean. Each is 0 where its denominator is 0."""

    precision: float
    recall: float
    f1: float

    def to_dict(self, prefix: str = "") -> dict[str, float]:
        """Return the values under the keys that `evaluate()` reports."""
        return {
            f"{prefix}precision": self.precision,
            f"{prefix}recall": self.recall,
            f"{prefix}f1": self.f1,
        }


def divide_or_zero(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else 0.0


def compute_accuracy(expected: ArrayLike, predicted: ArrayLike) -> float:
    """Return the fraction of positions at which two arrays of label codes are equal."""
    is_correct = np.equal(expected, predicted)
    return divide_or_zero(int(np.count_nonzero(is_correct)), is_correct.size)


def compute_precision_recall(
    true_positive_count: int, *, expected_count: int, predicted_count: int
) -> PrecisionRecall:
    """Compute precision, recall and F1 from the counts of positives."""
    return PrecisionRecall(
        precision=divide_or_zero(true_positive_count, predicted_count),
        recall=divide_or_zero(true_positive_count, expected_count),
        f1=divide_or_zero(2 * true_positive_count, expected_count + predicted_count),
    )


def compare_masks(expected: BoolArray, predicted: BoolArray) -> PrecisionRecall:
    """Score a binary classification in which `True` is the positive class."""
    return compute_precision_recall(
        int(np.count_nonzero(expected & predicted)),
        expected_count=int(np.count_nonzero(expected)),
        predicted_count=int(np.count_nonzero(predicted)),
    )


def compare_sets(
    expected: Collection[Hashable], predicted: Collection[Hashable]
) -> PrecisionRecall:
    """Score distinct predicted items, such as spans, against the expected items."""
    return compute_precision_recall(
        len(set(expected).intersection(predicted)),
        expected_count=len(expected),
        predicted_count=len(predicted),
    )
