"""The default position codec (`walk`): predictive coding of the steps along a traversal.

A block has a row of four int32 for each distinct point: x, y, z and its repeat count.
"""

import numpy as np

from syntagma.compression.codecs.points.integer_coder import code_integer, floor_log2
from syntagma.compression.codecs.points.kdtree import KDTREE, init_kdtree
from syntagma.compression.codecs.points.position_block import (
    allocate_rows,
    iter_row_chunks,
    pack_rows,
    unpack_rows,
)
from syntagma.compression.codecs.points.step_predictor import (
    STEP_PREDICTOR,
    get_step,
    init_step_predictor,
    predict_step,
    update_step_predictor,
)
from syntagma.compression.codecs.points.student_mixture import MIXTURE, code_step, init_mixture
from syntagma.compression.entropy.arithmetic_coder import (
    CODER,
    check_payload,
    code_uniform,
    finish_encoding,
    init_coder,
)
from syntagma.compression.entropy.bit_predictor import (
    BIT_PREDICTOR,
    init_bit_predictor,
    set_contexts,
)
from syntagma.compression.interface import MAX_COORDINATE_BITS, CodecSettings, ProgressCallback
from syntagma.core.arrays import Int32Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, allocate_struct, define_struct

_REPEAT_COLUMN = 3

_MODEL = define_struct(
    has_repeats=int,
    # For the fast level: each axis's last error, and a moving mean of its magnitude in 16ths.
    errors=(np.int64, 3),
    mean_errors=(np.int64, 3),
    step_predictor=STEP_PREDICTOR,
    mixture=MIXTURE,
    kdtree=KDTREE,
    bit_predictor=BIT_PREDICTOR,
    coder=CODER,
)


def encode(block: bytes, settings: CodecSettings, progress_callback: ProgressCallback) -> bytes:
    return finish_encoding(
        _code_block(unpack_rows(block), None, settings.fast, progress_callback).coder
    )


def decode(payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
    rows = allocate_rows(length)
    _code_block(rows, payload, False, progress_callback)
    return pack_rows(rows)


def _code_block(
    rows: Int32Array, payload: bytes | None, fast: bool, progress_callback: ProgressCallback
) -> Struct:
    model = allocate_struct(_MODEL)
    init_coder(model.coder, payload)
    fast = bool(code_uniform(model.coder, int(fast), 2))
    model.has_repeats = code_uniform(model.coder, int(rows[:, _REPEAT_COLUMN].any()), 2)
    bits = code_uniform(model.coder, int(rows[:, :3].max()).bit_length(), MAX_COORDINATE_BITS + 1)
    points = model.kdtree.points[: len(rows)]
    points[:] = rows[:, :3]
    points[0] = [code_uniform(model.coder, value, 1 << bits) for value in points[0].tolist()]
    init_kdtree(model.kdtree, bits)
    if fast:
        init_bit_predictor(model.bit_predictor, 16, max_contexts=3, selector_count=3)
    else:
        init_step_predictor(model.step_predictor)
        init_mixture(model)
    code_steps = _code_steps_fast if fast else _code_steps_with_mixture
    for chunk in iter_row_chunks(len(rows), progress_callback):
        code_steps(model, max(chunk.start, 1), chunk.stop)
        if model.has_repeats:
            _code_repeats(model, rows, chunk.start, chunk.stop)
        check_payload(model.coder)
    rows[:, :3] = points
    return model


@tight_kernel
def _code_steps_with_mixture(model: Struct, start: int, stop: int) -> None:
    for point in range(start, stop):
        predict_step(model.step_predictor, model.kdtree, point - 1)
        code_step(model, point)
        for axis in range(3):
            _apply_step(model.kdtree, point, axis, model.mixture.step[axis])
        update_step_predictor(model.step_predictor, model.kdtree, point)


@tight_kernel
def _code_steps_fast(model: Struct, start: int, stop: int) -> None:
    """Predict each step as the previous one, or as the one before that after a jump."""
    kdtree = model.kdtree
    errors = model.errors
    mean_errors = model.mean_errors
    for point in range(start, stop):
        last_length = second_last_length = error_history = prefix_hash = 0
        for axis in range(3):
            last_length += abs(get_step(kdtree, point - 1, axis))
            second_last_length += abs(get_step(kdtree, point - 2, axis))
        reference = point - 2 if last_length > 2 * second_last_length else point - 1
        for axis in range(3):
            expected = get_step(kdtree, reference, axis)
            error_bits = floor_log2(mean_errors[axis] >> 2)
            unit = 1 << max(0, error_bits - 3)
            contexts = (
                hash_integers(1, axis, error_bits, error_history),
                hash_integers(2, axis, unit, expected, prefix_hash),
                hash_integers(3, axis, unit, errors[axis] // unit, error_history),
            )
            set_contexts(model.bit_predictor, axis, contexts)
            error = get_step(kdtree, point, axis) - expected
            error = code_integer(model.bit_predictor, model.coder, error, unit, error_bits)
            errors[axis] = error
            _apply_step(kdtree, point, axis, expected + error)
            clipped_error = min(16 * abs(error), 4 * mean_errors[axis] + 32)
            mean_errors[axis] += (clipped_error - mean_errors[axis]) >> 3
            error_history = 8 * error_history + min(floor_log2(2 * abs(error) // unit), 7)
            prefix_hash = hash_integers(prefix_hash, expected + error)


@tight_kernel
def _apply_step(kdtree: Struct, point: int, axis: int, step: int) -> None:
    """Set a coordinate from its step. The mask keeps a corrupt payload's points in bounds."""
    kdtree.points[point, axis] = (kdtree.points[point - 1, axis] + step) & ((1 << kdtree.bits) - 1)


@tight_kernel
def _code_repeats(model: Struct, rows: Int32Array, start: int, stop: int) -> None:
    for point in range(start, stop):
        last_count = rows[point - 1, _REPEAT_COLUMN] if point else 0
        second_last_count = rows[point - 2, _REPEAT_COLUMN] if point > 1 else 0
        step_length = 0
        for axis in range(3):
            step_length += abs(get_step(model.kdtree, point, axis))
        contexts = (
            hash_integers(5, last_count),
            hash_integers(6, last_count, second_last_count),
            hash_integers(7, floor_log2(step_length), floor_log2(last_count)),
        )
        set_contexts(model.bit_predictor, _REPEAT_COLUMN, contexts)
        repeats = rows[point, _REPEAT_COLUMN]
        rows[point, _REPEAT_COLUMN] = code_integer(model.bit_predictor, model.coder, repeats, 1, -1)
