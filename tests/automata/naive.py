"""Reference implementations of the kernels, and a Hypothesis strategy for machines."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np
from hypothesis import strategies as st

from syntagma.automata import Machine
from syntagma.automata.algorithms.operations import renumber_states
from syntagma.core.symbols import Vocabulary

END = "$"


def enumerate_words(symbols, max_length):
    for length in range(max_length + 1):
        yield from map(list, itertools.product(symbols, repeat=length))


def predict_trace(machine, trace):
    """Return the label of a trace, or its outputs for a Mealy machine."""
    state, outputs = 0, []
    for symbol in trace:
        code = machine.symbols.index.get(str(symbol))
        is_in_sink = state < 0 or code is None
        outputs.append(-1 if is_in_sink else machine.outputs[state, code])
        state = -1 if is_in_sink else machine.table[state, code]
    if machine.kind == "mealy":
        return [None if code < 0 else machine.labels[code] for code in outputs]
    sink_output = 0 if machine.kind == "dfa" else -1
    code = machine.outputs[state, -1] if state >= 0 else sink_output
    return None if code < 0 else machine.labels[code]


def iterate_steps(traces, assignments):
    """Yield each step's node: a state, followed by the path below an unassigned edge."""
    for index, trace in enumerate(traces):
        node = (0,)
        for symbol in [*trace, END]:
            yield index, node, symbol
            is_assigned = len(node) == 1 and (node[0], symbol) in assignments
            node = (assignments[node[0], symbol],) if is_assigned else (*node, symbol)


def compute_count_likelihood(traces, assignments, symbol_count, prior):
    counts = defaultdict(Counter)
    for _, node, symbol in iterate_steps(traces, assignments):
        counts[node][symbol] += 1
    return sum(
        sum(math.lgamma(count + prior) - math.lgamma(prior) for count in row.values())
        - math.lgamma(row.total() + symbol_count * prior)
        + math.lgamma(symbol_count * prior)
        for row in counts.values()
    )


def compute_label_likelihood(traces, assignments, labels, label_priors, noise):
    votes = defaultdict(list)
    for index, node, symbol in iterate_steps(traces, assignments):
        if symbol == END:
            votes[node].append(labels[index])
    probabilities = [
        sum(
            prior * math.prod(1 - noise if label == true_label else noise for label in node_labels)
            for true_label, prior in enumerate(label_priors)
        )
        for node_labels in votes.values()
    ]
    return sum(map(math.log, probabilities)) if all(probabilities) else -math.inf


@st.composite
def machines(draw, kind, names=None, max_states=5):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    symbols, labels = (
        Vocabulary.from_values(
            default if names is None else draw(st.lists(names, min_size=1, max_size=3))
        )
        for default in ("ab", "xy")
    )
    labels = {"dfa": Vocabulary(("no", "yes")), "stochastic": Vocabulary(())}.get(kind, labels)
    state_count = draw(st.integers(1, max_states))
    table = rng.integers(-1, state_count, (state_count, len(symbols)), dtype=np.int32)
    outputs = np.full((state_count, len(symbols) + 1), -1, np.int32)
    if kind == "mealy":
        outputs[:, :-1] = np.where(table < 0, -1, rng.integers(len(labels), size=table.shape))
    elif kind != "stochastic":
        outputs[:, -1] = rng.integers(len(labels), size=state_count)
    counts = rng.integers(1, 3, outputs.shape)
    counts[:, :-1][table < 0] = 0
    threshold = 2.5 if kind == "stochastic" else None
    return renumber_states(Machine(kind, symbols, table, labels, outputs, counts, False, threshold))
