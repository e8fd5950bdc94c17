"""A sequence of labelled ordered trees, stored as flat arrays in preorder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, Int64Array
from syntagma.core.errors import InputError, format_count, quote_value
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.preorder import (
    NO_PARENT,
    compute_parents,
    compute_sizes_and_roots,
    count_children,
    iter_children,
)
from syntagma.core.ragged import compute_offsets, gather_rows
from syntagma.core.symbols import Categorical, Vocabulary, concatenate_field
from syntagma.trees.notation import Notation as Notation
from syntagma.trees.notation import format_trees, get_default_notation

Format = Literal[Notation, "conllu", "xml", "json", "python"]
LabelMode = Literal["all", "structure"]


class SourceInfo(TypedDict, total=False):
    """The optional fields of a `Forest` that a reader sets."""

    lines: Int32Array | None
    format: Format
    label_mode: LabelMode | None
    version_1_labels: Categorical | None
    annotations: Categorical | None


@dataclass(frozen=True, eq=False, repr=False)
class Forest:
    """A sequence of labelled ordered trees, stored as flat arrays in preorder.

    A node's first child is ``node + 1``, and its next sibling is ``node + sizes[node]``.
    Create a forest with `read`, `parse` or `as_forest`.

    Parameters
    ----------
    labels : Coded
        The label of each node.
    sizes : ndarray of int32
        The number of nodes in each node's subtree.
    offsets : ndarray of int64
        Tree ``i`` consists of the nodes from ``offsets[i]`` up to ``offsets[i + 1]``.
    classes : Coded, optional
        The class of each tree.
    lines : ndarray of int32, optional
        The source line of each node.
    files : Coded, optional
        The source file of each tree.
    format : str, default="terms"
        The format that the trees were read from.
    label_mode : {"all", "structure"}, optional
        Whether words and values were retained.
    version_1_labels : Categorical, optional
        The label of each node for models from Syntagma 0.1.0, if any differs.
    annotations : Categorical, optional
        The CoNLL-U fields of each node that are not in its label.
    """

    labels: Categorical
    sizes: Int32Array
    offsets: Int64Array
    classes: Categorical | None = None
    # Source locations, if known: a line number for each node and a file for each tree.
    lines: Int32Array | None = None
    files: Categorical | None = None
    format: Format = "terms"
    # Whether words and values were retained. `None` where the format does not mark them.
    label_mode: LabelMode | None = None
    # A missing value marks a node that version 1 lacks; see `versions`.
    version_1_labels: Categorical | None = None
    annotations: Categorical | None = None

    @classmethod
    def from_child_counts(
        cls, labels: Categorical, child_counts: Int32Array, **source: Unpack[SourceInfo]
    ) -> Forest:
        """Build a forest from each node's label and number of children, in preorder."""
        sizes, roots = compute_sizes_and_roots(child_counts)
        if len(sizes) != len(labels):
            raise InputError("`child_counts` does not describe complete trees")
        return cls(labels, sizes, np.append(roots, len(sizes)), **source)

    @classmethod
    def concatenate(cls, parts: Sequence[Forest]) -> Forest:
        """Join forests. Classes, lines and files are retained if all `parts` have them."""
        if len(parts) == 1:
            return parts[0]
        version_1_labels = None
        if any(part.version_1_labels for part in parts):
            columns = [part.version_1_labels or part.labels for part in parts]
            version_1_labels = Categorical.concatenate(columns)
        return cls(
            Categorical.concatenate([part.labels for part in parts]),
            np.concatenate([part.sizes for part in parts]),
            compute_offsets(np.concatenate([np.diff(part.offsets) for part in parts])),
            concatenate_field(parts, "classes", Categorical.concatenate),
            concatenate_field(parts, "lines", np.concatenate),
            concatenate_field(parts, "files", Categorical.concatenate),
            parts[0].format,
            next((part.label_mode for part in parts if part.label_mode), None),
            version_1_labels,
            concatenate_field(parts, "annotations", Categorical.concatenate),
        )

    def store(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The trees and their classes, as settings and arrays for a model file."""
        settings = {"node_labels": list(self.vocabulary)}
        arrays = {"node_labels": self.labels.codes, "child_counts": self.child_counts}
        if self.classes is not None:
            settings["classes"] = list(self.classes.vocabulary)
            arrays["classes"] = self.classes.codes
        return settings, arrays

    @classmethod
    def restore(cls, stored: ModelState) -> Forest:
        restore_column = partial(Categorical.restore, stored)
        child_counts = stored.get_array("child_counts", np.int32, (None,), minimum=0)
        sizes, roots = compute_sizes_and_roots(child_counts)
        check_integrity(
            len(sizes) == len(child_counts), "its child counts do not describe complete trees"
        )
        classes = restore_column("classes", len(roots)) if "classes" in stored.settings else None
        return cls(
            restore_column("node_labels", len(sizes)), sizes, np.append(roots, len(sizes)), classes
        )

    @property
    def vocabulary(self) -> Vocabulary:
        return self.labels.vocabulary

    @property
    def roots(self) -> Int64Array:
        return self.offsets[:-1]

    @cached_property
    def parents(self) -> Int32Array:
        return compute_parents(self.sizes)

    @cached_property
    def child_counts(self) -> Int32Array:
        return count_children(self.parents)

    @cached_property
    def depths(self) -> Int32Array:
        """A root has depth 0."""
        nodes = np.arange(len(self.sizes))
        # The ancestors of a node are the earlier nodes whose subtrees have not ended.
        subtree_ends = np.bincount(nodes + self.sizes, minlength=len(nodes))
        ended_counts = subtree_ends[: len(nodes)].cumsum()
        return np.asarray(nodes - ended_counts, np.int32)

    def iterate_children(self, node: int) -> Iterator[int]:
        return iter_children(self.sizes, node)

    def label(self, node: int) -> str:
        """Return the label of a node.

        Parameters
        ----------
        node : int
            The node's preorder index in the forest.

        Returns
        -------
        str
            The label.
        """
        return str(self.vocabulary[self.labels.codes[node]])

    def path(self, node: int) -> str:
        """Return the path of labels from the root to a node.

        Parameters
        ----------
        node : int
            The node's preorder index in the forest.

        Returns
        -------
        str
            A path such as ``/S/NP[2]/DT``. Siblings with equal labels are numbered from 1.
        """
        steps = []
        while node != NO_PARENT:
            step = self.label(node)
            steps.append(
                f"{step}[{self._sibling_ranks[node]}]" if self._sibling_ranks[node] else step
            )
            node = int(self.parents[node])
        return "/" + "/".join(reversed(steps))

    @cached_property
    def _sibling_ranks(self) -> Int64Array:
        """Each node's 1-based position among siblings with its label, or 0 if there are none."""
        keys = self.parents.astype(np.int64) * len(self.vocabulary) + self.labels.codes
        order = np.argsort(keys, kind="stable")
        _, first_indices, counts = np.unique(keys[order], return_index=True, return_counts=True)
        ranks = np.empty_like(order)
        positions = np.arange(len(keys)) + 1 - first_indices.repeat(counts)
        ranks[order] = np.where(counts.repeat(counts) > 1, positions, 0)
        ranks[self.roots] = 0
        return ranks

    def names(self) -> list[str] | None:
        """Return the source location of each tree.

        Returns
        -------
        list of str or None
            The file name, with ``:line`` if the file has several trees. None if unknown.
        """
        if self.files is None or self.lines is None:
            return None
        tree_counts = np.bincount(self.files.codes)[self.files.codes].tolist()
        root_lines = self.lines[self.roots].tolist()
        locations = zip(self.files.tolist(), root_lines, tree_counts, strict=True)
        return [f"{file}:{line}" if count > 1 else file for file, line, count in locations]

    def with_classes(self, classes: Iterable[object]) -> Forest:
        return replace(self, classes=Categorical.from_labels(classes, len(self), "tree"))

    def select(self, selection: BoolArray | Int64Array | Sequence[int] | slice) -> Forest:
        """Select trees by index, mask or slice."""
        trees = np.arange(len(self))[selection]
        return self._subset(trees, *gather_rows(self.offsets, trees))

    def _subset(self, trees: Int64Array, nodes: Int64Array, offsets: Int64Array) -> Forest:
        return replace(
            self,
            labels=self.labels.select(nodes),
            sizes=self.sizes[nodes],
            offsets=offsets,
            classes=None if self.classes is None else self.classes.select(trees),
            lines=None if self.lines is None else self.lines[nodes],
            files=None if self.files is None else self.files.select(trees),
            version_1_labels=self.version_1_labels and self.version_1_labels.select(nodes),
            annotations=self.annotations and self.annotations.select(nodes),
        )

    def __getitem__(self, index: int | slice) -> Forest:
        """One tree, as a forest of its own, or a slice of the trees."""
        if isinstance(index, slice):
            return self.select(index)
        index = range(len(self))[index]
        start, end = self.offsets[index : index + 2]
        return self._subset(np.array([index]), np.arange(start, end), np.array([0, end - start]))

    def __iter__(self) -> Iterator[Forest]:
        return map(self.__getitem__, range(len(self)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __eq__(self, other: object) -> bool:
        """Compare labels and structure, ignoring classes and source locations."""
        return (
            isinstance(other, Forest)
            and np.array_equal(self.sizes, other.sizes)
            and np.array_equal(self.labels.encode_with(other.vocabulary), other.labels.codes)
        )

    def write(self, notation: Notation | None = None) -> list[str]:
        """Format the trees in a bracket notation.

        Parameters
        ----------
        notation : {"penn", "braces", "terms"}, optional
            By default, the notation that the trees were read from, or else "terms".

        Returns
        -------
        list of str
            One line for each tree.
        """
        notation = notation or get_default_notation(self.format)
        has_words = self.label_mode != "structure"
        return format_trees(
            self.labels, self.sizes, self.depths, self.offsets, notation, has_words=has_words
        )

    def __str__(self) -> str:
        return "\n".join(self.write())

    def __repr__(self) -> str:
        if len(self) == 1:
            return f"<tree {quote_value(self, 200)}>"
        return (
            f"<forest of {format_count(len(self), 'tree')} and "
            f"{format_count(len(self.sizes), 'node')}>"
        )
