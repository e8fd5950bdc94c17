"""Adaptive binarisation of signed integers: sign, exponential search, then binary search."""

import numpy as np

from syntagma.compression.entropy.arithmetic_coder import code_bit, code_uniform
from syntagma.compression.entropy.bit_predictor import (
    acquire_slots,
    are_slots_empty,
    code_node,
    prefetch_slots,
)
from syntagma.compression.entropy.logistic import get_probability, update_estimate
from syntagma.core.arrays import Int32Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import inline_kernel, tight_kernel
from syntagma.core.jit.structs import Struct

# Coded integers lie in `[MIN_VALUE, VALUE_LIMIT)`.
MIN_VALUE, VALUE_LIMIT = 1 - (1 << 32), 1 + (1 << 32)
# The number of binary decisions that share one slot of the bit predictor.
SLOT_DEPTH = 4

_ESTIMATE_COUNT = 1 << 18
# The struct field that `code_integer_directly` takes.
DIRECT_ESTIMATES = (np.int32, _ESTIMATE_COUNT)
_MODELLED_MANTISSA_BITS = 3


@tight_kernel
def floor_log2(value: float) -> int:
    """Return `floor(log2(value))`, or 0 below 1, from the exponent bits, which are portable."""
    return max(0, (np.float32(value).view(np.int32) >> 23) - 127)  # type: ignore[return-value]


@tight_kernel
def wrap_residual(difference: int, bits: int) -> int:
    half = 1 << (bits - 1)
    return ((difference + half) & (2 * half - 1)) - half


@tight_kernel
def compute_threshold(low: int, high: int, unit: int) -> int:
    """Return the next split of `[low, high)`. The exponential search starts with step `unit`."""
    middle = (low + high) >> 1
    if low > 0:
        return min(middle, 2 * low - 1 + unit)
    return max(middle, 2 * high - 1 - unit) if high <= 1 else middle


@tight_kernel
def get_stage(low: int, high: int) -> int:
    """Return 0 for the sign, 1 for the exponential search and 2 for the binary search."""
    return int(low != MIN_VALUE) + int(high != VALUE_LIMIT)


@tight_kernel
def code_integer(bit_predictor: Struct, coder: Struct, value: int, unit: int, selector: int) -> int:
    """Code `value` in the bit predictor's current contexts, which must depend on `unit`."""
    low = MIN_VALUE
    high = VALUE_LIMIT
    depth = 0
    node = 1
    is_noise = False
    while high - low > 1:
        stage = get_stage(low, high)
        if depth % SLOT_DEPTH == 0:
            if is_noise and stage == 2:
                return low + code_uniform(coder, value - low, high - low)
            prefetch_slots(bit_predictor, hash_integers(low, high))
            acquire_slots(bit_predictor)
            node = 1
            is_noise = depth > 0 and are_slots_empty(bit_predictor)
        for index in range(2, bit_predictor.mixer.selector_count):
            bit_predictor.mixer.selector_values[index] = hash_integers(selector, depth, stage)
        threshold = compute_threshold(low, high, unit)
        bit = code_node(bit_predictor, coder, node, stage, int(value >= threshold))
        low, high = (threshold, high) if bit else (low, threshold)
        node, depth = 2 * node + bit, depth + 1
    return low


@inline_kernel
def code_integer_directly(
    estimates: Int32Array, coder: Struct, value: int, unit: int, context: int
) -> int:
    """Code `value` in one hashed `context`, without mixing, which is several times faster."""
    low = MIN_VALUE
    high = VALUE_LIMIT
    node = 1
    mantissa_bits = 0
    while high - low > 1:
        if mantissa_bits == _MODELLED_MANTISSA_BITS:
            return low + code_uniform(coder, value - low, high - low)
        mantissa_bits += get_stage(low, high) == 2
        index = (context + node) & (_ESTIMATE_COUNT - 1)
        threshold = compute_threshold(low, high, unit)
        bit = code_bit(coder, int(value >= threshold), get_probability(estimates[index]))
        estimates[index] = update_estimate(estimates[index], bit)
        low, high = (threshold, high) if bit else (low, threshold)
        node = 3 * node + bit
    return low
