import pytest

from syntagma import InputError
from syntagma.core.io.tagged_text import parse_collection

DOCUMENT = "<DOC>\n<DOCNO> {} </DOCNO>\n<HL>Elm</HL><TEXT>\nred &amp;\nfox\n</TEXT>\n</DOC>\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            DOCUMENT.format("a-1") + DOCUMENT.format("a-2").lower(),
            [(1, "a-1", "Elm\nred & fox"), (8, "a-2", "elm\nred & fox")],
        ),
        ('<doc id="7" title="x">\nred fox\n</doc>', [(1, "7", "red fox")]),
        (
            "<top>\n<num> Number: 051\n<title> Topic: red\nfox\n<desc> Description:\nhen\n</top>\n"
            "<top><num>52</num><desc>owl</desc></top>",
            [(1, "51", "red fox"), (8, "52", "owl")],
        ),
        (
            ".I 001\n.T\nElm\n.W\nred\nfox\n.X\n2 5 1\n.I 2\n.W\nhen\n",
            [(1, "1", "Elm\nred fox"), (9, "2", "hen")],
        ),
    ],
)
def test_parse_collection_reads_trec_and_smart(text, expected):
    assert list(parse_collection(text, "a")) == expected


@pytest.mark.parametrize(
    ("tail", "message"),
    [("<DOC><DOCNO>b</DOCNO>", "has no </DOC>"), ("<DOC>a</DOC>", "has no <DOCNO>")],
)
def test_parse_collection_rejects_incomplete_document(tail, message):
    with pytest.raises(InputError, match=f"line 8: .* {message}"):
        list(parse_collection(DOCUMENT.format("a") + tail, "a"))


def test_parse_collection_ignores_prose():
    assert parse_collection("TREC has <DOC> and <DOCNO> tags", "a") is None
