"""Converts documents to terms, and their labels to scores."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from syntagma import ngrams
from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import Categorical, SymbolSequences
from syntagma.ngrams.io.corpus import encode_queries, encode_records
from syntagma.recurrent.io.readers import Documents
from syntagma.words.algorithms.terms import LINE_BREAK, Analyser, encode_texts


def encode_documents(
    data: Any, labels: Any, analyser: Analyser, keeps_tokens: bool = True, *, is_query: bool = False
) -> tuple[SymbolSequences, Categorical | None]:
    """Encode documents as terms. In queries and unlabelled files, a blank line is a document."""
    corpus: Any = data.corpus if isinstance(data, Documents) else data
    if isinstance(corpus, Iterator):
        corpus = list(corpus)
    if isinstance(corpus, ngrams.Corpus):
        is_query |= labels is None and not any(text.is_labelled for text in corpus.texts)
        keeps_tokens = False
    if is_query:
        records, true_labels = encode_queries(corpus, "tokens"), None
    else:
        records, true_labels = encode_records(corpus, "tokens", labels)
    if not len(records):
        return records, true_labels
    token_lists = (list(map(str, tokens)) for tokens in records.tolist())
    texts: Iterable[str | list[str]]
    if keeps_tokens and not any(isinstance(item, str) for item in corpus):
        # `encode_texts` stems whole tokens, but does not otherwise fold their case.
        texts = map(replace(analyser, stem=False).normalise_tokens, token_lists)
    else:
        texts = map(" ".join, token_lists)
    terms, codes, lengths = encode_texts(texts, analyser)
    return SymbolSequences(
        Categorical.from_codes(terms, codes[codes != LINE_BREAK]), compute_offsets(lengths)
    ), true_labels


def parse_score(label: object) -> float | None:
    try:
        value = float(str(label))
    except ValueError:
        return None
    return value if abs(value) < 1e100 else None


def parse_scores(labels: Categorical) -> Float64Array:
    values = list(map(parse_score, labels.vocabulary))
    if None in values:
        raise InputError(
            f"the score {quote_value(labels.vocabulary[values.index(None)])} is not a number"
        )
    return np.array(values, np.float64)[labels.codes]
