"""Pairing two sequences of siblings: by hash, by name, by rare words, then by edit distance."""

import re
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise

from syntagma.diffs.algorithms.subsequence import (
    IndexPair,
    find_common_subsequence,
    find_increasing_pairs,
)
from syntagma.diffs.algorithms.top_down import align_by_score, count_retained_nodes
from syntagma.diffs.nodes import COMMENT, Node

type _Gap = tuple[list[int], list[int]]

_WORD = re.compile(r"\w+")
# Fractions of what two nodes have in common, for one to be a version of the other.
_MIN_SIMILARITY, _MIN_MOVED_SIMILARITY = 0.4, 0.6
_MIN_RENAMED_SIMILARITY = 0.7  # If their identities differ.
_MIN_MOVED_WORD_COUNT = 4
# These bound the quadratic steps, which keeps the total time linear in the size of the input.
_MAX_EXACT_AREA = 1_000_000  # The product of the two lengths of a gap, in characters.
_MAX_GAP_LENGTH = 40


class Alignment:
    """`targets` maps indices of `old` to those of `new`; `moved` has the ones out of order."""

    def __init__(self, old: Sequence[Node], new: Sequence[Node]) -> None:
        self._old, self._new = old, new
        self._get_words = cache(_find_words)
        self.targets: dict[int, int] = {}
        self.moved: set[int] = set()
        self._paired_targets: set[int] = set()
        old_keys, new_keys = _compute_keys(old, new)
        self._add_pairs(find_common_subsequence(old_keys, new_keys))
        self._pair_identical(old_keys, new_keys)
        self._pair_by_features(lambda node: [node.identity] if node.identity else [], None)
        self._pair_by_features(self._get_distinctive_words, self._is_moved_version)
        ordered = find_increasing_pairs(sorted(self.targets.items()))
        for gap in list(self._find_gaps(ordered)):
            self._align_gap(*gap)
        self.moved = self.targets.keys() - dict(find_increasing_pairs(sorted(self.targets.items())))

    def _add_pairs(self, pairs: Iterable[IndexPair]) -> None:
        for i, j in pairs:
            self.targets[i] = j
            self._paired_targets.add(j)

    def _list_unpaired(self, old_indices: range, new_indices: range) -> _Gap:
        return (
            [i for i in old_indices if i not in self.targets],
            [j for j in new_indices if j not in self._paired_targets],
        )

    def _list_all_unpaired(self) -> _Gap:
        return self._list_unpaired(range(len(self._old)), range(len(self._new)))

    def _find_gaps(self, anchors: Iterable[IndexPair]) -> Iterator[_Gap]:
        """Yield the unpaired nodes between consecutive `anchors`, if both sides have any."""
        bounds = [(-1, -1), *anchors, (len(self._old), len(self._new))]
        for (i, j), (next_i, next_j) in pairwise(bounds):
            if next_i > i + 1 and next_j > j + 1:
                gap = self._list_unpaired(range(i + 1, next_i), range(j + 1, next_j))
                if all(gap):
                    yield gap

    def _pair_identical(self, old_keys: list[Hashable], new_keys: list[Hashable]) -> None:
        old_indices, new_indices = self._list_all_unpaired()
        if Counter(old_keys[i] for i in old_indices) != Counter(new_keys[j] for j in new_indices):
            # Unless the items were only reordered, a leaf that was overwritten did not move.
            for old_gap, new_gap in list(self._find_gaps(self.targets.items())):
                nodes = [self._old[i] for i in old_gap] + [self._new[j] for j in new_gap]
                if len(old_gap) == len(new_gap) and all(node.kind == "scalar" for node in nodes):
                    self._add_pairs(zip(old_gap, new_gap, strict=True))
            old_indices, new_indices = self._list_all_unpaired()
        candidates: dict[Hashable, deque[int]] = {}
        for j in new_indices:
            candidates.setdefault(new_keys[j], deque()).append(j)
        for i in old_indices:
            if queue := candidates.get(old_keys[i]):
                self._add_pairs([(i, queue.popleft())])

    def _pair_by_features(
        self,
        get_features: Callable[[Node], Iterable[str]],
        accept: Callable[[Node, Node], bool] | None,
    ) -> None:
        """Pair the nodes that share the most features that no other unpaired node has."""
        old_indices, new_indices = self._list_all_unpaired()
        if not (old_indices and new_indices):
            return
        old_index = _index_unique_features(self._old, old_indices, get_features)
        new_index = _index_unique_features(self._new, new_indices, get_features)
        shared = old_index.keys() & new_index.keys()
        votes = Counter((old_index[feature], new_index[feature]) for feature in shared)
        for i, j in sorted(votes, key=lambda pair: (-votes[pair], pair)):
            old, new = self._old[i], self._new[j]
            is_free = i not in self.targets and j not in self._paired_targets
            if is_free and old.kind == new.kind and (accept is None or accept(old, new)):
                self._add_pairs([(i, j)])

    def _get_distinctive_words(self, node: Node) -> Iterable[str]:
        words = self._get_words(node)
        return words if len(words) >= _MIN_MOVED_WORD_COUNT and node.children else ()

    def _is_moved_version(self, old: Node, new: Node) -> bool:
        a, b = self._get_words(old), self._get_words(new)
        is_similar = 2 * len(a & b) >= _MIN_MOVED_SIMILARITY * (len(a) + len(b))
        return is_similar and old.identity == new.identity

    def _align_gap(self, old_indices: list[int], new_indices: list[int]) -> None:
        """Align a gap; a long one in blocks along its diagonal."""
        block_count = -(-max(len(old_indices), len(new_indices)) // _MAX_GAP_LENGTH)
        for block in range(block_count):
            old_block, new_block = (
                indices[
                    len(indices) * block // block_count : len(indices) * (block + 1) // block_count
                ]
                for indices in (old_indices, new_indices)
            )
            pairs = self._align_block(
                [self._old[i] for i in old_block], [self._new[j] for j in new_block]
            )
            self._add_pairs((old_block[i], new_block[j]) for i, j in pairs)

    def _align_block(self, old: list[Node], new: list[Node]) -> list[IndexPair]:
        is_single = len(old) == len(new) == 1
        old_length, new_length = (sum(n.end - n.start for n in nodes) for nodes in (old, new))
        is_exact = old_length * new_length <= _MAX_EXACT_AREA

        def score_pair(a: Node, b: Node) -> float:
            if (a.kind == COMMENT) != (b.kind == COMMENT):
                return 0
            is_leaf_pair = a.kind == b.kind and not (a.children or b.children)
            is_replaced = is_leaf_pair or (is_single and a.is_inline and b.is_inline)
            if is_exact and not is_leaf_pair:
                common, smaller = count_retained_nodes(a, b), min(a.size, b.size)
                # Only a name differs, if at most one node is not retained.
                is_replaced |= is_single and a.kind == b.kind and max(a.size, b.size) - common <= 1
            else:
                words = self._get_words(a), self._get_words(b)
                common, smaller = len(words[0] & words[1]), min(map(len, words))
            threshold = _MIN_SIMILARITY if a.identity == b.identity else _MIN_RENAMED_SIMILARITY
            is_similar = a.kind == b.kind and common >= threshold * smaller
            return common + 0.5 if is_similar or is_replaced else 0

        return align_by_score(old, new, score_pair)


def _compute_keys(
    old: Sequence[Node], new: Sequence[Node]
) -> tuple[list[Hashable], list[Hashable]]:
    """Return keys that are equal for equal nodes. Most nodes need only their fingerprint."""
    old_keys, new_keys = ([node.fingerprint for node in nodes] for nodes in (old, new))
    shared = set(old_keys).intersection(new_keys)
    return (
        [key if key in shared else node.signature for key, node in zip(old_keys, old, strict=True)],
        [key if key in shared else node.signature for key, node in zip(new_keys, new, strict=True)],
    )


def _find_words(node: Node) -> frozenset[str]:
    return frozenset(_WORD.findall(node.source.text, node.start, node.end))


def _index_unique_features(
    nodes: Sequence[Node], indices: list[int], get_features: Callable[[Node], Iterable[str]]
) -> dict[str, int]:
    node_indices: dict[str, int | None] = {}
    for index in indices:
        for feature in get_features(nodes[index]):
            node_indices[feature] = None if feature in node_indices else index
    return {feature: index for feature, index in node_indices.items() if index is not None}
