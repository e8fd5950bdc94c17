from functools import cache

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from syntagma.syntax.algorithms import arc_hybrid
from syntagma.syntax.algorithms.arc_hybrid import (
    FORBIDDEN_COST,
    LEFT,
    RIGHT,
    SHIFT,
    STATE_DTYPE,
    Oracle,
)
from syntagma.syntax.algorithms.token_features import NONE
from tests.syntax.samples import sample_projective_tree


def list_legal_moves(stack, buffer_start, size):
    """Yield each legal move with the resulting stack, buffer start and arc."""
    if stack and (buffer_start < size or len(stack) == 1):
        yield (
            LEFT,
            stack[:-1],
            buffer_start,
            (stack[-1], buffer_start if buffer_start < size else NONE),
        )
    if len(stack) > 1:
        yield RIGHT, stack[:-1], buffer_start, (stack[-1], stack[-2])
    if buffer_start < size:
        yield SHIFT, (*stack, buffer_start), buffer_start + 1, None


@given(st.integers(1, 8), st.integers(0, 999))
def test_dynamic_oracle_matches_exhaustive_search(size, seed):
    random = np.random.default_rng(seed)
    gold = sample_projective_tree(random, range(size))

    @cache
    def count_reachable_arcs(stack, buffer_start):
        after = list_legal_moves(stack, buffer_start, size)
        return max(
            ((arc in gold.items()) + count_reachable_arcs(s, f) for _, s, f, arc in after),
            default=0,
        )

    oracle = Oracle.from_heads(np.array([gold[word] for word in range(size)], np.int32))
    states, stack, buffer_start = np.zeros(2 * size + 1, STATE_DTYPE), (), 0
    arc_hybrid.initialise_state(states, 0)
    arc_hybrid.initialise_oracle(oracle, 0, size)
    for index in range(2 * size):
        options = list(list_legal_moves(stack, buffer_start, size))
        gains = {
            move: (arc in gold.items()) + count_reachable_arcs(s, f) for move, s, f, arc in options
        }
        costs = {
            move: arc_hybrid.compute_move_cost(oracle, states, index, move, size)
            for move in range(3)
        }
        assert {move for move in costs if costs[move] < FORBIDDEN_COST} == set(gains)
        assert gains[min(costs, key=costs.get)] == count_reachable_arcs(stack, buffer_start)
        move, stack, buffer_start, _ = options[random.integers(len(options))]
        arc_hybrid.update_oracle(oracle, states, index, move)
        arc_hybrid.apply_move(states, index, move, index + 1)
        assert states[index + 1]["s0"] == (stack[-1] if stack else NONE)
    assert not any(counts.any() for counts in oracle[1:])
