from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import syntagma
from syntagma import InputError, automata
from tests.automata import naive

LABELLED_KINDS = ["dfa", "moore", "mealy"]
SESSIONS = ["open read close", "open close", "open read read close", "open write close"] * 50


@pytest.mark.parametrize("kind", LABELLED_KINDS)
@given(data=st.data())
def test_predict_matches_reference(kind, data):
    machine, words = data.draw(naive.machines(kind)), list(naive.enumerate_words("abz", 3))
    assert machine.predict(words) == [naive.predict_trace(machine, word) for word in words]


def test_dfa_diff_and_evaluate_match_by_label():
    traces, labels = [["a"] * length for length in range(6)], ["even", "odd"] * 3
    machine = automata.learn(traces, labels, accept="odd")
    assert not machine.diff(automata.learn(traces, labels, accept="even"))
    assert machine.diff(automata.learn(traces, labels[::-1], accept="even")).trace == []
    assert machine.evaluate(traces, map(str.upper, labels))["accuracy"] == 1
    with pytest.raises(InputError, match="the DFA has the labels"):
        machine.evaluate(traces, [0, 1] * 3)
    assert automata.learn(traces, ["no", "yes"] * 3).evaluate(traces, [0, 1] * 3)["accuracy"] == 1


def test_stochastic_automaton_excludes_anomalous_training_traces():
    lines = ["normal\topen close", "anomalous\tclose"] * 30
    assert automata.learn(lines, kind="stochastic").evaluate(lines)["f1"] == 1


def test_predict_detects_and_locates_anomalies():
    machine = automata.learn(SESSIONS)
    traces = ["open read close", "open read", "open delete close", "close open", ""]
    assert machine.predict(traces) == ["normal", *["anomalous"] * 4]
    assert set(machine.predict(traces, threshold=1000)) == {"normal"}
    rows = machine.score_rows(traces[1:3])
    assert (rows["position"], rows["least_likely"]) == ([3, 2], ["<end>", "delete"])
    assert np.isfinite(machine.score(traces)).all()
    metrics = machine.evaluate(traces, ["normal", "normal", "anomaly", "anomaly", "anomaly"])
    assert (metrics["precision"], metrics["recall"]) == (0.75, 1)


def test_load_reads_format_version_1():
    machine = syntagma.load(Path(__file__).with_name("version-1.syn"))
    assert machine.predict(["open read close", "open open"]) == ["normal", "anomalous"]
    assert machine.score(["open close"])[0] == pytest.approx(-1.4, abs=0.05)
    assert "open read [read] close" in str(machine)
