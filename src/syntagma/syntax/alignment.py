"""The alignment of two tokenisations of one text, as the CoNLL 2018 shared task defines it.

Tokens are spans of the text without its spaces. Words align if their spans are equal or, in a
stretch of overlapping multiword tokens, by the longest common subsequence of their forms.
"""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int64Array
from syntagma.core.ragged import compute_lengths, compute_offsets
from syntagma.syntax.surface_tokens import SurfaceTokens
from syntagma.trees.io.conllu import TokenTable

UNALIGNED = -2

type Span = tuple[int, int]


class _Word(NamedTuple):
    start: int
    end: int
    is_multiword: bool
    form: str


class Segmentation(NamedTuple):
    """The spans of the tokens and sentences, and the words with the spans of their tokens."""

    tokens: list[Span]
    sentences: list[Span]
    words: list[_Word]

    @classmethod
    def from_table(cls, table: TokenTable) -> Segmentation:
        surface = SurfaceTokens.from_table(table)
        offsets = compute_offsets(compute_lengths(list(map(_remove_spaces, surface.forms))))
        starts, ends, is_multiword = (
            values.repeat(np.diff(surface.offsets)).tolist()
            for values in (offsets[:-1], offsets[1:], surface.is_multiword)
        )
        forms = [
            (form if is_part else _remove_spaces(form)).lower()
            for form, is_part in zip(table.get_column("form").tolist(), is_multiword, strict=True)
        ]
        sentence_offsets = offsets[np.searchsorted(surface.offsets, table.offsets)]
        words = list(map(_Word._make, zip(starts, ends, is_multiword, forms, strict=True)))
        return cls([*pairwise(offsets.tolist())], [*pairwise(sentence_offsets.tolist())], words)


def align_words(gold: list[_Word], predicted: list[_Word]) -> Int64Array:
    """Return the gold index of each predicted word, or `UNALIGNED`."""
    alignment = np.full(len(predicted), UNALIGNED)
    gold_index = index = 0
    while gold_index < len(gold) and index < len(predicted):
        gold_word, word = gold[gold_index], predicted[index]
        if gold_word.is_multiword or word.is_multiword:
            gold_range, predicted_range = _find_stretch(gold, predicted, gold_index, index)
            for first, second in _match_subsequence(
                [gold[i].form for i in gold_range], [predicted[i].form for i in predicted_range]
            ):
                alignment[predicted_range[second]] = gold_range[first]
            gold_index, index = gold_range.stop, predicted_range.stop
        elif gold_word[:2] == word[:2]:
            alignment[index] = gold_index
            gold_index, index = gold_index + 1, index + 1
        elif gold_word.start <= word.start:
            gold_index += 1
        else:
            index += 1
    return alignment


def _remove_spaces(form: str) -> str:
    """Remove what the splitter takes for whitespace."""
    return "".join(form.replace("\N{ZERO WIDTH SPACE}", "").split())


def _find_stretch(
    gold: list[_Word], predicted: list[_Word], gold_index: int, index: int
) -> tuple[range, range]:
    """Return the words of each side up to the end of the overlapping multiword tokens."""

    def is_inside(side: int) -> bool:
        if stops[side] == len(sides[side]):
            return False
        word = sides[side][stops[side]]
        return word.start < end if word.is_multiword else word.end <= end

    sides, starts = (gold, predicted), [gold_index, index]
    anchor_side = 0 if gold[gold_index].is_multiword else 1
    anchor, other = (sides[side][starts[side]] for side in (anchor_side, 1 - anchor_side))
    starts[1 - anchor_side] += not other.is_multiword and other.start < anchor.start
    stops, end = starts.copy(), anchor.end
    while is_inside(0) or is_inside(1):
        _, side = min((sides[i][stops[i]].start, i) for i in (0, 1) if stops[i] < len(sides[i]))
        if (word := sides[side][stops[side]]).is_multiword:
            end = max(end, word.end)
        stops[side] += 1
    return range(starts[0], stops[0]), range(starts[1], stops[1])


def _match_subsequence(first: list[str], second: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of a longest common subsequence. A tie skips an item of `first`."""
    lengths = [[0] * (len(second) + 1) for _ in range(len(first) + 1)]
    for i, j in product(reversed(range(len(first))), reversed(range(len(second)))):
        diagonal = lengths[i + 1][j + 1] + (first[i] == second[j])
        lengths[i][j] = max(diagonal, lengths[i + 1][j], lengths[i][j + 1])
    i = j = 0
    while i < len(first) and j < len(second):
        if first[i] == second[j]:
            yield i, j
            i, j = i + 1, j + 1
        elif lengths[i][j] == lengths[i + 1][j]:
            i += 1
        else:
            j += 1
