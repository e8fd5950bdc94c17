from itertools import product

import numpy as np
import pytest

from syntagma import trees
from syntagma.trees.algorithms.grammar import Grammar, Query

SMOOTHINGS = ["siblings", "interpolation", "prior", "ppm"]


def list_expansions(label, max_arity):
    """A node over up to `max_arity` leaves. The label `?` stands for all unknown ones."""
    return [
        (label, *rest) for count in range(max_arity + 1) for rest in product("a?", repeat=count)
    ]


@pytest.fixture(scope="module")
def all_trees():
    """All trees of up to 8 nodes over a known label and an unknown one."""
    trees_by_size, forests_by_size = {}, {0: [()]}
    for size in range(1, 9):
        trees_by_size[size] = [(label, *row) for label in "a?" for row in forests_by_size[size - 1]]
        parts = (
            (trees_by_size[n], forests_by_size[size - n]) for n in range(1, size + 1) if size < 8
        )
        forests_by_size[size] = [(tree, *row) for pair in parts for tree, row in product(*pair)]
    return trees.as_forest([tree for size in trees_by_size for tree in trees_by_size[size]])


@pytest.mark.parametrize("method", SMOOTHINGS)
@pytest.mark.parametrize("k", [1, 2, 3, 4])
def test_tree_probabilities_sum_to_one(all_trees, method, k):
    # PPM escapes to wider nodes, so it needs more leaves to keep large trees as rare.
    sample = ["a"] * (1000 if method == "ppm" else 30) + ["a(a)", "a(a)", "a(a a)", "a(a(a))"]
    total = np.exp(trees.learn(sample, k=k, method=method).score(all_trees)).sum()
    assert 0.9995 < total <= 1


@pytest.mark.parametrize("method", SMOOTHINGS)
def test_rule_probabilities_sum_to_one_per_state(method):
    counts = trees.learn(["a(a(a) a)", "a(a)", "a(a(a a))", "a(a)", "a", "a(a(a))"], k=3).counts

    def sum_factors(k, candidates):
        forest = trees.as_forest(candidates)
        factors = Grammar.fit(counts, k, method).compute_factors(
            Query.from_forest(forest, counts, k), 0
        )
        return np.exp(factors.node_log_probs[forest.roots]).sum(), np.exp(
            sum(factors.root_log_probs)
        ).sum()

    wide = {label: list_expansions(label, 8) for label in "a?"}
    for parent, child in product("a?", repeat=2):
        assert sum_factors(2, wide[parent])[0] == pytest.approx(1, abs=1e-6)
        assert sum_factors(3, [(parent, tree) for tree in wide[child]])[0] == pytest.approx(
            1, abs=1e-6
        )
    pairs = [("a", *pair) for pair in product(list_expansions("a", 5), repeat=2)]
    assert sum_factors(3, pairs)[0] == pytest.approx(1, abs=1e-3)
    assert sum_factors(3, wide["a"] + wide["?"])[1] == pytest.approx(1, abs=1e-6)


def test_siblings_smoothing_uses_child_order():
    sample = ["s(a b c)", "s(b c d)", "s(c b a)", "s(d c b)"]
    model = trees.learn(sample, ["up", "up", "down", "down"], k=2)
    assert model.predict(["s(a b c d)", "s(d c b a)"]) == ["up", "down"]
