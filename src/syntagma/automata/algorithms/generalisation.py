"""Estimates the accuracy of a learned DFA, Moore or Mealy machine on unseen traces."""

import math
from collections.abc import Callable

import numpy as np

from syntagma.automata.algorithms.augmented_prefix_tree import AugmentedPrefixTree
from syntagma.automata.algorithms.description_length import LabelInformation, compute_machine_bits
from syntagma.automata.automaton import Automaton, Steps, compute_output_codes
from syntagma.automata.traces import Traces
from syntagma.core.arrays import BoolArray
from syntagma.core.generalisation import MIN_GROUP_COUNT, Baseline, Estimate, cross_validate
from syntagma.core.rng import create_rng
from syntagma.core.symbols import Categorical

_SAMPLE_NODE_COUNT = 5_000
# Past this tree size, a fold trains on a fraction of the traces, but at least the second.
_MAX_FOLD_NODES, _MIN_TRAINING_FRACTION = 20_000, 0.25


def measure_labels(tree: AugmentedPrefixTree) -> LabelInformation:
    """Measure the labels on a sample of the nodes. Call this before merging modifies them."""
    nodes = tree.nodes
    if len(nodes) > _SAMPLE_NODE_COUNT:
        nodes = nodes.take(create_rng(0).integers(len(nodes), size=_SAMPLE_NODE_COUNT))
    is_labelled = nodes["vote_margin"] > 0
    labels, symbols = nodes["label"][is_labelled], nodes["symbol"][is_labelled]
    return LabelInformation.from_labels(labels, symbols, len(tree.nodes) / len(nodes))


def estimate_accuracy(
    machine: Automaton,
    traces: Traces,
    tree: AugmentedPrefixTree,
    information: LabelInformation,
    learn_fold: Callable[[Traces], Automaton],
) -> Estimate:
    """Use the machine's counts if it compresses its labels, and otherwise cross-validate."""
    targets = _get_targets(traces, machine)
    baseline = Baseline.from_class_counts(np.bincount(targets.codes))
    accuracy = 1.0 if tree.evidence.is_strict else 1 - _find_errors(machine, traces).mean()
    bits = compute_machine_bits(machine)
    is_compressed = information.is_compressed_by(bits, accuracy, len(machine.labels))
    if is_compressed and min(len(traces), information.label_count) >= MIN_GROUP_COUNT:
        loss = 1 - accuracy * _estimate_coverage(machine, len(traces))
        return baseline.compare(loss, round(information.label_count))

    def evaluate_fold(is_training: BoolArray, is_test: BoolArray) -> BoolArray:
        fold_machine = learn_fold(_select_traces(traces, is_training, machine))
        return _find_errors(fold_machine, _select_traces(traces, is_test, machine))

    fraction = max(_MAX_FOLD_NODES / len(tree.nodes), _MIN_TRAINING_FRACTION)
    return cross_validate(tree.end_nodes, evaluate_fold, baseline, training_fraction=fraction)


def _estimate_coverage(machine: Automaton, trace_count: int) -> float:
    """Estimate the fraction of predictions that depend on no unseen transition.

    By Good-Turing, a new trace meets unseen transitions at the rate at which training traces take
    transitions that occur once. A Mealy machine is still correct up to the first of them.
    """
    is_mealy = machine.kind == "mealy"
    counts = machine.counts[:, :-1] if is_mealy else machine.counts
    rate = int(np.count_nonzero(counts == 1)) / trace_count
    return -math.expm1(-rate) / rate if is_mealy and rate else math.exp(-rate)


def _get_targets(traces: Traces, machine: Automaton) -> Categorical:
    targets = traces.outputs if machine.kind == "mealy" else traces.labels
    assert targets is not None
    return targets


def _find_errors(machine: Automaton, traces: Traces) -> BoolArray:
    steps = Steps.from_sequences(traces.inputs, machine.symbols)
    return np.asarray(compute_output_codes(machine, steps) != _get_targets(traces, machine).codes)


def _select_traces(traces: Traces, mask: BoolArray, machine: Automaton) -> Traces:
    """Select traces and keep the vocabulary of their targets, so that codes stay comparable."""
    inputs, targets = traces.inputs.select(mask), _get_targets(traces, machine)
    if machine.kind == "mealy":
        codes = targets.codes[mask.repeat(traces.inputs.lengths)]
        return Traces(inputs, outputs=Categorical(targets.vocabulary, codes))
    return Traces(inputs, labels=Categorical(targets.vocabulary, targets.codes[mask]))
