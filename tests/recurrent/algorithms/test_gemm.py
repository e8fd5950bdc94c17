import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma.core.arrays import allocate_aligned
from syntagma.recurrent.algorithms import gemm


@given(st.integers(1, 19), st.integers(1, 70), st.integers(1, 9), st.booleans())
def test_add_product_matches_numpy(rows, depth, blocks, is_transposed):
    rng = np.random.default_rng(0)
    total, right = (rng.standard_normal((n, 16 * blocks), np.float32) for n in (rows, depth))
    left = rng.standard_normal((rows, depth), np.float32)
    expected = total + left @ right
    gemm.add_product(total, np.asfortranarray(left) if is_transposed else left, right)
    assert total == pytest.approx(expected, abs=1e-4)


@given(st.sampled_from([1, 4]), st.integers(1, 11), st.integers(1, 40), st.integers(1, 5))
def test_add_products_matches_numpy(count, rows, depth, blocks):
    rng = np.random.default_rng(0)
    shapes = (count, rows + 5, 16 * blocks), (rows, depth), (count, depth + 2, 16 * blocks)
    totals, left, right_factors = (rng.standard_normal(shape, np.float32) for shape in shapes)
    expected = totals.copy()
    expected[:, 3:-2] += left @ right_factors[:, :depth]
    gemm.add_products(totals, left, right_factors, 3)
    assert np.allclose(totals, expected, atol=1e-4)


def test_transpose_matches_numpy():
    matrix, result = (
        np.random.default_rng(0).standard_normal((35, 48), np.float32),
        allocate_aligned(48, 32),
    )
    gemm.transpose(result, matrix)
    assert np.array_equal(result, matrix[:32].T)
