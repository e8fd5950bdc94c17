"""Enumeration of the situations (models) that satisfy a world's rules.

The search is breadth-first over the events, and prunes partial assignments with three-valued logic.
Beyond a size limit it keeps a priority sample (Duffield, Lund and Thorup 2007).
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import compress
from operator import and_
from typing import Any, NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Float64Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.progress import Progress
from syntagma.core.rng import create_rng
from syntagma.worlds.events import Events
from syntagma.worlds.formulas import AND, EVENT, NOT, OR, Formula, build_formula

_UNKNOWN = 0.5
_MIN_SEARCH_WIDTH = 50_000


class Rule(NamedTuple):
    """A hard constraint or, with `factor`, a weight on the situations where `formula` holds."""

    text: str
    formula: Formula
    factor: float | None = None


@dataclass(frozen=True, eq=False)
class Situations:
    """The distinct situations. `holds` has shape (events, situations)."""

    events: Events
    holds: BoolArray
    probabilities: Float64Array
    sampled: bool = False

    @classmethod
    def from_observations(
        cls, events: Events, rows: BoolArray, frequencies: Float64Array | None = None
    ) -> Situations:
        distinct, inverse = np.unique(rows, axis=0, return_inverse=True)
        counts = np.bincount(inverse, frequencies)
        return cls(events, np.ascontiguousarray(distinct.T), counts / counts.sum())

    def __len__(self) -> int:
        return len(self.probabilities)

    def evaluate(self, formula: Formula) -> BoolArray:
        value = formula.evaluate(lambda event: self.holds[self.events.index[event]])
        return np.broadcast_to(value, len(self)).astype(bool)

    def compute_mask(self, facts: Iterable[Formula]) -> int:
        """Return the set of situations in which all `facts` hold, as a bit mask."""
        return reduce(and_, map(self._compute_fact_mask, facts), (1 << len(self)) - 1)

    def _compute_fact_mask(self, fact: Formula) -> int:
        if fact not in self._mask_cache:
            packed = np.packbits(self.evaluate(fact), bitorder="little")
            self._mask_cache[fact] = int.from_bytes(packed.tobytes(), "little")
        return self._mask_cache[fact]

    @cached_property
    def _mask_cache(self) -> dict[Formula, int]:
        return {}


def enumerate_situations(
    events: Events, rules: Sequence[Rule], max_count: int, seed: int
) -> Situations:
    """Return all situations that satisfy `rules`, or a weighted sample of `max_count`."""
    assignments = _search_assignments(events, rules, max_count, seed)
    if not len(assignments.weights):
        rule = find_conflicting_rule(events, rules)
        message = f"the rule {quote_value(rule)} and those before it allow no situation"
        raise InputError(message + " that sampling could find" * assignments.sampled)
    assignments = assignments.subsample(max_count, create_rng(seed))
    holds = np.array([assignments.get_event_values(event) for event in range(len(events))], bool)
    probabilities = assignments.weights / assignments.weights.sum()
    return Situations(events, holds, probabilities, assignments.sampled)


def find_conflicting_rule(events: Events, rules: Sequence[Rule]) -> str | None:
    """Return the first rule after which no situation remains, by binary search."""
    first = bisect_left(
        range(len(rules)),
        True,
        key=lambda index: not len(_search_assignments(events, rules[: index + 1], 1, 0).weights),
    )
    return rules[first].text if first < len(rules) else None


class _PartialAssignments(NamedTuple):
    """Weighted partial assignments, one per column. Each row of `packed` holds 64 events."""

    packed: np.ndarray
    weights: Float64Array
    sampled: bool

    def get_event_values(self, event: int) -> BoolArray:
        shifted = self.packed[event // 64] >> np.uint64(event % 64)
        return np.asarray(shifted & np.uint64(1), bool)

    def branch(self, event: int) -> _PartialAssignments:
        """Duplicate every assignment, with `event` false in one copy and true in the other."""
        packed = np.hstack([self.packed, self.packed])
        packed[event // 64, len(self.weights) :] |= np.uint64(1 << event % 64)
        return _PartialAssignments(packed, np.tile(self.weights, 2), self.sampled)

    def reweight(self, factors: Any) -> _PartialAssignments:
        """Multiply the weights by `factors`, and drop the assignments of weight 0."""
        weights = self.weights * factors
        retained = np.flatnonzero(weights)
        weights = weights[retained] / weights.max(initial=0)
        return _PartialAssignments(self.packed.take(retained, axis=1), weights, self.sampled)

    def subsample(self, max_count: int, rng: np.random.Generator) -> _PartialAssignments:
        """Apply priority sampling, which preserves each assignment's expected weight."""
        if len(self.weights) <= max_count:
            return self
        priorities = self.weights / (1 - rng.random(len(self.weights)))
        threshold = np.partition(priorities, -max_count - 1)[-max_count - 1]
        retained = np.flatnonzero(priorities > threshold)
        weights = self.weights[retained].clip(threshold) / threshold
        return _PartialAssignments(self.packed.take(retained, axis=1), weights, sampled=True)


def _search_assignments(
    events: Events, rules: Sequence[Rule], max_count: int, seed: int
) -> _PartialAssignments:
    """Assign one event at a time, dropping an assignment as soon as it violates a rule."""
    rules_by_event: dict[Formula, list[Rule]] = {}
    for rule in rules:
        for event in dict.fromkeys(rule.formula.iterate_events()):
            rules_by_event.setdefault(event, []).append(rule)
    empty_assignment = np.zeros((len(events) // 64 + 1, 1), np.uint64)
    assignments = _PartialAssignments(empty_assignment, np.ones(1), sampled=False)
    assigned: set[Formula] = set()
    rng = create_rng(seed)

    def get_event_value(event: Formula) -> Any:
        return assignments.get_event_values(events.index[event]) if event in assigned else _UNKNOWN

    def compute_factors(rule: Rule) -> Any:
        if rule.factor is None:
            return rule.formula.evaluate(get_event_value, _round_to_three_values) > 0
        # A weight applies once, when the last of its events has been assigned.
        if not assigned.issuperset(rule.formula.iterate_events()):
            return 1
        return np.where(rule.formula.evaluate(get_event_value), rule.factor, 1)

    for rule in rules:
        if not any(rule.formula.iterate_events()):
            assignments = assignments.reweight(compute_factors(rule))
    with Progress("Finding situations", len(events)) as progress:
        # The events of one rule are assigned consecutively, so that the rule prunes early.
        for event in dict.fromkeys([*rules_by_event, *events.index]):
            assignments = assignments.subsample(max(2 * max_count, _MIN_SEARCH_WIDTH), rng)
            assignments = assignments.branch(events.index[event])
            assigned.add(event)
            rule_factors = map(compute_factors, rules_by_event.get(event, ()))
            assignments = assignments.reweight(reduce(np.multiply, rule_factors, 1.0))
            progress.advance()
    return assignments


def _round_to_three_values(values: Any) -> Any:
    """Round to false, true or unknown, so that a long product never underflows to a certainty."""
    return (np.floor(values) + np.ceil(values)) / 2


def derive_situations(
    events: Events, rules: Sequence[Rule], meanings: Sequence[Formula]
) -> Situations:
    """Return each meaning's minimal situation, by forward chaining over rules `a -> b`."""
    rows = np.zeros((len(meanings), len(events)), bool)
    for row, meaning in zip(rows, meanings, strict=True):
        asserted = [fact for fact in meaning.get_conjuncts() if fact.operator == EVENT]
        row[[events.index[event] for event in asserted]] = True
    # `rows.T` is a view, so `situations` sees every update of `rows`.
    situations = Situations(events, rows.T, np.ones(len(rows)))
    count = -1
    while rows.sum() > count:
        count = int(rows.sum())
        for rule in rules:
            is_violated = ~situations.evaluate(rule.formula)
            for event in _get_consequents(rule):
                rows[is_violated, events.index[event]] = True
    return apply_rule_weights(Situations.from_observations(events, np.unique(rows, axis=0)), rules)


def _get_consequents(rule: Rule) -> tuple[Formula, ...]:
    """Return the events that a hard rule `a -> b & c` asserts when it is violated."""
    if rule.factor is not None or rule.formula.operator != OR:
        return ()
    positive_parts = [part for part in rule.formula.parts if part.operator != NOT]
    facts = build_formula(OR, positive_parts).get_conjuncts()
    return facts if all(fact.operator == EVENT for fact in facts) else ()


def apply_rule_weights(situations: Situations, rules: Sequence[Rule]) -> Situations:
    """Apply the weighted rules to `situations`, and check that the hard rules hold."""
    weights = situations.probabilities
    for rule in rules:
        holds = situations.evaluate(rule.formula)
        if rule.factor is not None:
            weights = weights * np.where(holds, rule.factor, 1)
        elif not holds.all():
            event_values = situations.holds[:, holds.argmin()]
            situation = build_formula(AND, compress(situations.events.index, event_values))
            raise InputError(
                f"the situation {quote_value(situation, 200)} "
                f"breaks the rule {quote_value(rule.text)}"
            )
    return Situations(situations.events, situations.holds, weights / weights.sum())
