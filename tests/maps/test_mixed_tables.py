import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import syntagma
from syntagma import InputError, maps
from syntagma.estimators import MapClassifier

VERSION_2 = Path(__file__).with_name("version-2.syn")


def generate_customers(row_count=300):
    """Two segments, which determine the plan, the region and the age; `cost` is heavy-tailed."""
    rng = np.random.default_rng(0)
    segments = np.arange(row_count) % 2
    return pd.DataFrame(
        {
            "plan": np.array(["free", "<pro>"])[segments],
            "region": np.array(["north", "south"])[segments],
            "age": rng.normal(30 + 30 * segments, 2).round(),
            "cost": rng.lognormal(3, 2.5, row_count).round(2),
        }
    )


def test_learn_returns_weights_in_data_units():
    frame = generate_customers()
    som = maps.learn(frame)
    assert som.columns == ["plan=<pro>", "plan=free", "region=north", "region=south", "age", "cost"]
    assert list(som.encoding.knots) == [3]
    assert som.weights[..., :2].sum(axis=2) == pytest.approx(1, abs=1e-4)
    assert np.median(som.weights[..., -1]) == pytest.approx(frame.cost.median(), rel=0.5)
    cells = som.predict(frame) @ [som.grid.column_count, 1]
    assert (np.bincount(cells, minlength=len(som.grid)) == som.hits.ravel()).all()
    assert not maps.learn(frame, ranks=False).encoding.knots


@given(st.lists(st.sampled_from([0, 0, 0, 1, 2.5, -3, np.nan]), min_size=1, max_size=30))
def test_encoding_decodes_what_it_encoded(costs):
    values = np.array([[1e9, 1], *([cost, index % 3] for index, cost in enumerate(costs * 60))])
    data = maps.Data(values, ["cost", "kind"], categories={1: ["a", "b", "c"]}).rank_categories()
    encoding = maps.learn(data, size=2).encoding
    is_present = ~np.isnan(values[:, 0])
    assert (encoding.decode(encoding.encode(data.values)) == data.values)[is_present].all()


def test_predict_matches_categories_by_normalised_text():
    som = maps.learn(
        {"zip": ["02134", "90210"] * 9, "plan": ["free", "free", "paid"] * 6, "x": range(18)}
    )
    assert (som.columns[:2], som.left_out) == (["zip=02134", "zip=90210"], {"plan": "label"})
    expected = som.predict({"zip": ["02134"], "x": [3]})
    assert (som.predict({"x": [3], "ZIP": [2134]}) == expected).all()
    assert som.predict_rows({"zip": ["55555"], "x": [3]})["distance"][0] > 0.7
    with pytest.raises(InputError, match="'column 1' must be categorical"):
        som.predict([[2134, 3]])


@pytest.mark.parametrize(
    ("options", "names", "categorical"),
    [
        ({}, ["a", "b", "n"], [0, 1]),
        ({"label": "a"}, ["b", "n"], [0]),
        ({"ignore": "a"}, ["n"], []),
        ({"ignore": "a", "categorical": "b,n"}, ["b", "n"], [0, 1]),
        ({"use": "n,b"}, ["n", "b"], [1]),
    ],
)
def test_read_selects_categorical_columns(write, options, names, categorical):
    rows = (f"x{row % 2},y{row % 3},{row % 7},{1990 + row % 40}-01-05\n" for row in range(99))
    data = maps.read(write("t.csv", "a,b,n,day\n" + "".join(rows)), **options)
    assert (data.names, list(data.categories)) == (names, categorical)
    assert data.left_out["day"] == "dates"


def test_read_joins_categories_of_chunks_and_files(write, monkeypatch, tmp_path):
    monkeypatch.setattr("syntagma.core.io.tables.rows._CHUNK_CHARACTERS", 1)
    frame = generate_customers(50_000).sort_values("plan")
    first = write("a.csv", frame[:49_000].to_csv(index=False))
    second = write(
        "b.csv", frame[49_000:].iloc[:, ::-1].to_csv(index=False).replace("free", "FREE")
    )
    maps.learn(maps.read(first, second), size=3).save(tmp_path / "files.syn")
    maps.learn(frame, size=3).save(tmp_path / "frame.syn")
    expected = syntagma.load(tmp_path / "frame.syn").weights
    assert syntagma.load(tmp_path / "files.syn").weights == pytest.approx(
        expected, rel=1e-4, abs=1e-4
    )


def test_impute_fills_only_missing_values():
    frame = generate_customers()
    gaps = frame.astype({"plan": "category"}).assign(note="kept")
    gaps.loc[:9, "plan"], gaps.loc[10:19, "age"], gaps.iloc[20, :4] = None, None, None
    gaps.loc[21, "plan"] = None
    completed = maps.learn(gaps).impute(gaps)
    assert gaps.isna().sum().sum() == 25
    assert not completed.isna().any(axis=None)
    assert completed.plan[:20].tolist() == frame.plan[:20].tolist()
    assert completed.age[:20].tolist() == pytest.approx(frame.age[:20].tolist(), abs=8)
    assert completed[22:].equals(gaps[22:])


def test_impute_returns_array_for_array():
    rows = np.linspace(0, 1, 200)[:, None] * [1, 2]
    assert maps.learn(rows).impute([[0.5, np.nan]]) == pytest.approx(np.array([[0.5, 1]]), abs=0.05)


def test_cli_imputes_and_describes_mixed_table(cli, write):
    cli("learn", "map", write("t.csv", generate_customers().to_csv(index=False)), "-o", "m.syn")
    gaps = write("u.csv", "id,cost,plan,region,age\n007,0.123456789012,NA,south,61\n8,5,new,,30\n")
    assert cli("predict", "m.syn", gaps, "--impute").splitlines() == [
        "id\tcost\tplan\tregion\tage",
        "007\t0.123456789012\t<pro>\tsouth\t61",
        "8\t5\tnew\tnorth\t30",
    ]
    record = json.loads(cli("predict", "m.syn", gaps, "--impute", "--json").splitlines()[1])
    assert record == {"id": "8", "cost": 5, "plan": "new", "region": "north", "age": 30}
    assert "plan is more often <pro>" in cli("show", "m.syn")
    cli("show", "m.syn", "-o", "m.html")
    page = Path("m.html").read_text()
    assert page.count("<title>cell ") == 81
    assert "plan: &lt;pro&gt; (100%)" in page
    assert "Component planes: region" in page
    assert "<pro>" not in page


def test_estimator_accepts_categorical_columns():
    frame = generate_customers()
    features = frame[["region", "cost"]]
    assert MapClassifier().fit(features, frame.plan).score(features, frame.plan) > 0.95


def test_learn_spreads_bird_strikes(data):
    som = maps.learn(maps.read(data / "maps/birdstrikes.csv.xz"))
    assert som.left_out == {"Flight Date": "dates"}
    assert (som.hits == 0).mean() < 0.1
    assert som.statistics.topographic_error <= 0.1
    assert som.hits[som.clusters == 1].sum() <= 8000


def test_load_reads_format_version_2():
    rows = {"plan": [None], "region": ["south"], "age": [61], "cost": [5]}
    assert syntagma.load(VERSION_2).impute(rows).plan[0] == "<pro>"
