"""Logistic mixing (Mahoney, 2005): online logistic regression over many predictions of a bit.

Each selector picks a row of weights, and an input's weight is the sum over those rows. A rarely
selected row therefore only has to learn a residual.
"""

import numpy as np

from syntagma.compression.entropy.arithmetic_coder import PROBABILITY_ONE, code_bit
from syntagma.compression.entropy.logistic import MAX_LOGIT, squash_logit
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.simd.fixed_point import add_scaled, compute_dot_product
from syntagma.core.jit.structs import Struct, define_struct

INPUT_COUNT = 32
MAX_SELECTORS = 10
# Selector 0 is the symbol kind, which is below this count.
KIND_COUNT = 32

_ROW_COUNT = 4096
_WEIGHT_BITS = 18
_NEGLIGIBLE_ERROR = PROBABILITY_ONE // 100
# A row's extra learning rate halves after every 1,024 updates.
_BASE_RATE, _EXTRA_RATE = 6, 96

MIXER = define_struct(
    # Logits. Unused inputs are zero.
    inputs=(np.int32, INPUT_COUNT),
    selector_count=int,
    # Each selects a row of weights, modulo `_ROW_COUNT`.
    selector_values=(np.int64, MAX_SELECTORS),
    update_counts=(np.int16, (MAX_SELECTORS, _ROW_COUNT)),
    weights=(np.int32, (MAX_SELECTORS, _ROW_COUNT, INPUT_COUNT)),
)


def init_mixer(mixer: Struct, selector_count: int, input_count: int) -> None:
    """Enable `selector_count` selectors, and scale the initial weights to `input_count`."""
    mixer.selector_count = selector_count
    mixer.weights[0, :KIND_COUNT] = (2 << _WEIGHT_BITS) // input_count


@tight_kernel
def code_mixed_bit(mixer: Struct, coder: Struct, bit: int) -> int:
    """Code `bit` with the mixed probability, then take a gradient step on the selected rows."""
    total = 0
    for selector in range(mixer.selector_count):
        row = mixer.selector_values[selector] & (_ROW_COUNT - 1)
        total += compute_dot_product(mixer.weights[selector, row], mixer.inputs)
    logit = total >> (_WEIGHT_BITS - 4)
    probability = squash_logit(max(-MAX_LOGIT, min(logit, MAX_LOGIT)))
    bit = code_bit(coder, bit, probability)
    error = bit * PROBABILITY_ONE - probability
    if abs(error) > _NEGLIGIBLE_ERROR:
        for selector in range(mixer.selector_count):
            row = mixer.selector_values[selector] & (_ROW_COUNT - 1)
            update_count = mixer.update_counts[selector, row]
            mixer.update_counts[selector, row] = min(update_count + 1, 7 << 10)
            rate = _BASE_RATE + (_EXTRA_RATE >> (update_count >> 10))
            add_scaled(mixer.weights[selector, row], mixer.inputs, error * rate >> 6)
    return bit
