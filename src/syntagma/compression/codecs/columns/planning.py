"""Choosing each column's number format, mode, parent and reference from a sample of its fields."""

import math

import numpy as np

from syntagma.compression.codecs.columns.layout import (
    COLUMN,
    DIRECT,
    FIRST_INDEX,
    FROM_NEWEST,
    FROM_OLDEST,
    LAST_CODED,
    NEW_VALUE,
    NONE,
    PREDICTED,
    RAW_BIT_COUNTS,
    compute_token,
    encode_zigzag,
)
from syntagma.compression.codecs.columns.numbers import (
    MAX_DIGIT_COUNT,
    NO_NUMBER,
    is_digit,
    scan_decimal,
)
from syntagma.compression.codecs.columns.values import ValueTable, parse_numbers
from syntagma.compression.unaligned import get_bit_length, widen
from syntagma.core.arrays import Int32Array, Int64Array, StructArray, UInt8Array
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.core.jit.structs import Struct
from syntagma.core.ragged import compute_offsets

# A column's candidates are itself, the template, and the columns of the fields before its first.
_CANDIDATE_COUNT = 16
_MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE, _SAMPLE_DIVISOR = 256, 4096, 8
_FORMAT_SAMPLE_SIZE = 200
_MAX_NUMERIC_LENGTH = 100
_SHAPE_SLOT_COUNT = 1 << 12
# The rows of `bases`: no base, the last new number, each candidate's number, and this column's
# number when each candidate last had its current value.
_FIRST_REFERENCE_ROW = 2
_FIRST_PARENT_ROW = _FIRST_REFERENCE_ROW + _CANDIDATE_COUNT
_BITS_PER_HUFFMAN_SYMBOL = 4


def plan_columns(table: ValueTable, value_ids: Int32Array, field_counts: Int64Array) -> StructArray:
    """Return each column's plan, and parse the values of the numeric columns in `table`."""
    columns = np.zeros(len(field_counts), COLUMN)
    sample_sizes = np.clip(field_counts // _SAMPLE_DIVISOR, _MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE)
    offsets = compute_offsets(np.minimum(sample_sizes, field_counts))
    candidates, samples = _collect_samples(table.values, value_ids, offsets)
    _choose_number_formats(table.text, table.values, samples, offsets, columns)
    parse_numbers(table, columns)
    values = table.values[: table.counters.value_count]
    _choose_modes(values, samples, offsets, candidates, field_counts, table.column_sizes, columns)
    return columns


@kernel
def _collect_samples(
    values: StructArray, value_ids: Int32Array, offsets: Int64Array
) -> tuple[Int32Array, Int32Array]:
    """A sample is the latest value id of each candidate, and lastly the field's own."""
    column_count = len(offsets) - 1
    candidates = np.zeros((column_count, _CANDIDATE_COUNT), np.int32)
    samples = np.empty((offsets[-1], _CANDIDATE_COUNT + 1), np.int32)
    latest, cursors = np.zeros(column_count, np.int32), offsets.copy()
    for index, value_id in enumerate(value_ids):
        column = values[value_id].column
        if cursors[column] == offsets[column]:
            candidates[column, 0] = column
            for distance in range(1, min(index + 1, _CANDIDATE_COUNT - 1)):
                candidates[column, distance + 1] = values[value_ids[index - distance]].column
        if cursors[column] < offsets[column + 1]:
            sample = samples[cursors[column]]
            for candidate in range(_CANDIDATE_COUNT):
                sample[candidate] = latest[candidates[column, candidate]]
            sample[_CANDIDATE_COUNT] = value_id
            cursors[column] += 1
        latest[column] = value_id
    return candidates, samples


@kernel
def _choose_number_formats(
    text: UInt8Array,
    values: StructArray,
    samples: Int32Array,
    offsets: Int64Array,
    columns: StructArray,
) -> None:
    """A column is numeric if its distinct values are decimals or share few shapes."""
    shape_columns = np.zeros(_SHAPE_SLOT_COUNT, np.int64)
    for column_index in range(1, len(columns)):
        scales = np.zeros(MAX_DIGIT_COUNT + 1, np.int64)
        suffix_lengths = np.zeros(MAX_DIGIT_COUNT + 1, np.int64)
        value_count = shape_count = decimal_count = 0
        previous = values[0]
        for row in range(offsets[column_index], offsets[column_index + 1]):
            value = values[samples[row, _CANDIDATE_COUNT]]
            if value.index != value_count or value_count == _FORMAT_SAMPLE_SIZE:
                continue
            value_count += 1
            start, end = widen(value.start), value.start + value.length
            scale = scan_decimal(text, start, end)[1]
            if scale >= 0:
                scales[scale] += 1
                decimal_count += 1
            elif value.length > _MAX_NUMERIC_LENGTH:
                shape_count += 1
            else:
                shape_hash = 0
                for byte in text[start:end]:
                    shape_hash = (
                        31 * shape_hash + (0 if is_digit(byte) else byte) + 1
                    ) % _SHAPE_SLOT_COUNT
                shape_count += shape_columns[shape_hash] != column_index
                shape_columns[shape_hash] = column_index
            if value_count > 1:
                suffix_lengths[_count_common_final_digits(text, previous, value)] += 1
            previous = value
        column = columns[column_index]
        column.is_numeric = 2 * shape_count <= value_count
        column.min_scale = _find_quantile(scales, decimal_count // 50)
        column.scale = _find_quantile(scales, decimal_count - 1 - decimal_count // 20)
        suffix_length = _find_quantile(suffix_lengths, value_count // 20)
        column.fixed_digit_count = suffix_length if suffix_length > 1 and value_count > 8 else 0


@tight_kernel
def _count_common_final_digits(text: UInt8Array, first: Struct, second: Struct) -> int:
    digit_count = 0
    for distance in range(1, min(first.length, second.length) + 1):
        byte = text[first.start + first.length - distance]
        if byte != text[second.start + second.length - distance]:
            break
        digit_count += is_digit(byte)
    return min(digit_count, MAX_DIGIT_COUNT)


@tight_kernel
def _find_quantile(histogram: Int64Array, rank: int) -> int:
    for value, count in enumerate(histogram):
        rank -= count
        if rank < 0:
            return value
    return 0


@kernel
def _choose_modes(
    values: StructArray,
    all_samples: Int32Array,
    offsets: Int64Array,
    candidates: Int32Array,
    field_counts: Int64Array,
    column_sizes: Int64Array,
    columns: StructArray,
) -> None:
    """Choose the mode with the fewest estimated bits for the whole column."""
    successors = np.zeros(len(values), np.int32)
    predicted = np.empty((_MAX_SAMPLE_SIZE, _CANDIDATE_COUNT), np.int32)
    bases = np.empty((_MAX_SAMPLE_SIZE, _FIRST_PARENT_ROW + _CANDIDATE_COUNT), np.int64)
    is_new = np.empty(_MAX_SAMPLE_SIZE, np.bool_)
    for index, column in enumerate(columns):
        samples = all_samples[offsets[index] : offsets[index + 1]]
        column.parent = column.reference = NONE
        if not len(samples):
            continue
        parent = _choose_parent(values, samples, successors, predicted, is_new)
        new_fraction = column_sizes[index] / field_counts[index]
        bits, column.mode, has_parent = _choose_index_mode(
            values, samples, predicted[:, parent], is_new, new_fraction
        )
        if has_parent:
            column.parent = candidates[index, parent]
        if not column.is_numeric:
            continue
        _fill_bases(values, samples, predicted, is_new, bases)
        new_bits, row = _choose_base(values, samples, bases, is_new, _FIRST_PARENT_ROW)
        is_new[: len(samples)] = True
        direct_bits, direct_row = _choose_base(values, samples, bases, is_new, bases.shape[1])
        if direct_bits < bits + new_bits * new_fraction:
            column.mode, column.parent, row = DIRECT, NONE, direct_row
        if row >= _FIRST_PARENT_ROW:
            column.parent = candidates[index, row - _FIRST_PARENT_ROW]
        elif row >= _FIRST_REFERENCE_ROW:
            column.reference = candidates[index, row - _FIRST_REFERENCE_ROW]
        elif row > 0:
            column.reference = LAST_CODED


@kernel
def _choose_parent(
    values: StructArray,
    samples: Int32Array,
    successors: Int32Array,
    predicted: Int32Array,
    is_new: np.ndarray,
) -> int:
    """Fill `predicted` and `is_new`, and return the candidate that predicts the most samples."""
    hit_counts, value_count = np.zeros(_CANDIDATE_COUNT, np.int64), 0
    for row, sample in enumerate(samples):
        value_id = sample[_CANDIDATE_COUNT]
        is_new[row] = values[value_id].index == value_count
        value_count += is_new[row]
        # Candidates may repeat, so all are read before any is written.
        for candidate in range(_CANDIDATE_COUNT):
            predicted[row, candidate] = successors[np.uint32(sample[candidate])]
            hit_counts[candidate] += predicted[row, candidate] == value_id
        for candidate in range(_CANDIDATE_COUNT):
            successors[np.uint32(sample[candidate])] = value_id
    best = 0
    for candidate in range(_CANDIDATE_COUNT):
        if hit_counts[candidate] > hit_counts[best]:
            best = candidate
    return best


@kernel
def _choose_index_mode(
    values: StructArray,
    samples: Int32Array,
    predicted: Int32Array,
    is_new: np.ndarray,
    new_fraction: float,
) -> tuple[float, int, bool]:
    """Return the bits per field of the best index stream, its mode, and whether it predicts."""
    histograms, value_count = np.zeros((4, 256), np.int64), 0
    for row, sample in enumerate(samples):
        if is_new[row]:
            value_count += 1
            continue
        index = values[sample[_CANDIDATE_COUNT]].index
        is_predicted = predicted[row] == sample[_CANDIDATE_COUNT]
        for mode, code in ((FROM_OLDEST, widen(index)), (FROM_NEWEST, value_count - 1 - index)):
            token = compute_token(FIRST_INDEX + code)
            histograms[mode, token] += 1
            histograms[2 + mode, PREDICTED if is_predicted else token] += 1
    # The start of a column has more new values than the rest.
    new_count = (len(samples) - value_count) * new_fraction / max(1 - new_fraction, 0.001)
    best_bits, best = math.inf, 0
    for choice in range(len(histograms)):
        histograms[choice, NEW_VALUE] = new_count
        bits = _estimate_bits(histograms[choice])
        if bits < best_bits:
            best_bits, best = bits, choice
    return best_bits, best % 2, best >= 2


@tight_kernel
def _fill_bases(
    values: StructArray,
    samples: Int32Array,
    predicted: Int32Array,
    is_new: np.ndarray,
    bases: Int64Array,
) -> None:
    for row, sample in enumerate(samples):
        if row == 0:
            bases[0, :] = 0
            continue
        value, previous = values[sample[_CANDIDATE_COUNT]], values[sample[0]]
        bases[row, 0] = 0
        is_coded = is_new[row - 1] and previous.number != NO_NUMBER
        bases[row, 1] = previous.number if is_coded else bases[row - 1, 1]
        for candidate in range(_CANDIDATE_COUNT):
            number = values[np.uint32(sample[candidate])].number
            slot = _FIRST_REFERENCE_ROW + candidate
            bases[row, slot] = bases[row - 1, slot] if number == NO_NUMBER else number
            earlier = values[np.uint32(predicted[row, candidate])]
            is_valid = earlier.column == value.column and earlier.number != NO_NUMBER
            bases[row, _FIRST_PARENT_ROW + candidate] = earlier.number if is_valid else 0


@kernel
def _choose_base(
    values: StructArray,
    samples: Int32Array,
    bases: Int64Array,
    is_selected: np.ndarray,
    base_count: int,
) -> tuple[float, int]:
    """Return the bits per selected sample with the base that leaves the shortest differences."""
    bit_counts, shapes = np.zeros(base_count, np.int64), np.zeros(256, np.int64)
    for row, sample in enumerate(samples):
        value = values[sample[_CANDIDATE_COUNT]]
        if not is_selected[row]:
            continue
        shapes[(values[value.shape].index + (value.shape > 0)) & 127] += 1
        if value.number != NO_NUMBER:
            for base in range(base_count):
                bit_counts[base] += get_bit_length(encode_zigzag(value.number - bases[row, base]))
    best = 0
    for base in range(base_count):
        if bit_counts[base] < bit_counts[best]:
            best = base
    tokens = np.zeros(256, np.int64)
    for row, sample in enumerate(samples):
        number = values[sample[_CANDIDATE_COUNT]].number
        if is_selected[row] and number != NO_NUMBER:
            tokens[compute_token(encode_zigzag(number - bases[row, best]))] += 1
    return _estimate_bits(tokens) + _estimate_bits(shapes), best


@tight_kernel
def _estimate_bits(histogram: Int64Array) -> float:
    """Return the mean bits per integer: the tokens' entropy, raw bits and the code table."""
    total, bits = 0, 0.0
    for token, count in enumerate(histogram):
        if count:
            total += count
            bits += (
                count * (RAW_BIT_COUNTS[token] - np.log2(float(count))) + _BITS_PER_HUFFMAN_SYMBOL
            )
    return bits / total + np.log2(float(total)) if total else 0.0
