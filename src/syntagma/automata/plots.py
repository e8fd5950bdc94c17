"""State diagrams. A large automaton is reduced to its most frequent transitions."""

import heapq
import math
import textwrap
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from syntagma.automata.automaton import ACCEPT, NO_STATE, Automaton
from syntagma.core.arrays import Float64Array
from syntagma.core.errors import escape_control_characters, truncate_text
from syntagma.core.symbols import UNKNOWN_CODE
from syntagma.report import graphs
from syntagma.report.units import format_duration

SELF_LOOP_MARKER = "↻"

_MAX_SYMBOLS_PER_EDGE = 5
_MAX_LABEL_WIDTH = 36
_MAX_LINES_PER_SYMBOL = 3


class DiagramEdge(NamedTuple):
    """All transitions from one state to another, with symbols in descending frequency."""

    source: int
    target: int
    symbols: list[int]
    frequency: int


class StateDiagram(NamedTuple):
    machine: Automaton
    edges: list[DiagramEdge]

    @classmethod
    def from_automaton(
        cls,
        machine: Automaton,
        max_edges: int,
        coverage: float = math.inf,
        min_frequency: float = 0,
    ) -> StateDiagram:
        """Select edges best-first from the initial state, by frequency.

        Stop at `max_edges`, or once the edges carry the fraction `coverage` of all training steps.
        Skip an edge below `min_frequency`, unless it is the main exit of its source state.
        """
        uncovered = coverage * max(1, int(machine.counts[:, :-1].sum()))
        edges: list[DiagramEdge] = []
        visited = {0}
        frontier = [(-edge.frequency, edge) for edge in group_transitions(machine, 0)]
        heapq.heapify(frontier)
        while frontier and len(edges) < max_edges and uncovered > 0:
            _, edge = heapq.heappop(frontier)
            if edge.frequency < min_frequency and not _is_main_exit(machine, edge):
                continue
            edges.append(edge)
            uncovered -= edge.frequency
            if edge.target not in visited:
                visited.add(edge.target)
                for successor in group_transitions(machine, edge.target):
                    heapq.heappush(frontier, (-successor.frequency, successor))
        return cls(machine, edges)

    @property
    def visible_states(self) -> list[int]:
        """The states in discovery order, which makes the layout follow the most frequent path."""
        return list(dict.fromkeys([0, *(edge.target for edge in self.edges)]))

    def describe_truncation(self) -> str:
        """Return how much of the automaton is drawn, or an empty string if all of it is."""
        machine = self.machine
        transition_count = sum(len(edge.symbols) for edge in self.edges)
        if transition_count == machine.transitions:
            return ""
        size = (
            f"{len(self.visible_states):,} of {machine.states:,} states and "
            f"{transition_count:,} of {machine.transitions:,} transitions"
        )
        if not (step_count := machine.counts[:, :-1].sum()):
            return f"Only the part nearest the initial state is drawn: {size}."
        # Rounded down, so that a partial diagram never claims 100%.
        coverage = int(1000 * sum(edge.frequency for edge in self.edges) / step_count) / 1000
        return f"Only the most used part is drawn: {size}, which carry {coverage:.1%} of all steps."

    def render_svg(self, caption: str = "") -> str:
        return graphs.render_graph(*self.build_graph(), caption)

    def build_graph(
        self, durations: Float64Array | None = None
    ) -> tuple[list[graphs.Node], list[graphs.Edge]]:
        """Label and weight edges by frequency, or by the median `durations[state, symbol]`.

        Self-loops are listed inside their state, because their labels would overlap edges.
        """
        labels = {state: format_state(self.machine, state) for state in self.visible_states}
        edges = []
        for edge in self.edges:
            lines = self._format_edge(edge, durations)
            if edge.source == edge.target:
                labels[edge.source] += lines
            elif durations is None:
                edges.append(graphs.Edge(edge.source, edge.target, lines, edge.frequency))
            else:
                seconds = durations[edge.source, edge.symbols].max(initial=0)
                edges.append(graphs.Edge(edge.source, edge.target, lines, seconds))
        loop_states = {edge.source for edge in self.edges if edge.source == edge.target}
        nodes = [
            graphs.Node(state, lines, is_final(self.machine, state), state in loop_states)
            for state, lines in labels.items()
        ]
        return nodes, edges

    def _format_edge(self, edge: DiagramEdge, durations: Float64Array | None) -> list[str]:
        is_truncated = len(edge.symbols) > _MAX_SYMBOLS_PER_EDGE
        codes = edge.symbols[: _MAX_SYMBOLS_PER_EDGE - 1] if is_truncated else edge.symbols
        prefix = f"{SELF_LOOP_MARKER} " if edge.source == edge.target else ""
        lines = []
        for code in codes:
            first, *rest = self._wrap_transition(edge.source, code, durations)
            lines += [prefix + first, *rest]
        if is_truncated:
            lines.append(f"{prefix}and {len(edge.symbols) - len(codes):,} more")
        return lines

    def _wrap_transition(self, state: int, code: int, durations: Float64Array | None) -> list[str]:
        """A log's symbols are whole messages, which often differ only after their first words."""
        machine = self.machine
        if machine.kind != "stochastic":
            return [format_transition(machine, state, code, _MAX_LABEL_WIDTH)]
        text = truncate_text(machine.symbols[code], _MAX_LABEL_WIDTH * (_MAX_LINES_PER_SYMBOL + 1))
        *lines, last = textwrap.wrap(
            escape_control_characters(text),
            _MAX_LABEL_WIDTH,
            max_lines=_MAX_LINES_PER_SYMBOL,
            placeholder="…",
        ) or ['""']
        if durations is None:
            value = f"{machine.counts[state, code]:,}" if machine.counts[state, code] else ""
        else:
            value = format_duration(durations[state, code]) if durations[state, code] >= 0 else ""
        return [*lines, f"{last} ({value})" if value else last]


def _is_main_exit(machine: Automaton, edge: DiagramEdge) -> bool:
    """Whether no other way to leave the source state, including stopping, is more frequent."""
    is_exit = np.append(machine.table[edge.source] != edge.source, True)
    return edge.source != edge.target and bool(
        edge.frequency >= machine.counts[edge.source, is_exit].max()
    )


def group_transitions(machine: Automaton, state: int) -> list[DiagramEdge]:
    """Group the outgoing transitions of `state` by target."""
    targets, counts = machine.table[state], machine.counts[state, :-1]
    codes = np.flatnonzero(targets != NO_STATE)
    codes_by_target = defaultdict(list)
    for code in codes[np.argsort(-counts[codes], kind="stable")].tolist():
        codes_by_target[int(targets[code])].append(code)
    return [
        DiagramEdge(state, target, symbols, int(counts[symbols].sum()))
        for target, symbols in codes_by_target.items()
    ]


def is_final(machine: Automaton, state: int) -> bool:
    if machine.kind == "stochastic":
        return bool(machine.counts[state, -1])
    return machine.kind == "dfa" and bool(machine.outputs[state, -1] == ACCEPT)


def format_state(machine: Automaton, state: int) -> list[str]:
    output, stop_count = machine.outputs[state, -1], machine.counts[state, -1]
    lines = [f"s{state}"]
    if machine.kind == "moore" and output != UNKNOWN_CODE:
        lines.append(truncate_text(machine.labels[output], _MAX_LABEL_WIDTH))
    if stop_count and machine.kind != "mealy":
        lines.append(f"{stop_count:,} end")
    return lines


def format_transition(machine: Automaton, state: int, code: int, max_width: int) -> str:
    output, count = machine.outputs[state, code], machine.counts[state, code]
    text = truncate_text(machine.symbols[code], max_width)
    if output != UNKNOWN_CODE:
        text += f" / {truncate_text(machine.labels[output], max_width)}"
    return f"{text} ({count:,})" if count else text
