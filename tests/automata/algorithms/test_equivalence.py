import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.automata import naive

LABELLED_KINDS = ["dfa", "moore", "mealy"]


@pytest.mark.parametrize("kind", LABELLED_KINDS)
@given(data=st.data())
def test_diff_finds_shortest_counterexample(kind, data):
    first, second = (data.draw(naive.machines(kind, max_states=3)) for _ in range(2))
    differing = (
        word
        for word in naive.enumerate_words("ab", 7)
        if naive.predict_trace(first, word) != naive.predict_trace(second, word)
    )
    shortest, difference = next(differing, None), first.diff(second)
    assert bool(difference) == (shortest is not None)
    if difference:
        assert len(difference.trace) == len(shortest)
        assert naive.predict_trace(first, difference.trace) != naive.predict_trace(
            second, difference.trace
        )
