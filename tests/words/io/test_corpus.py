import pytest

from syntagma import InputError, words


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a", '{"id": "x", "text": "caf\\u00e9\\nau lait"}\n{"id": "y", "text": "tea"}'),
        ("a.json", '[\n {\n  "Body": "café au lait"\n },\n {"body": "tea"}]'),
        ("a.csv", 'url,text\nx,"café\nau lait"\ny,tea'),
    ],
)
def test_read_extracts_text_field(write, name, text):
    actual = "".join(words.read(write(name, text)).read_blocks()).split("\n")
    assert list(filter(None, actual)) == ["café au lait", "tea"]


@pytest.mark.parametrize(
    ("header", "row", "invalid_row"),
    [("Title\nid,text\n", '1,"a\nb"\n', "1,2,3,4"), ("", '{"id": 1, "text": "a b"}\n', "{")],
)
def test_read_streams_records_in_chunks(write, header, row, invalid_row):
    text = header + row * 90_000
    assert "".join(words.read(write("a", text)).read_blocks()).split() == ["a", "b"] * 90_000
    with pytest.raises(InputError, match=f"line {len(text.splitlines()) + 1}[:,]"):
        list(words.read(write("a", text + invalid_row)).read_blocks())


def test_learn_rejects_path_string():
    with pytest.raises(InputError, match=r"words\.read"):
        words.learn("corpus.txt")
