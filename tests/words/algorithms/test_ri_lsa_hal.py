import numpy as np
import pytest

from syntagma import words
from tests.words import samples


def test_random_indexing_sums_index_vectors():
    space = words.learn(["this parrot is no more"], method="ri", window=2, min_count=1)
    index = words.index_vectors(["this", "parrot", "no", "more"], 1800, 0).toarray()
    total = [1, 2, 2, 1] @ index
    assert space.vector("is") == pytest.approx(total / np.linalg.norm(total))


def test_index_vectors_have_four_entries_of_each_sign():
    signs = np.sort(words.index_vectors(range(200), 9, 0).toarray())
    assert (signs == [-1, -1, -1, -1, 0, 1, 1, 1, 1]).all()


def test_lsa_and_hal_match_formulas():
    lsa = words.learn(samples.generate_lines(40), method="lsa", min_count=1)
    counts = lsa.counts().toarray()
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    entropy = (probabilities * np.log(np.where(counts, probabilities, 1))).sum(
        axis=1, keepdims=True
    )
    hal = words.learn(samples.generate_lines(40), method="hal", min_count=1, dimensions=2)
    directional_counts = hal.counts().toarray()
    for space, cells in [
        (lsa, (np.log1p(counts) * (1 + entropy / np.log(40)))[1:]),
        (hal, directional_counts[1:, np.argsort(-directional_counts.var(axis=0))[:2]]),
    ]:
        unit = cells / np.linalg.norm(cells, axis=1, keepdims=True)
        assert space.vectors[1:] @ space.vectors[1:].T == pytest.approx(unit @ unit.T, abs=1e-3)
