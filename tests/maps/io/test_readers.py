import numpy as np
import pytest

from syntagma import InputError, maps
from syntagma.core.io.number_parser import parse_number

CLEAN = "name,size,price,kind\nant,1.5,1200,a\nbee,-2,NA,b\ncat,0.25,30,a\n"

VALUES = [[1.5, 1200], [-2, np.nan], [0.25, 30]]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Animals,,,\n\n" + CLEAN.replace("\nbee", "\n,,,\n\nbee").replace("\n", "\r\n"),
        "name;size;price;kind\nant;1,5;1.200;a\nbee;-2;;b\ncat;0,25;30;a\n",
        'name,size,price,kind\nant,150%,"$1,200",a\nbee,(2),n/a,b\ncat,.25,$30.00,a\n',
        "name\tsize\tprice\tkind\nant\t1.5\t1 200\ta\nbee\t−2\t?\tb\ncat\t2.5E-1\t+30\ta\n",
        CLEAN.partition("\n")[2],
    ],
)
def test_read_accepts_table_dialects(write, text):
    data = maps.read(write("t.csv", text))
    np.testing.assert_array_equal(data.values, VALUES)
    assert (data.ids, data.labels) == (["ant", "bee", "cat"], ["a", "b", "a"])


@pytest.mark.parametrize("text", ["1_000", "1,23", "1.2.3", "2020-01-02", "e5", "$", "(1", "12kg"])
def test_number_parser_rejects_non_numbers(text):
    assert parse_number(text, ".") is None


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2,3\n4,5,6\n", None, 2),
        ("1,,3\n4,5,6\n", None, 2),
        (",0,1\n0,5,6\n1,7,8\n", ["0", "1"], 2),
        ("land,2001,2002,2003\nfi,1,2,3\n", ["2001", "2002", "2003"], 1),
        ("a,,c\n1,2,3\n4,5,6\n", ["a", "column 2", "c"], 2),
        ("x\n1\n2\n", ["x"], 2),
    ],
)
def test_read_detects_header(write, text, names, rows):
    data = maps.read(write("t.csv", text))
    assert (data.names, len(data.values)) == (names, rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\nx,y\nz,w\n", "no column of numbers or categories"),
        ("a,b\n1,2\n3,4\n5,6o\n", "line 4: '6o' in the column 'b'"),
        ("a,b\n1,2\n3,inf\n", "line 3: 'inf'"),
        ("n,a\nx,1\ny,2\nTotal,3\n", "line 4: this looks like a row of totals"),
        ("a,a\n1,2\n", "several columns are called 'a'"),
        ("a;b\n1,234;2\n", "'1,234' may be decimal"),
    ],
)
def test_read_rejects_invalid_table(write, text, message):
    with pytest.raises(InputError, match=message):
        maps.read(write("t.csv", text))


@pytest.mark.parametrize(("separator", "decimal"), [",.", ";,"])
def test_read_joins_chunks(write, monkeypatch, separator, decimal):
    monkeypatch.setattr("syntagma.core.io.tables.rows._CHUNK_CHARACTERS", 1)
    values = np.random.default_rng(0).normal(size=(50_000, 2)).round(4)
    values[::7, 1] = np.nan
    lines = ["a|b|note", *(f'{a}|{b}|"two\nlines"' for a, b in values)]
    lines[30_000:30_000] = ["", "||", "a|b|note"]

    def write_table():
        return write("t.csv", "\n".join(lines).replace(".", decimal).replace("|", separator))

    np.testing.assert_allclose(maps.read(write_table()).values[:, :2], values)
    lines[-1] = "1|oops|x"
    with pytest.raises(InputError, match="line 100003: 'oops'"):
        maps.read(write_table())


def test_read_joins_files_and_selects_columns(write):
    other = write("u.csv", "Kind,Price,Size,Name\nb,7,8,dog\n")
    data = maps.read(write("t.csv", CLEAN), other, label="kind")
    assert (data.values[-1].tolist(), data.labels[-1], data.ids[-1]) == ([8, 7], "b", "dog")
    assert maps.read(write("v.csv", "class,b,c\n1,2,3\n"), use=["class,c"]).names == ["class", "c"]
    with pytest.raises(InputError, match="differ"):
        maps.read(other, write("w.csv", "size,price,age\n1,2,3\n"))


def test_read_detects_id_suffix_without_separator(write):
    data = maps.read(write("t.csv", "USERID,paid,acid\n1,30,0.1\n2,10,0.2\n5,20,0.4\n"))
    assert (data.names, data.ids) == (["paid", "acid"], ["1", "2", "5"])


@pytest.mark.parametrize(
    "text",
    [
        '"a","b"\n"1",1.5,-2\n"2",3.5,4\n',
        "a\tb\nx\t1.5\t-2\ny\t3.5\t4\n",
        "# a b\n1.5e+00 -2.0e+00\n  3.5   4\n",
        '"a\n(mm)",b\n1.5,-2\n3.5,4\n',
        "a;b\n1,5;2-\n3,5;4\n",
    ],
)
def test_read_accepts_r_numpy_and_accounting_formats(write, text):
    assert maps.read(write("a.txt", text)).values.tolist() == [[1.5, -2], [3.5, 4]]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "<0.2", "3", "n.d.", "8", ">90", "4"], "line 3: '<0.2'"),
        (["<1", "<2", "<5", "3"], "line 2: '<1'"),
        (["3.5 kg", "4 kg", "900 g"], "line 2: '3.5 kg'"),
        (["12cm", "15cm", "11cm"], "line 2: '12cm'"),
        (["1", "2", "7", "9", *["trace"] * 5], "line 6: 'trace'"),
    ],
)
def test_read_names_text_in_mostly_numeric_column(write, cells, message):
    with pytest.raises(InputError, match=message):
        maps.read(write("t.csv", "a,b\n" + "".join(f"1,{cell}\n" for cell in cells)))


def test_read_infers_roles_from_content(write):
    text = 'index,deck,zip,sum\n1.33,1st,02134,"1,23,456"\n1.5,2nd,90210,7\n1.4,1st,10001,2\n'
    data = maps.read(write("t.csv", text))
    assert data.values.tolist() == [[1.33, 123456], [1.5, 7], [1.4, 2]]
    assert data.left_out == {"deck": "label", "zip": "zero-padded codes"}


def test_read_leaves_out_numbered_file_names(write):
    assert maps.read(write("t.csv", "page,a\n1.jpg,4\n2.jpg,9\n")).names == ["a"]


def test_read_accepts_encoding(write):
    path = write("t.csv", "вес,рост\n1,2\n".encode("koi8-r"))
    assert maps.read(path, encoding="koi8-r").names == ["вес", "рост"]


def test_read_leaves_out_sparse_unique_text(write):
    rows = (f"{row % 7},{f'checked by {row}' * (row % 5 == 0)}\n" for row in range(40))
    data = maps.read(write("a.csv", "size,note\n" + "".join(rows)))
    assert (data.names, data.labels, data.left_out) == (["size"], None, {"note": "text"})
