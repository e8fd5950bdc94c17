"""Selects the next inputs: first to identify the targets of transitions, then to find new states.

A plan continues the current trace where it can, because a reset loses the inputs that led there.
"""

from typing import NamedTuple

import numpy as np

from syntagma.automata.active.coverage import Coverage
from syntagma.automata.active.folding import Hypothesis
from syntagma.automata.active.separation import (
    INFINITE_LENGTH,
    compute_paths,
    compute_separators,
    get_path,
    get_separator,
)
from syntagma.automata.automaton import NO_STATE
from syntagma.core.arrays import BoolArray, Float64Array, Int32Array
from syntagma.core.jit.kernels import tight_kernel

# Short traces keep counterexamples cheap to analyse. A few longer ones find counters.
_TRACE_LENGTH, _LONG_TRACE_PROBABILITY, _LONG_TRACE_FACTOR = 25, 0.05, 5
_MAX_SUFFIX_LENGTH = 32
_MEAN_INFIX_LENGTH = 4.0
_DISTANCE_COST = 0.2
_SINK_WEIGHT = 0.1
# The value of an alternative that is one more input from being refuted.
_DISCOUNT = 0.5
_UNRESOLVED_BONUS = 0.5


class Plan(NamedTuple):
    should_reset: bool
    word: list[int]


class Planner:
    """Plans queries on the assumption that `hypothesis` is correct."""

    def __init__(
        self,
        hypothesis: Hypothesis,
        coverage: Coverage,
        alternatives: BoolArray,
        rng: np.random.Generator,
    ) -> None:
        self._hypothesis, self._table = hypothesis, hypothesis.table
        self._coverage, self._alternatives, self._rng = coverage, alternatives, rng
        self._paths = compute_paths(self._table)
        self._separators = compute_separators(hypothesis)
        lengths = self._separators.lengths
        self._alternatives &= (lengths < INFINITE_LENGTH)[self._table]
        self._rival_weights = ((lengths % INFINITE_LENGTH) ** 2.0).cumsum(axis=1)
        is_sink = (self._table == np.arange(len(self._table))[:, None]).all(axis=1)
        self._weights = np.where(is_sink[self._table], _SINK_WEIGHT, 1.0)
        self._trace_length = _TRACE_LENGTH + int(self._paths.lengths[0].max())
        self._max_length = self._trace_length

    def plan_identification(self, history: list[int], state: int) -> Plan | None:
        """Continue `history`, which ends in `state`, to refute alternatives. `None` if done."""
        if len(history) < self._trace_length and (suffix := self._select_suffix(history)):
            return Plan(False, suffix)
        is_unresolved = (self._table == NO_STATE) | self._alternatives.any(axis=2)
        if not is_unresolved.any():
            return None
        distances = self._measure_distances(state, len(history))[:, None]
        costs = distances + self._rng.random(self._table.shape)
        source, symbol = divmod(
            int(np.where(is_unresolved, costs, np.inf).argmin()), costs.shape[1]
        )
        should_reset, word = self._plan_path(state, len(history), source)
        word.append(symbol)
        if self._table[source, symbol] != NO_STATE:
            word += self._select_suffix(word if should_reset else history + word)
        return Plan(should_reset, word)

    def plan_test(self, length: int, state: int) -> Plan:
        """Take a rarely used transition, a random infix, and a separating sequence."""
        table, rng = self._table, self._rng
        _, pair_counts, counts = self._coverage
        costs = 1 + _DISTANCE_COST * self._measure_distances(state, length)
        costs = (counts + rng.random(table.shape)) * costs[:, None] / self._weights
        source, symbol = divmod(int(costs.argmin()), table.shape[1])
        should_reset, word = self._plan_path(state, length, source)
        word.append(symbol)
        for uniform in rng.random(rng.geometric(1 / (1 + _MEAN_INFIX_LENGTH)) - 1).tolist():
            target = table.item(source, symbol)
            weights = (self._weights[target] / (1 + pair_counts[source, symbol])).cumsum()
            source, symbol = target, _draw_index(weights, uniform)
            word.append(symbol)
        target = table.item(source, symbol)
        rival = _draw_index(self._rival_weights[target], rng.random())
        word += get_separator(table, self._separators, target, rival)
        if should_reset:
            is_long = rng.random() < _LONG_TRACE_PROBABILITY
            self._max_length = self._trace_length * (_LONG_TRACE_FACTOR if is_long else 1)
        self._count_transitions(0 if should_reset else state, word)
        return Plan(should_reset, word)

    def _count_transitions(self, state: int, word: list[int]) -> None:
        for symbol, next_symbol in zip(word, [*word[1:], None], strict=True):
            self._coverage.counts[state, symbol] += 1
            if next_symbol is not None:
                self._coverage.pair_counts[state, symbol, next_symbol] += 1
            state = self._table.item(state, symbol)

    def _measure_distances(self, state: int, length: int) -> Int32Array:
        """Return the inputs needed to reach each state, where a reset counts as one."""
        after_reset: Int32Array = self._paths.lengths[0] + 1
        if length >= self._max_length:
            return after_reset
        return np.asarray(np.minimum(after_reset, self._paths.lengths[state]))

    def _plan_path(self, state: int, length: int, target: int) -> Plan:
        lengths = self._paths.lengths
        should_reset = length >= self._max_length or lengths[state, target] > lengths[0, target] + 1
        start = 0 if should_reset else state
        return Plan(bool(should_reset), get_path(self._table, self._paths, start, target))

    def _select_suffix(self, prefix: list[int]) -> list[int]:
        state_count, symbol_count = self._table.shape
        word = np.zeros(len(prefix) + max(_MAX_SUFFIX_LENGTH, state_count), np.int32)
        word[: len(prefix)] = prefix
        length = _extend_word(
            self._hypothesis,
            self._separators.lengths,
            self._alternatives,
            word,
            len(prefix),
            self._trace_length,
            np.empty((len(word) * state_count, 4), np.int32),
            self._rng.random((symbol_count,)) * 1e-3,
        )
        suffix: list[int] = word[len(prefix) : length].tolist()
        return suffix


def _draw_index(cumulative_weights: Float64Array, uniform: float) -> int:
    return int(cumulative_weights.searchsorted(uniform * cumulative_weights[-1]))


@tight_kernel
def _extend_word(
    hypothesis: Hypothesis,
    separations: Int32Array,
    alternatives: BoolArray,
    word: Int32Array,
    prefix_length: int,
    soft_limit: int,
    pending: Int32Array,
    jitter: Float64Array,
) -> int:
    """Extend a prefix greedily, clear the `alternatives` that it refutes, and return its length.

    A row of `pending` is an alternative (source, symbol, target) of a transition that the word has
    taken, and the state in which the system would now be if that alternative were true.
    """
    table, outputs = hypothesis
    state, pending_count = 0, 0
    for position in range(len(word)):
        if position >= prefix_length:
            word[position] = _select_symbol(
                hypothesis, separations, alternatives, pending[:pending_count], state, jitter
            )
            if word[position] < 0:
                return position
        symbol, retained_count = word[position], 0
        for index in range(pending_count):
            source, taken, target, rival = pending[index]
            if table[rival, symbol] == NO_STATE:
                continue
            if outputs[rival, symbol] != outputs[state, symbol]:
                alternatives[source, taken, target] = False
            elif alternatives[source, taken, target]:
                _set_row(pending[retained_count], source, taken, target, table[rival, symbol])
                retained_count += table[rival, symbol] != table[state, symbol]
        pending_count = retained_count
        if position < max(soft_limit, prefix_length):
            for other in range(len(table)):
                _set_row(pending[pending_count], state, symbol, other, other)
                pending_count += alternatives[state, symbol, other]
        state = table[state, symbol]
    return len(word)


@tight_kernel
def _set_row(row: Int32Array, source: int, symbol: int, target: int, rival: int) -> None:
    row[0], row[1], row[2], row[3] = source, symbol, target, rival


@tight_kernel
def _select_symbol(
    hypothesis: Hypothesis,
    separations: Int32Array,
    alternatives: BoolArray,
    pending: Int32Array,
    state: int,
    jitter: Float64Array,
) -> int:
    """Return the symbol that refutes the most, or -1. It must make progress, or walks cycle."""
    table, outputs = hypothesis
    min_separation = INFINITE_LENGTH
    for source, taken, target, rival in pending:
        if alternatives[source, taken, target]:
            min_separation = min(min_separation, separations[state, rival])
    best_symbol, best_score = -1, 0.0
    for symbol, successor in enumerate(table[state]):
        if successor == NO_STATE:
            continue
        score, makes_progress = jitter[symbol], False
        for source, taken, target, rival in pending:
            if table[rival, symbol] != NO_STATE and alternatives[source, taken, target]:
                is_refuted = outputs[rival, symbol] != outputs[state, symbol]
                remaining = 0 if is_refuted else separations[successor, table[rival, symbol]]
                score += _DISCOUNT**remaining
                makes_progress |= remaining < min_separation
        for is_alternative in alternatives[state, symbol]:
            if is_alternative:
                score *= 1 + _UNRESOLVED_BONUS
                break
        if makes_progress and score > best_score:
            best_symbol, best_score = symbol, score
    return best_symbol
