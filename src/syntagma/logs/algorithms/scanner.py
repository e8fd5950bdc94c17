"""One pass over UTF-8 lines: skips each header, splits the message into tokens, and hashes them.

A word with a digit or a leading slash is masked, and masks with no space between them are one
token. Lines that differ only in headers and masks have one hash, so each shape is analysed once.
"""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array, UInt8Array
from syntagma.core.jit.kernels import tight_kernel

# The types of token. A value is a word after `=` or `":`.
WORD, VALUE, MASK, HEADER = range(4)
# The types of header field. A field of any type belongs to the header only before another field.
ANY_FIELD, NUMBER_FIELD, LEVEL_FIELD, DELIMITED_FIELD = range(4)
# The hash of a line that continues the record before it.
CONTINUATION = 0
# The remainder of a longer message is one mask.
MAX_TOKENS = 128
SEPARATORS = "=,;|()[]{}\"'<>:#"
# A line starts a record if it has the header's first numbers, or a time of day near its start.
RECORD_NUMBER_FIELDS, CLOCK_SEARCH_BYTES = 2, 64

_SEPARATOR, _LETTER, _DIGIT, _IDEOGRAPH, _SPACE, _ASCII = 1, 2, 4, 8, 16, 32
_IS_PRESENT, _HAS_DIGIT, _IS_NUMERIC, _IS_DELIMITED = 1, 2, 4, 8
_NEWLINE, _SLASH, _DOT, _COLON, _EQUALS, _QUOTE, _PIPE, _OPEN, _CLOSE = b'\n/.:="|[]'
_MULTIPLIER = np.uint64(0x2545F4914F6CDD1D)


def _classify_byte(byte: int) -> int:
    character = chr(byte)
    if byte <= ord(" "):
        return _ASCII | _SEPARATOR | _SPACE
    if character in SEPARATORS:
        return _ASCII | _SEPARATOR
    if byte >= 0x80:
        return _LETTER | _IDEOGRAPH * (0xE3 <= byte < 0xF0)
    return _ASCII | _DIGIT * character.isdigit() | _LETTER * character.isalpha()


_BYTE_CLASSES = np.array(list(map(_classify_byte, range(256))), np.uint8)


class ScannedLines(NamedTuple):
    """Line `i` has the rows `token_offsets[i]:token_offsets[i + 1]` of (start, end, type)."""

    data: UInt8Array
    line_offsets: Int32Array
    hashes: Int64Array
    token_offsets: Int32Array
    tokens: Int32Array


def scan_lines(data: bytes, header: tuple[int, ...]) -> ScannedLines:
    """Scan `data`, which is valid UTF-8 and ends with a newline. `header` has field types."""
    array = np.frombuffer(data, np.uint8)
    line_count = int(np.count_nonzero(array == _NEWLINE))
    lines = ScannedLines(
        array,
        np.empty(line_count + 1, np.int32),
        np.empty(line_count, np.int64),
        np.empty(line_count + 1, np.int32),
        # Each line has a header, and any two adjacent tokens span at least four bytes.
        np.empty((len(data) // 2 + 2 * line_count, 3), np.int32),
    )
    _scan_lines(lines, np.array(header, np.uint8), NUMBER_FIELD in header)
    return lines._replace(tokens=lines.tokens[: lines.token_offsets[-1]])


@tight_kernel
def _scan_lines(lines: ScannedLines, header: UInt8Array, has_times: bool) -> None:
    data, line_offsets, hashes, token_offsets, tokens = lines
    line = position = token_count = 0
    while position < len(data):
        start = position
        line_offsets[line], token_offsets[line] = start, token_count
        position, is_record = _skip_header(data, start, header)
        if not is_record:
            position = start
            is_indented = _BYTE_CLASSES[data[start]] & _SPACE
            is_record = not is_indented and (not has_times or _has_clock(data, start))
        if is_record:
            if len(header):
                _write_token(tokens, token_count, start, position, HEADER)
                token_count += 1
            position, token_count, hashes[line] = _scan_message(data, position, tokens, token_count)
        else:
            hashes[line] = CONTINUATION
        while data[np.uint64(position)] != _NEWLINE:
            position += 1
        position += 1
        line += 1
    line_offsets[line], token_offsets[line] = position, token_count


@tight_kernel
def _skip_header(data: UInt8Array, position: int, header: UInt8Array) -> tuple[int, bool]:
    """Return the end of the fields that match `header`, and whether its first numbers do."""
    end, number_count = position, 0
    for field_type in header:
        position, flags = _scan_field(data, position)
        if field_type == ANY_FIELD:
            continue
        if field_type == NUMBER_FIELD:
            if number_count < RECORD_NUMBER_FIELDS and not flags & _IS_NUMERIC:
                return end, False
            if not flags & _HAS_DIGIT:
                continue
            number_count += 1
        elif not flags or (field_type == DELIMITED_FIELD and not flags & _IS_DELIMITED):
            break
        end = position
    return end, number_count > 0


@tight_kernel
def _scan_field(data: UInt8Array, position: int) -> tuple[int, int]:
    """Return a field's end and flags. A field ends at a space or a pipe outside square brackets."""
    byte = data[np.uint64(position)]
    while byte != _NEWLINE and (byte <= 32 or byte == _PIPE):
        position += 1
        byte = data[np.uint64(position)]
    if byte == _NEWLINE:
        return position, 0
    digit_count = letter_count = depth = 0
    while byte != _NEWLINE and (depth > 0 or (byte > 32 and byte != _PIPE)):
        digit_count += int(_BYTE_CLASSES[byte] == _ASCII | _DIGIT)
        letter_count += int(_BYTE_CLASSES[byte] & _LETTER != 0)
        depth += int(byte == _OPEN) - int(byte == _CLOSE)
        position += 1
        byte = data[np.uint64(position)]
    last = data[position - 1]
    has_pipe = byte == _PIPE or (byte != _NEWLINE and data[position + 1] == _PIPE)
    is_delimited = digit_count + letter_count == 0 or last in (_COLON, _CLOSE) or has_pipe
    flags = _IS_PRESENT | _IS_DELIMITED * int(is_delimited)
    flags |= _HAS_DIGIT * int(digit_count > 0) | _IS_NUMERIC * int(digit_count > letter_count)
    return position, 0 if depth > 0 else flags


@tight_kernel
def _has_clock(data: UInt8Array, start: int) -> bool:
    """Return whether the start of a line has a time such as 9:05:30."""
    for position in range(start, min(start + CLOCK_SEARCH_BYTES, len(data) - 5)):
        if data[position] == _NEWLINE:
            break
        if data[position + 1] == _COLON and data[position + 4] == _COLON:
            classes = _BYTE_CLASSES[data[position]] & _BYTE_CLASSES[data[position + 2]]
            if classes & _BYTE_CLASSES[data[position + 3]] & _DIGIT:
                return True
    return False


@tight_kernel
def _scan_message(
    data: UInt8Array, position: int, tokens: Int32Array, token_count: int
) -> tuple[int, int, int]:
    """Append the tokens up to the newline; return its position, the token count and the hash."""
    line_hash, previous_type, last_token = 0, WORD, token_count + MAX_TOKENS - 1
    while True:
        token_type, previous_byte, byte = WORD, 0, data[np.uint64(position)]
        gap_classes = 0
        while _BYTE_CLASSES[byte] & _SEPARATOR:
            if byte == _NEWLINE:
                return position, token_count, line_hash | 1
            if byte == _EQUALS or (byte == _COLON and previous_byte == _QUOTE):
                token_type = VALUE
            gap_classes |= _BYTE_CLASSES[byte]
            position += 1
            previous_byte, byte = byte, data[np.uint64(position)]
        start = position
        position, classes, word_hash = _scan_word(data, start)
        if classes & _DIGIT or byte == _SLASH or token_count >= last_token:
            end = position - int(data[position - 1] == _DOT)
            if previous_type == MASK and (token_count > last_token or not gap_classes & _SPACE):
                tokens[token_count - 1, 1] = end
                continue
            token_type, word_hash = MASK, 0
        elif classes & _LETTER:
            end = position
        else:
            continue
        _write_token(tokens, token_count, start, end, token_type)
        total = np.uint64(line_hash) + np.uint64(word_hash << 2) + np.uint64(token_type + 1)
        line_hash = int(np.int64(total * _MULTIPLIER))
        line_hash ^= line_hash >> 29
        token_count, previous_type = token_count + 1, token_type


@tight_kernel
def _scan_word(data: UInt8Array, start: int) -> tuple[int, int, int]:
    """Return a word's end, byte classes and hash. Ideographs are split from adjacent ASCII."""
    position, classes, word_hash, byte = start, 0, 0, data[np.uint64(start)]
    terminators = _ASCII if _BYTE_CLASSES[byte] & _IDEOGRAPH else _SEPARATOR | _IDEOGRAPH
    while not _BYTE_CLASSES[byte] & terminators:
        classes |= _BYTE_CLASSES[byte]
        word_hash = int(np.int64(np.uint64(word_hash) * np.uint64(257) + np.uint64(byte)))
        position += 1
        byte = data[np.uint64(position)]
    return position, classes, word_hash


@tight_kernel
def _write_token(tokens: Int32Array, index: int, start: int, end: int, token_type: int) -> None:
    row = np.uint64(index)
    tokens[row, 0], tokens[row, 1], tokens[row, 2] = start, end, token_type
