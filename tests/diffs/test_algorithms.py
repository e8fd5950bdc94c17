from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import LCSseq

from syntagma import diffs
from syntagma.diffs.algorithms import subsequence
from syntagma.diffs.algorithms.top_down import count_retained_nodes
from syntagma.diffs.nodes import Node, Source

ITEMS = st.lists(st.integers(0, 4), max_size=30)
LABELS = st.sampled_from("ab")
TREES = st.recursive(
    st.tuples(LABELS),
    lambda trees: st.builds(
        lambda label, rest: (label, *rest), LABELS, st.lists(trees, max_size=3)
    ),
    max_leaves=8,
)


def count_nodes(forest):
    return sum(1 + count_nodes(tree[1:]) for tree in forest)


@cache
def compute_top_down_distance(a, b):
    if not a or not b:
        return count_nodes(a + b)
    root_cost = 2 * (a[0][0] != b[0][0]) + compute_top_down_distance(a[0][1:], b[0][1:])
    return min(
        count_nodes(a[:1]) + compute_top_down_distance(a[1:], b),
        count_nodes(b[:1]) + compute_top_down_distance(a, b[1:]),
        root_cost + compute_top_down_distance(a[1:], b[1:]),
    )


def build_node(tree):
    return Node(Source(""), "node", tree[0], 0, 0, list(map(build_node, tree[1:])))


@given(TREES, TREES)
def test_retained_nodes_give_top_down_distance(a, b):
    retained_count = count_retained_nodes(build_node(a), build_node(b))
    assert count_nodes((a, b)) - 2 * retained_count == compute_top_down_distance((a,), (b,))


@pytest.mark.parametrize(
    "limits",
    [{}, {"_MAX_MATCHES_PER_ITEM": 0}, {"_MAX_MATCHES_PER_ITEM": 0, "_MAX_CELL_COUNT": 0}],
)
@given(old=ITEMS, new=ITEMS)
def test_common_subsequence_is_valid_and_longest(monkeypatch, limits, old, new):
    for name, value in limits.items():
        monkeypatch.setattr(subsequence, name, value)
    pairs = subsequence.find_common_subsequence(old, new)
    assert all(old[i] == new[j] for i, j in pairs)
    assert all(list(indices) == sorted(set(indices)) for indices in zip(*pairs, strict=True))
    if "_MAX_CELL_COUNT" not in limits:
        assert len(pairs) == LCSseq.similarity(old, new)


@given(ITEMS, st.randoms())
def test_reordered_array_takes_fewest_moves(old, rng):
    new = rng.sample(old, len(old))
    expected = ["move"] * (len(old) - LCSseq.similarity(old, new))
    difference = diffs.compare(old, new)
    assert [change.kind for change in difference.changes] == expected
    assert [operation["op"] for operation in difference.to_patch()] == expected
