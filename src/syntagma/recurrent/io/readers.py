"""Readers of traces, labelled streams, plain text and labelled documents."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Annotated, Literal, Unpack

import numpy as np

from syntagma import automata, ngrams
from syntagma.automata.options import ReadOptions
from syntagma.automata.traces import Traces
from syntagma.core.errors import InputError, format_values
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.provenance import trace_reader
from syntagma.core.symbols import (
    UNKNOWN_CODE,
    Categorical,
    Symbol,
    SymbolSequences,
    Vocabulary,
    normalise_symbol,
)
from syntagma.core.validation import check_choice, check_unused, flatten_paths
from syntagma.recurrent.algorithms.extraction import compute_fraction

Kind = Literal["dfa", "moore", "mealy", "stochastic", "text", "documents"]

KindOption = Annotated[Kind | None, "What the data is.  [default: traces, by their labels]"]
OutputsOption = Annotated[
    PathLike[str] | str | None, "A label for each symbol of DATA, which is then one long stream."
]
SeparatorOption = Annotated[
    str | None, "The symbol that resets a stream's state. '' is none.  [default: $]"
]

# A file of lines this short, without spaces, has one symbol a line.
_MAX_SYMBOL_LENGTH = 30


@dataclass(frozen=True, eq=False, repr=False)
class Stream(Traces):
    """One long trace with an output for each symbol."""

    separator: Symbol | None = None


@dataclass(frozen=True, repr=False)
class Text:
    contents: str


@dataclass(frozen=True, repr=False)
class Documents:
    corpus: ngrams.Corpus


type TextData = Text | Iterable[str]
type DocumentData = Documents | ngrams.Corpus | Iterable[object]


@trace_reader
def read(
    *sources: FilePath | Iterable[FilePath],
    kind: KindOption = None,
    outputs: OutputsOption = None,
    separator: SeparatorOption = None,
    **options: Unpack[ReadOptions],
) -> Traces | Text | Documents:
    """Read traces, a labelled stream, text or documents.

    Parameters
    ----------
    *sources : path or iterable of paths
        The files to read. The files of a stream are parallel inputs.
    kind : {"dfa", "moore", "mealy", "stochastic", "text", "documents"}, optional
        What the files hold. By default, traces.
    outputs : path, optional
        A file with a label for each symbol of `sources`, which are then one stream.
    separator : str, default="$"
        The symbol that resets a stream's state, or "" for none.
    format, labelled, comments, chars, trace, label, id : optional
        The layout of a file of traces, as in `automata.read`.
    case, activity, time, day_first, time_format, sort, join_cases, response : optional
        The columns of an event log, as in `automata.read`.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    Traces, Text or Documents
        The data, for `learn`.
    """
    if kind is not None:
        check_choice("kind", kind, Kind)
    if outputs is None:
        check_unused("data without `outputs`, which is not a stream", separator=separator)
    if kind not in ("text", "documents"):
        if outputs is None:
            return automata.read(*sources, **options)
        separator = "$" if separator is None else separator
        return read_stream(flatten_paths(sources), outputs, separator, options)
    encoding = options.pop("encoding", None)
    check_unused(f"`kind={kind!r}`", outputs=outputs, **options)
    if kind == "text":
        return read_text(*sources, encoding=encoding)
    return Documents(ngrams.read(*sources, labelled=True, encoding=encoding))


def read_text(*sources: FilePath | Iterable[FilePath], encoding: EncodingOption = None) -> Text:
    """Read and concatenate text files.

    Parameters
    ----------
    *sources : path or iterable of paths
        The files to read.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    Text
        Their contents, with a newline between files.
    """
    *texts, last = (files.read_non_empty_text(path, encoding) for path in flatten_paths(sources))
    return Text("".join(text.removesuffix("\n") + "\n" for text in texts) + last)


def read_stream(
    sources: Sequence[FilePath],
    outputs: FilePath | None,
    separator: str,
    options: ReadOptions,
    known_symbols: Container[str] = (),
) -> Stream:
    """Read a stream. A file of one word is split into characters, unless that is a known symbol."""
    check_unused("a stream", **{**options, "chars": None, "encoding": None})
    chars, encoding = options.get("chars"), options.get("encoding")
    paths = [*sources] if outputs is None else [*sources, outputs]
    columns = [
        _split_symbols(files.read_non_empty_text(path, encoding), chars, known_symbols)
        for path in paths
    ]
    return _join_columns(
        columns, list(map(files.get_source_name, paths)), outputs is not None, separator
    )


def stream(
    *inputs: Iterable[object], outputs: Iterable[object] | None, separator: str = "$"
) -> Stream:
    """Build a labelled stream from strings or lists.

    Parameters
    ----------
    *inputs : str or iterable
        Parallel sequences of equal length. The symbols 3 and 4 at one position become "3,4".
    outputs : str, iterable or None
        A label for each position.
    separator : str, default="$"
        The symbol that resets the state.

    Returns
    -------
    Stream
        One trace with an output for each symbol.
    """
    sequences = [*inputs] if outputs is None else [*inputs, outputs]
    columns = [
        Categorical.from_characters(sequence)
        if isinstance(sequence, str)
        else Categorical.from_values(sequence)
        for sequence in sequences
    ]
    names = [f"input {index + 1}" for index in range(len(inputs))] + ["the outputs"]
    return _join_columns(columns, names, outputs is not None, separator)


def read_query_stream(
    sources: Sequence[FilePath],
    outputs: FilePath | None,
    options: ReadOptions,
    symbols: Vocabulary,
    labels: Vocabulary,
) -> Stream:
    """Read a stream for a trained network, which must know at least half of its symbols."""
    stream = read_stream(sources, outputs, "", options, symbols.index | labels.index)
    if compute_fraction(stream.inputs.symbols.encode_with(symbols) == UNKNOWN_CODE) > 0.5:
        message = f"is not a stream of the network's symbols, {format_values(symbols, 4)}"
        hint = "for traces, give their `format`"
        raise InputError(f"{message}; {hint}", file=files.get_source_name(sources[0]))
    return stream


def _split_symbols(text: str, chars: bool | None, known_symbols: Container[str]) -> Categorical:
    words = normalise_symbol(text).split()
    if chars is None:
        is_spaced = re.search(r"\S[^\S\n]+\S", text)
        is_single_word = len(words) == 1 and words[0] not in known_symbols
        chars = not is_spaced and (is_single_word or max(map(len, words)) > _MAX_SYMBOL_LENGTH)
    return Categorical.from_characters("".join(words)) if chars else Categorical.from_values(words)


def _join_columns(
    columns: list[Categorical], names: list[str], has_outputs: bool, separator: str
) -> Stream:
    if len(columns) <= has_outputs:
        raise InputError("a stream needs inputs")
    for column, name in zip(columns, names, strict=False):
        if len(column) != len(columns[0]):
            sizes = f"{len(columns[0]):,} symbols in {names[0]} and {len(column):,} in {name}"
            raise InputError(f"there are {sizes}; a stream and its labels must be equally long")
    outputs = columns.pop() if has_outputs else None
    inputs = columns[0]
    for column in columns[1:]:
        inputs = inputs.combine_with(column, "{},{}".format)
    joined_separator = ",".join([separator] * len(columns))
    traces = SymbolSequences(inputs, np.array([0, len(inputs)]))
    return Stream(
        traces,
        outputs,
        separator=joined_separator if joined_separator in inputs.vocabulary else None,
    )
