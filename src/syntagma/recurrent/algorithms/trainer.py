"""Truncated backpropagation through time, with Adam (Kingma and Ba, 2015) or momentum SGD."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Float32Array, Int32Array, Int64Array, allocate_aligned
from syntagma.core.errors import InputError
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.memory import check_memory
from syntagma.core.progress import Progress
from syntagma.recurrent.algorithms.backward import (
    LOSSES,
    TINY,
    Deltas,
    Loss,
    backward,
    compute_loss,
)
from syntagma.recurrent.algorithms.forward import ONE, ZERO, Noise, Window, forward
from syntagma.recurrent.algorithms.gemm import ravel
from syntagma.recurrent.algorithms.sequence_batch import SequenceBatch
from syntagma.recurrent.algorithms.weights import START, Layers, Weights

Optimiser = Literal["adam", "sgd"]

_ADAM_BETA2 = np.float32(0.99)
# Noise is sampled once, and each update reads it from a random offset below this.
_NOISE_OFFSET_RANGE = 2048
# The multiplications per kernel call. Progress and Ctrl-C are handled between calls.
_MULTIPLICATIONS_PER_CALL = 2e9
_MAX_WEIGHT = 1e6
_CURVE_POINT_COUNT = 60


@dataclass(frozen=True)
class TrainingConfig:
    """The training configuration. An update's loss is summed over `lanes * window` steps."""

    updates: int
    loss: Loss = "softmax"
    lanes: int = 10
    window: int = 25
    optimiser: Optimiser = "adam"
    rate: float = 0.01
    momentum: float = 0.9
    # The final fraction of the updates, over which the learning rate decays linearly to zero.
    decay_fraction: float = 1 / 6
    clip: float = 5
    weight_decay: float = 0
    # Gaussian dropout: the deviation of the multiplicative noise on the hidden layer's output.
    dropout: float = 0
    state_noise: float = 0
    l1: float = 0
    # The fractions of the updates between which each rises from zero to its full value.
    noise_ramp: tuple[float, float] = (0, 0)
    l1_ramp: tuple[float, float] = (0, 0)

    def compute_schedule(self, updates: Int64Array) -> Float32Array:
        """Return a row for each update: learning rate, Adam's bias correction, noise and L1."""
        progress, step_number = updates / self.updates, updates + 1
        rate = self.rate * np.clip((1 - progress) / max(self.decay_fraction, 1e-9), 0, 1)
        first_moment_bias = 1 - self.momentum**step_number
        second_moment_bias = 1 - float(_ADAM_BETA2) ** step_number
        correction = np.sqrt(second_moment_bias) / first_moment_bias
        noise, l1 = (
            full * np.clip((progress - start + 1e-9) / (end - start + 1e-9), 0, 1)
            for full, (start, end) in ((self.state_noise, self.noise_ramp), (self.l1, self.l1_ramp))
        )
        return np.column_stack([rate, correction, noise, l1]).astype(np.float32)


class _DataStream(NamedTuple):
    codes: Int32Array
    targets: Int32Array
    values: Float32Array
    loss: int
    cursors: Int64Array
    window_targets: Int32Array
    normals: Float32Array
    dropout: np.float32


class _OptimiserState(NamedTuple):
    gradient: Layers
    mean: Layers
    square: Layers
    is_seen: BoolArray  # Scratch flags. Only the input rows of a window's symbols are updated.
    is_adam: bool
    momentum: np.float32
    clip: np.float32
    weight_decay: np.float32


class Trainer:
    """Trains a copy of `weights`. `curve` holds (update count, mean loss per target) pairs."""

    def __init__(
        self,
        weights: Weights,
        batch: SequenceBatch,
        config: TrainingConfig,
        rng: np.random.Generator,
    ) -> None:
        _check_compatible(weights, batch, config)
        self.config, self.update_count = config, 0
        self.curve: list[tuple[int, float]] = []
        self._initial = weights
        self._rng = rng
        self._layers = weights.to_layers()
        layers = self._layers
        batch = batch.select(rng.permutation(len(batch)))
        self._window = Window.allocate(
            layers, config.lanes, config.window, dropout=config.dropout > 0
        )
        self._deltas = Deltas.allocate(layers, self._window)
        noise_shape = len(self._window.codes) + _NOISE_OFFSET_RANGE, layers.hidden.shape[2]
        self._stream = _DataStream(
            batch.codes,
            batch.targets,
            allocate_aligned(0, layers.output_count) if batch.values is None else batch.values,
            LOSSES.index(config.loss),
            _compute_initial_cursors(batch, config.lanes),
            np.empty_like(self._window.codes),
            rng.standard_normal(noise_shape, np.float32),
            np.float32(config.dropout),
        )
        self._optimiser = _OptimiserState(
            _allocate_like(layers),
            _allocate_like(layers),
            _allocate_like(layers),
            np.zeros(layers.hidden.shape[1], bool),
            config.optimiser == "adam",
            np.float32(config.momentum),
            np.float32(config.clip),
            np.float32(config.weight_decay),
        )

    @property
    def weights(self) -> Weights:
        """A copy of the current weights."""
        return self._initial.with_layers(self._layers)

    def run(self, updates: int | None = None, progress: Progress | None = None) -> Weights:
        """Run `updates` more updates, or all that remain, and return the weights."""
        stop = self.config.updates if updates is None else self.update_count + updates
        weights, step_count = self._initial, len(self._window.codes)
        multiplications_per_update = step_count * (weights.recurrent.size + weights.output.size)
        curve_interval = self.config.updates // _CURVE_POINT_COUNT
        max_updates = int(_MULTIPLICATIONS_PER_CALL / multiplications_per_update)
        updates_per_call = max(1, min(max_updates, curve_interval))
        while self.update_count < stop:
            call_stop = min(self.update_count + updates_per_call, stop)
            update_indices = np.arange(self.update_count, call_stop)
            offsets = self._rng.integers(_NOISE_OFFSET_RANGE, size=(len(update_indices), 2))
            buffers = self._layers, self._window, self._deltas, self._stream, self._optimiser
            schedule = self.config.compute_schedule(update_indices)
            loss, target_count = _run_updates(*buffers, schedule, offsets)
            self.update_count += len(update_indices)
            self._check_finite(loss)
            if target_count:
                self.curve.append((self.update_count, loss / target_count))
            if progress:
                progress.advance(len(update_indices), f"loss {loss / max(target_count, 1):.4f}")
        return self.weights

    def _check_finite(self, loss: float) -> None:
        sizes = [np.abs(layer).max(initial=0) for layer in self._layers[:3]]
        if not (math.isfinite(loss) and all(size < _MAX_WEIGHT for size in sizes)):
            message = f"training diverged within {self.update_count:,} updates"
            raise InputError(f"{message}; use a `rate` below {self.config.rate:g}")


def _check_compatible(weights: Weights, batch: SequenceBatch, config: TrainingConfig) -> None:
    """Check shapes and index ranges, since the kernels do not."""
    if not (batch.targets >= 0).any():
        raise InputError("there is nothing to learn from: no step has a target")
    for name, size in (("lanes", config.lanes), ("window", config.window)):
        if size < 1:
            raise InputError(f"`{name}` must be at least 1, got {size}")
    if (min_code := batch.codes.min()) < START:
        raise InputError(f"codes must be at least START={START}, got {min_code}")
    if (max_code := batch.codes.max()) >= weights.symbol_count:
        raise InputError(f"codes must be below symbol_count={weights.symbol_count}, got {max_code}")
    _check_targets(batch, config.loss, weights.output_count)
    values_per_step = (2 * len(weights.hidden) + 8) * weights.unit_count + 2 * weights.output_count
    value_count = 6 * weights.size + config.lanes * config.window * values_per_step
    check_memory(4 * value_count, "training")


def _check_targets(batch: SequenceBatch, loss: Loss, output_count: int) -> None:
    values, max_target = batch.values, batch.targets.max()
    if values is None:
        if loss != "softmax":
            raise InputError(f"loss={loss!r} needs real-valued targets, got classes")
        if max_target >= output_count:
            raise InputError(f"targets must be below output_count={output_count}, got {max_target}")
    elif loss == "softmax":
        raise InputError("loss='softmax' needs class targets, got real values")
    elif max_target >= len(values):
        raise InputError(f"targets must be below len(values)={len(values)}, got {max_target}")
    elif values.shape[1] != output_count:
        raise InputError(
            f"values.shape[1] must equal output_count={output_count}, got {values.shape[1]}"
        )


def _allocate_like(layers: Layers) -> Layers:
    hidden, dense, output = (allocate_aligned(*array.shape) for array in layers[:3])
    return layers._replace(hidden=hidden, dense=dense, output=output)


def _compute_initial_cursors(batch: SequenceBatch, batch_size: int) -> Int64Array:
    """Space the batch rows evenly, each at the start of a sequence if one is near."""
    even = np.arange(batch_size) * len(batch.codes) // batch_size
    starts = batch.bounds[np.searchsorted(batch.bounds, even, side="right") - 1]
    return np.where(even - starts < len(batch.codes) / batch_size / 2, starts, even)


@tight_kernel
def _run_updates(
    layers: Layers,
    window: Window,
    deltas: Deltas,
    stream: _DataStream,
    optimiser: _OptimiserState,
    schedule: Float32Array,
    offsets: Int64Array,
) -> tuple[float, int]:
    """Run one update for each row of `schedule`. Return the total loss and the target count."""
    loss, target_count, row_count = 0.0, 0, len(window.codes)
    for update in range(len(schedule)):
        target_count += _fill_window(window, stream)
        state_offset = offsets[update, 0]
        dropout_offset = offsets[update, 1]
        noise = Noise(
            schedule[update, 2],
            stream.normals[state_offset : state_offset + row_count],
            stream.dropout,
            stream.normals[dropout_offset : dropout_offset + row_count],
        )
        forward(layers, window, noise)
        loss += compute_loss(
            stream.loss, window.logits, stream.window_targets, stream.values, deltas.logits
        )
        backward(layers, window, noise, deltas, optimiser.gradient)
        _update_weights(layers, optimiser, window.rows[2], schedule[update])
    return loss, target_count


@tight_kernel
def _fill_window(window: Window, stream: _DataStream) -> int:
    """Copy the next steps of each batch row into `window`, and count their targets."""
    target_count = 0
    for batch_row, cursor in enumerate(stream.cursors):
        for row in range(batch_row, len(window.codes), window.batch_size):
            window.codes[row] = stream.codes[cursor]
            stream.window_targets[row] = stream.targets[cursor]
            target_count += int(stream.targets[cursor] >= 0)
            cursor = cursor + 1 if cursor + 1 < len(stream.codes) else 0
        stream.cursors[batch_row] = cursor
    return target_count


@tight_kernel
def _update_weights(
    layers: Layers, optimiser: _OptimiserState, symbol_rows: Int32Array, scheduled: Float32Array
) -> None:
    """Apply and clear the gradient. This overwrites `symbol_rows`, each step's input row.

    L1 applies to the weights into and out of the hidden layer, and weight decay to all but biases.
    """
    gradient, mean, square = optimiser[:3]
    distinct_rows = symbol_rows[: _deduplicate_rows(symbol_rows, optimiser.is_seen)]
    gate_count = len(layers.hidden)
    unit_count = layers.hidden.shape[2]
    has_dense = layers.dense.shape[1] > 0
    rate = scheduled[0]
    l1 = scheduled[3]
    decay = optimiser.weight_decay
    step_size = rate * scheduled[1] if optimiser.is_adam else rate
    constants = step_size, optimiser.momentum, optimiser.clip
    for index in range(gate_count + 2):
        if index < gate_count:
            layer = (
                layers.hidden[index],
                gradient.hidden[index],
                mean.hidden[index],
                square.hidden[index],
            )
        elif index == gate_count:
            layer = layers.dense, gradient.dense, mean.dense, square.dense
        else:
            layer = layers.output, gradient.output, mean.output, square.output
        is_output = index > gate_count
        bias_row = len(layers.output) - 1 if is_output else unit_count
        penalty = ZERO if is_output and has_dense else l1
        _update_rows(layer, slice(0, bias_row), optimiser.is_adam, constants, penalty, rate * decay)
        _update_rows(layer, slice(bias_row, bias_row + 1), optimiser.is_adam, constants, ZERO, ZERO)
        if is_output or not layer[0].size:
            continue
        penalty = l1 if index < gate_count else ZERO
        for row in distinct_rows:
            _update_rows(
                layer, slice(row, row + 1), optimiser.is_adam, constants, penalty, rate * decay
            )


@tight_kernel
def _deduplicate_rows(rows: Int32Array, is_seen: BoolArray) -> int:
    """Move the distinct `rows` to the front, and count them. `is_seen` is left all false."""
    count = 0
    for row in rows:
        if not is_seen[row]:
            is_seen[row], rows[count] = True, row
            count += 1
    for row in rows[:count]:
        is_seen[row] = False
    return count


@tight_kernel
def _update_rows(
    layer: tuple[Float32Array, Float32Array, Float32Array, Float32Array],
    rows: slice,
    is_adam: bool,
    constants: tuple[np.float32, np.float32, np.float32],
    l1: np.float32,
    shrinkage: np.float32,
) -> None:
    """Apply one Adam or momentum step to `rows` of (weights, gradient, first and second moment)."""
    weights, gradient = ravel(layer[0][rows]), ravel(layer[1][rows])
    means, squares = ravel(layer[2][rows]), ravel(layer[3][rows])
    rate, momentum, clip = constants
    for index in range(len(weights)):
        weight = weights[index]
        l1_derivative = l1 if weight > 0 else -l1 if weight < 0 else ZERO
        derivative = gradient[index] + l1_derivative
        derivative = clip if derivative > clip else -clip if derivative < -clip else derivative
        mean = momentum * means[index] + ((ONE - momentum) * derivative if is_adam else derivative)
        # The last term keeps the second moment from becoming subnormal.
        square = (
            _ADAM_BETA2 * squares[index]
            + (ONE - _ADAM_BETA2) * derivative * derivative
            + TINY * TINY
        )
        step = mean / (math.sqrt(square) + np.float32(1e-8)) if is_adam else mean
        weights[index] = weight - rate * step - shrinkage * weight
        gradient[index] = ZERO
        means[index] = ZERO if abs(mean) < TINY else mean
        squares[index] = square
