"""Loss functions and backpropagation through time (Werbos, 1990) over one window."""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np

from syntagma.core.arrays import Float32Array, Int32Array, allocate_aligned
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.simd.blocks import Block, blockwise
from syntagma.recurrent.algorithms.forward import (
    HALF,
    ONE,
    ZERO,
    Noise,
    Window,
    add,
    add_scaled,
    clear,
    clear_starts,
)
from syntagma.recurrent.algorithms.gemm import add_product, add_products, transpose
from syntagma.recurrent.algorithms.weights import (
    CANDIDATE,
    FORGET,
    INPUT,
    OUTPUT,
    Layers,
)

# Softmax or binary cross-entropy, or half the squared error of logistic or linear outputs.
Loss = Literal["softmax", "logistic", "logistic-squared", "squared"]

LOSSES = get_args(Loss)
_SOFTMAX, _LOGISTIC, _LOGISTIC_SQUARED, _SQUARED = range(4)
# Smaller gradients become zero, because many processors are slow on subnormal numbers.
TINY = np.float32(1e-15)
# The product of softmax denominators is folded into the loss before it can overflow.
_MAX_DENOMINATOR_PRODUCT = 1e200


class Deltas(NamedTuple):
    """The gradients of the loss with respect to the buffers of a `Window`, and scratch arrays."""

    logits: Float32Array
    dense: Float32Array
    hidden: Float32Array
    gates: Float32Array
    cells: Float32Array
    carry: Float32Array  # The gradient that later steps pass back to the current hidden state.
    transposed: Layers

    @classmethod
    def allocate(cls, layers: Layers, window: Window) -> Deltas:
        gate_count, _, unit_count = layers.hidden.shape
        transposed = layers._replace(
            hidden=allocate_aligned(gate_count, unit_count, unit_count),
            dense=allocate_aligned(layers.dense.shape[1], unit_count),
            output=allocate_aligned(layers.output.shape[1], len(layers.output) - 1),
        )
        buffers = window.logits, window.dense, window.hidden, window.gates
        logits, dense, hidden, gates = (allocate_aligned(*array.shape) for array in buffers)
        cells = allocate_aligned(window.batch_size, unit_count)
        carry = allocate_aligned(window.batch_size, unit_count)
        return cls(logits, dense, hidden, gates, cells, carry, transposed)


@tight_kernel
def compute_loss(
    loss_index: int,
    logits: Float32Array,
    targets: Int32Array,
    values: Float32Array,
    deltas: Float32Array,
) -> float:
    """Return the summed loss, and write its gradient with respect to `logits` to `deltas`.

    A target is a class or a row of `values`. Rows whose target is negative are skipped.
    """
    total = 0.0
    denominator_product = 1.0
    output_count = values.shape[1]
    clear(deltas)
    for row, target in enumerate(targets):
        if target < 0:
            continue
        if loss_index == _SOFTMAX:
            max_logit, denominator = logits[row, 0], ZERO
            for column in range(1, output_count):
                max_logit = max(max_logit, logits[row, column])
            for column in range(output_count):
                shifted = max(logits[row, column] - max_logit, np.float32(-30))
                deltas[row, column] = math.exp(shifted)
                denominator += deltas[row, column]
            for column in range(output_count):
                deltas[row, column] /= denominator
            deltas[row, target] -= ONE
            total += max_logit - logits[row, target]
            denominator_product *= np.float64(denominator)  # One logarithm then serves many rows.
            if denominator_product > _MAX_DENOMINATOR_PRODUCT:
                total = total + math.log(denominator_product)
                denominator_product = 1.0
            continue
        for column in range(output_count):
            logit, expected = logits[row, column], values[target, column]
            predicted = logit if loss_index == _SQUARED else ONE / (ONE + math.exp(-logit))
            residual = predicted - expected
            if loss_index == _LOGISTIC_SQUARED:
                deltas[row, column] = residual * predicted * (ONE - predicted)
            else:
                deltas[row, column] = residual
            if loss_index == _LOGISTIC:
                # Binary cross-entropy, in a form that cannot overflow.
                confidence = max(predicted, ONE - predicted)
                total += max(logit, ZERO) - logit * expected - math.log(confidence)
            else:
                total += HALF * residual * residual
    return total + math.log(denominator_product)


@tight_kernel
def backward(
    layers: Layers, window: Window, noise: Noise, deltas: Deltas, gradients: Layers
) -> None:
    """Add the weight gradients to `gradients`, given `deltas.logits` and the forward pass."""
    row_count = len(window.hidden)
    has_dense = layers.dense.shape[1] > 0
    transposed = deltas.transposed
    layer_input = window.dense if has_dense else window.after_dropout
    add_product(gradients.output[:-1], layer_input.T, deltas.logits)
    for row in range(row_count):
        add(gradients.output[-1], gradients.output[-1], deltas.logits[row])
    transpose(transposed.output, layers.output)
    clear(deltas.hidden)
    if has_dense:
        clear(deltas.dense)
        add_product(deltas.dense, deltas.logits, transposed.output[: layers.output_count])
        _backpropagate_activation(deltas.dense, deltas.dense, window.dense, ZERO, ONE)
        _add_gradient(gradients.dense[None], window.after_dropout, deltas.dense[None], window.rows)
        transpose(transposed.dense, layers.dense)
        add_product(deltas.hidden, deltas.dense, transposed.dense)
    else:
        add_product(deltas.hidden, deltas.logits, transposed.output[: layers.output_count])
    if noise.dropout:
        add_scaled(deltas.hidden, deltas.hidden, noise.dropout_draws, noise.dropout)
    for gate in range(len(layers.hidden)):
        transpose(transposed.hidden[gate], layers.hidden[gate])
    _backpropagate_steps(layers, window, noise, deltas)
    _add_gradient(gradients.hidden, window.previous[:row_count], deltas.gates, window.rows)


@tight_kernel
def _backpropagate_steps(layers: Layers, window: Window, noise: Noise, deltas: Deltas) -> None:
    """Fill `deltas.gates` from the last step to the first, carrying the state's gradient back."""
    gates = window.gates
    gate_deltas = deltas.gates
    d_hidden = deltas.carry
    d_cells = deltas.cells
    clear(d_hidden)
    clear(d_cells)
    for row in range(len(window.codes) - window.batch_size, -1, -window.batch_size):
        step = slice(row, row + window.batch_size)
        add(d_hidden, d_hidden, deltas.hidden[step])
        if len(gates) > 1:
            _backpropagate_lstm_cell(
                d_hidden,
                d_cells,
                window.cells[step],
                window.cell_tanh[step],
                gates[INPUT][step],
                gates[FORGET][step],
                gates[OUTPUT][step],
                gates[CANDIDATE][step],
                gate_deltas[INPUT][step],
                gate_deltas[FORGET][step],
                gate_deltas[OUTPUT][step],
                gate_deltas[CANDIDATE][step],
            )
        else:
            activations = gates[CANDIDATE][step]
            _backpropagate_activation(
                gate_deltas[CANDIDATE][step], d_hidden, activations, layers.centre, layers.scale
            )
        clear(d_hidden)
        if noise.state:
            add_scaled(d_hidden, gate_deltas[CANDIDATE][step], noise.state_draws[step], noise.state)
        for gate in range(len(gates)):
            add_product(d_hidden, gate_deltas[gate][step], deltas.transposed.hidden[gate])
        clear_starts(d_hidden, d_cells, window.codes[step])


@tight_kernel
def _add_gradient(
    gradients: Float32Array, layer_input: Float32Array, deltas: Float32Array, rows: Int32Array
) -> None:
    """Accumulate one layer's gradient. `gradients` and `deltas` have a matrix for each gate."""
    add_products(gradients, layer_input.T, deltas, 0)
    # With gates in the inner loop, consecutive additions are independent.
    for row in range(len(layer_input)):
        for gate in range(len(gradients)):
            bias_gradient = gradients[gate, rows[1, row]]
            symbol_gradient = gradients[gate, rows[2, row]]
            add(bias_gradient, bias_gradient, deltas[gate, row])
            add(symbol_gradient, symbol_gradient, deltas[gate, row])


@blockwise
def _backpropagate_lstm_cell(
    d_hidden: Block, d_cell: Block, previous_cell: Block, cell_tanh: Block, *gates: Block
) -> None:
    """Backpropagate one LSTM step. `gates` has four activations, then their four deltas."""
    input_gate, forget_gate, output_gate, candidate = gates[:4]
    d_input, d_forget, d_output, d_candidate = gates[4:]
    gradient = d_cell + _compute_delta(d_hidden, cell_tanh, 0, 1) * output_gate
    d_input.set(_compute_delta(gradient * candidate, input_gate, 0.5, 0.5))
    d_forget.set(_compute_delta(gradient * previous_cell, forget_gate, 0.5, 0.5))
    d_output.set(_compute_delta(d_hidden * cell_tanh, output_gate, 0.5, 0.5))
    d_candidate.set(_compute_delta(gradient * input_gate, candidate, 0, 1))
    d_cell.set(gradient * forget_gate)


@blockwise
def _backpropagate_activation(
    result: Block, gradient: Block, value: Block, centre: Block, scale: Block
) -> None:
    result.set(_compute_delta(gradient, value, centre, scale))


def _compute_delta(
    gradient: Block, value: Block, centre: Block | float, scale: Block | float
) -> Block:
    """Return the gradient of a pre-activation, given that of its activation `value`."""
    offset = value - centre
    return (gradient * (scale * scale - offset * offset)).flush_to_zero(float(TINY))
