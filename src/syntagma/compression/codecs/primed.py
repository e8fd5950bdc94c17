"""Context mixing of one block on several threads.

The block's start, the primer, is coded first. Each segment after it is coded by its own copy of the
model that the primer trained, which costs about a third as many extra bytes as separate blocks do.
The payload is the number of the context-mixing codec, the number of parts (the primer and the
segments), each part's length and payload size, and then their payloads.
"""

import struct
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from syntagma.compression.blocks import find_block_end
from syntagma.compression.codecs.byte_model import ContextMixingCodec
from syntagma.compression.container import DamagedBlockError
from syntagma.compression.interface import CodecSettings, ProgressCallback
from syntagma.core.parallel import map_blocks

_HEADER = struct.Struct("<BB")
_PART = struct.Struct("<II")
_PRIMER_FRACTION = 1 / 8
# A shorter block has two segments. Three would leave one of two cores idle.
_MAX_SEGMENT_COUNT, _LONG_BLOCK_BYTES = 4, 1 << 23
# A part ends at a record boundary within this distance of its even share.
_BOUNDARY_SEARCH_BYTES = 1 << 16


class PrimedCodec(NamedTuple):
    """`loaders` has the context-mixing codecs by number."""

    loaders: Mapping[int, Callable[[], ContextMixingCodec]]

    def encode(
        self, block: bytes, settings: CodecSettings, progress_callback: ProgressCallback
    ) -> bytes:
        primer, *segments = parts = _split_parts(block)
        state = self.loaders[settings.inner_codec]().create_state(block, None, fast=settings.fast)
        primer_payload = state.encode_until(primer, progress_callback)

        def encode_segment(segment: bytes) -> bytes:
            return state.fork(None).encode_until(primer + segment, progress_callback)

        payloads = [primer_payload, *map_blocks(encode_segment, segments)]
        table = map(_PART.pack, map(len, parts), map(len, payloads))
        return b"".join([_HEADER.pack(settings.inner_codec, len(parts)), *table, *payloads])

    def decode(self, payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
        number, [(primer_length, primer_payload), *segments] = _parse_payload(payload, length)
        if number not in self.loaders:
            raise DamagedBlockError
        state = self.loaders[number]().create_state(b"", primer_payload)
        primer = state.decode_next(primer_length, progress_callback)

        def decode_segment(segment: tuple[int, bytes]) -> bytes:
            return state.fork(segment[1]).decode_next(segment[0], progress_callback)

        return b"".join([primer, *map_blocks(decode_segment, segments)])


def _split_parts(block: bytes) -> list[bytes]:
    segment_count = _MAX_SEGMENT_COUNT if len(block) >= _LONG_BLOCK_BYTES else 2
    primer_length = _PRIMER_FRACTION * len(block)
    ends = []
    for index in range(segment_count):
        end = int(primer_length + (len(block) - primer_length) * index / segment_count)
        start = end - min(_BOUNDARY_SEARCH_BYTES, int(primer_length))
        ends.append(start + find_block_end(block[start:end]))
    return [block[start:end] for start, end in pairwise([0, *ends, len(block)])]


def _parse_payload(payload: bytes, length: int) -> tuple[int, Sequence[tuple[int, bytes]]]:
    """Return the codec's number, and each part's length and payload."""
    number, part_count = _HEADER.unpack_from(payload.ljust(_HEADER.size, b"\0"))
    table_end = _HEADER.size + part_count * _PART.size
    if not 1 < part_count <= _MAX_SEGMENT_COUNT + 1 or len(payload) < table_end:
        raise DamagedBlockError
    lengths, sizes = zip(*_PART.iter_unpack(payload[_HEADER.size : table_end]), strict=True)
    if sum(lengths) != length or table_end + sum(sizes) != len(payload):
        raise DamagedBlockError
    payloads = (payload[start:end] for start, end in pairwise(accumulate(sizes, initial=table_end)))
    return number, list(zip(lengths, payloads, strict=True))
