import pytest

from syntagma import InputError, compress, decompress
from syntagma.compression import container
from tests.compression.helpers import (
    pack_blocks,
    unpack_blocks,
)


def test_unpack_rejects_every_truncation():
    archive = pack_blocks(unpack_blocks(compress(b"first") + compress(b"second")))
    for length in range(len(archive)):
        with pytest.raises(InputError, match=r"truncated|not a Syntagma archive"):
            decompress(archive[:length])


@pytest.mark.parametrize("order", [(0, 1, 3), (0, 2, 3), (0, 3), (0, 2, 1, 3), (0, 1, 1, 2, 3)])
def test_unpack_rejects_dropped_repeated_and_swapped_blocks(order):
    first, *others = container.pack_archive(unpack_blocks(compress(b"first") + compress(b"second")))
    chunks = [first[:5], first[5:], *others]
    assert decompress(b"".join(chunks)) == b"firstsecond"
    with pytest.raises(InputError, match="a checksum does not match"):
        decompress(b"".join(chunks[number] for number in order))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"length": 2**32 - 1}, "invalid length"),
        ({"codec": 200}, r"needs a newer Syntagma \(codec 200, version 1\)"),
        ({"version": 200}, "needs a newer Syntagma"),
    ],
)
def test_unpack_rejects_invalid_block_headers(change, message):
    (block,) = unpack_blocks(compress(b"text"))
    with pytest.raises(InputError, match=message):
        decompress(pack_blocks([block._replace(**change)]))


def test_unpack_reads_concatenated_archives():
    assert decompress(compress(b"a" * 99) + compress(b"") + compress(b"b")) == b"a" * 99 + b"b"
