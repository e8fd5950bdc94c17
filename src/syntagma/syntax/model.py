"""`SyntaxModel`: a text splitter followed by a tagger, a parser and a chunker."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any

import numpy as np

from syntagma.core.broadcast import map_with_broadcast
from syntagma.core.errors import InputError, format_count
from syntagma.core.model_state import ModelState
from syntagma.core.parallel import ExecutorOption, map_blocks
from syntagma.core.progress import Progress
from syntagma.core.ragged import partition_by_size
from syntagma.core.results import Metrics, Printable, ResultTable, check_test_set_size
from syntagma.core.symbols import Categorical
from syntagma.core.validation import check_not_a_path, check_unused
from syntagma.model import Model, ModelContents
from syntagma.report import Page
from syntagma.report.page import Cell
from syntagma.syntax import report
from syntagma.syntax.algorithms import graph_convolution
from syntagma.syntax.algorithms.morphology import select_field
from syntagma.syntax.algorithms.splitter import Splitter
from syntagma.syntax.algorithms.token_features import NONE, TokenFeatures
from syntagma.syntax.attribution import explain_predictions
from syntagma.syntax.corpus_summary import CorpusSummary
from syntagma.syntax.io import readers
from syntagma.syntax.io.readers import SyntaxInput
from syntagma.syntax.metrics import compare_sentences, compare_tokenisations
from syntagma.syntax.pipeline import Analysis, Pipeline, to_coarse_tags
from syntagma.syntax.sentences import BLANK, Sentences, Text
from syntagma.syntax.shards import TextShard, cut_text, join_blocks, join_text_shards
from syntagma.syntax.surface_tokens import SurfaceTokens
from syntagma.trees import Forest, as_forest
from syntagma.trees.io.conllu import Column

# Much of the work is done once for each distinct word of a block, so large blocks are faster.
_BLOCK_WORDS, _BLOCK_BYTES = 48_000, 48 << 20
_SHARD_CHARACTERS_PER_BLOCK_WORD = 4
_STAGE_TITLES = {
    "tagger": "tagger",
    "parser": "parser",
    "chunker": "chunker",
    "convolution": "spectral chunker",
    "sak": "Sak's clustering",
}


@dataclass(frozen=True, repr=False, eq=False)
class SyntaxModel(Model):
    """A trained text splitter, tagger, dependency parser and chunker.

    Its methods take running text, a list of sentences as text or as lists of words, or the result
    of `read`.
    """

    splitter: Splitter
    pipeline: Pipeline
    corpus_summary: CorpusSummary

    stored_kind = "syntax"
    format_version = 2
    read = staticmethod(readers.read)

    def predict(self, data: SyntaxInput, *, executor: ExecutorOption = None) -> Sentences:
        """Predict the lemmas, tags, features, trees and chunks that the model was trained on.

        Parameters
        ----------
        data : str, list or Sentences
            The text or sentences to annotate.
        executor : concurrent.futures.Executor, optional
            Runs the shards, in place of local threads. The result is the same.

        Returns
        -------
        Sentences
            The input with the predicted columns replaced, and all others unchanged.
        """
        data = _convert_input(data)
        if isinstance(data, Sentences):
            blocks = self._cut_sentences(data)
            return join_blocks(data, _map_shards(self._annotate_block, blocks, executor))
        return join_text_shards(_map_shards(self._annotate_text, self._cut_text(data), executor))

    def predict_rows(
        self,
        data: SyntaxInput,
        *,
        phrases: Annotated[bool, "List the phrases or entities, with their positions."] = False,
        nested: Annotated[bool, "Print a tree of phrases a line (spectral methods)."] = False,
        explain: Annotated[bool, "List the features behind each decision."] = False,
        executor: ExecutorOption = None,
    ) -> Printable:
        if phrases + nested + explain > 1:
            raise InputError("give only one of `phrases`, `nested` and `explain`")
        if nested or explain:
            check_unused("`nested` and `explain`", executor=executor)
        if nested:
            sentences = self.split(data)
            rows = np.full(len(sentences), "", object)
            rows[sentences.sentence_numbers - 1] = self.phrase_trees(sentences).write("penn")
            return ResultTable(tree=rows)
        if explain:
            return self.explain(data)
        return (self.phrases if phrases else self.predict)(data, executor=executor)

    def split(self, data: SyntaxInput) -> Sentences:
        """Split text into sentences and words, without annotating them.

        Parameters
        ----------
        data : str, list or Sentences
            Running text, or one string per sentence. Tokenised input is not split again.

        Returns
        -------
        Sentences
            The tokenised sentences.
        """
        data = _convert_input(data)
        if isinstance(data, Sentences):
            return data
        shards = self._cut_text(data)
        return join_text_shards(list(map_blocks(lambda shard: self.splitter.split(*shard), shards)))

    def phrases(self, data: SyntaxInput, *, executor: ExecutorOption = None) -> ResultTable:
        """Predict flat phrases, with the chunker if there is one, or else from the trees.

        Parameters
        ----------
        data : str, list or Sentences
            The text or sentences to chunk.
        executor : concurrent.futures.Executor, optional
            Runs the shards, in place of local threads. The result is the same.

        Returns
        -------
        Rows
            The columns of `Sentences.phrases`, with one row per phrase.
        """
        if isinstance(data := _convert_input(data), Sentences):
            data = self._strip_annotation(data)
        return self.predict(data, executor=executor).phrases()

    def phrase_trees(self, data: SyntaxInput) -> Forest:
        """Nest each sentence's phrases by recursive spectral bisection.

        Parameters
        ----------
        data : str, list or Sentences
            The text or sentences. The model must have the method "convolution" or "unsupervised".

        Returns
        -------
        Forest
            One tree per non-blank sentence, with phrases labelled X and the nodes above them S.
        """
        if not (network := self.pipeline.convolution):
            methods = "`method='convolution'` or `method='unsupervised'`"
            raise InputError(f"only a model learned with {methods} nests its phrases")
        trees = []
        for analysis in self.analyse(self.split(data)):
            assert analysis.chunks
            token_features = analysis.token_features
            weights = network.predict_edge_weights(analysis.token_features)
            for start, end in pairwise(token_features.offsets.tolist()):
                cuts = start + np.flatnonzero(analysis.chunks.begins[start:end])
                runs = (range(*run) for run in pairwise([*cuts, end]))
                phrases = [
                    ("X", *(token_features.get_text("form", word) for word in run)) for run in runs
                ]
                trees.append(graph_convolution.build_phrase_tree(phrases, weights[cuts[1:]]))
        return as_forest(trees)

    def explain(self, data: SyntaxInput) -> ResultTable:
        """List the three features that most favour each decision over its runner-up.

        Parameters
        ----------
        data : str, list or Sentences
            The text or sentences to analyse.

        Returns
        -------
        Rows
            The columns sentence, word, form, decision, answer, runner_up, weight and feature.
        """
        sentences = self.split(data)
        numbers = iter(sentences.sentence_numbers.tolist())
        return explain_predictions(self.pipeline, self.analyse(sentences), numbers)

    def evaluate(
        self,
        data: SyntaxInput,
        *,
        raw: Annotated[bool, "Start from the raw text, and score its tokenisation too."] = False,
    ) -> Metrics:
        """Score predictions against gold annotation, as conll18_ud_eval and conlleval do.

        Parameters
        ----------
        data : Sentences or iterable of lists of words
            The annotated sentences.
        raw : bool, default=False
            Predict from the text of the sentences, and not from their gold words.

        Returns
        -------
        dict
            The metrics that apply, from 0 to 1, and the counts of gold sentences and words.
        """
        gold = self.split(data)
        if raw and readers.is_text(data):
            raise InputError("`raw` needs annotated sentences to compare with, not plain text")
        check_test_set_size(len(gold.table), "sentences")
        gold.check_sources()
        metrics = self._evaluate_text(gold) if raw else self._evaluate_words(gold)
        if not metrics:
            message = "the sentences have no annotation of the kinds that this model predicts"
            raise InputError(message, file=gold.table.name)
        return metrics | {"sentences": len(gold.table), "words": len(gold.words.symbols)}

    def _evaluate_text(self, gold: Sentences) -> Metrics:
        surface = SurfaceTokens.from_table(gold.table)
        text = "".join(map(str.__add__, surface.forms, surface.infer_gaps("\n\n")))
        if not (predicted := self.predict(text)).table:
            raise InputError("the words are all blank", file=gold.table.name)
        return compare_tokenisations(gold, predicted)

    def _evaluate_words(self, gold: Sentences) -> Metrics:
        unannotated = self._strip_annotation(gold)
        is_complete = bool(self.pipeline.morphology or self.pipeline.lemmatiser)
        metrics = compare_sentences(gold, self.predict(unannotated), is_complete=is_complete)
        if unannotated.tags_are_input and self.pipeline.tagger:
            from_words = compare_sentences(
                gold, self.predict(gold.strip_annotation(with_tags=False))
            )
            metrics |= {name: from_words[name] for name in ("upos", "xpos") if name in from_words}
            metrics |= {
                f"{name}_from_words": value
                for name, value in from_words.items()
                if name.endswith("_f1")
            }
        return metrics

    def _strip_annotation(self, sentences: Sentences) -> Sentences:
        return sentences.strip_annotation(with_tags=self._uses_input_tags(sentences))

    def _uses_input_tags(self, sentences: Sentences) -> bool:
        """Return whether the input's tags replace the tagger's, as in the CoNLL-2000 task."""
        stages = self.pipeline
        chunks_only = bool(stages.chunker or stages.convolution) and not stages.parser
        return (
            chunks_only
            and stages.tagger is not None
            and sentences.tags_are_input
            and sentences.tag_column == self.corpus_summary.tag_column
        )

    def extract_token_features(self, sentences: Sentences) -> TokenFeatures:
        words = sentences.words
        token_features, stages = TokenFeatures.from_words(words), self.pipeline
        for lexicon in (stages.lexicon, stages.word_classes, stages.stem_lexicon):
            if lexicon:
                token_features = token_features.with_columns(**lexicon.look_up(words.symbols))
        if self._uses_input_tags(sentences) and sentences.tags:
            token_features = token_features.with_columns(tag=sentences.tags, fine=sentences.tags)
        return token_features

    def analyse(self, sentences: Sentences) -> Iterator[Analysis]:
        """Yield the analysis of each block of sentences, in order."""
        return map_blocks(self._analyse_block, self._cut_sentences(sentences))

    def _get_block_words(self) -> int:
        beam = self.pipeline.parser.beam if self.pipeline.parser else 1
        return _BLOCK_WORDS // (32 if self.pipeline.sak else beam)

    def _cut_text(self, text: Text) -> list[TextShard]:
        size = _SHARD_CHARACTERS_PER_BLOCK_WORD * self._get_block_words()
        return cut_text(text, self.splitter, size)

    def _cut_sentences(self, sentences: Sentences) -> list[Sentences]:
        tag_column = sentences.tag_column if self._uses_input_tags(sentences) else None
        return [
            Sentences(sentences.table.select_sentences(block), bool(tag_column), tag_column)
            for block in partition_by_size(sentences.table.offsets, self._get_block_words())
        ]

    def _analyse_block(self, block: Sentences) -> Analysis:
        return self.pipeline.analyse(self.extract_token_features(block))

    def _annotate_text(self, shard: TextShard) -> Sentences:
        sentences = self.splitter.split(*shard)
        parts = map_blocks(self._annotate_block, self._cut_sentences(sentences))
        return join_blocks(sentences, list(parts))

    def _annotate_block(self, block: Sentences) -> Sentences:
        analysis = self._analyse_block(block)
        columns: dict[Column, Categorical] = {}
        if analysis.fine_tags and list(analysis.fine_tags.vocabulary) != [f"{BLANK} "]:
            columns[self.corpus_summary.tag_column] = to_coarse_tags(analysis.fine_tags)
        if self.pipeline.morphology and analysis.bundles:
            for name in self.pipeline.morphology.predicted_columns:
                columns[name] = select_field(analysis.bundles, name)
        if analysis.lemmas:
            columns["lemma"] = analysis.lemmas
        if analysis.relations:
            names = [*analysis.relations.vocabulary, self.corpus_summary.root]
            codes = np.where(analysis.heads == NONE, len(names) - 1, analysis.relations.codes)
            columns["deprel"] = Categorical.from_codes(names, codes)
        chunks = analysis.chunks.to_labels() if analysis.chunks else None
        return block.with_annotation(columns, analysis.heads, chunks)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the stored form, which is much smaller than the tables built from it."""
        settings, arrays = self.store()
        return self._unpickle, (json.dumps(settings), arrays)

    @classmethod
    def _unpickle(cls, settings: str, arrays: dict[str, np.ndarray]) -> SyntaxModel:
        state = ModelState(cls.stored_kind, cls.format_version, json.loads(settings), arrays)
        return cls.restore(state)

    def store(self) -> ModelContents:
        settings, arrays = self.pipeline.store()
        splitter_settings, splitter_arrays = self.splitter.store("splitter")
        return (
            settings | splitter_settings | self.corpus_summary.get_settings(),
            arrays | splitter_arrays,
        )

    @classmethod
    def restore(cls, stored: ModelState) -> SyntaxModel:
        splitter = Splitter.restore(stored, "splitter")
        return cls(splitter, Pipeline.restore(stored), CorpusSummary.restore(stored))

    def summary(self) -> str:
        """Describe the model in one line.

        Returns
        -------
        str
            The stages and the number of training sentences.
        """
        stages = [name for name in self.pipeline.get_stages() if name in _STAGE_TITLES]
        if self.pipeline.tagger and len(self.pipeline.tagger.labels) == 1 and len(stages) > 1:
            stages.remove("tagger")
        names = " and ".join(_STAGE_TITLES[name] for name in stages)
        return f"{names} from {format_count(self.corpus_summary.sentence_count, 'sentence')}"

    def describe(self) -> Page:
        examples = self.corpus_summary.examples
        analysis = next(self.analyse(self.split(examples[:1])))
        facts: dict[str, Cell] = {
            "sentences": self.corpus_summary.sentence_count,
            "words": self.corpus_summary.word_count,
        }
        parsed = self.predict(examples)
        return report.build_page(
            self.summary(), facts, self.splitter, self.pipeline, examples, parsed, analysis
        )


def _convert_input(data: SyntaxInput) -> Sentences | Text:
    check_not_a_path(data, "syntax")
    if isinstance(data, Iterable) and not isinstance(data, str | bytes | dict | Sentences):
        data = list(data)
    return data if readers.is_text(data) else readers.as_sentences(data)


def _map_shards[Shard](
    annotate: Callable[[Shard], Sentences], shards: Sequence[Shard], executor: Executor | None
) -> list[Sentences]:
    parts = []
    with Progress("Parsing", len(shards)) as progress:
        for part in map_with_broadcast(annotate, shards, executor, _BLOCK_BYTES):
            parts.append(part)
            progress.advance()
    return parts
