"""How much a word favours each latent state of its tag: P(state | tag, word) / P(state | tag)."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.symbols import Vocabulary
from syntagma.trees.constituency.state_vectors import sum_rows

_SIGNATURE_PSEUDOCOUNT, _TAG_PSEUDOCOUNT = 3.0, 3.0
_UNIFORM_WEIGHT = 0.05
_SHAPE_REPEAT_PATTERN = re.compile(r"(.)\1+")


def compute_shape(word: str) -> str:
    """Reduce a word to its runs of capitals, other letters and digits: `Xx-0` for `Apollo-11`."""
    classes = (
        "X" if char.isupper() else "x" if char.isalpha() else "0" if char.isdigit() else char
        for char in word
    )
    return _SHAPE_REPEAT_PATTERN.sub(r"\1", "".join(classes))


@lru_cache(1 << 16)
def _compute_signature(word: str) -> str:
    return f"{compute_shape(word)} {word[-2:].lower()}"


@dataclass(frozen=True, eq=False)
class Lexicon:
    """The (word, tag) pairs of a treebank. A pair backs off to its signature, then to its tag."""

    words: Vocabulary
    pair_words: Int32Array
    pair_tags: Int32Array
    pair_frequencies: Int64Array
    tag_count: int

    @cached_property
    def tag_priors(self) -> Float64Array:
        counts = np.bincount(self.pair_tags, self.pair_frequencies, self.tag_count)
        return np.asarray(counts / counts.sum())

    @cached_property
    def pair_keys(self) -> list[tuple[str, int]]:
        words = map(str, self.words.decode(self.pair_words))
        return list(zip(words, self.pair_tags.tolist(), strict=True))

    @cached_property
    def _signature_keys(self) -> list[tuple[str, int]]:
        return [(_compute_signature(word), tag) for word, tag in self.pair_keys]

    @cached_property
    def _rows(self) -> dict[tuple[str, int], int]:
        """The row of each pair and signature. A signature has a space, and a word has none."""
        signatures = dict.fromkeys(self._signature_keys)
        keys = chain(self.pair_keys, signatures)
        return {key: row for row, key in enumerate(keys, self.tag_count)}

    @cached_property
    def _signature_rows(self) -> Int32Array:
        return np.array([self._rows[key] for key in self._signature_keys], np.int32)

    def find_rows(self, words: list[str], tags: list[int]) -> list[int]:
        """Return the row of `estimate_scores` for each word with its tag."""
        return [
            self._rows.get((word, tag)) or self._rows.get((_compute_signature(word), tag), tag)
            for word, tag in zip(words, tags, strict=True)
        ]

    def estimate_scores(self, pair_counts: Float64Array) -> Float64Array:
        """Turn each pair's state counts into scores: rows for tags, then pairs, then signatures."""
        row_count = int(self._signature_rows.max()) + 1
        tag_states = _normalise_rows(sum_rows(pair_counts, self.pair_tags, self.tag_count))
        priors = tag_states[self.pair_tags]
        # Each word type counts once towards its signature, since unknown words are rare ones.
        type_counts = sum_rows(_normalise_rows(pair_counts), self._signature_rows, row_count)
        by_signature = type_counts[self._signature_rows] + _TAG_PSEUDOCOUNT * priors
        by_signature = _normalise_rows(by_signature)
        by_word = _normalise_rows(pair_counts + _SIGNATURE_PSEUDOCOUNT * by_signature)
        ratios = np.ones((row_count, pair_counts.shape[1]))
        priors = np.maximum(priors, 1e-12)
        ratios[self.tag_count : self.tag_count + len(priors)] = by_word / priors
        ratios[self._signature_rows] = by_signature / priors
        return (1 - _UNIFORM_WEIGHT) * ratios + _UNIFORM_WEIGHT


def _normalise_rows(counts: Float64Array) -> Float64Array:
    totals: Float64Array = np.einsum("ij->i", counts)
    return counts * (1 / np.maximum(totals, 1e-30))[:, None]
