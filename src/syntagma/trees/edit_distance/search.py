"""Exact k-nearest-neighbour search by filter and refine, in order of increasing lower bound."""

import math
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array, UInt8Array
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.core.parallel import map_blocks
from syntagma.core.progress import Progress
from syntagma.trees.edit_distance.bounds import (
    IndexedForest,
    build_pattern,
    compute_histogram_bounds,
    compute_string_bound,
)
from syntagma.trees.edit_distance.cost_tables import TOLERANCE_FACTOR, CostTable
from syntagma.trees.edit_distance.dispatch import TOO_LARGE
from syntagma.trees.edit_distance.forest_pair import ForestPair, partition_trees
from syntagma.trees.edit_distance.tiles import compute_small_distance_at

_BLOCK_NODES = 1_000
_VISITED = 2**31 - 1
_FINISHED = -1


class Neighbours(NamedTuple):
    """A row for each query, sorted by distance, then index. Unused entries are infinite."""

    indices: Int64Array
    distances: Float64Array


class _SearchState(NamedTuple):
    """One query's state, so that the kernel can resume after a pair that is too large for it."""

    lower_bounds: Int32Array
    string_bound_counts: UInt8Array
    indices: Int64Array
    distances: Float64Array


def find_nearest_trees(
    forest_pair: ForestPair, top: int, threshold: float = math.inf, *, leave_out: bool = False
) -> Neighbours:
    """Find the `top` trees of `b` for each tree of `a`. `leave_out` excludes pair (i, i)."""
    query_count, candidate_count = len(forest_pair.a.histograms), len(forest_pair.b.histograms)
    shape = query_count, max(min(top, candidate_count), 1)
    neighbours = Neighbours(np.full(shape, candidate_count), np.full(shape, float(threshold)))
    min_edit_cost = forest_pair.get_min_edit_cost()

    def search_block(block: slice) -> int:
        lower_bounds = np.empty(candidate_count, np.int32)
        for i in range(block.start, block.stop):
            compute_histogram_bounds(forest_pair.a, i, forest_pair.b, 0, lower_bounds)
            if leave_out:
                lower_bounds[i] = _VISITED
            state = _SearchState(
                lower_bounds,
                np.zeros(candidate_count, np.uint8),
                neighbours.indices[i],
                neighbours.distances[i],
            )
            while (j := _resume_search(*forest_pair, min_edit_cost, i, state)) != _FINISHED:
                _insert_neighbour(state, j, forest_pair.compute_distance(i, j, state.distances[-1]))
        return int(block.stop - block.start)

    blocks = (
        partition_trees(forest_pair.a.offsets, _BLOCK_NODES)
        if query_count > 1
        else [slice(0, query_count)]
    )
    with Progress("Searching", query_count) as progress:
        for block_size in map_blocks(search_block, blocks if candidate_count else []):
            progress.advance(block_size)
    neighbours.distances[neighbours.indices == candidate_count] = math.inf
    return neighbours


@kernel
def _resume_search(
    a: IndexedForest,
    b: IndexedForest,
    cost_table: CostTable | None,
    min_edit_cost: float,
    i: int,
    state: _SearchState,
) -> int:
    """Search until `_FINISHED`, or return the index of a tree that is too large to compare."""
    pattern, lower_bounds = build_pattern(a, i), state.lower_bounds
    while True:
        min_bound = _VISITED
        for j in range(len(lower_bounds)):
            min_bound = min(min_bound, lower_bounds[j])
        if (
            min_bound == _VISITED
            or min_bound * min_edit_cost > state.distances[-1] * TOLERANCE_FACTOR
        ):
            return _FINISHED
        for j in range(len(lower_bounds)):
            if lower_bounds[j] != min_bound:
                continue
            if min_bound * min_edit_cost >= state.distances[-1] and j > state.indices[-1]:
                lower_bounds[j] = _VISITED
            # Tighten the bound with the string distance in each direction before comparing.
            while lower_bounds[j] == min_bound and state.string_bound_counts[j] < 2:
                lower_bounds[j] = max(
                    min_bound, compute_string_bound(pattern, b, j, state.string_bound_counts[j])
                )
                state.string_bound_counts[j] += 1
            if lower_bounds[j] == min_bound:
                lower_bounds[j] = _VISITED
                distance = compute_small_distance_at(a, i, b, j, cost_table)
                if distance == TOO_LARGE:
                    return j
                _insert_neighbour(state, j, distance)


@tight_kernel
def _insert_neighbour(state: _SearchState, index: int, distance: float) -> None:
    """Insert a candidate into the sorted list of neighbours, dropping the last."""
    indices, distances = state.indices, state.distances
    for position in range(len(indices) - 1, -1, -1):
        if (distances[position], indices[position]) < (distance, index):
            break
        if position + 1 < len(indices):
            indices[position + 1], distances[position + 1] = indices[position], distances[position]
        indices[position], distances[position] = index, distance
