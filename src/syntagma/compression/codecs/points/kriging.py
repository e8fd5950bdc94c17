"""Prediction of a point's height above a plane from its neighbours, by kriging (Matheron, 1963).

The surface is a Gaussian process over the plane, with a linear trend, conditioned on the
neighbours. Unlike repeated steps, this also predicts points that are sampled at random.
"""

import math

import numpy as np

from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

NEIGHBOUR_COUNT = 10
# The noise variance of a smooth surface and of a rough one, relative to that of the process.
NOISE_LEVELS = (0.0003, 0.03)

_TARGET = NEIGHBOUR_COUNT
_HEIGHT = _TARGET + 1
_TREND_VARIANCE = 100.0
# The first residuals only determine the trend.
_TREND_PARAMETERS = 3
_MAX_HEIGHT = float(1 << 32)

KRIGING = define_struct(
    # Each neighbour's two coordinates relative to the target, and its height. The last row is 0.
    offsets=(np.float64, (_TARGET + 1, 3)),
    # The upper triangle of their covariances, and a column of their heights.
    matrix=(np.float64, (_TARGET + 1, _HEIGHT + 1)),
)


@tight_kernel
def predict_height(kriging: Struct, noise: float) -> tuple[float, float]:
    """Return the mean and the standard deviation of the target's height, given `offsets`."""
    offsets, matrix, squared_radius = kriging.offsets, kriging.matrix, 1.0
    for row in range(NEIGHBOUR_COUNT):
        for column in range(3):
            squared_radius += offsets[row, column] * offsets[row, column] / NEIGHBOUR_COUNT
    scale = 0.25 / squared_radius
    for row in range(_TARGET + 1):
        u, v = offsets[row, 0], offsets[row, 1]
        for column in range(row, _TARGET + 1):
            du, dv = offsets[column, 0] - u, offsets[column, 1] - v
            trend = 1 + scale * (u * offsets[column, 0] + v * offsets[column, 1])
            matrix[row, column] = _TREND_VARIANCE * trend + 1 / (1 + scale * (du * du + dv * dv))
        matrix[row, row] += noise
        matrix[row, _HEIGHT] = offsets[row, 2]
    variance = _eliminate_neighbours(kriging) * max(matrix[_TARGET, _TARGET], 1e-6)
    mean = max(-_MAX_HEIGHT, min(-matrix[_TARGET, _HEIGHT], _MAX_HEIGHT))
    return mean, math.sqrt(min(variance, squared_radius) + 0.1)


@tight_kernel
def _eliminate_neighbours(kriging: Struct) -> float:
    """Condition on each neighbour by Gaussian elimination. Return the residuals' amplitude."""
    matrix, amplitude = kriging.matrix, 0.0
    for pivot in range(_TARGET):
        precision = 1 / max(matrix[pivot, pivot], 1e-6)
        if pivot >= _TREND_PARAMETERS:
            amplitude += matrix[pivot, _HEIGHT] * matrix[pivot, _HEIGHT] * precision
        for row in range(pivot + 1, _TARGET + 1):
            factor = matrix[pivot, row] * precision
            for column in range(row, _HEIGHT + 1):
                matrix[row, column] -= factor * matrix[pivot, column]
    return amplitude / (_TARGET - _TREND_PARAMETERS)
