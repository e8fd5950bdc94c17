"""LASzip compression of point records through lazrs, which does not check the point count."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from syntagma.core.errors import emit_warning
from syntagma.core.extras import import_extra
from syntagma.core.memory import check_memory

# LASzip's compressor types. The one between them is pointwise, in chunks.
_UNCHUNKED, _LAYERED = 1, 3
_CHUNK_SIZE_OFFSET, _MAX_CHUNK_SIZE = 12, 2**32 - 2

TABLE_POINTER = struct.Struct("<q")
USER_ID = b"laszip encoded"

# The point count and the bytes of an independently coded run of points.
type Chunk = tuple[int, bytes]


def import_lazrs() -> Any:
    return import_extra("lazrs", "las", "A LAZ file")


def warn_not_reproducible() -> None:
    emit_warning(
        "LAZ points are kept as they are, since recompression would not give the same bytes; "
        "`precision` at the file's scale keeps every record, and is smaller"
    )


@contextmanager
def _convert_errors() -> Iterator[None]:
    """Raise `ValueError` for any failure in lazrs."""
    try:
        yield
    except BaseException as error:
        # A Rust panic is not an `Exception`, and its class cannot be imported.
        if type(error).__name__ in ("PanicException", "LazrsError"):
            raise ValueError(str(error)) from error
        raise


def create_parameters(point_format: int, extra_bytes: int) -> bytes:
    """Return the payload of a LASzip record."""
    vlr = import_lazrs().LazVlr.new_for_compression(point_format, extra_bytes)
    return bytes(vlr.record_data())


def compress_points(records: bytes, parameters: bytes, offset: int) -> bytes:
    """Compress point records for a file in which they start at `offset`."""
    lazrs, stream = import_lazrs(), io.BytesIO()
    stream.write(bytes(offset))
    compressor = lazrs.ParLasZipCompressor(stream, lazrs.LazVlr(parameters))
    compressor.compress_many(records)
    compressor.done()
    return stream.getvalue()[offset:]


def compress_chunk(records: bytes, parameters: bytes) -> bytes:
    """Compress point records as one chunk, without a chunk table."""
    lazrs, stream, unlimited = import_lazrs(), io.BytesIO(), bytearray(parameters)
    struct.pack_into("<I", unlimited, _CHUNK_SIZE_OFFSET, _MAX_CHUNK_SIZE)
    with _convert_errors():
        compressor = lazrs.LasZipCompressor(stream, lazrs.LazVlr(bytes(unlimited)))
        compressor.compress_many(records)
        compressor.done()
    data = stream.getvalue()
    return data[TABLE_POINTER.size : TABLE_POINTER.unpack_from(data)[0]]


def decompress_chunks(chunks: list[Chunk], parameters: bytes) -> bytearray:
    """Return the records of `chunks`. Raise `ValueError` if they are invalid."""
    if parameters[0] == _LAYERED:
        record_size = import_lazrs().LazVlr(parameters).item_size()
        if any(_count_layered_points(data, record_size) != count for count, data in chunks):
            raise ValueError("a chunk's point count does not match the chunk table")
    return _decode_chunks(chunks, parameters)


def decompress_points(data: bytes, extent: slice, parameters: bytes, point_count: int) -> bytearray:
    """Return the point records. Raise `ValueError` unless there are exactly `point_count`."""
    compressor = int.from_bytes(parameters[:2], "little")
    if compressor == _UNCHUNKED:
        chunks = [(point_count, data[extent])] if data[extent] else []
    else:
        chunks = _split_chunks(data, extent.start, parameters, point_count)
    if compressor == _LAYERED:
        record_size = import_lazrs().LazVlr(parameters).item_size()
        chunks = [(_count_layered_points(chunk, record_size), chunk) for _, chunk in chunks]
    counts = [count for count, _ in chunks]
    mismatch = ValueError(f"its header's point count of {point_count:,} does not match its data")
    if sum(counts) != point_count or min(counts, default=1) < 1:
        raise mismatch
    records = _decode_chunks(chunks, parameters)
    if chunks and compressor != _LAYERED and _has_unread_bytes(chunks[-1], parameters):
        raise mismatch
    return records


def read_chunk_table(
    stream: IO[bytes], start: int, parameters: bytes, point_count: int
) -> list[tuple[int, int]]:
    """Return the point count and the size of each chunk, for points that begin at `start`."""
    lazrs, file_size = import_lazrs(), stream.seek(0, io.SEEK_END)

    def read_integer(offset: int, size: int) -> int:
        stream.seek(offset)
        return int.from_bytes(stream.read(size), "little", signed=size == TABLE_POINTER.size)

    table_offset = read_integer(start, TABLE_POINTER.size)
    if table_offset <= start:  # A writer that cannot seek appends the pointer.
        table_offset = read_integer(file_size - TABLE_POINTER.size, TABLE_POINTER.size)
    # lazrs allocates the declared length, and aborts the process if that fails.
    if not start < table_offset < file_size or read_integer(table_offset + 4, 4) > file_size:
        raise ValueError("its chunk table is invalid")
    stream.seek(start)
    with _convert_errors():
        vlr = lazrs.LazVlr(parameters)
        table = lazrs.read_chunk_table(stream, vlr)
    if start + TABLE_POINTER.size + sum(size for _, size in table) > file_size:
        raise ValueError("its chunks exceed its size")
    chunks = []
    for count, size in table:
        count = count if vlr.uses_variable_size_chunks() else min(count, point_count)
        count = count if size >= vlr.item_size() else 0
        chunks.append((count, size))
        point_count -= count
    return chunks


def _split_chunks(data: bytes, start: int, parameters: bytes, point_count: int) -> list[Chunk]:
    chunks, offset = [], start + TABLE_POINTER.size
    record_size = import_lazrs().LazVlr(parameters).item_size()
    for count, size in read_chunk_table(io.BytesIO(data), start, parameters, point_count):
        if size >= record_size:
            chunks.append((count, data[offset : offset + size]))
        offset += size
    return chunks


def _count_layered_points(chunk: bytes, record_size: int) -> int:
    """A chunk has a raw point, its point count, the size of each layer, and then the layers."""
    offset, layer_bytes = record_size + 4, 0
    while offset + layer_bytes < len(chunk):
        layer_bytes += int.from_bytes(chunk[offset : offset + 4], "little")
        offset += 4
    if offset + layer_bytes != len(chunk):
        raise ValueError("a chunk's layers exceed its size")
    return int(struct.unpack_from("<I", chunk, record_size)[0])


def _has_unread_bytes(chunk: Chunk, parameters: bytes) -> bool:
    """The arithmetic decoder needs a chunk's last byte only for the last point in it."""
    count, data = chunk
    with suppress(ValueError):
        _decode_chunks([(count, data[:-1])], parameters)
        return True
    return False


def _decode_chunks(chunks: list[Chunk], parameters: bytes) -> bytearray:
    lazrs = import_lazrs()
    size = sum(count for count, _ in chunks) * lazrs.LazVlr(parameters).item_size()
    check_memory(size, "decompressing the points")
    records, table = bytearray(size), [(count, len(data)) for count, data in chunks]
    compressed = b"".join(data for _, data in chunks)
    with _convert_errors():
        lazrs.decompress_points_with_chunk_table(compressed, parameters, records, table)
    return records
