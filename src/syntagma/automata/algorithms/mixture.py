"""Mixes a stochastic automaton with non-deterministic ones, where held-out likelihood improves."""

import math
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from syntagma.automata.algorithms import baum_welch, likelihood
from syntagma.automata.algorithms.baum_welch import STATE_COUNT
from syntagma.automata.automaton import Automaton, Steps
from syntagma.core.arrays import Float32Array, Float64Array, Int32Array, Int64Array
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import map_blocks
from syntagma.core.progress import Progress
from syntagma.core.ragged import concatenate_ranges
from syntagma.core.rng import create_rng
from syntagma.core.symbols import compact_codes

_MIN_DISTINCT_TRACES, _MAX_SYMBOLS = 1_000, 64
# Merging approximates a non-deterministic source with many states, and so overfits. Below this
# many nats a trace between its training and leave-one-out likelihoods, it needs no refinement.
_MIN_OVERFIT = 0.003
# A deterministic source scores about 0 on the test of history dependence, and others over 15.
_MIN_DEPENDENCE = 6
_MIN_CONTEXT_VISITS = 20
_MAX_STEPS = 250_000
_HELD_OUT_FRACTION = 0.1
# A high rate escapes plateaus, and a low one then averages over many mini-batches.
_RATES = (0.8,) * 6 + (0.3, 0.1)
_FINAL_RATES = (0.05, 0.03)
# Each run ends in another local optimum, so their average is better than any one.
_COMPONENT_COUNT = 2
# After half an epoch, a useful automaton's loss is within a few per cent of the machine's. One that
# has too few states, as for logs of concurrent steps, stays a fifth above it.
_MAX_TRIAL_LOSS_RATIO = 1.1
_WEIGHTS = np.array([0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
_MIN_STANDARD_ERRORS = 3


class Mixture(NamedTuple):
    """The automata in `transitions` share `weight` equally, and the machine has the rest."""

    transitions: Float32Array
    weight: float

    def mix_scores(self, steps: Steps, log_probabilities: Float64Array) -> Float64Array:
        scores = _score_components(self.transitions, steps, np.arange(len(steps.starts)))
        return _mix_scores(scores, log_probabilities, self.weight)

    def store(self) -> tuple[dict[str, float], dict[str, np.ndarray]]:
        return {"mixture_weight": self.weight}, {"mixture_transitions": self.transitions}

    @classmethod
    def restore(cls, stored: ModelState, symbol_count: int) -> Self | None:
        if "mixture_weight" not in stored.settings:
            return None
        shape = None, symbol_count + 1, STATE_COUNT, STATE_COUNT
        transitions = stored.get_array("mixture_transitions", np.float32, shape)
        weight = stored.get_setting("mixture_weight", float)
        is_valid = 0 < weight < 1 and len(transitions) > 0
        is_valid = is_valid and bool(1e-30 < transitions.min() <= transitions.max() <= 1)
        check_integrity(is_valid, "its mixture has an invalid probability")
        return cls(transitions, weight)


def fit_mixture(machine: Automaton, steps: Steps, trace_keys: Int32Array) -> Mixture | None:
    """Return the mixture, if it is significantly better. Equal traces have equal `trace_keys`."""
    if len(machine.symbols) > _MAX_SYMBOLS or len(np.unique(trace_keys)) < _MIN_DISTINCT_TRACES:
        return None
    rng = create_rng(0)
    traces = rng.permutation(np.argsort(trace_keys))
    traces = traces[(steps.ends - steps.starts + 1)[traces].cumsum() <= _MAX_STEPS]
    steps = _take_traces(steps, traces)
    if (held_out_count := int(_HELD_OUT_FRACTION * len(traces))) < _MIN_DISTINCT_TRACES // 20:
        return None
    baseline = likelihood.score_traces(machine, steps, leave_one_out=True).log_probabilities
    model = likelihood.build_step_model(machine)
    if np.mean(model.score_traces(steps).log_probabilities - baseline) < _MIN_OVERFIT:
        return None
    if _measure_history_dependence(model, steps) < _MIN_DEPENDENCE:
        return None

    held_out, training = np.split(np.arange(len(traces)), [held_out_count])
    *trainers, trial = (
        baum_welch.StepwiseTrainer(machine, steps, component_rng)
        for component_rng in rng.spawn(_COMPONENT_COUNT + 1)
    )
    trial.run_epoch(training[::2], _RATES[0])
    trial_scores = baum_welch.score_traces(trial.transitions, steps, held_out)
    if trial_scores.mean() < _MAX_TRIAL_LOSS_RATIO * baseline[held_out].mean():
        return None

    scores = _score_components(_train_components(trainers, training, _RATES), steps, held_out)
    if (weight := _select_weight(scores, baseline[held_out])) is None:
        return None
    return Mixture(_train_components(trainers, np.arange(len(traces)), _FINAL_RATES), weight)


def _measure_history_dependence(model: likelihood.StepModel, steps: Steps) -> float:
    """Test whether a symbol depends on the two before it, given the state.

    Return Pearson's chi-squared statistic in standard deviations above its mean under independence.
    """
    width, codes = model.table.shape[1] + 2, steps.codes.astype(np.int64)
    cells = model.run_traces(steps).astype(np.int64)
    states = cells // width
    contexts = (states * width + np.roll(codes, 1)) * width + np.roll(codes, 2)
    is_frequent = _count_occurrences(contexts) >= _MIN_CONTEXT_VISITS
    cells, states, contexts, codes = (
        column[is_frequent] for column in (cells, states, contexts, codes)
    )
    # Each sum over table entries is one over steps, with weights that undo their multiplicity.
    context_counts, cell_counts = _count_occurrences(contexts), _count_occurrences(cells)
    expected = context_counts * cell_counts / _count_occurrences(states)
    statistic = np.sum(_count_occurrences(contexts * width + codes) / expected - 1)
    row_counts = np.bincount(states, 1 / context_counts).round()
    column_counts = np.bincount(states, 1 / cell_counts).round()
    degrees = np.sum((row_counts - 1).clip(0) * (column_counts - 1).clip(0))
    return float((statistic - degrees) / math.sqrt(2 * max(degrees, 1)))


def _count_occurrences(keys: Int64Array) -> Int64Array:
    """Return, for each element of `keys`, how often its value occurs."""
    _, codes = compact_codes(keys)
    return np.bincount(codes)[codes]


def _train_components(
    trainers: list[baum_welch.StepwiseTrainer], traces: Int64Array, rates: tuple[float, ...]
) -> Float32Array:
    with Progress("Refining", len(rates)) as progress:
        for rate in rates:
            list(map_blocks(partial(_run_epoch, traces, rate), trainers))
            progress.advance()
    return np.stack([trainer.transitions for trainer in trainers])


def _run_epoch(traces: Int64Array, rate: float, trainer: baum_welch.StepwiseTrainer) -> None:
    trainer.run_epoch(traces, rate)


def _take_traces(steps: Steps, traces: Int64Array) -> Steps:
    positions, offsets = concatenate_ranges(steps.starts[traces], steps.ends[traces] + 1)
    return Steps(steps.codes[positions], offsets[:-1], offsets[1:] - 1)


def _score_components(transitions: Float32Array, steps: Steps, traces: Int64Array) -> Float64Array:
    scores = [baum_welch.score_traces(component, steps, traces) for component in transitions]
    return np.asarray(np.logaddexp.reduce(scores) - math.log(len(scores)))


def _select_weight(scores: Float64Array, baseline: Float64Array) -> float | None:
    gains = np.array([_mix_scores(scores, baseline, weight) - baseline for weight in _WEIGHTS])
    best = gains.mean(axis=1).argmax()
    standard_error = gains[best].std() / math.sqrt(len(scores))
    is_significant = gains[best].mean() > _MIN_STANDARD_ERRORS * standard_error
    return float(_WEIGHTS[best]) if is_significant else None


def _mix_scores(first: Float64Array, second: Float64Array, weight: float) -> Float64Array:
    return np.logaddexp(first + math.log(weight), second + math.log1p(-weight))
