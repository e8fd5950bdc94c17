import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma import trees
from tests.trees.naive import TREES, get_k_root, list_subtrees

SMOOTHINGS = ["siblings", "interpolation", "prior", "ppm"]
SAMPLES = st.lists(TREES, min_size=1, max_size=6)
RICO = ["b(a(a b) b(a b))", "b(a b)"]


def compute_naive_probability(sample, k, tree):
    nodes = [node for seen in sample for node in list_subtrees(seen)]
    rules, states = (Counter(get_k_root(node, depth) for node in nodes) for depth in (k, k - 1))
    root_probability = sum(
        get_k_root(seen, k - 1) == get_k_root(tree, k - 1) for seen in sample
    ) / len(sample)
    probabilities = (
        rules[get_k_root(node, k)] / (states[get_k_root(node, k - 1)] or 1)
        for node in list_subtrees(tree)
    )
    return root_probability * math.prod(probabilities)


def test_score_matches_thesis_example():
    for k, expected in [(3, [2 / 9, 2 / 3]), (2, [9 / 1024, 0.1875])]:
        scores = trees.learn(RICO, k=k, method="unsmoothed").score(RICO)
        assert np.exp(scores) == pytest.approx(expected)


@given(SAMPLES, st.integers(2, 4), SAMPLES)
def test_model_and_automaton_match_definition(sample, k, others):
    model, queries = trees.learn(sample, k=k, method="unsmoothed"), sample + others
    expected = [compute_naive_probability(sample, k, tree) for tree in queries]
    assert np.exp(model.score(queries)) == pytest.approx(expected, rel=1e-9, abs=0)
    assert np.exp(model.automaton().score(queries)) == pytest.approx(expected, rel=1e-9, abs=0)
    assert model.predict(queries) == [
        "accept" if probability else "reject" for probability in expected
    ]


@given(SAMPLES, SAMPLES, st.integers(1, 4), st.booleans())
def test_merge_equals_learning_at_once(tmp_path, first, second, k, labelled):
    def learn(sample, **options):
        return trees.learn(sample, list(map(len, sample)) if labelled else None, **options)

    second = [("A", *tree[1:]) for tree in second] + second
    model = learn(first, k=k)
    learn(first + second, k=k).save(tmp_path / "whole")
    for added in (learn(second, update=model), model.merge(learn(second, k=k))):
        added.save(tmp_path / "added")
        assert (tmp_path / "added").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.mark.parametrize("k", [2, 3])
def test_sample_frequencies_match_scores(k):
    model = trees.learn(RICO, k=k, method="unsmoothed")
    most_frequent = Counter(model.sample(count=20_000)).most_common(4)
    expected = np.exp(model.score([tree for tree, _ in most_frequent]))
    assert [count / 20_000 for _, count in most_frequent] == pytest.approx(expected, abs=0.012)


@pytest.mark.parametrize("k", [1, 2, 3, 4])
def test_score_rows_locates_least_likely_node(k):
    model = trees.learn(["s(p(n(a) n(b)) q(c))"] * 9, k=k)
    outliers = ["s(p(n(a) n(new)) q(c))", "s(p(n(a) n(b)) q(c c c))", "new(p(n(a) n(b)) q(c))"]
    assert model.score_rows(outliers)["least_likely"] == ["/s/p/n[2]/new", "/s/q", "/new"]


@pytest.mark.parametrize("k", [2, 3, 4])
def test_score_rows_locates_outlier_in_training_tree(k):
    sample = ["s(p(n(a) n(b)) q(c))"] * 30 + ["s(p(n(a) n(b b b)) q(c))"]
    assert trees.learn(sample, k=k).score_rows(sample[-1])["least_likely"] == ["/s/p/n[2]"]


@pytest.mark.parametrize("method", SMOOTHINGS)
def test_model_handles_deep_and_wide_trees(method):
    deep, wide = "a(" * 100_000 + "b" + ")" * 100_000, "a(" + "b c " * 50_000 + ")"
    for sample in ([deep, wide], ["a(b)"]):
        model = trees.learn(sample, k=3, method=method)
        scores = np.array(model.score_rows([deep, wide, wide.replace("c", "d")])["score"])
        assert ((scores < 0) & np.isfinite(scores)).all()
        assert len(model.sample(count=2)) == 2
