from random import Random

import pytest

import syntagma
from syntagma import recurrent


def generate_sequences(symbols, count):
    rng = Random(0)
    return [rng.choices(symbols, k=rng.randrange(8, 14)) for _ in range(count)]


def test_estimate_on_traces_tells_a_rule_from_random_labels(tmp_path):
    traces = generate_sequences("abc", 200)
    network = recurrent.learn(traces, Random(1).choices("xy", k=200), starts=1, updates=1500)
    assert "no better than the majority baseline" in network.summary()
    network.save(tmp_path / "network.syn")
    assert syntagma.load(tmp_path / "network.syn").estimate == network.estimate
    estimate = recurrent.learn(traces, [trace[-1] for trace in traces], starts=1).estimate
    assert estimate.is_better
    assert estimate.value > 0.95


def test_estimate_on_a_stream_with_random_labels_is_no_better():
    rng = Random(0)
    stream = recurrent.stream(rng.choices("abc", k=400), outputs=rng.choices("xy", k=400))
    estimate = recurrent.learn(stream, starts=1, updates=1000).estimate
    assert estimate.value < 0.65
    assert not estimate.is_better


@pytest.mark.parametrize("mix", [True, False])
@pytest.mark.parametrize("scores", [True, False])
def test_estimate_on_documents_tells_a_rule_from_random_labels(scores, mix):
    documents = generate_sequences([f"word{index}" for index in range(40)], 300)
    labels = Random(1).choices([0, 1, 2], k=300)
    options = {"kind": "documents", "scores": scores, "mix": mix}
    texts = [" ".join(words) for words in documents]
    estimate = recurrent.learn(texts * 2, labels * 2, **options).estimate
    assert (estimate.metric, estimate.is_better) == ("rmse" if scores else "accuracy", False)
    marked = [f"topic{label} {text}" for label, text in zip(labels, texts, strict=True)]
    assert recurrent.learn(marked, labels, **options).estimate.is_better


def test_estimate_on_documents_allows_a_class_that_a_fold_lacks():
    texts = [f"common word{index}" for index in range(20)]
    network = recurrent.learn(texts, ["rare"] + ["usual"] * 19, kind="documents", updates=5)
    assert network.estimate.value == pytest.approx(0.95)
    assert not network.estimate.is_better
