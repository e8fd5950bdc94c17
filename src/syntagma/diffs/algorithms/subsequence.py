"""Longest common subsequences: Hunt-Szymanski, or RapidFuzz where items repeat often."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Sequence

type IndexPair = tuple[int, int]
type _Chain = tuple[IndexPair, _Chain] | None

_MAX_MATCHES_PER_ITEM = 16
# The bit-parallel algorithm stores a bit for each cell.
_MAX_CELL_COUNT = 1 << 29


def find_common_subsequence(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[IndexPair]:
    """Return the index pairs of a common subsequence.

    It is a longest one, except for long and repetitive sequences, where it is that of an optimal
    Levenshtein alignment, which takes linear memory.
    """
    positions: dict[Hashable, list[int]] = {}
    for index in reversed(range(len(new))):
        positions.setdefault(new[index], []).append(index)
    match_count = sum(len(positions.get(item, ())) for item in old)
    if match_count <= _MAX_MATCHES_PER_ITEM * (len(old) + len(new)):
        matches = ((i, j) for i, item in enumerate(old) for j in positions.get(item, ()))
        pairs = find_increasing_pairs(matches)
    else:
        codes = [[positions.get(item, (-1,))[0] + 1 for item in items] for items in (old, new)]
        pairs = _align_codes(*codes)
    # Of equally long subsequences, the diagonal turns a deletion and insertion into an update.
    diagonal = [
        (index, index) for index, (a, b) in enumerate(zip(old, new, strict=False)) if a == b
    ]
    return diagonal if len(diagonal) >= len(pairs) else pairs


def find_increasing_pairs(pairs: Iterable[IndexPair]) -> list[IndexPair]:
    """Return a longest subsequence of `pairs` whose second indices increase strictly."""
    tails: list[int] = []
    chains: list[_Chain] = [None]
    for pair in pairs:
        length = bisect_left(tails, pair[1])
        tails[length : length + 1] = [pair[1]]
        chains[length + 1 : length + 2] = [(pair, chains[length])]
    result, chain = [], chains[-1]
    while chain:
        pair, chain = chain
        result.append(pair)
    return result[::-1]


def _align_codes(old: list[int], new: list[int]) -> list[IndexPair]:
    from rapidfuzz.distance import LCSseq, Levenshtein

    if len(old) * len(new) <= _MAX_CELL_COUNT:
        edits = LCSseq.editops(old, new)
    else:
        edits = Levenshtein.editops(old, new, score_hint=64)
    blocks = edits.as_matching_blocks()
    return [(block.a + step, block.b + step) for block in blocks for step in range(block.size)]
