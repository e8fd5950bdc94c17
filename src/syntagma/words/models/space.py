"""The word space model: word vectors and the co-occurrence counts behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import Annotated

import numpy as np

from syntagma.core.arrays import Float32Array, Int64Array
from syntagma.core.errors import InputError, format_count, quote_value
from syntagma.core.io.files import EncodingOption
from syntagma.core.linalg import normalise_rows
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.progress import print_notice
from syntagma.core.ragged import compute_offsets
from syntagma.core.results import Metrics, ResultTable
from syntagma.core.search.neighbours import CosineIndex
from syntagma.core.symbols import UNKNOWN_CODE, Vocabulary, normalise_symbols
from syntagma.core.validation import TopOption, check_range
from syntagma.model import Exporters, Model, ModelContents
from syntagma.report import Page
from syntagma.words import report
from syntagma.words.algorithms.blocks import Lines
from syntagma.words.algorithms.cooccurrence import Cooccurrences
from syntagma.words.algorithms.counts import CsrArray
from syntagma.words.algorithms.subwords import SubwordEstimator
from syntagma.words.algorithms.terms import (
    restore_words,
    store_words,
)
from syntagma.words.algorithms.word_lookup import WordLookup
from syntagma.words.io import word2vec
from syntagma.words.io.evaluation_sets import EvaluationInput, convert_test_sets, read_exams
from syntagma.words.io.word2vec_reader import parse_vectors
from syntagma.words.metrics.vectors import evaluate_vectors
from syntagma.words.models.queries import (
    BatchResults,
    QueryFileOption,
    Searchable,
    build_result_rows,
)
from syntagma.words.options import IMPORTED, SpaceConfig

VectorsOnlyOption = Annotated[
    bool, "Leave out the counts: smaller, but no --update, merge or --explain."
]

_DEFAULT_CONTEXT_COUNT = 8
# Smooth inverse frequency (Arora et al. 2017): a word of this probability has weight 1/2.
_SIF_PARAMETER = 1e-3


@dataclass(frozen=True, eq=False, repr=False)
class WordSpace(Model, Searchable):
    """Word vectors: `vectors` has a unit row for each of `words`, in descending frequency."""

    config: SpaceConfig
    words: Vocabulary
    vectors: Float32Array
    frequencies: Int64Array
    cooccurrences: Cooccurrences | None

    stored_kind = "words"
    read = staticmethod(read_exams)

    @classmethod
    def from_counts(
        cls, config: SpaceConfig, cooccurrences: Cooccurrences, *, vectors_only: bool
    ) -> WordSpace:
        vectors = config.compute_vectors(cooccurrences)
        words = Vocabulary(cooccurrences.words.symbols[: len(vectors)])
        space = cls(config, words, vectors, cooccurrences.frequencies[: len(words)], cooccurrences)
        return space.vectors_only() if vectors_only else space

    @classmethod
    def from_word2vec(cls, data: bytes, name: str, encoding: str | None) -> WordSpace:
        """Normalise the vectors of a file. Of a repeated word, the first counts."""
        words, vectors = parse_vectors(data, name, encoding)
        rows: dict[str, int] = {}
        for row, word in enumerate(normalise_symbols(words)):
            rows.setdefault(word or "_", row)
        vectors = vectors[list(rows.values())]
        # Scaling first keeps the squares of extreme values finite.
        vectors /= np.abs(vectors).max(axis=1, keepdims=True).clip(1e-37)
        # The files list words by descending frequency, which Zipf's law estimates.
        frequencies = len(rows) // np.arange(1, len(rows) + 1)
        config = SpaceConfig(IMPORTED, vectors.shape[1])
        return cls(config, Vocabulary(tuple(rows)), normalise_rows(vectors), frequencies, None)

    def vectors_only(self) -> WordSpace:
        """Return the same space without its counts."""
        return replace(self, cooccurrences=None)

    def merge(self, *others: Model, vectors_only: VectorsOnlyOption = False) -> WordSpace:
        """Add the counts of other spaces and recompute the vectors.

        Parameters
        ----------
        *others : WordSpace
            Spaces with the same `method`, `window`, `stem` and `language`.
        vectors_only : bool, default=False
            Omit the counts from the result.

        Returns
        -------
        WordSpace
            The space of all the texts, with this space's settings.
        """
        spaces = self._collect_mergeable(others)
        total = reduce(add, (space.require_counts("merged") for space in spaces))
        return WordSpace.from_counts(self.config, total, vectors_only=vectors_only)

    def _get_merge_settings(self) -> dict[str, object]:
        return self.config.get_count_settings()

    def counts(self) -> CsrArray:
        """Return the co-occurrence matrix.

        Returns
        -------
        scipy.sparse.csr_array
            Words by contexts. The rows of `words` come first, then those of the rare words.
        """
        cooccurrences = self.require_counts("read")
        return cooccurrences.counts.to_csr(
            slice(0, len(cooccurrences.words)), cooccurrences.counts.width
        )

    def require_counts(self, action: str) -> Cooccurrences:
        if self.cooccurrences is None:
            raise InputError(f"a model with vectors only has no counts, so it cannot be {action}")
        return self.cooccurrences

    def vector(self, query: str) -> Float32Array:
        """Return the vector of a word or of a sum of words.

        Parameters
        ----------
        query : str
            A word, or a sum such as `king - man + woman`.

        Returns
        -------
        numpy.ndarray
            A unit vector.
        """
        return self._embed_query(query)[0]

    def embed(self, texts: Lines) -> Float32Array:
        """Embed texts as sums of their known words' vectors, weighted by inverse frequency.

        Parameters
        ----------
        texts : iterable of str or of lists of str
            The texts.

        Returns
        -------
        numpy.ndarray
            One unit row per text; zeros for a text without known words.
        """
        from scipy.sparse import csr_array

        if isinstance(texts, str) or hasattr(texts, "columns"):
            raise InputError("give the texts as a list or one column")
        rows, lengths = self._lookup.encode_texts(texts)
        probabilities = self.frequencies / self.frequencies.sum()
        weights = np.where(
            rows == UNKNOWN_CODE, 0, _SIF_PARAMETER / (_SIF_PARAMETER + probabilities[rows])
        )
        csr_parts = (weights.astype(np.float32), rows.clip(0), compute_offsets(lengths))
        return normalise_rows(csr_array(csr_parts, (len(lengths), len(self.words))) @ self.vectors)

    def similarity(self, first: str, second: str) -> float:
        """Compute the cosine similarity of two words or sums.

        Parameters
        ----------
        first : str
            A word or a sum of words.
        second : str
            Another word or sum.

        Returns
        -------
        float
            The cosine, from -1 to 1.
        """
        return float(np.einsum("i,i", self.vector(first), self.vector(second), dtype=np.float64))

    def explain(self, query: str, word: str, *, top: int = _DEFAULT_CONTEXT_COUNT) -> list[str]:
        """List the contexts that a query and a word share.

        Parameters
        ----------
        query : str
            A word or a sum; subtracted words are ignored.
        word : str
            The word to compare it with.
        top : int, default=8
            Maximum number of contexts.

        Returns
        -------
        list of str
            The contexts, in descending order of association.
        """
        check_range("top", top, 1)
        cooccurrences = self.require_counts("explained")
        query_rows, word_rows = self._find_count_rows(query), self._find_count_rows(word)
        if not query_rows or not word_rows:
            return []
        return cooccurrences.find_shared_contexts(query_rows, word_rows[0], top)

    def nearest_rows(
        self,
        query: str | None,
        *,
        top: TopOption = 10,
        queries: QueryFileOption = None,
        explain: Annotated[bool, "Add the contexts that each word shares with the query."] = False,
        encoding: EncodingOption = None,
    ) -> ResultTable:
        def format_contexts(text: str, word: str) -> str:
            return ", ".join(self.explain(text, word))

        details = {"contexts": format_contexts} if explain else {}
        return build_result_rows(self.search_batch, query, queries, encoding, top, details)

    def search_batch(self, queries: Sequence[str], top: int) -> BatchResults:
        results: list[list[tuple[str, float]] | InputError] = []
        resolved = {}
        for index, query in enumerate(queries):
            try:
                resolved[index] = self._embed_query(query)
                results.append([])
            except InputError as error:
                results.append(error)
        vectors = np.array([vector for vector, _ in resolved.values()], np.float32)
        max_excluded = max((len(excluded) for _, excluded in resolved.values()), default=0)
        neighbours = self.neighbours.find_nearest(vectors, top + max_excluded)
        for index, (rows, cosines) in zip(resolved, neighbours, strict=True):
            _, excluded = resolved[index]
            pairs = zip(rows.tolist(), cosines.tolist(), strict=True)
            matches = [(str(self.words[row]), score) for row, score in pairs if row not in excluded]
            results[index] = matches[:top]
        return results

    def evaluate(
        self,
        tests: EvaluationInput,
        *,
        limit: Annotated[int, "Analogies use only this many of the most frequent words."] = 30_000,
    ) -> Metrics:
        """Evaluate on word similarity, analogy or synonym choice test sets.

        Parameters
        ----------
        tests : dict, path-like or iterable
            The result of `read_exams`, a file, or the items of one test set.
        limit : int, default=30000
            Analogies use only this many of the most frequent words.

        Returns
        -------
        dict
            `spearman` or `accuracy`, with `coverage`, `covered` and `items`. With several test
            sets, each key is prefixed by the set's name.
        """
        check_range("limit", limit, 1)
        return evaluate_vectors(
            convert_test_sets(tests), self.vectors, self._lookup.get_word_id, limit
        )

    @cached_property
    def neighbours(self) -> CosineIndex:
        return CosineIndex(self.vectors)

    @cached_property
    def _lookup(self) -> WordLookup:
        return WordLookup(self.words, self.config.make_analyser())

    @cached_property
    def _subword_estimator(self) -> SubwordEstimator:
        return SubwordEstimator(list(map(str, self.words)), self.vectors)

    def _find_count_rows(self, query: str) -> list[int]:
        """Return the count rows of a query's added terms, including rare ones."""
        terms = [term for term, sign in self._lookup.parse_query(query) if sign > 0]
        rows = [self._lookup.row_by_term.get(term) for term in terms]
        if None in rows:
            rare_rows = self.require_counts("used").words.index
            rows = [self._lookup.row_by_term.get(term, rare_rows.get(term)) for term in terms]
        return [row for row in rows if row is not None]

    def _embed_query(self, query: str) -> tuple[Float32Array, set[int]]:
        """Return a query's unit vector and the rows of the words in it."""
        total, query_rows = np.zeros(self.vectors.shape[1], np.float32), set()
        for term, sign in self._lookup.parse_query(query):
            if (row := self._lookup.row_by_term.get(term)) is not None:
                query_rows.add(row)
                total += sign * self.vectors[row]
            elif (estimate := self._subword_estimator.estimate_vector(term)).any():
                print_notice(f"{quote_value(term)} has no vector of its own; using its subwords.")
                total += sign * estimate
            else:
                raise InputError(
                    f"{quote_value(term)} is unknown, and no known word is spelt like it"
                )
        if not total.any():
            message = "has no contexts, or cancels out" if query_rows else "has no words"
            raise InputError(f"the query {quote_value(query)} {message}")
        return normalise_rows(total), query_rows

    def summary(self) -> str:
        dimensions = format_count(self.vectors.shape[1], "dimension")
        words = format_count(len(self.words), "word")
        return f"word space of {words} in {dimensions} ({self.config.method})"

    def describe(self) -> Page:
        return report.build_space_page(
            self.config, self.words, self.vectors, self.frequencies, self.cooccurrences
        )

    def get_exporters(self) -> Exporters:
        return {
            "vec": lambda: word2vec.format_text(self.words, self.vectors),
            "bin": lambda: word2vec.format_binary(self.words, self.vectors),
            "syn": self.serialise,
        }

    def store(self) -> ModelContents:
        settings = self.config.store() | {"words": store_words(self.words)}
        arrays: dict[str, np.ndarray] = {"vectors": self.vectors, "frequencies": self.frequencies}
        if self.cooccurrences:
            rare = self.cooccurrences.words.symbols[len(self.words) :]
            settings |= {"rare_words": store_words(rare), "lines": self.cooccurrences.line_count}
            arrays |= {
                "frequencies": self.cooccurrences.frequencies,
                **self.cooccurrences.counts.store(),
            }
        return settings, arrays

    @classmethod
    def restore(cls, stored: ModelState) -> WordSpace:
        config, words = SpaceConfig.restore(stored), restore_words(stored, "words")
        vectors = stored.get_array(
            "vectors", np.float32, (len(words), None), minimum=-1.01, below=1.01
        )
        check_integrity(vectors.size > 0, "it has no vectors")
        if "rare_words" not in stored.settings:
            frequencies = stored.get_array("frequencies", np.int64, (len(words),), minimum=1)
            return cls(config, words, vectors, frequencies, None)
        cooccurrences = Cooccurrences.restore(stored, config.make_window(), words)
        return cls(config, words, vectors, cooccurrences.frequencies[: len(words)], cooccurrences)
