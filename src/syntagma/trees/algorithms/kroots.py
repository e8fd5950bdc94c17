"""Enumerating the k-roots of all nodes by hash-consing, one level at a time."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.core.ragged import compute_offsets
from syntagma.core.validation import check_range
from syntagma.trees.algorithms.rules import Rules
from syntagma.trees.forest import Forest

MAX_K = 32


def iterate_k_root_levels(
    forest: Forest, classes: Int32Array | None = None
) -> Iterator[tuple[Rules, Int32Array]]:
    """For k = 1, 2, ...: yield the distinct k-roots of all nodes, and each node's id in them.

    A k-root's state is its own (k-1)-root, and its parts are those of its children. A 1-root's
    state is the class of its tree, so classes have no ids in common, and its one part is its label.
    """
    classes = np.zeros(len(forest), np.int32) if classes is None else classes
    node_rules = Rules.from_pairs(classes.repeat(np.diff(forest.offsets)), forest.labels.codes)
    offsets = compute_offsets(forest.child_counts.astype(np.int64))
    children = np.empty(offsets[-1], np.int32)
    _list_children(forest.sizes, children)
    while True:
        distinct, rule_ids = node_rules.deduplicate()
        yield distinct, rule_ids
        node_rules = Rules(rule_ids, offsets, rule_ids[children])


def compute_k_root_ids(forest: Forest, k: int) -> Int32Array:
    """Return an id for each node, equal where the nodes' k-roots are equal."""
    check_range("k", k, 1, MAX_K)
    return next(islice(iterate_k_root_levels(forest), k - 1, None))[1]


def compute_heights(forest: Forest) -> Int32Array:
    """Return the number of levels in each node's subtree."""
    return _compute_heights(forest.parents)


def extract_k_roots(forest: Forest, nodes: Int64Array, k: int) -> Forest:
    """Return the k-root of each of `nodes` as a tree."""
    retained, child_counts = _truncate_subtrees(
        forest.sizes, forest.depths, forest.child_counts, nodes, k
    )
    labels = forest.labels.select(retained)
    return Forest.from_child_counts(labels, child_counts, format=forest.format)


@tight_kernel
def _list_children(sizes: Int32Array, children: Int32Array) -> None:
    child_count = 0
    for node in range(len(sizes)):
        child = node + 1
        while child < node + sizes[node]:
            children[child_count] = child
            child, child_count = child + sizes[child], child_count + 1


@kernel
def _compute_heights(parents: Int32Array) -> Int32Array:
    heights = np.ones(len(parents), np.int32)
    for node in range(len(parents) - 1, -1, -1):
        if parents[node] >= 0:
            heights[parents[node]] = max(heights[parents[node]], heights[node] + 1)
    return heights


@kernel
def _truncate_subtrees(
    sizes: Int32Array, depths: Int32Array, child_counts: Int32Array, roots: Int64Array, k: int
) -> tuple[Int64Array, Int32Array]:
    """List the nodes within `k` levels of each of `roots`, and their truncated arities."""
    retained, arities = [], []
    for root in roots:
        node = root
        while node < root + sizes[root]:
            is_last_level = depths[node] - depths[root] == k - 1
            retained.append(node)
            arities.append(0 if is_last_level else child_counts[node])
            node += sizes[node] if is_last_level else 1
    return np.array(retained, np.int64), np.array(arities, np.int32)
