from dataclasses import replace

import numpy as np
import pytest

from syntagma.syntax.algorithms import graph_convolution
from syntagma.syntax.demo import generate_treebank
from tests.syntax.samples import learn_model, to_chunked


def test_gradients_match_finite_differences():
    random = np.random.default_rng(0)
    parts = (random.normal(0, 0.5, shape) for shape in [(5, 2), (2, 7, 2), (7, 1)])
    network = graph_convolution.GraphConvolution(("word",), *parts)
    rows, targets = np.arange(5)[:, None], random.random(5)
    neighbours = np.array([[-1, 0, 1], [0, 1, 2], [1, 2, -1], [-1, 3, 4], [3, 4, -1]])

    def compute_loss(name, delta):
        perturbed = replace(network, **{name: getattr(network, name) + delta})
        _, weights = perturbed.forward(rows, neighbours)
        return -(targets * np.log(weights) + (1 - targets) * np.log(1 - weights))[[1, 2, 4]].sum()

    gradients = network.compute_gradients(rows, neighbours, targets)
    for name, gradient in zip(["embeddings", "layers", "readout"], gradients, strict=True):
        step = random.normal(0, 1e-6, gradient.shape)
        assert (compute_loss(name, step) - compute_loss(name, -step)) / 2 == pytest.approx(
            (gradient * step).sum()
        )


def test_convolution_outperforms_untrained_chain():
    unseen = to_chunked(generate_treebank(100, seed=1))
    assert learn_model(method="convolution").evaluate(unseen)["boundary_f1"] > 0.95
    assert learn_model(method="sak").evaluate(unseen)["boundary_f1"] < 0.7


def test_phrase_tree_splits_at_weakest_edge():
    tree = graph_convolution.build_phrase_tree(list("abcd"), np.array([0.3, 0.2, 0.001]))
    assert tree == ("S", ("S", ("S", "a", "b"), "c"), "d")
    forest = learn_model(method="convolution").phrase_trees("The crane will lift a beam")
    assert "(X The crane)" in forest.write("penn")[0]
