import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

from syntagma import use_threads
from syntagma.core.linalg import (
    ScipyOperator,
    compute_truncated_svd,
    estimate_principal_axes,
    multiply_sparse_dense,
)


def test_sparse_dense_product_matches_scipy():
    matrix = random_array((50, 9000), density=0.01, rng=0, format="csr")
    dense = np.random.default_rng(0).normal(size=(9000, 37)).astype(np.float32)
    assert multiply_sparse_dense(ScipyOperator(matrix), dense) == pytest.approx(
        matrix @ dense, abs=2e-3
    )


def test_truncated_svd_matches_numpy():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(300, 80)) * 0.8 ** np.arange(80) @ rng.normal(size=(80, 200))
    left, values, right = compute_truncated_svd(
        ScipyOperator(csr_array(matrix)), 10, iterations=2, seed=0
    )
    u, s, vt = np.linalg.svd(matrix)
    assert values == pytest.approx(s[:10], rel=1e-3)
    assert left * values @ right.T == pytest.approx(u[:, :10] * s[:10] @ vt[:10], abs=0.01)


@pytest.mark.parametrize("rank", [0, 1, 3])
def test_truncated_svd_stops_at_matrix_rank(rank):
    rng = np.random.default_rng(0)
    matrix = csr_array(rng.normal(size=(40, rank)) @ rng.normal(size=(rank, 30)))
    _, singular_values, _ = compute_truncated_svd(ScipyOperator(matrix), 10, iterations=2, seed=0)
    assert len(singular_values) == rank


def test_truncated_svd_is_independent_of_thread_count():
    matrix = ScipyOperator(random_array((9000, 700), density=0.1, rng=0))
    results = []
    for count in (1, 3):
        with use_threads(count):
            results.append(compute_truncated_svd(matrix, 8, iterations=1, seed=0))
    assert all(map(np.array_equal, *results))


def test_principal_axes_match_numpy():
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(500, 20)) * 0.7 ** np.arange(20)).astype(np.float32)
    axes, variances = estimate_principal_axes(rows, 8, rng)
    _, s, vt = np.linalg.svd(rows, full_matrices=False)
    assert variances[:3] == pytest.approx(s[:3] ** 2 / len(rows), rel=1e-3)
    assert np.abs(vt[:3] @ axes[:, :3]) == pytest.approx(np.eye(3), abs=1e-2)
