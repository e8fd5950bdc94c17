"""A collection with its ranker: building, updating, scoring and storing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from syntagma.core.arrays import Float32Array
from syntagma.core.errors import InputError, format_count
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.model import ModelContents
from syntagma.words.algorithms.cooccurrence import Window, count_codes
from syntagma.words.algorithms.terms import Analyser, encode_texts
from syntagma.words.options import SpaceConfig
from syntagma.words.search.collection import Collection, rank_hits
from syntagma.words.search.expansion import ExpansionRanker, learn_term_vectors
from syntagma.words.search.postings import Hits
from syntagma.words.search.query_resolution import ResolvedQuery
from syntagma.words.search.segment import Document, Segment
from syntagma.words.search.topics import HybridRanker, Topics, compute_score_unit

Method = Literal["hybrid", "bm25", "expansion", "combined", "query-vector"]

# An update rebuilds everything if the index has fewer terms than this, which takes no time, or if
# this fraction of the documents has changed since the last build, which outdates the topics.
_MIN_INCREMENTAL_LENGTH, _MAX_STALE_FRACTION = 10_000, 0.2
_MIN_RELATIVE_DEVIATION = 0.1


@dataclass(frozen=True)
class Settings:
    method: str
    analyser: Analyser
    seed: int


@dataclass(frozen=True, eq=False)
class Engine:
    settings: Settings
    collection: Collection
    topics: Topics | None = None
    expansion_vectors: Float32Array | None = None
    # The documents that were added, replaced or removed since the last build.
    stale_count: int = 0

    @classmethod
    def build(cls, documents: Mapping[str, Document], settings: Settings) -> Engine:
        segment = Segment.build(documents, settings.analyser)
        if not segment.terms:
            count = format_count(len(documents), "document")
            raise InputError(f"there are no words to index in {count}")
        topics, vectors = None, None
        if settings.method == "hybrid":
            topics, segment = Topics.learn(segment, settings.seed)
        elif settings.method != "bm25":
            by_lines = settings.method == "query-vector"
            window = Window() if by_lines else SpaceConfig.from_options(method="ri").make_window()
            terms, codes, _ = encode_texts((d.text for d in documents.values()), settings.analyser)
            vectors = learn_term_vectors(count_codes(codes, terms, window), settings.seed)
        return cls(settings, Collection((segment,)), topics, vectors)

    def update(
        self, added: Mapping[str, Document], removed: Iterable[str], settings: Settings
    ) -> Engine:
        """Add or replace `added`, and remove the ids `removed`."""
        removed = set(removed)
        stale_count = self.stale_count + len(removed.union(added))
        if settings == self.settings and stale_count == self.stale_count:
            return self
        if settings == self.settings and self._allows_incremental_update(stale_count):
            collection = self.collection.update(added, removed, self._build_segment)
            if collection.total_length:
                return replace(self, collection=collection, stale_count=stale_count)
        documents = self.collection.list_documents().items()
        retained = {id_: item for id_, item in documents if id_ not in removed and id_ not in added}
        return Engine.build(retained | dict(added), settings)

    def _allows_incremental_update(self, stale_count: int) -> bool:
        return (
            self.expansion_vectors is None
            and self.collection.total_length >= _MIN_INCREMENTAL_LENGTH
            and stale_count <= _MAX_STALE_FRACTION * self.collection.segments[0].live_count
        )

    def _build_segment(self, documents: Mapping[str, Document]) -> Segment:
        segment, first = (
            Segment.build(documents, self.settings.analyser),
            self.collection.segments[0],
        )
        return self.topics.project_segment(segment, first) if self.topics else segment

    @property
    def vector_length(self) -> int | None:
        """The length of the user's own document vectors, if there are any."""
        vectors = self.collection.segments[0].user_vectors
        return None if vectors is None else int(vectors.shape[1])

    def search(self, query: ResolvedQuery, top: int, vector: Float32Array | None = None) -> Hits:
        """Return the best documents. With the user's query `vector`, sum two z-scores."""
        hits = self._score_documents(query, top if vector is None else None)
        if vector is not None:
            hits = self._fuse_vectors(hits, vector)
        elif self.settings.method != "bm25":
            hits = hits.select(hits.scores > 0)
        return rank_hits(
            hits if query.mask is None else hits.select(query.mask[hits.documents]), top
        )

    def _score_documents(self, query: ResolvedQuery, top: int | None) -> Hits:
        match self._ranker, self.settings.method:
            case HybridRanker() as hybrid, _:
                return hybrid.score_documents(query.weights, top, query.mask)
            case ExpansionRanker() as expansion, "expansion":
                return expansion.score_expanded(query.weights)
            case ExpansionRanker() as expansion, "combined":
                return expansion.score_combined(query.weights)
            case ExpansionRanker() as expansion, _:
                return expansion.score_by_query_vector(query.weights)
        return self.collection.score_bm25(query.weights, top if top and query.mask is None else 0)

    def _fuse_vectors(self, hits: Hits, vector: Float32Array) -> Hits:
        documents = np.flatnonzero(self.collection.live_mask)
        parts = [np.asarray(part.user_vectors) @ vector for part in self.collection.segments]
        total = np.zeros(len(documents))
        for scores in (hits.to_dense(self.collection.starts[-1]), np.concatenate(parts)):
            live = scores[documents]
            total += (live - live.mean()) / compute_score_unit(live, len(live))
        return Hits(documents, total)

    @cached_property
    def _ranker(self) -> HybridRanker | ExpansionRanker | None:
        if self.topics:
            floor = _MIN_RELATIVE_DEVIATION if self.settings.analyser.extended else 0
            return HybridRanker(self.topics, self.collection, floor)
        if self.expansion_vectors is not None:
            return ExpansionRanker(self.expansion_vectors, self.collection)
        return None

    def store(self) -> ModelContents:
        """Erase deleted documents, so that the file has no trace of their text."""
        segments, term_masks = zip(
            *(part.compact() for part in self.collection.segments), strict=True
        )
        settings, arrays = segments[0].store()
        for number, segment in enumerate(segments[1:], 1):
            settings[f"segment{number}"], segment_arrays = segment.store()
            arrays |= {f"segment{number}/{name}": array for name, array in segment_arrays.items()}
        if self.topics:
            vectors = self.topics.term_vectors
            topics = replace(self.topics, term_vectors=vectors[term_masks[0][: len(vectors)]])
            topic_settings, topic_arrays = topics.store()
            settings, arrays = settings | topic_settings, arrays | topic_arrays
        elif self.expansion_vectors is not None:
            arrays["term_vectors"] = self.expansion_vectors
        analyser = self.settings.analyser
        settings |= {"method": self.settings.method, "seed": self.settings.seed}
        settings |= {"language": analyser.language, "extended": analyser.extended}
        return settings | {"stale": self.stale_count}, arrays

    @classmethod
    def restore(cls, stored: ModelState) -> Engine:
        method, seed = stored.get_setting("method", str), stored.get_setting("seed", int)
        check_integrity(method in get_args(Method), "its method is unknown")
        analyser = Analyser.from_language(
            stored.get_setting("language", str),
            stem=True,
            search=True,
            extended=stored.version > 1 and stored.get_setting("extended", bool),
        )
        collection = Collection(tuple(map(Segment.restore, _split_segments(stored))))
        check_integrity(collection.total_length > 0, "its documents have no terms")
        shapes = {np.shape(part.user_vectors)[1:] for part in collection.segments}  # type: ignore[arg-type]
        check_integrity(len(shapes) == 1, "its user vectors differ in length")
        stale_count = stored.get_setting("stale", int) if stored.version > 1 else 0
        engine = cls(Settings(method, analyser, seed), collection, stale_count=stale_count)
        if method == "bm25":
            return engine
        vectors = stored.get_array("term_vectors", np.float32, (None, None), minimum=-2, below=2)
        first, *others = collection.segments
        check_integrity(len(vectors) <= len(first.terms), "it has more vectors than terms")
        if method == "hybrid":
            return replace(engine, topics=Topics.restore(stored, vectors, collection))
        check_integrity(not others, "its method allows only one segment")
        return replace(engine, expansion_vectors=vectors)


def _split_segments(stored: ModelState) -> list[ModelState]:
    """The first segment is at the top level, and the others are under `segment1` and so on."""
    states = [stored]
    while (key := f"segment{len(states)}") in stored.settings:
        names = (name for name in stored.arrays if name.startswith(f"{key}/"))
        arrays = {name.partition("/")[2]: stored.arrays[name] for name in names}
        states.append(replace(stored, settings=stored.get_setting(key, dict), arrays=arrays))
    return states
