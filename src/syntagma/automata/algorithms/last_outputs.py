"""Converts pairs of inputs and their last output, as AALpy's RPNI takes, to full traces."""

from dataclasses import replace

import numpy as np

from syntagma.automata.algorithms.prefix_tree import build_prefix_tree
from syntagma.automata.automaton import Steps
from syntagma.automata.traces import Traces
from syntagma.core.errors import InputError, quote_value
from syntagma.core.io.sequence_files import format_sequence
from syntagma.core.symbols import UNKNOWN_CODE, Categorical


def expand_last_outputs(traces: Traces) -> Traces:
    """Take each step's output from the label of the trace that ends with that step."""
    assert traces.labels is not None
    inputs, labels = traces.inputs, traces.labels
    steps = Steps.from_sequences(inputs, inputs.vocabulary)
    nodes, step_nodes = build_prefix_tree(steps.codes, steps.starts, len(inputs.vocabulary))
    step_nodes = steps.drop_ends(step_nodes)
    is_non_empty = inputs.lengths > 0
    last_steps, last_outputs = inputs.offsets[1:][is_non_empty] - 1, labels.codes[is_non_empty]
    # The majority, so that the order of the pairs has no effect.
    votes, counts = np.unique([step_nodes[last_steps], last_outputs], axis=1, return_counts=True)
    node_outputs = np.full(len(nodes), UNKNOWN_CODE, np.int32)
    voted_nodes, voted_outputs = votes[:, np.argsort(counts, kind="stable")]
    node_outputs[voted_nodes] = voted_outputs
    codes = node_outputs[step_nodes]
    codes[last_steps] = last_outputs
    if (missing := np.flatnonzero(codes == UNKNOWN_CODE)).size:
        index = inputs.find_sequence_index(missing[0])
        prefix = format_sequence(traces[index][: missing[0] - inputs.offsets[index] + 1])
        raise InputError(
            f"{traces.format_location(index)}: its prefix {quote_value(prefix)} has no output; "
            "give every prefix its last output, or pass `kind='moore'`"
        )
    return replace(traces, outputs=Categorical(labels.vocabulary, codes), labels=None)
