"""Zhang-Shasha tables restricted to a diagonal band (Touzet 2005), and mapping backtrace.

A mapping with few deletions and insertions only pairs nodes that are close in preorder. It also
aligns the two preorder label strings at the same cost, which narrows the band further.
"""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.trees.edit_distance.cost_tables import TOLERANCE_FACTOR, Savings

UNMAPPED = -1


class Band(NamedTuple):
    """The subtree sizes of two trees, and the savings of the mappings within a band.

    Such a mapping aligns the first `v` nodes of `a` with at least `lows[v]` and fewer than
    `highs[v]` nodes of `b`. Row `v` of `savings` starts at node `max(v - lag, 0)` of `b`. `table`
    is a scratch buffer with one more row and column.
    """

    a: Int32Array
    b: Int32Array
    lows: Int32Array
    highs: Int32Array
    lag: int
    savings: Savings
    table: Savings


class _Forests(NamedTuple):
    """A half-open preorder range of each tree's nodes."""

    a_start: int
    a_end: int
    b_start: int
    b_end: int


@kernel
def narrow_band(band: Band, min_saving: float) -> Band:
    """Keep the cells on a string alignment that saves `min_saving`, or on an optimal one."""
    # A string is a forest of single nodes. Its table holds the saving of each pair of suffixes.
    a_leaves, b_leaves = np.ones_like(band.a), np.ones_like(band.b)
    strings = Band(a_leaves, b_leaves, band.lows, band.highs, band.lag, band.savings, band.table)
    min_saving = min(min_saving, compute_band_saving(strings)) / TOLERANCE_FACTOR
    full_range = _Forests(0, len(band.a), 0, len(band.b))
    # The forward pass: the saving of each pair of prefixes, one row at a time.
    prefix_savings = np.zeros(len(band.b) + 1)
    lows, highs = np.empty_like(band.lows), np.empty_like(band.highs)
    low, high = 0, 0
    for v in range(len(lows)):
        start = max(low, band.lows[v])
        first, last = len(band.b), start
        best, diagonal = 0.0, prefix_savings[start - 1]
        for w in range(start, band.highs[v]):
            if low < w <= high:
                column = w - 1 - max(v - 1 - band.lag, 0)
                best = max(best, diagonal + band.savings[v - 1, column])
            diagonal = prefix_savings[w]
            prefix_savings[w] = best = max(best, diagonal)
            if best + _read_cell(strings, full_range, v, w) >= min_saving:
                first, last = min(first, w), w
            elif w >= high:
                break
        lows[v], highs[v] = low, high = min(first, last), max(last + 1, high)
    return Band(band.a, band.b, lows, highs, band.lag, band.savings, band.table)


@tight_kernel
def accumulate_band_savings(band: Band, a_roots: Int32Array, b_root_by_end: Int32Array) -> None:
    """Compute subtree savings on the rightmost paths of the keyroots `a_roots`."""
    for root in a_roots:
        end = root + band.a[root]
        for b_end in range(band.lows[end], band.highs[end]):
            if b_root_by_end[b_end] != UNMAPPED:
                _fill_table(band, _Forests(root + 1, end, b_root_by_end[b_end] + 1, b_end), True)


@tight_kernel
def compute_band_saving(band: Band) -> float:
    full_range = _Forests(0, len(band.a), 0, len(band.b))
    _fill_table(band, full_range, False)
    return float(_read_cell(band, full_range, 0, 0))


@tight_kernel
def _get_column_range(band: Band, forests: _Forests, v: int) -> tuple[int, int]:
    """Return the range of columns stored in row `v`. A sentinel 0 follows them."""
    low = min(max(band.lows[v], forests.b_start), forests.b_end)
    high = min(max(band.highs[v], low), forests.b_end)
    return low, high if v < forests.a_end else low


@tight_kernel
def _read_cell(band: Band, forests: _Forests, v: int, w: int) -> float:
    """Read a cell. Outside the band this is a smaller forest's saving, a valid lower bound."""
    low, high = _get_column_range(band, forests, v)
    saving: float = band.table[v, min(max(w, low), high) - low]
    return saving


@tight_kernel
def _fill_table(band: Band, forests: _Forests, updates_savings: bool) -> None:
    """Fill the forest table from the last row to the first."""
    a, b, table = band.a, band.b, band.table
    table[forests.a_end, 0] = 0
    for v in range(forests.a_end - 1, forests.a_start - 1, -1):
        low, high = _get_column_range(band, forests, v)
        if high == forests.b_start:
            break
        next_low, _ = _get_column_range(band, forests, v + 1)
        after_low, after_high = _get_column_range(band, forests, v + a[v])
        row, without_root, without_tree = table[v], table[v + 1], table[v + a[v]]
        savings, sizes = band.savings[v, low - max(v - band.lag, 0) :], b[low:]
        row[high - low] = 0
        best, after_width = row[high - low], after_high - after_low
        shift = next_low - low if v + 1 < forests.a_end else high - low
        # Unsigned indices skip Numba's check for negative values.
        for column in range(high - low - 1, -1, -1):
            index = np.uint64(column)
            after = min(max(low + column + int(sizes[index]) - after_low, 0), after_width)
            mapped = row.dtype.type(without_tree[np.uint64(after)] + savings[index])
            deleted = without_root[np.uint64(max(column - shift, 0))]
            best = max(best, max(deleted, mapped))
            row[index] = best
        # Where both forests are all the descendants of a node, the cell completes its saving.
        if updates_savings and v - 1 + a[v - 1] == forests.a_end:
            parent_savings = band.savings[v - 1]
            for w in range(low, high):
                if w - 1 + b[w - 1] == forests.b_end:
                    parent_savings[w - 1 - max(v - 1 - band.lag, 0)] += row[w - low]


@kernel
def trace_mapping(band: Band) -> Int32Array:
    """Backtrace the node of `b` that each node of `a` maps to, given subtree savings."""
    a, b = band.a, band.b
    targets = np.full(len(a), UNMAPPED, np.int32)
    pending = [_Forests(0, len(a), 0, len(b))]
    while pending:
        forests = pending.pop()
        _fill_table(band, forests, False)
        v, w = forests.a_start, forests.b_start
        while v < forests.a_end:
            low, high = _get_column_range(band, forests, v)
            w = max(w, low)
            if w >= high:
                break
            cell, v_end, w_end = _read_cell(band, forests, v, w), v + a[v], w + b[w]
            saving = band.savings[v, w - max(v - band.lag, 0)]
            if cell == _read_cell(band, forests, v_end, w_end) + saving:
                targets[v] = w
                if v_end == forests.a_end and w_end == forests.b_end:
                    v_end, w_end = v + 1, w + 1  # This table already holds the forests below.
                elif a[v] > 1 and b[w] > 1:
                    pending.append(_Forests(v + 1, v_end, w + 1, w_end))
                v, w = v_end, w_end
            elif cell == _read_cell(band, forests, v + 1, w):
                v += 1
            else:
                w += 1
    return targets
