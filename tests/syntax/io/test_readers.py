import json
import re

import pandas as pd
import pytest

from syntagma import InputError, syntax
from syntagma.core.errors import InputWarning
from tests.syntax.samples import COLUMNS, join_forms, learn_model


@pytest.mark.parametrize(
    "contents",
    [
        COLUMNS.replace(" ", "\t"),
        COLUMNS.replace("\n", " \r\n").encode("utf-16"),
        "-DOCSTART- -X- O\n\n\n" + COLUMNS.replace(" ", "   ").rstrip(),
    ],
    ids=["tabs", "windows", "padded"],
)
def test_read_accepts_column_dialects(write, contents):
    assert list(syntax.read(write("a.txt", contents))) == list(syntax.read(write("b.txt", COLUMNS)))


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize("layout", [r"\1,\2,\3", r"\1;\2;\3", r"\3 \1 x\2", r'"\1"\t"\2"\t"\3"'])
def test_read_rejects_unsupported_column_layouts(write, name, layout):
    with pytest.raises(InputError, match="column"):
        syntax.read(write(name, re.sub(r"(\S+) (\S+) (\S+)", layout, COLUMNS)))


def test_read_extracts_text_field_of_records(write):
    table = write("a.csv", 'id,text\n1,"Lift, slowly"\n2,The wall\n')
    lines = write("a.jsonl", '{"id": 1, "text": "Lift, slowly"}\n{"id": 2, "text": "The wall"}\n')
    for path in (table, lines):
        assert join_forms(learn_model().split(syntax.read(path))) == ["Lift , slowly", "The wall"]


@pytest.mark.parametrize("name", ["a.cupt", "a.txt"])
def test_read_accepts_conllu_plus(write, name):
    header = "# global.columns = ID FORM UPOS HEAD DEPREL PARSEME:MWE\n"
    rows = "1\tOwls\tNOUN\t2\tnsubj\t_\n2\thunt\tVERB\t0\troot\t1:VID\n"
    sentences = syntax.read(write(name, header + rows))
    assert [word[:4] for word in sentences[0]] == [
        ("Owls", "NOUN", 2, "nsubj"),
        ("hunt", "VERB", 0, "root"),
    ]
    assert str(sentences).endswith("\troot\t_\tPARSEME:MWE=1:VID\n\n")


@pytest.mark.parametrize("format", [None, "lines", "words"])
def test_read_keeps_token_lists_whole(write, format):
    token_lists = [["New York", "C++", "isn't", '"', "a,b"], [], ["co-op."]]
    text = "".join(json.dumps({"tokens": tokens}) + "\n" for tokens in token_lists)
    parsed = learn_model().predict(syntax.read(write("a.jsonl", text), format=format))
    assert [[word.form for word in sentence] for sentence in parsed] == token_lists


def test_read_does_not_split_words_at_no_break_space(write):
    sentences = syntax.read(write("a.txt", "10\xa0000 bricks\n"), format="words")
    assert [word.form for word in sentences[0]] == ["10\xa0000", "bricks"]


@pytest.mark.parametrize("format", ["lines", "words"])
def test_predictions_align_with_input_lines(write, format):
    model, path = learn_model(), write("a.txt", "\nThe wall\n \nThe crane\n")
    data = syntax.read(path, format=format)
    parsed = model.predict(data)
    assert join_forms(parsed) == ["", "The wall", "", "The crane"]
    assert join_forms(parsed[2:]) == ["", "The crane"]
    assert re.findall(r"sent_id = (\d)", str(parsed)) == ["2", "4"]
    assert set(model.phrases(data)["sentence"]) == set(model.explain(data)["sentence"]) == {2, 4}
    assert len(model.predict(syntax.read(path, path, format=format))) == 8
    assert list(model.predict(syntax.read(write("b.txt", "\n"), format=format))) == [[]]


def test_read_skips_binary_files_and_uses_encoding(tmp_path, write):
    path = write("a.txt", "Café".encode("cp850"))
    assert syntax.read(path, encoding="cp850") == "Café"
    write("a.txt", "The wall")
    write("b.ttf", b"\0\1\0\0" + bytes(range(256)) * 4)
    with pytest.warns(InputWarning, match="skipped 1 file"):
        assert syntax.read(tmp_path) == "The wall"


def test_read_takes_token_lists_from_parquet(tmp_path):
    pd.DataFrame({"tokens": [["New York", "C++"]]}).to_parquet(path := tmp_path / "a.parquet")
    assert [word.form for word in syntax.read(path)[0]] == ["New York", "C++"]
