import numpy as np
import pandas as pd
import pytest

from syntagma import InputError, maps
from tests.maps import naive
from tests.maps.samples import generate_rows


@pytest.mark.parametrize("grid", ["rectangular", "hexagonal"])
@pytest.mark.parametrize("standardise", [False, True])
def test_predict_and_evaluate_match_naive_search(grid, standardise):
    rows = generate_rows(missing=0.1) * [1, 2, 5, 3] + 1e9
    som = maps.learn(rows, size=(5, 7), grid=grid, standardise=standardise)
    assert som.weights.shape == (5, 7, 4)
    spread = np.nanstd(rows, axis=0) if standardise else 1
    distances = naive.compute_distances(rows / spread, som.weights.reshape(35, 4) / spread)
    ranked, pairs = distances.argsort(axis=1), naive.find_neighbour_pairs(5, 7, grid == "hexagonal")
    assert (som.predict(rows) @ [7, 1] == ranked[:, 0]).all()
    assert (som.hits.ravel() == np.bincount(ranked[:, 0], minlength=35)).all()
    assert som.evaluate(rows) == pytest.approx(
        {
            "rows": 200,
            "quantisation_error": distances.min(axis=1).mean(),
            "topographic_error": np.mean([(a, b) not in pairs for a, b in ranked[:, :2]]),
        },
        rel=1e-5,
    )
    neighbours = [b for a, b in pairs if a == 8]
    cells = som.weights.reshape(35, 4) / spread
    mean_distance = naive.compute_distances(cells[8:9], cells[neighbours]).mean()
    assert som.u_matrix[1, 1] == pytest.approx(mean_distance, rel=1e-4)


def test_predict_returns_no_cell_for_all_missing_row():
    rows = np.vstack([generate_rows(), np.full(4, np.nan)])
    som = maps.learn(rows)
    assert som.predict(rows)[-1].tolist() == [-1, -1]
    assert som.evaluate(rows)["rows"] == som.hits.sum() == 200


def test_predict_aligns_frame_columns_by_name():
    frame = pd.DataFrame(generate_rows(), columns=list("abcd")).assign(
        customerId=range(200), kind=["x", "y"] * 100, day=pd.Timestamp(0), nothing=np.nan
    )
    som = maps.learn(frame, ignore="d")
    assert som.columns == ["a", "b", "c"]
    assert som.left_out == {
        "d": "ignored", "customerId": "id", "kind": "label", "day": "constant", "nothing": "empty"
    }  # fmt: skip
    expected = som.predict(generate_rows()[:, :3])
    assert (som.predict(frame.iloc[:, ::-1]) == expected).all()
    assert (som.predict(pd.DataFrame(generate_rows()[:, :3])) == expected).all()
    numbered = pd.DataFrame(generate_rows())
    assert (maps.learn(numbered, ignore=[3]).predict(numbered) == expected).all()
    assert "accuracy" in som.evaluate(frame)
    with pytest.raises(InputError, match="missing: 'b'"):
        som.predict(frame.drop(columns="b"))


def test_predict_aligns_record_columns_by_name():
    records = [{"row": 1, "x": 5}, {"row": 9, "x": 2}]
    som = maps.learn(records, use=["row", "x"])
    np.testing.assert_array_equal(som.predict(records), som.predict([[1, 5], [9, 2]]))


@pytest.mark.parametrize("ignore", [[], ["CD4-"]])
def test_read_rejects_similar_column_name(write, ignore):
    som = maps.learn({"CD4+": [1, 2, 9], "CD4-": [9, 5, 1], "age": [3, 1, 2]}, ignore=ignore)
    with pytest.raises(InputError, match=r"missing: 'CD4\+'"):
        som.read(write("t.csv", "CD4-,age\n9,3\n"))


def test_read_matches_id_and_label_case_insensitively(write):
    som = maps.learn({"CaseID": [7, 3, 5], "x": [1, 2, 9], "y": [4, 5, 6]}, label="y")
    data = som.read(write("t.csv", "Y,X,CASEID\n4,1,7\n"))
    assert (data.ids, data.labels) == (["7"], ["4"])
