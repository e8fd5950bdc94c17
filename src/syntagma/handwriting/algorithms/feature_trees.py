"""Rico's feature trees: a node per stroke segment, labelled with its length and direction.

They are compared by tree edit distance, with a linear scan or with AESA (Vidal 1986).
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, TypedDict

import numpy as np

from syntagma import trees
from syntagma.core.arrays import Float64Array, Int32Array
from syntagma.core.preorder import NO_PARENT
from syntagma.core.progress import Progress
from syntagma.core.ragged import compute_lengths, compute_offsets
from syntagma.core.search.metric_index import PivotTable
from syntagma.core.symbols import Categorical, Vocabulary
from syntagma.handwriting.algorithms.matching import Matcher, SearchResult
from syntagma.handwriting.algorithms.skeleton import Skeleton
from syntagma.trees.edit_distance.neighbours import NearestTrees
from syntagma.trees.forest import Forest

_MAX_FIT_EXAMPLES, _MIN_FIT_PER_CLASS = 300, 12
_STEP_FACTORS = (2, 1.5)


@dataclass(frozen=True)
class _Labelling:
    """A quantisation of segments. Each unit scales the weights for one class of difference."""

    # The upper bounds of the length classes, in pixels at the working size.
    length_bounds: tuple[float, ...]
    direction_count: int
    length_unit: float = 1
    direction_unit: float = 1

    @cached_property
    def segments(self) -> list[tuple[int, int]]:
        return list(product(range(len(self.length_bounds) + 1), range(self.direction_count)))

    @cached_property
    def labels(self) -> Vocabulary:
        names = (f"{length};{direction}" for length, direction in self.segments)
        return Vocabulary((*names, "start"))


_COARSE = _Labelling((3, 6, 10, 16), 8)
# The square roots of these bounds are about evenly spaced.
_FINE = _Labelling((2.5, 4, 5.5, 7, 9, 11, 13.5, 16.5, 20, 25, 32), 16, 0.6, 1 / 3)


class EditCostOptions(TypedDict):
    """Keyword arguments of `trees.distance`."""

    rename: float
    costs: dict[str, Any]


class Weights(NamedTuple):
    """The weights of the edit costs between feature trees.

    Parameters
    ----------
    insertion : float, default=1.0
        The cost of inserting a node, relative to deleting it.
    length : float, default=1.0
        Deleting a node costs 2, plus this for each length class.
    turn : float, default=0.75
        The cost of renaming per direction class, relative to deleting the shorter segment.
    stretch : float, default=1.0
        The cost of renaming per length class of difference.

    Notes
    -----
    With fine labels, a length class counts 0.6 and a direction class one third.
    """

    insertion: float = 1.0
    length: float = 1.0
    turn: float = 0.75
    stretch: float = 1.0

    def costs(self, *, fine: bool = False) -> EditCostOptions:
        """Build the cost tables. A start node is never renamed.

        Parameters
        ----------
        fine : bool, default=False
            Build them for the labels of ``feature_trees(images, fine=True)``.

        Returns
        -------
        dict
            The options ``rename`` and ``costs`` of `trees.distance`.
        """
        labelling = _FINE if fine else _COARSE
        length_classes, directions = np.array(labelling.segments, float).T
        lengths = labelling.length_unit * length_classes
        direction_differences = (directions[:, None] - directions) % labelling.direction_count
        turns = labelling.direction_unit * direction_differences
        length_differences = np.abs(lengths[:, None] - lengths)
        segment_costs = 2 + self.length * lengths
        # The direction of a short segment is mostly an artefact of thinning.
        rotations = np.minimum(turns, turns.T) * np.minimum(segment_costs[:, None], segment_costs)
        renames = self.turn * rotations + self.stretch * length_differences
        deletes = np.append(segment_costs, 1)

        def index_by_label(values: Iterable[Any]) -> dict[Any, Any]:
            return dict(zip(labelling.labels, values, strict=False))

        costs = {
            "delete": index_by_label(deletes),
            "insert": index_by_label(self.insertion * deletes),
            "rename": index_by_label(map(index_by_label, renames)),
        }
        return {"rename": 1e6, "costs": costs}


def build_forest(skeletons: Sequence[Skeleton], *, fine: bool) -> Forest:
    labelling = _FINE if fine else _COARSE
    labels, sizes = zip(*(_build_tree(skeleton, labelling) for skeleton in skeletons), strict=True)
    coded = Categorical(labelling.labels, np.concatenate(labels, dtype=np.int32))
    return Forest(coded, np.concatenate(sizes), compute_offsets(compute_lengths(sizes)))


def _build_tree(skeleton: Skeleton, labelling: _Labelling) -> tuple[np.ndarray, Int32Array]:
    """Return the labels and subtree sizes in preorder. Directions go anticlockwise from east."""
    direction_count, start_code = labelling.direction_count, len(labelling.segments)
    dx, dy = (skeleton.points - skeleton.points[skeleton.parents]).T
    directions = np.rint(np.arctan2(-dy, dx) * direction_count / (2 * np.pi)).astype(int)
    length_classes = np.digitize(np.hypot(dx, dy), labelling.length_bounds)
    labels = length_classes * direction_count + directions % direction_count
    labels[skeleton.parents == NO_PARENT] = start_code
    order, sizes = skeleton.to_preorder()
    return np.append(start_code, labels[order]), sizes


class RicoMatcher(Matcher):
    """Exact search by tree edit distance, with AESA if the distance matrix is given."""

    def __init__(
        self,
        examples: Sequence[Skeleton],
        weights: Weights,
        table: Float64Array | None,
        *,
        fine: bool,
    ) -> None:
        self._fine = fine
        self._trees: NearestTrees = trees.learn(
            build_forest(examples, fine=fine), method="nearest", **weights.costs(fine=fine)
        )
        if table is not None:
            pivots = PivotTable(np.arange(len(examples)), table)
            self._trees = replace(self._trees, search="aesa", stored_pivots=pivots)

    def find_nearest(self, query: Skeleton, top: int) -> SearchResult:
        forest = build_forest([query], fine=self._fine)
        indices, distances = zip(*self._trees.nearest(forest, top=top), strict=True)
        return np.array(indices), np.array(distances)


def compute_distance_matrix(examples: Sequence[Skeleton], weights: Weights) -> Float64Array:
    return trees.distance_matrix(build_forest(examples, fine=True), **weights.costs(fine=True))


def fit_weights(examples: Sequence[Skeleton], classes: Int32Array) -> Weights:
    """Fit the weights by coordinate search on a smoothed leave-one-out accuracy."""
    members = [np.flatnonzero(classes == code) for code in np.unique(classes)]
    max_per_class = max(_MIN_FIT_PER_CLASS, _MAX_FIT_EXAMPLES // len(members))
    members = [
        indices[:: math.ceil(len(indices) / max_per_class)]
        for indices in members
        if len(indices) > 1
    ]
    if len(members) < 2:
        return Weights()
    selected = np.concatenate(members)[:_MAX_FIT_EXAMPLES]
    sample = [examples[index] for index in selected]
    is_same_class = classes[selected, None] == classes[selected]
    scores: dict[Weights, float] = {}

    def compute_score(weights: Weights) -> float:
        if weights not in scores:
            votes = (compute_distance_matrix(sample, weights) + 0.1) ** -16
            np.fill_diagonal(votes, 0)
            scores[weights] = ((votes * is_same_class).sum(axis=1) / votes.sum(axis=1)).mean()
        return scores[weights]

    best = Weights()
    with Progress("Fitting the costs", len(_STEP_FACTORS) * len(best)) as progress:
        for step, name in product(_STEP_FACTORS, Weights._fields):
            candidates = (getattr(best, name) * factor for factor in (1, step, 1 / step))
            best = max(
                (best._replace(**{name: candidate}) for candidate in candidates), key=compute_score
            )
            progress.advance()
    return best
