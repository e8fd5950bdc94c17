"""Reading lines of text or lists of symbols, each with an optional label."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from syntagma.core.errors import InputError, quote_value
from syntagma.core.io import files, sequence_files, tagged_text
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.labelled_records import (
    LabelColumnOption,
    RecordColumns,
    RecordTable,
    TextColumnOption,
    check_label_case,
    clean_labelled_lines,
    parse_records,
    read_binary_records,
)
from syntagma.core.io.provenance import trace_reader
from syntagma.core.io.tables import is_binary_table
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import Categorical, SymbolSequences
from syntagma.core.validation import LabelledOption, check_not_a_path, check_unused, flatten_paths

Unit = Literal["tokens", "quoted tokens", "characters"]

CharsOption = Annotated[bool, "Make each character a symbol."]
QuotesOption = Annotated[bool, 'Read "two words" as one symbol, as in a trace file.']


class Records(NamedTuple):
    sequences: SymbolSequences
    labels: Categorical | None


class Text(NamedTuple):
    """The decoded contents of one file.

    `is_converted` means that its lines are not the file's own, so that blank ones are only padding.
    """

    contents: str
    name: str
    is_labelled: bool
    is_converted: bool = False

    def tokenize_all_lines(self, unit: Unit, unfinished: bool) -> SymbolSequences:
        """Return one sequence per input line, in which a blank line is the empty sequence."""
        sequences, _, line_numbers = self.tokenize(unit, unfinished)
        if self.is_converted or not self.contents:
            return sequences
        lengths = np.zeros(self.contents.removesuffix("\n").count("\n") + 1, np.int64)
        lengths[line_numbers - 1] = sequences.lengths
        return SymbolSequences(sequences.symbols, compute_offsets(lengths))

    def tokenize(self, unit: Unit, unfinished: bool) -> sequence_files.ParsedLines:
        text, name, labelled, _ = self
        if unit == "characters":
            return sequence_files.parse_character_lines(
                text, name, labelled=labelled, keep_trailing_space=unfinished
            )
        parsed = sequence_files.parse_token_lines(
            text, name, labelled=labelled, allow_quoting=unit != "tokens"
        )
        if unit == "tokens":
            return parsed
        symbols = parsed.sequences.symbols
        unquoted = symbols.rename_symbols(
            [sequence_files.unquote_symbol(str(token)) for token in symbols.vocabulary]
        )
        return parsed._replace(sequences=SymbolSequences(unquoted, parsed.sequences.offsets))


class TableText(NamedTuple):
    """The records of one table or JSON file, with the methods of `Text`."""

    records: RecordTable
    name: str

    @property
    def is_labelled(self) -> bool:
        return self.records.labels is not None

    def tokenize_all_lines(self, unit: Unit, unfinished: bool) -> SymbolSequences:
        return self.tokenize(unit, unfinished).sequences

    def tokenize(self, unit: Unit, unfinished: bool) -> sequence_files.ParsedLines:
        _, symbol_lists, labels, line_numbers = self.records
        if symbol_lists is None:
            text = Text(self.records.join_texts(), self.name, is_labelled=False)
            sequences = text.tokenize(unit, unfinished).sequences
        else:
            sequences = SymbolSequences.from_lists(symbol_lists)
        return sequence_files.ParsedLines(sequences, labels, line_numbers)


@dataclass(frozen=True, repr=False)
class Corpus:
    """The text of one or more files, which a model tokenises into its own unit of symbol."""

    texts: Sequence[Text | TableText]
    unit: Unit | None = None
    # The text and label columns that the user selected.
    column_names: tuple[str | None, str | None] = (None, None)

    def to_records(self, unit: Unit, unfinished: bool = False) -> Records:
        """Tokenise records that have at most one label each."""
        records = self.tokenize(unit, unfinished)
        check_label_case(records.labels, self.texts[0].name)
        return records

    def tokenize(self, unit: Unit, unfinished: bool = False) -> Records:
        parts = [text.tokenize(unit, unfinished) for text in self.texts]
        labels = [part.labels for part in parts if part.labels is not None]
        sequences = SymbolSequences.concatenate([part.sequences for part in parts])
        return Records(sequences, Categorical.concatenate(labels) if labels else None)


type SequenceInput = Corpus | str | Iterable[str | Iterable[object]]


def select_unit(chars: bool, quotes: bool) -> Unit | None:
    if chars and quotes:
        raise InputError("`chars` and `quotes` cannot go together")
    return "characters" if chars else "quoted tokens" if quotes else None


@trace_reader
def read(
    *sources: FilePath | Iterable[FilePath],
    chars: CharsOption = False,
    quotes: QuotesOption = False,
    labelled: LabelledOption = None,
    text: TextColumnOption = None,
    label: LabelColumnOption = None,
    encoding: EncodingOption = None,
) -> Corpus:
    """Read files with one sequence per line, each after an optional label and tab.

    Parameters
    ----------
    *sources : path-like or iterable of path-like
        Text, tables, JSON, JSON Lines, fastText, HTML or TREC files; "-" is standard input.
    chars : bool, default=False
        Make each character a symbol.
    quotes : bool, default=False
        Read "two words" as one symbol, as in a trace file.
    labelled : bool, optional
        Whether each line starts with a label and a tab. Detected by default.
    text, label : str, optional
        The columns of a table, or the JSON keys, with the texts and with their labels.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    Corpus
        The text, to pass to `learn` or to a model's methods.
    """
    texts = read_texts(
        flatten_paths(sources), labelled, RecordColumns.from_options(text, label), encoding
    )
    return Corpus(texts, select_unit(chars, quotes))


def read_texts(
    paths: list[FilePath],
    labelled: bool | None,
    columns: RecordColumns,
    encoding: str | None,
    *,
    multilabel: bool = False,
) -> list[Text | TableText]:
    """Read files, of which all or none must have labels."""
    if labelled is False:
        check_unused("`labelled=False`", label=columns.label)
    texts = [_read_text(path, labelled, columns, encoding, multilabel) for path in paths]
    if len({text.is_labelled for text in texts}) > 1:
        name = next(text.name for text in texts if not text.is_labelled)
        raise InputError("has no labels, and other files have; pass `labelled=False`", file=name)
    return texts


def _read_text(
    path: FilePath,
    labelled: bool | None,
    columns: RecordColumns,
    encoding: str | None,
    multilabel: bool,
) -> Text | TableText:
    name = files.get_source_name(path)
    if is_binary_table(path):
        return TableText(read_binary_records(path, labelled, columns), name)
    text = files.read_non_empty_text(path, encoding)
    _reject_automata_formats(text, name)
    if tagged_text.has_markup(text, name):
        return Text(tagged_text.extract_prose(text, name), name, bool(labelled), is_converted=True)
    if records := parse_records(text, name, labelled, columns):
        return TableText(records, name)
    lines = clean_labelled_lines(text, name, labelled, multilabel)
    is_labelled = sequence_files.has_labels(lines, name) if labelled is None else labelled
    return Text(lines, name, is_labelled, is_converted=lines != text)


def _reject_automata_formats(text: str, name: str) -> None:
    """Reject XES, Abbadingo and PAutomaC, whose metadata would be learned as symbols."""
    if files.get_suffix(name) == ".xes":
        raise InputError("is an event log; in Python, learn from `automata.read`", file=name)
    if header := re.match(r"(\d+) \d+ *\n", text):
        rows = [line.split() for line in text[header.end() :].split("\n") if line.strip()]
        has_lengths = (
            all(row[n : n + 1] == [str(len(row) - n - 1)] for row in rows) for n in (0, 1)
        )
        if header[1] == str(len(rows)) and any(has_lengths):
            message = "is in the Abbadingo or PAutomaC format"
            raise InputError(f"{message}; remove the first line and each trace's length", file=name)


def infer_unit(symbols: list[str]) -> Unit:
    """Return the unit of a vocabulary from another tool."""
    if " " in symbols and all(len(symbol) == 1 for symbol in symbols):
        return "characters"
    return "tokens" if len(" ".join(symbols).split()) == len(symbols) else "quoted tokens"


def get_plain_lines(data: SequenceInput) -> list[str] | None:
    """Return the lines of `data`, if it is a list of strings or unlabelled plain text."""
    if isinstance(data, list | tuple):
        return list(data) if all(isinstance(item, str) for item in data) else None
    if not isinstance(corpus := _convert_text(data), Corpus):
        return None
    lines: list[str] = []
    for text in corpus.texts:
        if not isinstance(text, Text) or text.is_labelled or text.is_converted or not text.contents:
            return None
        lines += text.contents.removesuffix("\n").split("\n")
    return lines


def encode_queries(data: SequenceInput, unit: Unit, *, unfinished: bool = False) -> SymbolSequences:
    """Tokenise as `encode_records` does, but retain blank lines, to align results with them."""
    data = _convert_text(data)
    if not isinstance(data, Corpus):
        return encode_records(data, unit, unfinished=unfinished).sequences
    return SymbolSequences.concatenate(
        [text.tokenize_all_lines(unit, unfinished) for text in data.texts]
    )


def encode_records(
    data: SequenceInput,
    unit: Unit,
    labels: Iterable[object] | None = None,
    *,
    unfinished: bool = False,
) -> Records:
    """Tokenise a corpus, a text, or an iterable of lines and symbol lists.

    If `unfinished`, lines are prefixes, so a trailing space counts as a character.
    """
    data = _convert_text(data)
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        raise InputError("give the sequences as a list or one column, and any labels as another")
    if isinstance(data, Corpus):
        records = data.to_records(unit, unfinished)
    elif isinstance(data, Iterable):
        records = Records(_encode_items(list(data), unit, unfinished), None)
    else:
        raise InputError(
            f"{quote_value(repr(data))} is not text or sequences; `ngrams.read` reads files"
        )
    if labels is None:
        return records
    return Records(
        records.sequences, Categorical.from_labels(labels, len(records.sequences), "sequence")
    )


def _convert_text(data: SequenceInput) -> SequenceInput:
    check_not_a_path(data, "ngrams")
    if isinstance(data, str):
        return Corpus([Text(data.replace("\r\n", "\n"), "the text", False)])
    return data


def _encode_items(items: list[Any], unit: Unit, unfinished: bool) -> SymbolSequences:
    texts = [
        item.rstrip("\r\n").replace("\n", " ").lstrip() or sequence_files.EMPTY_SEQUENCE
        for item in items
        if isinstance(item, str)
    ]
    text = Text("\n".join(texts), "the text", False)
    tokenised = text.tokenize(unit, unfinished).sequences if texts else None
    if tokenised is not None and len(texts) == len(items):
        return tokenised
    symbol_lists = iter([] if tokenised is None else tokenised.tolist())
    return SymbolSequences.from_lists(
        [next(symbol_lists) if isinstance(item, str) else _convert_to_list(item) for item in items]
    )


def _convert_to_list(item: Any) -> list[object]:
    if not isinstance(item, Iterable):
        raise InputError(f"{quote_value(repr(item))} is not a line or a list of symbols")
    return item if isinstance(item, list) else list(item)


def format_sequence(symbols: Iterable[object], unit: Unit) -> str:
    """Format a sequence as a line that `read` parses to the same symbols."""
    if unit == "tokens":
        return " ".join(map(str, symbols)) or sequence_files.EMPTY_SEQUENCE
    return sequence_files.format_sequence(symbols, unit == "characters")
