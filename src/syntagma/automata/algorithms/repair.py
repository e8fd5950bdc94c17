"""Repairs a merged Mealy machine by local search on its errors.

State merging compares two nodes while their subtrees are still sparse, so it misses differences
that take several inputs to show. With `noise` these remain as systematic errors, and without it as
spurious states that memorise them. Here states are deleted despite a few conflicts, and conflicts
are then fixed where they originate, with the evidence of all traces pooled by the machine.
"""

import math
from dataclasses import replace

import numpy as np

from syntagma.automata.algorithms.operations import minimise_automaton, renumber_states
from syntagma.automata.algorithms.repair_moves import (
    MAX_EDIT_TRANSITIONS,
    Corpus,
    Workspace,
    adopt_transitions,
    apply_edit,
    count_errors,
    find_edit,
    find_replacement,
    index_runs,
)
from syntagma.automata.automaton import NO_STATE, Automaton, Steps, compute_output_codes, run_traces
from syntagma.automata.traces import Traces
from syntagma.core.arrays import BoolArray, Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.progress import Progress
from syntagma.core.ragged import gather_rows
from syntagma.core.rng import create_rng
from syntagma.core.symbols import UNKNOWN_CODE

# Without noise, spurious states need abundant data to arise.
_MIN_STRICT_STEPS = 1_000_000
_MAX_STATES = 1_000
# The search uses the traces that give each transition its first this many visits.
_SAMPLE_VISITS = 300
# The errors that a state must save, in successive stages. A high penalty deletes the states that
# memorise, and the final ones leave no error. Repeating the cycle escapes local minima.
_FINAL_PENALTIES = (0.6, 0.1)
_STRICT_SCHEDULES = [
    (*start, 1.1, *_FINAL_PENALTIES) for start in [(100.0, 4.1, 2.1), (3.1,), (5.1,), (8.1,)]
]
_NOISY_STATE_PENALTY = 2.1
_NOISY_SCHEDULES = [(6.1, _NOISY_STATE_PENALTY)] * 2
_NOISY_EDIT_PENALTY = 1.5
_MAX_ROUNDS = 6
_ATTEMPTS_PER_ERROR_GROUP = 3
# The budget, in simulated steps.
_MIN_WORK, _WORK_PER_STEP = 300_000_000, 300
_CALL_OVERHEAD_WORK = 20_000


def repair_machine(machine: Automaton, traces: Traces, steps: Steps, noise: float) -> Automaton:
    """Return a better machine for `traces`, or `machine`. Without `noise`, it stays consistent."""
    is_large = len(steps.codes) >= _MIN_STRICT_STEPS
    if machine.kind != "mealy" or machine.states > _MAX_STATES or not (noise or is_large):
        return machine
    inputs = traces.inputs
    corpus = Corpus(inputs.symbols.codes, traces.require_outputs().codes, inputs.offsets)
    best, best_cost = machine, _measure_cost(machine, corpus, steps, noise)
    with Progress("Repairing") as progress:
        search = _Search(machine, corpus, noise, progress)
        for penalties in _NOISY_SCHEDULES if noise else _STRICT_SCHEDULES:
            search.anneal(penalties)
            candidate = _build_machine(machine, *search.get_machine(), steps)
            if (cost := _measure_cost(candidate, corpus, steps, noise)) < best_cost:
                best, best_cost = candidate, cost
            if not search.has_budget or (best is machine and cost == best_cost):
                break
    return best


class _Search:
    """Local search on a sample of the corpus, which grows as the machine changes."""

    def __init__(
        self, machine: Automaton, corpus: Corpus, noise: float, progress: Progress
    ) -> None:
        table, outputs = _complete_transitions(machine)
        hashes = np.zeros(len(corpus.offsets) - 1, np.uint64)
        _hash_traces(corpus, hashes)
        self._order = np.argsort(hashes)  # Random, but independent of the order of the traces.
        self._is_selected = np.zeros(len(hashes), bool)
        self._corpus, self._progress = corpus, progress
        self._state_count, self._noise = len(table), noise
        self._max_states = 2 * len(table) + 100
        # An edit copies each state at most once, and a deletion needs two spare rows.
        spare_rows = (0, 2 * self._max_states + 2 - len(table)), (0, 0)
        self._table, self._outputs = np.pad(table, spare_rows), np.pad(outputs, spare_rows)
        self._copies = np.full(len(self._table), -1, np.int32)
        self._work = np.array([-max(_MIN_WORK, _WORK_PER_STEP * len(corpus.inputs))])
        self._rng = create_rng(0)

    @property
    def has_budget(self) -> bool:
        return bool(self._work[0] < 0 and self._state_count <= self._max_states)

    def get_machine(self) -> tuple[Int32Array, Int32Array]:
        return self._table[: self._state_count], self._outputs[: self._state_count]

    def anneal(self, penalties: tuple[float, ...]) -> None:
        """Search at each of `penalties` in turn, and then fix the errors outside the sample."""
        self._extend_sample()
        for penalty in penalties:
            self._improve(penalty)
        for _ in range(0 if self._noise else _MAX_ROUNDS):
            if not self.has_budget or not self._extend_sample():
                return
            for penalty in _FINAL_PENALTIES:
                self._improve(penalty)

    def _extend_sample(self) -> int:
        """Return the number of traces that must be fixed."""
        table, outputs = self.get_machine()
        order, is_selected, visits = self._order, self._is_selected, np.zeros_like(table)
        failure_count = _select_traces(
            table, outputs, self._corpus, order, visits, is_selected, self._noise
        )
        self._load_sample(_take_traces(self._corpus, order[is_selected[order]]))
        return failure_count

    def _load_sample(self, corpus: Corpus) -> None:
        step_count, key_count = len(corpus.inputs), self._table.size + len(self._table)
        self._space = Workspace(
            self._table,
            self._outputs,
            corpus,
            np.empty(step_count, np.int32),
            np.empty(len(corpus.offsets) - 1, np.int32),
            np.empty(2 * step_count, np.int32),
            np.empty(key_count + 1, np.int64),
            self._work,
        )
        self._index_runs()

    def _improve(self, penalty: float) -> None:
        """Reach a local minimum of the errors plus `penalty` for each state."""
        self._delete_states(penalty)
        while self._fix_errors(penalty):
            self._delete_states(penalty)

    def _index_runs(self) -> None:
        index_runs(self._space, np.empty(len(self._space.posting_offsets), np.int32))
        self._work += 3 * len(self._space.states)
        self._progress.advance()

    def _delete_states(self, penalty: float) -> None:
        visits = np.bincount(self._space.states, minlength=self._state_count)
        numbers = np.arange(len(self._table), dtype=np.int32)
        for original in np.argsort(visits[1:], kind="stable") + 1:
            if self._work[0] >= 0:
                return
            state = int(numbers[original])
            other = find_replacement(self._space, self._state_count, state, -penalty)
            if other >= 0:
                adopt_transitions(self._space, state, other)
                renumbering = np.arange(len(self._table), dtype=np.int32)
                renumbering[state] = other
                renumbering -= renumbering > state
                numbers = renumbering[numbers]
                self._table[state:-1] = self._table[state + 1 :]
                self._outputs[state:-1] = self._outputs[state + 1 :]
                self._table[:] = renumbering[self._table]
                self._state_count -= 1
                self._index_runs()

    def _fix_errors(self, penalty: float) -> bool:
        """Try to fix a few errors of each systematic group. Return whether any edit was applied."""
        space, has_changed = self._space, False
        penalties = _NOISY_EDIT_PENALTY if self._noise else 0.0, penalty
        for step in self._select_errors(penalties[0]):
            if not self.has_budget:
                return False
            state, symbol = space.states[step], space.corpus.inputs[step]
            if self._outputs[state, symbol] == space.corpus.outputs[step]:
                continue
            trace = int(space.corpus.offsets.searchsorted(step, "right")) - 1
            steps = self._list_suspects(step, int(space.corpus.offsets[trace]))
            edit = find_edit(space, self._state_count, trace, steps, penalties, self._copies)
            self._work += _CALL_OVERHEAD_WORK
            if edit.first >= 0:
                self._state_count += apply_edit(space, self._state_count, edit, self._copies)
                self._index_runs()
                has_changed = True
        return has_changed

    def _select_errors(self, min_excess: float) -> list[int]:
        """Group errors by transition and output. Sample the groups that noise does not explain."""
        corpus, symbol_count = self._space.corpus, self._table.shape[1]
        cells = self._space.states * symbol_count + corpus.inputs
        errors = self._rng.permutation(
            np.flatnonzero(self._outputs.ravel()[cells] != corpus.outputs)
        )
        output_count = int(corpus.outputs.max()) + 1
        keys = cells[errors].astype(np.int64) * output_count + corpus.outputs[errors]
        _, firsts, groups, sizes = np.unique_all(keys)
        expected = (
            np.bincount(cells)[cells[errors[firsts]]] * self._noise / max(1, output_count - 1)
        )
        excesses = sizes - expected - 3 * np.sqrt(expected)
        selected = np.argsort(-excesses, kind="stable").tolist()
        return [
            step
            for group in selected
            if excesses[group] > min_excess
            for step in errors[groups == group][:_ATTEMPTS_PER_ERROR_GROUP].tolist()
        ]

    def _list_suspects(self, error: int, start: int) -> Int64Array:
        """Return the last step on each of the transitions up to `error`, latest first."""
        steps: dict[tuple[int, int], int] = {}
        for step in range(error, max(start, error - 10 * MAX_EDIT_TRANSITIONS) - 1, -1):
            transition = self._space.states.item(step), self._space.corpus.inputs.item(step)
            steps.setdefault(transition, step)
        return np.array([*steps.values()][:MAX_EDIT_TRANSITIONS])


def _complete_transitions(machine: Automaton) -> tuple[Int32Array, Int32Array]:
    """Copy each missing transition from the most similar state that has it."""
    table, outputs = machine.table.copy(), machine.outputs[:, :-1].copy()
    is_known = table != NO_STATE
    for state in np.flatnonzero(~is_known.all(axis=1)):
        is_shared = is_known & is_known[state]
        matches = np.where(outputs == outputs[state], 1, -2) + (table == table[state])
        similarities = (matches * is_shared).sum(axis=1)
        donors = np.where(is_known, similarities[:, None], -np.inf).argmax(axis=0)
        missing = np.flatnonzero(~is_known[state])
        table[state, missing] = table[donors[missing], missing]
        outputs[state, missing] = outputs[donors[missing], missing]
    return table.clip(0), outputs


def _take_traces(corpus: Corpus, indices: Int64Array) -> Corpus:
    steps, offsets = gather_rows(corpus.offsets, indices)
    return Corpus(corpus.inputs[steps], corpus.outputs[steps], offsets)


def _build_machine(
    original: Automaton, table: Int32Array, outputs: Int32Array, steps: Steps
) -> Automaton:
    """Count the visits, and remove the transitions that no trace takes."""
    shape = len(table) + 1, table.shape[1] + 2
    counts = np.bincount(run_traces(table, steps), minlength=math.prod(shape))
    counts = counts.reshape(shape)[:-1, :-1]
    is_used = counts[:, :-1] > 0
    outputs = np.where(is_used, outputs, UNKNOWN_CODE)
    machine = replace(
        original,
        table=np.where(is_used, table, NO_STATE),
        outputs=np.pad(outputs, ((0, 0), (0, 1)), constant_values=UNKNOWN_CODE),
        counts=counts,
    )
    return minimise_automaton(renumber_states(machine))


def _measure_cost(machine: Automaton, corpus: Corpus, steps: Steps, noise: float) -> float:
    error_count = np.count_nonzero(compute_output_codes(machine, steps) != corpus.outputs)
    if noise:
        return float(error_count + _NOISY_STATE_PENALTY * machine.states)
    return math.inf if error_count else machine.states


@tight_kernel
def _hash_traces(corpus: Corpus, hashes: np.ndarray) -> None:
    for trace in range(len(hashes)):
        value = np.uint64(1)
        for step in range(corpus.offsets[trace], corpus.offsets[trace + 1]):
            value += np.uint64((corpus.inputs[step] << 32) + corpus.outputs[step])
            value *= np.uint64(0x9E3779B97F4A7C15)
            value ^= value >> np.uint64(29)
        hashes[trace] = value


@tight_kernel
def _select_traces(
    table: Int32Array,
    outputs: Int32Array,
    corpus: Corpus,
    order: Int64Array,
    visits: Int32Array,
    is_selected: BoolArray,
    noise: float,
) -> int:
    """Also select traces on rare transitions and, without noise, with errors. Count the latter."""
    failure_count = 0
    for trace in order:
        state = 0
        for symbol in corpus.inputs[corpus.offsets[trace] : corpus.offsets[trace + 1]]:
            is_selected[trace] |= visits[state, symbol] < _SAMPLE_VISITS
            visits[state, symbol] += 1
            state = table[state, symbol]
        if not noise and count_errors(table, outputs, corpus, trace):
            is_selected[trace] = True
            failure_count += 1
    return failure_count
