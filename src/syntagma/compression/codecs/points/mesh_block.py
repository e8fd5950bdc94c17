"""The layout of a mesh block: its row count, its rows, and three vertex indices for each triangle.

All are little-endian int32.
"""

import numpy as np

from syntagma.compression.codecs.points.half_edges import MAX_TRIANGLES
from syntagma.compression.codecs.points.kdtree import MAX_POINTS
from syntagma.compression.codecs.points.position_block import ROW_BYTES, pack_rows, unpack_rows
from syntagma.compression.container import DamagedBlockError
from syntagma.core.arrays import Int32Array, Int64Array

TRIANGLE_BYTES = 12

_COUNT_BYTES = 4


def pack_mesh(rows: Int32Array, triangles: Int64Array) -> bytes:
    return len(rows).to_bytes(_COUNT_BYTES, "little") + pack_rows(rows) + pack_rows(triangles)


def unpack_mesh(block: bytes) -> tuple[Int32Array, Int64Array]:
    row_count = int.from_bytes(block[:_COUNT_BYTES], "little")
    triangles = allocate_triangles(len(block), row_count)
    end = _COUNT_BYTES + ROW_BYTES * row_count
    triangles[:] = np.frombuffer(block[end:], "<i4").reshape(-1, 3)
    return unpack_rows(block[_COUNT_BYTES:end]), triangles


def allocate_triangles(length: int, row_count: int) -> Int64Array:
    """Return the zeroed triangles of a block of `length` bytes, for a decoder to fill."""
    count, remainder = divmod(length - _COUNT_BYTES - ROW_BYTES * row_count, TRIANGLE_BYTES)
    if remainder or not 0 <= count <= MAX_TRIANGLES or not 0 < row_count <= MAX_POINTS:
        raise DamagedBlockError
    return np.zeros((count, 3), np.int64)
