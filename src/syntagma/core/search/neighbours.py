"""Exact k-nearest-neighbour search by cosine similarity, by filtering and rescoring.

A low-precision pass finds every row that could be in the top k, and those candidates are rescored
in float64. Results are therefore identical for any batch size and thread count.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syntagma.core.arrays import Float32Array, Float64Array, Int16Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.linalg import limit_blas_threads
from syntagma.core.parallel import map_blocks, split_range
from syntagma.core.search.top_k import select_candidates

# Row indices and their cosines, in descending order of cosine.
type Matches = tuple[Int64Array, Float64Array]

_FLOAT32_TOLERANCE = 1e-4
_SCORES_PER_BLOCK = 1 << 23
_QUANTISATION_BLOCK_ROWS = 2048
# Quantisation speeds up a single query several times, but first has to amortise loading a kernel.
_QUERIES_BEFORE_QUANTISATION = 20


class _QuantisedVectors(NamedTuple):
    """Row `i` is within the Euclidean distance `max_error` of `values[i] * steps[i]`."""

    values: NDArray[np.int8]
    steps: Float32Array
    max_error: float


class CosineIndex:
    """A brute-force cosine index. Vectors and queries must have an L2 norm of at most 1."""

    def __init__(self, vectors: Float32Array) -> None:
        self._vectors = vectors
        self._single_query_count = 0

    def find_nearest(self, queries: Float32Array, top: int) -> Iterator[Matches]:
        """Yield the `top` nearest rows and their cosines for each query."""
        if len(queries) == 1:
            self._single_query_count += 1
            if self._single_query_count > _QUERIES_BEFORE_QUANTISATION:
                return iter([self._search_quantised(queries[0], top)])

        def search_block(block: slice) -> list[Matches]:
            approximate = queries[block] @ self._vectors.T
            return [
                self._rescore_rows(query, select_candidates(scores, top, _FLOAT32_TOLERANCE), top)
                for query, scores in zip(queries[block], approximate, strict=True)
            ]

        block_size = max(16, _SCORES_PER_BLOCK // max(1, len(self._vectors)))
        with limit_blas_threads():
            results = map_blocks(search_block, split_range(len(queries), block_size))
            return iter([matches for block in results for matches in block])

    def _rescore_rows(self, query: Float32Array, candidates: Int64Array, top: int) -> Matches:
        cosines = np.einsum("ij,j->i", self._vectors[candidates], query, dtype=np.float64)
        order = np.argsort(-cosines, kind="stable")[:top]
        return candidates[order], np.minimum(cosines[order], 1)

    def _search_quantised(self, query: Float32Array, top: int) -> Matches:
        values, steps, vector_error = self._quantised
        # The largest scale at which the dot product cannot overflow 32 bits.
        scale = min(2**14, 2**23 / np.sqrt(len(query)))
        quantised_query = np.rint(query * scale).astype(np.int16)
        scores = np.empty(len(values), np.float32)
        _compute_quantised_scores(values, steps, quantised_query, scores)
        query_error = np.sqrt(len(query)) / scale + _FLOAT32_TOLERANCE
        margin = 2 * (vector_error + query_error) * scale
        return self._rescore_rows(query, select_candidates(scores, top, margin), top)

    @cached_property
    def _quantised(self) -> _QuantisedVectors:
        row_count = len(self._vectors)
        values = np.empty(self._vectors.shape, np.int8)
        steps = np.empty(row_count, np.float32)
        max_error = 0.0
        for block in split_range(row_count, _QUANTISATION_BLOCK_ROWS):
            vectors = self._vectors[block]
            steps[block] = np.maximum(np.abs(vectors).max(axis=1), _FLOAT32_TOLERANCE) / 127
            values[block] = np.rint(vectors / steps[block, None])
            errors = np.linalg.norm(vectors - values[block] * steps[block, None], axis=1)
            max_error = max(max_error, float(errors.max()))
        return _QuantisedVectors(values, steps, max_error)


@tight_kernel
def _compute_quantised_scores(
    values: NDArray[np.int8], steps: Float32Array, query: Int16Array, scores: Float32Array
) -> None:
    """Set `scores` to `(values @ query) * steps`, accumulating in 32 bits for vectorisation."""
    for row in range(len(values)):
        vector, total = values[row], np.int32(0)
        for i in range(len(query)):
            total = np.int32(total + np.int32(vector[i]) * np.int32(query[i]))
        scores[row] = total * steps[row]
