"""The layout of a position block: four little-endian int32 per point, x, y, z and a count."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from syntagma.compression.container import DamagedBlockError
from syntagma.compression.interface import ProgressCallback
from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.parallel import split_range

ROW_BYTES = 16

_CHUNK_ROWS = 1 << 13


class OrderedPoints(NamedTuple):
    """The indices of the input points in coding order, and the rows of their block."""

    order: Int64Array
    rows: Int32Array


def unpack_rows(block: bytes | bytearray) -> Int32Array:
    row_count = len(block) // ROW_BYTES
    return np.frombuffer(block, "<i4", 4 * row_count).reshape(-1, 4).astype(np.int32)


def allocate_rows(length: int) -> Int32Array:
    """Return the zeroed rows of a block of `length` bytes, for a decoder to fill."""
    if length % ROW_BYTES:
        raise DamagedBlockError
    return unpack_rows(bytes(length))


def pack_rows(rows: np.ndarray) -> bytes:
    return rows.astype("<i4").tobytes()


def iter_row_chunks(row_count: int, progress_callback: ProgressCallback) -> Iterator[slice]:
    """Yield slices of the rows, and report progress in bytes after each."""
    for chunk in split_range(row_count, _CHUNK_ROWS):
        yield chunk
        progress_callback(ROW_BYTES * (chunk.stop - chunk.start))
