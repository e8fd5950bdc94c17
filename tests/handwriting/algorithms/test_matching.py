import numpy as np
import pytest
from scipy.spatial.distance import cdist

from syntagma import trees
from syntagma.handwriting.algorithms.descriptors import ShapeDescriptors
from syntagma.handwriting.algorithms.matching import PointMatcher, TreeMatcher
from syntagma.handwriting.algorithms.registration import DeformableShape, compute_pairing_costs
from tests.handwriting.samples import sample_skeleton


def compute_costs_naively(query, example):
    warped = query.descriptors.T.copy()
    for _ in range(2):
        costs = cdist(warped, example.T, "sqeuclidean")
        partners = [
            [row.argmin(), *np.flatnonzero(costs.argmin(axis=0) == point)]
            for point, row in enumerate(costs)
        ]
        original = query.descriptors[:2].T
        displacements = (
            np.array([example[:2, others].mean(axis=1) for others in partners]) - original
        )
        warped[:, :2] = original + query.basis.T @ (query.projection @ displacements)
    return cdist(warped, example.T, "sqeuclidean")


@pytest.mark.parametrize("seed", range(10))
def test_distances_match_naive_implementations(seed):
    a, b = sample_skeleton(seed), sample_skeleton(seed + 100)
    query = DeformableShape.from_descriptors(ShapeDescriptors.from_skeleton(a).descriptors)
    example = ShapeDescriptors.from_skeleton(b).descriptors
    costs = compute_costs_naively(query, example)
    assert compute_pairing_costs(query, example) == pytest.approx(costs, abs=1e-3)
    hausdorff_distance = np.mean([(costs.min(axis=axis) ** 0.75).mean() for axis in (0, 1)])
    assert PointMatcher([b]).find_nearest(a, 1)[1] == pytest.approx([hausdorff_distance], rel=1e-3)

    def build_tree(skeleton, side, point=-1):
        children = [p for p in skeleton.to_preorder()[0] if skeleton.parents[p] == point]
        name = "root" if point < 0 else f"{side}{point}"
        return (name, *(build_tree(skeleton, side, child) for child in children))

    def compute_rename_cost(old, new):
        return 9 if "root" in (old, new) else costs[int(old[1:]), int(new[1:])] / 0.35

    edits = trees.distance(
        build_tree(a, "a"), build_tree(b, "b"), insert=0.5, delete=0.5, rename=compute_rename_cost
    )
    assert TreeMatcher([b]).find_nearest(a, 1)[1] == pytest.approx(
        [2 * edits / sum(costs.shape)], 1e-3
    )
