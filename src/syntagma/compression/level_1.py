"""Level 1: the fastest codec whose payload is smaller than those of xz -9 and zstd -19.

Running them to find out would take forty times as long as the columns do. Their size is bounded
from a sample instead, and a slower coder runs only while the payload is not below that bound.
The constants were fitted to the development files.
"""

import math
from collections.abc import Iterator
from compression import zstd
from typing import NamedTuple

from syntagma.compression.codecs import lzma2, zstandard
from syntagma.compression.codecs.columns import codec as columns
from syntagma.compression.interface import CodecSettings, ProgressCallback

_MIN_SAMPLE_BYTES = 1 << 13
# All coders together take milliseconds on a block of this length.
_SHORT_BLOCK_BYTES = 1 << 15
# A ratio is a size over that with fast zstd. Below the first, columns need no sample. From the
# second, stronger coding does not bring them below xz.
_MIN_XZ_RATIO, _MAX_COLUMNS_RATIO = 0.5, 0.9
# A block of which fast zstd leaves this fraction is already compressed.
_INCOMPRESSIBLE_FRACTION = 0.98
# zstd -19 can beat xz on a short or very repetitive block, which fast zstd reduces to this size.
_SMALL_PAYLOAD_BYTES = 3 << 17


class _Bound(NamedTuple):
    """xz's ratio on a block is rarely below `factor * ratio**exponent`, given a sample's ratio."""

    sample_fraction: float
    factor: float
    exponent: float

    def compute_ratio(self, block: bytes) -> float:
        size = max(int(self.sample_fraction * len(block)), _MIN_SAMPLE_BYTES)
        start = max(len(block) - size, 0) // 2
        sample = block[start : start + size]
        xz_size = len(lzma2.encode(sample, CodecSettings(), lambda _: None))
        ratio = xz_size / len(zstandard.compress_frame(sample))
        return self.factor * math.pow(ratio, self.exponent)


_COARSE_BOUND, _FINE_BOUND = _Bound(1 / 64, 0.83, 1.5), _Bound(1 / 8, 0.9, 1)


def encode(block: bytes, progress_callback: ProgressCallback) -> tuple[str, bytes]:
    """Return the name of a codec, and its payload for `block`."""
    # The number of passes is unknown, so they report no progress, but can be cancelled.
    candidates = _iterate_candidates(block, lambda _: progress_callback(0))
    best = min(candidates, key=lambda candidate: len(candidate[1]))
    progress_callback(len(block))
    return best


def _iterate_candidates(
    block: bytes, progress_callback: ProgressCallback
) -> Iterator[tuple[str, bytes]]:
    """Yield encodings of `block` from the fastest to the slowest, until one is small enough."""
    yield "zstd", (payload := zstandard.compress_frame(block))
    zstd_size = len(payload)
    if zstd_size >= _INCOMPRESSIBLE_FRACTION * len(block):
        return
    if streams := columns.split_columns(block):
        yield "columns", (payload := columns.pack_streams(streams, progress_callback))
        ratio = len(payload) / zstd_size
        can_stop = len(block) > _SHORT_BLOCK_BYTES
        if can_stop and (ratio < _MIN_XZ_RATIO or ratio < _COARSE_BOUND.compute_ratio(block)):
            return
        if ratio < _MAX_COLUMNS_RATIO:
            payload = columns.pack_streams(streams, progress_callback, is_strong=True)
            yield "columns", payload
            if can_stop and len(payload) / zstd_size < _FINE_BOUND.compute_ratio(block):
                return
        del streams
    yield "lzma2", lzma2.encode(block, CodecSettings(), progress_callback)
    if zstd_size <= _SMALL_PAYLOAD_BYTES:
        yield "zstd", zstd.compress(block, 19)
