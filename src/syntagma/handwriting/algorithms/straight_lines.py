"""Finding nearly horizontal or vertical runs of ink, and erasing them from under the strokes."""

import math
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Float32Array
from syntagma.core.jit.kernels import inline_kernel, tight_kernel

# About 4 degrees.
_MAX_SLOPE = 0.07
_MAX_SLOPE_STEPS = 16
_LINE_LEVEL_QUANTILE, _MIN_STROKE_CONTRAST = 0.7, 1.6


class Rules(NamedTuple):
    """Masks of the pixels of horizontal and of vertical lines."""

    horizontal: BoolArray
    vertical: BoolArray

    @classmethod
    def from_ink(cls, ink: BoolArray, min_width: float, min_height: float) -> Rules:
        return cls(find_straight_runs(ink, min_width), find_straight_runs(ink.T, min_height).T)

    def erase(self, intensity: Float32Array) -> Float32Array:
        """Return `intensity` without the lines, but with the strokes that cross them."""
        if not (lines := self.horizontal | self.vertical).any():
            return intensity
        horizontal, vertical = dilate_rows(self.horizontal), dilate_rows(self.vertical.T).T
        erased = np.where(horizontal | vertical, np.float32(0), intensity)
        # Ink that is clearly darker than the lines is writing, even where it runs along one.
        level = np.quantile(intensity[lines], _LINE_LEVEL_QUANTILE)
        restored = np.where(intensity > _MIN_STROKE_CONTRAST * level, intensity, erased)
        _restore_crossings(erased, horizontal, restored)
        _restore_crossings(erased.T, vertical.T, restored.T)
        return np.minimum(restored, intensity)


def dilate_rows(mask: BoolArray) -> BoolArray:
    """Extend `mask` by one row upwards and downwards."""
    dilated = mask.copy(order="K")
    dilated[1:] |= mask[:-1]
    dilated[:-1] |= mask[1:]
    return dilated


def find_straight_runs(ink: BoolArray, min_length: float) -> BoolArray:
    """Return the ink within a pixel of a nearly horizontal run of at least `min_length` pixels."""
    runs, length = np.zeros(ink.shape, np.bool_), max(int(min_length), 2)
    step_count = min(math.ceil(_MAX_SLOPE * length / 2), _MAX_SLOPE_STEPS)
    dilated = np.ascontiguousarray(dilate_rows(ink))
    for step in range(-step_count, step_count + 1):
        _mark_runs(dilated, _MAX_SLOPE * step / step_count, length, runs)
    return runs & ink


@inline_kernel
def _is_ink(ink: BoolArray, y: float, column: int) -> bool:
    return y >= 0 and y < len(ink) and ink[int(y), column]


@tight_kernel
def _mark_runs(ink: BoolArray, slope: float, min_length: int, runs: BoolArray) -> None:
    """Mark the runs of one slope, by probing the columns that are multiples of `min_length`."""
    height, width = ink.shape
    for probe in range(0, width, min_length):
        for row in range(height):
            if not ink[row, probe]:
                continue
            start, end, intercept = probe, probe + 1, row + 0.5 - slope * probe
            while end < width and _is_ink(ink, intercept + slope * end, end):
                end += 1
            while start > 0 and _is_ink(ink, intercept + slope * (start - 1), start - 1):
                start -= 1
            if end - start >= min_length:
                for column in range(start, end):
                    runs[int(intercept + slope * column), column] = True


@tight_kernel
def _restore_crossings(erased: Float32Array, rule: BoolArray, restored: Float32Array) -> None:
    """Fill each pixel of a horizontal rule that lies between ink above it and ink below it."""
    height, width = rule.shape
    for row in range(height):
        for column in range(width):
            if not rule[row, column]:
                continue
            above, below = row, row
            while above > 0 and rule[above, column]:
                above -= 1
            while below < height - 1 and rule[below, column]:
                below += 1
            for shear in (-1.0, -0.5, 0.0, 0.5, 1.0):
                upper = column + int(shear * (row - above))
                lower = column - int(shear * (below - row))
                if min(upper, lower) >= 0 and max(upper, lower) < width:
                    level = min(erased[above, upper], erased[below, lower])
                    restored[row, column] = max(restored[row, column], level)
