"""A dynamic bucket k-d tree (Bentley, 1975) with midpoint splits, for nearest neighbours.

The order in which it returns equidistant points is part of the archive format.
"""

import numpy as np

from syntagma.compression.codecs.points.position_block import ROW_BYTES
from syntagma.compression.interface import MAX_COORDINATE_BITS, POINT_BLOCK_BYTES
from syntagma.core.arrays import Int32Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, allocate_struct, define_struct

MAX_POINTS = POINT_BLOCK_BYTES // ROW_BYTES
MAX_NEIGHBOURS = 10

_LEAF_CAPACITY = 16
_MAX_DEPTH = 3 * MAX_COORDINATE_BITS
_MAX_NODES = 2 * _MAX_DEPTH * (MAX_POINTS // _LEAF_CAPACITY + 1)
_MAX_DISTANCE = (1 << 63) - 1

KDTREE = define_struct(
    bits=int,
    node_count=int,
    # The input and the output of `find_nearest`, in increasing order of squared distance.
    query=(np.int64, 3),
    neighbours=(np.int64, MAX_NEIGHBOURS),
    distances=(np.int64, MAX_NEIGHBOURS),
    # The search stack: a node, and the query's distance from its cell along each axis.
    stack=(np.int64, (_MAX_DEPTH + 1, 4)),
    points=(np.int32, (MAX_POINTS, 3)),
    # A leaf's points are a linked list.
    next_points=(np.int32, MAX_POINTS),
    nodes=(np.int32, (_MAX_NODES, 5)),
)
# The columns of `nodes`. `_LOWER` is 0 in a leaf. The upper child's index is `_LOWER + 1`.
_COUNT, _FIRST, _LOWER, _AXIS, _SPLIT = range(5)


def init_kdtree(kdtree: Struct, bits: int) -> None:
    """Initialise an empty tree for coordinates of `bits` bits."""
    kdtree.bits, kdtree.node_count = bits, 1


def build_kdtree(points: Int32Array) -> Struct:
    """Return a tree of `points`, which must be distinct."""
    kdtree = allocate_struct(KDTREE)
    fill_kdtree(kdtree, points)
    return kdtree


def fill_kdtree(kdtree: Struct, points: Int32Array) -> None:
    """Initialise a zeroed tree with `points`, which must be distinct."""
    init_kdtree(kdtree, int(points.max()).bit_length())
    kdtree.points[: len(points)] = points
    _insert_points(kdtree, len(points))


@tight_kernel
def _insert_points(kdtree: Struct, count: int) -> None:
    for point in range(count):
        insert_point(kdtree, point)


@tight_kernel
def insert_point(kdtree: Struct, point: int) -> None:
    """Insert row `point` of `points`, which must differ from all points in the tree."""
    nodes, node, depth = kdtree.nodes, 0, 0
    while nodes[node, _LOWER] or nodes[node, _COUNT] == _LEAF_CAPACITY:
        if not nodes[node, _LOWER]:
            _split_leaf(kdtree, node, depth)
        nodes[node, _COUNT] += 1
        node, depth = _select_child(kdtree, node, point), depth + 1
    _add_to_leaf(kdtree, node, point)


@tight_kernel
def remove_point(kdtree: Struct, point: int) -> None:
    nodes, node = kdtree.nodes, 0
    while nodes[node, _LOWER]:
        nodes[node, _COUNT] -= 1
        node = _select_child(kdtree, node, point)
    nodes[node, _COUNT] -= 1
    previous = nodes[node, _FIRST]
    if previous == point:
        nodes[node, _FIRST] = kdtree.next_points[point]
        return
    while kdtree.next_points[previous] != point:
        previous = kdtree.next_points[previous]
    kdtree.next_points[previous] = kdtree.next_points[point]


@tight_kernel
def find_nearest(kdtree: Struct, count: int) -> None:
    """Find the `count` points nearest to `query`. Missing neighbours are reported as point 0."""
    nodes = kdtree.nodes
    stack = kdtree.stack
    distances = kdtree.distances
    for rank in range(count):
        kdtree.neighbours[rank], distances[rank] = 0, _MAX_DISTANCE
    stack[0, 0] = stack[0, 1] = stack[0, 2] = stack[0, 3] = 0
    stack_size = 1
    while stack_size:
        stack_size -= 1
        node = stack[stack_size, 0]
        x = stack[stack_size, 1]
        y = stack[stack_size, 2]
        z = stack[stack_size, 3]
        if x * x + y * y + z * z >= distances[count - 1]:
            continue
        while nodes[node, _LOWER] and nodes[node, _COUNT]:
            axis, lower = nodes[node, _AXIS], nodes[node, _LOWER]
            offset = kdtree.query[axis] - nodes[node, _SPLIT]
            stack[stack_size, 0] = lower + (offset < 0)
            node = lower + (offset >= 0)
            stack[stack_size, 1] = x
            stack[stack_size, 2] = y
            stack[stack_size, 3] = z
            stack[stack_size, 1 + axis] = offset + (offset >= 0)
            stack_size += 1
        _search_leaf(kdtree, node, count)


@tight_kernel
def _search_leaf(kdtree: Struct, node: int, count: int) -> None:
    neighbours = kdtree.neighbours
    distances = kdtree.distances
    point = kdtree.nodes[node, _FIRST]
    for _ in range(kdtree.nodes[node, _COUNT]):
        distance, rank = 0, count - 1
        for axis in range(3):
            offset = kdtree.points[point, axis] - kdtree.query[axis]
            distance += offset * offset
        if distance < distances[rank]:
            while rank and distance < distances[rank - 1]:
                neighbours[rank] = neighbours[rank - 1]
                distances[rank] = distances[rank - 1]
                rank -= 1
            neighbours[rank], distances[rank] = point, distance
        point = kdtree.next_points[point]


@tight_kernel
def _select_child(kdtree: Struct, node: int, point: int) -> int:
    nodes = kdtree.nodes
    is_upper = kdtree.points[point, nodes[node, _AXIS]] >= nodes[node, _SPLIT]
    return int(nodes[node, _LOWER] + is_upper)


@tight_kernel
def _add_to_leaf(kdtree: Struct, leaf: int, point: int) -> None:
    kdtree.next_points[point] = kdtree.nodes[leaf, _FIRST]
    kdtree.nodes[leaf, _FIRST] = point
    kdtree.nodes[leaf, _COUNT] += 1


@tight_kernel
def _split_leaf(kdtree: Struct, node: int, depth: int) -> None:
    nodes = kdtree.nodes
    axis = depth % 3
    bit = kdtree.bits - 1 - depth // 3
    point = nodes[node, _FIRST]
    nodes[node, _LOWER] = kdtree.node_count
    nodes[node, _AXIS] = axis
    nodes[node, _SPLIT] = (kdtree.points[point, axis] >> bit | 1) << bit
    kdtree.node_count += 2
    for _ in range(_LEAF_CAPACITY):
        next_point = kdtree.next_points[point]
        _add_to_leaf(kdtree, _select_child(kdtree, node, point), point)
        point = next_point
