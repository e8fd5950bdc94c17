"""Rico's experiments on handwriting, which `rico.py` runs: accuracy by the number of samples.

Each cell is the mean and the standard deviation, in per cent, over random draws of the samples.
"""

import io
import tarfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from syntagma import handwriting, trees

DRAW_COUNT = 3
TEST_DIGIT_COUNT = 500
# Each classifier's options, and its published accuracy on NIST digits.
CLASSIFIERS: dict[str, tuple[dict[str, Any], str]] = {
    "interpolation": ({"method": "interpolation"}, "82 to 90%"),
    "prior": ({"method": "prior"}, "82 to 90%"),
    "ppm": ({"method": "ppm"}, "82 to 90%"),
    "tree to automaton": ({"method": "tree-to-automaton", "k": 7}, "98%"),
    "tree to tree": ({"method": "nearest"}, "98%"),
    "the same, weighted": ({"method": "nearest", **handwriting.Weights().costs()}, ""),
}
FINE_OPTIONS = {"method": "nearest", **handwriting.Weights().costs(fine=True)}


def print_row(
    name: str, sizes: Sequence[int], measure_accuracy: Callable[..., float], note: str
) -> None:
    cells = []
    for size in sizes:
        percentages = [
            100 * measure_accuracy(size, np.random.default_rng(draw)) for draw in range(DRAW_COUNT)
        ]
        cells.append(f"{np.mean(percentages):5.1f} ± {np.std(percentages, ddof=1):3.1f}")
    print(f"  {name:<18}", *cells, f"  {note}", flush=True)


def reproduce_word_experiment(data: Path) -> None:
    """Like Rico's first set, a draw has 50 words and as many samples of each."""
    with tarfile.open(data / "handwriting/washington-words.tar.xz") as archive:
        files = {m.name: io.BytesIO(archive.extractfile(m).read()) for m in archive if m.isfile()}
    table = pd.read_csv(files["labels.tsv"], sep="\t")

    def measure_accuracy(method: Any, size: int, random: np.random.Generator) -> float:
        """Test on as many other samples: adaptation is fitted to the leave-one-out accuracy."""
        sample = table.groupby("label").sample(2 * size // 50, random_state=random)
        images, labels = [Image.open(files[name]) for name in sample["file"]], list(sample["label"])
        model = handwriting.learn(images[::2], labels[::2], method=method)
        return model.evaluate(images[1::2], labels[1::2])["accuracy"]

    sizes = (100, 300)
    print("\nWashington's words, by the number of training samples")
    print(f"  {'':<18}", *(f"{size:>11}" for size in sizes))
    notes = {"rico": "without adaptation", "rico-adaptive": "with it", "points": "(our default)"}
    for method, note in notes.items():
        print_row(method, sizes, partial(measure_accuracy, method), note)


def reproduce_digit_experiment(data: Path) -> None:
    """Each row of the file is 784 pixels and then the digit."""
    rows = np.loadtxt(data / "handwriting/mnist-5000.csv.gz", np.uint8, delimiter=",")
    images, labels = rows[:, :-1].reshape(-1, 28, 28), rows[:, -1]
    coarse, fine = (
        handwriting.feature_trees(images, fine=is_fine).with_classes(labels)
        for is_fine in (False, True)
    )

    def measure_accuracy(
        forest: trees.Forest, options: Any, size: int, random: np.random.Generator
    ) -> float:
        order = random.permutation(len(forest))
        model = trees.learn(forest.select(order[:size]), **options)
        return model.evaluate(forest.select(order[-TEST_DIGIT_COUNT:]))["accuracy"]

    sizes = (500, 1000, 2000, 4500)
    print(f"\nFeature trees of {TEST_DIGIT_COUNT} MNIST digits, by the number of training digits")
    print(f"  {'':<18}", *(f"{size:>11,}" for size in sizes), "  paper, on NIST")
    for name, (options, published) in CLASSIFIERS.items():
        print_row(name, sizes, partial(measure_accuracy, coarse, options), published)
    print_row("and fine labels", sizes, partial(measure_accuracy, fine, FINE_OPTIONS), "")
