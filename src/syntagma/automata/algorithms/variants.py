"""Trace variants (the distinct traces of a log), identified by 64-bit hashes."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syntagma.core.arrays import BoolArray, Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.symbols import SymbolSequences, normalise_symbols

type HashArray = NDArray[np.uint64]

# Hashes are stored in model files, so these constants are part of the format.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SHIFT = np.uint64(29)


class Variants(NamedTuple):
    """The distinct traces in ascending order of hash, which is independent of the input order."""

    traces: SymbolSequences
    hashes: HashArray
    weights: Int64Array  # The number of traces of each variant.
    indices: Int64Array  # The variant of each trace.

    @classmethod
    def from_sequences(cls, traces: SymbolSequences) -> Variants:
        hashes = np.empty(len(traces), np.uint64)
        _hash_traces(hash_texts(traces.vocabulary), traces.symbols.codes, traces.offsets, hashes)
        distinct, indices, weights = np.unique(hashes, return_inverse=True, return_counts=True)
        representatives = np.empty(len(distinct), np.int64)
        representatives[indices] = np.arange(len(traces))
        return cls(traces.take(representatives), distinct, weights, indices)

    def count_traces(self, mask: BoolArray) -> Int64Array:
        """Return the weight of each variant among the traces in `mask`."""
        return np.bincount(self.indices[mask], minlength=len(self.weights))


def hash_texts(values: Iterable[object]) -> HashArray:
    digests = (
        hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
        for text in normalise_symbols(values)
    )
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)


def combine_hashes(first: HashArray, second: HashArray) -> HashArray:
    mixed = (first * _MULTIPLIER + second) * _MULTIPLIER
    return mixed ^ (mixed >> _SHIFT)


@tight_kernel
def _hash_traces(
    symbol_hashes: HashArray, codes: Int32Array, offsets: Int64Array, hashes: HashArray
) -> None:
    for trace in range(len(hashes)):
        state = _MULTIPLIER
        for event in range(offsets[trace], offsets[trace + 1]):
            state = (state + symbol_hashes[codes[event]]) * _MULTIPLIER
            state ^= state >> _SHIFT
        hashes[trace] = state
