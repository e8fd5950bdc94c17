"""Matching skeletons by their descriptors, as point sets or as ordered trees.

Point sets use the modified Hausdorff distance (Dubuisson and Jain 1994), and trees use the tree
edit distance (Zhang and Shasha 1989).
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from syntagma.core.arrays import Float32Array, Float64Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import kernel
from syntagma.core.search.neighbours import CosineIndex
from syntagma.handwriting.algorithms.descriptors import ShapeDescriptors
from syntagma.handwriting.algorithms.registration import (
    DeformableShape,
    compute_pairing_costs,
    find_nearest_partners,
)
from syntagma.handwriting.algorithms.skeleton import Skeleton
from syntagma.trees.edit_distance.keyroots import find_keyroots
from syntagma.trees.edit_distance.zhang_shasha import (
    accumulate_subtree_savings,
    build_column_layout,
    get_best_saving,
)

# Example indices, nearest first, and their distances.
type SearchResult = tuple[Int64Array, Float64Array]

# Below 1, so that one outlying stroke does not dominate the distance.
_DISTANCE_EXPONENT = 0.75
# The cost of a deletion plus an insertion. A rename costs the squared descriptor distance.
_REPLACEMENT_COST = 0.35
_ESTIMATE_SHORTLIST_SIZE = 4


class Matcher(ABC):
    """Finds the examples that are nearest to a skeleton."""

    # The number of nearest neighbours that vote on the class.
    voter_count: ClassVar[int] = 1

    @abstractmethod
    def find_nearest(self, query: Skeleton, top: int) -> SearchResult: ...

    def estimate_distance(self, query: Skeleton) -> float:
        """Return a cheap upper bound on the distance to the nearest example."""
        return float(self.find_nearest(query, 1)[1][0])


class _DescriptorMatcher(Matcher):
    """Shortlists examples by global descriptor, then reranks them by `_compute_distances`."""

    def __init__(self, examples: Sequence[Skeleton]) -> None:
        self._descriptors, global_descriptors = zip(
            *map(ShapeDescriptors.from_skeleton, examples), strict=True
        )
        self._shortlist_index = CosineIndex(np.array(global_descriptors))

    def find_nearest(self, query: Skeleton, top: int) -> SearchResult:
        return self._search(query, top, max(top, self.voter_count))

    def estimate_distance(self, query: Skeleton) -> float:
        return float(self._search(query, 1, _ESTIMATE_SHORTLIST_SIZE)[1][0])

    def _search(self, query: Skeleton, top: int, shortlist_size: int) -> SearchResult:
        descriptors, global_descriptor = ShapeDescriptors.from_skeleton(query)
        shortlist = next(
            self._shortlist_index.find_nearest(global_descriptor[None], shortlist_size)
        )
        indices = np.sort(shortlist[0])
        distances = np.array(
            self._compute_distances(
                query, DeformableShape.from_descriptors(descriptors), indices.tolist()
            )
        )
        order = np.argsort(distances, kind="stable")[:top]
        return indices[order], distances[order]

    @abstractmethod
    def _compute_distances(
        self, query: Skeleton, deformable: DeformableShape, indices: list[int]
    ) -> list[float]: ...


class PointMatcher(_DescriptorMatcher):
    """The modified Hausdorff distance, which ignores how strokes are connected."""

    voter_count = 48

    def _compute_distances(
        self, query: Skeleton, deformable: DeformableShape, indices: list[int]
    ) -> list[float]:
        return [
            _compute_hausdorff_distance(deformable, self._descriptors[index]) for index in indices
        ]


class TreeMatcher(_DescriptorMatcher):
    """The tree edit distance, as a fraction of the cost of replacing every node."""

    voter_count = 24

    def __init__(self, examples: Sequence[Skeleton]) -> None:
        super().__init__(examples)
        self._trees = [example.to_preorder() for example in examples]

    def _compute_distances(
        self, query: Skeleton, deformable: DeformableShape, indices: list[int]
    ) -> list[float]:
        tree = query.to_preorder()
        return [
            _compute_edit_distance(
                compute_pairing_costs(deformable, self._descriptors[index]),
                *tree,
                *self._trees[index],
            )
            for index in indices
        ]


@kernel
def _compute_hausdorff_distance(query: DeformableShape, example: Float32Array) -> float:
    """Average the cost of each point's nearest partner, in both directions."""
    costs = compute_pairing_costs(query, example)
    query_partners, example_partners = find_nearest_partners(costs)
    total, power = 0.0, np.float32(_DISTANCE_EXPONENT)
    for point, other in enumerate(query_partners):
        total += costs[point, other] ** power / len(query_partners)
    for other, point in enumerate(example_partners):
        total += costs[point, other] ** power / len(example_partners)
    return total / 2


@kernel
def _compute_edit_distance(
    costs: Float32Array, a: Int64Array, a_sizes: Int32Array, b: Int64Array, b_sizes: Int32Array
) -> float:
    """Return the normalised edit distance of two trees, given their points in preorder.

    Zhang-Shasha maximises the savings of renames over deletions and insertions. The artificial
    roots, at index 0, save nothing.
    """
    savings = np.zeros((len(a_sizes), len(b_sizes)))
    for v, point in enumerate(a):
        for w, other in enumerate(b):
            savings[v + 1, w + 1] = max(1 - costs[point, other] / _REPLACEMENT_COST, 0)
    accumulate_subtree_savings(
        a_sizes, build_column_layout(b_sizes, find_keyroots(b_sizes)), savings
    )
    return 1 - 2 * get_best_saving(savings, 0, len(b_sizes)) / (len(a) + len(b))
