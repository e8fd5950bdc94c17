"""The `table` codec: predictive coding of point attributes, faces and permutations.

A block consists of rows of little-endian fields of 1, 2 or 4 bytes. Each field is coded as a
residual modulo its range, which is lossless for any data type.
"""

import numpy as np

from syntagma.compression.codecs.points.integer_coder import code_integer, floor_log2, wrap_residual
from syntagma.compression.container import DamagedBlockError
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
from syntagma.compression.interface import CodecSettings, ProgressCallback
from syntagma.core.arrays import Int64Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, allocate_struct, define_struct
from syntagma.core.parallel import split_range

# Part of the format: 1,000 attributes, each of which takes two fields if it has eight bytes.
_MAX_FIELDS = 2000
_SAMPLE_ROWS = 4096
_CHUNK_VALUES = 1 << 16
# Prediction filters, as in PNG: the value above, linear extrapolation of the two above, the value
# to the left, and above + left - upper left.
_ABOVE, _LINEAR, _LEFT, _GRADIENT = _FILTERS = range(4)

_MODEL = define_struct(
    bits=(np.int64, _MAX_FIELDS),
    filters=(np.int64, _MAX_FIELDS),
    units=(np.int64, _MAX_FIELDS),
    # Each field's last two residuals.
    errors=(np.int64, (_MAX_FIELDS, 2)),
    bit_predictor=BIT_PREDICTOR,
    coder=CODER,
)


def encode(block: bytes, settings: CodecSettings, progress_callback: ProgressCallback) -> bytes:
    model = allocate_struct(_MODEL)
    init_coder(model.coder)
    _code_block(model, block, list(settings.widths), settings.fast, progress_callback)
    return finish_encoding(model.coder)


def decode(payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
    model = allocate_struct(_MODEL)
    init_coder(model.coder, payload)
    return _code_block(model, bytes(length), [], False, progress_callback)


def _code_block(
    model: Struct, block: bytes, widths: list[int], fast: bool, progress_callback: ProgressCallback
) -> bytes:
    fast = bool(code_uniform(model.coder, int(fast), 2))
    field_count = 1 + code_uniform(model.coder, len(widths) - 1, _MAX_FIELDS)
    widths = [
        1 << code_uniform(model.coder, width // 2, 3) for width in widths or [0] * field_count
    ]
    row_type = np.dtype([("", f"<u{width}") for width in widths])
    if len(block) % row_type.itemsize:
        raise DamagedBlockError
    table = np.frombuffer(block, row_type)
    # Padding with two zero rows and one zero column avoids special cases at the edges.
    values = np.zeros((len(table) + 2, field_count + 1), np.int64)
    for field, name in enumerate(row_type.names or ()):
        values[2:, field + 1] = table[name]
        model.bits[field] = 8 * widths[field]
        filter_id, unit_bits = _select_filter(model, values, field)
        model.filters[field] = code_uniform(model.coder, filter_id, len(_FILTERS))
        model.units[field] = 1 << code_uniform(model.coder, unit_bits, 32)
    slot_bits = min(values.size.bit_length() + 2, 19)
    init_bit_predictor(
        model.bit_predictor, slot_bits, max_contexts=2 if fast else 5, selector_count=3
    )
    for chunk in split_range(len(table), max(1, _CHUNK_VALUES // field_count)):
        _code_rows(model, values, chunk.start + 2, chunk.stop + 2)
        check_payload(model.coder)
        progress_callback((chunk.stop - chunk.start) * row_type.itemsize)
    return bytes(np.rec.fromarrays(values[2:, 1:].T, row_type).tobytes())


def _select_filter(model: Struct, values: Int64Array, field: int) -> tuple[int, int]:
    """Return the filter with the shortest residuals on a sample, and log2 of the search unit."""
    bit_lengths = np.zeros((len(_FILTERS), min(len(values) - 2, _SAMPLE_ROWS)), np.int64)
    _measure_filters(model, values, field, bit_lengths)
    filter_id = int(bit_lengths.sum(axis=1).argmin())
    median_length = int(np.sort(bit_lengths[filter_id])[bit_lengths.shape[1] // 2])
    return filter_id, max(0, median_length - 2)


@tight_kernel
def _measure_filters(
    model: Struct, values: Int64Array, field: int, bit_lengths: Int64Array
) -> None:
    for filter_id in range(len(bit_lengths)):
        for sample in range(bit_lengths.shape[1]):
            row = 2 + sample * (len(values) - 2) // bit_lengths.shape[1]
            error = values[row, field + 1] - _predict_value(values, row, field + 1, filter_id)
            residual = wrap_residual(error, model.bits[field])
            bit_lengths[filter_id, sample] = floor_log2(2 * abs(residual))


@tight_kernel
def _predict_value(values: Int64Array, row: int, column: int, filter_id: int) -> int:
    above = values[row - 1, column]
    left = values[row, column - 1]
    if filter_id == _LINEAR:
        return int(2 * above - values[row - 2, column])
    if filter_id == _GRADIENT:
        return int(above + left - values[row - 1, column - 1])
    return int(left if filter_id == _LEFT else above)


@tight_kernel
def _code_rows(model: Struct, values: Int64Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        left_error = left_error_bits = 0
        for field in range(values.shape[1] - 1):
            expected = _predict_value(values, row, field + 1, model.filters[field])
            last_error = model.errors[field, 0]
            second_last_error = model.errors[field, 1]
            bits = model.bits[field]
            error_bits = floor_log2(2 * (abs(last_error) + abs(second_last_error)))
            contexts = (
                hash_integers(1, field, error_bits, left_error_bits & 63),
                hash_integers(2, field, expected),
                hash_integers(3, field, last_error, second_last_error),
                hash_integers(4, field, left_error, last_error),
                hash_integers(5, field, left_error_bits, values[row - 2, field + 1] - expected),
            )
            set_contexts(model.bit_predictor, field, contexts)
            error = wrap_residual(values[row, field + 1] - expected, bits)
            error = code_integer(model.bit_predictor, model.coder, error, model.units[field], field)
            values[row, field + 1] = (expected + error) & ((1 << bits) - 1)
            model.errors[field, 0] = error
            model.errors[field, 1] = last_error
            left_error = error
            left_error_bits = (left_error_bits << 6 | floor_log2(2 * abs(error))) & 0x3FFFF
