"""The hybrid ranker: BM25 plus the cosine in an LSA space, with Rocchio feedback.

In a large collection, cosines are computed only for the best BM25 matches and for the documents of
the nearest k-means clusters, as in an inverted file (Sivic and Zisserman 2003).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Float32Array, Float64Array, Int16Array, Int64Array
from syntagma.core.linalg import (
    ScipyOperator,
    compute_truncated_svd,
    limit_blas_threads,
    normalise_rows,
)
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import map_blocks, split_range
from syntagma.core.ragged import gather_rows
from syntagma.core.rng import create_rng
from syntagma.core.search.top_k import select_top_k
from syntagma.model import ModelContents
from syntagma.words.algorithms.ri_lsa_hal import apply_log_entropy, compute_entropy_weights
from syntagma.words.search.collection import Collection, Query, rank_hits
from syntagma.words.search.postings import Hits
from syntagma.words.search.segment import MAX_CLUSTER_COUNT, Segment

_TOPIC_COUNT = 256
_POWER_ITERATIONS = 4
_MAX_TOPIC_TERMS = 100_000
_FEEDBACK_DOCUMENTS = 5
_MAX_TOPIC_WEIGHT = 7 / 3
_MIN_COSINE = 0.01

_MAX_UNCLUSTERED_DOCUMENTS = 10_000
_SAMPLE_SIZE, _KMEANS_ITERATIONS, _BLOCK_ROWS = 16_384, 3, 4096
# The candidates from BM25, and those from the clusters: a constant, plus some per result.
_MIN_CANDIDATES, _CANDIDATES_PER_RESULT = 1000, 2


class Clusters(NamedTuple):
    centroids: Float32Array
    # Of the document vectors. It gives the variance of a query's cosines without computing them.
    covariance: Float32Array


@dataclass(frozen=True, eq=False)
class Topics:
    """An LSA space. `term_vectors` has a row for the first terms of the first segment."""

    term_vectors: Float32Array
    # The weight of the cosine, relative to 1 for BM25.
    weight: float
    clusters: Clusters | None = None

    @classmethod
    def learn(cls, segment: Segment, seed: int) -> tuple[Topics, Segment]:
        """Return the topics, and the segment with its documents' vectors."""
        counts = segment.postings.to_csr()
        weighted = apply_log_entropy(counts)
        norms = np.sqrt(np.bincount(weighted.indices, weighted.data**2, weighted.shape[1]))
        weighted.data /= np.where(norms > 0, norms, 1).astype(np.float32)[weighted.indices]
        terms, singular_values, documents = compute_truncated_svd(
            ScipyOperator(weighted[:_MAX_TOPIC_TERMS]),
            _TOPIC_COUNT,
            iterations=_POWER_ITERATIONS,
            seed=seed,
        )
        # Tapering the dimensions approximates an average over ranks, so no rank needs tuning.
        ranks = np.maximum(np.arange(len(singular_values)) + 1, 16)
        taper = np.sqrt(np.log((_TOPIC_COUNT + 1) / ranks), dtype=np.float32)
        terms = terms * taper
        terms *= compute_entropy_weights(counts).astype(np.float32)[: len(terms), None]
        vectors = normalise_rows(documents * (singular_values * taper))
        # Topics hurt on diverse collections, where they explain little of the variance.
        explained = float(np.square(singular_values).sum()) / max(1, int((norms > 0).sum()))
        topics = cls(terms, min(20 * explained**3, _MAX_TOPIC_WEIGHT))
        if len(vectors) <= _MAX_UNCLUSTERED_DOCUMENTS or not vectors.size:
            return topics, replace(segment, topic_vectors=vectors)
        with limit_blas_threads():
            clusters, cluster_ids = _cluster_vectors(vectors, seed)
        segment = replace(segment, topic_vectors=vectors, cluster_ids=cluster_ids)
        return replace(topics, clusters=clusters), segment

    def project_segment(self, segment: Segment, first: Segment) -> Segment:
        """Fold new documents into the space. Terms that `first` lacks have no vector."""
        rows = first.terms.encode(segment.terms)
        is_known = (rows >= 0) & (rows < len(self.term_vectors))
        counts = segment.postings.to_csr()[is_known].astype(np.float32).log1p()
        vectors = np.asarray(counts.T @ self.term_vectors[rows[is_known]], np.float32)
        return replace(segment, topic_vectors=normalise_rows(vectors))

    def store(self) -> ModelContents:
        arrays = {"term_vectors": self.term_vectors}
        if self.clusters:
            arrays |= {"centroids": self.clusters.centroids, "covariance": self.clusters.covariance}
        return {"topic_weight": self.weight}, arrays

    @classmethod
    def restore(
        cls, stored: ModelState, term_vectors: Float32Array, collection: Collection
    ) -> Topics:
        weight, width = stored.get_setting("topic_weight", float), term_vectors.shape[1]
        check_integrity(0 <= weight < 1e6, "the weight of its topics is out of range")
        for segment in collection.segments:
            is_valid = np.shape(segment.topic_vectors)[1:] == (width,)  # type: ignore[arg-type]
            check_integrity(is_valid, "its document vectors have the wrong shape")
        if (cluster_ids := collection.segments[0].cluster_ids) is None:
            return cls(term_vectors, weight)
        centroids = stored.get_array("centroids", np.float32, (None, width), minimum=-2, below=2)
        covariance = stored.get_array("covariance", np.float32, (width, width), minimum=-2, below=2)
        check_integrity(cluster_ids.max(initial=0) < len(centroids), "a cluster is missing")
        return cls(term_vectors, weight, Clusters(centroids, covariance))


@dataclass(frozen=True, eq=False)
class HybridRanker:
    topics: Topics
    collection: Collection
    # No score is divided by less than this fraction of the mean, even if all are nearly equal.
    min_relative_deviation: float

    def score_documents(self, query: Query, top: int | None, mask: BoolArray | None) -> Hits:
        """Score enough of the documents in `mask` to find the `top` best, or all for `None`."""
        lexical, vector = self._score_lexically(query, mask), self._embed_query(query)
        is_exact = top is None or self.topics.clusters is None
        limit = _MIN_CANDIDATES + _CANDIDATES_PER_RESULT * (top or 0)
        candidates = None if is_exact else rank_hits(lexical, limit).documents
        lexical_scores, weight = lexical.to_dense(self.collection.starts[-1]), self.topics.weight

        def score_candidates(candidates: np.ndarray | None) -> Hits:
            documents, scores = self._score_topics(normalise_rows(vector), candidates)
            hits = Hits(documents, lexical_scores[documents] + weight * scores)
            return hits if mask is None else hits.select(mask[documents])

        initial = rank_hits(score_candidates(candidates), _FEEDBACK_DOCUMENTS)
        if len(initial.scores):
            feedback = np.exp((initial.scores - initial.scores[0]) / (2 + 2 * weight))
            feedback *= initial.scores > 0
            vector += normalise_rows(
                feedback.astype(np.float32) @ self._gather_vectors(initial.documents)
            )
        if candidates is not None:
            candidates = np.union1d(candidates, self._probe_clusters(vector, limit))
        documents, scores = score_candidates(candidates)
        return Hits(documents, scores / (1 + weight))

    def _score_lexically(self, query: Query, mask: BoolArray | None) -> Hits:
        documents, scores = self.collection.score_bm25(query)
        unit = compute_score_unit(scores, self.collection.live_count, self.min_relative_deviation)
        hits = Hits(documents, scores / unit)
        return hits if mask is None else hits.select(mask[documents])

    def _embed_query(self, query: Query) -> Float32Array:
        term_vectors, rows = self.topics.term_vectors, self.collection.segments[0].terms.index
        vector = np.zeros(term_vectors.shape[1], np.float32)
        for term, weight in query.items():
            if (row := rows.get(term, len(term_vectors))) < len(term_vectors):
                vector += np.log1p(weight) * term_vectors[row]
        return vector

    def _score_topics(self, vector: Float32Array, candidates: np.ndarray | None) -> Hits:
        """Return the standardised cosines of live `candidates`, or of all live documents."""
        if candidates is None or self.topics.clusters is None:
            candidates = np.flatnonzero(self.collection.live_mask)
            cosines = np.concatenate([part @ vector for part in self._vectors])[candidates]
            unit = compute_score_unit(cosines, len(cosines), self.min_relative_deviation)
        else:
            cosines = self._gather_vectors(candidates) @ vector
            unit = math.sqrt(max(float(vector @ self.topics.clusters.covariance @ vector), 1e-6))
        return Hits(candidates, cosines.astype(np.float64) * (cosines > _MIN_COSINE) / unit)

    def _gather_vectors(self, documents: np.ndarray) -> Float32Array:
        first, *others = self._vectors
        vectors = first.take(documents, axis=0, mode="clip")
        for start, part in zip(self.collection.starts[1:], others, strict=False):
            positions = np.flatnonzero((documents >= start) & (documents < start + len(part)))
            vectors[positions] = part[documents[positions] - start]
        return vectors

    def _probe_clusters(self, vector: Float32Array, count: int) -> Int64Array:
        """Return `count` documents of the nearest clusters, and as many of the later segments."""
        assert self.topics.clusters is not None
        offsets, members = self.collection.segments[0].cluster_members
        order = np.argsort(-(self.topics.clusters.centroids[: len(offsets) - 1] @ vector))
        cluster_count = np.searchsorted(np.diff(offsets)[order].cumsum(), count) + 1
        parts = [members[gather_rows(offsets, order[:cluster_count])[0][: 2 * count]]]
        for start, part in zip(self.collection.starts[1:], self._vectors[1:], strict=False):
            parts.append(start + select_top_k(part @ vector, count))
        documents = np.concatenate(parts)
        return documents[self.collection.live_mask[documents]]

    @cached_property
    def _vectors(self) -> list[Float32Array]:
        return [np.asarray(segment.topic_vectors) for segment in self.collection.segments]


def compute_score_unit(scores: np.ndarray, count: int, min_relative_deviation: float = 0) -> float:
    """Return the standard deviation of `count` scores, of which those not given are 0."""
    values: Float64Array = scores.astype(np.float64, copy=False)
    mean = values.sum() / count
    variance = (np.square(values - mean).sum() + (count - len(values)) * mean**2) / count
    floor = max(1e-3 * np.abs(values).max(initial=0), min_relative_deviation * mean)
    return float(max(math.sqrt(variance), floor)) or 1


def _cluster_vectors(vectors: Float32Array, seed: int) -> tuple[Clusters, Int16Array]:
    """Run spherical k-means on a sample, and assign every vector to its nearest centroid."""
    from scipy.sparse import csr_array

    sample = vectors[create_rng(seed).permutation(len(vectors))[:_SAMPLE_SIZE]]
    centroids = sample[: min(math.isqrt(len(vectors)), MAX_CLUSTER_COUNT)]

    def assign_clusters(rows: Float32Array) -> Int16Array:
        blocks = split_range(len(rows), _BLOCK_ROWS)
        ids = map_blocks(lambda block: (rows[block] @ centroids.T).argmax(axis=1), blocks)
        return np.concatenate(list(ids)).astype(np.int16)

    for _ in range(_KMEANS_ITERATIONS):
        entries = (
            np.ones(len(sample), np.float32),
            (assign_clusters(sample), np.arange(len(sample))),
        )
        centroids = normalise_rows(csr_array(entries, (len(centroids), len(sample))) @ sample)
    centred = sample - sample.mean(axis=0)
    covariance = np.asarray(centred.T @ centred / len(sample), np.float32)
    return Clusters(centroids, covariance), assign_clusters(vectors)
