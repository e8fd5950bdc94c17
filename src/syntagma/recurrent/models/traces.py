"""Networks on traces, from which an automaton can be extracted."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Unpack

import numpy as np

from syntagma import automata
from syntagma.automata import metrics
from syntagma.automata.algorithms import likelihood
from syntagma.automata.automaton import END_MARKER, Automaton
from syntagma.automata.io import predictions
from syntagma.automata.io.readers import convert_to_traces
from syntagma.automata.options import ReadOptions
from syntagma.automata.traces import Trace, TraceData, Traces
from syntagma.core.arrays import Float64Array, Int32Array
from syntagma.core.errors import InputError, format_count, format_values, quote_value
from syntagma.core.generalisation import append_estimate
from syntagma.core.io.files import FilePath
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.ragged import compute_lengths, compute_offsets, split_rows
from syntagma.core.results import (
    CountOption,
    Metrics,
    ResultTable,
    Samples,
    check_sample_count,
    check_test_set_size,
    compute_perplexity,
)
from syntagma.core.rng import SeedOption, create_rng
from syntagma.core.symbols import UNKNOWN_CODE, Categorical, SymbolSequences, Vocabulary
from syntagma.core.validation import check_choice, check_instance, check_range
from syntagma.model import ModelContents
from syntagma.recurrent import report
from syntagma.recurrent.algorithms import certificate, sequence_batch
from syntagma.recurrent.algorithms.certificate import Certificate
from syntagma.recurrent.algorithms.extraction import (
    ExtractionResult,
    Extractor,
    Grouping,
    compute_fraction,
    convert_to_moore,
)
from syntagma.recurrent.algorithms.sequence_batch import SequenceBatch
from syntagma.recurrent.algorithms.weights import Weights
from syntagma.recurrent.io import readers
from syntagma.recurrent.io.readers import OutputsOption, Stream
from syntagma.recurrent.models.base import Network
from syntagma.recurrent.models.extracted_machine import Extracted, format_percentage
from syntagma.report import Page

Form = Literal["moore", "mealy"]

_DEFAULT_MAX_STATES, _MAX_GENERATOR_SYMBOLS = 200, 200
_MIN_AGREEMENT = 0.9
_MAX_SAMPLE_LENGTH = 10_000
_STATE_MERGING_HINT = (
    "`syntagma learn automaton` learns a machine straight from traces, by merging states"
)


@dataclass(frozen=True, eq=False, repr=False)
class TraceNetwork(Network):
    """A network that labels traces or their symbols or, if stochastic, predicts the next symbol."""

    labels: Vocabulary
    chars: bool
    # For a stream: the symbol that resets its state, or '' if it has none.
    separator: str | None
    # Whether `extract` converts a Mealy machine to Moore form by default.
    prefers_moore: bool = False

    _kinds = ("dfa", "moore", "mealy", "stochastic")

    def store(self) -> ModelContents:
        settings, arrays = super().store()
        own_settings = {
            "labels": list(self.labels),
            "chars": self.chars,
            "separator": self.separator,
        }
        return settings | own_settings | {"prefers_moore": self.prefers_moore}, arrays

    @staticmethod
    def _restore_fields(
        stored: ModelState, weights: Weights, symbols: Vocabulary
    ) -> tuple[Any, ...]:
        labels = Vocabulary.restore(stored, "labels")
        separator = stored.settings.get("separator")
        kind = stored.get_setting("kind", str)
        output_count = len(symbols) + 2 if kind == "stochastic" else len(labels)
        is_valid = weights.output_count == output_count and (kind != "dfa" or output_count == 2)
        check_integrity(is_valid, "its outputs do not fit its labels")
        check_integrity(isinstance(separator, str | None), "its separator is not a string")
        chars = stored.get_setting("chars", bool)
        prefers_moore = bool(stored.settings.get("prefers_moore"))
        return (labels, chars, separator, prefers_moore)

    def summary(self) -> str:
        sample = self.training_sample
        if self.kind == "stochastic":
            log_probabilities = sequence_batch.compute_log_probabilities(self.weights, sample)
            bits = -log_probabilities.mean() / math.log(2)
            return f"{self.name} that generates traces, at {bits:.3f} bits a training symbol"
        is_correct = (self._extractor.predictions == sample.targets)[sample.targets != UNKNOWN_CODE]
        accuracy = format_percentage(compute_fraction(is_correct))
        summary = f"{self.name}, which matches {accuracy} of its training labels"
        return append_estimate(summary, self.estimate)

    def describe(self) -> Page:
        try:
            machine = self.extract()
        except InputError as error:
            return report.build_page(self._get_view(), {"machine": str(error)})
        facts = {"states of its machine": machine.states, **machine.get_facts(format_percentage)}
        view = report.MachineView(
            machine.describe().blocks[:2], machine.states, self._extractor.trace_states(machine)
        )
        return report.build_page(self._get_view(), facts, view)

    def read(
        self, *sources: FilePath, outputs: OutputsOption = None, **options: Unpack[ReadOptions]
    ) -> Traces:
        """Read data in the same way as the training data.

        Parameters
        ----------
        *sources : path
            The files to read.
        outputs : path, optional
            A file with a label for each symbol of a stream.
        format : str, optional
            A format of traces. It makes a network that was trained on a stream read traces.
        labelled, comments, chars, trace, label, id : optional
            The layout of a file of traces, as in `automata.read`.
        case, activity, time, day_first, time_format, sort, join_cases, response : optional
            The columns of an event log, as in `automata.read`.
        encoding : str, optional
            The text encoding, such as `cp1252`. By default, it is detected.

        Returns
        -------
        Traces
            The traces, or a stream.
        """
        if outputs is not None or (self.separator is not None and not options.get("format")):
            return readers.read_query_stream(sources, outputs, options, self.symbols, self.labels)
        options.setdefault("chars", self.chars or None)
        return automata.read(*sources, **options)

    def predict(self, traces: TraceData) -> list[Any]:
        """Predict each trace's label or outputs or, for a generator, its next symbol.

        Parameters
        ----------
        traces : Traces or iterable
            The traces, each a sequence of symbols.

        Returns
        -------
        list
            A label, a list of outputs or a symbol for each trace.
        """
        converted = self._convert_traces(traces)
        if self.kind == "stochastic":
            return Vocabulary((*self.symbols, END_MARKER)).decode(self._predict_codes(converted))
        predicted = self.labels.decode(self._predict_codes(converted))
        return (
            split_rows(predicted, converted.inputs.offsets) if self.kind == "mealy" else predicted
        )

    def predict_rows(self, traces: TraceData) -> ResultTable:
        converted = self._convert_traces(traces)
        if self.kind == "stochastic":
            return ResultTable(next=self.predict(converted), id=converted.ids)
        return predictions.build_prediction_rows(converted, self.predict(converted), self.kind)

    def score(
        self,
        traces: TraceData,
        labels: Iterable[object] | None = None,
        *,
        outputs: Iterable[Trace] | None = None,
    ) -> Float64Array:
        """Compute the natural-log probability of each trace's labels, or of a generator's trace.

        Parameters
        ----------
        traces : Traces or iterable
            The traces. Missing labels are replaced by the network's predictions.
        labels : iterable, optional
            A label for each trace.
        outputs : iterable of iterables, optional
            An output for each symbol of each trace.

        Returns
        -------
        numpy.ndarray
            A log probability for each trace.
        """
        batch = self._encode_checked(self._convert_traces(traces, labels, outputs))
        if self.kind != "stochastic":
            output_steps = _get_output_steps(batch, self.kind)
            expected = batch.targets[output_steps]
            predicted = sequence_batch.predict_classes(self.weights, batch)[output_steps]
            batch = batch.with_targets(
                output_steps, np.where(expected == UNKNOWN_CODE, predicted, expected)
            )
        log_probabilities = sequence_batch.compute_log_probabilities(self.weights, batch)
        return np.add.reduceat(log_probabilities, batch.bounds[:-1])

    def score_rows(self, traces: TraceData) -> ResultTable:
        converted = self._convert_traces(traces)
        return ResultTable(score=self.score(converted), id=converted.ids)

    def evaluate(
        self,
        traces: TraceData,
        labels: Iterable[object] | None = None,
        *,
        outputs: Iterable[Trace] | None = None,
    ) -> Metrics:
        """Measure the accuracy on labels or outputs, or a generator's perplexity.

        Parameters
        ----------
        traces : Traces or iterable
            The traces.
        labels : iterable, optional
            A label for each trace.
        outputs : iterable of iterables, optional
            An output for each symbol of each trace.

        Returns
        -------
        dict
            The metrics by name, including "unknown_symbols".
        """
        converted = self._convert_traces(traces, labels, outputs)
        check_test_set_size(len(converted), "traces")
        unknown = np.count_nonzero(
            converted.inputs.symbols.encode_with(self.symbols) == UNKNOWN_CODE
        )
        return self._compute_metrics(converted) | {"unknown_symbols": int(unknown)}

    def _compute_metrics(self, traces: Traces) -> Metrics:
        symbol_count = len(traces.inputs.symbols)
        if self.kind == "stochastic":
            total = self.score(traces).sum()
            return compute_perplexity(total, symbol_count + len(traces)) | {"traces": len(traces)}
        predicted = Categorical(self.labels, self._predict_codes(traces))
        if self.kind != "mealy":
            return metrics.evaluate_labels(traces, predicted, is_dfa=self.kind == "dfa")
        if not isinstance(traces, Stream):
            return metrics.evaluate_outputs(traces, predicted)
        if traces.outputs is None:
            raise InputError("evaluation needs the stream's labels; pass `outputs`")
        return {
            "accuracy": metrics.evaluate_outputs(traces, predicted)["output_accuracy"],
            "symbols": symbol_count,
        }

    def sample(self, *, count: CountOption = 10, seed: SeedOption = 0) -> Samples:
        """Generate a generator's traces, or else random traces with the network's predictions.

        Parameters
        ----------
        count : int, default=10
            The number of traces.
        seed : int, default=0
            The random seed.

        Returns
        -------
        Samples
            A list of traces.
        """
        check_sample_count(count)
        if self.kind != "stochastic":
            counts = np.bincount(self._extractor.steps.codes, minlength=len(self.symbols) + 1)[None]
            loop = np.zeros((1, len(self.symbols)), np.int32)
            source = Automaton("stochastic", self.symbols, loop, self.labels, loop, counts)
            sampled = Traces(likelihood.sample_traces(source, count, create_rng(seed)))
            return predictions.build_samples(sampled, self.predict(sampled), self.kind, self.chars)
        rows = list(
            self._sample_sequences(count, len(self.symbols), _MAX_SAMPLE_LENGTH, create_rng(seed))
        )
        symbols = Categorical(self.symbols, np.concatenate([np.zeros(0, np.int32), *rows]))
        sampled = Traces(SymbolSequences(symbols, compute_offsets(compute_lengths(rows))))
        return predictions.build_samples(sampled, None, self.kind, self.chars)

    def extract(
        self,
        traces: TraceData | None = None,
        *,
        method: Annotated[Grouping, "Distinguish states by behaviour, or by signs."] = "probes",
        kind: Annotated[Form | None, "The form of a machine with per-symbol outputs."] = None,
        max_states: Annotated[int, "Give up past this many states."] = _DEFAULT_MAX_STATES,
    ) -> Extracted:
        """Extract the minimal machine that the network implements, and try to certify it.

        Parameters
        ----------
        traces : Traces or iterable, optional
            The traces whose transitions are extracted. By default, the stored training sample.
        method : {"probes", "saturation"}, default="probes"
            Distinguish states by their outputs on probe suffixes, or by the signs of their units.
        kind : {"moore", "mealy"}, optional
            The form of a machine that has an output for each symbol.
        max_states : int, default=200
            Raise `InputError` past this many states.

        Returns
        -------
        Extracted
            The machine, with its agreement, accuracy and certificate.
        """
        check_choice("method", method, Grouping)
        kind = kind or ("moore" if self.prefers_moore else None)
        if kind is not None:
            check_choice("kind", kind, Form)
            if not self._is_compatible_with(kind):
                raise InputError(f"a network of the kind {self.kind} has no {kind} form")
        check_range("max_states", max_states, 1)
        result = self._extract_machine(traces, method, max_states)
        machine = result.machine
        if kind == "moore" and self.kind == "mealy":
            machine = convert_to_moore(machine, int(self.symbols.encode([self.separator or ""])[0]))
        machine = replace(machine, kind=kind or machine.kind)
        extracted = Extracted(
            **vars(machine),
            chars=self.chars,
            groups=result.cluster_count,
            agreement=result.agreement,
            accuracy=result.accuracy,
        )
        if self.kind == "stochastic":
            return replace(
                extracted, threshold=likelihood.estimate_threshold(machine, self._extractor.steps)
            )
        return replace(extracted, certificate=self.certify(machine))

    def certify(self, machine: Automaton) -> Certificate:
        """Try to prove that the network and a machine agree on traces of every length.

        Parameters
        ----------
        machine : automata.Machine
            Any machine over the network's symbols and labels.

        Returns
        -------
        Certificate
            True if the proof succeeded.
        """
        check_instance("machine", machine, Automaton, "a machine")
        if not self._is_compatible_with(machine.kind):
            kinds = f"a {self.kind} network and a {machine.kind} machine"
            raise InputError(f"{kinds} have incompatible outputs")
        return certificate.recode_and_certify(
            self.weights, self.symbols, self.labels, machine, from_start=self.kind != "mealy"
        )

    def _is_compatible_with(self, kind: str) -> bool:
        """Return whether a machine of this kind can produce the network's outputs."""
        return "stochastic" not in (self.kind, kind) and (kind != "mealy" or self.kind == "mealy")

    def _extract_machine(
        self, traces: TraceData | None, method: Grouping, max_states: int
    ) -> ExtractionResult:
        extractor = self._extractor
        if self.kind == "stochastic" and len(self.symbols) > _MAX_GENERATOR_SYMBOLS:
            message = f"a generator is probed for up to {_MAX_GENERATOR_SYMBOLS} symbols"
            raise InputError(f"{message}, not {len(self.symbols):,}; {_STATE_MERGING_HINT}")
        if traces is not None:
            given = self._convert_traces(traces)
            if not len(given):
                raise InputError("there are no traces to extract with")
            batch = self._encode_checked(given)
            if UNKNOWN_CODE in batch.codes:
                unknown = (name for name in given.inputs.vocabulary if name not in self.symbols)
                raise InputError(f"the network never saw the symbol {quote_value(next(unknown))}")
            extractor = replace(extractor, batch=batch)
        result = extractor.extract(method, max_states)
        if result is None:
            message = (
                f"its states form more than {format_count(max_states, 'group')} (see `max_states`)"
            )
        elif result.agreement < _MIN_AGREEMENT:
            message = f"the best one matches it only {format_percentage(result.agreement)}"
        else:
            return result
        raise InputError(f"no machine was found in the network: {message}; {_STATE_MERGING_HINT}")

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self.weights, self.training_sample, self.kind, self.symbols, self.labels)

    def _convert_traces(self, data: Any, labels: Any = None, outputs: Any = None) -> Traces:
        is_character_stream = self.separator is not None and not isinstance(data, Traces)
        is_character_stream &= all(len(str(symbol)) == 1 for symbol in self.symbols)
        traces = convert_to_traces(data, self.chars or is_character_stream or None, labels, outputs)
        if isinstance(traces, Stream):
            return traces
        return traces.match_tokenisation(self.symbols, has_outputs=self.kind == "mealy")

    def _encode_checked(self, traces: Traces) -> SequenceBatch:
        """Encode `traces`, refusing unknown labels, which would be treated as missing targets."""
        given = traces.outputs if self.kind == "mealy" else traces.labels
        names = () if given is None or self.kind == "stochastic" else given.vocabulary
        if unknown := [name for name in names if name not in self.labels]:
            raise InputError(
                f"the network's labels are {format_values(self.labels)}, "
                f"not {format_values(unknown)}"
            )
        return encode_traces(traces, self.kind, self.symbols, self.labels)

    def _predict_codes(self, traces: Traces) -> Int32Array:
        batch = SequenceBatch.from_codes(
            traces.inputs.symbols.encode_with(self.symbols), traces.inputs.offsets
        )
        if self.kind == "stochastic":
            logits = sequence_batch.compute_logits(self.weights, batch, batch.last_steps)
            return np.asarray(logits[:, :-1].argmax(1), np.int32)
        classes = sequence_batch.predict_classes(self.weights, batch)
        return np.asarray(classes[_get_output_steps(batch, self.kind)])


def encode_traces(
    traces: Traces, kind: str, symbols: Vocabulary, labels: Vocabulary
) -> SequenceBatch:
    """Encode traces with their targets. A generator's are the symbols, the end, and unknown."""
    batch = SequenceBatch.from_codes(
        traces.inputs.symbols.encode_with(symbols), traces.inputs.offsets
    )
    if kind == "stochastic":
        return batch.with_next_symbol_targets(end=len(symbols), unknown=len(symbols) + 1)
    given = traces.outputs if kind == "mealy" else traces.labels
    if given is None:
        return batch
    return batch.with_targets(_get_output_steps(batch, kind), given.encode_with(labels))


def _get_output_steps(batch: SequenceBatch, kind: str) -> np.ndarray:
    return batch.symbol_mask if kind == "mealy" else batch.last_steps
