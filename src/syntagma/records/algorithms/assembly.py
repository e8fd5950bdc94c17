"""Joining the fitted slots into one model's arrays, pruned to its size limit."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from syntagma.compression.entropy.arithmetic_coder import PROBABILITY_ONE
from syntagma.core.arrays import Int64Array, UInt8Array
from syntagma.core.ragged import compute_lengths, compute_offsets
from syntagma.records.algorithms.backoff import SYMBOL_BITS, Chain, group_pairs
from syntagma.records.algorithms.byte_contexts import BUCKET_COUNT
from syntagma.records.algorithms.samples import Samples
from syntagma.records.algorithms.tables import MAX_COUNT, MAX_LEVEL_COUNT, UNUSED, Parameters
from syntagma.records.algorithms.training import MIN_BYTE_CONTEXT_TOTAL, SlotFit

_MAX_MODEL_BYTES = 950_000
_ITEM_BYTES, _CONTEXT_BYTES, _ENTRY_BYTES = 7, 6, 4


def assemble_parameters(samples: Samples, fits: Sequence[SlotFit], has_check: bool) -> Parameters:
    parents = np.full((len(fits), MAX_LEVEL_COUNT, 2), UNUSED, np.int32)
    byte_kinds = np.full((len(fits), MAX_LEVEL_COUNT), UNUSED, np.int32)
    escapes = np.ones((len(fits), 2, MAX_LEVEL_COUNT, BUCKET_COUNT), np.uint16)
    for slot, fit in enumerate(fits):
        chains: list[Chain[Any]] = [fit.item_chain, fit.byte_chain]
        for chain_index, (levels, chain) in enumerate(
            zip((parents, byte_kinds), chains, strict=True)
        ):
            for level, probabilities in enumerate(chain.escape_probabilities):
                levels[slot, level] = chain.levels[level]
                escapes[slot, chain_index, level] = np.rint(PROBABILITY_ONE * probabilities)

    dictionary = np.concatenate([fit.dictionary for fit in fits])
    item_text = np.frombuffer(b"".join(map(samples.get_bytes, dictionary)), np.uint8)
    table_bytes = _MAX_MODEL_BYTES - len(item_text) - _ITEM_BYTES * len(dictionary)
    pairs, counts = _prune_tables(fits, table_bytes)
    keys, sizes, _ = group_pairs(pairs, counts)
    largest = np.repeat(np.maximum.reduceat(counts, compute_offsets(sizes)[:-1]), sizes)
    parameters = Parameters(
        samples.field_keys.astype(np.int32),
        parents,
        byte_kinds,
        np.array([fit.reference for fit in fits], np.int32),
        escapes,
        samples.slots[dictionary].astype(np.uint16),
        samples.items["length"][dictionary].astype(np.int32),
        samples.items["is_last"][dictionary].astype(np.uint8),
        item_text,
        keys.astype(np.int32),
        sizes.astype(np.uint16),
        (pairs & ((1 << SYMBOL_BITS) - 1)).astype(np.uint16),
        np.maximum(counts * MAX_COUNT // np.maximum(largest, MAX_COUNT), 1).astype(np.uint16),
        np.empty(0, np.uint8),
    )
    return (
        parameters._replace(check_table=_derive_check_table(parameters))
        if has_check
        else parameters
    )


def _prune_tables(fits: Sequence[SlotFit], max_bytes: int) -> tuple[Int64Array, Int64Array]:
    """Return the sorted pairs and counts of the most frequent contexts that fit in `max_bytes`."""
    first_items = compute_offsets(compute_lengths([fit.dictionary for fit in fits]))
    tables = [
        (pairs + first_item, counts)
        for fit, first_item in zip(fits, first_items, strict=False)
        for pairs, counts in fit.item_tables
    ]
    for pairs, counts in (table for fit in fits for table in fit.byte_tables):
        _, sizes, totals = group_pairs(pairs, counts)
        is_retained = np.repeat(totals >= MIN_BYTE_CONTEXT_TOTAL, sizes)
        tables.append((pairs[is_retained], counts[is_retained]))
    # Contexts whose keys collide are merged, which is harmless.
    pairs, firsts = np.unique(np.concatenate([pairs for pairs, _ in tables]), return_index=True)
    counts = np.concatenate([counts for _, counts in tables])[firsts]
    _, sizes, totals = group_pairs(pairs, counts)
    order = np.argsort(-totals, kind="stable")
    is_retained = np.zeros(len(totals), bool)
    is_retained[order] = np.cumsum(_CONTEXT_BYTES + _ENTRY_BYTES * sizes[order]) <= max_bytes
    is_retained = np.repeat(is_retained, sizes)
    return pairs[is_retained], counts[is_retained]


def _derive_check_table(parameters: Parameters) -> UInt8Array:
    digest = parameters.compute_digest(4 * 256)
    return np.argsort(np.frombuffer(digest, "<u4"), kind="stable").astype(np.uint8)
