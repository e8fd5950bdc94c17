"""The points that would continue a lattice into a cell: corners of parallelograms of neighbours."""

import numpy as np

from syntagma.compression.codecs.points.vectors import (
    ZERO,
    Vector,
    add_scaled,
    dot,
    get_row,
    set_row,
)
from syntagma.core.arrays import Float64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

CANDIDATE_COUNT = 3

# A corner is adjacent to two of this many nearest neighbours, and opposite to any.
_ADJACENT_COUNT = 7
_MAX_CORNERS = 20

LATTICE_CANDIDATES = define_struct(
    # The means of the densest clusters of corners, and the number of corners in each.
    offsets=(np.float64, (CANDIDATE_COUNT, 3)),
    supports=(np.float64, CANDIDATE_COUNT),
    corner_count=int,
    corners=(np.float64, (_MAX_CORNERS, 3)),
)


@tight_kernel
def collect_corners(state: Struct, neighbours: Float64Array, limits: Vector) -> None:
    """Add the corners whose offsets from the cell's centre are within `limits`."""
    for second in range(_ADJACENT_COUNT):
        for first in range(second + 1):
            total = add_scaled(get_row(neighbours, first), 1.0, get_row(neighbours, second))
            for opposite in range(len(neighbours)):
                x, y, z = add_scaled(total, -1.0, get_row(neighbours, opposite))
                excess = max(abs(x) - limits[0], abs(y) - limits[1], abs(z) - limits[2])
                if excess < 0 and first != opposite != second:
                    set_row(state.corners, state.corner_count, (x, y, z))
                    state.corner_count += 1
                    if state.corner_count == _MAX_CORNERS:
                        return


@tight_kernel
def cluster_corners(state: Struct, neighbours: Float64Array) -> None:
    """Set `offsets` and `supports`, and remove all corners."""
    corners, spacing = state.corners, 1e30
    for other in range(1, 4):
        offset = add_scaled(get_row(neighbours, other), -1.0, get_row(neighbours, 0))
        spacing = min(spacing, dot(offset, offset))
    precision = 1 / (0.03 * spacing + 2)
    for candidate in range(CANDIDATE_COUNT):
        best, best_support = ZERO, 0.0
        for centre in range(state.corner_count):
            total, support = ZERO, 0.0
            for other in range(state.corner_count):
                offset = add_scaled(get_row(corners, other), -1.0, get_row(corners, centre))
                weight = max(0.0, 1 - precision * dot(offset, offset))
                total, support = add_scaled(total, weight, offset), support + weight
            if support > best_support:
                best, best_support = (
                    add_scaled(get_row(corners, centre), 1 / support, total),
                    support,
                )
        set_row(state.offsets, candidate, best)
        state.supports[candidate], count = best_support, 0
        for other in range(state.corner_count):
            offset = add_scaled(get_row(corners, other), -1.0, best)
            set_row(corners, count, get_row(corners, other))
            count += precision * dot(offset, offset) > 1
        state.corner_count = count
    state.corner_count = 0
