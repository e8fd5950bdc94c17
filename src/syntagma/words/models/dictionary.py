"""The bilingual dictionary model: scored word translations in both directions."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Annotated, Any, NamedTuple

import numpy as np

from syntagma.core.arrays import Int64Array
from syntagma.core.errors import InputError, format_count, quote_value
from syntagma.core.io.files import EncodingOption
from syntagma.core.io.tables import format_csv
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.ragged import compute_offsets
from syntagma.core.results import Metrics, ResultTable
from syntagma.core.tokens import NUMBER, tokenize
from syntagma.core.validation import TopOption, check_instance
from syntagma.model import Exporters, Model, ModelContents
from syntagma.report import Page
from syntagma.words import report
from syntagma.words.algorithms.alignment import Links
from syntagma.words.algorithms.lexicon_induction import Language
from syntagma.words.algorithms.terms import Analyser, replace_newlines, restore_words, store_words
from syntagma.words.io.parallel_corpus import read_word_list
from syntagma.words.models.queries import (
    BatchResults,
    Matches,
    QueryFileOption,
    Searchable,
    build_result_rows,
)

TargetOption = Annotated[
    str | None, "The language to translate into.  [default: by the words given]"
]

_TRANSLATION_COUNT = 5
_FORWARDS = 1
_ANALYSER = Analyser()
# Words separated only by these need a space between their translations.
_WORD_JOINERS = ("", "'", "\N{RIGHT SINGLE QUOTATION MARK}")
# Text between white space, without the punctuation of the sentence around it.
_COMPOUND_PATTERN = re.compile(rb'[^\s("](?:\S*[^\s.,;:!?)"])')
_ASCII_PUNCTUATION_PATTERN = re.compile(r"[!-/:-@\[-`{-~]")


class _Direction(NamedTuple):
    """One translation direction: word `w` has links `offsets[w]:offsets[w + 1]`, best first."""

    source: Language
    target: Language
    offsets: Int64Array
    links: Links

    def get_translations(self, word: str, top: int) -> Matches:
        if (code := self.source.words.index.get(word)) is None:
            return []
        start, end = self.offsets[code : code + 2].tolist()
        _, targets, scores = (column[start:end][:top].tolist() for column in self.links)
        return [
            (str(self.target.words[target]), score)
            for target, score in zip(targets, scores, strict=True)
        ]


@dataclass(frozen=True, eq=False, repr=False)
class Dictionary(Model, Searchable):
    """A bilingual dictionary, which translates words in both directions."""

    method: str
    pair_count: int
    languages: tuple[Language, Language]
    links: Links
    # The index of the target language, or None to infer it from each query.
    target_index: int | None = None

    stored_kind = "dictionary"
    read = staticmethod(read_word_list)

    def to(self, language: str | None) -> Dictionary:
        """Fix the direction of translation.

        Parameters
        ----------
        language : str or None
            The name of the target language. None leaves the direction unchanged.

        Returns
        -------
        Dictionary
            The same dictionary, translating into `language`.
        """
        names = [side.name.lower() for side in self.languages]
        if language is None:
            return self
        if language.lower() not in names:
            raise InputError(
                f"there is no language {quote_value(language)}; choose {' or '.join(names)}"
            )
        directed = replace(self, target_index=names.index(language.lower()))
        # Share the cached tables, which are expensive to sort.
        vars(directed)["_directions"] = self._directions
        return directed

    def select_target(self, score_words: Callable[[list[str]], float]) -> Dictionary:
        """Unless the target is fixed, select the language whose words score higher."""
        if self.target_index is not None:
            return self
        first, second = (score_words(list(map(str, side.words))) for side in self.languages)
        return self.to(self.languages[second >= first].name)

    def search_batch(self, queries: Sequence[str], top: int) -> BatchResults:
        terms = [self._extract_terms(query) for query in queries]
        direction = self._select_direction([term for query in terms for term in query])

        def look_up(query: str, words: list[str]) -> Matches | InputError:
            if len(words) != 1:
                return InputError(
                    f"{quote_value(query)} is not one word; `syntagma translate` takes longer text"
                )
            matches = direction.get_translations(words[0], top)
            return matches or InputError(f"{quote_value(query)} is unknown")

        return list(map(look_up, queries, terms))

    def nearest_rows(
        self,
        query: str | None,
        *,
        top: TopOption = 10,
        queries: QueryFileOption = None,
        to: TargetOption = None,
        encoding: EncodingOption = None,
    ) -> ResultTable:
        return build_result_rows(self.to(to).search_batch, query, queries, encoding, top, {})

    def translate(self, text: str, *, to: TargetOption = None) -> str:
        """Replace each word by its best translation, leaving all other text unchanged.

        Parameters
        ----------
        text : str
            The text to translate.
        to : str, optional
            The target language. By default, the source is the language with more of the words.

        Returns
        -------
        str
            The word-by-word translation.
        """
        check_instance("text", text, str, "one string")
        data, position = text.encode(errors="replace"), 0
        spans = self._find_word_spans(text)
        terms = _ANALYSER.normalise_tokens([data[start:end].decode() for start, end in spans])
        direction = self.to(to)._select_direction(terms)
        parts: list[str] = []
        previous_matches: Matches = []
        for term, (start, end) in zip(terms, spans, strict=True):
            separator, matches = data[position:start].decode(), direction.get_translations(term, 1)
            if parts and (matches or previous_matches) and separator in _WORD_JOINERS:
                separator = " "
            # Character bigrams overlap, so skip the bytes that are already written.
            word = matches[0][0] if matches else data[max(start, position) : end].decode()
            parts += [separator, word]
            position, previous_matches = end, matches
        return "".join(parts) + data[position:].decode()

    def translate_rows(self, text: str, *, to: TargetOption = None) -> ResultTable:
        return ResultTable(text=[self.translate(line, to=to) for line in text.splitlines()])

    def translate_query(self, query: str) -> Matches:
        """Return each word's five best translations, with weights that sum to 1.

        Numbers and unknown words are returned unchanged.
        """
        terms, tokens = self._extract_terms(query), tokenize(query)
        direction = self._select_direction(terms)
        weighted_terms = [
            (number, 1.0) for number in tokens.select(tokens.kinds == NUMBER).tolist()
        ]
        for term in terms:
            matches = direction.get_translations(term, _TRANSLATION_COUNT) or [(term, 1.0)]
            total = sum(score for _, score in matches)
            weighted_terms += [(word, score / total) for word, score in matches]
        return weighted_terms

    def evaluate(self, word_list: Iterable[Sequence[str]], *, to: TargetOption = None) -> Metrics:
        """Measure precision against a reference word list.

        A word is covered if the training text had both it and a listed translation.

        Parameters
        ----------
        word_list : iterable of (str, str), or path-like
            Words of the first language, each with one translation in the second.
        to : str, optional
            The target language. Defaults to the second.

        Returns
        -------
        dict
            `precision@1`, `hit@5`, `coverage`, `covered` and `items`.
        """
        if isinstance(word_list, str | PathLike):
            word_list = read_word_list(word_list)
        target_index = self.to(to).target_index
        direction = self._directions[_FORWARDS if target_index is None else target_index]
        references: dict[str, set[str]] = {}
        for entry in word_list:
            if len(entry) != 2:
                raise InputError(f"expected a word and its translation, not {quote_value(entry)}")
            pair = _ANALYSER.normalise_tokens(list(entry))
            word, translation = pair if direction is self._directions[_FORWARDS] else reversed(pair)
            references.setdefault(word, set()).add(translation)
        hits = [
            [
                candidate in expected
                for candidate, _ in direction.get_translations(word, _TRANSLATION_COUNT)
            ]
            for word, expected in references.items()
            if word in direction.source.words.index
            and not direction.target.words.index.keys().isdisjoint(expected)
        ]
        if not hits:
            order = " and then ".join(side.name for side in self.languages)
            raise InputError(f"the text had none of the listed pairs, which should be {order}")
        return {
            "precision@1": sum(any(is_correct[:1]) for is_correct in hits) / len(hits),
            f"hit@{_TRANSLATION_COUNT}": sum(map(any, hits)) / len(hits),
            "coverage": len(hits) / len(references),
            "covered": len(hits),
            "items": len(references),
        }

    def _find_whole_term(self, word: str) -> str | None:
        """Return the term of either language that `word` is as a whole, if any."""
        [term] = _ANALYSER.normalise_tokens([word])
        return term if any(term in side.words.index for side in self.languages) else None

    def _find_word_spans(self, text: str) -> list[tuple[int, int]]:
        """Return the byte spans of the words; a known token such as `co-op` is one word."""
        tokens = _ANALYSER.tokenize(replace_newlines(text))
        ends = dict(zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True))
        for match in _COMPOUND_PATTERN.finditer(tokens.data):
            word = match[0].decode()
            if _ASCII_PUNCTUATION_PATTERN.search(word) and self._find_whole_term(word):
                for start in range(*match.span()):
                    ends.pop(start, None)
                ends[match.start()] = match.end()
        return sorted(ends.items())

    def _extract_terms(self, text: str) -> list[str]:
        """Analyse a text; a known word stays whole, even in a script split into bigrams."""
        if " " in (term := self._find_whole_term(text) or ""):
            return [term]
        terms = []
        for word in text.split():
            whole = self._find_whole_term(word)
            terms += [whole] if whole else _ANALYSER.extract_terms(word)
        return terms

    def _select_direction(self, terms: Sequence[str]) -> _Direction:
        """Select the fixed direction, or else the one from the language with more `terms`."""
        if self.target_index is not None:
            return self._directions[self.target_index]
        first, second = (sum(term in side.words.index for term in terms) for side in self.languages)
        return self._directions[_FORWARDS if first >= second else 1 - _FORWARDS]

    @cached_property
    def _directions(self) -> list[_Direction]:
        """The directions into the first language and into the second."""
        sources, targets, scores = self.links
        directions = []
        for target_index, links in enumerate([Links(targets, sources, scores), self.links]):
            source, target = self.languages[1 - target_index], self.languages[target_index]
            order = np.lexsort((links.targets, -scores, links.sources))
            offsets = compute_offsets(np.bincount(links.sources, minlength=len(source.words)))
            directions.append(_Direction(source, target, offsets, links.select(order)))
        return directions

    def summary(self) -> str:
        first, second = (
            format_count(len(side.words), f"{side.name} word") for side in self.languages
        )
        return f"dictionary of {first} and {second} ({self.method})"

    def describe(self) -> Page:
        return report.build_dictionary_page(
            self.method,
            self.pair_count,
            self.languages,
            lambda words, language: self.to(language).nearest(words, top=4),
        )

    def get_exporters(self) -> Exporters:
        return {
            "tsv": lambda: "".join("\t".join(row) + "\n" for row in self._list_translations()),
            "csv": lambda: format_csv(["word", "translation", "score"], self._list_translations()),
        }

    def _list_translations(self) -> list[tuple[str, str, str]]:
        direction = self._select_direction([])
        return [
            (word, translation, f"{score:.4g}")
            for word in map(str, direction.source.words)
            for translation, score in direction.get_translations(word, _TRANSLATION_COUNT)
        ]

    def store(self) -> ModelContents:
        settings: dict[str, Any] = {"method": self.method, "pairs": self.pair_count}
        arrays: dict[str, np.ndarray] = {
            "link_sources": self.links.sources,
            "link_targets": self.links.targets,
            "link_scores": self.links.scores,
        }
        for role, side in zip(("source", "target"), self.languages, strict=True):
            settings |= {f"{role}_name": side.name, f"{role}_words": store_words(side.words)}
            arrays[f"{role}_frequencies"] = side.frequencies
        return settings, arrays

    @classmethod
    def restore(cls, stored: ModelState) -> Dictionary:
        scores = stored.get_array("link_scores", np.float32, (None,), minimum=0)
        check_integrity(scores.all(), "a link has a score of 0")
        languages, word_ids = [], []
        for role in ("source", "target"):
            words = restore_words(stored, f"{role}_words")
            check_integrity(len(words) > 0, "a language has no words")
            frequencies = stored.get_array(
                f"{role}_frequencies", np.int64, (len(words),), minimum=1
            )
            languages.append(Language(stored.get_setting(f"{role}_name", str), words, frequencies))
            word_ids.append(
                stored.get_array(
                    f"link_{role}s", np.int32, scores.shape, minimum=0, below=len(words)
                )
            )
        method, pair_count = stored.get_setting("method", str), stored.get_setting("pairs", int)
        return cls(
            method,
            pair_count,
            (languages[0], languages[1]),
            Links(word_ids[0], word_ids[1], scores),
        )
