import numpy as np

from syntagma.core.symbols import SymbolSequences
from syntagma.syntax.algorithms.averaged_weights import Weights
from syntagma.syntax.algorithms.candidate_ranker import Candidates, Ranker
from syntagma.syntax.algorithms.feature_templates import Templates
from syntagma.syntax.algorithms.token_features import WINDOW, TokenFeatures
from tests.syntax.samples import extract_keys


def test_ranker_scores_match_summed_weights():
    random, templates = np.random.default_rng(0), Templates(("word", "word@-1+word"), WINDOW)
    token_features = TokenFeatures.from_words(SymbolSequences.from_lists([list("abcab")]))
    positions = token_features.compute_window_positions()
    keys_by_word = [extract_keys(templates, token_features, row) for row in positions]
    keys = np.unique(keys_by_word).astype(np.int32)
    rows = random.integers(-127, 128, (len(keys), 12)).astype(np.int8)
    outputs = np.vstack([random.integers(12, size=(6, 3)), [11, 0, 0]]).astype(np.int32)
    ranges = np.array([[0, 7], [2, 5], [3, 4], [0, 2], [5, 7]], np.int32)
    best_outputs, scores = Ranker(templates, outputs, Weights(keys, rows)).score(
        token_features, Candidates(positions, ranges, np.array([0, 1, 5]))
    )
    for word, (start, stop) in enumerate(ranges):
        totals = rows[np.searchsorted(keys, keys_by_word[word])].sum(axis=0)[outputs].sum(axis=1)
        assert best_outputs[word] == start + totals[start:stop].argmax()
        assert scores[word] == totals[start:stop].max()
