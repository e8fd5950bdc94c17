"""A segment: an immutable index of some documents, of which later updates may delete any."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Float32Array, Int16Array, Int64Array
from syntagma.core.model_state import ModelState
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import Categorical, Vocabulary
from syntagma.model import ModelContents
from syntagma.words.algorithms.cooccurrence import Window, count_codes
from syntagma.words.algorithms.terms import Analyser, TermEncoder, restore_words, store_words
from syntagma.words.search.document_store import DocumentStore
from syntagma.words.search.postings import Postings
from syntagma.words.search.word_list import WordList

MAX_CLUSTER_COUNT = 2**12


class Document(NamedTuple):
    text: str
    # The followed directory that has it, as the text of an `Origin`, or "".
    origin: str = ""
    # The user's own embedding.
    vector: Float32Array | None = None


@dataclass(frozen=True, eq=False)
class Segment:
    documents: DocumentStore
    terms: Vocabulary
    postings: Postings
    words: WordList
    origins: Categorical
    user_vectors: Float32Array | None = None
    topic_vectors: Float32Array | None = None
    cluster_ids: Int16Array | None = None
    # `None` if no document has been deleted.
    is_live: BoolArray | None = None

    @classmethod
    def build(cls, documents: Mapping[str, Document], analyser: Analyser) -> Segment:
        texts = {id_: document.text for id_, document in documents.items()}
        encoder = TermEncoder(analyser)
        codes, lengths = encoder.encode_texts(texts.values())
        counts = count_codes(codes, encoder.terms, Window())
        tokens, term_ids = encoder.list_tokens()
        ranks = counts.words.encode(encoder.terms)[term_ids]
        vectors = [
            document.vector for document in documents.values() if document.vector is not None
        ]
        return cls(
            DocumentStore.from_texts(texts),
            counts.words,
            Postings.from_counts(counts, lengths),
            WordList.from_words(analyser.fold_tokens(tokens), ranks),
            Categorical.from_values(document.origin for document in documents.values()),
            np.array(vectors, np.float32) if vectors else None,
        )

    @classmethod
    def restore(cls, stored: ModelState) -> Segment:
        documents, terms = DocumentStore.restore(stored), restore_words(stored, "terms")
        count = len(documents.ids)

        def get_vectors(name: str) -> Float32Array | None:
            if name not in stored.arrays:
                return None
            return stored.get_array(name, np.float32, (count, None), minimum=-2, below=2)

        postings = Postings.restore(stored, len(terms), count)
        if stored.version > 1:
            words = WordList.restore(stored, len(terms))
            origins = Categorical.restore(stored, "origins", count)
        else:
            words = WordList.from_words([], np.empty(0, np.int32))
            origins = Categorical.from_values([""] * count)
        cluster_ids = None
        if "cluster_ids" in stored.arrays:
            cluster_ids = stored.get_array(
                "cluster_ids", np.int16, (count,), minimum=0, below=MAX_CLUSTER_COUNT
            )
        return cls(
            documents,
            terms,
            postings,
            words,
            origins,
            get_vectors("user_vectors"),
            get_vectors("document_vectors"),
            cluster_ids,
        )

    def store(self) -> ModelContents:
        assert self.is_live is None, "a segment must be compacted first"
        settings = {"ids": self.documents.ids.symbols, "terms": store_words(self.terms)}
        optional = {
            "user_vectors": self.user_vectors,
            "document_vectors": self.topic_vectors,
            "cluster_ids": self.cluster_ids,
        }
        arrays = self.documents.store() | self.postings.store() | self.words.store()
        arrays |= {name: array for name, array in optional.items() if array is not None}
        settings["origins"], arrays["origins"] = self.origins.vocabulary.symbols, self.origins.codes
        return settings, arrays

    def __len__(self) -> int:
        return len(self.postings.lengths)

    @cached_property
    def live_mask(self) -> BoolArray:
        return np.ones(len(self), bool) if self.is_live is None else self.is_live

    @cached_property
    def live_count(self) -> int:
        return int(np.count_nonzero(self.live_mask))

    @cached_property
    def cluster_members(self) -> tuple[Int64Array, Int64Array]:
        """The offsets of the clusters, and the documents in order of their clusters."""
        assert self.cluster_ids is not None
        offsets = compute_offsets(np.bincount(self.cluster_ids, minlength=1))
        return offsets, np.argsort(self.cluster_ids, kind="stable")

    def count_documents(self, term: int) -> int:
        """Return the number of live documents that contain `term`."""
        if self.is_live is None:
            return self.postings.document_frequencies.item(term)
        return int(np.count_nonzero(self.is_live[self.postings.get_documents(term)]))

    def find_document(self, id_: str) -> int | None:
        row = self.documents.ids.index.get(id_)
        return row if row is not None and self.live_mask[row] else None

    def get_document(self, row: int) -> Document:
        origin = str(self.origins.vocabulary[self.origins.codes[row]])
        vector = None if self.user_vectors is None else self.user_vectors[row]
        return Document(self.documents.get_text(row), origin, vector)

    def list_documents(self) -> dict[str, Document]:
        rows = np.flatnonzero(self.live_mask).tolist()
        return {str(self.documents.ids[row]): self.get_document(row) for row in rows}

    def delete(self, ids: list[str]) -> Segment:
        """Mark those of `ids` that it has as deleted."""
        if not (rows := [row for row in map(self.find_document, ids) if row is not None]):
            return self
        is_live = self.live_mask.copy()
        is_live[rows] = False
        return replace(self, is_live=is_live)

    def compact(self) -> tuple[Segment, BoolArray]:
        """Erase the deleted documents; also return which terms remain."""
        if (mask := self.is_live) is None:
            return self, np.ones(len(self.terms), bool)
        postings, term_mask = self.postings.select_documents(mask)
        segment = Segment(
            self.documents.select(mask),
            Vocabulary(tuple(compress(self.terms, term_mask.tolist()))),
            postings,
            self.words.select_terms(term_mask),
            self.origins.select(mask),
            None if self.user_vectors is None else self.user_vectors[mask],
            None if self.topic_vectors is None else self.topic_vectors[mask],
            None if self.cluster_ids is None else self.cluster_ids[mask],
        )
        return segment, term_mask
