import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import spearmanr

import syntagma
from syntagma import words
from tests.words import samples

TEXT = "\n".join(samples.generate_lines())
PETS = set(samples.TOPICS["pets"].split())
RELEASED_MODEL = Path(samples.__file__).with_name("words-version-1.syn")


@pytest.fixture
def space(cli, write):
    cli("learn", "words", write("a.txt", TEXT), "-o", "m.syn", "--dimensions", 4)
    return syntagma.load("m.syn")


@pytest.mark.parametrize("method", ["ppmi", "ri", "ri-documents", "lsa", "hal"])
def test_nearest_returns_words_of_same_topic(cli, write, method):
    cli("learn", "words", write("a.txt", TEXT), "-o", "m.syn", "--method", method, "--stem")
    rows = [line.split("\t") for line in cli("nearest", "m.syn", "Cats", "--explain").splitlines()]
    assert {row[0] for row in rows[:3]} <= PETS | {"puppi", "paw", "feed", "stroke", "the"}
    assert all(row[2] for row in rows[:3])


def test_vector_handles_sums_and_unknown_words(space):
    total = space.vector("cat") - space.vector("dog") + space.vector("ship")
    for query in ("cat - dog + ship", "cat-dog+ship", "CAT -dog +ship"):
        assert space.vector(query) == pytest.approx(total / np.linalg.norm(total), abs=1e-6)
    assert not {"cat", "dog", "ship"} & dict(space.nearest("cat - dog + ship", top=99)).keys()
    assert space.similarity("kittens", "kitten") == pytest.approx(1)
    assert set(space.explain("cat", "dog")) <= PETS


@pytest.mark.parametrize("minus", [" \u2013 ", " \u2014 ", "\u2212", " \uff0d ", "- "])
def test_query_accepts_unicode_minus_variants(space, minus):
    assert space.nearest(f"cat{minus}ship") == space.nearest("cat - ship")


def test_nearest_accepts_query_batches(cli, write, space):
    output = cli("nearest", "m.syn", "--queries", write("q", "cat\nqqq\nship\n"), "--json")
    rows = [tuple(json.loads(line).values()) for line in output.splitlines()]
    assert rows == [(query, *hit) for query in ("cat", "ship") for hit in space.nearest(query)]
    assert space.nearest(["qqq", "cat"]) == [[], space.nearest("cat")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_learn_reads_directory_in_any_encoding(cli, write, space, encoding, tmp_path):
    (tmp_path / "texts").mkdir()
    write("texts/a.gz", gzip.compress(TEXT.title().replace("\n", "\r\n").encode(encoding)))
    write("texts/b.png", b"\x89PNG\0\0")
    options = ("--encoding", encoding) if encoding == "cp1252" else ()
    cli("learn", "words", "texts", "-o", "n.syn", "--dimensions", 4, *options)
    assert Path("n.syn").read_bytes() == Path("m.syn").read_bytes()
    assert "is an input" in cli.error("learn", "words", "texts", "-o", "texts/a.gz")


def test_evaluate_scores_all_test_set_kinds(cli, write, space):
    pairs = [("cat", "dog", 9), ("cat", "ship", 2), ("boat", "ship", 9), ("fur", "mast", 1.5)]
    expected = spearmanr([space.similarity(a, b) for a, b, _ in pairs], [p[2] for p in pairs])[0]
    metrics = {"spearman": pytest.approx(expected), "coverage": 0.8, "covered": 4, "items": 5}
    assert space.evaluate([*pairs, ("cat", "qqq", 1)]) == metrics
    rows = samples.format_tsv([("Word 1", "Word 2", "Mean"), *pairs, ("CAT", "qqq", 1)])
    write("pairs.csv", rows.replace("\t", ";").replace(".", ","))
    write("tagged", samples.format_tsv((a, b, "N", score, 0.5) for a, b, score in pairs))
    assert space.evaluate("tagged")["spearman"] == metrics["spearman"]
    write("choices", "cat dog ship mast piano\ncat dog dog mast piano\n")
    answer = space.nearest("ship - cat + dog")[0][0]
    write("analogies", f": section\ncat ship dog {answer}\ncat ship dog fur\n")
    actual = json.loads(cli("evaluate", "m.syn", "pairs.csv", "choices", "analogies", "--json"))
    assert {name: actual[f"pairs_{name}"] for name in metrics} == metrics
    assert actual["choices_accuracy"] == actual["analogies_accuracy"] == 0.5


def test_export_writes_word2vec_formats(cli, space):
    cli("export", "m.syn", "-o", "m.vec")
    cli("export", "m.syn", "-o", "m.bin")
    header, *rows = Path("m.vec").read_text(encoding="utf-8").splitlines()
    assert (header, [row.split()[0] for row in rows]) == ("31 4", list(space.words))
    assert np.array([row.split()[1:] for row in rows], float) == pytest.approx(
        space.vectors, abs=1e-6
    )
    assert Path("m.bin").read_bytes().startswith(b"31 4\nthe %b\n" % space.vectors[0].tobytes())
    cli("export", "m.syn", "-o", "m.vec.gz")
    assert gzip.decompress(Path("m.vec.gz").read_bytes()) == Path("m.vec").read_bytes()


def test_vectors_only_model_rejects_merge_and_explain(cli, space):
    cli("learn", "words", "a.txt", "-o", "v.syn", "--dimensions", 4, "--vectors-only")
    assert cli("nearest", "v.syn", "cat") == cli("nearest", "m.syn", "cat")
    assert "vectors only" in cli.error("merge", "m.syn", "v.syn", "-o", "n.syn")
    assert "vectors only" in cli.error("nearest", "v.syn", "cat", "--explain")


def test_learn_reduces_dimensions_for_small_corpus():
    space = words.learn(["a b c", "a d c", "e f"], min_count=1)
    assert space.vectors.shape[1] < 7
    assert space.similarity("b", "d") == pytest.approx(1)
    assert "<svg" in space.describe().render_html()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("learn words empty -o n.syn", "too small"),
        ("learn words line -o n.syn --method lsa", "only one"),
        ("learn words a.txt -o n.syn --update m.syn --window 2", "differ in --window"),
        ("learn words a.txt -o n.syn --method lsa --window 2", "--window does not apply"),
        ("learn words a.txt -o n.syn --dimensions 0", "dimensions must be"),
        ("learn words a.txt -o n.syn --language elvish", "no language"),
        ("learn words m.syn -o n.syn", "binary"),
        ("nearest m.syn qqq", "'qqq' is unknown"),
        ("nearest m.syn 12", "has no words"),
        ("nearest m.syn", "either a query or"),
        ("nearest m.syn cat --top 0", "1 or more"),
        ("evaluate m.syn mixed", "mixed, line 3"),
    ],
)
def test_space_commands_reject_invalid_input(cli, write, space, command, message):
    write("empty", "")
    write("line", TEXT.replace("\n", " "))
    write("mixed", "cat dog 1\ncat fur 2\ncat dog\n")
    assert message in cli.error(*command.split())
    assert not Path("n.syn").exists()


def test_evaluate_requires_data(cli, space):
    assert "Missing argument" in cli.error("evaluate", "m.syn", status=2)


def test_load_reads_format_version_1():
    space = syntagma.load(RELEASED_MODEL)
    assert {word for word, _ in space.nearest("cat", top=3)} <= PETS
    assert (space.counts() != words.learn(samples.generate_lines(60)).counts()).nnz == 0
