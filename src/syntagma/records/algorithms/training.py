"""Fitting each slot: its dictionary, its parents, and the contexts of its bytes.

Choices and escapes come from counting the first 60% of the records and coding the rest, in order,
because timestamps and identifiers drift. The final counts are those of all records.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from operator import eq
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int64Array
from syntagma.records.algorithms import backoff, byte_contexts
from syntagma.records.algorithms.backoff import Chain, Outcomes
from syntagma.records.algorithms.byte_contexts import (
    BYTE_SYMBOL_COUNT,
    FIRST_PARENT,
    ORDER_0,
    REFERENCE,
    REPEAT,
    SHAPE,
)
from syntagma.records.algorithms.items import (
    compute_keys,
)
from syntagma.records.algorithms.samples import Samples
from syntagma.records.algorithms.tables import (
    MAX_DICTIONARY_BYTES,
    MAX_ITEM_COUNT,
    MAX_LEVEL_COUNT,
    NONE,
)

type Parents = tuple[int, int]

_MIN_DICTIONARY_HIT_RATE = 0.01
_MAX_TRAINING_BYTES, _MAX_VALIDATION_BYTES = 150_000, 20_000
_MAX_SLOT_ITEM_COUNT = 50_000
_REFERENCE_SAMPLE_SIZE = 50
MIN_BYTE_CONTEXT_TOTAL = 2


class SlotFit(NamedTuple):
    """`tables` has the pairs and counts of each context level. Item symbols index `dictionary`."""

    dictionary: Int64Array
    item_chain: Chain[Parents]
    item_tables: list[tuple[Int64Array, Int64Array]]
    reference: int
    byte_chain: Chain[int]
    byte_tables: list[tuple[Int64Array, Int64Array]]
    # Of the validation items.
    bit_count: float
    new_fraction: float


def compute_min_item_count(samples: Samples) -> int:
    """Return how often an item must occur, for all dictionaries to fit their limits."""
    _, firsts, counts = np.unique(
        samples.slots << 32 | samples.hashes, return_index=True, return_counts=True
    )
    lengths, min_count = samples.items["length"][firsts], 2
    while (counts >= min_count).sum() > MAX_ITEM_COUNT or (
        lengths[counts >= min_count].sum() > MAX_DICTIONARY_BYTES
    ):
        min_count += 1 + min_count // 4
    return min_count


def fit_slot(samples: Samples, min_item_count: int, slot: int) -> SlotFit:
    indices = samples.occurrences[slot][-_MAX_SLOT_ITEM_COUNT:]
    split = int(np.searchsorted(samples.record_ids[indices], samples.split))
    _, firsts, value_ids, counts = np.unique(
        samples.hashes[indices], return_index=True, return_inverse=True, return_counts=True
    )
    is_known = np.bincount(value_ids[:split], minlength=len(counts)) >= min_item_count
    is_retained = counts >= min_item_count
    if is_known[value_ids[split:]].sum() < _MIN_DICTIONARY_HIT_RATE * (len(indices) - split) - 1:
        is_known = is_retained = np.zeros_like(is_known)
    # The validation dictionary is a subset, so both can use the same symbols.
    symbols = np.where(is_retained, is_retained.cumsum() - 1, -1)[value_ids]
    known_symbols = np.where(is_known[value_ids], symbols, -1)
    candidates = samples.list_candidates(indices)
    item_chain, item_tables = _fit_items(
        samples, slot, indices, split, candidates, known_symbols, symbols
    )

    distinct, new = indices[np.sort(firsts)], indices[split:][known_symbols[split:] < 0]
    reference = _choose_reference(samples, new, candidates)
    byte_chain, byte_tables, byte_bits = _fit_bytes(
        samples, slot, distinct, new, candidates, reference
    )
    return SlotFit(
        indices[firsts[is_retained]],
        item_chain,
        item_tables,
        reference,
        byte_chain,
        byte_tables,
        item_chain.bit_count + byte_bits,
        len(new) / max(len(indices) - split, 1),
    )


def _fit_items(
    samples: Samples,
    slot: int,
    indices: Int64Array,
    split: int,
    candidates: list[int],
    known_symbols: Int64Array,
    symbols: Int64Array,
) -> tuple[Chain[Parents], list[tuple[Int64Array, Int64Array]]]:
    if not (symbols >= 0).any():
        return Chain([], [], 0.0), []
    candidates = candidates if samples.is_variable[slot] else []
    hashes = {parent: samples.find_latest_hashes(parent, indices) for parent in [*candidates, NONE]}

    def compute_level_keys(level: int, parents: Parents) -> Int64Array:
        kind = 1 + slot * MAX_LEVEL_COUNT + level
        return compute_keys(kind, hashes[parents[0]], hashes[parents[1]])

    def evaluate(parents: Parents) -> Outcomes:
        return backoff.evaluate_context(compute_level_keys(0, parents), known_symbols, split, 1)

    def propose_levels(levels: Sequence[Parents]) -> list[Parents]:
        used = dict.fromkeys([NONE, *(first for first, _ in levels[:1])])
        return [(parent, other) for other in used for parent in candidates if parent != other]

    chain = backoff.choose_chain((NONE, NONE), propose_levels, evaluate, 0)
    return chain, [
        backoff.count_pairs(compute_level_keys(level, parents), symbols)
        for level, parents in enumerate(chain.levels)
    ]


def _choose_reference(samples: Samples, indices: Int64Array, candidates: list[int]) -> int:
    """Return the slot whose items share the longest prefixes with those at `indices`."""
    indices = indices[:: len(indices) // _REFERENCE_SAMPLE_SIZE + 1]

    def sum_prefix_lengths(slot: int) -> int:
        return sum(
            sum(takewhile(bool, map(eq, samples.get_bytes(index), samples.get_bytes(earlier))))
            for index, earlier in zip(indices, samples.find_latest(slot, indices), strict=True)
            if earlier >= 0
        )

    return max([NONE, *candidates], key=sum_prefix_lengths)


class _ByteEvents:
    """The symbols that spell evenly spaced items among `indices`, about `max_count` in all."""

    def __init__(
        self, samples: Samples, slot: int, reference: int, indices: Int64Array, max_count: int
    ) -> None:
        items = samples.items
        self.total_count = int(items["length"][indices].sum()) + len(indices)
        self._samples, self._indices = samples, indices[:: self.total_count // max_count + 1]
        rows = samples.find_latest(reference, self._indices)
        spans = np.cumsum([items["start"][rows], items["length"][rows]], axis=0) * (rows >= 0)
        self.symbols, self._contexts = byte_contexts.list_byte_events(
            samples.text, samples.offsets, items[self._indices], spans, slot
        )

    def compute_contexts(self, kind: int) -> Int64Array:
        if kind < FIRST_PARENT:
            return np.asarray(self._contexts[kind])
        hashes = self._samples.find_latest_hashes(kind - FIRST_PARENT, self._indices)
        lengths = self._samples.items["length"][self._indices]
        return compute_keys(kind, self._contexts[SHAPE], np.repeat(hashes, lengths + 1))


def _fit_bytes(
    samples: Samples,
    slot: int,
    distinct: Int64Array,
    new: Int64Array,
    candidates: list[int],
    reference: int,
) -> tuple[Chain[int], list[tuple[Int64Array, Int64Array]], float]:
    """Train on each distinct item once, and validate on the `new` ones. Also return their bits."""
    list_events = partial(_ByteEvents, samples, slot, reference)
    is_training = samples.record_ids[distinct] < samples.split
    training = list_events(distinct[is_training], _MAX_TRAINING_BYTES)
    validation = list_events(new, _MAX_VALIDATION_BYTES)

    def evaluate(kind: int) -> Outcomes:
        if kind in (REFERENCE, REPEAT):
            return backoff.evaluate_predictor(validation.compute_contexts(kind), validation.symbols)
        return backoff.evaluate_context(
            np.concatenate([training.compute_contexts(kind), validation.compute_contexts(kind)]),
            np.concatenate([training.symbols, validation.symbols]),
            len(training.symbols),
            MIN_BYTE_CONTEXT_TOTAL,
        )

    kinds = [*range(FIRST_PARENT), *(FIRST_PARENT + parent for parent in candidates)]
    chain = backoff.choose_chain(ORDER_0, lambda _: kinds, evaluate, math.log2(BYTE_SYMBOL_COUNT))
    events = list_events(distinct, _MAX_TRAINING_BYTES)
    tables = [
        backoff.count_pairs(events.compute_contexts(kind), events.symbols)
        for kind in chain.levels
        if kind not in (REFERENCE, REPEAT)
    ]
    return chain, tables, chain.bit_count * validation.total_count / max(len(validation.symbols), 1)
