"""The sufficient statistics of a k-testable model: the frequencies of its k-roots."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import map_blocks
from syntagma.core.progress import Progress
from syntagma.core.ragged import compute_offsets, partition_by_size
from syntagma.core.symbols import Categorical, Vocabulary
from syntagma.ngrams.algorithms.class_conditional import Classes
from syntagma.trees.algorithms import kroots
from syntagma.trees.algorithms.rules import Rules
from syntagma.trees.forest import Forest

_SHARD_NODES = 1 << 20


@dataclass(frozen=True, eq=False)
class KRootCounts:
    """How often each j-root occurs, at any node and at the root of a tree.

    `levels[j - 1]` holds the distinct j-roots. `rule_counts` and `root_rule_counts` cover only the
    deepest level: the count of a state is the sum over its rules.
    """

    vocabulary: Vocabulary
    classes: Classes
    levels: Sequence[Rules]
    rule_counts: Int64Array
    root_rule_counts: Int64Array

    @classmethod
    def from_forest(
        cls, forest: Forest, depth: int, executor: Executor | None = None
    ) -> KRootCounts:
        if executor:
            shards = map(forest.select, partition_by_size(forest.offsets, _SHARD_NODES))
            count_shard = partial(cls.from_forest, depth=depth)
            return cls.merge(list(map_blocks(count_shard, shards, executor)))
        classes, class_ids = Classes.from_labels(forest.classes, len(forest))
        levels = []
        with Progress("Counting", depth) as progress:
            for level in islice(kroots.iterate_k_root_levels(forest, class_ids), depth):
                levels.append(level[0])
                progress.advance()
        rules, rule_ids = level
        root_counts = np.bincount(rule_ids[forest.roots], minlength=len(rules))
        return cls(forest.vocabulary, classes, levels, np.bincount(rule_ids), root_counts)

    @classmethod
    def merge(cls, parts: Sequence[KRootCounts]) -> KRootCounts:
        classes, states = Classes.compute_union([part.classes for part in parts])
        vocabulary = Vocabulary.from_values(chain.from_iterable(part.vocabulary for part in parts))
        children, levels = [vocabulary.encode(part.vocabulary) for part in parts], []
        for tables in zip(*(part.levels for part in parts), strict=True):
            remapped = list(map(Rules.remap_ids, tables, states, children))
            distinct, rule_ids = Rules.concatenate(remapped).deduplicate()
            boundaries = np.cumsum([len(table) for table in tables[:-1]])
            states = children = np.split(rule_ids, boundaries)
            levels.append(distinct)
        rule_counts = _sum_by_group(rule_ids, np.concatenate([part.rule_counts for part in parts]))
        root_rule_counts = _sum_by_group(
            rule_ids, np.concatenate([part.root_rule_counts for part in parts])
        )
        return cls(vocabulary, classes, levels, rule_counts, root_rule_counts)

    def store(self) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {
            "counts": self.rule_counts,
            "root_counts": self.root_rule_counts,
        }
        for j, rules in enumerate(self.levels, 1):
            arities = rules.arities.astype(np.int32)
            arrays |= {
                f"states_{j}": rules.states,
                f"widths_{j}": arities,
                f"parts_{j}": rules.parts,
            }
        return arrays

    @classmethod
    def restore(cls, stored: ModelState, depth: int) -> KRootCounts:
        vocabulary, classes = Vocabulary.restore(stored, "node_labels"), Classes.restore(stored)
        state_count, part_count = classes.count, len(vocabulary)
        levels: list[Rules] = []
        for j in range(1, depth + 1):
            states = stored.get_array(
                f"states_{j}", np.int32, (None,), minimum=0, below=state_count
            )
            arities = stored.get_array(f"widths_{j}", np.int32, states.shape, minimum=0)
            offsets = compute_offsets(arities.astype(np.int64))
            parts = stored.get_array(
                f"parts_{j}", np.int32, (offsets[-1],), minimum=0, below=part_count
            )
            check_integrity(np.bincount(states, minlength=state_count).all(), "a state has no rule")
            rules = Rules(states, offsets, parts)
            check_integrity(_is_consistent(rules, levels), "a rule is inconsistent with its state")
            levels.append(rules)
            state_count = part_count = len(rules)
        rule_counts = stored.get_array("counts", np.int64, (state_count,), minimum=1, below=2**53)
        root_rule_counts = stored.get_array(
            "root_counts", np.int64, (state_count,), minimum=0, below=2**53
        )
        counts = cls(vocabulary, classes, levels, rule_counts, root_rule_counts)
        check_integrity(counts.root_counts[0].all(), "a class has no trees")
        return counts

    @cached_property
    def node_counts(self) -> list[Int64Array]:
        """The frequency of each j-root at any node, for j from 0. A 0-root is a class."""
        return self._marginalise(self.rule_counts)

    @cached_property
    def root_counts(self) -> list[Int64Array]:
        """The frequency of each j-root at the root of a tree, for j from 0."""
        return self._marginalise(self.root_rule_counts)

    def _marginalise(self, rule_counts: Int64Array) -> list[Int64Array]:
        counts = [rule_counts]
        for rules in reversed(self.levels):
            counts.append(_sum_by_group(rules.states, counts[-1]))
        return counts[::-1]

    def truncate_ids(self, j: int, depth: int) -> Int32Array:
        """Return the id of the `depth`-root of each j-root."""
        rule_ids = np.arange(len(self.levels[j - 1]), dtype=np.int32)
        for rules in reversed(self.levels[depth:j]):
            rule_ids = rules.states[rule_ids]
        return rule_ids

    def get_label_codes(self, j: int) -> Int32Array:
        """Return the root label of each j-root."""
        return self.levels[0].parts[self.truncate_ids(j, 1)]

    def to_forest(self, j: int, rule_ids: Sequence[int] | np.ndarray) -> Forest:
        """Convert the j-roots `rule_ids` to trees."""
        labels = [self.get_label_codes(depth).tolist() for depth in range(1, j + 1)]
        codes, child_counts = [], []
        stack = [(j, int(rule_id)) for rule_id in reversed(rule_ids)]
        while stack:
            depth, rule_id = stack.pop()
            children = self.levels[depth - 1].get_parts(rule_id).tolist() if depth > 1 else []
            codes.append(labels[depth - 1][rule_id])
            child_counts.append(len(children))
            stack += [(depth - 1, child) for child in reversed(children)]
        coded = Categorical(self.vocabulary, np.array(codes, np.int32)).select(
            np.arange(len(codes))
        )
        return Forest.from_child_counts(coded, np.array(child_counts, np.int32))


def _sum_by_group(groups: Int32Array, counts: Int64Array) -> Int64Array:
    return np.bincount(groups, counts).astype(np.int64)


def _is_consistent(rules: Rules, previous_levels: Sequence[Rules]) -> bool:
    """Check that each rule, truncated by one level, equals its state."""
    if len(previous_levels) < 2:
        return bool(previous_levels) or bool((rules.arities == 1).all())
    states = previous_levels[-1]
    if not np.array_equal(rules.arities, states.arities[rules.states]):
        return False
    # Truncating part i of a rule must give part i of the rule's state.
    shifts = (states.offsets[rules.states] - rules.offsets[:-1])[rules.part_rule_ids]
    expected_parts = states.parts[np.arange(len(shifts)) + shifts]
    return np.array_equal(states.states[rules.parts], expected_parts)
