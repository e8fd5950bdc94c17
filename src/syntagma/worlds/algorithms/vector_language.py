"""A language learned from sentence-vector pairs: a reader, and a producer that it reranks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.core.errors import InputError, quote_value
from syntagma.worlds.algorithms import producer
from syntagma.worlds.algorithms.producer import Producer, Successors
from syntagma.worlds.algorithms.vector_reader import Codes, VectorReader
from syntagma.worlds.events import format_suggestion
from syntagma.worlds.sentences import split_words, tokenise_sentence

MAX_VOCABULARY = 2000

# Reranking subtracts this multiple of the squared distance, in units of the total variance.
_DISTANCE_WEIGHT = 300
# The distance of a new sentence includes the reader's error. This is added for a training sentence,
# whose vector is exact, so that the two compete evenly.
_EXPECTED_READER_ERROR = 0.008


@dataclass(frozen=True, eq=False)
class Corpus:
    """`texts[i]` describes `vectors[situations[i]]`. The vectors are distinct, from 0 to 1."""

    texts: Sequence[str]
    situations: Int64Array
    vectors: Float64Array

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each token's spelling, in the order of the codes. A non-initial spelling is preferred."""
        sentences = list(map(split_words, self.texts))
        words = [word for words in sentences for word in words[:1]]
        words += [word for words in sentences for word in words[1:]]
        return dict(sorted({word.casefold(): word for word in words}.items()))

    @cached_property
    def codes(self) -> dict[str, int]:
        return {token: code for code, token in enumerate(self.spellings)}

    @cached_property
    def sentences(self) -> list[Codes]:
        return list(map(self.encode, self.texts))

    @cached_property
    def rows_by_sentence(self) -> dict[Codes, list[int]]:
        rows: dict[Codes, list[int]] = {}
        for row, sentence in enumerate(self.sentences):
            rows.setdefault(sentence, []).append(row)
        return rows

    def encode(self, text: str) -> Codes:
        tokens = tokenise_sentence(text)
        if unknown := [token for token in tokens if token not in self.codes]:
            hint = format_suggestion(unknown[0], list(self.codes))
            raise InputError(f"the word {quote_value(unknown[0])} is unknown{hint}")
        return tuple(self.codes[token] for token in tokens)

    def decode(self, sentence: Codes) -> str:
        if rows := self.rows_by_sentence.get(sentence):
            return self.texts[rows[0]]
        spellings = list(self.spellings.values())
        return " ".join(spellings[code] for code in sentence)

    def standardise(self, vectors: Float64Array) -> Float64Array:
        """Centre `vectors`, and divide them by one deviation for all columns."""
        centre, deviation = self._moments
        return (vectors - centre) / deviation

    @cached_property
    def _moments(self) -> tuple[Float64Array, float]:
        return self.vectors.mean(axis=0), float(np.sqrt(self.vectors.var(axis=0).mean())) or 1


@dataclass(frozen=True, eq=False)
class VectorLanguage:
    corpus: Corpus
    reader: VectorReader
    producer: Producer
    # Production uses only the n-grams of the corpus with this many words of context.
    context_length: int

    @classmethod
    def learn(
        cls, corpus: Corpus, *, units: int | None, epochs: int | None, rng: np.random.Generator
    ) -> VectorLanguage:
        if len(corpus.codes) > MAX_VOCABULARY:
            message = f"a language may have {MAX_VOCABULARY:,} distinct words"
            raise InputError(f"{message}, not {len(corpus.codes):,}")
        sentences, situations, vectors = corpus.sentences, corpus.situations, corpus.vectors
        return cls(
            corpus,
            VectorReader.train(sentences, situations, vectors, units=units, epochs=epochs, rng=rng),
            Producer.train(sentences, situations, corpus.standardise(vectors), rng),
            producer.select_context_length(sentences, situations),
        )

    def predict(self, sentences: Sequence[Codes]) -> Float64Array:
        """Return each sentence's vector. That of a training sentence is the mean of its rows."""
        corpus, vectors = self.corpus, self.reader.predict(sentences)
        for vector, sentence in zip(vectors, sentences, strict=True):
            if rows := corpus.rows_by_sentence.get(sentence):
                vector[:] = corpus.vectors[corpus.situations[rows]].mean(axis=0)
        return vectors

    def produce(self, vector: Float64Array) -> str:
        """Return the candidate sentence that is both probable and read as close to `vector`."""
        corpus = self.corpus
        query = corpus.standardise(vector)
        log_probabilities = self.producer.search(query, self._successors)
        # The search can miss a training situation, so the nearest one always has a candidate.
        situation_distances = np.square(corpus.vectors - vector).sum(axis=1)
        rows = np.flatnonzero(corpus.situations == situation_distances.argmin()).tolist()
        known = [corpus.sentences[row] for row in rows]
        floor = min(log_probabilities.values(), default=0)
        nearest = max(known, key=lambda sentence: log_probabilities.get(sentence, -np.inf))
        log_probabilities.setdefault(nearest, floor)
        if np.allclose(corpus.vectors[situation_distances.argmin()], vector, rtol=0, atol=1e-5):
            return corpus.decode(nearest)
        candidates = list(log_probabilities)
        distances = np.square(corpus.standardise(self.predict(candidates)) - query).mean(axis=1)
        is_known = np.array([sentence in corpus.rows_by_sentence for sentence in candidates])
        distances += _EXPECTED_READER_ERROR * is_known
        scores = np.array(list(log_probabilities.values())) - _DISTANCE_WEIGHT * distances
        return corpus.decode(candidates[scores.argmax()])

    def compute_coverage(self, text: str) -> tuple[int, int]:
        """Count the words of `text` that are known and, if all are, its known n-grams."""
        tokens = tokenise_sentence(text)
        known_count = sum(token in self.corpus.codes for token in tokens)
        if known_count < len(tokens):
            return known_count, 0
        ngrams = producer.iterate_ngrams(self.corpus.encode(text), self.context_length)
        return known_count, sum(
            ngram[-1] in self._successors.get(ngram[:-1], ()) for ngram in ngrams
        )

    @cached_property
    def _successors(self) -> Successors:
        return producer.collect_successors(self.corpus.sentences, self.context_length)
