"""A point cloud in memory: its positions, and everything else that its file holds."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError, format_count, quote_value

AXES = ("x", "y", "z")
TEXT = np.dtypes.StringDType()
MAX_ATTRIBUTES = 1000


class ListColumn(NamedTuple):
    """A column with a list in each row, such as the vertices of each face, concatenated."""

    lengths: np.ndarray
    values: np.ndarray


type Columns = dict[str, np.ndarray | ListColumn]


class Lattice(NamedTuple):
    """The positions `origin + step * cell`, for an integer cell along each axis."""

    origin: list[float]
    step: list[float]

    def quantise(self, positions: np.ndarray) -> Float64Array:
        cells: Float64Array = np.subtract(positions, self.origin, dtype=np.float64)
        return np.rint(np.divide(cells, self.step, out=cells), out=cells)

    def dequantise(self, cells: np.ndarray) -> Float64Array:
        positions: Float64Array = np.multiply(cells, self.step, dtype=np.float64)
        positions += self.origin
        return positions


@dataclass(eq=False, repr=False)
class Cloud:
    """A point cloud, with its attributes and any mesh elements.

    Parameters
    ----------
    positions : array_like
        The coordinates, of shape (n, 3).
    attributes : dict, optional
        By name, arrays of numbers or text with a value for each point.
    elements : dict, optional
        By name, the columns of other PLY elements, such as "face".
    comments : list of str, optional
        The file's comments.
    lattice : Lattice, optional
        A lattice that the positions lie on, such as a LAS file's scale and offset.
    format : str, default=".ply"
        The extension of the format to write if a path names none.
    layout : dict, optional
        Details of the source file, which `read` sets so that `write` can reproduce them.
    """

    positions: np.ndarray
    attributes: dict[str, np.ndarray] = field(default_factory=dict)
    # Other PLY elements, such as faces. List properties of the vertices are under "vertex".
    elements: dict[str, Columns] = field(default_factory=dict)
    comments: list[str] = field(default_factory=list)
    # The lattice that the points are known to lie on: a LAS file's scale, or an archive's steps.
    lattice: Lattice | None = None
    # The extension of the source file, and the details needed to write that format in the same way.
    format: str = ".ply"
    layout: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.positions = convert_positions(self.positions)
        if self.positions.ndim != 2:
            raise InputError(f"positions must have the shape (n, 3), not {self.positions.shape}")
        column_counts = [len(self.attributes), *map(len, self.elements.values())]
        if max(column_counts) > MAX_ATTRIBUTES:
            raise InputError(
                f"points and other elements can have at most {MAX_ATTRIBUTES:,} attributes"
            )
        self.attributes = {
            name: _convert_attribute(name, values, len(self))
            for name, values in self.attributes.items()
        }

    def validate(self) -> Cloud:
        """Return a validated copy, since the fields may have changed after construction."""
        return replace(self)

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        names = ", ".join([*self.attributes, *self.elements])
        return f"<{format_count(len(self), 'point')}{names and f' with {names}'}>"

    def get_nonempty_elements(self) -> list[str]:
        """Return the elements that have rows. Programs often declare faces and write none."""
        return [name for name, columns in self.elements.items() if count_rows(columns)]

    def columns(self, order: list[str]) -> dict[str, np.ndarray]:
        """Collect the coordinates and attributes as named columns.

        Parameters
        ----------
        order : list of str
            The names of the columns that come first.

        Returns
        -------
        dict
            An array for "x", "y", "z" and each attribute.
        """
        columns = dict(zip(AXES, self.positions.T, strict=True)) | self.attributes
        return {name: columns[name] for name in order if name in columns} | columns


def count_rows(columns: Columns) -> int:
    rows = (
        column.lengths if isinstance(column, ListColumn) else column for column in columns.values()
    )
    return max(map(len, rows), default=0)


def convert_positions(points: ArrayLike) -> np.ndarray:
    """Return `points` as a numeric array whose last axis is x, y and z."""
    try:
        array = np.asarray(points.filled(np.nan) if np.ma.is_masked(points) else points)  # type: ignore[union-attr]
    except (TypeError, ValueError) as error:
        raise InputError("points must be rows of three numbers") from error
    array = array.reshape(0, 3) if array.shape == (0,) else array
    if not _is_numeric(array) or array.dtype == bool:
        raise InputError(f"coordinates must be numbers of up to 64 bits, not {array.dtype}")
    if array.ndim < 2 or array.shape[-1] != 3:
        hint = "any other columns go in `Cloud(positions, attributes)`"
        raise InputError(f"points must have the shape (n, 3), not {array.shape}; {hint}")
    return _to_native_byte_order(array)


def _convert_attribute(name: str, values: ArrayLike, point_count: int) -> np.ndarray:
    array = np.asarray(values)
    if not isinstance(name, str) or name in AXES:
        raise InputError(f"an attribute cannot be called {quote_value(name)}")
    if array.shape != (point_count,):
        raise InputError(
            f"{quote_value(name)} must have the shape ({point_count},), not {array.shape}"
        )
    if _is_numeric(array):
        return _to_native_byte_order(array)
    if array.dtype.kind not in "TU" and not all(isinstance(value, str) for value in array):
        raise InputError(f"{quote_value(name)} must be numbers or text, not {array.dtype}")
    return array.astype(TEXT, copy=False)


def _is_numeric(array: np.ndarray) -> bool:
    return array.dtype.kind in "biuf" and array.itemsize <= 8


def _to_native_byte_order(array: np.ndarray) -> np.ndarray:
    return array.astype(array.dtype.newbyteorder("="), copy=False)
