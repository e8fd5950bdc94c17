"""The first block of an archive of points, which describes the other blocks."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from syntagma.compression.container import MAX_BLOCK_BYTES, Block, DamagedBlockError
from syntagma.compression.registry import CODECS
from syntagma.core.errors import InputError
from syntagma.points.algorithms.array_serialisation import ArrayEntry
from syntagma.points.algorithms.quantisation import Quantiser
from syntagma.points.cloud import Lattice

# Version 2 of the header primes zlib with this, as the header is a tenth of a small mesh's archive.
# A stream says whether it has a dictionary, so one reader serves both versions.
_DICTIONARY = (
    b'".xyz",{"above":[],"comments":[],"separator":" ","decimal":".","order":["x","y","z"],'
    b'"spellings":{}}]".ply",{"encoding":"binary_little_endian","order":["x","y","z"]}]".obj",{}]'
    b'[["attributes","red"],"uint8",[["order"],"uint32",[,"float64",null,"walk",[]],null,null,'
    b'"float64"],true,[],[],[],null,".ply",{}],"float32",null,"mesh",[]],null,null,"float32"],'
    b'false,[[["fixes","places"],"uint32",[],null],[["fixes","changes"],"int64",[],null],'
    b'[["lists","face","vertex_indices","lengths"],"uint8",[],null],'
    b'[["lists","face","vertex_indices","values"],"int32",[0,3],null]],["face"],[],null,".ply",{}]'
)


class Header(NamedTuple):
    """Stored as a JSON list, so the order of the fields is part of the archive format."""

    point_count: int
    dtype: str
    # The shape of the input, if it was an array and not a `Cloud`.
    shape: list[int] | None
    # The codec of the position blocks, and the row count of each.
    method: str
    block_sizes: list[int]
    quantiser: Quantiser | None
    keeps_order: bool
    arrays: list[ArrayEntry]
    elements: list[str]
    comments: list[str]
    lattice: Lattice | None
    format: str
    layout: dict[str, Any]

    @property
    def max_error(self) -> float:
        """The largest possible error of a coordinate."""
        return self.quantiser.step / 2 if self.quantiser else 0.0

    def to_block(self) -> Block:
        compressor = zlib.compressobj(zdict=_DICTIONARY)
        text = json.dumps(self, separators=(",", ":")).encode()
        data = compressor.compress(text) + compressor.flush()
        codec = CODECS["points"]
        if len(data) > MAX_BLOCK_BYTES:
            raise InputError("its header is past the limit of 16 MiB, compressed")
        return Block(codec.number, codec.version, len(data), zlib.crc32(data), data)

    @classmethod
    def parse(cls, data: bytes) -> Header:
        with report_damage():
            header = cls(*json.loads(zlib.decompressobj(zdict=_DICTIONARY).decompress(data)))
            if quantiser := header.quantiser and Quantiser(*header.quantiser):
                lattice = Lattice(*quantiser.lattice)
                source = _parse_lattice(quantiser.source)
                quantiser = quantiser._replace(lattice=lattice, source=source)
            arrays = [
                ArrayEntry(tuple(name), dtype, tuple(shape), decimals)
                for name, dtype, shape, decimals in header.arrays
            ]
            return header._replace(
                quantiser=quantiser, arrays=arrays, lattice=_parse_lattice(header.lattice)
            )


def _parse_lattice(fields: Any) -> Lattice | None:
    return Lattice(*fields) if fields else None


@contextmanager
def report_damage() -> Iterator[None]:
    """Report errors as damage, for blocks that pass their checksums but are inconsistent."""
    try:
        yield
    except InputError:
        raise
    except (ArithmeticError, LookupError, TypeError, ValueError, zlib.error) as error:
        raise DamagedBlockError("the archive is damaged: its parts do not fit") from error
