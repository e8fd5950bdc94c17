"""Helpers that take archives apart and corrupt them."""

import io

from syntagma.compression import container
from syntagma.compression.entropy import arithmetic_coder
from syntagma.compression.entropy.arithmetic_coder import CODER
from syntagma.compression.interface import CodecSettings
from syntagma.compression.registry import CODECS
from syntagma.core.jit.structs import allocate_struct


def unpack_blocks(archive):
    return list(container.unpack_archive(io.BytesIO(archive).read))


def pack_blocks(blocks):
    return b"".join(container.pack_archive(blocks))


def mutate_bytes(data, random):
    index = random.randrange(len(data) if random.random() < 0.7 else min(len(data), 24))
    flipped = bytes([data[index] ^ 1 << random.randrange(8)])
    middle = random.choice([flipped, b"", flipped + data[index : index + 1], random.randbytes(9)])
    return data[:index] + middle + (b"" if random.random() < 0.2 else data[index + 1 :])


def list_codec_names(archive):
    names = {codec.number: name for name, codec in CODECS.items()}
    return [names[block.codec] for block in container.unpack_archive(io.BytesIO(archive).read)]


def round_trip_codec(method, data, **settings):
    """Bypass the container, which would store a short input without using the codec."""
    codec = CODECS[method].load()
    payload = codec.encode(data, CodecSettings(**settings), lambda _: None)
    return codec.decode(payload, len(data), lambda _: None)


def create_coder(payload=None):
    state = allocate_struct(CODER)
    arithmetic_coder.init_coder(state, payload)
    return state
