"""Greedy evidence-driven state merging (EDSM; Lang, Pearlmutter and Price 1998).

Each iteration scores the most visited blue nodes, and applies the move with the largest margin
over the second-best move of its node.
"""

import math
from typing import NamedTuple

import numpy as np

from syntagma.automata.algorithms.min_heap import pop_key, push_key
from syntagma.automata.algorithms.prefix_tree import NO_NODE
from syntagma.automata.algorithms.red_blue import (
    Hypothesis,
    apply_move,
    has_capacity,
    is_blue,
    undo_move,
)
from syntagma.automata.automaton import NO_STATE
from syntagma.core.arrays import Float64Array, Int32Array
from syntagma.core.errors import format_count
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.progress import Progress

_NODE_BITS = 32
# The kernel returns to Python after this much work, for the progress bar and Ctrl-C.
_WORK_PER_CALL = 10_000_000
# Bounds on one move selection, which is expensive with many states or a large tree.
_MAX_CANDIDATES = 4
_MAX_TRIAL_MOVES = 300
_MAX_TRIAL_WORK = 100_000
# The bonus, in nats, for repeating the move of an earlier run.
_HINT_BONUS = 4.0


class MergeLimits(NamedTuple):
    max_work: int
    max_score_drop: float  # Stop once the score is this far below its peak.


def create_empty_hints(hypothesis: Hypothesis) -> Int32Array:
    """Return `hints` for `merge_greedily` that favour no move."""
    return np.full(len(hypothesis.nodes), NO_STATE, np.int32)


def complete_hypothesis(hypothesis: Hypothesis) -> bool:
    """Apply all remaining moves irreversibly. Return `False` if the state limit is reached."""
    counters, hints = hypothesis.counters[0], create_empty_hints(hypothesis)
    with Progress("Merging states") as progress:
        while counters["state_count"] < len(hypothesis.red_nodes):
            counters["undo_size"] = 0
            limits = MergeLimits(int(counters["work"]) + _WORK_PER_CALL, math.inf)
            if merge_greedily(hypothesis, hints, limits):
                return True
            progress.advance(detail=format_count(int(counters["state_count"]), "state"))
    return False


@tight_kernel
def merge_greedily(hypothesis: Hypothesis, hints: Int32Array, limits: MergeLimits) -> bool:
    """Apply moves until no blue node remains (`True`) or a limit is reached (`False`).

    `hints[blue_node]` is the red node that an earlier run selected, or `NO_STATE`.
    """
    counters, peak_score = hypothesis.counters[0], 0.0
    build_blue_heap(hypothesis)
    while counters["work"] <= limits.max_work and has_capacity(hypothesis):
        blue_node, state = _select_move(hypothesis, hints)
        if blue_node == NO_NODE:
            return True
        undo_start = counters["undo_size"]
        score = apply_move(hypothesis, blue_node, state)
        peak_score = max(peak_score, score)
        if score < peak_score - limits.max_score_drop:
            break
        for node in hypothesis.undo_indices[undo_start : counters["undo_size"]]:
            if is_blue(hypothesis, node):
                push_key(hypothesis.blue_heap, _encode_key(hypothesis, node))
    return False


@tight_kernel
def _select_move(hypothesis: Hypothesis, hints: Int32Array) -> tuple[int, int]:
    """Return the (blue node, state) with the largest margin among the first nodes of the heap.

    Ambiguous nodes are deferred, because other merges add to their evidence.
    """
    counters, heap, scores = hypothesis.counters[0], hypothesis.blue_heap, hypothesis.scores
    max_candidates = min(_MAX_CANDIDATES, 1 + _MAX_TRIAL_MOVES // counters["state_count"])
    max_work = counters["work"] + _MAX_TRIAL_WORK
    # Popped keys wait at the end of the array, which the heap does not reach meanwhile.
    candidate_count, previous_key = 0, NO_NODE
    best_move, best_margin = (NO_NODE, NO_STATE), -1.0
    while (
        heap[0]
        and candidate_count < max_candidates
        and best_margin < math.inf
        and counters["work"] < max_work
    ):
        key = pop_key(heap)
        node = decode_node(key)
        # Lazy deletion: a node is pushed again whenever it changes, so skip outdated keys.
        is_current = key == _encode_key(hypothesis, node) and is_blue(hypothesis, node)
        if is_current and key != previous_key:
            candidate_count += 1
            heap[-candidate_count], previous_key = key, key
            score_moves(hypothesis, node, scores)
            state, margin = _select_state(hypothesis, scores, node, hints[node])
            if margin > best_margin:
                best_move, best_margin = (node, state), margin
    for index in range(candidate_count):
        push_key(heap, heap[-1 - index])
    return best_move


@tight_kernel
def score_moves(hypothesis: Hypothesis, blue_node: int, scores: Float64Array) -> None:
    """Write to `scores` the score of merging `blue_node` into each state, then of promoting it."""
    for state in range(hypothesis.counters[0]["state_count"] + 1):
        scores[state] = apply_move(hypothesis, blue_node, state)
        undo_move(hypothesis)


@tight_kernel
def _select_state(
    hypothesis: Hypothesis, scores: Float64Array, blue_node: int, hinted_node: int
) -> tuple[int, float]:
    """Add the hint's bonus to `scores`. Return the best state, and its margin over the second."""
    new_state = hypothesis.counters[0]["state_count"]
    if hinted_node == blue_node:
        scores[new_state] += _HINT_BONUS
    elif hinted_node != NO_STATE:
        state = hypothesis.nodes[hinted_node]["state"]
        if state != NO_STATE and hypothesis.red_nodes[state] == hinted_node:
            scores[state] += _HINT_BONUS
    best_state, second_score = 0, -math.inf
    for state in range(1, new_state + 1):
        second_score = max(second_score, min(scores[state], scores[best_state]))
        if scores[state] > scores[best_state]:
            best_state = state
    return best_state, scores[best_state] - second_score


@tight_kernel
def build_blue_heap(hypothesis: Hypothesis) -> None:
    """Reset `hypothesis.blue_heap` to the keys of all blue nodes."""
    hypothesis.blue_heap[0] = 0
    for red_node in hypothesis.red_nodes[: hypothesis.counters[0]["state_count"]]:
        child = hypothesis.nodes[red_node]["first_child"]
        while child != NO_NODE:
            if is_blue(hypothesis, child):
                push_key(hypothesis.blue_heap, _encode_key(hypothesis, child))
            child = hypothesis.nodes[child]["next_sibling"]


@tight_kernel
def _encode_key(hypothesis: Hypothesis, node: int) -> int:
    """Return a heap key that orders nodes by descending visit count, then by index."""
    return node - (int(hypothesis.nodes[node]["edge_visits"]) << _NODE_BITS)


@tight_kernel
def decode_node(key: int) -> int:
    return key & ((1 << _NODE_BITS) - 1)
