"""Sentence segmentation and tokenisation, learned from a treebank.

The shared tokenizer cuts text into subtokens, and a perceptron predicts the boundary after each:
none, token or sentence. `MultiwordTokens` then splits tokens such as `don't` and `del` into words.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from syntagma.core import tokens
from syntagma.core.arrays import BoolArray, Int32Array, Int64Array
from syntagma.core.errors import InputError
from syntagma.core.interning import intern_spans
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import map_blocks
from syntagma.core.ragged import compute_lengths, compute_offsets, partition_by_size
from syntagma.core.symbols import Categorical, SymbolSequences, Vocabulary, normalise_symbol
from syntagma.model import ModelContents
from syntagma.syntax.algorithms import hyperparameters, token_matches
from syntagma.syntax.algorithms.multiword_tokens import MultiwordTokens
from syntagma.syntax.algorithms.rule_splitter import PARAGRAPH_BREAK
from syntagma.syntax.algorithms.structured_perceptron import Decisions, Labeller
from syntagma.syntax.algorithms.text_layout import BYTE_ORDER_MARK, SpaceLayout, TextLayout
from syntagma.syntax.algorithms.token_features import ORTHOGRAPHIC_COLUMNS, WINDOW, TokenFeatures
from syntagma.syntax.algorithms.token_rows import format_sentences
from syntagma.syntax.sentences import MAX_SENTENCE_WORDS, Sentences, Text
from syntagma.syntax.surface_tokens import SurfaceTokens

_BOUNDARY_LABELS = ("nothing", "token", "sentence")
_NO_BOUNDARY, _TOKEN_BOUNDARY, _SENTENCE_BOUNDARY = range(3)
# Each label also says whether its subtoken begins a token, which Viterbi decoding makes use of.
_LABELS = (*_BOUNDARY_LABELS, *(f"{label} initial" for label in _BOUNDARY_LABELS))
_BLOCK_SUBTOKENS, _TRAINING_SEQUENCE_LENGTH = 50_000, 30
_PARAGRAPH_PARTS = re.compile(f"({PARAGRAPH_BREAK.pattern})")

# URLs, e-mail addresses and composed emoji, which are too rare in a treebank to learn.
_UNBREAKABLE = re.compile(
    r"""(
        (?<![\w.+-]) (?:
            (?:[a-z]++://|www\.) (?:[.,;:!?]*+ (?:[\w/\#%&*+=@~$-]++ | \(\w*+\)))++
            | [\w.+-]++ @ [\w-]++ (?:\.[a-z][a-z\d-]*+)++
        )
        | [\U0001F1E6-\U0001F1FF]{2}
        | [^\w\s] \uFE0F? (?: (?:[\U0001F3FB-\U0001F3FF] | \u200D[^\w\s]) \uFE0F? )++
    )""",
    re.VERBOSE,
)
# Every match of `_UNBREAKABLE` contains one of these, which are much faster to search for.
_UNBREAKABLE_HINT = re.compile(
    r"[/.@\u200D\U0001F1E6-\U0001F1FF\U0001F3FB-\U0001F3FF](?<![/.](?= ))"
)


class _Subtokens(NamedTuple):
    """The subtokens of a text with one paragraph per line."""

    tokens: tokens.Tokens
    has_gap: BoolArray
    token_features: TokenFeatures

    @classmethod
    def from_text(cls, text: str) -> _Subtokens:
        all_tokens = tokens.tokenize(text)
        is_subtoken = all_tokens.kinds != tokens.LINE_END
        subtokens, lines = all_tokens.select(is_subtoken), np.cumsum(~is_subtoken)[is_subtoken]
        offsets = np.append(np.flatnonzero(np.diff(lines, prepend=-1)), len(lines))
        names, codes = subtokens.factorise()
        token_features = TokenFeatures.from_words(
            SymbolSequences(Categorical(Vocabulary(tuple(names)), codes), offsets)
        )
        has_gap = np.ones(len(subtokens), bool)
        has_gap[:-1] = subtokens.starts[1:] > subtokens.ends[:-1]
        gaps = Categorical.from_codes(["no", "yes"], has_gap.astype(np.int32))
        return cls(subtokens, has_gap, token_features.with_columns(gap=gaps))


@dataclass(frozen=True)
class Splitter:
    labeller: Labeller
    multiword_tokens: MultiwordTokens
    # The hashes for `token_matches`.
    known_tokens: Int32Array
    # False in a model of format version 1.
    writes_offsets: bool

    @classmethod
    def learn(cls, sentences: Sentences, random: np.random.Generator) -> Splitter:
        surface = SurfaceTokens.from_table(sentences.table)
        gaps = surface.infer_gaps("\n")
        parts = list(map(str.__add__, surface.forms, gaps))
        token_ends = compute_offsets(_count_bytes(parts))[1:] - _count_bytes(gaps)
        text, word_ends = "".join(parts), token_ends.repeat(np.diff(surface.offsets))
        subtokens = _Subtokens.from_text(text)
        sentence_ends = word_ends[sentences.table.offsets[1:] - 1]
        boundaries = np.isin(subtokens.tokens.ends, word_ends).astype(np.int32)
        boundaries[np.isin(subtokens.tokens.ends, sentence_ends)] = _SENTENCE_BOUNDARY
        if not len(boundaries):
            raise InputError("the words are all blank", file=sentences.table.name)
        is_last = boundaries != _NO_BOUNDARY
        known_tokens, features = token_matches.learn_known_tokens(
            subtokens.token_features, subtokens.has_gap, is_last
        )
        offsets = np.append(np.arange(0, len(is_last), _TRAINING_SEQUENCE_LENGTH), len(is_last))
        decisions = Decisions(features.compute_window_positions(), offsets)
        gold = Categorical.from_codes(
            _LABELS, boundaries + len(_BOUNDARY_LABELS) * np.roll(is_last, 1)
        )
        labeller = Labeller.learn(hyperparameters.SPLITTER, features, decisions, gold, random)
        forms, last_subtokens = _join_subtokens(subtokens.tokens, boundaries)
        next_words = np.searchsorted(word_ends, subtokens.tokens.ends[last_subtokens], side="right")
        words, offsets = sentences.words.symbols.tolist(), np.append(0, next_words)
        multiword_tokens = MultiwordTokens.learn(
            forms.tolist(), words, offsets, random, uses_ranges=bool(surface.is_multiword.any())
        )
        return cls(labeller, multiword_tokens, known_tokens, writes_offsets=True)

    def split(self, text: Text, origin: int = 0) -> Sentences:
        """Split text at predicted boundaries and blank lines. A list item is one sentence.

        `origin` is the character offset at which running text starts.
        """
        is_running = isinstance(text, str)
        parts = _PARAGRAPH_PARTS.split(text) if isinstance(text, str) else [f"{t}\n" for t in text]
        lines = [
            " ".join(part.removeprefix(BYTE_ORDER_MARK).split())
            for part in parts[:: 1 + is_running]
        ]
        is_blank = [] if is_running else [not line for line in lines]
        joined = normalise_symbol("\n".join(lines))
        subtokens = _Subtokens.from_text(joined)
        if not is_running and len(subtokens.token_features.offsets) <= is_blank.count(False):
            raise InputError("a sentence in the list has only invisible characters")
        if not len(subtokens.tokens):
            return Sentences.from_conllu_lines([], is_blank)
        features = token_matches.with_matches(
            subtokens.token_features, subtokens.has_gap, self.known_tokens
        )
        blocks = map(
            features.slice_sentences, partition_by_size(features.offsets, _BLOCK_SUBTOKENS)
        )
        boundaries = np.concatenate(list(map_blocks(self._predict_boundaries, blocks)))
        _merge_unbreakable(joined, subtokens.tokens, boundaries)
        if is_running:
            _split_long_sentences(boundaries)
        else:
            boundaries = np.minimum(boundaries, _TOKEN_BOUNDARY)
        boundaries[features.offsets[1:] - 1] = _SENTENCE_BOUNDARY
        is_last = boundaries != _NO_BOUNDARY
        layout = (
            TextLayout.from_boundaries(text, parts, is_last, origin)
            if self.writes_offsets
            else SpaceLayout(subtokens.has_gap[is_last])
        )
        forms = _join_subtokens(subtokens.tokens, boundaries)[0]
        sentences = format_sentences(
            forms,
            subtokens.has_gap[is_last],
            boundaries[is_last] == _SENTENCE_BOUNDARY,
            layout,
            self.multiword_tokens,
        )
        return Sentences.from_conllu_lines(sentences, is_blank)

    def store(self, name: str) -> ModelContents:
        settings, arrays = self.labeller.store(name)
        multiword_settings, multiword_arrays = self.multiword_tokens.store()
        return (
            settings | multiword_settings | {"offsets": self.writes_offsets},
            arrays | multiword_arrays | {f"{name}_known_tokens": self.known_tokens},
        )

    @classmethod
    def restore(cls, stored: ModelState, name: str) -> Splitter:
        columns = (*ORTHOGRAPHIC_COLUMNS, *token_matches.COLUMNS, "gap")
        labeller = Labeller.restore(stored, name, WINDOW, columns)
        check_integrity(set(labeller.labels) <= set(_LABELS), f"the {name} has unknown labels")
        multiword_tokens = MultiwordTokens.restore(stored)
        if stored.version == 1:
            return cls(labeller, multiword_tokens, np.empty(0, np.int32), writes_offsets=False)
        known_tokens = stored.get_array(f"{name}_known_tokens", np.int32, (None,))
        return cls(labeller, multiword_tokens, known_tokens, stored.get_setting("offsets", bool))

    def _predict_boundaries(self, token_features: TokenFeatures) -> Int32Array:
        labels = self.labeller.predict(token_features, Decisions.for_sentences(token_features))
        return labels.map_symbols(lambda label: _LABELS.index(label) % len(_BOUNDARY_LABELS))


def _join_subtokens(
    subtokens: tokens.Tokens, boundaries: Int32Array
) -> tuple[Categorical, Int64Array]:
    """Return the text of each token and the index of its last subtoken."""
    last_subtokens = np.flatnonzero(boundaries != _NO_BOUNDARY)
    starts = subtokens.starts[np.append(0, last_subtokens + 1)[:-1]]
    names, codes = intern_spans(subtokens.data, starts, subtokens.ends[last_subtokens])
    return Categorical(Vocabulary(tuple(names)), codes), last_subtokens


def _merge_unbreakable(text: str, subtokens: tokens.Tokens, boundaries: Int32Array) -> None:
    """Edit `boundaries` so that each match of `_UNBREAKABLE` is one token."""
    parts = [part.encode(errors="replace") for part in _split_at_unbreakable(text)]
    spans = compute_offsets(compute_lengths(parts))[1:].reshape(-1, 2)
    for first, last in np.searchsorted(subtokens.ends, spans + np.array([1, 0])).tolist():
        boundaries[first:last] = _NO_BOUNDARY
        for edge in (first - 1, last):
            boundaries[edge] = max(boundaries[edge], _TOKEN_BOUNDARY)


def _split_at_unbreakable(text: str) -> Iterator[str]:
    """Yield the text before each match of `_UNBREAKABLE`, and then the match."""
    position = search_end = 0
    while hint := _UNBREAKABLE_HINT.search(text, search_end):
        search_start = text.rfind(" ", 0, hint.start()) + 1
        search_end = text.find(" ", hint.start()) % (len(text) + 1)
        for match in _UNBREAKABLE.finditer(text, search_start, search_end):
            yield from (text[position : match.start()], match[0])
            position = match.end()


def _split_long_sentences(boundaries: Int32Array) -> None:
    """Insert sentence boundaries into text that has too few, such as a word list."""
    max_length, breaks = MAX_SENTENCE_WORDS // 10, np.flatnonzero(boundaries == _SENTENCE_BOUNDARY)
    starts, stops = np.append(-1, breaks), np.append(breaks, len(boundaries) - 1)
    for start, stop in np.column_stack([starts, stops])[stops - starts > max_length]:
        boundaries[start + max_length : stop : max_length] = _SENTENCE_BOUNDARY


def _count_bytes(texts: list[str]) -> Int64Array:
    return np.fromiter(map(len, map(str.encode, texts)), np.int64)
