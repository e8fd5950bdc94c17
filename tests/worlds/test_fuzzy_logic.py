import numpy as np
import pytest

from syntagma import worlds


def test_operators_match_known_values():
    a, b = [1, 0.5, 0, 0], [0.5, 0.5, 0.5, 0]
    assert worlds.negation(a).tolist() == [0, 0.5, 1, 1]
    assert worlds.conjunction(a, b).tolist() == [0.5, 0.25, 0, 0]
    assert worlds.disjunction(a, b).tolist() == [1, 0.75, 0.5, 0]
    assert worlds.exclusive_or(a, b).tolist() == [0.5, 0.5, 0.5, 0]
    assert worlds.belief(a) == 0.375
    assert worlds.belief(a, [0.5, 0.5, 0, 0]) == 0.75
    assert worlds.conditional_belief(a, b) == 0.5
    assert worlds.comprehension(a, b) == pytest.approx((0.5 - 0.375) / (1.25 / 1.5 - 0.375))
    assert np.isnan(worlds.comprehension([[1] * 4, [0] * 4], b)).all()
