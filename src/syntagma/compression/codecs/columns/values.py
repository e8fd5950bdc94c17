"""The distinct values of each column, including templates and shapes, in one hash table."""

from typing import NamedTuple

import numpy as np

from syntagma.compression.codecs.columns.layout import MAX_COLUMN_COUNT, TEMPLATE_COLUMN
from syntagma.compression.codecs.columns.numbers import NO_NUMBER, extract_digits, parse_decimal
from syntagma.compression.unaligned import are_equal, copy_bytes, hash_bytes, widen
from syntagma.core.arrays import Int32Array, Int64Array, StructArray, UInt8Array
from syntagma.core.jit.kernels import inline_kernel, tight_kernel
from syntagma.core.jit.structs import Struct, allocate_struct, define_struct

VALUE = np.dtype(
    [
        ("number", np.int64),
        *((name, np.int32) for name in ("start", "length", "column", "hash")),
        # The position in its column's dictionary, and the id of its shape, or 0 for a decimal.
        *((name, np.int32) for name in ("index", "shape")),
    ]
)
# Shapes belong to the column with this much added to its index.
SHAPE_OFFSET = MAX_COLUMN_COUNT

_COUNTERS = define_struct(value_count=int, slot_count=int, text_length=int)
_MIN_SLOT_COUNT = 1 << 12
# A rarer column is not worth its own streams, and joins the shared one.
_MIN_FIELD_COUNT = 6
_SHARED_COLUMN = 1
_CONSTANT = -1
_KEY_SLOT_COUNT = 1 << 14
_KEY = np.dtype([(name, np.int32) for name in ("key", "count", "start", "length", "is_variable")])


class ValueTable(NamedTuple):
    """Values are spans of `text`, which has the block and then room for templates and shapes.

    Id 0 is no value. `column_sizes` counts the distinct values of each column.
    """

    text: UInt8Array
    values: StructArray
    slots: Int32Array
    column_sizes: Int64Array
    counters: Struct


def intern_fields(
    text: UInt8Array, length: int, fields: StructArray, marker: int
) -> tuple[ValueTable, Int32Array, Int64Array]:
    """Return the table, the value id of each field, and the number of fields in each column.

    A field that is the same throughout its column becomes part of the templates.
    """
    # The last slot takes the keys that find no other.
    keys = np.zeros(_KEY_SLOT_COUNT + 1, _KEY)
    slot_order = np.empty(len(keys), np.int32)
    slot_order = slot_order[: _count_keys(text, fields, keys, slot_order)]
    counts, is_variable = keys["count"][slot_order], keys["is_variable"][slot_order] > 0
    is_frequent = counts >= _MIN_FIELD_COUNT
    has_column = is_frequent & is_variable
    has_column &= np.cumsum(has_column) < MAX_COLUMN_COUNT - 1
    has_column[0] = False
    key_columns = np.where(has_column, np.cumsum(has_column) + 1, _SHARED_COLUMN)
    key_columns[is_frequent & ~is_variable] = _CONSTANT
    key_columns[0] = TEMPLATE_COLUMN
    slot_columns = np.empty(len(keys), np.int32)
    slot_columns[slot_order] = key_columns

    capacity = 2 * len(fields) + 2
    slots = np.empty(max(_MIN_SLOT_COUNT, 8 * capacity), np.int32)
    slots[:_MIN_SLOT_COUNT] = 0
    values, counters = np.empty(capacity, VALUE), allocate_struct(_COUNTERS)
    values[0] = (NO_NUMBER, 0, 0, -1, 0, 0, 0)
    counters.value_count, counters.slot_count, counters.text_length = 1, _MIN_SLOT_COUNT, length
    table = ValueTable(text, values, slots, np.zeros(2 * SHAPE_OFFSET, np.int64), counters)
    value_ids = np.empty(len(fields), np.int32)
    value_ids = value_ids[: _intern_rows(table, fields, slot_columns, marker, value_ids)]
    field_counts = np.bincount(key_columns + 1, counts, minlength=3)[1:].astype(np.int64)
    return table, value_ids, field_counts


@tight_kernel
def _count_keys(
    text: UInt8Array, fields: StructArray, keys: StructArray, slot_order: Int32Array
) -> int:
    """Replace each field's key with its slot in `keys`. List the slots by first use."""
    key_count = 0
    for field in fields:
        slot = field.key & (_KEY_SLOT_COUNT - 1)
        while keys[slot].count and keys[slot].key != field.key:
            slot = (slot + 1) & (_KEY_SLOT_COUNT - 1)
        if not keys[slot].count and 2 * key_count >= _KEY_SLOT_COUNT:
            slot = _KEY_SLOT_COUNT
        key, length = keys[slot], field.end - field.start
        if not key.count:
            key.key, key.start, key.length = field.key, field.start, length
            slot_order[key_count] = slot
            key_count += 1
        elif not key.is_variable:
            key.is_variable = length != key.length or not are_equal(
                text, key.start, text, field.start, length
            )
        key.count += 1
        field.key = slot
    return key_count


@tight_kernel
def _intern_rows(
    table: ValueTable,
    fields: StructArray,
    slot_columns: Int32Array,
    marker: int,
    value_ids: Int32Array,
) -> int:
    """In a template, each literal is followed by `marker` and the next field's 16-bit column."""
    text, values, slots, column_sizes, counters = table
    index = count = 0
    while index < len(fields):
        row, row_count = fields[index], count
        literal_start, end = widen(row.start), counters.text_length
        index += 1
        count += 1
        while True:
            column, literal_end = TEMPLATE_COLUMN, row.end
            if index < len(fields):
                column = slot_columns[fields[index].key]
            if column == _CONSTANT:
                index += 1
                continue
            if column != TEMPLATE_COLUMN:
                literal_end = fields[index].start
            end = copy_bytes(text, literal_start, literal_end - literal_start, text, end) + 3
            text[end - 3], text[end - 2], text[end - 1] = marker, column & 255, column >> 8
            if column == TEMPLATE_COLUMN:
                break
            literal_start = widen(fields[index].end)
            value_ids[count] = _intern(
                text, values, slots, column_sizes, counters, literal_end, literal_start, column
            )
            index += 1
            count += 1
        value_ids[row_count] = _intern_appended(table, end, widen(TEMPLATE_COLUMN))
    return count


@tight_kernel
def parse_numbers(table: ValueTable, columns: StructArray) -> None:
    """Set the number and the shape of each value in a numeric column."""
    text, counters = table.text, table.counters
    for value in table.values[1 : counters.value_count]:
        column = columns[value.column]
        if not column.is_numeric:
            continue
        if not column.fixed_digit_count:
            value.number = parse_decimal(text, value.start, value.start + value.length, column)
        if value.number == NO_NUMBER:
            start = counters.text_length
            end = copy_bytes(text, widen(value.start), widen(value.length), text, start)
            value.number = extract_digits(text, start, end, column.fixed_digit_count)
            value.shape = _intern_appended(table, end, value.column + SHAPE_OFFSET)


@inline_kernel
def _intern_appended(table: ValueTable, end: int, column: int) -> int:
    """Intern the text that was just written past `text_length`, and retain it if it is new."""
    text, values, slots, column_sizes, counters = table
    start = counters.text_length
    value_id = _intern(text, values, slots, column_sizes, counters, start, end, column)
    if values[value_id].start == start:
        counters.text_length = end
    return value_id


@inline_kernel
def _intern(
    text: UInt8Array,
    values: StructArray,
    slots: Int32Array,
    column_sizes: Int64Array,
    counters: Struct,
    start: int,
    end: int,
    column: int,
) -> int:
    length = end - start
    value_hash = hash_bytes(text, start, length, column)
    slot = value_hash & (counters.slot_count - 1)
    while slots[slot]:
        value = values[slots[slot]]
        is_candidate = (
            value.hash == value_hash and value.column == column and value.length == length
        )
        if is_candidate and are_equal(text, value.start, text, start, length):
            return int(slots[slot])
        slot = (slot + 1) & (counters.slot_count - 1)
    slots[slot] = value_id = counters.value_count
    value = values[value_id]
    value.start, value.length, value.column, value.hash = start, length, column, value_hash
    value.number, value.index, value.shape = NO_NUMBER, column_sizes[column], 0
    column_sizes[column] += 1
    counters.value_count += 1
    if 2 * counters.value_count > counters.slot_count:
        _grow_table(values, slots, counters)
    return int(value_id)


@tight_kernel
def _grow_table(values: StructArray, slots: Int32Array, counters: Struct) -> None:
    counters.slot_count *= 4
    slots[: counters.slot_count] = 0
    for value_id in range(1, counters.value_count):
        slot = values[value_id].hash & (counters.slot_count - 1)
        while slots[slot]:
            slot = (slot + 1) & (counters.slot_count - 1)
        slots[slot] = value_id
