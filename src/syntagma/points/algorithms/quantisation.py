"""Uniform scalar quantisation of coordinates, with an error of at most half a step."""

from decimal import Decimal
from typing import NamedTuple

import numpy as np

from syntagma.compression.interface import MAX_COORDINATE_BITS
from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.errors import InputError
from syntagma.core.parallel import split_range
from syntagma.points.cloud import Lattice

_CHUNK_ROWS = 1 << 18
_INTEGER_LATTICE = Lattice([0.0] * 3, [1.0] * 3)
_MAX_FLOAT, _MAX_INTEGER = 1e300, 2**52
# The range of a LAS file's integer coordinates, which quantisation must not exceed.
_LAS_RANGE = (-(2**31), 2**31 - 1)
# Powers of ten up to this one are exact in a double.
_MAX_DECIMALS = 22


class Quantiser(NamedTuple):
    """The mapping between positions and cells, which are three non-negative integers.

    It is stored as a JSON list, so the order of the fields is part of the archive format.
    """

    # The requested step.
    step: float
    # Positions are the cells of `lattice`. If the file had a lattice of its own, then they are
    # cells of that, `source`, in turn.
    lattice: Lattice
    source: Lattice | None
    # Doubles are rounded to this many decimals, which keeps them short as text.
    decimals: int | None
    dtype: str

    def quantise(self, positions: np.ndarray) -> Int32Array:
        cells = np.empty(positions.shape, np.int32)
        for rows in split_range(len(cells), _CHUNK_ROWS):
            values = self.source.quantise(positions[rows]) if self.source else positions[rows]
            cells[rows] = self.lattice.quantise(values)
        return cells

    def dequantise(self, cells: np.ndarray) -> np.ndarray:
        values = self.lattice.dequantise(cells)
        dtype = np.dtype(self.dtype)
        if self.source:
            values = self.source.dequantise(
                values.clip(*_LAS_RANGE) if dtype.kind == "f" else values
            )
        if self.decimals is not None:
            values = np.rint(values * 10**self.decimals) / 10**self.decimals
        limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        return values.clip(limits.min, limits.max).astype(dtype)

    def get_position_lattice(self) -> Lattice:
        return self.source or self.lattice


def choose_quantiser(
    positions: np.ndarray, source: Lattice | None, bits: int | None, precision: float | None
) -> Quantiser:
    """Choose the quantiser for a non-empty array of finite positions."""
    low, high = (extreme(positions, axis=0).astype(np.float64) for extreme in (np.min, np.max))
    extent = max(b - a for a, b in zip(low.tolist(), high.tolist(), strict=True))
    step = float(precision or extent / (2 ** int(bits or 1) - 1))
    max_magnitude = float(np.abs([low, high]).max())
    if max_magnitude + step > (_MAX_FLOAT if positions.dtype.kind == "f" else _MAX_INTEGER):
        raise InputError("the coordinates or the step are too large to be rounded")
    source = _INTEGER_LATTICE if positions.dtype.kind in "iu" else source
    if source and _are_on_lattice(positions, source):
        # Use a multiple of the file's own step, since any other would round twice.
        low, high = np.sort(source.quantise(np.stack((low, high))), axis=0)
        steps = np.maximum(np.floor(step / np.abs(source.step) * (1 + 1e-12)), 1)
    else:
        source, steps = None, np.full(3, step or 1.0)
    with np.errstate(over="ignore"):
        # With a precision, coordinates become multiples of it.
        origin = np.rint(low / steps) * steps if precision else low
        is_too_fine = not (np.abs(np.rint((high - origin) / steps)) < 2**MAX_COORDINATE_BITS).all()
    if is_too_fine:
        min_step = extent / (2**MAX_COORDINATE_BITS - 2)
        raise InputError(
            f"a step of {step:g} is too small for points {extent:g} apart; "
            f"the minimum is about {min_step:.2g}"
        )
    # A step below the coordinates' floating-point spacing can leave the origin above them.
    origin = np.where(np.rint((low - origin) / steps) < 0, low, origin)
    is_double = positions.dtype == np.float64 and not source
    decimals = _choose_decimals(step, bool(precision), max_magnitude + step) if is_double else None
    lattice = Lattice(origin.tolist(), steps.tolist())
    return Quantiser(step, lattice, source, decimals, positions.dtype.name)


def _are_on_lattice(positions: np.ndarray, lattice: Lattice) -> bool:
    chunks = (positions[rows] for rows in split_range(len(positions), _CHUNK_ROWS))
    return all(
        np.array_equal(lattice.dequantise(lattice.quantise(chunk)), chunk) for chunk in chunks
    )


def _choose_decimals(step: float, is_given: bool, max_magnitude: float) -> int | None:
    """Return the decimals of a given step, or else enough for four digits, if a double has them."""
    exact = Decimal(repr(step))
    decimals = max(0, -int(exact.as_tuple().exponent) if is_given else 3 - exact.adjusted())
    fits = step and decimals <= _MAX_DECIMALS and max_magnitude * 10**decimals < _MAX_INTEGER
    return decimals if fits else None


def compute_corrections(
    quantiser: Quantiser, positions: np.ndarray, cells: Int32Array, order: Int64Array
) -> tuple[Int64Array, Int64Array]:
    """Find the coordinates that their floating-point type would move past half a step.

    Return their flat indices in `order`, and the differences in bit patterns that restore them.
    """
    indices, corrections = [], []
    for rows in split_range(len(order), _CHUNK_ROWS):
        exact = positions[order[rows]].ravel()
        restored = quantiser.dequantise(cells[order[rows]]).ravel()
        errors = np.abs(np.subtract(exact, restored, dtype=np.float64))
        # As doubles, 411.25 and 411.2 are slightly more than 0.05 apart, which is acceptable.
        tolerance = np.minimum(
            2 * np.spacing(np.abs(exact), dtype=np.float64), 1e-6 * quantiser.step
        )
        max_errors = quantiser.step / 2 + tolerance * (exact.dtype == np.float64)
        outliers = np.flatnonzero(errors > max_errors)
        indices.append(outliers + 3 * rows.start)
        corrections.append(
            _view_as_integers(exact[outliers]).astype(np.int64)
            - _view_as_integers(restored[outliers])
        )
    return np.concatenate(indices), np.concatenate(corrections)


def apply_corrections(positions: np.ndarray, indices: Int64Array, corrections: Int64Array) -> None:
    bits = _view_as_integers(positions.reshape(-1))
    bits[indices] += corrections.astype(bits.dtype)


def _view_as_integers(values: np.ndarray) -> np.ndarray:
    return values.view(f"i{values.itemsize}")
