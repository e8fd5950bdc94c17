"""Rico's position codec: a minimum spanning tree in preorder, with logistic edge offsets.

A block has a row of four int32 for each point: x, y, z and its child count.
"""

import math

import numpy as np

from syntagma.compression.codecs.points.integer_coder import (
    MIN_VALUE,
    VALUE_LIMIT,
    compute_threshold,
)
from syntagma.compression.codecs.points.kdtree import MAX_POINTS
from syntagma.compression.codecs.points.mst import compute_preorder_parents
from syntagma.compression.codecs.points.position_block import (
    allocate_rows,
    iter_row_chunks,
    pack_rows,
    unpack_rows,
)
from syntagma.compression.container import DamagedBlockError
from syntagma.compression.entropy.arithmetic_coder import (
    CODER,
    PROBABILITY_ONE,
    check_payload,
    code_bit,
    code_interval,
    code_uniform,
    finish_encoding,
    init_coder,
    peek_cumulative_count,
)
from syntagma.compression.entropy.logistic import MAX_LOGIT, squash_logit
from syntagma.compression.interface import MAX_COORDINATE_BITS, CodecSettings, ProgressCallback
from syntagma.core.arrays import Float64Array, Int32Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, allocate_struct, define_struct

_CHILD_COLUMN = 3
# In 3D, a minimum spanning tree has degree at most 12, and a point may also have a duplicate.
_DEGREE_LIMIT = 14
# Means and scales are in units of 1/256 of the quantisation step.
_FIXED_POINT_ONE = 256
_PARAMETER_RANGE = 1 << 39

_MODEL = define_struct(
    degree_counts=(np.int64, _DEGREE_LIMIT),
    means=(np.int64, 3),
    scales=(np.int64, 3),
    # A stack that holds each point once per child that is not yet coded.
    stack_size=int,
    stack=(np.int32, _DEGREE_LIMIT * MAX_POINTS),
    coder=CODER,
)


def fit_logistic(offsets: np.ndarray) -> tuple[Float64Array, Float64Array]:
    """Return the mean and scale (1 / lambda) of a logistic per axis, by the method of moments."""
    return offsets.mean(axis=0), offsets.std(axis=0) * math.sqrt(3) / math.pi


def encode(block: bytes, settings: CodecSettings, progress_callback: ProgressCallback) -> bytes:
    rows, model = unpack_rows(block), allocate_struct(_MODEL)
    parents = compute_preorder_parents(rows[:, _CHILD_COLUMN])
    means, scales = fit_logistic(rows[:, :3] - rows[parents, :3])
    model.means = np.rint(_FIXED_POINT_ONE * means)
    model.scales = np.rint(_FIXED_POINT_ONE * scales)
    model.degree_counts = np.bincount(rows[:, _CHILD_COLUMN], minlength=_DEGREE_LIMIT)
    init_coder(model.coder)
    _code_block(model, rows, progress_callback)
    return finish_encoding(model.coder)


def decode(payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
    rows, model = allocate_rows(length), allocate_struct(_MODEL)
    init_coder(model.coder, payload)
    _code_block(model, rows, progress_callback)
    return pack_rows(rows)


def _code_block(model: Struct, rows: Int32Array, progress_callback: ProgressCallback) -> None:
    def code_values(values: np.ndarray, minimum: int, total: int) -> list[int]:
        return [
            minimum + code_uniform(model.coder, value - minimum, total) for value in values.tolist()
        ]

    model.degree_counts = code_values(model.degree_counts, 0, len(rows) + 1)
    model.means = code_values(model.means, -_PARAMETER_RANGE // 2, _PARAMETER_RANGE)
    model.scales = np.maximum(code_values(model.scales, 0, _PARAMETER_RANGE), 1)
    rows[0, :3] = code_values(rows[0, :3], 0, 1 << MAX_COORDINATE_BITS)
    if model.degree_counts.sum() != len(rows):
        raise DamagedBlockError
    for chunk in iter_row_chunks(len(rows), progress_callback):
        _code_points(model, rows, chunk.start, chunk.stop)
        check_payload(model.coder)


@tight_kernel
def _code_points(model: Struct, rows: Int32Array, start: int, stop: int) -> None:
    for point in range(start, stop):
        if model.stack_size:
            model.stack_size -= 1
            parent = model.stack[model.stack_size]
            for axis in range(3):
                offset = _code_offset(model, axis, rows[point, axis] - rows[parent, axis])
                rows[point, axis] = rows[parent, axis] + offset
        rows[point, _CHILD_COLUMN] = _code_child_count(model, rows[point, _CHILD_COLUMN], len(rows))
        for _ in range(rows[point, _CHILD_COLUMN]):
            model.stack[model.stack_size] = point
            model.stack_size += 1


@tight_kernel
def _code_child_count(model: Struct, child_count: int, total: int) -> int:
    target = peek_cumulative_count(model.coder, total) if model.coder.decoding else 0
    degree = cumulative = 0
    while (
        (cumulative + model.degree_counts[degree] <= target)
        if model.coder.decoding
        else (degree < child_count)
    ):
        cumulative += model.degree_counts[degree]
        degree += 1
    code_interval(model.coder, cumulative, model.degree_counts[degree], total)
    return degree


@tight_kernel
def _code_offset(model: Struct, axis: int, offset: int) -> int:
    """Code `offset` as decisions whose probabilities multiply to F(offset + ½) - F(offset - ½)."""
    low = MIN_VALUE
    high = VALUE_LIMIT
    low_cdf = 0
    high_cdf = PROBABILITY_ONE * PROBABILITY_ONE
    while high - low > 1:
        threshold = compute_threshold(low, high, 1 + model.scales[axis] // _FIXED_POINT_ONE)
        threshold_cdf = _compute_cdf(model, axis, threshold)
        probability = PROBABILITY_ONE * (high_cdf - threshold_cdf + 1) // (high_cdf - low_cdf + 2)
        if code_bit(model.coder, int(offset >= threshold), max(1, probability)):
            low, low_cdf = threshold, threshold_cdf
        else:
            high, high_cdf = threshold, threshold_cdf
    return low


@tight_kernel
def _compute_cdf(model: Struct, axis: int, threshold: int) -> int:
    """Return F(threshold - ½) out of `PROBABILITY_ONE` squared, by linear interpolation."""
    deviation = threshold * _FIXED_POINT_ONE - _FIXED_POINT_ONE // 2 - model.means[axis]
    scale = model.scales[axis]
    logit, remainder = divmod(256 * deviation, scale)
    lower = squash_logit(max(-MAX_LOGIT, min(logit, MAX_LOGIT)))
    upper = squash_logit(max(-MAX_LOGIT, min(logit + 1, MAX_LOGIT)))
    return int(lower * PROBABILITY_ONE + (upper - lower) * (remainder * PROBABILITY_ONE // scale))
