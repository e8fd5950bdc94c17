"""Validating the options of `learn`, and training a network for each kind of data."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Unpack

import numpy as np

from syntagma.automata.algorithms.type_inference import infer_kind, prepare_training_traces
from syntagma.automata.automaton import Kind as MachineKind
from syntagma.automata.io.readers import convert_to_traces
from syntagma.automata.options import AcceptOption, CharsOption
from syntagma.automata.traces import Trace, TraceData, Traces
from syntagma.core.errors import InputError, quote_value
from syntagma.core.io.provenance import trace_learner
from syntagma.core.rng import SeedOption, create_rng
from syntagma.core.symbols import UNKNOWN_CODE, SymbolSequences, Vocabulary
from syntagma.core.validation import check_choice, check_instance, check_range, check_unused
from syntagma.recurrent.algorithms import generalisation, model_selection
from syntagma.recurrent.algorithms.extraction import Extractor
from syntagma.recurrent.algorithms.hyperparameters import Hyperparameters, compute_update_count
from syntagma.recurrent.algorithms.sequence_batch import split_after_marks
from syntagma.recurrent.algorithms.trainer import TrainingConfig
from syntagma.recurrent.document_learning import create_analyser, learn_documents
from syntagma.recurrent.io.readers import (
    DocumentData,
    Documents,
    Kind,
    KindOption,
    Stream,
    Text,
)
from syntagma.recurrent.models import text
from syntagma.recurrent.models.documents import DocumentNetwork
from syntagma.recurrent.models.traces import TraceNetwork, encode_traces
from syntagma.recurrent.options import Options, check_options
from syntagma.words import WordSpace
from syntagma.words.algorithms.terms import LanguageOption, StemOption

MAX_OUTPUTS = 10_000

_SAMPLE_STEP_COUNT = 200_000
_STREAM_CHUNK_LENGTH = 40


@trace_learner
def learn(
    data: TraceData | Text | DocumentData,
    labels: Iterable[object] | None = None,
    *,
    outputs: Iterable[Trace] | None = None,
    kind: KindOption = None,
    chars: CharsOption = None,
    accept: AcceptOption = None,
    starts: Annotated[
        int | None, "Maximum random restarts on labelled traces.  [default: 10]"
    ] = None,
    mix: Annotated[
        bool | None, "Mix with an n-gram model.  [default: for documents, and not for text]"
    ] = None,
    scores: Annotated[
        bool | None, "Documents' labels are quantities.  [default: numbers other than class ids]"
    ] = None,
    stop_words: Annotated[bool, "Leave the commonest English words out of documents."] = False,
    stem: StemOption = False,
    language: LanguageOption = None,
    vectors: Annotated[WordSpace | None, "A word space for documents' words to start from."] = None,
    seed: SeedOption = 0,
    **options: Unpack[Options],
) -> TraceNetwork | text.TextNetwork | DocumentNetwork:
    """Train a recurrent network on traces, a labelled stream, text or documents.

    Parameters
    ----------
    data : Traces, Text, Documents, str or iterable
        The result of `read` or `stream`, sequences of symbols, a text, or a list of documents.
    labels : iterable, optional
        A label for each trace or document.
    outputs : iterable of iterables, optional
        An output for each symbol of each trace.
    kind : {"dfa", "moore", "mealy", "stochastic", "text", "documents"}, optional
        What the data is. By default it is traces, whose kind follows from their labels.
    chars : bool, optional
        Make each character of a trace a symbol.
    accept : str, optional
        The label that a DFA accepts. By default, the word for yes.
    starts : int, default=10
        The maximum number of random restarts on labelled traces.
    mix : bool, optional
        Mix with an n-gram model. By default true for documents and false for text.
    scores : bool, optional
        Regress on the documents' labels. By default true for three or more distinct numbers,
        unless they are small integers, which are class ids.
    stop_words : bool, default=False
        Remove stop words from documents.
    stem : bool, default=False
        Reduce the words of documents to their stems.
    language : str, default="english"
        The stemmer's language, or "none".
    vectors : WordSpace, optional
        Word vectors that initialise the input weights for documents.
    seed : int, default=0
        The random seed.
    method : {"dual", "elman", "lstm"}, optional
        The architecture. By default "dual", or "lstm" for text and documents.
    units : int, optional
        The number of hidden units. This and the following defaults depend on the data.
    dense : int, optional
        The number of units in a Dual network's second layer.
    updates : int, optional
        The number of gradient updates.
    lanes : int, optional
        The batch size.
    window : int, optional
        The number of time steps in an update, at which backpropagation is truncated.
    optimiser : {"adam", "sgd"}, default="adam"
        The update rule.
    rate : float, optional
        The learning rate.
    momentum : float, default=0.9
        The momentum, or Adam's first-moment decay.
    state_noise : float, optional
        The standard deviation of the multiplicative noise on the hidden state.
    noise_ramp : (float, float), optional
        The fractions of training between which `state_noise` rises from zero.
    l1 : float, optional
        The L1 penalty.
    l1_ramp : (float, float), optional
        The fractions of training between which `l1` rises from zero.
    dropout : float, optional
        The standard deviation of Gaussian dropout on the hidden layer's output.

    Returns
    -------
    TraceNetwork, TextNetwork or DocumentNetwork
        The trained network, whose class follows from `kind`.
    """
    check_options(options)
    if kind is not None:
        check_choice("kind", kind, Kind)
    check_range("starts", starts, 1)
    check_instance("vectors", vectors, WordSpace, "a word space")
    rng = create_rng(seed)
    trace_options = {"outputs": outputs, "chars": chars, "accept": accept, "starts": starts}
    document_options = {"scores": scores, "language": language, "vectors": vectors}
    document_options |= {"stop_words": stop_words or None, "stem": stem or None}
    if isinstance(data, Text) or kind == "text":
        check_unused("text", label=labels, **trace_options, **document_options)
        return text.learn(data, bool(mix), options, rng)
    if isinstance(data, Documents) or kind == "documents":
        check_unused("documents", **trace_options)
        analyser = create_analyser(language or "english", stop_words, stem)
        is_mixed = mix is not False
        return learn_documents(data, labels, analyser, scores, vectors, is_mixed, options, rng)
    check_unused("traces", mix=mix, **document_options)
    traces = convert_to_traces(data, chars, labels, outputs)
    prefers_moore = isinstance(traces, Stream) and kind in ("dfa", "moore")
    trace_kind = infer_kind(traces, "mealy" if prefers_moore else kind, chars)
    if accept is not None and trace_kind != "dfa":
        raise InputError("`accept` is for a DFA, which needs traces with two labels")
    network = _learn_traces(
        prepare_training_traces(traces, trace_kind, accept), trace_kind, starts, options, rng
    )
    return replace(network, prefers_moore=prefers_moore)


def _learn_traces(
    traces: Traces,
    kind: MachineKind,
    starts: int | None,
    options: Options,
    rng: np.random.Generator,
) -> TraceNetwork:
    symbols, separator = traces.inputs.vocabulary, None
    if not len(symbols):
        raise InputError("the traces have no symbols")
    labels = _get_labels(traces, kind)
    if isinstance(traces, Stream):
        # The start state is learned as the state after a separator.
        separator, inputs = str(traces.separator or ""), traces.inputs
        is_separator = inputs.symbols.codes == symbols.index.get(separator, UNKNOWN_CODE)
        offsets = split_after_marks(is_separator, inputs.offsets, _STREAM_CHUNK_LENGTH)
        chunks = SymbolSequences(inputs.symbols, offsets)
        traces = replace(traces, inputs=chunks)
    batch = encode_traces(traces, kind, symbols, labels)
    training_sample = batch.select(rng.permutation(len(batch)))
    if len(training_sample.codes) > _SAMPLE_STEP_COUNT:
        # Cut at the end of a trace, unless that leaves less than half of the sample.
        boundary = int(training_sample.bounds[training_sample.bounds <= _SAMPLE_STEP_COUNT][-1])
        stop = boundary if boundary > _SAMPLE_STEP_COUNT / 2 else _SAMPLE_STEP_COUNT
        training_sample = training_sample.slice_steps(0, stop)
    estimate = None
    if kind == "stochastic":
        updates = compute_update_count(len(batch.codes), 30, 800, 500, 8_000)
        config = TrainingConfig(updates, lanes=32, decay_fraction=0.5)
        hyperparameters = Hyperparameters("dual", 32, config).with_options(options)
        weights = hyperparameters.initialise_weights(len(symbols), len(symbols) + 2, rng)
        weights, curve = model_selection.train_with_validation(
            weights, batch, hyperparameters.config, rng
        )
    else:
        starts = starts or model_selection.DEFAULT_START_COUNT
        candidate = model_selection.train_with_restarts(
            batch, training_sample, kind, symbols, labels, starts, options, rng
        )
        weights, curve = candidate.result
        extractor = Extractor(weights, training_sample, kind, symbols, labels)
        estimate = generalisation.estimate_accuracy(candidate, extractor, rng)
    return TraceNetwork(
        kind,
        weights,
        symbols,
        curve,
        training_sample,
        labels,
        bool(traces.chars),
        separator,
        estimate=estimate,
    )


def _get_labels(traces: Traces, kind: str) -> Vocabulary:
    if kind == "stochastic":
        labels = Vocabulary(())
        output_count = len(traces.inputs.vocabulary)
    else:
        targets = traces.require_outputs() if kind == "mealy" else traces.labels
        assert targets is not None
        labels, output_count = targets.vocabulary, len(targets.vocabulary)
    if len(labels) == 1:
        message = f"every symbol has the output {quote_value(labels[0])}"
        raise InputError(f"{message}, so there is nothing to classify")
    if output_count > MAX_OUTPUTS:
        raise InputError(f"{output_count:,} outputs are past a network's limit of {MAX_OUTPUTS:,}")
    return labels
