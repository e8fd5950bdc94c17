"""Probabilities from scores: temperature scaling (Guo et al. 2017) and Platt's sigmoid (1999)."""

import numpy as np

from syntagma.core.arrays import BoolArray, Float64Array
from syntagma.core.linalg import log_softmax

# The slope without held-out scores. Its lower bound preserves the order of the classes.
DEFAULT_SLOPE, _MIN_SLOPE, _MAX_SLOPE = 2.0, 0.01, 50.0


def compute_log_probabilities(logits: np.ndarray, is_multilabel: bool) -> Float64Array:
    """Apply a sigmoid to each logit or, for exclusive classes, a softmax to each row."""
    if is_multilabel:
        return np.asarray(-np.logaddexp(0, -logits.astype(np.float64)))
    return log_softmax(logits)


def fit_calibration(
    scores: np.ndarray, indicators: BoolArray, is_multilabel: bool
) -> tuple[float, float]:
    """Return the slope and offset that turn held-out `scores` into the most likely logits."""
    from scipy.optimize import minimize

    # Platt's smoothed targets keep the slope finite when no held-out record is wrong.
    error_rate = 1 / (len(scores) + 2)
    alternative_count = 1 if is_multilabel else scores.shape[1] - 1
    targets = np.where(indicators, 1 - error_rate, error_rate / alternative_count)

    def compute_loss(parameters: Float64Array) -> tuple[float, list[float]]:
        logits = parameters[0] * scores + parameters[1]
        log_probabilities = compute_log_probabilities(logits, is_multilabel)
        likelihoods = targets * log_probabilities
        if is_multilabel:
            likelihoods += (1 - targets) * (log_probabilities - logits)
        residuals = np.exp(log_probabilities) - targets
        return -likelihoods.sum(), [(residuals * scores).sum(), residuals.sum()]

    bounds = [(_MIN_SLOPE, _MAX_SLOPE), (-_MAX_SLOPE, _MAX_SLOPE) if is_multilabel else (0, 0)]
    result = minimize(compute_loss, [DEFAULT_SLOPE, 0], jac=True, bounds=bounds, tol=1e-6)
    return float(result.x[0]), float(result.x[1])
