"""Resolution of a query's clauses to weighted terms and a filter of documents."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray
from syntagma.core.errors import quote_value
from syntagma.core.progress import print_notice
from syntagma.words.algorithms.terms import LINE_BREAK, Analyser, encode_texts
from syntagma.words.search.collection import Collection, Query
from syntagma.words.search.query_syntax import Clause, parse_query

# The shortest words in which one edit, and two edits, are tolerated.
_ONE_EDIT_LENGTH, _TWO_EDIT_LENGTH = 4, 8

type Translator = Callable[[str], list[tuple[str, float]]]


class ResolvedQuery(NamedTuple):
    """Terms that the index has, and the documents that may match, or `None` for all."""

    weights: Query
    mask: BoolArray | None = None


@dataclass(frozen=True, eq=False)
class QueryResolver:
    collection: Collection
    analyser: Analyser
    translate: Translator | None = None

    def resolve(self, text: str, *, with_filter: bool = True) -> ResolvedQuery:
        clauses = parse_query(text) if self.analyser.extended else [Clause("words", text)]
        weights: dict[str, float] = defaultdict(float)
        loose_text = " ".join(c.text for c in clauses if c.kind == "words" and not c.is_excluded)
        for part, weight in self.translate(loose_text) if self.translate else [(loose_text, 1.0)]:
            for term in self.analyser.extract_terms(part):
                weights[term] += weight
        mask = None
        for clause in clauses:
            if clause.kind != "words" and not clause.is_excluded:
                for term in self._find_terms(clause):
                    weights[term] += 1
            if with_filter and (clause.is_excluded or clause.kind == "phrase"):
                mask = self.collection.live_mask if mask is None else mask
                mask = self._apply_clause(clause, mask)
        known = {t: weight for t, weight in weights.items() if self.collection.count_documents(t)}
        if len(known) < len(weights) and self.analyser.extended and not self.translate:
            for term in self._correct_spelling(loose_text):
                known[term] = known.get(term, 0) + 1
        return ResolvedQuery(known, mask)

    def _find_terms(self, clause: Clause) -> list[str]:
        if clause.kind != "prefix":
            return self.analyser.extract_terms(clause.text)
        tokens = self.analyser.split_text(clause.text)
        terms = list(filter(None, self.analyser.normalise_tokens(tokens[:-1])))
        for prefix in self.analyser.fold_tokens(tokens[-1:]):
            for segment in self.collection.segments:
                terms += (str(segment.terms[term]) for term in segment.words.find_by_prefix(prefix))
        return list(dict.fromkeys(terms))

    def _apply_clause(self, clause: Clause, mask: BoolArray) -> BoolArray:
        """Narrow `mask` to the documents that have a clause or, if it is excluded, that lack it."""
        terms = self._find_terms(clause)
        if clause.kind == "prefix":
            matches = self.collection.mark_documents(terms)
        else:
            matches = mask.copy()
            for term in terms:
                matches &= self.collection.mark_documents([term])
            if not terms or len(self.analyser.split_text(clause.text)) > 1:
                self._verify_phrase(clause.text, matches)
        return mask & ~matches if clause.is_excluded else matches

    def _verify_phrase(self, phrase: str, matches: BoolArray) -> None:
        """Unmark the documents whose text lacks `phrase`, in which stop words count too."""
        numbers = np.flatnonzero(matches)
        locations = map(self.collection.locate, numbers.tolist())
        texts = [segment.documents.get_text(row) for segment, row in locations]
        _, codes, lengths = encode_texts([phrase, *texts], replace(self.analyser, stop_words=False))
        if not lengths[0]:
            return
        starts = np.flatnonzero(codes == codes[0])
        for offset in range(1, lengths[0]):
            starts = starts[codes[starts + offset] == codes[offset]]
        rows = np.searchsorted(np.flatnonzero(codes == LINE_BREAK), starts)
        matches[:] = False
        matches[numbers[rows[rows > 0] - 1]] = True

    def _correct_spelling(self, text: str) -> list[str]:
        """Return, for each unknown word, the nearest and then most frequent term."""
        tokens, corrections = self.analyser.split_text(text), []
        words, terms = self.analyser.fold_tokens(tokens), self.analyser.normalise_tokens(tokens)
        for word, term in zip(words, terms, strict=True):
            max_edits = (len(word) >= _ONE_EDIT_LENGTH) + (len(word) >= _TWO_EDIT_LENGTH)
            if not (term and max_edits and word.isalpha()) or self.collection.count_documents(term):
                continue
            if (best := self._find_nearest_term(word, max_edits)) is not None:
                print_notice(f"{quote_value(word)} is not in the index; using {quote_value(best)}.")
                corrections.append(best)
        return corrections

    def _find_nearest_term(self, word: str, max_edits: int) -> str | None:
        candidates = []
        for segment in self.collection.segments:
            for edits, code in segment.words.find_similar(word, max_edits):
                if frequency := self.collection.count_documents(term := str(segment.terms[code])):
                    candidates.append((edits, -frequency, term))
        return min(candidates)[2] if candidates else None
