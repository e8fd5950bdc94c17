import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import syntagma
from syntagma import InputError, maps
from tests.maps.samples import generate_rows


@pytest.mark.parametrize("method", ["batch", "online", "online-gaussian"])
@pytest.mark.parametrize("feature_count", [2, 60])
def test_learn_preserves_topology_of_plane(method, feature_count):
    rng = np.random.default_rng(0)
    rows = rng.random((3000, 2)) @ np.linalg.qr(rng.normal(size=(feature_count, 2))).Q.T
    metrics = maps.learn(rows, size="10x10", method=method, standardise=False).evaluate(rows)
    assert metrics["quantisation_error"] < 0.055
    assert metrics["topographic_error"] < 0.02


def test_learn_is_independent_of_thread_count(tmp_path):
    for threads in (1, 3):
        with syntagma.use_threads(threads):
            maps.learn(generate_rows(30_000, 0.01), size=12).save(tmp_path / str(threads))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


@given(st.integers(1, 12), st.integers(1, 4), st.integers(1, 9), st.integers(1, 9), st.booleans())
def test_learn_accepts_any_small_table(row_count, feature_count, rows, columns, hexagonal):
    values = np.column_stack(
        [generate_rows(row_count, 0.3)[:, :feature_count], np.full(row_count, 0.1)]
    )
    shape = "hexagonal" if hexagonal else "rectangular"
    som = maps.learn(values, size=(rows, columns), grid=shape)
    assert np.isfinite(som.weights).all()
    assert som.weights[..., -1] == pytest.approx(0.1)
    assert som.hits.sum() == row_count


def test_learn_classifies_penguins(data):
    penguins = syntagma.maps.read(data / "maps/penguins.csv")
    assert syntagma.maps.learn(penguins).evaluate(penguins)["accuracy"] == pytest.approx(
        0.98, abs=0.02
    )


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([], {}, "rows by columns"),
        ([[1, 2], [3]], {}, "equally long"),
        ([["a", "b"]], {}, "DataFrame"),
        ([[1, 2], [3, np.inf]], {}, "row 2 .* infinite"),
        ([[np.nan]], {}, "every value is missing"),
        ([[1]], {"size": "big"}, "20x30"),
        ([[1]], {"size": (0, 3)}, "1 to 1,000"),
        ([[1]], {"sigma": 0}, "sigma"),
        ([[1]], {"labels": [1, 2]}, "has 2 for 1"),
    ],
)
def test_learn_rejects_invalid_input(rows, options, message):
    with pytest.raises(InputError, match=message):
        maps.learn(rows, **options)
