from random import Random

import numpy as np
import pytest

import syntagma
from syntagma import InputError, automata
from syntagma.automata.algorithms import repair
from syntagma.automata.algorithms.repair_moves import Corpus, Workspace, index_runs
from syntagma.automata.automaton import Steps
from syntagma.automata.io.readers import convert_to_traces
from tests.automata.active.machines import Simulator, build_machine, generate_machine

# The states 1 and 2, and 3 and 4, differ only after two more inputs and after one.
HIDDEN_BIT = build_machine(
    [[1, 2, 0], [3, 0, 0], [4, 0, 0], [0, 0, 0], [0, 0, 0]],
    [[0, 0, 1], [1, 2, 0], [1, 2, 0], [2, 1, 0], [2, 1, 2]],
)


def record_traces(machine, count, noise=0):
    rng, system, traces = Random(0), Simulator(machine, noise), []
    for _ in range(count):
        system.reset()
        traces.append([(s, system.step(s)) for s in rng.choices(list(machine.symbols), k=10)])
    return traces


def run_repair(machine, traces, noise):
    data = convert_to_traces(traces, None)
    steps = Steps.from_sequences(data.inputs, machine.symbols)
    return repair.repair_machine(machine, data, steps, noise)


def test_repair_splits_states_despite_noise():
    merged = build_machine([[1, 1, 0], [2, 0, 0], [0, 0, 0]], [[0, 0, 1], [1, 2, 0], [2, 1, 0]])
    traces = record_traces(HIDDEN_BIT, 500, noise=0.02)
    assert not run_repair(merged, traces, 0.02).diff(HIDDEN_BIT)


def test_repair_deletes_spurious_states_and_stays_consistent(monkeypatch):
    monkeypatch.setattr(repair, "_MIN_STRICT_STEPS", 0)
    traces = record_traces(HIDDEN_BIT, 300)
    repaired = run_repair(generate_machine(12, 3, 0), traces, 0)
    assert (repaired.states, repaired.evaluate(traces)["accuracy"]) == (5, 1)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_learn_with_noise_recovers_mosquitto_in_any_order(data, noise):
    machine = syntagma.load(data / "sequences/protocols/mosquitto__two_client_will_retain.dot")
    traces = record_traces(machine, 10_000, noise)
    learned = automata.learn(traces, noise=0.01)
    assert learned.evaluate(record_traces(machine, 12_000)[10_000:])["accuracy"] > 0.995
    assert np.array_equal(automata.learn(traces[::-1], noise=0.01).table, learned.table)


def test_index_runs_matches_naive_index():
    rng, machine = np.random.default_rng(0), generate_machine(4, 2, 3)
    table, outputs = machine.table, np.ascontiguousarray(machine.outputs[:, :-1])
    corpus = Corpus(*rng.integers(2, size=(2, 60), dtype=np.int32), np.arange(0, 61, 3))
    buffers = [np.empty(size, np.int32) for size in (60, 20, 120)]
    offsets = np.empty(3 * len(table) + 1, np.int64)
    space = Workspace(table, outputs, corpus, *buffers, offsets, np.zeros(1, np.int64))
    index_runs(space, np.empty(len(offsets), np.int32))
    expected = [set() for _ in offsets[1:]]
    for trace in range(20):
        state, error_count = 0, 0
        for step in range(3 * trace, 3 * trace + 3):
            symbol = corpus.inputs[step]
            expected[3 * state + symbol].add(trace)
            expected[3 * state + 2].add(trace)
            error_count += outputs[state, symbol] != corpus.outputs[step]
            state = table[state, symbol]
        assert space.error_counts[trace] == error_count
    assert [set(part) for part in np.split(space.postings, offsets[1:])[:-1]] == expected


def test_learn_accepts_last_outputs():
    pairs = [(("login",), "ok"), (("login", "read"), "data"), (("read",), "denied")]
    machine = automata.learn(pairs, kind="mealy")
    assert machine.predict([["login", "read"], ["read"]]) == [["ok", "data"], ["denied"]]
    with pytest.raises(InputError, match="trace 1: its prefix 'login' has no output"):
        automata.learn(pairs[1:], kind="mealy")
    with pytest.raises(InputError, match="set `noise`"):
        automata.learn([*pairs, (("login",), "no")], kind="mealy")
