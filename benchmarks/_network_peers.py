"""The same networks in PyTorch and JAX. Each factory returns a function that runs updates."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

WINDOW = 25


class Shape(NamedTuple):
    """Elman and Dual train with state noise. An LSTM does without, so that `nn.LSTM` can."""

    method: str
    symbol_count: int
    unit_count: int
    output_count: int
    batch_size: int

    def generate_batches(self) -> tuple[np.ndarray, np.ndarray]:
        """[update, step, batch row]: random symbols, each labelled by the one before it."""
        codes = np.random.default_rng(0).integers(
            self.symbol_count, size=(64, WINDOW, self.batch_size)
        )
        previous = np.roll(codes.reshape(-1, self.batch_size), 1, 0).reshape(codes.shape)
        return codes, previous % self.output_count


def make_pytorch_trainer(shape: Shape) -> Callable[[int], float]:
    import torch
    from torch import nn

    torch.set_num_threads(1)
    method, symbol_count, unit_count, output_count, batch_size = shape
    codes, targets = map(torch.from_numpy, shape.generate_batches())
    inputs = nn.Embedding(symbol_count, unit_count * (2 if method == "dual" else 1))
    recurrent = nn.Linear(unit_count, unit_count)
    dense = nn.Linear(unit_count, unit_count)
    lstm = nn.LSTM(symbol_count, unit_count)
    used = {"elman": [inputs, recurrent], "dual": [inputs, recurrent, dense], "lstm": [lstm]}[
        method
    ]
    output = nn.Linear(unit_count, output_count)
    weights = list(nn.ModuleList([*used, output]).parameters())
    optimiser = torch.optim.Adam(weights, 0.003, (0.9, 0.99), fused=True)

    def forward(batch: Any, state: Any) -> tuple[Any, Any]:
        if method == "lstm":
            hidden, state = lstm(nn.functional.one_hot(batch, symbol_count).float(), state)
            return hidden, tuple(part.detach() for part in state)
        embedded, steps = inputs(batch), []
        state = torch.zeros(batch_size, unit_count) if state is None else state
        for preactivations, noise in zip(
            embedded[..., :unit_count], torch.randn(WINDOW, batch_size, unit_count), strict=True
        ):
            state = torch.tanh(
                torch.addcmul(recurrent(state) + preactivations, state, noise, value=0.5)
            )
            steps.append(state)
        hidden = torch.stack(steps)
        if method == "dual":
            hidden = torch.tanh(dense(hidden) + embedded[..., unit_count:])
        return hidden, state.detach()

    def run(updates: int) -> float:
        state = None
        for index in np.arange(updates) % len(codes):
            hidden, state = forward(codes[index], state)
            logits = output(hidden).flatten(0, 1)
            expected = targets[index].flatten()
            loss = nn.functional.cross_entropy(logits, expected, reduction="sum")
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_value_(weights, 5)
            optimiser.step()
        return loss.item() / len(expected)

    return run


def make_jax_trainer(shape: Shape) -> Callable[[int], float]:
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    import jax
    from jax import numpy as jnp

    method, symbol_count, unit_count, output_count, batch_size = shape
    codes, targets = (list(map(jnp.asarray, array)) for array in shape.generate_batches())
    width = unit_count * (4 if method == "lstm" else 1)
    rng = np.random.default_rng(0)
    sizes = {
        "recurrent": (unit_count, width),
        "output": (unit_count, output_count),
        "bias": (output_count,),
    }
    sizes["inputs"] = symbol_count, width + unit_count * (method == "dual")
    sizes |= {"dense": (unit_count, unit_count)} if method == "dual" else {}
    weights = {
        name: jnp.asarray(rng.normal(0, 0.5 / unit_count**0.5, size))
        for name, size in sizes.items()
    }

    def compute_loss(parameters: Any, state: Any, batch: Any, expected: Any, noise: Any) -> Any:
        def step(state: Any, given: Any) -> Any:
            hidden, cell = state
            preactivations = given[0] + state[0] @ parameters["recurrent"]
            if method != "lstm":
                hidden = jnp.tanh(preactivations + 0.5 * hidden * given[1])
                return (hidden, cell), hidden
            i, f, o = jnp.split(jax.nn.sigmoid(preactivations[:, :-unit_count]), 3, axis=1)
            cell = f * cell + i * jnp.tanh(preactivations[:, -unit_count:])
            return (o * jnp.tanh(cell), cell), o * jnp.tanh(cell)

        embedded = parameters["inputs"][batch]
        state, hidden = jax.lax.scan(step, state, (embedded[..., :width], noise))
        if method == "dual":
            hidden = jnp.tanh(hidden @ parameters["dense"] + embedded[..., width:])
        logs = jax.nn.log_softmax(hidden @ parameters["output"] + parameters["bias"])
        return -jnp.take_along_axis(logs, expected[..., None], 2).sum(), state

    @jax.jit
    def update(carried: Any, batch: Any, expected: Any, noise: Any) -> Any:
        parameters, mean, square, count, state = carried
        (loss, state), gradient = jax.value_and_grad(compute_loss, has_aux=True)(
            parameters, state, batch, expected, noise
        )
        gradient = jax.tree.map(lambda g: g.clip(-5, 5), gradient)
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
        square = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, square, gradient)
        rate = 0.003 * jnp.sqrt(1 - 0.99**count) / (1 - 0.9**count)
        parameters = jax.tree.map(
            lambda x, m, s: x - rate * m / (jnp.sqrt(s) + 1e-8), parameters, mean, square
        )
        return (parameters, mean, square, count + 1, state), loss

    # Drawn beforehand, as ours is.
    noises = list(
        map(jnp.asarray, rng.standard_normal((len(codes), WINDOW, batch_size, unit_count)))
    )
    zero_moments = jax.tree.map(jnp.zeros_like, weights)
    initial_state = jnp.zeros((batch_size, unit_count))
    carried = [
        (weights, zero_moments, zero_moments, jnp.float32(1), (initial_state, initial_state))
    ]

    def run(updates: int) -> float:
        for index in (np.arange(updates) % len(codes)).tolist():
            carried[0], loss = update(carried[0], codes[index], targets[index], noises[index])
        return float(loss) / batch_size / WINDOW

    return run
