"""A match model for meshes: the earlier triangle that is most nearly congruent to a gate's.

What lay across that one predicts the gate's apex. This finds mirror symmetry, repeated parts and
regular tessellations, at any position and rotation.
"""

import math

import numpy as np

from syntagma.compression.codecs.points.half_edges import (
    MAX_EDGES,
    get_corner,
    get_offset,
    rotate_edge,
)
from syntagma.compression.codecs.points.vectors import (
    Frame,
    Vector,
    build_frame,
    compute_distance,
    dot,
    round_vector,
    to_local,
    to_world,
)
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

_BUCKET_COUNT = 1 << 18
_SEARCH_DEPTH = 6
# In cells: the width of a hashed bin of lengths, and the mismatch of a span that is unknown.
_BIN_WIDTH, _UNKNOWN_MISMATCH = 12, 2.0

CONGRUENCE = define_struct(
    # A match is twice a half-edge, plus 1 if it is a mirror image. This is the last gate's.
    match=int,
    mismatch=np.float64,
    lengths=(np.float32, MAX_EDGES),
    # For a closed half-edge, the distance between the apexes on its two sides.
    spans=(np.float32, MAX_EDGES),
    # The match that continues the one by which a half-edge's triangle was predicted.
    inherited_matches=(np.int32, MAX_EDGES),
    # A hash table of the closed half-edges, with chaining. Half-edge 0 ends a chain.
    buckets=(np.int32, _BUCKET_COUNT),
    next_edges=(np.int32, MAX_EDGES),
)


@tight_kernel
def _measure_distance(mesh: Struct, start: int, end: int) -> float:
    offset = get_offset(mesh, start, end)
    return math.sqrt(dot(offset, offset))


@tight_kernel
def _select_bucket(state: Struct, edge: int) -> int:
    sides = state.lengths[rotate_edge(edge, 1)] + state.lengths[rotate_edge(edge, 2)]
    key = hash_integers(int(state.lengths[edge] / _BIN_WIDTH), int(sides / _BIN_WIDTH))
    return key & (_BUCKET_COUNT - 1)


@tight_kernel
def index_last_triangle(state: Struct, mesh: Struct) -> None:
    first, is_mirrored = 3 * mesh.triangle_count - 3, state.match & 1
    source = max(mesh.opposites[state.match >> 1], 0)
    for corner in range(3):
        edge = first + corner
        state.lengths[edge] = _measure_distance(
            mesh, get_corner(mesh, edge, 0), get_corner(mesh, edge, 1)
        )
        inherited = rotate_edge(source, 3 - corner if is_mirrored else corner)
        state.inherited_matches[edge] = 2 * inherited + is_mirrored
    for edge in range(first, first + 3):
        opposite = mesh.opposites[edge]
        if 0 <= opposite < first:
            span = _measure_distance(mesh, get_corner(mesh, edge, 2), get_corner(mesh, opposite, 2))
            for side in range(2):
                closed = opposite if side else edge
                bucket = _select_bucket(state, closed)
                state.spans[closed] = span
                state.next_edges[closed], state.buckets[bucket] = state.buckets[bucket], closed


@tight_kernel
def _measure_mismatch(state: Struct, mesh: Struct, gate: int, match: int) -> float:
    if mesh.opposites[match >> 1] < 0:
        return 1e9
    total = np.float64(abs(state.lengths[gate] - state.lengths[match >> 1]))
    for corner in range(1, 3):
        edge = rotate_edge(gate, corner)
        other = rotate_edge(match >> 1, 3 - corner if match & 1 else corner)
        total += abs(state.lengths[edge] - state.lengths[other])
        is_known = mesh.opposites[edge] >= 0 and mesh.opposites[other] >= 0
        total += abs(state.spans[edge] - state.spans[other]) if is_known else _UNKNOWN_MISMATCH
    return float(total)


@tight_kernel
def find_match(state: Struct, mesh: Struct, gate: int) -> None:
    """Set `match` and `mismatch`. The match may be open, if there is no other."""
    state.match = state.inherited_matches[gate]
    state.mismatch = 0.7 * _measure_mismatch(state, mesh, gate, state.match)
    edge = state.buckets[_select_bucket(state, gate)]
    for _ in range(_SEARCH_DEPTH):
        for match in range(2 * edge, 2 * edge + 2):
            mismatch = _measure_mismatch(state, mesh, gate, match)
            if mismatch < state.mismatch:
                state.match, state.mismatch = match, mismatch
        edge = state.next_edges[edge]


@tight_kernel
def predict_apex(
    state: Struct, mesh: Struct, gate: int, frame: Frame
) -> tuple[Vector, Vector, float]:
    """Return two predictions of the apex, from the start of `gate`, and the second's uncertainty.

    The first maps the match's frame to the gate's `frame`. The second rounds that map to one of
    the lattice onto itself, which adds no noise where the symmetry is aligned with the axes.
    """
    edge, is_mirrored = state.match >> 1, state.match & 1
    start = get_corner(mesh, edge, is_mirrored)
    side = get_offset(mesh, start, get_corner(mesh, edge, 1 - is_mirrored))
    behind = get_offset(mesh, start, get_corner(mesh, edge, 2))
    apex = get_offset(mesh, start, get_corner(mesh, max(mesh.opposites[edge], 0), 2))
    along, across, normal = build_frame(side, behind)
    source = along, across, (-normal[0], -normal[1], -normal[2]) if is_mirrored else normal
    rounded_map = (
        round_vector(to_world(frame, to_local(source, (1.0, 0.0, 0.0)))),
        round_vector(to_world(frame, to_local(source, (0.0, 1.0, 0.0)))),
        round_vector(to_world(frame, to_local(source, (0.0, 0.0, 1.0)))),
    )
    error, origin = 0.0, get_corner(mesh, gate, 0)
    for corner in range(1, 3):
        mapped = to_world(rounded_map, side if corner == 1 else behind)
        error += compute_distance(mapped, get_offset(mesh, origin, get_corner(mesh, gate, corner)))
    return to_world(frame, to_local(source, apex)), to_world(rounded_map, apex), error
