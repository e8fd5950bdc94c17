"""The red-blue (blue-fringe) framework for state merging (Lang, Pearlmutter and Price 1998).

Red nodes are the states of the hypothesis, and blue nodes are their unassigned children. A move
either promotes a blue node to a new state, or merges it into a red node and folds its subtree.
Every move can be undone through an undo log.

The score of a hypothesis is the evidence for its merges plus a log prior. The prior is a Chinese
restaurant process: an edge leads to an existing state in proportion to that state's in-degree, or
to a new state in proportion to `new_state_weight`, capped at the edge's visit count.
"""

import math
from typing import NamedTuple

import numpy as np

from syntagma.automata.algorithms.evidence import EvidenceModel, merge_edges, merge_state_counts
from syntagma.automata.algorithms.prefix_tree import NO_NODE, NODE_DTYPE, ROOT
from syntagma.automata.automaton import NO_STATE
from syntagma.core.arrays import Float64Array, Int32Array, Int64Array, StructArray
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.symbols import UNKNOWN_CODE

MOVE_DTYPE = np.dtype(
    [
        ("blue_node", np.int64),
        ("state", np.int64),
        ("undo_start", np.int64),  # The size of the undo log before the move.
        ("score", np.float64),  # The score of the hypothesis after the move.
    ]
)
# `work` counts moves and node writes: a deterministic substitute for elapsed time.
_COUNTERS_DTYPE = np.dtype(
    [(name, np.int64) for name in ("state_count", "move_count", "undo_size", "work")]
)
# A move writes at most this many nodes for each node in the blue node's subtree.
_MAX_WRITES_PER_NODE = 3
_UNDO_CAPACITY_PER_NODE = 8
# Discounting the peak gives a merge with strong evidence a proportionally larger tolerance.
_PEAK_DISCOUNT = 0.999


class Hypothesis(NamedTuple):
    """A partly merged prefix tree, which the kernels modify in place."""

    evidence: EvidenceModel
    nodes: StructArray
    red_nodes: Int32Array  # The node of each state.
    # [state, symbol]: the child node. Undoing leaves stale entries, which have another parent.
    edges: Int32Array
    in_degrees: Int32Array
    moves: StructArray
    undo_indices: Int32Array  # The index of each modified node.
    undo_values: StructArray  # Its previous contents.
    fold_stack: Int32Array  # The (source, target) pairs of nodes that remain to be folded.
    blue_heap: Int64Array  # A key for each blue node, and for each later change to it.
    scores: Float64Array  # Working space for the scores of one node's moves.
    counters: StructArray  # One record, so that kernels can modify it.


def create_hypothesis(
    nodes: StructArray, evidence: EvidenceModel, table_shape: tuple[int, int]
) -> Hypothesis:
    """Return a hypothesis with one red state, and capacity for a table of `table_shape`."""
    # Worst-case capacities are cheap, because memory pages are committed only when written.
    undo_capacity = _UNDO_CAPACITY_PER_NODE * len(nodes)
    hypothesis = Hypothesis(
        evidence=evidence,
        nodes=nodes,
        red_nodes=np.zeros(table_shape[0], np.int32),
        edges=np.zeros(table_shape, np.int32),
        in_degrees=np.zeros(table_shape[0], np.int32),
        moves=np.zeros(len(nodes), MOVE_DTYPE),
        undo_indices=np.empty(undo_capacity, np.int32),
        undo_values=np.empty(undo_capacity, NODE_DTYPE),
        fold_stack=np.empty((len(nodes), 2), np.int32),
        blue_heap=np.empty(1 + len(nodes) + undo_capacity, np.int64),
        scores=np.empty(table_shape[0] + 1),
        counters=np.zeros(1, _COUNTERS_DTYPE),
    )
    apply_move(hypothesis, ROOT, 0)
    return hypothesis


def extract_edges(hypothesis: Hypothesis) -> StructArray:
    """Return the node at each [state, symbol]. A missing edge has no state, label or visits."""
    state_count = hypothesis.counters[0]["state_count"]
    node_indices = hypothesis.edges[:state_count]
    edges: StructArray = hypothesis.nodes[node_indices]
    is_stale = edges["parent"] != hypothesis.red_nodes[:state_count, None]
    is_missing = (node_indices == NO_NODE) | is_stale
    edges["state"][is_missing] = NO_STATE
    edges["label"][is_missing] = UNKNOWN_CODE
    edges["edge_visits"][is_missing] = 0
    return edges


@tight_kernel
def has_capacity(hypothesis: Hypothesis) -> bool:
    """Return whether the transition table and the undo log can hold any further move."""
    counters = hypothesis.counters[0]
    free_undo_slots = len(hypothesis.undo_indices) - counters["undo_size"]
    return bool(
        counters["state_count"] < len(hypothesis.red_nodes)
        and free_undo_slots >= _MAX_WRITES_PER_NODE * len(hypothesis.nodes)
    )


@tight_kernel
def is_blue(hypothesis: Hypothesis, node: int) -> bool:
    """Return whether `node` is an unassigned child of a red node. End edges are never blue."""
    edge = hypothesis.nodes[node]
    source = hypothesis.nodes[edge["parent"]]["state"]
    has_red_parent = source != NO_STATE and hypothesis.red_nodes[source] == edge["parent"]
    return bool(has_red_parent and edge["state"] == NO_STATE and edge["first_child"] != NO_NODE)


@tight_kernel
def apply_move(hypothesis: Hypothesis, blue_node: int, state: int) -> float:
    """Merge `blue_node` into `state`, or promote it if `state` is the next unused number.

    Return the new score of the hypothesis, or minus infinity if the merge is rejected. A rejected
    move must be undone like any other.
    """
    counters, new_state_weight = hypothesis.counters[0], hypothesis.evidence.new_state_weight
    move_index = counters["move_count"]
    move = hypothesis.moves[move_index]
    move["blue_node"], move["state"] = blue_node, state
    move["undo_start"] = counters["undo_size"]
    _edit_node(hypothesis, blue_node)["state"] = state
    if state == counters["state_count"]:
        _promote_node(hypothesis, blue_node)
        score = 0.0
        prior_weight = min(new_state_weight, hypothesis.nodes[blue_node]["edge_visits"])
    else:
        score = _fold_subtree(hypothesis, blue_node)
        prior_weight = hypothesis.in_degrees[state]
    if move_index and score > -math.inf:
        score += math.log(prior_weight / (new_state_weight + move_index))
        score += hypothesis.moves[move_index - 1]["score"]
    hypothesis.in_degrees[state] += 1
    counters["move_count"] += 1
    counters["work"] += 1 + counters["undo_size"] - move["undo_start"]
    move["score"] = score
    return score


@tight_kernel
def undo_move(hypothesis: Hypothesis) -> None:
    """Undo the last move."""
    counters = hypothesis.counters[0]
    counters["move_count"] -= 1
    move = hypothesis.moves[counters["move_count"]]
    hypothesis.in_degrees[move["state"]] -= 1
    if hypothesis.red_nodes[move["state"]] == move["blue_node"]:
        counters["state_count"] -= 1
    for entry in range(counters["undo_size"] - 1, move["undo_start"] - 1, -1):
        hypothesis.nodes[hypothesis.undo_indices[entry]] = hypothesis.undo_values[entry]
    counters["undo_size"] = move["undo_start"]


@tight_kernel
def _promote_node(hypothesis: Hypothesis, blue_node: int) -> None:
    """Make `blue_node` red, and index its children in the transition table."""
    state, child = hypothesis.nodes[blue_node]["state"], hypothesis.nodes[blue_node]["first_child"]
    hypothesis.counters[0]["state_count"] += 1
    hypothesis.red_nodes[state] = blue_node
    while child != NO_NODE:
        # The child is unchanged, but callers scan the undo log for new blue nodes.
        symbol = _edit_node(hypothesis, child)["symbol"]
        hypothesis.edges[state, symbol] = child
        child = hypothesis.nodes[child]["next_sibling"]


@tight_kernel
def _fold_subtree(hypothesis: Hypothesis, blue_node: int) -> float:
    """Determinise after a merge, by folding the subtree of `blue_node` into its assigned state.

    Return the total evidence, or minus infinity as soon as the merge is rejected.
    """
    nodes, stack, evidence = hypothesis.nodes, hypothesis.fold_stack, hypothesis.evidence
    stack[0, 0], stack[0, 1] = blue_node, blue_node
    stack_size, fold_count = 1, 0
    gain, peak_gain = 0.0, 0.0
    while stack_size:
        stack_size -= 1
        fold_count += 1
        source, target = stack[stack_size, 0], stack[stack_size, 1]
        state = nodes[target]["state"]
        if state != NO_STATE:
            target = hypothesis.red_nodes[state]
        if evidence.uses_counts:
            gain += merge_state_counts(evidence, _edit_node(hypothesis, target), nodes[source])

        # Merge each child of `source` with the child of `target` that has the same symbol.
        child = nodes[source]["first_child"]
        previous, match = NO_NODE, nodes[target]["first_child"]
        while child != NO_NODE:
            symbol, next_child = nodes[child]["symbol"], nodes[child]["next_sibling"]
            if state != NO_STATE:
                match = hypothesis.edges[state, symbol]
            else:
                while nodes[match]["symbol"] > symbol:  # Both lists descend by symbol.
                    previous, match = match, nodes[match]["next_sibling"]
            if nodes[match]["symbol"] == symbol and nodes[match]["parent"] == target:
                gain += merge_edges(evidence, _edit_node(hypothesis, match), nodes[child])
                # Branch-free push: the pair stays on the stack only if `child` has children.
                stack[stack_size, 0], stack[stack_size, 1] = child, match
                stack_size += nodes[child]["first_child"] != NO_NODE
            else:
                _attach_child(hypothesis, child, target, previous)
                previous = child
            child = next_child

        # Random drops in a correct merge grow with the logarithm of its length.
        peak_gain = max(peak_gain, gain)
        drop = _PEAK_DISCOUNT * peak_gain - gain
        if drop > evidence.tolerance and drop > evidence.tolerance + math.log(fold_count):
            return -math.inf
    return gain


@tight_kernel
def _attach_child(hypothesis: Hypothesis, child: int, parent: int, previous: int) -> None:
    """Link `child` under `parent`, after the sibling `previous`, or first if that is `NO_NODE`."""
    record = _edit_node(hypothesis, child)
    state = hypothesis.nodes[parent]["state"]
    record["parent"] = parent
    if previous == NO_NODE:
        record["next_sibling"] = hypothesis.nodes[parent]["first_child"]
        _edit_node(hypothesis, parent)["first_child"] = child
    else:
        record["next_sibling"] = hypothesis.nodes[previous]["next_sibling"]
        _edit_node(hypothesis, previous)["next_sibling"] = child
    if state != NO_STATE:
        hypothesis.edges[state, record["symbol"]] = child


@tight_kernel
def _edit_node(hypothesis: Hypothesis, node: int) -> np.void:
    """Save `node` to the undo log, and return its record for writing."""
    counters = hypothesis.counters[0]
    hypothesis.undo_indices[counters["undo_size"]] = node
    hypothesis.undo_values[counters["undo_size"]] = hypothesis.nodes[node]
    counters["undo_size"] += 1
    record: np.void = hypothesis.nodes[node]
    return record
