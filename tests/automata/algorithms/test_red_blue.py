import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma.automata.algorithms import red_blue, state_merging
from syntagma.automata.algorithms.evidence import build_count_evidence, build_label_evidence
from syntagma.automata.algorithms.prefix_tree import build_prefix_tree
from syntagma.automata.automaton import Steps
from syntagma.core.symbols import SymbolSequences, Vocabulary
from tests.automata import naive

SYMBOLS = Vocabulary(tuple("abc"))
trace_sets = st.lists(st.text("abc", max_size=6), min_size=2, max_size=14, unique=True)


def build_tree(traces):
    steps = Steps.from_sequences(SymbolSequences.from_lists(traces), SYMBOLS)
    nodes, node_of_step = build_prefix_tree(steps.codes, steps.starts, len(SYMBOLS))
    return nodes, node_of_step[steps.ends]


def check_random_moves(nodes, evidence, compute_likelihood, rng):
    """Each move's score is the gain in reference likelihood plus its prior; undo is exact."""
    hypothesis = red_blue.create_hypothesis(
        nodes, evidence._replace(tolerance=1e9), (len(nodes) + 1, 4)
    )
    original_nodes, assignments, score = nodes.copy(), {}, 0.0
    while blue_nodes := [
        node for node in range(1, len(nodes)) if red_blue.is_blue(hypothesis, node)
    ]:
        blue, new_state = rng.choice(blue_nodes), int(hypothesis.counters["state_count"][0])
        edge = (nodes[nodes[blue]["parent"]]["state"], SYMBOLS[nodes[blue]["symbol"]])
        prior_weights = [
            *hypothesis.in_degrees[:new_state],
            min(evidence.new_state_weight, nodes[blue]["edge_visits"]),
        ]
        priors = np.log(prior_weights) - math.log(evidence.new_state_weight + len(assignments) + 1)
        gains = [
            compute_likelihood(assignments | {edge: state}) - compute_likelihood(assignments)
            for state in range(new_state + 1)
        ]
        scores = np.empty(new_state + 1)
        state_merging.score_moves(hypothesis, blue, scores)
        assert scores == pytest.approx(score + priors + gains)
        assignments[edge] = rng.choice(np.flatnonzero(scores > -math.inf).tolist())
        score = red_blue.apply_move(hypothesis, blue, assignments[edge])
    for _ in assignments:
        red_blue.undo_move(hypothesis)
    assert (nodes == original_nodes).all()


@given(trace_sets, st.sampled_from([1, 1, 1, 1400]), st.randoms())
def test_count_evidence_matches_reference_likelihood(traces, copies, rng):
    traces = traces[:3] * copies if copies > 1 else traces
    evidence = build_count_evidence(4)

    def compute_likelihood(assignments):
        return naive.compute_count_likelihood(traces, assignments, 4, evidence.concentrations[0])

    check_random_moves(build_tree(traces)[0], evidence, compute_likelihood, rng)


@given(trace_sets, st.sampled_from([0, 0.1]), st.randoms())
def test_label_evidence_matches_reference_likelihood(traces, noise, rng):
    labels, label_priors = [rng.randrange(2) for _ in traces], np.array([0.3, 0.7])
    nodes, ends = build_tree(traces)
    nodes["label"][ends], nodes["vote_margin"][ends] = labels, 1

    def compute_likelihood(assignments):
        return naive.compute_label_likelihood(traces, assignments, labels, label_priors, noise)

    evidence = build_label_evidence(label_priors, noise, is_dense=False)
    check_random_moves(nodes, evidence, compute_likelihood, rng)
