"""The quality of a classifier's labels and probabilities."""

import numpy as np

from syntagma.core.arrays import BoolArray, Float64Array
from syntagma.core.metrics import compare_masks, compute_precision_recall
from syntagma.core.results import Metrics

_CALIBRATION_BIN_COUNT = 10


def select_labels(probabilities: Float64Array, is_multilabel: bool) -> BoolArray:
    """Select each record's most probable class and, with several labels, all from 0.5."""
    selected = (probabilities >= 0.5) & is_multilabel
    selected[np.arange(len(selected)), probabilities.argmax(axis=1)] = True
    return selected


def compute_metrics(
    probabilities: Float64Array, expected: BoolArray, unknown_count: int, is_multilabel: bool
) -> Metrics:
    """Compare with `expected`, [record, class], which lacks `unknown_count` true labels."""
    predicted = select_labels(probabilities, is_multilabel)
    is_correct = expected[np.arange(len(expected)), probabilities.argmax(axis=1)]
    metrics: Metrics = {"accuracy": float(is_correct.mean())}
    if is_multilabel:
        metrics |= compute_precision_recall(
            int((expected & predicted).sum()),
            expected_count=int(expected.sum()) + unknown_count,
            predicted_count=int(predicted.sum()),
        ).to_dict()
    classes = np.flatnonzero((expected | predicted).any(axis=0))
    class_scores = [compare_masks(expected[:, code], predicted[:, code]).f1 for code in classes]
    confidences = probabilities.max(axis=1)
    bins = np.minimum(confidences * _CALIBRATION_BIN_COUNT, _CALIBRATION_BIN_COUNT - 1).astype(int)
    gaps = np.abs(np.bincount(bins, confidences - is_correct))
    return metrics | {
        "macro_f1": float(np.mean(class_scores)),
        "calibration_error": float(gaps.sum() / len(expected)),
        "records": len(expected),
        "unknown_labels": unknown_count,
    }
