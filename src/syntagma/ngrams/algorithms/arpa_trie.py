"""A back-off trie from lists of n-grams with probabilities, as an ARPA file has them."""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.ngrams.algorithms.backoff import Backoff
from syntagma.ngrams.algorithms.trie import Trie
from syntagma.ngrams.algorithms.trie_lookup import ABSENT


class NgramList(NamedTuple):
    """The n-grams of one order, with natural logarithms. A NaN probability means backing off."""

    symbols: Int32Array  # [n-gram, order]
    log_probabilities: Float64Array
    log_backoff_weights: Float64Array


def build_backoff(
    levels: list[NgramList], symbol_count: int, unknown: int, default_log_uniform: float
) -> Backoff:
    """Build the model. Of repeated n-grams, the first counts."""
    levels, log_uniform = _extract_unknown(levels, unknown, default_log_uniform)
    # Pruned files may lack an n-gram's prefix or suffix, which the trie needs.
    if (result := _build_trie(levels)) is None:
        result = _build_trie(_add_substrings(levels))
    assert result is not None
    trie, probabilities, weights = result
    for depth in range(1, trie.order + 1):
        nodes = np.flatnonzero(np.isnan(probabilities[trie.get_level(depth)]))
        nodes += trie.level_offsets[depth]
        probabilities[nodes] = weights[trie.parents[nodes]] + probabilities[trie.suffixes[nodes]]
    index = trie.child_index._replace(symbol_count=symbol_count)
    return Backoff(index, probabilities, weights, log_uniform)


def _extract_unknown(
    levels: list[NgramList], unknown: int, default: float
) -> tuple[list[NgramList], float]:
    """Make `<unk>` the unseen symbol, which is never predicted, unless contexts have it."""
    is_unknown = levels[0].symbols[:, 0] == unknown
    if not is_unknown.any():
        return levels, default
    log_uniform = float(levels[0].log_probabilities[is_unknown][0])
    has_weight = levels[0].log_backoff_weights[is_unknown].any()
    if has_weight or any(unknown in level.symbols for level in levels[1:]):
        return levels, log_uniform
    return [NgramList(*(column[~is_unknown] for column in levels[0])), *levels[1:]], log_uniform


def _build_trie(levels: list[NgramList]) -> tuple[Trie, Float64Array, Float64Array] | None:
    """Return the trie and its nodes' values, or `None` if a prefix or a suffix is missing."""
    level_keys: list[Int64Array] = []
    probabilities, weights = [np.zeros(1)], [np.zeros(1)]
    for level in levels:
        keys = level.symbols[:, 0].astype(np.int64)
        for parent_keys, column in zip(level_keys, level.symbols.T[1:], strict=True):
            parents = np.searchsorted(parent_keys, keys)
            if (np.append(parent_keys, -1)[parents] != keys).any():
                return None
            keys = parents << 32 | column
        keys, rows = np.unique(keys, return_index=True)
        level_keys.append(keys)
        probabilities.append(level.log_probabilities[rows])
        weights.append(level.log_backoff_weights[rows])
    columns = [(keys >> 32, keys & 0xFFFFFFFF, np.ones_like(keys)) for keys in level_keys]
    trie = Trie.from_levels(1, columns)
    if (trie.suffixes[1:] == ABSENT).any():
        return None
    return trie, np.concatenate(probabilities), np.concatenate(weights)


def _add_substrings(levels: list[NgramList]) -> list[NgramList]:
    """Append every n-gram's prefix and suffix to the order below, with backed-off values."""
    completed = [levels[-1]]
    for level in levels[-2::-1]:
        longer = completed[-1].symbols
        symbols = np.concatenate([level.symbols, longer[:, :-1], longer[:, 1:]])
        rows = np.unique(symbols, axis=0, return_index=True)[1]
        sources = np.minimum(rows, len(level.symbols))
        completed.append(
            NgramList(
                symbols[rows],
                np.append(level.log_probabilities, np.nan)[sources],
                np.append(level.log_backoff_weights, 0)[sources],
            )
        )
    return completed[::-1]
