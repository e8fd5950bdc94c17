"""Child lookup in an array-based trie, by scalar and batched binary search.

The arrays may be memory-mapped and so not validated. Every index read from them is clamped.
"""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.ngrams.algorithms.packed_arrays import IntegerArray, get_item, prefetch_item

ABSENT = -1
_BATCH_SIZE = 256


class ChildIndex(NamedTuple):
    """The children of `node` are `child_offsets[node]:child_offsets[node + 1]`, by symbol.

    Only the first `context_count` nodes can have children. Symbols are below `symbol_count`.
    """

    child_offsets: IntegerArray
    symbols: IntegerArray
    context_count: int
    node_count: int
    symbol_count: int


@tight_kernel
def get_children(index: ChildIndex, node: int) -> tuple[int, int]:
    """Return the range of the children of `node`, which may be `ABSENT`."""
    if not 0 <= node < index.context_count:
        return 0, 0
    end = max(min(get_item(index.child_offsets, node + 1), index.node_count), 0)
    return min(max(get_item(index.child_offsets, node), 0), end), end


@tight_kernel
def find_child(index: ChildIndex, node: int, symbol: int) -> int:
    """Return the child of `node` that has `symbol`, or `ABSENT`."""
    low, end = get_children(index, node)
    high = end
    while low < high:
        middle = (low + high) >> 1
        if get_item(index.symbols, middle) < symbol:
            low = middle + 1
        else:
            high = middle
    return low if low < end and get_item(index.symbols, low) == symbol else ABSENT


@kernel
def find_children(index: ChildIndex, nodes: Int32Array, queries: Int32Array) -> Int32Array:
    """Apply `find_child` to each pair of `nodes` (which may be `ABSENT`) and `queries`."""
    matches, state = np.empty_like(nodes), np.empty((3, _BATCH_SIZE), np.uint32)
    for start in range(0, len(nodes), _BATCH_SIZE):
        stop = start + _BATCH_SIZE
        _search_batch(index, nodes[start:stop], queries[start:stop], state, matches[start:stop])
    return matches


@tight_kernel
def _search_batch(
    index: ChildIndex,
    nodes: Int32Array,
    queries: Int32Array,
    state: np.ndarray,
    matches: Int32Array,
) -> None:
    """Advance branchless binary searches in lockstep, so that their cache misses overlap."""
    lows, widths, active = state[0], state[1], state[2]
    active_count = 0
    for node in nodes:
        prefetch_item(index.child_offsets, node)
    for search in range(len(nodes)):
        low, end = get_children(index, nodes[search])
        # Symbols are distinct, which leaves few positions in a node that has nearly all of them.
        first = max(low, end - index.symbol_count + queries[search])
        width = max(min(end, low + queries[search] + 1) - first, 0)
        lows[search], widths[search] = first * (width > 0), width
        prefetch_item(index.symbols, first + (width >> 1))
        # Appending is unconditional; the entry stays only if the count advances.
        active[active_count] = search
        active_count += width > 1
    while active_count:
        previous_count, active_count = active_count, 0
        for slot in range(previous_count):
            active_search = active[slot]
            half = widths[active_search] >> 1
            symbol = get_item(index.symbols, np.int64(lows[active_search] + half))
            lows[active_search] += half * (symbol <= queries[active_search])
            widths[active_search] -= half
            prefetch_item(
                index.symbols, np.int64(lows[active_search] + (widths[active_search] >> 1))
            )
            active[active_count] = active_search
            active_count += widths[active_search] > 1
    for search in range(len(nodes)):
        symbol = get_item(index.symbols, np.int64(lows[search]))
        is_match = (symbol == queries[search]) & (widths[search] > 0)
        matches[search] = (lows[search] + 1) * is_match + ABSENT
