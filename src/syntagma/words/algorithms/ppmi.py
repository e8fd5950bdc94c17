"""Word vectors by truncated SVD of positive pointwise mutual information (PPMI).

Follows Levy, Goldberg and Dagan (2015), with context distribution smoothing.
"""

from dataclasses import dataclass

import numpy as np

from syntagma.core.arrays import Float32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.linalg import SparseRows, compute_truncated_svd, normalise_rows
from syntagma.core.parallel import map_blocks
from syntagma.words.algorithms.counts import CountMatrix, PackedRows, read_entry

# An exponent below 1 reduces the bias of PMI towards rare contexts.
_SMOOTHING_EXPONENT = 0.75
_POWER_ITERATIONS = 2


@dataclass(frozen=True, eq=False)
class PpmiMatrix:
    """The matrix `max(0, log(counts[a, b] * row_factors[a] * column_factors[b]))`.

    `counts` must be symmetric. Rows are computed on demand, so the matrix is never stored.
    """

    counts: CountMatrix
    row_factors: Float32Array
    column_factors: Float32Array

    @classmethod
    def from_counts(cls, counts: CountMatrix, word_count: int) -> PpmiMatrix:
        """Restrict the matrix to the first `word_count` words."""

        def sum_rows(rows: slice) -> Int64Array:
            offsets, _, values = counts.unpack(rows, word_count)
            return np.diff(np.append(0, values.cumsum())[offsets])

        totals = np.concatenate(list(map_blocks(sum_rows, counts.split_rows(word_count)))).clip(1)
        smoothed = totals**_SMOOTHING_EXPONENT
        return cls(counts, *np.array([1 / totals, smoothed.sum() / smoothed], np.float32))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_factors), len(self.column_factors)

    def partition_rows(self) -> list[slice]:
        return self.counts.split_rows(len(self.row_factors))

    def get_rows(self, block: slice) -> SparseRows:
        packed = self.counts.packed.slice_rows(block)
        capacity = packed.offsets[-1] - packed.offsets[0]
        offsets = np.zeros_like(packed.offsets)
        rows = SparseRows(offsets, np.empty(capacity, np.int32), np.empty(capacity, np.float32))
        _select_positive_pmi(packed, self.row_factors[block], self.column_factors, rows)
        ratios = rows.values[: offsets[-1]]
        np.log(ratios, out=ratios)
        return rows

    def transpose(self) -> PpmiMatrix:
        return PpmiMatrix(self.counts, self.column_factors, self.row_factors)


def compute_ppmi_vectors(
    counts: CountMatrix, word_count: int, dimensions: int, seed: int
) -> Float32Array:
    """Return centred sums of the left and right singular vectors of the PPMI matrix."""
    vectors, singular_values, context_vectors = compute_truncated_svd(
        PpmiMatrix.from_counts(counts, word_count),
        dimensions,
        iterations=_POWER_ITERATIONS,
        seed=seed,
    )
    vectors += context_vectors
    del context_vectors
    vectors = normalise_rows(vectors * np.sqrt(singular_values))
    # Words without contexts stay at zero, or they would all be each other's neighbours.
    has_contexts = vectors.any(axis=1, keepdims=True)
    mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    np.subtract(vectors, mean, out=vectors, where=has_contexts)
    return vectors


@tight_kernel
def _select_positive_pmi(
    packed: PackedRows, row_factors: Float32Array, column_factors: Float32Array, rows: SparseRows
) -> None:
    """Write the entries whose ratio exceeds 1, and so whose PMI is positive, into `rows`."""
    entry_count = 0
    for row in range(len(row_factors)):
        position, end, column = packed.offsets[row], packed.offsets[row + 1], -1
        while position < end:
            column, count, position = read_entry(packed, position, end, column)
            if column >= len(column_factors):
                break
            ratio = np.float32(count) * row_factors[row] * column_factors[np.uint64(column)]
            rows.columns[np.uint64(entry_count)] = column
            rows.values[np.uint64(entry_count)] = ratio
            # Branchless filter: the entry is overwritten unless the count advances.
            entry_count += int(ratio > 1)
        rows.offsets[row + 1] = entry_count
