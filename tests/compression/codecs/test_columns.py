import lzma
import struct
from compression import zstd
from itertools import product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma import InputError, compress, decompress
from syntagma.compression import tokeniser
from syntagma.compression.codecs.columns import codec
from tests.compression import samples
from tests.compression.helpers import list_codec_names, mutate_bytes

SYNTAXES = [(tokeniser.LOG, False), *product([tokeniser.JSON, ord(",")], [False, True])]
MAKERS = [samples.make_json_lines, samples.make_table, samples.make_log]
CELLS = [
    *["", "0", "-0", "007", "-", ".", "1.", ".5", "1.50", "-0.0", "0.001", "1e5", "NA", "+1", "é"],
    *["9" * 18, "-" + "9" * 18, "9" * 19, "1" * 60, "0." + "0" * 16 + "1", "23:59:60", "1:66"],
    *[
        '"',
        '""',
        '"a,""b"',
        "\\",
        '"\\"',
        "\r",
        "\n",
        "},{",
        '"k":',
        "{",
        "}",
        " ",
        "a 1 b",
        "\x01",
    ],
]


def round_trip(data, syntax):
    payload = codec.pack_streams(codec.split_rows(data, 0, *syntax), lambda _: None)
    return codec.decode(payload, len(data), lambda _: None)


@pytest.mark.parametrize("syntax", SYNTAXES)
@given(st.lists(st.sampled_from([*CELLS, ",", ","]), max_size=60), st.integers(1, 9))
def test_columns_round_trip_any_tokens(syntax, tokens, copies):
    data = "".join(tokens).encode() * copies or b"\n"
    assert round_trip(data, syntax) == data


@pytest.mark.parametrize("syntax", SYNTAXES)
@given(seed=st.integers(0, 2**32))
def test_columns_round_trip_numeric_columns_with_outliers(syntax, seed):
    random = Random(seed)
    formats = ["{0}", "{1:.2f}", "{1}", "{0:05}", "{0}000", "12:{2:02}:{2:02}.{0}", "a{2}b{0}"]
    columns = [(random.choice(formats), 10 ** random.randrange(20)) for _ in range(5)]

    def make_cell(format, limit):
        number = random.randrange(-limit, limit)
        cell = format.format(number, number / 100, number % 70)
        return random.choice(CELLS) if random.random() < 0.03 else cell

    rows = (",".join(make_cell(*column) for column in columns) for _ in range(80))
    data = random.choice(["\n", "\r\n"]).join(rows).encode()
    assert round_trip(data, syntax) == data


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("unit", [b"\n", b",", b"1,", b"1\n", b'"', b'{"a":', b"}"])
def test_columns_round_trip_the_densest_input(syntax, unit):
    assert round_trip(unit * 20_000, syntax) == unit * 20_000


def test_columns_round_trip_more_columns_than_the_format_has():
    rows = (",".join(str(row * column) for column in range(9000)) for row in range(9))
    data = "\n".join(rows).encode()
    assert round_trip(data, (ord(","), False)) == data


@pytest.mark.parametrize(
    ("make_sample", "min_gain"),
    [(samples.make_json_lines, 1.3), (samples.make_table, 1.1), (samples.make_log, 1.5)],
)
def test_level_1_beats_xz_and_zstd(make_sample, min_gain):
    data = make_sample(2000)
    archive = compress(data, level=1)
    assert (list_codec_names(archive), decompress(archive)) == (["columns"], data)
    assert min_gain * len(archive) < min(len(lzma.compress(data)), len(zstd.compress(data, 19)))


def test_level_1_splits_messages_inside_json():
    log = samples.make_log(2000)
    data = b"".join(b'{"level": "info", "message": "%s"}\n' % line for line in log.splitlines())
    assert len(compress(data, level=1)) < 1.1 * len(compress(log, level=1))


def test_detect_syntax_names_each_format():
    texts = [samples.make_json_lines(), samples.make_log(), samples.make_table(delimiter=";")]
    texts[1] = texts[1].replace(b",", b"")
    result = [tokeniser.detect_syntax(text.splitlines()) for text in texts]
    assert result == [tokeniser.JSON, tokeniser.LOG, ord(";")]


def damage_streams(payload, random):
    """Mutate the data inside the zstd frames, which a mutation of the payload rarely reaches."""
    header = struct.Struct("<BHIIII")
    *fields, token_size, text_size = header.unpack_from(payload)
    body = payload[header.size :]
    parts = [bytearray(zstd.decompress(body[:token_size]))]
    parts.append(bytearray(zstd.decompress(body[token_size : token_size + text_size])))
    for _ in range(random.choice([1, 1, 3, 30])):
        part = random.choice(parts)
        limit = random.choice([min(7 * fields[1], len(part)), len(part)])
        part[random.randrange(limit)] = random.choice([0, 1, 2, 255, random.randrange(256)])
    frames = [zstd.compress(part, 1) for part in parts]
    return (
        header.pack(*fields, *map(len, frames)) + b"".join(frames) + body[token_size + text_size :]
    )


@pytest.mark.parametrize("make_sample", MAKERS)
def test_damaged_payload_raises_or_has_the_stated_length(make_sample):
    data, random, error_count = make_sample(60), Random(0), 0
    payload = codec.encode(data, None, lambda _: None)
    for mutate in [damage_streams] * 500 + [mutate_bytes] * 100:
        try:
            assert len(codec.decode(mutate(payload, random), len(data), lambda _: None)) == len(
                data
            )
        except InputError:
            error_count += 1
    assert error_count > 100
