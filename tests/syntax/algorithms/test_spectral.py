from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma.syntax.algorithms import spectral
from tests.syntax.samples import compute_inertia


@given(st.integers(1, 7), st.integers(1, 3), st.integers(0, 99))
def test_kmeans_is_exact(size, k, seed):
    points, k = np.random.default_rng(seed).random((size, 2)), min(k, size)
    runs = (
        np.searchsorted(cuts, range(size), "right") for cuts in combinations(range(1, size), k - 1)
    )
    min_inertia = min(compute_inertia(points, labels) for labels in runs)
    assert compute_inertia(points, spectral.cluster_contiguous(points, k)) == pytest.approx(
        min_inertia
    )
    line = points[:5, :1]
    min_inertia = min(
        compute_inertia(line, np.array(labels)) for labels in product(range(k), repeat=len(line))
    )
    assert compute_inertia(line, spectral.cluster_scalars(line[:, 0], k)) == pytest.approx(
        min_inertia
    )


def test_spectrum_survives_failure_of_default_solver(monkeypatch):
    def fail(_):
        raise np.linalg.LinAlgError

    monkeypatch.setattr(np.linalg, "eigh", fail)
    values, _ = spectral.spectrum(spectral.build_weighted_chain(np.ones(2)))
    assert values == pytest.approx([0, 1, 3])
