"""Heavy-path decomposition (Demaine, Mozes, Rossman and Weimann 2009), cubic for any shape.

Where Zhang-Shasha would be slower, follow the heavy path of the larger tree and compare the
forests along it with every subforest of the smaller tree.
"""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.core.jit.simd import lanes
from syntagma.core.jit.simd.lanes import LANE_COUNT
from syntagma.core.preorder import iter_children
from syntagma.core.progress import Progress
from syntagma.trees.edit_distance.cost_tables import Savings
from syntagma.trees.edit_distance.keyroots import (
    assign_row_slots,
    compute_mirror_ranks,
    find_keyroots,
)
from syntagma.trees.edit_distance.zhang_shasha import (
    accumulate_subtree_savings,
    build_column_layout,
    build_lane_masks,
    select_direction,
)

# Small enough for the table rows to stay in the CPU cache.
_COLUMNS_PER_CALL = 1_500
# The time of the calls for one node of a heavy path, in cells of Zhang and Shasha's tables.
_STEP_CELLS = 10_000
# Row buffers of up to this many values are always acceptable.
_MIN_BUFFER_LIMIT = 2**24


class _Traversal(NamedTuple):
    """A tree's nodes in left-to-right or right-to-left preorder."""

    nodes: Int32Array
    sizes: Int32Array
    opposite_ranks: Int32Array


def estimate_heavy_path_cells(a_size: int, b_size: int) -> float:
    """Estimate the time of one heavy path, in Zhang-Shasha cells, from two tree sizes."""
    return max(a_size, b_size) * (min(a_size, b_size) ** 2 / 2 + _STEP_CELLS)


def complete_savings(a: Int32Array, b: Int32Array, savings: Savings, progress: Progress) -> None:
    """Convert node savings to subtree savings. `a` and `b` are subtree sizes."""
    mirror, cell_count = select_direction(a, b)
    if cell_count > estimate_heavy_path_cells(len(a), len(b)) or (
        not mirror and _exceeds_buffer_limit(a, b)
    ):
        if len(a) >= len(b):
            _follow_heavy_path(a, b, savings, progress)
        else:
            transposed = savings.T.copy()
            _follow_heavy_path(b, a, transposed, progress)
            savings[:] = transposed.T
    elif mirror:
        a_right, b_right = _build_traversals(a)[1], _build_traversals(b)[1]
        in_mirror_order = np.ix_(a_right.nodes, b_right.nodes)
        mirrored_savings = savings[in_mirror_order]
        complete_savings(a_right.sizes, b_right.sizes, mirrored_savings, progress)
        savings[in_mirror_order] = mirrored_savings
    else:
        roots = find_keyroots(b)
        columns = np.cumsum(b[roots])
        boundaries = np.flatnonzero(np.diff(columns // _COLUMNS_PER_CALL)) + 1
        for batch in np.split(roots, boundaries):
            accumulate_subtree_savings(a, build_column_layout(b, batch), savings)
            progress.advance()


def _exceeds_buffer_limit(a: Int32Array, b: Int32Array) -> bool:
    """Check whether Zhang-Shasha's row buffers would be larger than `savings`."""
    return assign_row_slots(a)[1] * LANE_COUNT * len(b) > max(len(a) * len(b), _MIN_BUFFER_LIMIT)


def _build_traversals(sizes: Int32Array) -> tuple[_Traversal, _Traversal]:
    nodes, ranks = np.arange(len(sizes), dtype=np.int32), compute_mirror_ranks(sizes)
    from_right = np.empty_like(nodes)
    from_right[ranks] = nodes
    return _Traversal(nodes, sizes, ranks), _Traversal(from_right, sizes[from_right], from_right)


def _follow_heavy_path(a: Int32Array, b: Int32Array, savings: Savings, progress: Progress) -> None:
    path = [0]
    while a[path[-1]] > 1:
        children = list(iter_children(a, path[-1]))
        path.append(max(children, key=a.__getitem__))
        for child in children:
            if child != path[-1] and a[child] > 1:
                light = slice(child, child + a[child])
                complete_savings(a[light], b, savings[light], progress)

    # table[j // LANE_COUNT, i, j % LANE_COUNT] is the saving between the part of `a` added so far
    # and the forest of the nodes of `b` that rank at least `i` from one side and `j` from the
    # other.
    strip_count = len(b) // LANE_COUNT + 1
    table = np.zeros((strip_count, strip_count * LANE_COUNT, LANE_COUNT), savings.dtype)
    side = 0  # 0 is left-to-right preorder, and 1 is right-to-left.
    a_sides, b_sides = _build_traversals(a), _build_traversals(b)
    ranks = a_sides[0].nodes, a_sides[0].opposite_ranks
    for node, parent in zip(path[:0:-1], path[-2::-1], strict=True):
        _complete_root(b_sides[side], table, savings[node])
        siblings = [slice(rank[parent] + 1, rank[node]) for rank in ranks]
        sides = [
            candidate
            for candidate in (side, 1 - side)
            if siblings[candidate].start < siblings[candidate].stop
        ]
        for next_side in sides or [side]:
            if next_side != side:
                _transpose_table(table)
            side, batch = next_side, siblings[next_side]
            nodes, sizes = a_sides[side].nodes[batch], a_sides[side].sizes[batch]
            _extend_forest(node, nodes, sizes, b_sides[side], savings, table)
        progress.advance()
    _complete_root(b_sides[side], table, savings[0])


@tight_kernel
def _complete_root(b: _Traversal, table: Savings, savings: Savings) -> None:
    """Compute the subtree savings of the node whose descendants `table` covers."""
    for rank in range(len(b.nodes)):
        column = b.opposite_ranks[rank] + 1
        savings[b.nodes[rank]] += table[column // LANE_COUNT, rank + 1, column % LANE_COUNT]


@tight_kernel
def _transpose_table(table: Savings) -> None:
    for strip in range(len(table)):
        for other in range(strip + 1):
            block, opposite = table[strip, other * LANE_COUNT :], table[other, strip * LANE_COUNT :]
            for i in range(LANE_COUNT):
                for j in range(LANE_COUNT):
                    if other < strip or j < i:
                        block[i, j], opposite[j, i] = opposite[j, i], block[i, j]


@kernel
def _extend_forest(
    root: int,
    siblings: Int32Array,
    sizes: Int32Array,
    b: _Traversal,
    savings: Savings,
    table: Savings,
) -> None:
    """Add `root` above the current forest of `a`, and then the nodes of its `siblings`.

    Strips are independent, so only one strip of each intermediate table is buffered.
    """
    slots, slot_count = assign_row_slots(sizes)
    lane_masks = build_lane_masks(savings)
    buffers = np.zeros((slot_count + 1, table.shape[1], LANE_COUNT), table.dtype)
    for strip_index, strip in enumerate(table):
        first = strip_index * LANE_COUNT
        result = buffers[0] if len(siblings) else strip
        _add_node(b, first, lane_masks, (strip, buffers[slot_count]), savings[root], result)
        for index in range(len(siblings) - 1, -1, -1):
            previous_strips = buffers[slots[index + 1]], buffers[slots[index + sizes[index]]]
            result = buffers[slots[index]] if index else strip
            _add_node(b, first, lane_masks, previous_strips, savings[siblings[index]], result)


@tight_kernel
def _add_node(
    b: _Traversal,
    first_column: int,
    lane_masks: Savings,
    previous_strips: tuple[Savings, Savings],
    savings: Savings,
    strip: Savings,
) -> None:
    """Apply the recurrence for one more node of `a` to a strip of `LANE_COUNT` columns."""
    without_root, without_tree = previous_strips
    best = lanes.load(lane_masks, 0)
    for step in range(len(b.nodes)):
        rank = np.uint64(len(b.nodes) - 1 - step)
        rest = lanes.load(without_tree, np.int64(rank) + b.sizes[rank])
        mapped = lanes.add(rest, savings[np.uint32(b.nodes[rank])])
        cell = lanes.maximum(lanes.load(without_root, rank), mapped)
        active_lanes = min(max(int(b.opposite_ranks[rank]) + 1 - first_column, 0), LANE_COUNT)
        best = lanes.maximum(best, lanes.minimum(cell, lanes.load(lane_masks, active_lanes)))
        lanes.store(strip, rank, best)
