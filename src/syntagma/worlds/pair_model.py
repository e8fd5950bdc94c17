"""A world that was learned from sentence-vector pairs."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from syntagma.core.arrays import Float64Array
from syntagma.core.errors import (
    InputError,
    add_error_context,
    format_count,
    format_values,
    quote_value,
)
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.tables import Table
from syntagma.core.linalg import limit_blas_threads
from syntagma.core.model_state import ModelState
from syntagma.core.progress import Progress
from syntagma.core.results import Metrics, ResultTable
from syntagma.core.validation import check_instance
from syntagma.maps.algorithms.scaling import Scaling
from syntagma.model import Model, ModelContents
from syntagma.report import Page
from syntagma.worlds import pair_metrics, pair_report
from syntagma.worlds.algorithms.vector_language import VectorLanguage
from syntagma.worlds.io import pair_serialisation, pairs
from syntagma.worlds.io.readers import (
    FrameLike,
    SentencesLike,
    convert_to_examples,
    read_sentence_tables,
)
from syntagma.worlds.predictions import BeliefPredictions, Beliefs
from syntagma.worlds.sentences import Example

TargetOption = Annotated[str | None, "The language to produce.  [default: the only other one]"]
SourceOption = Annotated[str | None, "The language of the sentences.  [default: detected]"]
type TableLike = FrameLike | Mapping[str, Any] | Sequence[Mapping[str, Any]]

# A query is clipped to this many times the training range, so that float32 cannot overflow.
_MAX_SCALED_VALUE = 1e3


@dataclass(frozen=True, eq=False, repr=False)
class PairWorld(Model):
    """A world learned from sentence-vector pairs, as `learn` and `syntagma.load` return it.

    Attributes
    ----------
    columns : list of str
        The names of the dimensions of a situation vector.
    languages : dict
        The languages, by name.
    """

    columns: list[str]
    # Maps each column to the range from 0 to 1, in which the languages work.
    scaling: Scaling
    languages: dict[str, VectorLanguage]

    stored_kind = "world"
    format_version = 2
    read = staticmethod(read_sentence_tables)

    def predict(
        self, sentences: SentencesLike | Sequence[Table], *, from_: SourceOption = None
    ) -> list[Beliefs]:
        """Predict the situation vector of each sentence.

        Parameters
        ----------
        sentences : str, iterable or DataFrame
            The sentences, each a string or a list of words. An unknown word raises `InputError`.
        from_ : str, optional
            Their language. By default it is detected for each sentence.

        Returns
        -------
        list of dict of str to float
            For each sentence, the value of each column.
        """
        return self.predict_rows(sentences, from_=from_)["beliefs"]

    def predict_rows(
        self, sentences: SentencesLike | Sequence[Table], *, from_: SourceOption = None
    ) -> ResultTable:
        tables = _get_tables(sentences)
        if tables is None and hasattr(sentences, "columns"):
            tables = [pairs.convert_to_table(sentences, "the sentences")]
        if tables is None:
            examples = convert_to_examples(sentences, paired=False)
            languages = self._resolve_languages(examples, [from_] * len(examples))
        else:
            examples, languages = self._extract_examples(tables, from_)
        vectors = self.scaling.invert(self._read_examples(examples, languages))
        return BeliefPredictions(
            beliefs=[dict(zip(self.columns, row, strict=True)) for row in vectors.tolist()],
            sentence=[example.text for example in examples],
        )

    def produce(
        self,
        situations: TableLike | ArrayLike | FilePath,
        *,
        to: TargetOption = None,
        encoding: EncodingOption = None,
    ) -> list[str]:
        """Produce a sentence for each situation.

        Parameters
        ----------
        situations : DataFrame, mapping, list of dict, array-like or path
            The vectors. Named columns are matched by name, and others by position.
        to : str, optional
            The language; required if there are several.
        encoding : str, optional
            The text encoding of a file, such as `cp1252`. By default, it is detected.

        Returns
        -------
        list of str
            The sentences.
        """
        target = self._resolve_target(to, None)
        vectors = self.scaling.apply(pairs.convert_to_vectors(situations, self.columns, encoding))
        return self._produce_sentences(vectors, [target] * len(vectors))

    def translate(self, text: str, *, to: TargetOption = None, from_: SourceOption = None) -> str:
        """Read a sentence, and express its situation in another language.

        Parameters
        ----------
        text : str
            The sentence.
        to : str, optional
            The target language; required if there are more than two.
        from_ : str, optional
            The source language. By default it is detected.

        Returns
        -------
        str
            The translation or, if there is only one language, a paraphrase.
        """
        check_instance("text", text, str, "a string")
        return self._translate_lines([text], to, from_)[0]

    def translate_rows(
        self,
        text: str | None = None,
        *,
        situations: Annotated[
            os.PathLike[str] | None, "A table of vectors to express, in place of TEXT."
        ] = None,
        to: TargetOption = None,
        from_: SourceOption = None,
        encoding: EncodingOption = None,
    ) -> ResultTable:
        if situations is not None and text is None and from_ is None:
            return ResultTable(text=self.produce(situations, to=to, encoding=encoding))
        if situations is not None or text is None:
            raise InputError("give either a text, with any `from_`, or `situations`")
        lines = [line for line in text.splitlines() if line.strip()] or [""]
        return ResultTable(text=self._translate_lines(lines, to, from_))

    def evaluate(self, data: TableLike | Sequence[Table], *, from_: SourceOption = None) -> Metrics:
        """Measure reading and production, as means over the situations.

        Parameters
        ----------
        data : DataFrame, mapping, list of dict, or the result of `PairWorld.read`
            Sentences with their vectors.
        from_ : str, optional
            Their language. By default it is that of a column ``language``, or is detected.

        Returns
        -------
        dict
            ``identification``, ``mean_absolute_error``, ``exact_production``, ``similarity``,
            ``situations`` and ``sentences``.
        """
        tables = _get_tables(data) or [pairs.convert_to_table(data, "the pairs")]
        expected = np.vstack([pairs.extract_vectors(table, self.columns) for table in tables])
        examples, languages = self._extract_examples(tables, from_)
        return pair_metrics.evaluate_pairs(
            pairs.Pairs(examples, languages, self.scaling.apply(expected)),
            self._read_examples(examples, languages),
            self.languages,
            self._produce_sentences,
            self.scaling,
        )

    def _extract_examples(
        self, tables: Sequence[Table], source: str | None
    ) -> tuple[list[Example], list[str]]:
        examples, names = list[Example](), list[str | None]()
        for table in tables:
            examples += pairs.extract_examples(table)
            is_named = source is None and len(self.languages) > 1
            own_names = pairs.extract_languages(table) if is_named else None
            names += own_names or [source] * len(table.line_numbers)
        return examples, self._resolve_languages(examples, names)

    def _resolve_languages(
        self, examples: Sequence[Example], names: Iterable[str | None], excluded: str | None = None
    ) -> list[str]:
        """Validate `names`, and detect the missing ones. `excluded` loses a tie."""
        languages = []
        for example, name in zip(examples, names, strict=True):
            with add_error_context(file=example.file, line=example.line):
                languages.append(
                    self._find_language(name)
                    if name
                    else self._detect_language(example.text, excluded)
                )
        return languages

    def _detect_language(self, text: str, excluded: str | None) -> str:
        if len(self.languages) == 1:
            return next(iter(self.languages))
        return max(
            self.languages,
            key=lambda name: (self.languages[name].compute_coverage(text), name != excluded),
        )

    def _find_language(self, name: str) -> str:
        if name.casefold() not in self.languages:
            message = f"there is no language {quote_value(name)}"
            raise InputError(f"{message}; this world has {format_values(self.languages)}")
        return name.casefold()

    def _resolve_target(self, to: str | None, source: str | None) -> str:
        if to:
            return self._find_language(to)
        candidates = [name for name in self.languages if name != source] or list(self.languages)
        if len(candidates) > 1:
            raise InputError(f"`to` must name a language: {format_values(candidates)}")
        return candidates[0]

    def _read_examples(self, examples: Sequence[Example], names: Sequence[str]) -> Float64Array:
        vectors = np.empty((len(examples), len(self.columns)))
        for name in dict.fromkeys(names):
            language, sentences = self.languages[name], []
            rows = [row for row, other in enumerate(names) if other == name]
            for row in rows:
                with add_error_context(file=examples[row].file, line=examples[row].line):
                    sentences.append(language.corpus.encode(examples[row].text))
            vectors[rows] = language.predict(sentences)
        return vectors

    def _produce_sentences(self, vectors: Float64Array, names: Sequence[str]) -> list[str]:
        sentences = []
        vectors = vectors.clip(-_MAX_SCALED_VALUE, _MAX_SCALED_VALUE)
        with limit_blas_threads(), Progress("Producing sentences", len(vectors)) as progress:
            for vector, name in zip(vectors, names, strict=True):
                sentences.append(self.languages[name].produce(vector))
                progress.advance()
        return sentences

    def _translate_lines(self, lines: list[str], to: str | None, source: str | None) -> list[str]:
        examples = list(map(Example, lines))
        sources = self._resolve_languages(examples, [source] * len(lines), to and to.casefold())
        targets = [self._resolve_target(to, name) for name in sources]
        return self._produce_sentences(self._read_examples(examples, sources), targets)

    def summary(self) -> str:
        languages = "; ".join(
            f"{name}: {format_count(len(language.corpus.texts), 'sentence')} "
            f"of {format_count(len(language.corpus.vectors), 'situation')}"
            for name, language in self.languages.items()
        )
        return f"world of {format_count(len(self.columns), 'column')}, from pairs ({languages})"

    def describe(self) -> Page:
        return pair_report.build_page(self.columns, self.scaling, self.languages)

    def store(self) -> ModelContents:
        return pair_serialisation.store_pair_world(self.columns, self.scaling, self.languages)

    @classmethod
    def restore(cls, stored: ModelState) -> PairWorld:
        return cls(*pair_serialisation.restore_pair_world(stored))


def _get_tables(data: object) -> list[Table] | None:
    """Return `data` if it is the result of `PairWorld.read`."""
    return data if isinstance(data, list) and data and isinstance(data[0], Table) else None
