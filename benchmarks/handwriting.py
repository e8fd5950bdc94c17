"""Recognising digits, words and symbols, beside HOG features with an SVM and with DTW.

The defaults were tuned on 40% of the digits, on the first five of the Washington pages and on two
alphabets. "Held out" is the accuracy on all other images.
"""

import csv
import io
import tarfile
import zipfile
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from benchmarks.harness import Case, Entry, Quality, Target, get_data_path
from syntagma import handwriting, trees

_HELD_OUT_ALPHABETS = ("Greek", "Korean", "Latin")
_QUERY_COUNT = 15


class Sample(NamedTuple):
    images: list[np.ndarray]
    labels: np.ndarray
    is_held_out: np.ndarray


def load_mnist() -> Sample:
    """Each row is 784 pixels and then the digit."""
    rows = np.loadtxt(get_data_path("handwriting/mnist-5000.csv.gz"), np.uint8, delimiter=",")
    images = list(255 - rows[:, :-1].reshape(-1, 28, 28))
    return Sample(images, rows[:, -1], np.arange(len(rows)) % 5 >= 2)


def load_washington() -> Sample:
    with tarfile.open(get_data_path("handwriting/washington-words.tar.xz")) as archive:
        files = {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}
    rows = list(csv.DictReader(files["labels.tsv"].decode().splitlines(), delimiter="\t"))
    images = [np.array(Image.open(io.BytesIO(files[row["file"]]))) for row in rows]
    is_held_out = [row["file"] >= "words/275" for row in rows]
    return Sample(images, np.array([row["label"] for row in rows]), np.array(is_held_out))


def _load_omniglot(alphabet: str) -> np.ndarray:
    """By character, then by writer."""
    with zipfile.ZipFile(get_data_path("handwriting/omniglot-five-alphabets.zip")) as archive:
        names = sorted(n for n in archive.namelist() if f"/{alphabet}/" in n and ".png" in n)
        images = [np.array(Image.open(archive.open(name)).convert("L")) for name in names]
    return np.reshape(images, (-1, 20, 105, 105))


def _compute_hog(image: np.ndarray, size: tuple[int, int], cell: tuple[int, int]) -> np.ndarray:
    """Return one HOG row per column of blocks, after cropping a word or symbol to its ink."""
    from skimage.feature import hog
    from skimage.filters import threshold_otsu

    if image.shape != size:
        rows, columns = np.nonzero(image <= threshold_otsu(image))
        image = image[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    resized = np.asarray(Image.fromarray(image).resize(size))
    blocks = hog(resized, pixels_per_cell=cell, cells_per_block=(2, 2), feature_vector=False)
    return np.ascontiguousarray(blocks.swapaxes(0, 1).reshape(blocks.shape[1], -1))


_compute_word_hog = partial(_compute_hog, size=(192, 64), cell=(16, 8))
_compute_digit_hog = partial(_compute_hog, size=(28, 28), cell=(4, 4))


def _predict_with_syntagma(method: Any, sample: Sample) -> np.ndarray:
    model = handwriting.learn(sample.images, sample.labels, method=method)
    return sample.labels[[match for match, _ in model.match_leave_one_out().values()]]


def _predict_with_feature_trees(sample: Sample) -> np.ndarray:
    """The answers of `rico`, from the distance matrix, which is faster for leaving one out."""
    forest = handwriting.feature_trees(sample.images, fine=True)
    distances = trees.distance_matrix(forest, **handwriting.Weights().costs(fine=True))
    np.fill_diagonal(distances, np.inf)
    return sample.labels[distances.argmin(axis=1)]


def _build_feature_tree_case(title: str, load: Callable[[], Sample]) -> Case:
    entry = Entry(
        "rico", load, _predict_with_feature_trees, _measure_accuracy, warm_up=False, repeat_count=1
    )
    return Case(f"Rico's feature trees: {title}", [entry], needs_data=True)


def _predict_with_svm(features: Callable[..., np.ndarray], sample: Sample) -> np.ndarray:
    """Approximate leave-one-out by 50 folds. The kernel is scikit-learn's default."""
    from sklearn.metrics.pairwise import rbf_kernel
    from sklearn.model_selection import KFold, cross_val_predict
    from sklearn.svm import SVC

    rows = np.array([features(image).ravel() for image in sample.images])
    kernel = rbf_kernel(rows, gamma=1 / (rows.shape[1] * rows.var()))
    folds = KFold(50, shuffle=True, random_state=0)
    return cross_val_predict(SVC(C=10, kernel="precomputed"), kernel, sample.labels, cv=folds)


def _compute_dtw_distances(columns: np.ndarray, **options: Any) -> np.ndarray:
    from dtaidistance import dtw_ndim

    return np.asarray(dtw_ndim.distance_matrix_fast(columns, window=5, parallel=False, **options))


def _predict_with_dtw(sample: Sample) -> np.ndarray:
    distances = _compute_dtw_distances(
        np.array([_compute_word_hog(image) for image in sample.images])
    )
    np.fill_diagonal(distances, np.inf)
    return sample.labels[distances.argmin(axis=1)]


def _measure_accuracy(sample: Sample, predictions: np.ndarray) -> Quality:
    is_correct = predictions == sample.labels
    return {"Accuracy": is_correct.mean(), "Held out": is_correct[sample.is_held_out].mean()}


def _build_leave_one_out_entries(load: Callable[[], Sample], peers: dict[str, Any]) -> list[Entry]:
    runs = {
        method: partial(_predict_with_syntagma, method) for method in ("points", "descriptors")
    } | peers
    return [
        Entry(n, load, run, _measure_accuracy, warm_up=False, repeat_count=1)
        for n, run in runs.items()
    ]


def _require_accuracy(minimum: float, entry: int, name: str) -> Target:
    return Target(
        f"{minimum:.1%} {name}",
        lambda *measurements: min(measurements[entry].quality.values()) >= minimum,
    )


def _build_one_shot_entry(name: str, classify: Callable[..., Any]) -> Entry:
    """Each writer's 20 characters are the examples once, for another writer's."""

    def run(alphabets: list[np.ndarray]) -> Quality:
        random, accuracies = np.random.default_rng(0), {}
        for alphabet, images in zip(_HELD_OUT_ALPHABETS, alphabets, strict=True):
            rounds = (random.permutation(images)[:20] for _ in range(20))
            predictions = [
                classify(batch[:, writer], batch[:, writer - 7])
                for writer, batch in enumerate(rounds)
            ]
            accuracies[alphabet] = np.mean(np.array(predictions) == np.arange(20))
        return {"Accuracy": np.mean(list(accuracies.values())), **accuracies}

    def prepare() -> list[np.ndarray]:
        return list(map(_load_omniglot, _HELD_OUT_ALPHABETS))

    return Entry(name, prepare, run, lambda _, quality: quality, warm_up=False, repeat_count=1)


def _classify_one_shot(method: Any, examples: np.ndarray, queries: np.ndarray) -> list[int]:
    return handwriting.learn(examples, range(len(examples)), method=method).predict(queries)


def _classify_one_shot_by_hog(examples: np.ndarray, queries: np.ndarray) -> np.ndarray:
    a, b = (
        [_compute_hog(image, (48, 48), (12, 12)).ravel() for image in batch]
        for batch in (examples, queries)
    )
    return np.argmax(np.array(b) @ np.array(a).T, axis=1)


def _build_latency_entry(
    name: str, learn: Callable[..., Any], predict: Callable[..., Any]
) -> Entry:
    def prepare() -> tuple[Any, list[np.ndarray]]:
        images, labels, _ = load_washington()
        order = np.random.default_rng(0).permutation(len(images))
        queries, examples = ([images[i] for i in part] for part in np.split(order, [_QUERY_COUNT]))
        return learn(examples, labels[order[_QUERY_COUNT:]]), queries

    return Entry(
        name, prepare, lambda data: [predict(data[0], q) for q in data[1]], repeat_count=10
    )


def _index_for_dtw(images: list[np.ndarray], _: object) -> np.ndarray:
    """Row 0 is reserved for the query."""
    return np.array([_compute_word_hog(image) for image in [images[0], *images]])


def _query_by_dtw(columns: np.ndarray, image: np.ndarray) -> int:
    columns[0] = _compute_word_hog(image)
    return _compute_dtw_distances(columns, block=((0, 1), (1, len(columns))), compact=True).argmin()


CASES = [
    Case(
        "MNIST, leave-one-out",
        _build_leave_one_out_entries(
            load_mnist, {"HOG and SVM": partial(_predict_with_svm, _compute_digit_hog)}
        ),
        [
            _require_accuracy(0.988, 0, "by default"),
            _require_accuracy(0.983, 1, "by descriptor trees"),
        ],
        needs_data=True,
    ),
    Case(
        "Washington words, leave-one-out",
        _build_leave_one_out_entries(
            load_washington,
            {
                "HOG and SVM": partial(_predict_with_svm, _compute_word_hog),
                "HOG and DTW": _predict_with_dtw,
            },
        ),
        [
            _require_accuracy(0.95, 0, "by default"),
            _require_accuracy(0.91, 1, "by descriptor trees"),
            Target(
                "above both baselines",
                lambda ours, *rest: all(
                    ours.quality["Held out"] > peer.quality["Held out"] for peer in rest[-2:]
                ),
            ),
        ],
        needs_data=True,
    ),
    _build_feature_tree_case("digits", load_mnist),
    _build_feature_tree_case("words", load_washington),
    Case(
        "Omniglot, 20 characters with one example each",
        [
            *(
                _build_one_shot_entry(m, partial(_classify_one_shot, m))
                for m in ("points", "descriptors", "rico")
            ),
            _build_one_shot_entry("nearest HOG", _classify_one_shot_by_hog),
        ],
        [_require_accuracy(0.75, 0, "in each alphabet")],
        needs_data=True,
    ),
    Case(
        f"{_QUERY_COUNT} words, one at a time, against 1,700 examples",
        [
            _build_latency_entry("points", handwriting.learn, handwriting.Recogniser.predict),
            _build_latency_entry("HOG and DTW", _index_for_dtw, _query_by_dtw),
        ],
        [
            Target("10 ms a word", lambda ours, _: ours.cpu_seconds <= 0.01 * _QUERY_COUNT),
            Target("twice DTW", lambda ours, peer: peer.cpu_seconds >= 2 * ours.cpu_seconds),
        ],
        needs_data=True,
    ),
]
