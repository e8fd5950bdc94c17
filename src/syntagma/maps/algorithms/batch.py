"""Batch SOM training (Kohonen's batch map), from coarse to fine resolution.

While the neighbourhood is wide, adjacent cells have almost equal weights. A small grid, a sample of
the rows and their leading principal components then give the same map at a fraction of the cost.
"""

from concurrent.futures import Executor
from functools import partial

import numpy as np

from syntagma.core.arrays import Float32Array, Int64Array
from syntagma.core.linalg import estimate_principal_axes, limit_blas_threads
from syntagma.core.parallel import choose_shard_size, map_blocks
from syntagma.core.progress import Progress
from syntagma.maps.algorithms.bmu_search import Points
from syntagma.maps.grid import Grid

_COARSE_STEP_COUNT = 30
# In the coarse phase, sigma decays from this fraction of the grid's longer side
# to this multiple of the final sigma.
_INITIAL_SIGMA_FRACTION = 1 / 7
_COARSE_SIGMA_MULTIPLE = 1.2
# A grid is downscaled until sigma equals this many of its cells.
_COARSE_SIGMA = 0.8
# Successive over-relaxation, in every step but the last; it about halves the step count.
_RELAXATION_FACTOR = 1.5
_COARSE_ROWS_PER_CELL = 3
_MIN_SAMPLE_SIZE = 1500
_REFINEMENT_ROWS_PER_CELL = 25
_MAX_AXES = 64
_EXPLAINED_VARIANCE = 0.99
# Projection pays off only if it leaves less than this fraction of the features.
_MAX_REDUCED_FRACTION = 0.7
_MIN_COUNT = 1e-10


def train_batch(
    points: Points,
    grid: Grid,
    sigma: float,
    epochs: int,
    rng: np.random.Generator,
    executor: Executor | None,
) -> Float32Array:
    """Run the coarse phase, one refinement step on the full grid, and `epochs` steps on all rows.

    Only the steps on all rows take long enough to be sent to `executor`.
    """
    order = rng.permutation(len(points.matrix))
    sample = points.matrix[order[:_MIN_SAMPLE_SIZE], : points.feature_count]
    axes, variances = estimate_principal_axes(sample, _MAX_AXES, rng)
    is_sufficient = variances.cumsum() >= _EXPLAINED_VARIANCE * np.vdot(sample, sample) / len(
        sample
    )
    axis_count = int(is_sufficient.argmax()) + 1
    use_projection = (
        bool(is_sufficient.any())
        and axis_count < _MAX_REDUCED_FRACTION * points.feature_count
        and not len(points.incomplete_columns)
    )
    reduced = points.project(axes[:, :axis_count]) if use_projection else points
    directions = np.eye(axis_count, len(variances), dtype=np.float32) if use_projection else axes
    principal_plane = (directions * np.sqrt(variances)).T[:2]
    with Progress("Training the map", _COARSE_STEP_COUNT + 1 + epochs) as progress:
        weights = _train_coarse(reduced, order, grid, sigma, principal_plane, progress)
        # Projected rows are cheaper, so twice as many are used.
        rows_per_cell = _REFINEMENT_ROWS_PER_CELL * (2 if use_projection else 1)
        refinement_sample = reduced.select(order[-rows_per_cell * len(grid) :])
        steps = [(refinement_sample, None)] + [(reduced, executor)] * (epochs - 1)
        for step_points, step_executor in steps:
            means = compute_batch_update(step_points, weights, grid, sigma, step_executor)
            weights += _RELAXATION_FACTOR * (means - weights)
            progress.advance()
        if use_projection:
            weights = weights @ axes[:, :axis_count].T
        return compute_batch_update(points, weights, grid, sigma, executor)


def _train_coarse(
    points: Points,
    order: Int64Array,
    grid: Grid,
    sigma: float,
    plane: Float32Array,
    progress: Progress,
) -> Float32Array:
    """Run the ordering phase on growing grids; each step takes the next rows of `order`."""
    final_sigma = sigma * _COARSE_SIGMA_MULTIPLE
    initial_sigma = max(grid.longer_side * _INITIAL_SIGMA_FRACTION, final_sigma)
    sigmas = np.geomspace(initial_sigma, final_sigma, _COARSE_STEP_COUNT).tolist()
    coarse_grid = grid.downscale(_COARSE_SIGMA / sigmas[0])
    weights = _initialise_linearly(plane, coarse_grid)
    offset = 0
    for step_sigma in sigmas:
        scale = min(1, _COARSE_SIGMA / step_sigma)
        previous_grid, coarse_grid = coarse_grid, grid.downscale(scale)
        weights = coarse_grid.resample(weights, previous_grid)
        size = min(len(order), max(_MIN_SAMPLE_SIZE, _COARSE_ROWS_PER_CELL * len(coarse_grid)))
        sample = points.select(order.take(np.arange(offset, offset + size), mode="wrap"))
        means = compute_batch_update(sample, weights, coarse_grid, step_sigma * scale)
        weights += _RELAXATION_FACTOR * (means - weights)
        offset = (offset + size) % len(order)
        progress.advance()
    return grid.resample(weights, coarse_grid)


def compute_batch_update(
    points: Points,
    weights: Float32Array,
    grid: Grid,
    sigma: float,
    executor: Executor | None = None,
) -> Float32Array:
    """Return each cell's mean of the rows, weighted by the neighbourhood of their BMUs."""
    blocks = points.split_rows(len(grid))
    partial_sums = map_blocks(
        partial(_sum_by_cell, points.build_score_matrix(weights)),
        map(points.select, blocks),
        executor,
        blocks_per_shard=choose_shard_size(len(blocks)),
    )
    sums = next(partial_sums)
    for partial_sum in partial_sums:
        sums += partial_sum
    sums = grid.smooth(sums, sigma)
    counts = sums[:, points.presence] if len(points.incomplete_columns) else sums[:, -1:]
    means = sums[:, : points.feature_count] / counts.clip(_MIN_COUNT)
    return np.where(counts > _MIN_COUNT, means, weights)


def _sum_by_cell(score_matrix: Float32Array, block: Points) -> Float32Array:
    """Sum the rows of `block` by BMU, as a product with a sparse one-hot matrix."""
    from scipy.sparse import csc_array

    with limit_blas_threads():
        bmus = block.find_bmus(score_matrix)
    membership = np.ones(len(bmus), np.float32), bmus, np.arange(len(bmus) + 1)
    return np.asarray(csc_array(membership, (score_matrix.shape[1], len(bmus))) @ block.matrix)


def _initialise_linearly(plane: Float32Array, grid: Grid) -> Float32Array:
    """Place the cells from -1 to 1 times each row of `plane`, the longer side along the first."""
    extent = grid.coordinates.max(axis=0)
    coordinates = (2 * grid.coordinates - extent) / np.maximum(extent, 1)
    if grid.row_count > grid.column_count:
        coordinates = coordinates[:, ::-1]
    return np.asarray(coordinates[:, : len(plane)] @ plane, np.float32)
