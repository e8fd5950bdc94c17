from itertools import product
from typing import get_args

import numpy as np
import pytest

from syntagma.syntax import sak
from tests.syntax.samples import compute_inertia

PAPER_FEATURES = [0.01, 0.09, 0.06, 0.085, 0.264, 0.225, 0.02, 0.235, 0.135, 0.02, 0.165]
PAPER_HIDDEN = [0.09444422, 0.09444422, 0.13681649, 0.20726677, 0.25389329, 0.26597534]
PAPER_HIDDEN += [0.23466411, 0.2144139, 0.18718674, 0.17527486, 0.17527486]


@pytest.mark.parametrize("seed", range(8))
def test_convolve_matches_paper_up_to_scale(seed):
    hidden = sak.convolve(PAPER_FEATURES, seed).sum(axis=1)
    assert hidden / hidden[0] * PAPER_HIDDEN[0] == pytest.approx(PAPER_HIDDEN, abs=1e-7)


def test_spectrum_of_padded_chain_matches_paper():
    values, vectors = sak.spectrum(sak.chain(11))
    lower = [0, 0.12061476, 0.46791111, 1, 1.65270364, 2.34729636]
    assert values == pytest.approx([*lower, 3, 3, 3, 3.53208889, 3.87938524], abs=1e-7)
    half = np.array([0.388078, 0.388078, 0.341270, 0.253300, 0.134778])
    fiedler = vectors[:, 1] * np.sign(vectors[0, 1])
    assert fiedler == pytest.approx([*half, 0, *-half[::-1]], abs=1e-6)
    assert sak.eigengap(values) == 4
    assert compute_inertia(vectors[:, 1:4], sak.cluster(PAPER_FEATURES)) == pytest.approx(
        0.419116, abs=1e-6
    )


@pytest.mark.parametrize(
    ("variant", "k", "expected"),
    [
        ("features", 4, "01112202303"),
        ("convolved", 4, "00012211333"),
        ("chain", 4, "00011222333"),
        ("chain", 0, "00011222333"),
    ],
)
def test_cluster_matches_worked_example(variant, k, expected):
    assert "".join(map(str, sak.cluster(PAPER_FEATURES, variant, k))) == expected


def test_neighbour_graph_matches_paper():
    graph = sak.neighbours(sak.convolve(PAPER_FEATURES))
    assert [np.flatnonzero(row).tolist() for row in graph[:3]] == [[1, 2, 9], [0, 2, 9], [0, 9, 10]]


def test_ambiguity_sums_each_part_of_speech_once():
    assert sak.ambiguity(["NOUN", "PROPN", "VERB"]) == sak.ambiguity(["NNS", "VBZ"]) == 0.161
    assert (sak.ambiguity(["?"]), sak.ambiguity(["PUNCT"])) == (0.08, 0)


@pytest.mark.parametrize("variant", get_args(sak.Variant))
def test_cluster_accepts_short_and_constant_sentences(variant):
    for size, k, value in product([1, 2, 3, 5, 9], [0, 2, 4], [0, 0.08]):
        labels = sak.cluster([value] * size, variant, k)
        assert len(labels) == size
        assert labels.max() < (k or size)
