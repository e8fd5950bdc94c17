from zlib import crc32

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from syntagma.syntax.algorithms.token_features import Column, TokenFeatures
from syntagma.syntax.io.readers import as_sentences


def test_casing_buckets_fraction_of_capitalised_words():
    texts = ["i saw bob", "We saw a red crane", "Новый Мост !", "Fall of Rome", "42"]
    token_features = TokenFeatures.from_words(as_sentences(map(str.split, texts)).words)
    result = [token_features.get_text("casing", last) for last in token_features.offsets[1:] - 1]
    assert result == ["lower", "few", "capitals", "many", "lower"]


@given(st.lists(st.text("a\n\0é語👍\ud800", max_size=4)))
def test_column_hashes_match_zlib(names):
    hashes = Column.from_names(names, np.zeros(0, np.int32)).hashes.view(np.uint32)
    assert hashes.tolist() == [crc32(name.encode(errors="replace")) for name in names]
