"""An automaton as a distribution over traces: likelihood, anomaly threshold and sampling.

Transition probabilities use Witten-Bell smoothing (Witten and Bell 1991). They back off to the
states that are entered by the same symbols, and from there to the whole automaton.
"""

import math
from typing import NamedTuple

import numpy as np

from syntagma.automata.automaton import NO_STATE, Automaton, Steps, pad_table, run_traces
from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.errors import InputError
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import Categorical, SymbolSequences

MAX_SAMPLED_SYMBOLS = 200_000_000
DEFAULT_FALSE_ALARM_RATE = 0.002
# The pseudo-count that each distinct symbol of a state gives to the backoff distribution.
_PSEUDO_COUNT = 0.5
# The weight of the global distribution within the backoff distribution.
_GLOBAL_WEIGHT = 0.2
# The expected trace length of an automaton without counts.
_DEFAULT_TRACE_LENGTH = 20
_MAX_SAMPLED_TRACE_LENGTH = 10_000_000
_SAMPLE_BLOCK_SIZE = 1 << 14


class TraceScores(NamedTuple):
    """The log probability and the least likely step of each trace."""

    log_probabilities: Float64Array
    least_likely_steps: Int64Array  # Zero-based. The trace's length denotes its end.
    surprises: Float64Array  # The negative log probability of that step.


class StepModel(NamedTuple):
    """The smoothed distributions of an automaton's states."""

    table: Int32Array
    # After a missing transition, a trace resumes at its symbol's most frequent target.
    fallback_states: Int32Array
    # [cell]: the smoothed and backoff probabilities, and the uncertainty of the target state.
    cell_parameters: Float64Array

    def run_traces(self, steps: Steps) -> Int32Array:
        return run_traces(self.table, steps, self.fallback_states)

    def predict_symbols(self, steps: Steps, indices: Int64Array) -> Int64Array:
        """Return the most probable code at each of the steps `indices`."""
        column_count = self.table.shape[1] + 2
        codes = self.cell_parameters[:, 0].reshape(-1, column_count).argmax(axis=1)
        return np.asarray(codes[self.run_traces(steps)[indices] // column_count])

    def score_traces(self, steps: Steps, *, is_open: bool = False) -> TraceScores:
        """With `is_open`, the traces are prefixes, whose end is not a step."""
        trace_count = len(steps.starts)
        result = TraceScores(
            np.empty(trace_count), np.empty(trace_count, np.int64), np.empty(trace_count)
        )
        cells = self.run_traces(steps)
        _accumulate_scores(self.cell_parameters, cells, steps.ends, is_open, result)
        return result


def score_traces(machine: Automaton, steps: Steps, *, leave_one_out: bool = False) -> TraceScores:
    return build_step_model(machine, leave_one_out=leave_one_out).score_traces(steps)


def build_step_model(machine: Automaton, *, leave_one_out: bool = False) -> StepModel:
    """With `leave_one_out`, each step is removed from its own count."""
    weights = _compute_weights(machine)
    incoming = _sum_incoming_weights(machine, weights)
    backoff = _compute_backoff(weights, incoming)

    counts = (weights - leave_one_out).clip(0)
    totals = (weights.sum(axis=1, keepdims=True) - leave_one_out).clip(0)
    is_removed_type = (weights != 0) * (counts == 0)
    type_counts = np.count_nonzero(weights, axis=1, keepdims=True) - is_removed_type
    pseudo_counts = _PSEUDO_COUNT * type_counts.clip(1)
    smoothed = (counts + pseudo_counts * backoff) / (totals + pseudo_counts)

    # The probability that a transition's target is wrong halves with each observation.
    uncertainty = 0.5 ** (counts + 1) if machine.counts.any() else (counts == 0) / 2
    # The probability of an unknown symbol is below that of any known symbol.
    unknown = (weights.sum() + weights.size + 100) ** -3.0
    symbol_count = len(machine.symbols)
    tables = [
        pad_table(smoothed * (1 - unknown), symbol_count, unknown),
        pad_table(backoff * (1 - unknown), symbol_count, unknown),
        pad_table(uncertainty, symbol_count, 0.5),
    ]
    cell_parameters = np.stack([table.ravel() for table in tables], axis=1)
    return StepModel(machine.table, incoming.argmax(axis=0).astype(np.int32), cell_parameters)


@tight_kernel
def _accumulate_scores(
    cell_parameters: Float64Array,
    cells: Int32Array,
    ends: Int64Array,
    is_open: bool,
    result: TraceScores,
) -> None:
    """Sum log probabilities, filtering the probability that the current state is wrong.

    A rare transition may lead to the wrong state. Each step therefore mixes the state's own
    distribution with the backoff distribution, and Bayes' rule updates the mixture weight.
    """
    start = 0
    for trace, end in enumerate(ends):
        backoff_weight, total = 0.0, 0.0
        min_probability, least_likely_step = 2.0, start
        for step in range(start, end if is_open else end + 1):
            smoothed, backoff, uncertainty = cell_parameters[cells[step]]
            probability = (1 - backoff_weight) * smoothed + backoff_weight * backoff
            carried_weight = (1 - uncertainty) * backoff_weight * backoff / probability
            backoff_weight = uncertainty + carried_weight
            total += math.log(probability)
            if probability < min_probability:
                min_probability, least_likely_step = probability, step
        result.log_probabilities[trace] = total
        result.surprises[trace] = -math.log(min_probability)
        result.least_likely_steps[trace] = least_likely_step - start
        start = end + 1


def _compute_backoff(weights: Float64Array, incoming: Float64Array) -> Float64Array:
    """Return [state, symbol or end]: the distribution in other states with the same in-symbols."""
    emits = (weights > 0).astype(np.float64)
    is_entered = (incoming > 0).astype(np.float64)
    global_distribution = (emits.sum(axis=0) + 1) / (emits.sum() + emits.shape[1])
    incoming_fractions = incoming / incoming.sum(axis=1, keepdims=True).clip(1)
    pooled = np.linalg.multi_dot([incoming_fractions, is_entered.T, emits])
    own_contribution = incoming_fractions.sum(axis=1)[:, None] * emits
    backoff = (pooled - own_contribution).clip(0) + _GLOBAL_WEIGHT * global_distribution
    return np.asarray(backoff / backoff.sum(axis=1, keepdims=True))


def estimate_threshold(
    machine: Automaton,
    steps: Steps,
    false_alarm_rate: float = DEFAULT_FALSE_ALARM_RATE,
    weights: Int64Array | int = 1,
) -> float:
    """Estimate the surprise that at most `false_alarm_rate` of unseen normal traces exceed."""
    surprises = score_traces(machine, steps, leave_one_out=True).surprises.repeat(weights)
    return float(np.quantile(surprises, 1 - false_alarm_rate, method="higher")) + 1e-9


def _compute_weights(machine: Automaton) -> Float64Array:
    """Return the counts, or uniform transition weights if the automaton has none."""
    if machine.counts.any():
        return machine.counts.astype(np.float64)
    exists = machine.table != NO_STATE
    stop_weights = np.maximum(exists.sum(axis=1), 1) / _DEFAULT_TRACE_LENGTH
    return np.column_stack([exists, stop_weights])


def _sum_incoming_weights(machine: Automaton, weights: Float64Array) -> Float64Array:
    """Return [state, symbol]: the total weight of the transitions on the symbol into the state."""
    sources, symbols = np.nonzero(machine.table != NO_STATE)
    incoming = np.zeros(machine.table.shape)
    np.add.at(incoming, (machine.table[sources, symbols], symbols), weights[sources, symbols])
    return incoming


def sample_traces(machine: Automaton, count: int, rng: np.random.Generator) -> SymbolSequences:
    """Sample `count` traces from the unsmoothed distribution."""
    end_symbol = len(machine.symbols)
    cumulative_weights = _compute_weights(machine).cumsum(axis=1)
    blocks = [np.zeros(0, np.int32)]
    state, trace_count, open_trace_length = 0, 0, 0
    while trace_count < count:
        block = np.empty(_SAMPLE_BLOCK_SIZE, np.int32)
        uniforms = rng.random(_SAMPLE_BLOCK_SIZE)
        state = _sample_symbols(machine.table, cumulative_weights, state, uniforms, block)
        blocks.append(block)
        end_count = int(np.count_nonzero(block == end_symbol))
        trace_count += end_count
        open_trace_length = 0 if end_count else open_trace_length + _SAMPLE_BLOCK_SIZE
        if (
            open_trace_length > _MAX_SAMPLED_TRACE_LENGTH
            or len(blocks) * _SAMPLE_BLOCK_SIZE > MAX_SAMPLED_SYMBOLS
        ):
            raise InputError(
                f"the sample exceeds the limit of {_MAX_SAMPLED_TRACE_LENGTH:,} symbols a trace "
                f"or {MAX_SAMPLED_SYMBOLS:,} in total"
            )
    codes = np.concatenate(blocks)
    end_positions = np.flatnonzero(codes == end_symbol)[:count]
    offsets = compute_offsets(np.diff(end_positions, prepend=-1) - 1)
    return SymbolSequences(
        Categorical(machine.symbols, codes[codes != end_symbol][: offsets[-1]]), offsets
    )


@tight_kernel
def _sample_symbols(
    table: Int32Array,
    cumulative_weights: Float64Array,
    state: int,
    uniforms: Float64Array,
    codes: Int32Array,
) -> int:
    """Fill `codes` by inverse transform sampling, restarting at each end. Return the last state."""
    end_symbol = table.shape[1]
    for step, uniform in enumerate(uniforms):
        target_weight = uniform * cumulative_weights[state, end_symbol]
        low, high = 0, end_symbol
        while low < high:
            middle = (low + high) // 2
            if cumulative_weights[state, middle] > target_weight:
                high = middle
            else:
                low = middle + 1
        codes[step] = low
        state = 0 if low == end_symbol else table[state, low]
    return state
