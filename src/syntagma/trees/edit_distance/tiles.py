"""Computing a distance matrix in tiles, in parallel."""

import math
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.core.jit.kernels import kernel
from syntagma.core.parallel import choose_shard_size, map_blocks
from syntagma.core.progress import Progress
from syntagma.trees.edit_distance.bounds import (
    IndexedForest,
    build_pattern,
    compute_histogram_bounds,
    compute_string_bound,
    get_tree,
)
from syntagma.trees.edit_distance.cost_tables import (
    TOLERANCE_FACTOR,
    CostTable,
    compute_node_savings,
    compute_rebuild_cost,
    saving_to_distance,
)
from syntagma.trees.edit_distance.dispatch import TOO_LARGE, compute_small_distance
from syntagma.trees.edit_distance.forest_pair import ForestPair, partition_trees
from syntagma.trees.edit_distance.keyroots import Tree, count_table_rows, find_keyroots, mirror_tree
from syntagma.trees.edit_distance.zhang_shasha import (
    accumulate_subtree_savings,
    build_column_layout,
    get_best_saving,
)

_TILE_NODES = 2_000
# Lower bounds prune most pairs, so a threshold allows larger tiles.
_BOUNDED_TILE_NODES = 20_000
# Above this many table rows, the setup cost of a pair is negligible, so it is not batched.
_MAX_BATCHED_ROWS = 1_000


class _Tile(NamedTuple):
    rows: slice
    columns: slice
    trees: ForestPair


def compute_tiles(
    trees: ForestPair,
    threshold: float,
    executor: Executor | None,
    *,
    normalise: bool,
    upper_triangle: bool,
) -> Iterator[tuple[slice, slice, Float64Array]]:
    """Yield (rows, columns, distances). Skipped pairs and those above `threshold` are infinite."""
    node_count = _TILE_NODES if threshold == math.inf else _BOUNDED_TILE_NODES
    a_blocks = partition_trees(trees.a.offsets, node_count)
    b_blocks = partition_trees(trees.b.offsets, node_count)
    block_pairs: Iterable[tuple[slice, slice]]
    if upper_triangle:
        block_pairs = combinations_with_replacement(a_blocks, 2)
        tile_count = len(a_blocks) * (len(b_blocks) + 1) // 2
    else:
        block_pairs = product(a_blocks, b_blocks)
        tile_count = len(a_blocks) * len(b_blocks)
    tasks = (_Tile(rows, columns, trees.select(rows, columns)) for rows, columns in block_pairs)
    compute_tile = partial(
        _compute_tile, threshold, trees.get_min_edit_cost(), normalise, upper_triangle
    )
    shard_size = choose_shard_size(tile_count)
    with Progress("Comparing trees", tile_count) as progress:
        for result in map_blocks(compute_tile, tasks, executor, blocks_per_shard=shard_size):
            progress.advance()
            yield result


def _compute_tile(
    threshold: float, min_edit_cost: float, normalise: bool, upper_triangle: bool, tile: _Tile
) -> tuple[slice, slice, Float64Array]:
    rows, columns, trees = tile
    shape = rows.stop - rows.start, columns.stop - columns.start
    scales = np.add.outer(*trees.compute_rebuild_costs()) if normalise else 1.0
    # Trees that cost nothing to rebuild are at distance 0.
    scales = np.broadcast_to(np.where(scales, scales, 1.0), shape)
    if threshold == math.inf:
        distances = np.full(shape, TOO_LARGE)
        _fill_unbounded(*trees, distances)
    else:
        distances = threshold * scales
        _fill_within_limits(*trees, min_edit_cost, distances)
    if upper_triangle and rows == columns:
        distances[np.tri(*shape, dtype=bool)] = math.inf
    for index in np.flatnonzero(distances == TOO_LARGE).tolist():
        i, j = divmod(index, shape[1])
        distances[i, j] = trees.compute_distance(i, j, threshold * scales[i, j])
    if normalise:
        np.minimum(distances / scales, 1.0, out=distances, where=distances < math.inf)
    distances[distances > threshold] = math.inf
    return rows, columns, distances


@kernel
def compute_small_distance_at(
    a: IndexedForest, i: int, b: IndexedForest, j: int, cost_table: CostTable | None
) -> float:
    old, new = get_tree(a, i), get_tree(b, j)
    return compute_small_distance(old.labels, old.sizes, new.labels, new.sizes, cost_table)


@kernel
def _fill_within_limits(
    a: IndexedForest,
    b: IndexedForest,
    cost_table: CostTable | None,
    min_edit_cost: float,
    tile: Float64Array,
) -> None:
    """Replace each pair's limit with its distance, infinity or `TOO_LARGE`."""
    lower_bounds = np.empty(tile.shape[1], np.int32)
    for i, row in enumerate(tile):
        pattern = build_pattern(a, i)
        compute_histogram_bounds(a, i, b, 0, lower_bounds)
        for j in range(len(row)):
            limit = row[j] * TOLERANCE_FACTOR
            is_pruned = lower_bounds[j] * min_edit_cost > limit
            for direction in range(2 if min_edit_cost else 0):
                is_pruned = (
                    is_pruned
                    or compute_string_bound(pattern, b, j, direction) * min_edit_cost > limit
                )
            row[j] = np.inf if is_pruned else compute_small_distance_at(a, i, b, j, cost_table)


@kernel
def _fill_unbounded(
    a: IndexedForest, b: IndexedForest, cost_table: CostTable | None, tile: Float64Array
) -> None:
    """Replace `TOO_LARGE` with the distance of each pair that is small enough.

    The setup of a small pair takes as long as its comparison, so the small trees of `b` are
    batched: they are laid out once, as one forest for each direction.
    """
    for mirror in (False, True):
        forest, columns = _batch_small_trees(b, mirror)
        layout = build_column_layout(forest.sizes, find_keyroots(forest.sizes))
        for i, row in enumerate(tile):
            tree, start = get_tree(a, i), 0
            if max(count_table_rows(tree.sizes)) > _MAX_BATCHED_ROWS:
                continue
            tree = mirror_tree(tree) if mirror else tree
            savings = compute_node_savings(
                tree.labels, forest.labels, len(forest.labels), len(tree.labels), cost_table
            )
            accumulate_subtree_savings(tree.sizes, layout, savings)
            for column in columns:
                end = start + forest.sizes[start]
                rebuild_cost = compute_rebuild_cost(
                    tree.labels, forest.labels[start:end], cost_table
                )
                row[column] = saving_to_distance(rebuild_cost, get_best_saving(savings, start, end))
                start = end
    for i in range(tile.shape[0]):
        for j in range(tile.shape[1]):
            if tile[i, j] == TOO_LARGE:
                tile[i, j] = compute_small_distance_at(a, i, b, j, cost_table)


@kernel
def _batch_small_trees(trees: IndexedForest, mirror: bool) -> tuple[Tree, Int64Array]:
    """Concatenate the small trees that are cheaper in this direction; return their indices."""
    capacity, tree_count = len(trees.sizes), len(trees.histograms)
    labels, sizes = np.empty(capacity, np.int32), np.empty(capacity, np.int32)
    indices, selected_count, node_count = np.empty(tree_count, np.int64), 0, 0
    for index in range(tree_count):
        tree = get_tree(trees, index)
        plain_rows, mirrored_rows = count_table_rows(tree.sizes)
        is_small = min(plain_rows, mirrored_rows) <= _MAX_BATCHED_ROWS
        prefers_mirror = mirrored_rows < plain_rows
        if is_small and prefers_mirror == mirror:
            tree = mirror_tree(tree) if mirror else tree
            for node in range(len(tree.sizes)):
                labels[node_count + node] = tree.labels[node]
                sizes[node_count + node] = tree.sizes[node]
            indices[selected_count] = index
            selected_count, node_count = selected_count + 1, node_count + len(tree.sizes)
    return Tree(labels[:node_count], sizes[:node_count]), indices[:selected_count]
