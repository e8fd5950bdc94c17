"""Traces: sequences of symbols, with a label per trace or an output per symbol."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from syntagma.automata.event_sources import EventSources
from syntagma.automata.reader_config import ReaderConfig
from syntagma.core.arrays import BoolArray, Float64Array, Int64Array
from syntagma.core.errors import InputError, format_count, quote_value
from syntagma.core.io import sequence_files
from syntagma.core.symbols import (
    UNKNOWN_CODE,
    Categorical,
    Symbol,
    SymbolSequences,
    Vocabulary,
    concatenate_field,
)

if TYPE_CHECKING:
    from pandas import DataFrame

type Trace = str | Sequence[Symbol] | Sequence[tuple[Symbol, Symbol]] | np.ndarray
type TraceData = Traces | Iterable[Trace] | Iterable[tuple[Trace, Symbol]] | DataFrame

_IO_PAIR_PATTERN = re.compile(rf'({sequence_files.QUOTED_STRING_REGEX}|[^/"][^/]*)/(.*)', re.DOTALL)


@dataclass(frozen=True, eq=False, repr=False)
class Traces:
    """A set of traces, as returned by `read`. Indexing it gives one trace's symbols.

    Attributes
    ----------
    inputs : SymbolSequences
        The symbols of all traces.
    outputs : Categorical or None
        One output per input symbol.
    labels : Categorical or None
        One label per trace.
    ids : list of str or None
        One id per trace.
    timestamps : ndarray or None
        The time of each event of a log, in seconds; NaN if it has none.
    """

    inputs: SymbolSequences
    outputs: Categorical | None = None
    labels: Categorical | None = None
    ids: list[str] | None = None
    files: Categorical | None = None
    line_numbers: Int64Array | None = None
    # Whether each character is a symbol; `None` for text whose tokenisation is unspecified.
    chars: bool | None = False
    # The inputs before unquoting, in which a quoted slash is not an input/output separator.
    raw_tokens: Categorical | None = None
    # Whether the traces are the cases of an event log, which may continue in another file.
    is_event_log: bool = False
    # Each event's `concept:name`, if an XES classifier gave the inputs.
    event_names: Categorical | None = None
    timestamps: Float64Array | None = None
    sources: EventSources | None = None
    reader: ReaderConfig = field(default_factory=ReaderConfig)

    @classmethod
    def from_lines(cls, lines: sequence_files.ParsedLines, chars: bool | None) -> Traces:
        inputs = lines.sequences
        tokens = None if chars else inputs.symbols
        if tokens is not None and any('"' in str(token) for token in tokens.vocabulary):
            symbols = [_unquote_token(str(token)) for token in tokens.vocabulary]
            inputs = SymbolSequences(tokens.rename_symbols(symbols), inputs.offsets)
        return cls(
            inputs,
            labels=lines.labels,
            line_numbers=lines.line_numbers,
            chars=chars,
            raw_tokens=tokens,
        )

    @classmethod
    def from_texts(
        cls, texts: Iterable[str], name: str, chars: bool | None, *, detect_labels: bool = False
    ) -> Traces:
        """Parse each text as one line of a trace file."""
        text = "\n".join(
            text.replace("\n", " ") if text.strip() else sequence_files.EMPTY_SEQUENCE
            for text in texts
        )
        tokenise = (
            sequence_files.parse_character_lines if chars else sequence_files.parse_token_lines
        )
        labelled = detect_labels and sequence_files.has_labels(text, name)
        lines = tokenise(text, name, labelled=labelled)
        return replace(cls.from_lines(lines, chars), line_numbers=None)

    @classmethod
    def concatenate(cls, parts: Sequence[Traces]) -> Traces:
        if len(parts) == 1:
            return parts[0]
        for attribute in ("labels", "outputs"):
            incomplete = [part for part in parts if getattr(part, attribute) is None]
            if 0 < len(incomplete) < len(parts):
                location = incomplete[0].format_location(0)
                raise InputError(f"{location}: has no {attribute}, unlike the other files")
        return cls(
            SymbolSequences.concatenate([part.inputs for part in parts]),
            concatenate_field(parts, "outputs", Categorical.concatenate),
            concatenate_field(parts, "labels", Categorical.concatenate),
            concatenate_field(
                parts, "ids", lambda columns: [name for column in columns for name in column]
            ),
            concatenate_field(parts, "files", Categorical.concatenate),
            concatenate_field(parts, "line_numbers", np.concatenate),
            parts[0].chars,
            concatenate_field(parts, "raw_tokens", Categorical.concatenate),
            event_names=_concatenate_event_names(parts),
            timestamps=concatenate_field(parts, "timestamps", np.concatenate),
            sources=concatenate_field(parts, "sources", EventSources.concatenate),
            reader=parts[0].reader,
        )

    def format_location(self, index: int) -> str:
        """Return the file and line of trace `index`, for an error message."""
        if self.files is None or self.line_numbers is None:
            return f"trace {index + 1}"
        file = self.files.vocabulary[self.files.codes[index]]
        return f"{file}, line {self.line_numbers[index]}"

    @property
    def has_ambiguous_tokens(self) -> bool:
        """Whether each trace is one word, which could be one symbol or one per character."""
        if self.chars is not None or self.inputs.lengths.max(initial=0) != 1:
            return False
        return any(len(str(symbol)) > 1 for symbol in self.inputs.vocabulary)

    def build_tokenisation_error(self) -> InputError:
        return InputError(
            f"{self.format_location(0)}: every trace is one word; pass `chars=True` if each "
            "character is a symbol, or `chars=False` if each word is"
        )

    def split_characters(self) -> Traces:
        """Retokenise the traces with one symbol per character."""
        texts = (" ".join(map(str, trace)) for trace in self.inputs.tolist())
        inputs = Traces.from_texts(texts, "", chars=True).inputs
        return replace(self, inputs=inputs, chars=True, raw_tokens=None)

    @property
    def has_io_tokens(self) -> bool:
        """Whether every symbol has the form `input/output`."""
        tokens = (self.raw_tokens or self.inputs.symbols).vocabulary
        return len(tokens) > 0 and all(_IO_PAIR_PATTERN.fullmatch(str(token)) for token in tokens)

    def split_io_tokens(self, alphabet: Vocabulary | None = None) -> Traces:
        """Split each `input/output` token, unless the whole token is in `alphabet`."""
        if self.outputs is not None:
            return self
        tokens = self.raw_tokens or self.inputs.symbols
        unquote = sequence_files.unquote_symbol if self.raw_tokens else str
        inputs: list[object] = []
        outputs: list[object] = []
        for token in tokens.vocabulary:
            is_input = alphabet and token in alphabet
            pair = None if is_input else _IO_PAIR_PATTERN.fullmatch(str(token))
            inputs.append(unquote(pair[1]) if pair else unquote(str(token)))
            outputs.append(unquote(pair[2]) if pair else None)
        sequences = SymbolSequences(tokens.rename_symbols(inputs), self.inputs.offsets)
        return replace(
            self, inputs=sequences, outputs=tokens.rename_symbols(outputs), raw_tokens=None
        )

    def match_tokenisation(self, alphabet: Vocabulary, *, has_outputs: bool) -> Traces:
        """Tokenise for a model, and reject unknown words that consist of its symbols."""
        traces = self._select_classifier(alphabet)
        traces = traces.split_io_tokens(alphabet) if has_outputs else traces
        words = map(str, traces.inputs.vocabulary) if traces.has_ambiguous_tokens else ()
        if any(word not in alphabet and alphabet.index.keys() >= set(word) for word in words):
            raise traces.build_tokenisation_error()
        return traces

    def _select_classifier(self, alphabet: Vocabulary) -> Traces:
        """Use `event_names` for a model that was learned from them instead of a classifier."""
        if self.event_names is None:
            return self
        name_count, class_count = (
            np.count_nonzero(symbols.encode_with(alphabet) != UNKNOWN_CODE)
            for symbols in (self.event_names, self.inputs.symbols)
        )
        if class_count > name_count:
            return self
        return replace(self, inputs=SymbolSequences(self.event_names, self.inputs.offsets))

    def select(self, mask: BoolArray) -> Traces:
        """Return the traces in `mask`. A proper subset has no outputs."""
        if mask.all():
            return self
        event_mask = mask.repeat(self.inputs.lengths)
        return Traces(
            self.inputs.select(mask),
            labels=self.labels and self.labels.select(mask),
            ids=self.ids and list(compress(self.ids, mask)),
            files=self.files and self.files.select(mask),
            line_numbers=None if self.line_numbers is None else self.line_numbers[mask],
            chars=self.chars,
            timestamps=None if self.timestamps is None else self.timestamps[event_mask],
            sources=self.sources and self.sources.select(event_mask),
            reader=self.reader,
        )

    def require_outputs(self) -> Categorical:
        """Return `outputs`, or raise an `InputError` if any input lacks one."""
        assert self.outputs is not None
        if (missing := np.flatnonzero(self.outputs.codes == UNKNOWN_CODE)).size:
            symbol = self.inputs.vocabulary[self.inputs.symbols.codes[missing[0]]]
            location = self.format_location(self.inputs.find_sequence_index(missing[0]))
            raise InputError(
                f"{location}: {quote_value(symbol)} has no output; "
                "a Mealy machine needs input/output"
            )
        return self.outputs

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, index: int) -> list[Symbol]:
        return self.inputs[index]

    def __repr__(self) -> str:
        symbols = format_count(len(self.inputs.vocabulary), "symbol")
        return f"<{format_count(len(self), 'trace')} over {symbols}>"


def _concatenate_event_names(parts: Sequence[Traces]) -> Categorical | None:
    if all(part.event_names is None for part in parts):
        return None
    return Categorical.concatenate([part.event_names or part.inputs.symbols for part in parts])


def _unquote_token(token: str) -> str:
    if pair := _IO_PAIR_PATTERN.fullmatch(token):
        return "/".join(map(sequence_files.unquote_symbol, pair.groups()))
    return sequence_files.unquote_symbol(token)
