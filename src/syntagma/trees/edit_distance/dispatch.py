"""Selecting the edit distance algorithm for one pair of trees, within the memory limit."""

import math
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.jit.kernels import kernel
from syntagma.core.memory import check_memory, get_memory_limit
from syntagma.core.parallel import split_range
from syntagma.core.progress import Progress
from syntagma.trees.edit_distance.banded import (
    UNMAPPED,
    Band,
    accumulate_band_savings,
    compute_band_saving,
    narrow_band,
    trace_mapping,
)
from syntagma.trees.edit_distance.cost_tables import (
    TOLERANCE_FACTOR,
    CostTable,
    compute_node_savings,
    compute_rebuild_cost,
    saving_to_distance,
)
from syntagma.trees.edit_distance.heavy_paths import complete_savings, estimate_heavy_path_cells
from syntagma.trees.edit_distance.keyroots import (
    Tree,
    compute_mirror_ranks,
    count_table_rows,
    find_keyroots,
    mirror_tree,
)
from syntagma.trees.edit_distance.trimming import CommonAffixes, find_common_affixes
from syntagma.trees.edit_distance.zhang_shasha import (
    accumulate_subtree_savings,
    build_column_layout,
    get_best_saving,
    select_direction,
)

TOO_LARGE = -1.0

_MAX_SMALL_CELLS = 400_000
_CELLS_PER_CALL = 2e8
# A cell of a band takes this many times as long as a cell of the full tables.
_BAND_CELL_COST = 2.0
# A trial band is this many times narrower than the estimate.
_TRIAL_DIVISOR = 16
_MAX_TRIAL_SLACK = 64
# Pairs that need more memory are serialised by a lock, so that the limit holds per process.
_MAX_CONCURRENT_BYTES = 2**28
_large_pair_lock = threading.Lock()


@kernel
def compute_small_distance(
    a_labels: Int32Array,
    a_sizes: Int32Array,
    b_labels: Int32Array,
    b_sizes: Int32Array,
    cost_table: CostTable | None,
) -> float:
    """Run Zhang-Shasha on a small pair, or return `TOO_LARGE` to defer to `_PairSolver`.

    The arguments are bare arrays, which Numba unboxes faster than tuples.
    """
    a, b = Tree(a_labels, a_sizes), Tree(b_labels, b_sizes)
    mirror, cell_count = select_direction(a.sizes, b.sizes)
    if max(cell_count, float(len(a.sizes)) * len(b.sizes)) > _MAX_SMALL_CELLS:
        return TOO_LARGE
    if mirror:
        a, b = mirror_tree(a), mirror_tree(b)
    savings = compute_node_savings(a.labels, b.labels, len(b.labels), len(a.labels), cost_table)
    accumulate_subtree_savings(
        a.sizes, build_column_layout(b.sizes, find_keyroots(b.sizes)), savings
    )
    rebuild_cost = compute_rebuild_cost(a.labels, b.labels, cost_table)
    return saving_to_distance(rebuild_cost, get_best_saving(savings, 0, len(b.sizes)))


def compute_pair_distance(
    a: Tree, b: Tree, cost_table: CostTable | None, limit: float = math.inf
) -> float:
    """Return the distance if it is at most `limit`, and otherwise some larger value."""
    distance = compute_small_distance(*a, *b, cost_table)
    if distance != TOO_LARGE:
        return distance
    solver = _PairSolver(a, b, cost_table)
    if solver.forced_cost > limit * TOLERANCE_FACTOR:
        return math.inf
    return solver.solve(limit, lambda distance, band: distance)


def compute_optimal_mapping(
    a: Tree, b: Tree, cost_table: CostTable | None
) -> tuple[float, Int32Array]:
    """Return the distance, and each node's target in `b` or `UNMAPPED`."""
    solver = _PairSolver(a, b, cost_table)
    distance, targets = solver.solve(
        math.inf, lambda distance, band: (distance, trace_mapping(band))
    )
    if solver.is_mirrored:
        targets = np.append(compute_mirror_ranks(solver.b.sizes), np.int32(UNMAPPED))[targets]
        targets[compute_mirror_ranks(solver.a.sizes)] = targets.copy()
    return distance, solver.affixes.restore_mapping(targets, len(b.sizes))


class _PairSolver:
    """Solves one large pair, by band doubling (Ukkonen 1985) or with full tables.

    The size difference forces some deletions or insertions, which cost `forced_cost`. A band's
    `slack` is the number of further deletions, and of further insertions, that it allows.
    """

    def __init__(self, a: Tree, b: Tree, cost_table: CostTable | None) -> None:
        self.description = f"trees of {len(a.sizes):,} and {len(b.sizes):,} nodes"
        self.affixes = CommonAffixes(0, 0) if cost_table else find_common_affixes(a, b)
        a, b = self.affixes.trim(a), self.affixes.trim(b)
        self.is_mirrored, cell_count = select_direction(a.sizes, b.sizes)
        self.a, self.b = (mirror_tree(a), mirror_tree(b)) if self.is_mirrored else (a, b)
        if cost_table:
            cost_table = cost_table.round_for_summation(
                compute_rebuild_cost(a.labels, b.labels, cost_table)
            )
        self.cost_table = cost_table
        self.a_size, self.b_size = len(a.sizes), len(b.sizes)
        self.forced_deletions = max(self.a_size - self.b_size, 0)
        self.forced_insertions = max(self.b_size - self.a_size, 0)
        self.rebuild_cost = compute_rebuild_cost(a.labels, b.labels, cost_table)
        delete = float(cost_table.delete[a.labels].min()) if cost_table else 1.0
        insert = float(cost_table.insert[b.labels].min()) if cost_table else 1.0
        self.forced_cost = self.forced_deletions * delete + self.forced_insertions * insert
        self.slack_cost = delete + insert
        self.column_bytes = 2 * self.a_size * (8 if cost_table else 4)
        heavy_cells = estimate_heavy_path_cells(self.a_size, self.b_size)
        self.full_bytes = self.column_bytes * self.b_size * (2 if cell_count > heavy_cells else 1)
        fits = self.full_bytes <= get_memory_limit()
        self.full_cells = min(cell_count, 2 * heavy_cells) if fits else math.inf

    def solve[Result](self, limit: float, finish: Callable[[float, Band], Result]) -> Result:
        """Widen a band until its result is provably optimal, or full tables are cheaper."""
        min_edits = self._compute_min_edits()
        estimated_slack = min(self._estimate_slack(min_edits), self._compute_required_slack(limit))
        slack = self._select_initial_slack(min_edits, estimated_slack)
        lower_bound = 0 if self.cost_table else min_edits
        with Progress("Comparing trees") as progress:
            while self._is_worth_narrowing(self._get_band_width(slack)):
                with self._reserve_memory(self.column_bytes * self._get_band_width(slack)):
                    band = self._build_narrow_band(slack)
                    if (cell_count := self._estimate_band_cells(band)) > self.full_cells:
                        del band
                        break
                    distance = self._solve_in_band(band, cell_count, progress)
                    required_slack = self._compute_required_slack(min(distance, limit))
                    if required_slack <= slack or distance <= lower_bound:
                        return finish(distance, band)
                    del band
                slack = min(required_slack, max(4 * slack + 4, estimated_slack))
            with self._reserve_memory(self.full_bytes):
                return finish(*self._solve_full(progress))

    def _compute_min_edits(self) -> int:
        """Return the Levenshtein distance of the labels, a typically tight lower bound."""
        from rapidfuzz.distance import Levenshtein

        max_edits = min(
            _TRIAL_DIVISOR * get_memory_limit() // self.column_bytes, self.a_size + self.b_size
        )
        labels = self.a.labels.tolist(), self.b.labels.tolist()
        return Levenshtein.distance(*labels, score_cutoff=max_edits, score_hint=64)

    def _estimate_slack(self, min_edits: int) -> int:
        forced_edits = self.forced_deletions + self.forced_insertions
        return max(int(1.1 * min_edits) - forced_edits, 0) // 2 + 1

    def _select_initial_slack(self, min_edits: int, estimated_slack: int) -> int:
        """Try a far narrower band first: it is optimal if it attains the lower bound."""
        trial = min(estimated_slack // _TRIAL_DIVISOR, _MAX_TRIAL_SLACK)
        max_width = 2 * self._get_band_width(estimated_slack) / _TRIAL_DIVISOR
        is_cheap = self._get_band_width(trial) < max_width
        is_similar = 4 * min_edits < self.a_size
        return trial if is_cheap and is_similar and not self.cost_table else estimated_slack

    def _compute_required_slack(self, cost: float) -> int:
        """Return a slack such that any mapping outside its band costs more than `cost`."""
        budget = cost * TOLERANCE_FACTOR - self.forced_cost
        if budget >= self.slack_cost * min(self.a_size, self.b_size):
            return min(self.a_size, self.b_size)
        return int(budget / self.slack_cost) if budget > 0 else 0

    def _get_band_width(self, slack: int) -> int:
        return min(self.forced_deletions + self.forced_insertions + 2 * slack + 1, self.b_size)

    def _is_worth_narrowing(self, width: int) -> bool:
        """Allow narrowing to take up to a third of the time of full tables."""
        is_fast = 3 * _BAND_CELL_COST * self.a_size * width < self.full_cells
        return is_fast and self.slack_cost > 0 and width < self.b_size

    def _estimate_band_cells(self, band: Band) -> float:
        a_rows, b_rows = count_table_rows(band.a)[0], count_table_rows(band.b)[0]
        width = float((band.highs - band.lows).sum()) / self.a_size
        return _BAND_CELL_COST * (a_rows + 1) * width * min(b_rows / self.b_size + 1, width)

    def _reserve_memory(self, size: int) -> AbstractContextManager[object]:
        check_memory(size, f"comparing {self.description} that differ so much")
        return _large_pair_lock if size > _MAX_CONCURRENT_BYTES else nullcontext()

    def _build_band(self, deletions: int, insertions: int, width: int) -> Band:
        savings = compute_node_savings(
            self.a.labels, self.b.labels, width, deletions, self.cost_table
        )
        table = np.empty((self.a_size + 1, width + 1), savings.dtype)
        rows = np.arange(self.a_size + 1, dtype=np.int32)
        lows = np.maximum(rows - deletions, 0)
        highs = np.minimum(rows + insertions, self.b_size) + 1
        return Band(self.a.sizes, self.b.sizes, lows, highs, deletions, savings, table)

    def _build_narrow_band(self, slack: int) -> Band:
        """Build a band that contains every mapping too cheap to need more than `slack`."""
        band = self._build_band(
            self.forced_deletions + slack,
            self.forced_insertions + slack,
            self._get_band_width(slack),
        )
        min_saving = self.rebuild_cost - self.forced_cost - (slack + 1) * self.slack_cost
        return narrow_band(band, min_saving)

    def _solve_in_band(self, band: Band, cell_count: float, progress: Progress) -> float:
        b_roots = find_keyroots(band.b)
        root_by_end = np.full(self.b_size + 1, UNMAPPED, np.int32)
        root_by_end[b_roots + band.b[b_roots]] = b_roots
        a_roots = find_keyroots(band.a)
        batch_size = int(len(a_roots) * _CELLS_PER_CALL / cell_count) + 1
        for batch in split_range(len(a_roots), batch_size):
            accumulate_band_savings(band, a_roots[batch], root_by_end)
            progress.advance()
        return saving_to_distance(self.rebuild_cost, compute_band_saving(band))

    def _solve_full(self, progress: Progress) -> tuple[float, Band]:
        band = self._build_band(self.a_size, self.b_size, self.b_size)
        complete_savings(band.a, band.b, band.savings, progress)
        saving = get_best_saving(band.savings, 0, self.b_size)
        return saving_to_distance(self.rebuild_cost, saving), band
