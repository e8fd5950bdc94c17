"""Measures of how discrete and how stable a network's hidden state is (Oliva, 2020)."""

import numpy as np

from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.core.rng import create_rng
from syntagma.recurrent.algorithms.sequence_batch import SequenceBatch, advance_states
from syntagma.recurrent.algorithms.weights import START, Weights

_MIN_OUTGOING_WEIGHT = 0.1
_BIN_COUNT = 10
_DEVIATIONS = (0.1, 0.3, 1.0)
_TRIAL_COUNT, _WARM_UP_STEPS, _RECOVERY_STEPS = 200, 8, 15


def find_active_units(weights: Weights) -> Int64Array:
    """Return the hidden units that have an outgoing weight above `_MIN_OUTGOING_WEIGHT`."""
    next_layer = weights.dense if weights.method == "dual" else weights.output
    outgoing = np.hstack([*weights.recurrent, next_layer[: weights.unit_count]])
    return np.flatnonzero(abs(outgoing).max(axis=1) > _MIN_OUTGOING_WEIGHT)


def compute_unit_entropies(states: np.ndarray) -> Float64Array:
    """Return the entropy in bits of each unit's activations, over equal bins from -1 to 1.

    Activations are shifted by 0.01, so that a unit near zero does not straddle two bins.
    """
    bins = ((states + 1.01) * _BIN_COUNT / 2).astype(int).clip(0, _BIN_COUNT - 1)
    counts = np.array([np.bincount(unit, minlength=_BIN_COUNT) for unit in bins.T])
    probabilities = counts / len(states)
    entropies: Float64Array = (probabilities * np.log2(1 / probabilities.clip(1e-300))).sum(axis=1)
    return entropies


def entropy(states: np.ndarray) -> float:
    """Compute the mean entropy of the hidden units. Lower means a more discrete hidden state.

    Parameters
    ----------
    states : numpy.ndarray
        Activations from -1 to 1, of shape [step, unit], as `TextNetwork.states` returns.

    Returns
    -------
    float
        The mean over units of the entropy in bits, over ten equal bins.
    """
    return float(compute_unit_entropies(states).mean())


def measure_recovery(weights: Weights, batch: SequenceBatch) -> dict[float, Float64Array]:
    """Return, for each noise deviation, the RMS error of a perturbed state after each step."""
    rng, unit_count = create_rng(0), weights.unit_count
    starts = rng.choice(batch.bounds[:-1], _TRIAL_COUNT)
    # START steps are left out, because they would reset the perturbed state.
    symbols = batch.codes[batch.symbol_mask] if batch.symbol_mask.any() else np.zeros(1, np.int32)
    offsets = starts - np.searchsorted(batch.bounds, starts)
    codes = symbols.take(
        offsets + np.arange(_WARM_UP_STEPS + _RECOVERY_STEPS)[:, None], mode="wrap"
    )
    warm_up_codes = np.vstack([np.full((1, _TRIAL_COUNT), START), codes[:_WARM_UP_STEPS]])
    _, unperturbed = advance_states(weights, None, warm_up_codes)
    states = np.tile(unperturbed, (1 + len(_DEVIATIONS), 1, 1))
    noise = rng.standard_normal((_TRIAL_COUNT, unit_count))
    states[1:, :, :unit_count] += np.multiply.outer(_DEVIATIONS, noise)
    distances = []
    for step in codes[_WARM_UP_STEPS:]:
        differences = (states[1:] - states[0])[..., :unit_count]
        distances.append(np.sqrt((differences**2).mean(axis=2)).mean(axis=1))
        _, next_states = advance_states(
            weights, np.vstack(list(states)), np.tile(step, len(states))[None]
        )
        states = next_states.reshape(states.shape)
    return dict(zip(_DEVIATIONS, np.array(distances).T, strict=True))
