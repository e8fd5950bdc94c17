"""Random Indexing, Latent Semantic Analysis (LSA) and Hyperspace Analogue to Language (HAL).

See Kanerva, Kristoferson and Holst (2000), Deerwester et al. (1990) and Lund and Burgess (1996), as
presented by Sahlgren (2003).
"""

import hashlib
from collections.abc import Iterable

import numpy as np

from syntagma.core.arrays import Float32Array, Float64Array
from syntagma.core.errors import InputError
from syntagma.core.linalg import ScipyOperator, compute_truncated_svd
from syntagma.core.parallel import run_blocks
from syntagma.words.algorithms.cooccurrence import Cooccurrences
from syntagma.words.algorithms.counts import CsrArray

RI_DIMENSIONS = 1800
NONZERO_COUNT = 8

_POWER_ITERATIONS = 4


def index_vectors(names: Iterable[object], dimensions: int, seed: int) -> CsrArray:
    """Generate the sparse ternary index vectors of Random Indexing.

    The non-zero positions are a hash of the name and the seed, so models of different texts agree
    on them.

    Parameters
    ----------
    names : iterable
        The contexts, such as words or document numbers.
    dimensions : int
        Length of each vector; at least 8.
    seed : int
        Seed of the hash.

    Returns
    -------
    scipy.sparse.csr_array
        One row per name, with four entries of 1 and four of -1.
    """
    from scipy.sparse import csr_array

    if dimensions < NONZERO_COUNT:
        raise InputError(
            f"`dimensions` must be {NONZERO_COUNT} or more for Random Indexing, not {dimensions}"
        )
    digests = (hashlib.sha256(f"{seed} {name}".encode()).digest() for name in names)
    draws = np.frombuffer(b"".join(digests), "<u4").reshape(-1, NONZERO_COUNT)
    positions = (draws % (dimensions - np.arange(NONZERO_COUNT))).astype(np.int32)
    # Sampling without replacement: each draw indexes the free positions, so skip earlier ones.
    for draw in range(1, NONZERO_COUNT):
        for occupied in np.sort(positions[:, :draw], axis=1).T:
            positions[:, draw] += positions[:, draw] >= occupied
    signs = np.tile(np.array([1, -1], np.float32), positions.size // 2)
    offsets = np.arange(0, positions.size + 1, NONZERO_COUNT)
    return csr_array((signs, positions.ravel(), offsets), shape=(len(positions), dimensions))


def compute_random_indexing(
    cooccurrences: Cooccurrences,
    word_count: int,
    dimensions: int,
    seed: int,
    *,
    damped: bool = False,
) -> Float32Array:
    """Compute `K = F S`, the sum of the index vectors of each word's contexts.

    If `damped`, the counts `F` are log-scaled.
    """
    names = cooccurrences.words if cooccurrences.window.weights else range(cooccurrences.line_count)
    index = index_vectors(names, dimensions, seed)
    counts, vectors = cooccurrences.counts, np.empty((word_count, dimensions), np.float32)

    def project_rows(rows: slice) -> None:
        block = counts.to_csr(rows, counts.width).astype(np.float64)
        if damped:
            # The unit is one occurrence at the window's highest weight.
            block.data = np.log1p(block.data / max(cooccurrences.window.weights))
        (block @ index).astype(np.float32).toarray(out=vectors[rows])

    run_blocks(project_rows, counts.split_rows(word_count))
    return vectors


def compute_entropy_weights(counts: CsrArray) -> Float64Array:
    """Return each row's global weight: 1 if it is in one document, 0 if uniform over all."""
    count_logs = counts.astype(np.float64)
    count_logs.data *= np.log(count_logs.data)
    totals = np.maximum(counts.sum(axis=1), 1)
    entropies = np.log(totals) - count_logs.sum(axis=1) / totals
    weights: Float64Array = 1 - entropies / np.log(max(counts.shape[1], 2))
    return np.where(weights > 1e-9, weights, 0)


def apply_log_entropy(counts: CsrArray) -> CsrArray:
    """Replace each count of a term-by-document matrix by `log(1 + count)` times its weight."""
    weighted = counts.astype(np.float32)
    weighted.data = np.log1p(weighted.data)
    weighted.data *= (
        compute_entropy_weights(counts).astype(np.float32).repeat(np.diff(weighted.indptr))
    )
    return weighted


def compute_lsa(
    cooccurrences: Cooccurrences, word_count: int, dimensions: int, seed: int
) -> Float32Array:
    """Return the left singular vectors of the log-entropy matrix, scaled by the singular values."""
    weighted = apply_log_entropy(
        cooccurrences.counts.to_csr(slice(0, word_count), cooccurrences.line_count)
    )
    vectors, singular_values, _ = compute_truncated_svd(
        ScipyOperator(weighted), dimensions, iterations=_POWER_ITERATIONS, seed=seed
    )
    return vectors * singular_values


def compute_hal(cooccurrences: Cooccurrences, word_count: int, dimensions: int) -> Float32Array:
    """Return the columns of left and right co-occurrence counts with the highest variance."""
    counts, width = cooccurrences.counts, 2 * word_count
    sums, squares = np.zeros((2, width))
    for rows in counts.split_rows(word_count):
        _, columns, values = counts.unpack(rows, width)
        sums += np.bincount(columns, values, width)
        squares += np.bincount(columns, np.square(values, dtype=np.float64), width)
    selected = np.argsort(sums**2 / word_count - squares, kind="stable")[:dimensions]
    blocks = [
        counts.to_csr(rows, width)[:, selected].toarray() for rows in counts.split_rows(word_count)
    ]
    return np.concatenate(blocks, dtype=np.float32)
