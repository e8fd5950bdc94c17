import json
import zlib
from compression import zstd
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import syntagma
from syntagma import InputError, records
from tests.compression import samples
from tests.compression.helpers import mutate_bytes

FIXTURE = Path(__file__).with_name("version-1.syn")
TRAINING = samples.make_json_lines(300).splitlines()
HELD_OUT = samples.make_json_lines(100, seed=1).splitlines()


@pytest.fixture(scope="module")
def model():
    return records.learn(TRAINING)


@pytest.fixture(scope="module")
def unchecked_model():
    return records.learn(TRAINING, check=False)


@given(st.binary(max_size=100), st.integers(0, 2**32))
def test_compress_round_trips_any_bytes(model, noise, seed):
    random = Random(seed)
    for record in noise, mutate_bytes(random.choice(HELD_OUT), random), HELD_OUT[0] + noise:
        payload = model.compress(record)
        assert model.decompress(payload) == record
        assert len(payload) <= len(record) + 5


@settings(max_examples=25)
@given(st.lists(st.text('ab01 ,;"{}:\n', max_size=12), min_size=10, max_size=14), st.text())
def test_learn_accepts_any_records(training, other):
    model = records.learn(training)
    expected = [record.encode() for record in [*training, other]]
    assert model.decompress_batch(model.compress_batch([*training, other])) == expected


@pytest.mark.parametrize("make", [samples.make_json_lines, samples.make_table, samples.make_log])
def test_payloads_are_smaller_than_zstd_with_a_dictionary(make):
    lines = make(800).splitlines()
    training, held_out = lines[:600], lines[600:]
    payloads = (model := records.learn(training)).compress_batch(held_out)
    assert model.decompress_batch(payloads) == held_out
    dictionary = zstd.train_dict(training, 8000)
    peer_bytes = sum(len(zstd.compress(line, 19, zstd_dict=dictionary)) - 4 for line in held_out)
    assert 2 * sum(map(len, payloads)) < peer_bytes


def test_report_finds_dependent_fields_and_estimates_the_size(model):
    [report] = model.describe().to_records()
    fields = {row["field"]: row for row in report["Fields"]}
    assert fields["token"]["bits per record"] == pytest.approx(48, abs=3)
    assert fields["country"]["bits per record"] < 0.3
    assert fields["country"]["predicted from"].startswith("city")
    assert "time" in fields["logged"]["predicted from"]
    assert fields["url"]["bits per record"] < 24
    measured = model.evaluate(HELD_OUT)["bytes_per_payload"]
    assert report["estimated bytes per payload"] == pytest.approx(measured, rel=0.2)


def test_check_byte_detects_every_changed_byte(model):
    payload = model.compress(HELD_OUT[0])
    for index in range(len(payload)):
        for mask in range(1, 256):
            damaged = bytearray(payload)
            damaged[index] ^= mask
            with pytest.raises(InputError, match="damaged"):
                model.decompress(damaged)


def test_check_byte_detects_another_model(model):
    other, accepted_count = records.learn(TRAINING[1:]), 0
    for payload in model.compress_batch(TRAINING):
        with suppress(InputError):
            other.decompress(payload)
            accepted_count += 1
    assert accepted_count <= 2


def test_check_costs_one_byte(model, unchecked_model):
    assert model.compress(HELD_OUT[0])[:-1] == unchecked_model.compress(HELD_OUT[0])


def test_decompress_survives_random_payloads(unchecked_model):
    random, error_count = Random(0), 0
    for _ in range(3000):
        try:
            unchecked_model.decompress(random.randbytes(random.randrange(40)))
        except InputError:
            error_count += 1
    assert error_count > 2000


@pytest.mark.parametrize("unit", [b"1,", b"a", Random(0).randbytes(1 << 10)], ids=len)
def test_longest_record_round_trips(model, unit):
    record = unit * (2**20 // len(unit))
    assert model.decompress(model.compress(record)) == record


def test_threads_share_a_model(model):
    expected = model.compress_batch(HELD_OUT * 10)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.compress, HELD_OUT * 10)) == expected
        assert list(pool.map(model.decompress, expected)) == HELD_OUT * 10


def test_stored_model_keeps_its_payloads():
    payloads = (model := syntagma.load(FIXTURE)).compress_batch([*HELD_OUT, b"", b"\xff\x00"])
    assert zlib.crc32(b"".join(payloads)) == 0xB68EFD17
    assert model.decompress_batch(payloads[:-2]) == HELD_OUT


def test_stored_archive_decodes():
    archive = (FIXTURE.parent / "archives/records-1.synz").read_bytes()
    expected = samples.make_json_lines(5, seed=1)
    assert syntagma.decompress(archive, model=syntagma.load(FIXTURE)) == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: records.learn(["a"]), "at least 10 records, not 1"),
        (lambda _: records.learn("one record"), "a list of records"),
        (lambda model: model.compress({"a": 1}), "bytes or a string, not dict"),
        (lambda model: model.decompress("00"), "must be bytes, not str"),
        (
            lambda model: model.decompress_batch([model.compress(""), b""]),
            "at index 1, the payload",
        ),
        (lambda model: syntagma.compress(b"", model=model, level=1), "`level` does not apply"),
        (lambda _: syntagma.compress(b"", model="m.syn"), "`model` must be a record compressor"),
    ],
)
def test_invalid_argument_raises(model, call, message):
    with pytest.raises(InputError, match=message):
        call(model)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_commands_round_trip_a_file(cli, write, model, line_end):
    write("samples.jsonl", line_end.join(TRAINING))
    source = write(
        "new.jsonl",
        data := line_end.join([*HELD_OUT, b"", Random(0).randbytes(300).hex().encode()]),
    )
    cli("learn", "compressor", "samples.jsonl", "-o", "m.syn")
    assert syntagma.load("m.syn").fingerprint == model.fingerprint
    assert json.loads(cli("evaluate", "m.syn", "new.jsonl", "--json"))["records"] == 101
    cli("compress", "new.jsonl", "--model", "m.syn", "--test")
    assert model.compress(HELD_OUT[7]) in Path("new.jsonl.synz").read_bytes()
    source.unlink()
    assert "so pass --model" in cli.error("decompress", "new.jsonl.synz")
    records.learn(HELD_OUT).save("other.syn")
    assert "not the model" in cli.error("decompress", "new.jsonl.synz", "--model", "other.syn")
    assert "is an input" in cli.error(
        "decompress", "new.jsonl.synz", "--model", "m.syn", "-o", "m.syn"
    )
    cli("decompress", "new.jsonl.synz", "--model", "m.syn")
    assert source.read_bytes() == data
