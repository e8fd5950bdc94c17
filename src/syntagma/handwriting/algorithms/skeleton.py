"""Skeletonisation (Zhang and Suen 1984), and tracing the skeleton into trees of points.

Points are then resampled evenly, or simplified by the Douglas-Peucker algorithm (1973).
"""

import math
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Float32Array, Float64Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import kernel
from syntagma.core.preorder import NO_PARENT, compute_preorder

# The last offset pushed is the first popped, so tracing prefers 4-neighbours to diagonal ones.
_NEIGHBOUR_OFFSETS = ((-1, -1), (-1, 1), (1, 1), (1, -1), (-1, 0), (0, 1), (1, 0), (0, -1))
# Roots and siblings are sorted by x + 2y. Few strokes are perpendicular to that direction.
_READING_ORDER = np.array([1.0, 2.0])
# In pixels at the working size.
_MIN_BRANCH_LENGTH, _SPACING, _CORNER_TOLERANCE = 2, 3.5, 1.5
# A gap's unit is the vertical standard deviation of the points.
_MIN_WORD_GAP, _MIN_LINE_GAPS = 1.9, 3


class Skeleton(NamedTuple):
    """Points as (x, y), each after its parent. Each connected component is one tree."""

    points: Float32Array
    parents: Int32Array

    @classmethod
    def from_ink(cls, ink: BoolArray) -> Skeleton:
        """Thin the ink, and create a point for each remaining pixel."""
        from skimage.morphology import skeletonize

        thin = np.pad(skeletonize(ink), 1)  # type: ignore[no-untyped-call]
        pixels = np.argwhere(thin.T)
        reading_order = np.argsort(pixels @ _READING_ORDER, kind="stable")
        points, parents = _trace_pixels(thin, pixels[reading_order])
        return cls(points - 1, parents)._select_points(_prune_spurs(parents))

    @property
    def elongation(self) -> float:
        """The ratio of the horizontal to the vertical standard deviation of the points."""
        x_deviation, y_deviation = self.points.std(axis=0)
        return float(x_deviation / max(y_deviation, 1))

    def is_text_line(self, max_elongation: float) -> bool:
        """A word without ascenders can be as elongated as a line, but has few wide gaps."""
        if self.elongation <= max_elongation:
            return False
        gaps = np.diff(np.sort(self.points[:, 0])) / max(float(self.points[:, 1].std()), 1)
        return bool(np.count_nonzero(gaps > _MIN_WORD_GAP) >= _MIN_LINE_GAPS)

    def resample_evenly(self) -> Skeleton:
        """Retain the roots, the leaves and equally spaced points between them."""
        return self._select_points(_mark_evenly_spaced(*self))

    def select_dominant_points(self) -> Skeleton:
        """Retain the roots, leaves, junctions and corners, joined into one tree."""
        return self._select_points(_mark_dominant_points(*self))._join_components()

    def _join_components(self) -> Skeleton:
        """Attach each component's root to the nearest earlier point."""
        points, parents = self.points, self.parents.copy()
        for start in np.flatnonzero(parents == NO_PARENT)[1:]:
            parents[start] = np.square(points[:start] - points[start]).sum(axis=1).argmin()
        return Skeleton(points, parents)

    def _select_points(self, retained: BoolArray) -> Skeleton:
        return Skeleton(self.points[retained], _reindex_parents(self.parents, retained))

    def to_preorder(self) -> tuple[Int64Array, Int32Array]:
        """Return the points in preorder, with siblings in reading order, and the subtree sizes.

        The sizes start with that of an artificial root above all components.
        """
        sizes, sort_keys = _compute_subtree_means(self.parents, self.points @ _READING_ORDER)
        order = compute_preorder(
            self.parents.astype(np.int64), np.argsort(sort_keys, kind="stable")
        )
        return order, np.append(np.int32(len(order) + 1), sizes[order])


@kernel
def _trace_pixels(unvisited: BoolArray, starts: Int64Array) -> tuple[Float32Array, Int32Array]:
    """Trace the pixels depth first, which cuts each loop where it closes."""
    points, parents = np.empty(starts.shape, np.float32), np.empty(len(starts), np.int32)
    count = 0
    for start in starts:
        if not unvisited[start[1], start[0]]:
            continue
        unvisited[start[1], start[0]] = False
        stack = [(start[0], start[1], NO_PARENT)]
        while stack:
            x, y, parents[count] = stack.pop()
            points[count, 0], points[count, 1] = x, y
            for dx, dy in _NEIGHBOUR_OFFSETS:
                if unvisited[y + dy, x + dx]:
                    unvisited[y + dy, x + dx] = False
                    stack.append((x + dx, y + dy, count))
            count += 1
    return points, parents


@kernel
def _prune_spurs(parents: Int32Array) -> BoolArray:
    """Return a mask without spurs: short branches whose sibling is longer."""
    # Here and below, arrays have a final padding element for the index `NO_PARENT`.
    heights, retained = np.zeros(len(parents) + 1, np.int32), np.ones(len(parents), np.bool_)
    for point in range(len(parents) - 1, -1, -1):
        heights[parents[point]] = max(heights[parents[point]], heights[point] + 1)
    for point, parent in enumerate(parents):
        if parent != NO_PARENT:
            retained[point] = retained[parent] & (
                heights[point] >= min(_MIN_BRANCH_LENGTH, heights[parent] - 1)
            )
    return retained


@kernel
def _mark_evenly_spaced(points: Float32Array, parents: Int32Array) -> BoolArray:
    """Return a mask of points about `_SPACING` apart along the strokes."""
    residual_lengths, retained = np.zeros(len(parents)), np.ones(len(parents), np.bool_)
    for point, parent in enumerate(parents):
        if parent != NO_PARENT:
            step = points[point, 0] - points[parent, 0], points[point, 1] - points[parent, 1]
            arc_length = residual_lengths[parent] + math.hypot(*step)
            is_end = point + 1 == len(parents) or parents[point + 1] != point
            retained[point] = arc_length >= (0.4 * _SPACING if is_end else _SPACING)
            residual_lengths[point] = arc_length % _SPACING
    return retained


@kernel
def _mark_dominant_points(points: Float32Array, parents: Int32Array) -> BoolArray:
    """Return a Douglas-Peucker mask: split each run at the point farthest from its chord."""
    child_counts = np.zeros(len(parents) + 1, np.int32)
    for parent in parents:
        child_counts[parent] += 1
    retained, first = np.zeros(len(parents), np.bool_), 0
    while first < len(parents):
        last = first
        while parents[first] != NO_PARENT and child_counts[last] == 1 and not retained[last]:
            last += 1
        retained[last] = True
        x, y = points[parents[first], 0], points[parents[first], 1]
        dx, dy = points[last, 0] - x, points[last, 1] - y
        # `area` is the distance from the chord times the chord's length.
        corner, max_area = last, _CORNER_TOLERANCE * math.hypot(dx, dy)
        for point in range(first, last):
            area = abs((points[point, 0] - x) * dy - (points[point, 1] - y) * dx)
            if area > max_area:
                corner, max_area = point, area
        retained[corner] = True
        first = last + 1 if corner == last else first
    return retained


@kernel
def _reindex_parents(parents: Int32Array, retained: BoolArray) -> Int32Array:
    """Return each retained point's nearest retained ancestor, indexed among the retained."""
    representatives = np.full(len(parents) + 1, NO_PARENT, np.int32)
    new_parents, count = np.empty(len(parents), np.int32), 0
    for point, parent in enumerate(parents):
        new_parents[count] = representatives[parent]
        representatives[point] = count if retained[point] else representatives[parent]
        count += retained[point]
    return new_parents[:count]


@kernel
def _compute_subtree_means(
    parents: Int32Array, values: Float64Array
) -> tuple[Int32Array, Float64Array]:
    """Return the size of each point's subtree, and the mean of `values` over it."""
    sizes, sums = np.ones(len(parents) + 1, np.int32), np.zeros(len(parents) + 1)
    for point in range(len(parents) - 1, -1, -1):
        sums[point] += values[point]
        sums[parents[point]] += sums[point]
        sizes[parents[point]] += sizes[point]
        sums[point] /= sizes[point]
    return sizes[:-1], sums[:-1]
