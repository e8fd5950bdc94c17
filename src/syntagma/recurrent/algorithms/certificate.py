"""Verification by interval bound propagation that a network and an automaton always agree.

The proof is an inductive invariant: each automaton state gets a set of boxes of hidden states. If
the initial state is in a box, each symbol maps each box into a box of the successor state, and the
network predicts the automaton's output throughout each box, then the two agree on traces of every
length. The bounds cover the float32 rounding errors of the forward pass.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from syntagma.automata.automaton import NO_STATE, Automaton
from syntagma.core.arrays import BoolArray, Float32Array, Float64Array, compute_row_keys
from syntagma.core.symbols import UNKNOWN_CODE, Vocabulary
from syntagma.recurrent.algorithms.forward import TANH_ERROR
from syntagma.recurrent.algorithms.weights import (
    CANDIDATE,
    FORGET,
    INPUT,
    OUTPUT,
    RESERVED_ROWS,
    START,
    Weights,
)

# Twice float32's unit roundoff. The surplus covers the rounding of the bounds, which are float64.
_EPSILON = 2.0**-23
_UNDERFLOW = 1e-30
# Widening: a box that grows is enlarged by this margin, so that the iteration terminates.
_WIDENING_MARGIN = 1e-3
_MAX_ITERATIONS, _MAX_BOXES = 500, 2_000
_MAX_VALUES = 3_000_000


@dataclass(frozen=True)
class Certificate:
    """The result of verifying a network against a machine. It is true if the proof succeeded.

    Attributes
    ----------
    is_proved : bool
        Whether the two are proved to agree on traces of every length.
    text : str
        What was proved, or why the proof failed.
    """

    is_proved: bool
    text: str

    def __bool__(self) -> bool:
        return self.is_proved

    def __str__(self) -> str:
        return self.text


class Boxes(NamedTuple):
    """The lower and upper bounds of hidden states, each of shape [box, unit]."""

    low: Float64Array
    high: Float64Array


def recode_and_certify(
    weights: Weights,
    symbols: Vocabulary,
    labels: Vocabulary,
    machine: Automaton,
    *,
    from_start: bool,
) -> Certificate:
    """Recode `machine` to the network's `symbols` and `labels`, and verify it."""
    columns = symbols.encode(machine.symbols)
    codes = labels.encode(machine.labels)
    if UNKNOWN_CODE in columns or UNKNOWN_CODE in codes:
        return Certificate(False, "not certified: the network lacks a symbol or label")
    table = np.full((machine.states, len(symbols)), UNKNOWN_CODE, np.int32)
    outputs = np.full((machine.states, len(symbols) + 1), UNKNOWN_CODE, np.int32)
    table[:, columns] = machine.table
    outputs[:, [*columns, -1]] = np.append(codes, UNKNOWN_CODE)[machine.outputs]
    recoded = Automaton(machine.kind, symbols, table, labels, outputs, machine.counts)
    return certify_machine(weights, recoded, from_start=from_start)


def certify_machine(weights: Weights, machine: Automaton, *, from_start: bool) -> Certificate:
    """Verify `machine`, which uses the network's codes. `from_start` includes the empty trace."""
    is_mealy = machine.kind == "mealy"
    has_transition = machine.table != NO_STATE
    outputs = machine.outputs[:, :-1] if is_mealy else machine.outputs[machine.table, -1]
    if UNKNOWN_CODE in outputs[has_transition] or (
        from_start and machine.outputs[0, -1] == UNKNOWN_CODE
    ):
        return Certificate(False, "not certified: the machine has no answer for some traces")
    zero = np.zeros((1, weights.unit_count * (2 if weights.method == "lstm" else 1)))
    boxes = Boxes(zero, zero)
    states = np.zeros(1, int)
    codes = np.array([START])
    expected = machine.outputs[:1, -1] if from_start else np.array([UNKNOWN_CODE])
    invariant: dict[bytes, Boxes] = {}
    value_count = 0
    for _ in range(_MAX_ITERATIONS):
        boxes = compute_step_bounds(weights, boxes, codes)
        if not _verify_outputs(weights, boxes, codes, expected).all():
            return Certificate(False, "not certified: the bounds do not determine an output")
        boxes, states = _widen_invariant(invariant, boxes, states)
        box_indices, codes = np.nonzero(has_transition[states])
        if not len(codes):
            scope = (
                "every trace" if machine.is_complete else "every trace that the machine can follow"
            )
            return Certificate(True, f"certified to agree on {scope}, at every length")
        value_count += len(codes) * zero.size
        if value_count > _MAX_VALUES or len(invariant) > _MAX_BOXES:
            break
        sources = states[box_indices]
        boxes = Boxes(boxes.low[box_indices], boxes.high[box_indices])
        states = machine.table[sources, codes]
        expected = outputs[sources, codes]
    return Certificate(False, "not certified: the bounds on the states keep growing")


def _widen_invariant(
    invariant: dict[bytes, Boxes], boxes: Boxes, states: np.ndarray
) -> tuple[Boxes, np.ndarray]:
    """Join `boxes` into `invariant`, by state and rounded activations. Return those that grew."""
    patterns = np.rint((boxes.low + boxes.high).clip(-2, 2) / 2)
    keys = np.column_stack([states, patterns]).astype(np.int32)
    _, first_indices, groups = np.unique(
        compute_row_keys(keys), return_index=True, return_inverse=True
    )
    lows, highs = boxes.low[first_indices], boxes.high[first_indices]
    np.minimum.at(lows, groups, boxes.low)
    np.maximum.at(highs, groups, boxes.high)
    grown = []
    for group, (key, low, high) in enumerate(zip(keys[first_indices], lows, highs, strict=True)):
        empty = Boxes(np.full_like(low, np.inf), np.full_like(low, -np.inf))
        old = invariant.get(key.tobytes(), empty)
        if (low < old.low).any() or (high > old.high).any():
            low[:] = np.where(low < old.low, low - _WIDENING_MARGIN, old.low)
            high[:] = np.where(high > old.high, high + _WIDENING_MARGIN, old.high)
            invariant[key.tobytes()] = Boxes(low, high)
            grown.append(group)
    return Boxes(lows[grown], highs[grown]), states[first_indices[grown]]


def compute_step_bounds(weights: Weights, boxes: Boxes, codes: np.ndarray) -> Boxes:
    """Return boxes that contain the successor of every state in `boxes`, for each box's code."""
    unit_count = weights.unit_count
    hidden = Boxes(boxes.low[:, :unit_count], boxes.high[:, :unit_count])
    preactivations = [_bound_preactivations(layer, hidden, codes) for layer in weights.hidden]
    candidate = _bound_activations(preactivations[CANDIDATE], is_logistic=weights.logistic)
    if weights.method != "lstm":
        return candidate
    gates = [_bound_activations(gate, is_logistic=True) for gate in preactivations[:CANDIDATE]]
    retained = _multiply_intervals(
        gates[FORGET], Boxes(boxes.low[:, unit_count:], boxes.high[:, unit_count:])
    )
    added = _multiply_intervals(gates[INPUT], candidate)
    cells = Boxes(retained.low + added.low, retained.high + added.high)
    hidden = _multiply_intervals(gates[OUTPUT], _bound_activations(cells))
    return Boxes(np.hstack([hidden.low, cells.low]), np.hstack([hidden.high, cells.high]))


def _verify_outputs(
    weights: Weights, boxes: Boxes, codes: np.ndarray, expected: np.ndarray
) -> BoolArray:
    """Test that the `expected` output, if any, has the largest logit throughout each box."""
    layer_input = Boxes(boxes.low[:, : weights.unit_count], boxes.high[:, : weights.unit_count])
    if weights.method == "dual":
        layer_input = _bound_activations(_bound_preactivations(weights.dense, layer_input, codes))
    output = weights.output.astype(np.float64)
    errors = _bound_rounding_error(layer_input, output[:-1], np.abs(output[-1]))
    is_verified: BoolArray = expected == UNKNOWN_CODE
    for label in np.unique(expected[~is_verified]):
        mask = expected == label
        margin_weights = output[:, [label]] - output
        lower_bound = (
            _compute_lower_bound(
                Boxes(layer_input.low[mask], layer_input.high[mask]), margin_weights[:-1]
            )
            + margin_weights[-1]
        )
        wins = lower_bound > errors[mask] + errors[mask][:, [label]]
        is_verified[mask] = np.delete(wins, label, axis=1).all(axis=1)
    return is_verified


def _bound_preactivations(layer: Float32Array, layer_input: Boxes, codes: np.ndarray) -> Boxes:
    unit_count = layer_input.low.shape[1]
    matrix = layer[:unit_count].astype(np.float64)
    bias = layer[unit_count].astype(np.float64)
    inputs = layer[unit_count + RESERVED_ROWS + codes]
    error = _bound_rounding_error(layer_input, matrix, np.abs(bias) + np.abs(inputs))
    low = _compute_lower_bound(layer_input, matrix)
    high = -_compute_lower_bound(layer_input, -matrix)
    return Boxes(low + bias + inputs - error, high + bias + inputs + error)


def _compute_lower_bound(boxes: Boxes, matrix: Float64Array) -> Float64Array:
    lower_bound: Float64Array = boxes.low @ matrix.clip(min=0) + boxes.high @ matrix.clip(max=0)
    return lower_bound


def _bound_rounding_error(
    layer_input: Boxes, matrix: Float64Array, constants: Float64Array
) -> Float64Array:
    """Return Higham's error bound for a dot product, in any order, fused or not."""
    magnitudes = np.maximum(-layer_input.low, layer_input.high) @ np.abs(matrix) + constants
    bound: Float64Array = (len(matrix) + RESERVED_ROWS) * _EPSILON * magnitudes + _UNDERFLOW
    return bound


def _bound_activations(preactivations: Boxes, *, is_logistic: bool = False) -> Boxes:
    centre, scale = (0.5, 0.5) if is_logistic else (0, 1)
    low, high = (centre + scale * np.tanh(scale * bound) for bound in preactivations)
    return Boxes(low - TANH_ERROR, high + TANH_ERROR)


def _multiply_intervals(first: Boxes, second: Boxes) -> Boxes:
    """Multiply intervals, allowing for the rounding of the product and of one later addition."""
    corners = np.array([a * b for a in first for b in second])
    error = 2 * _EPSILON * np.abs(corners).max(axis=0) + _UNDERFLOW
    return Boxes(corners.min(axis=0) - error, corners.max(axis=0) + error)
