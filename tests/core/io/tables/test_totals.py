import numpy as np
import pytest

from syntagma import InputError
from syntagma.core.io.tables import format_csv, iter_table_chunks, parse_table

BODY = "n;a;b\nant;1,25;30\nbee;2,5;41\ncat;7,75;12\ndog;3,1;18\n"


@pytest.mark.parametrize(
    "row",
    ["Yhteensä;14,6;101", "合計;14,6;101", ";14,6;101", "Σ;;101", "All;14,6;25,25", "Ø;3,65;25,25"],
)
def test_parse_table_rejects_totals_row(row):
    with pytest.raises(InputError, match="line 6: this looks like a row of totals"):
        parse_table(f"{BODY}{row}\nQuelle: Amt\n", "t")


def test_parse_table_keeps_record_called_total():
    assert len(parse_table(BODY + "Total;4,2;17\n", "t").cells) == 5


@pytest.mark.parametrize("row_count", [8, 30, 3000])
def test_parse_table_keeps_random_records(row_count):
    rng = np.random.default_rng(0)
    for _ in range(20):
        values = np.column_stack(
            [rng.integers(0, 5, row_count), rng.normal(size=row_count).round(1), range(row_count)]
        )
        rows = [[f"r{index}", *row] for index, row in enumerate(values.tolist())]
        assert len(parse_table(format_csv("nabc", rows), "t").cells) == row_count


@pytest.mark.parametrize("row_count", [3000, 90_000])
def test_iter_table_chunks_rejects_totals_row(write, monkeypatch, row_count):
    monkeypatch.setattr("syntagma.core.io.tables.rows._CHUNK_CHARACTERS", 1)
    values = np.random.default_rng(0).integers(100, 999, (row_count, 2))
    rows = [[f"r{index}", *row] for index, row in enumerate([*values, values.sum(axis=0)])]
    path = write("t.csv", format_csv("nab", rows))
    with pytest.raises(InputError, match=f"line {row_count + 2}: this looks like"):
        list(iter_table_chunks(path, select_numbers=lambda table: ([1, 2], ".")))


@pytest.mark.parametrize(
    "body", ["Oslo,12\nRome,25\nLima,37\n", "Oslo,1\nRome,2\nNew York,3\nBern,9\n"]
)
def test_parse_table_keeps_record_that_equals_sum_of_few_rows(body):
    assert len(parse_table(f"city,n\n{body}", "t").cells) == body.count("\n")


@pytest.mark.parametrize("rows", ["a,12\nb,25\nИтого,37", "a,1200.5\nb,2501\nKokku,3701.5"])
def test_parse_table_rejects_sum_of_few_rows_by_name_or_by_digits(rows):
    with pytest.raises(InputError, match="line 4: this looks like a row of totals"):
        parse_table(f"city,n\n{rows}\n", "t")
