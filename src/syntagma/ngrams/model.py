"""The smoothed n-gram language model, with one set of counts per class."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Annotated, Any, Literal, get_args

import numpy as np

from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.core.errors import InputError, add_error_context, format_count
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.results import CountOption, Metrics, PairedTable, ResultTable, Samples
from syntagma.core.rng import SeedOption, create_rng
from syntagma.core.symbols import SymbolSequences, Vocabulary
from syntagma.core.validation import LabelledOption, check_range, check_unused
from syntagma.model import Exporters, ExportFormat, ForceExportOption, Model, ModelContents
from syntagma.ngrams import report
from syntagma.ngrams.algorithms import reduction
from syntagma.ngrams.algorithms.backoff import Backoff
from syntagma.ngrams.algorithms.class_conditional import (
    Classes,
    ClassPredictions,
    LabelOption,
    PerClassModel,
    RecordScores,
)
from syntagma.ngrams.algorithms.trie import MARKER_COUNT, MAX_ORDER, Trie
from syntagma.ngrams.inference import END_SYMBOL, InferenceEngine
from syntagma.ngrams.io import arpa, corpus
from syntagma.ngrams.io.arpa_reader import parse_arpa
from syntagma.ngrams.io.corpus import Corpus, SequenceInput, Unit, encode_queries, encode_records
from syntagma.ngrams.ngram_store import UNKNOWN_SYMBOL, CountedNgrams, NgramStore, TabulatedNgrams
from syntagma.report import Page

Method = Literal["kneser-ney", "katz", "absolute", "linear", "interpolation", "ppm"]
PruneOption = Annotated[int, "Drop the n-grams above order 1 that occur at most this often."]
QuantiseOption = Annotated[bool, "Store probabilities in 8 bits, for a much smaller file."]


@dataclass(frozen=True, eq=False, repr=False)
class NgramModel(PerClassModel):
    """An n-gram language model, or a classifier with one such model per class."""

    ngrams: NgramStore
    order: int
    classes: Classes
    # The training sequences of each class, which give its prior.
    class_sizes: Int64Array
    # `None` for a model from an ARPA file.
    method: Method | None
    unit: Unit
    pruned_count: int = 0

    stored_kind = "ngram"
    format_version = 2

    @classmethod
    def from_counts(
        cls, trie: Trie, vocabulary: Vocabulary, classes: Classes, method: Any, unit: Unit
    ) -> NgramModel:
        ngrams = CountedNgrams(trie, vocabulary, method)
        return cls(ngrams, trie.order, classes, trie.counts[trie.start_nodes], method, unit)

    @classmethod
    def from_arpa(cls, data: bytes, name: str, encoding: str | None) -> NgramModel:
        text = files.decode_text(data, name, encoding)
        with add_error_context(file=name):
            model, vocabulary, order = parse_arpa(text)
        ngrams = TabulatedNgrams.from_backoff(model, vocabulary, 1, order)
        unit = corpus.infer_unit([str(word) for word in vocabulary if word != UNKNOWN_SYMBOL])
        return cls(ngrams, order, Classes(Vocabulary(())), np.ones(1, np.int64), None, unit)

    def store(self) -> ModelContents:
        settings, arrays = self.ngrams.store()
        settings |= {"order": self.order, "method": self.method, "unit": self.unit}
        settings |= {"classes": list(self.classes.names), "pruned": self.pruned_count}
        return settings, arrays | {"class_sizes": self.class_sizes}

    @classmethod
    def restore(cls, stored: ModelState) -> NgramModel:
        classes, method = Classes.restore(stored), stored.settings.get("method")
        unit: Any = stored.get_setting("unit", str)
        order = stored.get_setting("order", int)
        check_integrity(unit in get_args(Unit), "its symbol unit is unknown")
        check_integrity(1 <= order <= MAX_ORDER, "its order is out of range")
        if "symbols" in stored.settings:
            counted = CountedNgrams.restore(stored, classes.count, order, str(method))
            model = cls.from_counts(counted.trie, counted.vocabulary, classes, method, unit)
        else:
            sizes = stored.get_array(
                "class_sizes", np.int64, (classes.count,), minimum=1, below=2**50
            )
            ngrams = TabulatedNgrams.restore(stored, classes.count, order)
            model = cls(
                ngrams, order, classes, sizes, method, unit, stored.get_setting("pruned", int)
            )
        is_imported = method is None and not model.ngrams.has_counts
        check_integrity(is_imported or method in get_args(Method), "its smoothing is unknown")
        return model

    @property
    def vocabulary(self) -> Vocabulary:
        return self.ngrams.vocabulary

    def require_counts(self, action: str) -> Trie:
        if not self.ngrams.has_counts:
            raise InputError(f"a pruned, quantised or ARPA model has no counts to be {action}")
        return self.ngrams.trie

    def summary(self) -> str:
        noun = "character" if self.unit == "characters" else "token"
        class_count = len(self.classes.names)
        kind = f"classifier of {format_count(class_count, 'class')}" if class_count else "model"
        size = format_count(int(self.class_sizes.sum()), "sequence")
        origin = f", from {size}" if self.method else ""
        return f"{noun} {self.order}-gram {kind} ({self._format_form()}){origin}"

    def _format_form(self) -> str:
        is_quantised = not self.ngrams.has_counts and self.ngrams.backoff.is_quantised
        parts = [
            self.method or "ARPA",
            self.pruned_count and "pruned",
            is_quantised and "quantised",
        ]
        return ", ".join(part for part in parts if isinstance(part, str))

    def describe(self) -> Page:
        trie, form = self.ngrams.trie, self._format_form()
        if not self.ngrams.has_counts:
            return report.build_table_page(trie, len(self.vocabulary) - 1, self.classes, form)
        return report.build_page(trie, self.vocabulary, self.classes, form, self.unit)

    def read(
        self, *sources: FilePath, labelled: LabelledOption = None, encoding: EncodingOption = None
    ) -> Corpus:
        """Read sequences for this model to score, predict or evaluate.

        Parameters
        ----------
        *sources : path-like
            Files with one sequence per line; "-" is standard input.
        labelled : bool, optional
            Whether each line starts with a label and a tab. Detected by default.
        encoding : str, optional
            The text encoding, such as `cp1252`. By default, it is detected.

        Returns
        -------
        Corpus
            The text, not yet tokenised.
        """
        return corpus.read(*sources, labelled=labelled, encoding=encoding)

    def score(self, sequences: SequenceInput) -> Float64Array:
        """Compute the natural-log probability of each sequence, including its end marker.

        Parameters
        ----------
        sequences : Corpus, str or iterable
            Lines of text or lists of symbols.

        Returns
        -------
        numpy.ndarray
            One log probability per sequence; a classifier marginalises over its classes.
        """
        lines = corpus.get_plain_lines(sequences)
        if lines is None or self.unit != "tokens" or self.classes.names:
            return self._classify(encode_queries(sequences, self.unit)).scores
        return self._engine.score_lines(lines)

    def score_tokens(self, sequences: SequenceInput) -> list[list[tuple[Any, float]]]:
        """Compute the natural-log probability of each symbol, given those before it.

        Parameters
        ----------
        sequences : Corpus, str or iterable
            Lines of text or lists of symbols.

        Returns
        -------
        list of lists of (symbol, float)
            For each sequence, its symbols and then `</s>`. Their scores sum to that of `score`.
        """
        rows = self.score_rows(sequences, tokens=True)
        return PairedTable(tokens=rows["tokens"], scores=rows["token_scores"]).list_pairs()

    def score_rows(
        self,
        sequences: SequenceInput,
        *,
        tokens: Annotated[bool, "List each token with its own score."] = False,
    ) -> ResultTable:
        """Return each score with the least likely symbol and its 1-based position, or with all."""
        encoded = encode_queries(sequences, self.unit)
        if tokens:
            rows = self._engine.score_symbols(encoded, self.class_sizes)
            symbols = [[*row, END_SYMBOL] for row in encoded.tolist()]
            return PairedTable(score=list(map(sum, rows)), tokens=symbols, token_scores=rows)
        predictions = self._classify(encoded)
        positions = predictions.least_likely_positions
        symbols = encoded.get_symbols_at(positions, END_SYMBOL)
        return ResultTable(score=predictions.scores, position=positions + 1, least_likely=symbols)

    def predict(self, sequences: SequenceInput, *, top: int | None = None) -> list[Any]:
        """Predict the class of each sequence or, without classes, its next symbol.

        Parameters
        ----------
        sequences : Corpus, str or iterable
            Lines of text or lists of symbols.
        top : int, optional
            Return this many of the most probable answers, with their probabilities.

        Returns
        -------
        list
            The most probable label or next symbol of each sequence; `</s>` denotes the end. With
            `top`, a list of (answer, probability) pairs for each.
        """
        rows = self.predict_rows(sequences, top=top)
        return rows.list_pairs() if isinstance(rows, PairedTable) else next(iter(rows.values()))

    def predict_rows(
        self,
        sequences: SequenceInput,
        *,
        top: Annotated[int | None, "List this many answers, each with its probability."] = None,
    ) -> ResultTable:
        """Return each prediction with its probability."""
        check_range("top", top, 1)
        if not self.classes.names:
            symbols, probabilities = self._engine.predict_next_symbols(sequences, top or 1)
            if top:
                return PairedTable(next=symbols, probability=probabilities)
            return ResultTable(
                next=[row[0] for row in symbols], probability=[row[0] for row in probabilities]
            )
        if top:
            posteriors = np.column_stack(list(self.probabilities(sequences).values()))
            order = np.argsort(-posteriors, axis=1, kind="stable")[:, :top].astype(np.int32)
            selected = np.take_along_axis(posteriors, order, axis=1)
            return PairedTable(label=self.classes.names.decode(order), probability=selected)
        predictions = self._classify(encode_queries(sequences, self.unit))
        labels = self.classes.names.decode(predictions.class_ids)
        return ResultTable(label=labels, probability=predictions.posteriors)

    def probabilities(self, sequences: SequenceInput) -> dict[Any, Float64Array]:
        """Compute the posterior of each class or, without classes, that of each next symbol.

        Parameters
        ----------
        sequences : Corpus, str or iterable
            Lines of text or lists of symbols.

        Returns
        -------
        dict
            For each label, or for `</s>` and each symbol, one probability per sequence.
        """
        if self.classes.names:
            scorer = self._make_scorer(encode_queries(sequences, self.unit))
            return self.classes.compute_posteriors(self.class_sizes, scorer)
        return self._engine.compute_next_probabilities(sequences)

    def evaluate(self, sequences: SequenceInput, labels: Iterable[object] | None = None) -> Metrics:
        """Measure perplexity and, with labels, accuracy. Each end marker counts as a symbol.

        Parameters
        ----------
        sequences : Corpus, str or iterable
            The test sequences.
        labels : iterable, optional
            The true class of each sequence. Overrides the labels of a `Corpus`.

        Returns
        -------
        dict
            `perplexity`, `bits_per_symbol`, `sequences`, `symbols` and `unknown_symbols`; also
            `accuracy` if both the model and the data have labels.
        """
        encoded, true_labels = encode_records(sequences, self.unit, labels)
        symbol_count = len(encoded.symbols) + len(encoded)
        sizes = {
            "sequences": len(encoded),
            "symbols": symbol_count,
            "unknown_symbols": self._engine.encoder.count_unknown(encoded),
        }
        return (
            self.classes.compute_metrics(
                self._classify(encoded), true_labels, symbol_count, "symbol"
            )
            | sizes
        )

    def sample(
        self, *, count: CountOption = 10, label: LabelOption = None, seed: SeedOption = 0
    ) -> Samples:
        """Sample sequences, excluding symbols that never occurred in their class.

        Parameters
        ----------
        count : int, default=10
            Number of sequences.
        label : str, optional
            Sample from this class only. By default, classes follow their priors.
        seed : int, default=0
            Seed of the random number generator.

        Returns
        -------
        Samples
            A list of symbol lists, or of strings for a character model.
        """
        rng = create_rng(seed)
        sample_class = partial(self._engine.sample_class, rng)
        samples, labels = self.classes.sample_records(
            self.class_sizes, count, label, rng, sample_class
        )
        if self.unit == "characters":
            samples = ["".join(map(str, symbols)) for symbols in samples]
        return Samples(
            samples, labels, "symbols", lambda symbols: corpus.format_sequence(symbols, self.unit)
        )

    def merge(self, *others: Model) -> NgramModel:
        """Add the counts of other models, as if their data had been learned together.

        Parameters
        ----------
        *others : NgramModel
            Models of the same order and kind of symbol.

        Returns
        -------
        NgramModel
            A new model with this model's smoothing method.
        """
        models = self._collect_mergeable(others)
        classes, class_maps = Classes.compute_union([model.classes for model in models])
        vocabulary = Vocabulary.from_values(
            chain.from_iterable(model.vocabulary for model in models)
        )
        markers = np.arange(MARKER_COUNT, dtype=np.int32)
        parts = [
            (
                model.require_counts("merged"),
                class_map,
                np.append(markers, vocabulary.encode(model.vocabulary) + MARKER_COUNT),
            )
            for model, class_map in zip(models, class_maps, strict=True)
        ]
        unit = "quoted tokens" if len({model.unit for model in models}) > 1 else self.unit
        return NgramModel.from_counts(
            Trie.sum_tries(parts, classes.count), vocabulary, classes, self.method, unit
        )

    def _get_merge_settings(self) -> dict[str, object]:
        return {"`order`": self.order, "`chars`": self.unit == "characters"}

    def prune(self, count: int) -> NgramModel:
        """Drop rare n-grams. The others keep their probabilities, and the model is renormalised.

        Parameters
        ----------
        count : int
            N-grams above order 1 that occur at most this often are dropped.

        Returns
        -------
        NgramModel
            A model without counts, which cannot be updated or merged; or this one for 0.
        """
        check_range("prune", count, 0)
        if not count:
            return self
        pruned = reduction.prune_model(self.require_counts("pruned"), self.ngrams.backoff, count)
        return replace(self._replace_backoff(pruned), pruned_count=count)

    def quantise(self) -> NgramModel:
        """Store probabilities in 8 bits and back-off weights in 6, and bit-pack the trie.

        Returns
        -------
        NgramModel
            A model without counts, which cannot be pruned, updated or merged.
        """
        return self._replace_backoff(reduction.quantise_model(self.ngrams.backoff))

    def _replace_backoff(self, model: Backoff) -> NgramModel:
        ngrams = TabulatedNgrams.from_backoff(
            model, self.vocabulary, self.classes.count, self.order
        )
        return replace(self, ngrams=ngrams)

    def export(
        self,
        path: FilePath,
        *,
        format: ExportFormat = None,
        label: LabelOption = None,
        prune: PruneOption = 0,
        quantise: QuantiseOption = False,
        force: ForceExportOption = False,
    ) -> None:
        """Write an ARPA file, or a new model file that may be smaller.

        Parameters
        ----------
        path : path-like
            The output file.
        format : {"arpa", "syn"}, optional
            The format. Defaults to the extension of `path`.
        label : str, optional
            The class to write as ARPA; required if there are several.
        prune : int, default=0
            Apply `prune` with this count first.
        quantise : bool, default=False
            Apply `quantise` first.
        force : bool, default=False
            Replace an existing file even if it is not an earlier export in this format.
        """
        with self._begin_export(path, format, force) as selected:
            model = self.prune(prune)
            model = model.quantise() if quantise else model
            files.write_file(path, model.get_exporters()[selected](label))

    def get_exporters(self) -> Exporters:
        return {"arpa": self.format_arpa, "syn": self._serialise_classes}

    def _serialise_classes(self, label: object = None) -> bytes:
        check_unused("a model file, which has all classes", label=label)
        return self.serialise()

    def format_arpa(self, label: object = None) -> str:
        """Return the model, or that of class `label`, in the ARPA format."""
        root = self.classes.get_class_id(label)
        return arpa.format_model(self.ngrams.trie, self.ngrams.backoff, self.vocabulary, root)

    @cached_property
    def _engine(self) -> InferenceEngine:
        return InferenceEngine(self.ngrams, self.order, self.unit)

    def _classify(self, sequences: SymbolSequences) -> ClassPredictions:
        return self.classes.classify_records(self.class_sizes, self._make_scorer(sequences))

    def _make_scorer(self, sequences: SymbolSequences) -> Callable[[int], RecordScores]:
        return self._engine.make_class_scorer(sequences, is_classifier=bool(self.classes.names))
