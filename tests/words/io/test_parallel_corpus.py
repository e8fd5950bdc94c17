import pytest

from syntagma import words


@pytest.mark.parametrize(
    ("row", "pair"), [('"a\tb"\tc', (["a\tb"], ["c"])), ('"a\tb"', (['"a'], ['b"']))]
)
def test_read_pairs_handles_quoted_tab(write, row, pair):
    assert words.read_pairs(write("a.tsv", f"en\tsv\n{row}\n")) == pair
