"""Coding the triangles of a mesh whose positions are known, by an advancing front.

A gate is a boundary, or else the next triangle lies across it and its apex is one of the ranked
candidates, or is escaped as an index. With no gate left, a seed triangle is coded by its indices.
Any triangles can be coded so, manifold or not.
"""

import numpy as np

from syntagma.compression.codecs.points.apex_candidates import (
    CANDIDATES,
    compute_fold,
    get_kind,
    rank_candidates,
)
from syntagma.compression.codecs.points.front import add_triangle, select_gate
from syntagma.compression.codecs.points.half_edges import HALF_EDGES, compute_angle, get_corner
from syntagma.compression.codecs.points.integer_coder import code_integer, floor_log2
from syntagma.compression.codecs.points.kdtree import MAX_POINTS, fill_kdtree, remove_point
from syntagma.compression.entropy.arithmetic_coder import (
    CODER,
    check_payload,
    finish_encoding,
    init_coder,
)
from syntagma.compression.entropy.bit_predictor import (
    BIT_PREDICTOR,
    acquire_slots,
    code_node,
    init_bit_predictor,
    prefetch_slots,
    set_contexts,
)
from syntagma.compression.interface import ProgressCallback
from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, allocate_struct, define_struct
from syntagma.core.parallel import split_range
from syntagma.core.ragged import compute_offsets

_CHUNK_TRIANGLES = 1 << 14
_CONTEXT_COUNT = 6
# Symbol kinds. Those below are the ranks of candidates.
_BOUNDARY, _INDEX = 3, 4

_MODEL = define_struct(
    vertex_count=int,
    last_seed=int,
    # For each vertex, the number of its half-edges that are boundaries.
    boundary_counts=(np.int32, MAX_POINTS),
    is_finished=(np.uint8, MAX_POINTS),
    # For each cell, the number of its vertices that may be in further triangles.
    unfinished_counts=(np.int32, MAX_POINTS),
    mesh=HALF_EDGES,
    candidates=CANDIDATES,
    bit_predictor=BIT_PREDICTOR,
    coder=CODER,
)


def code_triangles(
    positions: Int32Array,
    triangles: Int64Array,
    payload: bytes | None,
    progress_callback: ProgressCallback,
) -> bytes:
    """Return the payload of `triangles`, or fill them from `payload`. Progress is in triangles."""
    model = allocate_struct(_MODEL)
    init_coder(model.coder, payload)
    init_bit_predictor(model.bit_predictor, 16, _CONTEXT_COUNT, selector_count=3)
    points, cells, counts = np.unique(positions, axis=0, return_inverse=True, return_counts=True)
    candidates = model.candidates
    fill_kdtree(candidates.kdtree, points)
    candidates.cells[: len(cells)] = cells
    candidates.cell_vertices[: len(cells)] = np.argsort(cells, kind="stable")
    candidates.cell_offsets[: len(counts) + 1] = compute_offsets(counts)
    model.unfinished_counts[: len(counts)] = counts
    model.vertex_count = len(cells)
    model.mesh.points[: len(cells)] = positions
    for chunk in split_range(len(triangles), _CHUNK_TRIANGLES):
        _advance_front(model, triangles, chunk.stop)
        check_payload(model.coder)
        progress_callback(chunk.stop - chunk.start)
    return finish_encoding(model.coder) if payload is None else payload


@tight_kernel
def _advance_front(model: Struct, triangles: Int64Array, stop: int) -> None:
    mesh = model.mesh
    while mesh.triangle_count < stop:
        face, gate = mesh.triangle_count, select_gate(mesh)
        a, b, c = triangles[face, 0], triangles[face, 1], triangles[face, 2]
        if gate < 0:
            model.last_seed = a = _code_index(model, a, model.last_seed, 0)
            b = _code_index(model, b, a, 1)
            c = _code_index(model, c, a, 2)
        else:
            start, end = get_corner(mesh, gate, 1), get_corner(mesh, gate, 0)
            apex = c if a == start and b == end else -1
            a, b, c = start, end, _code_apex(model, start, end, get_corner(mesh, gate, 2), apex)
            if c < 0:
                continue
        triangles[face, 0], triangles[face, 1], triangles[face, 2] = a, b, c
        add_triangle(mesh, a, b, c)
        for vertex in (a, b, c):
            if not mesh.open_counts[vertex] and not model.is_finished[vertex]:
                model.is_finished[vertex] = 1
                cell = model.candidates.cells[vertex]
                model.unfinished_counts[cell] -= 1
                if not model.unfinished_counts[cell]:
                    remove_point(model.candidates.kdtree, cell)


@tight_kernel
def _code_index(model: Struct, vertex: int, reference: int, role: int) -> int:
    context = hash_integers(_INDEX, role)
    set_contexts(model.bit_predictor, _INDEX, (context, context + 1))
    difference = code_integer(model.bit_predictor, model.coder, vertex - reference, 1, role)
    return int((reference + difference) % model.vertex_count)


@tight_kernel
def _code_decision(
    model: Struct, kind: int, bit: bool, contexts: tuple[int, ...], features: tuple[float, ...]
) -> int:
    """Code `bit` from hashed `contexts`, and from `features` that are inputs of the mixer."""
    predictor = model.bit_predictor
    set_contexts(predictor, kind, contexts)
    for index in range(_CONTEXT_COUNT):
        predictor.contexts[index] = hash_integers(kind, index, contexts[index])
    for index, feature in enumerate(features):
        predictor.mixer.inputs[index] = int(256 * feature)
    prefetch_slots(predictor, 0)
    acquire_slots(predictor)
    return code_node(predictor, model.coder, 1, 0, int(bit))


@tight_kernel
def _code_apex(model: Struct, a: int, b: int, behind: int, apex: int) -> int:
    """Code the third vertex of the triangle on the half-edge from `a` to `b`, or -1 for none."""
    candidates, mesh = model.candidates, model.mesh
    rank_candidates(candidates, mesh, a, b, behind)
    if _code_boundary(model, a, b, apex < 0):
        return -1
    degree_a, degree_b = min(mesh.degrees[a], 8), min(mesh.degrees[b], 8)
    for rank in range(candidates.count):
        vertex, rival = candidates.vertices[rank], candidates.vertices[rank + 1]
        score = candidates.scores[rank]
        ratio = (score + 1e-4) / (candidates.scores[rank + 1] + 1e-4)
        margin = min(floor_log2(32 * (ratio - 1)), 7)
        kind, rival_kind = get_kind(candidates, mesh, vertex), get_kind(candidates, mesh, rival)
        fold = compute_fold(mesh, a, b, behind, vertex)
        fold_level = floor_log2(256 * (1 - fold)) // 2
        rival_fold = compute_fold(mesh, a, b, behind, rival)
        angle_a = compute_angle(mesh, a, b, vertex)
        angle_b = compute_angle(mesh, b, a, vertex)
        # Above 1, the gate would not be an edge of the Delaunay triangulation.
        opposite = compute_angle(mesh, behind, a, b) + 1 - angle_a - angle_b
        kinds = kind * 5 + rival_kind
        closed_degrees = degree_a * (kind & 1) * 9 + degree_b * (kind >> 1 & 1)
        contexts = (
            hash_integers(kind, margin),
            hash_integers(kinds, closed_degrees, margin // 3),
            hash_integers(kind, int(8 * angle_a), int(8 * angle_b)),
            hash_integers(kinds, degree_a, degree_b),
            hash_integers(fold_level, floor_log2(256 * (1 - rival_fold)) // 2, margin // 2),
            hash_integers(kind, int(6 * opposite), min(mesh.degrees[vertex], 6), rank),
        )
        features = (
            1.0,
            min(4 * (ratio - 1), 6.0) - 1,
            6 * min(fold - rival_fold, 0.5),
            3 - 6 * max(angle_a, angle_b),
        )
        if _code_decision(model, min(rank, _BOUNDARY - 1), vertex == apex, contexts, features):
            return int(vertex)
    return _code_index(model, apex, a, 3)


@tight_kernel
def _code_boundary(model: Struct, a: int, b: int, is_boundary: bool) -> int:
    candidates, mesh = model.candidates, model.mesh
    ends = min(model.boundary_counts[a], 2) * 3 + min(model.boundary_counts[b], 2)
    score_level = floor_log2(64 * candidates.scores[0])
    kind = get_kind(candidates, mesh, candidates.vertices[0])
    # Vertices are duplicated along a seam of the texture or of the normals.
    seam_count = 0
    for vertex in (a, b):
        cell = candidates.cells[vertex]
        seam_count += candidates.cell_offsets[cell + 1] - candidates.cell_offsets[cell] > 1
    contexts = (
        hash_integers(seam_count, ends > 0),
        hash_integers(seam_count, ends, score_level),
        hash_integers(seam_count, kind, score_level),
        hash_integers(seam_count, ends, min(mesh.degrees[a], 6), min(mesh.degrees[b], 6)),
        seam_count,
        score_level,
    )
    bit = _code_decision(model, _BOUNDARY, is_boundary, contexts, (-1.0, 0.0, 0.0, 0.0))
    model.boundary_counts[a] += bit
    model.boundary_counts[b] += bit
    return bit
