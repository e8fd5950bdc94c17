from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from syntagma import InputError, automata
from tests.automata.active.machines import Simulator, build_machine, generate_machine


def mutate_machine(machine, seed):
    """Redirect a transition to a copy of its target, and change a transition of the copy."""
    rng = np.random.default_rng(seed)
    state, symbol, changed = rng.integers([machine.states, *[len(machine.symbols)] * 2])
    rows = [*range(machine.states), machine.table[state, symbol]]
    table = machine.table[rows]
    table[state, symbol], table[-1, changed] = machine.states, rng.integers(machine.states)
    return build_machine(table, machine.outputs[rows, :-1])


@settings(max_examples=30)
@given(st.integers(1, 7), st.integers(0, 999), st.sampled_from(["w", "wp"]))
def test_check_conformance_finds_shortest_failure(state_count, seed, method):
    machine = generate_machine(state_count, 2, seed)
    mutant = mutate_machine(machine, seed)
    result = automata.check_conformance(machine, Simulator(mutant), method=method)
    difference = machine.diff(mutant)
    assert bool(result) != bool(difference)
    if difference:
        assert len(result.trace) == len(difference.trace)
        assert machine.predict([result.trace])[0][-1] == result.expected
        assert mutant.predict([result.trace])[0][-1] == result.observed != result.expected


def test_check_conformance_outvotes_wrong_outputs():
    machine = generate_machine(8, 3, 1)
    assert automata.check_conformance(machine, Simulator(machine, noise=0.01))


def test_generate_tests_wp_is_smaller_than_w():
    machine = generate_machine(8, 3, 1)
    wp, w = (automata.generate_tests(machine, method=method) for method in ("wp", "w"))
    assert len(wp) < len(w)
    assert machine.evaluate(w)["accuracy"] == 1


def test_generate_tests_stays_within_partial_machine():
    machine = build_machine([[1, -1], [0, 1]], [[0, -1], [1, 0]])
    assert {test[0] for test in automata.generate_tests(machine)} == {("a", 0)}
    assert automata.check_conformance(
        machine, Simulator(build_machine([[1, 0], [0, 1]], [[0, 2], [1, 0]]))
    )


def test_generate_tests_gives_dfa_labels_as_outputs():
    parity = automata.learn(["", "1", "0", "11", "01", "10"], [1, 0, 1, 1, 0, 0], chars=True)
    for test in automata.generate_tests(parity):
        assert test[-1][1] == parity.predict([[symbol for symbol, _ in test]])[0]
    with pytest.raises(InputError, match="no outputs to test"):
        automata.generate_tests(replace(parity, kind="stochastic"))
