"""Sparse counts of symbols and n-grams per trace."""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.ragged import compute_row_ids
from syntagma.core.symbols import compact_codes


class Occurrences(NamedTuple):
    """A sparse matrix of traces by features, with one entry per feature present in a trace."""

    offsets: Int64Array
    rows: Int64Array
    features: Int32Array
    counts: Int64Array
    positions: Int64Array  # Of the first occurrence, within its trace.

    @classmethod
    def from_codes(cls, codes: Int32Array, offsets: Int64Array) -> Occurrences:
        features = np.empty(len(codes), np.int32)
        counts, positions = np.zeros((2, len(codes)), np.int64)
        entry_offsets = np.zeros(len(offsets), np.int64)
        last_entries = np.full(codes.max(initial=0) + 1, -1, np.int64)
        _count_features(codes, offsets, last_entries, entry_offsets, features, counts, positions)
        size, rows = entry_offsets[-1], compute_row_ids(entry_offsets)
        return cls(entry_offsets, rows, features[:size], counts[:size], positions[:size])

    def sum_by_row(self, values: np.ndarray) -> Float64Array:
        return np.bincount(self.rows, values, len(self.offsets) - 1).astype(np.float64)

    def count_traces(self, weights: Int64Array, feature_count: int) -> Int64Array:
        """Return the total weight of the rows that contain each feature."""
        return np.bincount(self.features, weights[self.rows], feature_count).astype(np.int64)


def encode_ngrams(codes: Int32Array, boundary: int, order: int) -> tuple[Int32Array, Int32Array]:
    """Return the distinct n-grams, and the index of the one that ends at each of `codes`.

    Each trace is terminated by `boundary`, the highest code, which also pads its start.
    """
    radix = np.int64(boundary + 1)
    ngrams, indices = np.arange(radix, dtype=np.int32)[:, None], codes
    history = codes
    is_trace_start = np.roll(codes, 1) == boundary
    for _ in range(order - 1):
        history = np.where(is_trace_start, boundary, np.roll(history, 1))
        keys, indices = compact_codes(indices * radix + history)
        ngrams = np.column_stack([keys % radix, ngrams[keys // radix]]).astype(np.int32)
    return ngrams, indices


def find_row_maxima(values: Float64Array, offsets: Int64Array) -> tuple[Float64Array, Int64Array]:
    """Return each ragged row's maximum and its first index, or -inf and -1 for an empty row."""
    maxima, indices = np.full(len(offsets) - 1, -np.inf), np.full(len(offsets) - 1, -1)
    _find_maxima(values, offsets, maxima, indices)
    return maxima, indices


def find_indices(sorted_keys: np.ndarray, keys: np.ndarray) -> Int64Array:
    """Return the index of each key in `sorted_keys`, or -1, which selects an appended default."""
    if not len(sorted_keys):
        return np.full(len(keys), -1)
    indices = np.searchsorted(sorted_keys, keys).clip(max=len(sorted_keys) - 1)
    return np.where(sorted_keys[indices] == keys, indices, -1)


@tight_kernel
def _count_features(
    codes: Int32Array,
    offsets: Int64Array,
    last_entries: Int64Array,
    entry_offsets: Int64Array,
    features: Int32Array,
    counts: Int64Array,
    positions: Int64Array,
) -> None:
    size = 0
    for row in range(len(offsets) - 1):
        for position in range(offsets[row], offsets[row + 1]):
            code = codes[position]
            if last_entries[code] < entry_offsets[row]:
                last_entries[code], features[size] = size, code
                positions[size] = position - offsets[row]
                size += 1
            counts[last_entries[code]] += 1
        entry_offsets[row + 1] = size


@tight_kernel
def _find_maxima(
    values: Float64Array, offsets: Int64Array, maxima: Float64Array, indices: Int64Array
) -> None:
    for row in range(len(maxima)):
        for index in range(offsets[row], offsets[row + 1]):
            if values[index] > maxima[row]:
                maxima[row], indices[row] = values[index], index
