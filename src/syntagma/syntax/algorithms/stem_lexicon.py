"""Known stems as token features, which show where the suffixes of an unseen word begin.

A stem is the prefix that a training word shares with its lemma.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, takewhile
from operator import eq

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.symbols import Categorical, factorise_values
from syntagma.model import ModelContents
from syntagma.syntax.algorithms.token_features import Column, normalise_forms

# Column names are stored in model files. They hold the tags of the longest known stem of the word,
# the letters after it, and the first two and three of those; then the same for the second longest.
COLUMNS = tuple(
    f"{stem}_{part}"
    for stem in ("long_stem", "short_stem")
    for part in ("class", "rest", "rest2", "rest3")
)

_MIN_STEM_LENGTH, _MAX_STEM_LENGTH = 2, 24
_MIN_TAG_FRACTION = 0.05
_FOLD_COUNT = 10
# Stems help only where at least this fraction of the words differ from their lemmas.
_MIN_INFLECTED_FRACTION = 0.3


@dataclass(frozen=True)
class StemLexicon:
    """`classes` has the tags of each stem, as in `NOUN|VERB`."""

    classes: dict[str, str]

    @classmethod
    def learn(
        cls, forms: Categorical, lemmas: Categorical, tags: Categorical
    ) -> tuple[StemLexicon, dict[str, Column]] | None:
        """Return the lexicon, and its jackknifed columns for the training words, if it can help."""
        words, folded_lemmas = (normalise_forms(column.tolist()) for column in (forms, lemmas))
        if sum(map(str.__ne__, words, folded_lemmas)) < _MIN_INFLECTED_FRACTION * len(words):
            return None
        examples = list(zip(words, folded_lemmas, tags.tolist(), strict=True))
        stems = {example: (_find_stem(*example[:2]), example[2]) for example in set(examples)}
        pairs = list(map(stems.__getitem__, examples))
        counts, rows, codes = Counter(pairs), list[list[str]](), []
        for fold in np.array_split(np.arange(len(words)), min(_FOLD_COUNT, len(words))):
            part = slice(fold[0], fold[-1] + 1)
            distinct, fold_codes = factorise_values(words[part])
            codes.append(fold_codes + len(rows))
            rows += map(cls._from_counts(counts - Counter(pairs[part]))._list_values, distinct)
        return cls._from_counts(counts), _build_columns(rows, np.concatenate(codes))

    @classmethod
    def _from_counts(cls, counts: Counter[tuple[str, str]]) -> StemLexicon:
        totals, tags_by_stem = Counter[str](), defaultdict(list)
        for (stem, _), count in counts.items():
            totals[stem] += count
        for (stem, tag), count in counts.items():
            if count >= _MIN_TAG_FRACTION * totals[stem]:
                tags_by_stem[stem].append(tag)
        return cls({stem: "|".join(sorted(tags)) for stem, tags in tags_by_stem.items()})

    def look_up(self, forms: Categorical) -> dict[str, Column]:
        """Return the `COLUMNS` of each word."""
        words = normalise_forms(list(map(str, forms.vocabulary)))
        return _build_columns(map(self._list_values, words), forms.codes)

    def _list_values(self, word: str) -> list[str]:
        ends = range(min(len(word), _MAX_STEM_LENGTH), _MIN_STEM_LENGTH - 1, -1)
        values: list[str] = []
        for end in islice((end for end in ends if word[:end] in self.classes), 2):
            values += self.classes[word[:end]], word[end:], word[end : end + 2], word[end : end + 3]
        return values + ["?"] * (len(COLUMNS) - len(values))

    def store(self, name: str) -> ModelContents:
        return {f"{name}_classes": self.classes}, {}

    @classmethod
    def restore(cls, stored: ModelState, name: str) -> StemLexicon:
        classes = stored.get_setting(f"{name}_classes", dict)
        check_integrity(set(map(type, classes.values())) <= {str}, "its stems are malformed")
        return cls(classes)


def _find_stem(word: str, lemma: str) -> str:
    return word[: sum(takewhile(bool, map(eq, word, lemma)))]


def _build_columns(rows: Iterable[list[str]], codes: Int32Array) -> dict[str, Column]:
    values = [value for row in rows for value in row]
    return {
        name: Column.from_names(values[index :: len(COLUMNS)], codes)
        for index, name in enumerate(COLUMNS)
    }
