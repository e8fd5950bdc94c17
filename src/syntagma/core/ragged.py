"""Ragged arrays in CSR layout: row `i` is `values[offsets[i]:offsets[i + 1]]`."""

from collections.abc import Sequence, Sized
from itertools import pairwise

import numpy as np

from syntagma.core.arrays import Int64Array


def compute_lengths(rows: Sequence[Sized]) -> Int64Array:
    return np.fromiter(map(len, rows), np.int64, len(rows))


def compute_offsets(lengths: np.ndarray) -> Int64Array:
    """Return the prefix sums of `lengths`, starting with 0."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def compute_row_ids(offsets: Int64Array) -> Int64Array:
    """Return the row index of each value."""
    return np.arange(len(offsets) - 1).repeat(np.diff(offsets))


def gather_rows(offsets: Int64Array, row_ids: np.ndarray) -> tuple[Int64Array, Int64Array]:
    """Return the value indices of the rows `row_ids`, and the offsets of that selection."""
    return concatenate_ranges(offsets[row_ids], offsets[row_ids + 1])


def concatenate_ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[Int64Array, Int64Array]:
    """Return the integers of each `range(start, stop)` in turn, and the offsets of the ranges."""
    lengths = stops - starts
    offsets = compute_offsets(lengths)
    return np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths), offsets


def split_rows[Value](values: list[Value], offsets: Int64Array) -> list[list[Value]]:
    return [values[start:end] for start, end in pairwise(offsets.tolist())]


def partition_by_size(offsets: Int64Array, block_size: int = 1 << 19) -> list[slice]:
    """Partition the rows into consecutive blocks of about `block_size` values each."""
    _, starts = np.unique(offsets[:-1] // block_size, return_index=True)
    boundaries = [*starts.tolist(), len(offsets) - 1]
    return [slice(start, stop) for start, stop in pairwise(boundaries)]
