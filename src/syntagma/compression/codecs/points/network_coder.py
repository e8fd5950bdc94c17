"""Coding a class or an integer under the distribution that a network predicts.

An integer has a mixture of logistic distributions (a mixture density network; Bishop, 1994). The
caller gives each component an anchor and a scale. The network gives its weight, the logarithm of
its width in that scale, and its shift from the anchor in widths.
"""

import numpy as np

from syntagma.compression.codecs.points.network import (
    WIDTH,
    approximate_log2,
    learn_example,
    predict_outputs,
)
from syntagma.compression.entropy.arithmetic_coder import CODER, PROBABILITY_ONE, code_bit
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

COMPONENT_COUNT = 12
# The scale of a component whose anchor may be exact.
EXACT_SCALE = 0.3

_SHIFTS, _WIDTHS = COMPONENT_COUNT, 2 * COMPONENT_COUNT
_SHIFT_SCALE = 3.0
_MAX_EXPONENT = 40.0
# The mass of a uniform distribution, which is added so that no integer is impossible.
_UNIFORM_MASS = 1e-5

NETWORK_CODER = define_struct(
    # The bits that the last integer took.
    code_length=np.float64,
    anchors=(np.float64, COMPONENT_COUNT),
    # A negative scale reverses the direction of the shift.
    scales=(np.float64, COMPONENT_COUNT),
    weights=(np.float64, WIDTH),
    precisions=(np.float64, COMPONENT_COUNT),
    shifts=(np.float64, COMPONENT_COUNT),
    cdfs=(np.float64, COMPONENT_COUNT),
    coder=CODER,
)


@tight_kernel
def _approximate_exp(exponent: float) -> float:
    """Return `(1 + exponent / 256) ** 256`, which unlike `exp` is the same on every processor."""
    power = 1 + max(-_MAX_EXPONENT, min(exponent, _MAX_EXPONENT)) / 256
    for _ in range(8):
        power *= power
    return power


@tight_kernel
def _compute_softmax(state: Struct, networks: Struct, low: int, high: int) -> None:
    largest, total = np.float64(networks.outputs[low]), 0.0
    for index in range(low, high):
        largest = max(largest, networks.outputs[index])
    for index in range(low, high):
        state.weights[index] = _approximate_exp(networks.outputs[index] - largest) + 1e-7
        total += state.weights[index]
    for index in range(low, high):
        state.weights[index] /= total


@tight_kernel
def _code_decision(coder: Struct, bit: bool, probability: float) -> int:
    return code_bit(coder, int(bit), max(1, min(int(probability * PROBABILITY_ONE), 0xFFFF)))


@tight_kernel
def code_class(
    state: Struct, networks: Struct, network: int, value: int, low: int, high: int
) -> int:
    """Code a `value` in `range(low, high)`, where `high <= WIDTH`, from the current features."""
    predict_outputs(networks, network)
    _compute_softmax(state, networks, low, high)
    result, remaining = low, 1.0
    while result < high - 1:
        if _code_decision(state.coder, value == result, state.weights[result] / remaining):
            break
        remaining -= state.weights[result]
        result += 1
    for index in range(low, high):
        networks.output_gradients[index] = state.weights[index] - (index == result)
    learn_example(networks, network)
    return result


@tight_kernel
def set_component(state: Struct, component: int, anchor: float, scale: float) -> None:
    state.anchors[component], state.scales[component] = anchor, scale


@tight_kernel
def code_coordinate(
    state: Struct, networks: Struct, network: int, value: int, low: int, high: int
) -> int:
    """Code a `value` in `range(low, high)` by bisection, from the features and the components."""
    predict_outputs(networks, network)
    _compute_softmax(state, networks, 0, COMPONENT_COUNT)
    for index in range(COMPONENT_COUNT):
        scale = state.scales[index]
        width = abs(scale) * _approximate_exp(networks.outputs[_WIDTHS + index])
        state.precisions[index] = 1 / (width + 0.02)
        shift = _SHIFT_SCALE * networks.outputs[_SHIFTS + index]
        state.shifts[index] = -shift if scale < 0 else shift
    density = _UNIFORM_MASS / (high - low)
    low_cdf, high_cdf = _compute_cdf(state, low), _compute_cdf(state, high)
    total = high_cdf - low_cdf + _UNIFORM_MASS
    _add_gradients(state, networks, low, high, 1 / total, high_cdf - low_cdf)
    mass = total
    while high - low > 1:
        middle = (low + high) >> 1
        cdf = _compute_cdf(state, middle)
        upper_mass = high_cdf - cdf + density * (high - middle)
        if _code_decision(state.coder, value >= middle, upper_mass / mass):
            low, low_cdf = middle, cdf
        else:
            high, high_cdf = middle, cdf
        mass = high_cdf - low_cdf + density * (high - low)
    _add_gradients(state, networks, low, high, -1 / mass, high_cdf - low_cdf)
    learn_example(networks, network)
    state.code_length = approximate_log2(total / mass)
    return low


@tight_kernel
def _compute_cdf(state: Struct, threshold: int) -> float:
    """Return the mixture's mass on the integers below `threshold`, and set each component's."""
    for index in range(COMPONENT_COUNT):
        deviation = (threshold - 0.5 - state.anchors[index]) * state.precisions[index]
        state.cdfs[index] = 1 / (1 + _approximate_exp(state.shifts[index] - deviation))
    total = 0.0
    for index in range(COMPONENT_COUNT):
        total += state.weights[index] * state.cdfs[index]
    return total


@tight_kernel
def _add_gradients(
    state: Struct, networks: Struct, low: int, high: int, factor: float, mass: float
) -> None:
    """Add `factor` times the gradient of `mass`, the mixture's mass on `range(low, high)`."""
    gradients = networks.output_gradients
    for threshold, sign in ((low, -1.0), (high, 1.0)):
        _compute_cdf(state, threshold)
        for index in range(COMPONENT_COUNT):
            weight, cdf = sign * factor * state.weights[index], state.cdfs[index]
            slope, precision = weight * cdf * (1 - cdf), state.precisions[index]
            deviation = (threshold - 0.5 - state.anchors[index]) * precision
            gradients[index] += weight * (cdf - sign * mass / 2)
            gradients[_SHIFTS + index] -= slope * np.copysign(_SHIFT_SCALE, state.scales[index])
            gradients[_WIDTHS + index] -= slope * deviation * (1 - 0.02 * precision)
