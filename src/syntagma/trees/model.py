"""The stochastic k-testable tree model (Rico-Juan, Calera-Rubio and Carrasco 2002)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, Any, get_args

import numpy as np

from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.core.errors import InputError, format_count
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.results import CountOption, Metrics, ResultTable, Samples
from syntagma.core.rng import SeedOption, create_rng
from syntagma.model import Exporters, Model, ModelContents
from syntagma.ngrams.algorithms.class_conditional import (
    ClassPredictions,
    LabelOption,
    PerClassModel,
)
from syntagma.report import Page
from syntagma.trees import report, versions
from syntagma.trees.algorithms import sampling
from syntagma.trees.algorithms.counts import KRootCounts
from syntagma.trees.algorithms.grammar import Grammar, Query, Smoothing
from syntagma.trees.algorithms.kroots import MAX_K
from syntagma.trees.automaton import Rule, TreeAutomaton
from syntagma.trees.constituency.model import ConstituencyParser
from syntagma.trees.edit_distance.learning import restore_by_distance, uses_edit_distance
from syntagma.trees.forest import Forest, LabelMode
from syntagma.trees.io import pcfg, readers
from syntagma.trees.io.readers import FormatOption, LabelledOption, TreesLike
from syntagma.trees.notation import NOTATIONS, Notation
from syntagma.trees.versions import ReaderVersion

# PCFG export must distinguish leaf children from internal ones, which requires three levels.
MIN_COUNT_DEPTH = 3


@dataclass(frozen=True, eq=False, repr=False)
class TreeModel(PerClassModel):
    """A stochastic k-testable tree grammar, or a classifier with one grammar per class.

    Create one with `learn` or `syntagma.load`.

    Parameters
    ----------
    counts : KRootCounts
        The frequencies of the k-roots in each class.
    k : int
        The number of levels in a rule.
    method : str
        The smoothing method.
    label_mode : {"all", "structure"}
        Whether new trees are read with their words and values.
    notation : {"penn", "braces", "terms"}
        The default notation of samples.
    reader_version : {"1", "2", "either"}, default="either"
        Which labels new XML, JSON and Python documents get.
    """

    counts: KRootCounts
    k: int
    method: Smoothing
    # How new trees are read, and how samples are written.
    label_mode: LabelMode
    notation: Notation
    reader_version: ReaderVersion = "either"

    stored_kind = "trees"

    def store(self) -> ModelContents:
        settings = {
            "k": self.k,
            "method": self.method,
            "kept": self.label_mode,
            "notation": self.notation,
            **versions.store_version(self.reader_version),
        }
        names = {"node_labels": list(self.counts.vocabulary), "classes": list(self.classes)}
        return settings | names, self.counts.store()

    @classmethod
    def restore(cls, stored: ModelState) -> Model:
        method: Any = stored.get_setting("method", str)
        if method == ConstituencyParser.method:
            return ConstituencyParser.restore(stored)
        if uses_edit_distance(method):
            return restore_by_distance(stored)
        label_mode: Any = stored.get_setting("kept", str)
        notation: Any = stored.get_setting("notation", str)
        check_integrity(method in get_args(Smoothing), "its smoothing method is unknown")
        check_integrity(label_mode in get_args(LabelMode), "its label mode is unknown")
        check_integrity(notation in NOTATIONS, "its notation is unknown")
        k = stored.get_setting("k", int)
        check_integrity(1 <= k <= MAX_K, "its k is out of range")
        counts = KRootCounts.restore(stored, max(k, MIN_COUNT_DEPTH))
        return cls(counts, k, method, label_mode, notation, versions.restore_version(stored))

    @property
    def classes(self) -> list[Any]:
        return list(self.counts.classes.names)

    @property
    def class_sizes(self) -> Int64Array:
        return self.counts.root_counts[0]

    def summary(self) -> str:
        """Describe the model in one line.

        Returns
        -------
        str
            The kind of model, its smoothing and its size.
        """
        kind = (
            f"classifier of {format_count(len(self.classes), 'class')}"
            if self.classes
            else "grammar"
        )
        rules = format_count(len(self.counts.levels[self.k - 1]), "rule")
        trees = format_count(int(self.class_sizes.sum()), "tree")
        return f"{self.k}-testable tree {kind} ({self.method}) with {rules}, from {trees}"

    def describe(self) -> Page:
        return report.build_page(self.counts, self.k, self.method)

    def read(
        self,
        *sources: FilePath,
        format: FormatOption = None,
        labelled: LabelledOption = None,
        encoding: EncodingOption = None,
    ) -> Forest:
        """Read trees as the training trees were read, with or without words and values.

        Parameters
        ----------
        *sources : path
            Files or directories.
        format : str, optional
            "penn", "braces", "terms", "conllu", "xml", "json" or "python". By default it is
            detected from the file extension, then from the first line.
        labelled : bool, optional
            Whether to read classes, from subdirectory names or from the text before a tab.
            By default they are read if present.
        encoding : str, optional
            The text encoding, such as `cp1252`. By default, it is detected.

        Returns
        -------
        Forest
            The trees of all sources, in order.
        """
        labelled = labelled if self.classes else False
        forest = readers.read(
            *sources, format=format, labels=self.label_mode, labelled=labelled, encoding=encoding
        )
        return versions.convert_to_version(forest, self.reader_version)

    def score(self, trees: TreesLike) -> Float64Array:
        """Compute the log probability of each tree.

        Parameters
        ----------
        trees : Forest or iterable of trees
            The trees, in any form that `as_forest` accepts.

        Returns
        -------
        ndarray of float
            Natural logarithms. A classifier sums over its classes, weighted by their priors.
        """
        return self._classify(self._as_forest(trees)).scores

    def score_rows(self, trees: TreesLike) -> ResultTable:
        """Score each tree, and locate its least likely node.

        Parameters
        ----------
        trees : Forest or iterable of trees
            The trees, in any form that `as_forest` accepts.

        Returns
        -------
        Rows
            The columns "score" and "least_likely" (a path), and "file" and "line" if known.
        """
        forest = self._as_forest(trees)
        predictions = self._classify(forest, locate_outliers=True)
        paths = [forest.path(node) for node in predictions.least_likely_positions.tolist()]
        lines = None if forest.lines is None else forest.lines[predictions.least_likely_positions]
        files = None if forest.files is None else forest.files.tolist()
        return ResultTable(score=predictions.scores, least_likely=paths, file=files, line=lines)

    def predict(self, trees: TreesLike) -> list[Any]:
        """Classify each tree.

        Parameters
        ----------
        trees : Forest or iterable of trees
            The trees, in any form that `as_forest` accepts.

        Returns
        -------
        list
            The most probable class of each tree. A model without classes returns "accept"
            or "reject", by membership in the k-testable language.
        """
        return self.predict_rows(trees)["label"]

    def predict_rows(self, trees: TreesLike) -> ResultTable:
        forest = self._as_forest(trees)
        if not self.classes:
            unsmoothed = Grammar.fit(self.counts, self.k, "unsmoothed")
            scores = unsmoothed.score(Query.from_forest(forest, self.counts, self.k), 0).scores
            return ResultTable(
                label=np.where(np.isfinite(scores), "accept", "reject"), id=forest.names()
            )
        predictions = self._classify(forest)
        labels = self.counts.classes.names.decode(predictions.class_ids)
        return ResultTable(label=labels, id=forest.names(), probability=predictions.posteriors)

    def probabilities(self, trees: TreesLike) -> dict[Any, Float64Array]:
        """Compute the posterior probability of each class.

        Parameters
        ----------
        trees : Forest or iterable of trees
            The trees, in any form that `as_forest` accepts.

        Returns
        -------
        dict
            For each class, an array with one probability per tree.
        """
        query = Query.from_forest(self._as_forest(trees), self.counts, self.k)
        scorer = partial(self._grammar.score, query)
        return self.counts.classes.compute_posteriors(self.class_sizes, scorer)

    def evaluate(self, trees: TreesLike, labels: Iterable[object] | None = None) -> Metrics:
        """Measure the model on test trees.

        Parameters
        ----------
        trees : Forest or iterable of trees
            The trees, in any form that `as_forest` accepts.
        labels : iterable, optional
            The class of each tree. Replaces any classes that `trees` has.

        Returns
        -------
        Metrics
            Perplexity, bits per node, the numbers of trees and nodes and, with classes, accuracy.
        """
        forest = self._as_forest(trees)
        forest = forest if labels is None else forest.with_classes(labels)
        node_count = len(forest.sizes)
        metrics = self.counts.classes.compute_metrics(
            self._classify(forest), forest.classes, node_count, "node"
        )
        return metrics | {"trees": len(forest), "nodes": node_count}

    def sample(
        self,
        *,
        count: CountOption = 10,
        label: LabelOption = None,
        notation: Annotated[
            Notation | None, "How to write a tree.  [default: as in the data]"
        ] = None,
        seed: SeedOption = 0,
    ) -> Samples:
        """Generate trees from the unsmoothed rules.

        Parameters
        ----------
        count : int, default=10
            The number of trees.
        label : object, optional
            The class to sample. By default, classes are drawn from their priors.
        notation : {"penn", "braces", "terms"}, optional
            By default, the notation of the training data.
        seed : int, default=0
            Seed for the random number generator.

        Returns
        -------
        Samples
            One line of text for each tree.
        """
        rng = create_rng(seed)

        def sample_class(class_id: int, size: int) -> list[str]:
            forest = sampling.sample_forest(self.counts, max(self.k, 2), class_id, size, rng)
            return replace(forest, label_mode=self.label_mode).write(notation or self.notation)

        samples, labels = self.counts.classes.sample_records(
            self.class_sizes, count, label, rng, sample_class
        )
        return Samples(samples, labels, "tree", str)

    def merge(self, *others: Model) -> TreeModel:
        """Add the counts of other models to those of this one.

        Parameters
        ----------
        *others : TreeModel
            Models with the same `k` and the same setting of `labels`.

        Returns
        -------
        TreeModel
            The model of all their training trees, with this model's smoothing.
        """
        models = self._collect_mergeable(others)
        version = versions.merge_versions(model.reader_version for model in models)
        counts = KRootCounts.merge([model.counts for model in models])
        return replace(self, counts=counts, reader_version=version)

    def _get_merge_settings(self) -> dict[str, object]:
        return {"`k`": self.k, "`labels`": self.label_mode}

    def automaton(self, label: object = None) -> TreeAutomaton:
        """Convert the unsmoothed model to a stochastic tree automaton.

        Parameters
        ----------
        label : object, optional
            The class to convert, if the model has several.

        Returns
        -------
        TreeAutomaton
            Its states are the (k-1)-roots, written as terms.
        """
        counts, k = self.counts, max(self.k, 2)
        class_id = counts.classes.get_class_id(label)
        rules = counts.levels[k - 1]
        rule_labels = counts.vocabulary.decode(counts.get_label_codes(k))
        state_count = len(counts.levels[k - 2])
        states = np.array(counts.to_forest(k - 1, range(state_count)).write(), object)
        probabilities = (counts.node_counts[k] / counts.node_counts[k - 1][rules.states]).tolist()
        transitions = [
            Rule(
                rule_labels[rule],
                tuple(states[rules.get_parts(rule)]),
                states[rules.states[rule]],
                probabilities[rule],
            )
            for rule in np.flatnonzero(counts.truncate_ids(k, 0) == class_id).tolist()
        ]
        is_in_class = counts.truncate_ids(k - 1, 0) == class_id
        root_probabilities = counts.root_counts[k - 1] * is_in_class / self.class_sizes[class_id]
        is_final = root_probabilities > 0
        final = dict(zip(states[is_final], root_probabilities[is_final].tolist(), strict=True))
        automaton = TreeAutomaton(transitions, final)
        automaton.reader_version = self.reader_version
        return automaton

    def get_exporters(self) -> Exporters:
        return {"pcfg": self.exported}

    def exported(self, label: object = None) -> str:
        """Format the unsmoothed rules of class `label` for `nltk.PCFG.fromstring`."""
        return pcfg.format_pcfg(self.counts, self.k, self.counts.classes.get_class_id(label))

    @cached_property
    def _grammar(self) -> Grammar:
        return Grammar.fit(self.counts, self.k, self.method)

    def _as_forest(self, trees: TreesLike) -> Forest:
        forest = readers.as_forest(trees, self.label_mode)
        if forest.label_mode == "all" and self.label_mode == "structure":
            raise InputError("this model omits words; read the trees with `labels='structure'`")
        return versions.convert_to_version(forest, self.reader_version)

    def _classify(self, forest: Forest, *, locate_outliers: bool = False) -> ClassPredictions:
        grammar, query = self._grammar, Query.from_forest(forest, self.counts, self.k)
        return self.counts.classes.classify_records(
            self.class_sizes,
            lambda class_id: grammar.score(query, class_id, locate_outliers=locate_outliers),
        )
