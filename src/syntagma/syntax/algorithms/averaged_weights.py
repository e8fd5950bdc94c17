"""Averaged perceptron weights, one row per feature key.

Averaging uses the cached-sum method of Daumé (2006), so it costs one addition per update.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syntagma.core.arrays import Float32Array, Int32Array, Int64Array
from syntagma.core.jit.intrinsics import prefetch
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.memory import check_memory
from syntagma.core.model_state import ModelState
from syntagma.core.ragged import compute_offsets, partition_by_size
from syntagma.syntax.algorithms.feature_templates import DROPPED_KEY
from syntagma.syntax.algorithms.weight_table import (
    ABSENT,
    Features,
    Table,
    build_table,
    holds_key,
    insert_key,
    locate_key,
    look_up_rows,
)

_INITIAL_CAPACITY, _MIN_FREE_CAPACITY = (1 << 16) - 1, 1 << 15
_MAX_WEIGHT = 127


class Accumulators(NamedTuple):
    """Training state. `weighted_updates` sums each update times the `step_count` at its time.

    `step_count` has one element, so that kernels can increment it.
    """

    features: Features
    weighted_updates: Float32Array
    step_count: Int64Array


@dataclass(frozen=True)
class Weights:
    """Trained weights, quantised to 8 bits.

    A file stores the differences between the keys, a bit mask and the nonzero values.
    """

    keys: Int32Array
    rows: NDArray[np.int8]

    @cached_property
    def table(self) -> Table:
        return build_table(self.keys, self.rows, len(self.keys))[0]

    def look_up(self, keys: Int32Array) -> NDArray[np.int8]:
        """Return the row of weights of each key."""
        return look_up_rows(self.table, keys, self.rows.shape[1])

    def store(self, name: str) -> dict[str, np.ndarray]:
        is_set = self.rows != 0
        steps = np.diff(self.keys, prepend=np.int32(0))
        parts = {"key_steps": steps, "mask": np.packbits(is_set), "weights": self.rows[is_set]}
        return {f"{name}_{part}": array for part, array in parts.items()}

    @classmethod
    def restore(cls, stored: ModelState, name: str, label_count: int) -> Weights:
        if stored.version == 1:
            keys = stored.get_array(f"{name}_keys", np.int32, (None,))
        else:
            keys = stored.get_array(f"{name}_key_steps", np.int32, (None,)).cumsum(dtype=np.int32)
        mask = stored.get_array(f"{name}_mask", np.uint8, (-(-len(keys) * label_count // 8),))
        nonzero_indices = np.flatnonzero(
            np.unpackbits(mask, count=len(keys) * label_count).view(bool)
        )
        rows = np.zeros((len(keys), label_count), np.int8)
        rows.ravel()[nonzero_indices] = stored.get_array(
            f"{name}_weights", np.int8, (len(nonzero_indices),)
        )
        return cls(keys, rows)


class GrowingWeights:
    """A weight table in training, which is enlarged between kernel calls."""

    def __init__(self, label_count: int, max_features: int) -> None:
        self._max_features, self._is_frozen = max_features, False
        empty = np.zeros((0, label_count), np.int8)
        self._restart(np.zeros(0, np.int32), empty, _INITIAL_CAPACITY)

    def iterate_epochs(self, epoch_count: int) -> Iterator[int]:
        """Yield each epoch's index. The first third select the features, and are not averaged.

        The other epochs let the retained features make up for the pruned ones.
        """
        for epoch in range(epoch_count):
            if epoch == epoch_count // 3 > 0:
                keys, weights = self._list_rows()
                retained, capacity = (
                    self._select_features()[0],
                    len(self.accumulators.features.keys) - 1,
                )
                self._is_frozen = len(retained) < len(keys)
                self._restart(
                    keys[retained],
                    weights[retained],
                    len(retained) if self._is_frozen else capacity,
                )
            yield epoch

    def iterate_batches(
        self, order: Int64Array, offsets: Int64Array, batch_words: int
    ) -> Iterator[Int64Array]:
        """Yield `order` in batches of about `batch_words` words, growing the table first."""
        for block in partition_by_size(compute_offsets(np.diff(offsets)[order]), batch_words):
            features = self.accumulators.features
            if len(features.keys) - features.size[0] < _MIN_FREE_CAPACITY and not self._is_frozen:
                self._double_capacity()
            yield order[block]

    def compute_average(self) -> Weights:
        """Average the selected features over all steps."""
        retained, means = self._select_features()
        rows = np.rint(means * (_MAX_WEIGHT / np.abs(means).max(initial=1))).astype(np.int8)
        is_used = rows.any(axis=1)
        return Weights(self.accumulators.features.keys[1:][retained[is_used]], rows[is_used])

    def _select_features(self) -> tuple[Int64Array, Float32Array]:
        """Return the indices and the mean rows of the `max_features` rows of largest norm."""
        (keys, weights), (_, weighted_updates, step_count) = self._list_rows(), self.accumulators
        means = weighted_updates[1 : len(keys) + 1] / np.float32(-step_count[0])
        means += weights
        squared_norms = np.einsum("ij,ij->i", means, means)
        retained = np.argsort(-squared_norms, kind="stable")[: self._max_features]
        # Sorted keys compress better, and fill a table with fewer cache misses.
        retained = retained[keys[retained].argsort()]
        return retained, means[retained]

    def _restart(self, keys: Int32Array, weights: NDArray[np.int8], capacity: int) -> None:
        self.table, features = build_table(keys, weights, capacity)
        weighted_updates = np.zeros((len(features.keys), weights.shape[1]), np.float32)
        self.accumulators = Accumulators(features, weighted_updates, np.ones(1, np.int64))

    def _list_rows(self) -> tuple[Int32Array, NDArray[np.int8]]:
        """Return the keys and their current weights, in order of insertion."""
        features, weighted_updates, _ = self.accumulators
        slots, end = np.empty_like(features.keys), features.size[0] + 1
        slots[features.by_slot] = np.arange(len(features.by_slot))
        rows = self.table.rows.take(slots[1:end], axis=0)
        return features.keys[1:end], rows[:, : weighted_updates.shape[1]].copy()

    def _double_capacity(self) -> None:
        features, weighted_updates, step_count = self.accumulators
        capacity, label_count = 2 * len(features.keys) - 1, weighted_updates.shape[1]
        check_memory(capacity * (8 * label_count + 40), f"learning {label_count} labels")
        self._restart(*self._list_rows(), capacity)
        self.accumulators.weighted_updates[: len(weighted_updates)] = weighted_updates
        self.accumulators.step_count[:] = step_count


@tight_kernel
def update_weights(
    table: Table, accumulators: Accumulators, keys: Int32Array, label: int, delta: int
) -> None:
    """Add `delta` to each key's weight for `label`, within 8 bits. A full table adds no key."""
    features, weighted_updates, step_count = accumulators
    for key in keys:
        prefetch(features.by_slot, locate_key(table, key))
    for key in keys:
        slot = locate_key(table, key)
        if key == DROPPED_KEY:
            continue
        if not holds_key(table, slot, key):
            slot = insert_key(table, features, key)
        if slot != ABSENT and abs(table.rows[slot, label] + delta) <= _MAX_WEIGHT:
            table.rows[slot, label] += delta
            weighted_updates[np.uint32(features.by_slot[slot]), label] += delta * step_count[0]
