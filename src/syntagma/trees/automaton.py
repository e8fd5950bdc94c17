"""Deterministic bottom-up tree automata, with or without probabilities."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.jit.kernels import kernel
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import UNKNOWN_CODE, Vocabulary
from syntagma.trees.algorithms.rules import RuleArrays, Rules, find_slot
from syntagma.trees.forest import Forest
from syntagma.trees.io.readers import TreesLike, as_forest
from syntagma.trees.versions import ReaderVersion, convert_to_version


class Rule(NamedTuple):
    """A transition: a node with `label`, whose children are in states `children`, has `state`."""

    label: str
    children: Sequence[Hashable]
    state: Hashable
    probability: float | None = None


type RuleLike = (
    tuple[str, Sequence[Hashable], Hashable]
    | tuple[str, Sequence[Hashable], Hashable, float | None]
)


class TreeAutomaton:
    """A deterministic bottom-up tree automaton, optionally stochastic.

    Parameters
    ----------
    rules : iterable of tuple
        The transitions, each ``(label, child_states, state)`` or
        ``(label, child_states, state, probability)``. The probabilities of the rules that
        lead to one state must sum to 1.
    final : iterable or mapping
        The accepting states or, for a stochastic automaton, each one's probability at the root.
    """

    # The automaton of a stored model reads documents as that model does.
    reader_version: ReaderVersion = "either"

    def __init__(
        self, rules: Iterable[RuleLike], final: Mapping[Any, float] | Iterable[Hashable]
    ) -> None:
        self.rules = [Rule(*rule) for rule in rules]
        self.is_stochastic = isinstance(final, Mapping)
        self.final = dict(final) if isinstance(final, Mapping) else dict.fromkeys(final, 1.0)
        rule_states = (state for rule in self.rules for state in (*rule.children, rule.state))
        self.states = list(dict.fromkeys([*rule_states, *self.final]))
        state_ids = {state: state_id for state_id, state in enumerate(self.states)}
        self._labels = Vocabulary.from_values(rule.label for rule in self.rules)
        self._targets = np.array(
            [state_ids[rule.state] for rule in self.rules] + [UNKNOWN_CODE], np.int32
        )
        self._table = Rules(
            self._labels.encode(rule.label for rule in self.rules),
            compute_offsets(np.array([len(rule.children) for rule in self.rules], np.int64)),
            np.array(
                [state_ids[child] for rule in self.rules for child in rule.children], np.int32
            ),
        )
        if len(self._table.deduplicate()[0]) < len(self.rules):
            raise InputError("two of the `rules` have the same label and children")
        if self.is_stochastic:
            self._check_probabilities()

    def _check_probabilities(self) -> None:
        probabilities = [*self.final.values(), *(rule.probability for rule in self.rules)]
        if not all(
            probability is not None and 0 <= probability <= 1 for probability in probabilities
        ):
            raise InputError("each rule and final state needs a probability from 0 to 1")
        if not math.isclose(total := sum(self.final.values()), 1, abs_tol=1e-6):
            raise InputError(f"the probabilities of the final states sum to {total:g}, not 1")
        totals = np.bincount(self._targets[:-1], [rule.probability or 0 for rule in self.rules])
        for state, total in zip(self.states, totals.tolist(), strict=False):
            if not math.isclose(total, 1, abs_tol=1e-6):
                message = f"the probabilities of the rules that lead to {quote_value(state)}"
                raise InputError(f"{message} sum to {total:g}, not 1")

    def run(self, trees: TreesLike) -> list[Hashable | None]:
        """Return the state at the root of each tree, or None where no rule applies."""
        forest = convert_to_version(as_forest(trees), self.reader_version)
        states = [*self.states, None]
        return [states[state] for state in self._targets[self._match_rules(forest)[forest.roots]]]

    def accepts(self, trees: TreesLike) -> list[bool]:
        """Test whether each tree is in the automaton's language.

        Parameters
        ----------
        trees : Forest or iterable of trees
            The trees, in any form that `as_forest` accepts.

        Returns
        -------
        list of bool
            True where the root reaches a final state of non-zero probability.
        """
        return [self.final.get(state, 0) > 0 for state in self.run(trees)]

    def score(self, trees: TreesLike) -> Float64Array:
        """Compute the log probability of each tree.

        Parameters
        ----------
        trees : Forest or iterable of trees
            The trees, in any form that `as_forest` accepts.

        Returns
        -------
        ndarray of float
            Natural logarithms; ``-inf`` for a rejected tree.
        """
        if not self.is_stochastic:
            raise InputError("this automaton has no probabilities; use `accepts()`")
        forest = convert_to_version(as_forest(trees), self.reader_version)
        rule_ids = self._match_rules(forest)
        with np.errstate(divide="ignore"):
            rule_log_probs = np.log([rule.probability or 0 for rule in self.rules] + [0])
            final_log_probs = np.log([self.final.get(state, 0) for state in self.states] + [0])
        tree_log_probs = np.add.reduceat(rule_log_probs[rule_ids], forest.roots)
        return np.asarray(tree_log_probs + final_log_probs[self._targets[rule_ids[forest.roots]]])

    def _match_rules(self, forest: Forest) -> Int32Array:
        labels = forest.labels.encode_with(self._labels)
        table = self._table
        return _run_bottom_up(table.arrays, table.slots, self._targets, labels, forest.child_counts)


@kernel
def _run_bottom_up(
    table: RuleArrays,
    slots: Int32Array,
    targets: Int32Array,
    labels: Int32Array,
    child_counts: Int32Array,
) -> Int32Array:
    """Return the rule id of each node. The stack grows downward, to keep children in order."""
    rule_ids, stack, top = np.empty_like(labels), np.empty_like(labels), len(labels)
    for node in range(len(labels) - 1, -1, -1):
        children = stack[top : top + child_counts[node]]
        rule_ids[node] = slots[find_slot(table, slots, labels[node], children)]
        top += child_counts[node] - 1
        stack[top] = targets[rule_ids[node]]
    return rule_ids
