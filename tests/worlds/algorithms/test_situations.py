from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma import InputError, worlds
from tests.worlds.strategies import NAMES, formulas


@given(st.lists(formulas, max_size=4), formulas)
def test_enumeration_matches_brute_force(rules, weighted):
    world = {
        "events": list(NAMES),
        "rules": [text for text, _ in rules],
        "weights": {weighted[0]: 3},
    }
    rows = [row for row in product([False, True], repeat=5) if all(f(row) for _, f in rules)]
    if not rows:
        with pytest.raises(InputError, match="allow no situation"):
            worlds.learn({"world": world})
        return
    situations = worlds.learn({"world": world}).situations
    weights = np.array([3 if weighted[1](row) else 1 for row in rows])
    assert dict(
        zip(map(tuple, situations.holds.T), situations.probabilities, strict=True)
    ) == pytest.approx(dict(zip(rows, weights / weights.sum(), strict=True)))


def test_sampling_preserves_probabilities():
    people = [f"p{number}" for number in range(25)]
    rules = ["ill(p) -> home(p)", "storm -> home(p0) & home(p24)"]
    world = {"each": {"p": people}, "events": ["ill(p)", "home(p)", "storm"], "rules": rules}
    learned = worlds.learn({"world": world | {"weights": {"ill(p)": 0.1}}}, samples=5000)
    assert (learned.situations.sampled, len(learned.situations)) == (True, 5000)
    beliefs = [
        worlds.belief(learned.vector(e), learned.space.weights) for e in ("ill(p3)", "storm")
    ]
    odds = (1.1 / 2.1) ** 2
    assert beliefs == pytest.approx([0.1 / 2.1, odds / (1 + odds)], abs=0.025)
