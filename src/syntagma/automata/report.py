"""The report of an automaton: state diagrams, the transition table and unlikely traces."""

from collections.abc import Iterator, Sequence

import numpy as np

from syntagma.automata.algorithms import likelihood
from syntagma.automata.analysis import LogAnalysis, tabulate_bottlenecks
from syntagma.automata.automaton import (
    ACCEPT,
    END_MARKER,
    KIND_NAMES,
    NO_STATE,
    REJECT,
    Automaton,
    Steps,
)
from syntagma.automata.explorer import build_explorer
from syntagma.automata.least_likely import TRACES_PER_RANKING, LeastLikelyTraces
from syntagma.automata.plots import SELF_LOOP_MARKER, StateDiagram
from syntagma.core.arrays import Float64Array
from syntagma.core.generalisation import Estimate
from syntagma.core.io import sequence_files
from syntagma.core.search.top_k import select_top_k
from syntagma.report import Block, Figure, HighlightedText, Page, Table
from syntagma.report.page import Cell
from syntagma.report.units import Seconds

_MAX_TABLE_ROWS = 2_000
_MAX_TERMINAL_ROWS = 40
_MAX_BOTTLENECKS = 20
_CONTEXT_SYMBOLS = 14
_SMALL_DIAGRAM_EDGES, _MAX_DIAGRAM_EDGES = 20, 64
# The fraction of the training steps that the diagram of main paths covers.
_MAIN_PATH_COVERAGE = 0.97
_LEGENDS = {
    "dfa": "Accepting states have a double border, and a missing transition rejects.",
    "moore": "Each state shows its label.",
    "mealy": "Edges show input / output.",
    "stochastic": "Traces can end in states with a double border.",
}


def build_page(
    machine: Automaton,
    least_likely: LeastLikelyTraces,
    threshold: float | None,
    estimate: Estimate | None,
    analysis: LogAnalysis | None,
    durations: Float64Array | None,
) -> Page:
    facts: dict[str, Cell] = {
        "states": machine.states,
        "transitions": machine.transitions,
        "symbols": len(machine.symbols),
    }
    if trace_count := int(machine.counts[:, -1].sum()):
        facts["training traces"] = trace_count
    if machine.kind == "dfa":
        facts |= {"accepts": str(machine.labels[ACCEPT]), "rejects": str(machine.labels[REJECT])}
    if analysis is not None:
        facts["outliers"] = analysis.outliers.outlier_count
    elif threshold is not None:
        facts["anomaly threshold"] = threshold
    if estimate is not None:
        facts["quality"] = str(estimate)
    name = KIND_NAMES[machine.kind]
    return Page(
        name[0].upper() + name[1:],
        facts,
        [
            *_build_diagrams(machine, analysis, durations),
            *_build_bottleneck_table(machine, analysis),
            _build_transition_table(machine, durations),
            *_build_least_likely_tables(machine, least_likely),
        ],
    )


def _build_diagrams(
    machine: Automaton, analysis: LogAnalysis | None, durations: Float64Array | None
) -> Iterator[Block]:
    """Rare transitions clutter a diagram, so a dense automaton first shows its main paths."""
    legend = f"{_LEGENDS[machine.kind]} {SELF_LOOP_MARKER} marks a self-loop."
    if machine.counts.any():
        legend += " Numbers in brackets count training steps."
    if durations is not None:
        legend += " A duration is the median time since the previous event."
    if machine.kind == "stochastic":
        yield build_explorer(machine, durations, analysis.outliers if analysis else None, legend)
        return
    full = StateDiagram.from_automaton(machine, _MAX_DIAGRAM_EDGES)
    main = StateDiagram.from_automaton(machine, _MAX_DIAGRAM_EDGES * 3 // 4, _MAIN_PATH_COVERAGE)
    is_truncated = bool(full.describe_truncation())
    if is_truncated or len(full.edges) > max(_SMALL_DIAGRAM_EDGES, 1.5 * len(main.edges)):
        yield Figure("Main paths", main.render_svg, f"{legend} {main.describe_truncation()}")
        legend = ""
    if not is_truncated:
        yield Figure("State diagram", full.render_svg, legend)


def _build_bottleneck_table(machine: Automaton, analysis: LogAnalysis | None) -> Iterator[Table]:
    if analysis is None or analysis.detector.durations is None:
        return
    bottlenecks = tabulate_bottlenecks(analysis.detector.durations, machine.symbols)
    rows: list[list[Cell]] = [
        [str(first), str(second), count, 100 * fraction, *map(Seconds, seconds)]
        for first, second, count, fraction, *seconds in zip(*bottlenecks.values(), strict=True)
    ]
    header = ["from", "to", "count", "% of time", "median", "90th percentile", "maximum"]
    note = "Pairs of consecutive events, by the total time between them."
    yield Table("Bottlenecks", header, rows[:_MAX_BOTTLENECKS], note, max_terminal_rows=5)


def _build_transition_table(machine: Automaton, durations: Float64Array | None) -> Table:
    """List the most frequent transitions by state, with an end row for each label or stop count."""
    counts, kind = machine.counts, machine.kind
    if kind == "stochastic":
        has_end_row = counts[:, -1] > 0
    else:
        has_end_row = np.full(machine.states, kind != "mealy")
    states, codes = np.nonzero(np.column_stack([machine.table != NO_STATE, has_end_row]))
    selected = select_top_k(counts[states, codes], _MAX_TABLE_ROWS)
    note = ""
    if len(selected) < len(codes):
        note = f"The {len(selected):,} most frequent; `export` writes all."
    selected = selected[np.argsort(states[selected], kind="stable")]
    states, codes = states[selected], codes[selected]

    targets = np.column_stack([machine.table, np.full(machine.states, NO_STATE)])[states, codes]
    symbols = [*map(str, machine.symbols), END_MARKER]
    columns: dict[str, list[Cell]] = {
        "from": [f"s{state}" for state in states],
        "symbol": [symbols[code] for code in codes],
        "to": ["" if target == NO_STATE else f"s{target}" for target in targets],
    }
    if kind != "stochastic":
        outputs = machine.labels.decode(machine.outputs[states, codes], "")
        columns["output" if kind == "mealy" else "label"] = list(map(str, outputs))
    if counts.any():
        columns["count"] = counts[states, codes].tolist()
    if kind == "stochastic":
        state_totals = counts.sum(axis=1).clip(1)
        columns["probability"] = (counts[states, codes] / state_totals[states]).tolist()
    if durations is not None:
        medians = np.column_stack([durations, np.full(machine.states, -1)])[states, codes]
        columns["median time"] = [Seconds(median) if median >= 0 else "" for median in medians]
    rows = list(zip(*columns.values(), strict=True))
    return Table("Transitions", list(columns), rows, note, _MAX_TERMINAL_ROWS)


def _build_least_likely_tables(
    machine: Automaton, least_likely: LeastLikelyTraces
) -> Iterator[Table]:
    traces = least_likely.to_sequences(machine.symbols)
    if not len(traces):
        return
    scores = likelihood.score_traces(machine, Steps.from_sequences(traces, machine.symbols))
    excerpts = [
        _highlight_step(traces[index], step)
        for index, step in enumerate(scores.least_likely_steps.tolist())
    ]
    columns = scores.log_probabilities, scores.surprises, least_likely.counts, traces.lengths
    rows = list(zip(*(column.tolist() for column in columns), excerpts, strict=True))
    header = ["log probability", "surprise", "count", "length", "trace"]
    note = "The least likely step is marked. Its surprise is its negative log probability."
    by_probability = sorted(rows)[:TRACES_PER_RANKING]
    yield Table("Least likely training traces", header, by_probability, note, max_terminal_rows=3)
    if machine.kind == "stochastic":
        by_surprise = sorted(rows, key=lambda row: -row[1])[:TRACES_PER_RANKING]
        yield Table("Most surprising training steps", header, by_surprise, max_terminal_rows=3)


def _highlight_step(trace: Sequence[object], step: int) -> HighlightedText:
    start, stop = max(0, step - _CONTEXT_SYMBOLS), step + _CONTEXT_SYMBOLS // 2
    before = "".join(f"{sequence_files.quote_symbol(symbol)} " for symbol in trace[start:step])
    after = "".join(f" {sequence_files.quote_symbol(symbol)}" for symbol in trace[step + 1 : stop])
    return HighlightedText(
        f"… {before}" if start > 0 else before,
        sequence_files.quote_symbol(trace[step]) if step < len(trace) else END_MARKER,
        f"{after} …" if stop < len(trace) else after,
    )
