"""Interprets the node and edge labels of a DOT graph in the dialect of the tool that wrote it.

AALpy writes a Mealy edge as `input/output` and a Moore state as the record `id|output`. LearnLib
writes `input / output` and `id / output`. Neither escapes a slash or a comma in a symbol.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple, cast, get_args

from syntagma.automata.automaton import Kind
from syntagma.automata.io.dot_parser import Attributes, Edge, Graph, HtmlLabel
from syntagma.core.errors import InputError, quote_value
from syntagma.core.io import sequence_files

_QUOTED = sequence_files.QUOTED_STRING_REGEX
IO_PAIR_PATTERN = re.compile(rf"\s*+({_QUOTED}\s*|[^/\"][^/]*)/(.*)")
# Commas separate the symbols of an edge, except inside quotes or brackets.
LIST_ITEM_PATTERN = re.compile(rf"(?:{_QUOTED}|\([^()]*\)|\[[^\[\]]*\]|\{{[^{{}}]*\}}|[^,])+")

_SPACED_PAIR_PATTERN = re.compile(rf"\s*+({_QUOTED}|.+?) /(?: |$)(.*)")
# A slash after a space and before other text starts a path, as in `GET /index/200`.
_PATH_PAIR_PATTERN = re.compile(r"\s*+((?:[^/\"]*+(?<= )/(?=\S)|/)[^/]*)/(.*)")
_RECORD_LABEL_PATTERN = re.compile(r"(?:\\.|[^|\\])*+\|(.*)")
_PROBABILITY_PATTERN = re.compile(r" ?(?:[01](?:\.\d+)?|\d(?:\.\d+)?e-\d+)", re.ASCII)
_STACK_OPERATION_PATTERN = re.compile(r" / (push\(|pop\(|\('[^']*', '[^']*'\)$)")
_STATE_SIZE_PATTERN = re.compile(r"#\s?\d")
_EMPTY_SYMBOLS = {"ε", "ϵ"}
# AALpy rounds each probability to two decimals.
_PROBABILITY_TOLERANCE = 0.0051


class Transition(NamedTuple):
    edge: Edge
    symbol: str
    output: str | None


def infer_kind(graph: Graph, states: list[Attributes], edges: list[Edge], name: str) -> Kind:
    """Return the declared kind, or infer it. Refuse the graph of any other kind of model."""
    if graph.attributes.get("kind") in get_args(Kind):
        return cast("Kind", graph.attributes["kind"])
    if unsupported := _identify_unsupported_model(graph, states, edges):
        raise InputError(f"is {unsupported}, which is not supported", file=name)
    has_accepting_state = any(map(is_accepting, states))
    outputs = list(map(parse_moore_output, states))
    if any(
        output is not None and _is_record(state)
        for state, output in zip(states, outputs, strict=True)
    ):
        return "moore"
    if has_accepting_state:
        return "dfa"
    labels = [_get_label(edge) for edge in edges]
    pair_count = sum(_is_html_pair(label) or bool(_split_pair(label)) for label in labels)
    is_mealy = 2 * pair_count > len(edges)
    is_learnlib_moore = all(" / " in state.get("label", "") for state in states)
    if None not in outputs and (is_learnlib_moore or not is_mealy):
        return "moore"
    if is_mealy:
        return "mealy"
    raise InputError(
        "has no accepting state (shape=doublecircle) and no outputs; "
        'if it is a DFA that rejects every trace, add kind="dfa" to the graph',
        file=name,
    )


def is_accepting(node: Attributes) -> bool:
    return node.get("shape", "").lower().startswith("double") or node.get("peripheries") == "2"


def parse_moore_output(node: Attributes) -> str | None:
    if "output" in node:
        return parse_symbol(node["output"])
    label = node.get("label", "").strip()
    if not _is_record(node) and (pair := _SPACED_PAIR_PATTERN.fullmatch(label)):
        return parse_symbol(pair[2])
    fields = label[1:-1] if label.startswith("{") and label.endswith("}") else label
    if record := _RECORD_LABEL_PATTERN.fullmatch(fields):
        return parse_symbol(re.sub(r"\\([{}|<> ])", r"\1", record[1]))
    pair = None if _is_record(node) else IO_PAIR_PATTERN.fullmatch(label)
    return parse_symbol(pair[2]) if pair else None


def parse_symbol(text: str) -> str:
    return sequence_files.unquote_symbol(text.strip())


def parse_transitions(
    edges: list[Edge], kind: Kind, is_declared: bool, name: str
) -> list[Transition]:
    """Parse the edges. A graph whose kind `is_declared` quotes any ambiguous symbol."""
    for edge in edges:
        if not _get_label(edge).strip():
            raise InputError("this edge has no symbol as its label", file=name, line=edge.line)
    if kind == "mealy":
        return _parse_mealy_edges(edges, is_declared)
    transitions = _parse_symbol_edges(edges, kind)
    for edge, symbol, _ in transitions:
        if symbol in _EMPTY_SYMBOLS and not is_declared:
            message = f"{quote_value(symbol)} makes this an NFA, which is not supported"
            hint = f'if it is an ordinary symbol, add kind="{kind}" to the graph'
            raise InputError(f"{message}; {hint}", file=name, line=edge.line)
    return transitions


def _identify_unsupported_model(graph: Graph, states: list[Attributes], edges: list[Edge]) -> str:
    labels = [_get_label(edge) for edge in edges]
    if any(map(is_accepting, states)):
        has_stack = any(map(_STACK_OPERATION_PATTERN.search, labels))
        return "a pushdown automaton" if has_stack else ""
    has_sizes = any(_STATE_SIZE_PATTERN.search(state.get("label", "")) for state in states)
    if has_sizes and any(edge.source == "I" and not _get_label(edge) for edge in graph.edges):
        return "a FlexFringe model, with counts in place of accepting states"
    if not _has_probabilities(edges):
        return ""
    if not any(":" in label for label in labels):
        return "a Markov chain"
    if all("/" in label for label in labels):
        return "a stochastic Mealy machine"
    return "a Markov decision process (MDP) or a probabilistic automaton"


def _has_probabilities(edges: list[Edge]) -> bool:
    """Return whether all labels end in numbers that sum to 1 for each state, or state and input."""
    by_state, by_input = defaultdict(list), defaultdict(list)
    for edge in edges:
        head, _, tail = _get_label(edge).rpartition(":")
        if not _PROBABILITY_PATTERN.fullmatch(tail):
            return False
        by_state[edge.source].append(float(tail))
        by_input[edge.source, head.partition("/")[0]].append(float(tail))
    has_decimals = any("." in _get_label(edge).rpartition(":")[2] for edge in edges)
    return has_decimals and any(
        all(abs(math.fsum(group) - 1) <= _PROBABILITY_TOLERANCE * len(group) for group in groups)
        for groups in (by_input.values(), by_state.values())
    )


def _parse_symbol_edges(edges: list[Edge], kind: Kind) -> list[Transition]:
    lines = [
        (edge, line.rsplit(":", 1)[0] if kind == "stochastic" else line)  # symbol:probability
        for edge, line in _iterate_lines(edges)
    ]
    split = [
        Transition(edge, parse_symbol(item), None)
        for edge, line in lines
        for item in filter(str.strip, LIST_ITEM_PATTERN.findall(line) or [line])
    ]
    if len({(edge.source, symbol) for edge, symbol, _ in split}) == len(split):
        return split
    # Symbols such as "0,1" repeat when split. They are whole if every state has each of them.
    whole = [Transition(edge, parse_symbol(line), None) for edge, line in lines]
    source_count = len({edge.source for edge in edges})
    symbol_counts = Counter(transition.symbol for transition in whole)
    is_complete = source_count > 1 and set(symbol_counts.values()) == {source_count}
    return whole if is_complete else split


def _parse_mealy_edges(edges: list[Edge], is_declared: bool) -> list[Transition]:
    transitions = []
    for edge in edges:
        if _is_html_pair(label := _get_label(edge)):
            inputs, _, output = label.partition("\n")
            symbols = map(parse_symbol, inputs.split("|"))
            transitions += [Transition(edge, symbol, parse_symbol(output)) for symbol in symbols]
    lines = list(_iterate_lines([edge for edge in edges if not _is_html_pair(_get_label(edge))]))
    # Only a separator that every label has tells LearnLib's dialect from a slash in an output.
    is_spaced = not is_declared and all(
        _SPACED_PAIR_PATTERN.fullmatch(line) for _, line in lines if "/" in line
    )

    def parse_item(edge: Edge, text: str) -> Transition:
        pair = _SPACED_PAIR_PATTERN.fullmatch(text) if is_spaced else _split_pair(text)
        if not pair:
            return Transition(edge, parse_symbol(text), None)
        return Transition(edge, parse_symbol(pair[1]), parse_symbol(pair[2]))

    whole = [parse_item(edge, line) for edge, line in lines]
    known_inputs = {transition.symbol for transition in whole}
    cells = {(transition.edge.source, transition.symbol) for transition in whole}
    for transition, (edge, line) in zip(whole, lines, strict=True):
        texts = LIST_ITEM_PATTERN.findall(line)
        items = [parse_item(edge, text) for text in texts]
        # Tools write one pair per edge, so a comma separates pairs only on further evidence.
        is_list = (
            len(items) > 1
            and all(item.output is not None for item in items)
            and all(
                (text.startswith(" ") or item.symbol in known_inputs)
                and (edge.source, item.symbol) not in cells
                for text, item in zip(texts[1:], items[1:], strict=True)
            )
        )
        transitions += items if is_list else [transition]
    return transitions


def _split_pair(text: str) -> re.Match[str] | None:
    text = text.partition("\n")[0]
    return _PATH_PAIR_PATTERN.fullmatch(text) or IO_PAIR_PATTERN.fullmatch(text)


def _iterate_lines(edges: list[Edge]) -> Iterator[tuple[Edge, str]]:
    for edge in edges:
        yield from ((edge, line) for line in _get_label(edge).split("\n") if line.strip())


def _get_label(edge: Edge) -> str:
    return edge.attributes.get("label", "")


def _is_record(node: Attributes) -> bool:
    return node.get("shape", "").lower() in ("record", "mrecord")


def _is_html_pair(label: str) -> bool:
    """Return whether `label` has the form `<in1 | in2<br />out>`."""
    return isinstance(label, HtmlLabel) and "\n" in label
