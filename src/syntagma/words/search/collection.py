"""The segments of an index as one collection, whose BM25 scores equal those of a fresh index.

Documents are numbered through the segments, deleted ones included.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, count

import numpy as np

from syntagma.core.arrays import BoolArray
from syntagma.core.search.top_k import select_candidates
from syntagma.words.search.postings import Hits
from syntagma.words.search.segment import Document, Segment

# The weight of each query term.
type Query = Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Collection:
    """The first segment is the last full build. The others, from updates, shrink geometrically."""

    segments: tuple[Segment, ...]

    @cached_property
    def starts(self) -> list[int]:
        """The number of each segment's first document, and last the total."""
        return list(accumulate(map(len, self.segments), initial=0))

    @cached_property
    def live_count(self) -> int:
        return sum(segment.live_count for segment in self.segments)

    @cached_property
    def live_mask(self) -> BoolArray:
        return np.concatenate([segment.live_mask for segment in self.segments])

    @cached_property
    def total_length(self) -> int:
        return sum(int(part.postings.lengths.sum(where=part.live_mask)) for part in self.segments)

    def locate(self, number: int) -> tuple[Segment, int]:
        index = bisect_right(self.starts, number) - 1
        return self.segments[index], number - self.starts[index]

    def get_ids(self, numbers: list[int]) -> list[str]:
        if len(self.segments) == 1:
            return list(map(self.segments[0].documents.ids.symbols.__getitem__, numbers))  # type: ignore[arg-type]
        return [str(segment.documents.ids[row]) for segment, row in map(self.locate, numbers)]

    def find_document(self, id_: str) -> Document | None:
        for segment in self.segments:
            if (row := segment.find_document(id_)) is not None:
                return segment.get_document(row)
        return None

    def list_documents(self) -> dict[str, Document]:
        return _join_documents(self.segments)

    def list_origins(self) -> dict[str, list[str]]:
        """Return the ids of the documents from each followed directory."""
        ids: dict[str, list[str]] = {}
        for segment in self.segments:
            for code, origin in enumerate(segment.origins.vocabulary):
                if origin:
                    rows = np.flatnonzero((segment.origins.codes == code) & segment.live_mask)
                    ids.setdefault(str(origin), []).extend(
                        str(segment.documents.ids[row]) for row in rows.tolist()
                    )
        return ids

    def rename_origins(self, renamed: Mapping[str, str]) -> Collection:
        def rename_in_segment(segment: Segment) -> Segment:
            names = [renamed.get(str(name), name) for name in segment.origins.vocabulary]
            return replace(segment, origins=segment.origins.rename_symbols(names))

        return Collection(tuple(map(rename_in_segment, self.segments)))

    def count_terms(self) -> int:
        """Return the number of distinct terms of the live documents."""
        terms: set[object] = set()
        for segment in self.segments:
            if segment.is_live is None:
                terms.update(segment.terms)
            else:
                term_mask = segment.postings.select_documents(segment.is_live)[1]
                terms.update(segment.terms[term] for term in np.flatnonzero(term_mask).tolist())
        return len(terms)

    def count_documents(self, term: str) -> int:
        total = 0
        for segment in self.segments:
            if (code := segment.terms.index.get(term)) is not None:
                total += segment.count_documents(code)
        return total

    def compute_idf(self, term: str) -> float:
        frequency = self.count_documents(term)
        return math.log1p((self.live_count - frequency + 0.5) / (frequency + 0.5))

    def mark_documents(self, terms: Iterable[str]) -> BoolArray:
        """Return whether each document contains any of `terms`."""
        mask = np.zeros(self.starts[-1], bool)
        for term in terms:
            for start, segment in zip(self.starts, self.segments, strict=False):
                if (code := segment.terms.index.get(term)) is not None:
                    mask[start:][segment.postings.get_documents(code)] = True
        return mask

    def score_bm25(self, query: Query, top: int = 0) -> Hits:
        """Score the live documents with a query term. With `top`, the worse may be omitted."""
        weights = {term: weight * self.compute_idf(term) for term, weight in query.items()}
        mean_length, parts = self.total_length / self.live_count, []
        # A command that answers one query is done sooner than a kernel loads.
        is_first_query = not next(self._query_counter)
        for start, segment in zip(self.starts, self.segments, strict=False):
            codes = segment.terms.index
            terms = [term for term in weights if term in codes]
            arguments = [codes[term] for term in terms], [weights[term] for term in terms]
            if is_first_query:
                hits = segment.postings.score_densely(*arguments, mean_length)
            else:
                limit = top and top + len(segment) - segment.live_count
                hits = segment.postings.score_sparsely(*arguments, mean_length, limit)
            if segment.is_live is not None:
                hits = hits.select(segment.is_live[hits.documents])
            parts.append(Hits(hits.documents + start, hits.scores) if start else hits)
        return parts[0] if len(parts) == 1 else Hits(*map(np.concatenate, zip(*parts, strict=True)))

    def update(
        self,
        added: Mapping[str, Document],
        removed: Iterable[str],
        build_segment: Callable[[Mapping[str, Document]], Segment],
    ) -> Collection:
        """Delete `removed` and the earlier versions of `added`, and append `added`."""
        ids = [*removed, *added]
        first, *others = (segment.delete(ids) for segment in self.segments)
        others, merged = [segment for segment in others if segment.live_count], []
        # Merging segments of similar sizes analyses each document O(log n) times in all.
        size = len(added)
        while others and others[-1].live_count <= 2 * size:
            merged.append(others.pop())
            size += merged[-1].live_count
        documents = _join_documents(reversed(merged)) | dict(added)
        return Collection((first, *others, *([build_segment(documents)] if documents else [])))

    @cached_property
    def _query_counter(self) -> Iterator[int]:
        return count()

    def __getstate__(self) -> dict[str, object]:
        return {"segments": self.segments}


def rank_hits(hits: Hits, top: int) -> Hits:
    """Return the `top` hits by descending score; ties go to the earlier document."""
    if len(hits.scores) > 4 * top:
        hits = hits.select(select_candidates(hits.scores, top))
    return hits.select(np.lexsort((hits.documents, -hits.scores))[:top])


def _join_documents(segments: Iterable[Segment]) -> dict[str, Document]:
    return {id_: item for segment in segments for id_, item in segment.list_documents().items()}
