import json
from pathlib import Path

import numpy as np
import pytest

import syntagma
from syntagma import InputError, ngrams

PROSE = 'He said "hello there" and left\nA 5" nail/"screw\n\n"a\n'
LABELLED = "en\tthe cat sat\nen\tthe dog sat\nes\tel gato\nes\tel perro\n"
RELEASED_MODEL = Path(__file__).with_name("version-1.syn")


def test_learn_splits_prose_at_white_space_only(cli, write):
    cli("learn", "ngram", write("a.txt", PROSE), "-o", "m.syn")
    lists = [line.split() for line in PROSE.splitlines()]
    rows = [line.split("\t") for line in cli("score", "m.syn", "a.txt").splitlines()]
    assert [float(row[0]) for row in rows] == pytest.approx(
        ngrams.learn(filter(None, lists)).score(lists)
    )


def test_tokenisation_matches_str_split():
    lines = ["a\x12b\x0bc\x1fd", "", "a\u00a0b\nc", " "]
    lists = [line.split() for line in lines]
    for sequences in (lines, lines[:2] + lists[2:]):
        assert ngrams.learn(sequences).format_arpa() == ngrams.learn(lists).format_arpa()


def test_score_rows_reports_least_likely_symbol():
    model = ngrams.learn(["open read close"] * 20)
    rows = model.score_rows(["open crash read close", "open read"])
    assert (rows["position"], rows["least_likely"]) == ([2, 3], ["crash", "</s>"])


def test_character_classifier_supports_all_commands(cli, write):
    cli("learn", "ngram", write("a.tsv", LABELLED), "--chars", "-o", "m.syn")
    predictions = cli("predict", "m.syn", "-", stdin="the hat\nel pato\n").splitlines()
    assert [prediction.split("\t")[0] for prediction in predictions] == ["en", "es"]
    metrics = json.loads(cli("evaluate", "m.syn", "--json", "-", stdin="en\tcat\nfr\tgato\n"))
    assert (metrics["accuracy"], metrics["symbols"]) == (0.5, 9)
    assert metrics["perplexity"] == pytest.approx(2 ** metrics["bits_per_symbol"])
    assert "tell the classes apart" in cli("show", "m.syn")
    cli("show", "m.syn", "-o", "m.html")
    assert ">6-grams</text>" in Path("m.html").read_text()
    assert "choose a class" in cli.error("export", "m.syn", "-o", "m.arpa")
    cli("export", "m.syn", "-o", "m.arpa", "--label", "es")
    assert "\tl <U+0020> g" in Path("m.arpa").read_text()
    assert cli("sample", "m.syn", "--label", "es", "--count", 3).count("es\t") == 3


def test_predict_counts_trailing_space(cli):
    model = ngrams.learn(["a b"] * 3, chars=True)
    assert model.predict(["a", "a ", "a \n"]) == [" ", "b", "b"]
    model.save("m.syn")
    assert cli("predict", "m.syn", "-", stdin="a \n").startswith("b\t")


def test_update_and_merge_preserve_settings(cli, write):
    options = "--chars", "--order", 2, "--method", "katz"
    cli("learn", "ngram", write("a", "abab\n"), "-o", "a.syn", *options)
    cli("learn", "ngram", write("b", "bca\n"), "-o", "b.syn", *options)
    cli("learn", "ngram", "a", "b", "-o", "whole.syn", *options)
    cli("merge", "a.syn", "b.syn", "-o", "merged.syn")
    cli("learn", "ngram", "b", "--update", "a.syn", "-o", "a.syn")
    assert len({Path(name).read_bytes() for name in ("whole.syn", "merged.syn", "a.syn")}) == 1
    cli("learn", "ngram", "b", "-o", "tokens.syn")
    assert "differ in --order" in cli.error("merge", "a.syn", "tokens.syn", "-o", "x.syn")


def test_sample_output_round_trips(cli, write):
    model = ngrams.learn([["open file", 'a"b'], ["open file"], []])
    model.save("m.syn")
    printed = write("samples", cli("sample", "m.syn", "--count", 30))
    assert list(model.score(ngrams.read(printed))) == list(model.score(model.sample(count=30)))


def test_arpa_export_escapes_literal_markers():
    text = ngrams.learn(["<s> <unk> </s>"], order=1).format_arpa()
    words = [line.split("\t")[1] for line in text.splitlines() if "\t" in line]
    assert words == ["<s>", "</s>", "<U+003C>/s>", "<U+003C>s>", "<unk>"]


def test_score_is_independent_of_thread_count():
    lines = np.random.default_rng(0).integers(9, size=(9000, 9)).tolist()
    model = ngrams.learn(lines)
    with syntagma.use_threads(1):
        single_threaded = model.score(lines)
    with syntagma.use_threads(3):
        assert np.array_equal(model.score(lines), single_threaded)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (" \n", [], "is empty"),
        ("x\ta\nb c\n", [], "line 2"),
        ("label,text\nx,a\nThe end\n", [], "line 3: the label 'The end' has only empty"),
        ('"a b\n', ["--quotes"], "line 1: a quote"),
        ("a", ["--order", 0], "from 1 to 32"),
        pytest.param("".join(f"{n}\ta b\n" for n in range(5001)), [], "5,001 classes", id="ids"),
    ],
)
def test_learn_command_rejects_invalid_input(cli, write, text, options, message):
    assert message in cli.error("learn", "ngram", write("a", text), "-o", "m.syn", *options)
    assert not Path("m.syn").exists()


def test_learn_rejects_invalid_arguments():
    with pytest.raises(InputError, match="1 for 2"):
        ngrams.learn(["a", "b"], ["x"])
    with pytest.raises(InputError, match="kneser-ney, katz"):
        ngrams.learn(["a"], method="other")
    for verb in (ngrams.learn, ngrams.learn(".").score):
        with pytest.raises(InputError, match="is a file"):
            verb(__file__)
    with pytest.raises(InputError, match="no sequences"):
        ngrams.learn([])


def test_load_reads_format_version_1():
    model = syntagma.load(RELEASED_MODEL)
    assert model.predict(["the cat", "el gato"]) == ["en", "es"]
    lines, labels = ["the cat sat", "the dog sat", "el gato", "el perro"], ["en", "en", "es", "es"]
    assert model.score(lines) == pytest.approx(ngrams.learn(lines, labels).score(lines))


def test_demo_reports_accuracy(cli):
    assert "the accuracy is 9" in cli("demo", "ngram")
