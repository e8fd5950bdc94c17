"""Document classification and regression with a recurrent network and a linear model."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from syntagma import ngrams
from syntagma.classifier.algorithms.linear_model import LinearModel
from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError, format_count, format_values
from syntagma.core.generalisation import append_estimate
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.linalg import log_softmax
from syntagma.core.metrics import compute_accuracy
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.results import Metrics, ResultTable, check_test_set_size
from syntagma.core.symbols import UNKNOWN_CODE, Symbol, SymbolSequences, Vocabulary
from syntagma.core.validation import LabelledOption
from syntagma.model import ModelContents
from syntagma.recurrent.algorithms import sequence_batch
from syntagma.recurrent.algorithms.sequence_batch import SequenceBatch
from syntagma.recurrent.algorithms.weights import Weights
from syntagma.recurrent.io.bag_migration import migrate_bag
from syntagma.recurrent.io.converters import encode_documents, parse_scores
from syntagma.recurrent.io.readers import DocumentData, Documents
from syntagma.recurrent.models.base import Network
from syntagma.words.algorithms.terms import Analyser

# The network's weight in the mixture, by cross-validation on two sets of film reviews.
_NETWORK_WEIGHT = 0.1


class Standardisation(NamedTuple):
    """The mean and standard deviation by which a regressor's targets are standardised."""

    mean: float = 0.0
    deviation: float = 1.0


@dataclass(frozen=True, eq=False, repr=False)
class DocumentNetwork(Network):
    """A document classifier or, if `labels` is empty, a regressor. It averages its logits."""

    analyser: Analyser
    labels: Vocabulary
    scale: Standardisation
    linear_model: LinearModel | None
    # Whether a document that is given as a list keeps its tokens whole. Optional in a model file.
    keeps_tokens: bool = True

    _kinds = ("documents",)

    def store(self) -> ModelContents:
        settings, arrays = super().store()
        settings |= {
            "labels": list(self.labels),
            "language": self.analyser.language,
            "stem": self.analyser.stem,
            "search": self.analyser.search,
            "keeps_tokens": self.keeps_tokens,
            "mean": self.scale.mean,
            "deviation": self.scale.deviation,
        }
        linear_settings, linear_arrays = (
            self.linear_model.store() if self.linear_model else ({}, {})
        )
        return settings | linear_settings, arrays | linear_arrays

    @staticmethod
    def _restore_fields(
        stored: ModelState, weights: Weights, symbols: Vocabulary
    ) -> tuple[Any, ...]:
        labels = Vocabulary.restore(stored, "labels")
        check_integrity(
            weights.output_count == max(1, len(labels)), "its outputs do not fit its labels"
        )
        stem = stored.get_setting("stem", bool)
        search = stored.get_setting("search", bool)
        analyser = Analyser.from_language(
            stored.get_setting("language", str), stem=stem, search=search
        )
        scale = Standardisation(
            stored.get_setting("mean", float), stored.get_setting("deviation", float)
        )
        linear_model = None
        if "feature_weights" in stored.arrays:
            linear_model = LinearModel.restore(stored, weights.output_count)
        elif "bag_features" in stored.arrays:
            linear_model = migrate_bag(stored, symbols, weights.output_count)
        return (analyser, labels, scale, linear_model, bool(stored.settings.get("keeps_tokens")))

    def summary(self) -> str:
        task = f"tells {len(self.labels):,} classes apart" if self.labels else "predicts a score"
        mixed = ", mixed with a linear model of n-grams" if self.linear_model else ""
        words = format_count(len(self.symbols), "word")
        return append_estimate(f"{self.name} that {task} from {words}{mixed}", self.estimate)

    def read(
        self, *sources: FilePath, labelled: LabelledOption = None, encoding: EncodingOption = None
    ) -> Documents:
        """Read documents to predict or evaluate.

        Parameters
        ----------
        *sources : path
            The files to read.
        labelled : bool, optional
            Whether each line starts with a label and a tab. By default this is detected.
        encoding : str, optional
            The text encoding, such as `cp1252`. By default, it is detected.

        Returns
        -------
        Documents
            The documents, with any labels.
        """
        return Documents(ngrams.read(*sources, labelled=labelled, encoding=encoding))

    def predict(self, documents: DocumentData) -> list[Symbol | float]:
        """Predict each document's class or score.

        Parameters
        ----------
        documents : Documents or iterable of str
            The documents.

        Returns
        -------
        list
            A class or a score for each document.
        """
        return next(iter(self.predict_rows(documents).values()))

    def predict_rows(self, documents: DocumentData) -> ResultTable:
        predicted = self._compute_outputs(self._encode_queries(documents))
        if not self.labels:
            return ResultTable(score=predicted[:, 0])
        labels = self.labels.decode(predicted.argmax(axis=1).astype(np.int32))
        return ResultTable(label=labels, probability=np.exp(predicted.max(axis=1)))

    def probabilities(self, documents: DocumentData) -> dict[Symbol, Float64Array]:
        """Compute the class probabilities of each document.

        Parameters
        ----------
        documents : Documents or iterable of str
            The documents.

        Returns
        -------
        dict
            For each class, an array with a probability for each document.
        """
        terms = self._encode_queries(documents)
        probabilities = np.exp(self._compute_log_probabilities(terms), dtype=float)
        return dict(zip(self.labels, probabilities.T / probabilities.sum(axis=1), strict=True))

    def score(
        self, documents: DocumentData, labels: Iterable[object] | None = None
    ) -> Float64Array:
        """Compute the natural-log probability of each document's label.

        Parameters
        ----------
        documents : Documents or iterable of str
            The documents.
        labels : iterable, optional
            Their labels. An unlabelled document is scored by its most probable class.

        Returns
        -------
        numpy.ndarray
            A log probability for each document.
        """
        terms, true_labels = encode_documents(documents, labels, self.analyser, self.keeps_tokens)
        predicted = self._compute_log_probabilities(terms)
        codes = (
            predicted.argmax(axis=1)
            if true_labels is None
            else true_labels.encode_with(self.labels)
        )
        if true_labels is not None and UNKNOWN_CODE in codes:
            raise InputError(
                f"the classes are {format_values(self.labels)}, not "
                f"{format_values(true_labels.vocabulary)}"
            )
        return np.asarray(predicted[np.arange(len(predicted)), codes])

    def score_rows(self, documents: DocumentData) -> ResultTable:
        return ResultTable(score=self.score(documents))

    def evaluate(self, documents: DocumentData, labels: Iterable[object] | None = None) -> Metrics:
        """Measure a classifier's accuracy, or a regressor's errors.

        Parameters
        ----------
        documents : Documents or iterable of str
            The documents.
        labels : iterable, optional
            Their labels, if `documents` has none.

        Returns
        -------
        dict
            "documents", and either "accuracy" or "rmse" and "mae".
        """
        terms, true_labels = encode_documents(documents, labels, self.analyser, self.keeps_tokens)
        check_test_set_size(len(terms), "documents")
        if true_labels is None:
            raise InputError("evaluation needs a label for each document, before a tab")
        predicted = self._compute_outputs(terms)
        if self.labels:
            accuracy = compute_accuracy(
                true_labels.encode_with(self.labels), predicted.argmax(axis=1)
            )
            return {"accuracy": accuracy, "documents": len(terms)}
        residuals = predicted[:, 0] - parse_scores(true_labels)
        errors = {"rmse": math.sqrt(np.mean(residuals**2)), "mae": float(np.abs(residuals).mean())}
        return errors | {"documents": len(terms)}

    def _encode_queries(self, documents: DocumentData) -> SymbolSequences:
        terms, _ = encode_documents(
            documents, None, self.analyser, self.keeps_tokens, is_query=True
        )
        return terms

    def _compute_log_probabilities(self, terms: SymbolSequences) -> Float64Array:
        if not self.labels:
            raise InputError("a regressor gives no probabilities; it only predicts scores")
        return self._compute_outputs(terms)

    def _compute_outputs(self, terms: SymbolSequences) -> Float64Array:
        """Return log probabilities, [document, class], or one column of scores."""
        batch = SequenceBatch.from_codes(terms.symbols.encode_with(self.symbols), terms.offsets)
        predicted = sequence_batch.compute_mean_logits(self.weights, batch)
        if self.linear_model:
            linear_logits = self.linear_model.compute_logits(terms)
            predicted = _NETWORK_WEIGHT * predicted + (1 - _NETWORK_WEIGHT) * linear_logits
        if self.labels:
            return log_softmax(predicted)
        return predicted * self.scale.deviation + self.scale.mean
