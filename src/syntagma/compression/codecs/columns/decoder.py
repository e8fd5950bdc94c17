"""Rebuilding the rows from the streams, in one pass.

Every index and length is checked. Damage that passes those checks fails the block's CRC.
"""

import numpy as np

from syntagma.compression.codecs.columns.layout import (
    DECIMAL,
    DIRECT,
    FIRST_INDEX,
    FIRST_SHAPE,
    FROM_NEWEST,
    INDICES,
    LAST_CODED,
    NEW_SHAPE,
    NEW_VALUE,
    NONE,
    NUMBERS,
    PLAN_FIELDS,
    PREDICTED,
    SHAPES,
    STREAM_COUNT,
    TEMPLATE_COLUMN,
    TEXT,
    allocate_predictions,
    find_prediction_slot,
    get_reference_number,
    read_integer,
)
from syntagma.compression.codecs.columns.numbers import (
    MAX_DIGIT_COUNT,
    NO_NUMBER,
    NUMBER_LIMIT,
    format_decimal,
    insert_digits,
    locate_digits,
)
from syntagma.compression.container import DamagedBlockError
from syntagma.compression.unaligned import (
    PADDING,
    copy_bytes,
    count_unflagged_bytes,
    flag_byte,
    load_word,
)
from syntagma.core.arrays import Int64Array, StructArray, UInt8Array
from syntagma.core.jit.kernels import inline_kernel, tight_kernel

# A dictionary entry is a span of the output and its number. A shape is a span of the streams, and
# its number is the length up to its last variable digit. A template's start is its first segment.
_ENTRY = np.dtype([("start", np.int32), ("length", np.int32), ("number", np.int64)])
# A literal of a template, and the column of the field that follows it.
_SEGMENT = np.dtype([("start", np.int32), ("length", np.int32), ("column", np.int32)])


def read_rows(
    streams: UInt8Array,
    token_count: int,
    text_end: int,
    columns: StructArray,
    marker: int,
    length: int,
) -> bytes:
    """Return the block. `streams` has the tokens, the text, the raw bits and padding."""
    output = np.empty(length + PADDING, np.uint8)
    # A stream's dictionary has its start, as it has no more entries than tokens.
    entries = np.empty(token_count, _ENTRY)
    segments = np.empty((text_end - token_count) // 3 + 1, _SEGMENT)
    predictions = allocate_predictions(length)
    if not _read_rows(streams, text_end, columns, marker, entries, segments, predictions, output):
        raise DamagedBlockError
    return output[:length].tobytes()


@tight_kernel
def load_plan(plan: Int64Array, token_count: int, text_end: int, columns: StructArray) -> bool:
    """Fill `columns` from rows of `PLAN_FIELDS` and stream lengths. Return whether it is valid."""
    is_valid = plan[0, TEMPLATE_COLUMN] != DIRECT
    for index, column in enumerate(columns):
        column.mode, column.parent, column.reference = (
            plan[0, index],
            plan[1, index],
            plan[2, index],
        )
        column.is_numeric, column.scale = plan[3, index], plan[4, index]
        column.min_scale, column.fixed_digit_count = plan[5, index], plan[6, index]
        is_valid &= (
            0 <= column.mode <= DIRECT
            and NONE <= column.parent < len(columns)
            and LAST_CODED <= column.reference < len(columns)
            and 0 <= column.min_scale <= MAX_DIGIT_COUNT
            and 0 <= column.scale <= MAX_DIGIT_COUNT
        )
    position = 0
    for kind in range(STREAM_COUNT):
        is_valid &= kind != TEXT or position == token_count
        for index, column in enumerate(columns):
            column.starts[kind] = column.cursors[kind] = position
            position += plan[len(PLAN_FIELDS) + kind, index]
            column.ends[kind] = position
            is_valid &= position >= column.starts[kind]
    return bool(is_valid and position == text_end)


@inline_kernel
def _find_marker(streams: UInt8Array, position: int, text_end: int, marker: int) -> int:
    flags = 0
    while position < text_end and not flags:
        flags = flag_byte(load_word(streams, position), marker)
        position = min(position + count_unflagged_bytes(flags), text_end)
    return position


@tight_kernel
def _read_template(
    streams: UInt8Array,
    text_end: int,
    columns: StructArray,
    marker: int,
    segments: StructArray,
    segment_count: int,
) -> int:
    """Append a template's segments, and return the new count, or -1 if it is damaged."""
    cursors = columns[TEMPLATE_COLUMN].cursors
    while True:
        end = _find_marker(streams, cursors[TEXT], text_end, marker)
        if end + 3 > text_end:
            return -1
        segment = segments[segment_count]
        segment.start, segment.length = cursors[TEXT], end - cursors[TEXT]
        segment.column = streams[end + 1] + 256 * streams[end + 2]
        cursors[TEXT] = end + 3
        segment_count += 1
        if segment.column == TEMPLATE_COLUMN:
            return segment_count
        if segment.column >= len(columns):
            return -1


@tight_kernel
def _read_rows(  # noqa: C901, as one loop keeps its state in registers.
    streams: UInt8Array,
    text_end: int,
    columns: StructArray,
    marker: int,
    entries: StructArray,
    segments: StructArray,
    predictions: Int64Array,
    output: UInt8Array,
) -> bool:
    length, token_count = len(output) - PADDING, len(entries)
    bit_position, bit_limit = 8 * text_end, 8 * (len(streams) - PADDING)
    position = segment_count = next_segment = 0
    column_index = TEMPLATE_COLUMN
    # Each field takes at least one token.
    for _ in range(token_count):
        column = columns[np.uint64(column_index)]
        cursors, has_parent, is_direct = column.cursors, column.parent >= 0, column.mode == DIRECT
        slot = find_prediction_slot(columns, column_index, predictions) if has_parent else 0
        code, index, start, number = NEW_VALUE, 0, position, NO_NUMBER
        if not is_direct:
            if cursors[INDICES] >= column.ends[INDICES]:
                return False
            code, bit_position = read_integer(streams, cursors[INDICES], bit_position)
            cursors[INDICES] += 1
            index = code - FIRST_INDEX
            if column.mode == FROM_NEWEST:
                index = column.value_count - 1 - index
            if code == PREDICTED:
                index = predictions[slot]
            if code == NEW_VALUE:
                index = column.value_count
                column.value_count += 1
            if not 0 <= index < column.value_count:
                return False
            column.context = index
            if has_parent:
                predictions[slot] = index
        entry_index = np.uint64(column.starts[INDICES] + index)

        if column_index == TEMPLATE_COLUMN:
            if code == NEW_VALUE:
                entries[entry_index].start = segment_count
                segment_count = _read_template(
                    streams, text_end, columns, marker, segments, segment_count
                )
                if segment_count < 0:
                    return False
            next_segment = entries[entry_index].start
        elif code != NEW_VALUE:
            entry = entries[entry_index]
            if position + entry.length > length:
                return False
            position = copy_bytes(output, entry.start, entry.length, output, position)
            number = entry.number
        else:
            code, source, size, digits_end = DECIMAL if column.is_numeric else NEW_SHAPE, 0, 0, 0
            if cursors[SHAPES] < column.ends[SHAPES]:
                code, bit_position = read_integer(streams, cursors[SHAPES], bit_position)
                cursors[SHAPES] += 1
            if code == NEW_SHAPE:
                source = cursors[TEXT]
                size = _find_marker(streams, source, text_end, marker) - source
                cursors[TEXT] = min(source + size + 1, text_end)
                if column.is_numeric:
                    digits_end = locate_digits(
                        streams, source, source + size, column.fixed_digit_count
                    )
                    shape = entries[column.starts[SHAPES] + column.shape_count]
                    shape.start, shape.length, shape.number = source, size, digits_end
                    column.shape_count += 1
            elif code != DECIMAL:
                if code - FIRST_SHAPE >= column.shape_count:
                    return False
                shape = entries[column.starts[SHAPES] + code - FIRST_SHAPE]
                source, size, digits_end = shape.start, shape.length, shape.number
            if position + size > length:
                return False
            position = copy_bytes(streams, source, size, output, position)
            if code == DECIMAL or digits_end:
                if cursors[NUMBERS] >= column.ends[NUMBERS]:
                    return False
                zigzag, bit_position = read_integer(streams, cursors[NUMBERS], bit_position)
                cursors[NUMBERS] += 1
                uses_parent = is_direct and has_parent
                number = predictions[slot] if uses_parent else get_reference_number(columns, column)
                number += (zigzag >> 1) ^ -(zigzag & 1)
                if not -NUMBER_LIMIT < number < NUMBER_LIMIT:
                    return False
                if code == DECIMAL:
                    position = format_decimal(number, column, output, position)
                else:
                    insert_digits(number, output, start, start + digits_end)
                column.last_coded_number = number
                if is_direct:
                    column.context = number
                if uses_parent:
                    predictions[slot] = number
            if not is_direct:
                entry = entries[entry_index]
                entry.start, entry.length, entry.number = start, position - start, number
        if number != NO_NUMBER:
            column.number = number

        segment = segments[np.uint64(next_segment)]
        if position + segment.length > length or bit_position > bit_limit:
            return False
        position = copy_bytes(streams, segment.start, segment.length, output, position)
        column_index = segment.column
        next_segment += 1
        if position == length and column_index == TEMPLATE_COLUMN:
            return True
    return False
