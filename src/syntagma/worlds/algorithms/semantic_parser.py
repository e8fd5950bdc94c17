"""Semantic parsing: from words to a situation vector, by word rules or a recurrent network."""

import sys
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError, add_error_context, quote_value
from syntagma.recurrent.algorithms.weights import Weights
from syntagma.worlds.algorithms import network
from syntagma.worlds.algorithms.patterns import format_pattern
from syntagma.worlds.algorithms.situations import Situations
from syntagma.worlds.algorithms.spaces import Space
from syntagma.worlds.algorithms.word_rules import MIN_RELIABLE_SUPPORT, WordRule, WordRules
from syntagma.worlds.events import format_suggestion
from syntagma.worlds.formulas import AND, TRUE, Formula, build_factored_disjunction, build_formula
from syntagma.worlds.sentences import Example, Words, split_words, tokenise_sentence

Method = Literal["rules", "network", "elman"]

_MAX_COMPLETIONS = 100


class Reading(NamedTuple):
    """The meaning that the word rules derive, and a description of any conflict between them."""

    meaning: Formula
    conflict: str = ""


@dataclass(frozen=True, eq=False)
class SemanticParser:
    """Maps sentences to situation vectors. Word rules detect contradictions for every method."""

    method: str
    situations: Situations
    space: Space
    training_meanings: Mapping[Words, Formula]
    satisfiable: Mapping[Words, bool]  # Satisfiability of every sentence of the corpus.
    rules: WordRules
    weights: Weights | None

    @cached_property
    def vocabulary(self) -> list[str]:
        return list(self.rules.codes)

    def validate_examples(self, examples: Sequence[Example]) -> list[Words]:
        """Tokenise the examples, and reject unknown words and contradictions."""
        sentences = []
        for example in examples:
            with add_error_context(file=example.file, line=example.line):
                sentences.append(self.tokenise(example.text))
        pairs = zip(sentences, examples, strict=True)
        unverified = {words: example for words, example in pairs if not self.satisfiable.get(words)}
        readings = self.parse_sentences(list(unverified))
        for (words, example), reading in zip(unverified.items(), readings, strict=True):
            if (
                reading.conflict
                or words in self.satisfiable
                or self._has_contradictory_halves(words)
            ):
                reason = reading.conflict or "it holds in no situation"
                message = f"{quote_value(example.text)} is contradictory: {reason}"
                raise InputError(message, file=example.file, line=example.line)
        return sentences

    def _has_contradictory_halves(self, words: Words) -> bool:
        """Detect two concatenated training sentences that contradict each other.

        The word rules miss this case when they have too little support.
        """
        halves = ((words[:split], words[split:]) for split in range(1, len(words)))
        return any(
            not self.situations.compute_mask(
                [
                    *self.training_meanings[first].get_conjuncts(),
                    *self.training_meanings[second].get_conjuncts(),
                ]
            )
            for first, second in halves
            if first in self.training_meanings and second in self.training_meanings
        )

    def tokenise(self, text: str) -> Words:
        """Tokenise `text`, and reject unknown words."""
        words = tokenise_sentence(text)
        for word, written in zip(words, split_words(text), strict=True):
            if word not in self.rules.codes:
                hint = format_suggestion(word, self.vocabulary)
                raise InputError(f"the word {quote_value(written)} is unknown{hint}")
        return words

    def predict_vectors(
        self, sentences: Sequence[Words], complete_flags: Sequence[bool] | None = None
    ) -> Float64Array:
        """Return the situation vectors, with shape (sentences, cells)."""
        if self.weights:
            return network.predict_vectors(self.weights, sentences, self.rules.codes)
        readings = self.parse_sentences(sentences, complete_flags)
        return np.array([self.space.evaluate(reading.meaning) for reading in readings])

    def parse_sentences(
        self, sentences: Sequence[Words], complete_flags: Sequence[bool] | None = None
    ) -> Iterator[Reading]:
        """Yield the meanings. For a training sentence, the stored meaning overrides the rules."""
        complete_flags = complete_flags or [True] * len(sentences)
        matching_rules = self.rules.find_matching_rules(sentences, complete_flags)
        for words, is_complete, rules in zip(
            sentences, complete_flags, matching_rules, strict=True
        ):
            if is_complete and words in self.training_meanings:
                yield Reading(self.training_meanings[words])
            elif is_complete:
                yield self._apply_rules(rules)
            else:
                yield Reading(self._parse_prefix(words, rules))

    def _parse_prefix(self, prefix: Words, rules: list[WordRule]) -> Formula:
        """Conjoin the matching rules with the disjunction of the prefix's training completions."""
        if prefix not in self._completion_cache:
            first = bisect_left(self._sorted_training_sentences, prefix)
            stop = bisect_left(self._sorted_training_sentences, (*prefix, chr(sys.maxunicode)))
            meanings = {
                self.training_meanings[words]
                for words in self._sorted_training_sentences[first:stop]
            }
            self._completion_cache[prefix] = _build_minimal_disjunction(meanings)
        meaning = self._apply_rules(rules).meaning
        conjunction = build_formula(AND, [meaning, self._completion_cache[prefix]])
        return conjunction if self.situations.compute_mask(conjunction.get_conjuncts()) else meaning

    @cached_property
    def _sorted_training_sentences(self) -> list[Words]:
        return sorted(self.training_meanings)

    @cached_property
    def _completion_cache(self) -> dict[Words, Formula]:
        return {}

    def _apply_rules(self, rules: list[WordRule]) -> Reading:
        """Conjoin the rules' facts in order, skipping any that would leave no situation."""
        compute_mask = self.situations.compute_mask
        accepted: dict[Formula, WordRule] = {}
        conflict = ""
        remaining = compute_mask(())
        for rule in rules:
            if narrowed := remaining & compute_mask([rule.fact]):
                remaining = narrowed
                accepted.setdefault(rule.fact, rule)
            elif rule.support >= MIN_RELIABLE_SUPPORT and not conflict:
                opposed = [
                    other for fact, other in accepted.items() if not compute_mask([fact, rule.fact])
                ]
                others = " and ".join(map(self._format_rule, opposed[:1] or accepted.values()))
                conflict = f"no situation has {self._format_rule(rule)} with {others}"
        return Reading(build_formula(AND, accepted), conflict)

    def _format_rule(self, rule: WordRule) -> str:
        return f"{rule.fact} (from {quote_value(format_pattern(rule.pattern, self.vocabulary))})"


def _build_minimal_disjunction(meanings: Iterable[Formula]) -> Formula:
    """Return the disjunction without subsumed operands, or `TRUE` if it has too many."""
    weakest: list[Formula] = []
    for meaning in sorted(meanings, key=lambda formula: (len(formula.get_conjuncts()), formula)):
        if not any(
            map(set(meaning.get_conjuncts()).issuperset, map(Formula.get_conjuncts, weakest))
        ):
            weakest.append(meaning)
        if len(weakest) > _MAX_COMPLETIONS:
            return TRUE
    return build_factored_disjunction(weakest) if weakest else TRUE
