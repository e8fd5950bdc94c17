import re

from hypothesis import given
from hypothesis import strategies as st

from syntagma.worlds.algorithms.patterns import (
    END,
    FIRST_WORD,
    START,
    extract_patterns,
    format_pattern,
)


@given(
    st.lists(st.integers(0, 3), min_size=1, max_size=6),
    st.lists(st.integers(0, 3), min_size=1, max_size=6),
)
def test_extract_patterns_matches_regular_expressions(first, second):
    coded = [[START, *(FIRST_WORD + word for word in words), END] for words in (first, second)]
    patterns, offsets = extract_patterns(coded)
    words = ["abcd"[word] for word in second]
    for pattern in patterns[: offsets[1]].tolist():
        text = format_pattern(pattern, "abcd")
        if "+" in text:
            matches = all(text.count(word) <= words.count(word) for word in "abcd")
        else:
            matches = re.search(text.replace(" … ", ".*").replace(" ", ""), "".join(words))
        assert (pattern in patterns[offsets[1] :]) == bool(matches)
