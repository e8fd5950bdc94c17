"""The logistic function (squash) and its inverse (stretch) in fixed point, as in PAQ.

The tables are computed with integer arithmetic only: a last-bit difference in `exp` on another
processor would make an archive unreadable.
"""

from itertools import accumulate

import numpy as np

from syntagma.compression.entropy.arithmetic_coder import PROBABILITY_ONE
from syntagma.core.jit.kernels import tight_kernel

# Logits are in units of 1/256.
MAX_LOGIT = 12 * 256 - 1

_ONE = 1 << 62
_EXP_OF_MINUS_ONE_UNIT = 4593706758521714574
# exp(-logit) for each non-negative logit, scaled by `_ONE`.
_powers = accumulate(range(MAX_LOGIT), lambda x, _: x * _EXP_OF_MINUS_ONE_UNIT >> 62, initial=_ONE)
_rounded = [(2 * PROBABILITY_ONE * _ONE // (_ONE + power) + 1) // 2 for power in _powers]
_upper_half = np.minimum(_rounded, PROBABILITY_ONE - 1)
_SQUASH = np.concatenate((PROBABILITY_ONE - _upper_half[:0:-1], _upper_half)).astype(np.uint16)

_logits = np.searchsorted(_upper_half, np.arange(PROBABILITY_ONE // 2 + 8, PROBABILITY_ONE, 16))
# The logit of each probability, indexed by `probability >> 4`.
STRETCH = np.concatenate((-_logits[::-1], _logits)).astype(np.int16)

# An adaptive estimate packs `probability - 1/2` above a count of updates, so that zeroed memory is
# the uniform prior.
_COUNT_BITS = 10
_MAX_COUNT = (1 << _COUNT_BITS) - 1
_HALF = 1 << 21
_LEARNING_RATES = (2 * PROBABILITY_ONE // (2 * np.arange(_MAX_COUNT + 1) + 3)).astype(np.uint16)


@tight_kernel
def squash_logit(logit: int) -> int:
    """Return the probability, out of `PROBABILITY_ONE`, of a logit within ±`MAX_LOGIT`."""
    return int(np.int64(_SQUASH[np.uint64(logit + MAX_LOGIT)]))


@tight_kernel
def get_probability(estimate: int) -> int:
    return max((estimate >> 16) + PROBABILITY_ONE // 2, 1)


@tight_kernel
def update_estimate(estimate: int, bit: int) -> int:
    """Move `estimate` towards `bit` at the rate 1 / (count + 1.5), where the count saturates."""
    count = estimate & _MAX_COUNT
    error = (_HALF - 1 if bit else -_HALF) - (estimate >> _COUNT_BITS)
    step = error * int(_LEARNING_RATES[count]) >> 16
    return estimate + (step << _COUNT_BITS) + (count < _MAX_COUNT)
