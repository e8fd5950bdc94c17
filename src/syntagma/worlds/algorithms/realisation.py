"""Surface realisation: selecting the sentence of a grammar that best expresses a meaning."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from syntagma.worlds.algorithms.situations import Situations
from syntagma.worlds.formula_parser import parse_formula
from syntagma.worlds.formulas import Formula
from syntagma.worlds.sentences import Sentence, Words, split_words


@dataclass(frozen=True, eq=False)
class Language:
    """All readings of all sentences of one grammar."""

    sentences: Sequence[Sentence]
    situations: Situations

    @cached_property
    def readings(self) -> dict[Words, list[Sentence]]:
        """Each sentence's readings, the one with the fewest conjuncts first."""
        groups: dict[Words, list[Sentence]] = {}
        for sentence in sorted(
            self.sentences, key=lambda reading: len(reading.meaning.get_conjuncts())
        ):
            groups.setdefault(sentence.words, []).append(sentence)
        return groups

    @cached_property
    def senses(self) -> dict[str, list[str]]:
        """Each word's senses, without those that only add conjuncts to another of its senses."""
        senses_by_word: dict[str, dict[str, None]] = {}
        for sentence in self.sentences:
            for word, sense in zip(sentence.words, sentence.senses, strict=True):
                senses_by_word.setdefault(word, {}).update({sense: None} if sense else {})
        return {word: _select_minimal_senses(senses) for word, senses in senses_by_word.items()}

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each word as the grammar writes it."""
        return {
            word: written
            for sentence in self.sentences
            for word, written in zip(sentence.words, split_words(sentence.text), strict=True)
        }

    def realise_meaning(
        self, meaning: Formula, senses: Sequence[str] = ()
    ) -> tuple[Sentence, bool]:
        """Return the best sentence for `meaning`, and whether the two are logically equivalent.

        Without an equivalent, entailed sentences are preferred, and then the highest Jaccard
        similarity of the situation sets. Ties go to the sentence whose senses best match `senses`
        in order.
        """
        target = self.situations.compute_mask(meaning.get_conjuncts())

        def score_situations(mask: int) -> tuple[bool, float]:
            intersection = target & mask
            return intersection == target, intersection.bit_count() / (target | mask).bit_count()

        def score_wording(sentence: Sentence) -> tuple[bool, float, int]:
            matcher = SequenceMatcher(
                None, [*filter(None, senses)], [*filter(None, sentence.senses)]
            )
            return sentence.meaning == meaning, matcher.ratio(), -len(sentence.words)

        best = (
            target
            if target in self._by_situation_mask
            else max(self._by_situation_mask, key=score_situations)
        )
        return max(self._by_situation_mask[best], key=score_wording), best == target

    def find_ambiguities(self, words: Words) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        """Return all senses of each ambiguous word, and those that it has in this sentence."""
        used_pairs: set[tuple[str, str]] = set()
        for reading in self.readings.get(words, ()):
            used_pairs.update(zip(reading.words, reading.senses, strict=True))
        all_senses, used_senses = {}, {}
        for word in words:
            senses = self.senses.get(word, [])
            if len(senses) > 1:
                spelling = self.spellings[word]
                all_senses[spelling] = senses
                used_senses[spelling] = [sense for sense in senses if (word, sense) in used_pairs]
        return all_senses, used_senses

    @cached_property
    def _by_situation_mask(self) -> dict[int, list[Sentence]]:
        groups: dict[int, list[Sentence]] = {}
        for sentence in self.sentences:
            groups.setdefault(
                self.situations.compute_mask(sentence.meaning.get_conjuncts()), []
            ).append(sentence)
        return groups


def _select_minimal_senses(senses: Iterable[str]) -> list[str]:
    facts = {sense: set(parse_formula(sense).get_conjuncts()) for sense in senses}
    return [sense for sense in facts if not any(other < facts[sense] for other in facts.values())]
