"""Bilingual lexicon induction from sentence pairs, by word alignment or Random Indexing."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from syntagma.core.arrays import Float32Array, Int32Array, Int64Array
from syntagma.core.errors import InputError, format_count
from syntagma.core.linalg import normalise_rows
from syntagma.core.ragged import compute_offsets
from syntagma.core.search.neighbours import CosineIndex
from syntagma.core.symbols import Vocabulary, factorise_values
from syntagma.words.algorithms.alignment import CorpusSide, Links, align_words
from syntagma.words.algorithms.blocks import Line, Lines
from syntagma.words.algorithms.cooccurrence import rank_by_frequency
from syntagma.words.algorithms.ri_lsa_hal import RI_DIMENSIONS, index_vectors
from syntagma.words.algorithms.terms import LINE_BREAK, Analyser, encode_texts

Method = Literal["em", "ri"]

MAX_SENTENCE_WORDS = 5000

# In languages that inflect by suffixes, words with a common prefix mostly share a lemma.
_PREFIX_LENGTH = 4
_MIN_RELATIVE_SCORE = 0.02
_RI_TRANSLATION_COUNT = 10


class Language(NamedTuple):
    """The vocabulary of one language, in descending frequency."""

    name: str
    words: Vocabulary
    frequencies: Int64Array


class EncodedText(NamedTuple):
    """One language of a parallel corpus."""

    words: Vocabulary
    frequencies: Int64Array
    side: CorpusSide


def induce_links(source: EncodedText, target: EncodedText, method: Method, seed: int) -> Links:
    """Return the scored translation pairs of a parallel corpus."""
    if method == "ri":
        return _link_nearest_neighbours(
            _compute_context_vectors(source, seed), _compute_context_vectors(target, seed)
        )
    return _prune_links(
        align_words(source.side, target.side, _group_by_prefix(source), _group_by_prefix(target))
    )


def encode_parallel_text(languages: Iterable[Lines]) -> list[EncodedText]:
    """Encode each language's sentences, dropping the pairs in which a side has no words."""
    analyser = Analyser()

    def fold_tokens(line: Line) -> Line:
        """Dictionaries are case-insensitive, also in a user's own tokens."""
        return line if isinstance(line, str) else analyser.normalise_tokens(list(line))

    encoded = [encode_texts(map(fold_tokens, sentences), analyser) for sentences in languages]
    lengths = np.array([sentence_lengths for _, _, sentence_lengths in encoded])
    is_complete = lengths.all(axis=0)
    if not is_complete.any():
        raise InputError(
            f"of {format_count(is_complete.size, 'pair')}, none has words in both languages"
        )
    if (too_long := np.flatnonzero(is_complete & (lengths.max(axis=0) > MAX_SENTENCE_WORDS))).size:
        message = f"pair {too_long[0] + 1} is past the limit of {MAX_SENTENCE_WORDS:,} words a side"
        raise InputError(f"{message}; give a sentence or a paragraph a line")
    texts = []
    for terms, codes, sentence_lengths in encoded:
        retained = codes[codes != LINE_BREAK][is_complete.repeat(sentence_lengths)]
        words, frequencies, ranks = rank_by_frequency(
            terms, np.bincount(retained, minlength=len(terms))
        )
        side = CorpusSide(
            ranks[retained], compute_offsets(sentence_lengths[is_complete]), len(words)
        )
        texts.append(EncodedText(words, frequencies, side))
    return texts


def _group_by_prefix(text: EncodedText) -> Int32Array:
    return factorise_values(str(word)[:_PREFIX_LENGTH] for word in text.words)[1]


def _prune_links(links: Links) -> Links:
    """Retain the links that score at least a fraction of the best link of either word."""
    mask = np.zeros(len(links.scores), bool)
    for words in (links.sources, links.targets):
        max_scores = np.zeros(words.max() + 1, np.float32)
        np.maximum.at(max_scores, words, links.scores)
        mask |= links.scores >= (_MIN_RELATIVE_SCORE * max_scores)[words]
    return links.select(mask)


def _compute_context_vectors(text: EncodedText, seed: int) -> Float32Array:
    """Sum one index vector per sentence pair, which puts both languages in one space."""
    from scipy.sparse import csr_array

    words, offsets, word_count = text.side
    counts = csr_array(
        (np.ones(len(words), np.float32), words, offsets), (len(offsets) - 1, word_count)
    )
    index = index_vectors(range(len(offsets) - 1), RI_DIMENSIONS, seed)
    return normalise_rows((counts.T @ index).toarray(order="C"))


def _link_nearest_neighbours(sources: Float32Array, targets: Float32Array) -> Links:
    cosines: dict[tuple[int, int], float] = {}
    for queries, others, direction in ((sources, targets, 1), (targets, sources, -1)):
        for word, (rows, similarities) in enumerate(
            CosineIndex(others).find_nearest(queries, _RI_TRANSLATION_COUNT)
        ):
            for row, cosine in zip(
                rows[similarities > 0].tolist(), similarities.tolist(), strict=False
            ):
                cosines[(word, row) if direction == 1 else (row, word)] = cosine
    word_ids = np.array(list(cosines), np.int32).reshape(-1, 2).T.copy()
    return Links(word_ids[0], word_ids[1], np.array(list(cosines.values()), np.float32))
