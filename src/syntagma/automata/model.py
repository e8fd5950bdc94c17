"""The `Machine` model: prediction, scoring, sampling, comparison and storage."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Annotated, Any, Self, Unpack, cast, get_args

import numpy as np

from syntagma.automata import metrics, monitor, report
from syntagma.automata.algorithms import likelihood, operations
from syntagma.automata.algorithms.durations import NO_DURATION
from syntagma.automata.algorithms.equivalence import Difference, find_counterexample
from syntagma.automata.algorithms.mixture import Mixture
from syntagma.automata.algorithms.significance import can_be_significant, rank_differences
from syntagma.automata.analysis import LogAnalysis, tabulate_bottlenecks
from syntagma.automata.automaton import (
    KIND_NAMES,
    NO_STATE,
    Automaton,
    Kind,
    Steps,
    compute_output_codes,
)
from syntagma.automata.io import dot, exports, predictions, readers
from syntagma.automata.least_likely import LeastLikelyTraces
from syntagma.automata.metrics import MachineMetrics
from syntagma.automata.options import MachineReadOptions
from syntagma.automata.reader_config import ReaderConfig
from syntagma.automata.scoring import TraceScorer
from syntagma.automata.traces import Trace, TraceData, Traces
from syntagma.core.arrays import Float64Array, Int32Array
from syntagma.core.errors import InputError, format_count
from syntagma.core.generalisation import Estimate, append_estimate
from syntagma.core.io.files import FilePath
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import ExecutorOption
from syntagma.core.ragged import split_rows
from syntagma.core.results import (
    CountOption,
    ResultTable,
    Samples,
    check_sample_count,
    check_test_set_size,
)
from syntagma.core.rng import SeedOption, create_rng
from syntagma.core.symbols import Categorical, Symbol, Vocabulary
from syntagma.core.validation import check_instance, check_keywords, check_unused
from syntagma.model import Exporters, Model, ModelContents
from syntagma.report import Page

ThresholdOption = Annotated[
    float | None, "Instead of the learned detector, flag a step whose surprise exceeds this."
]
OpenOption = Annotated[bool, "The traces are running cases: judge them as prefixes."]
type Prediction = Symbol | list[Symbol | None] | None


@dataclass(frozen=True, eq=False, repr=False)
class Machine(Automaton, Model):
    """A DFA, a Moore or Mealy machine, or a stochastic automaton.

    Attributes
    ----------
    kind : {"dfa", "moore", "mealy", "stochastic"}
        The kind of machine.
    symbols, labels : Vocabulary
        The input alphabet, and the labels or outputs.
    table : ndarray of shape (state_count, symbol_count)
        The target of each transition, or -1. State 0 is the initial state.
    outputs, counts : ndarray of shape (state_count, symbol_count + 1)
        Indices into `labels` (or -1), and training frequencies. The last column is for the end
        of a trace.
    threshold : float or None
        The surprise above which a step is anomalous, in a stochastic automaton that has no
        detector, such as one read from DOT.
    durations : ndarray of shape (state_count, symbol_count) or None
        The median seconds since the previous event, or -1, if the training log had timestamps.
    estimate : Estimate or None
        For a learned DFA, Moore or Mealy machine, its estimated accuracy on unseen data (`value`),
        the majority `baseline`, and whether it `is_better`.
    """

    chars: bool = False
    threshold: float | None = None
    least_likely: LeastLikelyTraces = field(default_factory=LeastLikelyTraces)
    estimate: Estimate | None = None
    analysis: LogAnalysis | None = None
    durations: Float64Array | None = None
    mixture: Mixture | None = field(default=None, kw_only=True)
    reader: ReaderConfig = field(default_factory=ReaderConfig, kw_only=True)

    stored_kind = "automaton"
    format_version = 2

    @classmethod
    def from_dot(cls, text: str, name: str = "the DOT text") -> Self:
        """Parse a machine from DOT. `name` identifies the text in error messages."""
        automaton, chars, threshold = dot.parse_automaton(text, name)
        return cls(**vars(automaton), chars=chars, threshold=threshold)

    def store(self) -> ModelContents:
        settings = {
            "machine": self.kind,
            "chars": self.chars,
            "threshold": self.threshold,
            "symbols": list(self.symbols),
            "labels": list(self.labels),
        }
        arrays: dict[str, np.ndarray] = {
            "table": self.table,
            "outputs": self.outputs,
            "counts": self.counts,
        }
        if self.estimate:
            settings |= self.estimate.store()
        for part in [part for part in (self.reader, self.analysis, self.mixture) if part]:
            part_settings, part_arrays = part.store()
            settings, arrays = settings | part_settings, arrays | part_arrays
        if self.durations is not None:
            arrays["durations"] = self.durations
        return settings, arrays | self.least_likely.to_arrays()

    @classmethod
    def restore(cls, stored: ModelState) -> Self:
        kind = cast("Kind", stored.get_setting("machine", str))
        check_integrity(kind in get_args(Kind), "its kind of machine is unknown")
        symbols, labels = (Vocabulary.restore(stored, name) for name in ("symbols", "labels"))
        counts = stored.get_array(
            "counts", np.int64, (None, len(symbols) + 1), minimum=0, below=2**48
        )
        state_count = len(counts)
        table_shape = state_count, len(symbols)
        table = stored.get_array("table", np.int32, table_shape, minimum=-1, below=state_count)
        outputs = stored.get_array("outputs", np.int32, counts.shape, minimum=-1, below=len(labels))
        check_integrity(state_count > 0, "it has no states")
        check_integrity(
            not counts[:, :-1][table == NO_STATE].any(), "a missing transition has a count"
        )
        if kind == "dfa":
            check_integrity(len(labels) == 2, "its DFA does not have two labels")
            check_integrity(outputs[:, -1].min() >= 0, "its DFA has a state without a label")
        threshold = stored.get_setting("threshold", float) if kind == "stochastic" else None
        chars = stored.get_setting("chars", bool)
        automaton = Automaton(kind, symbols, table, labels, outputs, counts)
        durations = None
        if "durations" in stored.arrays:
            durations = stored.get_array("durations", np.float64, table_shape, minimum=NO_DURATION)
        return cls(
            **vars(automaton),
            chars=chars,
            threshold=threshold,
            least_likely=LeastLikelyTraces.from_stored(stored, len(symbols)),
            estimate=Estimate.restore(stored),
            analysis=LogAnalysis.restore(stored, automaton),
            durations=durations,
            mixture=Mixture.restore(stored, len(symbols)),
            reader=ReaderConfig.restore(stored),
        )

    def summary(self) -> str:
        """Summarise the machine in one line.

        Returns
        -------
        str
            Its kind and its numbers of states, transitions and training traces, and its number of
            outliers or the estimate of its accuracy on unseen data.
        """
        size = (
            f"{format_count(self.states, 'state')} and "
            f"{format_count(self.transitions, 'transition')}"
        )
        trace_count = int(self.counts[:, -1].sum())
        source = f", from {format_count(trace_count, 'trace')}" if trace_count else ""
        source += f"; {self.analysis.summarise()}" if self.analysis else ""
        summary = append_estimate(f"{KIND_NAMES[self.kind]} with {size}{source}", self.estimate)
        if self.mixture is not None:
            summary += "; its scores are mixed with a non-deterministic refinement"
        return self.reader.append_summary(summary)

    def describe(self) -> Page:
        page = report.build_page(
            self, self.least_likely, self.threshold, self.estimate, self.analysis, self.durations
        )
        return replace(page, facts={**page.facts, **self.reader.list_facts()})

    def get_exporters(self) -> Exporters:
        return {
            "dot": lambda: dot.format_automaton(self, self.chars, self.threshold),
            "gv": lambda: dot.format_automaton(self, self.chars, self.threshold),
            "svg": lambda: exports.format_svg(self),
            "json": lambda: exports.format_json(self, self.threshold, self.durations),
            "mmd": lambda: exports.format_mermaid(self),
            "mermaid": lambda: exports.format_mermaid(self),
        }

    def read(
        self,
        *sources: FilePath,
        executor: ExecutorOption = None,
        **options: Unpack[MachineReadOptions],
    ) -> Traces:
        """Read traces with the tokenisation, columns, templates and key of the training data.

        Parameters
        ----------
        *sources : path
            The files, which may be compressed; "-" is stdin.
        executor : concurrent.futures.Executor, optional
            Parses shards of a raw log, for example on a Dask cluster.
        format : {"lines", "rows", "abbadingo", "pautomac", "csv", "xes", "json", "log"}, optional
            By default, detected from the file's name and contents.
        chars : bool, optional
            Whether each character is a symbol.
        labelled : bool, optional
            Whether each line starts with a label and a tab. Detected by default.
        comments : bool, optional
            Whether to skip lines that start with #. Detected by default.
        case, activity, time, response : str, optional
            The columns of an event log with each event's case id, symbol, timestamp and output.
            For a raw log, `case` is a regular expression for the session key, or a field's name.
        window : int or str, optional
            Cuts a log into traces of this many events, or of a duration such as "5m".
        day_first : bool, optional
            Whether 01/02/2024 is 1 February. By default, inferred from the dates.
        time_format : str, optional
            The `strptime` format of the timestamps. Detected by default.
        sort : bool, optional
            False keeps the events in file order. True sorts times without dates as one day's.
        join_cases : bool, optional
            Whether a case may continue in the next file.
        trace, label, id : str, optional
            The columns with a whole trace, its label and its id.
        encoding : str, optional
            The text encoding, such as `cp1252`. By default, it is detected.

        Returns
        -------
        Traces
            The traces of all files, in order.
        """
        options.setdefault("chars", self.chars or None)
        return readers.read_with_config(sources, options, self.reader, executor)

    def predict(
        self, traces: TraceData, *, threshold: ThresholdOption = None, open: OpenOption = False
    ) -> list[Prediction]:
        """Predict each trace's label, its outputs, or whether it is anomalous.

        Parameters
        ----------
        traces : Traces, iterable or DataFrame
            The traces, in any form that `learn` accepts.
        threshold : float, optional
            Replaces the detector of a stochastic automaton by a threshold on a step's surprise.
        open : bool, default=False
            Whether the traces are running cases, which a stochastic automaton judges as prefixes.

        Returns
        -------
        list
            Per trace: a label (DFA, Moore), a list of outputs (Mealy), or "normal" or
            "anomalous" (stochastic). `None` stands for an undefined label or output.
        """
        data = self._convert_traces(traces)
        if self.kind == "stochastic":
            return predictions.label_anomalies(self._scorer.flag_anomalies(data, threshold, open))
        check_unused(f"a {KIND_NAMES[self.kind]}", open=open or None)
        outputs: list[Any] = self.labels.decode(self._compute_outputs(data, threshold))
        if self.kind == "mealy":
            outputs = split_rows(outputs, data.inputs.offsets)
        return outputs

    def predict_rows(
        self, traces: TraceData, *, threshold: ThresholdOption = None, open: OpenOption = False
    ) -> ResultTable:
        """Predict as `predict` does, with ids and, for anomalies, reasons and source lines.

        Parameters
        ----------
        traces : Traces, iterable or DataFrame
            The traces, in any form that `learn` accepts.
        threshold : float, optional
            Replaces the detector of a stochastic automaton by a threshold on a step's surprise.
        open : bool, default=False
            Whether the traces are running cases. Adds the columns "next" and "remaining_seconds".

        Returns
        -------
        dict of lists
            The columns that `syntagma predict --json` prints.
        """
        data = self._convert_traces(traces)
        if self.kind == "stochastic":
            return self._scorer.tabulate_anomalies(data, threshold, open)
        predicted = self.predict(data, threshold=threshold, open=open)
        return predictions.build_prediction_rows(data, predicted, self.kind)

    def list_bottlenecks(self) -> ResultTable:
        """List the pairs of consecutive events in the training log, by the total time between them.

        Returns
        -------
        dict of lists
            The columns "first", "second", "count", "time_fraction", "median_seconds",
            "p90_seconds" and "max_seconds".
        """
        if self.analysis is None or self.analysis.detector.durations is None:
            raise InputError("bottlenecks need a stochastic automaton of a log with timestamps")
        return tabulate_bottlenecks(self.analysis.detector.durations, self.symbols)

    def follow(
        self,
        source: FilePath,
        *,
        threshold: ThresholdOption = None,
        open: OpenOption = False,
        **options: Unpack[MachineReadOptions],
    ) -> Iterator[ResultTable]:
        """Judge the sessions of a stream as its lines arrive, in bounded memory.

        Parameters
        ----------
        source : path
            A pipe or a file; "-" is stdin.
        threshold : float, optional
            Replaces the detector of a stochastic automaton by a threshold on a step's surprise.
        open : bool, default=False
            Whether the sessions that remain at the end of the stream are judged as prefixes.
        **options
            Those of `read`.

        Yields
        ------
        dict of lists
            Rows of `predict_rows`, one per session: as soon as it is anomalous, or when it ends.
        """
        check_keywords(options, MachineReadOptions)
        options.setdefault("chars", self.chars or None)
        predict = partial(self.predict_rows, threshold=threshold)
        predict_prefix = partial(predict, open=self.kind == "stochastic")
        predictors = monitor.Predictors(predict, predict_prefix, partial(predict, open=open))
        return monitor.follow_stream(source, options, self.reader, predictors)

    def score(self, traces: TraceData) -> Float64Array:
        """Compute the natural-log probability of each trace.

        Parameters
        ----------
        traces : Traces, iterable or DataFrame
            The traces, in any form that `learn` accepts.

        Returns
        -------
        ndarray of shape (trace_count,)
            The log probabilities. Smoothing keeps them finite.
        """
        return self._scorer.score_traces(self._convert_traces(traces)).log_probabilities

    def score_rows(self, traces: TraceData) -> ResultTable:
        data = self._convert_traces(traces)
        scores = self._scorer.score_traces(data)
        return ResultTable(
            score=scores.log_probabilities,
            id=data.ids,
            **predictions.tabulate_least_likely_steps(data, scores),
        )

    def evaluate(
        self,
        traces: TraceData,
        labels: Iterable[object] | None = None,
        *,
        outputs: Iterable[Trace] | None = None,
        threshold: ThresholdOption = None,
    ) -> MachineMetrics:
        """Measure accuracy against labels or outputs, or a stochastic automaton's perplexity.

        Parameters
        ----------
        traces : Traces, iterable or DataFrame
            The traces, in any form that `learn` accepts.
        labels : iterable, optional
            The expected label of each trace, if `traces` has none.
        outputs : iterable of sequences, optional
            The expected outputs of each trace, if `traces` has none.
        threshold : float, optional
            Replaces the detector of a stochastic automaton by a threshold on a step's surprise.

        Returns
        -------
        MachineMetrics
            A dict with "traces" and "accuracy". A DFA adds "precision", "recall" and "f1", and a
            Mealy machine "output_accuracy". A stochastic automaton gives "perplexity",
            "bits_per_symbol" and "anomalous", and the metrics of a DFA only if there are labels.
        """
        data = self._convert_traces(traces, labels, outputs)
        check_test_set_size(len(data), "traces")
        if self.kind == "stochastic":
            is_flagged = self._scorer.flag_anomalies(data, threshold, is_open=False)
            result = metrics.evaluate_anomalies(data, self._scorer.score_traces(data), is_flagged)
        else:
            predicted = Categorical(self.labels, self._compute_outputs(data, threshold))
            if self.kind == "mealy":
                result = metrics.evaluate_outputs(data, predicted)
            else:
                result = metrics.evaluate_labels(data, predicted, is_dfa=self.kind == "dfa")
        return cast("MachineMetrics", result)

    def sample(self, *, count: CountOption = 10, seed: SeedOption = 0) -> Samples:
        """Sample traces according to the training frequencies.

        Parameters
        ----------
        count : int, default=10
            The number of traces.
        seed : int, default=0
            The random seed.

        Returns
        -------
        Samples
            A list of traces, with their predicted labels in `labels`. The traces of a Mealy
            machine are lists of ``(input, output)`` pairs.
        """
        check_sample_count(count)
        traces = Traces(likelihood.sample_traces(self, count, create_rng(seed)))
        predicted = None if self.kind == "stochastic" else self.predict(traces)
        return predictions.build_samples(traces, predicted, self.kind, self.chars)

    def minimise(self) -> Self:
        """Minimise the machine by Moore's algorithm.

        Returns
        -------
        Machine
            The equivalent machine with the fewest states.
        """
        return self._drop_stale_durations(operations.minimise_automaton(self))

    def complete(self) -> Self:
        """Add a sink state as the target of all missing transitions.

        Returns
        -------
        Machine
            An equivalent machine with a transition for every state and symbol.
        """
        return self._drop_stale_durations(operations.complete_automaton(self))

    def diff(self, other: Machine) -> Difference:
        """Find a shortest trace on which two machines differ, or their significant differences.

        Parameters
        ----------
        other : Machine
            A machine of the same kind.

        Returns
        -------
        Difference
            The counterexample, which is false if the machines are equivalent. For two learned
            stochastic automata, `ranking` lists the patterns with significant differences.
        """
        check_instance("the other model", other, Machine, "a machine")
        first, second = (
            machine.analysis and machine.analysis.get_statistics(machine.symbols)
            for machine in (self, other)
        )
        if first and second and can_be_significant(first, second):
            return rank_differences(first, second)
        return find_counterexample(self, other)

    def _drop_stale_durations(self, result: Self) -> Self:
        return (
            result if np.array_equal(result.table, self.table) else replace(result, durations=None)
        )

    def _convert_traces(
        self,
        data: TraceData,
        labels: Iterable[object] | None = None,
        outputs: Iterable[Trace] | None = None,
    ) -> Traces:
        traces = readers.convert_to_traces(data, self.chars or None, labels, outputs, self.reader)
        return traces.match_tokenisation(self.symbols, has_outputs=self.kind == "mealy")

    @cached_property
    def _scorer(self) -> TraceScorer:
        return TraceScorer(self, self.analysis, self.mixture, self.threshold)

    def _compute_outputs(self, traces: Traces, threshold: float | None) -> Int32Array:
        check_unused(f"a {KIND_NAMES[self.kind]}", threshold=threshold)
        return compute_output_codes(self, Steps.from_sequences(traces.inputs, self.symbols))
