import json
import random

import pytest
from scipy.stats import fisher_exact

from syntagma import automata
from tests.automata.logs import generate_sessions


def test_diff_p_value_is_corrected_fisher_test():
    first, second = (
        automata.learn([["a"]] * n + [["b"]] * (100 - n), chars=False) for n in (30, 60)
    )
    top = first.diff(second).ranking[0]
    # Each symbol is a unigram, two bigrams and a trigram.
    assert top.p_value == pytest.approx(8 * fisher_exact([[30, 70], [60, 40]]).pvalue)
    assert (str(top.pattern), top.first, top.second) == ("a", 0.3, 0.6)


def test_diff_finds_nothing_between_random_halves():
    sessions, rng, results = generate_sessions(300), random.Random(0), []
    for _ in range(20):
        rng.shuffle(sessions)
        results.append(bool(automata.learn(sessions[::2]).diff(automata.learn(sessions[1::2]))))
    assert sum(results) <= 1


def test_diff_finds_difference_that_depends_on_context():
    first, second = automata.learn(["a x b", "c x d"] * 40), automata.learn(["a x d", "c x b"] * 40)
    patterns = {str(entry.pattern) for entry in first.diff(second).ranking}
    assert patterns == {"a x b", "c x d", "a x d", "c x b"}


def test_diff_of_tiny_logs_gives_counterexample():
    assert automata.learn(["a b"]).diff(automata.learn(["a c"])).trace == ["a", "b"]


def test_diff_command_ranks_by_significance(cli, tmp_path):
    changed = generate_sessions(1000, seed=1, retry_probability=0.6)
    changed[:25] = [["open", "timeout"]] * 25
    automata.learn(generate_sessions(1000)).save(tmp_path / "a.syn")
    automata.learn(changed).save(tmp_path / "b.syn")
    records = list(map(json.loads, cli("diff", "a.syn", "b.syn", "--json").splitlines()))
    assert records[0]["pattern"] == "retry, 2 times or more"
    assert "timeout\t0.00%\t2.50%\tp=" in cli("diff", "a.syn", "b.syn")
    assert records == sorted(records, key=lambda record: record["p_value"])
    assert cli("diff", "a.syn", "a.syn") == "equivalent\n"
    assert cli.invoke("diff", "a.syn", "b.syn", "--exit-code").exit_code == 1
