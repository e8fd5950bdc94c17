"""Trimming the common prefix and suffix of two trees before comparing them.

Under unit costs, some optimal mapping pairs equal roots, equal first subtrees and equal last ones.
"""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.jit.kernels import kernel
from syntagma.trees.edit_distance.banded import UNMAPPED
from syntagma.trees.edit_distance.keyroots import Tree, mirror_tree


class CommonAffixes(NamedTuple):
    """The number of nodes that two trees have in common at the start and end of preorder."""

    prefix: int
    suffix: int

    def trim(self, tree: Tree) -> Tree:
        """Return the siblings between the affixes, rooted at the last node of the prefix."""
        if not self.prefix:
            return tree
        retained = slice(self.prefix - 1, len(tree.sizes) - self.suffix)
        sizes = tree.sizes[retained].copy()
        sizes[0] = len(sizes)
        return Tree(tree.labels[retained], sizes)

    def restore_mapping(self, targets: Int32Array, b_size: int) -> Int32Array:
        """Extend a mapping of the trimmed trees to the original trees."""
        if not self.prefix:
            return targets
        middle = np.where(targets[1:] > 0, targets[1:] + self.prefix - 1, UNMAPPED)
        parts = np.arange(self.prefix), middle, np.arange(b_size - self.suffix, b_size)
        return np.concatenate(parts, dtype=np.int32)


@kernel
def find_common_affixes(a: Tree, b: Tree) -> CommonAffixes:
    from_left = _find_equal_subtrees(a, b)
    from_right = _find_equal_subtrees(mirror_tree(a), mirror_tree(b))
    min_size = min(len(a.sizes), len(b.sizes))
    prefix, suffix, depth = 0, 0, 0
    while prefix + suffix < min_size and a.labels[prefix] == b.labels[prefix]:
        if a.sizes[prefix] + prefix + suffix < len(a.sizes) or b.sizes[
            prefix
        ] + prefix + suffix < len(b.sizes):
            break  # Several trees are left on one side.
        prefix, depth = prefix + 1, depth + 1
        while prefix + suffix < min_size and from_left[prefix]:
            prefix += from_left[prefix]
        while prefix + suffix < min_size and from_right[depth + suffix]:
            suffix += from_right[depth + suffix]
    return CommonAffixes(prefix, suffix)


@kernel
def _find_equal_subtrees(a: Tree, b: Tree) -> Int32Array:
    """For each preorder index, return the subtree size if both trees agree there, or 0."""
    sizes, run_length = np.zeros(min(len(a.sizes), len(b.sizes)), np.int32), 0
    for node in range(len(sizes) - 1, -1, -1):
        is_same = a.labels[node] == b.labels[node] and a.sizes[node] == b.sizes[node]
        run_length = run_length + 1 if is_same else 0
        sizes[node] = a.sizes[node] if run_length >= a.sizes[node] else 0
    return sizes
