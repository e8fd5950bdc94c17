import tarfile
from pathlib import Path

import numpy as np
import pytest

from syntagma import handwriting, load, trees
from tests.handwriting.samples import draw_letters


def test_feature_tree_encodes_stroke_directions():
    pixels = np.zeros((60, 60))
    pixels[10:50, 10:14] = pixels[46:50, 10:50] = 1
    labels = handwriting.feature_trees(pixels).labels.tolist()
    assert labels[:2] == ["start", "start"]
    assert [label for label in labels if label.startswith("4")] == ["4;6", "4;0"]
    fine_labels = handwriting.feature_trees(pixels, fine=True).labels.tolist()
    assert [label for label in fine_labels if label.startswith("11")] == ["11;12", "11;0"]


def test_new_model_measures_distances_with_fine_labels(tmp_path):
    (images, labels), query = draw_letters([0]), draw_letters([9])[0][0]
    handwriting.learn(images, labels, method="rico").save(tmp_path / "model.syn")
    forests = (handwriting.feature_trees(batch, fine=True) for batch in (query, images))
    expected = trees.distance_matrix(*forests, **handwriting.Weights().costs(fine=True))[0]
    distances = [distance for _, distance in load(tmp_path / "model.syn").nearest(query)]
    assert distances == pytest.approx(np.sort(expected), abs=1e-4)


def test_version_1_model_keeps_coarse_labels_after_save(tmp_path):
    model = load(Path(__file__).parents[1] / "rico-aesa-version-1.syn")
    model.save(tmp_path / "model.syn")
    for loaded in (model, load(tmp_path / "model.syn")):
        rows = loaded.predict_rows(draw_letters([9])[0])
        # The answers of release 0.1.0.
        assert rows["distance"] == [27.5, 0, 5, 0, 4.5]
        assert rows["nearest"] == [4, 3, 5, 7, 9]


def test_aesa_matches_linear_scan():
    scan, aesa = (
        handwriting.learn(*draw_letters(range(8)), method=m) for m in ("rico", "rico-aesa")
    )
    queries = draw_letters([20, 21])[0]
    assert aesa.nearest_rows(queries, top=3) == scan.nearest_rows(queries, top=3)


def test_fitted_weights_improve_accuracy_on_washington(data, tmp_path):
    with tarfile.open(data / "handwriting/washington-words.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    lines = (table := tmp_path / "labels.tsv").read_text().splitlines(keepends=True)
    table.write_text("".join(lines[:150]))
    plain, adapted = (handwriting.learn(table, method=m) for m in ("rico", "rico-adaptive"))
    assert 0.45 < plain.evaluate()["accuracy"] < adapted.evaluate()["accuracy"]
