"""Smoothed rule probabilities, as logarithms, because a product over many children underflows."""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array
from syntagma.ngrams.algorithms.smoothing import Estimate, smooth_counts


class LogEstimate(NamedTuple):
    """The logarithms of an `Estimate`."""

    probabilities: Float64Array
    left_out: Float64Array

    def take(self, indices: np.ndarray) -> LogEstimate:
        return LogEstimate(self.probabilities[indices], self.left_out[indices])


class LogProbabilityTable(NamedTuple):
    """Log probabilities of rules, NaN if not counted, and log back-off weights of states.

    Each array ends in an entry for `UNKNOWN_CODE`.
    """

    rule_log_probs: Float64Array
    backoff_weights: Float64Array

    @classmethod
    def fit(
        cls,
        smoothing: str,
        counts: np.ndarray,
        states: Int32Array,
        state_count: int,
        backoff: LogEstimate,
    ) -> tuple[LogProbabilityTable, LogEstimate]:
        # A back-off probability of 1 means that the state is a complete subtree with one rule.
        observed = np.flatnonzero((counts > 0) & (backoff.probabilities < 0))
        backoff_estimate = Estimate(*map(np.exp, backoff.take(observed)))
        estimate, weights = smooth_counts(
            smoothing, counts[observed], states[observed], state_count, backoff_estimate
        )
        log_probs = LogEstimate(*(values + weights[states] for values in backoff))
        for target, values in zip(log_probs, estimate, strict=True):
            target[observed] = np.log(np.maximum(values, np.finfo(float).tiny))
        rule_log_probs = np.full(len(counts) + 1, np.nan)
        rule_log_probs[observed] = log_probs.probabilities[observed]
        return cls(rule_log_probs, np.append(weights, 0)), log_probs

    def lookup(
        self, rules: Int32Array, states: np.ndarray, backoff: Float64Array | float
    ) -> Float64Array:
        log_probs = self.rule_log_probs[rules]
        return np.where(np.isnan(log_probs), self.backoff_weights[states] + backoff, log_probs)
