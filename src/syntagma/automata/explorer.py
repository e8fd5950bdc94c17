"""The explorable state diagram of a stochastic automaton, with the paths of its outliers."""

import math
from itertools import pairwise

from syntagma.automata.algorithms.likelihood import build_step_model
from syntagma.automata.anomalies.outliers import TrainingOutliers
from syntagma.automata.automaton import Automaton, Steps
from syntagma.automata.plots import StateDiagram, group_transitions
from syntagma.core.arrays import Float64Array
from syntagma.report import Table, graphs
from syntagma.report.page import Cell, GraphExplorer, GraphPath, GraphView

# Each view has the edges that at least this fraction of the traces take.
_MIN_TRACE_FRACTIONS = (0.5, 0.2, 0.05, 0.01, 0.002, 0)
# Graphviz takes up to several seconds for this many edges, and its time grows steeply.
_MAX_EDGES, _MAX_OUTLIER_EDGES = 200, 60
_MAX_INITIAL_EDGES = 24
_MAX_EDGE_RATIO = 0.7


def build_explorer(
    machine: Automaton, durations: Float64Array | None, outliers: TrainingOutliers | None, note: str
) -> GraphExplorer:
    table = _build_outlier_table(outliers) if outliers and outliers.outlier_count else None
    paths, path_edges = _trace_outliers(machine, outliers) if outliers else ([], [])
    diagrams = _select_diagrams(machine)
    diagrams[-1] = _add_edges(diagrams[-1], path_edges)
    small_count = sum(len(diagram.edges) <= _MAX_INITIAL_EDGES for diagram in diagrams)
    views = [_build_view(diagram, durations) for diagram in diagrams]
    return GraphExplorer("State diagram", views, max(small_count - 1, 0), note, table, paths)


def _select_diagrams(machine: Automaton) -> list[StateDiagram]:
    trace_count = int(machine.counts[:, -1].sum())
    diagrams: list[StateDiagram] = []
    for fraction in reversed(_MIN_TRACE_FRACTIONS):
        diagram = StateDiagram.from_automaton(
            machine, _MAX_EDGES, min_frequency=fraction * trace_count
        )
        # A large layout is slow, and shows nothing new if it is nearly the next one.
        count, next_count = len(diagram.edges), len(diagrams[0].edges) if diagrams else math.inf
        if count < next_count * (1 if count <= _MAX_INITIAL_EDGES else _MAX_EDGE_RATIO):
            diagrams.insert(0, diagram)
    return diagrams


def _add_edges(diagram: StateDiagram, state_pairs: list[tuple[int, int]]) -> StateDiagram:
    """Extend a truncated diagram by the edges between `state_pairs`, in order."""
    edges = {(edge.source, edge.target): edge for edge in diagram.edges}
    visible = set(diagram.visible_states)
    for source, target in state_pairs:
        is_full = len(edges) >= _MAX_EDGES + _MAX_OUTLIER_EDGES
        if not is_full and source in visible and (source, target) not in edges:
            successors = group_transitions(diagram.machine, source)
            edges[source, target] = next(edge for edge in successors if edge.target == target)
            visible.add(target)
    return StateDiagram(diagram.machine, list(edges.values()))


def _build_view(diagram: StateDiagram, durations: Float64Array | None) -> GraphView:
    modes = {"frequency": None} | ({} if durations is None else {"duration": durations})
    styles = {}
    for mode, values in modes.items():
        nodes, edges = diagram.build_graph(values)
        max_weight = max((edge.weight for edge in edges), default=0) or 1
        styles[mode] = {
            graphs.format_element_name(node.name): (node.label_lines, None) for node in nodes
        } | {
            graphs.format_element_name(edge.source, edge.target): (
                edge.label_lines,
                graphs.compute_stroke_width(edge.weight / max_weight),
            )
            for edge in edges
        }
    caption = diagram.describe_truncation() or "All states and transitions are drawn."
    return GraphView(diagram.render_svg, caption, styles)


def _build_outlier_table(outliers: TrainingOutliers) -> Table:
    examples = outliers.examples
    columns: dict[str, list[Cell]] = {
        "traces": examples.trace_counts.tolist(),
        "reason": [outliers.get_reason(index).text for index in examples.outlier_indices],
    }
    if examples.ids:
        columns["example"] = [*examples.ids]
    note = "The outliers of the training log, by reason."
    if omitted_count := outliers.outlier_count - int(examples.trace_counts.sum()):
        note += f" {omitted_count:,} more have rarer reasons."
    return Table("Anomalies", list(columns), list(zip(*columns.values(), strict=True)), note, 5)


def _trace_outliers(
    machine: Automaton, outliers: TrainingOutliers
) -> tuple[list[GraphPath], list[tuple[int, int]]]:
    """Return each example's path, and the edges of all. A path skips its missing transitions."""
    steps = Steps.from_sequences(outliers.examples.traces, machine.symbols)
    all_states = build_step_model(machine).run_traces(steps) // (len(machine.symbols) + 2)
    paths = []
    all_edges: list[tuple[int, int]] = []
    for start, end, index in zip(
        steps.starts, steps.ends, outliers.examples.outlier_indices, strict=True
    ):
        states = all_states[start : end + 1].tolist()
        edges = {
            position: (source, target)
            for position, ((source, target), code) in enumerate(
                zip(pairwise(states), steps.codes[start:end].tolist(), strict=True)
            )
            if code < len(machine.symbols) and machine.table[source, code] == target
        }
        position = min(int(outliers.positions[index]), len(states) - 1)
        fault = edges.get(position, (states[position],))
        distinct = dict.fromkeys([*zip(states), *edges.values()])
        names = [graphs.format_element_name(*element) for element in distinct]
        paths.append(GraphPath(names, graphs.format_element_name(*fault)))
        all_edges += dict.fromkeys(edges.values())
    return paths, all_edges
