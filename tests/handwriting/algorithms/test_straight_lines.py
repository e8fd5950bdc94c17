import itertools

import numpy as np
import pytest

from syntagma.handwriting.algorithms.straight_lines import Rules, _mark_runs


@pytest.mark.parametrize("seed", range(5))
def test_mark_runs_matches_run_length_encoding(seed):
    ink = np.random.default_rng(seed).random((20, 60)) < 0.85
    expected = [
        [
            is_ink and len(run) >= 9
            for is_ink, group in itertools.groupby(row)
            for run in [list(group)]
            for _ in run
        ]
        for row in ink
    ]
    _mark_runs(ink, 0.0, 9, runs := np.zeros_like(ink))
    assert runs.tolist() == expected


@pytest.mark.parametrize("slope", [-0.06, 0, 0.03])
def test_erase_removes_sloping_rule_and_restores_crossing_stroke(slope):
    intensity, columns = np.zeros((60, 200), np.float32), np.arange(200)
    intensity[np.rint(30 + slope * columns).astype(int), columns] = 1
    intensity[5:55, 100:104] = 1
    erased = Rules.from_ink(intensity > 0, 150, 59).erase(intensity)
    assert erased[5:55, 100:104].all()
    assert not erased[:, :97].any()
    assert not erased[:, 107:].any()
