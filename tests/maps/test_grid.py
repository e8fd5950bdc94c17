import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from syntagma.maps.grid import Grid
from tests.maps import naive


@given(st.integers(1, 6), st.integers(1, 6), st.booleans())
def test_neighbour_pairs_match_naive(rows, columns, hexagonal):
    pairs = np.column_stack(Grid(rows, columns, hexagonal).find_neighbour_pairs()).tolist()
    expected = naive.find_neighbour_pairs(rows, columns, hexagonal)
    assert sorted(map(tuple, pairs)) == sorted((a, b) for a, b in expected if a < b)
