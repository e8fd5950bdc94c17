import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from syntagma.syntax.algorithms.substring_hashes import (
    HashedStrings,
    HashIndex,
    concatenate_hashes,
    hash_strings,
)

STRINGS = st.lists(st.text("a\0é語👍", max_size=5), min_size=1, unique=True)


@given(STRINGS, st.integers(0, 5))
def test_hashes_of_spans_match_hashes_of_slices(strings, cut):
    hashed, indices = HashedStrings.from_strings(strings), np.arange(len(strings))
    cuts = hashed.lengths.clip(0, cut)
    left = hashed.hash_spans(indices, 0, cuts)
    right = hashed.hash_spans(indices, cuts, hashed.lengths)
    assert right.tolist() == hash_strings([text[cut:] for text in strings]).tolist()
    assert concatenate_hashes(left, cuts, right).tolist() == hash_strings(strings).tolist()


@given(STRINGS, STRINGS)
def test_index_matches_list(strings, queries):
    result = HashIndex.from_hashes(hash_strings(strings)).find(hash_strings(queries))
    assert result.tolist() == [strings.index(text) if text in strings else -1 for text in queries]
