"""Ranking the vertices that may complete a triangle across an open edge, the gate.

As in Delaunay surface reconstruction, a good apex sees the gate at a wide angle, and its triangle
continues the plane of the one behind the gate. Only operations that IEEE 754 fixes are used.
"""

import numpy as np

from syntagma.compression.codecs.points.half_edges import (
    MAX_SEARCHED_EDGES,
    compute_angle,
    get_corner,
    get_offset,
)
from syntagma.compression.codecs.points.kdtree import (
    KDTREE,
    MAX_NEIGHBOURS,
    MAX_POINTS,
    find_nearest,
)
from syntagma.compression.codecs.points.vectors import compute_cosine, cross
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

# A vertex's relation to the gate, as bits: its triangle would close an open edge at the gate's
# start or end, or would repeat a half-edge; or it is a candidate already.
_CLOSES_START, _CLOSES_END, _CONFLICTS, _IS_LISTED = 1, 2, 4, 8
_FLAG_BITS = 4
# The kind of a candidate that is in no triangle yet. Other kinds are the two closing bits.
_UNUSED = 4
_MAX_CANDIDATES = 32
_MAX_CELL_VERTICES = 6
_SEARCH_COUNT = 2

CANDIDATES = define_struct(
    count=int,
    # In decreasing order of score. One more row follows the last, with score 0.
    vertices=(np.int64, _MAX_CANDIDATES + 1),
    scores=(np.float64, _MAX_CANDIDATES + 1),
    # The current gate's number, above a vertex's flags.
    stamp=int,
    marks=(np.int64, MAX_POINTS),
    # The distinct positions, or cells, that have an unfinished vertex.
    kdtree=KDTREE,
    cells=(np.int64, MAX_POINTS),
    # The vertices, grouped by cell.
    cell_vertices=(np.int64, MAX_POINTS),
    cell_offsets=(np.int32, MAX_POINTS + 1),
)


@tight_kernel
def compute_fold(mesh: Struct, a: int, b: int, behind: int, apex: int) -> float:
    """Return the cosine between the normals of the triangles on both sides of the edge `a`, `b`."""
    edge = get_offset(mesh, a, b)
    normal = cross(get_offset(mesh, a, behind), edge)
    return compute_cosine(normal, cross(edge, get_offset(mesh, a, apex)))


@tight_kernel
def _get_flags(candidates: Struct, vertex: int) -> int:
    mark = candidates.marks[vertex]
    return int(mark & ((1 << _FLAG_BITS) - 1)) if mark >> _FLAG_BITS == candidates.stamp else 0


@tight_kernel
def _set_flag(candidates: Struct, vertex: int, flag: int) -> None:
    flags = _get_flags(candidates, vertex) | flag
    candidates.marks[vertex] = candidates.stamp << _FLAG_BITS | flags


@tight_kernel
def get_kind(candidates: Struct, mesh: Struct, vertex: int) -> int:
    """Return 0 to 3 by the open edges that `vertex` would close, or 4 if it is unused."""
    closed_edges = _get_flags(candidates, vertex) & (_CLOSES_START | _CLOSES_END)
    return closed_edges if mesh.degrees[vertex] else _UNUSED


@tight_kernel
def rank_candidates(candidates: Struct, mesh: Struct, a: int, b: int, behind: int) -> None:
    """List the apexes of a triangle that starts with the half-edge from `a` to `b`."""
    candidates.stamp += 1
    candidates.count, candidates.scores[0], candidates.vertices[0] = 0, 0, a
    for vertex in (a, b, behind):
        _set_flag(candidates, vertex, _CONFLICTS)
    # The first pass flags the neighbours of both ends, and the second lists those on the front.
    for is_listing in range(2):
        for end in (a, b):
            edge = mesh.last_edges[end]
            for _ in range(min(mesh.degrees[end], MAX_SEARCHED_EDGES)):
                successor, predecessor = get_corner(mesh, edge, 1), get_corner(mesh, edge, 2)
                closing, conflicting = (
                    (successor, predecessor) if end == a else (predecessor, successor)
                )
                if is_listing:
                    _add_candidate(candidates, mesh, a, b, behind, closing)
                else:
                    _set_flag(candidates, closing, _CLOSES_START if end == a else _CLOSES_END)
                    _set_flag(candidates, conflicting, _CONFLICTS)
                edge = mesh.previous_edges[edge]
    _add_nearest(candidates, mesh, a, b, behind)


@tight_kernel
def _add_nearest(candidates: Struct, mesh: Struct, a: int, b: int, behind: int) -> None:
    """List the unfinished vertices near two points on the way to the parallelogram's corner."""
    kdtree = candidates.kdtree
    to_a, to_b = get_offset(mesh, behind, a), get_offset(mesh, behind, b)
    for search in range(_SEARCH_COUNT):
        for axis in range(3):
            step = int((to_a[axis] + to_b[axis]) * (0.6 + 0.5 * search))
            query = kdtree.points[candidates.cells[behind], axis] + step
            kdtree.query[axis] = max(0, min(query, (1 << kdtree.bits) - 1))
        find_nearest(kdtree, MAX_NEIGHBOURS)
        for rank in range(MAX_NEIGHBOURS):
            cell = kdtree.neighbours[rank]
            start, stop = candidates.cell_offsets[cell], candidates.cell_offsets[cell + 1]
            for index in range(start, min(stop, start + _MAX_CELL_VERTICES)):
                vertex = candidates.cell_vertices[index]
                _add_candidate(candidates, mesh, a, b, behind, vertex)


@tight_kernel
def _add_candidate(
    candidates: Struct, mesh: Struct, a: int, b: int, behind: int, vertex: int
) -> None:
    flags = _get_flags(candidates, vertex)
    is_finished = mesh.degrees[vertex] and not mesh.open_counts[vertex]
    if flags & (_CONFLICTS | _IS_LISTED) or is_finished or candidates.count == _MAX_CANDIDATES:
        return
    _set_flag(candidates, vertex, _IS_LISTED)
    score = compute_angle(mesh, vertex, a, b)
    score *= 1.1 + compute_fold(mesh, a, b, behind, vertex)
    if flags == _CLOSES_START | _CLOSES_END:
        score *= 4
    elif not flags and mesh.degrees[vertex]:
        score *= 0.7
    if candidates.cells[vertex] in (candidates.cells[a], candidates.cells[b]):
        score *= 0.1
    rank = candidates.count
    candidates.count += 1
    candidates.scores[rank + 1], candidates.vertices[rank + 1] = 0, a
    while rank and candidates.scores[rank - 1] < score:
        candidates.scores[rank] = candidates.scores[rank - 1]
        candidates.vertices[rank] = candidates.vertices[rank - 1]
        rank -= 1
    candidates.scores[rank], candidates.vertices[rank] = score, vertex
