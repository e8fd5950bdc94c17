"""The fragments that define a k-testable tree language (Knuutila 1993; Rico-Juan et al. 2000)."""

import numpy as np

from syntagma.core.arrays import Int64Array
from syntagma.trees.algorithms.kroots import compute_heights, compute_k_root_ids, extract_k_roots
from syntagma.trees.forest import Forest
from syntagma.trees.io.readers import TreesLike, as_forest


def k_roots(trees: TreesLike, k: int) -> Forest:
    """Extract the k-roots: the top `k` levels of each tree.

    Parameters
    ----------
    trees : Forest or iterable of trees
        The trees, in any form that `as_forest` accepts.
    k : int
        The number of levels, from 1 to 32.

    Returns
    -------
    Forest
        The distinct k-roots, in order of first occurrence.
    """
    forest = as_forest(trees)
    return _extract_distinct(forest, forest.roots, k)


def k_forks(trees: TreesLike, k: int) -> Forest:
    """Extract the k-forks: the top `k` levels of each subtree that has at least `k`.

    Parameters
    ----------
    trees : Forest or iterable of trees
        The trees, in any form that `as_forest` accepts.
    k : int
        The number of levels, from 1 to 32.

    Returns
    -------
    Forest
        The distinct k-forks, in order of first occurrence.
    """
    forest = as_forest(trees)
    return _extract_distinct(forest, np.flatnonzero(compute_heights(forest) >= k), k)


def k_subtrees(trees: TreesLike, k: int) -> Forest:
    """Extract the k-subtrees: the subtrees of at most `k` levels.

    Parameters
    ----------
    trees : Forest or iterable of trees
        The trees, in any form that `as_forest` accepts.
    k : int
        The maximum number of levels, from 1 to 32.

    Returns
    -------
    Forest
        The distinct k-subtrees, in order of first occurrence.
    """
    forest = as_forest(trees)
    return _extract_distinct(forest, np.flatnonzero(compute_heights(forest) <= k), k)


def _extract_distinct(forest: Forest, nodes: Int64Array, k: int) -> Forest:
    _, first_indices = np.unique(compute_k_root_ids(forest, k)[nodes], return_index=True)
    return extract_k_roots(forest, nodes[np.sort(first_indices)], k)
