"""Nearest-neighbour search and 1-NN classification by tree edit distance."""

import math
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np

from syntagma.core.errors import InputError, format_count
from syntagma.core.io.files import EncodingOption
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.progress import Progress
from syntagma.core.results import Metrics, ResultTable
from syntagma.core.search.metric_index import DEFAULT_PIVOT_COUNT, PivotTable
from syntagma.core.validation import TopOption, check_choice, check_range
from syntagma.model import Model, ModelContents
from syntagma.report import Page, Table
from syntagma.trees.edit_distance.bounds import IndexedForest
from syntagma.trees.edit_distance.distances import Threshold, distance_matrix, validate_threshold
from syntagma.trees.edit_distance.forest_pair import ForestPair, index_forest
from syntagma.trees.edit_distance.instance_model import InstanceModel, measure_accuracy
from syntagma.trees.edit_distance.search import find_nearest_trees
from syntagma.trees.forest import Forest
from syntagma.trees.io import readers
from syntagma.trees.io.readers import TreeLike, TreesLike
from syntagma.trees.versions import restore_version

Search = Literal["bounds", "aesa", "laesa"]
# The index and the distance of each neighbour, nearest first.
type Matches = list[tuple[int, float]]


@dataclass(frozen=True, eq=False, repr=False)
class NearestTrees(InstanceModel):
    """An index of the trees `examples`, searched by lower bounds, AESA or LAESA."""

    # A tree without a name is identified by its 1-based index.
    names: list[str]
    search: Search
    stored_pivots: PivotTable | None = None

    method = "nearest"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("search", self.search, Search)
        if self.search != "bounds" and not self.costs.is_metric():
            message = "costs that are symmetric and obey the triangle inequality"
            raise InputError(f"{self.search.upper()} needs {message}; use `search='bounds'`")

    @cached_property
    def pivots(self) -> PivotTable | None:
        if self.search == "bounds" or self.stored_pivots is not None:
            return self.stored_pivots
        trees, options = self.examples, self.costs.to_options()
        if self.search == "aesa":
            table = distance_matrix(trees, **options)
            return PivotTable(np.arange(len(trees)), table)
        return PivotTable.select_farthest_first(
            len(trees),
            DEFAULT_PIVOT_COUNT,
            lambda i: distance_matrix(trees[i], trees, **options)[0],
        )

    @cached_property
    def _indexed_examples(self) -> IndexedForest:
        return index_forest(self.examples)

    def _find_neighbours(
        self, queries: Forest, top: int, threshold: float | None = None, *, leave_out: bool = False
    ) -> list[Matches]:
        check_range("top", top, 1)
        limit = validate_threshold(threshold)
        forest_pair = ForestPair.from_forests(
            queries, self.examples, self.costs, self._indexed_examples
        )
        matches: list[Any] = []
        if self.pivots is None:
            indices, distances = find_nearest_trees(forest_pair, top, limit, leave_out=leave_out)
            matches += map(zip, indices.tolist(), distances.tolist())
        else:
            with Progress("Searching", len(queries)) as progress:
                for i in range(len(queries)):
                    distance_to = partial(forest_pair.compute_distance, i)
                    excluded = i if leave_out else None
                    matches.append(self.pivots.find_nearest(distance_to, top, limit, excluded))
                    progress.advance()
        distance_type = float if forest_pair.cost_table else int
        return [
            [(index, distance_type(distance)) for index, distance in row if distance < math.inf]
            for row in matches
        ]

    def _get_name(self, index: int) -> str | int:
        return self.names[index] or index + 1

    def _get_classes(self, indices: list[int]) -> list[Any] | None:
        classes = self.examples.classes
        return None if classes is None else classes.vocabulary.decode(classes.codes[indices])

    def nearest(
        self, tree: TreeLike, *, top: TopOption = 10, threshold: Threshold = None
    ) -> Matches:
        """Find the stored trees nearest to a query.

        Parameters
        ----------
        tree : tree
            The query, in any form that `as_tree` accepts.
        top : int, default=10
            The maximum number of neighbours.
        threshold : float, optional
            The maximum distance.

        Returns
        -------
        list of (int, float)
            Each neighbour's index in `examples` and its distance, sorted by distance, then index.
        """
        query = self._as_forest(readers.as_tree(tree, self.label_mode))
        return self._find_neighbours(query, top, threshold)[0]

    def nearest_rows(
        self,
        query: str | None,
        *,
        top: TopOption = 10,
        threshold: Threshold = None,
        queries: Annotated[os.PathLike[str] | None, "A file of trees, each a query."] = None,
        format: readers.FormatOption = None,
        encoding: EncodingOption = None,
    ) -> ResultTable:
        """`query` is a file, or a tree that ends in a bracket."""
        source = query if queries is None else queries
        if source is None or None not in (query, queries):
            raise InputError("give either a tree or file as QUERY, or a file as `queries`")
        if query and query.rstrip()[-1:] in tuple(")]}>") and not os.path.exists(query):  # noqa: PTH110
            forest = self._as_forest(readers.parse(query, format=format, labels=self.label_mode))
        else:
            forest = self.read(source, format=format, labelled=False, encoding=encoding)
        matches = self._find_neighbours(forest, top, threshold)
        ids = forest.names() or range(1, len(forest) + 1)
        indices = [index for row in matches for index, _ in row]
        query_ids = [query_id for query_id, row in zip(ids, matches, strict=True) for _ in row]
        return ResultTable(
            query=query_ids if queries is not None or len(forest) > 1 else None,
            name=list(map(self._get_name, indices)),
            distance=[distance for row in matches for _, distance in row],
            label=self._get_classes(indices),
        )

    def predict_rows(self, trees: TreesLike) -> ResultTable:
        """The nearest tree's class, or its name if there are no classes."""
        forest = self._as_forest(trees)
        matches = [row[0] for row in self._find_neighbours(forest, 1)]
        indices = [index for index, _ in matches]
        names, classes = list(map(self._get_name, indices)), self._get_classes(indices)
        return ResultTable(
            label=names if classes is None else classes,
            id=forest.names(),
            distance=[distance for _, distance in matches],
            nearest=None if classes is None else names,
        )

    def evaluate(
        self, trees: TreesLike | None = None, labels: Iterable[object] | None = None
    ) -> Metrics:
        """Measure accuracy on `trees` or, without them, by leave-one-out cross-validation."""
        if trees is not None:
            return super().evaluate(trees, labels)
        self._check_classes(self.examples)
        if len(self.examples) < 2:
            raise InputError("leaving one tree out needs at least two")
        indices = [row[0][0] for row in self._find_neighbours(self.examples, 1, leave_out=True)]
        return measure_accuracy(self._get_classes(indices) or [], self.examples)

    def merge(self, *others: Model) -> Self:
        names = [name for model in self._collect_mergeable(others) for name in model.names]
        return replace(super().merge(*others), names=names, stored_pivots=None)

    def _get_merge_settings(self) -> dict[str, object]:
        return super()._get_merge_settings() | {"`search`": self.search}

    def store(self) -> ModelContents:
        settings, arrays = super().store()
        settings["search"] = self.search
        if any(self.names):
            settings["names"] = self.names
        if self.pivots is not None:
            arrays |= {"pivots": self.pivots.indices, "pivot_distances": self.pivots.distances}
        return settings, arrays

    @classmethod
    def restore(cls, stored: ModelState) -> NearestTrees:
        examples, costs = cls._restore_shared(stored)
        count, pivots = len(examples), None
        names = stored.get_setting("names", list) if "names" in stored.settings else [""] * count
        check_integrity(len(names) == count, "it does not have one name for each tree")
        check_integrity(set(map(type, names)) == {str}, "its names are not all strings")
        search: Any = stored.get_setting("search", str)
        check_integrity(search in get_args(Search), "its kind of search is unknown")
        if search != "bounds":
            indices = stored.get_array("pivots", np.int64, (None,), minimum=0, below=count)
            table = stored.get_array(
                "pivot_distances", np.float64, (len(indices), count), minimum=0
            )
            pivots = PivotTable(indices, table)
        return cls(examples, costs, names, search, pivots, reader_version=restore_version(stored))

    def summary(self) -> str:
        return f"nearest neighbours among {format_count(len(self.examples), 'tree')}"

    def describe(self) -> Page:
        classes, tables = self.examples.classes, []
        if classes is not None:
            rows = Counter(map(str, classes.tolist())).most_common()
            tables.append(Table("Classes", ["class", "trees"], rows))
        return self._build_page("Nearest trees", {"search": self.search}, *tables)
