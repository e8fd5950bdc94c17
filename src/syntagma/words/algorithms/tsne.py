"""A 2D layout of word vectors by t-SNE (van der Maaten and Hinton 2008) on rank affinities."""

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.linalg import limit_blas_threads

_ITERATIONS = 400
_NEIGHBOUR_COUNT = 8
_EARLY_EXAGGERATION = 4
_MOMENTUM = 0.8


def compute_layout(vectors: Float64Array) -> Float64Array:
    """Embed unit vectors in the plane, starting from their principal components."""
    with limit_blas_threads():
        components = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)[0]
        points = np.pad(components, ((0, 0), (0, 2)))[:, :2]
        affinities, velocity = _compute_affinities(vectors), np.zeros_like(points)
        for iteration in range(_ITERATIONS):
            squares = np.square(points).sum(axis=1)
            student_t = 1 / (1 + squares + squares[:, None] - 2 * points @ points.T)
            exaggeration = _EARLY_EXAGGERATION if iteration < _ITERATIONS // 4 else 1
            forces = (exaggeration * affinities - student_t / student_t.sum()) * student_t
            descent = forces @ points - forces.sum(axis=1)[:, None] * points
            velocity = _MOMENTUM * velocity + len(points) / 4 * descent
            points = points + velocity
    # Adding the quantiles evens out the density, so that fewer labels overlap.
    quantiles = np.argsort(np.argsort(points, axis=0), axis=0) / len(points)
    return np.asarray(quantiles + points / (np.ptp(points, axis=0) + 1e-9))


def _compute_affinities(vectors: Float64Array) -> Float64Array:
    by_similarity = np.argsort(-vectors @ vectors.T, axis=1, kind="stable")
    ranks = np.argsort(by_similarity, axis=1)
    weights = np.where((ranks > 0) & (ranks <= _NEIGHBOUR_COUNT), 1 / np.sqrt(ranks + 1), 0)
    return np.asarray((weights + weights.T) / (2 * weights.sum() or 1))
