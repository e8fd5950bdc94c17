"""Estimates a network's accuracy on unseen traces or documents."""

from dataclasses import dataclass, replace

import numpy as np

from syntagma.automata.algorithms.description_length import LabelInformation, compute_machine_bits
from syntagma.automata.algorithms.prefix_tree import build_prefix_tree
from syntagma.core.arrays import BoolArray
from syntagma.core.generalisation import (
    MIN_GROUP_COUNT,
    Baseline,
    Estimate,
    cross_validate,
)
from syntagma.core.symbols import UNKNOWN_CODE
from syntagma.recurrent.algorithms.extraction import Extractor
from syntagma.recurrent.algorithms.model_selection import BITS_PER_WEIGHT, Candidate
from syntagma.recurrent.algorithms.sequence_batch import (
    SequenceBatch,
    compute_mean_logits,
    predict_classes,
)
from syntagma.recurrent.algorithms.trainer import Trainer, TrainingConfig
from syntagma.recurrent.algorithms.weights import Weights

# The labels of a few long sequences are held out in this many contiguous blocks.
_BLOCK_COUNT = 100
# Past this many documents, a fold trains on a fraction of them, but at least the second.
_MAX_FOLD_DOCUMENTS, _MIN_TRAINING_FRACTION = 10_000, 0.25
# Past this many updates, a fold's network gets a third of them, which by default is one epoch.
_MAX_FULL_UPDATES = 300


def estimate_accuracy(
    candidate: Candidate, extractor: Extractor, rng: np.random.Generator
) -> Estimate:
    """Use the training accuracy if the network compresses its labels, or else a hold-out set."""
    batch, steps, class_count = extractor.batch, extractor.steps, len(extractor.labels)
    target_steps = np.flatnonzero(batch.targets != UNKNOWN_CODE)
    targets = batch.targets[target_steps]
    baseline = Baseline.from_class_counts(np.bincount(targets))
    accuracy = float(np.mean(extractor.predictions[target_steps] == targets))

    _, step_nodes = build_prefix_tree(steps.codes, steps.starts, len(extractor.symbols))
    # An output belongs to the symbol just read, and a trace's label to the end symbol that follows.
    edge_steps = target_steps - (extractor.kind == "mealy")
    distinct = np.unique(step_nodes[edge_steps], return_index=True)[1]
    symbols = steps.codes[edge_steps[distinct]].astype(np.int64)
    information = LabelInformation.from_labels(symbols * class_count + targets[distinct], symbols)

    machine = candidate.machine
    bits = compute_machine_bits(machine) if machine else BITS_PER_WEIGHT * extractor.weights.size
    if information.is_compressed_by(bits, accuracy, class_count):
        # By Good-Turing, new transitions are as frequent as those that occur once.
        singleton_count = int(np.count_nonzero(machine.counts[:, :-1] == 1)) if machine else 0
        loss = 1 - accuracy * max(0, 1 - singleton_count / len(targets))
        return baseline.compare(loss, len(distinct))

    def evaluate_fold(is_training: BoolArray, is_test: BoolArray) -> BoolArray:
        hyperparameters = candidate.hyperparameters
        weights = hyperparameters.initialise_weights(len(extractor.symbols), class_count, rng)
        training = batch.with_targets(target_steps[is_training], targets[is_training])
        weights = Trainer(weights, training, hyperparameters.config, rng).run()
        predicted = predict_classes(weights, batch)[target_steps[is_test]]
        return np.asarray(predicted != targets[is_test])

    group_ids: np.ndarray = step_nodes[steps.ends][batch.sequence_ids[target_steps]]
    if len(batch) < MIN_GROUP_COUNT:
        group_ids = np.arange(len(targets)) * _BLOCK_COUNT // len(targets)
    return cross_validate(group_ids, evaluate_fold, baseline, max_fold_count=1)


@dataclass(frozen=True, eq=False)
class DocumentValidation:
    """Cross-validation on documents. `expected` has classes, or standardised scores in a column."""

    batch: SequenceBatch
    expected: np.ndarray
    score_deviation: float

    def validate_network(
        self, initial_weights: Weights, config: TrainingConfig, rng: np.random.Generator
    ) -> Estimate:
        updates = min(config.updates, max(_MAX_FULL_UPDATES, config.updates // 3))
        batch, expected = self.batch, self.expected

        def evaluate_fold(is_training: BoolArray, is_test: BoolArray) -> np.ndarray:
            training, test = (batch.select(np.flatnonzero(mask)) for mask in (is_training, is_test))
            trainer = Trainer(initial_weights, training, replace(config, updates=updates), rng)
            predicted = compute_mean_logits(trainer.run(), test)
            if expected.ndim > 1:
                residuals = self.score_deviation * (predicted - expected[is_test])
                return np.asarray(residuals[:, 0] ** 2)
            return np.asarray(predicted.argmax(axis=1) != expected[is_test])

        if expected.ndim > 1:
            baseline = Baseline.from_scores(self.score_deviation * expected)
        else:
            baseline = Baseline.from_class_counts(np.bincount(expected))
        group_by_words: dict[bytes, int] = {}
        group_ids = [
            group_by_words.setdefault(codes.tobytes(), len(group_by_words))
            for codes in np.split(batch.codes, batch.bounds[1:-1])
        ]
        return cross_validate(
            np.array(group_ids),
            evaluate_fold,
            baseline,
            max_fold_count=1,
            training_fraction=max(_MAX_FOLD_DOCUMENTS / len(batch), _MIN_TRAINING_FRACTION),
        )
