"""Five anomaly tests for new traces, calibrated together to one false alarm rate."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from syntagma.automata.algorithms.calibration import AnomalyTest, calibrate_thresholds
from syntagma.automata.algorithms.count_profile import CountProfile, SymbolScores
from syntagma.automata.algorithms.durations import DurationProfile
from syntagma.automata.algorithms.likelihood import StepModel, build_step_model
from syntagma.automata.algorithms.occurrences import find_row_maxima
from syntagma.automata.anomalies.encoded_log import EncodedLog
from syntagma.automata.automaton import Automaton, Steps
from syntagma.core.arrays import BoolArray, Float64Array, Int64Array
from syntagma.core.model_state import ModelState

# Fewer traces cannot be ranked, so they get fixed thresholds.
MIN_CALIBRATION_TRACES = 20
# Presence and count scores are minus a number of training traces, so this selects "none".
UNSEEN = -0.5
_EXTREME_REPETITION, _EXTREME_DURATION = 10, 2
# A step is extreme if it is expected once in this many logs of the training log's size.
_EXTREME_RARITY = 30
_DISABLED = 1e300  # A model file stores only finite numbers.


class Check(IntEnum):
    """The tests, in their order of precedence as a reason."""

    REPETITION = 0
    PRESENCE = 1
    COUNT = 2
    ORDER = 3
    DURATION = 4


class Evidence(NamedTuple):
    """The scores of a log."""

    scores: Float64Array  # [check, trace]
    # By check, except `DURATION`, and then by variant. For `ORDER`, `symbols` is the expected one.
    details: list[SymbolScores]
    slowest_steps: Int64Array  # By trace: an index into the log's timed steps.

    def find_failures(self, thresholds: Float64Array) -> BoolArray:
        return self.scores > thresholds[:, None]


@dataclass(frozen=True, eq=False)
class Detector:
    counts: CountProfile
    durations: DurationProfile | None
    thresholds: Float64Array  # [whether the trace is a prefix, check]

    @classmethod
    def fit_profiles(cls, log: EncodedLog, mask: BoolArray) -> Self:
        """Return an uncalibrated detector for the traces in `mask`."""
        weights, timed_steps = log.variants.count_traces(mask), log.select_timed_steps(mask)
        return cls(
            CountProfile.fit(log.occurrences, weights, len(log.symbols)),
            timed_steps and DurationProfile.fit(timed_steps),
            np.zeros((2, len(Check))),
        )

    def calibrate(self, machine: Automaton, log: EncodedLog, false_alarm_rate: float) -> Self:
        """Set the thresholds, given the log that the profiles and `machine` were learned from."""
        is_small = len(log.traces) < MIN_CALIBRATION_TRACES
        step_model = build_step_model(machine, leave_one_out=not is_small)
        thresholds = []
        for is_open in (False, True):
            scores = self.score(step_model, log, leave_one_out=True, is_open=is_open).scores
            thresholds.append(
                _compute_fixed_thresholds(scores)
                if is_small
                else self._compute_thresholds(scores, false_alarm_rate)
            )
        return replace(self, thresholds=np.array(thresholds))

    def _compute_thresholds(self, scores: Float64Array, false_alarm_rate: float) -> Float64Array:
        majority = -self.counts.trace_count / 2
        extreme_surprise = math.log(_EXTREME_RARITY * self.counts.trace_count)
        tests = {
            Check.PRESENCE: AnomalyTest(0.55, majority, UNSEEN, tolerance=5),
            Check.REPETITION: AnomalyTest(0.05, 2, _EXTREME_REPETITION),
            Check.DURATION: AnomalyTest(0.05, 1, _EXTREME_DURATION),
            Check.COUNT: AnomalyTest(0.25, majority, UNSEEN),
            # These scores are optimistic, since the states were merged with every trace present.
            Check.ORDER: AnomalyTest(0.1, 0, extreme_surprise, margin=2),
        }
        order = list(tests)
        thresholds = calibrate_thresholds(list(tests.values()), scores[order], false_alarm_rate)
        return thresholds[np.argsort(order)]

    def score(
        self,
        step_model: StepModel,
        log: EncodedLog,
        *,
        leave_one_out: bool = False,
        is_open: bool = False,
    ) -> Evidence:
        counts, occurrences = self.counts, log.occurrences
        details = [
            counts.score_repetition(occurrences, leave_one_out=leave_one_out),
            counts.score_presence(occurrences, leave_one_out=leave_one_out, is_open=is_open),
            counts.score_counts(occurrences, leave_one_out=leave_one_out, is_open=is_open),
            _score_known_steps(step_model, log, is_open=is_open),
        ]
        scores = np.zeros((len(Check), len(log.traces)))
        for check, detail in enumerate(details):
            scores[check] = detail.scores[log.variants.indices]
        slowest_steps = np.zeros(len(log.traces), np.int64)
        if self.durations and log.timed_steps:
            ratios = self.durations.score_steps(log.timed_steps, leave_one_out=leave_one_out)
            scores[Check.DURATION], slowest_steps = find_row_maxima(ratios, log.timed_step_offsets)
        return Evidence(scores, details, slowest_steps)

    def to_arrays(self) -> dict[str, np.ndarray]:
        durations = self.durations.to_arrays() if self.durations else {}
        return {"thresholds": self.thresholds} | self.counts.to_arrays() | durations

    @classmethod
    def restore(cls, stored: ModelState, trace_count: int, symbol_count: int) -> Self:
        is_timed = "duration_pairs" in stored.arrays
        return cls(
            CountProfile.restore(stored, trace_count, symbol_count),
            DurationProfile.restore(stored, symbol_count) if is_timed else None,
            stored.get_array("thresholds", np.float64, (2, len(Check))),
        )


def arrange_thresholds(**thresholds: float) -> Float64Array:
    """Return thresholds in the order of `Check`, given by name. The other tests never fail."""
    return np.array([thresholds.get(check.name.lower(), _DISABLED) for check in Check], np.float64)


def _compute_fixed_thresholds(scores: Float64Array) -> Float64Array:
    """Flag an unknown symbol, a step less likely than any in training, and extreme ratios."""
    return arrange_thresholds(
        repetition=_EXTREME_REPETITION,
        presence=0,
        order=scores[Check.ORDER].max(initial=0) + 1e-9,
        duration=_EXTREME_DURATION,
    )


def score_order(step_model: StepModel, steps: Steps, *, is_open: bool) -> SymbolScores:
    """Return the surprise and position of each least likely step, and the expected symbol there."""
    scores = step_model.score_traces(steps, is_open=is_open)
    positions = scores.least_likely_steps
    expected = step_model.predict_symbols(steps, steps.starts + positions)
    return SymbolScores(scores.surprises, expected, np.zeros_like(positions), positions)


def _score_known_steps(step_model: StepModel, log: EncodedLog, *, is_open: bool) -> SymbolScores:
    """Skip unknown symbols: the presence test has a calibrated threshold for them."""
    steps = log.steps
    is_known = steps.codes <= len(log.symbols)
    if is_known.all():
        return score_order(step_model, steps, is_open=is_open)
    known = np.flatnonzero(is_known)
    starts, ends = np.searchsorted(known, steps.starts), np.searchsorted(known, steps.ends)
    result = score_order(step_model, Steps(steps.codes[known], starts, ends), is_open=is_open)
    return result._replace(positions=known[starts + result.positions] - steps.starts)
