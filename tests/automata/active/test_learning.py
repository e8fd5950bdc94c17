from itertools import count, product
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import syntagma
from syntagma import InputError, InputWarning, automata
from syntagma.automata.active import learner
from syntagma.automata.active.observation_tree import ObservationTree
from syntagma.automata.active.separation import (
    compute_paths,
    compute_separators,
    get_path,
    get_separator,
)
from syntagma.automata.active.suites import get_hypothesis
from tests.automata.active.machines import Simulator, build_machine, generate_machine

MACHINE = generate_machine(8, 3, 1)


@settings(max_examples=20)
@given(st.integers(1, 9), st.integers(1, 3), st.integers(0, 999), st.sampled_from([0, 0.01]))
def test_learn_active_is_exact(state_count, symbol_count, seed, noise):
    machine = generate_machine(state_count, symbol_count, seed)
    learned = automata.learn_active(Simulator(machine, noise, seed), machine.symbols, seed)
    assert not learned.diff(machine)
    assert learned.states == machine.states


def test_learn_active_is_exact_with_direct_identification(monkeypatch):
    monkeypatch.setattr(learner, "_MAX_LAZY_STATES", 2)
    assert not automata.learn_active(Simulator(MACHINE), ["a", "b", "c"]).diff(MACHINE)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_learn_active_is_exact_on_protocol(data, noise):
    machine = syntagma.load(data / "sequences/protocols/OpenSSL_1.0.2_server_regular.dot")
    assert not automata.learn_active(Simulator(machine, noise), machine.symbols).diff(machine)


def test_learn_active_finds_counter_beyond_trace_length():
    machine = build_machine([[(n + 1) % 40] for n in range(40)], [[n == 39] for n in range(40)])
    assert automata.learn_active(Simulator(machine), ["a"]).states == 40


def test_summary_reports_cost_and_that_equivalence_is_tested():
    learned = automata.learn_active(system := Simulator(MACHINE), MACHINE.symbols)
    assert learned.input_count + learned.reset_count == system.cost
    assert "tested" in learned.summary()
    assert "not proved" in learned.summary()


@pytest.mark.parametrize("max_steps", [0, 1, 2, 7, 50])
def test_max_steps_returns_current_machine(max_steps):
    learned = automata.learn_active(system := Simulator(MACHINE), MACHINE.symbols, 0, max_steps)
    assert (system.cost, learned.is_tested) == (max_steps, False)
    assert len(learned.predict([["a", "b"]])[0]) == 2


def test_aalpy_system_is_bracketed_by_pre_and_post():
    system, calls = Simulator(MACHINE), []

    class Sul:
        step = staticmethod(system.step)
        pre = staticmethod(lambda: (calls.append("pre"), system.reset()))
        post = staticmethod(lambda: calls.append("post"))

    assert not automata.learn_active(Sul(), MACHINE.symbols).diff(MACHINE)
    assert calls == ["pre", "post"] * (len(calls) // 2)


def test_observations_resume_after_partial_line(tmp_path):
    path = tmp_path / "observations.jsonl"
    automata.learn_active(Simulator(MACHINE), MACHINE.symbols, max_steps=900, observations=path)
    path.write_text(path.read_text() + '{"inputs": ["a", ')
    resumed = automata.learn_active(Simulator(MACHINE), MACHINE.symbols, 0, 0, observations=path)
    assert not resumed.diff(MACHINE)
    assert automata.learn(automata.read(path)).kind == "mealy"


def test_observations_refuse_other_file(write):
    path = write("notes.txt", "a/0 b/1\n")
    with pytest.raises(InputError, match="is not a file of `observations`"):
        automata.learn_active(Simulator(MACHINE), ["a"], observations=path)
    assert path.read_text() == "a/0 b/1\n"


def test_traces_seed_learning():
    traces = [*automata.generate_tests(MACHINE), [("z", 0)]]
    with pytest.warns(InputWarning, match="truncated 1 trace"):
        learned = automata.learn_active(Simulator(MACHINE), MACHINE.symbols, 0, 0, traces=traces)
    assert not learned.diff(MACHINE)


def test_crash_keeps_trace_and_observations():
    class Crashing(Simulator):
        def step(self, symbol):
            return 1 // (self.cost < 40) and super().step(symbol)

    with pytest.raises(automata.QueryError, match=r"ZeroDivisionError.* on the trace") as caught:
        automata.learn_active(system := Crashing(MACHINE), MACHINE.symbols)
    observations = caught.value.observations
    assert sum(len(trace) + 1 for trace in observations) >= system.cost - 1
    assert caught.value.trace[:-1] in ([], [symbol for symbol, _ in observations[-1]])


@pytest.mark.parametrize("create_source", [lambda: Random(0).randbytes, lambda: count().__next__])
def test_non_determinism_names_trace(create_source):
    source = create_source()

    class Flaky(Simulator):
        def step(self, symbol):
            output = super().step(symbol)
            if symbol != "c":
                return output
            return source() if source.__name__ == "__next__" else source(1)[0] % 2

    with pytest.raises(automata.QueryError, match="is not deterministic") as caught:
        automata.learn_active(Flaky(MACHINE), MACHINE.symbols)
    assert caught.value.trace[-1] == "c"


@pytest.mark.parametrize(
    ("system", "inputs", "message"),
    [
        (object(), ["a"], "`system` must"),
        (None, [], "`inputs` must"),
        (None, "ab", "`inputs` must"),
    ],
)
def test_learn_active_rejects_arguments(system, inputs, message):
    with pytest.raises(InputError, match=message):
        automata.learn_active(system or Simulator(MACHINE), inputs)


@settings(max_examples=15)
@given(st.integers(0, 999))
def test_paths_and_separators_match_enumeration(seed):
    hypothesis = get_hypothesis(generate_machine(5, 2, seed))
    table, outputs = hypothesis
    words = [word for length in range(6) for word in product(range(2), repeat=length)]

    def run_word(state, word):
        responses = []
        for symbol in word:
            responses.append(outputs[state, symbol])
            state = table[state, symbol]
        return state, responses

    paths, separators = compute_paths(table), compute_separators(hypothesis)
    for first, second in product(range(len(table)), repeat=2):
        path = get_path(table, paths, 0, first)
        assert len(path) == min(len(word) for word in words if run_word(0, word)[0] == first)
        separating = [w for w in words if run_word(first, w)[1] != run_word(second, w)[1]]
        separator = tuple(get_separator(table, separators, first, second))
        assert separator in [w for w in separating if len(w) == len(separating[0])] or (
            first == second
        )


@given(st.lists(st.lists(st.integers(0, 1), max_size=5), max_size=8), st.integers(0, 99))
def test_find_witness_matches_enumeration(words, seed):
    tree, rng, nodes = ObservationTree(), np.random.default_rng(seed), {(): 0}
    for word in map(tuple, words):
        for end in range(1, len(word) + 1):
            if word[:end] not in nodes:
                output = int(rng.random() < 0.3)
                nodes[word[:end]] = tree.add_vote(nodes[word[: end - 1]], word[end - 1], output)
    for prefix, node in nodes.items():
        lengths = [
            len(suffix)
            for suffix, end in nodes.items()
            if suffix
            and prefix + suffix in nodes
            and tree.outputs[end] != tree.outputs[nodes[prefix + suffix]]
        ]
        assert len(tree.get_word(tree.find_witness(0, node)[0])) == min(lengths, default=0)
