from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

from syntagma import InputError
from syntagma.core.io import model_file
from tests import fuzz


@pytest.mark.filterwarnings("ignore:overflow|invalid value|divide by zero")
@pytest.mark.parametrize("name", fuzz.TARGETS)
def test_mutated_input_gives_result_or_input_error(name, tmp_path):
    fuzz.run_samples(name, tmp_path)
    for seed in range(100 if name.endswith(".syn") else 30):
        fuzz.run_trial(name, seed, tmp_path)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("index.syn", {"topic_weight": -1.0}, "weight of its topics"),
        ("map.syn", {"spread": np.full(3, 1e-300)}, "do not fit its scale"),
        ("index.syn", {"term_vectors": np.zeros((23, 9), np.float32)}, None),
        ("index.syn", {"ids": [*"abcdefgh", "4" * 5000]}, None),
    ],
)
def test_model_file_regressions(name, change, message, tmp_path):
    exercise, (sample,), _ = fuzz.TARGETS[name]
    stored = model_file.read_model_file(sample)
    part = "arrays" if change.keys() <= stored.arrays.keys() else "settings"
    model_file.write_model_file(
        tmp_path / name, replace(stored, **{part: getattr(stored, part) | change})
    )
    with pytest.raises(InputError, match=message) if message else nullcontext():
        exercise(tmp_path / name)
