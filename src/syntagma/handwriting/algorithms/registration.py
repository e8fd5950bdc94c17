"""Non-rigid point set registration by iterative closest points (Besl and McKay 1992).

Each iteration pairs the points by descriptor distance, then fits a quadratic warp of the query by
ridge regression.
"""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float32Array, Int32Array
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.handwriting.algorithms.descriptors import DIRECTION, FEATURE_COUNT, X, Y

# A power of two, because a point's index is packed into the low bits of a cost.
MAX_POINTS = 1024

_ITERATION_COUNT = 2
_RIDGE_PENALTY = 0.05


class DeformableShape(NamedTuple):
    """A query with its quadratic `basis`. `projection` maps displacements to coefficients."""

    descriptors: Float32Array
    basis: Float32Array
    projection: Float32Array

    @classmethod
    def from_descriptors(cls, descriptors: Float32Array) -> DeformableShape:
        x, y = descriptors[X], descriptors[Y]
        # A basis function with a small factor needs a large coefficient, which the ridge penalises.
        basis = np.array([np.full_like(x, 2), x, y, x * x / 4, x * y / 3, y * y / 4])
        ridge = _RIDGE_PENALTY * len(x) * np.eye(len(basis), dtype=np.float32)
        return cls(descriptors, basis, np.linalg.inv(basis @ basis.T + ridge) @ basis)


@kernel
def compute_pairing_costs(query: DeformableShape, example: Float32Array) -> Float32Array:
    """Register the query, and return the squared distances between all pairs of descriptors."""
    appearance_costs = np.empty((query.descriptors.shape[1], example.shape[1]), np.float32)
    _compute_appearance_costs(query.descriptors, example, appearance_costs)
    positions, costs = query.descriptors[:DIRECTION].copy(), np.empty_like(appearance_costs)
    for iteration in range(_ITERATION_COUNT + 1):
        _add_position_costs(positions, example, appearance_costs, costs)
        if iteration < _ITERATION_COUNT:
            _fit_warp(query, example, costs, positions)
    return costs


@tight_kernel
def _compute_appearance_costs(
    query: Float32Array, example: Float32Array, appearance_costs: Float32Array
) -> None:
    """Write the squared distances of the features that do not depend on the warp."""
    for point in range(query.shape[1]):
        for other in range(example.shape[1]):
            total = np.float32(0)
            for feature in range(DIRECTION, FEATURE_COUNT):
                total += (query[feature, point] - example[feature, other]) ** 2
            appearance_costs[point, other] = total


@tight_kernel
def _add_position_costs(
    query: Float32Array, example: Float32Array, appearance_costs: Float32Array, costs: Float32Array
) -> None:
    for point in range(query.shape[1]):
        x, y = query[X, point], query[Y, point]
        for other in range(example.shape[1]):
            dx, dy = x - example[X, other], y - example[Y, other]
            costs[point, other] = appearance_costs[point, other] + dx * dx + dy * dy


@kernel
def find_nearest_partners(costs: Float32Array) -> tuple[Int32Array, Int32Array]:
    """Return the argmin of each row and of each column, to a precision of 1 in 8,000.

    Non-negative floats sort like their bit patterns, and an integer minimum is vectorised. The
    index is packed into the low bits, so the minimum carries it along.
    """
    bits, cost_mask = costs.view(np.int32), np.int32(-MAX_POINTS)
    row_partners = np.empty(costs.shape[0], np.int32)
    column_partners = np.full(costs.shape[1], 2**31 - 1, np.int32)
    for row in range(len(row_partners)):
        row_min = np.int32(2**31 - 1)
        for column in range(len(column_partners)):
            cost = bits[row, column] & cost_mask
            row_min = min(row_min, np.int32(cost | column))
            column_partners[column] = min(column_partners[column], np.int32(cost | row))
        row_partners[row] = row_min & ~cost_mask
    for column in range(len(column_partners)):
        column_partners[column] &= ~cost_mask
    return row_partners, column_partners


@kernel
def _fit_warp(
    query: DeformableShape, example: Float32Array, costs: Float32Array, positions: Float32Array
) -> None:
    """Write the warped query to `positions`.

    A point's target is the mean of its partner and of the example points whose partner it is.
    """
    query_partners, example_partners = find_nearest_partners(costs)
    displacements = np.empty(len(query_partners), np.float32)
    counts = np.ones(len(query_partners), np.float32)
    for point in example_partners:
        counts[point] += 1
    for axis in (X, Y):
        original, warped = query.descriptors[axis], positions[axis]
        for point, other in enumerate(query_partners):
            displacements[point] = (example[axis, other] - original[point]) / counts[point]
            warped[point] = original[point]
        for other, point in enumerate(example_partners):
            displacements[point] += (example[axis, other] - original[point]) / counts[point]
        for term in range(len(query.basis)):
            coefficient = np.float32(0)
            for point in range(len(displacements)):
                coefficient += query.projection[term, point] * displacements[point]
            for point in range(len(displacements)):
                warped[point] += coefficient * query.basis[term, point]
