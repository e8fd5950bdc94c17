"""Interlingual translation between a world's grammars, and generation from a formula."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from syntagma.core.errors import InputError, format_values, quote_value
from syntagma.core.results import ResultTable
from syntagma.core.validation import check_choice, check_instance
from syntagma.worlds.algorithms.realisation import Language
from syntagma.worlds.algorithms.semantic_parser import SemanticParser
from syntagma.worlds.algorithms.word_som import WordMaps
from syntagma.worlds.formula_parser import NAME_PATTERN
from syntagma.worlds.formulas import Formula
from syntagma.worlds.sentences import Example, Words, tokenise_sentence

TranslationMethod = Literal["exact", "maps"]

SITUATION = "situation"


class Translation(NamedTuple):
    """A translation with its alternatives and ambiguous words.

    Attributes
    ----------
    text : str
        The translation.
    alternatives : list of str
        Translations of the other readings of an ambiguous sentence.
    ambiguous : dict of str to list of str
        All senses of each ambiguous word.
    chosen : dict of str to list of str
        The senses that each ambiguous word has in this sentence.
    exact : bool
        Whether the translation is logically equivalent to the source.
    """

    text: str
    alternatives: list[str]
    ambiguous: dict[str, list[str]]
    chosen: dict[str, list[str]]
    exact: bool

    def notes(self) -> str:
        """Format the alternatives, the ambiguous words and any inexactness as one line."""
        notes = [f"or: {text}" for text in self.alternatives]
        for word, senses in self.ambiguous.items():
            in_context = f", here {' or '.join(self.chosen[word])}" if self.chosen.get(word) else ""
            notes.append(f"{word} can mean {' or '.join(senses)}{in_context}")
        return "; ".join(notes + ["not exact"] * (not self.exact))


class Translations(ResultTable):
    """Printed as the translation, and then any notes after a tab."""

    def __init__(self, translations: list[Translation]) -> None:
        super().__init__(
            text=[item.text for item in translations],
            alternatives=[item.alternatives for item in translations],
            ambiguous=[item.ambiguous for item in translations],
            chosen=[item.chosen for item in translations],
            exact=[item.exact for item in translations],
        )
        self._notes = [translation.notes() for translation in translations]

    def format_lines(self) -> Iterator[str]:
        return (
            line.rstrip("\t")
            for line in ResultTable(text=self["text"], notes=self._notes).format_lines()
        )


@dataclass(frozen=True, eq=False)
class Translator:
    languages: Mapping[str, Language]
    parser: SemanticParser
    word_maps: WordMaps

    def translate(
        self, text: str, source: str | None, to: str | None, method: TranslationMethod
    ) -> Translation:
        check_instance("text", text, str, "one string")
        check_choice("method", method, TranslationMethod)
        if not self.languages:
            raise InputError("this world has no grammar to translate with")
        to = to and self._resolve_language(to, self.languages)
        source = source and self._resolve_language(source, [*self.languages, SITUATION])
        source = source or self._detect_source(text, to)
        others = [name for name in self.languages if name != source] or [source]
        if to is None and len(others) > 1:
            raise InputError(f"specify the target language with `to`: {format_values(others)}")
        to = to or others[0]
        if source == SITUATION:
            sentence, exact = self.languages[to].realise_meaning(self._parse_situation(text))
            return Translation(sentence.text, [], {}, {}, exact)
        return self._translate_sentence(text, source, to, method)

    def _translate_sentence(
        self, text: str, source: str, to: str, method: TranslationMethod
    ) -> Translation:
        language = self.languages[source]
        words = self.parser.tokenise(text)
        if foreign := [word for word in words if word not in language.senses]:
            raise InputError(
                f"the word {quote_value(foreign[0])} is not in the grammar {quote_value(source)}"
            )
        readings = [
            (sentence.meaning, sentence.senses) for sentence in language.readings.get(words, ())
        ]
        if not readings:
            readings = [(self._parse_ungrammatical(text, words, source), [])]
        candidates = [
            self.languages[to].realise_meaning(meaning, senses) for meaning, senses in readings
        ]
        exact = any(is_exact for _, is_exact in candidates)
        texts = list(
            dict.fromkeys(sentence.text for sentence, is_exact in candidates if is_exact == exact)
        )
        if method == "maps":
            predicted = self.word_maps.translate(words, source, to)
            exact = exact and predicted in texts
            texts = [predicted]
        return Translation(texts[0], texts[1:], *language.find_ambiguities(words), exact)

    def _parse_ungrammatical(self, text: str, words: Words, source: str) -> Formula:
        """Parse an ungrammatical sentence by word rules, which must account for every word."""
        self.parser.validate_examples([Example(text)])
        meaning = next(self.parser.parse_sentences([words])).meaning
        senses = self.languages[source].senses
        predicted_names = set(NAME_PATTERN.findall(str(meaning)))
        for word in words:
            if senses[word] and predicted_names.isdisjoint(
                NAME_PATTERN.findall(" ".join(senses[word]))
            ):
                message = (
                    f"{quote_value(text)} is not a sentence of the grammar {quote_value(source)}"
                )
                raise InputError(
                    f"{message}, and {quote_value(word)} contributes nothing to its meaning"
                )
        return meaning

    def _detect_source(self, text: str, to: str | None) -> str:
        """Return the language with the sentence or most of its words; `SITUATION` for a formula."""
        if re.search(r"[&|(^]|->|^\s*!", text):
            return SITUATION
        words = tokenise_sentence(text)

        def score_language(name: str) -> tuple[bool, int, bool]:
            language = self.languages[name]
            known_count = sum(word in language.senses for word in words)
            return words in language.readings, known_count, name != to

        best = max(self.languages, key=score_language)
        events = set(map(str.casefold, self.parser.situations.events.names))
        is_formula = (
            not score_language(best)[0]
            and (len(words) == 1 or "," in text)
            and events >= set(words)
        )
        return SITUATION if is_formula else best

    def _parse_situation(self, text: str) -> Formula:
        meaning = self.parser.situations.events.parse(text)
        if not self.parser.situations.compute_mask(meaning.get_conjuncts()):
            raise InputError(f"{quote_value(text)} holds in no situation")
        return meaning

    @staticmethod
    def _resolve_language(requested: str, names: Iterable[str]) -> str:
        for name in sorted(names, key=lambda name: name != requested):
            if name.casefold() == requested.casefold():
                return name
        raise InputError(
            f"there is no language {quote_value(requested)}; the world has {format_values(names)}"
        )
