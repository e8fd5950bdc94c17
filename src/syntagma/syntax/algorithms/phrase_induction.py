"""The edge weights of Sak's chain, learned from words alone.

Words are clustered several times, and a right-linear grammar over each clustering gives the
probability that a word continues a phrase. The constants were tuned on English.
"""

import re
import unicodedata
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Float64Array, Int32Array
from syntagma.core.parallel import map_blocks
from syntagma.core.progress import Progress
from syntagma.core.ragged import compute_row_ids
from syntagma.core.symbols import Categorical, SymbolSequences, Vocabulary, factorise_values
from syntagma.syntax.algorithms import word_classes
from syntagma.syntax.algorithms.exchange import Bigrams, cluster_words
from syntagma.syntax.algorithms.right_linear_grammar import INSIDE, OUTSIDE, estimate_states
from syntagma.syntax.algorithms.word_classes import WordClasses

_CLASS_COUNTS = (48, 64, 96, 128) * 2
_NUMBER_PATTERN = re.compile(r"[\d.,/\\:-]*\d[\d.,/\\:-]*")
# Punctuation that occurs inside phrases.
_PHRASE_SYMBOLS = "%&#()"
_RARE_WORD_COUNT = 10
_MIN_INSIDE_PROBABILITY = 0.35
# A word of a closed class joins a following word of an open class, as an auxiliary joins its verb.
_MIN_PMI, _MAX_CLOSED_RARITY, _MIN_OPEN_RARITY, _MAX_INITIAL_RATE = 1.2, 0.15, 0.05, 0.04


class _Text(NamedTuple):
    """The normalised words, with a boundary symbol before and after each sentence."""

    types: Int32Array
    is_stop: BoolArray
    is_initial: BoolArray
    is_rare: BoolArray


class _Evidence(NamedTuple):
    """What one clustering says about each word, and about its class."""

    inside: Float64Array
    pmi: Float64Array
    rarity: Float64Array
    initial_rate: Float64Array
    outside_rate: Float64Array


def induce_phrases(
    words: SymbolSequences, random: np.random.Generator
) -> tuple[BoolArray, WordClasses]:
    """Return whether each word continues a phrase, and the word classes."""

    def analyse_clustering(job: tuple[int, np.random.Generator]) -> tuple[Int32Array, _Evidence]:
        classes = cluster_words(bigrams, spellings, *job)
        return classes, _collect_evidence(text, classes[text.types])

    normalised = _normalise_words(words)
    names = [*map(str, normalised.vocabulary), "."]
    positions = np.arange(len(normalised)) + compute_row_ids(words.offsets) + 1
    types = np.full(positions[-1] + 2, len(names) - 1, np.int32)
    types[positions] = normalised.codes
    bigrams, spellings = (
        Bigrams.from_sequence(types),
        factorise_values(map(_classify_spelling, names))[1],
    )
    text = _Text(
        types,
        np.array(list(map(_is_stop, names)))[types],
        np.roll(types == len(names) - 1, 1),
        (bigrams.frequencies <= _RARE_WORD_COUNT)[types],
    )
    jobs = list(zip(_CLASS_COUNTS, random.spawn(len(_CLASS_COUNTS)), strict=True))
    clusterings, totals = [], np.zeros((len(_Evidence._fields), len(types)))
    with Progress("Learning word classes", len(jobs)) as progress:
        for classes, evidence in map_blocks(analyse_clustering, jobs):
            clusterings.append(classes)
            totals += evidence
            progress.advance()
    continues = _join_words(text, _Evidence(*totals / len(jobs)))[positions]
    # A token with a leading apostrophe is a clitic, which belongs to no one word before it.
    continues &= words.symbols.map_symbols(lambda form: form[0] not in "'\u2019")
    return continues, _collect_classes(words, normalised, clusterings)


def _normalise_words(words: SymbolSequences) -> Categorical:
    """Map numbers to 0, and a sentence's first word to lower case if that is more frequent."""
    forms = list(map(str, words.vocabulary))
    codes, first_words = words.symbols.codes.copy(), words.offsets[:-1]
    counts = np.append(np.bincount(np.delete(codes, first_words), minlength=len(forms)), -1)
    lower = words.vocabulary.encode(map(str.lower, forms))[codes[first_words]]
    is_lowered = counts[lower] >= counts[codes[first_words]]
    codes[first_words[is_lowered]] = lower[is_lowered]
    names = ["0" if _NUMBER_PATTERN.fullmatch(form) else form for form in forms]
    return Categorical.from_codes(names, codes)


def _classify_spelling(word: str) -> str:
    """Return what the spelling prior sees of `word`."""
    if word[0].isupper():
        return "capital"
    return "digit" if any(map(str.isdigit, word)) else "hyphen" if "-" in word else word[-2:]


def _is_stop(word: str) -> bool:
    return word not in _PHRASE_SYMBOLS and all(
        unicodedata.category(character)[0] == "P" or character == "`" for character in word
    )


def _collect_evidence(text: _Text, classes: Int32Array) -> _Evidence:
    def average_by_class(values: np.ndarray) -> Float64Array:
        return np.asarray(np.bincount(classes, values)[classes] / totals[classes])

    posteriors, totals = estimate_states(classes, text.is_stop), np.bincount(classes)
    previous = np.roll(classes, 1)
    pairs = previous * len(totals) + classes
    pmi = np.log(np.bincount(pairs)[pairs] / totals[previous] / totals[classes] * len(classes))
    statistics = text.is_rare, text.is_initial, posteriors[:, OUTSIDE]
    return _Evidence(posteriors[:, INSIDE], pmi, *map(average_by_class, statistics))


def _join_words(text: _Text, evidence: _Evidence) -> BoolArray:
    """Take the grammar's phrases, and join closed-class words to open-class words outside them."""
    continues = evidence.inside > _MIN_INSIDE_PROBABILITY
    is_single = ~continues & ~np.roll(continues, -1) & ~text.is_stop
    is_closed = (evidence.rarity < _MAX_CLOSED_RARITY) & (evidence.initial_rate < _MAX_INITIAL_RATE)
    is_open = (evidence.rarity > _MIN_OPEN_RARITY) & (evidence.outside_rate > 0.5)
    is_group = np.roll(is_single & is_closed, 1) & is_single & is_open & (evidence.pmi > _MIN_PMI)
    return np.asarray(continues | is_group)


def _collect_classes(
    words: SymbolSequences, normalised: Categorical, clusterings: list[Int32Array]
) -> WordClasses:
    """Retain the classes of repeated words, so that the others stand in for unseen ones."""
    types = np.empty(len(words.vocabulary), np.int32)
    types[words.symbols.codes] = normalised.codes
    retained = np.flatnonzero(np.bincount(words.symbols.codes) > 1)
    forms = Vocabulary(tuple(words.vocabulary[code] for code in retained.tolist()))
    classes = np.array(clusterings[: len(word_classes.COLUMNS)])
    return WordClasses(forms, classes.take(types[retained], axis=1))
