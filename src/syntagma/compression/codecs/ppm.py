"""Prediction by partial matching (PPM; Cleary and Witten, 1984) and adaptive k-gram coding.

Both predict a byte from the counts in the context of its k-1 predecessors, and escape if it is
unseen there. The k-gram model then codes it uniformly among the other bytes. PPM first backs off
through each shorter context, with exclusion.
"""

from typing import NamedTuple

import numpy as np

from syntagma.compression.container import DamagedBlockError
from syntagma.compression.entropy.arithmetic_coder import (
    CODER,
    check_payload,
    code_interval,
    code_uniform,
    finish_encoding,
    init_coder,
    peek_cumulative_count,
)
from syntagma.compression.interface import MAX_K, CodecSettings, ProgressCallback, iter_chunks
from syntagma.core.arrays import UInt8Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, allocate_struct, define_struct

# The model is reset when it holds this many k-grams.
_MAX_ENTRIES = 1 << 21
_ESCAPE = -1

_ENTRY = np.dtype([("byte", np.int32), ("count", np.int32), ("next", np.int32)])
_CONTEXT = define_struct(key=int, first_entry=int)
_MODEL = define_struct(
    k=int,
    min_order=int,
    recent=int,
    entry_count=int,
    mask=int,
    # The 1-based position at which each byte value was last excluded.
    excluded_at=(np.int64, 256),
    slots_by_order=(np.int64, MAX_K),
    # An open-addressing table of contexts, each with a linked list of entries that ends at 0.
    contexts=(_CONTEXT, 2 * _MAX_ENTRIES),
    entries=(_ENTRY, _MAX_ENTRIES),
    coder=CODER,
)


class _PpmCodec(NamedTuple):
    backs_off: bool

    def encode(
        self, block: bytes, settings: CodecSettings, progress_callback: ProgressCallback
    ) -> bytes:
        text = np.frombuffer(block, np.uint8).copy()
        return finish_encoding(self._code_block(text, None, settings.k, progress_callback))

    def decode(self, payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
        text = np.zeros(length, np.uint8)
        self._code_block(text, payload, 1, progress_callback)
        return text.tobytes()

    def _code_block(
        self, text: UInt8Array, payload: bytes | None, k: int, progress_callback: ProgressCallback
    ) -> Struct:
        model = allocate_struct(_MODEL)
        init_coder(model.coder, payload)
        model.k = 1 + code_uniform(model.coder, k - 1, MAX_K)
        model.min_order = 0 if self.backs_off else model.k - 1
        max_contexts = len(text) * int(model.k)
        model.mask = min(2 << max_contexts.bit_length(), 2 * _MAX_ENTRIES) - 1
        for chunk in iter_chunks(len(text), progress_callback):
            if not _code_bytes(model, text, chunk.start, chunk.stop):
                raise DamagedBlockError
            check_payload(model.coder)
        return model.coder


KGRAM = _PpmCodec(backs_off=False)
PPM = _PpmCodec(backs_off=True)


@tight_kernel
def _code_bytes(model: Struct, text: UInt8Array, start: int, end: int) -> bool:
    """Code `text[start:end]` in place. Returns False if the payload is corrupt."""
    for position in range(start, end):
        if model.entry_count + MAX_K >= _MAX_ENTRIES:
            _reset_model(model)
        byte, order = _ESCAPE, model.k
        while byte == _ESCAPE and order > model.min_order:
            order -= 1
            model.slots_by_order[order] = _find_context(model, order)
            context = model.contexts[model.slots_by_order[order]]
            byte = _code_seen_byte(model, context, text[position], position + 1)
        if byte == _ESCAPE:
            byte = _code_unseen_byte(model, text[position], position + 1)
            if byte == _ESCAPE:
                return False
        else:
            order += 1
        for escaped_order in range(order, model.k):
            _add_entry(model, model.contexts[model.slots_by_order[escaped_order]], byte)
        text[position], model.recent = byte, model.recent << 8 | byte
    return True


@tight_kernel
def _reset_model(model: Struct) -> None:
    model.entry_count = 0
    for context in model.contexts:
        context.key = context.first_entry = 0


@tight_kernel
def _find_context(model: Struct, order: int) -> int:
    """Find or insert the context of the last `order` bytes. A leading 1 bit encodes the order."""
    key = model.recent & ((1 << 8 * order) - 1) | 1 << 8 * order
    slot = hash_integers(key) & model.mask
    while model.contexts[slot].key and model.contexts[slot].key != key:
        slot = (slot + 1) & model.mask
    model.contexts[slot].key = key
    return int(slot)


@tight_kernel
def _code_seen_byte(model: Struct, context: Struct, byte: int, timestamp: int) -> int:
    """Code a byte seen in `context`, or an escape, which excludes all bytes seen there.

    An occurrence adds 2 to the count, but the first adds 1 to it and 1 to the escape (method D).
    """
    total = 0
    distinct_count = 0
    entry_index = context.first_entry
    while entry_index:
        entry = model.entries[entry_index]
        total += entry.count if model.excluded_at[entry.byte] != timestamp else 0
        distinct_count, entry_index = distinct_count + 1, entry.next
    if not total:
        return _ESCAPE
    decoding = model.coder.decoding
    cumulative = 0
    entry_index = context.first_entry
    target = peek_cumulative_count(model.coder, total + distinct_count) if decoding else 0
    while entry_index:
        entry = model.entries[entry_index]
        if model.excluded_at[entry.byte] != timestamp:
            is_match = target < cumulative + entry.count if decoding else entry.byte == byte
            if is_match:
                code_interval(model.coder, cumulative, entry.count, total + distinct_count)
                entry.count += 2
                return int(entry.byte)
            model.excluded_at[entry.byte] = timestamp
            cumulative += entry.count
        entry_index = entry.next
    code_interval(model.coder, total, distinct_count, total + distinct_count)
    return _ESCAPE


@tight_kernel
def _code_unseen_byte(model: Struct, byte: int, timestamp: int) -> int:
    """Code `byte` uniformly among the values that are not excluded."""
    rank = allowed_count = 0
    for value in range(256):
        is_allowed = model.excluded_at[value] != timestamp
        rank += is_allowed and value < byte
        allowed_count += is_allowed
    rank = code_uniform(model.coder, rank, max(allowed_count, 1))
    for value in range(256):
        rank -= model.excluded_at[value] != timestamp
        if rank < 0:
            return value
    return _ESCAPE  # Only a corrupt payload excludes every byte.


@tight_kernel
def _add_entry(model: Struct, context: Struct, byte: int) -> None:
    model.entry_count += 1
    entry = model.entries[model.entry_count]
    entry.byte = byte
    entry.count = 1
    entry.next = context.first_entry
    context.first_entry = model.entry_count
