"""Non-deterministic probabilistic automata, trained by stepwise EM (Liang and Klein 2009).

An automaton is one array [symbol or end, state, next state]. State 0 is initial, and the end of a
trace is a transition like any other.
"""

import math

import numpy as np

from syntagma.automata.automaton import Automaton, Steps
from syntagma.core.arrays import Float32Array, Float64Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel

STATE_COUNT = 64  # A constant, so that the compiler unrolls and vectorises the loops over states.

_BATCH_STEPS, _MIN_BATCH_COUNT = 4_000, 10
_PSEUDO_COUNT = 0.01
# The weight of the random transitions that let the initial automaton become non-deterministic.
_PERTURBATION = 0.3
# States with less than this probability are skipped, which is most of them after some training.
_MIN_PROBABILITY = 1e-7


class StepwiseTrainer:
    """Starts from a deterministic automaton, and keeps a moving average of expected counts."""

    def __init__(self, machine: Automaton, steps: Steps, rng: np.random.Generator) -> None:
        self._steps, self._rng = steps, rng
        self._pseudo_count = _PSEUDO_COUNT / machine.counts.sum()
        counts = _project_counts(machine)
        noise = rng.exponential(size=counts.shape) ** 3 * counts.sum(axis=(1, 2), keepdims=True)
        noise *= rng.exponential(size=(*counts.shape[:2], 1))
        noise /= noise.sum(axis=(0, 2), keepdims=True)
        self._counts = counts + _PERTURBATION * noise * (counts.sum(axis=(0, 2))[:, None] + 1e-4)
        self.transitions = self._normalise_counts()

    def run_epoch(self, traces: Int64Array, rate: float) -> None:
        """Visit `traces` in mini-batches, each of which gets the weight `rate` in the average."""
        lengths = self._steps.ends[traces] - self._steps.starts[traces] + 1
        batch_count = min(max(lengths.sum() // _BATCH_STEPS, _MIN_BATCH_COUNT), len(traces))
        for batch in np.array_split(self._rng.permutation(traces), batch_count):
            counts = count_transitions(self.transitions, self._steps, batch)
            self._counts += rate * (counts / counts.sum() - self._counts)
            self.transitions = self._normalise_counts()

    def _normalise_counts(self) -> Float32Array:
        counts = self._counts + self._pseudo_count
        return np.asarray(counts / counts.sum(axis=(0, 2), keepdims=True), np.float32)


def _project_counts(machine: Automaton) -> Float64Array:
    """Return the relative counts. Beyond `STATE_COUNT`, rare states are pooled with others."""
    order = np.append(0, np.argsort(-machine.counts[1:].sum(axis=1), kind="stable") + 1)
    numbers = np.argsort(order) % STATE_COUNT
    sources, codes = np.nonzero(machine.counts)
    targets = np.pad(machine.table, ((0, 0), (0, 1)))[sources, codes]
    counts = np.zeros((len(machine.symbols) + 1, STATE_COUNT, STATE_COUNT))
    np.add.at(counts, (codes, numbers[sources], numbers[targets]), machine.counts[sources, codes])
    return np.asarray(counts / counts.sum())


def score_traces(transitions: Float32Array, steps: Steps, traces: Int64Array) -> Float64Array:
    """Return the log probability of each of `traces`, or minus infinity for an unknown symbol."""
    scores, forward = np.empty(len(traces)), np.empty((2, STATE_COUNT), np.float32)
    _score_traces(
        transitions, steps.codes, steps.starts[traces], steps.ends[traces], forward, scores
    )
    return scores


def count_transitions(transitions: Float32Array, steps: Steps, traces: Int64Array) -> Float64Array:
    """Return the expected count of each transition."""
    sums = np.zeros(transitions.shape, np.float32)
    transposed = np.ascontiguousarray(transitions.transpose(0, 2, 1))
    bounds = steps.starts[traces], steps.ends[traces]
    forward = np.empty(((bounds[1] - bounds[0]).max() + 1, STATE_COUNT), np.float32)
    backward = np.empty((2, STATE_COUNT), np.float32)
    _accumulate_posteriors(transitions, transposed, steps.codes, *bounds, forward, backward, sums)
    return np.multiply(sums, transitions, dtype=np.float64)


@tight_kernel
def _propagate(vector: Float32Array, matrix: Float32Array, result: Float32Array) -> np.float32:
    """Write the normalised product to `result`, and return its former sum."""
    for column in range(STATE_COUNT):
        result[column] = 0
    for row in range(STATE_COUNT):
        weight = vector[row]
        if weight > _MIN_PROBABILITY:
            for column in range(STATE_COUNT):
                result[column] += weight * matrix[row, column]
    total = np.float32(0)
    for column in range(STATE_COUNT):
        total += result[column]
    for column in range(STATE_COUNT):
        result[column] /= total
    return total


@tight_kernel
def _score_traces(
    transitions: Float32Array,
    codes: Int32Array,
    starts: Int64Array,
    ends: Int64Array,
    forward: Float32Array,
    scores: Float64Array,
) -> None:
    for trace, start in enumerate(starts):
        for state in range(STATE_COUNT):
            forward[0, state] = state == 0
        scores[trace] = 0
        for index, code in enumerate(codes[start : ends[trace] + 1]):
            if code >= len(transitions):
                scores[trace] = -math.inf
                break
            total = _propagate(forward[index & 1], transitions[code], forward[1 - (index & 1)])
            scores[trace] += math.log(np.float64(total))


@tight_kernel
def _accumulate_posteriors(
    transitions: Float32Array,
    transposed: Float32Array,
    codes: Int32Array,
    starts: Int64Array,
    ends: Int64Array,
    forward: Float32Array,
    backward: Float32Array,
    sums: Float32Array,
) -> None:
    """The forward-backward algorithm. A posterior is an entry of `sums` times its transition."""
    for trace, start in enumerate(starts):
        length = ends[trace] + 1 - start
        for state in range(STATE_COUNT):
            forward[0, state], backward[length & 1, state] = state == 0, 1 / STATE_COUNT
        for index in range(length - 1):
            _propagate(forward[index], transitions[codes[start + index]], forward[index + 1])
        for index in range(length - 1, -1, -1):
            code, after, before = codes[start + index], backward[~index & 1], backward[index & 1]
            scale = _propagate(after, transposed[code], before)
            overlap = np.float32(0)
            for state in range(STATE_COUNT):
                overlap += forward[index, state] * before[state]
            for state in range(STATE_COUNT):
                if forward[index, state] > _MIN_PROBABILITY:
                    weight = forward[index, state] / (overlap * scale)
                    for column in range(STATE_COUNT):
                        sums[code, state, column] += weight * after[column]
