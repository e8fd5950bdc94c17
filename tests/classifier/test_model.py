import json
from pathlib import Path

import numpy as np
import pytest

import syntagma
from syntagma import InputError, classifier
from syntagma.estimators import TextClassifier

RNG = np.random.default_rng(0)
TOPICS = {
    "fruit": "pear apple ripe plum",
    "tool": "steel hammer saw nail",
    "pet": "cat dog fur paw",
}
LABELS = list(TOPICS) * 20
TEXTS = [" ".join(["the", *RNG.choice(TOPICS[label].split(), 4)]) for label in LABELS]
MULTILABEL_FILES = {
    "a.txt": "__label__fruit ripe pear\n__label__tool steel saw\n"
    "__label__fruit __label__tool peeler\n",
    "a.tsv": "fruit\tripe pear\ntool\tsteel saw\nfruit,tool\tpeeler\n",
    "a.csv": "text,label\nripe pear,['fruit']\nsteel saw,['tool']\npeeler,\"['fruit', 'tool']\"\n",
    "a.jsonl": '{"text": "ripe pear", "labels": ["fruit"]}\n'
    '{"text": "steel saw", "labels": ["tool"]}\n'
    '{"text": "peeler", "labels": ["tool", "fruit"]}\n',
}


@pytest.fixture(scope="module")
def model():
    return classifier.learn(TEXTS, LABELS)


def test_commands_predict_explain_and_evaluate(cli, write):
    write("a.tsv", "".join(map("{}\t{}\n".format, LABELS, TEXTS)))
    assert "classifier of 3 classes" in cli("learn", "classifier", "a.tsv", "-o", "m.syn")
    rows = cli("predict", "m.syn", "-", "--top", 2, "--explain", stdin="The PEARS\n\ndog\n")
    first, _, last = (row.split("\t") for row in rows.splitlines())
    assert (first[0], last[0], len(first)) == ("fruit", "pet", 5)
    assert first[4].startswith("pears +")
    assert json.loads(cli("evaluate", "m.syn", "a.tsv", "--json"))["accuracy"] == 1
    assert cli("score", "m.syn", "-", stdin="bird\tcat\n") == "-inf\n"
    cli("show", "m.syn", "-o", "m.html")
    assert "Confusion matrix" in Path("m.html").read_text()


@pytest.mark.parametrize("name", MULTILABEL_FILES)
def test_learn_reads_several_labels(write, name):
    corpus = classifier.read(write(name, MULTILABEL_FILES[name]))
    model = classifier.learn(corpus)
    assert list(map(sorted, model.predict(corpus))) == [["fruit"], ["tool"], ["fruit", "tool"]]
    assert model.evaluate(corpus)["f1"] == 1


def test_learn_splits_labels_only_if_they_combine():
    cities = ["Paris, France", "Lyon, France"]
    assert classifier.learn(["a", "b"], cities).predict(["a", "b"]) == cities
    assert len(classifier.learn(["a", "b"], cities, multilabel=True).classes) == 3
    assert len(classifier.learn([*"abc"], ["x", "y", "x,y"], multilabel=False).classes) == 3
    assert list(classifier.learn([*"abc"], ["x|y", "y|z", "x|z"]).classes) == [*"xyz"]


def test_probabilities_agree_with_predict_and_score(model):
    texts = ["a ripe hammer", "", "zebra"]
    probabilities = np.array(list(model.probabilities(texts).values()))
    assert probabilities.sum(axis=0) == pytest.approx(1)
    assert np.exp(model.score(texts)) == pytest.approx(probabilities.max(axis=0))
    assert model.predict(texts[:1], top=1)[0][0][1] == pytest.approx(probabilities[:, 0].max())
    assert model.predict([]) == []


def test_explain_accounts_for_whole_logit(model):
    [parts] = model.explain(["ripe pears plum pear"], top=99)
    with_text, without = model.linear_model.compute_logits(
        classifier.io.readers.encode_texts(["ripe pears plum pear", ""])
    )[:, 0]
    assert sum(value for _, value in parts) == pytest.approx(with_text - without, rel=1e-4)


def test_random_labels_give_uncertain_probabilities():
    texts = [" ".join(map(str, row)) for row in RNG.integers(300, size=(600, 8))]
    model = classifier.learn(texts[:500], RNG.integers(2, size=500))
    assert not model.estimate.is_better
    assert np.exp(model.score(texts[500:])).mean() < 0.6


def test_saved_file_is_independent_of_thread_count(model, tmp_path):
    model.save(tmp_path / "a.syn")
    with syntagma.use_threads(1):
        classifier.learn(TEXTS, LABELS).save(tmp_path / "b.syn")
    assert (tmp_path / "a.syn").read_bytes() == (tmp_path / "b.syn").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a", "b"],), "needs labels"),
        ((["a", "b"], ["x", "x"]), "all have 'x'"),
        ((["a", "b"], [["x"]]), "1 items for 2"),
        ((["", ""], ["x", "y"]), "no words"),
        ((["a", "b"], ["spam", "Spam"]), "differ only in case"),
    ],
)
def test_learn_rejects_invalid_data(arguments, message):
    with pytest.raises(InputError, match=message):
        classifier.learn(*arguments)


def test_estimator_takes_labels_or_indicator_matrix():
    assert TextClassifier().fit(TEXTS, LABELS).score(TEXTS, LABELS) == 1
    indicators = np.array([[label != "pet", label == "tool", False] for label in LABELS], int)
    assert np.array_equal(TextClassifier().fit(TEXTS, indicators).predict(TEXTS), indicators)


def test_load_reads_format_version_1():
    model = syntagma.load(Path(__file__).with_name("version-1.syn"))
    assert model.predict(["ripe pears", "a hammer"]) == ["fruit", "tool"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "xlsx", "parquet"])
def test_cli_selects_columns_and_remembers_them(cli, suffix):
    import pandas as pd

    def save_frame(frame, name):
        writers = {
            "csv": lambda: frame.to_csv(name, index=False),
            "tsv": lambda: frame.to_csv(name, index=False, sep="\t"),
            "jsonl": lambda: frame.to_json(name, orient="records", lines=True),
            "xlsx": lambda: frame.to_excel(name, index=False),
            "parquet": lambda: frame.to_parquet(name),
        }
        writers[suffix]()
        return name

    frame = pd.DataFrame({"Issue summary": TEXTS, "Team": LABELS, "Price ($)": 5, "class": "x"})
    path = save_frame(frame, f"a.{suffix}")
    learn = "learn", "classifier", path, "-o", "m.syn", "--text", "issue summary", "--label"
    assert "no column 'Group'" in cli.error(*learn, "Group")
    cli(*learn, "Team")
    assert "accuracy\t1\n" in cli("evaluate", "m.syn", path)
    unlabelled = save_frame(frame[["Price ($)", "Issue summary"]], f"b.{suffix}")
    assert syntagma.load("m.syn").predict(syntagma.load("m.syn").read(unlabelled)) == LABELS


def test_stored_column_name_in_plain_text_is_a_record(write):
    path = write("a.csv", "Summary,Team\nripe pear,fruit\nsteel saw,tool\n")
    model = classifier.learn(classifier.read(path, text="Summary", label="Team"))
    assert len(model.predict(model.read(write("b.txt", "a pear\nsummary\na saw\n")))) == 3


def test_cli_names_options_for_unknown_columns(cli, write):
    path = write("a.csv", "Summary,Team\nripe pear,fruit\nsteel saw,tool\n")
    assert "--text and --label" in cli.error("learn", "classifier", path, "-o", "m.syn")
