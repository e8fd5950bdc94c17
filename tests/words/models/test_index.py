import json
import math
from pathlib import Path

import pytest

import syntagma
from syntagma import words
from tests.words import samples

DOCUMENTS = samples.generate_documents() | {"empty": "", "bill": "Invoice 20,481 for the ferries"}
TSV = samples.format_tsv(DOCUMENTS.items())
RELEASED_MODEL = Path(samples.__file__).with_name("index-version-1.syn")


@pytest.fixture
def index(cli, write):
    cli("learn", "index", write("a.tsv", TSV), "-o", "m.syn")
    return syntagma.load("m.syn")


def test_bm25_matches_formula():
    texts = {
        id_: text.replace("the", "").split() for id_, text in samples.generate_documents().items()
    }
    texts["long"] = ["cat"] * 3 + ["ship"] * 9
    mean_length, expected = sum(map(len, texts.values())) / len(texts), {}
    for term in ("cat", "ship", "cat"):
        matching = {id_: text for id_, text in texts.items() if term in text}
        idf = math.log(1 + (len(texts) - len(matching) + 0.5) / (len(matching) + 0.5))
        for id_, text in matching.items():
            saturation = text.count(term) / (
                text.count(term) + 1.5 * (0.25 + 0.75 * len(text) / mean_length)
            )
            expected[id_] = expected.get(id_, 0) + idf * saturation
    index = words.learn_index({id_: " ".join(text) for id_, text in texts.items()}, method="bm25")
    assert dict(index.nearest("cats and a ship, cat", top=99)) == pytest.approx(expected)


@pytest.mark.parametrize("method", ["hybrid", "expansion", "combined", "query-vector"])
def test_nearest_retrieves_related_documents_without_query_term(cli, write, method):
    cli("learn", "index", write("a.tsv", TSV), "-o", "m.syn", "--method", method)
    actual = [
        line.split("\t")[0] for line in cli("nearest", "m.syn", "cat", "--top", 15).splitlines()
    ]
    assert [int(id_[1:]) % 3 for id_ in actual] == [0] * 15
    assert any("cat" not in DOCUMENTS[id_] for id_ in actual)


def test_nearest_matches_numbers_and_extracts_snippets(cli, index):
    assert cli("nearest", "m.syn", "20481", "--top", 1).split("\t")[::2] == [
        "bill",
        DOCUMENTS["bill"] + "\n",
    ]
    index = words.learn_index(["oak " * 90 + "a tall\nelm " + "ash " * 90])
    assert index.snippet("elms", 0).startswith("…oak oak a tall elm ash")


@pytest.mark.parametrize(
    "texts", [["red fox"], ["red fox", "red fox"], ["red fox", "a", "blue hen"]]
)
def test_nearest_returns_only_matches_in_tiny_collections(texts):
    actual = words.learn_index(texts).nearest("fox")
    assert [texts[int(id_)] for id_, _ in actual] == [text for text in texts if "fox" in text]


def test_index_supports_swedish_and_chinese():
    assert words.learn_index(["bilarna", "huset"], language="Swedish").nearest("bil")[0][0] == "0"
    index = words.learn_index(["我在图书馆看书", "今天 天气 很 好"])
    assert [hits[0][0] for hits in index.nearest(["图书馆", "天气很好", "馆"])] == ["0", "1", "0"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("b.tsv", "My documents\n\nID\tText\n" + TSV.replace("\t\n", "\n\n")),
        ("b.csv", "text;id\n" + "".join(f'"{text}";{id_}\n' for id_, text in DOCUMENTS.items())),
        ("c.tsv", "My documents\t\n" + TSV),
        ("d.tsv", TSV.replace("\t", ";")),
        ("b.json", json.dumps([{"ID": i, "Body": t} for i, t in DOCUMENTS.items()], indent=1)),
        ("b.jsonl", "\n".join(json.dumps({"_id": i, "text": t}) for i, t in DOCUMENTS.items())),
    ],
)
def test_read_documents_accepts_other_formats(write, name, text):
    assert words.read_documents(write(name, text)) == DOCUMENTS


def test_remove_accepts_single_id_and_add_assigns_unused_ids():
    index = words.learn_index({1: "fox", 2: "hen", 12: "owl"})
    assert list(words.learn_index({}, update=index, remove="12").get_texts()) == ["1", "2"]
    assert list(index.remove(1).add(["elk"]).get_texts()) == ["2", "12", "13"]


def test_update_equals_fresh_index(cli, write, index, tmp_path):
    cli("learn", "index", "--update", "m.syn", "--remove", "bill", "-o", "less.syn")
    assert "bill" not in cli("nearest", "less.syn", "ferry")
    write("b.tsv", f"bill\t{DOCUMENTS['bill']}")
    cli("learn", "index", "b.tsv", "--update", "less.syn", "-o", "less.syn")
    assert Path("less.syn").read_bytes() == Path("m.syn").read_bytes()
    rebuilt = index.remove("bill").merge(words.learn_index(words.read_documents("b.tsv")))
    assert samples.save_to_bytes(rebuilt, tmp_path) == Path("m.syn").read_bytes()


def test_evaluate_computes_map_and_ndcg(cli, write):
    words.learn_index({"a": "fox fox", "b": "fox hen", "c": "fox hen hen"}, method="bm25").save(
        "m.syn"
    )
    write("queries", "q1\tfox\nq2\tzebra\nq3\then\n")
    write("grades", "q1 0 a 0\nq1 0 b 2\nq1 0 c 1\nq2 0 a 1\n")
    actual = json.loads(cli("evaluate", "m.syn", "grades", "--queries", "queries", "--json"))
    gain = (2 / math.log2(3) + 1 / 2) / (2 + 1 / math.log2(3))
    expected = {"map": (1 / 2 + 2 / 3) / 4, "ndcg@10": gain / 2, "queries": 2, "unjudged": 1}
    assert actual == pytest.approx(expected)
    rows = cli("nearest", "m.syn", "--queries", "queries", "--top", 1).splitlines()
    assert [row.split("\t")[:-1] for row in rows] == [["q1", "a"], ["q3", "c"]]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("learn index a.tsv a.tsv -o n.syn", "a.tsv, line 1: the id 'd0' is repeated"),
        ('nearest m.syn "cat', "does not close it"),
        ("nearest m.syn -- -cat", "only excludes"),
        ("nearest m.syn cat --query-vectors cut", "built with --vectors"),
        ("learn index --update m.syn --remove x -o n.syn", "no such document"),
        ("learn index ragged -o n.syn", "ragged, line 2"),
        ("learn index reviews.csv -o n.syn", "first column looks like text"),
        ("learn index cut -o n.syn", "cut, line 2"),
        ("nearest m.syn zebra", "no word of 'zebra'"),
        ("evaluate m.syn grades --queries a.tsv", "no relevant document is in the index"),
    ],
)
def test_index_commands_reject_invalid_input(cli, write, index, command, message):
    write("reviews.csv", "It was a fine film,5\nI left after an hour,1\n")
    write("ragged", "1\tone\nno tab here\n")
    write("cut", '{"id": 1, "text": "one"}\n{"id": 2, "te')
    write("grades", "d0 elsewhere\n")
    assert message in cli.error(*command.split())


def test_report_escapes_html():
    assert (
        "<b>" not in words.learn_index({"<b>": "<b> bold", "2": "plain"}).describe().render_html()
    )


def test_load_reads_format_version_1():
    index = syntagma.load(RELEASED_MODEL)
    assert index.get_texts() == samples.generate_documents(9)
    assert "cat" in index.snippet("cat", index.nearest("cat")[0][0])


def test_hybrid_reaches_expected_map_on_med(data):
    index = words.learn_index(words.read_documents(data / "words/med-docs.tsv.gz"))
    directory = data / "words"
    assert (
        index.evaluate(directory / "med-qrels.tsv", queries=directory / "med-queries.tsv")["map"]
        > 0.68
    )
