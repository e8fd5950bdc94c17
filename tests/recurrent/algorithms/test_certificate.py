from dataclasses import replace

import numpy as np
import pytest

from syntagma import InputError, recurrent
from syntagma.recurrent.algorithms import certificate, sequence_batch
from syntagma.recurrent.algorithms.weights import Weights


def make_latch(parity, gain):
    """One unit that `$` and `a` turn on and off, and `b` keeps if `gain` is above 1."""
    hidden_layer = np.float32([[[gain], [0], [9], [0], [9], [-9], [0]]])
    output = np.float32([[-5, 5], [0.5, -0.5]])
    return replace(parity, weights=Weights(hidden_layer, np.zeros((7, 0), np.float32), output))


def test_certify_rejects_other_types(parity):
    with pytest.raises(InputError, match="must be a machine, not"):
        parity.certify(parity)


@pytest.mark.parametrize(
    ("gain", "is_stable"), [(3, True), (1.5, True), (1, False), (0.999, False)]
)
def test_certify_fails_for_drifting_network(parity, gain, is_stable):
    network = make_latch(parity, gain)
    machine = network.extract()
    assert (machine.states, machine.agreement) == (2, 1)
    assert bool(machine.certificate) == is_stable
    long = [list("$" + "b" * 10_000)]
    assert (network.predict(long) == machine.predict(long)) == is_stable


@pytest.mark.parametrize("form", ["mealy", "moore"])
def test_certify_fails_for_missing_output(parity, form):
    machine = parity.extract(kind=form)
    for index in np.argwhere(machine.outputs >= 0):
        outputs = machine.outputs.copy()
        outputs[tuple(index)] = -1
        assert "has no answer" in str(parity.certify(replace(machine, outputs=outputs)))


def test_certify_requires_output_for_empty_trace():
    traces = ["a" * length for length in range(1, 20)]
    labels = ["xyz"[len(trace) % 3] for trace in traces]
    network = recurrent.learn(traces, labels, chars=True, starts=1)
    machine = network.extract([""])
    assert machine.certificate
    assert not network.certify(replace(machine, outputs=np.full_like(machine.outputs, -1)))


def test_certify_fails_for_every_mutated_machine(parity):
    machine = parity.extract()
    assert parity.certify(machine)
    for index in np.ndindex(machine.table.shape):
        for name in ("table", "outputs"):
            changed = getattr(machine, name).copy()
            changed[index] ^= 1
            assert not parity.certify(replace(machine, **{name: changed}))


@pytest.mark.parametrize("method", ["dual", "elman", "lstm"])
@pytest.mark.parametrize("width", [0, 0.1])
def test_step_bounds_contain_kernel_states(method, width):
    rng = np.random.default_rng(0)
    weights = Weights.initialise(method, 3, 20, 2, rng).scale_hidden_weights(8)
    states = rng.uniform(-1, 1, (2000, 40 if method == "lstm" else 20)).astype(np.float32)
    codes = rng.integers(3, size=len(states))
    low, high = (states + sign * width * rng.random(states.shape) for sign in (-1, 1))
    bounds = certificate.compute_step_bounds(weights, certificate.Boxes(low, high), codes)
    _, after = sequence_batch.advance_states(weights, states, codes[None])
    assert ((bounds.low < after) & (after < bounds.high)).all()
    assert width or (bounds.high - bounds.low).max() < 0.002
