import numpy as np


def generate_rows(row_count=200, missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(row_count, 4))
    rows[:, 1:][rng.random((row_count, 3)) < missing] = np.nan
    return rows
