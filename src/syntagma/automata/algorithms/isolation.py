"""Finds the outliers of an unlabelled log, without a contamination rate.

Each stage scores the remaining variants on one family of features, and removes those above a gap
in the scores. Removing coarse outliers first keeps them from masking finer ones.
"""

from typing import NamedTuple

import numpy as np

from syntagma.automata.algorithms.count_profile import CountProfile
from syntagma.automata.algorithms.occurrences import Occurrences, find_row_maxima
from syntagma.core.arrays import BoolArray, Float64Array, Int64Array

MIN_ODDS = 12
# A gap holds this many times fewer traces than there are above it.
_GAP_RATIO = 5


class Gap(NamedTuple):
    """The conditions on a cut t, below which few traces may score in [t / width, t)."""

    min_score: float
    max_fraction: float  # Of the traces that score t or more.
    width: float = 2


_SYMBOL_GAP = Gap(MIN_ODDS, 0.35)
# Concurrency gives a long tail of rare bigrams, so they need stronger evidence.
_BIGRAM_GAP = Gap(100, 0.05, width=4)


def isolate_variants(
    symbols: Occurrences, bigrams: Occurrences, weights: Int64Array, symbol_count: int
) -> BoolArray:
    """Return whether each variant is an outlier."""
    weights = _remove_outliers(_sum_minority_odds(symbols, weights), weights)

    statistics = CountProfile.fit(symbols, weights, symbol_count).statistics
    is_deviant = statistics.is_regular[symbols.features]
    is_deviant &= symbols.counts != statistics.modes[symbols.features]
    odds = weights.sum() / (statistics.supports - statistics.mode_supports).clip(1) - 1
    weights = _remove_outliers(symbols.sum_by_row(is_deviant * odds[symbols.features]), weights)

    medians = CountProfile.fit(symbols, weights, symbol_count).statistics.medians
    ratios, _ = find_row_maxima(symbols.counts / medians[symbols.features].clip(1), symbols.offsets)
    weights = _remove_outliers(ratios, weights)

    scores = _sum_minority_odds(bigrams, weights)
    return np.asarray(_remove_outliers(scores, weights, _BIGRAM_GAP) == 0)


def find_cut(scores: Float64Array, weights: Int64Array, gap: Gap) -> float:
    """Return the lowest score above a gap, or infinity."""
    is_relevant = (scores >= gap.min_score / gap.width) & (weights > 0)
    cuts, indices = np.unique(scores[is_relevant], return_inverse=True)
    tails = np.bincount(indices, weights[is_relevant])[::-1].cumsum()[::-1]
    gap_weights = tails[np.searchsorted(cuts, cuts / gap.width)] - tails
    is_valid = (cuts >= gap.min_score) & (tails <= gap.max_fraction * weights.sum())
    return float(cuts[is_valid & (_GAP_RATIO * gap_weights <= tails)].min(initial=np.inf))


def _remove_outliers(
    scores: Float64Array, weights: Int64Array, gap: Gap = _SYMBOL_GAP
) -> Int64Array:
    return np.where(scores >= find_cut(scores, weights, gap), 0, weights)


def _sum_minority_odds(occurrences: Occurrences, weights: Int64Array) -> Float64Array:
    """Sum the odds against each presence or absence on which a variant is in the minority."""
    present = occurrences.count_traces(weights, 0)
    absent = weights.sum() - present
    present_odds = (present < absent) * absent / present.clip(1)
    absent_odds = (absent < present) * (absent > 0) * present / absent.clip(1)
    differences = (present_odds - absent_odds)[occurrences.features]
    return np.asarray((absent_odds.sum() + occurrences.sum_by_row(differences)).round(6))
