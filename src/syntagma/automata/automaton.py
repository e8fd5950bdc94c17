"""The array representation of a deterministic automaton, and running traces on it."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.symbols import UNKNOWN_CODE, SymbolSequences, Vocabulary

Kind = Literal["dfa", "moore", "mealy", "stochastic"]

KIND_NAMES = {
    "dfa": "DFA",
    "moore": "Moore machine",
    "mealy": "Mealy machine",
    "stochastic": "stochastic automaton",
}
REJECT, ACCEPT = 0, 1
NO_STATE = -1
END_MARKER = "<end>"
MAX_STATES = 20_000
MAX_CELLS = 20_000_000  # States times symbols.


@dataclass(frozen=True, eq=False, repr=False)
class Automaton:
    """State 0 is initial. `outputs` and `counts` have an extra column for the end of a trace."""

    kind: Kind
    symbols: Vocabulary
    table: Int32Array  # [state, symbol]: the next state, or NO_STATE.
    labels: Vocabulary  # Decodes `outputs`. For a DFA, the (reject, accept) labels.
    outputs: Int32Array  # In the symbol columns for a Mealy machine, otherwise in the end column.
    counts: Int64Array  # The transition and stop frequencies in the training data.

    @property
    def states(self) -> int:
        return len(self.table)

    @property
    def transitions(self) -> int:
        return int(np.count_nonzero(self.table != NO_STATE))

    @property
    def is_complete(self) -> bool:
        return self.transitions == self.table.size

    @property
    def sink_output(self) -> int:
        """The output of the implicit sink state, which missing transitions lead to."""
        return REJECT if self.kind == "dfa" else UNKNOWN_CODE


@dataclass(frozen=True)
class Steps:
    """Concatenated traces, each terminated by an end symbol.

    Codes are column indices: `len(symbols)` is the end symbol, and one more is any unknown symbol.
    """

    codes: Int32Array
    starts: Int64Array
    ends: Int64Array  # The position of each trace's end symbol.

    @classmethod
    def from_sequences(cls, traces: SymbolSequences, symbols: Vocabulary) -> Self:
        codes = traces.symbols.encode_with(symbols)
        codes = np.insert(codes, traces.offsets[1:], len(symbols))
        codes[codes == UNKNOWN_CODE] = len(symbols) + 1
        offsets = traces.offsets + np.arange(len(traces) + 1)
        return cls(codes, offsets[:-1], offsets[1:] - 1)

    def drop_ends(self, values: np.ndarray) -> np.ndarray:
        """Remove from the per-step `values` those of the end symbols."""
        return np.delete(values, self.ends)


def pad_table(array: np.ndarray, symbol_count: int, fill_value: float) -> np.ndarray:
    """Add a row for the sink state, and columns up to that of unknown symbols."""
    result = np.full((len(array) + 1, symbol_count + 2), fill_value, array.dtype)
    result[:-1, : array.shape[1]] = array
    return result


def run_traces(
    table: Int32Array, steps: Steps, fallback_states: Int32Array | None = None
) -> Int32Array:
    """Run the traces, and return each step's (state, symbol) as a flat index into a padded table.

    A missing transition leads to the sink state, or to `fallback_states[symbol]` if that is given.
    """
    state_count, symbol_count = table.shape
    targets = pad_table(table, symbol_count, NO_STATE)
    if fallback_states is None:
        targets[targets == NO_STATE] = state_count
    else:
        known_targets = targets[:, :symbol_count]
        known_targets[:] = np.where(known_targets == NO_STATE, fallback_states, known_targets)
        targets[:, -1] = np.arange(state_count + 1)  # An unknown symbol is a self-loop.
    targets[:, symbol_count] = 0  # The end symbol resets the state for the next trace.
    cells = np.empty(len(steps.codes), np.int32)
    _follow_transitions(targets.ravel() * np.int32(symbol_count + 2), steps.codes, cells)
    return cells


def compute_output_codes(machine: Automaton, steps: Steps) -> Int32Array:
    """Return one output code per symbol for a Mealy machine, and otherwise one per trace."""
    outputs = pad_table(machine.outputs, len(machine.symbols), machine.sink_output).ravel()
    cells = run_traces(machine.table, steps)
    return outputs[steps.drop_ends(cells) if machine.kind == "mealy" else cells[steps.ends]]


@tight_kernel
def _follow_transitions(next_row_offsets: Int32Array, codes: Int32Array, cells: Int32Array) -> None:
    """Targets are premultiplied by the row length, so a step costs one addition and one load."""
    row_offset = 0
    for step in range(len(codes)):
        cells[step] = row_offset + codes[step]
        row_offset = next_row_offsets[row_offset + codes[step]]
