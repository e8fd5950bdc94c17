import pickle

import numpy as np
import pytest

from syntagma import InputError, handwriting, use_threads
from tests.handwriting.samples import draw_letter, draw_letters

METHODS = ["points", "descriptors", "rico", "rico-adaptive", "rico-aesa"]


@pytest.mark.parametrize("method", METHODS)
def test_predict_is_accurate_and_independent_of_threads(method):
    model = handwriting.learn(*draw_letters(range(6)), method=method)
    images, labels = draw_letters(range(6, 10))
    rows = model.predict_rows(images)
    assert np.mean(np.array(rows["label"]) == labels) >= (0.85 if "rico" in method else 1)
    assert model.evaluate()["accuracy"] >= 0.85
    with use_threads(1):
        assert pickle.loads(pickle.dumps(model)).predict_rows(images) == rows


def test_leave_one_out_excludes_query():
    model = handwriting.learn(
        [draw_letter("A"), draw_letter("A"), draw_letter("L"), draw_letter("L", 1)], "xyxz"
    )
    assert [match for match, _ in model.match_leave_one_out().values()] == [1, 0, 3, 2]
    assert model.evaluate() == {"accuracy": 0, "images": 4}


@pytest.mark.parametrize("seeds", [[0], range(12)], ids=["one each", "many"])
def test_reject_detects_unseen_class(seeds):
    model = handwriting.learn(*draw_letters(seeds, "ALTZ"))
    known = model.evaluate(*draw_letters(range(50, 60), "ALTZ"), reject=True)
    assert known["accuracy"] == pytest.approx(1 - known["rejected"])
    assert known["rejected"] < 0.25
    assert model.predict(draw_letters(range(5), "O")[0], reject=True) == ["unknown"] * 5
    assert model.predict(draw_letter("L", 50), reject=0) == ["unknown"]
    assert model.evaluate([draw_letter("O")] * 2, ["O", "A"], reject=True)["accuracy"] == 0.5
    with pytest.raises(InputError, match=r"reject`? must be 0 or more"):
        model.predict(draw_letter("L"), reject=-1)


def test_reject_label_differs_from_class_named_unknown():
    model = handwriting.learn([draw_letter("A"), draw_letter("L")], ["unknown", "L"])
    assert model.predict([draw_letter("A"), draw_letter("O")], reject=0.01) == [
        "unknown",
        "unknown?",
    ]


def test_reject_calibration_ignores_duplicates():
    with pytest.raises(InputError, match="give `reject` a distance"):
        handwriting.learn(*draw_letters([0, 0])).predict(draw_letter("A", 1), reject=True)


def test_accuracy_on_mnist(data):
    rows = np.loadtxt(data / "handwriting/mnist-5000.csv.gz", np.uint8, delimiter=",")[::10]
    accuracy = {
        method: handwriting.learn(
            rows[:, :-1].reshape(-1, 28, 28), rows[:, -1], method=method
        ).evaluate()["accuracy"]
        for method in ("rico", "points")
    }
    assert 0.9 < accuracy["rico"] < accuracy["points"] > 0.96
