import bz2
import lzma
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import syntagma
from syntagma import InputError, compress, decompress
from syntagma.compression.registry import CODECS
from tests.compression import samples
from tests.compression.helpers import (
    list_codec_names,
    round_trip_codec,
)
from tests.compression.samples import BYTE_METHODS, SAMPLE_MAKERS, TREE_METHODS


@given(st.binary(max_size=300), st.integers(1, 20), st.booleans())
def test_compress_round_trips_any_bytes(data, copies, fast):
    assert decompress(compress(data * copies, fast=fast)) == data * copies


@pytest.mark.parametrize("name", SAMPLE_MAKERS)
@pytest.mark.parametrize("fast", [False, True])
def test_detected_codec_beats_bzip2_and_xz(name, fast):
    data = SAMPLE_MAKERS[name]()
    archive = compress(data, fast=fast, test=True)
    assert (list_codec_names(archive), decompress(archive)) == ([name], data)
    assert len(archive) < min(len(bz2.compress(data)), len(lzma.compress(data)))


def test_levels_2_and_3_are_fast_and_the_default():
    data = samples.make_plain()
    assert compress(data, level=2) == compress(data, fast=True) != compress(data)
    assert compress(data, level=3) == compress(data)


def test_incompressible_block_is_stored():
    noise = Random(0).randbytes(5000)
    archive = compress(noise)
    assert (list_codec_names(archive), len(archive), decompress(archive)) == (
        ["stored"],
        5028,
        noise,
    )


@pytest.mark.parametrize(
    ("method", "opener", "leaf", "closer"),
    [("json", "[", "1,", "]"), ("xml", "<a>", "<b/>", "</a>")]
    + [(method, "{a", "{b}", "}") for method in ["brackets", *TREE_METHODS]],
)
def test_compress_round_trips_deep_and_wide_trees(method, opener, leaf, closer):
    for text in (opener * 100_000 + closer * 100_000, opener + leaf * 100_000 + closer):
        archive = compress(text.encode(), method=method)
        assert (list_codec_names(archive), decompress(archive)) == ([method], text.encode())


@pytest.fixture
def small_blocks(monkeypatch):
    for name, codec in CODECS.items():
        monkeypatch.setitem(CODECS, name, codec._replace(block_bytes=4000))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("method", [None, "ppm", "tree-ppm"])
def test_archive_is_independent_of_thread_count(method):
    data, archives = samples.make_one_line_trees(), set()
    for threads in (1, 3):
        with syntagma.use_threads(threads):
            archives.add(archive := compress(data, method=method))
            assert decompress(archive) == data
    assert len(archives) == 1
    assert len(list_codec_names(archive)) > 3


@pytest.mark.usefixtures("small_blocks")
def test_error_in_a_later_block_reports_the_file_line():
    with pytest.raises(InputError, match=r"^line 151, column 1: this bracket is never closed"):
        compress(samples.make_one_line_trees(150) + b"(a b\n", method="tree-ppm")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "zip"}, "`method` must be one of plain, .*, not 'zip'"),
        ({"method": "ppm", "fast": True}, "`fast` does not apply to the method ppm"),
        ({"method": "ppm", "level": 2}, "`level` does not apply to the method ppm"),
        ({"method": "json", "level": 1}, "`method` does not apply to level 1"),
        ({"level": 4}, "`level` must be 1, 2 or 3, not 4"),
        ({"level": 1, "fast": True}, "`fast` means level 2, but `level` is 1"),
        ({"k": 3}, "`k` does not apply to the default method"),
        ({"method": "tree-ppm", "k": 1}, "`k` must be from 2 to 8"),
        ({"method": "kgram", "k": 9}, "`k` must be from 1 to 8"),
    ],
)
def test_compress_rejects_invalid_options(options, message):
    with pytest.raises(InputError, match=message):
        compress(b"", **options)


@pytest.mark.parametrize("method", BYTE_METHODS)
@given(data=st.binary(min_size=1, max_size=300), fast=st.booleans(), k=st.integers(1, 8))
def test_byte_codec_round_trips_any_bytes(method, data, fast, k):
    assert round_trip_codec(method, data, fast=fast, k=k) == data
