"""Quantisation error, topographic error, and each cell's hit count, majority label and ids."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float32Array, Int64Array
from syntagma.core.linalg import limit_blas_threads
from syntagma.maps.algorithms.bmu_search import NO_CELL, Matches, Points
from syntagma.maps.dataset import is_missing
from syntagma.maps.grid import Grid

_MAX_EXAMPLES_PER_CELL = 3


def compute_errors(matches: Matches, grid: Grid, unit: float) -> tuple[float, float]:
    """Return the quantisation and topographic errors of the rows that have a BMU."""
    has_bmu = matches.best != NO_CELL
    best, second, distance = (column[has_bmu] for column in matches)
    return float(distance.mean() * unit), float((~grid.are_neighbours(best, second)).mean())


class UnitStatistics(NamedTuple):
    """Statistics of the training rows. `labels` is "" for a cell without a labelled row.

    `row_numbers` has each cell's first rows, counted from 1 and padded with 0.
    """

    hits: Int64Array
    labels: list[str]
    examples: list[list[str]]
    quantisation_error: float
    topographic_error: float
    row_numbers: Int64Array


def compute_unit_statistics(
    points: Points,
    weights: Float32Array,
    grid: Grid,
    unit: float,
    labels: Sequence[str] | None,
    ids: Sequence[str] | None,
) -> UnitStatistics:
    with limit_blas_threads():
        matches = points.match(weights)
    rows = np.flatnonzero(matches.best != NO_CELL)
    cells = matches.best[rows]
    return UnitStatistics(
        np.bincount(cells, minlength=len(grid)),
        _find_majority_labels(labels, rows, cells, len(grid)),
        _collect_example_ids(ids, rows, cells, len(grid)),
        *compute_errors(matches, grid, unit),
        _collect_row_numbers(rows, cells, len(grid)),
    )


def _collect_row_numbers(rows: Int64Array, cells: Int64Array, cell_count: int) -> Int64Array:
    row_numbers = np.zeros((cell_count, _MAX_EXAMPLES_PER_CELL), np.int64)
    remaining, exhausted = rows + 1, np.iinfo(np.int64).max
    for rank in range(_MAX_EXAMPLES_PER_CELL):
        first = np.full(cell_count, exhausted)
        np.minimum.at(first, cells, remaining)
        row_numbers[:, rank] = np.where(first == exhausted, 0, first)
        remaining[remaining == first[cells]] = exhausted
    return row_numbers


def _find_majority_labels(
    labels: Sequence[str] | None, rows: Int64Array, cells: Int64Array, cell_count: int
) -> list[str]:
    majority = [""] * cell_count
    if labels is None:
        return majority
    import pandas as pd

    codes, names = pd.factorize(np.array(labels, object)[rows], sort=True)
    is_labelled = ~np.array(list(map(is_missing, names)))[codes]
    pairs, counts = np.unique(
        cells[is_labelled] * len(names) + codes[is_labelled], return_counts=True
    )
    for pair in pairs[np.argsort(-counts, kind="stable")].tolist():
        cell, code = divmod(pair, len(names))
        majority[cell] = majority[cell] or names[code]
    return majority


def _collect_example_ids(
    ids: Sequence[str] | None, rows: Int64Array, cells: Int64Array, cell_count: int
) -> list[list[str]]:
    examples: list[list[str]] = [[] for _ in range(cell_count)]
    if ids is not None:
        for row, cell in zip(rows.tolist(), cells.tolist(), strict=True):
            if len(examples[cell]) < _MAX_EXAMPLES_PER_CELL and ids[row]:
                examples[cell].append(ids[row])
    return examples
