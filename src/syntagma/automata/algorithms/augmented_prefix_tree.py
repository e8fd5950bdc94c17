"""Augmented prefix tree acceptor (APTA): a prefix tree with labels or outputs on its edges."""

from typing import NamedTuple

import numpy as np

from syntagma.automata.algorithms.evidence import (
    EvidenceModel,
    build_count_evidence,
    build_label_evidence,
)
from syntagma.automata.algorithms.prefix_tree import build_prefix_tree
from syntagma.automata.automaton import Kind, Steps
from syntagma.automata.traces import Traces
from syntagma.core.arrays import Float64Array, Int32Array, Int64Array, StructArray
from syntagma.core.errors import InputError, quote_value
from syntagma.core.io import sequence_files
from syntagma.core.symbols import UNKNOWN_CODE, Vocabulary, compact_codes


class AugmentedPrefixTree(NamedTuple):
    nodes: StructArray
    symbols: Vocabulary
    end_nodes: Int32Array  # The last node of each trace.
    evidence: EvidenceModel
    output_vocabulary: Vocabulary
    label_outputs: Int32Array  # Maps a node's label to a code of `output_vocabulary`.


def build_augmented_tree(
    traces: Traces, steps: Steps, kind: Kind, noise: float
) -> AugmentedPrefixTree:
    """Build the APTA. With `noise=0`, contradictory traces raise an `InputError`."""
    symbols = traces.inputs.vocabulary
    nodes, step_nodes = build_prefix_tree(steps.codes, steps.starts, len(symbols))
    end_nodes = step_nodes[steps.ends]
    if kind == "stochastic":
        vocabulary, label_outputs = Vocabulary(()), np.zeros(0, np.int64)
        evidence = build_count_evidence(len(symbols) + 1)
    elif kind == "mealy":
        vocabulary = traces.require_outputs().vocabulary
        priors, label_outputs = _assign_outputs(nodes, steps.drop_ends(step_nodes), traces, noise)
        evidence = build_label_evidence(priors, noise, is_dense=True)
    else:
        assert traces.labels is not None
        vocabulary = traces.labels.vocabulary
        priors = _assign_labels(nodes, end_nodes, traces, noise)
        label_outputs = np.arange(len(vocabulary))
        evidence = build_label_evidence(priors, noise, is_dense=False)
    return AugmentedPrefixTree(
        nodes, symbols, end_nodes, evidence, vocabulary, label_outputs.astype(np.int32)
    )


def _assign_labels(
    nodes: StructArray, end_nodes: Int32Array, traces: Traces, noise: float
) -> Float64Array:
    """Label the end edge of each trace, and return the prior probability of each label."""
    labels = traces.labels
    assert labels is not None
    conflict = _assign_majority_labels(nodes, end_nodes, labels.codes)
    if conflict and not noise:
        first, second = (quote_value(labels.vocabulary[labels.codes[index]]) for index in conflict)
        trace = quote_value(sequence_files.format_sequence(traces[conflict[0]]), 40)
        detail = f"label the trace {trace} as {first} and as {second}"
        raise _build_conflict_error(traces, conflict, detail)
    counts = _count_labels(nodes, len(labels.vocabulary))
    # Without the uniform component, agreement on a dominant label would carry no evidence.
    return np.asarray((counts / counts.sum() + 1 / len(counts)) / 2)


def _assign_outputs(
    nodes: StructArray, step_nodes: Int32Array, traces: Traces, noise: float
) -> tuple[Float64Array, Int64Array]:
    """Label each edge with an (input, output) pair.

    Return each pair's prior probability given its input, and each pair's output code.
    """
    inputs, outputs = traces.inputs, traces.require_outputs()
    output_count = np.int64(len(outputs.vocabulary))
    pairs, labels = compact_codes(inputs.symbols.codes * output_count + outputs.codes)
    conflict = _assign_majority_labels(nodes, step_nodes, labels)
    if conflict and not noise:
        first, second = (quote_value(outputs.vocabulary[outputs.codes[step]]) for step in conflict)
        trace_indices = (
            inputs.find_sequence_index(conflict[0]),
            inputs.find_sequence_index(conflict[1]),
        )
        prefix_length = conflict[0] - inputs.offsets[trace_indices[0]] + 1
        prefix = quote_value(
            sequence_files.format_sequence(traces[trace_indices[0]][:prefix_length])
        )
        detail = f"map the input {prefix} to {first} and to {second}"
        raise _build_conflict_error(traces, trace_indices, detail)
    counts = _count_labels(nodes, len(pairs))
    pair_inputs, pair_outputs = np.divmod(pairs, output_count)
    input_totals = np.bincount(pair_inputs, counts) + 1
    return counts / input_totals[pair_inputs], pair_outputs


def _count_labels(nodes: StructArray, label_count: int) -> Int64Array:
    """Count the nodes with each label, with add-one smoothing."""
    return np.bincount(nodes["label"][nodes["vote_margin"] > 0], minlength=label_count) + 1


def _assign_majority_labels(
    nodes: StructArray, node_indices: Int32Array, labels: np.ndarray
) -> tuple[int, int] | None:
    """Give each node its majority label, where `labels[i]` is one vote at `node_indices[i]`.

    Return the indices of the first two conflicting votes, if any.
    """
    nodes["label"][node_indices] = labels
    if (nodes["label"][node_indices] == labels).all():
        nodes["vote_margin"] = np.where(nodes["label"] == UNKNOWN_CODE, 0, nodes["edge_visits"])
        return None

    # One row per (node, label), sorted by node and then by descending vote count.
    label_count = np.int64(labels.max() + 1)
    keys, vote_counts = np.unique(node_indices * label_count + labels, return_counts=True)
    order = np.lexsort((-vote_counts, keys // label_count))
    row_nodes, row_labels = np.divmod(keys[order], label_count)
    vote_counts = vote_counts[order]
    is_majority = np.append(True, row_nodes[1:] != row_nodes[:-1])
    runner_up_counts = np.append(np.where(is_majority[1:], 0, vote_counts[1:]), 0)
    nodes["label"][row_nodes[is_majority]] = row_labels[is_majority]
    nodes["vote_margin"][row_nodes[is_majority]] = (vote_counts - runner_up_counts)[is_majority]

    _, first_indices, inverse = np.unique(node_indices, return_index=True, return_inverse=True)
    first_votes = first_indices[inverse]
    conflicting_vote = int((labels != labels[first_votes]).argmax())
    return int(first_votes[conflicting_vote]), conflicting_vote


def _build_conflict_error(traces: Traces, indices: tuple[int, int], detail: str) -> InputError:
    first, second = map(traces.format_location, indices)
    second_file, _, second_line = second.rpartition(", ")
    if first.rpartition(", ")[0] == second_file:
        second = second_line
    return InputError(f"{first} and {second} {detail}; set `noise` to tolerate wrong labels")
