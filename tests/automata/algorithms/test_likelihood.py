from collections import Counter

import numpy as np
import pytest
from hypothesis import given

from syntagma import automata
from tests.automata import naive

SHORT_WORDS = list(naive.enumerate_words("ab", 10))
SESSIONS = ["open read close", "open close", "open read read close", "open write close"] * 50


@given(naive.machines("stochastic"))
def test_probabilities_sum_to_one(machine):
    """The remainder is the probability of unknown symbols and of traces longer than ten."""
    assert 0.8 < np.exp(machine.score(SHORT_WORDS)).sum() <= 1


def test_sample_frequencies_match_scores():
    machine = automata.learn(SESSIONS)
    sample_counts = Counter(map(tuple, machine.sample(count=20_000, seed=1)))
    for trace, count in sample_counts.most_common(3):
        assert count / 20_000 == pytest.approx(np.exp(machine.score([trace])[0]), rel=0.1)
