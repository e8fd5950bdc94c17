"""The training records, parsed into items with slots."""

import math
from collections.abc import Sequence

import numpy as np

from syntagma.compression.unaligned import pad_bytes
from syntagma.core.arrays import Int64Array
from syntagma.core.ragged import compute_lengths, compute_offsets
from syntagma.records.algorithms.items import (
    FIRST_FIELD,
    OTHER_FIELD,
    START_FIELD,
    list_items,
)
from syntagma.records.algorithms.tables import (
    MAX_SLOT_COUNT,
    NONE,
)

_TRAINING_FRACTION = 0.6
_MIN_FIELD_COUNT = 3
_CANDIDATE_COUNT = 20


class Samples:
    """Records before `split` are for counting, and the rest for validation."""

    def __init__(self, records: Sequence[bytes], syntax: int) -> None:
        self.text = pad_bytes(b"".join(records))
        self.offsets = compute_offsets(compute_lengths(records))
        self.items = items = list_items(self.text, self.offsets, syntax)
        self.split = math.ceil(_TRAINING_FRACTION * len(records))
        self.validation_count = len(records) - self.split
        self.record_ids, self.hashes = items["record"].copy(), items["hash"].copy()

        keys, key_ids, counts = np.unique(
            items["field_key"], return_inverse=True, return_counts=True
        )
        # The smallest key is that of a record's first literal.
        frequent = 1 + np.argsort(-counts[1:], kind="stable")[: MAX_SLOT_COUNT // 2 - FIRST_FIELD]
        frequent = frequent[counts[frequent] >= 2 * _MIN_FIELD_COUNT]
        fields = np.full(len(keys), OTHER_FIELD)
        fields[0], fields[frequent] = START_FIELD, FIRST_FIELD + np.arange(len(frequent))
        self.field_keys = keys[frequent]
        # Each record has an odd number of items.
        self.slots = 2 * fields[key_ids] + (np.arange(len(items)) - self.record_ids) % 2
        slot_sizes = np.bincount(self.slots, minlength=2 * (FIRST_FIELD + len(frequent)))
        # The indices of each slot's items.
        self.occurrences = np.split(np.argsort(self.slots, kind="stable"), slot_sizes.cumsum()[:-1])
        self.is_variable = [len(np.unique(self.hashes[rows])) > 1 for rows in self.occurrences]

    def get_bytes(self, index: int) -> bytes:
        start, length = self.items["start"][index], self.items["length"][index]
        return self.text[start : start + length].tobytes()

    def find_latest(self, slot: int, indices: Int64Array) -> Int64Array:
        """Return the last item of `slot` before each of `indices` in its record, or -1."""
        if slot == NONE:
            return np.full(len(indices), -1)
        rows = self.occurrences[slot]
        latest = rows[np.searchsorted(rows, indices) - 1]
        is_found = (latest < indices) & (self.record_ids[latest] == self.record_ids[indices])
        return np.where(is_found, latest, -1)

    def find_latest_hashes(self, slot: int, indices: Int64Array) -> Int64Array:
        rows = self.find_latest(slot, indices)
        return np.where(rows < 0, 0, self.hashes[rows])

    def list_candidates(self, indices: Int64Array) -> list[int]:
        """Return the variable slots that precede a few of `indices`, nearest first."""
        windows = (
            range(index - 1, max(index - 8 * _CANDIDATE_COUNT, -1), -1)
            for index in indices[:: len(indices) // 5 + 1]
        )
        earlier = sorted(
            (distance, int(self.slots[index]))
            for window in windows
            for distance, index in enumerate(window)
            if self.record_ids[index] == self.record_ids[window.start + 1]
        )
        slots = dict.fromkeys(slot for _, slot in earlier if self.is_variable[slot])
        return list(slots)[:_CANDIDATE_COUNT]
