"""Tolerant state merging: the most plausible Mealy machine on a fixed set of states.

Each child of the basis is folded into the state that fits it best. A conflict is penalised and its
subtree dropped. It never creates a state, since it is more often caused by an earlier wrong merge.
"""

import math
from typing import NamedTuple

import numpy as np

from syntagma.automata.active.observation_tree import ObservationTree, find_child
from syntagma.automata.algorithms.prefix_tree import NO_NODE
from syntagma.automata.automaton import NO_STATE
from syntagma.core.arrays import BoolArray, Float64Array, Int32Array, StructArray
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.symbols import UNKNOWN_CODE

_CONFLICT_PENALTY = 30.0
# A trial merge stops at this many compared nodes, or at this score.
_MAX_TRIAL_NODES, _MIN_TRIAL_SCORE = 400, -90.0
_PRIOR_EXPONENT = 2.0
_PRIOR_SMOOTHING = 0.3


class Hypothesis(NamedTuple):
    """A Mealy machine as [state, symbol] arrays, with -1 for an unobserved transition."""

    table: Int32Array
    outputs: Int32Array


class _Fold(NamedTuple):
    nodes: StructArray  # A copy of the tree, which folding relinks.
    basis: Int32Array
    states: Int32Array  # The state of each node, once assigned.
    sizes: Int32Array  # The number of nodes in, or folded into, each subtree.
    edges: Int32Array  # [state, symbol]: the child node.
    surprises: Float64Array  # [symbol, output]: the evidence from one matching output.
    queue: Int32Array
    priors: Float64Array


def fold_tree(tree: ObservationTree, basis: Int32Array, is_candidate: BoolArray) -> Hypothesis:
    """Build a hypothesis. A child of the basis merges only into a state in `is_candidate`."""
    nodes = tree.nodes.view(np.int32).copy().view(tree.nodes.dtype)  # Faster than a record copy.
    states = np.full(tree.size, NO_STATE, np.int32)
    states[basis] = np.arange(len(basis))
    edges = np.zeros(is_candidate.shape[:2], np.int32)
    output_count = int(nodes["output"].max()) + 1
    fold = _Fold(
        nodes,
        basis,
        states,
        np.ones(tree.size, np.int32),
        edges,
        np.zeros((edges.shape[1], output_count)),
        tree.queue,
        np.empty(len(basis)),
    )
    _index_basis(fold)
    _merge_frontier(fold, is_candidate)
    is_missing = edges == NO_NODE
    return Hypothesis(
        np.where(is_missing, NO_STATE, states[edges]),
        np.where(is_missing, UNKNOWN_CODE, nodes["output"][edges]),
    )


@tight_kernel
def _index_basis(fold: _Fold) -> None:
    """Fill in `sizes`, `edges` and `surprises`."""
    for node in range(len(fold.nodes) - 1, 0, -1):
        record = fold.nodes[node]
        fold.sizes[record["parent"]] += fold.sizes[node]
        fold.surprises[record["symbol"], record["output"]] += 1
        if fold.states[record["parent"]] != NO_STATE:
            fold.edges[fold.states[record["parent"]], record["symbol"]] = node
    for row in fold.surprises:
        total = 1.0
        for count in row:
            total += count
        for output, count in enumerate(row):
            row[output] = math.log(total / max(count, 1))


@tight_kernel
def _merge_frontier(fold: _Fold, is_candidate: BoolArray) -> None:
    """Merge the unassigned children of the basis, largest subtree first."""
    while True:
        blue_node, source, max_size = NO_NODE, 0, 0
        for state, row in enumerate(fold.edges):
            for node in row:
                if fold.states[node] == NO_STATE and fold.sizes[node] > max_size:
                    blue_node, source, max_size = node, state, fold.sizes[node]
        if blue_node == NO_NODE:
            return
        symbol = fold.nodes[blue_node]["symbol"]
        _compute_priors(fold, source, symbol)
        best_target, best_score = 0, -math.inf
        for target in range(len(fold.basis)):
            if is_candidate[source, symbol, target]:
                fold.states[blue_node] = target
                score = _score_merge(fold, blue_node)
                score += _PRIOR_EXPONENT * math.log(fold.priors[target])
                if score > best_score:
                    best_target, best_score = target, score
        fold.states[blue_node] = best_target
        _apply_merge(fold, blue_node)


@tight_kernel
def _compute_priors(fold: _Fold, source: int, symbol: int) -> None:
    """Weight each target by the assigned transitions that resemble this one and lead there."""
    output = fold.nodes[fold.edges[source, symbol]]["output"]
    for target in range(len(fold.priors)):
        fold.priors[target] = _PRIOR_SMOOTHING / len(fold.priors)
    fold.priors[source] += _PRIOR_SMOOTHING
    for state, node in enumerate(fold.edges[:, symbol]):
        target = fold.states[node]
        if node != NO_NODE and target != NO_STATE and fold.nodes[node]["output"] == output:
            fold.priors[source if target == state else target] += 1
    for node in fold.edges[source]:
        target = fold.states[node]
        if node != NO_NODE and target != NO_STATE and fold.nodes[node]["output"] == output:
            fold.priors[target] += _PRIOR_SMOOTHING


@tight_kernel
def _find_edge(fold: _Fold, node: int, symbol: int) -> int:
    if fold.states[node] == NO_STATE:
        return find_child(fold.nodes, np.int64(node), symbol)
    return int(fold.edges[fold.states[node], symbol])


@tight_kernel
def _score_merge(fold: _Fold, blue_node: int) -> float:
    """Compare the subtree of `blue_node` with its assigned state, breadth first."""
    nodes, queue = fold.nodes, fold.queue
    queue[0, 0], queue[0, 1] = blue_node, blue_node
    head, tail, score = 0, 1, 0.0
    while head < tail < _MAX_TRIAL_NODES and score > _MIN_TRIAL_SCORE:
        child = nodes[queue[head, 0]]["first_child"]
        while child != NO_NODE:
            symbol, output = nodes[child]["symbol"], nodes[child]["output"]
            match = _find_edge(fold, queue[head, 1], symbol)
            if match != NO_NODE and nodes[match]["output"] != output:
                score -= _CONFLICT_PENALTY
            elif match != NO_NODE:
                score += fold.surprises[symbol, output]
                queue[tail, 0], queue[tail, 1] = child, match
                tail += 1
            child = nodes[child]["next_sibling"]
        head += 1
    return score


@tight_kernel
def _apply_merge(fold: _Fold, blue_node: int) -> None:
    """Fold the subtree of `blue_node` into its assigned state."""
    nodes, stack = fold.nodes, fold.queue
    stack[0, 0], stack[0, 1] = blue_node, blue_node
    stack_size = 1
    while stack_size:
        stack_size -= 1
        child, target = nodes[stack[stack_size, 0]]["first_child"], stack[stack_size, 1]
        while child != NO_NODE:
            symbol, next_child = nodes[child]["symbol"], nodes[child]["next_sibling"]
            match = _find_edge(fold, target, symbol)
            if match == NO_NODE and fold.states[target] != NO_STATE:
                fold.edges[fold.states[target], symbol] = child
            elif match == NO_NODE:
                nodes[child]["next_sibling"] = nodes[target]["first_child"]
                nodes[target]["first_child"] = child
            elif nodes[match]["output"] == nodes[child]["output"]:
                fold.sizes[match] += fold.sizes[child]
                stack[stack_size, 0], stack[stack_size, 1] = child, match
                stack_size += 1
            child = next_child
