"""A lossless Unicode tokenizer: tokens are spans of the text, with only whitespace between."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, UInt8Array
from syntagma.core.errors import InputError
from syntagma.core.interning import intern_spans
from syntagma.core.io.files import MAX_FILE_BYTES
from syntagma.core.jit.kernels import tight_kernel

# Token kinds, which are also character classes. `_scan_tokens` relies on WORD < NUMBER < the rest.
WORD = 1  # letters, optionally with digits: `naïve`, `mp3`
NUMBER = 2  # digits, optionally with points or commas between them: `3.14`
CHARACTER = 3  # one character of a script that has no spaces between words
SYMBOL = 4  # one punctuation mark, or any other character
LINE_END = 5

# Character classes that are not token kinds.
_UNCLASSIFIED = 0
_WHITESPACE = 6
_COMBINING_MARK = 7  # belongs to the preceding token

_ASCII_BYTES = bytes(range(128))
_POINT, _COMMA = b".,"
_UNSPACED_SCRIPTS = (
    *("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA"),
    *("THAI", "LAO", "KHMER", "MYANMAR"),
)
# Indexed by code point, and filled lazily.
_CHARACTER_CLASSES = np.full(0x110000, _UNCLASSIFIED, np.uint8)


@dataclass(frozen=True, eq=False)
class Tokens:
    """Token `i` is `data[starts[i]:ends[i]]`, where `data` is the text in UTF-8."""

    data: bytes
    starts: Int32Array
    ends: Int32Array
    kinds: UInt8Array

    def select(self, mask: BoolArray) -> Tokens:
        indices = np.flatnonzero(mask)
        return Tokens(self.data, self.starts[indices], self.ends[indices], self.kinds[indices])

    def factorise(self) -> tuple[list[str], Int32Array]:
        """Return the distinct tokens in order of first occurrence, and each token's code."""
        return intern_spans(self.data, self.starts, self.ends)

    def tolist(self) -> list[str]:
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [self.data[start:end].decode() for start, end in spans]

    def __len__(self) -> int:
        return len(self.starts)


def tokenize(text: str) -> Tokens:
    """Split `text` into words, numbers, characters, symbols and line ends."""
    data = text.encode(errors="replace")
    if len(data) > MAX_FILE_BYTES:
        raise InputError("a text exceeds the limit of 2 GiB")
    non_ascii = data.translate(None, _ASCII_BYTES).decode()
    _cache_character_classes(set(non_ascii))
    starts, ends = np.empty((2, len(data)), np.int32)
    kinds = np.empty(len(data), np.uint8)
    count = _scan_tokens(np.frombuffer(data, np.uint8), _CHARACTER_CLASSES, starts, ends, kinds)
    return Tokens(data, starts[:count], ends[:count], kinds[:count])


def _cache_character_classes(characters: set[str]) -> None:
    for character in characters:
        if _CHARACTER_CLASSES[ord(character)] == _UNCLASSIFIED:
            _CHARACTER_CLASSES[ord(character)] = _classify_character(character)


def _classify_character(character: str) -> int:
    category = unicodedata.category(character)
    if character == "\n":
        return LINE_END
    if character.isspace() or character == "\N{ZERO WIDTH SPACE}":
        return _WHITESPACE
    # Cf has the joiners and the soft hyphen. Unicode lists the half-width voicing marks as letters.
    if category[0] == "M" or category == "Cf" or character in "\uff9e\uff9f":
        return _COMBINING_MARK
    if category == "Nd":
        return NUMBER
    if category[0] == "L" or category == "Nl":
        return CHARACTER if unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS) else WORD
    return SYMBOL


_cache_character_classes(set(_ASCII_BYTES.decode()))


@tight_kernel
def _scan_tokens(
    text: UInt8Array, classes: UInt8Array, starts: Int32Array, ends: Int32Array, kinds: UInt8Array
) -> int:
    """Fill `starts`, `ends` and `kinds` by longest match, and return the token count."""
    position, token_count = 0, 0
    while position < len(text):
        start = position
        kind, position = _read_character(text, classes, position)
        if kind == _WHITESPACE:
            continue
        while position < len(text) and kind != LINE_END:
            next_class, next_position = _read_character(text, classes, position)
            if kind <= NUMBER and next_class <= NUMBER:
                kind = min(kind, next_class)  # One letter makes the token a WORD.
            elif next_class != _COMBINING_MARK and not (
                kind == NUMBER and _is_digit_separator(text, classes, position)
            ):
                break
            position = next_position
        starts[token_count] = start
        ends[token_count] = position
        kinds[token_count] = SYMBOL if kind == _COMBINING_MARK else kind
        token_count += 1
    return token_count


@tight_kernel
def _read_character(text: UInt8Array, classes: UInt8Array, position: int) -> tuple[int, int]:
    """Decode the UTF-8 character at `position`; return its class and the position after it."""
    code_point, byte_count = int(text[position]), 1
    if code_point >= 0x80:
        byte_count = 2 if code_point < 0xE0 else 3 if code_point < 0xF0 else 4
        code_point &= 0x7F >> byte_count
        for offset in range(1, byte_count):
            code_point = (code_point << 6) | (text[position + offset] & 0x3F)
    return classes[code_point], position + byte_count


@tight_kernel
def _is_digit_separator(text: UInt8Array, classes: UInt8Array, position: int) -> bool:
    """Return whether `position` holds a point or comma that a digit follows."""
    is_separator = text[position] == _POINT or text[position] == _COMMA
    return (
        is_separator
        and position + 1 < len(text)
        and _read_character(text, classes, position + 1)[0] == NUMBER
    )
