"""N-gram counts in a level-order trie with one root per class, built by counting sort."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from operator import call

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.errors import InputError
from syntagma.core.jit.kernels import kernel
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import map_blocks
from syntagma.core.progress import Progress
from syntagma.core.ragged import compute_offsets, partition_by_size
from syntagma.ngrams.algorithms.trie_lookup import ABSENT, ChildIndex, find_children

# Codes 0 and 1 are the boundary markers, so symbol codes are shifted by MARKER_COUNT.
START, END, MARKER_COUNT = range(3)
MAX_NODES = 2**31 - 1
MAX_ORDER = 32

_SHARD_SYMBOLS = 1 << 22


@dataclass(frozen=True, eq=False)
class Trie:
    """Nodes in level order: the roots, then 1-grams and so on, each by parent and symbol."""

    parents: Int32Array
    symbols: Int32Array
    counts: Int64Array
    # Level `n` is the nodes `level_offsets[n]:level_offsets[n + 1]`.
    level_offsets: Int64Array

    @classmethod
    def count_ngrams(
        cls,
        codes: Int32Array,
        offsets: Int64Array,
        class_ids: Int32Array,
        root_count: int,
        order: int,
    ) -> Trie:
        """Count n-grams; sequence `i` is `codes[offsets[i]:offsets[i + 1]]`."""
        lengths = np.diff(offsets) + MARKER_COUNT
        if lengths.sum() > MAX_NODES:
            raise InputError(
                "the data exceeds the limit of 2 billion symbols; learn parts and merge them"
            )
        framed = add_boundary_markers(codes, offsets)
        by_symbol = _counting_sort(framed, np.arange(len(framed), dtype=np.int32))
        contexts, levels = class_ids.repeat(lengths), []
        with Progress("Counting", order) as progress:
            for _ in range(order):
                positions = _counting_sort(contexts, by_symbol)
                parents, symbols, counts, contexts = _count_level(framed, contexts, positions)
                levels.append((parents, symbols, counts))
                progress.advance()
        return cls.from_levels(root_count, levels)

    @classmethod
    def sum_tries(
        cls, parts: Sequence[tuple[Trie, Int32Array, Int32Array]], root_count: int
    ) -> Trie:
        """Sum tries, each given with a map of its root indices and of its symbol codes."""
        tries, node_maps, symbol_maps = zip(*parts, strict=True)
        levels = []
        for depth in range(1, tries[0].order + 1):
            keys = list(
                map(partial(Trie._compute_keys, depth=depth), tries, node_maps, symbol_maps)
            )
            distinct, inverse = np.unique(np.concatenate(keys), return_inverse=True)
            counts = np.zeros(len(distinct), np.int64)
            node_maps = tuple(np.split(inverse, np.cumsum([len(part) for part in keys[:-1]])))
            for trie, node_map in zip(tries, node_maps, strict=True):
                counts[node_map] += trie.counts[trie.get_level(depth)]
            levels.append([distinct >> 32, distinct & 0xFFFFFFFF, counts])
        return cls.from_levels(root_count, levels)

    def _compute_keys(
        self, parent_map: np.ndarray, symbol_map: Int32Array, depth: int
    ) -> Int64Array:
        """Pack the remapped parent and symbol of each node of a level into a sort key."""
        level = self.get_level(depth)
        parents = parent_map[self.parents[level] - self.level_offsets[depth - 1]].astype(np.int64)
        return np.asarray(parents << 32 | symbol_map[self.symbols[level]])

    @classmethod
    def from_levels(cls, root_count: int, levels: Sequence[Sequence[np.ndarray]]) -> Trie:
        """Join levels of (parent index within the previous level, symbol, count) arrays."""
        parents, symbols, counts = zip(*levels, strict=True)
        level_offsets = compute_offsets(np.array([root_count, *map(len, parents)]))
        if level_offsets[-1] > MAX_NODES:
            raise InputError("the model exceeds the limit of 2 billion n-grams; lower `order`")
        shifted = [level + int(start) for level, start in zip(parents, level_offsets, strict=False)]
        root_padding = np.full(root_count, ABSENT, np.int32)
        return cls(
            np.concatenate([root_padding, *shifted], dtype=np.int32),
            np.concatenate([root_padding, *symbols], dtype=np.int32),
            np.concatenate([np.zeros(root_count, np.int64), *counts]),
            level_offsets,
        )

    def store(self) -> dict[str, np.ndarray]:
        root_count = self.level_offsets[1]
        return {
            "child_counts": np.diff(self.child_offsets[: self.level_offsets[-2] + 1]),
            "symbols": self.symbols[root_count:],
            "counts": self.counts[root_count:],
        }

    @classmethod
    def restore(cls, stored: ModelState, root_count: int, order: int, vocabulary_size: int) -> Trie:
        symbols = stored.get_array(
            "symbols", np.int32, (None,), minimum=0, below=vocabulary_size + MARKER_COUNT
        )
        counts = stored.get_array("counts", np.int64, symbols.shape, minimum=1, below=2**53)
        child_counts = stored.get_array("child_counts", np.int32, (None,), minimum=0)
        check_integrity(child_counts.sum() == len(symbols), "its trie has the wrong size")
        levels, node_count, start, end = [], 0, 0, root_count
        for _ in range(order):
            check_integrity(end <= len(child_counts), "its trie has the wrong size")
            parents = np.arange(end - start, dtype=np.int32).repeat(child_counts[start:end])
            level = slice(node_count, node_count + len(parents))
            is_sorted = (np.diff(symbols[level]) > 0) | (np.diff(parents) > 0)
            check_integrity(is_sorted.all(), "its n-grams are out of order")
            levels.append((parents, symbols[level], counts[level]))
            node_count, start, end = level.stop, end, end + len(parents)
        trie = cls.from_levels(root_count, levels)
        has_markers = np.bincount(levels[0][1], minlength=MARKER_COUNT)[:MARKER_COUNT] == root_count
        check_integrity(
            has_markers.all() and (trie.suffixes[root_count:] != ABSENT).all(), "it lacks n-grams"
        )
        return trie

    @property
    def order(self) -> int:
        return len(self.level_offsets) - 2

    def get_level(self, depth: int) -> slice:
        return slice(int(self.level_offsets[depth]), int(self.level_offsets[depth + 1]))

    @cached_property
    def child_offsets(self) -> Int32Array:
        child_counts = np.bincount(self.parents + 1, minlength=len(self.parents) + 1)
        return child_counts.cumsum(dtype=np.int32)

    @cached_property
    def child_index(self) -> ChildIndex:
        context_count, node_count = self.level_offsets[-2:].tolist()
        symbol_count = int(self.symbols.max()) + 1
        return ChildIndex(self.child_offsets, self.symbols, context_count, node_count, symbol_count)

    @cached_property
    def suffixes(self) -> Int32Array:
        """The suffix link of each node: its n-gram without the first symbol."""
        suffixes = self.parents.copy()
        for level in map(self.get_level, range(2, self.order + 1)):
            shorter = suffixes[self.parents[level]]
            suffixes[level] = find_children(self.child_index, shorter, self.symbols[level])
        return suffixes

    @cached_property
    def class_ids(self) -> Int32Array:
        """The class of each node."""
        class_ids = np.arange(len(self.parents), dtype=np.int32)
        for start, end in pairwise(self.level_offsets[1:]):
            class_ids[start:end] = class_ids[self.parents[start:end]]
        return class_ids

    @property
    def start_nodes(self) -> Int32Array:
        """The start-marker node of each class, whose count is the number of sequences."""
        return self.child_offsets[: self.level_offsets[1]]

    def get_ngram(self, node: int) -> list[int]:
        symbols = []
        while self.parents[node] != ABSENT:
            symbols.append(int(self.symbols[node]))
            node = int(self.parents[node])
        return symbols[::-1]


def count_in_shards(
    codes: Int32Array,
    offsets: Int64Array,
    class_ids: Int32Array,
    root_count: int,
    order: int,
    executor: Executor,
) -> Trie:
    """Compute `Trie.count_ngrams` as the sum of tries that `executor` builds from shards."""

    def make_task(block: slice) -> Callable[[], Trie]:
        shard_offsets = offsets[block.start : block.stop + 1]
        shard = (
            codes[shard_offsets[0] : shard_offsets[-1]],
            shard_offsets - shard_offsets[0],
            class_ids[block],
        )
        return partial(Trie.count_ngrams, *shard, root_count, order)

    tries = map_blocks(call, map(make_task, partition_by_size(offsets, _SHARD_SYMBOLS)), executor)
    identity = np.arange(
        max(root_count, MARKER_COUNT + int(codes.max(initial=0)) + 1), dtype=np.int32
    )
    return Trie.sum_tries([(trie, identity, identity) for trie in tries], root_count)


@kernel
def add_boundary_markers(codes: Int32Array, offsets: Int64Array) -> Int32Array:
    """Surround each sequence with `START` and `END`, and shift its codes past them."""
    framed = np.empty(len(codes) + MARKER_COUNT * (len(offsets) - 1), np.int32)
    for sequence in range(len(offsets) - 1):
        shift = MARKER_COUNT * sequence + 1
        framed[offsets[sequence] + shift - 1], framed[offsets[sequence + 1] + shift] = START, END
        for position in range(offsets[sequence], offsets[sequence + 1]):
            framed[position + shift] = codes[position] + MARKER_COUNT
    return framed


@kernel
def _counting_sort(keys: Int32Array, positions: Int32Array) -> Int32Array:
    """Stably sort `positions` by `keys[position]`, dropping those whose key is `ABSENT`."""
    max_key = 0
    for key in keys:
        max_key = max(max_key, key)
    bucket_starts = np.zeros(max_key + 3, np.int32)
    for key in keys:
        bucket_starts[key + 2] += 1
    for key in range(1, len(bucket_starts)):
        bucket_starts[key] += bucket_starts[key - 1]
    absent_count, ordered = bucket_starts[1], np.empty_like(positions)
    for position in positions:
        ordered[bucket_starts[keys[position] + 1]] = position
        bucket_starts[keys[position] + 1] += 1
    return ordered[absent_count:]


@kernel
def _count_level(
    framed: Int32Array, contexts: Int32Array, positions: Int32Array
) -> tuple[Int32Array, Int32Array, Int64Array, Int32Array]:
    """Count runs of equal (context, symbol) in the sorted `positions`.

    Returns the parents, symbols and counts of the level, and each position's context for the next
    level.
    """
    parents, symbols = np.empty_like(positions), np.empty_like(positions)
    counts = np.zeros(len(positions), np.int64)
    next_contexts = np.full(len(framed), ABSENT, np.int32)
    node = -1
    for position in positions:
        context, symbol = contexts[position], framed[position]
        if node < 0 or context != parents[node] or symbol != symbols[node]:
            node += 1
            parents[node], symbols[node] = context, symbol
        counts[node] += 1
        if symbol != END:
            next_contexts[position + 1] = node
    return parents[: node + 1], symbols[: node + 1], counts[: node + 1], next_contexts
