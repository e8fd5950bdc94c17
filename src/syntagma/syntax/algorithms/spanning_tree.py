"""The maximum spanning arborescence of a sparse graph (Chu and Liu 1965, Edmonds 1967)."""

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.jit.kernels import kernel
from syntagma.syntax.algorithms.token_features import NONE

# A node is a word or a contracted cycle. Its fields are its best incoming arc, that arc's dependent
# and weight, the cycle that contains it, and the last path that visited it.
_ARC, _DEPENDENT, _WEIGHT, _CYCLE, _VISITOR = range(5)


@kernel
def find_best_arcs(
    sentence_offsets: Int64Array, arc_offsets: Int64Array, heads: Int32Array, scores: Int32Array
) -> Int64Array:
    """Return the index of each word's arc in the top-scoring tree of its sentence.

    Word `i` has the candidate arcs from `arc_offsets[i]` to `arc_offsets[i + 1]`, and the head
    `NONE` is the root. The arcs of each sentence must include a tree.
    """
    selected = np.empty(len(arc_offsets) - 1, np.int64)
    weights = scores.astype(np.int64)
    for sentence in range(len(sentence_offsets) - 1):
        start, end = sentence_offsets[sentence], sentence_offsets[sentence + 1]
        offsets = arc_offsets[start : end + 1]
        nodes = _contract_cycles(offsets, heads, weights, start)
        # A cycle's incoming arc replaces those of the nodes between it and the arc's dependent.
        for node in range(len(nodes) - 1, -1, -1):
            arc, member = nodes[node, _ARC], nodes[node, _DEPENDENT]
            if arc != NONE:
                selected[start + member] = arc
                while member != node:
                    nodes[member, _ARC], member = NONE, nodes[member, _CYCLE]
    return selected


@kernel
def _contract_cycles(
    offsets: Int64Array, heads: Int32Array, weights: Int64Array, start: int
) -> Int64Array:
    """Contract cycles of best incoming arcs until there are none, and return all the nodes."""
    word_count = len(offsets) - 1
    nodes, outermost = np.full((2 * word_count, 5), NONE, np.int64), np.arange(word_count)
    first_new, node_count, path = 0, word_count, 0
    while first_new < node_count:
        for word in range(word_count):
            node = outermost[word]
            for arc in range(offsets[word], offsets[word + 1] if node >= first_new else 0):
                is_better = nodes[node, _ARC] == NONE or weights[arc] > nodes[node, _WEIGHT]
                if is_better and (heads[arc] == NONE or outermost[heads[arc] - start] != node):
                    nodes[node, _ARC], nodes[node, _DEPENDENT] = arc, word
                    nodes[node, _WEIGHT] = weights[arc]
        # Any new cycle passes through a new node.
        new_nodes, first_new, first_path = range(first_new, node_count), node_count, path
        for node in new_nodes:
            member = node
            while member != NONE and nodes[member, _VISITOR] < first_path:
                nodes[member, _VISITOR], head = path, heads[nodes[member, _ARC]]
                member = NONE if head == NONE else outermost[head - start]
            if member != NONE and nodes[member, _VISITOR] == path:
                while nodes[member, _CYCLE] == NONE:
                    nodes[member, _CYCLE] = node_count
                    member = outermost[heads[nodes[member, _ARC]] - start]
                node_count += 1
            path += 1
        for word in range(word_count):
            node = outermost[word]
            if nodes[node, _CYCLE] != NONE:
                outermost[word] = nodes[node, _CYCLE]
                for arc in range(offsets[word], offsets[word + 1]):
                    weights[arc] -= nodes[node, _WEIGHT]
    return nodes[:node_count]
