"""The likelihoods and anomalies of traces under a machine."""

from dataclasses import dataclass
from functools import cached_property

from syntagma.automata.algorithms.likelihood import StepModel, TraceScores, build_step_model
from syntagma.automata.algorithms.mixture import Mixture
from syntagma.automata.analysis import LogAnalysis, forecast_traces
from syntagma.automata.anomalies.detection import Detection, detect_anomalies, detect_unlikely_steps
from syntagma.automata.anomalies.encoded_log import EncodedLog
from syntagma.automata.automaton import Automaton, Steps
from syntagma.automata.io import predictions
from syntagma.automata.traces import Traces
from syntagma.core.arrays import BoolArray
from syntagma.core.results import ResultTable


@dataclass(frozen=True, eq=False)
class TraceScorer:
    """A method's `threshold`, unless `None`, replaces the detector of `analysis`."""

    automaton: Automaton
    analysis: LogAnalysis | None
    mixture: Mixture | None
    default_threshold: float | None

    @cached_property
    def _step_model(self) -> StepModel:
        return build_step_model(self.automaton)

    def score_traces(self, traces: Traces) -> TraceScores:
        steps = Steps.from_sequences(traces.inputs, self.automaton.symbols)
        scores = self._step_model.score_traces(steps)
        if self.mixture is None:
            return scores
        mixed = self.mixture.mix_scores(steps, scores.log_probabilities)
        return scores._replace(log_probabilities=mixed)

    def flag_anomalies(self, traces: Traces, threshold: float | None, is_open: bool) -> BoolArray:
        log = EncodedLog(traces, self.automaton.symbols)
        return self._detect_anomalies(log, threshold, is_open).is_flagged

    def tabulate_anomalies(
        self, traces: Traces, threshold: float | None, is_open: bool
    ) -> ResultTable:
        log = EncodedLog(traces, self.automaton.symbols)
        reasons = self._detect_anomalies(log, threshold, is_open).explain()
        columns = forecast_traces(self.analysis, self._step_model, log) if is_open else {}
        steps = Steps.from_sequences(traces.inputs, self.automaton.symbols)
        scores = self._step_model.score_traces(steps, is_open=is_open)
        columns |= predictions.tabulate_least_likely_steps(traces, scores)
        return predictions.build_anomaly_rows(traces, reasons, **columns)

    def _detect_anomalies(
        self, log: EncodedLog, threshold: float | None, is_open: bool
    ) -> Detection:
        if self.analysis is not None and threshold is None:
            detector, outliers = self.analysis.detector, self.analysis.outliers
            return detect_anomalies(detector, outliers, self._step_model, log, is_open=is_open)
        threshold = self.default_threshold if threshold is None else threshold
        return detect_unlikely_steps(self._step_model, log, threshold, is_open=is_open)
