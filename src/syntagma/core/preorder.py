"""Conversions between array encodings of trees in preorder: parents, child counts and sizes."""

from collections.abc import Iterator

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.jit.kernels import kernel, tight_kernel

NO_PARENT = -1
_NO_NODE = -1


def iter_children(subtree_sizes: Int32Array, node: int) -> Iterator[int]:
    child, end = node + 1, node + int(subtree_sizes[node])
    while child < end:
        yield child
        child += int(subtree_sizes[child])


def compute_sizes_and_roots(child_counts: Int32Array) -> tuple[Int32Array, Int64Array]:
    """Return the subtree sizes and the roots; both are empty if a node's children are missing."""
    sizes, stack = np.ones(len(child_counts), np.int32), np.empty(len(child_counts), np.int64)
    root_count = _accumulate_sizes(child_counts, sizes, stack)
    return sizes if root_count else sizes[:0], stack[:root_count][::-1].copy()


@tight_kernel
def _accumulate_sizes(child_counts: Int32Array, sizes: Int32Array, stack: Int64Array) -> int:
    """In reverse preorder, `stack` holds the complete subtrees without a parent. Count the last."""
    stack_size = 0
    for node in range(len(child_counts) - 1, -1, -1):
        if child_counts[node] > stack_size:
            return 0
        for _ in range(child_counts[node]):
            stack_size -= 1
            sizes[node] += sizes[stack[stack_size]]
        stack[stack_size] = node
        stack_size += 1
    return stack_size


def compute_parents(subtree_sizes: Int32Array) -> Int32Array:
    parents = np.full(len(subtree_sizes), NO_PARENT, np.int32)
    _fill_parents(subtree_sizes, parents)
    return parents


@tight_kernel
def _fill_parents(subtree_sizes: Int32Array, parents: Int32Array) -> None:
    for node in range(len(subtree_sizes)):
        child = node + 1
        while child < node + subtree_sizes[node]:
            parents[child] = node
            child += subtree_sizes[child]


@kernel
def compute_preorder(parents: Int64Array, sibling_order: Int64Array) -> Int64Array:
    """Return the nodes reachable from the roots, in preorder; nodes on cycles are omitted.

    Roots and siblings are visited in their order in `sibling_order`, a permutation of the nodes.
    """
    # The roots are the children of NO_PARENT, which indexes the extra last element.
    first_child = np.full(len(parents) + 1, _NO_NODE)
    next_sibling = np.empty_like(parents)
    for node in sibling_order[::-1]:
        next_sibling[node] = first_child[parents[node]]
        first_child[parents[node]] = node

    order = np.empty_like(parents)
    visited_count = 0
    node = first_child[NO_PARENT]
    while node != _NO_NODE:
        order[visited_count] = node
        visited_count += 1
        successor = first_child[node]
        # After a leaf, ascend to the nearest node that has a next sibling.
        while successor == _NO_NODE and node != NO_PARENT:
            successor = next_sibling[node]
            node = parents[node]
        node = successor
    return order[:visited_count]


def count_children(parents: np.ndarray) -> Int32Array:
    return np.bincount(parents + 1, minlength=len(parents) + 1)[1:].astype(np.int32)
