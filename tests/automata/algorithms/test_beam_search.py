import random

import pytest

from benchmarks._problems import generate_abbadingo_problem
from syntagma import automata


def measure_accuracy(problem, **options):
    machine = automata.learn(problem.strings, problem.labels, **options)
    return machine.evaluate(problem.test_strings, problem.test_labels)["accuracy"]


def test_search_solves_problem_that_greedy_merging_fails():
    problem = generate_abbadingo_problem(64, 2499, seed=1009)
    assert measure_accuracy(problem, search=0) < 0.9
    assert measure_accuracy(problem) >= 0.99


@pytest.mark.parametrize("seed", range(6))
def test_search_finds_minimal_dfa_from_small_sample(seed):
    rng = random.Random(seed)
    words = [f"{rng.randrange(1, 2 ** rng.randint(2, 10)):b}"[1:] for _ in range(25)]
    labels = [word.count("0") % 2 == word.count("1") % 2 == 0 for word in words]
    assert automata.learn(words, labels, chars=True).states <= 4


def test_search_tolerates_label_noise():
    assert (
        measure_accuracy(generate_abbadingo_problem(32, 5000, seed=1000, noise=0.05), noise=True)
        >= 0.99
    )
