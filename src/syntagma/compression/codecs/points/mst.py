"""The Euclidean minimum spanning tree, by Prim's algorithm (1957) over a k-d tree."""

import numpy as np

from syntagma.compression.codecs.points.kdtree import build_kdtree, find_nearest, remove_point
from syntagma.compression.codecs.points.position_block import OrderedPoints
from syntagma.compression.codecs.points.traversal import merge_duplicates
from syntagma.compression.interface import ProgressCallback
from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct
from syntagma.core.preorder import (
    compute_parents,
    compute_preorder,
    compute_sizes_and_roots,
    count_children,
)

_NOT_IN_TREE = -1
_SEARCHES_PER_CALL = 1 << 15


def build_spanning_tree(cells: Int32Array, progress_callback: ProgressCallback) -> OrderedPoints:
    """Return the points in preorder of their tree. Each row ends with the point's child count."""
    sorted_order = np.lexsort(cells.T)
    distinct_rows = merge_duplicates(cells[sorted_order])
    run_starts = np.cumsum(distinct_rows[:, 3] + 1) - (distinct_rows[:, 3] + 1)
    # A duplicate point is the child of its previous copy.
    parents = np.arange(len(cells)) - 1
    parents[run_starts[1:]] = run_starts[_run_prim(distinct_rows[:, :3], progress_callback)[1:]]
    preorder_indices = compute_preorder(parents, np.flip(np.arange(len(cells))).copy())
    order = sorted_order[preorder_indices]
    child_counts = count_children(parents)[preorder_indices]
    return OrderedPoints(order, np.column_stack((cells[order], child_counts)).astype(np.int32))


def _run_prim(points: Int32Array, progress_callback: ProgressCallback) -> Int64Array:
    """Return the parent of each of the distinct `points`. The first point is the root."""
    remaining = build_kdtree(points)
    parents = np.full(len(points), _NOT_IN_TREE)
    # A min-heap of outgoing edges: (squared length, source, target). It starts with a self-loop.
    heap = np.zeros((len(points) + 1, 3), np.int64)
    heap_size = 1
    remaining_count = len(points)
    while remaining_count:
        heap_size, remaining_count = _grow_tree(
            remaining, parents, heap, heap_size, remaining_count
        )
        progress_callback(0)
    return parents


@tight_kernel
def _grow_tree(
    remaining: Struct, parents: Int64Array, heap: Int64Array, heap_size: int, remaining_count: int
) -> tuple[int, int]:
    """Pop edges for a bounded number of steps, and return `heap_size` and `remaining_count`.

    Each tree point has one edge in the heap, which is replaced once its target has joined the tree.
    """
    for _ in range(_SEARCHES_PER_CALL):
        source, target = heap[0, 1], heap[0, 2]
        is_new = parents[target] == _NOT_IN_TREE
        if is_new:
            parents[target] = source
            remaining_count -= 1
            remove_point(remaining, target)
        if not remaining_count:
            break
        _sift_edge(heap, 0, heap_size, _find_shortest_edge(remaining, source))
        if is_new and target != source:
            _sift_edge(heap, heap_size, heap_size + 1, _find_shortest_edge(remaining, target))
            heap_size += 1
    return heap_size, remaining_count


@tight_kernel
def _find_shortest_edge(remaining: Struct, point: int) -> tuple[int, int, int]:
    for axis in range(3):
        remaining.query[axis] = remaining.points[point, axis]
    find_nearest(remaining, 1)
    return remaining.distances[0], point, remaining.neighbours[0]


@tight_kernel
def _sift_edge(heap: Int64Array, index: int, heap_size: int, edge: tuple[int, int, int]) -> None:
    """Fill the heap's hole at `index` with `edge`, sifting up or down as needed."""
    while True:
        parent, child = (index - 1) >> 1, 2 * index + 1
        child += child + 1 < heap_size and heap[child + 1, 0] < heap[child, 0]
        moves_up = index > 0 and edge[0] < heap[parent, 0]
        if not moves_up and (child >= heap_size or edge[0] <= heap[child, 0]):
            break
        other = parent if moves_up else child
        for field in range(3):
            heap[index, field] = heap[other, field]
        index = other
    heap[index, 0], heap[index, 1], heap[index, 2] = edge


def compute_preorder_parents(child_counts: Int32Array) -> Int32Array:
    """Return each node's parent, given child counts in preorder. The root is its own parent."""
    sizes, _ = compute_sizes_and_roots(np.ascontiguousarray(child_counts))
    return np.maximum(compute_parents(sizes), 0)
