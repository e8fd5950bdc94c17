from math import log2

from hypothesis import given
from hypothesis import strategies as st

from syntagma.compression.entropy import arithmetic_coder
from syntagma.compression.entropy.arithmetic_coder import PROBABILITY_ONE
from tests.compression.helpers import (
    create_coder,
)

edge_probabilities = st.sampled_from([1, PROBABILITY_ONE // 2, PROBABILITY_ONE - 1])
coded_bits = st.tuples(st.integers(0, 1), edge_probabilities | st.integers(1, PROBABILITY_ONE - 1))
uniform_symbols = st.integers(1, 2**32).flatmap(
    lambda n: st.tuples(st.integers(0, n - 1), st.just(n))
)


@given(st.lists(st.tuples(coded_bits, uniform_symbols), max_size=200))
def test_coder_round_trips_within_two_bytes_of_the_entropy(steps):
    encoder, ideal_bits = create_coder(), 0
    for (bit, probability), (value, total) in steps:
        arithmetic_coder.code_bit(encoder, bit, probability)
        arithmetic_coder.code_uniform(encoder, value, total)
        ideal_bits += log2(
            total * PROBABILITY_ONE / (probability if bit else PROBABILITY_ONE - probability)
        )
    payload = arithmetic_coder.finish_encoding(encoder)
    assert len(payload) <= ideal_bits / 8 + 2
    decoder = create_coder(payload)
    for (bit, probability), (value, total) in steps:
        assert arithmetic_coder.code_bit(decoder, 0, probability) == bit
        assert arithmetic_coder.code_uniform(decoder, 0, total) == value
    assert not arithmetic_coder.is_exhausted(decoder)
