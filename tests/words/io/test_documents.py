import pytest

from syntagma import InputError, words
from syntagma.core.errors import InputWarning


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("b.csv", "text,label\nred fox,x\nhen,x\n", {"2": "red fox x", "3": "hen x"}),
        ("b.csv", 'Text\n"red,\nfox"\nhen\n', {"2": "red,\nfox", "4": "hen"}),
        ("b.csv", ",text\n0,fox\n1,hen\n", {"0": "fox", "1": "hen"}),
        ("b.csv", ",id,text\n0,a,fox\n1,b,hen\n", {"a": "fox", "b": "hen"}),
        ("b", 'id,text\na,"red, fox"\nb,hen\n', {"a": "red, fox", "b": "hen"}),
        ("b", "Article ID\tBody\na\tfox\n", {"a": "fox"}),
        ("b", "# saved today\na\tfox\n", {"a": "fox"}),
        ("b", "q1\tsummary\nq2\tid\n", {"q1": "summary", "q2": "id"}),
        ("b", 'id\ttext\na\t"red\nfox"\nb\then\n', {"a": "red\nfox", "b": "hen"}),
        ("b", 'id\ttext\na\t"fox\nb\then"\n', {"a": '"fox', "b": 'hen"'}),
    ],
)
def test_read_documents_handles_headers_and_quotes(write, name, text, expected):
    assert words.read_documents(write(name, text)) == expected


def test_read_documents_reads_directories_and_plain_lines(write, tmp_path):
    (tmp_path / "notes" / "old").mkdir(parents=True)
    write("notes/old/a.txt", "one\ntwo")
    assert words.read_documents(tmp_path / "notes") == {"old/a.txt": "one\ntwo"}
    assert words.read_documents(write("b", "one two\n\nthree")) == {"1": "one two", "3": "three"}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.csv", "name,description\nOak desk,Sturdy\n", {"Oak desk": "Oak desk Sturdy"}),
        ("a.tsv", "red fox\tden\nhen\tcoop\n", {"red fox": "red fox den", "hen": "coop"}),
        ("a.tsv", "DOC-1\tred\ndoc2\tbrown\n", {"DOC-1": "red", "doc2": "brown"}),
        ("a.csv", "genre,text\npoem,fox\npoem,hen\n", {"2": "poem fox", "3": "poem hen"}),
        ("a.csv", "Produkt;Hinweis\nTisch;aus alter Eiche\n", {"Tisch": "Tisch aus alter Eiche"}),
        ("a.tsv", "Nr\tInhalt\n1\tEiche\n", {"1": "Eiche"}),
        (
            "a.csv",
            "id,text\n1,fox\n# checked\n2,hen\n3,owl\n\nSaved by Ann\n",
            {"1": "fox", "2": "hen", "3": "owl"},
        ),
        ("a.jsonl", '{"id": 1, "reply": "no", "question": "why"}', {"1": "why\nno"}),
        ("a.jsonl", '{"a": {"b": ["fox", 1984, 0.5, true]}, "c": null}', {"1": "fox\n1984"}),
        ("a.json", '["fox", "hen"]', {"1": "fox", "2": "hen"}),
    ],
)
def test_read_documents_includes_all_text_fields(write, name, text, expected):
    assert words.read_documents(write(name, text)) == expected


def test_read_queries_excludes_ids_and_answers(write):
    path = write("a.jsonl", '{"id": "first", "question": "why", "answer": "because"}')
    assert words.read_queries(path) == {"first": "why"}


def test_read_documents_ids_do_not_depend_on_path_spelling(write, tmp_path, monkeypatch):
    for directory in ("x", "y"):
        (tmp_path / directory).mkdir()
        write(f"{directory}/a.txt", "fox")
    write("b.txt", "hen")
    monkeypatch.chdir(tmp_path / "x")
    for paths, expected in [
        (["a.txt", "../b.txt"], ["a.txt:1", "b.txt:1"]),
        (["./a.txt", "../y/a.txt"], ["x/a.txt:1", "y/a.txt:1"]),
        ([".", "../y/"], ["x/a.txt", "y/a.txt"]),
    ]:
        assert list(words.read_documents(paths)) == expected
        assert list(words.read_documents(tmp_path / "x" / path for path in paths)) == expected


def test_directory_readers_extract_markup_and_skip_binary_files(write, tmp_path):
    (tmp_path / "site").mkdir()
    write("site/font.otf", b"OTTO\0\0\0\1\0\0\0\2\377\376\0\0")
    write("site/scan.pdf", "%PDF-1.4\n1 0 obj\n")
    with pytest.raises(InputError, match="no text files"):
        words.read_documents(tmp_path / "site")
    page = write("site/a.html", "<style>.table{}</style><p>Caf&eacute; hours</p>")
    write("site/b", "<DOC><DOCNO>b1</DOCNO><TEXT>red fox</TEXT></DOC>")
    with pytest.warns(InputWarning, match="skipped 2 binary files"):
        assert words.read_documents(tmp_path / "site") == {"a.html": "Café hours", "b1": "red fox"}
    with pytest.warns(InputWarning, match="skipped 2 binary files"):
        assert "".join(words.read(tmp_path / "site").read_blocks()) == "Café hours\nred fox\n"
    assert words.read_documents(page) == {"a.html": "Café hours"}


def test_encoding_option_reaches_documents_queries_and_judgements(cli, write):
    documents = write("a.tsv", "ж1\tлиса\nж2\tкура\n".encode("koi8-r"))
    judgements, option = write("b", "ж1 ж1\n".encode("koi8-r")), ("--encoding", "koi8-r")
    cli("learn", "index", documents, "-o", "m.syn", *option)
    assert cli("nearest", "m.syn", "--queries", documents, *option).startswith("ж1\tж1\t")
    assert '"map": 1.0' in cli(
        "evaluate", "m.syn", judgements, "--queries", documents, "--json", *option
    )
