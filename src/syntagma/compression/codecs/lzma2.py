"""Raw LZMA2, as in xz, for a level 1 block on which neither columns nor zstd are smaller."""

import lzma

from syntagma.compression.container import DamagedBlockError
from syntagma.compression.interface import CodecSettings, ProgressCallback, iter_chunks

_MIN_DICTIONARY_BYTES = 1 << 12


def encode(block: bytes, settings: CodecSettings, progress_callback: ProgressCallback) -> bytes:
    """Compress as `xz -9` does."""
    filters = [_build_filter(len(block)) | {"preset": 9}]
    compressor = lzma.LZMACompressor(lzma.FORMAT_RAW, filters=filters)
    chunks = iter_chunks(len(block), progress_callback)
    return b"".join([*(compressor.compress(block[chunk]) for chunk in chunks), compressor.flush()])


def decode(payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
    decompressor = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[_build_filter(length)])
    try:
        block = decompressor.decompress(payload, length + 1)
    except lzma.LZMAError as error:
        raise DamagedBlockError from error
    if len(block) != length:
        raise DamagedBlockError
    progress_callback(length)
    return block


def _build_filter(length: int) -> dict[str, int]:
    return {"id": lzma.FILTER_LZMA2, "dict_size": max(length, _MIN_DICTIONARY_BYTES)}
