"""The `.synz` container: a signature, independently decodable blocks, and an end marker."""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from zlib_ng.zlib_ng import crc32

from syntagma.core.errors import InputError

SUFFIX = ".synz"
MAX_BLOCK_BYTES = 1 << 24

MAGIC = b"SYNZ"
_VERSION = b"\x01"
_END_MARKER = b"\x00"
# Follows the codec number: codec version, original length, original CRC and payload length.
_BLOCK_HEADER = struct.Struct("<BIII")
_CRC = struct.Struct("<I")


class Block(NamedTuple):
    """One coded block. `length` and `crc` describe the original bytes."""

    codec: int
    version: int
    length: int
    crc: int
    payload: bytes


class DamagedBlockError(InputError):
    def __init__(self, message: str = "the archive is damaged: a block does not decode") -> None:
        super().__init__(message)


def build_signature(codec: int) -> bytes:
    """Return the first bytes of an archive whose first block has codec number `codec`."""
    return MAGIC + _VERSION + bytes([codec])


def pack_archive(blocks: Iterable[Block]) -> Iterator[bytes]:
    """Yield the archive in chunks. Nothing is yielded until the first block is available."""
    chunk, crc = MAGIC + _VERSION, 0
    for codec, version, length, original_crc, payload in blocks:
        chunk += bytes([codec]) + _BLOCK_HEADER.pack(version, length, original_crc, len(payload))
        chunk += payload
        # Each CRC continues the previous one, which detects dropped and reordered blocks.
        crc = crc32(chunk, crc)
        yield chunk + _CRC.pack(crc)
        chunk = b""
    yield chunk + _END_MARKER + _CRC.pack(crc32(chunk + _END_MARKER, crc))


def unpack_archive(read: Callable[[int], bytes]) -> Iterator[Block]:
    """Yield the blocks of one archive or of concatenated archives, each after its CRC check."""
    if read(len(MAGIC)) != MAGIC:
        raise InputError("this is not a Syntagma archive")
    yield from _unpack_member(read)
    while signature := read(len(MAGIC)):
        if signature != MAGIC:
            raise InputError("the archive is damaged: trailing bytes follow its end marker")
        yield from _unpack_member(read)


def _unpack_member(read: Callable[[int], bytes]) -> Iterator[Block]:
    def read_exactly(size: int) -> bytes:
        if len(data := read(size)) < size:
            raise InputError("the archive is truncated")
        return data

    def verify_crc(crc: int) -> None:
        if read_exactly(_CRC.size) != _CRC.pack(crc):
            raise InputError("the archive is damaged: a checksum does not match")

    if read_exactly(1) != _VERSION:
        raise InputError("the archive is damaged, or needs a newer Syntagma")
    crc = crc32(MAGIC + _VERSION)
    while (codec := read_exactly(1)) != _END_MARKER:
        header = read_exactly(_BLOCK_HEADER.size)
        version, length, original_crc, size = _BLOCK_HEADER.unpack(header)
        if not 0 < size <= length <= MAX_BLOCK_BYTES:
            raise InputError("the archive is damaged: a block has an invalid length")
        payload = read_exactly(size)
        crc = crc32(payload, crc32(codec + header, crc))
        verify_crc(crc)
        yield Block(codec[0], version, length, original_crc, payload)
    verify_crc(crc32(_END_MARKER, crc))
