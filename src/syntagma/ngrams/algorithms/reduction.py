"""Smaller back-off models, by count pruning and by quantisation (Whittaker and Raj 2001)."""

import numpy as np

from syntagma.ngrams.algorithms.backoff import LOG_ZERO, Backoff
from syntagma.ngrams.algorithms.packed_arrays import PackedIntegers, QuantisedFloats
from syntagma.ngrams.algorithms.trie import Trie

_PROBABILITY_BITS, _WEIGHT_BITS = 8, 6
_MIN_MASS = 1e-12


def prune_model(trie: Trie, model: Backoff, max_count: int) -> Backoff:
    """Drop the n-grams above order 1 that occur at most `max_count` times, and renormalise.

    An n-gram is no more frequent than its prefix or its suffix, so those are retained with it.
    """
    is_retained = trie.counts > max_count
    is_retained[: trie.level_offsets[2]] = True
    new_ids = np.append(is_retained.cumsum(dtype=np.int32) - 1, np.int32(-1))
    pruned = Trie(
        new_ids[trie.parents[is_retained]],
        trie.symbols[is_retained],
        trie.counts[is_retained],
        np.append(0, new_ids[trie.level_offsets[1:] - 1] + 1),
    )
    log_probabilities, old_weights = model.unpack_values()
    log_probabilities = log_probabilities[is_retained]
    probabilities = np.exp(log_probabilities, dtype=np.float64)
    nodes = slice(pruned.level_offsets[2], None)
    own_mass, lower_mass = (
        np.maximum(1 - np.bincount(pruned.parents[nodes], values, len(probabilities)), _MIN_MASS)
        for values in (probabilities[nodes], probabilities[pruned.suffixes[nodes]])
    )
    weights = np.log(own_mass / lower_mass)
    weights[pruned.get_level(0)] = old_weights[pruned.get_level(0)]
    index = pruned.child_index._replace(symbol_count=model.child_index.symbol_count)
    return Backoff(index, log_probabilities, weights, model.log_uniform)


def quantise_model(model: Backoff) -> Backoff:
    """Quantise the probabilities and weights, and pack the trie without loss."""
    if model.is_quantised:
        return model
    index, (log_probabilities, weights) = model.child_index, model.unpack_values()
    child_offsets, symbols = model.unpack_trie()
    return Backoff(
        index._replace(
            child_offsets=PackedIntegers.from_values(child_offsets),
            symbols=PackedIntegers.from_values(np.maximum(symbols, 0)),
        ),
        QuantisedFloats.from_values(np.maximum(log_probabilities, LOG_ZERO), _PROBABILITY_BITS),
        QuantisedFloats.from_values(weights[: index.context_count], _WEIGHT_BITS),
        model.log_uniform,
    )
