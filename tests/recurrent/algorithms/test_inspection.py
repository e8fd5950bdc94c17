import numpy as np
import pytest

from syntagma import recurrent


def test_entropy_matches_histogram():
    assert recurrent.entropy(np.array([[1e-4, 1], [-1e-4, -1]])) == pytest.approx(0.5)
    assert recurrent.entropy(np.linspace(-1, 1, 1000)[:, None]) == pytest.approx(3.32, abs=0.01)
