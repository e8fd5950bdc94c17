"""Predicts the next symbol and the remaining time of a prefix, with decision lists.

Contexts are tried from general to specific. A context gets a rule only if its own prediction (the
modal next symbol, or the median remaining time) beats the earlier rules in a sign test.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from syntagma.automata.algorithms.durations import SortedGroups
from syntagma.automata.algorithms.occurrences import Occurrences, find_indices, find_row_maxima
from syntagma.automata.algorithms.variants import HashArray, combine_hashes
from syntagma.automata.automaton import Steps
from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.core.model_state import ModelState, check_integrity

# The z-score that a rule needs.
_MIN_SIGNIFICANCE = 1.5
_NO_PREDICTION = -1.0


class DecisionList(NamedTuple):
    keys: HashArray  # The hashes of contexts, ascending.
    values: Float64Array

    @classmethod
    def fit(
        cls,
        contexts: list[HashArray],
        targets: Float64Array,
        summarise: Callable[[Int64Array, Float64Array], Float64Array],
        compute_loss: Callable[[Float64Array], np.ndarray],
    ) -> Self:
        """`summarise` gives each group's prediction, and `compute_loss` takes the residuals."""
        predictions = np.full(len(targets), _NO_PREDICTION)
        rule_keys, rule_values = [], []
        for level, context in enumerate(contexts):
            keys, groups = np.unique(context, return_inverse=True)
            values = summarise(groups, targets)
            gains = compute_loss(predictions - targets) - compute_loss(values[groups] - targets)
            # Normalised by its own magnitude, this is a sign test for losses of 0 and 1.
            margins = _MIN_SIGNIFICANCE * np.sqrt(np.bincount(groups, gains**2))
            is_rule = (np.bincount(groups, gains) > margins) | (level < 2)
            predictions = np.where(is_rule[groups], values[groups], predictions)
            rule_keys.append(keys[is_rule])
            rule_values.append(values[is_rule])
        keys, indices = np.unique(np.concatenate(rule_keys), return_index=True)
        return cls(keys, np.concatenate(rule_values)[indices])

    def predict(self, contexts: list[HashArray]) -> Float64Array:
        predictions = np.full(len(contexts[0]), _NO_PREDICTION)
        for context in contexts:
            indices = find_indices(self.keys, context)
            predictions[indices >= 0] = self.values[indices[indices >= 0]]
        return predictions

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}_contexts": self.keys, f"{name}_values": self.values}

    @classmethod
    def restore(cls, stored: ModelState, name: str, value_limit: float) -> Self:
        keys = stored.get_array(f"{name}_contexts", np.uint64, (None,))
        check_integrity((keys[1:] > keys[:-1]).all(), f"'{name}_contexts' is not sorted")
        values = stored.get_array(
            f"{name}_values", np.float64, keys.shape, minimum=0, below=value_limit
        )
        return cls(keys, values)


@dataclass(frozen=True, eq=False)
class Forecaster:
    next_symbols: DecisionList
    remaining_seconds: DecisionList  # Empty without timestamps.

    @classmethod
    def fit(cls, steps: Steps, timestamps: Float64Array | None) -> Self:
        contexts = list(_hash_contexts(steps, timestamps))
        targets = steps.codes.astype(np.float64)
        next_symbols = DecisionList.fit(
            contexts, targets, _compute_modes, lambda residuals: 1.0 * (residuals != 0)
        )
        times = _get_prefix_times(steps, timestamps)
        remaining = (times[steps.ends].repeat(steps.ends - steps.starts + 1) - times).round(6)
        is_timed = np.isfinite(remaining)
        contexts = [context[is_timed] for context in contexts]
        targets = remaining[is_timed].clip(0)
        return cls(next_symbols, DecisionList.fit(contexts, targets, _compute_medians, np.abs))

    def predict(
        self, steps: Steps, timestamps: Float64Array | None
    ) -> tuple[Int64Array, Float64Array]:
        """Return each prefix's next code and its remaining seconds, which are -1 if unknown."""
        contexts = [context[steps.ends] for context in _hash_contexts(steps, timestamps)]
        codes = self.next_symbols.predict(contexts).astype(np.int64)
        return codes, self.remaining_seconds.predict(contexts)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.next_symbols.to_arrays("next") | self.remaining_seconds.to_arrays("remaining")

    @classmethod
    def restore(cls, stored: ModelState, symbol_count: int) -> Self:
        return cls(
            DecisionList.restore(stored, "next", symbol_count + 1),
            DecisionList.restore(stored, "remaining", np.inf),
        )


def _hash_contexts(steps: Steps, timestamps: Float64Array | None) -> Iterator[HashArray]:
    """Yield hashes of the prefix before each step. They are stored, so they must not change."""
    step_count = len(steps.codes)
    starts = steps.starts.repeat(steps.ends - steps.starts + 1)
    positions = (np.arange(step_count) - starts).astype(np.uint64)

    def salt_values(level: int, values: np.ndarray) -> HashArray:
        return combine_hashes(np.full(step_count, level, np.uint64), values.astype(np.uint64))

    def sum_prefixes(values: HashArray) -> HashArray:
        sums = values.cumsum() - values
        return sums - sums[starts]

    symbols = salt_values(1, steps.codes)
    last = np.roll(symbols, 1)  # For an empty prefix, this is the end symbol.
    occurrences = Occurrences.from_codes(steps.codes, np.append(steps.starts, step_count))
    is_first = np.zeros(step_count, bool)
    is_first[steps.starts[occurrences.rows] + occurrences.positions] = True
    yield salt_values(0, np.zeros(step_count))
    yield last
    yield combine_hashes(last, salt_values(2, np.roll(last, 1) * (positions > 0)))
    yield combine_hashes(last, salt_values(3, sum_prefixes(symbols * is_first)))
    yield combine_hashes(last, salt_values(4, sum_prefixes(symbols)))
    times = _get_prefix_times(steps, timestamps)
    elapsed = (times - times[(starts + 1).clip(max=step_count - 1)]).round(6)
    # The binary exponent, halved, gives buckets that grow by a factor of 4.
    buckets = np.frexp(1 + np.nan_to_num(elapsed).clip(0) * 1000)[1] // 2
    yield combine_hashes(last, salt_values(5, np.where(np.isnan(elapsed), 0, buckets + 1)))


def _get_prefix_times(steps: Steps, timestamps: Float64Array | None) -> Float64Array:
    """Return the time of the last event before each step, or NaN."""
    times = np.full(len(steps.codes), np.nan)
    if timestamps is not None:
        times[np.delete(np.arange(len(times)), steps.starts)] = timestamps
    return times


def _compute_modes(groups: Int64Array, targets: Float64Array) -> Float64Array:
    radix = int(targets.max()) + 1
    keys, counts = np.unique(groups * radix + targets.astype(np.int64), return_counts=True)
    offsets = np.searchsorted(keys // radix, np.arange(groups.max() + 2))
    _, indices = find_row_maxima(counts.astype(np.float64), offsets)
    return (keys[indices] % radix).astype(np.float64)


def _compute_medians(groups: Int64Array, targets: Float64Array) -> Float64Array:
    return SortedGroups.from_values(groups, targets).get_quantiles(0.5)
