"""Splitting a LAS or LAZ stream into blocks of points, and blocks of the bytes around them.

A header that is wrong only costs space: every byte is in exactly one block, in order.
"""

import struct
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

from syntagma.compression.blocks import SourceBlock, split_blocks
from syntagma.compression.codecs.points import laszip
from syntagma.compression.codecs.points.las_layout import RecordLayout
from syntagma.compression.container import MAX_BLOCK_BYTES
from syntagma.core.errors import InputError, emit_warning

_SIGNATURE = b"LASF"
# Header size, point offset, number of variable-length records, format, record size, point count.
_HEADER = struct.Struct("<94xHIIBHI")
_VERSION_MINOR, _EXTENDED_COUNT = 25, slice(247, 255)
# User id, record id and payload size of a variable-length record.
_RECORD_HEADER = struct.Struct("<2x16sHH32x")
_COMPRESSION_BITS = 0xC0
_BLOCK_RECORD_BYTES = MAX_BLOCK_BYTES // 2
_MAX_BLOCK_CHUNKS = 1 << 12


def split_stream(read: Callable[[int], bytes], block_size: int) -> Iterator[SourceBlock]:
    """Yield the blocks of a LAS or LAZ file by its structure, or else as `split_blocks` does."""
    prefix = read(len(_SIGNATURE))

    def read_with_prefix(size: int) -> bytes:
        nonlocal prefix
        head, prefix = prefix[:size], prefix[size:]
        return head + read(size - len(head))

    if prefix != _SIGNATURE:
        return split_blocks(read_with_prefix, block_size)
    return _split_las_stream(read_with_prefix)


def _split_las_stream(read: Callable[[int], bytes]) -> Iterator[SourceBlock]:
    """Yield the blocks of a stream that starts with the LAS signature."""
    header = read(_HEADER.size)
    _, start, _, format_byte, record_size, point_count = _HEADER.unpack(
        header.ljust(_HEADER.size, b"\0")
    )
    layout = RecordLayout(format_byte & ~_COMPRESSION_BITS, record_size)
    is_supported = layout.is_supported() and _HEADER.size <= start <= MAX_BLOCK_BYTES
    header += read((start if is_supported else MAX_BLOCK_BYTES) - len(header))
    yield SourceBlock(header, 0)
    if is_supported and len(header) == start:
        if header[_VERSION_MINOR] >= 4:
            point_count = int.from_bytes(header[_EXTENDED_COUNT], "little") or point_count
        if format_byte & _COMPRESSION_BITS:
            yield from _split_compressed_points(read, header, layout, point_count)
        else:
            yield from _split_records(read, layout, point_count)
    yield from split_blocks(read, MAX_BLOCK_BYTES)


def _split_records(
    read: Callable[[int], bytes], layout: RecordLayout, point_count: int
) -> Iterator[SourceBlock]:
    size = layout.record_size
    while point_count and (data := read(size * min(point_count, _BLOCK_RECORD_BYTES // size))):
        count, remainder = divmod(len(data), size)
        point_count -= count
        if count:
            yield SourceBlock(data[: count * size], 0, "las", layout)
        if remainder:
            yield SourceBlock(data[-remainder:], 0)


def _split_compressed_points(
    read: Callable[[int], bytes], header: bytes, layout: RecordLayout, point_count: int
) -> Iterator[SourceBlock]:
    # The chunk table follows the chunks, and `read` cannot seek.
    with tempfile.SpooledTemporaryFile(4 * MAX_BLOCK_BYTES) as stream:
        stream.write(header)
        for data in iter(partial(read, MAX_BLOCK_BYTES), b""):
            stream.write(data)
        chunks = _read_chunk_table(stream, header, point_count)
        stream.seek(len(header))
        if chunks:
            yield SourceBlock(stream.read(laszip.TABLE_POINTER.size), 0)
        for group in _group_chunks(chunks, layout.record_size):
            count, size = map(sum, zip(*group, strict=True))
            if 0 < count * layout.record_size <= MAX_BLOCK_BYTES and 0 < size <= MAX_BLOCK_BYTES:
                yield SourceBlock(stream.read(size), 0, "laz", layout, tuple(group))
                continue
            if count:
                laszip.warn_not_reproducible()
            for offset in range(0, size, MAX_BLOCK_BYTES):
                yield SourceBlock(stream.read(min(size - offset, MAX_BLOCK_BYTES)), 0, "stored")
        yield from split_blocks(stream.read, MAX_BLOCK_BYTES)


def _read_chunk_table(stream: IO[bytes], header: bytes, point_count: int) -> list[tuple[int, int]]:
    """Return each chunk's point count and size, or nothing if they cannot be read."""
    try:
        return laszip.read_chunk_table(stream, len(header), _find_parameters(header), point_count)
    except InputError as error:
        emit_warning(f"the points are kept as they are. {error.message}")
    except ValueError, struct.error:
        laszip.warn_not_reproducible()
    return []


def _find_parameters(header: bytes) -> bytes:
    offset, _, record_count, *_ = _HEADER.unpack_from(header)
    for _ in range(record_count):
        user_id, _, size = _RECORD_HEADER.unpack_from(header, offset)
        offset += _RECORD_HEADER.size + size
        if user_id.startswith(laszip.USER_ID):
            return header[offset - size : offset]
    raise ValueError("it has no LASzip record")


def _group_chunks(
    chunks: list[tuple[int, int]], record_size: int
) -> Iterator[list[tuple[int, int]]]:
    """Group adjacent chunks up to the size of a block. An empty chunk is a group of its own."""
    group: list[tuple[int, int]] = []
    group_bytes = 0
    for count, size in chunks:
        chunk_bytes = count * record_size or MAX_BLOCK_BYTES
        is_full = group_bytes + chunk_bytes > _BLOCK_RECORD_BYTES or len(group) == _MAX_BLOCK_CHUNKS
        if group and is_full:
            yield group
            group, group_bytes = [], 0
        group.append((count, size))
        group_bytes += chunk_bytes
    if group:
        yield group
