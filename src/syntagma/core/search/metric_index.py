"""Nearest-neighbour search in a metric space: AESA (Vidal 1986) and LAESA (Micó et al. 1994).

By the triangle inequality, `|d(query, pivot) - d(pivot, item)|` is a lower bound on
`d(query, item)`. AESA makes every item a pivot; LAESA selects a few.
"""

import bisect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.core.errors import InputError
from syntagma.core.memory import check_memory
from syntagma.core.validation import check_range

DEFAULT_PIVOT_COUNT = 32

# Floating-point distances can violate the triangle inequality by this relative error.
_RELATIVE_TOLERANCE = 1e-9
_NOT_A_PIVOT = -1


class PivotTable(NamedTuple):
    """The item index of each pivot, and a row of distances from each pivot to all items."""

    indices: Int64Array
    distances: Float64Array

    @classmethod
    def select_farthest_first(
        cls, item_count: int, pivot_count: int, compute_distances: Callable[[int], Float64Array]
    ) -> PivotTable:
        """Select pivots by farthest-first traversal, starting at item 0."""
        check_range("pivots", pivot_count, 1)
        pivot_count = min(pivot_count, item_count)
        _check_table_size(pivot_count, item_count)
        indices = np.empty(pivot_count, np.int64)
        distances = np.empty((pivot_count, item_count))
        nearest_pivot_distances = np.full(item_count, math.inf)
        for row in range(pivot_count):
            pivot = int(nearest_pivot_distances.argmax())
            indices[row] = pivot
            distances[row] = compute_distances(pivot)
            nearest_pivot_distances = np.minimum(nearest_pivot_distances, distances[row])
            nearest_pivot_distances[pivot] = -1  # Never select an item twice.
        return cls(indices, distances)

    def find_nearest(
        self,
        compute_distance: Callable[[int], float],
        top: int = 1,
        threshold: float = math.inf,
        excluded_index: int | None = None,
    ) -> list[tuple[int, float]]:
        """Return `(index, distance)` of the `top` nearest items, by distance and then by index."""
        check_range("top", top, 1)
        item_count = self.distances.shape[1]
        pivot_rows = np.full(item_count, _NOT_A_PIVOT)
        pivot_rows[self.indices] = range(len(self.indices))
        excluded = [] if excluded_index is None else [excluded_index]
        candidates = np.delete(np.arange(item_count), excluded)
        lower_bounds = np.zeros(len(candidates))
        matches: list[tuple[float, int]] = []
        while len(candidates):
            # Approximate: evaluate the candidate with the lowest bound, pivots first.
            is_pivot = pivot_rows[candidates] != _NOT_A_PIVOT
            priorities = (
                np.where(is_pivot, lower_bounds, math.inf) if is_pivot.any() else lower_bounds
            )
            position = priorities.argmin()
            index = int(candidates[position])
            distance = compute_distance(index)
            if distance <= threshold:
                bisect.insort(matches, (distance, index))
                del matches[top:]

            # Eliminate: tighten the bounds, and drop candidates that cannot beat the worst match.
            if is_pivot[position]:
                pivot_distances = self.distances[pivot_rows[index], candidates]
                tolerances = _RELATIVE_TOLERANCE * (pivot_distances + distance)
                new_bounds = np.abs(pivot_distances - distance) - tolerances
                lower_bounds = np.maximum(lower_bounds, new_bounds)
            radius, worst_index = matches[-1] if len(matches) == top else (threshold, item_count)
            wins_tie = (lower_bounds == radius) & (candidates < worst_index)
            is_retained = (lower_bounds < radius) | wins_tie
            is_retained[position] = False
            candidates, lower_bounds = candidates[is_retained], lower_bounds[is_retained]
        return [(index, distance) for distance, index in matches]


@dataclass(frozen=True)
class MetricIndex[Item]:
    """An index for exact nearest-neighbour search, built by `aesa()` or `laesa()`."""

    items: Sequence[Item]
    metric: Callable[[Item, Item], float]
    pivots: PivotTable

    def nearest(
        self, query: Item, top: int = 1, *, threshold: float = math.inf
    ) -> list[tuple[int, float]]:
        """Find the items that are nearest to a query.

        Parameters
        ----------
        query : object
            Any object that the metric accepts.
        top : int, default=1
            Maximum number of results.
        threshold : float, default=inf
            Maximum distance of a result.

        Returns
        -------
        list of (int, float)
            The index and distance of each result, sorted by distance and then by index.
        """

        def compute_distance(index: int) -> float:
            return _validate_distance(self.metric(query, self.items[index]))

        return self.pivots.find_nearest(compute_distance, top, threshold)


def aesa[Item](items: Sequence[Item], metric: Callable[[Item, Item], float]) -> MetricIndex[Item]:
    """Build an AESA index for exact nearest-neighbour search.

    It stores the distances of all pairs, and needs the fewest metric calls per query.

    Parameters
    ----------
    items : sequence
        The objects to index.
    metric : callable
        ``metric(a, b) -> float``; must be symmetric and satisfy the triangle inequality.

    Returns
    -------
    MetricIndex
        The index; query it with ``nearest(query, top=1)``.
    """
    item_count = len(items)
    _check_table_size(item_count, item_count, hint="use LAESA")
    distances = np.zeros((item_count, item_count))
    for i, item in enumerate(items):
        row = [_validate_distance(metric(item, items[j])) for j in range(i)]
        distances[i, :i] = distances[:i, i] = row
    return MetricIndex(items, metric, PivotTable(np.arange(item_count), distances))


def laesa[Item](
    items: Sequence[Item], metric: Callable[[Item, Item], float], pivots: int = DEFAULT_PIVOT_COUNT
) -> MetricIndex[Item]:
    """Build a LAESA index for exact nearest-neighbour search in linear space.

    Parameters
    ----------
    items : sequence
        The objects to index.
    metric : callable
        ``metric(a, b) -> float``; must be symmetric and satisfy the triangle inequality.
    pivots : int, default=32
        Number of pivots. The index stores ``pivots * len(items)`` distances.

    Returns
    -------
    MetricIndex
        The index; query it with ``nearest(query, top=1)``.
    """

    def compute_distances(pivot: int) -> Float64Array:
        return np.array([_validate_distance(metric(items[pivot], item)) for item in items], float)

    return MetricIndex(
        items, metric, PivotTable.select_farthest_first(len(items), pivots, compute_distances)
    )


def _check_table_size(pivot_count: int, item_count: int, hint: str = "") -> None:
    description = f"a table of {pivot_count:,} by {item_count:,} distances"
    check_memory(8 * pivot_count * item_count, description, hint)


def _validate_distance(distance: float) -> float:
    if not 0 <= distance < math.inf:
        raise InputError(f"`metric` must return finite numbers that are 0 or more, not {distance}")
    return distance
