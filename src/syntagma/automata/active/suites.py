"""Test suites by the W-method (Chow 1978) and the Wp-method (Fujiwara and others 1991).

A system with at most `extra_states` more states than the machine passes only if it is equivalent.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import numpy as np

from syntagma.automata.active.folding import Hypothesis
from syntagma.automata.active.separation import (
    INFINITE_LENGTH,
    compute_paths,
    compute_separators,
    get_path,
    get_separator,
)
from syntagma.automata.algorithms.operations import complete_automaton, minimise_automaton
from syntagma.automata.automaton import NO_STATE, Automaton
from syntagma.core.arrays import BoolArray, Int64Array
from syntagma.core.errors import InputError
from syntagma.core.symbols import UNKNOWN_CODE
from syntagma.core.validation import check_choice, check_range

Method = Literal["wp", "w"]
type Word = tuple[int, ...]

MAX_TEST_COUNT = 2_000_000
MAX_SUITE_STATES = 2_000
_MAX_EXTRA_STATES = 20


def convert_to_mealy[A: Automaton](machine: A) -> A:
    """Return a minimal Mealy machine. A DFA or Moore machine outputs each target's label."""
    if machine.kind == "stochastic":
        raise InputError("a stochastic automaton has no outputs to test")
    if machine.kind == "dfa":
        machine = complete_automaton(machine)
    outputs = machine.outputs.copy()
    if machine.kind != "mealy":
        outputs[:, :-1] = np.where(machine.table == NO_STATE, -1, outputs[machine.table, -1])
        outputs[:, -1] = UNKNOWN_CODE
    table = np.where(outputs[:, :-1] == UNKNOWN_CODE, NO_STATE, machine.table)
    return minimise_automaton(replace(machine, kind="mealy", table=table, outputs=outputs))


def get_hypothesis(machine: Automaton) -> Hypothesis:
    return Hypothesis(*map(np.ascontiguousarray, (machine.table, machine.outputs[:, :-1])))


def build_suite(machine: Hypothesis, method: Method, extra_states: int) -> list[Word]:
    """Return the tests, shortest first. None is a prefix of another or leaves the machine."""
    check_choice("method", method, Method)
    check_range("extra_states", extra_states, 0, _MAX_EXTRA_STATES)
    table = machine.table
    if len(table) > MAX_SUITE_STATES:
        raise InputError(
            f"the machine exceeds the limit of {MAX_SUITE_STATES:,} states for a suite"
        )
    suffixes, identifiers = _select_suffixes(machine)
    rows, paths = table.tolist(), compute_paths(table)
    layer = [(tuple(get_path(table, paths, 0, state)), state) for state in range(len(table))]
    tests: list[Word] = []
    for depth in range(extra_states + 2):
        is_last = depth > extra_states
        for prefix, state in layer:
            for suffix in (identifiers[state] if is_last and method == "wp" else suffixes) or [()]:
                tests.append(prefix + tuple(_follow_word(rows, state, suffix)))
            _check_size(len(tests))
        if not is_last:
            _check_size(len(layer) * table.shape[1])
            layer = [
                ((*prefix, symbol), target)
                for prefix, state in layer
                for symbol, target in enumerate(rows[state])
                if target != NO_STATE
            ]
    ordered = pairwise([*sorted(tests), ()])
    return sorted((test for test, after in ordered if after[: len(test)] != test), key=len)


def _check_size(test_count: int) -> None:
    if test_count > MAX_TEST_COUNT:
        raise InputError(
            f"the suite exceeds the limit of {MAX_TEST_COUNT:,} tests; lower `extra_states`"
        )


def _follow_word(rows: list[list[int]], state: int, word: Word) -> Iterator[int]:
    """Yield the symbols of `word` up to the first missing transition."""
    for symbol in word:
        if (state := rows[state][symbol]) == NO_STATE:
            return
        yield symbol


def _select_suffixes(machine: Hypothesis) -> tuple[list[Word], list[list[Word]]]:
    """Return a characterisation set, and for each state a subset that identifies it."""
    separators = compute_separators(machine)
    # The length of each pair's separator, or 0 once a suffix separates it. A long one goes first,
    # since it separates many other pairs too.
    pending = separators.lengths % INFINITE_LENGTH
    suffixes, responses = [], []
    while pending.any():
        first, second = divmod(int(pending.argmax()), len(pending))
        suffixes.append(tuple(get_separator(machine.table, separators, first, second)))
        responses.append(_run_from_all_states(machine, suffixes[-1]))
        pending[_find_separated(responses[-1][:, None], responses[-1])] = 0
    identifiers: list[list[Word]] = [[] for _ in pending]
    for state, identifier in enumerate(identifiers if suffixes else ()):
        separates = np.array([_find_separated(outputs[state], outputs) for outputs in responses])
        while separates.any():
            best = int(separates.sum(axis=1).argmax())
            identifier.append(suffixes[best])
            separates &= ~separates[best]
    return suffixes, identifiers


def _run_from_all_states(machine: Hypothesis, word: Word) -> Int64Array:
    """Return [state, position]: the outputs, which are -1 from a missing transition on."""
    states, columns = np.arange(len(machine.table)), []
    for symbol in word:
        columns.append(np.where(states == NO_STATE, UNKNOWN_CODE, machine.outputs[states, symbol]))
        states = np.where(states == NO_STATE, NO_STATE, machine.table[states, symbol])
    return np.column_stack(columns)


def _find_separated(first: np.ndarray, second: np.ndarray) -> BoolArray:
    """Compare output sequences along the last axis, where both are defined."""
    is_different = (first != second) & (first != UNKNOWN_CODE) & (second != UNKNOWN_CODE)
    return np.asarray(is_different.any(axis=-1))
