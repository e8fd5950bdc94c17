"""The Zhang-Shasha algorithm (1989), vectorised over its forest tables.

The tables of the keyroots of `b` are concatenated into one long row. The tables of nested keyroots
of `a` occupy the lanes of a SIMD vector: all tables that contain a node compute its row alike.
Cells hold savings, which the package's docstring defines. A tree is the array of its subtree sizes
in preorder.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syntagma.core.arrays import BoolArray, Int32Array
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.core.jit.simd import lanes
from syntagma.core.jit.simd.lanes import LANE_COUNT
from syntagma.trees.edit_distance.cost_tables import Savings
from syntagma.trees.edit_distance.keyroots import (
    assign_row_slots,
    compute_keyroot_depths,
    count_table_rows,
    find_keyroots,
)

# Unsigned indices skip Numba's check for negative values.
type _Indices = NDArray[np.uint32]

# Setting up a row or a column takes as long as this many cells.
_SETUP_CELLS = 16.0


class _Rows(NamedTuple):
    """The tree `a`, and the buffers that hold the table rows of its nodes."""

    sizes: Int32Array
    depths: Int32Array
    slots: Int32Array
    buffers: Savings
    lane_masks: Savings


class Columns(NamedTuple):
    """A column is a forest of `b`, from a node to the end of a keyroot. Column 0 is empty."""

    first_root: _Indices
    after_first_tree: _Indices
    continues_table: BoolArray
    # The columns that are all the descendants of a node.
    child_forests: _Indices


@kernel
def select_direction(a: Int32Array, b: Int32Array) -> tuple[bool, float]:
    """Return whether the mirror images need fewer cells, and the smaller cell count."""
    (a_plain, a_mirrored), (b_plain, b_mirrored) = count_table_rows(a), count_table_rows(b)
    plain = (len(a) + a_plain / LANE_COUNT + _SETUP_CELLS) * (b_plain + _SETUP_CELLS)
    mirror = (len(a) + a_mirrored / LANE_COUNT + _SETUP_CELLS) * (b_mirrored + _SETUP_CELLS)
    return mirror < plain, min(plain, mirror)


@kernel
def accumulate_subtree_savings(a: Int32Array, columns: Columns, savings: Savings) -> None:
    """Convert node savings to subtree savings, for the nodes that `columns` covers."""
    slots, slot_count = assign_row_slots(a)
    buffers = np.empty((slot_count, len(columns.first_root), LANE_COUNT), savings.dtype)
    lane_masks = build_lane_masks(savings)
    for column in range(buffers.shape[1]):
        lanes.store(buffers[0], column, lanes.load(lane_masks, 0))
    rows = _Rows(a, compute_keyroot_depths(a), slots, buffers, lane_masks)
    for root in find_keyroots(a):
        if rows.depths[root] % LANE_COUNT == 0:
            _fill_tables(rows, root, columns, savings)


@kernel
def build_lane_masks(savings: Savings) -> Savings:
    """Build masks: the minimum with row `d` keeps `d` lanes and zeroes the others."""
    lane_masks = np.zeros((LANE_COUNT + 1, LANE_COUNT), savings.dtype)
    for depth in range(LANE_COUNT + 1):
        for lane in range(depth):
            lane_masks[depth, lane] = 2**31 - 1 if savings.itemsize == 4 else np.inf
    return lane_masks


@kernel
def build_column_layout(sizes: Int32Array, roots: Int32Array) -> Columns:
    """Lay out the table columns of the keyroots `roots` of one tree or forest."""
    column_count = 1
    for root in roots:
        column_count += sizes[root] - 1
    first_root = np.empty(column_count, np.uint32)
    after_first_tree = np.empty(column_count, np.uint32)
    continues_table = np.empty(column_count, np.bool_)
    child_forests = np.empty(column_count, np.uint32)
    column, child_forest_count = 1, 0
    for root in roots:
        end = root + sizes[root]
        for node in range(end - 1, root, -1):
            first_root[column], continues_table[column] = node, node < end - 1
            after_first_tree[column] = (column - sizes[node]) * (node + sizes[node] < end)
            child_forests[child_forest_count] = column
            child_forest_count += node - 1 + sizes[node - 1] == end
            column += 1
    return Columns(
        first_root, after_first_tree, continues_table, child_forests[:child_forest_count]
    )


@tight_kernel
def _fill_tables(rows: _Rows, root: int, columns: Columns, savings: Savings) -> None:
    """Fill the tables of a keyroot of `a` and of the `LANE_COUNT - 1` keyroot levels below."""
    sizes, buffers = rows.sizes, rows.buffers
    end = root + sizes[root]
    for node in range(end - 1, root, -1):
        # Lane d holds the table of the enclosing keyroot that is d levels below `root`.
        table_count = rows.depths[node] - rows.depths[root]
        subtree_end = node + sizes[node]
        # Buffer 0 is the row of the empty forest.
        without_root = buffers[rows.slots[node + 1] if node + 1 < end else 0]
        without_tree = buffers[rows.slots[subtree_end] if subtree_end < end else 0]
        row, node_savings = buffers[rows.slots[node]], savings[node]
        lane_mask = lanes.load(rows.lane_masks, min(table_count, LANE_COUNT))
        best = lanes.store(row, 0, lanes.load(rows.lane_masks, 0))
        for column in range(1, len(row)):
            rest = lanes.load(without_tree, columns.after_first_tree[column])
            mapped = lanes.add(rest, node_savings[columns.first_root[column]])
            deleted = lanes.load(without_root, column)
            cell = lanes.minimum(lanes.maximum(deleted, mapped), lane_mask)
            # Inserting the first root of the column's forest gives the previous column.
            best = lanes.maximum(best, cell) if columns.continues_table[column] else cell
            lanes.store(row, column, best)
        # A first child's row covers all descendants of its parent, whose savings it completes.
        is_first_child = sizes[node - 1] > 1
        # A later call, for a deeper keyroot, completes the tables that have no lane in this one.
        if is_first_child and table_count <= LANE_COUNT:
            parent_savings, lane = savings[node - 1], np.uint32(table_count - 1)
            for child_forest in columns.child_forests:
                parent_savings[np.uint32(columns.first_root[child_forest] - 1)] += row[
                    child_forest, lane
                ]


@tight_kernel
def get_best_saving(savings: Savings, start: int, end: int) -> float:
    """Return the saving between `a` and the tree of `b` from `start` to `end`.

    Some optimal mapping maps at least one root, because two unmapped roots could be paired.
    """
    best = savings[0, start]
    for w in range(start, end):
        best = max(best, savings[0, w])
    for v in range(savings.shape[0]):
        best = max(best, savings[v, start])
    return float(best)
