"""Reading a back-off model in the ARPA format."""

import math
import re
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.interning import Interner, intern_spans
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import Vocabulary
from syntagma.ngrams.algorithms.arpa_trie import NgramList, build_backoff
from syntagma.ngrams.algorithms.backoff import LOG_ZERO, Backoff
from syntagma.ngrams.algorithms.symbol_table import split_tokens
from syntagma.ngrams.algorithms.trie import MARKER_COUNT, MAX_ORDER
from syntagma.ngrams.io.arpa import MARKER_NAMES, unescape_symbol
from syntagma.ngrams.ngram_store import UNKNOWN_SYMBOL

_HEADING_PATTERN = re.compile(rb"\n[ \t]*\\(data\\|end\\|\d+-grams:)[ \t]*(?=\n)")
_COUNT_PATTERN = re.compile(rb"ngram\s+(\d{1,3})\s*=\s*(\d{1,18})\s")
# KenLM's value for a model without `<unk>`.
_MISSING_UNKNOWN = -100 * math.log(10)


class ArpaModel(NamedTuple):
    backoff: Backoff
    vocabulary: Vocabulary
    order: int


def parse_arpa(text: str) -> ArpaModel:
    """Parse an ARPA file. An `InputError` has the line, but not the file's name."""
    data = f"\n{text}\n".encode(errors="replace")
    headings = list(_HEADING_PATTERN.finditer(data))
    names = [heading[1].decode() for heading in headings]
    if names[-1:] != ["end\\"]:
        raise InputError("this ARPA file is truncated: it has no \\end\\ line")
    counts = _COUNT_PATTERN.findall(data, headings[0].end(), headings[:2][-1].start() + 1)
    if not 1 <= len(counts) <= MAX_ORDER:
        raise InputError(f"an ARPA file needs 1 to {MAX_ORDER} lines 'ngram N=COUNT'")
    if names[1:-1] != [f"{order}-grams:" for order in range(1, len(counts) + 1)]:
        raise InputError(f"an ARPA file of order {len(counts)} needs each section once, in order")
    words, levels = Interner(), []
    for order, (_, count) in enumerate(counts, 1):
        start, end = headings[order].end(), headings[order + 1].start() + 1
        section = _Section(data[start:end], data.count(b"\n", 0, start), order)
        levels.append(section.parse_ngrams(int(count), words))
    vocabulary, code_map = _encode_words(words.get_strings())
    levels = [level._replace(symbols=code_map[level.symbols]) for level in levels]
    unknown = vocabulary.index[UNKNOWN_SYMBOL] + MARKER_COUNT
    model = build_backoff(levels, len(vocabulary) + MARKER_COUNT, unknown, _MISSING_UNKNOWN)
    return ArpaModel(model, vocabulary, len(levels))


class _Section:
    """The lines of one order: a log probability, the words, and an optional back-off weight."""

    def __init__(self, data: bytes, first_line: int, order: int) -> None:
        self._data, self._order = data, order
        buffer = np.frombuffer(bytearray(data), np.uint8)
        self._spans, offsets = split_tokens(buffer, data.count(b"\n"))
        lines = np.flatnonzero(np.diff(offsets))
        self._offsets = compute_offsets(np.diff(offsets)[lines])
        self._line_numbers = first_line + lines

    def parse_ngrams(self, expected_count: int, words: Interner) -> NgramList:
        order, firsts, lengths = self._order, self._offsets[:-1], np.diff(self._offsets)
        message = f"a {order}-gram needs a log probability, its words and at most a back-off weight"
        self._check_rows((lengths < order + 1) | (lengths > order + 2), message)
        if len(firsts) != expected_count:
            raise InputError(
                f"the header declares {expected_count:,} {order}-grams, not {len(firsts):,}"
            )
        fields = (firsts[:, None] + np.arange(1, order + 1)).ravel()
        known_count = words.string_count
        codes = words.encode_spans(self._data, self._spans.starts[fields], self._spans.ends[fields])
        symbols: Int32Array = codes.reshape(-1, order)
        if order == 1:
            self._check_rows(codes != np.arange(len(codes)), "this 1-gram is repeated")
        else:
            self._check_rows((symbols >= known_count).any(axis=1), "a word is not a 1-gram")
        probabilities, weights = self._parse_numbers(firsts), np.zeros(len(firsts))
        self._check_rows(~(probabilities <= 1e-4), "a log probability must be a number up to 0")
        has_weight = lengths == order + 2
        weights[has_weight] = self._parse_numbers(firsts[has_weight] + order + 1)
        self._check_rows(~(weights < -LOG_ZERO), "a back-off weight must be a number below 99")
        return NgramList(symbols, probabilities, weights)

    def _parse_numbers(self, fields: np.ndarray) -> Float64Array:
        """Convert fields from base 10 to natural logarithms; other text gives NaN."""
        texts, codes = intern_spans(
            self._data, self._spans.starts[fields], self._spans.ends[fields]
        )
        values = np.clip(np.fromiter(map(_parse_number, texts), float), -1e3, 1e3) * math.log(10)
        return np.asarray(np.maximum(values, _MISSING_UNKNOWN)[codes])

    def _check_rows(self, is_invalid: np.ndarray, message: str) -> None:
        if is_invalid.any():
            raise InputError(message, line=int(self._line_numbers[is_invalid.argmax()]))


def _parse_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _encode_words(words: list[str]) -> tuple[Vocabulary, Int32Array]:
    """Return the vocabulary, and the trie symbol of each word."""
    for marker in MARKER_NAMES:
        if marker not in words:
            raise InputError(f"this ARPA file has no 1-gram {quote_value(marker)}")
    is_marker = [word in MARKER_NAMES for word in words]
    unknown_names = MARKER_NAMES if UNKNOWN_SYMBOL in words else (*MARKER_NAMES, "<UNK>")
    symbols = [UNKNOWN_SYMBOL if word in unknown_names else unescape_symbol(word) for word in words]
    vocabulary, codes = Vocabulary.factorise([*symbols, UNKNOWN_SYMBOL])
    codes += MARKER_COUNT
    for position in np.flatnonzero(is_marker):
        codes[position] = MARKER_NAMES.index(words[position])
    return vocabulary, codes
