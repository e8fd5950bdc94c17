"""The exact top-down tree edit distance (Selkow 1977), in its dual form.

A subtree is inserted or deleted whole at a cost of its size, and a changed label costs 2. The
distance is then the sum of the two sizes minus twice the number of nodes that are retained.
"""

from collections.abc import Callable, Sequence

from syntagma.diffs.algorithms.subsequence import IndexPair
from syntagma.diffs.nodes import Node

type Scorer = Callable[[Node, Node], float]


def count_retained_nodes(old: Node, new: Node) -> float:
    if old.fingerprint == new.fingerprint:
        return old.size
    if old.kind != new.kind:
        return 0
    count = float(old.label == new.label)
    for key, group in old.groups.items():
        if key in new.groups:
            count += _fill_table(group, new.groups[key], count_retained_nodes)[0][0]
    return count


def align_by_score(old: Sequence[Node], new: Sequence[Node], score: Scorer) -> list[IndexPair]:
    """Return the ordered pairs with the maximum total `score`. A pair of score 0 is omitted."""
    table, pairs = _fill_table(old, new, score), []
    i = j = 0
    while table[i][j]:
        if table[i][j] == table[i + 1][j]:
            i += 1
        elif table[i][j] == table[i][j + 1]:
            j += 1
        else:
            pairs.append((i, j))
            i, j = i + 1, j + 1
    return pairs


def _fill_table(old: Sequence[Node], new: Sequence[Node], score: Scorer) -> list[list[float]]:
    """Return the maximum total score of each pair of suffixes."""
    table = [[0.0] * (len(new) + 1) for _ in range(len(old) + 1)]
    for i in reversed(range(len(old))):
        row, below = table[i], table[i + 1]
        for j in reversed(range(len(new))):
            row[j] = max(below[j], row[j + 1], below[j + 1] + score(old[i], new[j]))
    return table
