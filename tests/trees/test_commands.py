import json
from pathlib import Path

import nltk
import pytest

import syntagma
from benchmarks.trees import read_inex
from syntagma import trees

TREEBANK = "(S (NP (N it)) (VP (V runs)))\n(S\n (NP (N she))\n (VP (V sees) (NP (N it))))\n"
LABELLED = "up\ts(a b(a b) c)\nup\ts(b c)\ndown\ts(c b(b a) a)\ndown\t<b>(c b)\n"
RELEASED = Path(__file__).with_name("version-1.syn")


def test_cli_learns_scores_and_exports_grammar(cli, write):
    cli("learn", "trees", write("a.ptb", TREEBANK), "-o", "m.syn")
    write("new.ptb", "(S (NP (N it))\n (VP (V flies)))")
    score, *location = cli("score", "m.syn", "new.ptb").split()
    assert float(score) == pytest.approx(syntagma.load("m.syn").score(trees.read("new.ptb"))[0])
    assert location == ["/S/VP/V/flies", "new.ptb", "2"]
    assert cli("predict", "m.syn", "new.ptb") == "reject\tnew.ptb\n"
    assert cli("predict", "m.syn", "-", stdin=cli("sample", "m.syn")).count("accept") == 10
    assert "S(NP VP)" in cli("show", "m.syn")
    cli("export", "m.syn", "-o", "g.pcfg")
    assert nltk.PCFG.fromstring(Path("g.pcfg").read_text()).start().symbol() == "S"


def test_show_counts_fragments_over_all_classes():
    model = trees.learn(["b(a(a b) b(a b))", "b(a b)"], ["x", "y"], k=3)
    tables = {block.title: getattr(block, "rows", None) for block in model.describe().blocks}
    assert tables["Most frequent 2-roots"] == [("b(a b)", 2)]
    assert tables["Most frequent rules (3-forks)"] == [
        ("b(a(a b) b(a b))", 1, pytest.approx(1 / 3))
    ]
    assert dict(tables["Most frequent 2-subtrees"]) == {"a": 3, "b": 3, "b(a b)": 2, "a(a b)": 1}


def test_sample_uses_requested_notation(cli):
    trees.learn("(a b)").save("m.syn")
    assert cli("sample", "m.syn", "--count", 1, "--notation", "braces") == "{a{b}}\n"


def test_cli_learns_and_evaluates_classifier(cli, write):
    cli("learn", "trees", write("a.tsv", LABELLED), "-o", "m.syn")
    assert cli("predict", "m.syn", "-", stdin="s(a b c)").startswith("up\t")
    assert json.loads(cli("evaluate", "m.syn", "a.tsv", "--json"))["accuracy"] == 1
    assert cli("sample", "m.syn", "--label", "up").count("up\t") == 10
    assert "'x' is no class" in cli.error("export", "m.syn", "-o", "g.pcfg", "--label", "x")
    cli("show", "m.syn", "-o", "m.html")
    assert "tell the classes apart" in Path("m.html").read_text()
    assert "&lt;b&gt;</text>" in Path("m.html").read_text()
    assert "<b>" not in Path("m.html").read_text()


def test_structure_model_omits_words_from_queries(cli, write):
    cli("learn", "trees", write("a.ptb", TREEBANK), "--labels", "structure", "-o", "m.syn")
    assert cli("predict", "m.syn", "-", stdin="(S (NP (N x)) (VP (V y)))").startswith("accept")
    assert cli("predict", "m.syn", "-", stdin=cli("sample", "m.syn")).count("accept") == 10
    assert "differ in --labels" in cli.error(
        "learn", "trees", "a.ptb", "--update", "m.syn", "-o", "n.syn"
    )


def test_update_and_merge_write_identical_files(cli, write):
    cli("learn", "trees", write("a", "a(b)"), "--k", 3, "--method", "ppm", "-o", "a.syn")
    cli("learn", "trees", "a", "--update", "a.syn", "-o", "updated.syn")
    cli("merge", "a.syn", "a.syn", "-o", "merged.syn")
    assert Path("updated.syn").read_bytes() == Path("merged.syn").read_bytes()
    cli("learn", "trees", "a", "--k", 2, "-o", "other.syn")
    assert "differ in --k" in cli.error("merge", "a.syn", "other.syn", "-o", "x.syn")
    cli("learn", "trees", write("b", "x\ta(b)"), "--k", 3, "-o", "other.syn")
    assert "with classes" in cli.error("merge", "a.syn", "other.syn", "-o", "x.syn")


def test_learn_reports_invalid_input(cli, write):
    assert "a, line 2, column 1" in cli.error("learn", "trees", write("a", "(a)\n(b"), "-o", "m")
    assert "from 1 to 32" in cli.error("learn", "trees", write("a", "(a)"), "--k", 0, "-o", "m")
    assert not Path("m").exists()


def test_load_reads_released_model():
    model, forest = syntagma.load(RELEASED), trees.parse(LABELLED)
    assert model.predict(forest) == ["up", "up", "down", "down"]
    assert model.score(forest) == pytest.approx(trees.learn(forest, k=3).score(forest))


def test_classifier_reaches_inex_accuracy(data):
    assert trees.learn(read_inex("train")).evaluate(read_inex("test"))["accuracy"] >= 0.965


def test_demo_reports_accuracy(cli):
    assert "names the right package for 9" in cli("demo", "trees")


def test_score_json_writes_null_for_zero_probability(cli):
    trees.learn("a(b)", method="unsmoothed").save("m.syn")
    assert json.loads(cli("score", "m.syn", "-", "--json", stdin="a(c)"))["score"] is None
