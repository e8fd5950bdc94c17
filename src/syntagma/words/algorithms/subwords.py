"""Subword information from character n-grams, after fastText (Bojanowski et al. 2017).

Words that share n-grams tend to be related, which helps most for rare and unknown words.
"""

import re
from collections.abc import Sequence

import numpy as np

from syntagma.core.arrays import Float32Array, Int64Array
from syntagma.core.interning import Interner
from syntagma.core.linalg import ScipyOperator, multiply_sparse_dense, normalise_rows
from syntagma.core.parallel import split_range
from syntagma.core.ragged import compute_lengths, compute_offsets
from syntagma.words.algorithms.counts import CsrArray

_NGRAM_LENGTHS = (4, 5, 6)
# Longer strings are truncated: they are not words, and would add many n-grams.
_MAX_WORD_LENGTH = 60


def smooth_by_subwords(vectors: Float32Array, words: Sequence[str], weight: float) -> Float32Array:
    """Move each vector, in place, towards those of the words that share its n-grams."""
    from scipy.sparse import diags_array

    ngrams = _find_shared_ngrams(words)
    ngram_weights = 1 / (ngrams.sum(axis=0) + 1)
    mixing = (
        diags_array(weight / np.maximum(ngrams.sum(axis=1), 1))
        @ ngrams
        @ diags_array(ngram_weights)
    )
    self_weights = (1 - mixing.sum(axis=1)).astype(np.float32)[:, None]
    gather, scatter = ScipyOperator(ngrams.T), ScipyOperator(mixing)
    # N-grams outnumber words, so their sums are computed 64 dimensions at a time.
    for columns in split_range(vectors.shape[1], 64):
        block = np.ascontiguousarray(vectors[:, columns])
        vectors[:, columns] = self_weights * block + multiply_sparse_dense(
            scatter, multiply_sparse_dense(gather, block)
        )
    return normalise_rows(vectors)


def _find_shared_ngrams(words: Sequence[str]) -> CsrArray:
    """Return the incidence matrix of words and the n-grams that two or more words contain."""
    from scipy.sparse import csr_array

    marked = [_add_boundaries(word) for word in words]
    data = "".join(marked).encode()
    # The byte offset of each character (skipping UTF-8 continuation bytes), and its word.
    byte_offsets = np.flatnonzero(np.frombuffer(data + b">", np.uint8) & 0xC0 != 0x80).astype(
        np.int32
    )
    word_ids = np.arange(len(words)).repeat(compute_lengths(marked))
    starts_by_length = [
        np.flatnonzero(word_ids[: 1 - n] == word_ids[n - 1 :]) for n in _NGRAM_LENGTHS
    ]
    starts = np.concatenate(starts_by_length)
    ends = starts + np.repeat(_NGRAM_LENGTHS, compute_lengths(starts_by_length))
    interner = Interner()
    codes = interner.encode_spans(data, byte_offsets[starts], byte_offsets[ends])
    present = np.ones(len(codes), bool)
    ngrams = csr_array(
        (present, (word_ids[starts], codes)), shape=(len(words), interner.string_count)
    )
    return ngrams[:, ngrams.sum(axis=0) > 1].astype(np.float32)


def _add_boundaries(word: str) -> str:
    return f"<{word[:_MAX_WORD_LENGTH]}>"


class SubwordEstimator:
    """Estimates an out-of-vocabulary word's vector from known words that share its n-grams."""

    def __init__(self, words: Sequence[str], vectors: Float32Array) -> None:
        marked = [_add_boundaries(word) for word in words]
        self._text = "".join(marked)
        self._offsets = compute_offsets(compute_lengths(marked))
        self._vectors = vectors

    def estimate_vector(self, word: str) -> Float32Array:
        """Return a unit vector, or zeros if no known word has an n-gram of `word`."""
        marked = _add_boundaries(word)
        total = np.zeros(self._vectors.shape[1], np.float32)
        for length in _NGRAM_LENGTHS:
            for start in range(len(marked) - length + 1):
                word_ids = self._find_words(marked[start : start + length])
                total += self._vectors[word_ids].sum(axis=0) / (len(word_ids) + 1)
        return normalise_rows(total)

    def _find_words(self, ngram: str) -> Int64Array:
        positions = [match.start() for match in re.finditer(re.escape(ngram), self._text)]
        return np.unique(np.searchsorted(self._offsets, positions, side="right") - 1)
