from dataclasses import fields, replace

import numpy as np
import pytest

from syntagma.recurrent.algorithms import backward, forward
from syntagma.recurrent.algorithms.trainer import _allocate_like
from syntagma.recurrent.algorithms.weights import START, Weights
from tests.recurrent import naive

METHODS = ["elman", "dual", "lstm"]


@pytest.mark.parametrize("loss", backward.LOSSES)
@pytest.mark.parametrize("method", [*METHODS, "logistic"])
def test_gradients_match_finite_differences(method, loss):
    rng, batch_size, step_count, unit_count = np.random.default_rng(2), 2, 6, 3
    weights = Weights.initialise(
        method.replace("logistic", "elman"), 2, unit_count, 3, rng, dense=4
    )
    weights = replace(weights, logistic=method == "logistic")
    layers = weights.to_layers()
    window = forward.Window.allocate(layers, batch_size, step_count, dropout=True)
    window.codes[:] = [START, START, 0, 1, 1, -1, START, 0, 1, 1, 0, 0]
    targets = np.array([0, -1, 2, 1, -1, 0, 1, 2, -1, -1, 0, 1], np.int32)
    values = rng.random((3, 3), np.float32)
    draws = rng.standard_normal((2, *window.hidden.shape), np.float32)
    noise = forward.Noise(np.float32(0.7), draws[0], np.float32(0.3), draws[1])
    deltas, gradient = backward.Deltas.allocate(layers, window), _allocate_like(layers)
    forward.forward(layers, window, noise)
    loss_index = backward.LOSSES.index(loss)
    total = backward.compute_loss(loss_index, window.logits, targets, values, deltas.logits)
    backward.backward(layers, window, noise, deltas, gradient)

    def compute_naive_loss(changed):
        total = 0
        for batch_row in (np.s_[0::2], np.s_[1::2]):
            noises = 0.7 * draws[0, batch_row, :unit_count], 0.3 * draws[1, batch_row, :unit_count]
            logits, _ = naive.run_network(changed, window.codes[batch_row], *noises)
            total += naive.compute_loss(loss, logits, targets[batch_row], values)
        return total

    assert total == pytest.approx(compute_naive_loss(weights), rel=1e-5)
    gradients = weights.with_layers(gradient)
    for name in [field.name for field in fields(weights)[:3]]:
        actual, array = getattr(gradients, name), getattr(weights, name)
        for index in np.ndindex(array.shape):
            perturbation = np.zeros(array.shape)
            perturbation[index] = 1e-5
            up, down = (
                compute_naive_loss(replace(weights, **{name: array + n}))
                for n in (perturbation, -perturbation)
            )
            assert actual[index] == pytest.approx((up - down) / 2e-5, abs=1e-4)
