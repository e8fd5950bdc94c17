"""Spectral clustering of chain graphs, with exact k-means by dynamic programming (Fisher 1958)."""

from collections.abc import Iterator

import numpy as np

from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.core.jit.kernels import kernel

# Eigendecomposition takes cubic time, so a longer sentence is processed in parts.
MAX_CHAIN_WORDS = 200

_TOLERANCE = 1e-9
_MIN_GAP_FRACTION = 0.9


def compute_laplacian(adjacency: Float64Array) -> Float64Array:
    return np.asarray(np.diag(adjacency.sum(axis=1)) - adjacency)


def spectrum(adjacency: Float64Array) -> tuple[Float64Array, Float64Array]:
    """Compute the eigendecomposition of a graph's unnormalised Laplacian.

    Parameters
    ----------
    adjacency : ndarray of shape (n, n)
        The adjacency matrix. It may be asymmetric, since Sak's graphs are directed.

    Returns
    -------
    eigenvalues : ndarray of shape (n,)
        The real parts, in ascending order.
    eigenvectors : ndarray of shape (n, n)
        The real parts of the unit eigenvectors, as columns.
    """
    is_symmetric = np.array_equal(adjacency, adjacency.T)
    laplacian = compute_laplacian(adjacency)
    values, vectors = _decompose_symmetric(laplacian) if is_symmetric else np.linalg.eig(laplacian)
    order = np.argsort(values.real, kind="stable")
    return values.real[order], vectors.real[:, order]


def _decompose_symmetric(matrix: Float64Array) -> tuple[Float64Array, Float64Array]:
    try:
        return np.linalg.eigh(matrix)
    except np.linalg.LinAlgError:
        # Divide and conquer can fail on the clustered eigenvalues of a repetitive sentence.
        from scipy.linalg import eigh

        values, vectors = eigh(matrix, driver="ev")
        return values, vectors


def eigengap(eigenvalues: Float64Array) -> int:
    """Choose a number of clusters by the eigengap heuristic.

    Parameters
    ----------
    eigenvalues : ndarray
        Laplacian eigenvalues in ascending order.

    Returns
    -------
    int
        The number of eigenvalues before the first gap that is at least 90% of the largest gap.
    """
    gaps = np.diff(eigenvalues)
    return int(np.argmax(gaps >= _MIN_GAP_FRACTION * gaps.max())) + 1 if len(gaps) else 1


def build_weighted_chain(weights: Float64Array) -> Float64Array:
    """Return the adjacency matrix of a chain whose edge `i` joins words `i` and `i + 1`."""
    return np.diag(weights, 1) + np.diag(weights, -1)


def split_chain(weights: Float64Array) -> Iterator[slice]:
    """Yield slices of at most `MAX_CHAIN_WORDS` words, split at edges of minimum weight."""
    start, half = 0, MAX_CHAIN_WORDS // 2
    while len(weights) - start >= MAX_CHAIN_WORDS:
        end = start + half + 1 + int(weights[start + half : start + MAX_CHAIN_WORDS].argmin())
        yield slice(start, end)
        start = end
    yield slice(start, len(weights) + 1)


def cluster_contiguous(points: Float64Array, cluster_count: int) -> Int64Array:
    """Return the k-means labels of minimum inertia among contiguous clusterings.

    A tie takes the earlier boundary.
    """
    centred = np.vstack([np.zeros(points.shape[1]), points - points[0]])
    sums, squares = centred.cumsum(axis=0), (centred**2).sum(axis=1).cumsum()
    return _find_optimal_segments(sums, squares, min(cluster_count, len(points)))


def cluster_scalars(values: Float64Array, cluster_count: int) -> Int64Array:
    """Return exact one-dimensional k-means labels: clusters are contiguous once sorted."""
    order, labels = np.argsort(values, kind="stable"), np.empty(len(values), np.int64)
    distinct_count = 1 + np.count_nonzero(np.diff(values[order]) > _TOLERANCE)
    labels[order] = cluster_contiguous(values[order, None], min(cluster_count, int(distinct_count)))
    return labels


@kernel
def _find_optimal_segments(
    sums: Float64Array, squares: Float64Array, cluster_count: int
) -> Int64Array:
    """Segment optimally, given prefix sums of the points and of their squared norms.

    `min_inertia[k, end]` is the optimum for the first `end` points in `k` clusters, and `starts[k,
    end]` is where the last of those clusters starts.
    """
    point_count = len(sums) - 1
    min_inertia = np.full((cluster_count + 1, point_count + 1), np.inf)
    starts, min_inertia[0, 0] = np.zeros((cluster_count + 1, point_count + 1), np.int64), 0
    for end in range(1, point_count + 1):
        for start in range(end):
            inertia = squares[end] - squares[start]
            for axis in range(sums.shape[1]):
                inertia -= (sums[end, axis] - sums[start, axis]) ** 2 / (end - start)
            for k in range(1, cluster_count + 1):
                if min_inertia[k - 1, start] + inertia < min_inertia[k, end] - _TOLERANCE:
                    min_inertia[k, end], starts[k, end] = min_inertia[k - 1, start] + inertia, start
    labels, end = np.empty(point_count, np.int64), point_count
    for k in range(cluster_count, 0, -1):
        for point in range(starts[k, end], end):
            labels[point] = k - 1
        end = starts[k, end]
    return labels
