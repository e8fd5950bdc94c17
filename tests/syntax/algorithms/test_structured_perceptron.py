from itertools import pairwise, product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from syntagma.core.symbols import SymbolSequences, Vocabulary
from syntagma.syntax.algorithms.averaged_weights import Weights
from syntagma.syntax.algorithms.feature_templates import Templates
from syntagma.syntax.algorithms.structured_perceptron import (
    Decisions,
    Labeller,
    compute_transition_key,
)
from syntagma.syntax.algorithms.token_features import WINDOW, TokenFeatures
from tests.syntax.samples import extract_keys


@given(
    st.lists(st.sampled_from("abc"), min_size=1, max_size=4), st.integers(1, 9), st.integers(0, 99)
)
def test_viterbi_matches_exhaustive_search(words, label_count, seed):
    token_features = TokenFeatures.from_words(SymbolSequences.from_lists([words]))
    templates = Templates(("word", "word@-1+word"), WINDOW)
    keys_by_word = [
        extract_keys(templates, token_features, positions)
        for positions in token_features.compute_window_positions()
    ]
    keys = sorted(
        {*np.ravel(keys_by_word).tolist(), *map(compute_transition_key, range(label_count))}
    )
    rows = np.random.default_rng(seed).integers(-127, 128, (len(keys), label_count))
    weights = dict(zip(keys, rows, strict=True))

    def score_path(path):
        steps = sum(weights[2 * a + 2][b] for a, b in pairwise(path))
        return steps + sum(
            weights[k][b] for ks, b in zip(keys_by_word, path, strict=True) for k in ks
        )

    learned = Weights(np.array(keys, np.int32), rows.astype(np.int8))
    labeller = Labeller(templates, Vocabulary.from_values(range(label_count)), learned)
    predicted = labeller.predict(
        token_features, Decisions.for_sentences(token_features)
    ).codes.tolist()
    assert score_path(predicted) == max(
        map(score_path, product(range(label_count), repeat=len(words)))
    )
