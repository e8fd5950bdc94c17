"""Two forests prepared for comparison: common label codes, lower-bound data and costs."""

import math
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.trees.edit_distance.bounds import IndexedForest, build_index, get_tree, slice_index
from syntagma.trees.edit_distance.cost_tables import CostTable
from syntagma.trees.edit_distance.costs import UNIT_COSTS, Costs
from syntagma.trees.edit_distance.dispatch import compute_pair_distance
from syntagma.trees.forest import Forest

_MAX_BLOCK_TREES = 1_000


class ForestPair(NamedTuple):
    """Source trees `a` and target trees `b`, with common label codes."""

    a: IndexedForest
    b: IndexedForest
    cost_table: CostTable | None = None

    @classmethod
    def from_forests(
        cls, a: Forest, b: Forest, costs: Costs, b_index: IndexedForest | None = None
    ) -> ForestPair:
        """Prepare two forests. `b_index` is the result of `index_forest(b)`, if it is cached."""
        labels, cost_table = align_labels(a, b, costs)
        return cls(build_index(labels, a.sizes, a.offsets), b_index or index_forest(b), cost_table)

    def get_min_edit_cost(self) -> float:
        """Return the factor that converts a bound on the edit count to one on the cost."""
        if self.cost_table is None:
            return 1.0
        return float(min(costs.min(initial=math.inf) for costs in self.cost_table[:3]))

    def compute_distance(self, i: int, j: int, limit: float = math.inf) -> float:
        return compute_pair_distance(
            get_tree(self.a, i), get_tree(self.b, j), self.cost_table, limit
        )

    def compute_rebuild_costs(self) -> tuple[Float64Array, Float64Array]:
        """The cost of deleting each tree of `a`, and of inserting each tree of `b`."""
        if self.cost_table is None:
            return np.diff(self.a.offsets).astype(float), np.diff(self.b.offsets).astype(float)
        return (
            np.add.reduceat(self.cost_table.delete[self.a.labels], self.a.offsets[:-1]),
            np.add.reduceat(self.cost_table.insert[self.b.labels], self.b.offsets[:-1]),
        )

    def select(self, rows: slice, columns: slice) -> ForestPair:
        """Restrict the pair to the trees `rows` of `a` and `columns` of `b`."""
        return ForestPair(slice_index(self.a, rows), slice_index(self.b, columns), self.cost_table)


def index_forest(forest: Forest) -> IndexedForest:
    return build_index(forest.labels.codes, forest.sizes, forest.offsets)


def align_labels(a: Forest, b: Forest, costs: Costs) -> tuple[Int32Array, CostTable | None]:
    """Recode the labels of `a` in the vocabulary of `b`, extended with new codes."""
    symbols: Any = a.labels.vocabulary.symbols
    index = b.labels.vocabulary.index
    fallback_codes = count(len(index))
    codes = np.fromiter(map(index.get, symbols, fallback_codes), np.int32, len(symbols))
    labels = codes.take(a.labels.codes)
    if costs is UNIT_COSTS:
        return labels, None
    return labels, costs.build_table(b.vocabulary.symbols + symbols, labels, b.labels.codes)


def partition_trees(offsets: Int64Array, node_count: int) -> list[slice]:
    """Partition the trees into contiguous blocks of about `node_count` nodes."""
    trees = np.arange(len(offsets) - 1)
    block_ids = offsets[:-1] // node_count + trees // _MAX_BLOCK_TREES
    starts = np.flatnonzero(np.diff(block_ids, prepend=-1))
    return [slice(*ends) for ends in pairwise([*starts.tolist(), len(trees)])]
