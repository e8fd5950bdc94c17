"""The match model: the bytes coded so far, and pointers into them that predict the next byte."""

import numpy as np

from syntagma.compression.container import MAX_BLOCK_BYTES
from syntagma.core.jit.intrinsics import hash_integers, prefetch
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

NO_BYTE = 256
CONFIDENCE_LEVELS = 32

_MAX_POSITIONS = 1 << 21
_SHORT_MATCH = 4
_LONG_MATCH = 12
_MAX_VERIFIED_LENGTH = 32
_RUN_LEVELS = np.array([0, 1, 2, 3, 3, 4, 4, 4] + [5] * 8 + [6] * 16 + [7] * 32, np.uint8)

# A pointer into the history that advances with each byte. It counts its consecutive correct
# predictions and its total misses. Position 0 means no match.
MATCH = define_struct(position=int, run_length=int, miss_count=int)

HISTORY = define_struct(
    length=int,
    # The last eight bytes, with the latest in the low bits, and the eight before those.
    recent=int,
    older=int,
    # Hashes of the current word (0 between words) and of the two previous words.
    word=int,
    last_word=int,
    match=MATCH,
    # Set by the lexer: the previous occurrence of the current field, and a related field.
    aligned_match=MATCH,
    related_match=MATCH,
    mask=int,
    # The prefetched indices into `positions`, for the long and the short key.
    pending_slots=(np.int64, 2),
    positions=(np.int32, _MAX_POSITIONS),
    text=(np.uint8, MAX_BLOCK_BYTES),
)


def init_history(history: Struct, table_bits: int) -> None:
    history.mask = min(1 << table_bits, _MAX_POSITIONS) - 1


@tight_kernel
def get_byte(history: Struct, position: int) -> int:
    """Return the byte at any `position`. Future bytes read as 0, also when encoding."""
    return int(np.int64(history.text[position & (MAX_BLOCK_BYTES - 1)]))


@tight_kernel
def predict_byte(history: Struct, match: Struct) -> int:
    return get_byte(history, match.position) if match.position else NO_BYTE


@tight_kernel
def quantise_confidence(run_length: int, miss_count: int) -> int:
    """Map a run length and a miss count to a level below `CONFIDENCE_LEVELS`."""
    run_level = int(np.int64(_RUN_LEVELS[min(run_length, 63) & 63]))
    return run_level * 4 + min(miss_count, 3)


@tight_kernel
def reset_match(match: Struct, position: int) -> None:
    """Point `match` at history offset `position` and zero its counters."""
    match.position = position
    match.run_length = 0
    match.miss_count = 0


@tight_kernel
def is_word_byte(byte: int) -> bool:
    """Return whether `byte` is an ASCII letter, a digit or not ASCII."""
    return 97 <= byte | 32 <= 122 or byte >= 128 or 48 <= byte <= 57


@tight_kernel
def append_byte(history: Struct, byte: int) -> None:
    history.text[history.length & (MAX_BLOCK_BYTES - 1)] = byte
    history.length += 1
    history.older = history.older << 8 | (history.recent >> 56) & 255
    history.recent = history.recent << 8 | byte
    if is_word_byte(byte):
        history.word = hash_integers(history.word + (byte | 32 if byte < 128 else byte))
    elif history.word:
        history.last_word = history.word
        history.word = 0
    _advance_match(history, history.match, byte)
    _advance_match(history, history.aligned_match, byte)
    _advance_match(history, history.related_match, byte)


@tight_kernel
def find_matches(history: Struct) -> None:
    _find_match(history, 0, hash_integers(history.recent, history.older & 0xFFFFFF), _LONG_MATCH)
    _find_match(history, 1, hash_integers(history.recent & 0xFFFFFFFF), _SHORT_MATCH)


@tight_kernel
def _advance_match(history: Struct, match: Struct, byte: int) -> None:
    if match.position:
        is_hit = get_byte(history, match.position) == byte
        match.run_length = match.run_length + 1 if is_hit else 0
        match.miss_count += not is_hit
        match.position += 1


@tight_kernel
def _find_match(history: Struct, key_index: int, key: int, order: int) -> None:
    """Move a match shorter than `order` to the key's last position, if that match is longer.

    Each key is looked up one byte late, which gives the prefetch time to complete.
    """
    slot = history.pending_slots[key_index] & (_MAX_POSITIONS - 1)
    match = history.match
    history.pending_slots[key_index] = key & history.mask
    prefetch(history.positions, key & history.mask)
    if match.run_length < order:
        position, run_length = history.positions[slot], 0
        while run_length < min(position, _MAX_VERIFIED_LENGTH):
            earlier_byte = get_byte(history, position - 1 - run_length)
            if earlier_byte != get_byte(history, history.length - 1 - run_length):
                break
            run_length += 1
        # If the two keys collide, the entry is the current position, which always matches.
        if (
            run_length > match.run_length
            and run_length >= _SHORT_MATCH
            and position < history.length
        ):
            match.position = position
            match.run_length = run_length
            match.miss_count = 0
    history.positions[slot] = history.length
