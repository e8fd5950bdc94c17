"""Detection of longitudes and latitudes that a step meant for heights would destroy."""

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.errors import InputError
from syntagma.points.algorithms.quantisation import Quantiser

_METRES_PER_DEGREE = 111_000
_MAX_ERROR_DEGREES = 1e-6
# Heights in metres span far more than the degrees of the terrain that they belong to.
_MIN_ASPECT_RATIO = 10
# Level terrain shows only as a few steps of extent, this many extents from the origin.
_MIN_RELATIVE_OFFSET, _MAX_STEP_COUNT = 100, 20
# A LAS file in degrees has a much finer scale for x and y than for z.
_MIN_SCALE_RATIO = 100


def check_not_degrees(positions: np.ndarray, cells: Int32Array, quantiser: Quantiser) -> None:
    """Raise `InputError` if x and y look like degrees, and `cells` moves them noticeably."""
    if positions.dtype.kind != "f" or not _resembles_degrees(positions, quantiser):
        return
    error = float(np.abs(quantiser.dequantise(cells)[:, :2] - positions[:, :2]).max())
    if error > _MAX_ERROR_DEGREES:
        raise InputError(
            f"x and y look like degrees, which a step of {quantiser.step:g} moves by up to "
            f"{error * _METRES_PER_DEGREE:,.1f} m; project the points, pass `precision=1e-6`, "
            "or pass `force=True` if they are not degrees"
        )


def _resembles_degrees(positions: np.ndarray, quantiser: Quantiser) -> bool:
    low, high = np.array([[column.min(), column.max()] for column in positions.T], float).T
    min_magnitude, max_magnitude = np.sort(np.maximum(-low, high)[:2])
    if min_magnitude > 90 or max_magnitude > 360:
        return False
    if (source := quantiser.source) and source.step[2] >= _MIN_SCALE_RATIO * source.step[0]:
        return True
    extents = high - low
    width = extents[:2].max()
    # A tall object, such as a mast, is usually modelled around the origin.
    if not extents[:2].all() or max_magnitude < max(2 * width, 1):
        return False
    is_remote = max_magnitude > _MIN_RELATIVE_OFFSET * width
    is_collapsed = width < _MAX_STEP_COUNT * quantiser.step
    return bool(extents[2] > _MIN_ASPECT_RATIO * width or (is_remote and is_collapsed))
