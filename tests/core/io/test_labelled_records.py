import pytest

from syntagma import InputError, ngrams, words

LINES = "up\tgood day\ndown\tbad day\n" * 2


def read_records(path, **options):
    sequences, labels = ngrams.read(path, **options).to_records("tokens")
    return list(map(" ".join, sequences.tolist())), labels and labels.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "__label__up good day\nbad day\t__label__down\n" * 2,
        "Bericht 2031\t\n\t\n" + LINES,
        LINES + "# checked\tby Ann\nPage 1 of 1\t\n",
    ],
)
def test_read_extracts_labelled_records(write, text):
    assert read_records(write("a", text)) == (["good day", "bad day"] * 2, ["up", "down"] * 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__label__a x\n__label__a __label__b y\n", "line 2: this fastText .* labels 'a', 'b'"),
        ("__label__a x\ny\n", "line 2: this fastText record has no label"),
        (LINES + "up,down\tmixed day\n", "'up,down' lists several labels"),
        ('{"text": "x", "label": ["a", "b"]}', "lists several labels"),
        ("Bericht\t\n" + LINES, "line 1: 'Bericht' may be a title"),
    ],
)
def test_read_rejects_ambiguous_labels(write, text, message):
    with pytest.raises(InputError, match=message):
        read_records(write("a", text))


def test_unlabelled_readers_remove_fasttext_labels(write):
    path = write("a", "__label__a __label__b x y\n")
    assert read_records(path, labelled=False) == (["x y"], None)
    assert "".join(words.read(path).read_blocks()).split() == ["x", "y"]
