"""CKY inside-outside with a plain binary grammar, which prunes the chart to a small hypergraph.

The chart has two layers for each span. The bottom one holds what tags and binary rules derive. The
top one adds unary rules, and supplies the children of longer spans.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import kernel
from syntagma.core.memory import check_memory
from syntagma.core.ragged import compute_offsets
from syntagma.trees.constituency.binarisation import FIRST_TAG_SYMBOL, ROOT_SYMBOL, BinaryGrammar
from syntagma.trees.constituency.hypergraph import IDENTITY_RULE, UNIT_ITEM, Hypergraph

_BOTTOM, _TOP = 0, 1
_RIGHT_TAG, _LEFT_TAG = 1, 2
_MIN_POSTERIOR = 5e-5


class RuleIndex(NamedTuple):
    """Binary rules grouped by one of their symbols, and then by whether the children are tags.

    Group `4 * symbol + kind` lies between two `offsets`. A tag spans one word, so most splits of a
    span skip the kinds with the bits `_LEFT_TAG` or `_RIGHT_TAG`.
    """

    offsets: Int64Array
    rule_ids: Int32Array
    # Copies in the same order, which save an indirection in the innermost loops.
    rules: NDArray[np.uint32]
    probabilities: Float64Array


class ChartGrammar(NamedTuple):
    rules: Int32Array
    probabilities: Float64Array
    binary_by_left: RuleIndex
    binary_by_parent: RuleIndex
    unary_ids: Int32Array


class PrunedChart(NamedTuple):
    """`item_starts` and `item_ends` give the span of each item of `graph`."""

    graph: Hypergraph
    item_starts: Int64Array
    item_ends: Int64Array


def index_grammar(grammar: BinaryGrammar) -> ChartGrammar:
    is_unary = grammar.rules[:, 2] == 0
    binary_ids = np.flatnonzero(~is_unary).astype(np.int32)

    is_tag = ~np.isin(grammar.rules[binary_ids, 1:], grammar.rules[:, 0])
    kinds = is_tag @ [_LEFT_TAG, _RIGHT_TAG]

    def group_rules(column: int) -> RuleIndex:
        groups = 4 * grammar.rules[binary_ids, column] + kinds
        group_sizes = np.bincount(groups, minlength=4 * grammar.symbol_count)
        rule_ids = binary_ids[np.argsort(groups, kind="stable")]
        columns = grammar.rules[rule_ids].astype(np.uint32), grammar.probabilities[rule_ids]
        return RuleIndex(compute_offsets(group_sizes), rule_ids, *columns)

    unary_ids = np.flatnonzero(is_unary).astype(np.int32)
    indexes = group_rules(1), group_rules(0)
    return ChartGrammar(grammar.rules, grammar.probabilities, *indexes, unary_ids)


def build_pruned_chart(grammar: ChartGrammar, tag_scores: Float64Array) -> PrunedChart | None:
    """Parse a sentence from its words' scores for each tag. Return `None` if it has no parse."""
    (length, tag_count), symbol_count = tag_scores.shape, len(grammar.binary_by_left.offsets) // 4
    shape = 2, length, length + 1, symbol_count
    check_memory(16 * math.prod(shape), f"a chart of {length} words and {symbol_count:,} symbols")
    inside = np.zeros(shape)
    positions = np.arange(length)
    tag_symbols = slice(FIRST_TAG_SYMBOL, FIRST_TAG_SYMBOL + tag_count)
    inside[_BOTTOM, positions, positions + 1, tag_symbols] = tag_scores
    _fill_inside(grammar, inside)
    if not 1e-300 < inside[_TOP, 0, length, ROOT_SYMBOL] < 1e300:
        return None
    cell_edges = _list_likely_edges(grammar, inside, np.zeros(inside.shape))
    # Cell 0 has an empty span and symbol 0, so it becomes the unit item.
    cells, items = np.unique(np.append(cell_edges[:, :3], UNIT_ITEM), return_inverse=True)
    edges = np.column_stack([items[:-1].reshape(-1, 3), cell_edges[:, 3]])
    layers, starts, ends, symbols = np.unravel_index(cells, inside.shape)
    leaves = np.flatnonzero((layers == _BOTTOM) & (ends == starts + 1))
    columns = edges, symbols, edges[:1, 0], leaves, starts[leaves]
    return PrunedChart(Hypergraph(*(column.astype(np.int32) for column in columns)), starts, ends)


@kernel
def _fill_inside(grammar: ChartGrammar, inside: Float64Array) -> None:
    rules, (offsets, _, binary_rules, binary_probabilities) = grammar.rules, grammar.binary_by_left
    length, symbol_count = inside.shape[1], inside.shape[3]
    for end in range(1, length + 1):
        for start in range(end - 1, -1, -1):
            bottom, top = inside[_BOTTOM, start, end], inside[_TOP, start, end]
            for split in range(start + 1, end):
                lefts, rights = inside[_TOP, start, split], inside[_TOP, split, end]
                for left in range(symbol_count):
                    left_score = lefts[left]
                    if left_score == 0:
                        continue
                    # A left tag has no rules of the first two kinds, and a left phrase no others.
                    group = 4 * left + _LEFT_TAG * (
                        offsets[4 * left + _LEFT_TAG] == offsets[4 * left]
                    )
                    stop = offsets[group + 1 + (split == end - 1)]
                    # Unsigned indices skip Numba's check for negative values.
                    for index in range(np.uint64(offsets[group]), np.uint64(stop)):
                        score = left_score * rights[binary_rules[index, 2]]
                        bottom[binary_rules[index, 0]] += binary_probabilities[index] * score
            for symbol in range(symbol_count):
                top[symbol] = bottom[symbol]
            for unary in grammar.unary_ids:
                top[rules[unary, 0]] += grammar.probabilities[unary] * bottom[rules[unary, 1]]


@kernel
def _list_likely_edges(
    grammar: ChartGrammar, inside_chart: Float64Array, outside_chart: Float64Array
) -> Int64Array:
    """Run the outside pass, top-down, along edges with a posterior above `_MIN_POSTERIOR`.

    Return those edges as (parent, left, right, rule), with flat chart indices for the items.
    """
    rules, probabilities = grammar.rules, grammar.probabilities
    offsets, rule_ids, binary_rules, binary_probabilities = grammar.binary_by_parent
    _, length, end_count, symbol_count = inside_chart.shape
    inside, outside = inside_chart.ravel(), outside_chart.ravel()
    layer_size = len(inside) // 2
    root = layer_size + length * symbol_count + ROOT_SYMBOL
    outside[root] = 1 / inside[root]
    edges: list[tuple[Any, ...]] = []
    for end in range(length, 0, -1):
        for start in range(end):
            bottom = (start * end_count + end) * symbol_count
            top = layer_size + bottom
            for rule in grammar.unary_ids:
                parent, child = top + rules[rule, 0], bottom + rules[rule, 1]
                score = outside[parent] * probabilities[rule]
                if score * inside[child] > _MIN_POSTERIOR:
                    outside[child] += score
                    edges.append((parent, child, UNIT_ITEM, np.int64(rule)))
            for symbol in range(symbol_count):
                parent = bottom + symbol
                if outside[top + symbol] * inside[parent] > _MIN_POSTERIOR:
                    outside[parent] += outside[top + symbol]
                    edges.append((top + symbol, parent, UNIT_ITEM, IDENTITY_RULE))
                for split in range(start + 1, end if outside[parent] else 0):
                    lefts = layer_size + (start * end_count + split) * symbol_count
                    rights = layer_size + (split * end_count + end) * symbol_count
                    last_kind = _LEFT_TAG * (split == start + 1) + _RIGHT_TAG * (split == end - 1)
                    stop = offsets[4 * symbol + last_kind + 1]
                    for index in range(np.uint64(offsets[4 * symbol]), np.uint64(stop)):
                        left = np.uint64(lefts + binary_rules[index, 1])
                        right = np.uint64(rights + binary_rules[index, 2])
                        score = outside[parent] * binary_probabilities[index]
                        if score * inside[left] * inside[right] > _MIN_POSTERIOR:
                            outside[left] += score * inside[right]
                            outside[right] += score * inside[left]
                            edges.append(
                                (parent, np.int64(left), np.int64(right), np.int64(rule_ids[index]))
                            )
    table = np.empty((len(edges), 4), np.int64)
    for row, edge in enumerate(edges):
        table[row, 0], table[row, 1], table[row, 2], table[row, 3] = edge
    return table
