"""The text classifier model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from syntagma.classifier import report
from syntagma.classifier.algorithms.calibration import compute_log_probabilities
from syntagma.classifier.algorithms.linear_model import LinearModel
from syntagma.classifier.io import readers
from syntagma.classifier.io.readers import LabelledTexts, encode_labelled_texts, encode_texts
from syntagma.classifier.metrics import compute_metrics, select_labels
from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.core.errors import InputError, format_count, format_values
from syntagma.core.generalisation import Estimate, append_estimate
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.labelled_records import LabelColumnOption, RecordColumns, TextColumnOption
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.ragged import compute_row_ids
from syntagma.core.results import Metrics, PairedTable, ResultTable, check_test_set_size
from syntagma.core.symbols import UNKNOWN_CODE, Symbol, SymbolSequences, Vocabulary
from syntagma.core.validation import LabelledOption, check_range
from syntagma.model import Model, ModelContents
from syntagma.ngrams.io.corpus import Corpus, SequenceInput
from syntagma.report import Page

_EXPLANATION_LENGTH = 5


@dataclass(frozen=True, eq=False, repr=False)
class Classifier(Model):
    """A linear classifier of texts.

    Attributes
    ----------
    classes : Vocabulary
        The labels.
    multilabel : bool
        Whether a record may have several labels, each with an independent probability.
    estimate : Estimate
        The accuracy on held-out training records (`value`) and that of the majority `baseline`.
    """

    linear_model: LinearModel
    classes: Vocabulary
    multilabel: bool
    record_count: int
    class_sizes: Int64Array
    # Rows of (true class, predicted class, count) for the held-out training records.
    confusions: Int64Array
    estimate: Estimate | None
    # The text and label columns that were selected in training.
    column_names: tuple[str | None, str | None] = (None, None)

    stored_kind = "classifier"

    def read(
        self,
        *sources: FilePath | Iterable[FilePath],
        labelled: LabelledOption = None,
        text: TextColumnOption = None,
        label: LabelColumnOption = None,
        encoding: EncodingOption = None,
    ) -> Corpus:
        """Read texts as `classifier.read` does, preferring the columns of the training data.

        Parameters
        ----------
        *sources : path-like or iterable of path-like
            The files; "-" is standard input.
        labelled : bool, optional
            Whether each line starts with a label and a tab. Detected by default.
        text, label : str, optional
            The columns of a table, or the JSON keys, with the texts and with their labels.
        encoding : str, optional
            The text encoding, such as `cp1252`. By default, it is detected.

        Returns
        -------
        Corpus
            The records.
        """
        columns = RecordColumns.from_options(text, label).prefer(*self.column_names)
        return readers.read_columns(sources, labelled, columns, encoding)

    def store(self) -> ModelContents:
        settings, arrays = self.linear_model.store()
        settings |= {"classes": list(self.classes), "multilabel": self.multilabel}
        settings |= {"records": self.record_count} | (
            self.estimate.store() if self.estimate else {}
        )
        if any(self.column_names):
            settings["columns"] = list(self.column_names)
        return settings, arrays | {"class_sizes": self.class_sizes, "confusions": self.confusions}

    @classmethod
    def restore(cls, stored: ModelState) -> Classifier:
        classes = Vocabulary.restore(stored, "classes")
        confusions = stored.get_array("confusions", np.int64, (None, 3), minimum=0, below=2**31)
        check_integrity(
            len(classes) > confusions[:, :2].max(initial=0), "its classes are missing or too few"
        )
        names = (
            stored.get_setting("columns", list) if "columns" in stored.settings else [None, None]
        )
        check_integrity(
            len(names) == 2 and all(isinstance(name, str | None) for name in names),
            "'columns' is malformed",
        )
        return cls(
            LinearModel.restore(stored, len(classes)),
            classes,
            stored.get_setting("multilabel", bool),
            stored.get_setting("records", int),
            stored.get_array("class_sizes", np.int64, (len(classes),), minimum=0),
            confusions,
            Estimate.restore(stored),
            (names[0], names[1]),
        )

    def summary(self) -> str:
        kind = "multi-label classifier" if self.multilabel else "classifier"
        classes = format_count(len(self.classes), "class")
        records = format_count(self.record_count, "record")
        return append_estimate(f"{kind} of {classes}, from {records}", self.estimate)

    def describe(self) -> Page:
        facts = report.list_facts(
            self.linear_model, self.multilabel, self.record_count, self.estimate
        )
        return report.build_page(
            facts, self.linear_model, self.classes, self.class_sizes, self.confusions
        )

    def predict(self, texts: SequenceInput, *, top: int | None = None) -> list[Any]:
        """Predict the label of each text.

        Parameters
        ----------
        texts : Corpus or iterable
            The texts.
        top : int, optional
            Return this many of the most probable labels, with their probabilities.

        Returns
        -------
        list
            For each text: its label; for a multi-label classifier, the list of its labels; with
            `top`, a list of (label, probability) pairs.
        """
        rows = self.predict_rows(texts, top=top)
        return rows.list_pairs() if isinstance(rows, PairedTable) and top else rows["label"]

    def predict_rows(
        self,
        texts: SequenceInput,
        *,
        top: Annotated[int | None, "List this many labels, each with its probability."] = None,
        explain: Annotated[bool, "Add the words that contribute most to the first label."] = False,
    ) -> ResultTable:
        """Return each text's labels with their probabilities."""
        check_range("top", top, 1)
        terms = encode_texts(texts)
        probabilities = np.exp(self._compute_log_probabilities(terms))
        best, evidence = probabilities.argmax(axis=1), None
        if explain:
            parts = self.linear_model.attribute_outputs(terms, best.tolist(), _EXPLANATION_LENGTH)
            evidence = [", ".join(f"{text} {value:+.2f}" for text, value in row) for row in parts]
        if top is None and not self.multilabel:
            labels = self.classes.decode(best.astype(np.int32))
            return ResultTable(
                label=labels, probability=probabilities.max(axis=1), explanation=evidence
            )
        counts = [top] * len(terms) if top else select_labels(probabilities, True).sum(axis=1)
        rankings = np.argsort(-probabilities, axis=1, kind="stable")
        selected = [ranking[:count] for ranking, count in zip(rankings, counts, strict=True)]
        return PairedTable(
            label=[[self.classes[code] for code in codes] for codes in selected],
            probability=[probabilities[row, codes].tolist() for row, codes in enumerate(selected)],
            explanation=evidence,
        )

    def probabilities(self, texts: SequenceInput) -> dict[Symbol, Float64Array]:
        """Compute the probability of each class.

        Parameters
        ----------
        texts : Corpus or iterable
            The texts.

        Returns
        -------
        dict
            For each label, an array with one probability per text.
        """
        probabilities = np.exp(self._compute_log_probabilities(encode_texts(texts)))
        return dict(zip(self.classes, probabilities.T, strict=True))

    def explain(
        self, texts: SequenceInput, *, top: int = _EXPLANATION_LENGTH
    ) -> list[list[tuple[str, float]]]:
        """Find the words and word pairs that contribute most to each text's most probable label.

        Parameters
        ----------
        texts : Corpus or iterable
            The texts.
        top : int, default=5
            Maximum number of words and pairs per text.

        Returns
        -------
        list of lists of (str, float)
            Words and pairs, each with what it adds to the label's logit, in descending order.
        """
        check_range("top", top, 1)
        terms = encode_texts(texts)
        best = self.linear_model.compute_logits(terms).argmax(axis=1)
        return list(self.linear_model.attribute_outputs(terms, best.tolist(), top))

    def score(self, texts: SequenceInput, labels: Iterable[object] | None = None) -> Float64Array:
        """Compute the natural-log probability of each text's label, or of its set of labels.

        Parameters
        ----------
        texts : Corpus or iterable
            The texts.
        labels : iterable, optional
            Their labels. An unlabelled text is scored by its prediction.

        Returns
        -------
        numpy.ndarray
            A log probability for each text; minus infinity for an unknown label.
        """
        is_unlabelled = isinstance(texts, Corpus) and not texts.texts[0].is_labelled
        if labels is None and is_unlabelled:
            data = LabelledTexts(encode_texts(texts), None)
        else:
            data = self._encode_labelled(texts, labels)
        logits = self.linear_model.compute_logits(data.terms)
        scores = compute_log_probabilities(logits, self.multilabel)
        if data.labels is None:
            expected = select_labels(np.exp(scores), self.multilabel)
        else:
            expected = data.encode_labels(self.classes)
        totals = np.where(expected, scores, scores - logits if self.multilabel else 0).sum(axis=1)
        if data.labels is not None:
            is_unknown = data.labels.symbols.encode_with(self.classes) == UNKNOWN_CODE
            totals[compute_row_ids(data.labels.offsets)[is_unknown]] = -np.inf
        return np.asarray(totals)

    def score_rows(self, texts: SequenceInput) -> ResultTable:
        return ResultTable(score=self.score(texts))

    def evaluate(self, texts: SequenceInput, labels: Iterable[object] | None = None) -> Metrics:
        """Measure the predictions and their probabilities on labelled texts.

        Parameters
        ----------
        texts : Corpus or iterable
            The test texts.
        labels : iterable, optional
            The label, or the list of labels, of each text. Overrides the labels of a `Corpus`.

        Returns
        -------
        dict
            `accuracy`, `macro_f1`, `calibration_error`, `records` and `unknown_labels`; for a
            multi-label classifier, also the micro-averaged `precision`, `recall` and `f1`.
        """
        data = self._encode_labelled(texts, labels)
        check_test_set_size(len(data.terms), "records")
        if data.labels is None:
            raise InputError("evaluation needs a label for each record")
        unknown_count = int((data.labels.symbols.encode_with(self.classes) == UNKNOWN_CODE).sum())
        if unknown_count == len(data.labels.symbols) > 0:
            names = format_values(self.classes, 3), format_values(data.labels.vocabulary, 3)
            raise InputError(f"the classes are {names[0]}, and the data has only {names[1]}")
        probabilities = np.exp(self._compute_log_probabilities(data.terms))
        expected = data.encode_labels(self.classes)
        return compute_metrics(probabilities, expected, unknown_count, self.multilabel)

    def _encode_labelled(
        self, texts: SequenceInput, labels: Iterable[object] | None
    ) -> LabelledTexts:
        return encode_labelled_texts(texts, labels, self.multilabel or None, self.classes)

    def _compute_log_probabilities(self, terms: SymbolSequences) -> Float64Array:
        return compute_log_probabilities(self.linear_model.compute_logits(terms), self.multilabel)
