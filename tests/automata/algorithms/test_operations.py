import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma.automata.algorithms.operations import renumber_states
from tests.automata import naive

LABELLED_KINDS = ["dfa", "moore", "mealy"]


@pytest.mark.parametrize("kind", [*LABELLED_KINDS, "stochastic"])
@given(data=st.data())
def test_minimise_preserves_behaviour_and_leaves_no_equivalent_states(kind, data):
    machine = data.draw(naive.machines(kind))
    minimal = machine.minimise()
    assert not minimal.diff(machine)
    assert not machine.complete().diff(machine)
    assert minimal.counts.sum() == machine.counts.sum()
    submachines = [renumber_states(minimal, state) for state in range(minimal.states)]
    assert all(a.diff(b) for index, a in enumerate(submachines) for b in submachines[:index])
