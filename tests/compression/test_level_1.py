import lzma
import marshal
from compression import zstd
from pathlib import Path
from pydoc_data.topics import topics
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma import compress, decompress
from syntagma.compression.codecs import lzma2
from tests.compression import samples
from tests.compression.helpers import list_codec_names

CONTAINER_BYTES = 28
PROSE = "".join(topics.values()).encode()[:150_000]


def make_prose_table():
    lines = filter(None, PROSE.replace(b'"', b"").splitlines())
    return b"".join(b'%d,"%s"\n' % pair for pair in enumerate(lines))


def make_small_integers():
    random = Random(0)
    rows = ([str(int(random.gauss(8, 2))) for _ in range(16)] for _ in range(3000))
    return "\n".join(map(",".join, rows)).encode()


@given(st.binary(max_size=200), st.integers(1, 30))
def test_level_1_round_trips_any_bytes(data, copies):
    assert decompress(compress(data * copies, level=1)) == data * copies


@pytest.mark.parametrize(
    "make_data",
    [
        lambda: PROSE,
        make_prose_table,
        make_small_integers,
        lambda: (
            marshal.dumps(compile(Path(lzma.__file__).read_bytes(), "", "exec"))
            + bytes(range(256)) * 9
        ),
        lambda: samples.make_table(100) * 50,
        lambda: samples.make_json_lines(3),
    ],
    ids=["prose", "prose in a table", "small integers", "binary", "repeated", "tiny"],
)
def test_level_1_is_no_larger_than_xz_or_zstd(make_data):
    archive = compress(data := make_data(), level=1)
    assert decompress(archive) == data
    assert len(archive) <= len(lzma.compress(data, preset=9))
    assert len(archive) <= len(zstd.compress(data, 19)) + CONTAINER_BYTES


@pytest.mark.parametrize(
    ("data", "expected_codec"),
    [(samples.make_log(2000), "columns"), (Random(0).randbytes(99_999), "stored")],
    ids=["log", "random"],
)
def test_level_1_skips_lzma_where_it_cannot_win(data, expected_codec, monkeypatch):
    monkeypatch.delattr(lzma2, "encode")
    assert list_codec_names(compress(data, level=1)) == [expected_codec]
