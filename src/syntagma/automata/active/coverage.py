"""How well the observations support each transition of a hypothesis."""

from typing import NamedTuple

import numpy as np

from syntagma.automata.active.folding import Hypothesis
from syntagma.automata.active.observation_tree import ObservationTree
from syntagma.automata.algorithms.prefix_tree import NO_NODE, ROOT
from syntagma.automata.automaton import NO_STATE
from syntagma.core.arrays import BoolArray, Int32Array, StructArray
from syntagma.core.jit.kernels import tight_kernel


class Coverage(NamedTuple):
    node_states: Int32Array  # The hypothesis state of each node, or `NO_STATE` after a conflict.
    pair_counts: Int32Array  # [state, symbol, next symbol]: the nodes that take both.
    counts: Int32Array  # [state, symbol]: the nodes that take the transition.


def measure_coverage(
    tree: ObservationTree, basis: Int32Array, hypothesis: Hypothesis
) -> tuple[Coverage, int]:
    """Run the hypothesis on the tree. Also return the conflict nearest to the basis, if any."""
    state_count, symbol_count = hypothesis.table.shape
    coverage = Coverage(
        np.full(tree.size, NO_STATE, np.int32),
        np.zeros((state_count, symbol_count, symbol_count), np.int32),
        np.zeros((state_count, symbol_count), np.int32),
    )
    return coverage, _run_tree(tree.nodes, basis, hypothesis, coverage, tree.queue[:, 0])


@tight_kernel
def _run_tree(
    nodes: StructArray,
    basis: Int32Array,
    hypothesis: Hypothesis,
    coverage: Coverage,
    depths: Int32Array,
) -> int:
    states, conflict = coverage.node_states, NO_NODE
    states[ROOT] = depths[ROOT] = 0
    for node in range(1, len(nodes)):
        parent, symbol = nodes[node]["parent"], nodes[node]["symbol"]
        source = states[parent]
        if source == NO_STATE or hypothesis.table[source, symbol] == NO_STATE:
            continue
        depths[node] = 1 if basis[source] == parent else depths[parent] + 1
        if hypothesis.outputs[source, symbol] == nodes[node]["output"]:
            states[node] = hypothesis.table[source, symbol]
            coverage.counts[source, symbol] += 1
            if parent != ROOT:
                previous = nodes[parent]
                coverage.pair_counts[states[previous["parent"]], previous["symbol"], symbol] += 1
        elif conflict == NO_NODE or depths[node] < depths[conflict]:
            conflict = node
    return conflict


def find_alternatives(
    tree: ObservationTree, basis: Int32Array, hypothesis: Hypothesis, coverage: Coverage
) -> BoolArray:
    """Return [state, symbol, target]: the other targets that no observation refutes."""
    table = hypothesis.table
    is_open = table != NO_STATE
    is_open[coverage.node_states[tree.parents[basis[1:]]], tree.symbols[basis[1:]]] = False
    is_other_target = table[:, :, None] != np.arange(len(table))
    alternatives: BoolArray = is_open[:, :, None] & is_other_target
    remaining = is_open * (len(table) - 1)
    _refute_targets(
        tree.nodes, hypothesis, coverage.node_states, alternatives, remaining, tree.queue
    )
    return alternatives


@tight_kernel
def _refute_targets(
    nodes: StructArray,
    hypothesis: Hypothesis,
    states: Int32Array,
    alternatives: BoolArray,
    remaining: np.ndarray,
    stack: Int32Array,
) -> None:
    for node in range(1, len(nodes)):
        source, symbol = states[nodes[node]["parent"]], nodes[node]["symbol"]
        if source == NO_STATE or not remaining[source, symbol]:
            continue
        row = alternatives[source, symbol]
        for target in range(len(row)):
            if row[target] and _is_refuted(nodes, hypothesis, states, node, target, stack):
                row[target] = False
                remaining[source, symbol] -= 1


@tight_kernel
def _is_refuted(
    nodes: StructArray,
    hypothesis: Hypothesis,
    states: Int32Array,
    node: int,
    state: int,
    stack: Int32Array,
) -> bool:
    """Return whether the subtree of `node` contradicts the outputs from `state`."""
    stack[0, 0], stack[0, 1] = node, state
    stack_size = 1
    while stack_size:
        stack_size -= 1
        child, source = nodes[stack[stack_size, 0]]["first_child"], stack[stack_size, 1]
        while child != NO_NODE:
            symbol = nodes[child]["symbol"]
            target = hypothesis.table[source, symbol]
            if target != NO_STATE and hypothesis.outputs[source, symbol] != nodes[child]["output"]:
                return True
            if target != NO_STATE and target != states[child]:
                stack[stack_size, 0], stack[stack_size, 1] = child, target
                stack_size += 1
            child = nodes[child]["next_sibling"]
    return False
