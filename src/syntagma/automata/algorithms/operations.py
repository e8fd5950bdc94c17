"""Canonical numbering, completion, and minimisation by Moore's algorithm (1956)."""

from dataclasses import replace

import numpy as np

from syntagma.automata.automaton import NO_STATE, Automaton, pad_table
from syntagma.core.arrays import Int64Array, compute_row_keys
from syntagma.core.symbols import UNKNOWN_CODE


def renumber_states[A: Automaton](machine: A, start: int = 0) -> A:
    """Return the states reachable from `start`, numbered in breadth-first order."""
    # The extra last element maps NO_STATE (-1) to itself.
    new_numbers = np.full(machine.states + 1, NO_STATE, np.int32)
    new_numbers[start] = 0
    order = [start]
    for state in order:
        targets = machine.table[state]
        is_unvisited = (targets != NO_STATE) & (new_numbers[targets] == NO_STATE)
        for target in dict.fromkeys(targets[is_unvisited].tolist()):
            new_numbers[target] = len(order)
            order.append(target)
    table = new_numbers[machine.table[order]]
    return replace(
        machine, table=table, outputs=machine.outputs[order], counts=machine.counts[order]
    )


def complete_automaton[A: Automaton](machine: A) -> A:
    """Redirect all missing transitions to a new rejecting sink state."""
    if machine.is_complete:
        return machine
    symbol_count, sink_state = len(machine.symbols), machine.states
    table = pad_table(machine.table, symbol_count, NO_STATE)[:, :-2]
    table[table == NO_STATE] = sink_state
    outputs = pad_table(machine.outputs, symbol_count, UNKNOWN_CODE)[:, :-1]
    outputs[sink_state, -1] = machine.sink_output
    counts = pad_table(machine.counts, symbol_count, 0)[:, :-1]
    return replace(machine, table=table, outputs=outputs, counts=counts)


def minimise_automaton[A: Automaton](machine: A) -> A:
    """Merge equivalent states by partition refinement, and add up their counts."""
    completed = complete_automaton(machine)
    blocks, block_count = _number_distinct_rows(compute_signatures(completed)), 0
    while blocks.max() + 1 > block_count:
        block_count = int(blocks.max()) + 1
        blocks = _number_distinct_rows(np.column_stack([blocks, blocks[completed.table]]))
    blocks = blocks[: machine.states]

    table = np.full((block_count, machine.table.shape[1]), NO_STATE, np.int32)
    target_blocks = np.append(blocks, NO_STATE).astype(np.int32)[machine.table]
    np.maximum.at(table, blocks, target_blocks)  # An existing transition overrides NO_STATE.
    outputs = np.full((block_count, machine.outputs.shape[1]), UNKNOWN_CODE, np.int32)
    outputs[blocks] = machine.outputs
    counts = np.zeros(outputs.shape, np.int64)
    np.add.at(counts, blocks, machine.counts)
    return renumber_states(replace(machine, table=table, outputs=outputs, counts=counts), blocks[0])


def compute_signatures(machine: Automaton) -> np.ndarray:
    """Return [state, symbol or end]: the observable output or probability, or -1 for none."""
    if machine.kind == "stochastic":
        totals = machine.counts.sum(axis=1, keepdims=True)
        return np.where(machine.counts > 0, machine.counts / np.maximum(totals, 1), UNKNOWN_CODE)
    return machine.outputs


def _number_distinct_rows(rows: np.ndarray) -> Int64Array:
    return np.unique(compute_row_keys(rows), return_inverse=True)[1]
