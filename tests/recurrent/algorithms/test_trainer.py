import numpy as np
import pytest

from syntagma import InputError
from syntagma.recurrent.algorithms import sequence_batch
from syntagma.recurrent.algorithms.sequence_batch import SequenceBatch
from syntagma.recurrent.algorithms.trainer import Trainer, TrainingConfig
from syntagma.recurrent.algorithms.weights import Weights
from tests.recurrent import naive

METHODS = ["elman", "dual", "lstm"]


@pytest.mark.parametrize("optimiser", ["adam", "sgd"])
def test_optimiser_matches_reference(optimiser):
    rng = np.random.default_rng(3)
    weights = Weights.initialise("elman", 1, 2, 2, rng)
    batch = SequenceBatch.from_codes(np.zeros(3, int), np.array([0, 3])).with_targets(
        np.s_[:], np.array([0, 1, 1, 0])
    )
    config = TrainingConfig(
        3, lanes=1, window=4, optimiser=optimiser, decay_fraction=0, l1=0.1, clip=0.5
    )
    trainer, mean, square = Trainer(weights, batch, config, rng), 0, 0
    for count in (1, 2, 3):
        logits, states = naive.run_network(weights, batch.codes)
        deltas = np.exp(logits) / np.exp(logits).sum(axis=1)[:, None] - np.eye(2)[batch.targets]
        gradient = (states.T @ deltas + 0.1 * np.sign(weights.output[:-1])).clip(-0.5, 0.5)
        step = mean = 0.9 * mean + gradient
        if optimiser == "adam":
            square = 0.99 * square + 0.01 * gradient**2
            step = 0.1 * mean / (1 - 0.9**count) / np.sqrt(square / (1 - 0.99**count))
        expected, weights = weights.output[:-1] - 0.01 * step, trainer.run(1)
        assert weights.output[:-1] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("loss", ["logistic", "logistic-squared", "squared"])
def test_trainer_fits_real_valued_targets(method, loss):
    rng = np.random.default_rng(4)
    batch = SequenceBatch.from_codes(np.array([0, 1, 1, 0, 0, 0, 1]), np.array([0, 2, 4, 7, 7]))
    expected = rng.uniform(0.1, 0.9, (4, 5))
    weights = Weights.initialise(method, 2, 12, 5, rng)
    trained = Trainer(
        weights, batch.with_targets(batch.last_steps, expected), TrainingConfig(600, loss), rng
    ).run()
    logits = sequence_batch.compute_logits(trained, batch, batch.last_steps)
    assert (logits if loss == "squared" else naive.sigmoid(logits)) == pytest.approx(
        expected, abs=0.02
    )


def test_schedule_applies_ramps_and_rate_decay():
    config = TrainingConfig(
        100, rate=2, decay_fraction=0.5, state_noise=4, noise_ramp=(0.2, 0.6), l1=3
    )
    rate, _, noise, l1 = config.compute_schedule(np.array([0, 40, 75])).T
    assert [*rate, *noise, *l1] == pytest.approx([2, 2, 1, 0, 2, 4, 3, 3, 3], abs=1e-6)


def test_trainer_rejects_divergence_and_missing_targets():
    rng = np.random.default_rng(5)
    batch, weights = naive.make_random_batch(rng, 20, 5), Weights.initialise("elman", 3, 4, 1, rng)
    labelled = batch.with_targets(batch.last_steps, rng.random((20, 1)))
    divergent = TrainingConfig(500, "squared", optimiser="sgd", rate=10, clip=1e30)
    with pytest.raises(InputError, match="diverged"):
        Trainer(weights, labelled, divergent, rng).run()
    with pytest.raises(InputError, match="nothing to learn"):
        Trainer(weights, batch, TrainingConfig(1), rng)


@pytest.mark.parametrize(
    ("codes", "targets", "options", "message"),
    [
        ([0], [0], {"lanes": 0}, "`lanes` must be at least 1, got 0"),
        ([0], [0], {"window": 0}, "`window` must be at least 1, got 0"),
        ([-3], [0], {}, "at least START=-2, got -3"),
        ([3], [0], {}, "below symbol_count=3, got 3"),
        ([0], [2], {}, "below output_count=2, got 2"),
        ([0], [0], {"loss": "squared"}, "needs real-valued targets"),
        ([0], [[0.5, 0.5]], {}, "needs class targets"),
        ([0], [[0.5]], {"loss": "squared"}, "must equal output_count=2, got 1"),
    ],
)
def test_trainer_names_each_incompatibility(codes, targets, options, message):
    rng = np.random.default_rng(0)
    batch = SequenceBatch.from_codes(np.array(codes), np.array([0, 1]))
    batch = batch.with_targets(batch.last_steps, np.array(targets))
    with pytest.raises(InputError, match=message):
        Trainer(Weights.initialise("elman", 3, 4, 2, rng), batch, TrainingConfig(1, **options), rng)
