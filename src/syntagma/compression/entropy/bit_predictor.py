"""Context mixing over hashed bit histories, as in PAQ (Mahoney, 2005).

A context is any integer. It hashes to a slot of 16 cells: a checksum, then one bit history for each
node of a binary tree of depth 4. A bit history holds counts of zeros and ones and the last two
bits. It gives the mixer two inputs: the logit of its counts, and an adaptive estimate shared by all
histories of the same quantised state.
"""

import numpy as np

from syntagma.compression.entropy.arithmetic_coder import PROBABILITY_ONE
from syntagma.compression.entropy.logistic import STRETCH
from syntagma.compression.entropy.mixer import (
    INPUT_COUNT,
    KIND_COUNT,
    MIXER,
    code_mixed_bit,
    init_mixer,
)
from syntagma.core.jit.intrinsics import hash_integers, prefetch
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

# The caller sets this many leading mixer inputs, and all selectors but the first two and the last.
CALLER_INPUT_COUNT = 6
MAX_CONTEXTS = (INPUT_COUNT - CALLER_INPUT_COUNT) // 2

_SLOT_CELLS = 16
_MAX_CELLS = 1 << 25
_RECENT_BITS = 2
_RATE_SHIFT = 6
_CASE_COUNT = 4

# A bit history is a 6-bit zero count, a 6-bit one count, then the recent bits. The tables below are
# indexed by the two counts.
_zeros, _ones = np.divmod(np.arange(64 * 64), 64)
_probabilities = PROBABILITY_ONE * (5 * _ones + 1) // (5 * (_zeros + _ones) + 2)
_LOGITS = STRETCH[_probabilities >> 4]
_TOTALS = (_zeros + _ones).astype(np.uint8)
_LEVEL_STARTS = np.array([0, 1, 2, 3, 4, 6, 11, 28])
_levels = np.searchsorted(_LEVEL_STARTS, np.arange(64), side="right") - 1
_STATES = ((_levels[_zeros] * 8 + _levels[_ones]) << _RECENT_BITS).astype(np.uint8)
# When a count would overflow, both counts are scaled by 3/4.
_after_zero = np.where(_zeros < 63, (_zeros + 1) * 64 + _ones, 48 * 64 + _ones * 3 // 4)
_after_one = np.where(_ones < 63, _zeros * 64 + _ones + 1, _zeros * 3 // 4 * 64 + 48)
_TRANSITIONS = (np.stack((_after_zero, _after_one)) << _RECENT_BITS).astype(np.uint16)
_STATE_PRIORS = _probabilities.reshape(64, 64)[np.ix_(_LEVEL_STARTS, _LEVEL_STARTS)].repeat(4)

BIT_PREDICTOR = define_struct(
    mixer=MIXER,
    # The symbol kind. Each kind has its own weights and its own interpretation of the contexts.
    kind=int,
    context_count=int,
    max_contexts=int,
    contexts=(np.int64, MAX_CONTEXTS),
    slots=(np.int64, MAX_CONTEXTS),
    states=(np.uint8, MAX_CONTEXTS),
    estimates=(np.uint16, (KIND_COUNT * _CASE_COUNT, MAX_CONTEXTS, len(_STATE_PRIORS))),
    slot_mask=int,
    cells=(np.uint16, _MAX_CELLS),
)


def init_bit_predictor(
    predictor: Struct, slot_bits: int, max_contexts: int, selector_count: int
) -> None:
    """Use `2**slot_bits` slots, and only the first `max_contexts` contexts of each symbol."""
    predictor.max_contexts = max_contexts
    predictor.slot_mask = min(_SLOT_CELLS << max(slot_bits, 1), _MAX_CELLS) - _SLOT_CELLS
    predictor.estimates[:, :max_contexts] = _STATE_PRIORS
    init_mixer(predictor.mixer, selector_count, 2 * max_contexts + CALLER_INPUT_COUNT)


@tight_kernel
def set_contexts(predictor: Struct, kind: int, contexts: tuple[int, ...]) -> None:
    """Set the next symbol's contexts: at most `MAX_CONTEXTS`, in decreasing order of value."""
    predictor.kind = kind & (KIND_COUNT - 1)
    predictor.context_count = min(len(contexts), predictor.max_contexts)
    for index, context in enumerate(contexts):
        predictor.contexts[index] = context
    for input_index in range(INPUT_COUNT):
        predictor.mixer.inputs[input_index] = 0


@tight_kernel
def prefetch_slots(predictor: Struct, prefix: int) -> None:
    """Hash and prefetch the slots of the next four bits. `prefix` identifies the earlier bits."""
    for index in range(predictor.context_count):
        predictor.slots[index] = hash_integers(predictor.contexts[index] + prefix)
        prefetch(predictor.cells, (predictor.slots[index] >> 16) & predictor.slot_mask)


@tight_kernel
def acquire_slots(predictor: Struct) -> None:
    """Resolve the prefetched hashes to slots. Work between the two calls hides the latency."""
    for index in range(predictor.context_count):
        predictor.slots[index] = _acquire_slot(predictor, predictor.slots[index])


@tight_kernel
def are_slots_empty(predictor: Struct) -> bool:
    """Return whether none of the acquired slots has been updated before."""
    root_bits = 0
    for index in range(predictor.context_count):
        root_bits |= predictor.cells[(predictor.slots[index] + 1) & (_MAX_CELLS - 1)]
    return root_bits == 0


@tight_kernel
def _acquire_slot(predictor: Struct, key: int) -> int:
    """Return the slot whose checksum matches `key`, or evict the less used of two candidates."""
    cells, checksum = predictor.cells, key & 0xFFFF
    slot = (key >> 16) & predictor.slot_mask & (_MAX_CELLS - 1)
    sibling = slot ^ _SLOT_CELLS
    # Branch-free, because these comparisons are unpredictable. A checksum match has least cost.
    cost = _TOTALS[cells[slot + 1] >> _RECENT_BITS] - 256 * (cells[slot] == checksum)
    sibling_cost = _TOTALS[cells[sibling + 1] >> _RECENT_BITS] - 256 * (cells[sibling] == checksum)
    slot ^= _SLOT_CELLS * (sibling_cost < cost)
    retain_mask = np.uint16(-np.int64(cells[slot] == checksum))
    for node in range(_SLOT_CELLS):
        cells[slot + node] &= retain_mask
    cells[slot] = checksum
    return int(slot)


@tight_kernel
def code_node(predictor: Struct, coder: Struct, node: int, case: int, bit: int) -> int:
    """Code `bit` at `node` (1 to 15) of the acquired slots, and update their histories.

    `case` (0 to 3) selects a set of estimates, for situations in which equal counts predict
    differently.
    """
    kind = predictor.kind
    inputs = predictor.mixer.inputs
    cells = predictor.cells
    nonempty_mask = 0
    row = (case * KIND_COUNT + kind) & (KIND_COUNT * _CASE_COUNT - 1)
    for index in range(predictor.context_count):
        cell = cells[(predictor.slots[index] + node) & (_MAX_CELLS - 1)]
        state = _STATES[cell >> _RECENT_BITS] | cell & 3
        predictor.states[index] = state
        estimate = predictor.estimates[row, index, state]
        inputs[CALLER_INPUT_COUNT + 2 * index] = _LOGITS[cell >> _RECENT_BITS]
        inputs[CALLER_INPUT_COUNT + 2 * index + 1] = STRETCH[estimate >> 4]
        nonempty_mask |= (cell != 0) << index
    predictor.mixer.selector_values[0] = kind
    predictor.mixer.selector_values[1] = kind * 32 + (nonempty_mask & 31)
    predictor.mixer.selector_values[-1] = hash_integers(predictor.slots[0] + node)
    bit = code_mixed_bit(predictor.mixer, coder, bit) & 1
    target = PROBABILITY_ONE - 1 if bit else 0
    for index in range(predictor.context_count):
        cell_index = (predictor.slots[index] + node) & (_MAX_CELLS - 1)
        state = predictor.states[index]
        recent_bits = (cells[cell_index] << 1 | bit) & 3
        cells[cell_index] = _TRANSITIONS[bit, cells[cell_index] >> _RECENT_BITS] | recent_bits
        estimate = predictor.estimates[row, index, state]
        predictor.estimates[row, index, state] = estimate + ((target - estimate) >> _RATE_SHIFT)
    return bit
