"""Prefix tree acceptor (PTA), built by most-significant-digit radix sort.

Node numbers do not depend on the order of the traces. A node represents both a state and its
incoming edge. Every trace is terminated by an end symbol, so that a state's label and its stop
count are stored on an edge like any other.
"""

import numpy as np

from syntagma.automata.automaton import NO_STATE
from syntagma.core.arrays import Int32Array, Int64Array, StructArray
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.symbols import UNKNOWN_CODE

ROOT = 0
NO_NODE = 0  # Unambiguous, because the root is never a child or a sibling.
NODE_DTYPE = np.dtype(
    [
        ("symbol", np.int32),
        ("parent", np.int32),
        ("first_child", np.int32),
        ("next_sibling", np.int32),  # Siblings are linked in descending order of symbol.
        ("state", np.int32),  # The automaton state that the edge leads to, once assigned.
        ("label", np.int32),
        ("vote_margin", np.int32),  # Votes for `label` minus votes for the runner-up.
        ("edge_visits", np.int32),  # Traversals of the incoming edge.
        ("state_visits", np.int32),  # Arrivals at the state, through any edge.
    ]
)
# The traces `trace_starts[start:stop]`, which share the prefix of length `depth` ending at `node`.
_BUCKET_DTYPE = np.dtype([(name, np.int32) for name in ("node", "start", "stop", "depth")])


def build_prefix_tree(
    codes: Int32Array, starts: Int64Array, end_symbol: int
) -> tuple[StructArray, Int32Array]:
    """Return the nodes, and the node that each element of `codes` leads to.

    Each trace begins at one of `starts` and is terminated by `end_symbol`, the highest code.
    """
    nodes = np.zeros(len(codes) + 1, NODE_DTYPE)
    step_nodes = np.empty(len(codes), np.int32)
    trace_starts = starts.astype(np.int32)
    scratch = np.empty(len(starts), np.int32)
    stack = np.empty(len(starts), _BUCKET_DTYPE)
    bucket_stops, symbols = np.zeros((2, end_symbol + 1), np.int32)
    node_count = _build_nodes(
        codes, trace_starts, scratch, stack, bucket_stops, symbols, nodes, step_nodes
    )
    return nodes[:node_count], step_nodes


@tight_kernel
def _build_nodes(
    codes: Int32Array,
    trace_starts: Int32Array,
    scratch: Int32Array,
    stack: StructArray,
    bucket_stops: Int32Array,
    symbols: Int32Array,
    nodes: StructArray,
    step_nodes: Int32Array,
) -> int:
    """Radix-sort the traces, creating one node per bucket. Return the node count."""
    end_symbol = len(bucket_stops) - 1
    _init_node(nodes[ROOT], UNKNOWN_CODE, ROOT, len(trace_starts))
    _init_bucket(stack[0], ROOT, 0, len(trace_starts), 0)
    node_count, stack_size = 1, 1
    while stack_size:
        stack_size -= 1
        bucket = stack[stack_size]
        parent, depth = bucket["node"], bucket["depth"]
        start, stop = bucket["start"], bucket["stop"]
        symbol_count = _sort_bucket(
            codes, trace_starts, scratch, start, stop, depth, bucket_stops, symbols
        )
        for symbol in symbols[:symbol_count]:
            node, stop = node_count, bucket_stops[symbol]
            bucket_stops[symbol] = 0
            _init_node(nodes[node], symbol, parent, stop - start)
            nodes[node]["next_sibling"] = nodes[parent]["first_child"]
            nodes[parent]["first_child"] = node
            for index in range(start, stop):
                step_nodes[trace_starts[index] + depth] = node
            if symbol != end_symbol:
                _init_bucket(stack[stack_size], node, start, stop, depth + 1)
                stack_size += 1
            node_count += 1
            start = stop
    return node_count


@tight_kernel
def _sort_bucket(
    codes: Int32Array,
    trace_starts: Int32Array,
    scratch: Int32Array,
    start: int,
    stop: int,
    depth: int,
    counters: Int32Array,
    symbols: Int32Array,
) -> int:
    """Counting-sort `trace_starts[start:stop]` by the symbol at `depth`.

    Write the distinct symbols to `symbols` in ascending order, and return their count. `counters`
    must be zero on entry; on return it holds the stop index of each symbol's bucket.
    """
    symbol_count = 0
    for index in range(start, stop):
        scratch[index] = trace_starts[index]
        symbol = codes[trace_starts[index] + depth]
        if counters[symbol] == 0:
            # Insertion sort: a bucket has few distinct symbols, however large the alphabet.
            position = symbol_count
            while position and symbols[position - 1] > symbol:
                symbols[position] = symbols[position - 1]
                position -= 1
            symbols[position] = symbol
            symbol_count += 1
        counters[symbol] += 1
    offset = start
    for symbol in symbols[:symbol_count]:
        counters[symbol], offset = offset, offset + counters[symbol]
    for index in range(start, stop):
        symbol = codes[scratch[index] + depth]
        trace_starts[counters[symbol]] = scratch[index]
        counters[symbol] += 1
    return symbol_count


@tight_kernel
def _init_node(node: np.void, symbol: int, parent: int, visit_count: int) -> None:
    node["symbol"], node["parent"] = symbol, parent
    node["state"], node["label"] = NO_STATE, UNKNOWN_CODE
    node["edge_visits"] = node["state_visits"] = visit_count


@tight_kernel
def _init_bucket(bucket: np.void, node: int, start: int, stop: int, depth: int) -> None:
    bucket["node"], bucket["depth"] = node, depth
    bucket["start"], bucket["stop"] = start, stop
