from hypothesis import given
from hypothesis import strategies as st

from syntagma import trees
from tests.trees.naive import TREES, get_height, get_k_root, list_subtrees


@given(st.lists(TREES, min_size=1, max_size=4), st.integers(1, 4))
def test_fragments_match_their_definitions(sample, k):
    all_subtrees = [subtree for tree in sample for subtree in list_subtrees(tree)]
    for function, expected in [
        (trees.k_roots, sample),
        (trees.k_forks, [tree for tree in all_subtrees if get_height(tree) >= k]),
        (trees.k_subtrees, [tree for tree in all_subtrees if get_height(tree) <= k]),
    ]:
        distinct = list(dict.fromkeys(get_k_root(tree, k) for tree in expected))
        assert function(sample, k) == trees.as_forest(distinct)
