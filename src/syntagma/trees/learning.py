"""Learning a tree model, and selecting k by cross-validation."""

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Annotated, Any, Literal, Unpack, overload

import numpy as np

from syntagma.core.arrays import Int64Array
from syntagma.core.errors import InputError
from syntagma.core.io.provenance import trace_learner
from syntagma.core.parallel import ExecutorOption
from syntagma.core.progress import Progress
from syntagma.core.rng import SeedOption, create_rng
from syntagma.core.validation import (
    check_choice,
    check_instance,
    check_keywords,
    check_range,
    check_unused,
)
from syntagma.model import Model
from syntagma.ngrams.algorithms.class_conditional import Classes
from syntagma.trees.algorithms.counts import KRootCounts
from syntagma.trees.algorithms.grammar import Smoothing
from syntagma.trees.algorithms.kroots import MAX_K
from syntagma.trees.constituency.learning import learn_parser
from syntagma.trees.constituency.model import ConstituencyParser
from syntagma.trees.edit_distance.costs import CostOptions
from syntagma.trees.edit_distance.instance_model import InstanceModel
from syntagma.trees.edit_distance.learning import (
    DistanceMethod,
    DistanceOptions,
    learn_by_distance,
    uses_edit_distance,
)
from syntagma.trees.edit_distance.neighbours import NearestTrees
from syntagma.trees.edit_distance.tree_to_automaton import TreeToAutomaton
from syntagma.trees.forest import Forest
from syntagma.trees.io.readers import TreesLike, as_forest
from syntagma.trees.model import MIN_COUNT_DEPTH, TreeModel
from syntagma.trees.notation import get_default_notation
from syntagma.trees.versions import convert_to_version, detect_version

Method = Literal[Smoothing, DistanceMethod, "parser"]

_DEFAULT_SMOOTHING: Smoothing = "siblings"
_MAX_SELECTED_K = 8
_MIN_GAIN = 0.005
_FOLD_COUNT = 5
# Cross-validation stops adding folds once it has held out this many trees or nodes.
_MAX_HELD_OUT_TREES, _MAX_HELD_OUT_NODES = 2000, 100_000


@overload
def learn(
    trees: TreesLike,
    labels: Iterable[object] | None = None,
    *,
    method: Smoothing | None = None,
    k: int | None = None,
    update: TreeModel | None = None,
    seed: int = 0,
    executor: Executor | None = None,
) -> TreeModel: ...
@overload
def learn(
    trees: TreesLike,
    labels: Iterable[object] | None = None,
    *,
    method: Literal["parser"],
    k: int | None = None,
    seed: int = 0,
) -> ConstituencyParser: ...
@overload
def learn(
    trees: TreesLike,
    labels: Iterable[object] | None = None,
    *,
    method: Literal["nearest"],
    update: NearestTrees | None = None,
    **options: Unpack[DistanceOptions],
) -> NearestTrees: ...
@overload
def learn(
    trees: TreesLike,
    labels: Iterable[object] | None = None,
    *,
    method: Literal["tree-to-automaton"],
    k: int | None = None,
    update: TreeToAutomaton | None = None,
    **options: Unpack[CostOptions],
) -> TreeToAutomaton: ...
@overload
def learn(
    trees: TreesLike,
    labels: Iterable[object] | None = None,
    *,
    method: Method | None = None,
    k: int | None = None,
    update: Model | None = None,
    seed: int = 0,
    executor: Executor | None = None,
    **options: Unpack[DistanceOptions],
) -> TreeModel | InstanceModel | ConstituencyParser: ...
@trace_learner
def learn(
    trees: TreesLike,
    labels: Iterable[object] | None = None,
    *,
    method: Annotated[
        Method | None,
        "A smoothing method, an edit-distance classifier or a parser.  [default: siblings]",
    ] = None,
    k: Annotated[int | None, "Levels in a rule.  [default: the best on held-out trees]"] = None,
    update: Annotated[Model | None, "A model to add the trees to, with its settings."] = None,
    seed: SeedOption = 0,
    executor: ExecutorOption = None,
    **options: Unpack[DistanceOptions],
) -> TreeModel | InstanceModel | ConstituencyParser:
    """Learn a stochastic k-testable tree grammar, or a classifier if the trees have classes.

    Parameters
    ----------
    trees : Forest or iterable of trees
        The trees, in any form that `as_forest` accepts.
    labels : iterable, optional
        The class of each tree. Replaces any classes that `trees` has.
    method : str, default="siblings"
        The smoothing of the grammar: "siblings", "interpolation", "prior", "ppm" or
        "unsmoothed". "nearest" and "tree-to-automaton" classify by edit distance instead.
        "parser" learns a constituency parser from a treebank.
    k : int, optional
        The number of levels in a rule, from 1 to 32. By default it is selected by
        cross-validation, or is 3 for "tree-to-automaton". For "parser", from 2 to 4; by default
        that has latent annotations instead.
    update : Model, optional
        A model to add the trees to. It supplies the settings that are not given.
    seed : int, default=0
        Seed for the selection of cross-validation folds.
    executor : concurrent.futures.Executor, optional
        Distributes the work, for example over a Dask cluster.
    search : {"bounds", "aesa", "laesa"}, default="bounds"
        How "nearest" prunes candidates.
    insert, delete : float or callable, default=1
        The cost of inserting or deleting a node, or ``function(label) -> float``.
    rename : float or callable, default=1
        The cost of changing a label, or ``function(old, new) -> float``.
    costs : mapping or path, optional
        Costs by label, or a JSON file of them:
        ``{"delete": {"a": 2}, "rename": {"a": {"b": 0.5}}}``.

    Returns
    -------
    TreeModel, ConstituencyParser, NearestTrees or TreeToAutomaton
        The model for `method`. Only the last two take edit costs.
    """
    check_keywords(options, DistanceOptions)
    if method == "parser":
        check_unused("a parser", labels=labels, update=update, cluster=executor, **options)
        return learn_parser(as_forest(trees), k, create_rng(seed))
    check_range("k", k, 1, MAX_K)
    if uses_edit_distance(method, update):
        check_unused("the edit-distance methods", cluster=executor)
        return learn_by_distance(trees, labels, method, k, update, **options)
    check_unused("a grammar; it goes with nearest or tree-to-automaton", **options)
    check_instance("update", update, TreeModel, "a model of trees")
    assert isinstance(update, TreeModel | None)
    smoothing: Any = method or (update.method if update else _DEFAULT_SMOOTHING)
    check_choice("method", smoothing, Method)
    forest = as_forest(trees, update.label_mode if update else "all")
    forest = convert_to_version(forest, update.reader_version) if update else forest
    forest = forest if labels is None else forest.with_classes(labels)
    if not len(forest):
        raise InputError("there are no trees to learn from")
    if k is None:
        k = update.k if update else _select_k(forest, smoothing, create_rng(seed))
    label_mode = forest.label_mode or (update.label_mode if update else "all")
    counts = KRootCounts.from_forest(forest, max(k, MIN_COUNT_DEPTH), executor)
    notation = get_default_notation(forest.format)
    model = TreeModel(counts, k, smoothing, label_mode, notation, detect_version(forest))
    return replace(update.merge(model), method=smoothing) if update else model


def _select_k(forest: Forest, method: Smoothing, rng: np.random.Generator) -> int:
    """Increase k while held-out accuracy improves or, at equal accuracy, likelihood does."""
    if len(forest) < _FOLD_COUNT:
        return 2
    folds = _assign_folds(forest)
    fraction = min(1, _MAX_HELD_OUT_TREES / len(forest), _MAX_HELD_OUT_NODES / len(forest.sizes))
    fold_count = math.ceil(fraction * _FOLD_COUNT)
    fold_ids = rng.permutation(np.unique(folds))[:fold_count]
    splits = [(forest.select(folds != fold), forest.select(folds == fold)) for fold in fold_ids]
    method = _DEFAULT_SMOOTHING if method == "unsmoothed" else method
    best_k, best_accuracy, best_bits = 1, -np.inf, np.inf
    with Progress("Choosing k") as progress:
        for k in range(1, _MAX_SELECTED_K + 1):
            progress.advance(detail=f"k = {k}")
            accuracy, bits = np.mean(
                [_evaluate_split(*split, k, method) for split in splits], axis=0
            )
            improves_likelihood = bits < best_bits * (1 - _MIN_GAIN)
            if accuracy > best_accuracy + _MIN_GAIN or (
                accuracy >= best_accuracy and improves_likelihood
            ):
                best_k, best_accuracy, best_bits = k, accuracy, bits
            elif k > best_k + 1:
                break
    return best_k


def _assign_folds(forest: Forest) -> Int64Array:
    """Split each class into contiguous folds, so that one document rarely spans two."""
    classes, class_ids = Classes.from_labels(forest.classes, len(forest))
    folds = np.empty(len(forest), np.int64)
    for class_id in range(classes.count):
        members = np.flatnonzero(class_ids == class_id)
        blocks = np.arange(len(members)) * _FOLD_COUNT // len(members)
        folds[members] = (class_id + blocks) % _FOLD_COUNT
    return folds


def _evaluate_split(
    training: Forest, held_out: Forest, k: int, method: Smoothing
) -> tuple[float, float]:
    """Return the accuracy and the bits per node on `held_out`."""
    model = TreeModel(KRootCounts.from_forest(training, max(k, 2)), k, method, "all", "terms")
    metrics = model.evaluate(held_out)
    return metrics.get("accuracy", 0), metrics["bits_per_node"]
