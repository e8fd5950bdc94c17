import pytest

from syntagma.core.io.tables import SEPARATORS, WHITESPACE, parse_table


@pytest.mark.parametrize(
    ("text", "header", "first_row"),
    [
        ("1,5;2,5\n3,5;4,5\n", None, ["1,5", "2,5"]),
        ("1,5 2,5\n3,5 4,5\n", None, ["1,5", "2,5"]),
        ("1, 2, 3\n4, 5, 7\n", None, ["1", "2", "3"]),
        ("  1 \t2  3 \n\n \n4 5\t7\n", None, ["1", "2", "3"]),
        ("3\n1 2 3\n4 5 7\n", None, ["1", "2", "3"]),
        ("//X Y Z\n1 2 3\n4 5 7\n", ["X", "Y", "Z"], ["1", "2", "3"]),
        ("# x y z\n1 2 3\n# a long comment, here\n4 5 7\n", ["x", "y", "z"], ["1", "2", "3"]),
        ("# a note\n" * 300 + "1 2 3\n4 5 7\n", None, ["1", "2", "3"]),
        ('"a" "b"\n"r 1" 1 2\n"r 2" 3 5\n', ["", "a", "b"], ["r 1", "1", "2"]),
        ("#,a,b\n1,5,6\n2,7,9\n", ["#", "a", "b"], ["1", "5", "6"]),
        ("Städte,,\n\ncity,a,b\nNew York,1,2\n", ["city", "a", "b"], ["New York", "1", "2"]),
        ("city,a\nNew York,1\nSan Jose,2\n", ["city", "a"], ["New York", "1"]),
        ("<0.1,2,9\n4,5,7\n6,1,1\n", None, ["<0.1", "2", "9"]),
    ],
)
def test_parse_table_detects_separator_and_header(text, header, first_row):
    options = {"known_names": "xyz", "separators": SEPARATORS + WHITESPACE, "header": None}
    table = parse_table(text, "t", **options)
    assert (list(table.header) if table.has_header else None) == header
    assert table.cells.iloc[0].tolist() == first_row


def test_header_longer_than_sample_is_read_whole():
    header = [f"expression of gene number {number:040}" for number in range(2500)]
    text = "\n".join([",".join(header), *[",".join("123"[row] * 2500) for row in (0, 2, 0)]])
    table = parse_table(text, "t")
    assert (table.header, table.get_column_texts(2499)) == (header, ["1", "3", "1"])
