from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.compression.helpers import (
    round_trip_codec,
)
from tests.compression.samples import SAMPLE_MAKERS


@pytest.mark.parametrize("method", SAMPLE_MAKERS)
@given(seed=st.integers(0, 2**32), fast=st.booleans())
def test_lexer_round_trips_malformed_input(method, seed, fast):
    data, random = bytearray(SAMPLE_MAKERS[method](6)), Random(seed)
    for _ in range(random.randrange(40)):
        target, source = random.randrange(len(data)), random.randrange(len(data))
        data[target : target + random.randrange(3)] = data[source : source + random.randrange(9)]
    assert round_trip_codec(method, bytes(data), fast=fast) == data


@pytest.mark.parametrize("head", ["0", "00", "01", "2", "3", "510", "511", "512", "9999", "-1", ""])
@pytest.mark.parametrize("number", ["0", "1", "2", "510", "511", "512", "1-2", "x", ""])
def test_conllu_round_trips_any_id_and_head(number, head):
    data = f"{number}\tw\tw\tX\t_\t_\t{head}\tdep\t_\t_\n".encode() * 2
    for end in (len(data), len(data) - 8, len(data) - 9):
        assert round_trip_codec("conllu", data[:end]) == data[:end]
