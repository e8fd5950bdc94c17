"""The coding order of points: a median split into blocks, then a tour or Morton order."""

import math

import numpy as np

from syntagma.compression.codecs.points.kdtree import (
    MAX_POINTS,
    build_kdtree,
    find_nearest,
    remove_point,
)
from syntagma.compression.codecs.points.position_block import OrderedPoints
from syntagma.compression.interface import MAX_COORDINATE_BITS, ProgressCallback
from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct
from syntagma.core.parallel import split_range
from syntagma.core.ragged import compute_offsets, gather_rows

_CANDIDATE_COUNT = 6
_SAMPLE_ROWS = 2000
_MIN_GRID_WIDTH = 4
# Each integer of 10 bits, with two zeros inserted before each bit.
_SPREAD_BITS = (np.arange(1024)[:, None] >> np.arange(10) & 1) @ 8 ** np.arange(10)


def is_grid(positions: np.ndarray) -> bool:
    """Return whether finite `positions` are in raster order, as adjacent rows of one width."""
    point_count = len(positions)
    divisors = [
        divisor
        for divisor in range(_MIN_GRID_WIDTH, math.isqrt(point_count) + 1)
        if point_count % divisor == 0
    ]
    sample_limit = max(point_count - point_count // _MIN_GRID_WIDTH, 1)
    sample = np.random.default_rng(0).integers(sample_limit, size=_SAMPLE_ROWS)

    def compute_mean_distance(lag: int) -> float:
        return float(np.abs(positions[sample + lag] - positions[sample].astype(np.float64)).mean())

    widths = (width for divisor in divisors for width in (divisor, point_count // divisor))
    return any(
        compute_mean_distance(width) < 0.6 * compute_mean_distance(width // 2) for width in widths
    )


def partition_points(cells: Int32Array, rows: Int64Array) -> list[Int64Array]:
    """Split `rows` into compact groups of at most `MAX_POINTS`, each in its original order."""
    block_count = -(-len(rows) // MAX_POINTS)
    if block_count < 2:
        return [rows] * block_count
    sample = cells[rows[:: len(rows) // _SAMPLE_ROWS]]
    axis = np.ptp(sample, axis=0).argmax()
    # The row index breaks ties, so that the split does not depend on NumPy's partitioning.
    keys = cells[rows, axis].astype(np.int64) << 32 | rows
    split = len(rows) * (block_count // 2) // block_count
    is_lower = keys < np.partition(keys, split)[split]
    return partition_points(cells, rows[is_lower]) + partition_points(cells, rows[~is_lower])


def build_tour(cells: Int32Array, progress_callback: ProgressCallback) -> OrderedPoints:
    """Return `cells` in the order of a greedy tour, with equal ones merged.

    The rows depend only on the set of cells. Their order is part of two codecs' formats.
    """
    sorted_order = np.lexsort(cells.T)
    distinct_rows = merge_duplicates(cells[sorted_order])
    visits = _visit_points(distinct_rows[:, :3], progress_callback)
    run_offsets = compute_offsets(distinct_rows[:, 3].astype(np.int64) + 1)
    return OrderedPoints(sorted_order[gather_rows(run_offsets, visits)[0]], distinct_rows[visits])


def sort_in_morton_order(rows: Int32Array) -> Int32Array:
    """Return `rows` sorted by the interleaved bits of x, y and z, the highest bit of x first."""
    shifts = range(0, MAX_COORDINATE_BITS, 10)
    keys = [_SPREAD_BITS[rows[:, :3] >> shift & 1023] @ [4, 2, 1] for shift in shifts]
    return rows[np.lexsort(keys)]


def merge_duplicates(cells: Int32Array) -> Int32Array:
    """Return a row of x, y, z and the repeat count for each run of equal points."""
    starts = np.flatnonzero(np.append(True, (cells[1:] != cells[:-1]).any(axis=1)))
    repeat_counts = np.diff(starts, append=len(cells)) - 1
    return np.column_stack((cells[starts], repeat_counts)).astype(np.int32)


def _visit_points(points: Int32Array, progress_callback: ProgressCallback) -> Int64Array:
    unvisited = build_kdtree(points)
    tour = np.zeros(len(points), np.int64)
    mean_step = 1.0
    for chunk in split_range(len(points) - 1, 1 << 15):
        mean_step = _extend_tour(unvisited, tour, chunk.start, chunk.stop, mean_step)
        progress_callback(0)
    return tour


@tight_kernel
def _extend_tour(
    unvisited: Struct, tour: Int64Array, start: int, stop: int, mean_step: float
) -> float:
    """Extend the tour greedily, preferring points that are near, straight ahead and near point 0.

    `mean_step` is a moving average of the step length. Its new value is returned.
    """
    points = unvisited.points
    for index in range(start, stop):
        current, previous = tour[index], tour[max(index - 1, 0)]
        remove_point(unvisited, current)
        # After a jump, the extrapolated step is scaled back to the typical length.
        length = _compute_distance(unvisited, current, previous, previous, 0.0) + 1e-9
        step_scale = min(1.0, 1.5 * mean_step / length)
        mean_step += 0.2 * (step_scale * length - mean_step) + 0.01
        for axis in range(3):
            lookahead = 0.4 * step_scale * (points[current, axis] - points[previous, axis])
            unvisited.query[axis] = points[current, axis] + round(lookahead)
        find_nearest(unvisited, _CANDIDATE_COUNT)
        min_cost = np.inf
        for rank in range(min(_CANDIDATE_COUNT, len(tour) - 1 - index)):
            point = unvisited.neighbours[rank]
            cost = _compute_distance(unvisited, point, current, current, 0.0)
            cost += 0.7 * _compute_distance(unvisited, point, current, previous, step_scale)
            cost += 0.4 * _compute_distance(unvisited, point, 0, 0, 0.0)
            if cost < min_cost:
                min_cost, tour[index + 1] = cost, point
    return mean_step


@tight_kernel
def _compute_distance(
    kdtree: Struct, point: int, current: int, previous: int, step_scale: float
) -> float:
    """Return the distance from `point` to `current + step_scale * (current - previous)`."""
    points, total = kdtree.points, 0.0
    for axis in range(3):
        last_step = points[current, axis] - points[previous, axis]
        extrapolated = points[current, axis] + step_scale * last_step
        total += (points[point, axis] - extrapolated) * (points[point, axis] - extrapolated)
    return math.sqrt(total)
