"""Extraction of an automaton from any classifier of words, by queries alone."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from typing import Annotated, Any, Unpack

import numpy as np

from syntagma import automata
from syntagma.automata.active.discrimination_tree import (
    Candidate,
    Word,
    encode_words,
    learn_classifier,
)
from syntagma.automata.algorithms.operations import minimise_automaton
from syntagma.automata.automaton import MAX_CELLS, MAX_STATES, Automaton, Kind, compute_output_codes
from syntagma.automata.io.readers import convert_to_traces
from syntagma.automata.options import ReadOptions
from syntagma.automata.traces import TraceData, Traces
from syntagma.core.errors import InputError, quote_value
from syntagma.core.io.files import FilePath
from syntagma.core.ragged import split_rows
from syntagma.core.rng import SeedOption, create_rng
from syntagma.core.symbols import UNKNOWN_CODE, Vocabulary
from syntagma.core.validation import check_range
from syntagma.recurrent.algorithms.black_box import BlackBox
from syntagma.recurrent.io.onnx_network import OnnxFunction
from syntagma.recurrent.models.extracted_machine import Extracted

MaxStatesOption = Annotated[int, "Return the best machine within this many states."]

_DEFAULT_MAX_STATES = 200
_WITHHELD_FRACTION, _MAX_WITHHELD_WORDS = 0.1, 5_000
_MIN_WORDS = 10
# Bounds on the words that test each hypothesis.
_MAX_SAMPLE_WORDS, _CROSSOVER_COUNT = 50_000, 20_000
_ID_PATTERN = re.compile(r"0|-?[1-9][0-9]{0,17}")


def extract(
    network: FilePath | Callable[[Any], Any],
    words: TraceData,
    *,
    max_states: MaxStatesOption = _DEFAULT_MAX_STATES,
    seed: SeedOption = 0,
) -> Extracted:
    """Extract a DFA from any classifier of words, or a Moore machine if it has more classes.

    Parameters
    ----------
    network : path or callable
        An ONNX file, a PyTorch module, or a function of an integer array of shape
        (batch, length) or of one list of symbols. For each word it returns a label, a logit, a
        probability, or a score for each class.
    words : Traces or iterable
        Words like those that the network is used on. They need no labels.
    max_states : int, default=200
        Return the best machine within this many states.
    seed : int, default=0
        The random seed.

    Returns
    -------
    Extracted
        The machine, with its `agreement` with the network on a withheld tenth of the words.
    """
    check_range("max_states", max_states, 1, MAX_STATES)
    function = OnnxFunction(network) if isinstance(network, str | PathLike) else network
    if not callable(function):
        raise InputError(f"`network` must be a path or a callable, not {quote_value(network)}")
    traces, rng = convert_to_traces(words, None), create_rng(seed)
    symbols = _convert_ids(traces.inputs.vocabulary)
    rows = split_rows(traces.inputs.symbols.codes.tolist(), traces.inputs.offsets)
    distinct = sorted(set(map(tuple, rows)))
    if len(distinct) < _MIN_WORDS:
        raise InputError(f"extraction needs {_MIN_WORDS} distinct words, got {len(distinct)}")
    distinct = [distinct[index] for index in rng.permutation(len(distinct))]
    withheld_count = min(int(_WITHHELD_FRACTION * len(distinct)), _MAX_WITHHELD_WORDS)
    withheld, training = distinct[:withheld_count], distinct[withheld_count:][:_MAX_SAMPLE_WORDS]

    classify = BlackBox(function, symbols, training, is_batched=isinstance(function, OnnxFunction))
    sample = training + sorted(_cross_words(training, rng).difference(distinct))
    max_states = min(max_states, MAX_CELLS // len(symbols))
    candidate = learn_classifier(classify, sample, len(symbols), max_states)
    expected = classify(withheld)
    machine = _build_machine(candidate, symbols, classify)
    predicted = compute_output_codes(machine, encode_words(withheld, len(symbols)))
    return Extracted(
        **vars(machine),
        chars=bool(traces.chars),
        groups=len(candidate.table),
        agreement=float(np.mean(machine.labels.encode(classify.labels)[expected] == predicted)),
        withheld_count=withheld_count,
    )


class OnnxNetwork:
    """An ONNX file in the place of a model on the command line, where it has `extract` alone."""

    stored_kind = "ONNX"

    def __init__(self, path: FilePath) -> None:
        self._function = OnnxFunction(path)

    def read(self, *sources: FilePath, **options: Unpack[ReadOptions]) -> Traces:
        return automata.read(*sources, **options)

    def extract(
        self,
        words: TraceData,
        *,
        max_states: MaxStatesOption = _DEFAULT_MAX_STATES,
        seed: SeedOption = 0,
    ) -> Extracted:
        return extract(self._function, words, max_states=max_states, seed=seed)


def _convert_ids(symbols: Vocabulary) -> Vocabulary:
    """Convert symbols to integers if all are written as such."""
    if all(_ID_PATTERN.fullmatch(str(symbol)) for symbol in symbols):
        return Vocabulary(tuple(map(int, symbols)))
    return symbols


def _cross_words(words: list[Word], rng: np.random.Generator) -> set[Word]:
    """Join a prefix and a suffix at a shared bigram, so that new words resemble the given ones."""
    occurrences = defaultdict(list)
    for word in words[:_CROSSOVER_COUNT]:
        for end, bigram in enumerate(pairwise(word), 2):
            occurrences[bigram].append((word, end))
    cuts = [(cut, group) for group in occurrences.values() for cut in group]
    crossovers = set()
    for first, second in rng.random((_CROSSOVER_COUNT if cuts else 0, 2)).tolist():
        (head, head_end), group = cuts[int(first * len(cuts))]
        tail, tail_start = group[int(second * len(group))]
        crossovers.add(head[:head_end] + tail[tail_start:])
    return crossovers


def _build_machine(candidate: Candidate, symbols: Vocabulary, classify: BlackBox) -> Automaton:
    is_binary = classify.labels.keys() <= {0, 1}
    labels = Vocabulary((0, 1)) if is_binary else Vocabulary.from_values(classify.labels)
    outputs = np.full((len(candidate.table), len(symbols) + 1), UNKNOWN_CODE, np.int32)
    outputs[:, -1] = labels.encode(classify.labels)[candidate.labels]
    counts = np.zeros(outputs.shape, np.int64)
    kind: Kind = "dfa" if is_binary else "moore"
    variants = [Automaton(kind, symbols, candidate.table, labels, outputs, counts)]
    if not classify.has_empty_word and candidate.table.all():  # The initial label is then free.
        for code in range(len(labels)):
            variants.append(replace(variants[0], outputs=outputs.copy()))
            variants[-1].outputs[0, -1] = code
    return min(map(minimise_automaton, variants), key=lambda machine: machine.states)
