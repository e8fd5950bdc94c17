"""Shortest paths and shortest separating sequences between the states of a Mealy machine."""

from typing import NamedTuple

import numpy as np

from syntagma.automata.active.folding import Hypothesis
from syntagma.automata.automaton import NO_STATE
from syntagma.core.arrays import Int32Array
from syntagma.core.jit.kernels import tight_kernel

INFINITE_LENGTH = 1 << 20


class PairSequences(NamedTuple):
    """A shortest input sequence for each pair of states, as its length and its first symbol."""

    lengths: Int32Array
    first_symbols: Int32Array


def _create_sequences(state_count: int) -> PairSequences:
    lengths = np.full((state_count, state_count), INFINITE_LENGTH, np.int32)
    return PairSequences(lengths, np.zeros_like(lengths))


def compute_paths(table: Int32Array) -> PairSequences:
    paths = _create_sequences(len(table))
    _search_paths(table, paths, np.empty(len(table), np.int32))
    return paths


def compute_separators(machine: Hypothesis) -> PairSequences:
    """Find sequences with different outputs from two states. A missing transition ends one."""
    separators = _create_sequences(len(machine.table))
    _relax_separators(machine, separators)
    return separators


def get_path(table: Int32Array, paths: PairSequences, source: int, target: int) -> list[int]:
    word = []
    while source != target:
        word.append(paths.first_symbols.item(source, target))
        source = table.item(source, word[-1])
    return word


def get_separator(
    table: Int32Array, separators: PairSequences, first: int, second: int
) -> list[int]:
    """Return the separating sequence of two states, which is empty if they have none."""
    word = []
    for _ in range(separators.lengths.item(first, second) % INFINITE_LENGTH):
        word.append(separators.first_symbols.item(first, second))
        first, second = table.item(first, word[-1]), table.item(second, word[-1])
    return word


@tight_kernel
def _search_paths(table: Int32Array, paths: PairSequences, queue: Int32Array) -> None:
    for source in range(len(table)):
        lengths, first_symbols = paths.lengths[source], paths.first_symbols[source]
        lengths[source], queue[0] = 0, source
        head, tail = 0, 1
        while head < tail:
            state = queue[head]
            for symbol, target in enumerate(table[state]):
                if target != NO_STATE and lengths[target] == INFINITE_LENGTH:
                    lengths[target], queue[tail] = lengths[state] + 1, target
                    first_symbols[target] = first_symbols[state] if head else symbol
                    tail += 1
            head += 1


@tight_kernel
def _relax_separators(machine: Hypothesis, separators: PairSequences) -> None:
    """Bellman-Ford on pairs of states. Pass `n` settles the pairs whose length is at most `n`."""
    table, outputs = machine
    lengths, first_symbols = separators
    pass_count, has_changed = 0, True
    while has_changed:
        pass_count, has_changed = pass_count + 1, False
        for first in range(len(table) - 1, 0, -1):
            for second in range(first - 1, -1, -1):
                for symbol in range(table.shape[1]):
                    if lengths[first, second] <= pass_count:
                        break
                    left, right = table[first, symbol], table[second, symbol]
                    if left == NO_STATE or right == NO_STATE:
                        continue
                    is_different = outputs[first, symbol] != outputs[second, symbol]
                    length = 1 if is_different else lengths[left, right] + 1
                    if length < lengths[first, second]:
                        lengths[first, second] = lengths[second, first] = length
                        first_symbols[first, second] = first_symbols[second, first] = symbol
                        has_changed = True
