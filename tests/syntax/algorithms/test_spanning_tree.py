from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from syntagma.syntax.algorithms.spanning_tree import find_best_arcs
from syntagma.syntax.algorithms.token_features import NONE


def is_acyclic(heads):
    nodes = np.arange(len(heads))
    for _ in heads:
        nodes = np.append(heads, NONE)[nodes]
    return (nodes == NONE).all()


@given(st.integers(1, 5), st.integers(0, 9999))
def test_best_arcs_match_exhaustive_search(word_count, seed):
    random = np.random.default_rng(seed)
    candidates = [[h for h in range(-1, word_count) if h != w] for w in range(word_count)]
    scores = random.integers(-9, 9, (word_count, word_count), np.int32)
    # Unlikely root arcs force nested cycles.
    scores[:, 0] -= 20
    heads, offsets = np.array(candidates, np.int32), np.arange(word_count + 1) * word_count
    arcs = find_best_arcs(np.array([0, word_count]), offsets, heads.ravel(), scores.ravel())
    rows = range(word_count)
    trees = (columns for columns in product(rows, repeat=word_count))
    totals = sorted(((scores[rows, tree].sum(), tree) for tree in trees), reverse=True)
    expected = next(total for total, tree in totals if is_acyclic(heads[rows, tree]))
    assert is_acyclic(heads.ravel()[arcs])
    assert scores.ravel()[arcs].sum() == expected
