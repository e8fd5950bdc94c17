"""Coding a 3D step, axis by axis, under mixtures of Student's t distributions.

Each expert is a mixture with one component per candidate step, and its own covariance. For each
binary decision about the step, the logistic mixer combines the experts' probabilities. Components
have two degrees of freedom, so that their CDF needs only a square root.

Results are the same on every processor: IEEE 754 defines each operation exactly, sums that the
compiler may reorder are over integers, and the clamps keep all values finite.
"""

import numpy as np

from syntagma.compression.codecs.points.integer_coder import (
    MIN_VALUE,
    SLOT_DEPTH,
    VALUE_LIMIT,
    compute_threshold,
    floor_log2,
    get_stage,
)
from syntagma.compression.codecs.points.step_predictor import (
    CANDIDATE_COUNT,
    FIRST_NEIGHBOUR_CANDIDATE,
    NEIGHBOUR_COUNT,
    get_step,
)
from syntagma.compression.entropy.bit_predictor import (
    acquire_slots,
    code_node,
    init_bit_predictor,
    prefetch_slots,
    set_contexts,
)
from syntagma.compression.entropy.logistic import STRETCH
from syntagma.compression.entropy.mixer import KIND_COUNT
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

# The experts, by covariance: typical errors, all recent errors, the local surface, and near zero.
# The last also has the surface's covariance, but its components are centred on the neighbours.
_TYPICAL, _RECENT, _FLAT, _EXACT, _SURFACE = range(5)
_EXPERT_COUNT = 5
# Each expert gives two mixer inputs: from its whole mixture, and from the consensus component.
_EXPERT_INPUTS = 2 * _EXPERT_COUNT
_FIRST_INPUT = 16
_HALF_MASS = 1 << 29
_MAX_MAGNITUDE = np.float32(1 << 31)
_MIN_VARIANCE = 0.025
_PRIOR_SCALE = 1.5

MIXTURE = define_struct(
    # The axes in coding order, and the coordinates of the step coded so far.
    axes=(np.int64, 3),
    step=(np.int64, 3),
    # The quantised errors of the last two axes, in two bits each.
    error_history=int,
    # Moving covariances of the consensus error, with strong and with weak clipping of outliers.
    error_covariances=(np.float64, (2, 3, 3)),
    # Conditioned on the axes coded so far: each expert's covariance and component parameters.
    covariances=(np.float64, (_EXPERT_COUNT, 3, 3)),
    means=(np.float32, (_EXPERT_COUNT, 3, CANDIDATE_COUNT)),
    weights=(np.float32, (_EXPERT_COUNT, CANDIDATE_COUNT)),
    scales=(np.float32, (_EXPERT_COUNT, CANDIDATE_COUNT)),
    variances=(np.float32, (_EXPERT_COUNT, CANDIDATE_COUNT)),
    # For each mixer input: the CDF at the threshold and at both ends of the current interval.
    cdfs=(np.int64, (3, _EXPERT_INPUTS)),
)
_AT_THRESHOLD, _AT_HIGH, _AT_LOW = range(3)


def init_mixture(model: Struct) -> None:
    init_bit_predictor(model.bit_predictor, 18, max_contexts=4, selector_count=6)
    weights = model.bit_predictor.mixer.weights[0, :KIND_COUNT]
    # Initially only the experts' inputs have weight for the three axes.
    weights[:3, :_FIRST_INPUT] = 0


@tight_kernel
def code_step(model: Struct, point: int) -> None:
    """Code the step that ends at `point` into `mixture.step`. Call `predict_step` first."""
    mixture = model.mixture
    _set_covariances(mixture, model.step_predictor)
    _set_components(mixture, model.step_predictor)
    _order_axes(mixture)
    mixture.error_history = prefix_hash = 0
    for rank in range(3):
        axis, best = mixture.axes[rank], _prepare_axis(mixture, rank)
        mixture.step[axis] = _code_axis(model, point, rank, best, prefix_hash)
        prefix_hash = hash_integers(prefix_hash, axis, mixture.step[axis])
        _condition_on_axis(mixture, rank)
    _update_error_covariances(mixture, model.step_predictor)


@tight_kernel
def _set_covariances(mixture: Struct, step_predictor: Struct) -> None:
    covariances, offsets = mixture.covariances, step_predictor.neighbour_offsets
    for row in range(3):
        for column in range(3):
            surface = 0.0
            for rank in range(NEIGHBOUR_COUNT):
                surface += np.float64(offsets[row, rank]) * offsets[column, rank]
            covariances[_TYPICAL, row, column] = 0.5 * mixture.error_covariances[0, row, column]
            covariances[_RECENT, row, column] = 2 * mixture.error_covariances[1, row, column]
            covariances[_FLAT, row, column] = 0.002 * surface / NEIGHBOUR_COUNT
            covariances[_SURFACE, row, column] = 0.3 * surface / NEIGHBOUR_COUNT
            covariances[_EXACT, row, column] = _MIN_VARIANCE * (row == column)
        for expert in range(_EXPERT_COUNT):
            covariances[expert, row, row] = 1.001 * covariances[expert, row, row] + _MIN_VARIANCE


@tight_kernel
def _set_components(mixture: Struct, step_predictor: Struct) -> None:
    for expert in range(_EXPERT_COUNT):
        for candidate in range(CANDIDATE_COUNT):
            mixture.weights[expert, candidate] = step_predictor.probabilities[candidate]
            mixture.scales[expert, candidate] = _PRIOR_SCALE
        for axis in range(3):
            for candidate in range(CANDIDATE_COUNT):
                mixture.means[expert, axis, candidate] = step_predictor.steps[axis, candidate]
    # The surface expert has equal components at the current point and at each neighbour.
    offsets = step_predictor.neighbour_offsets
    component_count = FIRST_NEIGHBOUR_CANDIDATE + NEIGHBOUR_COUNT
    for candidate in range(1, CANDIDATE_COUNT):
        mixture.weights[_SURFACE, candidate] = candidate < component_count
    for axis in range(3):
        mixture.means[_SURFACE, axis, 1] = 0
        for rank in range(NEIGHBOUR_COUNT):
            mixture.means[_SURFACE, axis, FIRST_NEIGHBOUR_CANDIDATE + rank] = offsets[axis, rank]


@tight_kernel
def _order_axes(mixture: Struct) -> None:
    """Order the axes by decreasing variance, each conditioned on those before it."""
    first = 0
    for axis in range(1, 3):
        if _get_covariance(mixture, axis, axis) > _get_covariance(mixture, first, first):
            first = axis
    second, third = (first + 1) % 3, (first + 2) % 3
    second_variance = _compute_conditional_variance(mixture, second, first)
    third_variance = _compute_conditional_variance(mixture, third, first)
    if second_variance < third_variance:
        second, third = third, second
    mixture.axes[0] = first
    mixture.axes[1] = second
    mixture.axes[2] = third


@tight_kernel
def _get_covariance(mixture: Struct, row: int, column: int) -> float:
    covariances = mixture.covariances
    return float(covariances[_RECENT, row, column] + 4 * covariances[_FLAT, row, column])


@tight_kernel
def _compute_conditional_variance(mixture: Struct, axis: int, known_axis: int) -> float:
    covariance = _get_covariance(mixture, axis, known_axis)
    known_variance = _get_covariance(mixture, known_axis, known_axis)
    return _get_covariance(mixture, axis, axis) - covariance * covariance / known_variance


@tight_kernel
def _prepare_axis(mixture: Struct, rank: int) -> int:
    """Normalise the component weights, set their variances, and return the heaviest candidate."""
    axis = mixture.axes[rank]
    weights = mixture.weights
    best = 0
    for expert in range(_EXPERT_COUNT):
        total = 0.0
        for candidate in range(CANDIDATE_COUNT):
            total += weights[expert, candidate]
        scale = _HALF_MASS / total
        variance = mixture.covariances[expert, axis, axis] / (_PRIOR_SCALE + rank)
        for candidate in range(CANDIDATE_COUNT):
            weights[expert, candidate] = weights[expert, candidate] * scale + 1e-3
            scaled_variance = variance * mixture.scales[expert, candidate]
            mixture.variances[expert, candidate] = scaled_variance + 0.02
    for candidate in range(CANDIDATE_COUNT):
        best = candidate if weights[_TYPICAL, candidate] > weights[_TYPICAL, best] else best
    return best


@tight_kernel
def _code_axis(model: Struct, point: int, rank: int, best: int, prefix_hash: int) -> int:
    mixture = model.mixture
    kdtree = model.kdtree
    selector_values = model.bit_predictor.mixer.selector_values
    axis = mixture.axes[rank]
    error_history = mixture.error_history
    expected = mixture.means[_TYPICAL, axis, best] + 0.5
    centre = int(np.floor(expected))
    variance_bits = floor_log2(4 * mixture.variances[_TYPICAL, best])
    unit = 1 << min(max(0, variance_bits // 2 - 1), 28)
    last_step = get_step(kdtree, point - 1, axis)
    second_last_step = get_step(kdtree, point - 2, axis)
    contexts = (
        hash_integers(1, rank, variance_bits, int(4 * (expected - centre)), error_history),
        hash_integers(2, axis, unit, centre + kdtree.points[point - 1, axis]),
        hash_integers(3, axis, unit, centre, prefix_hash),
        hash_integers(4, axis, unit, last_step - centre, second_last_step - centre, error_history),
    )
    set_contexts(model.bit_predictor, rank, contexts)
    for input_index in range(_EXPERT_INPUTS):
        mixture.cdfs[_AT_LOW, input_index] = -_HALF_MASS
        mixture.cdfs[_AT_HIGH, input_index] = _HALF_MASS
    value = get_step(kdtree, point, axis) - centre
    low = MIN_VALUE
    high = VALUE_LIMIT
    depth = 0
    node = 1
    while high - low > 1:
        threshold = compute_threshold(low, high, unit)
        stage = get_stage(low, high)
        if depth % SLOT_DEPTH == 0:
            prefetch_slots(model.bit_predictor, hash_integers(low, high))
        _set_expert_inputs(mixture, model.bit_predictor.mixer, axis, centre + threshold)
        if depth % SLOT_DEPTH == 0:
            acquire_slots(model.bit_predictor)
            node = 1
        decision = min(depth, 7) * 3 + stage
        selector_values[2] = (decision * 3 + rank) * 16 + error_history
        agreement, is_revisit = model.step_predictor.agreement, model.step_predictor.is_revisit
        selector_values[3] = (decision * 8 + agreement) * 2 + is_revisit
        selector_values[4] = (min(variance_bits, 20) * 3 + rank) * 3 + stage
        selector_values[5] = (min(floor_log2(high - low), 10) * 3 + rank) * 2 + (best == 0)
        bit = code_node(model.bit_predictor, model.coder, node, stage, int(value >= threshold))
        bound = _AT_LOW if bit else _AT_HIGH
        for input_index in range(_EXPERT_INPUTS):
            mixture.cdfs[bound, input_index] = mixture.cdfs[_AT_THRESHOLD, input_index]
        low, high = (threshold, high) if bit else (low, threshold)
        node, depth = 2 * node + bit, depth + 1
    error = centre + low - np.float64(mixture.means[_TYPICAL, axis, 0])
    normalised_error = 2 * error * error / mixture.variances[_TYPICAL, 0]
    error_level = floor_log2(normalised_error + 1) // 2 + (low != 0)
    mixture.error_history = (error_history & 3) * 4 + min(error_level, 3)
    return centre + low


@tight_kernel
def _set_expert_inputs(mixture: Struct, mixer: Struct, axis: int, threshold: int) -> None:
    """Set each mixer input to an expert's logit that the step is at least `threshold`."""
    boundary, cdfs = np.float32(threshold - 0.5), mixture.cdfs
    for expert in range(_EXPERT_COUNT):
        mass = np.int32(0)
        for candidate in range(CANDIDATE_COUNT):
            cdf = _compute_cdf(mixture, expert, axis, candidate, boundary)
            mass = np.int32(mass + np.int32(mixture.weights[expert, candidate] * cdf))
        cdfs[_AT_THRESHOLD, expert] = mass
        consensus_cdf = _compute_cdf(mixture, expert, axis, 0, boundary)
        cdfs[_AT_THRESHOLD, _EXPERT_COUNT + expert] = _HALF_MASS * consensus_cdf
    for input_index in range(_EXPERT_INPUTS):
        above = max(cdfs[_AT_HIGH, input_index] - cdfs[_AT_THRESHOLD, input_index], 0) + 16
        below = max(cdfs[_AT_THRESHOLD, input_index] - cdfs[_AT_LOW, input_index], 0) + 16
        quantised = int(len(STRETCH) * above / (above + below))
        mixer.inputs[_FIRST_INPUT + input_index] = STRETCH[quantised]
    mixer.inputs[0] = 256


@tight_kernel
def _compute_cdf(
    mixture: Struct, expert: int, axis: int, candidate: int, boundary: np.float32
) -> np.float32:
    """Return a component's CDF at `boundary`, rescaled to the range -1 to 1."""
    deviation = boundary - mixture.means[expert, axis, candidate]
    variance = mixture.variances[expert, candidate]
    return np.float32(deviation / np.sqrt(deviation * deviation + variance))


@tight_kernel
def _condition_on_axis(mixture: Struct, rank: int) -> None:
    """Condition on a coded axis: reweight and widen the components, and regress their means."""
    known_axis = mixture.axes[rank]
    means = mixture.means
    covariances = mixture.covariances
    value = np.float32(mixture.step[known_axis])
    for expert in range(_EXPERT_COUNT if rank < 2 else 0):
        precision = np.float32(1 / (covariances[expert, known_axis, known_axis] + 0.02))
        for candidate in range(CANDIDATE_COUNT):
            deviation = value - means[expert, known_axis, candidate]
            variance = mixture.variances[expert, candidate] + np.float32(0.1)
            inverse_spread = np.float32(1) / (deviation * deviation + variance)
            likelihood = variance * inverse_spread * np.sqrt(inverse_spread)
            mixture.weights[expert, candidate] *= likelihood
            squared_mahalanobis = deviation * deviation * precision
            mixture.scales[expert, candidate] += min(squared_mahalanobis, _MAX_MAGNITUDE)
        for later_rank in range(rank + 1, 3):
            axis = mixture.axes[later_rank]
            known_variance = covariances[expert, known_axis, known_axis]
            slope = covariances[expert, axis, known_axis] / known_variance
            for candidate in range(CANDIDATE_COUNT):
                shift = np.float32(slope) * (value - means[expert, known_axis, candidate])
                shifted = means[expert, axis, candidate] + shift
                means[expert, axis, candidate] = max(-_MAX_MAGNITUDE, min(shifted, _MAX_MAGNITUDE))
            for other in range(3):
                covariances[expert, axis, other] -= slope * covariances[expert, known_axis, other]


@tight_kernel
def _update_error_covariances(mixture: Struct, step_predictor: Struct) -> None:
    covariances = mixture.error_covariances
    steps = step_predictor.steps
    x = mixture.step[0]
    y = mixture.step[1]
    z = mixture.step[2]
    error = (x - steps[0, 0], y - steps[1, 0], z - steps[2, 0])
    squared_error = error[0] * error[0] + error[1] * error[1] + error[2] * error[2] + 1e-9
    typical_error = covariances[0, 0, 0] + covariances[0, 1, 1] + covariances[0, 2, 2]
    limits_and_rates = (typical_error + 1.8, 0.2), (step_predictor.mean_squared_step + 1, 0.12)
    for index, (max_error, rate) in enumerate(limits_and_rates):
        clip = min(1.0, max_error / squared_error)
        for row in range(3):
            for column in range(3):
                # The constant prevents subnormal numbers after a run of exact predictions.
                sample = clip * error[row] * error[column] + 1e-9
                covariances[index, row, column] += (sample - covariances[index, row, column]) * rate
