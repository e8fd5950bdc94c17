import numpy as np
import pytest

from syntagma.words.algorithms.subwords import smooth_by_subwords


def test_subword_smoothing_matches_formula():
    names = ["sailing", "sailor", "railing", "ox", "tåget", "tågen", "nanana", "banana"]
    vectors = np.random.default_rng(0).normal(size=(len(names), 70)).astype(np.float32)
    ngrams = [
        {f"<{w}>"[i : i + n] for n in (4, 5, 6) for i in range(len(w) + 3 - n)} for w in names
    ]
    expected = vectors.copy()
    for word, word_ngrams in enumerate(ngrams):
        sharing = [
            [o for o, other in enumerate(ngrams) if g in other and o != word] for g in word_ngrams
        ]
        contributions = [
            vectors[others].sum(axis=0) / (len(others) + 2) for others in sharing if others
        ]
        expected[word] += 2 * np.mean(contributions, axis=0) if contributions else 0
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    assert smooth_by_subwords(vectors, names, 2) == pytest.approx(expected, abs=1e-3)
