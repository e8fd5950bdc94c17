"""Reference implementations of the networks, in float64, one step at a time."""

import numpy as np

from syntagma.core.ragged import compute_offsets
from syntagma.recurrent.algorithms.sequence_batch import SequenceBatch
from syntagma.recurrent.algorithms.weights import RESERVED_ROWS, START


def make_random_batch(rng, count, max_length, symbol_count=3):
    offsets = compute_offsets(rng.integers(max_length + 1, size=count))
    return SequenceBatch.from_codes(rng.integers(symbol_count, size=offsets[-1]), offsets)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def run_network(weights, codes, state_noise=None, dropout=None):
    """Return the logits and hidden state after each step. Each noise has a row for each step."""
    unit_count = weights.unit_count
    hidden_layer, dense, output = (
        np.float64(a) for a in (weights.hidden, weights.dense, weights.output)
    )
    hidden, cell, logits, states = np.zeros(unit_count), np.zeros(unit_count), [], []
    for step, code in enumerate(codes):
        if code == START:
            hidden, cell = np.zeros(unit_count), np.zeros(unit_count)
        row = unit_count + RESERVED_ROWS + code
        preactivations = (
            hidden @ hidden_layer[:, :unit_count]
            + hidden_layer[:, unit_count]
            + hidden_layer[:, row]
        )
        if state_noise is not None:
            preactivations[-1] += hidden * state_noise[step]
        if weights.method == "lstm":
            cell = sigmoid(preactivations[1]) * cell + sigmoid(preactivations[0]) * np.tanh(
                preactivations[3]
            )
            hidden = sigmoid(preactivations[2]) * np.tanh(cell)
        else:
            hidden = sigmoid(preactivations[0]) if weights.logistic else np.tanh(preactivations[0])
        layer_input = hidden if dropout is None else hidden * (1 + dropout[step])
        if weights.method == "dual":
            layer_input = np.tanh(layer_input @ dense[:unit_count] + dense[unit_count] + dense[row])
        logits.append(layer_input @ output[:-1] + output[-1])
        states.append(hidden)
    return np.array(logits), np.array(states)


def compute_loss(name, logits, targets, values):
    logits, targets = logits[targets >= 0], targets[targets >= 0]
    if name == "softmax":
        return (np.log(np.exp(logits).sum(axis=1)) - logits[range(len(logits)), targets]).sum()
    expected, predicted = values[targets], logits if name == "squared" else sigmoid(logits)
    if name == "logistic":
        return -(expected * np.log(predicted) + (1 - expected) * np.log(1 - predicted)).sum()
    return ((predicted - expected) ** 2).sum() / 2
