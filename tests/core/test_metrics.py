import numpy as np
import pytest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from syntagma.core.metrics import compare_masks, compare_sets, compute_accuracy


@pytest.mark.parametrize("expected_rate", [0, 0.3, 1])
@pytest.mark.parametrize("predicted_rate", [0, 0.6])
def test_metrics_match_scikit_learn(expected_rate, predicted_rate):
    rng = np.random.default_rng(0)
    expected, predicted = rng.random(50) < expected_rate, rng.random(50) < predicted_rate
    *reference, _ = precision_recall_fscore_support(
        expected, predicted, average="binary", zero_division=0
    )
    assert compare_masks(expected, predicted) == pytest.approx(reference)
    assert compare_sets(*map(np.flatnonzero, (expected, predicted))) == pytest.approx(reference)
    assert compute_accuracy(expected, predicted) == accuracy_score(expected, predicted)
