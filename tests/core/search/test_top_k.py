import numpy as np
import pytest

from syntagma.core.search.top_k import select_candidates, select_top_k


@pytest.mark.parametrize("size", [0, 3, 100, 50_000])
@pytest.mark.parametrize("k", [1, 3, 500])
def test_select_top_k_matches_stable_sort(size, k):
    scores = np.random.default_rng(0).integers(size // 10 + 1, size=size)
    assert select_top_k(scores, k).tolist() == np.argsort(-scores, kind="stable")[:k].tolist()


def test_select_candidates_includes_scores_within_margin():
    assert select_candidates(np.array([1, 5, 3.5, 4, 3]), 2, margin=0.5).tolist() == [1, 2, 3]
