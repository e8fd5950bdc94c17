"""The `mesh` codec: the rows of a `walk` block, and then the triangles among those points.

A payload is the row count, the size of the rows' payload, that payload, and the triangles'.
"""

import struct

import numpy as np

from syntagma.compression.codecs.points import traversal_codec
from syntagma.compression.codecs.points.connectivity import code_triangles
from syntagma.compression.codecs.points.kdtree import MAX_POINTS
from syntagma.compression.codecs.points.mesh_block import (
    TRIANGLE_BYTES,
    allocate_triangles,
    pack_mesh,
    unpack_mesh,
)
from syntagma.compression.codecs.points.position_block import ROW_BYTES, pack_rows, unpack_rows
from syntagma.compression.container import DamagedBlockError
from syntagma.compression.interface import CodecSettings, ProgressCallback
from syntagma.core.arrays import Int32Array, Int64Array

_HEADER = struct.Struct("<II")


def encode(block: bytes, settings: CodecSettings, progress_callback: ProgressCallback) -> bytes:
    rows, triangles = unpack_mesh(block)
    points = traversal_codec.encode(pack_rows(rows), settings, progress_callback)
    faces = _code_faces(rows, triangles, None, progress_callback)
    return _HEADER.pack(len(rows), len(points)) + points + faces


def decode(payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
    row_count, size = _HEADER.unpack(payload[: _HEADER.size].ljust(_HEADER.size, b"\0"))
    triangles = allocate_triangles(length, row_count)
    points, faces = payload[_HEADER.size :][:size], payload[_HEADER.size + size :]
    rows = unpack_rows(traversal_codec.decode(points, ROW_BYTES * row_count, progress_callback))
    _code_faces(rows, triangles, faces, progress_callback)
    return pack_mesh(rows, triangles)


def _code_faces(
    rows: Int32Array,
    triangles: Int64Array,
    payload: bytes | None,
    progress_callback: ProgressCallback,
) -> bytes:
    counts = 1 + rows[:, 3].astype(np.int64)
    if counts.min() < 1 or counts.sum() > MAX_POINTS:
        raise DamagedBlockError
    positions = np.repeat(rows[:, :3], counts, axis=0)
    return code_triangles(
        positions, triangles, payload, lambda count: progress_callback(TRIANGLE_BYTES * count)
    )
