"""DOT escaping, and rendering directed graphs to SVG with Graphviz."""

import math
import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from syntagma.core.errors import escape_control_characters

_STDERR_DESCRIPTOR = 2
_FONT = "Helvetica"
_TEXT_COLOUR, _LINE_COLOUR, _FILL_COLOUR = "#1b2029", "#5a6473", "#dfeafc"
# Above this width, a top-to-bottom layout is tried as well as a left-to-right one.
_MAX_WIDTH_POINTS = 1000
# Graphviz is not thread-safe, and neither is redirecting stderr.
_GRAPHVIZ_LOCK = threading.Lock()


class Node(NamedTuple):
    name: int
    label_lines: Sequence[str]
    has_double_border: bool
    has_self_loop: bool = False  # It is listed in the label, so the node stands for that edge too.


class Edge(NamedTuple):
    source: int
    target: int
    label_lines: Sequence[str]
    weight: float


def format_element_name(*nodes: int) -> str:
    """Return the SVG class name of a node, or of the edge between two nodes."""
    return "-".join(f"n{node}" for node in nodes)


def compute_stroke_width(relative_weight: float) -> float:
    return round(0.7 + 3 * math.sqrt(relative_weight), 2)


def quote_dot_string(*lines: str) -> str:
    """Escape quotes, and also backslashes and entities, which Graphviz interprets in labels."""
    escaped = (re.sub(r'["\\]', r"\\\g<0>", escape_control_characters(line)) for line in lines)
    return '"' + re.sub(r"&(?=#?\w*;)", "&amp;", r"\n".join(escaped)) + '"'


def format_dot_attributes(values: Mapping[str, object]) -> str:
    return "[" + ", ".join(f"{name}={value}" for name, value in values.items()) + "]"


def render_graph(nodes: Sequence[Node], edges: Sequence[Edge], caption: str) -> str:
    """Return SVG. The first node is marked as initial; heavier edges are thicker and straighter."""
    max_weight = max((edge.weight for edge in edges), default=0) or 1
    statements = [
        f"start [shape=point, color={quote_dot_string(_LINE_COLOUR)}]",
        f"start -> {nodes[0].name}",
    ]
    statements.append(f"graph [label={quote_dot_string(caption)}, fontname={_FONT}]")
    for node in nodes:
        classes = [format_element_name(node.name)]
        classes += [format_element_name(node.name, node.name)] * node.has_self_loop
        attributes = {
            "label": quote_dot_string(*node.label_lines),
            "peripheries": 1 + node.has_double_border,
            "class": quote_dot_string(" ".join(classes)),
        }
        statements.append(f"{node.name} {format_dot_attributes(attributes)}")
    for edge in edges:
        relative_weight = edge.weight / max_weight
        label = quote_dot_string(*(f" {line} " for line in edge.label_lines))
        attributes = {
            "label": label,
            "penwidth": compute_stroke_width(relative_weight),
            "weight": 1 + int(20 * math.sqrt(relative_weight)),
            "class": quote_dot_string(format_element_name(edge.source, edge.target)),
        }
        statements.append(f"{edge.source} -> {edge.target} {format_dot_attributes(attributes)}")
    svg = _run_graphviz(statements, _select_direction(statements))
    # A narrow page scrolls the image instead of shrinking it until it is unreadable.
    min_width = 0.75 * _parse_width(svg)
    return svg.replace("<svg", f'<svg style="min-width: {min_width:.0f}px"', 1)


def _select_direction(statements: Sequence[str]) -> str:
    """Compare widths without routing the edges, which is most of the time of a large layout."""

    def measure_width(direction: str) -> int:
        return _parse_width(_run_graphviz([*statements, "splines=line"], direction))

    width = measure_width("LR")
    return "LR" if width <= _MAX_WIDTH_POINTS or width <= measure_width("TB") else "TB"


def _run_graphviz(statements: Sequence[str], direction: str) -> str:
    import pygraphviz

    defaults = [
        f"graph [rankdir={direction}, nodesep=0.25, ranksep=0.3, pad=0.1, nslimit=10, mclimit=2]",
        'node [shape=box, style="rounded,filled"]',
        f'node [fillcolor="{_FILL_COLOUR}", color="{_LINE_COLOUR}"]',
        f'node [fontname={_FONT}, fontsize=12, fontcolor="{_TEXT_COLOUR}"]',
        "node [width=0.1, height=0.1]",
        f'edge [fontname={_FONT}, fontsize=11, fontcolor="{_TEXT_COLOUR}"]',
        f'edge [color="{_LINE_COLOUR}", arrowsize=0.7]',
    ]
    source = "digraph machine {" + "\n".join([*defaults, *statements]) + "}"
    with _GRAPHVIZ_LOCK, _suppress_stderr():
        svg: str = pygraphviz.AGraph(string=source).draw(format="svg", prog="dot").decode()
    return re.sub(r"<!--.*?-->\n?|<title>.*?</title>\n?", "", svg[svg.index("<svg") :])


@contextmanager
def _suppress_stderr() -> Iterator[None]:
    """Discard the warnings that Graphviz's bundled fontconfig writes to file descriptor 2."""
    saved_descriptor = os.dup(_STDERR_DESCRIPTOR)
    try:
        with Path(os.devnull).open("wb") as null_device:
            os.dup2(null_device.fileno(), _STDERR_DESCRIPTOR)
        yield
    finally:
        os.dup2(saved_descriptor, _STDERR_DESCRIPTOR)
        os.close(saved_descriptor)


def _parse_width(svg: str) -> int:
    return int(svg.split('"', 2)[1].removesuffix("pt"))
