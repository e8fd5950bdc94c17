"""Classification by Bayes' rule over class-conditional generative models.

Unlabelled data is treated as a single class.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.errors import InputError, format_values, quote_value
from syntagma.core.io import files
from syntagma.core.io.files import FilePath
from syntagma.core.metrics import compute_accuracy
from syntagma.core.model_state import ModelState
from syntagma.core.parallel import map_blocks
from syntagma.core.progress import Progress
from syntagma.core.results import (
    Metrics,
    check_sample_count,
    check_test_set_size,
    compute_perplexity,
)
from syntagma.core.symbols import Categorical, Vocabulary
from syntagma.model import ExportFormat, ForceExportOption, Model
from syntagma.report import Table

MAX_CLASSES = 5_000
_MAX_EVENTS_PER_CLASS = 8
_MAX_TABLE_ROWS = 400

LabelOption = Annotated[str | None, "Use this class alone."]


class RecordScores(NamedTuple):
    """The log probability of each record and the position of its least likely symbol or node."""

    scores: Float64Array
    least_likely_positions: Int64Array


class ClassPredictions(NamedTuple):
    """Per record: the predicted class, its posterior and the marginal log probability.

    The last field is the least likely position under the predicted class.
    """

    class_ids: Int32Array
    posteriors: Float64Array
    scores: Float64Array
    least_likely_positions: Int64Array


class PerClassModel(Model):
    """A model that exports one class at a time, so its exporters take a label."""

    def export(
        self,
        path: FilePath,
        *,
        format: ExportFormat = None,
        label: LabelOption = None,
        force: ForceExportOption = False,
    ) -> None:
        """Write the model, or that of one class, in another tool's format.

        Parameters
        ----------
        path : path-like
            The output file.
        format : str, optional
            The format. Defaults to the extension of `path`.
        label : str, optional
            The class to export; required if there are several.
        force : bool, default=False
            Replace an existing file even if it is not an earlier export in this format.
        """
        with self._begin_export(path, format, force) as selected:
            files.write_file(path, self.get_exporters()[selected](label))


@dataclass(frozen=True)
class Classes:
    """The class labels of a model; `names` is empty for unlabelled data."""

    names: Vocabulary

    def __post_init__(self) -> None:
        if len(self.names) > MAX_CLASSES:
            message = f"{len(self.names):,} classes exceed the limit of {MAX_CLASSES:,}"
            raise InputError(f"{message}; if they are not classes, pass `labelled=False`")

    @classmethod
    def from_labels(
        cls, labels: Categorical | None, record_count: int
    ) -> tuple[Classes, Int32Array]:
        """Return the classes and the class id of each record."""
        if labels is None:
            return cls(Vocabulary(())), np.zeros(record_count, np.int32)
        return cls(labels.vocabulary), labels.codes

    @classmethod
    def restore(cls, stored: ModelState) -> Classes:
        return cls(Vocabulary.restore(stored, "classes"))

    @classmethod
    def compute_union(cls, parts: Sequence[Classes]) -> tuple[Classes, list[Int32Array]]:
        """Return the union of the classes, and each part's map into it."""
        if len({bool(part.names) for part in parts}) > 1:
            raise InputError("counts with classes cannot be added to counts without")
        names = Vocabulary.from_values(name for part in parts for name in part.names)
        class_maps = [
            names.encode(part.names) if names else np.zeros(1, np.int32) for part in parts
        ]
        return cls(names), class_maps

    @property
    def count(self) -> int:
        return len(self.names) or 1

    def get_class_id(self, label: object) -> int:
        """Return the class id of `label`, which may be None if there is only one class."""
        if label is None and self.count == 1:
            return 0
        if label is not None and label in self.names:
            return int(self.names.encode([label])[0])
        available = f"this model has {format_values(self.names) or 'none'}"
        if label is None:
            raise InputError(f"choose a class with `label`; {available}")
        raise InputError(f"{quote_value(label)} is no class; {available}")

    def sample_records(
        self,
        class_sizes: Int64Array,
        count: int,
        label: object,
        rng: np.random.Generator,
        sample_class: Callable[[int, int], list[Any]],
    ) -> tuple[list[Any], list[Any] | None]:
        """Sample records and their labels; `sample_class(class_id, count)` samples one class."""
        check_sample_count(count)
        priors = (
            class_sizes / class_sizes.sum()
            if label is None
            else np.arange(self.count) == self.get_class_id(label)
        )
        class_ids = rng.choice(self.count, count, p=priors).astype(np.int32)
        sample_counts = np.bincount(class_ids).tolist()
        samples = {
            class_id: iter(sample_class(class_id, size))
            for class_id, size in enumerate(sample_counts)
            if size
        }
        records = [next(samples[class_id]) for class_id in class_ids.tolist()]
        return records, self.names.decode(class_ids) if self.names else None

    def classify_records(
        self, class_sizes: Int64Array, score_class: Callable[[int], RecordScores]
    ) -> ClassPredictions:
        """Apply Bayes' rule, with priors proportional to `class_sizes`."""
        log_priors = np.log(class_sizes / class_sizes.sum())
        with Progress("Scoring", self.count) as progress:
            for class_id, scored in enumerate(map_blocks(score_class, range(self.count))):
                joint = scored.scores + log_priors[class_id]
                if class_id == 0:
                    class_ids = np.zeros(len(joint), np.int32)
                    max_joint, marginals, min_positions = (
                        joint,
                        joint,
                        scored.least_likely_positions,
                    )
                else:
                    is_better = joint > max_joint
                    class_ids[is_better] = class_id
                    min_positions[is_better] = scored.least_likely_positions[is_better]
                    max_joint = np.maximum(max_joint, joint)
                    marginals = np.logaddexp(marginals, joint)
                progress.advance()
        is_possible = np.isfinite(marginals)
        class_ids[~is_possible] = class_sizes.argmax()
        posteriors = np.exp(max_joint - np.where(is_possible, marginals, 0))
        return ClassPredictions(class_ids, posteriors, marginals, min_positions)

    def compute_posteriors(
        self, class_sizes: Int64Array, score_class: Callable[[int], RecordScores]
    ) -> dict[Any, Float64Array]:
        """Return the posteriors of each class; a record of probability 0 gets the priors."""
        if not self.names:
            raise InputError("this model has no classes; `score()` gives each record's probability")
        scores = np.array([scored.scores for scored in map_blocks(score_class, range(self.count))])
        scores[:, np.isinf(scores).all(axis=0)] = 0
        joint = np.exp(scores - scores.max(axis=0)) * class_sizes[:, None]
        return dict(zip(self.names, joint / joint.sum(axis=0), strict=True))

    def compute_metrics(
        self,
        predictions: ClassPredictions,
        true_labels: Categorical | None,
        unit_count: int,
        unit: str,
    ) -> Metrics:
        """Compute perplexity per `unit`, and accuracy if model and data both have labels."""
        check_test_set_size(unit_count, f"{unit}s")
        metrics: Metrics = {}
        if self.names and true_labels is not None:
            metrics["accuracy"] = compute_accuracy(
                true_labels.encode_with(self.names), predictions.class_ids
            )
        if impossible_count := int(np.isinf(predictions.scores).sum()):
            return metrics | {"impossible": impossible_count}
        return metrics | compute_perplexity(predictions.scores.sum(), unit_count, unit)

    def tabulate_sizes(self, class_sizes: Int64Array, record_noun: str) -> Table:
        rows = zip(map(str, self.names), class_sizes.tolist(), strict=True)
        return Table("Classes", ["class", record_noun], sorted(rows, key=lambda row: -row[1]))

    def tabulate_discriminative_events(
        self,
        noun: str,
        counts: Int64Array,
        class_ids: Int32Array,
        events: np.ndarray,
        format_events: Callable[[Int64Array], Iterable[str]],
    ) -> Table:
        """Tabulate each class's discriminative events, by the z-score of the log ratio.

        Entry `i` is the count of `events[i]` in class `class_ids[i]`.
        """
        inside, inside_totals = counts + 0.5, np.bincount(class_ids, counts)[class_ids] + 1
        other_counts = np.bincount(events, counts)[events] - counts
        outside, outside_totals = other_counts + 0.5, counts.sum() + 2 - inside_totals
        ratios = inside / inside_totals / (outside / outside_totals)
        z_scores = np.log(ratios) / np.sqrt(1 / inside + 1 / outside)
        order = np.lexsort((-z_scores, class_ids))
        ranks = np.arange(len(order)) - np.searchsorted(class_ids[order], class_ids[order])
        is_shown = (ranks < _MAX_EVENTS_PER_CLASS) & (ratios[order] > 1)
        by_rank = np.argsort(ranks[is_shown], kind="stable")
        selected = order[is_shown][by_rank][:_MAX_TABLE_ROWS]
        columns: list[Iterable[Any]] = [
            map(str, self.names.decode(class_ids[selected])),
            format_events(selected),
            counts[selected].tolist(),
            other_counts[selected].astype(np.int64).tolist(),
            ratios[selected].tolist(),
        ]
        header = ["class", noun, "in the class", "in the others", "likelihood ratio"]
        title = f"{noun[0].upper()}{noun[1:]}s that tell the classes apart"
        return Table(title, header, list(zip(*columns, strict=True)))
