"""The observation tree of L# (Vaandrager, Garhewal, Rot and Wißmann 2022), with majority votes.

Two nodes are apart if some suffix, their witness, has different outputs after them. Apart nodes
are different states of the system.
"""

from collections import Counter

import numpy as np

from syntagma.automata.algorithms.prefix_tree import NO_NODE, ROOT
from syntagma.core.arrays import BoolArray, Int32Array, StructArray
from syntagma.core.jit.kernels import tight_kernel

# A node's confidence is the votes for its output, less this many for each other vote.
DISSENT_WEIGHT = 3
_FIELDS = ("symbol", "parent", "first_child", "next_sibling", "output", "confidence")
_NODE_DTYPE = np.dtype([(name, np.int32) for name in _FIELDS])


class ObservationTree:
    """A prefix tree of all observed traces. A node has a higher index than its parent."""

    def __init__(self) -> None:
        self.size = 1
        # The votes of the nodes at which the system has given several outputs.
        self.disputes: dict[int, Counter[int]] = {}
        self._children: dict[tuple[int, int], int] = {}
        self._allocate(np.zeros(1024, _NODE_DTYPE))

    def _allocate(self, storage: StructArray) -> None:
        self._storage = storage
        self.symbols, self.parents = storage["symbol"], storage["parent"]
        self.outputs, self.confidences = storage["output"], storage["confidence"]
        self._first_children = storage["first_child"]
        self.queue = np.empty((len(storage), 2), np.int32)  # Scratch space for the kernels.

    @property
    def nodes(self) -> StructArray:
        return self._storage[: self.size]

    def get_child(self, node: int, symbol: int) -> int:
        return self._children.get((node, symbol), NO_NODE)

    def get_word(self, node: int, ancestor: int = ROOT) -> list[int]:
        """Return the inputs that lead from `ancestor` to `node`."""
        return [self.symbols.item(step) for step in self.get_path(node, ancestor)]

    def get_path(self, node: int, ancestor: int = ROOT) -> list[int]:
        """Return the nodes after `ancestor`, up to `node`."""
        path = []
        while node != ancestor:
            path.append(node)
            node = self.parents.item(node)
        return path[::-1]

    def add_vote(self, parent: int, symbol: int, output: int) -> int:
        """Record that `symbol` gave `output` at `parent`, and return the child."""
        node = self.get_child(parent, symbol)
        if node == NO_NODE:
            return self._add_node(parent, symbol, output)
        if node not in self.disputes:
            if output == self.outputs[node]:
                self.confidences[node] += 1
                return node
            self.disputes[node] = Counter({self.outputs.item(node): self.confidences.item(node)})
        votes = self.disputes[node]
        votes[output] += 1
        if votes[output] > votes[self.outputs.item(node)]:
            self.outputs[node] = output
        majority = max(votes.values())
        self.confidences[node] = majority - DISSENT_WEIGHT * (votes.total() - majority)
        return node

    def break_tie(self, node: int, output: int) -> None:
        """Give `node` the `output` if no other output has more votes."""
        if (votes := self.disputes.get(node)) and votes[output] == max(votes.values()):
            self.outputs[node] = output

    def find_witness(self, first: int, second: int, min_confidence: int = 0) -> tuple[int, int]:
        """Return the ends of a shortest witness after each node, or `NO_NODE` twice.

        A witness whose ends have `min_confidence` is preferred to a shorter one.
        """
        return _find_witness(self.nodes, self.queue, first, second, min_confidence)

    def _add_node(self, parent: int, symbol: int, output: int) -> int:
        node = self.size
        if node == len(self._storage):
            self._allocate(np.concatenate([self._storage, np.zeros_like(self._storage)]))
        self._storage[node] = symbol, parent, NO_NODE, self._first_children[parent], output, 1
        self._first_children[parent] = self._children[parent, symbol] = node
        self.size += 1
        return node


@tight_kernel
def find_child(nodes: StructArray, node: int | np.int64, symbol: int) -> int:
    child: int = nodes[node]["first_child"]
    while child != NO_NODE and nodes[child]["symbol"] != symbol:
        child = nodes[child]["next_sibling"]
    return child


@tight_kernel
def _find_witness(
    nodes: StructArray,
    queue: Int32Array,
    first: int | np.int64,
    second: int | np.int64,
    min_confidence: int,
) -> tuple[int, int]:
    queue[0, 0], queue[0, 1] = first, second
    head, tail, shortest = 0, 1, (NO_NODE, NO_NODE)
    while head < tail:
        child = nodes[queue[head, 0]]["first_child"]
        while child != NO_NODE:
            match = find_child(nodes, np.int64(queue[head, 1]), nodes[child]["symbol"])
            if match != NO_NODE:
                if nodes[child]["output"] != nodes[match]["output"]:
                    confidence = min(nodes[child]["confidence"], nodes[match]["confidence"])
                    if confidence >= min_confidence or not min_confidence:
                        return child, match
                    if shortest[0] == NO_NODE:
                        shortest = child, match
                queue[tail, 0], queue[tail, 1] = child, match
                tail += 1
            child = nodes[child]["next_sibling"]
        head += 1
    return shortest


@tight_kernel
def update_candidates(
    nodes: StructArray, queue: Int32Array, basis: Int32Array, is_candidate: BoolArray
) -> int:
    """Clear `is_candidate[state, symbol, target]` where that child is apart from the target.

    Return the oldest child of the `basis` that is apart from all of it, or `NO_NODE`.
    """
    isolated = NO_NODE
    for state, node in enumerate(basis):
        child = nodes[node]["first_child"]
        while child != NO_NODE:
            row, is_isolated = is_candidate[state, nodes[child]["symbol"]], True
            for target, other in enumerate(basis):
                if row[target] and other != child:
                    witness = _find_witness(nodes, queue, np.int64(child), np.int64(other), 0)
                    row[target] = witness[0] == NO_NODE
                is_isolated &= not row[target]
            if is_isolated and (isolated == NO_NODE or child < isolated):
                isolated = child
            child = nodes[child]["next_sibling"]
    return isolated
