import numpy as np
import pytest

from syntagma.core.preorder import (
    compute_parents,
    compute_preorder,
    compute_sizes_and_roots,
    count_children,
)


@pytest.mark.parametrize("seed", range(20))
def test_preorder_matches_recursive_traversal_and_omits_cycles(seed):
    rng = np.random.default_rng(seed)
    parents, sibling_order = rng.integers(-1, seed, seed), rng.permutation(seed)

    def iter_descendants(parent):
        for node in sibling_order[parents[sibling_order] == parent]:
            yield node
            yield from iter_descendants(node)

    order = compute_preorder(parents, sibling_order)
    assert order.tolist() == list(iter_descendants(-1))
    sizes, _ = compute_sizes_and_roots(count_children(parents)[order])
    assert np.append(order, -1)[compute_parents(sizes)].tolist() == parents[order].tolist()
