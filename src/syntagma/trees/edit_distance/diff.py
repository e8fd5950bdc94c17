"""Tree diffs: a minimum-cost edit script, as objects, text or an HTML page."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array
from syntagma.core.errors import escape_control_characters, format_count
from syntagma.core.symbols import UNKNOWN_CODE, Categorical
from syntagma.report import Page, Showable
from syntagma.report.side_by_side import DiffNode, DiffRow, SideBySide
from syntagma.trees.edit_distance.banded import UNMAPPED
from syntagma.trees.edit_distance.costs import CostOptions, Costs
from syntagma.trees.edit_distance.forest_pair import align_labels
from syntagma.trees.edit_distance.keyroots import Tree
from syntagma.trees.edit_distance.script import (
    Edit,
    align_nodes,
    apply_edits,
    generate_edits,
    map_forests,
)
from syntagma.trees.forest import Forest
from syntagma.trees.io.readers import TreeLike, as_forest

# The paths of a deeper tree's nodes would take quadratic space, and nobody could read them.
_MAX_PATH_DEPTH = 100
_CONTEXT_ROWS = 2


def diff(a: TreeLike, b: TreeLike, **costs: Unpack[CostOptions]) -> Difference:
    """Compute a minimum-cost edit script that transforms `a` into `b`.

    Parameters
    ----------
    a, b : tree or Forest
        The old and the new version. A `Forest` of several trees is compared as a whole.
    insert, delete : float or callable, default=1
        The cost of inserting or deleting a node, or ``function(label) -> float``.
    rename : float or callable, default=1
        The cost of changing a label, or ``function(old, new) -> float``.
    costs : mapping or path, optional
        Costs by label, or a JSON file of them:
        ``{"delete": {"a": 2}, "rename": {"a": {"b": 0.5}}}``.

    Returns
    -------
    Difference
        The `distance`, the edit `script` and the node `mapping`. It is false if there are no edits.
    """
    first, second = as_forest([a]), as_forest([b])
    labels, cost_table = align_labels(first, second, Costs.from_options(**costs))
    old, new = Tree(labels, first.sizes), Tree(second.labels.codes, second.sizes)
    distance, targets = map_forests(old, new, cost_table)
    script = list(generate_edits(first, second, labels, targets, cost_table))
    script += _generate_annotation_edits(first, second, labels, targets)
    return Difference(
        distance if cost_table else int(distance), script, _Side(first), _Side(second), targets
    )


def _generate_annotation_edits(
    a: Forest, b: Forest, labels: Int32Array, targets: Int32Array
) -> Iterator[Edit]:
    """Compare the CoNLL-U fields and the classes, which are not labels, of unchanged nodes."""
    nodes = np.flatnonzero(targets != UNMAPPED)
    nodes = nodes[labels[nodes] == b.labels.codes[targets[nodes]]]
    for old, new in ((a.annotations, b.annotations), (_spread_classes(a), _spread_classes(b))):
        if old and new:
            is_changed = old.encode_with(new.vocabulary)[nodes] != new.codes[targets[nodes]]
            for node in nodes[is_changed].tolist():
                target = int(targets[node])
                before, after = _format_annotation(old, node), _format_annotation(new, target)
                if before != after:
                    yield Edit("annotate", 0, node, before, target, after)


def _spread_classes(forest: Forest) -> Categorical | None:
    """Return a column by node, with the class at each root."""
    if forest.classes is None:
        return None
    codes = np.full(len(forest.sizes), UNKNOWN_CODE, np.int32)
    codes[forest.roots] = forest.classes.codes
    return Categorical(forest.classes.vocabulary, codes)


def _format_annotation(column: Categorical, node: int) -> str:
    code = column.codes[node]
    return "" if code == UNKNOWN_CODE else str(column.vocabulary[code]).replace("\t", " ")


@dataclass(frozen=True)
class _Side:
    """The old or the new forest of a diff, which formats the locations of its nodes."""

    forest: Forest

    @cached_property
    def file(self) -> str | None:
        names = list(self.forest.files.vocabulary) if self.forest.files else []
        return str(names[0]) if len(names) == 1 else None

    @cached_property
    def _has_lines(self) -> bool:
        """Whether lines tell nodes apart."""
        return self.forest.lines is not None and len(set(self.forest.lines.tolist())) > 1

    def get_line(self, node: int) -> int | None:
        lines = self.forest.lines
        if lines is None or not self._has_lines:
            return None
        return int(lines[node]) or None

    def format_path(self, node: int) -> str:
        is_too_deep = self.forest.depths[node] > _MAX_PATH_DEPTH
        return f"node {node}" if is_too_deep else self.forest.path(node)

    def format_location(self, node: int) -> str:
        """Format a location: the line in source code and CoNLL-U, and otherwise also the path."""
        if (line := self.get_line(node)) is None:
            return self.format_path(node)
        source = f"{self.file}:{line}" if self.file else f"line {line}"
        if self.forest.format in ("python", "conllu"):
            return source
        return f"{source} {self.format_path(node)}"

    def build_entry(self, node: int, annotation: str | None = None) -> DiffNode | None:
        if node == UNMAPPED:
            return None
        label = self.forest.label(node) + (f" [{annotation}]" if annotation else "")
        return DiffNode(label, int(self.forest.depths[node]), self.get_line(node))

    def flag_ancestors(self, nodes: list[int]) -> BoolArray:
        """Flag each node whose subtree contains one of `nodes`, then False for `UNMAPPED`."""
        sizes = self.forest.sizes
        marks = np.bincount(np.array(nodes, int) + 1, minlength=len(sizes) + 1)
        prefix_counts = marks.cumsum()
        subtree_ends = np.arange(len(sizes)) + sizes
        return np.append(prefix_counts[subtree_ends] > prefix_counts[:-1], False)


@dataclass(frozen=True, eq=False, repr=False)
class Difference(Showable):
    """The result of `diff`. It is true if the trees differ.

    Attributes
    ----------
    distance : float
        The total cost of the edits.
    script : list of Edit
        The edits, in preorder, then any changes of annotation.
    """

    distance: float
    script: list[Edit]
    _a: _Side
    _b: _Side
    _targets: Int32Array

    @property
    def mapping(self) -> list[tuple[int, int]]:
        """The preorder indices ``(old, new)`` of each node that is unchanged or renamed."""
        return [pair for pair in enumerate(self._targets.tolist()) if pair[1] != UNMAPPED]

    def apply(self, tree: TreeLike) -> Forest:
        """Apply the edit script to a tree.

        Parameters
        ----------
        tree : tree or Forest
            Its labels must match the old tree's only at the edited nodes.

        Returns
        -------
        Forest
            The edited tree.
        """
        edits = [edit for edit in self.script if edit.kind != "annotate"]
        return apply_edits(as_forest([tree]), edits)

    def format_lines(self) -> Iterator[str]:
        for edit in self.script:
            side, node = self._locate_edit(edit)
            labels = " → ".join(label for label in (edit.old, edit.new) if label is not None)
            fields = edit.kind, labels, side.format_location(node)
            yield "\t".join(map(escape_control_characters, fields))

    def to_records(self) -> Iterator[dict[str, Any]]:
        for edit in self.script:
            side, node = self._locate_edit(edit)
            fields = {
                "kind": edit.kind,
                "cost": edit.cost,
                "node": edit.node,
                "old": edit.old,
                "target": edit.target,
                "new": edit.new,
                "parent": edit.parent,
                "adopts": edit.adopts,
                "path": side.format_path(node),
                "line": side.get_line(node),
            }
            yield {name: value for name, value in fields.items() if value is not None}

    def _locate_edit(self, edit: Edit) -> tuple[_Side, int]:
        return (self._b, edit.target or 0) if edit.node is None else (self._a, edit.node)

    def describe(self) -> Page:
        """The trees side by side."""
        kinds = Counter(edit.kind for edit in self.script)
        facts = {
            "distance": self.distance if isinstance(self.distance, int) else f"{self.distance:.9g}",
            "renamed": kinds["rename"],
            "deleted": kinds["delete"],
            "inserted": kinds["insert"],
            "nodes before": len(self._a.forest.sizes),
            "nodes after": len(self._b.forest.sizes),
        }
        header = self._a.file or "Before", self._b.file or "After"
        note = "Each edit, with its ancestors and neighbours." if self else "The trees are equal."
        block: Any = SideBySide("Edits", header, *self._select_rows(), note)
        return Page("Tree diff", facts, [block])

    def _select_rows(self) -> tuple[list[DiffRow], int]:
        """Return the rows to display, and the number of rows omitted after the last."""
        old = {edit.node: edit.kind for edit in self.script if edit.node is not None}
        new = {edit.target: edit.kind for edit in self.script if edit.target is not None}
        pairs = list(align_nodes(self._targets, len(self._b.forest.sizes)))
        nodes, targets = np.array(pairs, int).reshape(-1, 2).T
        is_visible = (
            self._a.flag_ancestors(list(old))[nodes] | self._b.flag_ancestors(list(new))[targets]
        )
        is_edited = np.isin(nodes, list(old)) | np.isin(targets, list(new))
        for row in np.flatnonzero(is_edited).tolist():
            is_visible[max(row - _CONTEXT_ROWS, 0) : row + _CONTEXT_ROWS + 1] = True
        # A marker for one omitted row would be as long as the row.
        is_visible[1:-1] |= is_visible[:-2] & is_visible[2:]
        annotations = {edit.node: edit for edit in self.script if edit.kind == "annotate"}
        changes, next_row = [], 0
        for row in np.flatnonzero(is_visible).tolist():
            node, target = pairs[row]
            entries = self._a.build_entry(node), self._b.build_entry(target)
            kind = old.get(node) or new.get(target) or "keep"
            if kind == "annotate":
                kind, edit = "rename", annotations[node]
                entries = self._a.build_entry(node, edit.old), self._b.build_entry(target, edit.new)
            changes.append(DiffRow(kind, *entries, row - next_row))
            next_row = row + 1
        return changes, len(pairs) - next_row

    def __bool__(self) -> bool:
        return bool(self.script)

    def __str__(self) -> str:
        return "\n".join(self.format_lines())

    def __repr__(self) -> str:
        return f"<{format_count(len(self.script), 'edit')} at distance {self.distance:.9g}>"
