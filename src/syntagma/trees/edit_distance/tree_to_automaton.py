"""The tree-to-automaton classifier of Rico-Juan's thesis.

A class's k-testable automaton accepts a tree if it contains the tree's (k-1)-root, k-forks and
(k-1)-subtrees. The distance to the automaton is the sum of the edit distances from each of these
fragments to the nearest one of its kind in the class.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.core.errors import InputError, format_count
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.results import ResultTable
from syntagma.core.symbols import Vocabulary
from syntagma.core.validation import check_range
from syntagma.model import ModelContents
from syntagma.report import Page, Table
from syntagma.trees.algorithms.kroots import (
    MAX_K,
    compute_heights,
    compute_k_root_ids,
    extract_k_roots,
)
from syntagma.trees.edit_distance.forest_pair import ForestPair
from syntagma.trees.edit_distance.instance_model import InstanceModel
from syntagma.trees.edit_distance.search import find_nearest_trees
from syntagma.trees.forest import Forest
from syntagma.trees.io.readers import TreesLike
from syntagma.trees.versions import restore_version

DEFAULT_K = 3


class _Fragments(NamedTuple):
    """One kind of fragment: the distinct ones, and each occurrence's fragment id and tree id."""

    unique: Forest
    fragment_ids: Int64Array
    tree_ids: Int64Array


def _extract_fragments(forest: Forest, k: int) -> list[_Fragments]:
    """Extract the (k-1)-roots, the k-forks and the (k-1)-subtrees."""

    def extract_at(nodes: Int64Array, levels: int) -> _Fragments:
        keys = compute_k_root_ids(forest, levels)[nodes]
        _, first_indices, fragment_ids = np.unique(keys, return_index=True, return_inverse=True)
        tree_ids = np.searchsorted(forest.offsets, nodes, side="right") - 1
        return _Fragments(
            extract_k_roots(forest, nodes[first_indices], levels), fragment_ids, tree_ids
        )

    is_fork = compute_heights(forest) >= k
    return [
        extract_at(forest.roots, k - 1),
        extract_at(np.flatnonzero(is_fork), k),
        extract_at(np.flatnonzero(~is_fork), k),
    ]


@dataclass(frozen=True, eq=False, repr=False)
class TreeToAutomaton(InstanceModel):
    k: int

    method = "tree-to-automaton"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("k", self.k, 2, MAX_K)
        if self.examples.classes is None:
            raise InputError(
                "this method needs trees with classes, from subdirectories or before a tab"
            )

    @property
    def classes(self) -> Vocabulary:
        assert self.examples.classes is not None
        return self.examples.classes.vocabulary

    @cached_property
    def _automata(self) -> list[list[Forest]]:
        """For each class, its distinct fragments of each kind."""
        assert self.examples.classes is not None
        codes, kinds = self.examples.classes.codes, _extract_fragments(self.examples, self.k)
        return [
            [
                kind.unique.select(np.unique(kind.fragment_ids[codes[kind.tree_ids] == code]))
                for kind in kinds
            ]
            for code in range(len(self.classes))
        ]

    def distances(self, trees: TreesLike) -> Float64Array:
        """Compute the distance from each tree to the automaton of each class.

        Parameters
        ----------
        trees : Forest or iterable of trees
            The trees, in any form that `as_forest` accepts.

        Returns
        -------
        ndarray of float
            A row for each tree, and a column for each of `classes`.
        """
        forest = self._as_forest(trees)
        totals = np.zeros((len(forest), len(self.classes)))
        kinds = _extract_fragments(forest, self.k)
        for total, automaton in zip(totals.T, self._automata, strict=True):
            for kind, known in zip(kinds, automaton, strict=True):
                occurrence_distances = self._compute_min_distances(kind.unique, known)[
                    kind.fragment_ids
                ]
                total += np.bincount(kind.tree_ids, occurrence_distances, minlength=len(forest))
        return totals

    def _compute_min_distances(self, fragments: Forest, known: Forest) -> Float64Array:
        """Return each fragment's distance to the nearest of `known`, or else its deletion cost."""
        forest_pair = ForestPair.from_forests(fragments, known, self.costs)
        if not len(known):
            return forest_pair.compute_rebuild_costs()[0]
        return find_nearest_trees(forest_pair, 1).distances[:, 0]

    def predict_rows(self, trees: TreesLike) -> ResultTable:
        forest = self._as_forest(trees)
        totals = self.distances(forest)
        labels = self.classes.decode(totals.argmin(axis=1).astype(np.int32))
        return ResultTable(label=labels, id=forest.names(), distance=totals.min(axis=1))

    def _get_merge_settings(self) -> dict[str, object]:
        return super()._get_merge_settings() | {"`k`": self.k}

    def store(self) -> ModelContents:
        settings, arrays = super().store()
        return settings | {"k": self.k}, arrays

    @classmethod
    def restore(cls, stored: ModelState) -> TreeToAutomaton:
        examples, costs = cls._restore_shared(stored)
        k = stored.get_setting("k", int)
        check_integrity(2 <= k <= MAX_K, "its k is out of range")
        check_integrity(examples.classes is not None, "its trees have no classes")
        return cls(examples, costs, k, reader_version=restore_version(stored))

    def summary(self) -> str:
        trees = format_count(len(self.examples), "tree")
        return f"tree-to-automaton classifier with k = {self.k}, from {trees}"

    def describe(self) -> Page:
        header = ["class", f"{self.k - 1}-roots", f"{self.k}-forks", f"{self.k - 1}-subtrees"]
        rows: list[list[str | int]] = [
            [str(name), *map(len, automaton)]
            for name, automaton in zip(self.classes, self._automata, strict=True)
        ]
        table = Table("Distinct fragments", header, rows)
        return self._build_page("Tree-to-automaton classifier", {"k": self.k}, table)
