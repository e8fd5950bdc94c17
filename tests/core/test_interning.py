import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from syntagma.core.interning import Interner

MANY_STRINGS = [str(number % 9000) for number in range(20_000)]


@given(st.lists(st.lists(st.text("abé", max_size=3)) | st.just(MANY_STRINGS), max_size=3))
def test_interner_matches_dict(batches):
    interner, code_by_string = Interner(), {}
    for strings in batches:
        offsets = np.cumsum([0, *(len(string.encode()) for string in strings)], dtype=np.int32)
        codes = interner.encode_spans("".join(strings).encode(), offsets[:-1], offsets[1:])
        assert codes.tolist() == [
            code_by_string.setdefault(string, len(code_by_string)) for string in strings
        ]
    assert interner.get_strings() == list(code_by_string)
