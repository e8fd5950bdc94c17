"""Division of text into blocks, the unit of tokenisation and of parallel work."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from syntagma.core.errors import InputError, quote_value
from syntagma.core.parallel import split_range

type Line = str | Iterable[str]
type Lines = Iterable[Line]
# Text that splits no word, or a user's tokens with `LINE_END_TOKEN` after each line.
type Block = str | list[str]

LINE_END_TOKEN = "\n"

_BLOCK_CHARACTERS = 1 << 20
_BLOCK_TOKENS = 1 << 17
# Characters at which a block may end without splitting a word, in order of preference.
_BOUNDARIES = "\n \t\N{IDEOGRAPHIC FULL STOP}\N{FULLWIDTH COMMA};"
_MAX_TOKEN_LENGTH = 1 << 26


def split_lines_into_blocks(lines: Lines) -> Iterator[Block]:
    """Yield lines of text and lists of tokens in blocks."""
    converted: Iterator[Any] = map(convert_line, lines)
    for is_text, group in groupby(converted, lambda line: isinstance(line, str)):
        if is_text:
            yield from coalesce_chunks(_split_long_lines(group))
        else:
            yield from _coalesce_token_lists(group)


def convert_line(line: Line) -> str | list[str]:
    """Validate a line, and drop the tokens that are only white space."""
    if isinstance(line, str):
        return line
    try:
        return list(filter(None, map(str.strip, line)))
    except TypeError as error:
        raise InputError(
            f"a line is text or a list of words, not {quote_value(repr(line))}"
        ) from error


def split_at_boundaries(chunks: Iterable[str], source_name: str) -> Iterator[str]:
    """Regroup the chunks of one text so that no word is split, and end its last line."""
    pending = ""
    for chunk in chunks:
        pending += chunk
        if len(pending) < _BLOCK_CHARACTERS // 4:
            continue
        candidates = (pending.rfind(boundary) + 1 for boundary in _BOUNDARIES)
        split_index = next(filter(None, candidates), 0)
        yield pending[:split_index]
        pending = pending[split_index:]
        if len(pending) > _MAX_TOKEN_LENGTH:
            raise InputError(
                f"has over {_MAX_TOKEN_LENGTH:,} characters without a space", file=source_name
            )
    yield pending + "\n"


def coalesce_chunks(chunks: Iterable[str]) -> Iterator[str]:
    """Concatenate small chunks, because each block has a fixed overhead."""
    block, size = [], 0
    for chunk in chunks:
        block.append(chunk)
        size += len(chunk)
        if size >= _BLOCK_CHARACTERS // 2:
            yield "".join(block)
            block, size = [], 0
    yield "".join(block)


def _split_long_lines(lines: Iterable[str]) -> Iterator[str]:
    for text in lines:
        if len(text) < _BLOCK_CHARACTERS:
            yield text + "\n"
        else:
            chunks = (text[span] for span in split_range(len(text), _BLOCK_CHARACTERS))
            yield from split_at_boundaries(chunks, "a line")


def _coalesce_token_lists(lines: Iterable[list[str]]) -> Iterator[list[str]]:
    block: list[str] = []
    for tokens in lines:
        block += tokens
        block.append(LINE_END_TOKEN)
        if len(block) >= _BLOCK_TOKENS:
            yield block
            block = []
    yield block
