import numpy as np
import pytest

from syntagma.core.arrays import allocate_aligned
from syntagma.recurrent.algorithms import forward, sequence_batch
from syntagma.recurrent.algorithms.weights import Weights
from tests.recurrent import naive

METHODS = ["elman", "dual", "lstm"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("count", "max_length", "units"), [(80, 9, 5), (1, 3000, 70)])
def test_forward_matches_reference(method, count, max_length, units):
    rng = np.random.default_rng(1)
    weights, batch = (
        Weights.initialise(method, 3, units, 4, rng),
        naive.make_random_batch(rng, count, max_length),
    )
    logits, states = naive.run_network(weights, batch.codes)
    assert np.abs(sequence_batch.compute_logits(weights, batch) - logits).max() < 1e-4
    assert (
        np.abs(
            sequence_batch.compute_states(weights, batch, batch.last_steps)
            - states[batch.last_steps]
        ).max()
        < 1e-4
    )


def test_tanh_error_is_bounded_for_every_float():
    """It is odd, constant above 5, and within rounding of its argument below 2**-12."""
    first, last = np.array([2**-12, 5.1], np.float32).view(np.int32)
    for start in range(first, last, 1 << 20):
        values = np.arange(start, start + (1 << 20), dtype=np.int32).view(np.float32)[None]
        # NumPy's own float32 tanh is good to a few units in the last place (ULPs).
        expected = np.tanh(values)
        forward.apply_activation(values, forward.ZERO, forward.ONE)
        assert np.abs(values - expected).max() < forward.TANH_ERROR - 1e-6
    ends = allocate_aligned(1, 16) + np.float32([-1e30, -1e-5, 1e-5, 1e30] * 4)
    forward.apply_activation(ends, forward.ZERO, forward.ONE)
    assert ends[0] == pytest.approx([-1, -1e-5, 1e-5, 1] * 4, abs=1e-6)
    assert np.abs(ends).max() <= 1
