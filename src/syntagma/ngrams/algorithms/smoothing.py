"""Smoothing of conditional counts, for n-grams and tree grammars.

Implements modified Kneser-Ney (Chen and Goodman 1998), Jelinek-Mercer interpolation (1980), Katz
back-off with Good-Turing discounts (1987), absolute and linear discounting (Ney, Essen and Kneser
1994), PPM escape method C (Moffat 1990) and a Dirichlet prior (MacKay and Peto 1995).

Each method retains part of every count and reserves an escape count per context. The escape mass
follows the lower-order distribution: over all events (interpolation), or over the unseen events
only (back-off).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array

_KATZ_CUTOFF = 5
_KNESER_NEY_FALLBACK = np.array([0, 0.5, 1, 1.5])
_MIN_DISCOUNT = 0.01
_PRIOR_WEIGHTS = 4.0 ** np.arange(-3, 7)
_EM_ITERATIONS = 12
_MIN_PROBABILITY = 1e-300
# The rounding error of one minus a sum of probabilities.
_TOLERANCE = 1e-12


class Estimate(NamedTuple):
    """The probability of each entry, and its leave-one-out probability.

    Methods fit their weights to the leave-one-out estimate. The weights thus depend on the counts
    alone, and merging models equals learning from all their data.
    """

    probabilities: Float64Array
    leave_one_out: Float64Array


class CountTable(NamedTuple):
    """One entry per observed (context, event) pair, with its lower-order estimate."""

    counts: Float64Array
    contexts: Int64Array
    totals: Float64Array
    lower: Estimate

    def sum_by_context(self, values: Float64Array | None = None) -> Float64Array:
        return np.bincount(self.contexts, values, len(self.totals)).astype(np.float64, copy=False)

    def compute_count_frequencies(self, max_count: int) -> Int64Array:
        capped = np.minimum(self.counts, max_count + 1).astype(np.int64)
        return np.bincount(capped, minlength=max_count + 2)


class DiscountedCounts(NamedTuple):
    """The retained count of each entry and the escape count of each context."""

    retained: Float64Array
    escapes: Float64Array
    left_out: Float64Array | None = None


def smooth_counts(
    method: str, counts: np.ndarray, contexts: Int32Array, context_count: int, lower: Estimate
) -> tuple[Estimate, Float64Array]:
    """Return the estimate of each entry and the log back-off weight of each context.

    `counts` must be positive. An event unseen in a context has its lower-order probability times
    the context's weight.
    """
    counts, context_ids = counts.astype(np.float64), contexts.astype(np.int64)
    totals = np.bincount(context_ids, counts, context_count).astype(np.float64, copy=False)
    table = CountTable(counts, context_ids, totals, lower)
    discount, interpolates = _METHODS[method]
    retained, escapes, left_out = discount(table)
    escapes = np.where(table.totals > 0, escapes, 1)
    denominators = table.sum_by_context(retained) + escapes
    weights, probabilities = escapes / denominators, retained / denominators[context_ids]
    if interpolates:
        probabilities += weights[context_ids] * lower.probabilities
    else:
        # A context that has observed every event cannot back off, so it interpolates.
        unseen_mass = 1 - table.sum_by_context(lower.probabilities)
        probabilities += (weights * (unseen_mass < _TOLERANCE))[context_ids] * lower.probabilities
        weights /= np.where(unseen_mass < _TOLERANCE, 1, unseen_mass)
    with np.errstate(divide="ignore"):
        log_weights = np.log(weights)
    return Estimate(probabilities, probabilities if left_out is None else left_out), log_weights


def _retain_all(table: CountTable) -> DiscountedCounts:
    return DiscountedCounts(table.counts, np.zeros(len(table.totals)))


def _discount_ppm(table: CountTable) -> DiscountedCounts:
    """Apply escape method C. Backing off to unseen events only is PPM's exclusion."""
    return DiscountedCounts(table.counts, table.sum_by_context())


def _discount_linear(table: CountTable) -> DiscountedCounts:
    escape_fraction = max(table.compute_count_frequencies(1)[1], 1) / (table.counts.sum() + 1)
    return DiscountedCounts(table.counts * (1 - escape_fraction), table.totals * escape_fraction)


def _discount_absolute(table: CountTable) -> DiscountedCounts:
    _, singletons, doubletons, _ = table.compute_count_frequencies(2)
    discount = singletons / (singletons + 2 * doubletons) if singletons and doubletons else 0.5
    return DiscountedCounts(table.counts - discount, table.sum_by_context() * discount)


def _discount_katz(table: CountTable) -> DiscountedCounts:
    """Apply Good-Turing discounts; a context with no discounted count escapes with count 1."""
    ratios = _compute_good_turing_ratios(table.compute_count_frequencies(_KATZ_CUTOFF + 1))
    retained = table.counts * ratios[np.minimum(table.counts, len(ratios) - 1).astype(np.int64)]
    escapes = table.sum_by_context(table.counts - retained)
    return DiscountedCounts(retained, np.where(escapes > 0, escapes, 1))


def _compute_good_turing_ratios(count_frequencies: Int64Array) -> Float64Array:
    """Return discount ratios by count, up to the highest cutoff that keeps them in (0, 1).

    The last ratio applies to all larger counts.
    """
    for max_count in range(_KATZ_CUTOFF, 1, -1):
        small_counts = np.arange(1, max_count + 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            correction = (max_count + 1) * count_frequencies[max_count + 1] / count_frequencies[1]
            good_turing = (
                (small_counts + 1)
                * count_frequencies[small_counts + 1]
                / (small_counts * count_frequencies[small_counts])
            )
            ratios = (good_turing - correction) / (1 - correction)
        if ((ratios > 0) & (ratios < 1)).all():
            return np.concatenate(([1], ratios, [1]))
    return np.ones(1)


def _discount_kneser_ney(table: CountTable) -> DiscountedCounts:
    """Apply the three modified Kneser-Ney discounts; lower orders have continuation counts."""
    count_frequencies, small_counts = table.compute_count_frequencies(4), np.arange(1, 4)
    discounts = _KNESER_NEY_FALLBACK
    if count_frequencies[1:5].all():
        scale = count_frequencies[1] / (count_frequencies[1] + 2 * count_frequencies[2])
        estimated = (
            small_counts
            - (small_counts + 1)
            * scale
            * count_frequencies[small_counts + 1]
            / count_frequencies[small_counts]
        )
        discounts = np.append(0, estimated) if estimated.min() > _MIN_DISCOUNT else discounts
    discounted = discounts[np.minimum(table.counts, 3).astype(np.int64)]
    return DiscountedCounts(table.counts - discounted, table.sum_by_context(discounted))


def _fit_jelinek_mercer(table: CountTable) -> DiscountedCounts:
    """Fit Jelinek-Mercer weights by EM, tied across contexts with similar mean counts."""
    type_counts, remaining_totals = table.sum_by_context(), table.totals[table.contexts] - 1
    relative_frequencies = (table.counts - 1) / np.maximum(remaining_totals, 1)
    lower = np.maximum(table.lower.leave_one_out, _MIN_PROBABILITY)
    buckets = _assign_buckets(remaining_totals, type_counts[table.contexts] - (table.counts == 1))
    context_buckets = _assign_buckets(table.totals, type_counts)
    bucket_count = max(buckets.max(initial=0), context_buckets.max(initial=0)) + 1
    trials = table.counts * (remaining_totals > 0)
    bucket_trials, weights = np.bincount(buckets, trials, bucket_count), np.full(bucket_count, 0.5)
    for _ in range(_EM_ITERATIONS):
        weight = weights[buckets]
        responsibilities = (
            trials
            * weight
            * relative_frequencies
            / (weight * relative_frequencies + (1 - weight) * lower)
        )
        weights = (np.bincount(buckets, responsibilities, bucket_count) + 0.5) / (bucket_trials + 1)
    weight = weights[buckets] * (remaining_totals > 0)
    escapes = table.totals * (1 / weights[context_buckets] - 1)
    return DiscountedCounts(
        table.counts, escapes, weight * relative_frequencies + (1 - weight) * lower
    )


def _assign_buckets(totals: Float64Array, distinct: Float64Array) -> Int64Array:
    mean_counts = np.maximum(totals, 1) / np.maximum(distinct, 1)
    return np.asarray(np.ceil(2 * np.log2(mean_counts)), np.int64)


def _fit_dirichlet_prior(table: CountTable) -> DiscountedCounts:
    """Add pseudo-counts proportional to the lower-order probabilities (a Dirichlet prior)."""
    remaining_totals = table.totals[table.contexts] - 1
    lower = np.maximum(table.lower.leave_one_out, _MIN_PROBABILITY)

    def estimate_left_out(weight: float) -> Float64Array:
        return (table.counts - 1 + weight * lower) / (remaining_totals + weight)

    def compute_log_likelihood(weight: float) -> float:
        return float((table.counts * np.log(estimate_left_out(weight))).sum().round(6))

    # On a tie, as when no context repeats, the weight nearest to 1 is selected.
    weights = sorted(_PRIOR_WEIGHTS, key=lambda weight: abs(np.log(weight)))
    best_weight = max(weights, key=compute_log_likelihood)
    return DiscountedCounts(
        table.counts, np.full(len(table.totals), best_weight), estimate_left_out(best_weight)
    )


# Each method's discounting function, and whether it interpolates rather than backs off.
_METHODS: dict[str, tuple[Callable[[CountTable], DiscountedCounts], bool]] = {
    "kneser-ney": (_discount_kneser_ney, True),
    "interpolation": (_fit_jelinek_mercer, True),
    "prior": (_fit_dirichlet_prior, True),
    "unsmoothed": (_retain_all, True),
    "katz": (_discount_katz, False),
    "absolute": (_discount_absolute, False),
    "linear": (_discount_linear, False),
    "ppm": (_discount_ppm, False),
}
