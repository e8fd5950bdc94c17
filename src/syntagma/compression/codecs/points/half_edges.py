"""A triangle mesh that grows face by face.

Half-edge `h` runs from `corners[h]` to the next corner of triangle `h // 3`. It is open until a
triangle with the opposite half-edge is added.
"""

import math

import numpy as np

from syntagma.compression.codecs.points.kdtree import MAX_POINTS
from syntagma.compression.codecs.points.vectors import Vector, compute_cosine
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

MAX_TRIANGLES = 3 * MAX_POINTS
MAX_EDGES = 3 * MAX_TRIANGLES
# Only this many of a vertex's latest half-edges are searched, which keeps the time linear.
MAX_SEARCHED_EDGES = 32
# In place of its opposite, an open half-edge has one of these, by whether it has been a gate.
UNTRIED, BOUNDARY = -1, -2
FORWARD, BACKWARD = 1, 2

HALF_EDGES = define_struct(
    triangle_count=int,
    points=(np.int32, (MAX_POINTS, 3)),
    corners=(np.int32, MAX_EDGES),
    opposites=(np.int32, MAX_EDGES),
    # The half-edges from a vertex are a linked list, newest first.
    previous_edges=(np.int32, MAX_EDGES),
    last_edges=(np.int32, MAX_POINTS),
    # For each vertex, the number of its triangles and of its open half-edges in either direction.
    degrees=(np.int32, MAX_POINTS),
    open_counts=(np.int32, MAX_POINTS),
    # The sum of the angles of a vertex's triangles, and a binary max-heap of priorities by it.
    covered_angles=(np.float32, MAX_POINTS),
    heap_size=int,
    heap=(np.int64, MAX_EDGES),
)


@tight_kernel
def rotate_edge(edge: int, offset: int) -> int:
    """Return the half-edge `offset` corners after `edge`, in the same triangle."""
    return edge - edge % 3 + (edge + offset) % 3


@tight_kernel
def get_corner(mesh: Struct, edge: int, offset: int) -> int:
    """Return the vertex `offset` corners after the start of `edge`."""
    return int(mesh.corners[rotate_edge(edge, offset)])


@tight_kernel
def get_offset(mesh: Struct, start: int, end: int) -> Vector:
    """Return the vector from vertex `start` to vertex `end`."""
    points = mesh.points
    return (
        float(points[end, 0] - points[start, 0]),
        float(points[end, 1] - points[start, 1]),
        float(points[end, 2] - points[start, 2]),
    )


@tight_kernel
def compute_angle(mesh: Struct, vertex: int, a: int, b: int) -> float:
    """Return about the angle between `a` and `b` at `vertex`, as a fraction of 180 degrees."""
    cosine = compute_cosine(get_offset(mesh, vertex, a), get_offset(mesh, vertex, b))
    return 0.5 + (math.sqrt(1 - cosine) - math.sqrt(1 + cosine)) / 2.8285


@tight_kernel
def link_triangle(mesh: Struct, a: int, b: int, c: int) -> None:
    edge = 3 * mesh.triangle_count
    mesh.triangle_count += 1
    mesh.corners[edge], mesh.corners[edge + 1], mesh.corners[edge + 2] = a, b, c
    for start, end in ((a, b), (b, c), (c, a)):
        change, other, mesh.opposites[edge] = 1, mesh.last_edges[end], UNTRIED
        for _ in range(min(mesh.degrees[end], MAX_SEARCHED_EDGES)):
            if mesh.opposites[other] < 0 and get_corner(mesh, other, 1) == start:
                mesh.opposites[other], mesh.opposites[edge] = edge, other
                change = -1
                break
            other = mesh.previous_edges[other]
        mesh.previous_edges[edge], mesh.last_edges[start] = mesh.last_edges[start], edge
        mesh.degrees[start] += 1
        mesh.open_counts[start] += change
        mesh.open_counts[end] += change
        edge += 1


@tight_kernel
def follow_front(mesh: Struct, edge: int, direction: int) -> int:
    """Return the open half-edge after `edge` if `direction` is `FORWARD`, or else before it."""
    result = rotate_edge(edge, direction)
    for _ in range(MAX_SEARCHED_EDGES):
        if mesh.opposites[result] < 0:
            break
        result = rotate_edge(mesh.opposites[result], direction)
    vertex = get_corner(mesh, edge, direction & 1)
    # Where the front touches itself, it continues in the vertex's other fan of triangles.
    if mesh.open_counts[vertex] > 2:
        outgoing = mesh.last_edges[vertex]
        for _ in range(min(mesh.degrees[vertex], MAX_SEARCHED_EDGES)):
            other = rotate_edge(outgoing, direction & 2)
            if other != result and mesh.opposites[other] < 0:
                return other
            outgoing = mesh.previous_edges[outgoing]
    return result
