"""The base of the instance-based classifiers, which store their training trees and costs."""

import os
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, ClassVar, Self, get_args

import numpy as np

from syntagma.core.errors import InputError
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.metrics import compute_accuracy
from syntagma.core.model_state import CorruptModelError, ModelState, check_integrity
from syntagma.core.results import Metrics, ResultTable, check_test_set_size
from syntagma.model import Model, ModelContents
from syntagma.report import Page, Table
from syntagma.trees import versions
from syntagma.trees.edit_distance.costs import UNIT_COSTS, Costs
from syntagma.trees.forest import Forest, LabelMode
from syntagma.trees.io import readers
from syntagma.trees.io.readers import FormatOption, LabelledOption, TreesLike
from syntagma.trees.versions import ReaderVersion


@dataclass(frozen=True, eq=False, repr=False)
class InstanceModel(Model):
    examples: Forest
    costs: Costs
    reader_version: ReaderVersion = field(kw_only=True)

    stored_kind = "trees"
    method: ClassVar[str]

    def __post_init__(self) -> None:
        if not len(self.examples):
            raise InputError("there are no trees to learn from")
        self.costs.to_options()  # Rejects cost functions, which cannot be stored.

    @property
    def label_mode(self) -> LabelMode:
        return self.examples.label_mode or "all"

    def read(
        self,
        *sources: FilePath,
        format: FormatOption = None,
        labelled: LabelledOption = None,
        encoding: EncodingOption = None,
    ) -> Forest:
        """Read trees as the training trees were read, with or without words and values."""
        labelled = False if self.examples.classes is None else labelled
        return self._as_forest(
            readers.read(
                *sources,
                format=format,
                labels=self.label_mode,
                labelled=labelled,
                encoding=encoding,
            )
        )

    def _as_forest(self, trees: TreesLike) -> Forest:
        forest = readers.as_forest(trees, self.label_mode)
        return versions.convert_to_version(forest, self.reader_version)

    @abstractmethod
    def predict_rows(self, trees: TreesLike) -> ResultTable:
        """Return a row for each tree, with the prediction in the first column."""

    def predict(self, trees: TreesLike) -> list[Any]:
        """Classify each tree.

        Parameters
        ----------
        trees : Forest or iterable of trees
            The trees, in any form that `as_forest` accepts.

        Returns
        -------
        list
            The class of each tree or, if the model has no classes, the name of the nearest tree.
        """
        return next(iter(self.predict_rows(trees).values()))

    def evaluate(self, trees: TreesLike, labels: Iterable[object] | None = None) -> Metrics:
        """Measure classification accuracy.

        Parameters
        ----------
        trees : Forest or iterable of trees
            The trees, in any form that `as_forest` accepts.
        labels : iterable, optional
            The class of each tree. Replaces any classes that `trees` has.

        Returns
        -------
        Metrics
            The accuracy and the number of trees.
        """
        forest = self._as_forest(trees)
        forest = forest if labels is None else forest.with_classes(labels)
        self._check_classes(forest)
        return measure_accuracy(self.predict(forest), forest)

    def _check_classes(self, forest: Forest) -> None:
        if self.examples.classes is None:
            raise InputError("this model has no classes, so there is nothing to evaluate")
        check_test_set_size(len(forest), "trees")
        if forest.classes is None:
            raise InputError("evaluation needs a label for each tree, by directory or before a tab")

    def merge(self, *others: Model) -> Self:
        """Return one model with the training trees of this model and of `others`."""
        models = self._collect_mergeable(others)
        version = versions.merge_versions(model.reader_version for model in models)
        examples = Forest.concatenate([model.examples for model in models])
        return replace(self, examples=examples, reader_version=version)

    def _get_merge_settings(self) -> dict[str, object]:
        has_classes = self.examples.classes is not None
        return {
            "costs": self.costs.to_options(),
            "`labels`": self.label_mode,
            "`labelled`": has_classes,
        }

    def store(self) -> ModelContents:
        settings, arrays = self.examples.store()
        shared = {
            "method": self.method,
            "labels": self.label_mode,
            "costs": self.costs.to_options(),
        }
        return settings | shared | versions.store_version(self.reader_version), arrays

    @staticmethod
    def _restore_shared(stored: ModelState) -> tuple[Forest, Costs]:
        examples, options = Forest.restore(stored), stored.get_setting("costs", dict)
        label_mode: Any = stored.get_setting("labels", str)
        check_integrity(len(examples) > 0, "it has no trees")
        check_integrity(label_mode in get_args(LabelMode), "its label mode is unknown")
        check_integrity(isinstance(options.get("costs"), dict), "its costs are malformed")
        try:
            return replace(examples, label_mode=label_mode), Costs.from_options(**options)
        except (InputError, TypeError) as error:
            raise CorruptModelError(str(error)) from error

    def _build_page(self, title: str, facts: dict[str, Any], *tables: Table) -> Page:
        examples, sizes = self.examples, np.diff(self.examples.offsets)
        facts = {
            "trees": len(examples),
            "nodes": len(examples.sizes),
            "largest tree": int(sizes.max()),
            "labels": len(examples.vocabulary),
            "costs": "unit" if self.costs == UNIT_COSTS else "custom",
            **facts,
        }
        labels = Counter(examples.labels.tolist()).most_common(50)
        label_table = Table(
            "Most frequent labels", ["label", "nodes"], labels, max_terminal_rows=10
        )
        return Page(title, facts, [*tables, label_table])


def measure_accuracy(predicted: list[Any], forest: Forest) -> Metrics:
    assert forest.classes is not None
    expected_names = np.array([str(label) for label in forest.classes.tolist()], object)
    predicted_names = np.array([str(label) for label in predicted], object)
    return {"accuracy": compute_accuracy(expected_names, predicted_names), "trees": len(forest)}


def get_tree_names(forest: Forest) -> list[str] | None:
    """Name trees from several files by their paths relative to the common directory."""
    if forest.files is None or len(forest.files.vocabulary) < 2:
        return None
    paths = [os.path.abspath(str(file)) for file in forest.files.vocabulary]  # noqa: PTH100
    directory = os.path.commonpath([PurePath(path).parent for path in paths])
    relative_files = forest.files.rename_symbols(
        [PurePath(path).relative_to(directory).as_posix() for path in paths]
    )
    return replace(forest, files=relative_files).names()
