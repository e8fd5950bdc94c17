"""Text analysis: tokenisation, case folding, stop words, stemming and term ids."""

import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Annotated, Self

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, Int64Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.interning import Interner
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import map_blocks
from syntagma.core.symbols import Vocabulary, normalise_symbols
from syntagma.core.tokens import CHARACTER, LINE_END, NUMBER, SYMBOL, Tokens, tokenize
from syntagma.words.algorithms.blocks import LINE_END_TOKEN, Block, Lines, split_lines_into_blocks
from syntagma.words.algorithms.stopwords import ACRONYMS, STOP_WORDS

StemOption = Annotated[bool, "Reduce words to their stems."]
LanguageOption = Annotated[str | None, "The stemmer's language, or none.  [default: english]"]

LINE_BREAK = -1
NO_LANGUAGE = "none"

_DROPPED = -2
_DOTLESS_I = "\N{LATIN SMALL LETTER DOTLESS I}"
_ASCII_WORD_PATTERN = re.compile(r"[A-Za-z0-9]+")
_NEEDS_TOKENIZER_PATTERN = re.compile(r"[+#]|\d[.,]\d|(?<![A-Za-z\d])\d+(?![A-Za-z\d])")
_SYMBOL_SUFFIX_PATTERN = re.compile(rb"[+#](?:(?<=[A-Za-z]\+)\+|(?<=[A-Za-z]#))")
# The accents of Latin and Greek letters. In other scripts, marks make other letters.
_ACCENT_PATTERN = re.compile(r"(?<=[a-z\xe6\xf8\u03b1-\u03c9])[\u0300-\u036f]+")
_UNACCENTED_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "æ": "ae", "œ": "oe", _DOTLESS_I: "i"}
)
_THOUSANDS_PATTERN = re.compile(r"\d{1,3}(,\d{3})+(\.\d+)?")
# Soft hyphens, direction marks, word joiners, byte order marks and variation selectors.
_INVISIBLE_PATTERN = re.compile(
    r"[\xad\u061c\u200e\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"
)
# A line counts as word-segmented if it has a space per this many adjacent character pairs.
_JOINS_PER_SPACE = 4


@dataclass(frozen=True)
class Analyser:
    """Converts text to terms. With `search`, numbers are retained and stop words dropped.

    With `extended`, accents are folded, `C++` and `C#` are terms, and so are acronyms such as `IT`.
    """

    language: str = NO_LANGUAGE
    stem: bool = False
    search: bool = False
    extended: bool = False
    stop_words: bool = True

    @classmethod
    def from_language(
        cls, language: str, *, stem: bool, search: bool = False, extended: bool = False
    ) -> Self:
        import Stemmer

        language = language.lower()
        if language not in (languages := [*Stemmer.algorithms(), NO_LANGUAGE]):
            raise InputError(
                f"there is no language {quote_value(language)}; choose {', '.join(languages)}"
            )
        return cls(language, stem and language != NO_LANGUAGE, search, extended)

    def tokenize(self, text: str) -> Tokens:
        """Return the tokens that may become terms, and the line ends."""
        tokens = tokenize(text)
        if self.extended and ("++" in text or "#" in text):
            _attach_symbols(tokens)
        if (tokens.kinds == CHARACTER).any():
            tokens = _add_bigrams(tokens) if self.search else _group_characters(tokens)
        mask = tokens.kinds != SYMBOL
        return tokens.select(mask if self.search else mask & (tokens.kinds != NUMBER))

    def normalise_tokens(self, tokens: list[str]) -> list[str]:
        """Return the term of each token: case-folded, stemmed, and empty for a stop word."""
        terms = list(map(_fold_turkish if self.language == "turkish" else _fold_case, tokens))
        if self.search:
            stop_words = STOP_WORDS.get(self.language, ()) if self.stop_words else ()
            exempt = ACRONYMS if self.extended else ()
            terms = [
                "" if term in stop_words and token not in exempt else term
                for term, token in zip(terms, tokens, strict=True)
            ]
            terms = list(map(_remove_thousands_separators, terms))
        # The English stemmer knows no accents, and the others need them.
        if self.extended and self.language == "english":
            terms = list(map(_fold_accents, terms))
        if self.stem:
            import Stemmer

            terms = Stemmer.Stemmer(self.language, 0).stemWords(terms)
        if self.extended and self.language != "english":
            terms = list(map(_fold_accents, terms))
        return terms

    def fold_tokens(self, tokens: list[str]) -> list[str]:
        """Fold case and accents, without stemming."""
        return [_fold_accents(_fold_case(token)) for token in tokens]

    def normalise_whole_tokens(self, tokens: list[str]) -> list[str]:
        """Return the terms of a user's own tokens, which only stemming changes."""
        return self.normalise_tokens(tokens) if self.stem else normalise_symbols(tokens)

    def split_text(self, text: str) -> list[str]:
        """Return the tokens of a short text, such as a query."""
        # ASCII words need no tokenizer, which saves a command from loading its kernel.
        if text.isascii() and not _NEEDS_TOKENIZER_PATTERN.search(text):
            return _ASCII_WORD_PATTERN.findall(text)
        return self.tokenize(replace_newlines(text)).tolist()

    def extract_terms(self, text: str) -> list[str]:
        return list(filter(None, self.normalise_tokens(self.split_text(text))))


class TermEncoder:
    """Assigns term ids in order of first occurrence."""

    def __init__(self, analyser: Analyser) -> None:
        self._analyser = analyser
        self._term_ids: dict[str, int] = {}
        self._tokens = Interner()
        self._term_id_by_token = array("i")
        self._term_id_by_whole_token: dict[str, int] = {}

    @property
    def terms(self) -> list[str]:
        return list(self._term_ids)

    def list_tokens(self) -> tuple[list[str], Int32Array]:
        """Return the distinct tokens of text that gave a term, and the id of each one's term."""
        term_ids = np.array(self._term_id_by_token, np.int32)
        tokens = compress(self._tokens.get_strings(), (term_ids >= 0).tolist())
        return list(tokens), term_ids[term_ids >= 0]

    def encode_texts(self, texts: Lines) -> tuple[Int32Array, Int64Array]:
        """Return the term ids of all texts, each ended by `LINE_BREAK`, and their lengths."""
        lines = (replace_newlines(text) if isinstance(text, str) else text for text in texts)
        codes = np.concatenate(
            [np.empty(0, np.int32), *self.encode(split_lines_into_blocks(lines))]
        )
        return codes, np.diff(np.flatnonzero(codes == LINE_BREAK), prepend=-1) - 1

    def encode(self, blocks: Iterable[Block]) -> Iterator[Int32Array]:
        """Yield the term ids of each block, with `LINE_BREAK` for each line end."""

        def tokenize_block(block: Block) -> Tokens | list[str]:
            return self._analyser.tokenize(block) if isinstance(block, str) else block

        for tokens in map_blocks(tokenize_block, blocks):
            if isinstance(tokens, list):
                codes = self._encode_whole_tokens(tokens)
            else:
                codes = self._encode_spans(tokens)
            yield codes[codes != _DROPPED]

    def _encode_spans(self, tokens: Tokens) -> Int32Array:
        token_ids = self._tokens.encode_spans(tokens.data, tokens.starts, tokens.ends)
        new_tokens = self._tokens.get_strings(len(self._term_id_by_token))
        self._term_id_by_token.extend(
            map(self._assign_id, self._analyser.normalise_tokens(new_tokens))
        )
        return np.frombuffer(self._term_id_by_token, np.int32).take(token_ids)

    def _encode_whole_tokens(self, tokens: list[str]) -> Int32Array:
        term_ids = self._term_id_by_whole_token
        new_tokens = [token for token in dict.fromkeys(tokens) if token not in term_ids]
        terms = self._analyser.normalise_whole_tokens(new_tokens)
        term_ids.update(zip(new_tokens, map(self._assign_id, terms), strict=True))
        return np.fromiter(map(term_ids.__getitem__, tokens), np.int32, len(tokens))

    def _assign_id(self, term: str) -> int:
        if term == LINE_END_TOKEN:
            return LINE_BREAK
        return self._term_ids.setdefault(term, len(self._term_ids)) if term else _DROPPED


def encode_texts(texts: Lines, analyser: Analyser) -> tuple[list[str], Int32Array, Int64Array]:
    """Return the terms, the term ids of all texts (ended by `LINE_BREAK`) and their lengths."""
    encoder = TermEncoder(analyser)
    codes, lengths = encoder.encode_texts(texts)
    return encoder.terms, codes, lengths


def restore_words(stored: ModelState, name: str) -> Vocabulary:
    """Invert `store_words`."""
    if isinstance(stored.settings.get(name), list):
        words = Vocabulary(tuple(stored.get_setting(name, list)))
        check_integrity(all(word and isinstance(word, str) for word in words), "a word is not text")
    else:
        words = Vocabulary(tuple(stored.get_setting(name, str).split()))
    check_integrity(len(set(words)) == len(words), f"'{name}' has repeats")
    return words


def store_words(words: Iterable[object]) -> str | list[str]:
    """Return one space-separated string, or a list if a word contains white space."""
    texts = list(map(str, words))
    joined = " ".join(texts)
    return joined if joined.split() == texts else texts


def replace_newlines(text: str) -> str:
    return text.replace("\n", " ")


def _remove_thousands_separators(term: str) -> str:
    return term.replace(",", "") if "," in term and _THOUSANDS_PATTERN.fullmatch(term) else term


def _fold_case(token: str) -> str:
    """Normalise case and Unicode form, and remove invisible characters."""
    if token.isascii():
        return token.lower()
    folded = unicodedata.normalize("NFKC", _INVISIBLE_PATTERN.sub("", token)).casefold()
    # The round trip through upper case restores the final sigma and dots a dotless i.
    lower = folded.upper().lower().replace("i\N{COMBINING DOT ABOVE}", "i")
    return "".join(unicodedata.normalize("NFKC", lower).split())


def _fold_accents(term: str) -> str:
    if term.isascii():
        return term
    stripped = _ACCENT_PATTERN.sub("", unicodedata.normalize("NFD", term))
    return unicodedata.normalize("NFC", stripped).translate(_UNACCENTED_LETTERS)


def _attach_symbols(tokens: Tokens) -> None:
    """Extend each single letter over a following `++` or `#`, which are dropped as tokens."""
    spans = [match.span() for match in _SYMBOL_SUFFIX_PATTERN.finditer(tokens.data)]
    starts, ends = np.array(spans, np.int32).reshape(-1, 2).T
    letters = np.searchsorted(tokens.starts, starts) - 1
    is_single = tokens.starts[letters] == starts - 1
    tokens.ends[letters[is_single]] = ends[is_single]


def _fold_turkish(token: str) -> str:
    parts = unicodedata.normalize("NFC", token).replace("I", _DOTLESS_I).split(_DOTLESS_I)
    return _DOTLESS_I.join(map(_fold_case, parts))


def _find_adjacent_characters(tokens: Tokens) -> BoolArray:
    """Return whether each token is an unsegmented-script character adjacent to the next one."""
    characters = tokens.kinds == CHARACTER
    is_adjacent = tokens.ends[:-1] == tokens.starts[1:]
    return np.append(characters[:-1] & characters[1:] & is_adjacent, False)


def _group_characters(tokens: Tokens) -> Tokens:
    """Merge characters into space-delimited words or, in unsegmented lines, into bigrams."""
    indices = np.flatnonzero(tokens.kinds == CHARACTER)
    following = np.minimum(indices + 1, len(tokens) - 1)
    joined = _find_adjacent_characters(tokens)[indices]
    spaced = (tokens.ends[indices] < tokens.starts[following]) & (tokens.kinds[following] > NUMBER)
    lines = np.searchsorted(np.flatnonzero(tokens.kinds == LINE_END), indices)
    join_counts, space_counts = np.bincount(lines, joined), np.bincount(lines, spaced)
    segmented = (join_counts <= _JOINS_PER_SPACE * space_counts)[lines]
    run_ends = np.minimum.accumulate(np.where(joined, len(tokens), indices)[::-1])[::-1]
    ends, mask = tokens.ends.copy(), np.ones(len(tokens), bool)
    ends[indices] = tokens.ends[np.where(segmented, run_ends, indices + joined)]
    mask[indices] = ~np.roll(joined, 1) | (joined & ~segmented)
    return Tokens(tokens.data, tokens.starts, ends, tokens.kinds).select(mask)


def _add_bigrams(tokens: Tokens) -> Tokens:
    """Emit character unigrams and bigrams, so that a query matches however it is spaced."""
    joined = _find_adjacent_characters(tokens)
    first_tokens = np.arange(len(tokens)).repeat(1 + joined)
    last_tokens = first_tokens + (np.diff(first_tokens, prepend=-1) == 0)
    return Tokens(
        tokens.data,
        tokens.starts[first_tokens],
        tokens.ends[last_tokens],
        tokens.kinds[first_tokens],
    )
