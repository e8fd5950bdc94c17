"""Migration of the linear model that format version 1 stores in a document network."""

import numpy as np

from syntagma.classifier.algorithms.features import Features, check_pair_keys
from syntagma.classifier.algorithms.linear_model import MAX_WEIGHT, LinearModel
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.symbols import Vocabulary

_FIRST_PAIR_KEY = 1 << 32


def migrate_bag(stored: ModelState, words: Vocabulary, output_count: int) -> LinearModel:
    """Convert weights of unscaled presence features, whose last row is the bias.

    A word's key is its code in `words`, and a pair's is `(first + 1) << 32 | second`.
    """
    keys = stored.get_array("bag_features", np.int64, (None,), minimum=0)
    stored_weights = stored.get_array(
        "bag_weights",
        np.float32,
        (len(keys) + 1, output_count),
        minimum=-MAX_WEIGHT,
        below=MAX_WEIGHT,
    )
    word_count = np.count_nonzero(keys < len(words))
    check_integrity((np.diff(keys) > 0).all(), "its n-gram keys are not sorted")
    pair_keys = keys[word_count:] - _FIRST_PAIR_KEY
    check_pair_keys(pair_keys, len(words))
    word_weights = np.zeros((len(words), output_count), np.float32)
    word_weights[keys[:word_count]] = stored_weights[:word_count]
    weights = np.concatenate([word_weights, stored_weights[word_count:]])
    return LinearModel(Features(words, pair_keys, Vocabulary(()), None), weights)
