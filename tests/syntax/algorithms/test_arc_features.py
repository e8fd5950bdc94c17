import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from syntagma.core.symbols import SymbolSequences
from syntagma.syntax.algorithms.arc_features import ARC_POSITIONS, compute_arc_positions
from syntagma.syntax.algorithms.token_features import NONE, TokenFeatures
from tests.syntax.samples import sample_projective_tree


@given(st.integers(1, 12), st.integers(0, 999))
def test_arc_positions_contain_children_and_grandparent(size, seed):
    tree = sample_projective_tree(np.random.default_rng(seed), range(size))
    heads = np.array([tree[word] for word in range(size)], np.int32)
    for word, row in enumerate(
        compute_arc_positions(
            TokenFeatures.from_words(SymbolSequences.from_lists([["a"] * size])), heads
        )
    ):
        positions = dict(zip(ARC_POSITIONS, row.tolist(), strict=True))
        lefts = [child for child in range(word) if tree[child] == word]
        rights = [child for child in range(size - 1, word, -1) if tree[child] == word]
        assert [positions["l"], positions["l2"]] == [*lefts, NONE, NONE][:2]
        assert [positions["r"], positions["r2"]] == [*rights, NONE, NONE][:2]
        assert positions["grand"] == tree.get(tree[word], NONE)
