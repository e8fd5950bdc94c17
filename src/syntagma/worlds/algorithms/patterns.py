"""Skip-gram patterns of up to three words, each packed into one 64-bit integer.

The words of a pattern are either ordered, with or without gaps, or unordered.
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations, product

import numpy as np

from syntagma.core.arrays import Int64Array
from syntagma.core.memory import check_memory
from syntagma.core.ragged import compute_lengths, compute_offsets

# Word codes start at FIRST_WORD. A pattern of fewer than three words is padded with PADDING.
PADDING, START, END, FIRST_WORD = 0, 1, 2, 3
# Pattern flags: the second or third word is adjacent to its predecessor; the words are unordered.
SECOND_ADJACENT, THIRD_ADJACENT, UNORDERED = 1, 2, 4

_SHIFTS = np.array([0, 20, 40, 60])
_MASK = (1 << 20) - 1


def unpack_patterns(patterns: Int64Array) -> Int64Array:
    """Return one row per pattern: three word codes and the flags."""
    return np.asarray(patterns[:, None] >> _SHIFTS & _MASK)


def extract_patterns(sentences: Sequence[Sequence[int]]) -> tuple[Int64Array, Int64Array]:
    """Return all patterns of `START`- and `END`-delimited sentences, and sentence offsets."""
    lengths = compute_lengths(sentences)
    offsets = compute_offsets(
        np.array([len(_build_templates(length)) for length in lengths.tolist()])
    )
    check_memory(40.0 * offsets[-1], "finding word rules", "use fewer or shorter sentences")
    patterns = np.empty(offsets[-1], np.int64)
    for length in np.unique(lengths).tolist():
        rows = np.flatnonzero(lengths == length)
        templates = _build_templates(length)
        for block in np.array_split(rows, 1 + len(rows) * len(templates) // 2**18):
            # A template's position -1 selects the trailing PADDING.
            padded = [[*sentences[row], PADDING] for row in block.tolist()]
            codes = np.array(padded).reshape(-1, length + 1)
            words = codes[:, templates[:, :3]]
            # Sorting makes all permutations of an unordered pattern equal.
            is_unordered = templates[:, 3] == UNORDERED
            words[:, is_unordered] = -np.sort(-words[:, is_unordered])
            indices = offsets[block, None] + np.arange(len(templates))
            patterns[indices] = (words << _SHIFTS[:3]).sum(axis=2) + (templates[:, 3] << _SHIFTS[3])
    return patterns, offsets


@cache
def _build_templates(length: int) -> Int64Array:
    """Return one row per pattern of a sentence of `length` tokens: three positions and flags.

    Every sentence has `START` and `END`, so they appear only adjacent to a word.
    """
    templates = []
    for positions in (subset for size in (1, 2, 3) for subset in combinations(range(length), size)):
        padded = (*positions, -1, -1)[:3]
        has_start, has_end = positions[0] == 0, positions[-1] == length - 1
        flag_options = [
            (0, flag) if right == left + 1 else (0,)
            for flag, left, right in zip(
                (SECOND_ADJACENT, THIRD_ADJACENT), positions, positions[1:], strict=False
            )
        ]
        for flags in product(*flag_options):
            is_start_valid = not has_start or (flags and flags[0])
            is_end_valid = not has_end or (flags and flags[-1])
            if is_start_valid and is_end_valid:
                templates.append((*padded, sum(flags)))
        if flag_options and not (has_start or has_end):
            templates.append((*padded, UNORDERED))
    return np.array(templates, np.int64).reshape(-1, 4)


def format_pattern(pattern: int, vocabulary: Sequence[str]) -> str:
    """Format a pattern as `^ dog … bites`, or as `bites + dog` if it is unordered."""
    *codes, flags = unpack_patterns(np.array([pattern]))[0].tolist()
    words = [
        ("", "^", "$")[code] if code < FIRST_WORD else vocabulary[code - FIRST_WORD]
        for code in codes
        if code
    ]
    if flags == UNORDERED:
        return " + ".join(sorted(words))
    separators = [
        "",
        *(" " if flags & flag else " … " for flag in (SECOND_ADJACENT, THIRD_ADJACENT)),
    ]
    return "".join(separator + word for separator, word in zip(separators, words, strict=False))
