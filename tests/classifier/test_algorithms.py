from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse import random_array
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from syntagma.classifier.algorithms import features
from syntagma.classifier.algorithms.calibration import fit_calibration
from syntagma.classifier.algorithms.features import Features, Occurrences
from syntagma.classifier.algorithms.solver import solve_dual
from syntagma.classifier.io.readers import encode_texts


@pytest.mark.parametrize("output_count", [1, 3])
@pytest.mark.parametrize("is_regression", [False, True])
def test_solve_dual_matches_scikit_learn(output_count, is_regression):
    rng = np.random.default_rng(0)
    matrix = random_array((60, 25), density=0.25, dtype=np.float32, format="csr", rng=rng)
    targets = rng.choice(np.float32([-1, 1]), (60, output_count))
    variances = rng.uniform(0.2, 1, (25, output_count)).astype(np.float32)
    penalties = np.full(output_count, 2, np.float32)
    actual = solve_dual(
        matrix, targets, variances, penalties, is_regression=is_regression, tolerance=0
    )
    peer = Ridge(2) if is_regression else LinearSVC(C=1 / 4, tol=1e-8)
    for output, scales in enumerate(np.sqrt(variances.T)):
        peer.set_params(fit_intercept=False).fit(matrix.toarray() * scales, targets[:, output])
        assert actual[:, output] == pytest.approx(peer.coef_.ravel() * scales, abs=1e-3)


def test_extract_matches_naive_features():
    records = [["né", "a", "né"], [], ["straw", "a"]]
    occurrences = Occurrences.extract(encode_texts(records))
    pairs = [tuple(occurrences.words[code] for code in pair) for pair in occurrences.pairs]
    names = [list(occurrences.words), pairs, occurrences.grams]
    for row, words in enumerate(records):
        padded = [f" {word} " for word in words]
        grams = {w[i : i + n] for w in padded for n in range(2, 6) for i in range(len(w) - n + 1)}
        actual = [
            {group_names[column] for column in group[[row]].indices}
            for group, group_names in zip(occurrences.groups, names, strict=True)
        ]
        assert actual == [set(words), set(pairwise(words)), grams]


def test_select_drops_rare_features_past_weight_limit(monkeypatch):
    monkeypatch.setattr(features, "_MAX_WEIGHTS", 48)
    occurrences = Occurrences.extract(encode_texts(["b d a", "c b d", "b d zoo"]))
    selected = Features.select(occurrences, 4)
    assert list(map(selected.format_phrase, range(3))) == ["b", "d", "b d"]
    assert selected.build_matrix(occurrences).toarray().all()


@pytest.mark.parametrize("is_multilabel", [False, True])
def test_fit_calibration_recovers_slope(is_multilabel):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(5000, 3))
    if is_multilabel:
        indicators = 3 * scores - 1 > rng.logistic(size=scores.shape)
    else:
        indicators = np.eye(3, dtype=bool)[(3 * scores + rng.gumbel(size=scores.shape)).argmax(1)]
    actual = fit_calibration(scores, indicators, is_multilabel)
    assert actual == pytest.approx((3, -1 * is_multilabel), abs=0.2)
