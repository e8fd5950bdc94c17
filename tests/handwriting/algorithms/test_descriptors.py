import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma.handwriting.algorithms.descriptors import ShapeDescriptors
from tests.handwriting.samples import sample_skeleton

SEEDS = st.integers(0, 10_000)


@given(SEEDS)
def test_descriptors_agree_with_their_definitions(seed):
    skeleton = sample_skeleton(seed)
    descriptors, global_descriptor = ShapeDescriptors.from_skeleton(skeleton)
    z = descriptors[0] + 1j * descriptors[1]
    assert abs(z.mean()) < 1e-5
    assert 0.7 < z.std() < 1.6
    for point, direction in enumerate(descriptors[2] + 1j * descriptors[3]):
        ends = (skeleton.parents == point) | (np.arange(len(z)) == skeleton.parents[point])
        doubled = np.exp(2j * np.angle(z[ends] - z[point]))
        assert direction == pytest.approx(0.35 * doubled.sum() / max(ends.sum(), 1), abs=1e-4)
    sector_centres = z + 0.6 * np.exp(2j * np.pi * np.arange(8) / 8)[:, None]
    ink = (np.maximum(1 - abs(sector_centres[..., None] - z) ** 2 / 0.49, 0) ** 2).sum(axis=2)
    assert descriptors[4:] == pytest.approx(np.sqrt(ink / (ink.sum(axis=0) + 4)), abs=1e-4)
    grid_weights = np.exp(
        -(((descriptors[:2, :, None] - np.linspace(-1.6, 1.6, 8)) / 0.35) ** 2) / 2
    )
    runs = np.maximum(descriptors[[2, 2, 3, 3]] * [[1], [-1], [1], [-1]], 0)
    grid = np.einsum("dp,py,px->dyx", runs, grid_weights[1], grid_weights[0]).ravel()
    assert global_descriptor == pytest.approx(np.sqrt(grid / grid.sum()), abs=1e-3)
