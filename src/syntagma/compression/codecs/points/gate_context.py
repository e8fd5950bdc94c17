"""What is known around a gate, as the features from which its apex is predicted.

The gate runs from its pivot to its end. Offsets are from the pivot, and features are in the frame
of the gate's own triangle, so they do not depend on the mesh's position, rotation or size.
"""

import math

import numpy as np

from syntagma.compression.codecs.points.congruence import CONGRUENCE, find_match, predict_apex
from syntagma.compression.codecs.points.half_edges import (
    BACKWARD,
    BOUNDARY,
    FORWARD,
    HALF_EDGES,
    compute_angle,
    follow_front,
    get_corner,
    get_offset,
    rotate_edge,
)
from syntagma.compression.codecs.points.kdtree import (
    KDTREE,
    MAX_POINTS,
    find_nearest,
    insert_point,
)
from syntagma.compression.codecs.points.network import add_feature, approximate_log2
from syntagma.compression.codecs.points.vectors import (
    ZERO,
    Frame,
    add_scaled,
    build_frame,
    compute_distance,
    get_row,
    set_row,
    to_local,
)
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

# The neighbours: the gate's triangle, the next vertices on the front after the end and before the
# pivot, the apexes behind those two edges, those beside the triangle, and the front's next two.
PIVOT, END, BEHIND, AFTER, BEFORE, BEHIND_AFTER, BEHIND_BEFORE = range(7)
_SECOND_BEFORE, _SECOND_AFTER, _NEIGHBOUR_COUNT = 9, 10, 11
# The predictions of the apex: five parallelograms, two from the match, and two boundary vertices.
MATCH, ALIGNED_MATCH, FIRST_SEAM = 5, 6, 7
PREDICTION_COUNT = 9
STATISTIC_COUNT = 4

_SEAM_SEARCH_COUNT = 4

GATE_CONTEXT = define_struct(
    # The mean length of the nearest edges, and the mean height of the neighbours.
    scale=np.float64,
    roughness=np.float64,
    neighbours=(np.int64, _NEIGHBOUR_COUNT),
    local_offsets=(np.float64, (_NEIGHBOUR_COUNT, 3)),
    predictions=(np.float64, (PREDICTION_COUNT, 3)),
    # How well each vertex was predicted, and the moving means of that.
    statistics=(np.float32, (MAX_POINTS, STATISTIC_COUNT)),
    mean_statistics=(np.float64, STATISTIC_COUNT),
    mesh=HALF_EDGES,
    congruence=CONGRUENCE,
    # The positions on boundaries. Along a seam of the texture or the normals, they are repeated.
    boundary_points=KDTREE,
)


@tight_kernel
def add_length_feature(networks: Struct, length: float) -> None:
    """Add the logarithm of a length in cells."""
    add_feature(networks, 0.3 * approximate_log2(length + 0.5) - 1)


@tight_kernel
def describe_gate(context: Struct, networks: Struct, gate: int) -> Frame:
    """Set the features, the neighbours and the predictions of `gate`, and return its frame."""
    mesh, neighbours = context.mesh, context.neighbours
    after, before = follow_front(mesh, gate, FORWARD), follow_front(mesh, gate, BACKWARD)
    _gather_neighbours(context, gate, after, before)
    pivot = neighbours[PIVOT]
    frame = build_frame(
        get_offset(mesh, pivot, neighbours[END]), get_offset(mesh, pivot, neighbours[BEHIND])
    )
    networks.feature_count = 0
    for flag in (
        True,
        gate % 3 == 1,
        mesh.opposites[after] == BOUNDARY,
        mesh.opposites[before] == BOUNDARY,
        neighbours[AFTER] == neighbours[BEFORE],
        neighbours[AFTER] == neighbours[_SECOND_BEFORE],
    ):
        add_feature(networks, 1.0 * flag)
    _add_geometry(context, networks, frame)
    _add_history(context, networks)
    _add_parallelograms(context)
    _add_match(context, networks, gate, frame)
    _add_seams(context, networks)
    return frame


@tight_kernel
def _gather_neighbours(context: Struct, gate: int, after: int, before: int) -> None:
    mesh, neighbours = context.mesh, context.neighbours
    for corner in range(3):
        neighbours[corner] = get_corner(mesh, gate, corner)
    neighbours[AFTER], neighbours[BEFORE] = get_corner(mesh, after, 1), mesh.corners[before]
    neighbours[BEHIND_AFTER] = get_corner(mesh, after, 2)
    neighbours[BEHIND_BEFORE] = get_corner(mesh, before, 2)
    for corner in range(1, 3):
        opposite = mesh.opposites[rotate_edge(gate, corner)]
        neighbours[BEHIND_BEFORE + corner] = get_corner(mesh, gate if opposite < 0 else opposite, 2)
    neighbours[_SECOND_BEFORE] = mesh.corners[follow_front(mesh, before, BACKWARD)]
    neighbours[_SECOND_AFTER] = get_corner(mesh, follow_front(mesh, after, FORWARD), 1)


@tight_kernel
def _add_geometry(context: Struct, networks: Struct, frame: Frame) -> None:
    mesh, neighbours, offsets = context.mesh, context.neighbours, context.local_offsets
    roughness = 0.3
    for index in range(_NEIGHBOUR_COUNT):
        offset = to_local(frame, get_offset(mesh, neighbours[PIVOT], neighbours[index]))
        set_row(offsets, index, offset)
        roughness += abs(offset[2]) / 8
    edges = (PIVOT, END), (PIVOT, BEHIND), (END, BEHIND), (END, AFTER), (PIVOT, BEFORE)
    scale = 1.0
    for start, end in edges:
        scale += compute_distance(get_row(offsets, start), get_row(offsets, end)) / 5
    context.scale, context.roughness = scale, roughness
    for start, end in edges:
        length = compute_distance(get_row(offsets, start), get_row(offsets, end))
        add_feature(networks, approximate_log2(length / scale + 0.02))
    add_length_feature(networks, scale)
    add_length_feature(networks, roughness)
    for index in range(BEHIND, _NEIGHBOUR_COUNT):
        along, across, height = get_row(offsets, index)
        add_feature(networks, (along - offsets[END, 0] / 2) / scale)
        add_feature(networks, across / scale)
        if index != BEHIND:
            add_feature(networks, height / roughness)
    add_feature(networks, 2 * roughness / scale)
    for vertex, other, front in ((PIVOT, END, BEFORE), (END, PIVOT, AFTER)):
        gap = compute_angle(mesh, neighbours[vertex], neighbours[other], neighbours[front])
        add_feature(networks, 4 * gap - 2)
    # Machined parts are aligned with the world's axes.
    for x, y, z in frame:
        add_feature(networks, max(0.0, 1 - 8 * math.sqrt(max(0.0, 1 - max(x * x, y * y, z * z)))))


@tight_kernel
def _add_history(context: Struct, networks: Struct) -> None:
    mesh, neighbours = context.mesh, context.neighbours
    for index in range(BEFORE + 1):
        vertex = neighbours[index]
        add_feature(networks, 0.5 * mesh.degrees[vertex] - 2)
        add_feature(networks, 2.0 * mesh.covered_angles[vertex] - 2)
        for degree in range(3, 7 if index <= END else 0):
            add_feature(networks, 1.0 * (mesh.degrees[vertex] == degree))
    for column in range(STATISTIC_COUNT):
        add_feature(networks, context.mean_statistics[column])
        for index in range(BEHIND + 1):
            add_feature(networks, np.float64(context.statistics[neighbours[index], column]))


@tight_kernel
def _add_parallelograms(context: Struct) -> None:
    mesh, neighbours = context.mesh, context.neighbours
    # Each is a vertex plus the edge between two others.
    parallelograms = (
        (PIVOT, BEHIND, END),
        (PIVOT, END, AFTER),
        (END, PIVOT, BEFORE),
        (PIVOT, BEHIND, PIVOT),
        (END, BEHIND, END),
    )
    for row, (base, start, end) in enumerate(parallelograms):
        offset = get_offset(mesh, neighbours[PIVOT], neighbours[base])
        edge = get_offset(mesh, neighbours[start], neighbours[end])
        set_row(context.predictions, row, add_scaled(offset, 1.0, edge))


@tight_kernel
def _add_match(context: Struct, networks: Struct, gate: int, frame: Frame) -> None:
    mesh, congruence = context.mesh, context.congruence
    find_match(congruence, mesh, gate)
    apex, aligned_apex, alignment_error = predict_apex(congruence, mesh, gate, frame)
    set_row(context.predictions, MATCH, apex)
    set_row(context.predictions, ALIGNED_MATCH, aligned_apex)
    add_length_feature(networks, min(congruence.mismatch, 1e3))
    add_length_feature(networks, alignment_error)
    add_feature(networks, 1.0 * (congruence.match & 1))
    add_feature(networks, 1.0 * (congruence.match == congruence.inherited_matches[gate]))
    add_feature(
        networks, 1.0 * (mesh.opposites[congruence.inherited_matches[gate] >> 1] == BOUNDARY)
    )
    local_apex = to_local(frame, apex)
    for coordinate in local_apex:
        add_feature(networks, max(-2.0, min(coordinate / context.scale, 2.0)))
    for index in range(AFTER, BEFORE + 1):
        add_length_feature(
            networks, compute_distance(local_apex, get_row(context.local_offsets, index))
        )


@tight_kernel
def _add_seams(context: Struct, networks: Struct) -> None:
    """Predict the two boundary positions, other than the gate's, that are nearest to the apex."""
    mesh, kdtree = context.mesh, context.boundary_points
    pivot, end = context.neighbours[PIVOT], context.neighbours[END]
    edge = get_offset(mesh, pivot, end)
    centre = add_scaled(add_scaled(ZERO, 0.25, edge), 0.5, get_row(context.predictions, 0))
    for axis in range(3):
        query = mesh.points[pivot, axis] + int(centre[axis])
        kdtree.query[axis] = max(0, min(query, (1 << kdtree.bits) - 1))
    find_nearest(kdtree, _SEAM_SEARCH_COUNT)
    row = FIRST_SEAM
    has_pivot = has_end = False
    for rank in range(_SEAM_SEARCH_COUNT):
        offset = get_offset(mesh, pivot, kdtree.neighbours[rank])
        has_pivot, has_end = has_pivot or offset == ZERO, has_end or offset == edge
        if row < PREDICTION_COUNT and (rank > 1 or offset not in (ZERO, edge)):
            set_row(context.predictions, row, offset)
            add_feature(networks, max(0.0, 2 - compute_distance(offset, centre) / context.scale))
            row += 1
    add_feature(networks, 1.0 * has_pivot)
    add_feature(networks, 1.0 * has_end)


@tight_kernel
def add_boundary_vertex(context: Struct, vertex: int) -> None:
    kdtree = context.boundary_points
    for axis in range(3):
        kdtree.query[axis] = kdtree.points[vertex, axis] = context.mesh.points[vertex, axis]
    find_nearest(kdtree, _SEAM_SEARCH_COUNT)
    if kdtree.distances[0]:
        insert_point(kdtree, vertex)
