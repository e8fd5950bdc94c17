"""Reads and writes automata in DOT, in the dialects of AALpy and LearnLib and handwritten ones.

The output has one edge per transition, as those tools expect. Attributes that Graphviz ignores
hold the rest: `kind`, `reject`, `accept`, `chars` and `threshold` on the graph, `output` and
`stops` on a node, and `count` on an edge.
"""

import re

import numpy as np

from syntagma.automata.algorithms.operations import renumber_states
from syntagma.automata.automaton import ACCEPT, MAX_CELLS, NO_STATE, REJECT, Automaton, Kind
from syntagma.automata.io import dot_labels
from syntagma.automata.io.dot_parser import Attributes, Edge, Graph, parse_graph
from syntagma.core.errors import InputError, quote_value
from syntagma.core.io import sequence_files
from syntagma.core.symbols import UNKNOWN_CODE, Categorical, Vocabulary
from syntagma.report.graphs import format_dot_attributes, quote_dot_string

_START_NODE = "__start0"
_UNQUOTED_PATTERN = re.compile(r'[^\s"]([^"]*[^\s"])?')
_NUMBER_PATTERN = re.compile(r"\d{1,14}(\.\d*)?(e-\d+)?", re.ASCII)


def format_automaton(machine: Automaton, chars: bool, threshold: float | None) -> str:
    settings: dict[str, str] = {"kind": machine.kind}
    if machine.kind == "dfa":
        settings["reject"] = _format_symbol(machine.labels[REJECT])
        settings["accept"] = _format_symbol(machine.labels[ACCEPT])
    if chars:
        settings["chars"] = "true"
    if threshold is not None:
        settings["threshold"] = repr(threshold)
    statements = [f"{name}={quote_dot_string(value)}" for name, value in settings.items()]
    statements += [_format_node(machine, state) for state in range(machine.states)]
    for state, code in np.argwhere(machine.table != NO_STATE).tolist():
        statements.append(_format_edge(machine, state, code))
    statements += [f'{_START_NODE} [label="", shape=none]', f'{_START_NODE} -> s0 [label=""]']
    return "digraph machine {\n" + "".join(f"{statement};\n" for statement in statements) + "}\n"


def _format_node(machine: Automaton, state: int) -> str:
    output, stop_count = machine.outputs[state, -1], machine.counts[state, -1]
    attributes = {"label": quote_dot_string(f"s{state}")}
    if machine.kind == "dfa" and output == ACCEPT:
        attributes["shape"] = "doublecircle"
    if machine.kind == "moore" and output != UNKNOWN_CODE:
        label = quote_dot_string(_format_symbol(machine.labels[output]))
        field = re.sub(r"[{}|<>]", r"\\\g<0>", label[1:-1])  # Escape the record syntax.
        attributes = {"label": f'"s{state}|{field}"', "shape": "record", "output": label}
    if stop_count:
        attributes["stops"] = str(stop_count)
    return f"s{state} {format_dot_attributes(attributes)}"


def _format_edge(machine: Automaton, state: int, code: int) -> str:
    count, output = machine.counts[state, code], machine.outputs[state, code]
    symbol = str(machine.symbols[code])
    if machine.kind == "mealy":
        outputs = [] if output == UNKNOWN_CODE else [str(machine.labels[output])]
        items = dot_labels.LIST_ITEM_PATTERN.findall("/".join([symbol, *outputs]))
        parses_as_list = len(items) > 1 and all("/" in item for item in items)
        parts = [_format_symbol(symbol, force_quotes=parses_as_list or "/" in symbol)]
        parts += [_format_symbol(text, force_quotes=parses_as_list) for text in outputs]
        label = "/".join(parts)
    else:
        label = _format_symbol(
            symbol, force_quotes=dot_labels.LIST_ITEM_PATTERN.findall(symbol) != [symbol]
        )
    if machine.kind == "stochastic":
        label += f":{count / max(1, machine.counts[state].sum()):.3g}"
    attributes = {"label": quote_dot_string(label)}
    if count:
        attributes["count"] = str(count)
    return f"s{state} -> s{machine.table[state, code]} {format_dot_attributes(attributes)}"


def _format_symbol(symbol: object, *, force_quotes: bool = False) -> str:
    """Quote only where a round trip requires it, because other tools do not remove the quotes."""
    text = str(symbol)
    if force_quotes or not _UNQUOTED_PATTERN.fullmatch(text) or not text.isprintable():
        return sequence_files.format_json_string(text)
    return text


def parse_automaton(text: str, name: str) -> tuple[Automaton, bool, float | None]:
    """Return the automaton, whether its symbols are characters, and its anomaly threshold."""
    graph = parse_graph(text, name)
    start_node, edges = _split_start_edges(graph, name)
    state_names = {start_node, *(node for edge in edges for node in (edge.source, edge.target))}
    kind = dot_labels.infer_kind(graph, [graph.nodes[node] for node in state_names], edges, name)
    node_states = {node: state for state, node in enumerate(graph.nodes)}
    transitions = dot_labels.parse_transitions(
        edges, kind, graph.attributes.get("kind") == kind, name
    )
    symbols = Categorical.from_values(transition.symbol for transition in transitions)
    shape = len(node_states), len(symbols.vocabulary) + 1
    # The allowance of one row is for the start marker, which is a node but not a state.
    if len(node_states) * len(symbols.vocabulary) > MAX_CELLS + shape[1]:
        raise InputError(f"exceeds the limit of {MAX_CELLS:,} states times symbols", file=name)

    labels, output_codes = _parse_outputs(graph, kind, transitions)
    edge_outputs, node_outputs = np.split(output_codes, [len(transitions)])
    table, outputs = np.full((2, *shape), NO_STATE, np.int32)
    counts = np.zeros(shape, np.int64)
    outputs[:, -1] = node_outputs
    counts[:, -1] = [_parse_number(node, "stops", name) for node in graph.nodes.values()]
    for (edge, symbol, _), code, output in zip(
        transitions, symbols.codes, edge_outputs, strict=True
    ):
        cell, target = (node_states[edge.source], code), node_states[edge.target]
        if table[cell] != NO_STATE and (table[cell], outputs[cell]) != (target, output):
            message = f"{quote_value(edge.source)} has two transitions on {quote_value(symbol)}"
            hint = "nondeterministic machines are not supported"
            raise InputError(f"{message}; {hint}", file=name, line=edge.line)
        table[cell], outputs[cell] = target, output
        counts[cell] = _parse_number(edge.attributes, "count", name)

    machine = Automaton(kind, symbols.vocabulary, table[:, :-1], labels, outputs, counts)
    chars = graph.attributes.get("chars") == "true"
    threshold = _parse_number(graph.attributes, "threshold", name) if kind == "stochastic" else None
    return renumber_states(machine, node_states[start_node]), chars, threshold


def _split_start_edges(graph: Graph, name: str) -> tuple[str, list[Edge]]:
    """Return the initial node, and all edges except those that mark it."""
    targets = {edge.target for edge in graph.edges}

    def is_start_marker(edge: Edge) -> bool:
        is_unlabelled_entry = not edge.attributes.get("label") and edge.source not in targets
        return is_unlabelled_entry or edge.source.startswith("__start")

    start_nodes = {edge.target for edge in graph.edges if is_start_marker(edge)}
    if len(start_nodes) != 1:
        message = "has several start states" if start_nodes else "has no start state"
        raise InputError(f"{message}; mark one with an edge such as {_START_NODE} -> s0", file=name)
    return start_nodes.pop(), [edge for edge in graph.edges if not is_start_marker(edge)]


def _parse_outputs(
    graph: Graph, kind: Kind, transitions: list[dot_labels.Transition]
) -> tuple[Vocabulary, np.ndarray]:
    """Return the output vocabulary, and the codes for the transitions followed by the nodes."""
    nodes = graph.nodes.values()
    if kind == "dfa":
        reject = dot_labels.parse_symbol(graph.attributes.get("reject", "0"))
        accept = dot_labels.parse_symbol(graph.attributes.get("accept", "1"))
        node_codes = np.where(list(map(dot_labels.is_accepting, nodes)), ACCEPT, REJECT)
        codes = np.append(np.full(len(transitions), UNKNOWN_CODE), node_codes)
        return Vocabulary((reject, accept) if reject != accept else ("0", "1")), codes
    node_outputs = [
        dot_labels.parse_moore_output(node) if kind == "moore" else None for node in nodes
    ]
    outputs = Categorical.from_values(
        [transition.output for transition in transitions] + node_outputs
    )
    return outputs.vocabulary, outputs.codes


def _parse_number(attributes: Attributes, key: str, name: str) -> float:
    text = attributes.get(key, "0")
    if not _NUMBER_PATTERN.fullmatch(text):
        raise InputError(
            f"the attribute {key} must be a number, not {quote_value(text)}", file=name
        )
    return float(text)
