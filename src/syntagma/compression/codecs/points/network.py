"""Small multilayer perceptrons that keep learning, by Adam (Kingma and Ba, 2015), while they code.

A codec has one network for each kind of symbol. They share a vector of features, to which each
symbol appends. Results are the same on every processor: there are only operations that IEEE 754
defines exactly, in a fixed order, and no fused multiply-add.
"""

from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from syntagma.core.arrays import Float32Array
from syntagma.core.jit.intrinsics import intrinsic
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.simd.codegen import emit_broadcast
from syntagma.core.jit.structs import Struct, allocate_struct, define_struct

NETWORK_COUNT = 4
MAX_FEATURES = 128
WIDTH = 64
BATCH_SIZE = 32
# Each feature and each unit of the three hidden layers has a row of weights into the next layer.
WEIGHT_ROWS = MAX_FEATURES + 3 * WIDTH

_MAX_FEATURE = 6.0
_LEARNING_RATE = 1e-3
_DENSE_EXAMPLE_COUNT, _SPARSE_BATCH_INTERVAL = 10_000, 5
_MOMENTUM_RATE, _MIN_VARIANCE_RATE = np.float32(0.2), 0.002
# Keeps the moments of an inactive unit above the subnormal numbers.
_EPSILON = np.float32(1e-8)

NETWORKS = define_struct(
    learning_rate=np.float64,
    # A network learns from all of this many examples, and then from a fraction, to save time.
    dense_example_count=int,
    feature_count=int,
    features=(np.float32, MAX_FEATURES),
    # Of the last prediction: its outputs, and the gradient of its code length by them.
    outputs=(np.float32, WIDTH),
    output_gradients=(np.float64, WIDTH),
    example_counts=(np.int64, NETWORK_COUNT),
    # For each example of a batch: a value for each row of weights, and then the outputs.
    activations=(np.float32, (NETWORK_COUNT, BATCH_SIZE, WEIGHT_ROWS + WIDTH)),
    deltas=(np.float32, (NETWORK_COUNT, BATCH_SIZE, WEIGHT_ROWS + WIDTH)),
    weights=(np.float32, (NETWORK_COUNT, WEIGHT_ROWS, WIDTH)),
    first_moments=(np.float32, (NETWORK_COUNT, WEIGHT_ROWS, WIDTH)),
    second_moments=(np.float32, (NETWORK_COUNT, WEIGHT_ROWS, WIDTH)),
    transposed=(np.float32, (WIDTH, WIDTH)),
    row_gradients=(np.float32, WIDTH),
)


@cache
def read_weights(codec_name: str) -> Float32Array:
    """Return a codec's initial weights, which are part of its format."""
    with (resources.files(__package__) / "weights" / f"{codec_name}.npy").open("rb") as file:
        weights: Float32Array = np.load(file).astype(np.float32)
    return weights


def create_networks(weights: Float32Array) -> Struct:
    networks = allocate_struct(NETWORKS)
    networks.weights[:], networks.learning_rate = weights, _LEARNING_RATE
    networks.dense_example_count = _DENSE_EXAMPLE_COUNT
    return networks


@intrinsic
def _multiply(_: Any, result: Any, vector: Any, matrix: Any) -> Any:
    """Set the first `WIDTH` values of `result` to `vector @ matrix[: len(vector), :WIDTH]`."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils

    row_type = ir.VectorType(ir.FloatType(), WIDTH)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays = [
            context.make_array(array_type)(context, builder, value)
            for array_type, value in zip(signature.args, arguments, strict=True)
        ]

        def get_pointer(argument: int, *indices: Any) -> Any:
            array_type, array = signature.args[argument], arrays[argument]
            pointer = cgutils.get_item_pointer(context, builder, array_type, array, indices)
            return pointer if argument == 1 else builder.bitcast(pointer, row_type.as_pointer())

        zero, total = cgutils.intp_t(0), cgutils.alloca_once_value(builder, row_type(None))
        with cgutils.for_range(builder, arrays[1].nitems) as loop:
            factor = emit_broadcast(builder, builder.load(get_pointer(1, loop.index)), WIDTH)
            product = builder.fmul(factor, builder.load(get_pointer(2, loop.index, zero), align=4))
            builder.store(builder.fadd(builder.load(total), product), total)
        builder.store(builder.load(total), get_pointer(0, zero), align=4)

    return types.void(result, vector, matrix), generate


@tight_kernel
def add_feature(networks: Struct, value: float) -> None:
    networks.features[networks.feature_count] = max(-_MAX_FEATURE, min(value, _MAX_FEATURE))
    networks.feature_count += 1


@tight_kernel
def approximate_log2(value: float) -> float:
    """Return the base-2 logarithm of a positive `value`, linear between the powers of 2."""
    return float(np.float32(value).view(np.int32) / (1 << 23) - 127)


@tight_kernel
def predict_outputs(networks: Struct, network: int) -> None:
    """Compute `outputs` from the features, and zero `output_gradients`."""
    weights = networks.weights[network]
    values = networks.activations[network, networks.example_counts[network] % BATCH_SIZE]
    for index in range(networks.feature_count):
        values[index] = networks.features[index]
    _multiply(values[MAX_FEATURES:], values[: networks.feature_count], weights)
    for start in range(MAX_FEATURES, WEIGHT_ROWS, WIDTH):
        layer = values[start : start + WIDTH]
        for unit in range(WIDTH):
            layer[unit] = max(layer[unit], np.float32(0))
        _multiply(values[start + WIDTH :], layer, weights[start:])
    for unit in range(WIDTH):
        networks.outputs[unit] = values[WEIGHT_ROWS + unit]
        networks.output_gradients[unit] = 0


@tight_kernel
def learn_example(networks: Struct, network: int) -> None:
    """Add the last prediction to the batch, and take a step if that completes it."""
    deltas = networks.deltas[network, networks.example_counts[network] % BATCH_SIZE]
    for unit in range(WIDTH):
        gradient = networks.output_gradients[unit]
        deltas[WEIGHT_ROWS + unit] = max(-4.0, min(gradient, 4.0)) * (abs(gradient) > 1e-6)
    networks.example_counts[network] += 1
    count = networks.example_counts[network]
    interval = 1 if count < networks.dense_example_count else _SPARSE_BATCH_INTERVAL
    if count % (interval * BATCH_SIZE) == 0:
        _propagate_deltas(networks, network)
        _update_weights(networks, network)


@tight_kernel
def _propagate_deltas(networks: Struct, network: int) -> None:
    for start in range(WEIGHT_ROWS - WIDTH, MAX_FEATURES - 1, -WIDTH):
        weights = networks.weights[network, start:]
        for row in range(WIDTH):
            for unit in range(WIDTH):
                networks.transposed[unit, row] = weights[row, unit]
        for example in range(BATCH_SIZE):
            deltas = networks.deltas[network, example, start:]
            values = networks.activations[network, example, start:]
            _multiply(deltas, deltas[WIDTH : 2 * WIDTH], networks.transposed)
            for unit in range(WIDTH):
                deltas[unit] = deltas[unit] if values[unit] > 0 else np.float32(0)


@tight_kernel
def _update_weights(networks: Struct, network: int) -> None:
    rate, gradients = np.float32(networks.learning_rate), networks.row_gradients
    variance_rate = np.float32(
        max(BATCH_SIZE / networks.example_counts[network], _MIN_VARIANCE_RATE)
    )
    for row in range(WEIGHT_ROWS):
        if networks.feature_count <= row < MAX_FEATURES:
            continue
        next_layer = max(MAX_FEATURES, (row // WIDTH + 1) * WIDTH)
        deltas = networks.deltas[network, :, next_layer:]
        _multiply(gradients, networks.activations[network, :, row], deltas)
        weights = networks.weights[network, row]
        means, variances = (
            networks.first_moments[network, row],
            networks.second_moments[network, row],
        )
        for unit in range(WIDTH):
            gradient = gradients[unit] + _EPSILON
            means[unit] += (gradient - means[unit]) * _MOMENTUM_RATE
            variances[unit] += (gradient * gradient - variances[unit]) * variance_rate
            weights[unit] -= rate * means[unit] / np.sqrt(variances[unit] + np.float32(1e-3))
