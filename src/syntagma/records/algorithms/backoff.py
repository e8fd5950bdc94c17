"""Choosing a back-off chain and fitting its escapes, by the bits of validation symbols."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from syntagma.compression.entropy.arithmetic_coder import PROBABILITY_ONE
from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.records.algorithms.byte_contexts import BUCKET_COUNT
from syntagma.records.algorithms.tables import MAX_LEVEL_COUNT, compute_buckets

SYMBOL_BITS = 16
# A level costs time and model size, so it must save this fraction of the bits, and this many.
_MIN_GAIN, _MIN_GAIN_BITS = 0.01, 24
_PRIOR_WEIGHT = 8


class Outcomes(NamedTuple):
    """For each validation symbol: its context's bucket or -1, and its probability there or 0."""

    buckets: Int64Array
    probabilities: Float64Array


class Chain[Level](NamedTuple):
    levels: Sequence[Level]
    escape_probabilities: list[Float64Array]
    bit_count: float


def count_pairs(keys: Int64Array, symbols: Int64Array) -> tuple[Int64Array, Int64Array]:
    """Return the sorted pairs of a key and a symbol, each as one integer, and their counts."""
    return np.unique((keys << SYMBOL_BITS | symbols)[symbols >= 0], return_counts=True)


def group_pairs(pairs: Int64Array, counts: Int64Array) -> tuple[Int64Array, Int64Array, Int64Array]:
    """Return each context's key, number of symbols and total count."""
    starts = np.flatnonzero(np.diff(pairs >> SYMBOL_BITS, prepend=-1))
    return (
        pairs[starts] >> SYMBOL_BITS,
        np.diff(starts, append=len(pairs)),
        np.add.reduceat(counts, starts),
    )


def evaluate_context(keys: Int64Array, symbols: Int64Array, split: int, min_total: int) -> Outcomes:
    """Count the symbols before `split`, and look up the rest. A negative symbol always escapes."""
    pairs, counts = count_pairs(keys[:split], symbols[:split])
    keys, symbols = keys[split:], symbols[split:]
    if not len(pairs):
        return Outcomes(np.full(len(keys), -1), np.zeros(len(keys)))
    context_keys, sizes, totals = group_pairs(pairs, counts)
    contexts = np.searchsorted(context_keys, keys).clip(max=len(context_keys) - 1)
    queries = keys << SYMBOL_BITS | symbols
    entries = np.searchsorted(pairs, queries).clip(max=len(pairs) - 1)
    has_context = (context_keys[contexts] == keys) & (totals[contexts] >= min_total)
    return Outcomes(
        np.where(has_context, compute_buckets(totals, sizes)[contexts], -1),
        np.where(has_context & (pairs[entries] == queries), counts[entries] / totals[contexts], 0),
    )


def evaluate_predictor(predictions: Int64Array, symbols: Int64Array) -> Outcomes:
    predicted, buckets = np.divmod(predictions, BUCKET_COUNT)
    return Outcomes(np.where(predicted < 0, -1, buckets), (predicted == symbols).astype(float))


def choose_chain[Level](
    last_level: Level,
    propose_levels: Callable[[Sequence[Level]], Iterable[Level]],
    evaluate: Callable[[Level], Outcomes],
    fallback_bits: float,
) -> Chain[Level]:
    """Greedily insert the proposed level that saves the most bits, before `last_level`."""

    @cache
    def prepare(level: Level) -> tuple[Int64Array, Float64Array]:
        """Code a hit as even and an escape as odd, by bucket; 1 is a missing context."""
        buckets, probabilities = evaluate(level)
        is_hit = probabilities > 0
        return 2 * (buckets + 1) + ~is_hit, -np.log2(np.where(is_hit, probabilities, 1))

    def fit(levels: Sequence[Level]) -> Chain[Level]:
        escape_probabilities, bit_count = [], 0.0
        pending: slice | Int64Array = slice(None)
        for level in levels:
            all_codes, all_bits = prepare(level)
            codes, bits = all_codes[pending], all_bits[pending]
            hits, escapes = np.bincount(codes, minlength=2 * BUCKET_COUNT + 2)[2:].reshape(-1, 2).T
            prior = (escapes.sum() + 0.4) / (escapes.sum() + hits.sum() + 0.8)
            probabilities = (escapes + _PRIOR_WEIGHT * prior) / (escapes + hits + _PRIOR_WEIGHT)
            probabilities = probabilities.clip(4 / PROBABILITY_ONE, 1 - 4 / PROBABILITY_ONE)
            escape_probabilities.append(probabilities)
            bit_count += float(bits.sum() - escapes @ np.log2(probabilities))
            bit_count -= float(hits @ np.log2(1 - probabilities))
            escaped = np.flatnonzero(codes & 1)
            pending = escaped if isinstance(pending, slice) else pending[escaped]
        return Chain(levels, escape_probabilities, bit_count + fallback_bits * len(escaped))

    chain = fit([last_level])
    while len(chain.levels) < MAX_LEVEL_COUNT and chain.bit_count > _MIN_GAIN_BITS:
        trials = (
            fit([*chain.levels[:position], level, *chain.levels[position:]])
            for level in propose_levels(chain.levels)
            if level not in chain.levels
            for position in range(len(chain.levels))
        )
        best = min(trials, key=lambda trial: trial.bit_count, default=chain)
        if best.bit_count > (1 - _MIN_GAIN) * chain.bit_count - _MIN_GAIN_BITS:
            break
        chain = best
    return chain
