from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from syntagma import InputError, compress, decompress, use_threads
from syntagma.compression import blocks, registry
from syntagma.compression.codecs import primed
from syntagma.compression.interface import CodecSettings
from tests.compression import samples
from tests.compression.helpers import list_codec_names, mutate_bytes, round_trip_codec


@pytest.fixture
def _prime_short_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "_MIN_PRIMED_BYTES", 1000)
    monkeypatch.setattr(primed, "_LONG_BLOCK_BYTES", 2000)


@pytest.mark.usefixtures("_prime_short_blocks")
@pytest.mark.parametrize(("method", "level"), [("conllu", 3), ("json", 2), ("xml", 2)])
def test_primed_block_is_independent_of_the_thread_count(method, level):
    data = samples.make_sample(method)
    with use_threads(1):
        archive = compress(data, level=level)
    with use_threads(3):
        assert compress(data, level=level) == archive
        assert (list_codec_names(archive), decompress(archive)) == (["primed"], data)
    chunks = (data[index * len(data) // 4 : (index + 1) * len(data) // 4] for index in range(4))
    assert len(archive) < sum(len(compress(chunk, level=level)) for chunk in chunks)


@pytest.mark.usefixtures("_prime_short_blocks")
@pytest.mark.parametrize(
    ("length", "expected"), [(3500, ["primed", "plain"]), (6500, ["plain"] * 3)]
)
def test_priming_applies_only_to_long_blocks_of_a_short_stream(length, expected, monkeypatch):
    entry = registry.CODECS["plain"]._replace(block_bytes=3000)
    monkeypatch.setitem(registry.CODECS, "plain", entry)
    assert list_codec_names(compress(b"a" * length, level=2)) == expected


@settings(max_examples=10)
@given(st.binary(min_size=1, max_size=40))
def test_primed_round_trips_empty_parts(data):
    assert round_trip_codec("primed", data, inner_codec=2, fast=True) == data


def test_damaged_primed_payload_raises_or_has_the_stated_length():
    codec, data, random, error_count = registry.CODECS["primed"].load(), b"abc\n" * 50, Random(0), 0
    payload = codec.encode(data, CodecSettings(fast=True, inner_codec=2), lambda _: None)
    for _ in range(40):
        try:
            assert len(codec.decode(mutate_bytes(payload, random), 200, lambda _: None)) == 200
        except InputError:
            error_count += 1
    assert error_count > 20
