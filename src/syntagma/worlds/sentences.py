"""Tokenisation, and sentences paired with their meanings."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from syntagma.core.errors import InputError, add_error_context, quote_value
from syntagma.core.symbols import normalise_symbol
from syntagma.worlds.events import Events
from syntagma.worlds.formulas import Formula, build_factored_disjunction

MAX_SENTENCES = 100_000
MAX_WORDS = 40

type Words = tuple[str, ...]
# For each grammatical role, the 1-based word positions and the events that identify it.
type Roles = dict[str, list[int | str]]

_PUNCTUATION = '.,;:!?¡¿"“”«»。'


def split_words(text: str) -> list[str]:
    """Split at whitespace and strip the surrounding punctuation, preserving case."""
    return list(filter(None, (word.strip(_PUNCTUATION) for word in normalise_symbol(text).split())))


def tokenise_sentence(text: str) -> Words:
    """Return the case-folded tokens, which identify a sentence."""
    if not (words := tuple(map(str.casefold, split_words(text)))):
        raise InputError("a sentence has no words")
    if len(words) > MAX_WORDS:
        raise InputError(f"{quote_value(text)} exceeds the limit of {MAX_WORDS} words")
    return words


class Sentence(NamedTuple):
    """One reading of a sentence.

    `senses` has each word's sense in this reading, or "". `held_out` names the sentence's test
    group, and is "" for a training sentence.
    """

    text: str
    words: Words
    meaning: Formula
    language: str = ""
    senses: Sequence[str] = ()
    held_out: str = ""


def collect_meanings(sentences: Iterable[Sentence]) -> dict[Words, Formula]:
    """Map each sentence to its meaning: the disjunction of its readings."""
    readings: dict[Words, list[Formula]] = {}
    for sentence in sentences:
        readings.setdefault(sentence.words, []).append(sentence.meaning)
    return {
        words: build_factored_disjunction(meanings) if len(meanings) > 1 else meanings[0]
        for words, meanings in readings.items()
    }


class Example(NamedTuple):
    """An input sentence, with its unparsed meaning, source location and frequency."""

    text: str
    meaning: str | None = None
    file: str | None = None
    line: int | None = None
    frequency: int = 1

    def parse_meaning(self, events: Events) -> Sentence:
        with add_error_context(f"in {quote_value(self.text)}", file=self.file, line=self.line):
            if self.meaning is None:
                raise InputError("a meaning is needed, in a column called 'meaning'")
            return Sentence(self.text, tokenise_sentence(self.text), events.parse(self.meaning))
