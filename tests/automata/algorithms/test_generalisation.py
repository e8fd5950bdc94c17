from random import Random

import pytest

import syntagma
from syntagma import automata


def generate_traces(count, seed=0):
    rng = Random(seed)
    return [rng.choices("ab", k=rng.randrange(10, 16)) for _ in range(count)]


@pytest.mark.parametrize("copy_count", [1, 3])
@pytest.mark.parametrize("classes", ["xy", "xyz"])
def test_estimate_of_random_labels_is_no_better_than_the_baseline(classes, copy_count):
    traces = sorted(set(map(tuple, generate_traces(150))))
    labels = Random(1).choices(classes, k=len(traces))
    machine = automata.learn(traces * copy_count, labels * copy_count, search=0)
    assert machine.evaluate(traces, labels)["accuracy"] == 1
    assert machine.estimate.baseline == pytest.approx(max(map(labels.count, classes)) / len(labels))
    assert "no better than the majority baseline" in machine.summary()
    reordered = automata.learn(traces[::-1] * copy_count, labels[::-1] * copy_count, search=0)
    assert reordered.estimate == machine.estimate


def test_estimate_of_random_outputs_is_no_better_than_the_baseline():
    rng = Random(2)
    traces = [[f"start{index}", *trace] for index, trace in enumerate(generate_traces(40))]
    outputs = [rng.choices("xy", k=len(trace)) for trace in traces]
    assert not automata.learn(traces, outputs=outputs).estimate.is_better


@pytest.mark.parametrize("noise", [0, 0.1])
def test_estimate_is_close_to_the_test_accuracy_and_is_stored(noise, tmp_path):
    rng = Random(3)
    training, test = generate_traces(1000), generate_traces(1000, seed=1)
    labels, expected = (
        [(trace.count("a") % 3 == 0) != (rng.random() < noise) for trace in traces]
        for traces in (training, test)
    )
    machine = automata.learn(training, labels, noise=noise)
    accuracy = machine.evaluate(test, expected)["accuracy"]
    assert machine.estimate.is_better
    assert machine.estimate.value == pytest.approx(accuracy, abs=0.04)
    machine.save(tmp_path / "machine.syn")
    assert syntagma.load(tmp_path / "machine.syn").summary() == machine.summary()
