"""The inside-outside algorithm over a hypergraph whose items have latent states.

An item is a grammar symbol over a span. An edge derives its parent item from one or two child
items by a rule. A training tree and a pruned parse chart are both such hypergraphs, so the same two
kernels serve EM and parsing.
"""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array, UInt8Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.trees.constituency.state_vectors import add_scaled_row, allocate_rows, dot_rows

# The right child of a unary edge. It has one state, with an inside score of 1.
UNIT_ITEM = 0
# The rule of an edge that passes an item's scores on unchanged, in place of a unary rule.
IDENTITY_RULE = -1
# The columns of `Hypergraph.edges`.
PARENT, LEFT, RIGHT, RULE = range(4)

# The outside pass skips the edges below an item that is this unlikely.
_MIN_ITEM_POSTERIOR = 1e-7


class Hypergraph(NamedTuple):
    """`edges` are in top-down order. `leaves` are the items that have a tag over one word."""

    edges: Int32Array
    item_symbols: Int32Array
    roots: Int32Array
    leaves: Int32Array
    leaf_positions: Int32Array


class RuleWeights(NamedTuple):
    """A rule's expansions lie between two `offsets`, with a weight for each state of the parent."""

    offsets: Int64Array
    child_states: UInt8Array
    values: Float64Array


class Scores(NamedTuple):
    """`outside` is divided by the total score, so `inside * outside` is a state's posterior."""

    inside: Float64Array
    outside: Float64Array
    edge_posteriors: Float64Array

    def compute_posteriors(self, items: Int32Array) -> Float64Array:
        return self.inside.take(items, axis=0) * self.outside.take(items, axis=0)


def run_inside_outside(
    graph: Hypergraph,
    weights: RuleWeights,
    leaf_scores: Float64Array,
    gradients: Float64Array | None = None,
) -> Scores:
    """Score `graph`, and add the log likelihood's derivative by each weight to `gradients`."""
    inside, outside = (allocate_rows(len(graph.item_symbols)) for _ in range(2))
    inside[UNIT_ITEM, 0] = 1
    inside[graph.leaves] = leaf_scores
    _compute_inside(graph.edges, weights, inside)
    totals = inside[graph.roots, 0]
    # A tree whose score underflows or overflows contributes nothing.
    is_valid = (totals > 1e-300) & (totals < 1e300)
    outside[graph.roots[is_valid], 0] = 1 / totals[is_valid]
    if not is_valid.all():
        inside[~np.isfinite(inside)] = 0
    gradients = allocate_rows(0) if gradients is None else gradients
    scores = Scores(inside, outside, np.zeros(len(graph.edges)))
    _compute_outside(graph.edges, weights, scores, gradients)
    return scores


@tight_kernel
def _compute_inside(edges: Int32Array, weights: RuleWeights, inside: Float64Array) -> None:
    offsets, states, values = weights
    for edge in range(len(edges) - 1, -1, -1):
        parent, left, right, rule = edges[edge]
        if rule == IDENTITY_RULE:
            add_scaled_row(inside, parent, inside, left, 1.0)
            continue
        lefts, rights = inside[left], inside[right]
        # Unsigned indices skip Numba's check for negative values.
        for row in range(np.uint64(offsets[rule]), np.uint64(offsets[rule + 1])):
            product = lefts[states[row, 0]] * rights[states[row, 1]]
            add_scaled_row(inside, parent, values, row, product)


@tight_kernel
def _compute_outside(
    edges: Int32Array, weights: RuleWeights, scores: Scores, gradients: Float64Array
) -> None:
    """Propagate the outside scores from the roots down, and fill in each edge's posterior."""
    (offsets, states, values), (inside, outside, posteriors) = weights, scores
    for edge in range(len(edges)):
        parent, left, right, rule = edges[edge]
        if not dot_rows(outside, parent, inside, parent) > _MIN_ITEM_POSTERIOR:
            continue
        if rule == IDENTITY_RULE:
            add_scaled_row(outside, left, outside, parent, 1.0)
            posteriors[edge] = dot_rows(outside, parent, inside, left)
            continue
        lefts, rights, posterior = inside[left], inside[right], 0.0
        left_outside, right_outside = outside[left], outside[right]
        for row in range(np.uint64(offsets[rule]), np.uint64(offsets[rule + 1])):
            left_state, right_state = states[row, 0], states[row, 1]
            left_score, right_score = lefts[left_state], rights[right_state]
            score = dot_rows(outside, parent, values, row)
            left_outside[left_state] += score * right_score
            right_outside[right_state] += score * left_score
            posterior += score * right_score * left_score
            if len(gradients):
                add_scaled_row(gradients, row, outside, parent, left_score * right_score)
        posteriors[edge] = posterior
