"""The SOM lattice: cell coordinates, neighbours, resampling and Gaussian smoothing."""

import math
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from syntagma.core.arrays import BoolArray, Float32Array, Float64Array, Int64Array
from syntagma.core.errors import InputError, quote_value

Shape = Literal["rectangular", "hexagonal"]
Size = str | tuple[int, int] | None

MAX_SIDE = 1000
MAX_CELLS = 250_000

_MAX_DEFAULT_SIDE = 40
_SIZE_PATTERN = re.compile(r" *(\d{1,9})(?: *[xX\xd7,] *(\d{1,9}))? *")
# Includes a rectangular cell's eight neighbours and a hexagonal cell's six.
_NEIGHBOUR_RADIUS = 1.5
# Smaller weights would lead to subnormal numbers, which are slow.
_MIN_WEIGHT = 1e-12


@dataclass(frozen=True)
class Grid:
    """Cells are numbered row by row. A hexagonal grid shifts its odd rows half a cell right."""

    row_count: int
    column_count: int
    hexagonal: bool = False

    @classmethod
    def from_size(cls, size: Size, shape: Shape, record_count: int) -> Grid:
        """Parse `size`. The default is a square of about `5 * sqrt(record_count)` cells."""
        if size is None:
            side = min(round(math.sqrt(5 * math.sqrt(record_count))), _MAX_DEFAULT_SIDE)
            size = side, side
        text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
        if not (sides := _SIZE_PATTERN.fullmatch(text)):
            raise InputError(
                f"`size` must be rows by columns, such as 20x30, not {quote_value(size)}"
            )
        grid = cls(int(sides[1]), int(sides[2] or sides[1]), shape == "hexagonal")
        if not len(grid) or grid.longer_side > MAX_SIDE:
            raise InputError(f"`size` must be 1 to {MAX_SIDE:,} cells a side, not {grid}")
        if len(grid) > MAX_CELLS:
            raise InputError(f"`size` must be at most {MAX_CELLS:,} cells in total, not {grid}")
        return grid

    def __len__(self) -> int:
        return self.row_count * self.column_count

    def __str__(self) -> str:
        return f"{self.row_count}x{self.column_count}"

    @property
    def longer_side(self) -> int:
        return max(self.row_count, self.column_count)

    @property
    def row_height(self) -> float:
        return math.sqrt(0.75) if self.hexagonal else 1.0

    @cached_property
    def coordinates(self) -> Float64Array:
        """Each cell's centre, as x and y. Cells that share an edge are 1 apart."""
        row, column = np.divmod(np.arange(len(self)), self.column_count)
        return np.column_stack([column + self.hexagonal * (row % 2) / 2, row * self.row_height])

    def are_neighbours(self, first: Int64Array, second: Int64Array) -> BoolArray:
        offsets = self.coordinates.take(first, axis=0) - self.coordinates.take(second, axis=0)
        return np.asarray(np.einsum("ij,ij->i", offsets, offsets) < _NEIGHBOUR_RADIUS**2)

    def find_neighbour_pairs(self) -> tuple[Int64Array, Int64Array]:
        """Return the two cell indices of every pair of neighbours, each pair once."""
        steps = sorted({1, self.column_count - 1, self.column_count, self.column_count + 1} - {0})
        first = np.concatenate([np.arange(len(self) - step) for step in steps])
        second = np.concatenate([np.arange(step, len(self)) for step in steps])
        is_adjacent = self.are_neighbours(first, second)
        return first[is_adjacent], second[is_adjacent]

    def downscale(self, factor: float) -> Grid:
        row_count, column_count = (
            min(side, max(2, round(side * factor))) for side in (self.row_count, self.column_count)
        )
        return Grid(row_count, column_count, self.hexagonal)

    def resample(self, values: Float32Array, source: Grid) -> Float32Array:
        """Interpolate `values` bilinearly from the cells of `source` to those of this grid."""
        if source == self:
            return values
        vertical = _build_interpolation_matrix(source.row_count, self.row_count)
        horizontal = _build_interpolation_matrix(source.column_count, self.column_count)
        return _apply_separable(vertical, horizontal, values).reshape(len(self), -1)

    def smooth(self, values: Float32Array, sigma: float) -> Float32Array:
        """Convolve `values` over the grid with an unnormalised Gaussian of deviation `sigma`."""
        vertical = _build_gaussian_matrix(self.row_count, self.row_height / sigma)
        if not self.hexagonal:
            horizontal = _build_gaussian_matrix(self.column_count, 1 / sigma)
            return _apply_separable(vertical, horizontal, values).reshape(values.shape)
        # Hexagonal cells are every other cell of a rectangular grid with twice the columns.
        row = np.arange(len(self)) // self.column_count
        slots = 2 * np.arange(len(self)) + row % 2
        interleaved = np.zeros((2 * len(self), values.shape[1]), np.float32)
        interleaved[slots] = values
        horizontal = _build_gaussian_matrix(2 * self.column_count, 0.5 / sigma)
        return (
            _apply_separable(vertical, horizontal, interleaved)
            .reshape(interleaved.shape)
            .take(slots, axis=0)
        )


def _apply_separable(
    vertical: Float32Array, horizontal: Float32Array, values: Float32Array
) -> Float32Array:
    """Apply a separable linear filter, one matrix for each grid axis."""
    by_row = vertical @ values.reshape(vertical.shape[1], -1)
    return np.asarray(horizontal @ by_row.reshape(len(vertical), horizontal.shape[1], -1))


@lru_cache(2)  # Both axes of a square grid use the same matrix.
def _build_gaussian_matrix(length: int, step: float) -> Float32Array:
    positions = np.arange(length) * step
    weights = np.exp(-0.5 * (positions[:, None] - positions) ** 2)
    return np.asarray(np.where(weights > _MIN_WEIGHT, weights, 0), np.float32)


@lru_cache(2)
def _build_interpolation_matrix(source_length: int, target_length: int) -> Float32Array:
    offsets = np.arange(target_length)[:, None] * (
        (source_length - 1) / max(target_length - 1, 1)
    ) - np.arange(source_length)
    return np.asarray(np.maximum(1 - np.abs(offsets), 0), np.float32)
