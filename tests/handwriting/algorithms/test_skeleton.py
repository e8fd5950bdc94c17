import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import approximate_polygon

from syntagma.handwriting.algorithms.skeleton import Skeleton
from tests.handwriting.samples import sample_ink, sample_skeleton

SEEDS = st.integers(0, 10_000)


@given(SEEDS)
def test_skeleton_has_one_tree_per_component(seed):
    ink = sample_ink(seed)
    points, parents = Skeleton.from_ink(ink)
    assert (parents == -1).sum() == ndimage.label(ink, np.ones((3, 3)))[1]
    assert ink[*points.T[::-1].astype(int)].all()
    assert (parents < np.arange(len(parents))).all()
    assert (np.abs(points - points[parents]).max(axis=1)[parents >= 0] == 1).all()


@given(SEEDS)
def test_preorder_keeps_subtrees_contiguous(seed):
    skeleton = sample_skeleton(seed)
    order, sizes = skeleton.to_preorder()
    assert sorted(order) == list(range(sizes[0] - 1))
    for position, point in enumerate(order):
        ancestors = [other for other in range(position) if other + sizes[other + 1] > position]
        assert skeleton.parents[point] == (order[ancestors[-1]] if ancestors else -1)


@given(SEEDS)
def test_dominant_points_match_douglas_peucker(seed):
    heights = np.random.default_rng(seed).normal(0, 0.4, 40).cumsum().cumsum() / 3
    points = np.column_stack([10 * np.arange(40), heights]).astype(np.float32)
    corners = Skeleton(points, np.arange(-1, 39, dtype=np.int32)).select_dominant_points().points
    assert corners.tolist() == approximate_polygon(points, 1.5).tolist()


def test_dominant_points_join_broken_stroke():
    ink = np.zeros((3, 40), bool)
    ink[1, :15] = ink[1, 20:] = True
    points, parents = Skeleton.from_ink(ink).select_dominant_points()
    assert (points[:, 0].tolist(), parents.tolist()) == ([0, 14, 20, 39], [-1, 0, 1, 2])
