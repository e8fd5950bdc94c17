"""Three-dimensional vectors as tuples, with a fixed order of operations and no BLAS."""

import math

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.jit.kernels import tight_kernel

type Vector = tuple[float, float, float]
type Frame = tuple[Vector, Vector, Vector]

ZERO = (0.0, 0.0, 0.0)


@tight_kernel
def dot(u: Vector, v: Vector) -> float:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


@tight_kernel
def cross(u: Vector, v: Vector) -> Vector:
    return u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]


@tight_kernel
def normalise(u: Vector) -> Vector:
    """Return `u` with length 1, or 0 if it is 0."""
    length = math.sqrt(dot(u, u)) + 1e-30
    return u[0] / length, u[1] / length, u[2] / length


@tight_kernel
def add_scaled(u: Vector, factor: float, v: Vector) -> Vector:
    """Return `u + factor * v`."""
    return u[0] + factor * v[0], u[1] + factor * v[1], u[2] + factor * v[2]


@tight_kernel
def compute_distance(u: Vector, v: Vector) -> float:
    difference = add_scaled(u, -1.0, v)
    return math.sqrt(dot(difference, difference))


@tight_kernel
def compute_cosine(u: Vector, v: Vector) -> float:
    return max(-1.0, min(dot(u, v) / (math.sqrt(dot(u, u) * dot(v, v)) + 1e-9), 1.0))


@tight_kernel
def build_frame(edge: Vector, behind: Vector) -> Frame:
    """Return orthonormal axes: along `edge`, across it away from `behind`, and normal to both."""
    along = normalise(edge) if dot(edge, edge) else (1.0, 0.0, 0.0)
    normal = cross(edge, behind)
    if dot(normal, normal) < 0.5:
        normal = cross(along, (0.0, 0.0, 1.0) if abs(along[2]) < 0.7 else (0.0, 1.0, 0.0))
    across = normalise(cross(along, normal))
    return along, across, cross(across, along)


@tight_kernel
def to_local(frame: Frame, u: Vector) -> Vector:
    return dot(frame[0], u), dot(frame[1], u), dot(frame[2], u)


@tight_kernel
def to_world(frame: Frame, u: Vector) -> Vector:
    planar = add_scaled(add_scaled(ZERO, u[0], frame[0]), u[1], frame[1])
    return add_scaled(planar, u[2], frame[2])


@tight_kernel
def round_vector(u: Vector) -> Vector:
    return np.floor(u[0] + 0.5), np.floor(u[1] + 0.5), np.floor(u[2] + 0.5)


@tight_kernel
def get_row(vectors: Float64Array, row: int) -> Vector:
    return vectors[row, 0], vectors[row, 1], vectors[row, 2]


@tight_kernel
def set_row(vectors: Float64Array, row: int, vector: Vector) -> None:
    vectors[row, 0], vectors[row, 1], vectors[row, 2] = vector
