"""Exports an automaton as SVG, JSON or a Mermaid state diagram."""

import json
import re

import numpy as np

from syntagma.automata import plots
from syntagma.automata.automaton import ACCEPT, NO_STATE, Automaton
from syntagma.core.arrays import Float64Array

# Graphviz takes minutes to lay out more than a few hundred edges.
_MAX_SVG_EDGES = 200
_MAX_LABEL_WIDTH = 200
_MERMAID_SYNTAX = re.compile(r"[^\w ,./()+-]|\b_|_\b|(?<=direction) ")


def format_svg(machine: Automaton) -> str:
    diagram = plots.StateDiagram.from_automaton(machine, _MAX_SVG_EDGES)
    return diagram.render_svg(caption=diagram.describe_truncation())


def format_json(machine: Automaton, threshold: float | None, durations: Float64Array | None) -> str:
    document: dict[str, object] = {"kind": machine.kind, "symbols": [*machine.symbols], "start": 0}
    if threshold is not None:
        document["threshold"] = threshold
    document["states"] = [
        _serialise_state(machine, state, durations) for state in range(machine.states)
    ]
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def _serialise_state(
    machine: Automaton, state: int, durations: Float64Array | None
) -> dict[str, object]:
    targets, counts = machine.table[state], machine.counts[state]
    outputs = machine.labels.decode(machine.outputs[state])
    seconds = [] if durations is None else durations[state].tolist()
    transitions = [
        {"symbol": machine.symbols[code], "to": int(targets[code]), "count": int(counts[code])}
        | ({"output": outputs[code]} if machine.kind == "mealy" else {})
        | ({"median_seconds": seconds[code]} if seconds and seconds[code] >= 0 else {})
        for code in np.flatnonzero(targets != NO_STATE).tolist()
    ]
    entry = {"state": state, "stops": int(counts[-1]), "transitions": transitions}
    if machine.kind in ("dfa", "moore"):
        entry["label"] = outputs[-1]
    if machine.kind == "dfa":
        entry["accepting"] = bool(machine.outputs[state, -1] == ACCEPT)
    return entry


def format_mermaid(machine: Automaton) -> str:
    statements = ["[*] --> s0"]
    for state in range(machine.states):
        if len(lines := plots.format_state(machine, state)) > 1:
            statements.append(f"s{state}: {_escape_mermaid(lines)}")
        for edge in plots.group_transitions(machine, state):
            lines = [
                plots.format_transition(machine, state, code, _MAX_LABEL_WIDTH)
                for code in edge.symbols
            ]
            statements.append(f"s{state} --> s{edge.target}: {_escape_mermaid(lines)}")
        if plots.is_final(machine, state):
            statements.append(f"s{state} --> [*]")
    return "stateDiagram-v2\n" + "".join(f"    {statement}\n" for statement in statements)


def _escape_mermaid(lines: list[str]) -> str:
    """Mermaid interprets Markdown, HTML and its own keywords, except as entity codes."""
    return "<br>".join(
        _MERMAID_SYNTAX.sub(lambda match: f"#{ord(match[0])};", line) for line in lines
    )
