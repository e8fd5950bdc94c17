"""The order in which triangles are coded: an advancing front that closes its narrowest gap first.

The next triangle lies across a gate, an open half-edge from the vertex whose triangles cover the
largest angle. The front then seldom touches itself, and a new vertex has neighbours on most sides.
"""

import numpy as np

from syntagma.compression.codecs.points.half_edges import (
    BOUNDARY,
    HALF_EDGES,
    MAX_EDGES,
    MAX_SEARCHED_EDGES,
    UNTRIED,
    compute_angle,
    get_corner,
    link_triangle,
)
from syntagma.compression.codecs.points.kdtree import MAX_POINTS
from syntagma.core.arrays import BoolArray, Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, allocate_struct

# A vertex that has waited for this many half-edges ranks like one with 180 degrees more.
_ANGLE_PRIORITY = 16_000
_EDGE_BITS = MAX_EDGES.bit_length()


@tight_kernel
def add_triangle(mesh: Struct, a: int, b: int, c: int) -> None:
    """Add a triangle, whose vertices must have their `points`, and queue those on the front."""
    edge, heap = 3 * mesh.triangle_count, mesh.heap
    link_triangle(mesh, a, b, c)
    for vertex, left, right in ((a, b, c), (b, c, a), (c, a, b)):
        mesh.covered_angles[vertex] += compute_angle(mesh, vertex, left, right)
        if mesh.open_counts[vertex]:
            key = (int(_ANGLE_PRIORITY * mesh.covered_angles[vertex]) - edge) << _EDGE_BITS | edge
            index = mesh.heap_size
            mesh.heap_size += 1
            while index and heap[(index - 1) // 2] < key:
                heap[index], index = heap[(index - 1) // 2], (index - 1) // 2
            heap[index] = key
        edge += 1


@tight_kernel
def select_gate(mesh: Struct) -> int:
    """Return the next gate, or -1 if there is none. It is a boundary until a triangle closes it."""
    heap = mesh.heap
    while mesh.heap_size:
        vertex = mesh.corners[heap[0] & ((1 << _EDGE_BITS) - 1)]
        edge = mesh.last_edges[vertex]
        for _ in range(min(mesh.degrees[vertex], MAX_SEARCHED_EDGES)):
            if mesh.opposites[edge] == UNTRIED:
                mesh.opposites[edge] = BOUNDARY
                return int(edge)
            edge = mesh.previous_edges[edge]
        mesh.heap_size -= 1
        key, index, child = heap[mesh.heap_size], 0, 1
        while child < mesh.heap_size:
            child += heap[child + 1] > heap[child]
            if heap[child] <= key:
                break
            heap[index], index, child = heap[child], child, 2 * child + 1
        heap[index] = key
    return -1


def order_triangles(points: Int32Array, triangles: Int64Array) -> tuple[Int64Array, Int64Array]:
    """Return the order in which `triangles` are cheapest to code, and the rotated triangles."""
    keys = (triangles * MAX_POINTS + np.roll(triangles, -1, axis=1)).ravel()
    edges = np.argsort(keys, kind="stable")
    mesh, order = allocate_struct(HALF_EDGES), np.zeros(len(triangles), np.int64)
    mesh.points[: len(points)] = points
    _traverse(mesh, triangles, keys[edges], edges, np.zeros(len(triangles), bool), order)
    return order, mesh.corners[: triangles.size].reshape(-1, 3).astype(np.int64)


@tight_kernel
def _traverse(
    mesh: Struct,
    triangles: Int64Array,
    keys: Int64Array,
    edges: Int64Array,
    is_visited: BoolArray,
    order: Int64Array,
) -> None:
    """Cross each gate in turn. `keys` are the sorted end points of `edges`."""
    seed = 0
    while mesh.triangle_count < len(triangles):
        gate = select_gate(mesh)
        if gate < 0:
            while is_visited[edges[seed] // 3]:
                seed += 1
            edge = edges[seed]
        else:
            key = get_corner(mesh, gate, 1) * MAX_POINTS + mesh.corners[gate]
            edge = _find_unvisited_edge(keys, edges, is_visited, key)
        if edge >= 0:
            face = edge // 3
            is_visited[face], order[mesh.triangle_count] = True, face
            a, b = triangles[face, edge % 3], triangles[face, (edge + 1) % 3]
            add_triangle(mesh, a, b, triangles[face, (edge + 2) % 3])


@tight_kernel
def _find_unvisited_edge(
    keys: Int64Array, edges: Int64Array, is_visited: BoolArray, key: int
) -> int:
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    for index in range(low, min(low + MAX_SEARCHED_EDGES, len(keys))):
        if keys[index] != key:
            break
        if not is_visited[edges[index] // 3]:
            return int(edges[index])
    return -1


def order_vertices(triangles: Int64Array, vertex_count: int) -> Int64Array:
    """Return the vertices in the order of their first use by `triangles`, and then the rest."""
    first_uses = np.full(vertex_count, triangles.size)
    np.minimum.at(first_uses, triangles.ravel(), np.arange(triangles.size))
    return np.argsort(first_uses, kind="stable")
