"""Shape descriptors of a skeleton, after shape contexts (Belongie, Malik and Puzicha 2002).

Each point has a local descriptor, and the skeleton has a global orientation histogram.
"""

import math
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float32Array, Int32Array
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.core.preorder import NO_PARENT
from syntagma.handwriting.algorithms.skeleton import Skeleton

# The rows of a descriptor matrix: position, stroke direction, and ink density by sector.
X, Y, DIRECTION, CONTEXT = 0, 1, 2, 4
_SECTOR_COUNT = 8
FEATURE_COUNT = CONTEXT + _SECTOR_COUNT
# Slant and aspect ratio distinguish some classes, so only this fraction is normalised away.
_NORMALISATION_STRENGTH = 0.5
_DIRECTION_WEIGHT = 0.35
# Lengths are in standard deviations of the points.
_SECTOR_DISTANCE, _SECTOR_RADIUS = 0.6, 0.7
_GRID, _GRID_BLUR = np.linspace(-1.6, 1.6, 8), 0.35


class ShapeDescriptors(NamedTuple):
    """One column of `descriptors` per point, and a `global_descriptor` for shortlisting."""

    descriptors: Float32Array
    global_descriptor: Float32Array

    @classmethod
    def from_skeleton(cls, skeleton: Skeleton) -> ShapeDescriptors:
        descriptors = np.zeros((FEATURE_COUNT, len(skeleton.parents)), np.float32)
        _normalise_positions(skeleton.points, descriptors[X], descriptors[Y])
        _set_directions(skeleton.parents, descriptors)
        _set_shape_contexts(descriptors[X], descriptors[Y], descriptors[CONTEXT:])
        return cls(descriptors, _compute_orientation_histogram(descriptors))


@tight_kernel
def _normalise_positions(points: Float32Array, xs: Float32Array, ys: Float32Array) -> None:
    """Centre the points, and normalise scale, slant and aspect ratio by second moments."""
    x_mean, y_mean = points[:, 0].mean(), points[:, 1].mean()
    xx, xy, yy = 0.0, 0.0, 0.0
    for point in range(len(xs)):
        xs[point], ys[point] = x, y = points[point, 0] - x_mean, points[point, 1] - y_mean
        xx, xy, yy = xx + x * x / len(xs), xy + x * y / len(xs), yy + y * y / len(xs)
    # Regularise the variances, or the noise across a straight stroke would be magnified.
    regulariser = 0.02 * (xx + yy) + 1
    shear = _NORMALISATION_STRENGTH * min(max(xy / (yy + regulariser), -1.0), 1.0)
    xx += shear * (shear * yy - 2 * xy)
    size = ((xx + yy) / 2 + 1) ** ((1 - _NORMALISATION_STRENGTH) / 2)
    width = size * (xx + regulariser) ** (_NORMALISATION_STRENGTH / 2)
    height = size * (yy + regulariser) ** (_NORMALISATION_STRENGTH / 2)
    for point in range(len(xs)):
        xs[point], ys[point] = (xs[point] - shear * ys[point]) / width, ys[point] / height


@kernel
def _set_directions(parents: Int32Array, descriptors: Float32Array) -> None:
    """Average the doubled angles of each point's edges; doubling ignores their orientation."""
    sums, degrees = np.zeros(len(parents), np.complex128), np.zeros(len(parents))
    xs, ys = descriptors[X], descriptors[Y]
    for point, parent in enumerate(parents):
        if parent != NO_PARENT:
            edge = complex(xs[point] - xs[parent], ys[point] - ys[parent])
            for end in (point, np.int64(parent)):
                sums[end] += edge * edge / (edge.real**2 + edge.imag**2 + 1e-12)
                degrees[end] += 1
    for point, total in enumerate(sums):
        mean = _DIRECTION_WEIGHT * total / max(degrees[point], 1)
        descriptors[DIRECTION, point], descriptors[DIRECTION + 1, point] = mean.real, mean.imag


@tight_kernel
def _set_shape_contexts(xs: Float32Array, ys: Float32Array, context: Float32Array) -> None:
    """Write the square root of the fraction of nearby ink in each sector of each point."""
    one, falloff = np.float32(1), np.float32(_SECTOR_RADIUS**-2)
    for sector in range(_SECTOR_COUNT):
        density, angle = context[sector], 2 * math.pi * sector / _SECTOR_COUNT
        dx, dy = _SECTOR_DISTANCE * math.cos(angle), _SECTOR_DISTANCE * math.sin(angle)
        for other in range(len(xs)):
            x, y = np.float32(xs[other] - dx), np.float32(ys[other] - dy)
            for point in range(len(xs)):
                weight = one - min(((xs[point] - x) ** 2 + (ys[point] - y) ** 2) * falloff, one)
                density[point] += weight * weight
    for point in range(len(xs)):
        # The added constant keeps the context of an isolated dot near zero.
        total = context[:, point].sum() + 4
        for sector in range(_SECTOR_COUNT):
            context[sector, point] = math.sqrt(context[sector, point] / total)


@kernel
def _compute_orientation_histogram(descriptors: Float32Array) -> Float32Array:
    """Return the square root of a normalised 4-orientation histogram on a blurred grid."""
    histogram, grid_weights = np.full((4, len(_GRID), len(_GRID)), 1e-9), np.empty((2, len(_GRID)))
    for point in range(descriptors.shape[1]):
        for axis in (X, Y):
            for line, coordinate in enumerate(_GRID):
                offset = (descriptors[axis, point] - coordinate) / _GRID_BLUR
                grid_weights[axis, line] = math.exp(-offset * offset / 2)
        for part in range(2):
            direction = descriptors[DIRECTION + part, point]
            plane = histogram[2 * part + (direction < 0)]
            for row in range(len(_GRID)):
                for column in range(len(_GRID)):
                    plane[row, column] += (
                        abs(direction) * grid_weights[Y, row] * grid_weights[X, column]
                    )
    global_descriptor, total = np.empty(histogram.size, np.float32), histogram.sum()
    for index, amount in enumerate(histogram.ravel()):
        global_descriptor[index] = math.sqrt(amount / total)
    return global_descriptor
