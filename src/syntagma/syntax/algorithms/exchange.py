"""Word clustering by the exchange algorithm (Kneser and Ney 1993).

Each word in turn moves to the class that maximises the likelihood of a class bigram model, with
a prior on its spelling (Clark 2003).
"""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import kernel
from syntagma.core.parallel import split_range
from syntagma.core.ragged import compute_offsets, compute_row_ids

_PASS_COUNT = 5
_BLOCK_WORDS = 4096
_SPELLING_PSEUDOCOUNT = 0.1


class Bigrams(NamedTuple):
    """Row `2 * word` lists the words after `word`, and the next row the words before it."""

    offsets: Int64Array
    neighbours: Int32Array
    counts: Int64Array
    frequencies: Int64Array
    # `n * log(n)` for each possible count.
    entropies: Float64Array

    @classmethod
    def from_sequence(cls, words: Int32Array) -> Bigrams:
        """Count the bigrams of `words`, as a cycle."""
        size, following = np.int64(words.max() + 1), np.roll(words, -1)
        pairs = [2 * size * words + following, 2 * size * following + size + words]
        keys, counts = np.unique(pairs, return_counts=True)
        offsets = compute_offsets(np.bincount(keys // size, minlength=2 * size))
        totals = np.arange(2 * len(words) + 1, dtype=np.float64)
        entropies = totals * np.log(totals.clip(1))
        return cls(offsets, (keys % size).astype(np.int32), counts, np.bincount(words), entropies)


class _Clustering(NamedTuple):
    """`pair_counts[0]` counts the class bigrams, and `pair_counts[1]` is its transpose."""

    classes: Int32Array
    pair_counts: Int64Array
    token_counts: Int64Array
    type_counts: Int64Array
    spelling_counts: Int64Array


def cluster_words(
    bigrams: Bigrams, spellings: Int32Array, class_count: int, random: np.random.Generator
) -> Int32Array:
    """Return each word's class. `spellings` has a code for each word's shape or ending."""
    order = np.argsort(-bigrams.frequencies, kind="stable")
    classes = random.integers(class_count, size=len(order), dtype=np.int32)
    rows = compute_row_ids(bigrams.offsets)
    pair_counts = np.zeros((2, class_count, class_count), np.int64)
    np.add.at(
        pair_counts, (rows % 2, classes[rows // 2], classes[bigrams.neighbours]), bigrams.counts
    )
    spelling_counts = np.zeros((spellings.max() + 1, class_count), np.int64)
    np.add.at(spelling_counts, (spellings, classes), 1)
    clustering = _Clustering(
        classes,
        pair_counts,
        pair_counts[0].sum(axis=1),
        spelling_counts.sum(axis=0),
        spelling_counts,
    )
    for block in _PASS_COUNT * split_range(len(order), _BLOCK_WORDS):
        _exchange_words(bigrams, spellings, clustering, order[block])
    return classes


@kernel
def _exchange_words(
    bigrams: Bigrams, spellings: Int32Array, clustering: _Clustering, words: Int64Array
) -> None:
    classes, pair_counts, token_counts, type_counts, spelling_counts = clustering
    entropies, class_count = bigrams.entropies, len(token_counts)
    contexts, gains = np.zeros((2, class_count), np.int64), np.zeros(class_count)
    for word in words:
        contexts[:] = 0
        frequency, loop_count = bigrams.frequencies[word], 0
        for side in range(2):
            for index in range(
                bigrams.offsets[2 * word + side], bigrams.offsets[2 * word + side + 1]
            ):
                if bigrams.neighbours[index] == word:
                    loop_count = bigrams.counts[index]
                else:
                    contexts[side, classes[bigrams.neighbours[index]]] += bigrams.counts[index]
        _add_word(clustering, contexts, loop_count, frequency, spellings[word], classes[word], -1)
        for target in range(class_count):
            size, own = token_counts[target], pair_counts[0, target, target]
            after, before = own + contexts[0, target], own + contexts[1, target]
            # The loops below add both sides to the diagonal cell separately; this corrects that.
            gain = entropies[after + before - own + loop_count] + entropies[own]
            gain -= entropies[after] + entropies[before]
            gain -= 2 * (entropies[size + frequency] - entropies[size])
            gains[target] = gain + np.log(
                (spelling_counts[spellings[word], target] + _SPELLING_PSEUDOCOUNT)
                / (type_counts[target] + _SPELLING_PSEUDOCOUNT * len(spelling_counts))
            )
        for side in range(2):
            for context in range(class_count):
                for target in range(class_count if contexts[side, context] else 0):
                    count = pair_counts[1 - side, context, target]
                    gains[target] += entropies[count + contexts[side, context]] - entropies[count]
        classes[word] = gains.argmax()
        _add_word(clustering, contexts, loop_count, frequency, spellings[word], classes[word], 1)


@kernel
def _add_word(
    clustering: _Clustering,
    contexts: Int64Array,
    loop_count: int,
    frequency: int,
    spelling: int,
    target: int,
    sign: int,
) -> None:
    """Add a word's counts to the class `target`, or remove them if `sign` is -1."""
    for side in range(2):
        clustering.pair_counts[side, target, target] += sign * loop_count
        for context in range(contexts.shape[1]):
            clustering.pair_counts[side, target, context] += sign * contexts[side, context]
            clustering.pair_counts[1 - side, context, target] += sign * contexts[side, context]
    clustering.token_counts[target] += sign * frequency
    clustering.type_counts[target] += sign
    clustering.spelling_counts[spelling, target] += sign
