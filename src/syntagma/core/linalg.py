"""Randomised SVD (Halko, Martinsson and Tropp 2011) and sparse-dense products in float32.

Work is split into fixed row blocks, so results do not depend on the thread count.
"""

import threading
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from syntagma.core.arrays import Float32Array, Float64Array, Int16Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.parallel import map_blocks, run_blocks, split_range
from syntagma.core.progress import Progress
from syntagma.core.ragged import partition_by_size
from syntagma.core.rng import create_rng

_BLOCK_ROWS = 4096
_MIN_BAND_WIDTH = 1024
_OVERSAMPLING = 20
# In float32, a singular value below this fraction of the largest is rounding error.
_RANK_TOLERANCE = 1e-3


class SparseRows(NamedTuple):
    """Rows in CSR format: row `i` has the entries from `offsets[i]` to `offsets[i + 1]`."""

    offsets: Int64Array
    columns: Int32Array
    values: Float32Array


class SparseOperator(Protocol):
    """A sparse matrix whose rows are produced in blocks, so it need not fit in memory."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def partition_rows(self) -> list[slice]:
        """Partition the rows into blocks of similar cost."""

    def get_rows(self, block: slice) -> SparseRows: ...

    def transpose(self) -> SparseOperator: ...


class ScipyOperator:
    """Adapts a SciPy sparse matrix to `SparseOperator`."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix.tocsr().astype(np.float32, copy=False)
        self.shape: tuple[int, int] = matrix.shape

    def partition_rows(self) -> list[slice]:
        return partition_by_size(self._matrix.indptr)

    def get_rows(self, block: slice) -> SparseRows:
        offsets = self._matrix.indptr[block.start : block.stop + 1].astype(np.int64)
        return SparseRows(offsets, self._matrix.indices, self._matrix.data)

    def transpose(self) -> ScipyOperator:
        return ScipyOperator(self._matrix.T)


class _BlasThreadLimit:
    """A reference-counted limit of one BLAS thread; the setting is global to the process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reference_count = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._reference_count:
                self._limiter = _get_blas_controller().limit(limits=1)
            self._reference_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._reference_count -= 1
            if not self._reference_count:
                self._limiter.restore_original_limits()


_BLAS_THREAD_LIMIT = _BlasThreadLimit()


def limit_blas_threads() -> AbstractContextManager[None]:
    """Limit BLAS to one thread inside the block, because its rounding depends on the count."""
    return _BLAS_THREAD_LIMIT


@cache
def _get_blas_controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def normalise_rows(vectors: Float32Array) -> Float32Array:
    """Scale each row to unit L2 norm, in place. Zero rows are unchanged."""
    norms = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    vectors /= np.where(norms > 0, norms, 1)
    return vectors


def log_softmax(values: np.ndarray) -> Float64Array:
    shifted = values.astype(np.float64) - values.max(axis=-1, keepdims=True)
    log_probabilities: Float64Array = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return log_probabilities


def multiply_sparse_dense(
    matrix: SparseOperator, dense: Float32Array, accumulator: Float32Array | None = None
) -> Float32Array:
    """Return `matrix @ dense` to four or five digits, added in place to `accumulator` if given.

    The product is bound by memory reads of `dense`, so `dense` is quantised to 16 bits.
    """
    max_magnitude = max(dense.max(initial=0), -dense.min(initial=0)) or 1
    step = np.float32(max_magnitude / np.iinfo(np.int16).max)
    quantised = np.empty(dense.shape, np.int16)
    shape = (matrix.shape[0], dense.shape[1])
    product = np.zeros(shape, np.float32) if accumulator is None else accumulator

    def quantise_block(block: slice) -> None:
        quantised[block] = np.rint(dense[block] / step)

    def multiply_block(block: slice) -> None:
        sparse = matrix.get_rows(block)
        if accumulator is not None:
            product[block] /= step
        _accumulate_product(sparse, sparse.offsets.copy(), quantised, product[block])
        product[block] *= step

    run_blocks(quantise_block, split_range(len(dense), _BLOCK_ROWS))
    run_blocks(multiply_block, matrix.partition_rows())
    return product


def compute_truncated_svd(
    matrix: SparseOperator, rank: int, *, iterations: int, seed: int
) -> tuple[Float32Array, Float32Array, Float32Array]:
    """Return `U`, the singular values and `V`, by randomised SVD with shifted power iterations.

    The factors have fewer than `rank` columns if the matrix has a lower numerical rank.
    """
    transpose = matrix.transpose()
    sketch_width = min(rank + _OVERSAMPLING, *matrix.shape)
    with limit_blas_threads(), Progress("Factorising", iterations) as progress:
        left = _orthonormalise_columns(_sketch_range(matrix, sketch_width, seed))
        for _ in range(iterations):
            right = multiply_sparse_dense(transpose, left)
            # Multiply by (A Aᵀ - shift I), which converges faster (Feng et al. 2024).
            singular_values, _ = _decompose_gram(right)
            shift = singular_values.min(initial=np.inf) ** 2 / 2
            left *= -shift
            left = _orthonormalise_columns(multiply_sparse_dense(matrix, right, left))
            del right
            progress.advance()
        right = multiply_sparse_dense(transpose, left)
        singular_values, rotation = _decompose_gram(right)
        singular_values, rotation = singular_values[:rank], rotation[:, :rank]
        left = _multiply_in_place(left, rotation)
        right = _multiply_in_place(right, rotation / singular_values)
        return left, singular_values.astype(np.float32), right


def estimate_principal_axes(
    rows: Float32Array, max_axis_count: int, rng: np.random.Generator, *, iterations: int = 2
) -> tuple[Float32Array, Float32Array]:
    """Return the leading axes of centred `rows`, as columns, and the variance along each.

    This is the randomised SVD for a small dense matrix (subspace iteration, then Rayleigh-Ritz).
    Unlike `compute_truncated_svd()`, it loads no kernel and retains axes of zero variance.
    """
    row_count, column_count = rows.shape
    axes = rng.standard_normal((column_count, min(column_count, max_axis_count)), np.float32)
    for _ in range(iterations):
        axes = np.linalg.qr(rows.T @ (rows @ axes)).Q
    projected = rows @ axes
    variances, rotation = np.linalg.eigh(projected.T @ projected / row_count)
    return axes @ rotation[:, ::-1], np.abs(variances[::-1])


def _sketch_range(matrix: SparseOperator, width: int, seed: int) -> Float32Array:
    """Multiply by a sparse random matrix with `width` columns and two entries per row."""
    rng = create_rng(seed)
    column_count = matrix.shape[1]
    bucket_count = max(width, 1)
    cyclic_buckets = np.arange(column_count) % bucket_count
    random_buckets = rng.integers(bucket_count, size=column_count)
    buckets = np.stack([cyclic_buckets, random_buckets], axis=1).astype(np.int32)
    magnitudes = rng.uniform(1, 2, (column_count, 2))
    signs = rng.choice([-1, 1], (column_count, 2))
    weights = (magnitudes * signs * [1, 0.4]).astype(np.float32)
    sketch = np.zeros((matrix.shape[0], width), np.float32)

    def sketch_block(block: slice) -> None:
        _accumulate_sketch(matrix.get_rows(block), buckets, weights, sketch[block])

    run_blocks(sketch_block, matrix.partition_rows())
    return sketch


def _orthonormalise_columns(tall: Float32Array) -> Float32Array:
    singular_values, right_vectors = _decompose_gram(tall)
    return _multiply_in_place(tall, right_vectors / singular_values)


def _decompose_gram(tall: Float32Array) -> tuple[Float64Array, Float64Array]:
    """Return the significant singular values, descending, and their right singular vectors."""
    gram = np.zeros((tall.shape[1], tall.shape[1]))
    blocks = split_range(len(tall), _BLOCK_ROWS)
    for block_gram in map_blocks(lambda block: tall[block].T @ tall[block], blocks):
        gram += block_gram
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    threshold = _RANK_TOLERANCE**2 * eigenvalues.max(initial=0)
    retained = np.flatnonzero(eigenvalues > threshold)[::-1]
    return np.sqrt(eigenvalues[retained]), eigenvectors[:, retained]


def _multiply_in_place(tall: Float32Array, small: Float64Array) -> Float32Array:
    """Return `tall @ small`, stored in the first columns of `tall`."""
    factor = small.astype(np.float32)
    product = tall[:, : small.shape[1]]

    def multiply_block(block: slice) -> None:
        product[block] = tall[block] @ factor

    run_blocks(multiply_block, split_range(len(tall), _BLOCK_ROWS))
    return product


@tight_kernel
def _accumulate_sketch(
    sparse: SparseRows, buckets: Int32Array, weights: Float32Array, sketch: Float32Array
) -> None:
    """Add each entry of `sparse`, weighted, to the two buckets of its column."""
    for row in range(len(sketch)):
        for entry in range(sparse.offsets[row], sparse.offsets[row + 1]):
            column = sparse.columns[entry]
            for k in range(2):
                sketch[row, buckets[column, k]] += weights[column, k] * sparse.values[entry]


@tight_kernel
def _accumulate_product(
    sparse: SparseRows, cursors: Int64Array, dense: Int16Array, product: Float32Array
) -> None:
    """Add `sparse @ dense` to `product`. `cursors` holds each row's next unprocessed entry."""
    offsets, columns, values = sparse
    # Cache blocking: process one band of the rows of `dense` at a time. The bands widen, because
    # the columns of `sparse` are sorted by descending frequency.
    band_end = 0
    while band_end < len(dense):
        band_end += max(_MIN_BAND_WIDTH, band_end // 4)
        for row in range(len(product)):
            sums, entry, end = product[row], cursors[row], offsets[row + 1]
            # Unrolled by four, so that `sums` is loaded and stored a quarter as often.
            while entry + 4 <= end and columns[entry] < band_end:
                x0, x1 = dense[columns[entry]], dense[columns[entry + 1]]
                x2, x3 = dense[columns[entry + 2]], dense[columns[entry + 3]]
                w0, w1 = values[entry], values[entry + 1]
                w2, w3 = values[entry + 2], values[entry + 3]
                for i in range(len(sums)):
                    sums[i] += (w0 * x0[i] + w1 * x1[i]) + (w2 * x2[i] + w3 * x3[i])
                entry += 4
            cursors[row] = entry
    # At most three entries of each row remain.
    for row in range(len(product)):
        for entry in range(cursors[row], offsets[row + 1]):
            sums, x0, w0 = product[row], dense[columns[entry]], values[entry]
            for i in range(len(sums)):
                sums[i] += w0 * x0[i]
