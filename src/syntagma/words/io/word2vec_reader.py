"""Readers of word2vec's text and binary formats, and of GloVe's, which lacks the header."""

import re

import numpy as np

from syntagma.core.arrays import Float32Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.io import files

_HEADER_PATTERN = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\d{1,12})[ \t]+(\d{1,12})[ \t\r]*\n")
_TEXT_ROW_PATTERN = re.compile(rb"\s*[^\n]+?[ \t][-+\d.eE \t]+\r?(?:\n|\Z)")
_BINARY_BYTE_PATTERN = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_SAMPLE_BYTES = 1 << 16


def parse_vectors(data: bytes, name: str, encoding: str | None) -> tuple[list[str], Float32Array]:
    """Return the words and their vectors, in the file's order."""
    header = _HEADER_PATTERN.match(data)
    word_count, dimensions = map(int, header.groups()) if header else (None, 0)
    if header and not (word_count and dimensions):
        raise InputError("the header must give at least one word and one dimension", file=name)
    if header and _is_binary(data[header.end() :][:_SAMPLE_BYTES], name):
        words, vectors = _parse_binary(data, header.end(), dimensions, name, encoding)
    else:
        words, vectors = _parse_text(files.decode_text(data, name, encoding), dimensions, name)
    if word_count not in (None, len(words)):
        message = f"the header declares {word_count:,} words, and there are {len(words):,}"
        raise InputError(message, file=name)
    if not (is_finite := np.isfinite(vectors).all(axis=1)).all():
        word = quote_value(words[is_finite.argmin()])
        raise InputError(f"the vector of {word} is not finite", file=name)
    return words, vectors


def _is_binary(sample: bytes, name: str) -> bool:
    if _BINARY_BYTE_PATTERN.search(sample):
        return True
    return files.get_suffix(name) == ".bin" and not _TEXT_ROW_PATTERN.match(sample)


def _parse_binary(
    data: bytes, position: int, dimensions: int, name: str, encoding: str | None
) -> tuple[list[str], Float32Array]:
    words, rows = [], bytearray()
    while (space := data.find(b" ", position)) >= 0:
        # word2vec truncates long words, even inside a character.
        words.append(data[position:space].lstrip(b"\n").decode(encoding or "utf-8", "replace"))
        position = space + 1 + 4 * dimensions
        if position > len(data):
            raise InputError(f"is truncated in the vector of {quote_value(words[-1])}", file=name)
        rows += data[space + 1 : position]
    return words, np.frombuffer(rows, "<f4").reshape(len(words), dimensions)


def _parse_text(text: str, dimensions: int, name: str) -> tuple[list[str], Float32Array]:
    """Parse rows of `dimensions` numbers after a header or, if it is 0, as many as in the first."""
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    lines, dimensions = (
        (lines[1:], dimensions) if dimensions else (lines, len(lines[0][1].split()) - 1)
    )
    words, rows = [], bytearray()
    for line_number, line in lines:
        # A word may contain white space other than ASCII's, or be such a character.
        word, *values = line.encode(errors="replace").split()
        if len(values) != dimensions:
            message = f"expected a word and {dimensions:,} numbers, not {len(values):,}"
            raise InputError(message, file=name, line=line_number)
        try:
            with np.errstate(over="ignore"):
                rows += np.array(list(map(float, values)), np.float32).data
        except ValueError as error:
            message = f"the vector of {quote_value(word.decode())} has a value that is not a number"
            raise InputError(message, file=name, line=line_number) from error
        words.append(word.decode())
    return words, np.frombuffer(rows, np.float32).reshape(len(words), dimensions)
