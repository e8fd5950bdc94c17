"""SOM training against XPySom and MiniSom, mixed tables, and scaling to a million rows."""

import json
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Case, Entry, Measurement, Quality, Target, get_data_path, run_command
from syntagma import maps

_temp_directory = tempfile.TemporaryDirectory()
_SEED_COUNT = 5


def _load_letter() -> np.ndarray:
    values = maps.read(get_data_path("maps/letter-recognition.csv")).values
    return (values - values.mean(axis=0)) / values.std(axis=0)


def _load_fashion() -> np.ndarray:
    return maps.read(get_data_path("maps/fashion-20000x100.csv.xz")).values / 255


def _load_patches() -> np.ndarray:
    """Return 5x5-pixel patches of a photograph. No hyperparameter was tuned on these."""
    from sklearn.datasets import load_sample_image
    from sklearn.feature_extraction.image import extract_patches_2d

    image = load_sample_image("china.jpg") / 255
    return extract_patches_2d(image, (5, 5), max_patches=20_000, random_state=0).reshape(-1, 75)


def _learn_map(side: int, rows: np.ndarray, seed: int = 0) -> maps.Map:
    return maps.learn(rows, size=(side, side), standardise=False, seed=seed)


def _train_syntagma(side: int, rows: np.ndarray, seed: int = 0) -> np.ndarray:
    return _learn_map(side, rows, seed).weights


def _train_xpysom(side: int, rows: np.ndarray, seed: int = 0) -> np.ndarray:
    from xpysom import XPySom

    som = XPySom(side, side, rows.shape[1], random_seed=seed)
    som.train(rows, 10)
    return som.get_weights()


def _train_minisom(side: int, rows: np.ndarray) -> np.ndarray:
    from minisom import MiniSom

    decay = {
        "decay_function": "linear_decay_to_zero",
        "sigma_decay_function": "inverse_decay_to_one",
    }
    som = MiniSom(side, side, rows.shape[1], side / 4, 0.5, random_seed=0, **decay)
    som.pca_weights_init(rows)
    som.train(rows, 40_000, random_order=True)
    return som.get_weights()


def _compute_errors(rows: np.ndarray, weights: np.ndarray) -> Quality:
    """Compute QE and TE with scikit-learn's search, so that all libraries share one evaluator."""
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=2, algorithm="brute")
    distances, cells = search.fit(weights.reshape(-1, rows.shape[1]).astype(float)).kneighbors(rows)
    grid_distances = np.abs(np.diff(np.divmod(cells, len(weights)))).max(axis=0)
    return {"QE": distances[:, 0].mean(), "TE": (grid_distances > 1).mean()}


def _compute_mean_errors(
    train: Any, seed_count: int, rows: np.ndarray, first_weights: np.ndarray
) -> Quality:
    runs = [
        _compute_errors(rows, weights)
        for weights in (first_weights, *(train(rows, seed) for seed in range(1, seed_count)))
    ]
    return {name: np.mean([run[name] for run in runs]) for name in runs[0]}


def _is_no_worse(ours: Measurement, xpysom: Measurement, *_: Measurement) -> bool:
    return all(ours.quality[name] <= xpysom.quality[name] for name in ("QE", "TE"))


def _build_training_case(name: str, prepare: Any, side: int) -> Case:
    ours = partial(_train_syntagma, side)
    xpysom = partial(_train_xpysom, side)
    seed_count = _SEED_COUNT if side < 50 else 1
    single_run = {"warm_up": False, "repeat_count": 1}
    return Case(
        f"Training: {name}, {side}x{side}",
        [
            Entry(
                "Syntagma",
                prepare,
                ours,
                partial(_compute_mean_errors, ours, seed_count),
                repeat_count=10,
            ),
            Entry(
                "XPySom",
                prepare,
                xpysom,
                partial(_compute_mean_errors, xpysom, seed_count),
                False,
                2,
            ),
            Entry("MiniSom", prepare, partial(_train_minisom, side), _compute_errors, **single_run),
            Entry(
                "Syntagma, with hit counts",
                prepare,
                lambda rows: _learn_map(side, rows).hits,
                repeat_count=10,
            ),
        ],
        [
            Target(
                "10 times XPySom", lambda ours, peer, *_: peer.cpu_seconds >= 10 * ours.cpu_seconds
            ),
            Target(
                "50 times MiniSom",
                lambda ours, _, peer, __: peer.cpu_seconds >= 50 * ours.cpu_seconds,
            ),
            Target("neither error above XPySom's", _is_no_worse),
        ],
        needs_data=name != "patches",
    )


def _load_bird_strikes() -> maps.Data:
    return maps.read(get_data_path("maps/birdstrikes.csv.xz")).rank_categories()


def _measure_spread(data: maps.Data, first: maps.Map) -> Quality:
    """Return the worst value of each measure over the seeds."""
    soms = [first, *(maps.learn(data, seed=seed) for seed in range(1, _SEED_COUNT))]
    return {
        "empty cells": max((som.hits == 0).mean() for som in soms),
        "TE": max(som.statistics.topographic_error for som in soms),
        "largest cluster": max(som.hits[som.clusters == 1].sum() / som.hits.sum() for som in soms),
    }


def _split_bird_strikes() -> tuple[maps.Data, maps.Data, np.ndarray]:
    """Return training rows, test rows without a tenth of their values, and those rows whole."""
    data, rng = _load_bird_strikes(), np.random.default_rng(1)
    training, expected = np.split(rng.permutation(data.values), [8000])
    gaps = np.where(rng.random(expected.shape) < 0.1, np.nan, expected)
    return replace(data, values=training), replace(data, values=gaps), expected


def _impute_by_map(split: tuple[maps.Data, maps.Data, np.ndarray]) -> np.ndarray:
    training, gaps, _ = split
    frame = maps.learn(training).impute(gaps)
    for column, categories in gaps.categories.items():
        frame.isetitem(column, frame.iloc[:, column].map(list(categories).index))
    return frame.to_numpy(float)


def _impute_by_column(split: tuple[maps.Data, maps.Data, np.ndarray]) -> np.ndarray:
    from sklearn.impute import SimpleImputer

    training, gaps, _ = split
    modes, medians = (
        SimpleImputer(strategy=strategy).fit(training.values).transform(gaps.values)
        for strategy in ("most_frequent", "median")
    )
    return np.where(np.isin(range(modes.shape[1]), list(gaps.categories)), modes, medians)


def _score_imputation(
    split: tuple[maps.Data, maps.Data, np.ndarray], filled: np.ndarray
) -> Quality:
    training, gaps, expected = split
    is_removed = np.isnan(gaps.values) & ~np.isnan(expected)
    is_categorical = np.isin(range(expected.shape[1]), list(gaps.categories))
    errors = np.abs(filled - expected) / np.nanstd(training.values, axis=0)
    return {
        "accuracy": (filled == expected)[is_removed & is_categorical].mean(),
        "MAE": errors[is_removed & ~is_categorical].mean(),
    }


def _generate_million_rows() -> np.ndarray:
    """Generate forty Gaussian clusters, with noise in every column."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1_000_000, 50))
    centres = rng.normal(0, 2, (40, 50))
    for block in np.split(rows, 100):
        block += centres[rng.integers(40, size=len(block))]
    return rows


def _write_million_rows() -> Path:
    path = Path(_temp_directory.name, "million.csv")
    header = ",".join(f"x{n}" for n in range(50))
    np.savetxt(path, _generate_million_rows(), "%.4f", ",", header=header, comments="")
    return path


def _learn_and_evaluate_by_cli(path: Path) -> Quality:
    run_command("learn", "map", path, "--threads", 1, "-o", path.with_suffix(".syn"))
    return json.loads(
        run_command("evaluate", path.with_suffix(".syn"), path, "--threads", 1, "--json")
    )


def _build_large_entry(name: str, prepare: Any, run: Any, whole_process: bool) -> Entry:
    return Entry(
        name, prepare, run, lambda _, metrics: metrics, False, 1, whole_process=whole_process
    )


def _learn_by_cli(path: Path) -> str:
    return run_command(
        "learn", "map", path, "--threads", 1, "-o", Path(_temp_directory.name, "map.syn")
    )


CASES = [
    *(
        _build_training_case(name, prepare, side)
        for name, prepare in (("letter", _load_letter), ("fashion", _load_fashion))
        for side in (20, 50)
    ),
    _build_training_case("patches", _load_patches, 30),
    Case(
        "A mixed table: bird strikes",
        [Entry("Syntagma", _load_bird_strikes, maps.learn, _measure_spread)],
        [
            Target("under 10% empty cells", lambda ours: ours.quality["empty cells"] < 0.1),
            Target("TE 0.10", lambda ours: ours.quality["TE"] <= 0.1),
            Target("no cluster over 80%", lambda ours: ours.quality["largest cluster"] <= 0.8),
        ],
        needs_data=True,
    ),
    Case(
        "Imputation: bird strikes",
        [
            Entry("Syntagma", _split_bird_strikes, _impute_by_map, _score_imputation),
            Entry("medians and modes", _split_bird_strikes, _impute_by_column, _score_imputation),
        ],
        [
            Target(
                "better than medians and modes",
                lambda ours, peer: (
                    ours.quality["accuracy"] > peer.quality["accuracy"]
                    and ours.quality["MAE"] < peer.quality["MAE"]
                ),
            )
        ],
        needs_data=True,
    ),
    Case(
        "A million rows of 50 columns, trained and evaluated",
        [
            _build_large_entry(
                "Python",
                _generate_million_rows,
                lambda rows: maps.learn(rows).evaluate(rows),
                False,
            ),
            _build_large_entry(
                "Commands, from CSV", _write_million_rows, _learn_and_evaluate_by_cli, True
            ),
        ],
        [
            Target(
                "30 s of CPU",
                lambda *measurements: all(
                    measurement.cpu_seconds <= 30 for measurement in measurements
                ),
            ),
            Target(
                "1 GB",
                lambda *measurements: all(
                    measurement.megabytes <= 1000 for measurement in measurements
                ),
            ),
        ],
    ),
    Case(
        "CLI, whole process",
        [
            Entry(name, partial(get_data_path, f"maps/{name}"), _learn_by_cli, whole_process=True)
            for name in ("penguins.csv", "letter-recognition.csv", "fashion-20000x100.csv.xz")
        ],
        needs_data=True,
    ),
]
