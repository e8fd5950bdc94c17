import numpy as np
import pytest

from syntagma.words.algorithms.cooccurrence import Window, count_cooccurrences
from syntagma.words.algorithms.ppmi import PpmiMatrix
from syntagma.words.algorithms.terms import Analyser
from syntagma.words.io import corpus
from tests.words import samples


def test_ppmi_matches_formula():
    blocks = corpus.split_into_blocks(samples.generate_lines())
    counts = count_cooccurrences(blocks, Analyser(), Window((2, 1))).counts
    dense = counts.to_csr(slice(0, 25), 25).toarray()
    smoothed = dense.sum(0) ** 0.75
    ratios = dense * smoothed.sum() / np.outer(dense.sum(1), smoothed)
    offsets, columns, values = PpmiMatrix.from_counts(counts, 25).get_rows(slice(0, 25))
    actual = np.zeros((25, 25))
    actual[np.arange(25).repeat(np.diff(offsets)), columns[: offsets[-1]]] = values[: offsets[-1]]
    assert actual == pytest.approx(np.log(np.maximum(ratios, 1)), abs=1e-5)
