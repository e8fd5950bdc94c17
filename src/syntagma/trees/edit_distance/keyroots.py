"""Keyroots (Zhang and Shasha 1989) and mirror images of a tree in preorder.

In preorder, a keyroot is an internal node that is not a last child: the mirror image of the
paper's postorder definition.
"""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.jit.kernels import kernel, tight_kernel


class Tree(NamedTuple):
    """Each node's label and the size of its subtree, in preorder."""

    labels: Int32Array
    sizes: Int32Array


@kernel
def compute_mirror_ranks(sizes: Int32Array) -> Int32Array:
    """Return each node's index in the preorder of the tree's mirror image."""
    ranks = np.empty(len(sizes), np.int32)
    ranks[0] = 0
    for node in range(len(sizes)):
        child, end = node + 1, node + sizes[node]
        while child < end:
            next_sibling = child + sizes[child]
            ranks[child] = ranks[node] + 1 + end - next_sibling
            child = next_sibling
    return ranks


@kernel
def mirror_tree(tree: Tree) -> Tree:
    image = Tree(np.empty_like(tree.labels), np.empty_like(tree.sizes))
    for node, rank in enumerate(compute_mirror_ranks(tree.sizes)):
        image.labels[rank], image.sizes[rank] = tree.labels[node], tree.sizes[node]
    return image


@kernel
def find_keyroots(sizes: Int32Array) -> Int32Array:
    """Return the keyroots in reverse preorder. Each has one forest table."""
    is_end_seen = np.zeros(len(sizes) + 1, np.bool_)
    roots, first = np.empty(len(sizes), np.int32), len(sizes)
    for node in range(len(sizes)):
        end = node + sizes[node]
        roots[first - 1] = node
        # Branchless: the entry is overwritten unless the node is a keyroot.
        first -= (sizes[node] > 1) & ~is_end_seen[end]
        is_end_seen[end] = True
    return roots[first:]


@tight_kernel
def count_table_rows(sizes: Int32Array) -> tuple[int, int]:
    """Count the rows in all keyroot tables, for the tree and for its mirror image."""
    total_rows, last_child_rows, first_child_rows = 0, 0, 0
    for node in range(len(sizes)):
        child, end = node + 1, node + sizes[node]
        total_rows += sizes[node] - 1
        if child < end:
            first_child_rows += sizes[child] - 1
            while child + sizes[child] < end:
                child += sizes[child]
            last_child_rows += sizes[child] - 1
    return total_rows - last_child_rows, total_rows - first_child_rows


@kernel
def compute_keyroot_depths(sizes: Int32Array) -> Int32Array:
    """Count the keyroots among each node's proper ancestors."""
    depths, is_end_seen = np.empty(len(sizes), np.int32), np.zeros(len(sizes) + 1, np.bool_)
    depth = 0
    for node in range(len(sizes)):
        depths[node] = depth = depth - is_end_seen[node]
        end = node + sizes[node]
        is_keyroot = (sizes[node] > 1) & ~is_end_seen[end]
        is_end_seen[end] |= is_keyroot
        depth += is_keyroot
    return depths


@kernel
def assign_row_slots(sizes: Int32Array) -> tuple[Int32Array, int]:
    """Assign each node a buffer slot for its table row. Also return the slot count.

    Rows are filled in reverse preorder, and each is live until the previous sibling is done, so
    siblings alternate between two slots and their descendants use higher ones. Slot 0 is reserved.
    """
    slots, first_free_slots = np.zeros(len(sizes) + 1, np.int32), np.ones(len(sizes) + 1, np.int32)
    slot_count = 1
    for node in range(-1, len(sizes)):
        child, end = node + 1, node + sizes[node] if node >= 0 else len(sizes)
        parity = slots[node] & 1
        while child < end:
            next_sibling = child + sizes[child]
            slots[child] = first_free_slots[node] + parity
            first_free_slots[child] = first_free_slots[node] + 2 * (next_sibling < end)
            slot_count = max(slot_count, slots[child] + 1)
            child, parity = next_sibling, 1 - parity
    return slots, slot_count
