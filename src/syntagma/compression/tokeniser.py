"""Splitting rows into fields, each with a key that names its column.

Each row is listed as a field with key 0, before the fields in it. The rest of it is its template.
Record compressors are trained on these fields, so a change to their bounds changes stored models.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from syntagma.compression.unaligned import (
    count_unflagged_bytes,
    flag_byte,
    hash_bytes,
    load_word,
    widen,
)
from syntagma.core.arrays import StructArray, UInt8Array
from syntagma.core.jit.kernels import inline_kernel, kernel, tight_kernel

FIELD = np.dtype([("start", np.int32), ("end", np.int32), ("key", np.int32)])

# A syntax is one of these, or the delimiter byte of a table.
LOG, JSON = 0, 1
DELIMITERS = b",\t;|"

_JSON_START_PATTERN = re.compile(rb'\s*(?:[\[{]+\s*"|"[^"]*"\s*:|[\[\]{},]+\s*$|\[[-\d.e]+,)')
_QUOTED_PATTERN = re.compile(rb'"[^"]*"')
_BACKSLASH = ord("\\")
_QUOTE, _NEWLINE, _RETURN, _COLON, _COMMA, _OPEN_BRACE, _CLOSE_BRACE = b'"\n\r:,{}'
_SPACE = ord(" ")
_MAX_DEPTH = 64
_MIN_MESSAGE_SPACE_COUNT = 2
_LITERAL_KEY_BYTES = 12
_MIN_LITERAL_KEY_BYTES = 4
_HEADER_FIELD_COUNT = 2

_SEPARATOR, _DIGIT = 1, 2
_LOG_CLASSES = np.zeros(256, np.uint8)
_LOG_CLASSES[list(b" \t\r\n=,[](){}|\"'/;<>#@_")] = _SEPARATOR
_LOG_CLASSES[list(b"0123456789")] = _DIGIT
_IS_JSON_SEPARATOR = np.isin(np.arange(256), list(b' \t\r\n,:[]{}"'))


def detect_syntax(lines: Sequence[bytes]) -> int:
    """Return the syntax of most `lines`. A wrong choice only costs space."""
    if 2 * sum(bool(_JSON_START_PATTERN.match(line)) for line in lines) > len(lines):
        return JSON
    unquoted = _QUOTED_PATTERN.sub(b"", b"\n".join(lines)).split(b"\n")
    syntax, max_delimiter_count = LOG, 0
    for delimiter in DELIMITERS:
        [(count, line_count)] = Counter(line.count(delimiter) for line in unquoted).most_common(1)
        if count > max_delimiter_count and line_count >= 0.8 * len(unquoted):
            syntax, max_delimiter_count = delimiter, count
    return syntax


@kernel
def split_fields(
    text: UInt8Array, start: int, length: int, syntax: int, fields: StructArray
) -> int:
    """List the rows and fields of `text[:length]`, and return their count: at most 2 per byte.

    In a table, `text[:start]` is a header, which becomes a row without fields.
    """
    if syntax == JSON:
        return _split_json(text, length, fields)
    if syntax == LOG:
        return _split_log(text, length, fields)
    return _split_table(text, start, length, syntax, fields)


@kernel
def split_messages(text: UInt8Array, fields: StructArray, result: StructArray) -> int:
    """Copy `fields`, but split each one with spaces as a log line, and return the new count."""
    count = 0
    for field in fields:
        space_count = 0
        if field.key:
            for position in range(field.start, field.end):
                space_count += text[position] == _SPACE
        if space_count < _MIN_MESSAGE_SPACE_COUNT:
            count = _set_field(result, count, field.start, field.end, field.key)
            continue
        position = widen(field.start)
        while position < field.end:
            position, count = _split_tokens(text, position, field.end, field.key, result, count)
    return count


@inline_kernel
def _set_field(fields: StructArray, index: int, start: int, end: int, key: int) -> int:
    field = fields[index]
    field.start, field.end, field.key = start, end, key
    return index + 1


@tight_kernel
def _split_table(
    text: UInt8Array, position: int, length: int, delimiter: int, fields: StructArray
) -> int:
    """A cell's key is its index."""
    count = _set_field(fields, 0, 0, position, 0) if position else 0
    while position < length:
        row, row_start = count, position
        count += 1
        while True:
            is_quoted = position < length and text[position] == _QUOTE
            start = position + is_quoted
            position = end = _find_cell_end(text, start, length) if is_quoted else start
            flags = 0
            while position < length and not flags:
                word = load_word(text, position)
                flags = flag_byte(word, delimiter) | flag_byte(word, _NEWLINE)
                position = min(position + count_unflagged_bytes(flags), length)
            if not is_quoted:
                end = position - (position > start and text[position - 1] == _RETURN)
            count = _set_field(fields, count, start, end, count - row)
            position += 1
            if position > length or text[position - 1] == _NEWLINE:
                break
        _set_field(fields, row, row_start, min(position, length), 0)
    return count


@kernel
def _split_json(text: UInt8Array, length: int, fields: StructArray) -> int:
    """A scalar's key is its path, and whether it is an array's first. `},{` also ends a row."""
    paths = np.zeros(_MAX_DEPTH, np.int64)
    position = count = depth = key = element_index = 0
    while position < length:
        row, row_start = count, position
        count += 1
        while position < length:
            byte, start = text[position], position
            position += 1
            if byte == _QUOTE:
                start, end = position, _find_string_end(text, position, length)
                position = end + (end < length and text[end] == _QUOTE)
                if position < length and text[position] == _COLON:
                    key = hash_bytes(text, start, end - start, paths[depth % _MAX_DEPTH]) | 1
                    element_index = 0
                    continue
            elif not _IS_JSON_SEPARATOR[byte]:
                while position < length and not _IS_JSON_SEPARATOR[text[position]]:
                    position += 1
                end = position
            else:
                if byte == _OPEN_BRACE:
                    depth += 1
                    paths[depth % _MAX_DEPTH] = key
                elif byte == _CLOSE_BRACE:
                    key = paths[depth % _MAX_DEPTH]
                    depth -= 1
                    if (
                        position + 2 < length
                        and text[position] == _COMMA
                        and _OPEN_BRACE
                        in (
                            text[position + 1],
                            text[position + 2],
                        )
                    ):
                        break
                elif byte == _NEWLINE:
                    depth = key = element_index = 0
                    break
                continue
            element_index += 1
            column_key = (key ^ 2 * (element_index > 1)) if key else element_index
            count = _set_field(fields, count, start, end, column_key)
        _set_field(fields, row, row_start, position, 0)
    return count


@tight_kernel
def _split_log(text: UInt8Array, length: int, fields: StructArray) -> int:
    position = count = 0
    while position < length:
        row, row_start = count, position
        position, count = _split_tokens(text, position, length, 0, fields, count + 1)
        _set_field(fields, row, row_start, position, 0)
    return count


@inline_kernel
def _split_tokens(
    text: UInt8Array, position: int, end: int, key: int, fields: StructArray, count: int
) -> tuple[int, int]:
    """List one line's tokens that have a digit, and return the line's end and the new count.

    A token's key is the end of the literal before it. `key` is 0, or that of an enclosing field.
    """
    literal_start, header_end = position, 0 if key else count + _HEADER_FIELD_COUNT
    while position < end:
        start, classes = position, 0
        while position < end and _LOG_CLASSES[text[np.uint64(position)]] != _SEPARATOR:
            classes |= _LOG_CLASSES[text[np.uint64(position)]]
            position += 1
        if classes:
            # The names of months and weekdays must not split a timestamp's column.
            key_length = min(start - literal_start, 1 if count < header_end else _LITERAL_KEY_BYTES)
            seed = key if key_length < _MIN_LITERAL_KEY_BYTES else 0
            key = hash_bytes(text, start - key_length, key_length, seed) | 1
            count = _set_field(fields, count, start, position, key)
            literal_start = position
        position += 1
        if text[position - 1] == _NEWLINE:
            break
    return min(position, end), count


@inline_kernel
def _find_string_end(text: UInt8Array, position: int, end: int) -> int:
    """Return the position of the quote that closes a JSON string, or of the line's end."""
    while position < end:
        word = load_word(text, position)
        flags = flag_byte(word, _QUOTE) | flag_byte(word, _BACKSLASH) | flag_byte(word, _NEWLINE)
        position += count_unflagged_bytes(flags)
        if flags:
            if text[position] != _BACKSLASH:
                break
            position += 2
    return min(position, end)


@inline_kernel
def _find_cell_end(text: UInt8Array, position: int, end: int) -> int:
    """Return the position of the quote that closes a table's cell, in which quotes are doubled."""
    while position < end:
        if text[position] == _QUOTE:
            if position + 1 == end or text[position + 1] != _QUOTE:
                break
            position += 1
        position += 1
    return position
