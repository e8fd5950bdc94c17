"""Concatenated sequences with their targets, and batched inference over them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from syntagma.core.arrays import BoolArray, Float32Array, Float64Array, Int32Array, Int64Array
from syntagma.core.linalg import log_softmax
from syntagma.core.ragged import compute_lengths, compute_offsets, compute_row_ids, gather_rows
from syntagma.core.symbols import UNKNOWN_CODE
from syntagma.recurrent.algorithms.forward import NO_NOISE, Window, forward
from syntagma.recurrent.algorithms.weights import START, Weights

_BATCH_SIZE = 32
_MAX_WINDOW_VALUES = 1 << 17


@dataclass(frozen=True, eq=False)
class SequenceBatch:
    """Concatenated sequences. Each begins with a `START` step, which resets the state to zero."""

    codes: Int32Array
    bounds: Int64Array  # The index of each sequence's `START`, then the total length.
    targets: Int32Array  # For each step a class or a row of `values`, or `UNKNOWN_CODE`.
    values: Float32Array | None = None

    @classmethod
    def from_codes(cls, codes: Int32Array, offsets: Int64Array) -> Self:
        """Build a batch without targets. Sequence `i` is `codes[offsets[i]:offsets[i + 1]]`."""
        steps = np.insert(codes.astype(np.int32, copy=False), offsets[:-1], START)
        return cls(
            steps, offsets + np.arange(len(offsets)), np.full(len(steps), UNKNOWN_CODE, np.int32)
        )

    @classmethod
    def from_lists(cls, sequences: Sequence[Sequence[int]]) -> Self:
        codes = np.fromiter(chain.from_iterable(sequences), np.int32)
        return cls.from_codes(codes, compute_offsets(compute_lengths(sequences)))

    @property
    def last_steps(self) -> Int64Array:
        return self.bounds[1:] - 1

    @property
    def sequence_ids(self) -> Int64Array:
        """The index of each step's sequence."""
        return compute_row_ids(self.bounds)

    @cached_property
    def symbol_mask(self) -> BoolArray:
        is_symbol: BoolArray = self.codes != START
        return is_symbol

    def with_targets(self, steps: np.ndarray | slice, expected: np.ndarray) -> Self:
        """Return a copy with a target at each of `steps`: a class, or a row of real numbers."""
        targets = np.full(len(self.codes), UNKNOWN_CODE, np.int32)
        if expected.ndim == 1:
            targets[steps] = expected
            return replace(self, targets=targets, values=None)
        targets[steps] = np.arange(len(expected))
        return replace(self, targets=targets, values=np.ascontiguousarray(expected, np.float32))

    def with_next_symbol_targets(self, *, end: int, unknown: int) -> Self:
        """Return a copy whose targets are the next symbols, or the classes `end` and `unknown`."""
        next_codes = np.roll(self.codes, -1)
        conditions = [next_codes == START, next_codes == UNKNOWN_CODE]
        return self.with_targets(np.s_[:], np.select(conditions, [end, unknown], next_codes))

    def select(self, sequences: Int64Array) -> Self:
        """Return the sequences at these indices, in the given order."""
        steps, bounds = gather_rows(self.bounds, sequences)
        return replace(self, codes=self.codes[steps], bounds=bounds, targets=self.targets[steps])

    def slice_steps(self, start: int, stop: int) -> Self:
        """Return steps `start` to `stop`, even if that cuts a sequence."""
        stop = min(stop, len(self.codes))
        bounds = np.unique(self.bounds.clip(start, stop)) - start
        steps = slice(start, stop)
        return replace(self, codes=self.codes[steps], bounds=bounds, targets=self.targets[steps])

    def __len__(self) -> int:
        return len(self.bounds) - 1


def iterate_windows(
    weights: Weights, batch: SequenceBatch
) -> Iterator[tuple[Int64Array, Int64Array, Window]]:
    """Run the network. For each window, yield the step indices, their rows and the window."""
    total_steps, layers = len(batch.codes), weights.layers
    if not total_steps:
        return
    # Each batch row gets whole sequences, and about the same number of steps.
    even_cuts = np.linspace(0, total_steps, _BATCH_SIZE + 1)
    cuts = np.unique(batch.bounds[np.searchsorted(batch.bounds, even_cuts)])
    starts = cuts[:-1]
    stops = cuts[1:]
    max_length = int(np.diff(cuts).max())
    width = max(layers.hidden.shape[2], layers.output.shape[1])
    step_count = min(max_length, max(1, _MAX_WINDOW_VALUES // width // len(starts)))
    window = Window.allocate(layers, len(starts), step_count)
    positions = starts + np.arange(step_count)[:, None]
    for _ in range(0, max_length, step_count):
        batch.codes.take(positions.ravel(), out=window.codes, mode="clip")
        forward(layers, window, NO_NOISE)
        rows = np.flatnonzero(positions < stops)
        yield positions.take(rows), rows, window
        positions += step_count


def advance_states(
    weights: Weights, initial_states: Float32Array | None, codes: np.ndarray
) -> tuple[Float32Array, Float32Array]:
    """Read `codes[step, batch_row]`, and return the logits and the final states.

    A state is the hidden units, followed by the cells of an LSTM. `None` means zeros.
    """
    step_count, batch_size = codes.shape
    unit_count = weights.unit_count
    window = Window.allocate(weights.layers, batch_size, step_count)
    window.codes[:] = codes.ravel()
    buffers = [
        buffer[-batch_size:, :unit_count]
        for buffer in (window.previous, window.cells)
        if len(buffer)
    ]
    if initial_states is not None:
        for index, buffer in enumerate(buffers):
            buffer[:] = initial_states[:, index * unit_count : (index + 1) * unit_count]
    forward(weights.layers, window, NO_NOISE)
    outputs = window.logits.reshape(step_count, batch_size, -1)
    return outputs[..., : weights.output_count], np.hstack(buffers)


def predict_classes(weights: Weights, batch: SequenceBatch) -> Int32Array:
    """Return the most probable class at each step."""
    predictions = np.empty(len(batch.codes), np.int32)
    for steps, rows, window in iterate_windows(weights, batch):
        predictions[steps] = window.logits[:, : weights.output_count].argmax(axis=1)[rows]
    return predictions


def compute_log_probabilities(weights: Weights, batch: SequenceBatch) -> Float64Array:
    """Return the log probability of each step's target, or 0 where there is none."""
    log_probabilities = np.zeros(len(batch.codes))
    for steps, rows, window in iterate_windows(weights, batch):
        has_target = batch.targets[steps] != UNKNOWN_CODE
        distributions = log_softmax(window.logits[rows[has_target], : weights.output_count])
        target_steps = steps[has_target]
        targets = batch.targets[target_steps]
        log_probabilities[target_steps] = distributions[np.arange(len(targets)), targets]
    return log_probabilities


def split_after_marks(is_mark: BoolArray, offsets: Int64Array, interval: int) -> Int64Array:
    """Return `offsets` with a further boundary after a mark about every `interval` symbols."""
    ends = np.flatnonzero(is_mark) + 1
    cuts = ends[np.diff(ends // interval, prepend=0) > 0]
    return np.sort(np.append(offsets, np.setdiff1d(cuts, offsets)))


def compute_logits(
    weights: Weights, batch: SequenceBatch, steps: Int64Array | None = None
) -> Float32Array:
    """Return the output pre-activations at the distinct `steps`, or at every step."""
    return _gather_buffer(weights, batch, steps, "logits", weights.output_count)


def compute_mean_logits(weights: Weights, batch: SequenceBatch) -> Float64Array:
    """Return the mean logits over the symbols of each sequence."""
    lengths = np.diff(batch.bounds) - 1
    totals = np.zeros((len(batch), weights.output_count))
    sequence_ids = batch.sequence_ids
    for steps, rows, window in iterate_windows(weights, batch):
        is_word = batch.symbol_mask[steps]
        np.add.at(
            totals,
            sequence_ids[steps[is_word]],
            window.logits[rows[is_word], : weights.output_count],
        )
    means: Float64Array = totals / lengths.clip(1)[:, None]
    return means


def compute_states(
    weights: Weights, batch: SequenceBatch, steps: Int64Array | None = None
) -> Float32Array:
    """Return the hidden states after the distinct `steps`, or after every step."""
    return _gather_buffer(weights, batch, steps, "hidden", weights.unit_count)


def _gather_buffer(
    weights: Weights, batch: SequenceBatch, steps: Int64Array | None, buffer_name: str, width: int
) -> Float32Array:
    selected = np.arange(len(batch.codes)) if steps is None else steps
    result = np.empty((len(selected), width), np.float32)
    positions = np.full(len(batch.codes), UNKNOWN_CODE, np.int32)
    positions[selected] = np.arange(len(selected))
    for window_steps, rows, window in iterate_windows(weights, batch):
        is_selected = positions[window_steps] != UNKNOWN_CODE
        buffer = getattr(window, buffer_name)
        result[positions[window_steps[is_selected]]] = buffer[rows[is_selected], :width]
    return result
