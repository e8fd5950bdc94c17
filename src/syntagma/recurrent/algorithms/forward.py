"""The forward pass of Elman (1990), Dual (Oliva, 2020) and LSTM (Hochreiter and Schmidhuber, 1997).

A window is several time steps of several batch rows. In each of its buffers, a step of a batch row
is at row `step * batch_size + batch_row`.
"""

from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float32Array, Int32Array, allocate_aligned
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.simd.blocks import Block, blockwise
from syntagma.recurrent.algorithms.gemm import add_product, add_products, ravel
from syntagma.recurrent.algorithms.weights import (
    BIAS,
    CANDIDATE,
    FORGET,
    INPUT,
    OUTPUT,
    RESERVED_ROWS,
    START,
    Layers,
)

# A bound on the absolute error of `_approximate_tanh`. A test checks every float32.
TANH_ERROR = 1e-4
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)

_TANH_SATURATION = 4.97


class Window(NamedTuple):
    """The inputs and activations of one window, which the backward pass reuses."""

    batch_size: int
    codes: Int32Array
    # [3, row]: the row's own index, then the rows of a weight matrix for its bias and its symbol.
    rows: Int32Array
    gates: Float32Array  # [gate, row, unit]. Elman and Dual have one gate, the hidden units.
    hidden: Float32Array
    # The hidden state before each step. `batch_size` more rows carry it to the next window.
    previous: Float32Array
    cells: Float32Array
    cell_tanh: Float32Array
    after_dropout: Float32Array  # The same array as `hidden`, unless there is dropout.
    dense: Float32Array
    logits: Float32Array

    @classmethod
    def allocate(
        cls, layers: Layers, batch_size: int, step_count: int, *, dropout: bool = False
    ) -> Window:
        row_count = batch_size * step_count
        gate_count, _, unit_count = layers.hidden.shape
        rows = np.zeros((3, row_count), np.int32)
        rows[0], rows[1] = np.arange(row_count), unit_count + RESERVED_ROWS + BIAS
        gates = allocate_aligned(gate_count, row_count, unit_count)
        is_lstm = gate_count > 1
        hidden = allocate_aligned(row_count, unit_count) if is_lstm else gates[0]
        return cls(
            batch_size,
            np.zeros(row_count, np.int32),
            rows,
            gates,
            hidden,
            allocate_aligned(row_count + batch_size, unit_count),
            allocate_aligned((row_count + batch_size) * is_lstm, unit_count),
            allocate_aligned(row_count * is_lstm, unit_count),
            allocate_aligned(row_count, unit_count) if dropout else hidden,
            allocate_aligned(row_count, layers.dense.shape[1]),
            allocate_aligned(row_count, layers.output.shape[1]),
        )


class Noise(NamedTuple):
    """Standard normal samples, [row, unit], and their scales for state noise and dropout."""

    state: np.float32
    state_draws: Float32Array
    dropout: np.float32
    dropout_draws: Float32Array


NO_NOISE = Noise(ZERO, allocate_aligned(0, 0), ZERO, allocate_aligned(0, 0))


@tight_kernel
def forward(layers: Layers, window: Window, noise: Noise) -> None:
    """Compute `window.logits` from `window.codes` and the previous window's final state."""
    batch_size = window.batch_size
    row_count = len(window.codes)
    unit_count = window.hidden.shape[1]
    for row in range(row_count):
        window.rows[2, row] = unit_count + RESERVED_ROWS + window.codes[row]
    copy(window.previous[:batch_size], window.previous[row_count:])
    copy(window.cells[:batch_size], window.cells[row_count:])
    for gate in range(len(layers.hidden)):
        _load_bias_and_embedding(window.gates[gate], layers.hidden[gate], window.rows)
    _run_steps(layers, window, noise)
    if noise.dropout:
        copy(window.after_dropout, window.hidden)
        add_scaled(window.after_dropout, window.hidden, noise.dropout_draws, noise.dropout)
    layer_input = window.after_dropout
    if layers.dense.shape[1]:
        _load_bias_and_embedding(window.dense, layers.dense, window.rows)
        add_product(window.dense, layer_input, layers.dense)
        apply_activation(window.dense, ZERO, ONE)
        layer_input = window.dense
    for row in range(row_count):
        copy(window.logits[row], layers.output[-1])
    add_product(window.logits, layer_input, layers.output)


@tight_kernel
def _run_steps(layers: Layers, window: Window, noise: Noise) -> None:
    """Run the recurrence in one call, since passing the arrays costs as much as a small step."""
    gates, batch_size = window.gates, window.batch_size
    for row in range(0, len(window.codes), batch_size):
        step = slice(row, row + batch_size)
        next_step = slice(row + batch_size, row + 2 * batch_size)
        previous = window.previous[step]
        clear_starts(previous, window.cells[step], window.codes[step])
        add_products(gates, previous, layers.hidden, row)
        if noise.state:
            add_scaled(gates[CANDIDATE][step], previous, noise.state_draws[step], noise.state)
        if len(gates) > 1:
            _update_lstm_cell(
                gates[INPUT][step],
                gates[FORGET][step],
                gates[OUTPUT][step],
                gates[CANDIDATE][step],
                window.cells[step],
                window.cells[next_step],
                window.cell_tanh[step],
                window.hidden[step],
            )
        else:
            apply_activation(gates[CANDIDATE][step], layers.centre, layers.scale)
        copy(window.previous[next_step], window.hidden[step])


@blockwise
def _update_lstm_cell(
    input_gate: Block,
    forget_gate: Block,
    output_gate: Block,
    candidate: Block,
    previous_cell: Block,
    cell: Block,
    cell_tanh: Block,
    hidden: Block,
) -> None:
    """Run one LSTM step. The gates' pre-activations are replaced by their activations."""
    for gate in input_gate, forget_gate, output_gate:
        gate.set(0.5 + 0.5 * _approximate_tanh(0.5 * gate))
    candidate.set(_approximate_tanh(candidate))
    cell.set(forget_gate * previous_cell + input_gate * candidate)
    cell_tanh.set(_approximate_tanh(cell))
    hidden.set(output_gate * cell_tanh)


@tight_kernel
def _load_bias_and_embedding(
    preactivations: Float32Array, layer: Float32Array, rows: Int32Array
) -> None:
    """Set each row to the bias plus the input weights of its symbol."""
    for row in range(len(preactivations)):
        add(preactivations[row], layer[rows[1, row]], layer[rows[2, row]])


@tight_kernel
def clear_starts(hidden: Float32Array, cells: Float32Array, codes: Int32Array) -> None:
    """Zero the state of each batch row that starts a new sequence."""
    for batch_row in range(len(codes)):
        if codes[batch_row] == START:
            clear(hidden[batch_row : batch_row + 1])
            clear(cells[batch_row : batch_row + 1])


@tight_kernel
def apply_activation(values: Float32Array, centre: np.float32, scale: np.float32) -> None:
    """Replace each value by `centre + scale * tanh(scale * value)`, in whole SIMD blocks."""
    _activate_block(values, centre, scale)


@blockwise
def _activate_block(value: Block, centre: Block, scale: Block) -> None:
    value.set(centre + scale * _approximate_tanh(scale * value))


def _approximate_tanh(value: Block) -> Block:
    """Evaluate the [7/6] Padé approximant of tanh."""
    x = value.clip(_TANH_SATURATION)
    square = x * x
    numerator = x * (135135 + square * (17325 + square * (378 + square)))
    denominator = 135135 + square * (62370 + square * (3150 + square * 28))
    return numerator / denominator


@blockwise
def add(result: Block, first: Block, second: Block) -> None:
    result.set(first + second)


@blockwise
def add_scaled(total: Block, value: Block, factor: Block, scale: Block) -> None:
    total.set(total + scale * value * factor)


@blockwise
def copy(result: Block, value: Block) -> None:
    result.set(value)


@tight_kernel
def clear(values: Float32Array) -> None:
    flat = ravel(values)
    for index in range(len(flat)):
        flat[index] = 0
