"""Conversion between a value's text and an integer, in one of two ways.

A decimal is scaled by its column's `scale`, and printed with at least `min_scale` fraction digits.
Any other value is a shape and the integer that up to 18 of its digits make: those before its last
`fixed_digit_count`. In the shape, each of them is 6 if its radix is 6, as in a time, or else 0.
"""

import numpy as np

from syntagma.compression.unaligned import get_bit_length, store_word, widen
from syntagma.core.arrays import UInt8Array
from syntagma.core.jit.kernels import inline_kernel, tight_kernel
from syntagma.core.jit.structs import Struct

MAX_DIGIT_COUNT = 18
NUMBER_LIMIT: int = 10**MAX_DIGIT_COUNT
# The number of a value that has no digits.
NO_NUMBER = NUMBER_LIMIT

_POWERS_OF_TEN = 10 ** np.arange(MAX_DIGIT_COUNT + 1)
# Each integer's digits in the low three bytes, and their count in the fourth.
_SMALL_INTEGERS = np.array(
    [
        int.from_bytes(digits, "little") | len(digits) << 24
        for digits in map(b"%d".__mod__, range(1000))
    ]
)
_ZERO, _SIX, _MINUS, _POINT, _COLON = b"06-.:"


@tight_kernel
def is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _ZERO + 9


@tight_kernel
def scan_decimal(text: UInt8Array, start: int, end: int) -> tuple[int, int]:
    """Return a decimal's digits as an integer, and its fraction length. That is -1 for others."""
    first = start + 1 if start < end and text[start] == _MINUS else start
    if not 0 < end - first <= MAX_DIGIT_COUNT:
        return 0, -1
    magnitude, point = 0, end
    for position in range(first, end):
        if is_digit(text[position]):
            magnitude = 10 * magnitude + text[position] - _ZERO
        elif text[position] == _POINT and point == end and first < position < end - 1:
            point = position
        else:
            return 0, -1
    if (text[first] == _ZERO and point > first + 1) or (first > start and magnitude == 0):
        return 0, -1
    return -magnitude if first > start else magnitude, max(end - point - 1, 0)


@tight_kernel
def parse_decimal(text: UInt8Array, start: int, end: int, column: Struct) -> int:
    """Return the integer that `format_decimal` turns into this text, or `NO_NUMBER`."""
    digits, scale = scan_decimal(text, start, end)
    if (
        not column.min_scale <= scale <= column.scale
        or (scale > column.min_scale and text[end - 1] == _ZERO)
        or abs(digits) >= _POWERS_OF_TEN[MAX_DIGIT_COUNT - column.scale + scale]
    ):
        return NO_NUMBER
    return int(digits * _POWERS_OF_TEN[column.scale - scale])


@inline_kernel
def format_decimal(number: int, column: Struct, output: UInt8Array, position: int) -> int:
    """Write `number`, whose magnitude is below `NUMBER_LIMIT`, and return the end."""
    output[position] = _MINUS
    position += number < 0
    magnitude, ten, scale = np.uint64(abs(number)), np.uint64(10), column.scale
    if scale == 0 and abs(number) < len(_SMALL_INTEGERS):
        store_word(output, position, _SMALL_INTEGERS[magnitude])
        return int(position + (_SMALL_INTEGERS[magnitude] >> 24))
    while scale > column.min_scale and magnitude % ten == 0:
        magnitude //= ten
        scale -= 1
    # 1233 / 4096 approximates the decimal logarithm of 2.
    digit_count = get_bit_length(magnitude) * 1233 >> 12
    digit_count = max(digit_count + (widen(magnitude) >= _POWERS_OF_TEN[digit_count]), scale + 1)
    end = position + digit_count + (scale > 0)
    point = end - scale - 1 if scale else end
    for index in range(end - 1, position - 1, -1):
        if index == point:
            output[index] = _POINT
        else:
            output[index] = _ZERO + np.uint8(magnitude % ten)
            magnitude //= ten
    return int(end)


@tight_kernel
def extract_digits(text: UInt8Array, start: int, end: int, fixed_digit_count: int) -> int:
    """Turn a value into its shape in place, and return its number or `NO_NUMBER`."""
    number, weight, digit_count = 0, 1, -fixed_digit_count
    for position in range(end - 1, start - 1, -1):
        if not is_digit(text[position]):
            continue
        digit_count += 1
        if digit_count > MAX_DIGIT_COUNT:
            break
        if digit_count > 0:
            is_sexagesimal = (
                start < position < end - 1
                and text[position - 1] == _COLON
                and text[position] < _SIX
                and is_digit(text[position + 1])
                and (position + 2 == end or not is_digit(text[position + 2]))
            )
            number += weight * (text[position] - _ZERO)
            weight *= 6 if is_sexagesimal else 10
            text[position] = _SIX if is_sexagesimal else _ZERO
    return number if digit_count > 0 else NO_NUMBER


@tight_kernel
def locate_digits(text: UInt8Array, start: int, end: int, fixed_digit_count: int) -> int:
    """Return the length of a shape up to its last variable digit, or 0 if it has none."""
    for position in range(end - 1, start - 1, -1):
        if is_digit(text[position]):
            if fixed_digit_count == 0:
                return position + 1 - start
            fixed_digit_count -= 1
    return 0


@inline_kernel
def insert_digits(number: int, text: UInt8Array, start: int, end: int) -> None:
    """Turn a shape into its value in place. `end` follows its last variable digit."""
    rest, digit_count = np.uint64(number), 0
    while end > start and digit_count < MAX_DIGIT_COUNT:
        end -= 1
        byte = text[np.uint64(end)]
        if byte == _ZERO:
            text[np.uint64(end)] = _ZERO + np.uint8(rest % np.uint64(10))
            rest //= np.uint64(10)
            digit_count += 1
        elif byte == _SIX:
            text[np.uint64(end)] = _ZERO + np.uint8(rest % np.uint64(6))
            rest //= np.uint64(6)
            digit_count += 1
