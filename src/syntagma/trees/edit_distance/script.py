"""Edit scripts: from a mapping between two forests, and applied to a forest."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.preorder import NO_PARENT
from syntagma.core.symbols import Categorical
from syntagma.trees.edit_distance.banded import UNMAPPED
from syntagma.trees.edit_distance.cost_tables import CostTable
from syntagma.trees.edit_distance.dispatch import compute_optimal_mapping
from syntagma.trees.edit_distance.keyroots import Tree
from syntagma.trees.forest import Forest


class Edit(NamedTuple):
    """One edit operation. `node` indexes the old tree; `target` and `parent` the new one.

    Indices are in preorder, and a root's parent is -1. A deleted node is replaced by its children.
    An inserted node replaces the next `adopts` children of `parent`, which become its children.
    "annotate" is a change of a node's class or CoNLL-U fields, which are not part of the tree.
    """

    kind: Literal["rename", "delete", "insert", "annotate"]
    cost: float
    node: int | None = None
    old: str | None = None
    target: int | None = None
    new: str | None = None
    parent: int | None = None
    adopts: int | None = None


def map_forests(a: Tree, b: Tree, cost_table: CostTable | None) -> tuple[float, Int32Array]:
    """Compute an optimal mapping between two forests, under an artificial root each."""
    label = len(cost_table.delete) if cost_table else -1
    rooted_table = cost_table and _add_root_label(cost_table)
    distance, targets = compute_optimal_mapping(
        _add_root(a, label), _add_root(b, label), rooted_table
    )
    targets = np.maximum(targets[1:] - 1, UNMAPPED)
    if cost_table:
        nodes = np.flatnonzero(targets != UNMAPPED)
        old, new = a.labels[nodes], b.labels[targets[nodes]]
        rename = cost_table.get_rename_cost(old, new)
        # The kernels pair these at the cost of deleting one and inserting the other.
        is_replaced = (old != new) & (rename > cost_table.delete[old] + cost_table.insert[new])
        targets[nodes[is_replaced]] = UNMAPPED
    return distance, targets


def _add_root(forest: Tree, label: int) -> Tree:
    return Tree(
        np.insert(forest.labels, 0, label), np.insert(forest.sizes, 0, len(forest.sizes) + 1)
    )


def _add_root_label(cost_table: CostTable) -> CostTable:
    """Give the artificial root the maximum cost, so that the roots map to each other."""
    delete, insert = (
        np.append(costs, costs[costs < np.inf].max(initial=0)) for costs in cost_table[:2]
    )
    rows, columns = (np.append(indices, np.int32(0)) for indices in cost_table[3:])
    return CostTable(delete, insert, cost_table.rename, rows, columns)


def align_nodes(targets: Int32Array, b_size: int) -> Iterator[tuple[int, int]]:
    """Yield ``(node, target)`` for all nodes of both forests, with `UNMAPPED` for gaps."""
    next_target = 0
    for node, target in enumerate(targets.tolist()):
        if target != UNMAPPED:
            yield from ((UNMAPPED, inserted) for inserted in range(next_target, target))
            next_target = target + 1
        yield node, target
    yield from ((UNMAPPED, inserted) for inserted in range(next_target, b_size))


def generate_edits(
    a: Forest, b: Forest, a_labels: Int32Array, targets: Int32Array, cost_table: CostTable | None
) -> Iterator[Edit]:
    """Yield the edits of a mapping. `a_labels` uses the label codes of `b`."""
    old_labels, new_labels = a_labels.tolist(), b.labels.codes.tolist()
    adopts = _count_adopted(b, targets)
    for node, target in align_nodes(targets, len(b.sizes)):
        if target == UNMAPPED:
            cost = float(cost_table.delete[old_labels[node]]) if cost_table else 1
            yield Edit("delete", cost, node, a.label(node))
        elif node == UNMAPPED:
            cost = float(cost_table.insert[new_labels[target]]) if cost_table else 1
            parent = int(b.parents[target])
            yield Edit(
                "insert",
                cost,
                target=target,
                new=b.label(target),
                parent=parent,
                adopts=adopts[target],
            )
        elif (old := old_labels[node]) != (new := new_labels[target]):
            cost = float(cost_table.get_rename_cost(old, new)) if cost_table else 1
            yield Edit("rename", cost, node, a.label(node), target, b.label(target))


def _count_adopted(b: Forest, targets: Int32Array) -> dict[int, int]:
    """For each inserted node, count the mapped descendants that it adopts."""
    is_inserted = np.isin(np.arange(len(b.sizes)), targets, invert=True, kind="table")
    counts = dict.fromkeys(np.flatnonzero(is_inserted).tolist(), 0)
    for node in reversed(counts):
        counts[node] = sum(counts.get(child, 1) for child in b.iterate_children(node))
    return counts


def apply_edits(forest: Forest, script: Sequence[Edit]) -> Forest:
    labels, counts = forest.labels.tolist(), forest.child_counts.tolist()
    # In reverse preorder, so that a deleted node passes on the children that it inherited.
    changes = sorted(((edit.node, edit) for edit in script if edit.node is not None), reverse=True)
    for node, edit in changes:
        if not 0 <= node < len(labels) or labels[node] != edit.old:
            raise InputError(
                f"the script does not fit this tree: node {node} is not {quote_value(edit.old)}"
            )
        labels[node] = edit.new
        if edit.kind == "delete" and (parent := forest.parents[node]) != NO_PARENT:
            counts[parent] += counts[node] - 1
    retained = (
        (label, count) for label, count in zip(labels, counts, strict=True) if label is not None
    )
    nodes = _apply_insertions(retained, script)
    child_counts = np.array([count for _, count in nodes], np.int32)
    if (child_counts < 0).any():
        raise InputError(
            "the script does not fit this tree: a parent has too few children to adopt"
        )
    coded = Categorical.from_values([label for label, _ in nodes])
    return Forest.from_child_counts(
        coded, child_counts, format=forest.format, label_mode=forest.label_mode
    )


def _apply_insertions(
    retained: Iterator[tuple[str, int]], script: Iterable[Edit]
) -> list[tuple[str, int]]:
    nodes: list[tuple[str, int]] = []
    insertions = [
        (edit.target or 0, edit.parent or 0, edit.adopts or 0, str(edit.new))
        for edit in script
        if edit.kind == "insert"
    ]
    for target, parent, adopts, label in sorted(insertions):
        nodes += islice(retained, max(target - len(nodes), 0))
        if len(nodes) != target or parent >= target:
            raise InputError(f"the script does not fit this tree: it has no position {target}")
        if parent != NO_PARENT:
            nodes[parent] = nodes[parent][0], nodes[parent][1] + 1 - adopts
        nodes.append((label, adopts))
    return [*nodes, *retained]
