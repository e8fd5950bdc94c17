"""Released archives still decode, and the encoders still write the same bytes."""

import zlib
from pathlib import Path
from random import Random

import pytest

from syntagma import InputError, compress, decompress
from syntagma.compression.registry import CODECS
from tests.compression import samples
from tests.compression.helpers import (
    mutate_bytes,
    unpack_blocks,
)

# Named CODEC-VERSION or CODEC-VERSION-fast. Never replace one: add the next version.
ARCHIVES = sorted(Path(__file__).with_name("archives").glob("*.synz"))
for_each_archive = pytest.mark.parametrize("path", ARCHIVES, ids=lambda path: path.stem)


def test_registry_has_a_stored_archive_for_every_codec_and_level():
    expected = {f"{name}-{codec.version}" for name, codec in CODECS.items()}
    expected |= {f"{name}-{c.version}-fast" for name, c in CODECS.items() if c.has_fast_level}
    assert expected <= {path.stem for path in Path(__file__).parents[1].glob("*/archives/*")}


@for_each_archive
def test_released_archive_decodes_and_is_reproduced(path):
    method = path.stem.removesuffix("-fast").rpartition("-")[0]
    original = b"\x00\xff" if method == "stored" else samples.make_sample(method)
    assert decompress(path.read_bytes()) == original
    assert unpack_blocks(path.read_bytes())[0].codec == CODECS[method].number
    # The bytes of zstd and LZMA depend on the library's version. No option selects priming.
    if method in ("zstd", "columns", "lzma2", "primed"):
        return
    options = {} if method == "stored" else {"method": method, "fast": "-fast" in path.stem}
    assert compress(original, **options) == path.read_bytes()


@pytest.mark.parametrize(
    ("options", "checksum"),
    [({}, 0xE1C453FA), ({"fast": True}, 0x759F25D7), ({"method": "ppm", "k": 8}, 0x861F7627)],
)
def test_largest_tables_give_the_released_checksum(options, checksum):
    """The stored archives are too small to reach the maximum table sizes."""
    random = Random(0)
    original = bytes(int(random.random() ** 2 * 64) for _ in range(600_000))
    assert zlib.crc32(compress(original, **options)) == checksum


@for_each_archive
def test_mutated_archive_raises_a_one_line_error(path):
    archive, random = path.read_bytes(), Random(0)
    for damaged in {mutate_bytes(archive, random) for _ in range(400)} - {archive}:
        with pytest.raises(InputError, match=r"^[^\n]*archive[^\n]*$"):
            decompress(damaged)
