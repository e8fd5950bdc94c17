"""Resolves the words of texts, and of queries such as `king - man + woman`, to rows of a space."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from syntagma.core.arrays import Int64Array
from syntagma.core.symbols import UNKNOWN_CODE, Vocabulary
from syntagma.words.algorithms.blocks import Line, Lines, convert_line
from syntagma.words.algorithms.terms import (
    LINE_BREAK,
    Analyser,
    encode_texts,
)

_SIGN_PATTERN = re.compile(r"(\+|\N{MINUS SIGN}|(?<!\S)[-\N{EN DASH}\N{EM DASH}]|-(?!\S))")


@dataclass(frozen=True, eq=False)
class WordLookup:
    words: Vocabulary
    analyser: Analyser

    @cached_property
    def _unstemmed_analyser(self) -> Analyser:
        return replace(self.analyser, stem=False)

    @cached_property
    def row_by_term(self) -> dict[str, int]:
        """The row of each word. A user's tokens retain their case, so their folded forms follow."""
        words = list(map(str, self.words))
        rows = dict(zip(words, range(len(words)), strict=True))
        for row, term in enumerate(self._unstemmed_analyser.normalise_tokens(words)):
            rows.setdefault(term, row)
        return rows

    def _find_whole_term(self, token: str) -> str | None:
        """Return the known term that `token` is as a whole, if any."""
        [exact] = self.analyser.normalise_whole_tokens([token])
        [folded] = self.analyser.normalise_tokens([token])
        return next((term for term in (exact, folded) if term in self.row_by_term), None)

    def _split_unknown_token(self, token: str) -> list[str]:
        if (term := self._find_whole_term(token)) is None:
            return self._unstemmed_analyser.extract_terms(token)
        return [token if self.analyser.stem else term]

    def get_word_id(self, word: str) -> int | None:
        terms = self._analyse_phrase(word)
        return self.row_by_term.get(terms[0]) if len(terms) == 1 else None

    def encode_texts(self, texts: Lines) -> tuple[Int64Array, Int64Array]:
        """Return the row of each term, or `UNKNOWN_CODE`, and each text's number of terms."""
        split_token = cache(self._split_unknown_token)

        def resolve_tokens(text: Line) -> Line:
            line = convert_line(text)
            if isinstance(line, str):
                return line
            return [part for token in line for part in split_token(token)]

        terms, codes, lengths = encode_texts(map(resolve_tokens, texts), self.analyser)
        term_rows = np.array([self.row_by_term.get(term, UNKNOWN_CODE) for term in terms], int)
        return term_rows[codes[codes != LINE_BREAK]], lengths

    def parse_query(self, query: str) -> Iterator[tuple[str, int]]:
        """Yield each term of a sum with its sign. A known word such as `C++` contains no sign."""
        if " " not in query and (term := self._find_whole_term(query)):
            yield term, 1
            return
        query = unicodedata.normalize("NFKC", query)
        # Without spaces, a plus shows that the hyphens are minus signs.
        if "+" in query and " " not in query:
            query = query.replace("-", " -")

        def mask_known_word(match: re.Match[str]) -> str:
            return "_" * len(match[0]) if self._find_whole_term(match[0]) else match[0]

        start, sign = 0, 1
        for match in _SIGN_PATTERN.finditer(re.sub(r"\S{2,}", mask_known_word, query) + " +"):
            yield from ((term, sign) for term in self._analyse_phrase(query[start : match.start()]))
            start, sign = match.end(), 1 if match[0] == "+" else -1

    def _analyse_phrase(self, phrase: str) -> list[str]:
        """Analyse a phrase; a known word stays whole even if analysis would split it."""
        # Folding removes the spaces of non-ASCII text, which would join two words.
        [whole] = self.analyser.normalise_whole_tokens([phrase.strip()])
        if whole in self.row_by_term and not self.analyser.stem:
            return [whole]
        terms = [term for word in phrase.split() for term in self._analyse_word(word)]
        unknown = any(term not in self.row_by_term for term in terms)
        return [phrase] if unknown and phrase in self.row_by_term else terms

    def _analyse_word(self, word: str) -> list[str]:
        term = self._find_whole_term(word)
        return [term] if term else self.analyser.extract_terms(word)
