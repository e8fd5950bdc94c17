import numpy as np
import pytest

from syntagma.worlds.algorithms.spaces import train_competitive_epoch


def test_competitive_epoch_matches_naive():
    rng = np.random.default_rng(0)
    rows, weights = (rng.random((9, 4)) < 0.5).astype(np.float32), rng.random((6, 4))
    planes, sample_indices = np.ascontiguousarray(weights.T, np.float32), rng.integers(9, size=200)
    biases, expected = np.ones(6), np.ones(6)
    train_competitive_epoch(
        planes, biases, rows, sample_indices, (0.1, 0.01), np.empty(6, np.float32)
    )
    for row in rows[sample_indices]:
        winner = (np.abs(row - weights).sum(axis=1) - expected).argmin()
        weights[winner] += 0.1 * (row - weights[winner])
        expected += 0.01 * expected * np.where(np.arange(6) == winner, 1 - expected, 1)
        expected = expected.clip(1)
    assert weights == pytest.approx(planes.T, abs=1e-5)
    assert biases == pytest.approx(expected)
