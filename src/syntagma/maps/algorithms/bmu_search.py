"""Best-matching unit (BMU) search, with one matrix product per block of rows.

Over the columns that a row has, `|x - w|² = |x|² - 2 x·w + present·w²`. The first term is the same
for every cell, and the rest is the product of `[x, present]` and `[-2w, w²]`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float32Array, Float64Array, Int64Array
from syntagma.core.errors import InputError
from syntagma.core.parallel import run_blocks, split_range
from syntagma.maps.algorithms.encoding import Encoding
from syntagma.maps.algorithms.scaling import Scaling, split_row_blocks

NO_CELL = -1

_SCORES_PER_BLOCK = 1 << 17
_SCORES_PER_TASK = 1 << 22
_MAX_ROWS_PER_TASK = 1 << 13
_MAX_SCALED_VALUE = 1e15


class Matches(NamedTuple):
    """Each row's BMU, second BMU and distance to the BMU. An all-missing row has `NO_CELL`."""

    best: Int64Array
    second: Int64Array
    distance: Float64Array


class Points(NamedTuple):
    """Scaled rows, with 0 for a missing value, augmented with presence indicators.

    The feature columns of `matrix` are followed by a column of ones, and then by one indicator
    column for each of `incomplete_columns`, which is 1 where the value is present.
    """

    matrix: Float32Array
    incomplete_columns: Int64Array

    @classmethod
    def from_values(
        cls, values: Float64Array, scaling: Scaling, encoding: Encoding | None = None
    ) -> Points:
        """Encode and scale `values` block by block, so that only the result is held whole."""
        is_incomplete = np.isnan(np.einsum("ij->j", values))
        is_incomplete = is_incomplete[encoding.source_columns] if encoding else is_incomplete
        feature_count, incomplete_columns = len(is_incomplete), np.flatnonzero(is_incomplete)
        matrix = np.empty((len(values), feature_count + 1 + len(incomplete_columns)), np.float32)
        for rows in split_row_blocks(values):
            scaled = scaling.apply(encoding.encode(values[rows]) if encoding else values[rows])
            if len(incomplete_columns):
                missing = np.isnan(scaled)
                matrix[rows, feature_count + 1 :] = ~missing[:, incomplete_columns]
                scaled[missing] = 0
            if max(scaled.max(), -scaled.min()) > _MAX_SCALED_VALUE:
                raise InputError(
                    f"a value is over {_MAX_SCALED_VALUE:g} standard deviations from the map"
                )
            matrix[rows, :feature_count] = scaled
            matrix[rows, feature_count] = 1
        return cls(matrix, incomplete_columns)

    @property
    def feature_count(self) -> int:
        return int(self.matrix.shape[1]) - 1 - len(self.incomplete_columns)

    @property
    def presence(self) -> Int64Array:
        """For each feature, the index of the column of `matrix` that indicates its presence."""
        columns = np.full(self.feature_count, self.feature_count)
        columns[self.incomplete_columns] += 1 + np.arange(len(self.incomplete_columns))
        return columns

    def select(self, rows: slice | Int64Array) -> Points:
        matrix = self.matrix[rows] if isinstance(rows, slice) else self.matrix.take(rows, axis=0)
        return Points(matrix, self.incomplete_columns)

    def project(self, axes: Float32Array) -> Points:
        """Project the rows onto the columns of `axes`. No value may be missing."""
        projection = np.zeros((self.feature_count + 1, axes.shape[1] + 1), np.float32)
        projection[:-1, :-1], projection[-1, -1] = axes, 1
        return Points(self.matrix @ projection, self.incomplete_columns)

    def split_rows(self, cell_count: int) -> list[slice]:
        """Split the rows into blocks, each one task for a thread."""
        block_size = min(max(_SCORES_PER_TASK // cell_count, 256), _MAX_ROWS_PER_TASK)
        return split_range(len(self.matrix), block_size)

    def build_score_matrix(self, weights: Float32Array) -> Float32Array:
        """Return the matrix whose product with `matrix` ranks the cells by distance."""
        feature_count = self.feature_count
        score_matrix = np.empty((self.matrix.shape[1], len(weights)), np.float32)
        np.multiply(weights.T, -2, out=score_matrix[:feature_count])
        if len(self.incomplete_columns):
            score_matrix[feature_count + 1 :] = weights.T[self.incomplete_columns] ** 2
            weights = np.delete(weights, self.incomplete_columns, axis=1)
        np.einsum("ij,ij->i", weights, weights, out=score_matrix[feature_count])
        return score_matrix

    def find_bmus(self, score_matrix: Float32Array) -> Int64Array:
        return np.concatenate(
            [scores.argmin(axis=1) for scores in self.iterate_scores(score_matrix)]
        )

    def match(self, weights: Float32Array) -> Matches:
        row_count = len(self.matrix)
        score_matrix = self.build_score_matrix(weights)
        result = Matches(
            np.empty(row_count, np.int64), np.empty(row_count, np.int64), np.empty(row_count)
        )

        def match_block(rows: slice) -> None:
            block = self.select(rows)
            best, second = np.hstack(
                [_find_best_two(scores) for scores in block.iterate_scores(score_matrix)]
            )
            result.best[rows], result.second[rows] = best, second
            result.distance[rows] = block._compute_distances(weights.take(best, axis=0))

        run_blocks(match_block, self.split_rows(len(weights)))
        if len(self.incomplete_columns) == self.feature_count:
            result.best[~self.matrix[:, self.feature_count + 1 :].any(axis=1)] = NO_CELL
        return result

    def iterate_scores(self, score_matrix: Float32Array) -> Iterator[Float32Array]:
        """Yield score blocks of shape (rows, cells). All blocks reuse one buffer."""
        cell_count = score_matrix.shape[1]
        block_size = min(max(128, _SCORES_PER_BLOCK // cell_count), len(self.matrix))
        scores = np.empty((block_size, cell_count), np.float32)
        for rows in split_range(len(self.matrix), block_size):
            yield np.matmul(self.matrix[rows], score_matrix, out=scores[: rows.stop - rows.start])

    def _compute_distances(self, bmu_weights: Float32Array) -> Float32Array:
        """Recompute the distances, since the scores lose precision when a row is near its BMU."""
        bmu_weights -= self.matrix[:, : self.feature_count]
        bmu_weights[:, self.incomplete_columns] *= self.matrix[:, self.feature_count + 1 :]
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", bmu_weights, bmu_weights)))


def _find_best_two(scores: Float32Array) -> Int64Array:
    best = scores.argmin(axis=1)
    scores[np.arange(len(scores)), best] = np.inf
    return np.array([best, scores.argmin(axis=1)])
