"""An inverted index, and Okapi BM25 scoring (Robertson et al. 1994)."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Float64Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.ragged import compute_offsets, gather_rows
from syntagma.words.algorithms.cooccurrence import Cooccurrences
from syntagma.words.algorithms.counts import CsrArray, restore_offsets

_BM25_K1 = 1.5
_BM25_B = 0.75
# The kernel sums scores for this many documents at a time, so that they stay in the cache.
_WINDOW_SIZE = 4096


class Hits(NamedTuple):
    """Distinct documents, in any order, with their scores."""

    documents: np.ndarray
    scores: Float64Array

    def select(self, selection: BoolArray | Int64Array) -> Hits:
        return Hits(self.documents[selection], self.scores[selection])

    def to_dense(self, document_count: int) -> Float64Array:
        scores = np.zeros(document_count)
        scores[self.documents] = self.scores
        return scores


@dataclass(frozen=True, eq=False)
class Postings:
    """Term `t` occurs in `documents[offsets[t]:offsets[t + 1]]`, with frequencies `counts`."""

    offsets: Int64Array
    documents: Int32Array
    counts: Int32Array
    # The number of terms in each document.
    lengths: Int64Array

    @classmethod
    def from_counts(cls, cooccurrences: Cooccurrences, lengths: Int64Array) -> Postings:
        """Build postings from term-by-line counts, which omit the empty documents."""
        all_terms = slice(0, len(cooccurrences.words))
        offsets, lines, counts = cooccurrences.counts.unpack(all_terms, cooccurrences.line_count)
        documents = np.flatnonzero(lengths).astype(np.int32)[lines]
        return cls(offsets, documents, counts.astype(np.int32), lengths)

    @classmethod
    def restore(cls, stored: ModelState, term_count: int, document_count: int) -> Postings:
        documents = stored.get_array(
            "posting_documents", np.int32, (None,), minimum=0, below=document_count
        )
        counts = stored.get_array("posting_counts", np.int32, documents.shape, minimum=1)
        offsets = restore_offsets(stored, "posting_offsets", term_count, len(documents))
        lengths = stored.get_array(
            "posting_lengths", np.int64, (document_count,), minimum=0, below=2**31
        )
        descents = np.flatnonzero(documents[1:] <= documents[:-1]) + 1
        check_integrity(np.isin(descents, offsets).all(), "its postings are out of order")
        return cls(offsets, documents, counts, lengths)

    def store(self) -> dict[str, np.ndarray]:
        return {
            "posting_offsets": self.offsets,
            "posting_documents": self.documents,
            "posting_counts": self.counts,
            "posting_lengths": self.lengths,
        }

    def select_documents(self, mask: BoolArray) -> tuple[Postings, BoolArray]:
        """Return the renumbered postings of some documents, and which terms still occur."""
        is_retained = mask[self.documents]
        frequencies = np.diff(compute_offsets(is_retained.astype(np.int64))[self.offsets])
        documents = (mask.cumsum(dtype=np.int32) - 1)[self.documents[is_retained]]
        offsets = compute_offsets(frequencies[frequencies > 0])
        postings = Postings(offsets, documents, self.counts[is_retained], self.lengths[mask])
        return postings, frequencies > 0

    def to_csr(self) -> CsrArray:
        """Return the term-by-document matrix of counts."""
        from scipy.sparse import csr_array

        shape = (len(self.offsets) - 1, len(self.lengths))
        return csr_array((self.counts, self.documents, self.offsets), shape=shape)

    def get_documents(self, term: int) -> Int32Array:
        return self.documents[self.offsets[term] : self.offsets[term + 1]]

    @cached_property
    def document_frequencies(self) -> Int64Array:
        """The number of documents that contain each term."""
        return np.diff(self.offsets)

    def score_densely(self, terms: list[int], weights: list[float], mean_length: float) -> Hits:
        """Compute BM25 without loading a kernel. `weights` include the IDF."""
        entries, offsets = gather_rows(self.offsets, np.array(terms, np.int64))
        documents, counts = self.documents[entries], self.counts[entries]
        base, slope = _compute_saturation(mean_length)
        parts = np.repeat(weights, np.diff(offsets)) * counts
        parts /= counts + (base + slope * self.lengths[documents])
        scores = np.bincount(documents, parts).astype(np.float64, copy=False)
        matches = np.flatnonzero(scores)
        return Hits(matches, scores[matches])

    def score_sparsely(
        self, terms: list[int], weights: list[float], mean_length: float, top: int = 0
    ) -> Hits:
        """Compute the same scores faster. With `top`, documents outside the best may be omitted."""
        return Hits(
            *_accumulate_scores(
                self.offsets,
                self.documents,
                self.counts,
                self._entry_lengths,
                np.array(terms, np.int64),
                np.array(weights, np.float64),
                *_compute_saturation(mean_length),
                min(top, len(self.lengths)),
            )
        )

    @cached_property
    def _entry_lengths(self) -> Int32Array:
        """The length of each posting's document, which the kernel can then read sequentially."""
        return self.lengths.astype(np.int32)[self.documents]


def _compute_saturation(mean_length: float) -> tuple[float, float]:
    """Return the line that maps a length to the term frequency that earns half the top score."""
    return _BM25_K1 * (1 - _BM25_B), _BM25_K1 * _BM25_B / mean_length


@kernel
def _accumulate_scores(
    offsets: Int64Array,
    documents: Int32Array,
    counts: Int32Array,
    lengths: Int32Array,
    terms: Int64Array,
    weights: Float64Array,
    base: float,
    slope: float,
    top: int,
) -> tuple[Int64Array, Float64Array]:
    cursors, entry_count, document_end = np.empty_like(terms), 0, 0
    for index, term in enumerate(terms):
        cursors[index] = offsets[term]
        if offsets[term + 1] > offsets[term]:
            entry_count += offsets[term + 1] - offsets[term]
            document_end = max(document_end, documents[offsets[term + 1] - 1] + 1)
    matches, scores = np.empty(entry_count, np.int64), np.empty(entry_count)
    sums, touched = np.zeros(_WINDOW_SIZE), np.empty(_WINDOW_SIZE + 1, np.uint32)
    best, match_count = np.zeros(max(top, 1)), 0
    for start in range(0, document_end, _WINDOW_SIZE):
        touched_count = np.uint64(0)
        for index, term in enumerate(terms):
            entry, end = np.uint64(cursors[index]), np.uint64(offsets[term + 1])
            while entry < end and documents[entry] < start + _WINDOW_SIZE:
                slot, count = np.uint32(documents[entry] - start), counts[entry]
                touched[touched_count] = slot
                touched_count += np.uint64(sums[slot] == 0)
                sums[slot] += weights[index] * count / (count + (base + slope * lengths[entry]))
                entry += np.uint64(1)
            cursors[index] = entry
        for slot in touched[:touched_count]:
            score, sums[slot] = sums[slot], 0
            if score >= best[0]:
                matches[match_count], scores[match_count] = start + slot, score
                match_count += 1
                if top:
                    _replace_minimum(best, score)
    retained_count = 0
    for index in range(match_count):
        matches[retained_count], scores[retained_count] = matches[index], scores[index]
        retained_count += scores[index] >= best[0]
    return matches[:retained_count], scores[:retained_count]


@tight_kernel
def _replace_minimum(heap: Float64Array, value: float) -> None:
    """Replace the root of a binary min-heap."""
    position = 0
    while 2 * position + 1 < len(heap):
        child = 2 * position + 1
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= value:
            break
        heap[position], position = heap[child], child
    heap[position] = value
