"""Sak's worked example, and each of his variants scored against real chunks.

The paper has one sentence and no measure. The scores use CoNLL-2000, found through SYNTAGMA_DATA.
"""

import os
from itertools import groupby
from pathlib import Path

import numpy as np

from syntagma import syntax
from syntagma.syntax import sak
from syntagma.syntax.chunks import Chunks
from syntagma.syntax.metrics import compare_sentences

WORDS = "the boy needs his wife more than anything else in life"
# As printed. They do not follow from the paper's values for parts of speech.
FEATURES = [0.01, 0.09, 0.06, 0.085, 0.264, 0.225, 0.02, 0.235, 0.135, 0.02, 0.165]
CONVOLVED = [0.0944, 0.0944, 0.1368, 0.2073, 0.2539, 0.2660, 0.2347, 0.2144, 0.1872, 0.1753, 0.1753]
EIGENVALUES = [0, 0.1206, 0.4679]
FIEDLER = [-0.3881, -0.3881, -0.3413, -0.2533, -0.1348, 0, 0.1348, 0.2533, 0.3413, 0.3881, 0.3881]
# Numbered by first appearance. The paper's clusters for the other variants are not legible.
CLUSTERS = {"features": "01112202303", "convolved": "00012211333", "chain": "00011222333"}
VARIANTS = (*CLUSTERS, "neighbours", "chain-rows", "neighbour-rows")


def print_comparison(title: str, published: list[float], ours: list[float]) -> None:
    print(title)
    for name, values in (("paper", published), ("ours", ours)):
        print(f"  {name:<6}", *(f"{round(value, 4) + 0:7.4f}" for value in values))


def reproduce_worked_example() -> None:
    hidden = sak.convolve(FEATURES).sum(axis=1)
    scaled = hidden / hidden[0] * 0.09444422
    print_comparison(
        "The convolution, up to the scale that random weights set", CONVOLVED, list(scaled)
    )
    values, vectors = sak.spectrum(sak.chain(len(FEATURES)))
    print_comparison("Eigenvalues", EIGENVALUES, list(values))
    fiedler = vectors[:, 1] if vectors[0, 1] < 0 else -vectors[:, 1]
    print_comparison("The Fiedler vector", FIEDLER, list(fiedler))
    print(
        f"Clusters at the largest eigengap: {np.diff(values).argmax() + 1}. The paper reads 4 off "
        f"a plot, and the rule of `eigengap` was chosen to give {sak.eigengap(values)}.\n"
    )
    print(f"{'variant':<15} {'paper':<12} {'ours':<12} phrases")
    for variant in VARIANTS:
        labels = sak.cluster(FEATURES, variant)
        runs = groupby(zip(labels, WORDS.split(), strict=True), lambda pair: pair[0])
        phrases = " / ".join(" ".join(word for _, word in run) for _, run in runs)
        print(
            f"{variant:<15} {CLUSTERS.get(variant, ''):<12} {''.join(map(str, labels)):<12}",
            phrases,
        )


def evaluate_threshold(model: syntax.SyntaxModel, gold: syntax.Sentences) -> dict[str, float]:
    """Score a boundary at each edge of weight below one half, in place of the spectral cut."""
    network, words = model.pipeline.convolution, gold.strip_annotation(with_tags=True)
    assert network
    weights = [network.predict_edge_weights(part.token_features) for part in model.analyse(words)]
    begins = np.concatenate(weights) < 0.5
    begins[gold.table.offsets[:-1]] = True
    predicted = words.with_annotation({}, None, Chunks.from_boundaries(begins).to_labels())
    return compare_sentences(gold, predicted)


def print_scores(name: str, metrics: dict[str, float]) -> None:
    print(f"{name:<24} {metrics['boundary_f1']:11.1%} {metrics['segment_f1']:11.1%}", flush=True)


def evaluate_on_conll2000(data_directory: Path) -> None:
    train, test = (
        syntax.read(data_directory / f"conll2000-{part}.txt.xz") for part in ("train", "test")
    )
    learners = {
        # With as many clusters as words, each word is a phrase.
        "cut everywhere": {"method": "sak", "k": 1000},
        **{f"{variant}, k = 4": {"method": "sak", "variant": variant} for variant in VARIANTS},
        "chain, eigengap": {"method": "sak", "k": 0},
        "neighbours, eigengap": {"method": "sak", "variant": "neighbours", "k": 0},
        "unsupervised": {"method": "unsupervised"},
        "trained convolution": {"method": "convolution"},
        "perceptron": {},
    }
    print(f"\n{'CoNLL-2000':<24} boundary F1  segment F1")
    for name, options in learners.items():
        model = syntax.learn(train, **options)
        print_scores(name, model.evaluate(test))
        if model.pipeline.convolution:
            print_scores("  thresholded instead", evaluate_threshold(model, test))


if __name__ == "__main__":
    reproduce_worked_example()
    if "SYNTAGMA_DATA" in os.environ:
        evaluate_on_conll2000(Path(os.environ["SYNTAGMA_DATA"], "syntax"))
    else:
        print("\nSet SYNTAGMA_DATA to score the variants against real chunks.")
