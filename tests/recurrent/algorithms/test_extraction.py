from dataclasses import replace
from random import Random

import numpy as np
import pytest

from syntagma import InputError, automata, recurrent
from syntagma.recurrent.algorithms.weights import Weights
from tests.recurrent import languages


@pytest.mark.parametrize("method", ["dual", "elman", "lstm"])
@pytest.mark.parametrize(("name", "mealy", "moore"), [("no bbb", 4, 4), ("b to a", 3, 4)])
def test_extract_returns_minimal_machine(method, name, mealy, moore):
    network = recurrent.learn(languages.make_stream(name), method=method, starts=2)
    machine, other = network.extract(), languages.make_stream(name, seed=1)
    assert (machine.states, machine.agreement, machine.accuracy) == (mealy, 1, 1)
    assert machine.evaluate(other)["accuracy"] == network.evaluate(other)["accuracy"] == 1
    assert machine.certificate or method == "lstm"
    split, texts = network.extract(kind="moore"), languages.generate_strings(200)
    assert (split.states, bool(split.certificate)) == (moore, bool(machine.certificate))
    expected = [str(int(languages.ACCEPTS[name](text))) for text in texts]
    assert split.predict(list(map(list, texts))) == expected


def test_extract_saturation_matches_probes(parity):
    machine = parity.extract(method="saturation")
    assert not machine.diff(parity.extract())
    assert machine.groups >= machine.states == 2


def test_extract_fits_predictions_on_unlabelled_traces():
    symbols, labels = languages.generate_labelled_symbols("no bbb", 8000, weights=(0.65, 0.25, 0.1))
    network = recurrent.learn(recurrent.stream(symbols, outputs=labels))
    machine = network.extract(recurrent.stream(symbols, outputs=None))
    assert (machine.states, machine.agreement, machine.accuracy) == (4, 1, None)


def test_extract_tolerates_label_noise():
    symbols, labels = languages.generate_labelled_symbols("no bbb", 20_000)
    rng = Random(0)
    flipped = "".join("10"[int(label)] if rng.random() < 0.05 else label for label in labels)
    machine = recurrent.learn(recurrent.stream(symbols, outputs=flipped)).extract()
    assert machine.accuracy == pytest.approx(0.95, abs=0.01)
    assert machine.states == 4
    assert machine.evaluate(languages.make_stream("no bbb", seed=1))["accuracy"] == 1


@pytest.mark.parametrize(
    ("label", "kind"), [(languages.ACCEPTS["no bbb"], "dfa"), (lambda t: t[-1:] or "none", "moore")]
)
def test_extract_matches_state_merging(label, kind):
    texts = languages.generate_strings(1500)
    labels = list(map(label, texts))
    network = recurrent.learn(texts, labels, chars=True)
    machine = network.extract()
    assert machine.kind == kind
    assert machine.certificate
    assert not machine.diff(automata.learn(texts, labels, chars=True))
    assert network.predict(["", "abbba"]) == [label(""), label("abbba")]
    probabilities = [np.exp(network.score(["ab"], [each]))[0] for each in network.labels]
    assert sum(probabilities) == pytest.approx(1)
    assert np.exp(network.score(["ab"])) == pytest.approx(max(probabilities))


def test_extract_addition_in_mealy_and_moore_form():
    rng, carry, columns = Random(0), 0, []
    for _ in range(10_000):
        a, b = rng.choices(range(3), k=2)
        if rng.random() < 0.1:
            columns.append(("$", "$", carry))
            carry = 0
        else:
            carry, digit = divmod(a + b + carry, 3)
            columns.append((a, b, digit))
    first, second, sums = zip(*columns, strict=True)
    network = recurrent.learn(recurrent.stream(first, second, outputs=sums), starts=1)
    assert network.extract().predict([["2,2", "2,0", "$,$"]]) == [[1, 0, 1]]
    assert (network.extract().states, network.extract(kind="moore").states) == (2, 6)


def test_extract_rejects_unknown_labels(parity):
    with pytest.raises(InputError, match=r"the network's labels are .*, not 'odd'"):
        parity.extract(recurrent.stream("$ab", outputs=["odd"] * 3))


def test_extract_failure_suggests_state_merging(parity):
    chaotic = Weights.initialise("dual", 3, 30, 2, np.random.default_rng(0)).scale_hidden_weights(8)
    with pytest.raises(InputError, match=r"no machine was found.*learn automaton"):
        replace(parity, weights=chaotic).extract(max_states=20)
    assert "no machine was found" in str(replace(parity, weights=chaotic))
