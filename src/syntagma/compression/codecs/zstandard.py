"""Zstandard, for a level 1 block that has no columns to exploit."""

from compression import zstd

from syntagma.compression.container import DamagedBlockError
from syntagma.compression.interface import CodecSettings, ProgressCallback

_FAST_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 3,
    # The window covers a whole block, and a sparse index finds the long repeats in it.
    zstd.CompressionParameter.window_log: 24,
    zstd.CompressionParameter.enable_long_distance_matching: True,
    zstd.CompressionParameter.ldm_hash_rate_log: 10,
    zstd.CompressionParameter.ldm_hash_log: 15,
}


def encode(block: bytes, settings: CodecSettings, progress_callback: ProgressCallback) -> bytes:
    payload = compress_frame(block)
    progress_callback(len(block))
    return payload


def decode(payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
    block = decompress_frame(payload, length)
    progress_callback(length)
    return block


def compress_frame(data: bytes) -> bytes:
    return zstd.compress(data, options=_FAST_OPTIONS)


def decompress_frame(frame: bytes | memoryview, length: int) -> bytes:
    """Return the contents of `frame`, which must have exactly `length` bytes."""
    try:
        data = zstd.ZstdDecompressor().decompress(frame, length + 1)
    except zstd.ZstdError as error:
        raise DamagedBlockError from error
    if len(data) != length:
        raise DamagedBlockError
    return data
