import numpy as np
import pytest

from syntagma.maps.algorithms import batch, online
from syntagma.maps.algorithms.bmu_search import Points
from syntagma.maps.algorithms.scaling import Scaling
from syntagma.maps.grid import Grid
from tests.maps import naive
from tests.maps.samples import generate_rows

IDENTITY_SCALING = Scaling(np.zeros(4), np.ones(4), 1.0)


@pytest.mark.parametrize("hexagonal", [False, True])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_batch_and_online_steps_match_naive(hexagonal, missing):
    rows, grid, weights = (
        generate_rows(missing=missing),
        Grid(4, 5, hexagonal),
        generate_rows(20, seed=1),
    )
    points = Points.from_values(rows, IDENTITY_SCALING)
    updated = batch.compute_batch_update(points, weights.astype(np.float32), grid, 1.1)
    assert updated == pytest.approx(
        naive.compute_batch_update(rows, weights, grid.coordinates, 1.1), abs=1e-5
    )
    schedule = np.linspace(0.5, 0, 30), np.linspace(1.9, 0.6, 30)
    steps = online.OnlineSteps(points.matrix[:30], points.presence, *schedule)
    for bubble in (False, True):
        planes = np.ascontiguousarray(weights.T, np.float32)
        online.apply_online_steps(planes, grid.coordinates, steps, bubble, np.empty(20, np.float32))
        expected = naive.apply_online_steps(rows[:30], weights, grid.coordinates, *schedule, bubble)
        assert expected == pytest.approx(planes.T, abs=1e-3)
