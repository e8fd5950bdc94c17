"""The interface that every codec implements, and the limits that the archive format sets."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from syntagma.core.parallel import split_range

# Receives the number of bytes processed since the last call. Raises if the job is cancelled.
type ProgressCallback = Callable[[float], None]

MAX_K = 8
MAX_LEVEL = 3
# The maximum bit length of a coordinate, such that a squared distance fits in 63 bits.
MAX_COORDINATE_BITS = 30
MAX_RECORD_BYTES = 1 << 20
POINT_BLOCK_BYTES = 1 << 22
TREE_BLOCK_BYTES = 1 << 22

_CHUNK_BYTES = 1 << 17


class CodecSettings(NamedTuple):
    """Encoder settings. A codec stores those that its decoder needs in the payload."""

    fast: bool = False
    k: int = 0
    # For the attribute codec: the size in bytes of each field of a row.
    widths: tuple[int, ...] = ()
    # From 1 to 3, and below 3 exactly if `fast` is set. Most codecs have only those two levels.
    level: int = MAX_LEVEL
    # For LAS and LAZ: the point format and record size, and each chunk's point count and size.
    las_layout: tuple[int, int] = (0, 0)
    laz_chunks: tuple[tuple[int, int], ...] = ()
    # For a primed block: the number of the context-mixing codec.
    inner_codec: int = 0


class BlockCodec(Protocol):
    def encode(
        self, block: bytes, settings: CodecSettings, progress_callback: ProgressCallback
    ) -> bytes:
        """Return the payload that encodes `block`."""

    def decode(self, payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
        """Return the `length` bytes that `payload` encodes.

        A corrupt payload may raise `DamagedBlockError` or give wrong bytes, which the block's CRC
        then rejects. It never causes an out-of-bounds access.
        """


def iter_chunks(length: int, progress_callback: ProgressCallback) -> Iterator[slice]:
    """Yield slices of a block, and report progress after each, so that a job can be cancelled."""
    for chunk in split_range(length, _CHUNK_BYTES):
        yield chunk
        progress_callback(chunk.stop - chunk.start)
