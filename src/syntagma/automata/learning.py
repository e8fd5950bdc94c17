"""Passive automata learning by red-blue state merging."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np

from syntagma.automata.algorithms import generalisation, likelihood
from syntagma.automata.algorithms.augmented_prefix_tree import (
    AugmentedPrefixTree,
    build_augmented_tree,
)
from syntagma.automata.algorithms.beam_search import WORK_PER_SECOND, search_merges
from syntagma.automata.algorithms.mixture import fit_mixture
from syntagma.automata.algorithms.operations import minimise_automaton
from syntagma.automata.algorithms.red_blue import create_hypothesis, extract_edges
from syntagma.automata.algorithms.repair import repair_machine
from syntagma.automata.algorithms.state_merging import complete_hypothesis
from syntagma.automata.algorithms.type_inference import infer_kind, prepare_training_traces
from syntagma.automata.analysis import LogAnalysis, measure_durations
from syntagma.automata.anomalies.encoded_log import EncodedLog
from syntagma.automata.anomalies.outliers import find_outliers
from syntagma.automata.automaton import (
    KIND_NAMES,
    MAX_CELLS,
    MAX_STATES,
    REJECT,
    Automaton,
    Kind,
    Steps,
)
from syntagma.automata.io.readers import convert_to_traces
from syntagma.automata.least_likely import LeastLikelyTraces
from syntagma.automata.model import Machine
from syntagma.automata.options import AcceptOption, CharsOption
from syntagma.automata.traces import Trace, TraceData, Traces
from syntagma.core.errors import InputError
from syntagma.core.io.provenance import trace_learner
from syntagma.core.memory import check_memory
from syntagma.core.rng import UnusedSeedOption
from syntagma.core.symbols import UNKNOWN_CODE
from syntagma.core.validation import check_range, check_unused

_DEFAULT_NOISE, _MAX_NOISE = 0.05, 0.49
_DEFAULT_SEARCH_SECONDS, _MAX_SEARCH_SECONDS = 20, 10**9
_MIN_DEFAULT_WORK = 3_000_000
_BYTES_PER_STEP = 120
# A cross-validation fold gets this fraction of the search budget, within these bounds.
_FOLD_BUDGET_FRACTION, _MIN_FOLD_WORK, _MAX_FOLD_WORK = 0.02, 200_000, 2_000_000


@trace_learner
def learn(
    traces: TraceData,
    labels: Iterable[object] | None = None,
    *,
    outputs: Iterable[Trace] | None = None,
    kind: Annotated[Kind | None, "The kind of machine.  [default: from the labels]"] = None,
    noise: Annotated[float | bool, "Tolerate wrong labels: this fraction, or 0.05."] = False,
    search: Annotated[float | None, "Seconds of work, at most, to find a better machine."] = None,
    accept: AcceptOption = None,
    false_alarms: Annotated[
        float | None, "The fraction of normal traces to flag as anomalous.  [default: 0.002]"
    ] = None,
    drop_outliers: Annotated[bool, "Learn without the outliers of the data."] = False,
    chars: CharsOption = None,
    seed: UnusedSeedOption = 0,
) -> Machine:
    """Learn a state machine from traces by red-blue state merging.

    The result does not depend on the order of the traces.

    Parameters
    ----------
    traces : Traces, iterable or DataFrame
        The result of `read`, a data frame, or an iterable of lines of text, lists of symbols,
        lists of ``(input, output)`` pairs, or ``(trace, label)`` pairs. With ``kind="mealy"``,
        a label is the trace's last output.
    labels : iterable, optional
        One label per trace.
    outputs : iterable of sequences, optional
        One output per input symbol, for a Mealy machine.
    kind : {"dfa", "moore", "mealy", "stochastic"}, optional
        By default "mealy" with outputs, "dfa" with two labels, "moore" with more, and
        "stochastic" with none.
    noise : float or bool, default=False
        The expected fraction of wrong labels or outputs, up to 0.49. `True` means 0.05.
    search : float, optional
        The budget of the beam search, in seconds of a slow core; 0 merges greedily. By default
        up to 20 for DFAs and Moore machines, and 0 for Mealy machines.
    accept : str, optional
        The accepting label of a DFA, or the only label that a stochastic automaton learns from.
    false_alarms : float, optional
        The fraction of normal traces that a stochastic automaton should flag; 0.002 by default.
    drop_outliers : bool, default=False
        Whether a stochastic automaton learns without the outliers of `traces`, so that it flags the
        same faults in new data.
    chars : bool, optional
        Whether each character of a text is a symbol.
    seed : int, default=0
        Has no effect, because learning is deterministic.

    Returns
    -------
    Machine
        The learned machine, minimised. Unless it is stochastic, its `estimate` has its accuracy on
        unseen data.
    """
    noise = _DEFAULT_NOISE if noise is True else float(noise)
    check_range("noise", noise, 0, _MAX_NOISE)
    check_range("search", search, 0, _MAX_SEARCH_SECONDS)
    check_range("false_alarms", false_alarms, 0, 1)
    data = convert_to_traces(traces, chars, labels, outputs)
    reader = data.reader
    kind = infer_kind(data, kind, chars)
    if kind == "stochastic":
        check_unused("a stochastic automaton", noise=noise or None, search=search or None)
    else:
        check_unused(
            f"a {KIND_NAMES[kind]}", false_alarms=false_alarms, drop_outliers=drop_outliers or None
        )
    data = prepare_training_traces(data, kind, accept)
    machine = _learn_machine(data, kind, noise, search)
    if kind == "stochastic":
        rate = likelihood.DEFAULT_FALSE_ALARM_RATE if false_alarms is None else false_alarms
        machine = _add_analysis(machine, data, rate, drop_outliers)
    return replace(machine, reader=reader)


def _learn_machine(
    data: Traces, kind: Kind, noise: float = 0, search: float | None = None
) -> Machine:
    steps = Steps.from_sequences(data.inputs, data.inputs.vocabulary)
    step_count = len(steps.codes)
    check_memory(step_count * _BYTES_PER_STEP, f"learning from {step_count:,} symbols")

    tree = build_augmented_tree(data, steps, kind, noise)
    information = generalisation.measure_labels(tree)
    budget = _compute_search_budget(len(tree.nodes), kind, search)
    merged = _merge_states(tree, kind, budget)
    machine = Machine(**vars(repair_machine(merged, data, steps, noise)), chars=bool(data.chars))
    scores = likelihood.score_traces(machine, steps)
    machine = replace(
        machine, least_likely=LeastLikelyTraces.from_scores(data.inputs, tree.end_nodes, scores)
    )
    if kind == "stochastic":
        return replace(machine, mixture=fit_mixture(machine, steps, tree.end_nodes))
    learn_fold = partial(_learn_fold, kind=kind, noise=noise, full_budget=budget)
    estimate = generalisation.estimate_accuracy(machine, data, tree, information, learn_fold)
    return replace(machine, estimate=estimate)


def _add_analysis(
    machine: Machine, data: Traces, false_alarm_rate: float, drop_outliers: bool
) -> Machine:
    log = full_log = EncodedLog(data, machine.symbols)
    outliers = find_outliers(machine, log)
    if drop_outliers and outliers:
        data = data.select(~np.isin(np.arange(len(data)), list(outliers)))
        machine = _learn_machine(data, "stochastic")
        log = EncodedLog(data, machine.symbols)
    return replace(
        machine,
        threshold=likelihood.estimate_threshold(
            machine, log.steps, false_alarm_rate, log.variants.weights
        ),
        analysis=LogAnalysis.fit(machine, log, false_alarm_rate, full_log, outliers),
        durations=measure_durations(machine, log),
    )


def _learn_fold(traces: Traces, kind: Kind, noise: float, full_budget: int) -> Automaton:
    steps = Steps.from_sequences(traces.inputs, traces.inputs.vocabulary)
    budget = int(np.clip(_FOLD_BUDGET_FRACTION * full_budget, _MIN_FOLD_WORK, _MAX_FOLD_WORK))
    tree = build_augmented_tree(traces, steps, kind, noise)
    return repair_machine(_merge_states(tree, kind, min(budget, full_budget)), traces, steps, noise)


def _merge_states(tree: AugmentedPrefixTree, kind: Kind, budget: int) -> Automaton:
    column_count = len(tree.symbols) + 1
    max_states = min(MAX_STATES, MAX_CELLS // column_count)
    table_shape = min(max_states, len(tree.nodes)) + 1, column_count
    hypothesis = create_hypothesis(tree.nodes, tree.evidence, table_shape)
    if budget:
        search_merges(hypothesis, budget)
    if not complete_hypothesis(hypothesis):
        limit = f"the limit of {max_states:,} states for {len(tree.symbols):,} symbols"
        hint = "; if some labels are wrong, set `noise`" if tree.evidence.is_strict else ""
        raise InputError(f"the machine exceeds {limit}{hint}")
    edges = extract_edges(hypothesis)
    outputs = np.append(tree.label_outputs, np.int32(UNKNOWN_CODE))[edges["label"]]
    if kind == "dfa":  # Unlabelled states reject.
        outputs[:, -1] = np.maximum(outputs[:, -1], REJECT)
    table, counts = edges["state"][:, :-1], edges["edge_visits"].astype(np.int64)
    return minimise_automaton(
        Automaton(kind, tree.symbols, table, tree.output_vocabulary, outputs, counts)
    )


def _compute_search_budget(node_count: int, kind: Kind, seconds: float | None) -> int:
    if seconds is not None:
        return math.ceil(seconds * WORK_PER_SECOND)
    if kind not in ("dfa", "moore"):  # With evidence on every step, greedy merging suffices.
        return 0
    return min(_DEFAULT_SEARCH_SECONDS * WORK_PER_SECOND, _MIN_DEFAULT_WORK + 2 * node_count**2)
