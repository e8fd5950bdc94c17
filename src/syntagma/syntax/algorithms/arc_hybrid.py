"""The arc-hybrid transition system (Kuhlmann et al. 2011) and its dynamic oracle.

The root follows the last word. Shift pushes the first word of the buffer, `b0`, onto the stack.
Left attaches the top of the stack, `s0`, to `b0`, and right attaches it to `s1` below it.

The stack is graph-structured: a state's field `below` is the index of the state whose top word is
its `s1`. A move therefore takes constant time, and the states of a beam share their stacks.
"""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, StructArray
from syntagma.core.jit.kernels import tight_kernel
from syntagma.syntax.algorithms.token_features import NONE

MOVES = ("left", "right", "shift")
LEFT, RIGHT, SHIFT = range(3)
FORBIDDEN_COST = 1 << 30

# These names are stored in model files. `l`, `l2`, `r` and `r2` are the two outermost children on
# each side, `rl` is the leftmost child of `r`, and `p` and `n` are the previous and next word. The
# last line holds child counts and bucketed distances.
POSITIONS = (
    *("s0", "s0l", "s0l2", "s0r", "s0r2", "s0p", "s0n", "s0rl"),
    *("s1", "s1l", "s1l2", "s1r", "s1r2", "s1p", "s1n", "s1rl"),
    *("s2", "s2l", "s3", "b0", "b1", "b2", "b3", "b0l", "b0l2", "b0p"),
    *("s0_lefts", "s0_rights", "s1_lefts", "s1_rights", "b0_lefts", "s0_to_b0", "s1_to_s0"),
)
_STACK_FIELDS = ("s0", "l", "l2", "r", "r2", "rl", "lefts", "rights", "below")
_BUFFER_FIELDS = ("next", "b0l", "b0l2", "b0_lefts")
_SEARCH_FIELDS = ("previous", "move", "score", "is_gold")
STATE_DTYPE = np.dtype(
    [(name, np.int32) for name in _STACK_FIELDS + _BUFFER_FIELDS]
    + [(name, np.int64) for name in _SEARCH_FIELDS]
)

_DISTANCE_BUCKETS = np.array([0, 1, 2, 3, 4, 5, 5, 5, 8, 8, 8, 8, 12], np.int32)


class Oracle(NamedTuple):
    """The gold heads, and each word's number of gold children in the buffer and on the stack.

    Each array has a final padding element for the index `NONE`.
    """

    heads: Int32Array
    buffer_child_counts: Int32Array
    stack_child_counts: Int32Array
    is_stacked: BoolArray

    @classmethod
    def from_heads(cls, heads: Int32Array) -> Oracle:
        buffer_child_counts, stack_child_counts = np.zeros((2, len(heads) + 1), np.int32)
        return cls(
            np.append(heads, np.int32(NONE)),
            buffer_child_counts,
            stack_child_counts,
            buffer_child_counts.astype(bool),
        )


@tight_kernel
def initialise_state(states: StructArray, start: int) -> None:
    """Write the initial state to index 0. Its `below` refers to itself."""
    state = states[0]
    state.s0 = state.l = state.l2 = state.r = state.r2 = state.rl = state.b0l = state.b0l2 = NONE
    state.lefts = state.rights = state.b0_lefts = state.below = state.score = 0
    state.next, state.is_gold = start, True


@tight_kernel
def apply_move(states: StructArray, source: int, move: int, target: int) -> None:
    """Write to `states[target]` the result of applying `move` to `states[source]`."""
    old = states[source]
    states[target] = states[0 if move == SHIFT else old.below]
    new = states[target]
    new.previous, new.move = source, move
    if move == SHIFT:
        new.s0, new.l, new.l2, new.lefts = old.next, old.b0l, old.b0l2, old.b0_lefts
        new.below, new.next = source, old.next + 1
    elif move == LEFT:
        new.next, new.b0l, new.b0l2, new.b0_lefts = old.next, old.s0, old.b0l, old.b0_lefts + 1
    else:
        new.next, new.b0l, new.b0l2, new.b0_lefts = old.next, old.b0l, old.b0l2, old.b0_lefts
        new.r, new.r2, new.rl, new.rights = old.s0, new.r, old.l, new.rights + 1


@tight_kernel
def is_allowed(states: StructArray, index: int, move: int, end: int) -> bool:
    """Only the sole word on the stack may attach to the root, so a sentence is one tree."""
    state = states[index]
    has_b0, has_s1 = state.next < end, states[state.below].s0 != NONE
    if move == LEFT:
        return bool(state.s0 != NONE and (has_b0 or not has_s1))
    return bool(has_s1 if move == RIGHT else has_b0)


@tight_kernel
def get_assigned_head(states: StructArray, index: int, move: int, end: int) -> int:
    """Return the head that a left or right move assigns to `s0`."""
    state = states[index]
    return int(states[state.below].s0 if move == RIGHT else _mask_out_of_range(state.next, 0, end))


@tight_kernel
def fill_positions(
    states: StructArray, index: int, start: int, end: int, positions: Int32Array
) -> None:
    """Write the value of each of `POSITIONS` for the state at `index`."""
    top = states[index]
    second = states[top.below]
    third = states[second.below]
    for first, item in ((0, top), (8, second)):
        after = NONE if item.s0 == NONE else _mask_out_of_range(item.s0 + 1, start, end)
        positions[first], positions[first + 1], positions[first + 2] = item.s0, item.l, item.l2
        positions[first + 3], positions[first + 4] = item.r, item.r2
        positions[first + 5], positions[first + 6] = (
            _mask_out_of_range(item.s0 - 1, start, end),
            after,
        )
        positions[first + 7] = item.rl
    positions[16], positions[17], positions[18] = third.s0, third.l, states[third.below].s0
    for ahead in range(4):
        positions[19 + ahead] = _mask_out_of_range(top.next + ahead, start, end)
    positions[23], positions[24], positions[25] = (
        top.b0l,
        top.b0l2,
        _mask_out_of_range(top.next - 1, start, end),
    )
    positions[26], positions[27], positions[28] = top.lefts, top.rights, second.lefts
    positions[29], positions[30] = second.rights, top.b0_lefts
    positions[31], positions[32] = (
        bucket_distance(top.s0, positions[19]),
        bucket_distance(second.s0, top.s0),
    )


@tight_kernel
def bucket_distance(first: int, second: int) -> int:
    """Round the distance down to 1, 2, 3, 4, 5, 8 or 12. Return 0 if a word is missing."""
    return 0 if min(first, second) == NONE else int(_DISTANCE_BUCKETS[min(abs(second - first), 12)])


@tight_kernel
def _mask_out_of_range(word: int, start: int, end: int) -> int:
    return word if start <= word < end else NONE


@tight_kernel
def initialise_oracle(oracle: Oracle, start: int, end: int) -> None:
    for word in range(start, end):
        oracle.buffer_child_counts[oracle.heads[word]] += 1


@tight_kernel
def compute_move_cost(oracle: Oracle, states: StructArray, index: int, move: int, end: int) -> int:
    """Count the gold arcs that `move` makes unreachable (Goldberg and Nivre 2013)."""
    if not is_allowed(states, index, move, end):
        return FORBIDDEN_COST
    s0, b0 = states[index].s0, states[index].next
    if move == SHIFT:
        head = oracle.heads[b0]
        loses_head = head != s0 and (head == NONE or oracle.is_stacked[head])
        return int(oracle.stack_child_counts[b0] + loses_head)
    head = oracle.heads[s0]
    is_reachable = head == NONE or head >= b0 or head == states[states[index].below].s0
    loses_head = is_reachable and head != get_assigned_head(states, index, move, end)
    return int(oracle.buffer_child_counts[s0] + loses_head)


@tight_kernel
def update_oracle(oracle: Oracle, states: StructArray, index: int, move: int) -> None:
    """Update the oracle's counts for `move`. All are 0 again at the end of a sentence."""
    is_shift = move == SHIFT
    word = states[index].next if is_shift else states[index].s0
    oracle.is_stacked[word] = is_shift
    oracle.buffer_child_counts[oracle.heads[word]] -= is_shift
    oracle.stack_child_counts[oracle.heads[word]] += 1 if is_shift else -1
