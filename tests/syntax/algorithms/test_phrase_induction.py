from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import xlogy

from syntagma import syntax
from syntagma.syntax.algorithms.exchange import Bigrams, cluster_words
from syntagma.syntax.algorithms.right_linear_grammar import STATE_COUNT, STOP, run_forward_backward
from syntagma.syntax.algorithms.rule_splitter import split_by_rules
from syntagma.syntax.demo import generate_treebank
from tests.syntax.samples import join_forms, to_chunked


def compute_likelihood(words, classes):
    pairs = np.zeros((3, 3))
    np.add.at(pairs, (classes[words], classes[np.roll(words, -1)]), 1)
    totals = pairs.sum(axis=1)
    return xlogy(pairs, pairs).sum() - 2 * xlogy(totals, totals).sum()


@pytest.mark.parametrize("seed", range(5))
def test_exchange_reaches_local_optimum(seed):
    random = np.random.default_rng(seed)
    words = np.append(np.arange(7), random.integers(7, size=60)).astype(np.int32)
    # With one spelling, the prior is the same for all classes.
    classes = cluster_words(Bigrams.from_sequence(words), np.zeros(7, np.int32), 3, random)
    for word, target in product(range(7), range(3)):
        moved = np.where(np.arange(7) == word, target, classes)
        assert compute_likelihood(words, moved) <= compute_likelihood(words, classes) + 1e-9


def test_forward_backward_matches_enumeration():
    rules = np.random.default_rng(0).random((2, STATE_COUNT, STATE_COUNT))
    symbols = np.array([0, 1, 1, 0, 1], np.int32)
    expected_counts, expected_posteriors = np.zeros_like(rules), np.zeros((5, STATE_COUNT))
    for inner in product(range(STATE_COUNT), repeat=3):
        path = (STOP, *inner, STOP)
        steps = [(symbols[index], *pair) for index, pair in enumerate(pairwise(path))]
        probability = np.prod([rules[step] for step in steps])
        expected_posteriors[range(5), path] += probability
        for step in steps:
            expected_counts[step] += probability
    counts, posteriors = np.zeros_like(rules), np.empty((5, STATE_COUNT))
    run_forward_backward(rules, symbols, counts, posteriors)
    total = expected_posteriors[0].sum()
    assert counts == pytest.approx(expected_counts / total)
    assert posteriors == pytest.approx(expected_posteriors / total)


def test_rule_splitter_learns_abbreviations():
    text = 'Dr. Lee\'s well-known wall fell. Dr. Bo said "No!" It cost 3.50, Dr. Li said.\n\nEnd'
    assert join_forms(split_by_rules(text)) == [
        "Dr. Lee's well-known wall fell .",
        'Dr. Bo said " No ! "',
        "It cost 3.50 , Dr. Li said .",
        "End",
    ]


def test_unsupervised_method_beats_cutting_everywhere_from_plain_text():
    model = syntax.learn(" ".join(join_forms(generate_treebank(400))), method="unsupervised")
    gold = to_chunked(generate_treebank(50, seed=1))
    baseline = syntax.learn(gold, method="sak", k=1000).evaluate(gold)
    metrics = model.evaluate(gold)
    assert metrics["segment_f1"] > baseline["segment_f1"] + 0.15
    assert "upos" not in metrics


@pytest.mark.parametrize("text", ["a", ".", "a b", "語語。語"])
def test_unsupervised_method_accepts_tiny_text(text):
    assert syntax.learn([text], method="unsupervised").phrases("a")["phrase"] == ["a"]


def test_split_by_rules_splits_lower_case_text():
    assert join_forms(split_by_rules("it rains .\nwe stay . do you ?")) == [
        "it rains .",
        "we stay .",
        "do you ?",
    ]
