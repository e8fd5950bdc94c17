"""Tree edit distance of one pair, of all pairs, or of the pairs within a threshold."""

import math
from typing import Annotated, Unpack

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError
from syntagma.core.memory import check_memory
from syntagma.core.parallel import ExecutorOption
from syntagma.trees.edit_distance.cost_tables import compute_rebuild_cost
from syntagma.trees.edit_distance.costs import UNIT_COSTS, CostOptions, Costs
from syntagma.trees.edit_distance.dispatch import compute_pair_distance
from syntagma.trees.edit_distance.forest_pair import ForestPair, align_labels
from syntagma.trees.edit_distance.keyroots import Tree
from syntagma.trees.edit_distance.tiles import compute_tiles
from syntagma.trees.io.readers import TreeLike, TreesLike, as_forest, as_tree

_BYTES_PER_PAIR = 160

Threshold = Annotated[float | None, "Skip pairs whose distance exceeds this, which is much faster."]
Normalise = Annotated[
    bool, "Divide by the cost of deleting one tree and inserting the other, to give 0 to 1."
]


def distance(
    a: TreeLike,
    b: TreeLike,
    *,
    threshold: Threshold = None,
    normalise: Normalise = False,
    **costs: Unpack[CostOptions],
) -> float:
    """Compute the exact edit distance between two ordered trees.

    Parameters
    ----------
    a, b : tree
        The source and the target, in any form that `as_tree` accepts.
    threshold : float, optional
        Return infinity if the distance exceeds this, which is much faster.
    normalise : bool, default=False
        Divide by the cost of deleting one tree and inserting the other, which gives a
        value from 0 to 1. `threshold` applies to the normalised value.
    insert, delete : float or callable, default=1
        The cost of inserting or deleting a node, or ``function(label) -> float``.
    rename : float or callable, default=1
        The cost of changing a label, or ``function(old, new) -> float``.
    costs : mapping or path, optional
        Costs by label, or a JSON file of them:
        ``{"delete": {"a": 2}, "rename": {"a": {"b": 0.5}}}``.

    Returns
    -------
    float
        The minimum total cost of the insertions, deletions and renames that transform `a`
        into `b`. It is an `int` under unit costs, unless normalised.
    """
    limit = validate_threshold(threshold)
    first, second = as_tree(a), as_tree(b)
    labels, cost_table = align_labels(
        first, second, Costs.from_options(**costs) if costs else UNIT_COSTS
    )
    old, new = Tree(labels, first.sizes), Tree(second.labels.codes, second.sizes)
    scale = (compute_rebuild_cost(old.labels, new.labels, cost_table) or 1.0) if normalise else 1.0
    result = compute_pair_distance(old, new, cost_table, limit * scale)
    if normalise and result < math.inf:
        result = min(result / scale, 1.0)
    if result > limit:
        return math.inf
    return result if normalise or cost_table else int(result)


def distance_matrix(
    a: TreesLike,
    b: TreesLike | None = None,
    *,
    threshold: Threshold = None,
    normalise: Normalise = False,
    executor: ExecutorOption = None,
    **costs: Unpack[CostOptions],
) -> Float64Array:
    """Compute the edit distance from each tree of `a` to each tree of `b`.

    Parameters
    ----------
    a : Forest or iterable of trees
        The source trees.
    b : Forest or iterable of trees, optional
        The target trees. By default, `a` is compared with itself.
    threshold : float, optional
        Report larger distances as infinity, which is much faster.
    normalise : bool, default=False
        Divide by the cost of deleting one tree and inserting the other, which gives a
        value from 0 to 1. `threshold` applies to the normalised value.
    executor : concurrent.futures.Executor, optional
        Distributes the work, for example over a Dask cluster.
    insert, delete : float or callable, default=1
        The cost of inserting or deleting a node, or ``function(label) -> float``.
    rename : float or callable, default=1
        The cost of changing a label, or ``function(old, new) -> float``.
    costs : mapping or path, optional
        Costs by label, or a JSON file of them:
        ``{"delete": {"a": 2}, "rename": {"a": {"b": 0.5}}}``.

    Returns
    -------
    ndarray of float
        The distances, with a row for each tree of `a` and a column for each tree of `b`.
    """
    limit = validate_threshold(threshold)
    forest_pair, is_symmetric = _prepare_forests(a, b, costs)
    row_count, column_count = len(forest_pair.a.histograms), len(forest_pair.b.histograms)
    description = f"a matrix of {row_count:,} by {column_count:,} distances"
    check_memory(
        8 * row_count * column_count, description, "list the pairs within a threshold instead"
    )
    matrix = np.full((row_count, column_count), math.inf)
    tiles = compute_tiles(
        forest_pair, limit, executor, normalise=normalise, upper_triangle=is_symmetric
    )
    for rows, columns, tile in tiles:
        views = (
            [matrix[rows, columns], matrix.T[rows, columns]]
            if is_symmetric
            else [matrix[rows, columns]]
        )
        for view in views:
            np.minimum(view, tile, out=view)
    if b is None:
        np.fill_diagonal(matrix, 0)
    return matrix


def pairs_within(
    a: TreesLike,
    b: TreesLike | None = None,
    *,
    threshold: float,
    normalise: Normalise = False,
    executor: ExecutorOption = None,
    **costs: Unpack[CostOptions],
) -> list[tuple[int, int, float]]:
    """Find all pairs of trees within a distance threshold (a similarity join).

    Parameters
    ----------
    a : Forest or iterable of trees
        The source trees.
    b : Forest or iterable of trees, optional
        The target trees. By default, `a` is compared with itself.
    threshold : float
        The maximum distance, inclusive.
    normalise : bool, default=False
        Divide by the cost of deleting one tree and inserting the other, which gives a
        value from 0 to 1. `threshold` applies to the normalised value.
    executor : concurrent.futures.Executor, optional
        Distributes the work, for example over a Dask cluster.
    insert, delete : float or callable, default=1
        The cost of inserting or deleting a node, or ``function(label) -> float``.
    rename : float or callable, default=1
        The cost of changing a label, or ``function(old, new) -> float``.
    costs : mapping or path, optional
        Costs by label, or a JSON file of them:
        ``{"delete": {"a": 2}, "rename": {"a": {"b": 0.5}}}``.

    Returns
    -------
    list of (int, int, float)
        Sorted triples ``(i, j, distance)``. Without `b`, each pair of different trees appears
        once, or in both directions if the costs are asymmetric.
    """
    limit = validate_threshold(threshold)
    forest_pair, is_symmetric = _prepare_forests(a, b, costs)
    pairs: list[tuple[int, int, float]] = []
    tiles = compute_tiles(
        forest_pair, limit, executor, normalise=normalise, upper_triangle=is_symmetric
    )
    for rows, columns, tile in tiles:
        i, j = np.divmod(np.flatnonzero(tile < math.inf), tile.shape[1])
        values = tile[i, j] if normalise or forest_pair.cost_table else tile[i, j].astype(int)
        indices = (i + rows.start).tolist(), (j + columns.start).tolist()
        pairs += zip(*indices, values.tolist(), strict=True)
        check_memory(_BYTES_PER_PAIR * len(pairs), "the list of pairs", "lower `threshold`")
    return sorted(pair for pair in pairs if b is not None or pair[0] != pair[1])


def validate_threshold(threshold: float | None) -> float:
    if threshold is None:
        return math.inf
    if not threshold >= 0:
        raise InputError(f"`threshold` must be 0 or more, not {threshold}")
    return float(threshold)


def _prepare_forests(
    a: TreesLike, b: TreesLike | None, options: CostOptions
) -> tuple[ForestPair, bool]:
    """Return the forest pair, and whether its distance matrix is symmetric."""
    costs, first = Costs.from_options(**options), as_forest(a)
    forest_pair = ForestPair.from_forests(first, first if b is None else as_forest(b), costs)
    return forest_pair, b is None and costs.is_symmetric()
