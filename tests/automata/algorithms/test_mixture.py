from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import syntagma
from benchmarks._problems import generate_stochastic_machine
from syntagma import automata
from syntagma.automata.algorithms import baum_welch
from syntagma.automata.automaton import Steps


def sample_hmm(count, seed):
    rng = np.random.default_rng(0)
    emissions = rng.dirichlet(np.full(4, 0.7), 4).cumsum(axis=1)
    rng, traces = np.random.default_rng(seed), []
    for length in rng.geometric(0.1, count):
        states = (rng.integers(4) + (rng.random(length) < 0.1).cumsum()) % 4
        traces.append((rng.random(length)[:, None] > emissions[states]).sum(axis=1).tolist())
    return traces


def test_mixture_improves_held_out_likelihood_and_is_stored(tmp_path):
    machine, test = automata.learn(sample_hmm(2500, 1)), sample_hmm(1000, 2)
    assert machine.score(test).mean() > replace(machine, mixture=None).score(test).mean() + 0.05
    machine.save(tmp_path / "m.syn")
    assert np.array_equal(syntagma.load(tmp_path / "m.syn").score(test), machine.score(test))
    assert np.isfinite(machine.score([["unknown"], [], [0] * 5000])).all()


def test_deterministic_source_trains_no_mixture(monkeypatch):
    monkeypatch.delattr(baum_welch, "StepwiseTrainer")
    traces = generate_stochastic_machine(30, 12, 0).sample(count=3000)
    assert automata.learn(traces).mixture is None


def test_stored_mixture_keeps_its_scores():
    machine = syntagma.load(Path(__file__).parents[1] / "mixture-version-2.syn")
    assert machine.score([["a"], ["a", "a"]]) == pytest.approx([-0.7751276, -1.5579101])


def test_forward_backward_matches_matrix_products():
    size = baum_welch.STATE_COUNT
    transitions = np.random.default_rng(0).random((3, size, size), np.float32)
    transitions /= transitions.sum(axis=(0, 2), keepdims=True)
    codes = np.array([0, 1, 1, 2], np.int32)
    steps, traces = Steps(codes, np.array([0]), np.array([3])), np.array([0])
    forward, backward = [np.eye(size)[0]], [np.ones(size)]
    for code, reversed_code in zip(codes, codes[::-1], strict=True):
        forward.append(forward[-1] @ transitions[code])
        backward.insert(0, transitions[reversed_code] @ backward[0])
    probability, expected = forward[-1].sum(), np.zeros(transitions.shape)
    for step, code in enumerate(codes):
        expected[code] += np.outer(forward[step], backward[step + 1]) * transitions[code]
    scores = baum_welch.score_traces(transitions, steps, traces)
    assert scores == pytest.approx([np.log(probability)], abs=1e-4)
    counts = baum_welch.count_transitions(transitions, steps, traces)
    assert counts == pytest.approx(expected / probability, rel=1e-3)
