"""Model selection: random restarts by minimum description length, and hold-out validation."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from syntagma.automata.algorithms.description_length import compute_error_bits
from syntagma.automata.automaton import Automaton, Kind
from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError
from syntagma.core.progress import Progress
from syntagma.core.symbols import UNKNOWN_CODE, Vocabulary
from syntagma.recurrent.algorithms import extraction
from syntagma.recurrent.algorithms.certificate import certify_machine
from syntagma.recurrent.algorithms.extraction import Extractor
from syntagma.recurrent.algorithms.hyperparameters import Hyperparameters
from syntagma.recurrent.algorithms.sequence_batch import SequenceBatch, compute_log_probabilities
from syntagma.recurrent.algorithms.trainer import Trainer, TrainingConfig
from syntagma.recurrent.algorithms.weights import Weights

DEFAULT_START_COUNT = 10
BITS_PER_WEIGHT = 4

_SIZE_FACTORS = (1, 2, 2, 4, 1, 2)
_MAX_FAILURES = 4
_WEIGHT_SCALES = (1, 1.5, 3)
# A machine with at least this agreement is scored in place of its network.
_MIN_AGREEMENT = 0.99
_VALIDATION_MARGIN = 1.01
# Training has diverged if the loss exceeds the first multiple of a uniform prediction's loss, and
# never falls below the second multiple of the best constant prediction's.
_DIVERGENCE_FACTOR, _PROGRESS_FACTOR = 2, 0.9
# Half the variance of scores that have been standardised.
_STANDARD_SQUARED_LOSS = 0.5
_MIN_STEPS_TO_HOLD_OUT = 1_000
_MAX_HELD_OUT_STEPS = 10_000
_CHECKPOINT_COUNT = 20


class TrainingResult(NamedTuple):
    weights: Weights
    curve: Float64Array


class Candidate(NamedTuple):
    hyperparameters: Hyperparameters
    result: TrainingResult
    description_length: float
    accuracy: float | None
    machine: Automaton | None
    is_certified: bool


def train_network(
    weights: Weights,
    batch: SequenceBatch,
    config: TrainingConfig,
    rng: np.random.Generator,
    title: str = "Training",
) -> TrainingResult:
    trainer = Trainer(weights, batch, config, rng)
    with Progress(title, config.updates) as progress:
        return TrainingResult(trainer.run(progress=progress), _get_checked_curve(trainer, batch))


def train_with_restarts(
    batch: SequenceBatch,
    training_sample: SequenceBatch,
    kind: Kind,
    symbols: Vocabulary,
    labels: Vocabulary,
    max_starts: int,
    options: Mapping[str, object],
    rng: np.random.Generator,
) -> Candidate:
    """Return the network of minimum description length among up to `max_starts` restarts.

    The search stops at a certified machine that is complete and exact, or that two starts give.
    """
    candidates: list[Candidate] = []
    failure_count = 0
    for start_number in range(1, max_starts + 1):
        defaults = _choose_hyperparameters(batch, len(symbols), failure_count)
        hyperparameters = defaults.with_options(options)
        weights = hyperparameters.initialise_weights(len(symbols), len(labels), rng)
        title = f"Training, start {start_number}"
        weights, curve = train_network(weights, batch, hyperparameters.config, rng, title)
        extractor = Extractor(weights, training_sample, kind, symbols, labels)
        candidates.append(_evaluate_candidate(hyperparameters, extractor, curve))
        best = min(candidates, key=lambda other: (other.description_length, not other.is_certified))
        machine, is_exact = best.machine, best.accuracy == 1
        failure_count += not (machine and is_exact)
        if machine and best.is_certified:
            # A network that has learned nothing gives the same one-state machine at every start.
            lengths = [candidate.description_length for candidate in candidates]
            is_repeated = lengths.count(best.description_length) > 1
            is_confirmed = is_repeated and (is_exact or machine.states > 1)
            if is_confirmed or (is_exact and machine.is_complete):
                break
        elif not machine and failure_count >= _MAX_FAILURES:
            break
    return best


def _choose_hyperparameters(
    batch: SequenceBatch, symbol_count: int, failure_count: int
) -> Hyperparameters:
    """Enlarge the network after a failure, and drop the noise and L1 penalty after two."""
    target_density = np.count_nonzero(batch.targets != UNKNOWN_CODE) / len(batch.codes)
    lanes, window = 10, 25
    if target_density < 0.5:
        lanes = 24
        window = int(np.clip(2 * np.median(np.diff(batch.bounds)), 25, 100))
    size_factor = _SIZE_FACTORS[failure_count % len(_SIZE_FACTORS)]
    regularisation = 0 if failure_count == 2 else 1
    # A large alphabet needs more regularisation to reach a discrete hidden state.
    alphabet_factor = 2 if symbol_count > 8 else 1
    config = TrainingConfig(
        4000 + 2000 * size_factor,
        lanes=lanes,
        window=window,
        rate=0.025 * alphabet_factor / size_factor,
        state_noise=regularisation,
        # The penalty is weighed against the loss, which is a sum over an update's targets.
        l1=regularisation * alphabet_factor * 0.04 * min(1, target_density * lanes * window / 250),
        noise_ramp=(1 / 6, 1 / 2),
        l1_ramp=(1 / 6, 1 / 2),
    )
    return Hyperparameters("dual", 16 * size_factor, config, 16 * max(size_factor, alphabet_factor))


def _evaluate_candidate(
    hyperparameters: Hyperparameters, extractor: Extractor, curve: Float64Array
) -> Candidate:
    """Score a network by the description length of its machine, or else of its weights."""
    weights, targets = extractor.weights, extractor.batch.targets
    extracted = extractor.extract("probes", 4 * weights.unit_count)
    if extracted is None or extracted.agreement < _MIN_AGREEMENT:
        is_correct = (extractor.predictions == targets)[targets != UNKNOWN_CODE]
        accuracy = extraction.compute_fraction(is_correct)
        error_bits = compute_error_bits(accuracy, len(is_correct), weights.output_count)
        bits = BITS_PER_WEIGHT * weights.size + error_bits
        return Candidate(
            hyperparameters, TrainingResult(weights, curve), bits, accuracy, None, False
        )
    machine = extracted.machine
    certified_weights = _find_certified_weights(weights, machine)
    result = TrainingResult(certified_weights or weights, curve)
    is_certified = certified_weights is not None
    return Candidate(
        hyperparameters,
        result,
        extracted.description_length,
        extracted.accuracy,
        machine,
        is_certified,
    )


def _find_certified_weights(weights: Weights, machine: Automaton) -> Weights | None:
    """Scale the hidden layer up until the network is proved to agree with `machine`."""
    for factor in _WEIGHT_SCALES:
        scaled = weights.scale_hidden_weights(factor)
        if certify_machine(scaled, machine, from_start=machine.kind != "mealy"):
            return scaled
    return None


def train_with_validation(
    weights: Weights, batch: SequenceBatch, config: TrainingConfig, rng: np.random.Generator
) -> TrainingResult:
    """Return the final weights, unless a checkpoint is clearly better on held-out data."""
    batch, step_count = batch.select(rng.permutation(len(batch))), len(batch.codes)
    split_index = step_count
    if step_count >= _MIN_STEPS_TO_HOLD_OUT:
        split_index -= min(step_count // 10, _MAX_HELD_OUT_STEPS)
    nearest = batch.bounds[np.searchsorted(batch.bounds, split_index)]
    split_index = int(nearest) if nearest < step_count else split_index
    trainer = Trainer(weights, batch.slice_steps(0, split_index), config, rng)
    held_out = batch.slice_steps(split_index, step_count)
    best, best_score = weights, -math.inf
    checkpoint_interval = math.ceil(config.updates / _CHECKPOINT_COUNT)
    with Progress("Training", config.updates) as progress:
        while (remaining := config.updates - trainer.update_count) > 0:
            weights = trainer.run(min(remaining, checkpoint_interval), progress)
            if (score := compute_log_probabilities(weights, held_out).sum()) >= best_score:
                best, best_score = weights, score
    # A small advantage is noise, and the final weights benefit from the learning rate decay.
    if score < best_score * _VALIDATION_MARGIN:
        weights = best
    return TrainingResult(weights, _get_checked_curve(trainer, batch))


def _get_checked_curve(trainer: Trainer, batch: SequenceBatch) -> Float64Array:
    """Return the learning curve, or raise `InputError` if it shows divergence."""
    curve = np.array(trainer.curve, np.float64).reshape(-1, 2).clip(0)
    config = trainer.config
    if config.loss == "softmax":
        counts = np.unique_counts(batch.targets[batch.targets != UNKNOWN_CODE]).counts
        frequencies = counts / counts.sum()
        uniform_loss = math.log(trainer.weights.output_count)
        constant_loss = float(-frequencies @ np.log(frequencies))
    elif config.loss == "squared":
        uniform_loss = constant_loss = _STANDARD_SQUARED_LOSS
    else:
        return curve
    has_risen = (curve[:, 1] > _DIVERGENCE_FACTOR * uniform_loss).any()
    has_improved = (curve[:, 1] <= _PROGRESS_FACTOR * constant_loss).any()
    if has_risen and not has_improved:
        message = "training diverged, and the network does no better than a constant prediction"
        raise InputError(f"{message}; use a `rate` below {config.rate:g}")
    return curve
