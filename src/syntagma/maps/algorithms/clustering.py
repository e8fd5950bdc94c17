"""The U-matrix (Ultsch and Siemon 1990) and k-means clustering of cells (Vesanto 2000)."""

import math

import numpy as np

from syntagma.core.arrays import Float32Array, Float64Array, Int64Array
from syntagma.maps.grid import Grid

_MAX_CLUSTERS = 8
_MAX_CLUSTER_FRACTION = 0.8
_SILHOUETTE_SAMPLE_SIZE = 1000


def compute_u_matrix(weights: Float32Array, grid: Grid) -> Float64Array:
    """Return each cell's mean distance in feature space to its grid neighbours."""
    first, second = grid.find_neighbour_pairs()
    endpoints = np.concatenate([first, second])
    distances = np.tile(np.linalg.norm(weights[first] - weights[second], axis=1), 2)
    counts = np.bincount(endpoints, minlength=len(grid)).clip(1)
    return np.asarray(np.bincount(endpoints, distances, len(grid)) / counts)


def cluster_cells(weights: Float32Array, hits: Int64Array, *, balanced: bool = False) -> Int64Array:
    """Run hit-weighted k-means with the k of best silhouette; number clusters by falling hits.

    With `balanced`, any k that leaves no dominant cluster is preferred. A few extreme rows would
    otherwise always be split off from all the others.
    """
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score
    from threadpoolctl import threadpool_limits

    occupied = np.flatnonzero(hits)
    sample = occupied[:: math.ceil(len(occupied) / _SILHOUETTE_SAMPLE_SIZE)]
    distinct_count = len(np.unique(weights[sample].round(3), axis=0))
    best_score = False, -np.inf
    best_labels = np.zeros(len(weights), np.int64)
    with threadpool_limits(1):
        for cluster_count in range(2, min(_MAX_CLUSTERS + 1, distinct_count)):
            kmeans = KMeans(cluster_count, n_init=3, random_state=0)
            kmeans.fit(weights[occupied], sample_weight=hits[occupied])
            labels = kmeans.predict(weights)
            if np.ptp(labels[sample]) == 0:
                continue
            max_fraction = np.bincount(labels, hits).max() / hits.sum()
            is_preferred = balanced and bool(max_fraction <= _MAX_CLUSTER_FRACTION)
            score = is_preferred, silhouette_score(weights[sample], labels[sample])
            if score > best_score:
                best_score, best_labels = score, labels
    by_size = np.argsort(-np.bincount(best_labels, hits), kind="stable")
    return np.argsort(by_size)[best_labels] + 1
