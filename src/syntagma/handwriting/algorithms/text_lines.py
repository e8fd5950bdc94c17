"""Text line segmentation by the ridges of the anisotropically blurred ink."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.handwriting.algorithms.page_ink import PITCH, PageInk
from syntagma.handwriting.algorithms.rule_removal import ALL_NEIGHBOURS

# The cell size of the density grid, in pixels.
_CELL_HEIGHT, _CELL_WIDTH = 2, 14
# In line pitches.
_VERTICAL_BLUR, _HORIZONTAL_BLUR, _CORE_RADIUS, _MIN_SEPARATION = 0.16, 1.5, 0.15, 0.4
_MIN_RELATIVE_DENSITY = 0.08


class TextLine(NamedTuple):
    """Indices into the pixels of `PageInk`, and each one's offset below the line's centre."""

    pixels: Int64Array
    offsets: Float64Array


def find_text_lines(ink: PageInk) -> list[TextLine]:
    """Return the lines from the top. A component in the cores of two lines is divided."""
    rows, columns = ink.ys // _CELL_HEIGHT, ink.xs // _CELL_WIDTH
    ridges, centres = _find_ridges(
        rows[ink.is_strong], columns[ink.is_strong], int(rows.max()) + 1, int(columns.max()) + 1
    )
    nearest = ndimage.distance_transform_edt(
        ridges < 0, (_CELL_HEIGHT, _CELL_WIDTH / 3), return_distances=False, return_indices=True
    )
    lines = ridges[*nearest][rows, columns]
    is_core = np.abs(ink.ys - centres[lines, columns]) < _CORE_RADIUS * PITCH
    # A sparse histogram of (component, line), in which any core pixel outweighs all others.
    pairs, pair_ids = np.unique(
        ink.components.astype(np.int64) * len(centres) + lines, return_inverse=True
    )
    core_areas = np.bincount(pair_ids, is_core)
    pair_components, pair_lines = np.divmod(pairs, len(centres))
    order = np.lexsort((np.bincount(pair_ids), core_areas))
    best_lines = np.zeros(pair_components.max() + 1, np.int64)
    best_lines[pair_components[order]] = pair_lines[order]
    is_divided = core_areas > 0.015 * PITCH**2
    lines = np.where(is_divided, pair_lines, best_lines[pair_components])[pair_ids]
    offsets, order = ink.ys - centres[lines, columns], np.argsort(lines, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(lines[order])) + 1)
    return [TextLine(pixels, offsets[pixels]) for pixels in groups]


def _find_ridges(
    rows: np.ndarray, columns: np.ndarray, row_count: int, column_count: int
) -> tuple[Int64Array, Float64Array]:
    """Return each cell's line or -1, and the y of each line's centre in each column."""
    density = np.zeros((row_count, column_count))
    np.add.at(density, (rows, columns), 1)
    pitch = PITCH / _CELL_HEIGHT
    sigmas = _VERTICAL_BLUR * pitch, _HORIZONTAL_BLUR * PITCH / _CELL_WIDTH
    density = ndimage.gaussian_filter(density, sigmas, mode="constant")
    is_ridge = density == ndimage.maximum_filter1d(density, int(1.1 * pitch) | 1, axis=0)
    is_ridge &= density > _MIN_RELATIVE_DENSITY * np.median(density[rows, columns])
    joined = ndimage.maximum_filter1d(is_ridge, int(_MIN_SEPARATION * pitch), axis=0)
    ridge_rows, ridge_columns = np.nonzero(is_ridge)
    segments = ndimage.label(joined, ALL_NEIGHBOURS)[0][is_ridge] - 1
    # Segments at one height, such as the fields of a form, are one line.
    heights = np.bincount(segments, ridge_rows) / np.bincount(segments)
    sorted_heights = np.sort(heights)
    starts = sorted_heights[1:][np.diff(sorted_heights) > _MIN_SEPARATION / 2 * pitch]
    lines = np.searchsorted(starts, heights, "right")[segments]
    ridges, centres = np.full(density.shape, -1), np.empty((len(starts) + 1, column_count))
    ridges[is_ridge] = lines
    for line, centre in enumerate(centres):
        line_columns, first = np.unique(ridge_columns[lines == line], return_index=True)
        centre[:] = np.interp(range(column_count), line_columns, ridge_rows[lines == line][first])
    return ridges, (centres + 0.5) * _CELL_HEIGHT
