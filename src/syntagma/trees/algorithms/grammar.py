"""Smoothed probabilities of a stochastic k-testable tree grammar, and scoring.

Order j gives the probability of a j-root given its (j-1)-root. It backs off to the product of the
children's probabilities of order j-1. Order 2 backs off to the base model, which generates an
arity and then the children's labels. The root of a tree has separate tables.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Literal, NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.preorder import NO_PARENT
from syntagma.core.ragged import compute_row_ids
from syntagma.core.symbols import UNKNOWN_CODE
from syntagma.ngrams.algorithms.class_conditional import RecordScores
from syntagma.trees.algorithms import kroots
from syntagma.trees.algorithms.child_distributions import ChildCounts, ChildLabels
from syntagma.trees.algorithms.counts import KRootCounts
from syntagma.trees.algorithms.probabilities import LogEstimate, LogProbabilityTable
from syntagma.trees.algorithms.rules import Rules
from syntagma.trees.forest import Forest

Smoothing = Literal["siblings", "interpolation", "prior", "ppm", "unsmoothed"]


class Query(NamedTuple):
    """Trees to score, with their distinct j-roots and each node's id among those."""

    forest: Forest
    labels: Int32Array
    levels: Sequence[tuple[Rules, Int32Array]]

    @classmethod
    def from_forest(cls, forest: Forest, counts: KRootCounts, k: int) -> Query:
        levels = list(islice(kroots.iterate_k_root_levels(forest), max(k, 2)))
        return cls(forest, counts.vocabulary.encode(forest.vocabulary), levels)


class _Level(NamedTuple):
    """For each j-root of a query: its id in the model, and its log probability."""

    rule_ids: Int32Array
    log_probs: Float64Array


class Factors(NamedTuple):
    """The log probability of each node's rule, and of each tree's state, level by level."""

    node_log_probs: Float64Array
    root_log_probs: Sequence[Float64Array]
    levels: Sequence[_Level]


@dataclass(frozen=True, eq=False)
class Grammar:
    counts: KRootCounts
    k: int
    child_counts: ChildCounts
    child_labels: ChildLabels
    node_tables: Sequence[LogProbabilityTable]
    root_tables: Sequence[LogProbabilityTable]

    @classmethod
    def fit(cls, counts: KRootCounts, k: int, method: Smoothing) -> Grammar:
        smoothing, sibling_tables = ("interpolation", 2) if method == "siblings" else (method, 0)
        node_tables, root_tables = [], []

        def fit_order(j: int, backoff: LogEstimate) -> LogEstimate:
            states, state_count = counts.levels[j - 1].states, len(counts.node_counts[j - 1])
            # "prior" backs off directly to the base model, skipping the intermediate orders.
            is_used = method != "prior" or j in (1, k)
            table, log_probs = LogProbabilityTable.fit(
                smoothing, counts.node_counts[j] * is_used, states, state_count, backoff
            )
            node_tables.append(table)
            if j < k:
                root_table, _ = LogProbabilityTable.fit(
                    smoothing, counts.root_counts[j], states, state_count, log_probs
                )
                root_tables.append(root_table)
            return log_probs

        uniform = np.full(len(counts.levels[0]), _compute_uniform_log_prob(counts))
        log_probs = fit_order(1, LogEstimate(uniform, uniform))
        child_counts, arity_log_probs = ChildCounts.fit(counts, smoothing)
        child_labels, log_probs = ChildLabels.fit(
            counts.levels[1], smoothing, log_probs, sibling_tables
        )
        for j, rules in enumerate(counts.levels[1:k], 2):
            backoff = (
                map(np.add, log_probs, arity_log_probs)
                if j == 2
                else map(rules.sum_over_parts, log_probs)
            )
            log_probs = fit_order(j, LogEstimate(*backoff))
        return cls(counts, k, child_counts, child_labels, node_tables, root_tables)

    def score(self, query: Query, class_id: int, *, locate_outliers: bool = False) -> RecordScores:
        """Score under one class. With `locate_outliers`, find each tree's least likely node."""
        roots = query.forest.roots
        factors = self.compute_factors(query, class_id)
        least_likely = _find_least_likely(query, factors) if locate_outliers else roots.copy()
        scores = np.add.reduceat(factors.node_log_probs, roots) + sum(factors.root_log_probs)
        return RecordScores(scores, least_likely)

    def compute_factors(self, query: Query, class_id: int) -> Factors:
        states, parts = np.array([class_id], np.int32), query.labels
        root_log_probs, levels = [], list[_Level]()
        for j, (query_rules, node_rule_ids) in enumerate(query.levels[: self.k], 1):
            model_rules = query_rules.remap_ids(states, parts)
            backoff: Float64Array | float = _compute_uniform_log_prob(self.counts)
            if j == 2:
                backoff = self.child_labels.lookup(
                    model_rules, levels[0].log_probs[query_rules.parts]
                )
                backoff += self.child_counts.lookup(model_rules, class_id)
            elif j > 2:
                backoff = query_rules.sum_over_parts(levels[-1].log_probs)
            states = parts = rule_ids = self.counts.levels[j - 1].find(model_rules)
            log_probs = self.node_tables[j - 1].lookup(rule_ids, model_rules.states, backoff)
            levels.append(_Level(rule_ids, log_probs))
            if j < self.k:
                root_rule_ids = node_rule_ids[query.forest.roots]
                table = self.root_tables[j - 1]
                root_log_probs.append(
                    table.lookup(
                        rule_ids[root_rule_ids],
                        model_rules.states[root_rule_ids],
                        log_probs[root_rule_ids],
                    )
                )
        if self.k == 1:
            query_rules, node_rule_ids = query.levels[1]
            arity_log_probs = self.child_counts.lookup(
                query_rules.remap_ids(rule_ids, rule_ids), class_id
            )
            log_probs = log_probs[query_rules.states] + arity_log_probs
        return Factors(log_probs[node_rule_ids], root_log_probs, levels)


def _compute_uniform_log_prob(counts: KRootCounts) -> float:
    """Return the uniform log probability of a label. All unknown labels count as one."""
    return -math.log(len(counts.vocabulary) + 1)


def _find_least_likely(query: Query, factors: Factors) -> Int64Array:
    """Return the node responsible for each tree's lowest rule or root factor."""
    forest, attributed = query.forest, list(_attribute_surprisal(query, factors.levels))
    minima = _argmin_by_group(factors.node_log_probs, compute_row_ids(forest.offsets))[1]
    candidates = [
        *(level_nodes[forest.roots] for level_nodes in attributed[:-1]),
        attributed[-1][minima],
    ]
    lowest = np.argmin([*factors.root_log_probs, factors.node_log_probs[minima]], axis=0)
    return np.asarray(np.array(candidates)[lowest, np.arange(len(forest))])


def _attribute_surprisal(query: Query, levels: Sequence[_Level]) -> Iterator[Int64Array]:
    """For j from 1, yield the node to which each j-root's surprisal is attributed.

    A rule spans several levels, so attribution descends to a child whose own (j-1)-root is unseen
    or accounts for most of the surprisal.
    """
    parents = query.forest.parents
    node_levels = [
        _Level(level.rule_ids[node_rule_ids], level.log_probs[node_rule_ids])
        for level, (_, node_rule_ids) in zip(levels, query.levels, strict=False)
    ]
    attributed = nodes = np.arange(len(parents))
    yield attributed
    has_known_parent = (parents != NO_PARENT) & (node_levels[0].rule_ids[parents] != UNKNOWN_CODE)
    for j, (child_level, parent_level) in enumerate(pairwise(node_levels), 2):
        # A label's own probability ignores its parent, so it overstates the surprisal.
        threshold = parent_level.log_probs[parents] * (1 if j == 2 else 0.5)
        is_low_probability = child_level.log_probs <= threshold
        candidates = np.flatnonzero(
            has_known_parent & (is_low_probability | (child_level.rule_ids == UNKNOWN_CODE))
        )
        candidate_parents, minima = _argmin_by_group(
            child_level.log_probs[candidates], parents[candidates]
        )
        attributed, previous = nodes.copy(), attributed
        attributed[candidate_parents] = previous[candidates[minima]]
        yield attributed


def _argmin_by_group(values: Float64Array, groups: np.ndarray) -> tuple[Int64Array, Int64Array]:
    """Return each distinct group, and the index of its first minimum."""
    group_minima = np.full(groups.max(initial=0) + 1, np.inf)
    np.minimum.at(group_minima, groups, values)
    positions = np.flatnonzero(values == group_minima[groups])
    distinct, first_indices = np.unique(groups[positions], return_index=True)
    return distinct, positions[first_indices]
