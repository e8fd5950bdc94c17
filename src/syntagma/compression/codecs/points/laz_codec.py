"""The `laz` codec: a run of LASzip chunks, coded as their records and recompressed when decoding.

The payload is the point format, the record size, the number of chunks, each chunk's point count,
and then the `las` payload of the records.
"""

import struct
from itertools import accumulate, pairwise

from syntagma.compression.codecs.points import las_codec, laszip
from syntagma.compression.codecs.points.las_layout import STANDARD_SIZES, RecordLayout
from syntagma.compression.container import MAX_BLOCK_BYTES, DamagedBlockError
from syntagma.compression.interface import CodecSettings, ProgressCallback

_HEADER = struct.Struct("<BHH")


def encode(block: bytes, settings: CodecSettings, progress_callback: ProgressCallback) -> bytes:
    """Return `block` itself, which is then stored, unless recompression reproduces it."""
    layout = RecordLayout(*settings.las_layout)
    counts, sizes = zip(*settings.laz_chunks, strict=True)
    parts = [block[start:stop] for start, stop in pairwise(accumulate(sizes, initial=0))]
    try:
        records = bytes(
            laszip.decompress_chunks(list(zip(counts, parts, strict=True)), _get_parameters(layout))
        )
        is_reproducible = _recompress_records(records, layout, counts) == block
    except ValueError:
        is_reproducible = False
    if not is_reproducible:
        laszip.warn_not_reproducible()
        progress_callback(len(block))
        return block
    scale = len(block) / len(records)
    payload = las_codec.encode(records, settings, lambda size: progress_callback(size * scale))
    return _HEADER.pack(*layout, len(counts)) + struct.pack(f"<{len(counts)}I", *counts) + payload


def decode(payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
    try:
        point_format, record_size, chunk_count = _HEADER.unpack_from(payload)
        counts = struct.unpack_from(f"<{chunk_count}I", payload, _HEADER.size)
    except struct.error as error:
        raise DamagedBlockError from error
    layout, record_bytes = RecordLayout(point_format, record_size), sum(counts) * record_size
    if not (layout.is_supported() and all(counts) and 0 < record_bytes <= MAX_BLOCK_BYTES):
        raise DamagedBlockError
    # Each chunk starts with an uncompressed record.
    if chunk_count * record_size > length:
        raise DamagedBlockError
    laszip.import_lazrs()
    records = las_codec.decode(
        payload[_HEADER.size + 4 * chunk_count :],
        record_bytes,
        lambda size: progress_callback(size * length / record_bytes),
    )
    try:
        return _recompress_records(records, layout, counts)
    except ValueError as error:
        raise DamagedBlockError from error


def _get_parameters(layout: RecordLayout) -> bytes:
    extra_bytes = layout.record_size - STANDARD_SIZES[layout.point_format]
    return laszip.create_parameters(layout.point_format, extra_bytes)


def _recompress_records(records: bytes, layout: RecordLayout, counts: tuple[int, ...]) -> bytes:
    offsets = accumulate((count * layout.record_size for count in counts), initial=0)
    parameters = _get_parameters(layout)
    return b"".join(
        laszip.compress_chunk(records[start:stop], parameters) for start, stop in pairwise(offsets)
    )
