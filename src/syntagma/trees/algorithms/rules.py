"""Hash-consed tables of rules. A rule is a row of ids: a state, then any number of parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.ragged import compute_offsets, compute_row_ids, gather_rows
from syntagma.core.symbols import UNKNOWN_CODE

_HASH_MULTIPLIER = np.uint64(0x2545F4914F6CDD1D)


class RuleArrays(NamedTuple):
    """Rule `i` is `states[i]` and `parts[offsets[i]:offsets[i + 1]]`."""

    states: Int32Array
    offsets: Int64Array
    parts: Int32Array


@dataclass(frozen=True, eq=False)
class Rules:
    states: Int32Array
    offsets: Int64Array
    parts: Int32Array

    @classmethod
    def from_pairs(cls, states: np.ndarray, parts: np.ndarray) -> Rules:
        """Rules of one part each."""
        return cls(states.astype(np.int32), np.arange(len(states) + 1), parts.astype(np.int32))

    @classmethod
    def concatenate(cls, tables: Sequence[Rules]) -> Rules:
        return cls(
            np.concatenate([table.states for table in tables]),
            compute_offsets(np.concatenate([table.arities for table in tables])),
            np.concatenate([table.parts for table in tables]),
        )

    @property
    def arrays(self) -> RuleArrays:
        return RuleArrays(self.states, self.offsets, self.parts)

    @cached_property
    def arities(self) -> Int64Array:
        return np.diff(self.offsets)

    @cached_property
    def part_rule_ids(self) -> Int64Array:
        """The rule that each part belongs to."""
        return compute_row_ids(self.offsets)

    @cached_property
    def slots(self) -> Int32Array:
        """An open-addressing hash table of rule indices, for `find_slot`."""
        return self._build_hash_table()[0]

    def get_parts(self, rule: int) -> Int32Array:
        return self.parts[self.offsets[rule] : self.offsets[rule + 1]]

    def sum_over_parts(self, values: Float64Array) -> Float64Array:
        return self.sum_by_rule(values[self.parts])

    def sum_by_rule(self, part_values: Float64Array) -> Float64Array:
        sums = np.bincount(self.part_rule_ids, part_values, len(self))
        return sums.astype(np.float64, copy=False)

    def remap_ids(self, states: Int32Array, parts: Int32Array) -> Rules:
        return Rules(states[self.states], self.offsets, parts[self.parts])

    def deduplicate(self) -> tuple[Rules, Int32Array]:
        """Return the distinct rules by first occurrence, and each rule's id among them."""
        _, rule_ids, first_indices = self._build_hash_table()
        part_indices, offsets = gather_rows(self.offsets, first_indices)
        return Rules(self.states[first_indices], offsets, self.parts[part_indices]), rule_ids

    def find(self, queries: Rules) -> Int32Array:
        """Return the index of each of `queries` in this table, or `UNKNOWN_CODE`."""
        indices = np.empty(len(queries), np.int32)
        _find_rules(self.arrays, self.slots, queries.arrays, indices)
        return indices

    def _build_hash_table(self) -> tuple[Int32Array, Int32Array, Int32Array]:
        slots = np.full(1 << (3 * len(self) // 2).bit_length(), UNKNOWN_CODE, np.int32)
        rule_ids, first_indices = np.empty(len(self), np.int32), np.empty(len(self), np.int32)
        distinct_count = _insert_rules(self.arrays, slots, rule_ids, first_indices)
        return slots, rule_ids, first_indices[:distinct_count]

    def __len__(self) -> int:
        return len(self.states)


@tight_kernel
def find_slot(table: RuleArrays, slots: Int32Array, state: int, parts: Int32Array) -> int:
    """Probe linearly for the slot that holds a rule, or the empty slot where it belongs."""
    hash_value = np.uint64(state + 1) * _HASH_MULTIPLIER
    for part in parts:
        hash_value = (
            (hash_value ^ (hash_value >> np.uint64(29))) + np.uint64(part)
        ) * _HASH_MULTIPLIER
    slot = int(np.int64(hash_value >> np.uint64(31))) & (len(slots) - 1)
    while slots[slot] != UNKNOWN_CODE and not _matches_rule(table, slots[slot], state, parts):
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@tight_kernel
def _matches_rule(table: RuleArrays, rule: int, state: int, parts: Int32Array) -> bool:
    start = table.offsets[rule]
    if table.states[rule] != state or table.offsets[rule + 1] - start != len(parts):
        return False
    differences = 0
    for index in range(len(parts)):
        differences |= table.parts[start + index] ^ parts[index]
    return differences == 0


@tight_kernel
def _insert_rules(
    table: RuleArrays, slots: Int32Array, rule_ids: Int32Array, first_indices: Int32Array
) -> int:
    """Insert all rules into `slots`, assign their ids, and return the distinct count."""
    distinct_count = 0
    for rule in range(len(table.states)):
        parts = table.parts[table.offsets[rule] : table.offsets[rule + 1]]
        slot = find_slot(table, slots, table.states[rule], parts)
        if slots[slot] == UNKNOWN_CODE:
            slots[slot], rule_ids[rule], first_indices[distinct_count] = rule, distinct_count, rule
            distinct_count += 1
        else:
            rule_ids[rule] = rule_ids[slots[slot]]
    return distinct_count


@tight_kernel
def _find_rules(
    table: RuleArrays, slots: Int32Array, queries: RuleArrays, indices: Int32Array
) -> None:
    for rule in range(len(indices)):
        state, indices[rule] = queries.states[rule], UNKNOWN_CODE
        if state != UNKNOWN_CODE:
            parts = queries.parts[queries.offsets[rule] : queries.offsets[rule + 1]]
            indices[rule] = slots[find_slot(table, slots, state, parts)]
