"""Ancestral sampling of trees from the unsmoothed rules of a k-testable model."""

import numpy as np

from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.core.errors import InputError
from syntagma.core.jit.kernels import kernel
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import Categorical
from syntagma.trees.algorithms.counts import KRootCounts
from syntagma.trees.algorithms.rules import RuleArrays
from syntagma.trees.forest import Forest

MAX_NODES = 50_000_000


def sample_forest(
    counts: KRootCounts, k: int, class_id: int, count: int, rng: np.random.Generator
) -> Forest:
    """Sample `count` trees of one class from the rules of order `k`."""
    rules = counts.levels[k - 1]
    root_counts = counts.root_counts[k - 1] * (counts.truncate_ids(k - 1, 0) == class_id)
    root_states = rng.choice(len(root_counts), count, p=root_counts / root_counts.sum())
    rules_by_state = np.argsort(rules.states, kind="stable")
    cumulative_counts = counts.node_counts[k][rules_by_state].cumsum()
    state_offsets = compute_offsets(counts.node_counts[k - 1])
    uniforms = rng.random(1024)
    while not len(
        rule_ids := _expand_states(
            rules.arrays, rules_by_state, cumulative_counts, state_offsets, root_states, uniforms
        )
    ):
        if len(uniforms) >= MAX_NODES:
            raise InputError(f"the samples grew past the limit of {MAX_NODES:,} nodes")
        extra_count = min(3 * len(uniforms), MAX_NODES - len(uniforms))
        uniforms = np.append(uniforms, rng.random(extra_count))
    labels = Categorical(counts.vocabulary, counts.get_label_codes(k)).select(rule_ids)
    return Forest.from_child_counts(labels, rules.arities[rule_ids].astype(np.int32))


@kernel
def _expand_states(
    rules: RuleArrays,
    rules_by_state: Int64Array,
    cumulative_counts: Int64Array,
    state_offsets: Int64Array,
    root_states: Int64Array,
    uniforms: Float64Array,
) -> Int64Array:
    """Return the rule of each node in preorder, or an empty array if `uniforms` runs out."""
    rule_ids, stack = np.empty(len(uniforms), np.int64), np.empty(len(uniforms), np.int64)
    node_count = 0
    for root_state in root_states:
        stack[0], stack_size = root_state, 1
        while stack_size:
            if node_count == len(uniforms):
                return rule_ids[:0]
            state, stack_size = stack[stack_size - 1], stack_size - 1
            # Inverse transform sampling, within the state's range of `cumulative_counts`.
            state_total = state_offsets[state + 1] - state_offsets[state]
            point = state_offsets[state] + int(uniforms[node_count] * state_total)
            position = np.searchsorted(cumulative_counts, point, side="right")
            rule = rules_by_state[min(position, len(cumulative_counts) - 1)]
            rule_ids[node_count], node_count = rule, node_count + 1
            for part in range(rules.offsets[rule + 1] - 1, rules.offsets[rule] - 1, -1):
                if node_count + stack_size >= len(uniforms):
                    return rule_ids[:0]
                stack[stack_size], stack_size = rules.parts[part], stack_size + 1
    return rule_ids[:node_count]
