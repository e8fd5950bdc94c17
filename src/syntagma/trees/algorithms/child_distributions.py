"""Base distributions over a node's children, to which unseen rules back off."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.symbols import UNKNOWN_CODE
from syntagma.trees.algorithms.counts import KRootCounts
from syntagma.trees.algorithms.probabilities import LogEstimate, LogProbabilityTable
from syntagma.trees.algorithms.rules import Rules

# Floor on a label's total number of children, so that its Poisson mean is never zero.
_MIN_CHILD_TOTAL = 0.5


@dataclass(frozen=True, eq=False)
class ChildCounts:
    """The distribution of a label's arity, with back-off to a Poisson distribution."""

    label_arity_pairs: Rules
    table: LogProbabilityTable
    label_means: Float64Array
    class_means: Float64Array

    @classmethod
    def fit(cls, counts: KRootCounts, smoothing: str) -> tuple[ChildCounts, LogEstimate]:
        """Return the distribution, and the log probability of each 2-root's arity."""
        labels, rules = counts.levels[:2]
        label_totals = np.bincount(rules.states, counts.node_counts[2] * rules.arities)
        class_totals = np.bincount(labels.states, label_totals)
        label_means = np.maximum(label_totals, _MIN_CHILD_TOTAL) / counts.node_counts[1]
        class_means = np.maximum(class_totals, _MIN_CHILD_TOTAL) / counts.node_counts[0]
        label_arity_pairs, pair_ids = Rules.from_pairs(rules.states, rules.arities).deduplicate()
        backoff = _compute_poisson_log_pmf(
            label_arity_pairs.parts, label_means[label_arity_pairs.states]
        )
        frequencies = np.bincount(pair_ids, counts.node_counts[2])
        table, log_probs = LogProbabilityTable.fit(
            smoothing,
            frequencies,
            label_arity_pairs.states,
            len(labels),
            LogEstimate(backoff, backoff),
        )
        return cls(label_arity_pairs, table, label_means, class_means), log_probs.take(pair_ids)

    def lookup(self, rules: Rules, class_id: int) -> Float64Array:
        labels, arities = rules.states, rules.arities
        means = np.where(
            labels == UNKNOWN_CODE, self.class_means[class_id], self.label_means[labels]
        )
        pair_ids = self.label_arity_pairs.find(Rules.from_pairs(labels, arities))
        return self.table.lookup(pair_ids, labels, _compute_poisson_log_pmf(arities, means))


def _compute_poisson_log_pmf(counts: np.ndarray, means: Float64Array) -> Float64Array:
    distinct = np.flatnonzero(np.bincount(counts))
    log_factorials = np.zeros(counts.max(initial=0) + 1)
    log_factorials[distinct] = [math.lgamma(count + 1) for count in distinct.tolist()]
    return np.asarray(counts * np.log(means) - means - log_factorials[counts])


@dataclass(frozen=True, eq=False)
class ChildLabels:
    """A Markov chain over the labels of a node's children (horizontal Markovisation).

    The first table conditions a label on its parent, and the second also on its left sibling.
    Without tables, each child has the unigram probability of its label.
    """

    tables: Sequence[tuple[Rules, LogProbabilityTable]]

    @classmethod
    def fit(
        cls, rules: Rules, smoothing: str, unigrams: LogEstimate, table_count: int
    ) -> tuple[ChildLabels, LogEstimate]:
        """Count each distinct rule once, as in Kneser-Ney: the tables serve unseen rules."""
        log_probs, tables = unigrams.take(rules.parts), []
        contexts, label_count = rules.states[rules.part_rule_ids], len(unigrams.probabilities)
        context_count = label_count
        for _ in range(table_count):
            pairs, pair_ids = Rules.from_pairs(contexts, rules.parts).deduplicate()
            occurrence = np.empty(len(pairs), np.int64)
            occurrence[pair_ids] = np.arange(len(pair_ids))
            frequencies, backoff = np.bincount(pair_ids), log_probs.take(occurrence)
            table, log_probs = LogProbabilityTable.fit(
                smoothing, frequencies, pairs.states, context_count, backoff
            )
            tables.append((pairs, table))
            log_probs = log_probs.take(pair_ids)
            contexts = _compute_sibling_contexts(rules, pair_ids, len(pairs))
            context_count = len(pairs) + label_count
        return cls(tables), LogEstimate(*map(rules.sum_by_rule, log_probs))

    def lookup(self, rules: Rules, part_log_probs: Float64Array) -> Float64Array:
        contexts = rules.states[rules.part_rule_ids]
        for pairs, table in self.tables:
            pair_ids = pairs.find(Rules.from_pairs(contexts, rules.parts))
            part_log_probs = table.lookup(pair_ids, contexts, part_log_probs)
            contexts = _compute_sibling_contexts(rules, pair_ids, len(pairs))
        return rules.sum_by_rule(part_log_probs)


def _compute_sibling_contexts(rules: Rules, pairs: Int32Array, pair_count: int) -> Int32Array:
    """Return each child's context: its left sibling's pair id, or `pair_count` + its parent."""
    contexts, has_parts = np.roll(pairs, 1), rules.arities > 0
    parents = rules.states[has_parts]
    first_children: Int64Array = rules.offsets[:-1][has_parts]
    contexts[first_children] = np.where(parents == UNKNOWN_CODE, UNKNOWN_CODE, parents + pair_count)
    return contexts
