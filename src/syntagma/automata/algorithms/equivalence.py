"""Equivalence checking by the algorithm of Hopcroft and Karp (1971)."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from syntagma.automata.algorithms.operations import complete_automaton, compute_signatures
from syntagma.automata.automaton import KIND_NAMES, NO_STATE, Automaton
from syntagma.core.arrays import Int32Array
from syntagma.core.errors import InputError
from syntagma.core.io import sequence_files
from syntagma.core.results import format_cell
from syntagma.core.symbols import UNKNOWN_CODE, Symbol, Vocabulary

# A trace as a linked list of (prefix, last symbol code), so that traces share their prefixes.
type _Path = tuple[_Path, int] | None


@dataclass(frozen=True)
class Difference:
    """A shortest counterexample to the equivalence of two machines; false if there is none.

    Attributes
    ----------
    trace : list of symbols or None
        The counterexample.
    first, second : symbol, float or None
        The label or last output of each machine on `trace`. For stochastic automata, the
        probability of its last symbol, or of stopping after it.
    about : str
        Which of those quantities `first` and `second` are.
    """

    trace: list[Symbol] | None = None
    first: Symbol | float | None = None
    second: Symbol | float | None = None
    about: str = "label"

    def __bool__(self) -> bool:
        return self.trace is not None

    def format_lines(self) -> Iterator[str]:
        if self.trace is None:
            yield "equivalent"
            return
        yield f"differ on\t{sequence_files.format_sequence(self.trace)}"
        for name, value in (("first", self.first), ("second", self.second)):
            yield f"{name} {self.about}\t{'?' if value is None else format_cell(value)}"

    def to_records(self) -> Iterator[dict[str, object]]:
        if self.trace is None:
            yield {"equivalent": True}
            return
        yield {
            "equivalent": False,
            "trace": self.trace,
            "first": self.first,
            "second": self.second,
            "about": self.about,
        }


def find_counterexample(first: Automaton, second: Automaton) -> Difference:
    """Compare two automata breadth first, so that the counterexample is a shortest one."""
    if first.kind != second.kind:
        kinds = f"a {KIND_NAMES[first.kind]} and a {KIND_NAMES[second.kind]}"
        raise InputError(f"only machines of the same kind can be compared, got {kinds}")
    symbols = Vocabulary.from_values([*first.symbols, *second.symbols])
    first, second = _extend_alphabet(first, symbols), _extend_alphabet(second, symbols)

    # In the disjoint union, the states of `second` are numbered from `offset`.
    offset = first.states
    table = np.vstack([first.table, second.table + offset])
    aligned = _align_labels(second, first)
    signatures = np.vstack([compute_signatures(first), compute_signatures(aligned)])
    parents = list(range(len(table)))
    queue: deque[tuple[int, int, _Path]] = deque([(0, offset, None)])
    while queue:
        left, right, path = queue.popleft()
        left_root, right_root = _find_root(parents, left), _find_root(parents, right)
        if left_root == right_root:
            continue
        parents[left_root] = right_root
        if (mismatches := np.flatnonzero(signatures[left] != signatures[right])).size:
            column = int(mismatches[0])
            is_end = column == len(symbols)
            return Difference(
                trace=symbols.decode(_flatten_path(path if is_end else (path, column))),
                first=_get_observation(first, left, column),
                second=_get_observation(second, right - offset, column),
                about=_name_observation(first, is_end),
            )
        for code, pair in enumerate(zip(table[left].tolist(), table[right].tolist(), strict=True)):
            queue.append((*pair, (path, code)))
    return Difference()


def _extend_alphabet(machine: Automaton, symbols: Vocabulary) -> Automaton:
    """Return an equivalent complete automaton over the superset `symbols`."""
    columns = np.append(machine.symbols.encode(symbols), len(machine.symbols))
    is_new = columns == UNKNOWN_CODE
    table = np.column_stack([machine.table, np.full(machine.states, NO_STATE)])[:, columns[:-1]]
    outputs = np.where(is_new, UNKNOWN_CODE, machine.outputs[:, columns])
    counts = np.where(is_new, 0, machine.counts[:, columns])
    extended = Automaton(machine.kind, symbols, table, machine.labels, outputs, counts)
    return complete_automaton(extended)


def _align_labels(machine: Automaton, reference: Automaton) -> Automaton:
    """Recode outputs to the codes of `reference`. DFAs with other labels match by acceptance."""
    codes = reference.labels.encode(machine.labels)
    if reference.kind == "dfa" and (codes == UNKNOWN_CODE).any():
        return machine
    codes[codes == UNKNOWN_CODE] = len(reference.labels)
    return replace(machine, outputs=np.append(codes, UNKNOWN_CODE)[machine.outputs])


def _find_root(parents: list[int], state: int) -> int:
    """Union-find lookup with path halving."""
    while parents[state] != state:
        parents[state] = parents[parents[state]]
        state = parents[state]
    return state


def _flatten_path(path: _Path) -> Int32Array:
    codes = []
    while path is not None:
        path, code = path
        codes.append(code)
    return np.array(codes[::-1], np.int32)


def _get_observation(machine: Automaton, state: int, column: int) -> Symbol | float | None:
    value = compute_signatures(machine)[state, column]
    if machine.kind == "stochastic":
        return max(float(value), 0.0)
    return None if value == UNKNOWN_CODE else machine.labels[value]


def _name_observation(machine: Automaton, is_end: bool) -> str:
    if machine.kind == "stochastic":
        return "probability of stopping" if is_end else "probability of the last symbol"
    return "label" if is_end else "output"
