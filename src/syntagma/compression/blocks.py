"""Splitting an input into blocks, and detecting each block's format."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

# Boundaries at which a lexer can restart, in order of preference.
_BOUNDARIES = (b"\n\n", b"\n\r\n", b"\n", b"},", b">")
_SAMPLE_BYTES = 1 << 16
# A shorter block takes too little time to be worth the bytes that priming costs.
_MIN_PRIMED_BYTES = 1 << 22
# A stream with more blocks occupies the threads without priming.
_MAX_PRIMED_BLOCK_COUNT = 2
_START_PATTERN = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*"
    rb'(?:(?P<xml><[?!A-Za-z])|(?P<json>(?:\[\s*)*(?:[\[{]\s*"|\[\s*-?\d[\d.e+-]*\s*,)))'
)
_CONLLU_LINE_PATTERN = re.compile(rb"^\d+\t(?:[^\t\n]+\t){8}", re.MULTILINE)
# Per format: its characteristic byte strings, and the maximum mean distance between them.
_MARKERS = {
    "xml": ((b"</", b"/>"), 400),
    "json": ((b'":', b"],[", b"]\n[", b"], [", b"],\n"), 400),
    "brackets": ((b"))", b") (", b"}{"), 80),
}


class SourceBlock(NamedTuple):
    block: bytes
    line_offset: int
    # The codec and its settings, if the file's structure determines them.
    method: str | None = None
    las_layout: tuple[int, int] = (0, 0)
    laz_chunks: tuple[tuple[int, int], ...] = ()
    # Whether context mixing splits the block among threads.
    is_primed: bool = False


def split_blocks(read: Callable[[int], bytes], block_size: int) -> Iterator[SourceBlock]:
    """Yield blocks of at most `block_size` bytes, ending at record boundaries where possible."""
    block, line_count = read(block_size), 0
    while len(block) == block_size:
        end = find_block_end(block)
        block, remainder = block[:end], block[end:]
        yield SourceBlock(block, line_count)
        line_count += block.count(b"\n")
        block = remainder + read(block_size - len(remainder))
    if block:
        yield SourceBlock(block, line_count)


def mark_primed_blocks(sources: Iterator[SourceBlock]) -> Iterator[SourceBlock]:
    """Set `is_primed` on the long blocks of a short stream."""
    first_sources = list(islice(sources, _MAX_PRIMED_BLOCK_COUNT + 1))
    is_short = len(first_sources) <= _MAX_PRIMED_BLOCK_COUNT
    while first_sources:
        source = first_sources.pop(0)
        is_long = len(source.block) >= _MIN_PRIMED_BYTES
        yield source._replace(is_primed=is_short and is_long and not source.method)
    yield from sources


def find_block_end(block: bytes) -> int:
    """Return the last record boundary in the second half of `block`, or else its length."""
    for boundary in _BOUNDARIES:
        if (position := block.rfind(boundary, len(block) // 2)) >= 0:
            return position + len(boundary)
    return len(block)


def detect_format(block: bytes) -> str:
    """Return the name of a context-mixing codec for `block`. A wrong choice only costs space."""
    middle = max(len(block) // 2, _SAMPLE_BYTES)
    sample = block[:_SAMPLE_BYTES] + block[middle : middle + _SAMPLE_BYTES]
    if len(_CONLLU_LINE_PATTERN.findall(sample)) * 4 > sample.count(b"\n") and b"\t_" in sample:
        return "conllu"
    if match := _START_PATTERN.match(sample):
        return str(match.lastgroup)
    scores = {
        name: sum(map(sample.count, markers)) * spacing
        for name, (markers, spacing) in _MARKERS.items()
    }
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > len(sample) else "plain"
