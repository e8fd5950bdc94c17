"""Rico's methods 2 and 3: compression with a stochastic k-testable tree model.

A node's k-root is its subtree cut off at depth k. Each node's k-root (its rule) is coded given its
(k-1)-root (its state). Labels and the roots of every depth share one numbering, and the children of
a root are the shallower roots of the node's children. A new rule is coded by expanding each child
of its state by one level, down to the base model: a child count, then a label per child.

Method 2 codes all rules before the nodes. Method 3 (PPM) codes an escape and then the rule, where
the rule first occurs.
"""

from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from syntagma.compression.codecs.trees.tree_codec import PreorderNodes, TreeCodec
from syntagma.compression.container import DamagedBlockError
from syntagma.compression.entropy.arithmetic_coder import code_bit, code_uniform, is_exhausted
from syntagma.compression.entropy.frequency_tables import (
    ESCAPE,
    FrequencyTables,
    add_symbol,
    code_symbol,
    create_tables,
)
from syntagma.compression.entropy.logistic import get_probability, update_estimate
from syntagma.compression.interface import MAX_K
from syntagma.core.arrays import Int32Array, StructArray
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct
from syntagma.core.symbols import Categorical, Vocabulary
from syntagma.trees.algorithms.kroots import iterate_k_root_levels
from syntagma.trees.forest import Forest

_UNARY_CONTEXTS = 8
_CORRUPT = -2

# Expand `state` to `depth` levels at `node`, and store the result in `children[result_index]`.
_TASK = np.dtype([(name, np.int32) for name in ("state", "depth", "node", "result_index")])


class _RootIndex(NamedTuple):
    """Known to the encoder only. The roots of each depth are numbered in order of their states."""

    # Indexed by `[depth - 1, node]`.
    roots: Int32Array
    sizes: Int32Array
    # Indexed by root: a node that has it, its number of rules, and its rank once it is coded.
    example_nodes: Int32Array
    rule_counts: Int32Array
    ranks: Int32Array


class _Grammar(NamedTuple):
    tables: FrequencyTables
    # Each root's label and its offset in `children`. `children[0]` receives the final result.
    labels: Int32Array
    starts: Int32Array
    children: Int32Array
    root_count: Int32Array
    # Adaptive estimates for unary counts, by label and digit. The last row is for rule counts.
    count_estimates: Int32Array
    tasks: StructArray
    has_escapes: bool


def _code_forest(coder: Struct, nodes: PreorderNodes, k: int, *, has_escapes: bool) -> None:
    k = 2 + code_uniform(coder, k - 2, MAX_K - 1)
    if coder.decoding:
        # Placeholders of the right types, so that one compiled kernel serves both directions.
        root_index = _RootIndex(np.zeros((1, 1), np.int32), *np.zeros((4, 1), np.int32))
    else:
        root_index = _index_roots(nodes, k)
    max_roots = len(nodes.labels) * (k - 1) + nodes.label_count
    deep_root_count = max(len(root_index.ranks) - nodes.label_count, 0)
    root_count = nodes.label_count + code_uniform(coder, deep_root_count, max_roots + 1)
    grammar = _Grammar(
        tables=create_tables(root_count + 2, root_count + nodes.label_count),
        labels=np.arange(root_count, dtype=np.int32),
        starts=np.ones(root_count + 1, np.int32),
        children=np.zeros(max_roots + 1, np.int32),
        root_count=np.array([nodes.label_count], np.int32),
        count_estimates=np.zeros((nodes.label_count + 1, _UNARY_CONTEXTS), np.int32),
        tasks=np.zeros(max_roots + 1, _TASK),
        has_escapes=has_escapes,
    )
    _add_labels(grammar)
    if not has_escapes and not _code_rules(coder, grammar, root_index, k):
        raise DamagedBlockError
    if not _code_nodes(coder, grammar, root_index, nodes, k, np.zeros_like(nodes.labels)):
        raise DamagedBlockError


def _index_roots(nodes: PreorderNodes, k: int) -> _RootIndex:
    labels = Categorical(Vocabulary(tuple(range(nodes.label_count))), nodes.labels)
    forest = Forest.from_child_counts(labels, nodes.child_counts)
    roots = [nodes.labels.astype(np.int64)]
    example_nodes = [np.zeros(nodes.label_count, np.int64)]
    states = []
    for _, root_ids in islice(iterate_k_root_levels(forest), 1, k):
        keys = roots[-1] << 32 | root_ids
        _, first_nodes, ranks = np.unique(keys, return_index=True, return_inverse=True)
        states.append(roots[-1][first_nodes])
        roots.append(ranks + sum(map(len, example_nodes)))
        example_nodes.append(first_nodes)
    root_count = sum(map(len, example_nodes))
    rule_counts = np.bincount(np.concatenate(states), minlength=root_count)
    columns = (
        np.stack(roots),
        forest.sizes,
        np.concatenate(example_nodes),
        rule_counts,
        np.full(root_count, ESCAPE),
    )
    return _RootIndex(*(column.astype(np.int32) for column in columns))


@tight_kernel
def _add_labels(grammar: _Grammar) -> None:
    """Add every label to the last two contexts, which predict child labels and root labels."""
    for label in range(grammar.root_count[0]):
        add_symbol(grammar.tables, len(grammar.labels), label)
        add_symbol(grammar.tables, len(grammar.labels) + 1, label)


@tight_kernel
def _code_rules(coder: Struct, grammar: _Grammar, root_index: _RootIndex, k: int) -> bool:
    """Code, for each state of each depth, its number of rules and then the rules."""
    start = 0
    for depth in range(2, k + 1):
        end = grammar.root_count[0]
        for state in range(start, end):
            count = 0 if coder.decoding else root_index.rule_counts[state]
            count = _code_count(coder, grammar.count_estimates[-1], count, len(grammar.labels))
            for _ in range(count):
                node = 0 if coder.decoding else root_index.example_nodes[grammar.root_count[0]]
                rule = _expand_state(coder, grammar, root_index, (state, depth, node), True)
                if rule == _CORRUPT:
                    return False
        start = end
    return True


@tight_kernel
def _code_nodes(
    coder: Struct,
    grammar: _Grammar,
    root_index: _RootIndex,
    nodes: PreorderNodes,
    k: int,
    states: Int32Array,
) -> bool:
    """Code each node's rule in preorder. `states` is a stack for the pending nodes."""
    stack_size = 0
    for node in range(len(nodes.labels)):
        if stack_size:
            stack_size -= 1
            rule, known_depth = states[stack_size], k - 1
        else:
            root_context = len(grammar.labels) + 1
            rule = code_symbol(grammar.tables, coder, root_context, nodes.labels[node], False)
            known_depth = 1
        for depth in range(known_depth + 1, k + 1):
            rule = _expand_state(coder, grammar, root_index, (rule, depth, node), False)
            if rule == _CORRUPT:
                return False
        start, end = grammar.starts[rule], grammar.starts[rule + 1]
        if node + stack_size + end - start >= len(nodes.labels):
            return False
        nodes.labels[node] = grammar.labels[rule]
        nodes.child_counts[node] = end - start
        for index in range(end - 1, start - 1, -1):
            states[stack_size] = grammar.children[index]
            stack_size += 1
    return True


@tight_kernel
def _expand_state(
    coder: Struct,
    grammar: _Grammar,
    root_index: _RootIndex,
    request: tuple[int, int, int],
    is_new: bool,
) -> int:
    """Code the root that is one level deeper than a state, and return it or `_CORRUPT`.

    `request` is (state, depth, node). If `is_new`, the root is known to be new, so no escape is
    coded.
    """
    task, stack_size = grammar.tasks[0], 1
    task.state = request[0]
    task.depth = request[1]
    task.node = request[2]
    task.result_index = 0
    while stack_size:
        stack_size -= 1
        task = grammar.tasks[stack_size]
        actual_root = 0 if coder.decoding else root_index.roots[task.depth - 1, task.node]
        rank, rule = root_index.ranks[actual_root], ESCAPE
        if not is_new:
            rule = code_symbol(grammar.tables, coder, task.state, rank, grammar.has_escapes)
        if rule == ESCAPE:
            rule = grammar.root_count[0]
            may_be_new = is_new or grammar.has_escapes
            if rule == len(grammar.labels) or is_exhausted(coder) or not may_be_new:
                return _CORRUPT
            root_index.ranks[actual_root] = add_symbol(grammar.tables, task.state, rule)
            grammar.children[task.result_index] = rule
            stack_size = _define_rule(coder, grammar, root_index, stack_size)
            if stack_size == _CORRUPT:
                return _CORRUPT
        else:
            grammar.children[task.result_index] = rule
        is_new = False
    return int(grammar.children[0])


@tight_kernel
def _define_rule(coder: Struct, grammar: _Grammar, root_index: _RootIndex, stack_size: int) -> int:
    """Define the new rule of the top task, push a task per child, and return the stack size."""
    task, rule = grammar.tasks[stack_size], grammar.root_count[0]
    state = task.state
    depth = task.depth
    node = task.node
    start = grammar.starts[rule]
    count = grammar.starts[state + 1] - grammar.starts[state]
    capacity = len(grammar.children) - start
    if depth == 2:
        count = 0 if coder.decoding else _count_children(root_index.sizes, node)
        count = _code_count(coder, grammar.count_estimates[state], count, capacity + 1)
    if count > capacity:
        return _CORRUPT
    grammar.labels[rule] = grammar.labels[state]
    grammar.starts[rule + 1] = start + count
    grammar.root_count[0] += 1
    child = node + 1
    for index in range(count):
        if depth == 2:
            label = 0 if coder.decoding else root_index.roots[0, child]
            child_context = len(grammar.labels)
            label = code_symbol(grammar.tables, coder, child_context, label, False)
            grammar.children[start + index] = label
        else:
            task = grammar.tasks[stack_size + count - 1 - index]
            task.state = grammar.children[grammar.starts[state] + index]
            task.depth = depth - 1
            task.node, task.result_index = child, start + index
        child += 0 if coder.decoding else root_index.sizes[child]
    return int(stack_size if depth == 2 else stack_size + count)


@tight_kernel
def _count_children(sizes: Int32Array, node: int) -> int:
    count, child = 0, node + 1
    while child < node + sizes[node]:
        count, child = count + 1, child + sizes[child]
    return count


@tight_kernel
def _code_count(coder: Struct, estimates: Int32Array, count: int, max_count: int) -> int:
    """Code a count of at most `max_count` in unary."""
    for digit in range(max_count):
        context = min(digit, _UNARY_CONTEXTS - 1)
        is_more = code_bit(coder, int(digit < count), get_probability(estimates[context]))
        estimates[context] = update_estimate(estimates[context], is_more)
        if not is_more:
            return digit
    return max_count


TREE_RULES = TreeCodec(partial(_code_forest, has_escapes=False))
TREE_PPM = TreeCodec(partial(_code_forest, has_escapes=True))
