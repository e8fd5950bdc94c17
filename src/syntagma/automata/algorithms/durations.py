"""Step durations: their quantiles by transition and by pair of symbols, and slow steps."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from syntagma.automata.algorithms.occurrences import find_indices
from syntagma.core.arrays import BoolArray, Float64Array, Int64Array
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import SymbolSequences, Vocabulary, compact_codes

NO_DURATION = -1.0
# A pair with fewer timed steps has no duration limit.
_MIN_STEP_COUNT = 10
_MIN_FENCE_RATIO = 3
# Shorter durations are scheduling noise.
_MIN_RESOLUTION_SECONDS = 0.01


class TimedSteps(NamedTuple):
    """The events that have a duration: the time since the previous event of their trace."""

    events: Int64Array
    pairs: Int64Array  # previous * symbol_count + next, or -1 if either symbol is unknown.
    seconds: Float64Array

    @classmethod
    def from_timestamps(
        cls, traces: SymbolSequences, timestamps: Float64Array, symbols: Vocabulary
    ) -> Self:
        seconds = np.diff(timestamps, prepend=np.nan, append=np.nan)
        seconds[traces.offsets] = np.nan
        events = np.flatnonzero(np.isfinite(seconds))
        codes = traces.symbols.encode_with(symbols).astype(np.int64)
        previous, following = codes[events - 1], codes[events]
        is_known = (previous >= 0) & (following >= 0)
        pairs = np.where(is_known, previous * len(symbols) + following, -1)
        # Rounding removes the dependence on the origin of the timestamps.
        return cls(events, pairs, seconds[events].clip(0).round(6))

    def select(self, mask: BoolArray) -> TimedSteps:
        return TimedSteps(self.events[mask], self.pairs[mask], self.seconds[mask])


class SortedGroups(NamedTuple):
    """Values grouped by key, and ascending within each group."""

    keys: Int64Array
    offsets: Int64Array
    values: Float64Array

    @classmethod
    def from_values(cls, keys: np.ndarray, values: Float64Array) -> Self:
        distinct, groups = compact_codes(keys)
        # NumPy's stable sort is a radix sort for keys of up to 16 bits.
        narrow_groups = groups.astype(np.min_scalar_type(len(distinct)))
        grouped = values[np.argsort(narrow_groups, kind="stable")]
        offsets = compute_offsets(np.bincount(groups))
        for start, stop in pairwise(offsets.tolist()):
            grouped[start:stop].sort()
        return cls(distinct.astype(np.int64), offsets, grouped)

    @property
    def sizes(self) -> Int64Array:
        return np.diff(self.offsets)

    def get_quantiles(self, fraction: float) -> Float64Array:
        ranks = (fraction * (self.sizes - 1)).astype(np.int64)
        return self.values.take(self.offsets[:-1] + ranks)


@dataclass(frozen=True, eq=False)
class DurationProfile:
    """The distribution of seconds between each pair of consecutive symbols."""

    pairs: Int64Array  # Ascending, encoded as in `TimedSteps`.
    step_counts: Int64Array
    totals: Float64Array
    medians: Float64Array
    upper_deciles: Float64Array
    second_maxima: Float64Array
    maxima: Float64Array
    resolution: float  # The clock's tick, which is added to every duration so that ratios exist.

    @classmethod
    def fit(cls, steps: TimedSteps) -> Self:
        groups = SortedGroups.from_values(steps.pairs, steps.seconds)
        starts, stops = groups.offsets[:-1], groups.offsets[1:]
        return cls(
            groups.keys,
            groups.sizes,
            np.add.reduceat(groups.values, starts),
            groups.get_quantiles(0.5),
            groups.get_quantiles(0.9),
            groups.values[np.maximum(stops - 2, starts)],
            groups.get_quantiles(1),
            _estimate_resolution(steps.seconds),
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        seconds = self.totals, self.medians, self.upper_deciles, self.second_maxima, self.maxima
        return {
            "duration_pairs": self.pairs,
            "duration_step_counts": self.step_counts,
            "duration_seconds": np.stack(seconds),
            "duration_resolution": np.array([self.resolution]),
        }

    @classmethod
    def restore(cls, stored: ModelState, symbol_count: int) -> Self:
        pairs = stored.get_array(
            "duration_pairs", np.int64, (None,), minimum=0, below=symbol_count**2
        )
        check_integrity((np.diff(pairs) > 0).all(), "its durations are not sorted")
        step_counts = stored.get_array("duration_step_counts", np.int64, pairs.shape, minimum=1)
        totals, medians, upper_deciles, second_maxima, maxima = stored.get_array(
            "duration_seconds", np.float64, (5, len(pairs)), minimum=0
        )
        resolution = stored.get_array(
            "duration_resolution", np.float64, (1,), minimum=_MIN_RESOLUTION_SECONDS
        ).item()
        return cls(
            pairs, step_counts, totals, medians, upper_deciles, second_maxima, maxima, resolution
        )

    def compare_with_fences(self, steps: TimedSteps) -> Float64Array:
        """Return the ratio of each duration to a limit that up to 10% of outliers do not affect."""
        fences = self._fences[find_indices(self.pairs, steps.pairs)]
        return (steps.seconds + self.resolution) / fences

    def score_steps(self, steps: TimedSteps, *, leave_one_out: bool) -> Float64Array:
        """Return the ratio of each duration to the larger of its fence and its training maximum."""
        indices = find_indices(self.pairs, steps.pairs)
        maxima = np.append(self.maxima, 0)[indices]
        if leave_one_out:
            second_maxima = np.append(self.second_maxima, 0)[indices]
            maxima = np.where(steps.seconds == maxima, second_maxima, maxima)
        limits = np.maximum(self._fences[indices], maxima + self.resolution)
        return np.asarray((steps.seconds + self.resolution) / limits)

    @cached_property
    def _fences(self) -> Float64Array:
        """For log-normal durations, a fence is at least 3.8 standard deviations above the mean."""
        upper_deciles = self.upper_deciles + self.resolution
        spreads = upper_deciles / (self.medians + self.resolution)
        fences = upper_deciles * np.maximum(spreads**2, _MIN_FENCE_RATIO)
        return np.append(np.where(self.step_counts < _MIN_STEP_COUNT, np.inf, fences), np.inf)


def _estimate_resolution(seconds: Float64Array) -> float:
    """Return the shortest positive duration if all others are its multiples."""
    tick = float(seconds.min(where=seconds > 0, initial=np.inf))
    if tick == np.inf:
        return 1.0
    is_tick = tick > _MIN_RESOLUTION_SECONDS and np.allclose(
        np.rint(seconds / tick) * tick, seconds
    )
    return tick if is_tick else _MIN_RESOLUTION_SECONDS


def compute_transition_medians(
    cells: np.ndarray, seconds: Float64Array, table_shape: tuple[int, ...]
) -> Float64Array:
    """Return [state, symbol]: the median of the `seconds` in each cell of a padded table."""
    groups = SortedGroups.from_values(cells, seconds)
    medians = np.full(table_shape, NO_DURATION)
    medians[np.divmod(groups.keys, table_shape[1] + 2)] = groups.get_quantiles(0.5)
    return medians
