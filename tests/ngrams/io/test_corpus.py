import pandas as pd
import pytest

from syntagma import InputError, ngrams


@pytest.mark.parametrize(
    "table",
    [
        'label\ttext\nx\t"a, b\ny\tc"\nx\t\n',
        'Report\t\n\n"Label"\t"Text"\n"x"\t"""a, b"\n"y"\t"c"""\n"x"\t""\n',
        'id,text,class\n1,"""a,\nb",x\n,,\n2,"c""",y\n3,,x',
        'label\ttext\nx\t"""a,\nb"\ny\t"c"""\nx\t\n',
        r'[{"Text": "\"a,\nb", "label": "x"}, {"text": "c\"", "label": "y"},'
        '{"text": null, "label": "x"}]',
        'sentiment;review\r\nx;"""a, b"\r\ny;c"\r\nx;\r\n',
    ],
)
def test_read_parses_table_with_header(write, table):
    for labelled, labels in [(None, ["x", "y", "x"]), (False, None)]:
        records = ngrams.read(write("a", table), labelled=labelled).to_records("tokens")
        assert records.sequences.tolist() == [['"a,', "b"], ['c"'], []]
        assert (records.labels and records.labels.tolist()) == labels


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.csv", 'Text\n"a, b"\nc\n', ["a, b", "c"]),
        ("a.tsv", "Text\na, b\nc\n", ["a, b", "c"]),
        ("a.csv", 'Unnamed: 0,text,author\n0,"a, b",Al\n1,c,Bo\n', ["a, b", "c"]),
        ("a.csv", "a b\nc\n", ["a b", "c"]),
        ("a.txt", "text\na, b\n", ["text", "a, b"]),
        ("a.tsv", "x\ta, review\ny\tb, c\n", ["a, review", "b, c"]),
        ("a.tsv", "review\tgood\nspam\twin\nreview\tbad\n", ["good", "win", "bad"]),
        ("a.tsv", "1\ta b\n2\ta b\n3\ta b\n4\ta b\n", ["a b"] * 4),
        ("a.jsonl", '"a b"\n"c"\n', ["a b", "c"]),
        ("a.json", '["a b", "c"]', ["a b", "c"]),
        ("a", '["a", 1]\n["c"]\n', ["a 1", "c"]),
        ("a", 'id,trace\n1,"a,b"\n2,c\n', ["a b", "c"]),
        ("a", '{"level": 1}\n', ['{"level": 1}']),
        ("a.txt", "Yes, sir\nNo, sir\n", ["Yes, sir", "No, sir"]),
        ("a.txt", "1 2\n3 4\n", ["1 2", "3 4"]),
    ],
)
def test_read_distinguishes_header_from_record(write, name, text, expected):
    records = ngrams.read(write(name, text)).to_records("tokens").sequences.tolist()
    assert records == [line.split() for line in expected]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "v1,v2\nspam,Win now\nham,Hi\n", "the columns 'v1', 'v2'"),
        ("a.csv", "spam;Win now\nham;Hi\n", "the columns 'spam', 'Win now'"),
        ("a.tsv", "Category\tComment\nspam\tWin now\n", "may be a header"),
        ("a.txt", "kind\tsms\n" + "spam\tWin now\nham\tHi\n" * 3, "may be a header"),
        ("a.txt", "good\t1\nso good\t1\nbad\t0\nso bad\t0\n", "labels seem to follow"),
        ("a.txt", "blk_1,5 22\nblk_2,5\n", "no header that names them"),
        ("a.txt", "open,read,close\nopen,close\n", "no header that names them"),
        ("a.jsonl", '{"sms": "Win now"}', "the keys 'sms'"),
        ("a.jsonl", '{"text": "a"}\n{"txet": "b"}', "line 2: this has no 'text'"),
        ("a.json", '{"text": ["a b", "c d"]}', "no 'text' that is one record"),
        ("a.xes", "<log/>", "is an event log"),
        ("a.txt", "spam\ta\nSpam\tb\n", "differ only in case"),
        ("a.train", "2 2\n2 0 1\n0\n", "PAutomaC"),
        ("a.train", "2 2\n1 2 0 1\n0 0\n", "Abbadingo"),
    ],
)
def test_read_rejects_ambiguous_columns(write, name, text, message):
    with pytest.raises(InputError, match=message):
        ngrams.read(write(name, text)).to_records("tokens")


@pytest.mark.parametrize("text", ['{"trace": ["a b", "c/d"]}', "id,tokens\n1,\"['a b', 'c/d']\""])
@pytest.mark.parametrize("unit", ["tokens", "characters"])
def test_read_preserves_symbols_of_lists(write, text, unit):
    assert ngrams.read(write("a", text)).to_records(unit).sequences.tolist() == [["a b", "c/d"]]


def test_read_labelled_resolves_ambiguous_header(write):
    corpus = ngrams.read(write("a", "class\tpass\ndef\treturn\n"), labelled=True)
    assert corpus.to_records("tokens").labels.tolist() == ["class", "def"]


@pytest.mark.parametrize("kind", [dict, pd.DataFrame])
def test_learn_rejects_tables(kind):
    with pytest.raises(InputError, match="one column"):
        ngrams.learn(kind({"text": ["a b"], "label": ["x"]}))


@pytest.mark.parametrize("options", [(), ("--chars",)])
@pytest.mark.parametrize("command", ["predict", "score"])
def test_output_rows_align_with_input_lines(cli, write, command, options):
    cli("learn", "ngram", write("a", "x\ta b\n\ny\tc d\n"), "-o", "m.syn", *options)
    expected = cli(command, "m.syn", "-", stdin='""\na b\n""\n""\nc d\n""\n')
    assert expected.count("\n") == 6
    assert cli(command, "m.syn", "-", stdin="\na b\n\n \nc d\n\n") == expected
    assert cli(command, "m.syn", write("b.csv", 'text\n"a\nb"\n\nc d\n')).count("\n") == 2


def test_read_extracts_text_of_html(write):
    path = write("a", "<!DOCTYPE html><p>a <i>b</i></p>\n\n<p>é</p>".encode("cp1252"))
    records = ngrams.read(path, encoding="cp1252").to_records("tokens")
    assert records.sequences.tolist() == [["a", "b"], ["é"]]
