"""The distribution of each symbol's count per trace, and three anomaly scores derived from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from syntagma.automata.algorithms.occurrences import Occurrences, find_indices, find_row_maxima
from syntagma.core.arrays import BoolArray, Float64Array, Int64Array
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import UNKNOWN_CODE

# A symbol is regular if this fraction of the traces that contain it have its modal count.
_REGULAR_FRACTION = 0.9
_COUNT_RADIX = 1 << 32


class SymbolScores(NamedTuple):
    """Per trace: an anomaly score, and the symbol that is responsible for it."""

    scores: Float64Array
    symbols: Int64Array
    counts: Int64Array  # 0 if the symbol is absent.
    positions: Int64Array  # Of its first occurrence.

    @classmethod
    def from_entries(cls, occurrences: Occurrences, entry_scores: Float64Array) -> Self:
        scores, entries = find_row_maxima(entry_scores, occurrences.offsets)
        return cls(
            scores,
            np.append(occurrences.features, UNKNOWN_CODE)[entries],
            np.append(occurrences.counts, 0)[entries],
            np.append(occurrences.positions, 0)[entries],
        )


class SymbolStatistics(NamedTuple):
    """Arrays by symbol code. An extra last element describes every unknown symbol."""

    supports: Int64Array  # The number of traces that contain the symbol.
    modes: Int64Array
    mode_supports: Int64Array
    medians: Int64Array
    maxima: Int64Array
    held_out_maxima: Int64Array  # Without one trace that has the maximum.

    @property
    def is_regular(self) -> BoolArray:
        return (self.mode_supports >= _REGULAR_FRACTION * self.supports) & (self.supports > 0)


@dataclass(frozen=True, eq=False)
class CountProfile:
    """A sparse histogram. In scores, a feature from `symbol_count` on is an unknown symbol."""

    trace_count: int
    symbol_count: int
    keys: Int64Array  # Ascending: symbol * _COUNT_RADIX + count.
    supports: Int64Array  # The number of traces with exactly that count of the symbol.

    @classmethod
    def fit(cls, occurrences: Occurrences, weights: Int64Array, symbol_count: int) -> Self:
        keys, indices = np.unique(_encode_keys(occurrences), return_inverse=True)
        supports = np.bincount(indices, weights[occurrences.rows]).astype(np.int64)
        return cls(int(weights.sum()), symbol_count, keys[supports > 0], supports[supports > 0])

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"profile_keys": self.keys, "profile_supports": self.supports}

    @classmethod
    def restore(cls, stored: ModelState, trace_count: int, symbol_count: int) -> Self:
        key_limit = symbol_count * _COUNT_RADIX
        keys = stored.get_array("profile_keys", np.int64, (None,), minimum=1, below=key_limit)
        supports = stored.get_array(
            "profile_supports", np.int64, keys.shape, minimum=1, below=trace_count + 1
        )
        check_integrity((np.diff(keys) > 0).all(), "its count profile is not sorted")
        max_support = np.bincount(keys // _COUNT_RADIX, supports).max(initial=0)
        check_integrity(max_support <= trace_count, "its count profile has extra traces")
        return cls(trace_count, symbol_count, keys, supports)

    @cached_property
    def statistics(self) -> SymbolStatistics:
        symbols, counts = np.divmod(self.keys, _COUNT_RADIX)
        offsets = np.searchsorted(symbols, np.arange(self.symbol_count + 2))
        supports = np.diff(self._cumulative_supports[offsets])
        _, modal = find_row_maxima(self.supports.astype(np.float64), offsets)
        middles = self._cumulative_supports[offsets[:-1]] + (supports + 1) // 2
        median = np.where(supports > 0, np.searchsorted(self._cumulative_supports, middles) - 1, -1)
        last = np.where(supports > 0, offsets[1:] - 1, -1)
        counts, entry_supports = np.append(counts, 0), np.append(self.supports, 0)
        held_out = np.where(supports > 1, last - (entry_supports[last] == 1), -1)
        return SymbolStatistics(
            supports,
            counts[modal],
            entry_supports[modal],
            counts[median],
            counts[last],
            counts[held_out],
        )

    def count_at_least(self, symbols: np.ndarray, counts: np.ndarray | int) -> Int64Array:
        """Return the number of traces in which each symbol occurs at least `counts` times."""
        first_keys = symbols.astype(np.int64) * _COUNT_RADIX
        starts, stops = (np.searchsorted(self.keys, first_keys + n) for n in (counts, _COUNT_RADIX))
        return self._cumulative_supports[stops] - self._cumulative_supports[starts]

    def score_presence(
        self, occurrences: Occurrences, *, leave_one_out: bool, is_open: bool
    ) -> SymbolScores:
        """Score minus the support of the rarest presence or absence, plus one per unseen symbol."""
        supports = self.statistics.supports[self._clip_symbols(occurrences)] - leave_one_out
        present = SymbolScores.from_entries(occurrences, -supports.astype(np.float64))
        present = present._replace(scores=present.scores + occurrences.sum_by_row(supports <= 0))
        if is_open:
            return present
        symbols = self._find_most_frequent_absent(occurrences)
        scores = self.statistics.supports[symbols] + leave_one_out - float(self.trace_count)
        is_absence = (scores > present.scores) & (symbols < self.symbol_count)
        return SymbolScores(
            np.where(is_absence, scores, present.scores),
            np.where(is_absence, symbols, present.symbols),
            present.counts * ~is_absence,
            present.positions,
        )

    def score_counts(
        self, occurrences: Occurrences, *, leave_one_out: bool, is_open: bool
    ) -> SymbolScores:
        """Score minus the support of the rarest count, other than the mode, of a regular symbol."""
        statistics, symbols = self.statistics, self._clip_symbols(occurrences)
        excess = occurrences.counts - statistics.modes[symbols]
        is_deviant = statistics.is_regular[symbols] & (excess > 0 if is_open else excess != 0)
        if is_open:
            supports = self.count_at_least(symbols[is_deviant], occurrences.counts[is_deviant])
        else:
            entries = find_indices(self.keys, _encode_keys(occurrences)[is_deviant])
            supports = np.append(self.supports, 0)[entries]
        scores = np.full(len(symbols), -np.inf)
        scores[is_deviant] = leave_one_out - supports
        return SymbolScores.from_entries(occurrences, scores)

    def score_repetition(self, occurrences: Occurrences, *, leave_one_out: bool) -> SymbolScores:
        """Score the largest ratio of a count to its training maximum."""
        statistics, symbols = self.statistics, self._clip_symbols(occurrences)
        maxima = statistics.maxima[symbols]
        if leave_one_out:
            is_maximum = occurrences.counts == maxima
            maxima = np.where(is_maximum, statistics.held_out_maxima[symbols], maxima)
        ratios = (maxima > 0) * occurrences.counts / maxima.clip(1)
        return SymbolScores.from_entries(occurrences, ratios)

    @cached_property
    def _cumulative_supports(self) -> Int64Array:
        return compute_offsets(self.supports)

    def _clip_symbols(self, occurrences: Occurrences) -> np.ndarray:
        return occurrences.features.clip(max=self.symbol_count)

    def _find_most_frequent_absent(self, occurrences: Occurrences) -> Int64Array:
        """With symbols ranked by support, this is the lowest rank that a row does not contain."""
        ranking = np.argsort(-self.statistics.supports, kind="stable")
        ranks = np.argsort(ranking)[self._clip_symbols(occurrences)]
        row_bases = occurrences.rows * len(ranking)
        sorted_ranks = np.sort(row_bases + ranks) - row_bases
        indices_in_row = np.arange(len(ranks)) - occurrences.offsets[occurrences.rows]
        is_leading = (sorted_ranks == indices_in_row) & (sorted_ranks < self.symbol_count)
        return ranking[occurrences.sum_by_row(is_leading).astype(np.int64)]


def _encode_keys(occurrences: Occurrences) -> Int64Array:
    return occurrences.features.astype(np.int64) * _COUNT_RADIX + occurrences.counts
