"""The trained microworld model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError, add_error_context, format_count, quote_value
from syntagma.core.model_state import ModelState
from syntagma.core.results import Metrics, ResultTable, check_test_set_size
from syntagma.model import Model, ModelContents
from syntagma.report import Page
from syntagma.worlds import report
from syntagma.worlds.algorithms.realisation import Language
from syntagma.worlds.algorithms.semantic_parser import SemanticParser
from syntagma.worlds.algorithms.situations import Situations
from syntagma.worlds.algorithms.spaces import Space
from syntagma.worlds.algorithms.translator import (
    Translation,
    TranslationMethod,
    Translations,
    Translator,
)
from syntagma.worlds.algorithms.word_som import WordMaps
from syntagma.worlds.formulas import Formula
from syntagma.worlds.io import serialisation
from syntagma.worlds.io.readers import SentencesLike, convert_to_examples, read_sentences
from syntagma.worlds.metrics import Scores, compute_belief_correlation, split_sentence_blocks
from syntagma.worlds.pair_model import PairWorld
from syntagma.worlds.predictions import BeliefPredictions, Beliefs
from syntagma.worlds.sentences import Example, Roles, Sentence, Words, collect_meanings, split_words

TargetOption = Annotated[str | None, "The grammar to translate into.  [default: the other one]"]
SourceOption = Annotated[
    str | None, "The grammar of the text, or 'situation'.  [default: detected]"
]
MethodOption = Annotated[TranslationMethod, "Exact, or by word maps and role masks as published."]


class _Prefix(NamedTuple):
    """A sentence or a prefix of one."""

    words: Words
    is_complete: bool
    text: str


@dataclass(frozen=True, eq=False, repr=False)
class World(Model):
    """A trained microworld, as `learn` and `syntagma.load` return it.

    Attributes
    ----------
    sentences : sequence of Sentence
        Every reading of every sentence, including those held out.
    events : list of str
        The event names.
    space : Space
        The situation space. ``space.weights`` has each cell's probability.
    """

    sentences: Sequence[Sentence]
    parser: SemanticParser
    roles: Roles
    seed: int

    stored_kind = "world"
    format_version = PairWorld.format_version
    read = staticmethod(read_sentences)

    @property
    def situations(self) -> Situations:
        return self.parser.situations

    @property
    def space(self) -> Space:
        return self.parser.space

    @property
    def events(self) -> list[str]:
        return self.situations.events.names

    def vector(self, formula: str) -> Float64Array:
        """Compute the situation vector of a formula.

        Parameters
        ----------
        formula : str
            A formula over the world's events, such as ``"rain & !wet(ann)"``.

        Returns
        -------
        ndarray
            The formula's value in each cell of the space.
        """
        return self.space.evaluate(self.situations.events.parse(formula))

    def understand(self, sentence: str) -> Float64Array:
        """Predict the situation vector of a sentence.

        Parameters
        ----------
        sentence : str
            The sentence. An unknown word or a contradiction raises `InputError`.

        Returns
        -------
        ndarray
            The parser's output for each cell of the space.
        """
        tokenised = self.parser.validate_examples([Example(sentence)])
        return np.asarray(self.parser.predict_vectors(tokenised)[0])

    def predict(self, sentences: SentencesLike) -> list[Beliefs]:
        """Predict the belief in every event, given each sentence.

        Parameters
        ----------
        sentences : str, iterable or DataFrame
            The sentences, each a string or a list of words.

        Returns
        -------
        list of dict of str to float
            For each sentence, the belief in each event.
        """
        return self.predict_rows(sentences)["beliefs"]

    def unfold(self, sentence: str) -> list[Beliefs]:
        """Predict the beliefs incrementally, after each word of a sentence.

        Parameters
        ----------
        sentence : str
            The sentence.

        Returns
        -------
        list of dict of str to float
            For each word, the belief in each event.
        """
        return self.predict_rows([sentence], word_by_word=True)["beliefs"]

    def predict_rows(
        self,
        sentences: SentencesLike,
        *,
        word_by_word: Annotated[bool, "Give the beliefs after each word."] = False,
    ) -> ResultTable:
        examples = convert_to_examples(sentences, paired=False)
        prefixes = []
        for example, words in zip(examples, self.parser.validate_examples(examples), strict=True):
            if word_by_word:
                tokens = split_words(example.text)
                for length in range(1, len(words)):
                    prefixes.append(_Prefix(words[:length], False, " ".join(tokens[:length])))
            prefixes.append(_Prefix(words, True, example.text))
        beliefs: list[Beliefs] = []
        for block in split_sentence_blocks(len(prefixes), len(self.space)):
            word_sequences, complete_flags, _ = zip(*prefixes[block], strict=True)
            vectors = self.parser.predict_vectors(word_sequences, complete_flags)
            values = self.space.compute_beliefs(vectors).round(9).tolist()
            beliefs += (dict(zip(self.events, row, strict=True)) for row in values)
        return BeliefPredictions(beliefs=beliefs, sentence=[prefix.text for prefix in prefixes])

    def evaluate(self, sentences: SentencesLike | None = None) -> Metrics:
        """Measure comprehension and inference error.

        Parameters
        ----------
        sentences : iterable of (str, str), mapping or DataFrame, optional
            Sentences with their meanings. The default is the world's own sentences, overall and by
            held-out group.

        Returns
        -------
        dict
            ``comprehension``, ``understood``, ``inference_error`` and ``sentences``, repeated with
            a prefix for each group, and ``belief_correlation``. Undefined metrics are omitted.
        """
        metrics = self.score_sentences(sentences).summarise()
        if sentences is None:
            for group, scores in self.score_groups().items():
                metrics |= scores.summarise(re.sub(r"\W+", "_", f"{group}_"))
        return metrics | compute_belief_correlation(self.space, Space.build_exact(self.situations))

    def score_sentences(self, sentences: SentencesLike | None = None) -> Scores:
        """Score each sentence. The world's own sentences need no explicit meaning."""
        if sentences is None:
            return self._own_scores
        examples = convert_to_examples(sentences)
        check_test_set_size(len(examples), "sentences")
        return Scores.compute(self.parser, list(map(self._resolve_meaning, examples)))

    def score_groups(self) -> dict[str, Scores]:
        """Return the scores by training and test group, or nothing if no sentence is held out."""
        group_by_words = {sentence.words: sentence.held_out for sentence in self.sentences}
        groups = np.array([group_by_words[words] for words in self.meanings], object)
        if not (names := sorted(set(groups) - {""})):
            return {}
        masks = {"training": groups == "", "held out": groups != ""}
        masks |= {name: groups == name for name in names if len(names) > 1}
        return {name: self._own_scores.select(rows) for name, rows in masks.items()}

    @cached_property
    def meanings(self) -> dict[Words, Formula]:
        return collect_meanings(self.sentences)

    @cached_property
    def _own_scores(self) -> Scores:
        return Scores.compute(self.parser, list(self.meanings.items()))

    def _resolve_meaning(self, example: Example) -> tuple[Words, Formula]:
        with add_error_context(file=example.file, line=example.line):
            words = self.parser.tokenise(example.text)
        if example.meaning is None and words in self.meanings:
            return words, self.meanings[words]
        meaning = example.parse_meaning(self.situations.events).meaning
        if not self.situations.compute_mask(meaning.get_conjuncts()):
            message = (
                f"{quote_value(example.text)} is contradictory: "
                f"no situation has {quote_value(meaning)}"
            )
            raise InputError(message, file=example.file, line=example.line)
        return words, meaning

    def translate(
        self,
        text: str,
        *,
        to: TargetOption = None,
        from_: SourceOption = None,
        method: MethodOption = "exact",
    ) -> str:
        """Translate a sentence, or express a formula as a sentence.

        Parameters
        ----------
        text : str
            The sentence or formula.
        to : str, optional
            The target grammar; required unless there is only one candidate.
        from_ : str, optional
            The source grammar, or "situation" for a formula. By default it is detected.
        method : {"exact", "maps"}, default="exact"
            Search for an equivalent sentence, or use word maps and role masks.

        Returns
        -------
        str
            The translation.
        """
        return self.translation(text, to=to, from_=from_, method=method).text

    def translation(
        self,
        text: str,
        *,
        to: TargetOption = None,
        from_: SourceOption = None,
        method: MethodOption = "exact",
    ) -> Translation:
        """Translate like `translate`, and also report other readings and ambiguous words.

        Parameters
        ----------
        text : str
            The sentence or formula.
        to : str, optional
            The target grammar; required unless there is only one candidate.
        from_ : str, optional
            The source grammar, or "situation" for a formula. By default it is detected.
        method : {"exact", "maps"}, default="exact"
            Search for an equivalent sentence, or use word maps and role masks.

        Returns
        -------
        Translation
            A named tuple of ``text``, ``alternatives``, ``ambiguous``, ``chosen`` and ``exact``.
        """
        return self.translator.translate(text, from_, to, method)

    def translate_rows(
        self,
        text: str,
        *,
        to: TargetOption = None,
        from_: SourceOption = None,
        method: MethodOption = "exact",
    ) -> ResultTable:
        lines = [line for line in text.splitlines() if line.strip()] or [""]
        return Translations([self.translator.translate(line, from_, to, method) for line in lines])

    @cached_property
    def translator(self) -> Translator:
        languages = {
            name: Language(
                [sentence for sentence in self.sentences if sentence.language == name],
                self.situations,
            )
            for name in dict.fromkeys(
                sentence.language for sentence in self.sentences if sentence.language
            )
        }
        word_maps = WordMaps(languages, self.situations, self.roles, self.seed)
        return Translator(languages, self.parser, word_maps)

    def summary(self) -> str:
        noun = "sampled situation" if self.situations.sampled else "situation"
        situations = format_count(len(self.situations), noun)
        sizes = f"{format_count(len(self.events), 'event')}, {situations}"
        methods = f"{self.space.kind} space, {self.parser.method} reader"
        return f"world of {sizes} and {format_count(len(self.meanings), 'sentence')} ({methods})"

    def describe(
        self, *, sentence: Annotated[str | None, "The sentence to follow word by word."] = None
    ) -> Page:
        """Build the report, which follows the beliefs through a sentence.

        Parameters
        ----------
        sentence : str, optional
            The sentence to follow. By default, the training sentence that states the most.

        Returns
        -------
        Page
            The report; its `save` method writes it as HTML.
        """
        return report.build_page(self._build_report_data(sentence))

    def _build_report_data(self, sentence: str | None) -> report.ReportData:
        scores = {}
        if self.sentences:
            longest = max(self.sentences, key=lambda reading: len(reading.meaning.get_conjuncts()))
            sentence = sentence or longest.text
            scores = self.score_groups() or {"training": self.score_sentences()}
        return report.ReportData(
            parser=self.parser,
            translator=self.translator,
            sentence_count=len(self.meanings),
            scores=scores,
            sentence=sentence if self.sentences else None,
            unfold=self.unfold,
            seed=self.seed,
        )

    def store(self) -> ModelContents:
        return serialisation.store_world(self.sentences, self.parser, self.roles, self.seed)

    @classmethod
    def restore(cls, stored: ModelState) -> World | PairWorld:
        if "languages" in stored.settings:
            return PairWorld.restore(stored)
        return cls(*serialisation.restore_world(stored))
