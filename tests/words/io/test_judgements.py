import pytest

import syntagma
from syntagma import words


def test_read_judgements_ignores_row_numbers(write):
    path = write("b.csv", ",qid,docid,grade\n0,1,a,2\n1,2,b,1\n")
    assert words.read_judgements(path) == {"1": {"a": 2}, "2": {"b": 1}}


def test_read_judgements_checks_column_count(write):
    assert words.read_judgements(write("b", "qid,doc,grade,year\n1,a,2,1999\n")) == {"1": {"a": 2}}
    with pytest.raises(syntagma.InputError, match="line 2: has more or fewer fields"):
        words.read_judgements(write("b", "1,a,0\n1,b,\n"))


@pytest.mark.parametrize(
    "text",
    [
        "1\t0 7 1\n2 0\t8\t1\n",
        "1\t0 7 1\n2\t0 8 1\n",
        "1 Q0 7 1\n2 Q0 8 1\n",
        "     1     7\t0\t0.000000\n     2     8\t0\t0.000000\n",
        "01 7  0 0\n02 8  0 0\n",
        "1\t7\n2 8\n",
    ],
)
def test_read_judgements_accepts_trec_and_smart_with_any_white_space(write, text):
    assert words.read_judgements(write("a", text)) == {"1": {"7": 1}, "2": {"8": 1}}


@pytest.mark.parametrize(
    "text",
    [
        "grade,doc_id,Query ID\n2,7,1\n",
        "query-id\tcorpus-id\tscore\n1\t7\t2\n",
        "topic iteration docno relevance\n1 0 7 2\n",
    ],
)
def test_read_judgements_finds_columns_by_name(write, text):
    assert words.read_judgements(write("a", text)) == {"1": {"7": 2}}
