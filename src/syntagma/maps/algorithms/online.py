"""Online (sequential) SOM training (Kohonen 1982), with a bubble or Gaussian neighbourhood."""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float32Array, Float64Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.parallel import split_range
from syntagma.core.progress import Progress
from syntagma.maps.algorithms.bmu_search import Points
from syntagma.maps.grid import Grid

_INITIAL_RATE = 0.5
_ROWS_PER_BLOCK = 4096
# Both radii are in units of sigma.
_BUBBLE_RADIUS = 2.0
_GAUSSIAN_RADIUS = 5.0


class OnlineSteps(NamedTuple):
    """Rows of `Points.matrix` in presentation order, each with its learning rate and sigma."""

    rows: Float32Array
    presence: Int64Array
    rates: Float64Array
    sigmas: Float64Array


def train_online(
    points: Points, grid: Grid, sigma: float, epochs: int, rng: np.random.Generator, bubble: bool
) -> Float32Array:
    """Train from random weights. The rate decays linearly to 0, and sigma geometrically."""
    row_count = len(points.matrix)
    values = points.matrix[:, : points.feature_count]
    shape = len(grid), points.feature_count
    initial_weights = rng.uniform(values.min(axis=0), values.max(axis=0), shape)
    planes = np.ascontiguousarray(initial_weights.T, np.float32)
    initial_sigma = max(grid.longer_side / 4, sigma)
    scratch = np.empty(len(grid), np.float32)
    with Progress("Training the map", epochs * row_count) as progress:
        for epoch in range(epochs):
            order = rng.permutation(row_count)
            for rows in split_range(row_count, _ROWS_PER_BLOCK):
                elapsed = (epoch + np.arange(rows.start, rows.stop) / row_count) / epochs
                rates = _INITIAL_RATE * (1 - elapsed)
                sigmas = initial_sigma * (sigma / initial_sigma) ** elapsed
                steps = OnlineSteps(points.matrix[order[rows]], points.presence, rates, sigmas)
                apply_online_steps(planes, grid.coordinates, steps, bubble, scratch)
                progress.advance(len(elapsed))
    return np.ascontiguousarray(planes.T)


@tight_kernel
def apply_online_steps(
    planes: Float32Array,
    coordinates: Float64Array,
    steps: OnlineSteps,
    bubble: bool,
    scratch: Float32Array,
) -> None:
    """For each row, find its BMU and apply `w += rate * neighbourhood * (x - w)` to every cell.

    `planes` has shape (features, cells), so that the inner loops run over cells and vectorise.
    `scratch` holds first each cell's distance to the row, then its `rate * neighbourhood`.
    """
    for step in range(len(steps.rows)):
        row, sigma = steps.rows[step], steps.sigmas[step]
        bmu = _find_bmu(planes, row, steps.presence, scratch)
        for cell in range(len(coordinates)):
            dx, dy = (
                coordinates[cell, 0] - coordinates[bmu, 0],
                coordinates[cell, 1] - coordinates[bmu, 1],
            )
            squared_radius = (dx * dx + dy * dy) / (sigma * sigma)
            if squared_radius > (_BUBBLE_RADIUS if bubble else _GAUSSIAN_RADIUS) ** 2:
                scratch[cell] = 0
            else:
                scratch[cell] = steps.rates[step] * (1.0 if bubble else np.exp(-squared_radius / 2))
        for column in range(len(planes)):
            if row[steps.presence[column]]:
                plane, value = planes[column], row[column]
                for cell in range(len(plane)):
                    plane[cell] += scratch[cell] * (value - plane[cell])


@tight_kernel
def _find_bmu(
    planes: Float32Array, row: Float32Array, presence: Int64Array, distances: Float32Array
) -> int:
    """Return the cell at minimum squared Euclidean distance over the row's present features."""
    for cell in range(len(distances)):
        distances[cell] = 0
    for column in range(len(planes)):
        if row[presence[column]]:
            plane, value = planes[column], row[column]
            for cell in range(len(plane)):
                distances[cell] += (value - plane[cell]) * (value - plane[cell])
    return find_argmin(distances)


@tight_kernel
def find_argmin(values: Float32Array) -> int:
    """Return the index of the first minimum."""
    min_index, minimum = 0, values[0]
    for index in range(len(values)):
        if values[index] < minimum:
            min_index, minimum = index, values[index]
    return min_index
