"""Generated problems for the automata benchmarks: random machines and their traces."""

import math
from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

import numpy as np

from syntagma import automata
from syntagma.core.symbols import Vocabulary

type Strings = list[tuple[int, ...]]


class Problem(NamedTuple):
    strings: Strings
    labels: list[int]
    test_strings: Strings
    test_labels: list[int]


def generate_abbadingo_problem(state_count: int, size: int, seed: int, noise: float = 0) -> Problem:
    """Generate a problem as in Abbadingo One (Lang, Pearlmutter and Price 1998)."""
    rng = np.random.default_rng(seed)
    bits = round(math.log2(state_count))
    table = np.zeros((1, 2), int)
    while _compute_depth(table) != 2 * bits - 2:
        table = rng.integers(state_count * 5 // 4, size=(state_count * 5 // 4, 2))
    accepting = rng.integers(2, size=len(table))
    # Without its leading 1, each binary number stands for one string.
    numbers = rng.choice(2 ** (2 * bits + 4) - 1, size + 1800, replace=False) + 1
    strings = [tuple(map(int, f"{number:b}"[1:])) for number in numbers]
    rows = table.tolist()
    labels = accepting[[_run_string(rows, string) for string in strings]]
    labels[:size] ^= rng.random(size) < noise
    return Problem(strings[:size], labels[:size].tolist(), strings[size:], labels[size:].tolist())


def _compute_depth(table: np.ndarray) -> int:
    visited, frontier, depth = {0}, {0}, 0
    while frontier := set(table[list(frontier)].ravel().tolist()) - visited:
        visited |= frontier
        depth += 1
    return depth


def _run_string(table: list[list[int]], string: tuple[int, ...]) -> int:
    state = 0
    for symbol in string:
        state = table[state][symbol]
    return state


def generate_inputs(symbols: Sequence[Any], count: int, seed: int) -> list[list[Any]]:
    """Generate traces of 5 to 25 uniformly random symbols."""
    rng = Random(seed)
    return [rng.choices(symbols, k=rng.randint(5, 25)) for _ in range(count)]


def generate_stochastic_machine(state_count: int, symbol_count: int, seed: int) -> automata.Machine:
    """Each state has about a third of the symbols, and some states can end a trace."""
    rng = np.random.default_rng(seed)
    allowed = rng.random((state_count, symbol_count + 1)) < 0.3
    allowed[np.arange(state_count), rng.integers(symbol_count, size=state_count)] = True
    counts = np.ceil(rng.exponential(1000, allowed.shape)).astype(np.int64) * allowed
    counts[:, -1] = np.maximum(counts[:, -1], 30)
    targets = rng.integers(state_count, size=(state_count, symbol_count))
    table = np.where(allowed[:, :-1], targets, -1)
    symbols, outputs = Vocabulary(tuple(range(symbol_count))), np.full(counts.shape, -1, np.int32)
    return automata.Machine(
        "stochastic", symbols, table.astype(np.int32), Vocabulary(()), outputs, counts
    )
