"""Ambiguity classes (Cutting et al. 1992): the set of tags that each word can have."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array, compute_row_keys
from syntagma.core.memory import check_memory
from syntagma.core.model_state import ModelState
from syntagma.core.symbols import (
    UNKNOWN_CODE,
    Categorical,
    Vocabulary,
    compact_codes,
    factorise_values,
    normalise_symbols,
)
from syntagma.model import ModelContents
from syntagma.syntax.algorithms.substring_hashes import (
    HashedStrings,
    Hashes,
    HashIndex,
    concatenate_hashes,
    hash_strings,
)
from syntagma.syntax.algorithms.token_features import normalise_forms

# Column names are stored in model files. A class lists tags, as in `NOUN|VERB`. In order, the
# classes are those of the lower-case word, the exact form, its stem, its last four letters, its
# last three letters, its first five and first four, and the word without its last letter.
_CLASSES = (
    "class",
    "form_class",
    "stem_class",
    "ending_class",
    "tail_class",
    "start_class",
    "root_class",
    "clipped_class",
)
# The last class is another word's entry, so this word's tag does not count towards it.
_COUNTED_CLASSES = slice(-1)
# `usual` is the word's most frequent tag with its frequency bucket. `guess` is that tag alone or,
# for an unknown word, the most frequent tag of its last four letters.
COLUMNS = (*_CLASSES, "usual", "guess")

_LIKELY_TAG_SOURCES = ("class", "ending_class")
_STORED_COLUMNS = ("class", "usual")
_MIN_TAG_FRACTION = 0.05
_FREQUENCY_BUCKETS = (1, 2, 5)
_FOLD_COUNT = 10


@dataclass(frozen=True)
class Lexicon:
    """The ambiguity class and the most frequent tag of each entry."""

    entries: Vocabulary
    columns: dict[str, Categorical]

    @classmethod
    def learn(cls, forms: Categorical, tags: Categorical) -> tuple[Lexicon, dict[str, Categorical]]:
        """Return the lexicon, and its columns for the training words by 10-fold jackknifing.

        Without jackknifing, a word's class would always contain its gold tag, and the tagger would
        overfit to that feature.
        """
        keys_by_class = _build_keys(forms)
        entries = Vocabulary.from_values(
            {key for keys in keys_by_class[_COUNTED_CLASSES] for key in keys.format_keys()}
        )
        # The row after the last entry stays empty, for unknown ones.
        entry_indices = _find_entries(_index_entries(entries), keys_by_class, forms)
        entry_indices %= len(entries) + 1
        check_memory(16 * len(entries) * len(tags.vocabulary), "a lexicon with so many tags")
        counts = np.zeros((len(entries) + 1, len(tags.vocabulary)), np.int32)
        np.add.at(counts, (entry_indices[_COUNTED_CLASSES], tags.codes), 1)
        folds = []
        for rows in np.array_split(np.arange(len(forms)), _FOLD_COUNT):
            present, codes = compact_codes(entry_indices[:, rows].ravel())
            other_fold_counts, codes = counts[present], codes.reshape(len(_CLASSES), -1)
            np.subtract.at(other_fold_counts, (codes[_COUNTED_CLASSES], tags.codes[rows]), 1)
            folds.append(
                _gather_columns(_compute_columns(other_fold_counts, tags.vocabulary), codes)
            )
        held_out = {
            name: Categorical.concatenate([fold[name] for fold in folds]) for name in COLUMNS
        }
        return cls(entries, _compute_columns(counts[:-1], tags.vocabulary)), held_out

    def look_up(self, forms: Categorical) -> dict[str, Categorical]:
        """Return the `COLUMNS` of each word."""
        return _gather_columns(self.columns, _find_entries(self._index, _build_keys(forms), forms))

    @cached_property
    def _index(self) -> HashIndex:
        return _index_entries(self.entries)

    def store(self, name: str) -> ModelContents:
        settings = {
            f"{name}_{part}": list(self.columns[part].vocabulary) for part in _STORED_COLUMNS
        }
        arrays = {f"{name}_{part}": self.columns[part].codes for part in _STORED_COLUMNS}
        return settings | {f"{name}_entries": list(self.entries)}, arrays

    @classmethod
    def restore(cls, stored: ModelState, name: str) -> Lexicon:
        entries = Vocabulary.restore(stored, f"{name}_entries")
        columns = {
            part: Categorical.restore(stored, f"{name}_{part}", len(entries))
            for part in _STORED_COLUMNS
        }
        return cls(entries, columns)


class _KeySpans(NamedTuple):
    """The key of form `i` is `kind + texts[i][starts[i]:ends[i]]`."""

    kind: str
    texts: list[str]
    hashed: HashedStrings
    starts: Int64Array
    ends: Int64Array

    def format_keys(self) -> Iterator[str]:
        spans = zip(self.texts, self.starts.tolist(), self.ends.tolist(), strict=True)
        return (self.kind + text[start:end] for text, start, end in spans)

    def hash_keys(self) -> Hashes:
        spans = self.hashed.hash_spans(slice(None), self.starts, self.ends)
        return concatenate_hashes(hash_strings([self.kind]), 1, spans)


def _build_keys(forms: Categorical) -> list[_KeySpans]:
    """Return the keys of each distinct form for each of `_CLASSES`."""
    texts = list(map(str, forms.vocabulary))
    exact, lower = (
        (strings, HashedStrings.from_strings(strings))
        for strings in (texts, normalise_symbols(normalise_forms(texts)))
    )
    form_ends, word_ends = exact[1].lengths, lower[1].lengths
    zeros = np.zeros_like(form_ends)
    return [
        _KeySpans("w", *lower, zeros, word_ends),
        _KeySpans("f", *exact, zeros, form_ends),
        _KeySpans("s", *exact, zeros, np.where(form_ends > 5, form_ends - 2, form_ends.clip(0, 3))),
        _KeySpans("e", *exact, (form_ends - 4).clip(0), form_ends),
        _KeySpans("t", *lower, (word_ends - 3).clip(0), word_ends),
        _KeySpans("p", *lower, zeros, word_ends.clip(0, 5)),
        _KeySpans("r", *lower, zeros, word_ends.clip(0, 4)),
        _KeySpans("w", *lower, zeros, (word_ends - 1).clip(0)),
    ]


def _index_entries(entries: Vocabulary) -> HashIndex:
    """Hash the entries. NFC may have composed a key's kind with a combining mark after it."""
    texts = [
        text if text < "\x80" else unicodedata.normalize("NFD", text[0]) + text[1:]
        for text in map(str, entries)
    ]
    return HashIndex.from_hashes(hash_strings(texts))


def _find_entries(
    index: HashIndex, keys_by_class: list[_KeySpans], forms: Categorical
) -> Int32Array:
    """Return a row for each of `_CLASSES`, with the entry of each word."""
    return np.array([index.find(keys.hash_keys()) for keys in keys_by_class]).take(forms.codes, 1)


def _gather_columns(columns: dict[str, Categorical], entries: Int32Array) -> dict[str, Categorical]:
    """Build `COLUMNS` from one row of entry indices for each of `_CLASSES`."""

    def select_column(name: str, row: Int32Array) -> Categorical:
        codes = np.append(columns[name].codes, np.int32(UNKNOWN_CODE))
        return Categorical(columns[name].vocabulary, codes.take(row))

    classes = {
        name: select_column("class", row) for name, row in zip(_CLASSES, entries, strict=True)
    }
    most_frequent, by_ending = (
        select_column("usual", entries[_CLASSES.index(name)]) for name in _LIKELY_TAG_SOURCES
    )
    tags = [str(name).rpartition("*")[0] for name in most_frequent.vocabulary]
    likely_tags = Categorical.from_codes(
        tags, np.where(most_frequent.codes == UNKNOWN_CODE, by_ending.codes, most_frequent.codes)
    )
    return classes | {"usual": most_frequent, "guess": likely_tags}


def _compute_columns(counts: Int32Array, tags: Vocabulary) -> dict[str, Categorical]:
    """Compute the stored columns from an entry-by-tag count matrix."""
    totals, names = counts.sum(axis=1), np.array(tags.symbols, object)
    is_in_class = (counts >= _MIN_TAG_FRACTION * totals[:, None]) & (counts > 0)
    distinct, codes = factorise_values(compute_row_keys(is_in_class).tolist())
    classes = ["|".join(names[np.frombuffer(mask, bool)]) or None for mask in distinct]
    buckets = np.searchsorted(_FREQUENCY_BUCKETS, totals, side="right") - 1
    most_frequent = np.where(
        totals > 0, counts.argmax(axis=1) * len(_FREQUENCY_BUCKETS) + buckets, UNKNOWN_CODE
    )
    most_frequent_names = [f"{tag}*{bucket}" for tag in tags for bucket in _FREQUENCY_BUCKETS]
    return {
        "class": Categorical.from_codes(classes, codes),
        "usual": Categorical.from_codes(most_frequent_names, most_frequent),
    }
