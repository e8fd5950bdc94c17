import pandas as pd
import pytest

from syntagma import InputError, maps, ngrams, trees, words, worlds
from syntagma.core.io.tables import is_binary_table, read_table


@pytest.fixture(params=["parquet", "xlsx"])
def save_table(request, tmp_path):
    def save(**columns):
        path, frame = tmp_path / f"t.{request.param}", pd.DataFrame(columns)
        (frame.to_parquet if request.param == "parquet" else frame.to_excel)(path, index=False)
        return path

    return save


def test_read_table_converts_cells_to_text(save_table):
    times = pd.to_datetime(["2031-02-03 10:00", "2031-02-04 00:30"])
    path = save_table(id=pd.array([7, None], "Int64"), size=[0.1, 2.5], time=times)
    table = read_table(path.rename(path.with_suffix("")))
    assert table.header == ["id", "size", "time"]
    assert table.cells.to_numpy().tolist() == [
        ["7", "0.1", "2031-02-03 10:00:00"],
        ["", "2.5", "2031-02-04 00:30:00"],
    ]


def test_maps_read_binary_table(save_table):
    data = maps.read(save_table(name=["a", "b"], x=[1.234, 2.0], y=[3, 5], label=["p", "q"]))
    assert data.values.tolist() == [[1.234, 3], [2, 5]]
    assert (data.ids, data.labels) == (["a", "b"], ["p", "q"])


def test_record_readers_read_binary_table(save_table):
    path = save_table(text=["(S a)", "(S b)"], label=["p", "q"])
    sequences, labels = ngrams.read(path).to_records("tokens")
    assert (sequences.tolist(), labels.tolist()) == ([["(S", "a)"], ["(S", "b)"]], ["p", "q"])
    assert trees.read(path).classes.tolist() == ["p", "q"]
    assert "".join(words.read(path).read_blocks()).split("\n")[:2] == ["(S a)", "(S b)"]


def test_worlds_read_binary_table(save_table):
    observations = worlds.read(save_table(rain=[True, False], wet=[1, 1])).observations
    assert len(observations.events) == 2
    (example,) = worlds.read_sentences(save_table(sentence=["it rains"], meaning=["rain"]))
    assert example.text == "it rains"


def test_parquet_lists_are_symbols(tmp_path):
    pd.DataFrame({"tokens": [["a b", "c"], []]}).to_parquet(path := tmp_path / "t.parquet")
    assert ngrams.read(path).to_records("tokens").sequences.tolist() == [["a b", "c"], []]


def test_workbook_skips_title_and_locates_totals(tmp_path):
    rows = [
        ["Report", ""],
        ["", ""],
        ["n", "a"],
        ["x", 14],
        ["y", 23],
        ["Summe", 37],
        ["Quelle: Amt", ""],
    ]
    pd.DataFrame(rows).to_excel(path := tmp_path / "t.xlsx", index=False, header=False, startrow=1)
    with pytest.raises(InputError, match="line 7: this looks like a row of totals"):
        read_table(path)


def test_workbook_with_two_tables_is_rejected(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as writer:
        for name in ("May", "June"):
            pd.DataFrame({"a": [1, 2]}).to_excel(writer, sheet_name=name)
    with pytest.raises(InputError, match="several sheets with data: 'May', 'June'"):
        read_table(path)


def test_truncated_file_is_rejected(save_table):
    path = save_table(a=[1, 2])
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="cannot be read as"):
        read_table(path)


def test_text_saved_as_xls_is_text(write):
    assert not is_binary_table(write("t.xls", "PAR1\tb\n1\t2\n"))
