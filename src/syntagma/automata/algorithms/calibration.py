"""Thresholds for several anomaly tests that share one false alarm rate.

This is conformal calibration with a weighted minimum p-value: each test ranks the leave-one-out
scores of the training traces, and the traces with the lowest weighted ranks use up the rate.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array

# The number of alarms beyond a test's tolerance that is attributed to sampling noise.
_SLACK = 2
_EPSILON = 1e-9


class AnomalyTest(NamedTuple):
    """How one score is thresholded."""

    weight: float  # Its relative part of the false alarm rate.
    floor: float  # No score up to this raises an alarm.
    # Every score above this raises an alarm, unless the alarms then exceed `tolerance` times the
    # rate. Otherwise one outlier in a small training set would mask all others.
    ceiling: float = math.inf
    tolerance: float = 1
    # It uses the rate only up to this many standard deviations below the expected alarm count.
    margin: float = 0


def calibrate_thresholds(
    tests: Sequence[AnomalyTest], scores: Float64Array, false_alarm_rate: float
) -> Float64Array:
    """Return a threshold per test, given leave-one-out `scores[test, trace]`."""
    trace_count = scores.shape[1]
    budget = false_alarm_rate * (trace_count + 1)
    priorities = np.full(scores.shape, np.inf)
    is_flagged = np.zeros(trace_count, bool)
    for test, test_scores, test_priorities in zip(tests, scores, priorities, strict=True):
        # Lower scores cannot be within the budget, so they need no rank.
        rank_limit = max(0, trace_count - int(budget) - 2)
        cutoff = np.partition(test_scores, rank_limit)[rank_limit]
        is_candidate = test_scores > max(test.floor, cutoff)
        candidates = test_scores[is_candidate]
        ranks = len(candidates) - np.searchsorted(np.sort(candidates), candidates)
        test_priorities[is_candidate] = ranks / test.weight
        is_extreme = test_scores > test.ceiling
        if np.count_nonzero(is_flagged | is_extreme) <= _SLACK + test.tolerance * budget:
            test_priorities[is_extreme] = 0
            is_flagged |= is_extreme
    trace_priorities = np.sort(priorities.min(axis=0))
    thresholds = []
    for test, test_scores, test_priorities in zip(tests, scores, priorities, strict=True):
        # A new trace exceeds the highest unflagged score as often as one more training trace would.
        flagged_count = budget - 1 - test.margin * math.sqrt(budget)
        limit = max(trace_priorities[int(np.clip(flagged_count, 0, trace_count - 1))], _EPSILON)
        thresholds.append(test_scores[test_priorities >= limit].max(initial=test.floor))
    return np.array([threshold + _EPSILON for threshold in thresholds])
