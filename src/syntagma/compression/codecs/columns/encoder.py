"""Writing each column's streams according to its plan."""

import numpy as np

from syntagma.compression.codecs.columns.layout import (
    DECIMAL,
    DIRECT,
    FIRST_INDEX,
    FIRST_SHAPE,
    FROM_NEWEST,
    INDICES,
    NEW_SHAPE,
    NEW_VALUE,
    NUMBERS,
    PREDICTED,
    SHAPES,
    STREAM_COUNT,
    TEMPLATE_COLUMN,
    TEXT,
    encode_zigzag,
    find_prediction_slot,
    get_reference_number,
    write_integer,
)
from syntagma.compression.codecs.columns.numbers import NO_NUMBER
from syntagma.compression.codecs.columns.values import SHAPE_OFFSET, ValueTable
from syntagma.compression.unaligned import PADDING, copy_bytes, pad_bytes
from syntagma.core.arrays import Int32Array, Int64Array, StructArray, UInt8Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.ragged import compute_offsets

# Two integers of under 32 raw bits, and one of under 64.
_MAX_RAW_BYTES_PER_FIELD = 16


def write_streams(
    table: ValueTable,
    value_ids: Int32Array,
    field_counts: Int64Array,
    columns: StructArray,
    predictions: Int64Array,
    marker: int,
) -> tuple[UInt8Array, UInt8Array]:
    """Return the streams joined, first by kind and then by column, and the raw bits."""
    values = table.values[1 : table.counters.value_count]
    text_sizes = np.bincount(values["column"] % SHAPE_OFFSET, values["length"] + 1, len(columns))
    capacities = np.concatenate([*[field_counts] * TEXT, text_sizes.astype(np.int64) + PADDING])
    offsets = compute_offsets(capacities)
    columns["starts"] = columns["cursors"] = offsets[:-1].reshape(STREAM_COUNT, -1).T
    streams = np.empty(offsets[-1], np.uint8)
    raw_bits = pad_bytes(capacity=_MAX_RAW_BYTES_PER_FIELD * len(value_ids))
    bit_count = _write_fields(
        table.text, table.values, value_ids, columns, predictions, marker, streams, raw_bits
    )
    has_no_shapes = columns["shape_count"] == 0
    columns["cursors"][has_no_shapes, SHAPES] = columns["starts"][has_no_shapes, SHAPES]
    packed = np.empty(len(streams), np.uint8)
    return packed[: _pack_streams(streams, columns, packed)], raw_bits[: (bit_count + 7) // 8]


@tight_kernel
def _pack_streams(streams: UInt8Array, columns: StructArray, packed: UInt8Array) -> int:
    position = 0
    for kind in range(STREAM_COUNT):
        for column in columns:
            start = column.starts[kind]
            position = copy_bytes(streams, start, column.cursors[kind] - start, packed, position)
    return position


@tight_kernel
def _write_fields(  # noqa: C901, as one loop keeps its state in registers.
    text: UInt8Array,
    values: StructArray,
    value_ids: Int32Array,
    columns: StructArray,
    predictions: Int64Array,
    marker: int,
    streams: UInt8Array,
    raw_bits: UInt8Array,
) -> int:
    bit_position = 0
    for value_id in value_ids:
        value = values[value_id]
        column = columns[value.column]
        cursors, has_parent = column.cursors, column.parent >= 0
        slot = find_prediction_slot(columns, value.column, predictions) if has_parent else 0
        is_new = True
        if column.mode != DIRECT:
            is_new = value.index == column.value_count
            if is_new:
                code = NEW_VALUE
                column.value_count += 1
            elif has_parent and predictions[slot] == value.index:
                code = PREDICTED
            elif column.mode == FROM_NEWEST:
                code = FIRST_INDEX + column.value_count - 1 - value.index
            else:
                code = FIRST_INDEX + value.index
            bit_position = write_integer(streams, cursors[INDICES], raw_bits, bit_position, code)
            cursors[INDICES] += 1
            column.context = value.index
            if has_parent:
                predictions[slot] = value.index

        literal, has_literal = value, is_new
        if is_new and column.is_numeric:
            literal = values[value.shape]
            code = FIRST_SHAPE + literal.index if value.shape else DECIMAL
            has_literal = code == FIRST_SHAPE + column.shape_count
            if has_literal:
                code = NEW_SHAPE
                column.shape_count += 1
            bit_position = write_integer(streams, cursors[SHAPES], raw_bits, bit_position, code)
            cursors[SHAPES] += 1
        if has_literal:
            end = copy_bytes(text, literal.start, literal.length, streams, cursors[TEXT])
            streams[end] = marker
            cursors[TEXT] = end + (value.column != TEMPLATE_COLUMN)

        if value.number == NO_NUMBER:
            continue
        if is_new:
            base = get_reference_number(columns, column)
            if column.mode == DIRECT:
                column.context = value.number
                if has_parent:
                    base, predictions[slot] = predictions[slot], value.number
            code = encode_zigzag(value.number - base)
            bit_position = write_integer(streams, cursors[NUMBERS], raw_bits, bit_position, code)
            cursors[NUMBERS] += 1
            column.last_coded_number = value.number
        column.number = value.number
    return bit_position
