import numpy as np
import pytest

from syntagma.compression.entropy import logistic
from syntagma.compression.entropy.arithmetic_coder import PROBABILITY_ONE


def test_tables_match_the_logistic_function_and_its_inverse():
    logits = np.arange(-logistic.MAX_LOGIT, logistic.MAX_LOGIT + 1)
    actual = np.array([logistic.squash_logit(logit) for logit in logits.tolist()])
    assert actual == pytest.approx(PROBABILITY_ONE / (1 + np.exp(-logits / 256)), abs=0.6)
    assert (actual.min(), actual.max()) == (1, PROBABILITY_ONE - 1)
    probabilities = (np.arange(4096) + 0.5) / 4096
    assert logistic.STRETCH[8:-8] == pytest.approx(
        256 * np.log(probabilities / (1 - probabilities))[8:-8], abs=2
    )
