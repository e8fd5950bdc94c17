"""Learning and loading the edit-distance classifiers."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Unpack, get_args

from syntagma.core.errors import InputError, quote_value
from syntagma.core.model_state import ModelState
from syntagma.core.validation import check_unused
from syntagma.model import Model
from syntagma.trees.edit_distance.costs import CostOptions, Costs
from syntagma.trees.edit_distance.instance_model import InstanceModel, get_tree_names
from syntagma.trees.edit_distance.neighbours import NearestTrees, Search
from syntagma.trees.edit_distance.tree_to_automaton import DEFAULT_K, TreeToAutomaton
from syntagma.trees.io.readers import TreesLike, as_forest
from syntagma.trees.versions import convert_to_version, detect_version

DistanceMethod = Literal["nearest", "tree-to-automaton"]


class DistanceOptions(CostOptions, total=False):
    search: Annotated[Search, "How `nearest` prunes candidates.  [default: bounds]"]


def uses_edit_distance(method: object, update: Model | None = None) -> bool:
    return method in get_args(DistanceMethod) or isinstance(update, InstanceModel)


def learn_by_distance(
    trees: TreesLike,
    labels: Iterable[object] | None,
    method: str | None,
    k: int | None,
    update: Model | None,
    **options: Unpack[DistanceOptions],
) -> InstanceModel:
    """Learn an instance-based model. `update` supplies the settings that are not given."""
    previous = update if isinstance(update, InstanceModel) else None
    if update and not (previous and method in (None, previous.method)):
        raise InputError(f"the model to update does not have the method {quote_value(method)}")
    cost_options: dict[str, Any] = dict(options)
    search = cost_options.pop("search", None)
    forest = as_forest(trees, previous.label_mode if previous else "all")
    forest = convert_to_version(forest, previous.reader_version) if previous else forest
    forest = forest if labels is None else forest.with_classes(labels)
    costs = previous.costs if previous and not cost_options else Costs.from_options(**cost_options)
    version = detect_version(forest)
    model: InstanceModel
    if (previous.method if previous else method) == "nearest":
        check_unused("the method nearest", k=k)
        names = get_tree_names(forest) or [""] * len(forest)
        search = search or getattr(update, "search", "bounds")
        model = NearestTrees(forest, costs, names, search, reader_version=version)
    else:
        check_unused("the method tree-to-automaton", search=search)
        k = getattr(update, "k", DEFAULT_K) if k is None else k
        model = TreeToAutomaton(forest, costs, k, reader_version=version)
    return previous.merge(model) if previous else model


def restore_by_distance(stored: ModelState) -> InstanceModel:
    is_nearest = stored.get_setting("method", str) == NearestTrees.method
    return NearestTrees.restore(stored) if is_nearest else TreeToAutomaton.restore(stored)
