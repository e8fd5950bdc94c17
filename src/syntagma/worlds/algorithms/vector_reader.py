"""Regression from a sentence to its situation vector, by a forward and a backward LSTM."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.core.parallel import map_blocks
from syntagma.core.progress import Progress
from syntagma.recurrent.algorithms.sequence_batch import SequenceBatch, compute_logits
from syntagma.recurrent.algorithms.trainer import Trainer, TrainingConfig
from syntagma.recurrent.algorithms.weights import Weights

type Codes = tuple[int, ...]

DEFAULT_UNITS = 64
# Slice steps: one network reads forwards, and the other backwards.
DIRECTIONS = (1, -1)

_BATCH_ROWS = 8
_SENTENCES_PER_BATCH_ROW = 4
# A sentence is repeated at most this often, so that all situations have a similar weight.
_MAX_REPEATS = 24
_UPDATES_PER_SENTENCE = 4
_MIN_UPDATES = 1000
_MAX_UPDATES = 6000
# On a large corpus, this overrides `_MAX_UPDATES`.
_MIN_EPOCHS = 8


class VectorReader(NamedTuple):
    """One network for each of `DIRECTIONS`. All vectors have values from 0 to 1."""

    networks: list[Weights]

    @classmethod
    def train(
        cls,
        sentences: Sequence[Codes],
        situations: Int64Array,
        vectors: Float64Array,
        *,
        units: int | None,
        epochs: int | None,
        rng: np.random.Generator,
    ) -> VectorReader:
        """Train to output `vectors[situations[i]]` at the end of `sentences[i]`."""
        sizes = np.bincount(situations)[situations]
        repeats = np.round(min(_MAX_REPEATS, int(sizes.max())) / sizes).clip(1).astype(np.int64)
        order = np.repeat(np.arange(len(sentences)), repeats)
        word_count = 1 + max(map(max, sentences))
        mean = vectors.mean(axis=0).clip(1e-3, 1 - 1e-3)
        batches = [_encode_batch(sentences, direction) for direction in DIRECTIONS]
        batches = [
            batch.with_targets(batch.last_steps, vectors[situations]).select(order)
            for batch in batches
        ]
        config = TrainingConfig(
            _compute_update_count(len(sentences), epochs),
            "logistic",
            _BATCH_ROWS,
            math.ceil(_SENTENCES_PER_BATCH_ROW * len(batches[0].codes) / len(order)),
            rate=0.02,
            decay_fraction=0.5,
            weight_decay=0.03,
            dropout=0.2,
        )
        trainers = []
        for batch, network_rng in zip(batches, rng.spawn(len(batches)), strict=True):
            weights = Weights.initialise(
                "lstm",
                word_count,
                units or DEFAULT_UNITS,
                len(mean),
                network_rng,
                input_deviation=0.3,
            )
            weights.output[-1] = np.log(mean / (1 - mean))
            trainers.append(Trainer(weights, batch, config, network_rng))
        with Progress("Training the reader", len(trainers) * config.updates) as progress:
            return cls(list(map_blocks(lambda trainer: trainer.run(progress=progress), trainers)))

    def predict(self, sentences: Sequence[Codes]) -> Float64Array:
        """Return the mean of the networks' outputs for each sentence."""
        outputs = []
        for weights, direction in zip(self.networks, DIRECTIONS, strict=True):
            batch = _encode_batch(sentences, direction)
            logits = compute_logits(weights, batch, batch.last_steps).astype(np.float64)
            outputs.append(0.5 + 0.5 * np.tanh(logits / 2))
        return np.asarray(np.mean(outputs, axis=0))


def _compute_update_count(sentence_count: int, epochs: int | None) -> int:
    batch_size = _BATCH_ROWS * _SENTENCES_PER_BATCH_ROW
    update_count = math.ceil((epochs or _MIN_EPOCHS) * sentence_count / batch_size)
    default = min(max(_UPDATES_PER_SENTENCE * sentence_count, _MIN_UPDATES), _MAX_UPDATES)
    return update_count if epochs else max(update_count, default)


def _encode_batch(sentences: Sequence[Codes], direction: int) -> SequenceBatch:
    return SequenceBatch.from_lists([sentence[::direction] for sentence in sentences])
