"""Splitting delimited text into rows of cells, and into chunks of complete rows."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Protocol

from syntagma.core.errors import InputError
from syntagma.core.io import files

# The separator that stands for any run of spaces and tabs.
WHITESPACE = " "

_SAMPLE_CHARACTERS, _MIN_SAMPLE_LINES, _MAX_SAMPLE_CHARACTERS = 1 << 17, 4, 1 << 23
_CHUNK_CHARACTERS = 1 << 23
_RULE_PATTERN = re.compile(r"[-=_*+:` ]*")
_UNBALANCED_QUOTE_PATTERN = re.compile(
    r'(?<![^\t\n]) *+(?!"(?:[^"\t\n]|"")*+" *(?:\t|$))"[^\t\n]*', re.MULTILINE
)

# The line number at which a row starts, and its cells.
type NumberedRow = tuple[int, list[str]]


class Dialect(Protocol):
    """The part of a `TableLayout` that determines how lines are split."""

    @property
    def separator(self) -> str: ...

    @property
    def header(self) -> list[str]: ...


def sample_text(text: str) -> str:
    """Return the start of `text`, with a few complete lines even if they are very long."""
    sample = text[:_SAMPLE_CHARACTERS]
    if sample.count("\n") >= _MIN_SAMPLE_LINES:
        return sample
    lines = text[:_MAX_SAMPLE_CHARACTERS].split("\n", _MIN_SAMPLE_LINES)
    return "\n".join(lines[:_MIN_SAMPLE_LINES])


def iter_row_chunks(blocks: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Regroup `blocks` into chunks of complete rows; yield each with its line offset.

    The first chunk is small, and serves as the sample for dialect detection.
    """
    pending, size, quote_count, line_count = list[str](), _CHUNK_CHARACTERS, 0, 0
    for block in blocks:
        complete_lines, newline, partial_line = block.rpartition("\n")
        size, quote_count = size + len(block), quote_count + block.count('"')
        is_inside_quotes = (quote_count - partial_line.count('"')) % 2
        if newline and size >= _CHUNK_CHARACTERS and not is_inside_quotes:
            chunk = "".join([*pending, complete_lines, newline])
            chunk_line_count = chunk.count("\n")
            if line_count or (
                len(chunk) > _SAMPLE_CHARACTERS and chunk_line_count >= _MIN_SAMPLE_LINES
            ):
                yield chunk, line_count
                pending, size, line_count = [partial_line], 0, line_count + chunk_line_count
                continue
        pending.append(block)
    if (chunk := "".join(pending)) or not line_count:
        yield chunk, line_count


def parse_rows(text: str, source_name: str, layout: Dialect) -> list[NumberedRow]:
    """Parse rows of any length, including title and header, but no empty rows or rules."""
    parsed: Iterable[NumberedRow]
    if layout.separator == WHITESPACE:
        parsed = enumerate(map(str.split, text.split("\n")), 1)
    elif layout.separator == "\t" and not _has_quoted_cells(text):
        parsed = enumerate((line.split("\t") for line in text.split("\n")), 1)
    else:
        parsed = iter_rows(escape_unbalanced_quotes(text, layout), layout.separator, source_name)
    stripped = ((line, list(map(str.strip, cells))) for line, cells in parsed)
    return [row for row in stripped if not is_horizontal_rule(row[1])]


def iter_rows(
    text: str, separator: str, source_name: str | None = None, line_offset: int = 0
) -> Iterator[NumberedRow]:
    """Yield numbered rows. With a `source_name`, a quote that closes mid-cell is an error."""
    csv.field_size_limit(files.MAX_FILE_BYTES)
    lines: Iterable[str] = io.StringIO(text)
    if separator == WHITESPACE:
        lines = (" ".join(line.split()) + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=bool(source_name))
    start = line_offset + 1
    try:
        for cells in reader:
            yield start, cells
            start = line_offset + reader.line_num + 1
    except csv.Error as error:
        message = f"its quotes do not match ({error})"
        if "end of data" in str(error):
            message = "a quote is opened and not closed"
        raise InputError(message, file=source_name, line=start) from error


def escape_unbalanced_quotes(text: str, layout: Dialect) -> str:
    """In TSV, treat unbalanced quotes as literal text, unless CSV quoting gives valid rows."""
    if layout.separator != "\t" or '"' not in text or not _UNBALANCED_QUOTE_PATTERN.search(text):
        return text

    def is_valid_row(cells: list[str]) -> bool:
        """An unbalanced quote absorbs tabs, which gives a short row or a multi-line cell."""
        row_text, width = "".join(cells), len(layout.header)
        if "\t" in row_text:
            return len(cells) == width and "\n" not in row_text
        return len(cells) <= width

    with suppress(InputError):
        if all(is_valid_row(cells) for _, cells in iter_rows(text, "\t", "the text")):
            return text
    return _UNBALANCED_QUOTE_PATTERN.sub(lambda cell: '"' + cell[0].replace('"', '""') + '"', text)


def is_horizontal_rule(cells: list[str]) -> bool:
    """Return whether the row is empty or consists of rules such as `-----`."""
    if cells and cells[0][:1].isalnum():
        return False
    return all(_RULE_PATTERN.fullmatch(text) and len(text) not in (1, 2) for text in cells)


def _has_quoted_cells(text: str) -> bool:
    return '"' in text and (text.startswith('"') or '\t"' in text or '\n"' in text)
