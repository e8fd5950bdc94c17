"""Polynomial hashes of substrings (Karp and Rabin 1987), for many strings at once.

They let dictionary lookups of affixes and stems run in NumPy, without a Python string for each.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.ragged import compute_lengths, compute_offsets
from syntagma.core.symbols import UNKNOWN_CODE, to_code_points

type Hashes = NDArray[np.uint64]

_BASE = 0x9E3779B97F4A7C15


class HashedStrings(NamedTuple):
    """Strings with the prefix sums of `letter * base**position`, modulo 2**64."""

    starts: Int64Array
    lengths: Int64Array
    sums: Hashes
    inverse_powers: Hashes

    @classmethod
    def from_strings(cls, strings: Sequence[str]) -> HashedStrings:
        lengths, letters = compute_lengths(strings), to_code_points("".join(strings))
        terms = _compute_powers(_BASE, len(letters) + 1)
        terms[0] = 0
        terms[1:] *= letters.astype(np.uint64) + 1
        inverse_powers = _compute_powers(pow(_BASE, -1, 1 << 64), len(terms))
        return cls(
            compute_offsets(lengths)[:-1], lengths, terms.cumsum(dtype=np.uint64), inverse_powers
        )

    def hash_spans(
        self, indices: np.ndarray | slice, starts: np.ndarray | int, ends: np.ndarray
    ) -> Hashes:
        """Hash `strings[index][start:end]`, where `0 <= start <= end <= length`."""
        origins = self.starts[indices]
        firsts = origins + starts
        differences: Hashes = self.sums[origins + ends] - self.sums[firsts]
        return differences * self.inverse_powers[firsts]


class HashIndex(NamedTuple):
    """A map from distinct hashes to their indices."""

    sorted_hashes: Hashes
    indices: Int32Array

    @classmethod
    def from_hashes(cls, hashes: Hashes) -> HashIndex:
        order = hashes.argsort()
        return cls(
            np.append(hashes[order], ~np.uint64(0)), np.append(order, UNKNOWN_CODE).astype(np.int32)
        )

    def find(self, hashes: Hashes) -> Int32Array:
        """Return the index of each of `hashes`, or `UNKNOWN_CODE`."""
        ranks = self.sorted_hashes.searchsorted(hashes)
        return self.indices[np.where(self.sorted_hashes[ranks] == hashes, ranks, -1)]


def hash_strings(strings: Sequence[str]) -> Hashes:
    hashed = HashedStrings.from_strings(strings)
    return hashed.hash_spans(slice(None), 0, hashed.lengths)


def concatenate_hashes(left: Hashes, left_lengths: np.ndarray | int, right: Hashes) -> Hashes:
    """Return the hash of each left string followed by its right string."""
    powers = _compute_powers(_BASE, int(np.max(left_lengths, initial=0)) + 1)
    return np.asarray(left + powers[left_lengths] * right)


def combine_hashes(first: Hashes, *others: np.ndarray) -> Hashes:
    """Hash tuples. Unlike with concatenation, the boundaries between their items matter."""
    for other in others:
        first = (first ^ first >> 32) * np.uint64(_BASE) + other.astype(np.uint64)
    return first


def _compute_powers(base: int, count: int) -> Hashes:
    factors = np.full(count, base, np.uint64)
    factors[0] = 1
    return factors.cumprod(dtype=np.uint64)
