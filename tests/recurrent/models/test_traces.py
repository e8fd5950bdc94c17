from random import Random

import numpy as np
import pytest

from syntagma import recurrent


def test_generator_learns_language_and_machine():
    rng = Random(0)
    traces = [["open", *["read", "write"] * rng.choice([0, 1]), "close"] for _ in range(2000)]
    network = recurrent.learn(traces)
    assert np.exp(network.score([["open", "close"]])) == pytest.approx(0.5, abs=0.05)
    assert -1e3 < network.score([["open", "never"]])[0] < -5
    assert sum(trace in traces for trace in network.sample(count=300)) > 294
    assert network.predict([["open", "read"], ["open", "close"]]) == ["write", "<end>"]
    machine = network.extract()
    assert (machine.kind, machine.states, machine.transitions) == ("stochastic", 5, 5)
    assert machine.agreement > 0.95


def test_read_keeps_single_known_word(tmp_path):
    words = recurrent.stream(["coin", "push"] * 50, outputs=["open", "shut"] * 50)
    network = recurrent.learn(words, starts=1)
    (tmp_path / "x.txt").write_text("coin\n")
    (tmp_path / "y.txt").write_text("open\n")
    later = network.read(tmp_path / "x.txt", outputs=tmp_path / "y.txt")
    assert network.evaluate(later) == {"accuracy": 1, "symbols": 1, "unknown_symbols": 0}
