"""What a stochastic automaton learns from its log besides its states."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from syntagma.automata.algorithms.durations import DurationProfile, compute_transition_medians
from syntagma.automata.algorithms.forecasting import Forecaster
from syntagma.automata.algorithms.likelihood import StepModel, build_step_model
from syntagma.automata.algorithms.significance import LogStatistics, NgramSupports
from syntagma.automata.anomalies.detector import Detector
from syntagma.automata.anomalies.encoded_log import EncodedLog
from syntagma.automata.anomalies.outliers import TrainingOutliers
from syntagma.automata.anomalies.reasons import Reason, explain_failures
from syntagma.automata.automaton import END_MARKER, Automaton, Steps, run_traces
from syntagma.automata.traces import Traces
from syntagma.core.arrays import Float64Array
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.results import ResultTable
from syntagma.core.symbols import Vocabulary
from syntagma.model import ModelContents

# The forecaster sorts its steps several times, so it learns from a sample of about this many.
_MAX_FORECAST_STEPS = 200_000


@dataclass(frozen=True, eq=False)
class LogAnalysis:
    detector: Detector
    outliers: TrainingOutliers
    forecaster: Forecaster
    ngrams: dict[int, NgramSupports]

    @classmethod
    def fit(
        cls,
        machine: Automaton,
        log: EncodedLog,
        false_alarm_rate: float,
        full_log: EncodedLog,
        outliers: dict[int, Reason],
    ) -> Self:
        """`machine` was learned from `log`, which is `full_log` unless `outliers` were dropped."""
        detector = Detector.fit_profiles(log, np.ones(len(log.traces), bool))
        detector = detector.calibrate(machine, log, false_alarm_rate)
        if log is full_log:  # Then the summary counts all that `predict` flags in this log.
            evidence = detector.score(build_step_model(machine), log)
            failures = evidence.find_failures(detector.thresholds[0])
            failures[:, list(outliers)] = False
            outliers = outliers | explain_failures(detector, log, evidence, failures)
        sample = _sample_traces(log)
        return cls(
            detector,
            TrainingOutliers.from_reasons(full_log, outliers),
            Forecaster.fit(Steps.from_sequences(sample.inputs, log.symbols), sample.timestamps),
            NgramSupports.fit(log.steps, log.variants.weights, len(log.symbols)),
        )

    def get_statistics(self, symbols: Vocabulary) -> LogStatistics:
        return LogStatistics(symbols, self.detector.counts, self.ngrams)

    def summarise(self) -> str:
        is_dropped = self.outliers.trace_count > self.detector.counts.trace_count
        return self.outliers.summarise(is_dropped=is_dropped)

    def store(self) -> ModelContents:
        settings, arrays = self.outliers.store()
        arrays |= self.detector.to_arrays() | self.forecaster.to_arrays()
        for part in self.ngrams.values():
            arrays |= part.to_arrays()
        return settings, arrays

    @classmethod
    def restore(cls, stored: ModelState, machine: Automaton) -> Self | None:
        if "thresholds" not in stored.arrays:
            return None
        trace_count, symbol_count = int(machine.counts[:, -1].sum()), len(machine.symbols)
        check_integrity(
            machine.kind == "stochastic" and trace_count > 0, "it has a detector but no traces"
        )
        return cls(
            Detector.restore(stored, trace_count, symbol_count),
            TrainingOutliers.restore(stored),
            Forecaster.restore(stored, symbol_count),
            NgramSupports.restore(stored, trace_count, symbol_count),
        )


def measure_durations(machine: Automaton, log: EncodedLog) -> Float64Array | None:
    """Return the median seconds of each transition, if the training log has timestamps."""
    if (timed_steps := log.timed_steps) is None:
        return None
    steps = Steps.from_sequences(log.traces.inputs, machine.symbols)
    cells = steps.drop_ends(run_traces(machine.table, steps))[timed_steps.events]
    return compute_transition_medians(cells, timed_steps.seconds, machine.table.shape)


def tabulate_bottlenecks(profile: DurationProfile, symbols: Vocabulary) -> ResultTable:
    order = np.argsort(-profile.totals, kind="stable")
    first, second = np.divmod(profile.pairs[order], len(symbols))
    return ResultTable(
        first=symbols.decode(first),
        second=symbols.decode(second),
        count=profile.step_counts[order],
        time_fraction=profile.totals[order] / (profile.totals.sum() or 1),
        median_seconds=profile.medians[order],
        p90_seconds=profile.upper_deciles[order],
        max_seconds=profile.maxima[order],
    )


def forecast_traces(
    analysis: LogAnalysis | None, step_model: StepModel, log: EncodedLog
) -> dict[str, list[Any]]:
    """Predict the next symbol of each prefix and, if possible, its remaining seconds."""
    steps = Steps.from_sequences(log.traces.inputs, log.symbols)
    if analysis is None:
        codes, seconds = (
            step_model.predict_symbols(steps, steps.ends),
            np.full(len(log.traces), -1.0),
        )
    else:
        codes, seconds = analysis.forecaster.predict(steps, log.traces.timestamps)
    return {
        "next": log.symbols.decode(codes.astype(np.int32), END_MARKER),
        "remaining_seconds": [value if value >= 0 else None for value in seconds.tolist()],
    }


def _sample_traces(log: EncodedLog) -> Traces:
    """Take every k-th trace in the order of their hashes, so that the input order has no effect."""
    stride = len(log.traces.inputs.symbols) // _MAX_FORECAST_STEPS + 1
    mask = np.zeros(len(log.traces), bool)
    mask[np.argsort(log.trace_hashes)[::stride]] = True
    return log.traces.select(mask)
