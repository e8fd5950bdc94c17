"""Unsupervised chunking by a probabilistic right-linear grammar (Ponvert, Baldridge and Erk 2011).

It is a hidden Markov model whose emission depends on the next state too. A phrase is `BEGIN` and
then one or more `INSIDE`, and never includes a `STOP`: punctuation, or the end of a sentence.
"""

import numpy as np

from syntagma.core.arrays import BoolArray, Float64Array, Int32Array
from syntagma.core.jit.kernels import tight_kernel

STOP, BEGIN, INSIDE, OUTSIDE = range(4)
STATE_COUNT = 4

_IS_ALLOWED = np.array([[1, 1, 0, 1], [0, 0, 1, 0], [1, 1, 1, 1], [1, 1, 0, 1]], float)
_ITERATIONS, _PSEUDOCOUNT = 40, 0.1
_MIN_PROBABILITY = 1e-300
# A class that rarely precedes a stop rarely ends a phrase. Otherwise pronouns join their verbs.
_MIN_FINAL_RATE, _END_PENALTY = 0.7, 0.01


def estimate_states(classes: Int32Array, is_stop: BoolArray) -> Float64Array:
    """Train by EM, and return each word's state posteriors. The first and last word are stops."""
    class_count = int(classes.max()) + 1
    symbols = np.where(is_stop, class_count, classes).astype(np.int32)
    mask = np.tile(_IS_ALLOWED, (class_count + 1, 1, 1))
    mask[:-1, STOP], mask[-1, BEGIN:] = 0, 0
    totals = np.bincount(symbols)
    final_counts = np.bincount(symbols[:-1], is_stop[1:])
    mean_rate = final_counts[:-1].sum() / max(int(totals[:-1].sum()), 1)
    penalties = np.ones_like(mask)
    penalties[final_counts < _MIN_FINAL_RATE * mean_rate * totals, INSIDE] = _END_PENALTY
    penalties[:, :, INSIDE] = 1
    counts, posteriors = mask * totals[:, None, None], np.empty((len(symbols), STATE_COUNT))
    for _ in range(_ITERATIONS):
        counts += _PSEUDOCOUNT * mask
        rules = penalties * counts / counts.sum(axis=(0, 2), keepdims=True)
        counts = np.zeros_like(mask)
        run_forward_backward(rules, symbols, counts, posteriors)
    return posteriors


@tight_kernel
def run_forward_backward(
    rules: Float64Array, symbols: Int32Array, counts: Float64Array, posteriors: Float64Array
) -> None:
    """Add the expected count of each of `rules[symbol, state, next_state]`, and fill `posteriors`.

    The sequence starts and ends in `STOP`. `posteriors` first holds the scaled forward values.
    """
    posteriors[0], posteriors[0, STOP] = 0, 1
    for word in range(len(symbols) - 1):
        symbol, total = symbols[word], 0.0
        for following in range(STATE_COUNT):
            forward = 0.0
            for state in range(STATE_COUNT):
                forward += posteriors[word, state] * rules[symbol, state, following]
            posteriors[word + 1, following] = forward
            total += forward
        for following in range(STATE_COUNT):
            posteriors[word + 1, following] *= 1 / total
    posteriors[-1], posteriors[-1, STOP] = 0, 1
    for word in range(len(symbols) - 2, -1, -1):
        symbol = symbols[word]
        for following in range(STATE_COUNT):
            forward = _MIN_PROBABILITY
            for state in range(STATE_COUNT):
                forward += posteriors[word, state] * rules[symbol, state, following]
            # The last row is free, and holds the ratios of posterior to forward value.
            posteriors[-1, following] = posteriors[word + 1, following] / forward
        for state in range(STATE_COUNT):
            total = 0.0
            for following in range(STATE_COUNT):
                expected = posteriors[word, state] * rules[symbol, state, following]
                expected *= posteriors[-1, following]
                counts[symbol, state, following] += expected
                total += expected
            posteriors[word, state] = total
    posteriors[-1], posteriors[-1, STOP] = 0, 1
