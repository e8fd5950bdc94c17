"""The weights of an Elman, Dual or LSTM network, and their padded layout for the kernels."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from syntagma.core.arrays import Float32Array, allocate_aligned
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.recurrent.algorithms.gemm import round_up_to_block

Method = Literal["dual", "elman", "lstm"]

# A layer has a row for each input unit, one for its bias, and one for each input code. The codes
# begin with START and UNKNOWN, so symbol 0 comes RESERVED_ROWS rows after the units.
BIAS, START, RESERVED_ROWS = -3, -2, 3
# The indices of an LSTM's gates. Elman and Dual networks have only the last.
INPUT, FORGET, OUTPUT, CANDIDATE = 0, 1, 2, -1
MAX_UNITS = 4096


class Layers(NamedTuple):
    """The arrays of `Weights`, zero-padded to whole SIMD blocks."""

    hidden: Float32Array
    dense: Float32Array
    output: Float32Array
    output_count: int
    # The activation is `centre + scale * tanh(scale * x)`: tanh, or the logistic sigmoid.
    centre: np.float32
    scale: np.float32


@dataclass(frozen=True, eq=False)
class Weights:
    """A column is a unit. `logistic` gives an Elman network sigmoid units in place of tanh."""

    hidden: Float32Array  # [gate, row, unit]
    dense: Float32Array  # [row, dense unit]; empty unless Dual
    output: Float32Array  # [input unit or bias, output]
    logistic: bool = False

    @classmethod
    def initialise(
        cls,
        method: Method,
        symbol_count: int,
        unit_count: int,
        output_count: int,
        rng: np.random.Generator,
        *,
        dense: int | None = None,
        input_deviation: float = 0.5,
    ) -> Self:
        """Initialise the weights randomly. `dense` is the size of a Dual network's second layer."""
        dense = (dense or unit_count) if method == "dual" else 0
        gate_count = 4 if method == "lstm" else 1
        row_count = unit_count + RESERVED_ROWS + symbol_count
        input_count = dense or unit_count
        shapes = (
            (gate_count, row_count, unit_count),
            (row_count, dense),
            (input_count + 1, output_count),
        )
        hidden, dense_layer, output = (rng.standard_normal(shape, np.float32) for shape in shapes)
        for layer, gain in ((hidden, 0.5), (dense_layer, 1)):
            layer[..., :unit_count, :] *= gain / math.sqrt(unit_count)
            layer[..., unit_count:, :] *= input_deviation
            layer[..., [unit_count, unit_count + RESERVED_ROWS - 1], :] = 0
        output[:input_count] /= math.sqrt(input_count)
        output[input_count] = 0
        if method == "lstm":
            hidden[FORGET, unit_count] = 1
        return cls(hidden, dense_layer, output)

    @classmethod
    def restore(cls, stored: ModelState, symbol_count: int, output_count: int) -> Self:
        hidden = stored.get_array("memory", np.float32, (None, None, None))
        gate_count, row_count, unit_count = hidden.shape
        check_integrity(gate_count in (1, 4), "its hidden layer has neither 1 nor 4 gates")
        check_integrity(0 < unit_count <= MAX_UNITS, "its number of hidden units is out of range")
        expected_rows = unit_count + RESERVED_ROWS + symbol_count
        check_integrity(row_count == expected_rows, "its hidden layer does not match its symbols")
        check_integrity(output_count > 0, "it has no outputs")
        dense = stored.get_array("dense", np.float32, (row_count, 0 if gate_count > 1 else None))
        input_count = dense.shape[1] or unit_count
        output = stored.get_array("output", np.float32, (input_count + 1, output_count))
        return cls(hidden, dense, output, stored.get_setting("logistic", bool))

    def store(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {"memory": self.hidden, "dense": self.dense, "output": self.output}
        return {"logistic": self.logistic}, dict(arrays)

    @property
    def method(self) -> Method:
        if len(self.hidden) > 1:
            return "lstm"
        return "dual" if self.dense.size else "elman"

    @property
    def unit_count(self) -> int:
        return int(self.hidden.shape[2])

    @property
    def symbol_count(self) -> int:
        return int(self.hidden.shape[1]) - self.unit_count - RESERVED_ROWS

    @property
    def output_count(self) -> int:
        return int(self.output.shape[1])

    @property
    def size(self) -> int:
        return self.hidden.size + self.dense.size + self.output.size

    @property
    def recurrent(self) -> Float32Array:
        """[gate, from unit, to unit], as a view."""
        return self.hidden[:, : self.unit_count]

    @property
    def inputs(self) -> Float32Array:
        """[gate, symbol, unit], as a view."""
        return self.hidden[:, self.unit_count + RESERVED_ROWS :]

    def scale_hidden_weights(self, factor: float) -> Self:
        """Multiply the hidden layer's weights by `factor`, so that its units saturate sooner."""
        return type(self)(self.hidden * np.float32(factor), self.dense, self.output, self.logistic)

    @cached_property
    def layers(self) -> Layers:
        """The cached layout for inference. The weights must not change afterwards."""
        return self.to_layers()

    def to_layers(self) -> Layers:
        arrays = []
        for layer, input_count in self._get_layers_with_input_counts():
            *gates, row_count, width = layer.shape
            bias_row = round_up_to_block(input_count)
            padded_rows = row_count - input_count + bias_row
            array = allocate_aligned(*gates, padded_rows, round_up_to_block(width))
            array[..., :input_count, :width] = layer[..., :input_count, :]
            array[..., bias_row:, :width] = layer[..., input_count:, :]
            arrays.append(array)
        hidden, dense, output = arrays
        centre, scale = np.array((0.5, 0.5) if self.logistic else (0, 1), np.float32)
        return Layers(hidden, dense, output, self.output_count, centre, scale)

    def with_layers(self, layers: Layers) -> Self:
        """Return weights of this shape with the values of `layers`: the inverse of `to_layers`."""
        arrays = []
        originals = self._get_layers_with_input_counts()
        for array, (layer, input_count) in zip(layers[:3], originals, strict=True):
            padding = np.s_[input_count : round_up_to_block(input_count)]
            arrays.append(np.delete(array[..., : layer.shape[-1]], padding, axis=-2))
        hidden, dense, output = arrays
        return type(self)(hidden, dense, output, self.logistic)

    def _get_layers_with_input_counts(self) -> list[tuple[Float32Array, int]]:
        output_input_count = len(self.output) - 1
        return [
            (self.hidden, self.unit_count),
            (self.dense, self.unit_count),
            (self.output, output_input_count),
        ]
