"""The search index model: stored documents, an inverted index and a ranker."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, Any, Literal

from syntagma.core.arrays import Float32Array
from syntagma.core.errors import InputError, format_count, format_values, quote_value
from syntagma.core.io.files import EncodingOption
from syntagma.core.linalg import limit_blas_threads
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import map_blocks, split_range
from syntagma.core.results import Metrics, ResultTable
from syntagma.core.symbols import normalise_symbol
from syntagma.core.validation import TopOption, check_choice, check_instance
from syntagma.model import Model, ModelContents
from syntagma.report import Page
from syntagma.words import report
from syntagma.words.io.document_sources import Documents
from syntagma.words.io.documents import Texts, convert_texts, read_queries
from syntagma.words.io.embeddings import Embeddings, convert_embeddings
from syntagma.words.io.judgements import Judgements, convert_judgements, read_judgements
from syntagma.words.io.trec_run import TrecRun
from syntagma.words.metrics.retrieval import RANKING_DEPTH, evaluate_rankings, rank_matches
from syntagma.words.models.dictionary import Dictionary
from syntagma.words.models.queries import (
    BatchResults,
    BatchSearch,
    Matches,
    QueryFileOption,
    load_queries,
    search_queries,
    tabulate_results,
)
from syntagma.words.search.changes import Changes
from syntagma.words.search.document_store import extract_snippet
from syntagma.words.search.engine import Engine, Settings
from syntagma.words.search.query_resolution import QueryResolver
from syntagma.words.search.segment import Document

RunFormat = Literal["tsv", "trec"]
DictionaryOption = Annotated[Dictionary | None, "A dictionary to translate queries through."]
QueryVectorsOption = Annotated[
    os.PathLike[str] | Embeddings | None,
    "Your own query vectors: .npy rows in order, or word2vec rows by id.",
]

_QUERIES_PER_BLOCK = 32


@dataclass(frozen=True, eq=False, repr=False)
class Index(Model):
    """A full-text search index, which stores its documents."""

    engine: Engine
    # The patterns of the files that updates from a directory skip.
    exclude: tuple[str, ...] = ()
    dictionary: Dictionary | None = None
    # What the update that made this index changed. It is not stored.
    change_summary: str = ""

    stored_kind = "index"
    format_version = 2
    read = staticmethod(read_judgements)

    @classmethod
    def build(cls, texts: Texts, vectors: Embeddings | None, settings: Settings) -> Index:
        engine = Engine.build(_convert_documents(texts, convert_texts(texts), vectors), settings)
        return cls(engine, texts.exclude if isinstance(texts, Documents) else ())

    def apply_changes(
        self, texts: Texts, ids: object, vectors: Embeddings | None, settings: Settings
    ) -> Index:
        """Remove `ids`, add or replace `texts`, and remove files that their directories lack."""
        engine, length = self.engine, self.engine.vector_length
        removed, exclude, numbered_ids = self._find_ids(ids), self.exclude, set[str]()
        if vectors is not None and length is None:
            raise InputError("the index has no `vectors`; build it again with them")
        if isinstance(texts, Documents):
            origins = engine.collection.list_origins()
            texts = texts.follow(origins, self.exclude)
            exclude, numbered_ids = texts.exclude or exclude, texts.numbered_ids
            for source in (source for source in texts.sources if source.is_directory):
                followed_ids = origins.get(source.moved_from or source.origin, ())
                removed.update(id_ for id_ in followed_ids if id_ not in texts)
            if moves := {s.moved_from: s.origin for s in texts.sources if s.moved_from}:
                engine = replace(engine, collection=engine.collection.rename_origins(moves))
        by_id = convert_texts(texts, self._compute_next_number)
        documents = _convert_documents(texts, by_id, vectors, length)
        changes = Changes.compute(engine.collection, documents, removed, numbered_ids)
        if length and vectors is None and changes.documents:
            raise InputError(f"`vectors` are needed for {format_values(changes.documents, 3)}")
        engine = engine.update(changes.documents, changes.removed, settings)
        return Index(engine, exclude, change_summary=str(changes))

    def _find_ids(self, ids: object) -> set[str]:
        id_list = [ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else ids
        names = list(map(normalise_symbol, id_list))
        for name in names:
            if self.engine.collection.find_document(name) is None:
                message = f"{quote_value(name)} cannot be removed: the index has no such document"
                raise InputError(message)
        return set(names)

    def _compute_next_number(self) -> int:
        collection = self.engine.collection
        return max(collection.live_count, *(s.documents.next_number for s in collection.segments))

    @property
    def _current_settings(self) -> Settings:
        """The settings of an update, which analyses the text of a version 1 index again."""
        settings = self.engine.settings
        return replace(settings, analyser=replace(settings.analyser, extended=True))

    def add(self, documents: Texts, *, vectors: Embeddings | None = None) -> Index:
        """Add documents, or replace those with the same ids.

        Parameters
        ----------
        documents : mapping or iterable
            Texts by id, (id, text) pairs, or texts, which get unused numbers as ids.
        vectors : array-like, mapping or path-like, optional
            Their embeddings, if the index has any.

        Returns
        -------
        Index
            A new index, which shares what is unchanged with this one.
        """
        return self.apply_changes(documents, (), vectors, self._current_settings)

    def remove(self, ids: str | int | Iterable[object]) -> Index:
        """Remove documents.

        Parameters
        ----------
        ids : str, int or iterable
            The id of one document, or several ids.

        Returns
        -------
        Index
            A new index, which shares what is unchanged with this one.
        """
        return self.apply_changes({}, ids, None, self._current_settings)

    def merge(self, *others: Model) -> Index:
        """Build an index of the documents of this one and others.

        Parameters
        ----------
        *others : Index
            Indexes whose document ids are all distinct.

        Returns
        -------
        Index
            A new index with this index's settings.
        """
        documents: dict[str, Document] = {}
        for index in self._collect_mergeable(others):
            added = index.engine.collection.list_documents()
            if repeated := [id_ for id_ in added if id_ in documents]:
                raise InputError(f"the index already has {format_values(repeated, 3)}")
            documents |= added
        return Index(Engine.build(documents, self._current_settings), self.exclude)

    def _get_merge_settings(self) -> Mapping[str, object]:
        return {"the length of `vectors`": self.engine.vector_length}

    def get_texts(self) -> dict[str, str]:
        """Return the text of each document, by id."""
        return {id_: item.text for id_, item in self.engine.collection.list_documents().items()}

    def through(self, dictionary: Dictionary | None) -> Index:
        """Set up cross-language search.

        Parameters
        ----------
        dictionary : Dictionary or None
            Translates each query into the language of the documents.

        Returns
        -------
        Index
            The same index, for queries in the dictionary's other language.
        """
        check_instance("dictionary", dictionary, Dictionary, "a dictionary")
        return replace(self, dictionary=dictionary) if dictionary else self

    def snippet(self, query: str, document: object) -> str:
        """Extract the passage of a document that best matches a query.

        Parameters
        ----------
        query : str
            The query.
        document : str or int
            The id of the document.

        Returns
        -------
        str
            Up to 300 characters, with an ellipsis where text is omitted.
        """
        if (stored := self.engine.collection.find_document(normalise_symbol(document))) is None:
            raise InputError(f"the index has no document {quote_value(document)}")
        terms = self._resolver.resolve(query, with_filter=False).weights
        return extract_snippet(stored.text, terms, self.engine.settings.analyser)

    def nearest(
        self, query: str | Iterable[str], *, top: int = 10, query_vectors: Embeddings | None = None
    ) -> Any:
        """Find the best-matching documents.

        Parameters
        ----------
        query : str or iterable of str
            One query or several, of words, "phrases", prefixes* and -exclusions. A single query
            without a known word raises `InputError`; among several, it gets an empty list.
        top : int, default=10
            Maximum number of matches per query.
        query_vectors : array-like or path-like, optional
            An embedding of each query, if the index has those of its documents.

        Returns
        -------
        list of (str, float), or a list of such lists
            Ids and scores in descending order of score; one list per query if there are several.
        """
        texts = [query] if isinstance(query, str) else list(query)
        search = self._bind_vectors(query_vectors, texts)
        return search_queries(search, query if isinstance(query, str) else texts, top)

    def nearest_rows(
        self,
        query: str | None,
        *,
        top: TopOption = 10,
        queries: QueryFileOption = None,
        query_vectors: QueryVectorsOption = None,
        format: Annotated[RunFormat, "With --queries, trec prints a run for trec_eval."] = "tsv",
        dictionary: DictionaryOption = None,
        encoding: EncodingOption = None,
    ) -> ResultTable:
        check_choice("format", format, RunFormat)
        if format == "trec" and not queries:
            raise InputError("a TREC run needs `queries`, which have ids")
        index, texts = self.through(dictionary), load_queries(query, queries, encoding)
        search = index._bind_vectors(query_vectors, list(texts))
        details = {} if queries else {"snippet": index.snippet}
        rows = tabulate_results(search, texts, top, details, is_batch=bool(queries))
        return TrecRun(**rows) if format == "trec" else rows

    def _bind_vectors(self, vectors: Embeddings | None, ids: list[str]) -> BatchSearch:
        if vectors is None:
            return self._search_batch
        if (length := self.engine.vector_length) is None:
            raise InputError("`query_vectors` needs an index that was built with `vectors`")
        rows = convert_embeddings(vectors, ids, "query_vectors", length)
        return partial(self._search_batch, vectors=rows)

    def _search_batch(
        self, queries: Sequence[str], top: int, vectors: Float32Array | None = None
    ) -> BatchResults:
        def search(position: int) -> Matches | InputError:
            query = self._resolver.resolve(text := queries[position])
            if not query.weights and vectors is None:
                message = f"no word of {quote_value(text)} is in the index, stop words aside"
                return InputError(message)
            hits = self.engine.search(query, top, None if vectors is None else vectors[position])
            ids = self.engine.collection.get_ids(hits.documents.tolist())
            return list(zip(ids, hits.scores.tolist(), strict=True))

        def search_block(block: slice) -> list[Matches | InputError]:
            return list(map(search, range(block.start, block.stop)))

        # Setting the limit takes longer than a BM25 query.
        uses_blas = self.engine.settings.method != "bm25" or vectors is not None
        with limit_blas_threads() if uses_blas else nullcontext():
            if len(queries) == 1:
                return [search(0)]
            blocks = map_blocks(search_block, split_range(len(queries), _QUERIES_PER_BLOCK))
            return [matches for block in blocks for matches in block]

    def evaluate(
        self,
        judgements: Judgements,
        *,
        queries: Annotated[os.PathLike[str] | Texts, "The queries, as id<TAB>text lines."],
        query_vectors: QueryVectorsOption = None,
        dictionary: DictionaryOption = None,
        encoding: EncodingOption = None,
    ) -> Metrics:
        """Measure retrieval quality over the judged queries, as `trec_eval -c` does.

        Parameters
        ----------
        judgements : mapping, iterable or path-like
            The result of `read_judgements`, a file, its rows, or each query's relevant ids.
        queries : mapping, iterable or path-like
            The query texts by id, or a file of them.
        query_vectors : array-like, mapping or path-like, optional
            An embedding of each query, in order or by id.
        dictionary : Dictionary, optional
            Translates the queries.
        encoding : str, optional
            The text encoding, such as `cp1252`. By default, it is detected.

        Returns
        -------
        dict
            `map`, `ndcg@10`, and the counts `queries` and `unjudged`.
        """
        texts = (
            read_queries(queries, encoding=encoding)
            if isinstance(queries, str | os.PathLike)
            else convert_texts(queries)
        )
        relevant = {
            query: {id_: grade for id_, grade in grades.items() if grade > 0}
            for query, grades in convert_judgements(judgements, encoding).items()
        }
        judged = [query for query in texts if query in relevant]
        if not any(relevant[query] for query in judged):
            raise InputError(
                f"no query has a relevant document; their ids are {format_values(texts, 3)}"
            )
        collection = self.engine.collection
        if not any(collection.find_document(id_) for query in judged for id_ in relevant[query]):
            ids = format_values(collection.segments[0].documents.ids, 3)
            raise InputError(f"no relevant document is in the index, whose ids are {ids}")
        if query_vectors is not None:
            rows = convert_embeddings(query_vectors, list(texts), "query_vectors")
            query_vectors = rows[[query in relevant for query in texts]]
        results = self.through(dictionary).nearest(
            [texts[query] for query in judged], top=RANKING_DEPTH, query_vectors=query_vectors
        )
        rankings = map(rank_matches, results)
        metrics = evaluate_rankings(rankings, [relevant[query] for query in judged])
        return metrics | {"queries": len(judged), "unjudged": len(texts) - len(judged)}

    @cached_property
    def _resolver(self) -> QueryResolver:
        collection, analyser = self.engine.collection, self.engine.settings.analyser
        if self.dictionary is None:
            return QueryResolver(collection, analyser)

        def compute_coverage(words: list[str]) -> float:
            counts = map(collection.count_documents, analyser.normalise_tokens(words))
            return sum(map(bool, counts)) / len(words)

        translate = self.dictionary.select_target(compute_coverage).translate_query
        return QueryResolver(collection, analyser, translate)

    def summary(self) -> str:
        documents = format_count(self.engine.collection.live_count, "document")
        terms = format_count(self.engine.collection.count_terms(), "term")
        changes = f"; {self.change_summary}" if self.change_summary else ""
        return f"index of {documents} and {terms} ({self.engine.settings.method}){changes}"

    def describe(self) -> Page:
        return report.build_index_page(self.engine)

    def store(self) -> ModelContents:
        settings, arrays = self.engine.store()
        return settings | {"exclude": list(self.exclude)}, arrays

    @classmethod
    def restore(cls, stored: ModelState) -> Index:
        exclude = stored.get_setting("exclude", list) if stored.version > 1 else []
        check_integrity(all(isinstance(item, str) for item in exclude), "'exclude' is malformed")
        return cls(Engine.restore(stored), tuple(exclude))


def _convert_documents(
    source: Texts, texts: dict[str, str], vectors: Embeddings | None, length: int | None = None
) -> dict[str, Document]:
    """Join each text with the origin that `source` has for it, and with its vector."""
    origins = source.origins if isinstance(source, Documents) else {}
    rows: Any = [None] * len(texts)
    if vectors is not None and texts:
        rows = convert_embeddings(vectors, list(texts), "vectors", length)
    return {
        id_: Document(text, origins.get(id_, ""), row)
        for (id_, text), row in zip(texts.items(), rows, strict=True)
    }
