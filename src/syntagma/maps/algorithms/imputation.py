"""Imputation from the cells that are nearest to a row over the columns that it has."""

import numpy as np

from syntagma.core.arrays import Float32Array, Float64Array, Int64Array
from syntagma.maps.algorithms.bmu_search import Points

# The variance of a cell's Gaussian is this fraction of the row's squared distance to its BMU, plus
# a floor for a row that coincides with its BMU.
_VARIANCE_FRACTION = 0.1
_MIN_VARIANCE = 0.05


def estimate_features(points: Points, weights: Float32Array, hits: Int64Array) -> Float64Array:
    """Return each row's posterior mean of `weights`, with the cells as a Gaussian mixture.

    The hits are the prior, so a row without values gets the mean of all cells.
    """
    weights, log_priors = weights[hits > 0], np.log(hits[hits > 0], dtype=np.float32)
    features = points.matrix[:, : points.feature_count]
    squared_norms = np.einsum("ij,ij->i", features, features)[:, None]
    estimates = np.empty(features.shape)
    start = 0
    for scores in points.iterate_scores(points.build_score_matrix(weights)):
        rows = slice(start, start := start + len(scores))
        best_scores = scores.min(axis=1, keepdims=True)
        variances = _MIN_VARIANCE + _VARIANCE_FRACTION * (best_scores + squared_norms[rows]).clip(0)
        # The lower bound avoids subnormal numbers, which are slow.
        posteriors = np.exp(((best_scores - scores) / (2 * variances)).clip(-60) + log_priors)
        estimates[rows] = posteriors @ weights / posteriors.sum(axis=1, keepdims=True)
    return estimates
