"""Reading texts with any number of labels, and splitting them into terms."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray
from syntagma.core.errors import InputError
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.labelled_records import (
    LabelColumnOption,
    RecordColumns,
    TextColumnOption,
    check_label_spelling,
    split_labels,
)
from syntagma.core.io.provenance import trace_reader
from syntagma.core.memory import check_memory
from syntagma.core.ragged import compute_offsets, compute_row_ids
from syntagma.core.symbols import UNKNOWN_CODE, Categorical, SymbolSequences, Vocabulary
from syntagma.core.tokens import LINE_END, tokenize
from syntagma.core.validation import LabelledOption, check_not_a_path, flatten_paths
from syntagma.ngrams.io.corpus import (
    Corpus,
    SequenceInput,
    encode_queries,
    encode_records,
    read_texts,
)
from syntagma.words.algorithms.terms import Analyser

# The solver has several arrays of a number per record and class.
_BYTES_PER_INDICATOR = 32


class LabelledTexts(NamedTuple):
    terms: SymbolSequences
    labels: SymbolSequences | None

    def encode_labels(self, classes: Vocabulary) -> BoolArray:
        """Return whether each record has each class."""
        assert self.labels is not None
        shape = len(self.labels), len(classes)
        description = f"a table of {shape[0]:,} records and {shape[1]:,} classes"
        check_memory(_BYTES_PER_INDICATOR * shape[0] * shape[1], description)
        indicators, codes = np.zeros(shape, bool), self.labels.symbols.encode_with(classes)
        is_known = codes != UNKNOWN_CODE
        indicators[compute_row_ids(self.labels.offsets)[is_known], codes[is_known]] = True
        return indicators


@trace_reader
def read(
    *sources: FilePath | Iterable[FilePath],
    labelled: LabelledOption = None,
    text: TextColumnOption = None,
    label: LabelColumnOption = None,
    encoding: EncodingOption = None,
) -> Corpus:
    """Read texts with their labels, one record per line or row.

    Parameters
    ----------
    *sources : path-like or iterable of path-like
        Files of `label<TAB>text` or fastText lines, tables, JSON or JSON Lines; "-" is standard
        input.
    labelled : bool, optional
        Whether each line starts with a label and a tab. Detected by default.
    text, label : str, optional
        The columns of a table, or the JSON keys, with the texts and with their labels.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    Corpus
        The records, to pass to `learn` or to a classifier's methods.
    """
    return read_columns(sources, labelled, RecordColumns.from_options(text, label), encoding)


def read_columns(
    sources: Iterable[FilePath | Iterable[FilePath]],
    labelled: bool | None,
    columns: RecordColumns,
    encoding: str | None,
) -> Corpus:
    texts = read_texts(flatten_paths(sources), labelled, columns, encoding, multilabel=True)
    return Corpus(texts, column_names=(columns.text, columns.label))


def encode_texts(texts: SequenceInput) -> SymbolSequences:
    """Return the terms of each text. A blank line is a record, to align results with lines."""
    check_not_a_path(texts, "classifier")
    return _split_tokens(encode_queries(texts, "tokens"))


def encode_labelled_texts(
    texts: SequenceInput,
    labels: Iterable[object] | None,
    multilabel: bool | None,
    classes: Iterable[object] = (),
) -> LabelledTexts:
    """Return terms and labels. `multilabel` says whether to split a label such as `a,b`."""
    check_not_a_path(texts, "classifier")
    if isinstance(texts, Corpus):
        tokens, column = texts.tokenize("tokens")
    else:
        tokens, column = encode_records(texts, "tokens")
    label_lists = None
    if labels is not None:
        values = list(labels)
        if any(map(_is_collection, values)):
            label_lists = _convert_label_lists(values, len(tokens))
        else:
            column = Categorical.from_labels(values, len(tokens), "text")
    if label_lists is None and column is not None:
        parts = split_labels(list(column.vocabulary), multilabel, classes)
        label_lists = SymbolSequences.from_lists(parts).take(column.codes)
    if label_lists is not None:
        check_label_spelling(label_lists.vocabulary)
    return LabelledTexts(_split_tokens(tokens), label_lists)


def _is_collection(label: object) -> bool:
    return isinstance(label, Iterable) and not isinstance(label, str | bytes)


def _convert_label_lists(values: list[Any], record_count: int) -> SymbolSequences:
    if len(values) != record_count:
        raise InputError(f"`labels` has {len(values):,} items for {record_count:,} texts")
    return SymbolSequences.from_lists(
        [list(value) if _is_collection(value) else [value] for value in values]
    )


def _split_tokens(sequences: SymbolSequences) -> SymbolSequences:
    """Split tokens into case-folded words, numbers and punctuation, once per distinct token."""
    lines = [str(token).replace("\n", " ") + "\n" for token in sequences.vocabulary]
    tokens = tokenize("".join(lines))
    is_end = tokens.kinds == LINE_END
    names, codes = tokens.select(~is_end).factorise()
    terms = Categorical.from_codes(Analyser().normalise_tokens(names), codes)
    lengths = np.diff(np.flatnonzero(is_end), prepend=-1) - 1
    token_terms = SymbolSequences(terms, compute_offsets(lengths))
    expanded = token_terms.take(sequences.symbols.codes)
    return SymbolSequences(expanded.symbols, expanded.offsets[sequences.offsets])
