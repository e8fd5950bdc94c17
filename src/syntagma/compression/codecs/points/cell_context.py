"""What is known around a cell of the octree, as features: its nearest points, and their plane."""

import math

import numpy as np

from syntagma.compression.codecs.points.kdtree import KDTREE, MAX_NEIGHBOURS, find_nearest
from syntagma.compression.codecs.points.lattice_candidates import (
    CANDIDATE_COUNT,
    LATTICE_CANDIDATES,
    cluster_corners,
    collect_corners,
)
from syntagma.compression.codecs.points.network import add_feature, approximate_log2
from syntagma.compression.codecs.points.vectors import (
    ZERO,
    Vector,
    add_scaled,
    compute_distance,
    cross,
    dot,
    get_row,
    normalise,
    set_row,
)
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

CELL_CONTEXT = define_struct(
    # The cell's lowest corner and its sides.
    corner=(np.int64, 3),
    sides=(np.int64, 3),
    # The world axes in the order in which the features list them.
    axes=(np.int64, 3),
    # The neighbours, from the cell's centre, and their plane: all in the order of `axes`.
    offsets=(np.float64, (MAX_NEIGHBOURS, 3)),
    plane=(np.float64, (2, 3)),
    thickness=np.float64,
    # The mean side of the cell.
    scale=np.float64,
    lattice=LATTICE_CANDIDATES,
    kdtree=KDTREE,
)
CENTROID, NORMAL = 0, 1


@tight_kernel
def get_centre(cell: Struct, index: int) -> float:
    axis = cell.axes[index]
    return float(cell.corner[axis] + (cell.sides[axis] - 1) / 2)


@tight_kernel
def find_neighbours(cell: Struct) -> None:
    for axis in range(3):
        cell.kdtree.query[axis] = cell.corner[axis] + cell.sides[axis] // 2
    find_nearest(cell.kdtree, MAX_NEIGHBOURS)


@tight_kernel
def fit_plane(cell: Struct, first: int, second: int) -> None:
    """Set `axes` to start with `first` and `second`, and compute the `offsets` and their plane."""
    kdtree, offsets = cell.kdtree, cell.offsets
    cell.axes[0], cell.axes[1], cell.axes[2] = first, second, 3 - first - second
    cell.scale = (cell.sides[0] + cell.sides[1] + cell.sides[2]) / 3
    for index in range(3):
        centre = get_centre(cell, index)
        for rank in range(MAX_NEIGHBOURS):
            offsets[rank, index] = kdtree.points[kdtree.neighbours[rank], cell.axes[index]] - centre
    # The weights fall linearly with the rank, and their sum is 1.
    weight_step, centroid = 2 / (MAX_NEIGHBOURS * (MAX_NEIGHBOURS + 1)), ZERO
    for rank in range(MAX_NEIGHBOURS):
        centroid = add_scaled(
            centroid, weight_step * (MAX_NEIGHBOURS - rank), get_row(offsets, rank)
        )
    x, y, z = (0.05, 0.0, 0.0), (0.0, 0.05, 0.0), (0.0, 0.0, 0.05)
    for rank in range(MAX_NEIGHBOURS):
        deviation = add_scaled(get_row(offsets, rank), -1.0, centroid)
        weight = weight_step * (MAX_NEIGHBOURS - rank)
        x = add_scaled(x, weight * deviation[0], deviation)
        y = add_scaled(y, weight * deviation[1], deviation)
        z = add_scaled(z, weight * deviation[2], deviation)
    # Power iteration on the covariance's adjugate gives the eigenvector of least variance.
    rows = cross(y, z), cross(z, x), cross(x, y)
    normal = rows[0] if rows[0][0] > rows[1][1] else rows[1]
    normal = normal if max(rows[0][0], rows[1][1]) > rows[2][2] else rows[2]
    for _ in range(2):
        normal = normalise((dot(rows[0], normal), dot(rows[1], normal), dot(rows[2], normal)))
    variance = dot(normal, (dot(x, normal), dot(y, normal), dot(z, normal)))
    cell.thickness = math.sqrt(max(variance, 0.05))
    set_row(cell.plane, CENTROID, centroid)
    set_row(cell.plane, NORMAL, add_scaled(ZERO, -1.0 if normal[2] < 0 else 1.0, normal))


@tight_kernel
def add_compressed_feature(networks: Struct, value: float) -> None:
    """Add a signed `value`, in a range that large ones do not exceed."""
    add_feature(networks, 4 * value / (2.5 + abs(value)))


@tight_kernel
def describe_cell(cell: Struct, networks: Struct, has_lattice: bool) -> None:
    """Add the features of the neighbours, their plane and their lattice. Call `fit_plane` first."""
    for index in range(3):
        add_feature(networks, 2 * cell.sides[cell.axes[index]] / cell.scale - 2)
        add_feature(networks, 2 * cell.plane[NORMAL, index])
        add_feature(networks, 2 * abs(cell.plane[NORMAL, index]) - 1)
    for rank in range(MAX_NEIGHBOURS):
        offset = get_row(cell.offsets, rank)
        add_feature(
            networks, 0.7 * approximate_log2(compute_distance(offset, ZERO) / cell.scale + 0.1)
        )
        for index in range(3 if rank < 6 else 0):
            add_compressed_feature(networks, offset[index] / cell.scale)
    add_feature(networks, 0.3 * approximate_log2(cell.scale) - 1.5)
    add_feature(networks, 0.3 * approximate_log2(cell.thickness))
    add_feature(networks, 0.5 * approximate_log2(cell.thickness / cell.scale) + 1)
    x, y, z = cell.sides[cell.axes[0]], cell.sides[cell.axes[1]], cell.sides[cell.axes[2]]
    for octant in range(8):
        signs = (octant & 1) - 0.5, (octant >> 1 & 1) - 0.5, (octant >> 2) - 0.5
        describe_probe(cell, networks, (signs[0] * x / 2, signs[1] * y / 2, signs[2] * z / 2))
    if has_lattice:
        collect_corners(cell.lattice, cell.offsets, (0.55 * x, 0.55 * y, 0.55 * z))
    cluster_corners(cell.lattice, cell.offsets)
    for candidate in range(CANDIDATE_COUNT):
        add_feature(networks, approximate_log2(cell.lattice.supports[candidate] + 0.5))
        along, across, height = get_row(cell.lattice.offsets, candidate)
        add_compressed_feature(networks, 20 * along / x)
        add_feature(networks, 4 * max(abs(along / x), abs(across / y), abs(height / z)) - 1)
        add_feature(networks, 3 * across / y)


@tight_kernel
def describe_probe(cell: Struct, networks: Struct, probe: Vector) -> None:
    """Add the distance of `probe` from the plane, and that of its foot from the nearest point."""
    normal = get_row(cell.plane, NORMAL)
    height = dot(normal, add_scaled(probe, -1.0, get_row(cell.plane, CENTROID)))
    foot, clearance = add_scaled(probe, -height, normal), 1e30
    for rank in range(MAX_NEIGHBOURS):
        offset = add_scaled(foot, -1.0, get_row(cell.offsets, rank))
        clearance = min(clearance, dot(offset, offset))
    add_compressed_feature(networks, 4 * abs(height) / (cell.scale + cell.thickness) - 1)
    add_feature(networks, 0.5 * approximate_log2(clearance / (cell.scale * cell.scale) + 0.01))
