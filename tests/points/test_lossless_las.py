"""LAS and LAZ files come back byte for byte, from smaller archives, with no option."""

import io
import sys
import warnings
from pathlib import Path
from random import Random

import laspy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from syntagma import InputError, compress, decompress
from syntagma.compression.codecs.points import las_blocks
from syntagma.compression.codecs.points.las_layout import STANDARD_SIZES, RecordLayout
from syntagma.core.errors import InputWarning
from tests.compression.helpers import list_codec_names, mutate_bytes, round_trip_codec
from tests.points.samples import make_survey

for_each_format = pytest.mark.parametrize("point_format", range(len(STANDARD_SIZES)))


@for_each_format
def test_record_layout_covers_each_byte_once(point_format):
    size = laspy.PointFormat(point_format).size
    fields = RecordLayout(point_format, size + 3).list_fields()
    offsets = [offset + index for offset, width in fields for index in range(width)]
    assert STANDARD_SIZES[point_format] == size
    assert sorted(offsets) == list(range(size + 3))


@for_each_format
@pytest.mark.parametrize("codec", ["las", "laz"])
def test_compress_restores_the_bytes_of_each_point_format(point_format, codec):
    original = make_survey(point_format, codec == "laz", 3000)
    archive = compress(original, fast=point_format % 2 == 0)
    assert codec in list_codec_names(archive)
    assert decompress(archive) == original
    assert len(archive) < len(make_survey(point_format, True, 3000))


@settings(max_examples=40)
@given(st.integers(0, 10), st.integers(0, 3), st.booleans(), st.randoms(use_true_random=True))
def test_las_codec_restores_any_records(point_format, extra_bytes, fast, random):
    size = STANDARD_SIZES[point_format] + extra_bytes
    alphabet = random.choice([b"\0\xff", b"\0\x7f\x80\xff", bytes(range(256))])
    records = bytes(random.choices(alphabet, k=size * random.randint(1, 60)))
    assert round_trip_codec("las", records, las_layout=(point_format, size), fast=fast) == records


@pytest.mark.parametrize("codec", ["las", "laz"])
def test_compress_splits_a_large_file_into_blocks(codec, monkeypatch):
    monkeypatch.setattr(las_blocks, "_BLOCK_RECORD_BYTES", 1_500_000)
    original = make_survey(6, codec == "laz", 51_000)
    archive = compress(original, level=1)
    assert list_codec_names(archive).count(codec) == 2
    assert decompress(archive) == original


@pytest.mark.parametrize("compressed", [False, True])
def test_compress_restores_damaged_files(compressed):
    original, random = make_survey(6, compressed, 60), Random(0)
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        for damaged in [b"LASF", *(mutate_bytes(original, random) for _ in range(40))]:
            assert decompress(compress(damaged, level=1)) == damaged


def test_compress_keeps_chunks_that_recompression_would_change():
    original = bytearray(make_survey(3, True))
    start = laspy.LasHeader.read_from(io.BytesIO(original)).offset_to_point_data
    # The last byte of the only chunk is padding of the arithmetic coder.
    original[int.from_bytes(original[start : start + 8], "little") - 1] ^= 1
    with pytest.warns(InputWarning, match="kept as they are"):
        archive = compress(original)
    assert "laz" not in list_codec_names(archive)
    assert decompress(archive) == original


def test_laz_without_lazrs_is_kept_and_its_archive_names_the_extra(monkeypatch):
    original = make_survey(3, True)
    archive = compress(original)
    monkeypatch.setitem(sys.modules, "lazrs", None)
    with pytest.warns(InputWarning, match="needs an extra"):
        assert decompress(compress(original)) == original
    with pytest.raises(InputError, match="needs an extra"):
        decompress(archive)


@pytest.mark.parametrize("name", ["las-1", "las-1-fast", "laz-1", "laz-1-fast"])
def test_released_archive_decodes(name):
    archive = (Path(__file__).with_name("archives") / f"{name}.synz").read_bytes()
    point_format = 7 if "fast" in name else 3
    assert name[:3] in list_codec_names(archive)
    assert decompress(archive) == make_survey(point_format, name.startswith("laz"))
