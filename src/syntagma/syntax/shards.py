"""Cutting input into shards that are tokenised and parsed independently, and joining the results.

The cuts depend only on the input and the model, and so do the results.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from syntagma.core.ragged import compute_lengths, compute_offsets
from syntagma.syntax.algorithms.splitter import Splitter
from syntagma.syntax.sentences import Sentences, Text
from syntagma.trees.io.conllu import TokenTable

_WINDOW_CHARACTERS, _CONTEXT_CHARACTERS = 4000, 200
_LETTER = re.compile(r"\w")
_PARAGRAPH_START = re.compile(r"\n[^\S\n]*+\n\s*+(?=\w)")
_SENTENCE_ID = re.compile(rb"\n# sent_id = (\d+)")


class TextShard(NamedTuple):
    """Whole sentences. If they are running text, it starts at the character offset `origin`."""

    text: Text
    origin: int = 0


def cut_text(text: Text, splitter: Splitter, size: int) -> list[TextShard]:
    """Cut `text` between sentences into shards of about `size` characters, each with a token."""
    if isinstance(text, list):
        # Whitespace belongs to the token before it, so a shard starts with a letter.
        lines = np.flatnonzero([line[:1].isalnum() for line in text])
        positions = compute_offsets(compute_lengths(text) + 1)[lines]
        firsts = lines[np.flatnonzero(np.diff(positions // size)) + 1].tolist()
        return [TextShard(text[start:end]) for start, end in pairwise([0, *firsts, len(text)])]
    cuts = [0, *_find_cuts(text, splitter, size), len(text)]
    return [TextShard(text[start:end], start) for start, end in pairwise(cuts)]


def _find_cuts(text: str, splitter: Splitter, size: int) -> Iterator[int]:
    """Yield the start of a paragraph near each multiple of `size`, or else that of a sentence."""
    first_letter = _LETTER.search(text)
    previous = first_letter.start() if first_letter else len(text)
    for target in range(previous + size, len(text) - size // 4, size):
        start = max(target, previous)
        if paragraph := _PARAGRAPH_START.search(text, start, target + size // 4):
            yield (previous := paragraph.end())
        elif splitter.writes_offsets:
            window = splitter.split(text[start : start + _WINDOW_CHARACTERS], start)
            for cut in (sentence[0].start or 0 for sentence in window):
                if start + _CONTEXT_CHARACTERS < cut and text[cut].isalnum():
                    yield (previous := cut)
                    break


def join_blocks(sentences: Sentences, parts: Sequence[Sentences]) -> Sentences:
    """Reassemble `sentences` from the annotated slices of its table."""
    if not parts:
        return sentences
    table = sentences.table.join_parts([part.table for part in parts])
    return replace(parts[0], table=table, is_blank=sentences.is_blank)


def join_text_shards(parts: Sequence[Sentences]) -> Sentences:
    """Concatenate the sentences of consecutive shards, and continue their `sent_id`."""
    if len(parts) == 1:
        return parts[0]
    sentence_counts = compute_offsets(compute_lengths(parts))
    line_counts = compute_offsets(np.array([part.table.data.count(b"\n") for part in parts]))
    tables = list(map(_renumber_sentences, parts, sentence_counts.tolist(), line_counts.tolist()))
    is_blank = np.ones(sentence_counts[-1], bool)
    for part, first in zip(parts, sentence_counts, strict=False):
        is_blank[first + part.sentence_numbers - 1] = False
    table = _concatenate_tables(tables)
    return replace(parts[0], table=table, is_blank=is_blank if is_blank.any() else None)


def _renumber_sentences(part: Sentences, sentence_count: int, line_count: int) -> TokenTable:
    """Return the table of `part` as it is after so many sentences and lines."""
    table, pieces = part.table, _SENTENCE_ID.split(part.table.data)
    numbers = [b"%d" % number for number in (part.sentence_numbers + sentence_count).tolist()]
    shifts = (compute_lengths(numbers) - compute_lengths(pieces[1::2])).cumsum(dtype=np.int32)
    pieces[1::2] = [b"\n# sent_id = " + number for number in numbers]
    bounds = table.bounds + shifts.repeat(np.diff(table.offsets))[:, None]
    return replace(table, data=b"".join(pieces), bounds=bounds, lines=table.lines + line_count)


def _concatenate_tables(tables: list[TokenTable]) -> TokenTable:
    lines = np.concatenate([table.lines for table in tables])
    offsets = compute_offsets(np.concatenate([np.diff(table.offsets) for table in tables]))
    bounds = np.empty((len(lines), tables[0].bounds.shape[1]), np.int32)
    return TokenTable(b"", bounds, lines, offsets, None).join_parts(tables)
