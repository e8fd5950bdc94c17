"""Prediction of each field of a LiDAR return from earlier returns and its own earlier fields.

The height is coded before x and y, because a return lies on a slanted beam: a change of height
moves it sideways, by a slope that is estimated by exponentially weighted least squares.
"""

import numpy as np

from syntagma.compression.codecs.points.integer_coder import (
    DIRECT_ESTIMATES,
    code_integer,
    code_integer_directly,
    floor_log2,
    wrap_residual,
)
from syntagma.compression.codecs.points.las_layout import (
    BLUE,
    CLASS,
    GREEN,
    INTENSITY,
    MAX_RECORD_SIZE,
    RED,
    RETURNS,
    TIME,
    X,
    Y,
    Z,
)
from syntagma.compression.entropy.arithmetic_coder import CODER
from syntagma.compression.entropy.bit_predictor import BIT_PREDICTOR, set_contexts
from syntagma.core.arrays import Int64Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import inline_kernel, tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

CONTEXT_COUNT = 6

# A time is predicted by a cached interval, or by the time before a recent jump to another flight.
_INTERVAL_COUNT, _JUMP_COUNT = 16, 4
_MIN_JUMP = 1 << 30
_STEP_COUNT = 5
_DECAY = 0.9
# Symbol kinds, after those of the named columns.
_OTHER, _TIME_HIGH, _TIME_LOW, _GAP = range(BLUE + 1, BLUE + 5)

MODEL = define_struct(
    fast=int,
    # The width of the return number, and of the number of returns.
    return_bits=int,
    # The width of each column, or 0 if it is constant.
    bits=(np.int64, MAX_RECORD_SIZE),
    errors=(np.int64, MAX_RECORD_SIZE),
    # By whether a return is its pulse's first: a moving mean of the error's magnitude, in 16ths.
    mean_errors=(np.int64, (2, MAX_RECORD_SIZE)),
    # Bit 0: the return is not its pulse's first. Bit 1: it is not the last.
    return_kind=int,
    # The last height by class and return kind, and the last intensity by return kind.
    heights=(np.int64, (256, 4)),
    intensities=(np.int64, 4),
    time_candidates=(np.int64, _INTERVAL_COUNT + _JUMP_COUNT),
    last_used_rows=(np.int64, _INTERVAL_COUNT),
    jump_count=int,
    # The indices of the latest time candidates, 5 bits each.
    time_history=int,
    # For x and y: the latest steps between pulses, without the effect of height.
    steps=(np.int64, (2, _STEP_COUNT)),
    # Covariance and variance, for x on height, y on height, and y's error on x's.
    moments=(np.float64, (3, 2)),
    estimates=DIRECT_ESTIMATES,
    bit_predictor=BIT_PREDICTOR,
    coder=CODER,
)


@tight_kernel
def code_rows(model: Struct, values: Int64Array, start: int, stop: int) -> None:
    """Code the rows of `values` from `start`, which is at least 1."""
    for row in range(start, stop):
        for column in range(values.shape[1]):
            if model.bits[column] and column == TIME:
                _code_time(model, values, row)
            elif model.bits[column]:
                _code_field(model, values, row, column)
            if column == RETURNS:
                number = values[row, RETURNS] & ((1 << model.return_bits) - 1)
                count = values[row, RETURNS] >> model.return_bits & ((1 << model.return_bits) - 1)
                model.return_kind = (number > 1) + 2 * (number < count)
        model.heights[values[row, CLASS] & 255, model.return_kind] = values[row, Z]
        model.intensities[model.return_kind] = values[row, INTENSITY]


@tight_kernel
def code_gaps(model: Struct, gaps: Int64Array) -> None:
    """Code the differences between the sorted values that a column uses."""
    gap = 0
    for index in range(len(gaps)):
        gaps[index] = gap = _code_value(model, _GAP, gaps[index], 0, (0, gap, 0, 0, 0, 0))


@inline_kernel
def _code_value(model: Struct, kind: int, value: int, level: int, contexts: tuple[int, ...]) -> int:
    """Code `value`, whose expected bit length is `level`. The fast level uses one context."""
    if model.fast:
        return _code_value_directly(model, kind, value, level, contexts[0])
    return _code_mixed_value(model, kind, value, level, contexts)


@tight_kernel
def _code_mixed_value(
    model: Struct, kind: int, value: int, level: int, contexts: tuple[int, ...]
) -> int:
    unit = 1 << max(0, level - 2)
    hashes = (
        hash_integers(0, kind, level, contexts[0]),
        hash_integers(1, kind, unit, contexts[1]),
        hash_integers(2, kind, unit, contexts[2]),
        hash_integers(3, kind, unit, contexts[3]),
        hash_integers(4, kind, unit, contexts[4]),
        hash_integers(5, kind, unit, contexts[5]),
    )
    set_contexts(model.bit_predictor, kind, hashes)
    return code_integer(model.bit_predictor, model.coder, value, unit, kind)


@tight_kernel
def _code_value_directly(model: Struct, kind: int, value: int, level: int, context: int) -> int:
    slot = hash_integers((context * 64 + level) * 16 + kind)
    return code_integer_directly(model.estimates, model.coder, value, 1 << max(0, level - 2), slot)


@tight_kernel
def _quantise_signed(value: int) -> int:
    """Return the sign and the bit length of `value`, in 7 bits."""
    return 2 * floor_log2(2 * abs(value)) + (value < 0)


@inline_kernel
def _code_field(model: Struct, values: Int64Array, row: int, column: int) -> None:
    kind, errors, bits = model.return_kind, model.errors, model.bits[column]
    expected = previous = values[row - 1, column]
    earlier = values[max(row - 2, 0), column]
    mean_error = model.mean_errors[kind & 1, column]
    level = floor_log2(mean_error >> 3)
    last = _quantise_signed(errors[column])
    left = _quantise_signed(errors[column - 1])
    height_step = wrap_residual(values[row, Z] - values[row - 1, Z], 32)
    # The two most informative contexts of this column.
    primary, secondary = kind + 4 * (left >> 1), previous
    if column == RETURNS:
        level, left, primary, secondary = 0, 0, previous, values[max(row - 3, 0), column]
    elif column == CLASS:
        level, primary, secondary = 0, kind + 4 * previous, _quantise_signed(errors[Z])
    elif column == Z:
        similar = model.heights[values[row, CLASS] & 255, kind]
        expected = similar if similar and kind != 3 else previous
        primary = kind + 4 * values[row, CLASS]
        secondary = primary + 1024 * _quantise_signed(previous - expected)
    elif column in (X, Y):
        axis = column - X
        step = 0 if kind & 1 else _compute_median(model, axis)
        expected += step + _predict_linearly(model, axis, height_step)
        expected += _predict_linearly(model, 2, errors[X]) if column == Y else 0
        secondary = _quantise_signed(height_step) + 128 * (model.time_history & 31)
    elif column == INTENSITY:
        expected = model.intensities[kind]
        primary = kind + 4 * _quantise_signed(expected)
        secondary = kind + 4 * _quantise_signed(height_step) + 512 * values[row, CLASS]
    elif column in (GREEN, BLUE):
        change = values[row, column - 1] - values[row - 1, column - 1]
        expected += change
        primary, secondary = _quantise_signed(change), errors[column - 1] + 256 * (change >> 1)
    elif column == RED:
        primary, secondary = kind + 4 * (last >> 1), left + 128 * (previous >> 4)
    elif column > BLUE:
        primary = column + 256 * (kind + 4 * (errors[column - 1] != 0))
        secondary = values[row, column - 1]
        expected += previous - earlier if bits == 32 else 0
    contexts = (
        primary,
        hash_integers(column, secondary),
        hash_integers(column, kind, last, left),
        hash_integers(column, kind, expected if bits < 32 else errors[column]),
        hash_integers(column, _quantise_signed(earlier - expected), (previous - expected) >> level),
        hash_integers(column, earlier - previous, secondary if level == 0 else kind),
    )
    error = wrap_residual(values[row, column] - expected, bits)
    error = _code_value(model, min(column, _OTHER), error, level, contexts)
    values[row, column] = (expected + error) & ((1 << bits) - 1)
    errors[column] = error
    clipped_error = min(16 * abs(error), 8 * mean_error + 64, 1 << 34)
    model.mean_errors[kind & 1, column] += (clipped_error - mean_error) >> 2
    if column in (X, Y):
        _update_beam(
            model, column - X, wrap_residual(values[row, column] - previous, 32), height_step
        )


@tight_kernel
def _compute_median(model: Struct, axis: int) -> int:
    steps = model.steps
    a, b, c, d, e = steps[axis, 0], steps[axis, 1], steps[axis, 2], steps[axis, 3], steps[axis, 4]
    low, high = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
    return int(max(min(low, high), min(max(low, high), e)))


@tight_kernel
def _predict_linearly(model: Struct, index: int, value: int) -> int:
    slope = model.moments[index, 0] / (model.moments[index, 1] + 1)
    return int(np.floor(max(-8.0, min(slope, 8.0)) * value + 0.5))


@tight_kernel
def _update_moments(model: Struct, index: int, value: int, target: int, scale: int) -> None:
    """Add a sample to a regression. One whose error is far above `scale` has little weight."""
    error = float(target - _predict_linearly(model, index, value))
    weight = 1 / (1 + error * error / (float(scale) * scale))
    model.moments[index, 0] = _DECAY * model.moments[index, 0] + weight * value * target
    model.moments[index, 1] = _DECAY * model.moments[index, 1] + weight * value * value


@tight_kernel
def _update_beam(model: Struct, axis: int, step: int, height_step: int) -> None:
    is_later = model.return_kind & 1
    deviation = step - (0 if is_later else _compute_median(model, axis))
    shift = _predict_linearly(model, axis, height_step)
    scale = 1 + (model.mean_errors[is_later, X + axis] >> 4)
    if axis:
        _update_moments(model, 2, model.errors[X], deviation - shift, scale)
    _update_moments(model, axis, height_step, deviation, scale)
    if not is_later:
        for index in range(_STEP_COUNT - 1):
            model.steps[axis, index] = model.steps[axis, index + 1]
        model.steps[axis, _STEP_COUNT - 1] = step - shift


@tight_kernel
def _predict_time(model: Struct, previous: int, index: int) -> int:
    return int(model.time_candidates[index] + (previous if index < _INTERVAL_COUNT else 0))


@tight_kernel
def _code_time(model: Struct, values: Int64Array, row: int) -> None:
    """Code the nearest candidate, and the difference from it in the bits of the double."""
    time, previous, kind = values[row, TIME], values[row - 1, TIME], model.return_kind & 1
    best, min_distance = 0, np.inf
    for index in range(0 if model.coder.decoding else _INTERVAL_COUNT + _JUMP_COUNT):
        distance = abs(float(time - _predict_time(model, previous, index)))
        if distance < min_distance:
            best, min_distance = index, distance
    history = model.time_history << 1 | kind
    contexts = (
        history & 0x7FF,
        kind,
        history & 0x3F,
        history & 0xFFFF,
        history & 0x3FFFFFF,
        history,
    )
    best = _code_value(model, TIME, best, 4 - 4 * kind, contexts) % (_INTERVAL_COUNT + _JUMP_COUNT)
    expected = _predict_time(model, previous, best)
    low = wrap_residual(time - expected, 32)
    high = (time - expected - low) >> 32
    last = _quantise_signed(model.errors[TIME])
    contexts = (int(best == 0), best, last, history & 0x7FF, model.time_candidates[best], kind)
    low = _code_value(model, _TIME_LOW, low, 0, contexts)
    high = _code_value(model, _TIME_HIGH, high, 0, (int(low == 0), best, last, 0, 0, 0))
    model.errors[TIME] = error = (high << 32) + low
    values[row, TIME] = time = expected + error
    if not kind:
        model.time_history = (model.time_history << 5 | best) & ((1 << 40) - 1)
    if best < _INTERVAL_COUNT:
        model.last_used_rows[best] = row
    if not -_MIN_JUMP < time - previous < _MIN_JUMP:
        model.jump_count += 1
        model.time_candidates[_INTERVAL_COUNT + model.jump_count % _JUMP_COUNT] = previous
    if error:
        # Evict the least recently used interval, other than the first, which stays 0.
        oldest = 1
        for index in range(2, _INTERVAL_COUNT):
            if model.last_used_rows[index] < model.last_used_rows[oldest]:
                oldest = index
        model.time_candidates[oldest], model.last_used_rows[oldest] = time - previous, row
