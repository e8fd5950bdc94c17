from random import Random

import numpy as np
import pytest

from syntagma import InputError, recurrent, words

GOOD, BAD = ["fine", "lovely", "enjoyed"], ["awful", "dull", "hated"]


def generate_reviews(count, seed=0):
    """Return texts, and how many of the three sentiment words in each are positive."""
    rng, texts, scores = Random(seed), [], []
    for _ in range(count):
        scores.append(rng.randrange(4))
        selected = rng.choices(GOOD, k=scores[-1]) + rng.choices(BAD, k=3 - scores[-1])
        texts.append(" ".join(rng.sample([*selected, "the", "film", "was"], 6)))
    return texts, scores


@pytest.mark.parametrize("mix", [False, True])
def test_document_network_classifies_and_regresses(mix):
    (texts, scores), (test_texts, expected) = generate_reviews(600), generate_reviews(100, seed=1)
    names = np.array(["bad", "bad", "good", "good"])
    classifier = recurrent.learn(texts, names[scores], kind="documents", mix=mix)
    assert classifier.evaluate(test_texts, names[expected])["accuracy"] > 0.95
    assert classifier.predict(["LOVELY, fine and new!"]) == ["good"]
    assert np.exp(classifier.score(["", ""], ["good", "bad"])).sum() == pytest.approx(1)
    regressor = recurrent.learn(texts, scores, kind="documents", mix=mix, scores=True)
    assert regressor.evaluate(test_texts, expected)["rmse"] < 0.5 * np.std(expected)
    four_classes = recurrent.learn(texts, scores, kind="documents", mix=mix)
    assert four_classes.predict(
        ["the film was fine lovely enjoyed", "hated the awful dull film"]
    ) == [3, 0]
    with pytest.raises(InputError, match="regressor"):
        regressor.score(test_texts)


def test_document_network_applies_stop_words_stems_and_vectors():
    texts, scores = generate_reviews(300)
    network = recurrent.learn(texts, scores, kind="documents", stop_words=True, stem=True)
    assert set(network.symbols) == {"fine", "love", "enjoy", "aw", "dull", "hate", "film"}
    space = words.learn(texts)
    initialised = recurrent.learn(texts, scores, kind="documents", vectors=space, rate=0, units=200)
    rows = initialised.weights.inputs[0, initialised.symbols.encode(space.words)]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    assert rows @ rows.T == pytest.approx(space.vectors @ space.vectors.T, abs=0.25)


def test_read_reports_missing_label_column(tmp_path):
    (tmp_path / "films.csv").write_text("text,stars\na fine film,5\na dull film,1\n")
    with pytest.raises(InputError, match=r"columns 'text', 'stars' .* name that one 'label'"):
        recurrent.read(tmp_path / "films.csv", kind="documents")


@pytest.mark.parametrize(
    ("labels", "class_count"),
    [
        ([0, 1, 2], 3),
        (["-1", "0", "1"], 3),
        (["1.0", "2.0", "5.0"], 3),
        ([200, 404, 500] * 2, 3),
        ([0.5, 1, 2], 0),
        ([1250, 990, 4100], 0),
    ],
)
def test_learn_treats_small_integers_as_class_ids(labels, class_count):
    network = recurrent.learn(["some words"] * len(labels), labels, kind="documents", updates=1)
    assert len(network.labels) == class_count


def test_documents_keep_given_tokens_and_blank_lines(tmp_path):
    documents = [["New York", "c++"], ["York", "c"]]
    network = recurrent.learn(iter(documents), ["x", "y"], kind="documents", updates=1)
    assert set(network.symbols) == {"new york", "c++", "york", "c"}
    assert network.predict(documents) == ["x", "y"]
    path = tmp_path / "queries.txt"
    path.write_text("york\n\nc\n")
    assert len(network.predict(network.read(path))) == len(network.score(network.read(path))) == 3
