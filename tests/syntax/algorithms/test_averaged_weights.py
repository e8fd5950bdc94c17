import numpy as np
import pytest

from syntagma.syntax.algorithms.averaged_weights import GrowingWeights, update_weights


def test_weights_are_averaged_over_steps():
    training, random = GrowingWeights(3, 5), np.random.default_rng(0)
    next(training.iterate_batches(np.arange(1), np.arange(2), 1))
    current, history = np.zeros((5, 3)), [np.zeros((5, 3))]
    for _ in range(200):
        row, label, delta = map(int, (*random.integers([5, 3]), random.choice([-1, 1])))
        update_weights(
            training.table, training.accumulators, np.array([2 * row + 1], np.int32), label, delta
        )
        training.accumulators.step_count[0] += 1
        current[row, label] += delta
        history.append(current.copy())
    means, weights = np.mean(history, axis=0), training.compute_average()
    expected = means[weights.keys // 2] * 127 / np.abs(means).max()
    assert weights.rows == pytest.approx(expected, abs=0.51)


def test_first_epochs_select_features_and_are_not_averaged():
    training = GrowingWeights(2, 2)
    updates = [[(1, 0, 9), (3, 0, 1), (5, 0, 5)], [(3, 0, 50), (7, 1, 50), (5, 0, -5)], []]
    for epoch in training.iterate_epochs(3):
        next(training.iterate_batches(np.arange(1), np.arange(2), 1))
        for key, label, delta in updates[epoch]:
            keys = np.array([key], np.int32)
            update_weights(training.table, training.accumulators, keys, label, delta)
        training.accumulators.step_count[0] += 10_000
    weights = training.compute_average()
    assert (weights.keys.tolist(), weights.rows.tolist()) == ([1], [[127, 0]])
