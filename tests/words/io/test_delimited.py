import pandas as pd
import pytest

from syntagma import words


@pytest.fixture(params=["parquet", "xlsx"])
def write_table(request, tmp_path):
    def write(**columns):
        frame, path = pd.DataFrame(columns), tmp_path / f"a.{request.param}"
        (frame.to_excel if request.param == "xlsx" else frame.to_parquet)(path, index=False)
        return path

    return write


def test_readers_accept_binary_tables(write_table):
    path = write_table(id=[1, 2], text=["red fox", "hen"])
    assert words.read_documents(path) == words.read_queries(path) == {"1": "red fox", "2": "hen"}
    path = write_table(id=[1, 2], en=["fox", "hen"], sv=["räv", "höna"])
    assert words.read_pairs(path) == (["fox", "hen"], ["räv", "höna"])
    assert words.read_word_list(write_table(en=["fox"], sv=["räv"])) == [["fox", "räv"]]
    assert words.read_judgements(write_table(qid=[1], doc=["a"], grade=[2])) == {"1": {"a": 2}}
    test_set = words.read_exams(write_table(w1=["fox"], w2=["hen"], mean=[1.5]))["a"]
    assert (test_set.items, list(test_set.ratings)) == ([["fox", "hen"]], [1.5])


@pytest.mark.parametrize("separator", ["\t", ";"])
def test_read_exams_accepts_decimal_commas(write, separator):
    text = "fox hen 1,5\nfox owl 2,25\n".replace(" ", separator)
    assert list(words.read_exams(write("a", text))["a"].ratings) == [1.5, 2.25]
