"""Compares two logs by the number of traces that contain each pattern.

The steps of one trace are dependent, so the unit of observation is the trace. Each pattern gets
Fisher's exact test, with a Bonferroni correction for the patterns that are frequent enough to be
significant (Tarone 1990).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from syntagma.automata.algorithms.count_profile import CountProfile
from syntagma.automata.algorithms.equivalence import Difference
from syntagma.automata.algorithms.occurrences import Occurrences, encode_ngrams
from syntagma.automata.automaton import END_MARKER, Steps
from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.io.sequence_files import quote_symbol
from syntagma.core.model_state import ModelState
from syntagma.core.results import format_cell
from syntagma.core.symbols import Vocabulary

MAX_NGRAMS = 200_000
_SIGNIFICANCE_LEVEL = 0.05
_ORDERS = (2, 3)
_MIN_COUNTS = (1, 2, 3, 4, 6, 8, 12, *(2**exponent for exponent in range(4, 21)))
# The exact p-value is slow to compute, and exceeds the level below this G statistic.
_MIN_G_STATISTIC = 3


class Pattern(NamedTuple):
    """Consecutive symbols that occur at least `min_count` times. `None` is the start or the end."""

    symbols: tuple[str | None, ...]
    min_count: int = 1

    def __str__(self) -> str:
        tokens = [
            (END_MARKER if index else "<start>") if symbol is None else quote_symbol(symbol)
            for index, symbol in enumerate(self.symbols)
        ]
        return " ".join(tokens) + f", {self.min_count:,} times or more" * (self.min_count > 1)


class NgramSupports(NamedTuple):
    """The number of traces that contain each n-gram of one order."""

    ngrams: Int32Array
    supports: Int64Array

    @classmethod
    def fit(cls, steps: Steps, weights: Int64Array, symbol_count: int) -> dict[int, Self]:
        """Return the supports by order, except for an order with over `MAX_NGRAMS` n-grams."""
        result = {}
        for order in _ORDERS:
            ngrams, indices = encode_ngrams(steps.codes, symbol_count, order)
            if len(ngrams) > MAX_NGRAMS:
                break
            occurrences = Occurrences.from_codes(indices, np.append(steps.starts, len(indices)))
            # Padding in the middle would only repeat a shorter n-gram.
            is_new = (ngrams[:, 1:-1] != symbol_count).all(axis=1)
            supports = occurrences.count_traces(weights, len(ngrams))
            result[order] = cls(ngrams[is_new], supports[is_new])
        return result

    def to_arrays(self) -> dict[str, np.ndarray]:
        order = self.ngrams.shape[1]
        return {f"ngrams_{order}": self.ngrams, f"ngram_supports_{order}": self.supports}

    @classmethod
    def restore(cls, stored: ModelState, trace_count: int, symbol_count: int) -> dict[int, Self]:
        result = {}
        for order in (order for order in _ORDERS if f"ngrams_{order}" in stored.arrays):
            ngrams = stored.get_array(
                f"ngrams_{order}", np.int32, (None, order), minimum=0, below=symbol_count + 1
            )
            supports = stored.get_array(
                f"ngram_supports_{order}",
                np.int64,
                (len(ngrams),),
                minimum=1,
                below=trace_count + 1,
            )
            result[order] = cls(ngrams, supports)
        return result


class LogStatistics(NamedTuple):
    symbols: Vocabulary
    counts: CountProfile
    ngrams: dict[int, NgramSupports]

    def count_patterns(self, orders: set[int]) -> dict[Pattern, int]:
        names: list[str | None] = [*map(str, self.symbols), None]
        result = {}
        for min_count in _MIN_COUNTS:
            supports = self.counts.count_at_least(np.arange(len(self.symbols)), min_count)
            for code in np.flatnonzero(supports).tolist():
                result[Pattern((names[code],), min_count)] = int(supports[code])
        for ngrams, supports in map(self.ngrams.__getitem__, orders):
            for codes, support in zip(ngrams.tolist(), supports.tolist(), strict=True):
                result[Pattern(tuple(names[code] for code in codes))] = support
        return result


class PatternDifference(NamedTuple):
    """The fraction of each log's traces that contain a pattern, and the corrected p-value."""

    pattern: Pattern
    first: float
    second: float
    p_value: float


@dataclass(frozen=True)
class RankedDifference(Difference):
    """The significant differences. The inherited attributes describe the most significant one."""

    ranking: list[PatternDifference] = field(default_factory=list)

    @classmethod
    def from_ranking(cls, ranking: list[PatternDifference]) -> Self:
        if not ranking:
            return cls()
        pattern, first, second, _ = ranking[0]
        symbols = [symbol for symbol in pattern.symbols if symbol is not None]
        return cls([*symbols], first, second, "fraction of traces", ranking)

    def format_lines(self) -> Iterator[str]:
        if not self.ranking:
            yield from super().format_lines()
        for pattern, first, second, p_value in self.ranking:
            yield f"{format_cell(str(pattern))}\t{first:.2%}\t{second:.2%}\tp={p_value:.2g}"

    def to_records(self) -> Iterator[dict[str, object]]:
        if not self.ranking:
            yield from super().to_records()
        for entry in self.ranking:
            yield {"equivalent": False, **entry._asdict(), "pattern": str(entry.pattern)}


def rank_differences(first: LogStatistics, second: LogStatistics) -> RankedDifference:
    orders = first.ngrams.keys() & second.ngrams.keys()
    counters = first.count_patterns(orders), second.count_patterns(orders)
    patterns = sorted(counters[0].keys() | counters[1].keys(), key=str)
    supports = np.array([[counter.get(pattern, 0) for pattern in patterns] for counter in counters])
    sizes = np.array([[first.counts.trace_count], [second.counts.trace_count]])
    statistics = _compute_g_statistics(supports, sizes)
    p_values = _compute_p_values(supports, sizes, statistics)
    fractions = supports / sizes

    ranking = []
    covered: set[tuple[tuple[str | None, ...], bool]] = set()
    significant = np.flatnonzero(p_values <= _SIGNIFICANCE_LEVEL).tolist()
    for index in sorted(
        significant, key=lambda i: (p_values[i], -statistics[i], len(patterns[i].symbols))
    ):
        # A pattern adds nothing if a part of it changed more clearly, in the same direction.
        symbols, has_risen = patterns[index].symbols, fractions[0, index] < fractions[1, index]
        parts = (symbols, symbols[1:], symbols[:-1])
        if not any((part, has_risen) in covered for part in parts):
            values = (*fractions[:, index].tolist(), float(p_values[index]))
            ranking.append(PatternDifference(patterns[index], *values))
        covered.add((symbols, has_risen))
    return RankedDifference.from_ranking(ranking)


def can_be_significant(first: LogStatistics, second: LogStatistics) -> bool:
    sizes = first.counts.trace_count, second.counts.trace_count
    return min(sizes) >= _compute_min_support(*sizes)


def _compute_min_support(*sizes: int) -> float:
    """Return how many traces are significant if all of them fall into the smaller log."""
    return math.log(2 / _SIGNIFICANCE_LEVEL) / math.log(sum(sizes) / min(sizes))


def _compute_g_statistics(supports: Int64Array, sizes: Int64Array) -> Float64Array:
    observed = np.stack([supports, sizes - supports])
    expected = observed.sum(axis=1, keepdims=True) * sizes / sizes.sum()
    ratios = observed.clip(1) / expected.clip(1e-9)
    return np.asarray(2 * (observed * np.log(ratios)).sum(axis=(0, 1)))


def _compute_p_values(
    supports: Int64Array, sizes: Int64Array, statistics: Float64Array
) -> Float64Array:
    from scipy.stats import hypergeom

    total, totals = sizes.sum(), supports.sum(axis=0)
    is_testable = np.minimum(totals, total - totals) >= _compute_min_support(*sizes.ravel())
    selected = is_testable & (statistics > _MIN_G_STATISTIC)
    tails = hypergeom.cdf(supports[:, selected], total, totals[selected], sizes)
    p_values = np.ones(len(totals))
    p_values[selected] = 2 * tails.min(axis=0) * np.count_nonzero(is_testable)
    return p_values
