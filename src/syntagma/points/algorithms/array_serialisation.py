"""Serialisation of named arrays of any type as tables for the attribute codec."""

import json
import math
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from syntagma.compression.container import MAX_BLOCK_BYTES
from syntagma.core.parallel import split_range
from syntagma.points.cloud import TEXT

type Name = tuple[str, ...]
Arrays = dict[Name, np.ndarray]

_TEXT = "text"
_CHUNK_BYTES = MAX_BLOCK_BYTES // 8
_MAX_DECIMALS = 9
_NEGATIVE_ZERO = -(2**31)


class ArrayEntry(NamedTuple):
    """The header's description of an array. Text is stored as the bytes of a JSON list."""

    name: Name
    dtype: str
    shape: tuple[int, ...]
    # The decimal places of doubles that are stored as scaled integers.
    decimals: int | None = None


class TableChunk(NamedTuple):
    """The contents of a block: rows with fields of these widths, or text if there are none."""

    data: bytes
    widths: tuple[int, ...]


def prepare_array(name: Name, array: np.ndarray) -> tuple[ArrayEntry, np.ndarray]:
    """Return an array's header entry, and the array in the form that is stored."""
    if array.dtype == TEXT:
        text = json.dumps(array.tolist(), separators=(",", ":")).encode()
        return ArrayEntry(name, _TEXT, (len(text),)), np.frombuffer(text, np.uint8)
    for decimals in range(_MAX_DECIMALS + 1) if array.dtype == np.float64 else ():
        sample_fits = _scale_to_integers(array[:100], decimals) is not None
        if sample_fits and (integers := _scale_to_integers(array, decimals)) is not None:
            return ArrayEntry(name, "int32", array.shape, decimals), integers
    return ArrayEntry(name, array.dtype.name, array.shape), array


def _scale_to_integers(array: np.ndarray, decimals: int) -> np.ndarray | None:
    """Return `array * 10**decimals` if that is lossless. Decimal numbers compress better so."""
    with np.errstate(all="ignore"):
        integers = np.rint(array * 10**decimals).astype(np.int32)
    integers[(array == 0) & np.signbit(array)] = _NEGATIVE_ZERO
    is_exact = np.array_equal(
        _scale_to_floats(integers, decimals).view(np.int64), array.view(np.int64)
    )
    return integers if is_exact else None


def _scale_to_floats(integers: np.ndarray, decimals: int) -> np.ndarray:
    return np.where(integers == _NEGATIVE_ZERO, -0.0, integers / 10**decimals)


def iterate_chunks(arrays: dict[ArrayEntry, np.ndarray]) -> Iterator[TableChunk]:
    for entries, record_type in _group_into_tables(list(arrays)):
        widths = tuple(width for entry in entries for width in _get_field_widths(entry))
        for rows in split_range(entries[0].shape[0], _CHUNK_BYTES // record_type.itemsize):
            columns = [arrays[entry][rows] for entry in entries]
            yield TableChunk(np.rec.fromarrays(columns, record_type).tobytes(), widths)


def _get_field_widths(entry: ArrayEntry) -> list[int]:
    """Return the byte width of each field. An eight-byte value is two fields."""
    if entry.dtype == _TEXT:
        return []
    size = np.dtype(entry.dtype).itemsize
    return ([4, 4] if size == 8 else [size]) * math.prod(entry.shape[1:])


def restore_arrays(entries: list[ArrayEntry], read_bytes: Callable[[int], bytearray]) -> Arrays:
    """Rebuild the arrays. `read_bytes(size)` returns the next bytes of the decoded chunks."""
    arrays = {}
    for group, record_type in _group_into_tables(entries):
        table = np.frombuffer(read_bytes(group[0].shape[0] * record_type.itemsize), record_type)
        for entry, field in zip(group, record_type.names or (), strict=True):
            if entry.dtype == _TEXT:
                arrays[entry.name] = np.array(json.loads(table.tobytes()), TEXT)
            elif entry.decimals is not None:
                arrays[entry.name] = _scale_to_floats(table[field], entry.decimals)
            else:
                arrays[entry.name] = table[field].astype(entry.dtype)
    return arrays


def _group_into_tables(
    entries: list[ArrayEntry],
) -> Iterator[tuple[list[ArrayEntry], np.dtype[np.void]]]:
    """Group adjacent arrays of one kind and length, so that each is context for the next."""

    def get_table_key(entry: ArrayEntry) -> object:
        return entry if entry.dtype == _TEXT else (entry.name[:-1], entry.shape[0])

    for _, run in groupby(entries, get_table_key):
        group = list(run)
        yield group, np.dtype([("", _get_stored_type(entry), entry.shape[1:]) for entry in group])


def _get_stored_type(entry: ArrayEntry) -> np.dtype:
    return np.dtype("u1" if entry.dtype == _TEXT else entry.dtype).newbyteorder("<")
