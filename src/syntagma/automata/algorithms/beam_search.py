"""Beam search and local search over merge sequences, for data too sparse for greedy merging.

The first moves have little evidence, so a beam retains many prefixes until one scores clearly
well. Greedy merging completes that prefix, and local search then changes one move at a time.
The budget counts node writes instead of seconds, so the result is the same on every computer.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from syntagma.automata.algorithms.prefix_tree import NO_NODE, ROOT
from syntagma.automata.algorithms.red_blue import (
    MOVE_DTYPE,
    Hypothesis,
    apply_move,
    extract_edges,
    has_capacity,
    undo_move,
)
from syntagma.automata.algorithms.state_merging import (
    MergeLimits,
    build_blue_heap,
    create_empty_hints,
    decode_node,
    merge_greedily,
    score_moves,
)
from syntagma.core.arrays import Float64Array, Int32Array, Int64Array, StructArray
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.parallel import split_range
from syntagma.core.progress import Progress

WORK_PER_SECOND = 25_000_000

_BEAM_GROWTH = 5
_MIN_BEAM_GROWTH = 1.5
# The last beam may use this fraction of the remaining budget; local search gets the rest.
_BEAM_BUDGET_FRACTION = 0.8
# After each move, a path is credited this fraction of its deficit to the best path. Otherwise
# near-duplicates of the best path would fill the beam.
_DIVERSITY_RATE = 0.05
_MAX_BEAM_MOVES = 1 << 22
_ALTERNATIVES_PER_MOVE = 2
_MIN_IMPROVEMENT = 0.5
# Up to this tree size, exhaustive local search is cheap and removes redundant states.
_SMALL_TREE_NODES = 5_000
_CALL_OVERHEAD_WORK = 2_000
_PATHS_PER_CALL = 512
# The search stops once at most this fraction of the traces depends on ambiguous transitions.
_MAX_AMBIGUITY = 0.002


class _Solution(NamedTuple):
    moves: StructArray
    hints: Int32Array
    is_confident: bool

    @property
    def score(self) -> float:
        return float(self.moves["score"][-1])


def search_merges(hypothesis: Hypothesis, budget: int) -> None:
    """Apply to `hypothesis` the best move sequence found within `budget` units of work."""
    # A larger automaton pays the prior for more states before its merges recover that cost.
    labelled_node_count = np.count_nonzero(hypothesis.nodes["vote_margin"])
    limits = MergeLimits(budget, max_score_drop=float(max(40, labelled_node_count / 60)))
    with Progress("Searching", budget) as progress:
        search = _Search(hypothesis, limits, progress)
        best = search.refine_solution(search.complete_greedily())
        width, should_widen = _BEAM_GROWTH, True
        while should_widen and not best.is_confident and search.charge_call():
            work_before = search.work
            was_pruned = search.apply_best_prefix(width)
            beam_cost = max(search.work - work_before, 1)
            solution = search.refine_solution(search.complete_greedily())
            if solution.score > best.score:
                best = solution
            affordable_growth = _BEAM_BUDGET_FRACTION * (budget - search.work) / beam_cost
            is_last_beam = affordable_growth < _BEAM_GROWTH**1.5
            width = int(width * (affordable_growth if is_last_beam else _BEAM_GROWTH))
            should_widen = was_pruned and affordable_growth > _MIN_BEAM_GROWTH
    _replay_path(hypothesis, best.moves)


@dataclass
class _Search:
    hypothesis: Hypothesis
    limits: MergeLimits
    progress: Progress
    reported_work: int = 0
    refined_scores: set[float] = field(default_factory=set)

    @property
    def work(self) -> int:
        return int(self.hypothesis.counters[0]["work"])

    @property
    def applied_moves(self) -> StructArray:
        return self.hypothesis.moves[: self.hypothesis.counters[0]["move_count"]]

    def charge_call(self) -> bool:
        """Count the overhead of one kernel call, and return whether any budget remains."""
        self.hypothesis.counters["work"] += _CALL_OVERHEAD_WORK
        self.progress.advance(self.work - self.reported_work)
        self.reported_work = self.work
        return self.work < self.limits.max_work

    def complete_greedily(self) -> _Solution:
        hints = create_empty_hints(self.hypothesis)
        return self._capture_solution(merge_greedily(self.hypothesis, hints, self.limits))

    def _capture_solution(self, is_complete: bool) -> _Solution:
        moves, hints = self.applied_moves.copy(), create_empty_hints(self.hypothesis)
        hints[moves["blue_node"]] = self.hypothesis.red_nodes[moves["state"]]
        is_confident = is_complete and _estimate_ambiguity(self.hypothesis) <= _MAX_AMBIGUITY
        return _Solution(moves, hints, is_confident)

    def apply_best_prefix(self, width: int) -> bool:
        """Run a beam search and apply its best path. Return whether any path was pruned."""
        paths = self.hypothesis.moves[None, :1].copy()
        bonuses, was_pruned = np.zeros(1), False
        while True:
            best_path = paths[paths["score"][:, -1].argmax()]
            if self._is_terminal(best_path) or paths.size > _MAX_BEAM_MOVES:
                break
            if (successors := self._list_successors(paths)) is None:
                break
            parents, moves = successors
            was_pruned |= len(moves) > width
            priorities = moves["score"] + bonuses[parents]
            # In index order, consecutive paths share long prefixes, which makes replay cheap.
            retained = np.sort(np.argsort(-priorities, kind="stable")[:width])
            deficits = priorities.max() - priorities[retained]
            bonuses = bonuses[parents[retained]] + _DIVERSITY_RATE * deficits
            paths = np.column_stack([paths[parents[retained]], moves[retained]])
        _replay_path(self.hypothesis, best_path)
        return was_pruned

    def _is_terminal(self, path: StructArray) -> bool:
        """Return whether `path` is complete, or its score is decisively high or low."""
        score, max_drop = path["score"][-1], self.limits.max_score_drop
        is_complete = len(path) > 1 and path["blue_node"][-1] == NO_NODE
        return bool(is_complete or score > 2 * max_drop or score < path["score"].max() - max_drop)

    def _list_successors(self, paths: StructArray) -> tuple[Int64Array, StructArray] | None:
        """Return the path index and the record of each next move, or `None` at a limit."""
        blue_nodes = np.empty(len(paths), np.int64)
        scores = np.full((len(paths), paths["state"].max() + 2), -np.inf)
        for block in split_range(len(paths), _PATHS_PER_CALL):
            if not self.charge_call():
                return None
            if not _expand_paths(self.hypothesis, paths[block], blue_nodes[block], scores[block]):
                return None
        parents, states = np.nonzero(scores > -np.inf)
        moves = np.zeros(len(parents), MOVE_DTYPE)
        moves["blue_node"], moves["state"] = blue_nodes[parents], states
        moves["score"] = scores[parents, states]
        return parents, moves

    def refine_solution(self, solution: _Solution) -> _Solution:
        """Hill-climb: change one move, redo the later moves, and accept a higher final score."""
        if solution.score <= 0 or solution.score in self.refined_scores:
            return solution
        self.refined_scores.add(solution.score)
        # With label noise, a wrong merge causes no conflict and so leaves no ambiguous edges.
        is_exhaustive = (
            not self.hypothesis.evidence.is_strict
            or len(self.hypothesis.nodes) <= _SMALL_TREE_NODES
        )
        move_index, failure_count = 0, 0
        while (
            (is_exhaustive or not solution.is_confident)
            and failure_count < len(solution.moves)
            and self.charge_call()
        ):
            move_index = (move_index + 1) % len(solution.moves)
            failure_count += 1
            for is_complete in self._try_alternatives(solution, move_index):
                if self.applied_moves["score"][-1] > solution.score + _MIN_IMPROVEMENT:
                    solution, failure_count = self._capture_solution(is_complete), 0
                    break
        return solution

    def _try_alternatives(self, solution: _Solution, move_index: int) -> Iterator[bool]:
        """Merge greedily from each of the best alternatives to one move; yield if it completes."""
        if move_index == 0:  # The promotion of the root has no alternative.
            return
        prefix, move = solution.moves[:move_index], solution.moves[move_index]
        _replay_path(self.hypothesis, prefix)
        scores = np.empty(self.hypothesis.counters[0]["state_count"] + 1)
        score_moves(self.hypothesis, move["blue_node"], scores)
        scores[move["state"]] = -np.inf
        for state in np.argsort(-scores, kind="stable")[:_ALTERNATIVES_PER_MOVE]:
            if scores[state] > -np.inf:
                _replay_path(self.hypothesis, prefix)
                apply_move(self.hypothesis, move["blue_node"], state)
                yield merge_greedily(self.hypothesis, solution.hints, self.limits)


def _estimate_ambiguity(hypothesis: Hypothesis) -> float:
    """Estimate the fraction of traces that use an edge with too few visits to identify its target.

    Each visit is assumed to give one bit, which eliminates half of the competing states.
    """
    visits = extract_edges(hypothesis)["edge_visits"][:, :-1]
    competitor_counts = len(visits) * 0.5**visits
    ambiguous_visits = (visits * competitor_counts / (1 + competitor_counts)).sum()
    return float(ambiguous_visits / 2 / hypothesis.nodes[ROOT]["edge_visits"])


@tight_kernel
def _expand_paths(
    hypothesis: Hypothesis, paths: StructArray, blue_nodes: Int64Array, scores: Float64Array
) -> bool:
    """Score the moves of each path's most visited blue node. Return `False` if out of capacity."""
    for index, path in enumerate(paths):
        _replay_path(hypothesis, path)
        if not has_capacity(hypothesis):
            return False
        build_blue_heap(hypothesis)
        if hypothesis.blue_heap[0]:
            blue_nodes[index] = decode_node(hypothesis.blue_heap[1])
            score_moves(hypothesis, blue_nodes[index], scores[index])
        else:  # A complete path stays in the beam through a no-op move.
            blue_nodes[index] = NO_NODE
            scores[index, 0] = path[-1]["score"]
    return True


@tight_kernel
def _replay_path(hypothesis: Hypothesis, path: StructArray) -> None:
    """Undo moves back to the common prefix with `path`, and apply the rest of `path`."""
    counters, prefix_length = hypothesis.counters[0], 1
    while prefix_length < min(counters["move_count"], len(path)):
        applied, expected = hypothesis.moves[prefix_length], path[prefix_length]
        if applied["blue_node"] != expected["blue_node"] or applied["state"] != expected["state"]:
            break
        prefix_length += 1
    while counters["move_count"] > prefix_length:
        undo_move(hypothesis)
    for move in path[prefix_length:]:
        if move["blue_node"] != NO_NODE:
            apply_move(hypothesis, move["blue_node"], move["state"])
