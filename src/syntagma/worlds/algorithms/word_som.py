"""SOM-based translation (Letosa and Honkela 2010).

The source words activate a map of situations. The best situation activates the target language's
word map, from which one mask per role selects a word.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Float64Array, Int64Array
from syntagma.core.errors import InputError
from syntagma.maps.grid import Grid
from syntagma.worlds.algorithms.realisation import Language
from syntagma.worlds.algorithms.situations import Situations
from syntagma.worlds.algorithms.spaces import extract_planes, train_online_map
from syntagma.worlds.formula_parser import NAME_PATTERN
from syntagma.worlds.formulas import Formula
from syntagma.worlds.sentences import Roles, Words

GRID = Grid(24, 18)
MAX_SENTENCES = 5000
MAX_VOCABULARY = 500

_SIGMA = 0.3
_ROLE_WEIGHT = 2
# Cells above this fraction of the peak differ from it only by training noise, so they tie.
_TIE_RATIO = 0.9
_MIN_ACTIVATION = 1e-12


class WordMap(NamedTuple):
    """One language's component planes for events and roles, and each cell's strongest word."""

    concepts: Float64Array
    masks: dict[str, Float64Array]
    strongest_words: list[str]


class SituationMap(NamedTuple):
    """Each meaning's minimal situation, with its BMU and its number of specific concepts.

    `planes` holds the component planes of the situation map.
    """

    rows: BoolArray
    cells: Int64Array
    planes: Float64Array
    concept_counts: Int64Array


@dataclass(frozen=True, eq=False)
class WordMaps:
    """The situation map and the word maps, trained on first use."""

    languages: Mapping[str, Language]
    situations: Situations
    roles: Roles
    seed: int

    @property
    def is_feasible(self) -> bool:
        return all(
            len(language.sentences) <= MAX_SENTENCES and len(language.senses) <= MAX_VOCABULARY
            for language in self.languages.values()
        )

    def translate(self, words: Words, source: str, target: str) -> str:
        if not self.is_feasible:
            limits = f"{MAX_SENTENCES:,} sentences and {MAX_VOCABULARY} words per language"
            raise InputError(f"word maps take at most {limits}; use `method='exact'`")
        word_events = [self._events_by_word[source][word] for word in words]
        planes = self._situation_map.planes
        word_planes = [planes[events].sum(axis=0) for events in word_events if events]
        situation = self._select_situation(_compute_log_product(word_planes), len(words))
        concepts, masks, strongest_words = self.maps[target]
        activation = _compute_log_product(list(concepts[situation]))
        translation = []
        for role in self.assign_roles(words, source):
            if role in masks:
                masked = activation + _compute_log_product([masks[role]])
                translation.append(strongest_words[masked.argmax()])
        return " ".join(translation)

    def assign_roles(self, words: Words, language: str) -> list[str]:
        """Return each word's first role that lists its position or a concept, else its position."""
        names = self.situations.events.names
        roles = []
        for position, word in enumerate(words, 1):
            cues = {position, *(names[event] for event in self._events_by_word[language][word])}
            matching = (
                role for role, role_cues in self.roles.items() if cues.intersection(role_cues)
            )
            roles.append(next(matching, f"word {position}"))
        return roles

    @cached_property
    def maps(self) -> dict[str, WordMap]:
        return {name: self._train_word_map(name) for name in self.languages}

    def _train_word_map(self, name: str) -> WordMap:
        """Train on one row per word token: its sentence's situation, its role and the word."""
        language = self.languages[name]
        situations: list[BoolArray] = []
        token_words: list[str] = []
        token_roles: list[str] = []
        for sentence in language.sentences:
            situations += [self._minimal_situations[sentence.meaning]] * len(sentence.words)
            token_words += sentence.words
            token_roles += self.assign_roles(sentence.words, name)
        words, one_hot_words = _encode_one_hot(token_words)
        roles, one_hot_roles = _encode_one_hot(token_roles)
        rows = np.hstack([situations, _ROLE_WEIGHT * one_hot_roles, one_hot_words])
        som = train_online_map(rows, GRID, _SIGMA, self.seed)
        planes = som.weights.reshape(len(GRID), -1).T
        concepts, role_planes, word_planes = np.split(
            planes, [-len(roles) - len(words), -len(words)]
        )
        masks = dict(zip(roles, role_planes / _ROLE_WEIGHT, strict=True))
        strongest_words = [language.spellings[words[word]] for word in word_planes.argmax(axis=0)]
        return WordMap(concepts, masks, strongest_words)

    def _select_situation(self, activation: Float64Array, word_count: int) -> BoolArray:
        """Select a situation from the most active cells.

        It has one specific concept per word if possible, or else more, or else fewer.
        """
        rows, cells, _, concept_counts = self._situation_map
        threshold = activation[cells].max() + np.log(_TIE_RATIO)
        candidates = np.flatnonzero(activation[cells] >= threshold)
        excess = concept_counts[candidates] - word_count
        ranking = np.lexsort((-activation[cells[candidates]], abs(excess), excess < 0))
        return np.asarray(rows[candidates[ranking[0]]])

    @cached_property
    def _situation_map(self) -> SituationMap:
        rows = np.array(list(self._minimal_situations.values()))
        events = self.situations.events.index
        conjunct_lists = map(Formula.get_conjuncts, self._minimal_situations)
        stated = np.array(
            [[event in conjuncts for event in events] for conjuncts in conjunct_lists]
        )
        # A general concept, such as `person`, also holds where no word states it.
        is_specific = (stated == rows).all(axis=0)
        som = train_online_map(rows, GRID, _SIGMA, self.seed)
        cells = som.predict(rows) @ np.array([GRID.column_count, 1], np.int64)
        return SituationMap(rows, cells, extract_planes(som), rows[:, is_specific].sum(axis=1))

    @cached_property
    def _minimal_situations(self) -> dict[Formula, BoolArray]:
        """For each meaning, the situation with the fewest true events in which it holds."""
        holds = self.situations.holds
        sizes = holds.sum(axis=0)
        meanings = (
            sentence.meaning
            for language in self.languages.values()
            for sentence in language.sentences
        )
        return {
            meaning: holds[:, np.where(self.situations.evaluate(meaning), sizes, np.inf).argmin()]
            for meaning in dict.fromkeys(meanings)
        }

    @cached_property
    def _events_by_word(self) -> dict[str, dict[str, list[int]]]:
        """For each word of each language, the events that its senses name."""
        name_sets = [set(NAME_PATTERN.findall(event)) for event in self.situations.events.names]

        def find_events(senses: list[str]) -> list[int]:
            names = set(NAME_PATTERN.findall(" ".join(senses)))
            return [event for event, parts in enumerate(name_sets) if parts & names]

        return {
            name: {word: find_events(senses) for word, senses in language.senses.items()}
            for name, language in self.languages.items()
        }


def _compute_log_product(planes: Sequence[Float64Array]) -> Float64Array:
    """Return the log of the planes' product, which would itself underflow."""
    return sum((np.log(plane.clip(_MIN_ACTIVATION)) for plane in planes), np.zeros(len(GRID)))


def _encode_one_hot(values: list[str]) -> tuple[list[str], BoolArray]:
    distinct = list(dict.fromkeys(values))
    return distinct, np.array(values)[:, None] == np.array(distinct)
