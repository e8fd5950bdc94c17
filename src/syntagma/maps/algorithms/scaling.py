"""Feature scaling (z-score standardisation) that ignores missing values."""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.parallel import split_range

_VALUES_PER_BLOCK = 1 << 15


def split_row_blocks(values: np.ndarray) -> list[slice]:
    """Split the rows into blocks that fit in the CPU cache."""
    return split_range(len(values), max(16, _VALUES_PER_BLOCK // values.shape[1]))


class Scaling(NamedTuple):
    """Maps a value to `(value - centre) / spread`; `unit` converts a scaled distance back.

    Data that is not standardised is still centred and scaled by one factor, for float32 precision.
    """

    centre: Float64Array
    spread: Float64Array
    unit: float

    @classmethod
    def fit(cls, values: Float64Array, *, standardise: bool) -> Scaling:
        # Shifting by a value of the column keeps a constant column's variance exactly 0.
        origin = values[0].astype(np.float64)
        for column in np.flatnonzero(np.isnan(origin)):
            origin[column] = np.nan_to_num(np.fmin.reduce(values[:, column]))
        counts, sums, squares = np.zeros((3, len(origin)))
        for rows in split_row_blocks(values):
            block = values[rows] - origin
            counts += len(block)
            if (missing := np.isnan(block)).any():
                block[missing] = 0
                counts -= missing.sum(axis=0)
            sums += np.einsum("ij->j", block)
            squares += np.einsum("ij,ij->j", block, block)
        counts = counts.clip(1)
        deviation = np.sqrt(np.maximum(squares / counts - (sums / counts) ** 2, 0))
        centre = origin + sums / counts
        if standardise:
            return cls(centre, np.where(deviation > 0, deviation, 1), 1.0)
        unit = float(deviation.max()) or 1.0
        return cls(centre, np.full(len(centre), unit), unit)

    def apply(self, values: Float64Array) -> Float64Array:
        scaled = values - self.centre
        scaled *= 1 / self.spread
        return scaled

    def invert(self, scaled: np.ndarray) -> Float64Array:
        return np.asarray(scaled * self.spread + self.centre)
