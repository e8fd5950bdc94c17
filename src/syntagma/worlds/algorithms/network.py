"""Sentence comprehension with a simple recurrent network (Elman 1990), one output per cell."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError
from syntagma.core.memory import check_memory
from syntagma.core.rng import create_rng
from syntagma.recurrent.algorithms import model_selection, sequence_batch
from syntagma.recurrent.algorithms.sequence_batch import SequenceBatch
from syntagma.recurrent.algorithms.trainer import TrainingConfig
from syntagma.recurrent.algorithms.weights import Weights
from syntagma.worlds.algorithms.spaces import Space
from syntagma.worlds.formulas import Formula
from syntagma.worlds.sentences import Words

_MAX_CELLS = 5000
_DEFAULT_UNITS = 50
# An update covers about 32 sentences, in batch rows long enough that few sentences are split.
_BATCH_ROWS = 8
_SENTENCES_PER_BATCH_ROW = 4
# The settings of Letosa and Honkela (2010).
_PAPER_EPOCHS = 400
_PAPER_RATE = 0.1
_PAPER_INIT_RANGE = 0.15
_DEFAULT_EPOCHS = 100
_MIN_UPDATES = 1500
_MAX_UPDATES = 20_000
# Sentence frequencies are scaled down to at most this mean.
_MAX_MEAN_FREQUENCY = 10
# Beyond this, the outputs for a sentence could all round to 0.
_MAX_LOGIT = 60


def train_network(
    meanings: Mapping[Words, Formula],
    frequencies: Mapping[Words, int],
    codes: Mapping[str, int],
    space: Space,
    *,
    published: bool,
    units: int | None,
    epochs: int | None,
    seed: int,
) -> Weights:
    """Train the network to output the meaning's situation vector at the last word.

    Each sentence is repeated in proportion to its entry in `frequencies`, which defaults to 1.
    """
    if len(space) > _MAX_CELLS:
        message = f"a network has at most {_MAX_CELLS:,} output cells, not {len(space):,}"
        raise InputError(f"{message}; use `space='competitive'`")
    counts = np.array([frequencies.get(words, 1) for words in meanings], float)
    repeats = np.ceil(counts * min(1, _MAX_MEAN_FREQUENCY / counts.mean())).astype(int)
    check_memory(8 * repeats.sum() * len(space), "training", "use `space='competitive'`")
    targets = np.array(
        [space.evaluate(meaning).astype(np.float32) for meaning in meanings.values()]
    )
    training_set = [
        words for words, count in zip(meanings, repeats, strict=True) for _ in range(count)
    ]
    targets = targets.repeat(repeats, 0)
    data = _encode_batch(training_set, codes)
    rng = create_rng(seed)
    units = units or _DEFAULT_UNITS
    weights = Weights.initialise("elman", len(codes), units, len(space), rng, input_deviation=0.3)
    batch_size = _BATCH_ROWS * _SENTENCES_PER_BATCH_ROW
    window = math.ceil(_SENTENCES_PER_BATCH_ROW * len(data.codes) / len(data))
    epoch_count = epochs or (_PAPER_EPOCHS if published else _DEFAULT_EPOCHS)
    update_count = math.ceil(epoch_count * len(data) / batch_size)
    if not epochs:
        update_count = min(max(update_count, _MIN_UPDATES), _MAX_UPDATES)
    config = TrainingConfig(update_count, "logistic", _BATCH_ROWS, window, decay_fraction=0.5)
    if published:
        for layer in (weights.hidden, weights.output):
            layer[:] = rng.uniform(-_PAPER_INIT_RANGE, _PAPER_INIT_RANGE, layer.shape)
        weights = replace(weights, logistic=True)
        rate = _PAPER_RATE / batch_size
        config = replace(
            config,
            loss="logistic-squared",
            optimiser="sgd",
            rate=rate,
            decay_fraction=0,
            clip=math.inf,
        )
    else:
        mean = targets.mean(axis=0).clip(1e-3, 1 - 1e-3)
        weights.recurrent[0] = 0.9 * np.eye(units)
        weights.output[:-1] = rng.normal(0, 0.1, (units, len(space)))
        weights.output[-1] = np.log(mean / (1 - mean))
    data = data.with_targets(data.last_steps, targets)
    return model_selection.train_network(weights, data, config, rng, "Training the reader").weights


def predict_vectors(
    weights: Weights, sentences: Sequence[Words], codes: Mapping[str, int]
) -> Float64Array:
    """Return each sentence's situation vector: the sigmoid outputs at its last word."""
    data = _encode_batch(sentences, codes)
    logits = sequence_batch.compute_logits(weights, data, data.last_steps).astype(np.float64)
    return np.asarray(1 / (1 + np.exp(-logits.clip(-_MAX_LOGIT, _MAX_LOGIT))))


def _encode_batch(sentences: Sequence[Words], codes: Mapping[str, int]) -> SequenceBatch:
    return SequenceBatch.from_lists([[codes[word] for word in words] for words in sentences])
