"""Query expansion by Random Indexing (Sahlgren 2003), in an index of one segment."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from syntagma.core.arrays import Float32Array
from syntagma.core.linalg import normalise_rows
from syntagma.core.search.neighbours import CosineIndex
from syntagma.words.algorithms.cooccurrence import Cooccurrences
from syntagma.words.algorithms.ri_lsa_hal import RI_DIMENSIONS, compute_random_indexing
from syntagma.words.search.collection import Collection, Query
from syntagma.words.search.postings import Hits
from syntagma.words.search.topics import compute_score_unit

_EXPANSION_TERM_COUNT = 5
_EXPANSION_WEIGHT = 0.3
_MIN_EXPANSION_FREQUENCY = 3


def learn_term_vectors(cooccurrences: Cooccurrences, seed: int) -> Float32Array:
    """Return a vector for each of the frequent terms, which come first."""
    term_count = max(1, int((cooccurrences.frequencies >= _MIN_EXPANSION_FREQUENCY).sum()))
    return normalise_rows(compute_random_indexing(cooccurrences, term_count, RI_DIMENSIONS, seed))


@dataclass(frozen=True, eq=False)
class ExpansionRanker:
    term_vectors: Float32Array
    collection: Collection

    def score_expanded(self, query: Query) -> Hits:
        """Score with each term's nearest neighbours added at that term's weight."""
        expanded = defaultdict(float, query)
        for term, vector in self._find_vectors(query).items():
            for neighbour in self._find_expansion_terms(vector, {term: 1}):
                expanded[neighbour] += query[term]
        return self.collection.score_bm25(expanded)

    def score_combined(self, query: Query) -> Hits:
        """Sum the standardised scores of the expanded and the original query."""
        count = self.collection.live_count
        runs = self.score_expanded(query), self.collection.score_bm25(query)
        expanded, plain = (
            run.to_dense(count) / compute_score_unit(run.scores, count) for run in runs
        )
        return Hits(np.arange(count), expanded + plain)

    def score_by_query_vector(self, query: Query) -> Hits:
        """Score with the terms nearest to the whole query's vector added at a low weight."""
        total = np.zeros(self.term_vectors.shape[1], np.float32)
        for term, vector in self._find_vectors(query).items():
            total += np.float64(query[term] * self.collection.compute_idf(term)) * vector
        added = self._find_expansion_terms(normalise_rows(total), query)
        return self.collection.score_bm25({**query, **dict.fromkeys(added, _EXPANSION_WEIGHT)})

    def _find_vectors(self, query: Query) -> dict[str, Float32Array]:
        rows, vectors = self.collection.segments[0].terms.index, self.term_vectors
        return {term: vectors[rows[term]] for term in query if rows[term] < len(vectors)}

    def _find_expansion_terms(self, vector: Float32Array, excluded: Query) -> list[str]:
        candidates, neighbours = self._candidates
        [(rows, cosines)] = neighbours.find_nearest(
            vector[None], _EXPANSION_TERM_COUNT + len(excluded)
        )
        terms = (
            str(self.collection.segments[0].terms[code]) for code in candidates[rows[cosines > 0]]
        )
        return [term for term in terms if term not in excluded][:_EXPANSION_TERM_COUNT]

    @cached_property
    def _candidates(self) -> tuple[np.ndarray, CosineIndex]:
        frequencies = self.collection.segments[0].postings.document_frequencies
        terms = np.flatnonzero(frequencies[: len(self.term_vectors)] >= _MIN_EXPANSION_FREQUENCY)
        return terms, CosineIndex(self.term_vectors[terms])
