"""The averaged structured perceptron (Collins 2002) with Viterbi decoding.

It predicts token boundaries, part-of-speech tags, chunk labels and dependency relations.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int16Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.simd import lanes
from syntagma.core.jit.simd.lanes import LANE_COUNT
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.progress import Progress
from syntagma.core.ragged import partition_by_size
from syntagma.core.symbols import Categorical, Vocabulary
from syntagma.model import ModelContents
from syntagma.syntax.algorithms.averaged_weights import (
    Accumulators,
    GrowingWeights,
    Weights,
    update_weights,
)
from syntagma.syntax.algorithms.feature_templates import (
    CompiledTemplates,
    Templates,
    apply_dropout,
    compute_keys,
)
from syntagma.syntax.algorithms.token_features import TokenFeatures
from syntagma.syntax.algorithms.weight_table import Table, compute_scores, get_score_width

MAX_LABELS = 512

_REFERENCE_WORD_COUNT, _MAX_EPOCHS = 200_000, 15
_BATCH_WORDS = 2000
_WORDS_PER_KERNEL_CALL = 100_000


class TrainingConfig(NamedTuple):
    """The hyperparameters of one perceptron."""

    name: str
    templates: Templates
    epochs: int
    # The score by which the gold label must exceed the others.
    margin: int
    dropout: float
    # The number of features retained per training word.
    features_per_word: float
    # The fraction of words whose identity is hidden in each epoch, as if they were unseen.
    word_dropout: float = 0.0
    # The additional margin over the label `O`, which trades precision for recall.
    recall_margin: int = 0

    def compute_epoch_count(self, word_count: int) -> int:
        """Scale `epochs` by up to 2 for a small corpus, but not past `_MAX_EPOCHS`."""
        scale = math.sqrt(_REFERENCE_WORD_COUNT / word_count)
        return min(round(self.epochs * min(max(scale, 1), 2)), _MAX_EPOCHS)

    def compute_max_features(self, word_count: int) -> int:
        return int(self.features_per_word * max(word_count, _REFERENCE_WORD_COUNT))


class Decisions(NamedTuple):
    """One row of positions per decision. `offsets` delimits sequences decoded jointly."""

    positions: Int32Array
    offsets: Int64Array

    @classmethod
    def for_sentences(cls, token_features: TokenFeatures) -> Decisions:
        return cls(token_features.compute_window_positions(), token_features.offsets)

    @classmethod
    def for_independent_items(cls, positions: Int32Array) -> Decisions:
        return cls(positions, np.arange(len(positions) + 1))


class _Trellis(NamedTuple):
    """Viterbi buffers. `transitions` has a row of weights for each previous label."""

    scores: Int16Array
    transitions: Int16Array

    @classmethod
    def allocate(cls, decisions: Decisions, label_count: int) -> _Trellis:
        max_length, width = np.diff(decisions.offsets).max(initial=0), get_score_width(label_count)
        return cls(
            np.empty((max_length, width), np.int16), np.empty((label_count, width), np.int16)
        )


@dataclass(frozen=True)
class Labeller:
    """A trained first-order sequence labeller."""

    templates: Templates
    labels: Vocabulary
    weights: Weights

    @classmethod
    def learn(
        cls,
        config: TrainingConfig,
        token_features: TokenFeatures,
        decisions: Decisions,
        gold: Categorical,
        random: np.random.Generator,
        selected: Int64Array | None = None,
    ) -> Labeller:
        """Train on the sequences with the indices `selected`, or on all of them."""
        label_count, templates = (
            len(gold.vocabulary),
            config.templates.restrict(token_features.columns),
        )
        margins = _build_margins(gold.vocabulary, config)
        training = GrowingWeights(label_count, config.compute_max_features(len(gold)))
        predictions = np.empty_like(gold.codes)
        trellis = _Trellis.allocate(decisions, label_count)
        hashes = token_features.stack_hashes(templates.columns)
        selected = np.arange(len(decisions.offsets) - 1) if selected is None else selected
        epochs = config.compute_epoch_count(token_features.word_count)
        with Progress(f"Learning the {config.name}", epochs * len(selected)) as progress:
            for _ in training.iterate_epochs(epochs):
                features = templates.compile(
                    templates.drop_words(hashes, config.word_dropout, random)
                )
                kernel_arguments = features, decisions, trellis, gold.codes, predictions
                order = random.permutation(selected)
                for batch in training.iterate_batches(order, decisions.offsets, _BATCH_WORDS):
                    table, accumulators = training.table, training.accumulators
                    _train_batch(
                        table, accumulators, *kernel_arguments, batch, margins, config.dropout
                    )
                    progress.advance(len(batch))
        return cls(templates, gold.vocabulary, training.compute_average())

    def predict(self, token_features: TokenFeatures, decisions: Decisions) -> Categorical:
        features = self.templates.compile(token_features.stack_hashes(self.templates.columns))
        trellis = _Trellis.allocate(decisions, len(self.labels))
        codes = np.empty(len(decisions.positions), np.int32)
        for block in partition_by_size(decisions.offsets, _WORDS_PER_KERNEL_CALL):
            part = decisions._replace(offsets=decisions.offsets[block.start : block.stop + 1])
            _decode_sequences(self.weights.table, features, part, trellis, codes)
        return Categorical(self.labels, codes)

    def store(self, name: str) -> ModelContents:
        settings = {f"{name}_templates": self.templates.texts, f"{name}_labels": list(self.labels)}
        return settings, self.weights.store(name)

    @classmethod
    def restore(
        cls, stored: ModelState, name: str, positions: Sequence[str], columns: Collection[str]
    ) -> Labeller:
        labels = Vocabulary.restore(stored, f"{name}_labels")
        are_valid_fields = all(
            isinstance(label, str) and {"\t", "\n"}.isdisjoint(label) for label in labels
        )
        check_integrity(
            are_valid_fields and 0 < len(labels) <= MAX_LABELS, f"the {name} has malformed labels"
        )
        templates = Templates.restore(stored, name, positions, columns)
        return cls(templates, labels, Weights.restore(stored, name, len(labels)))


def _build_margins(labels: Vocabulary, config: TrainingConfig) -> Int16Array:
    """Return the matrix of penalties, by gold label and label, for cost-augmented decoding.

    Labels that differ only after a space, such as `NOUN Gen` and `NOUN Acc`, form a group. The
    margin within a group is a third of that between groups.
    """
    margin = config.margin
    groups = Categorical.from_values(str(label).partition(" ")[0] for label in labels).codes
    margins = np.where(groups[:, None] == groups, 2 * margin // 3, 0).astype(np.int16)
    if config.recall_margin and "O" in labels:
        margins[:, labels.index["O"]] = -config.recall_margin
    np.fill_diagonal(margins, margin)
    return margins


@tight_kernel
def compute_transition_key(label: int) -> int:
    """Return the key of the transition feature whose previous label is `label`."""
    return 2 * label + 2


@tight_kernel
def _decode_sequences(
    table: Table,
    features: CompiledTemplates,
    decisions: Decisions,
    trellis: _Trellis,
    labels: Int32Array,
) -> None:
    """Write the Viterbi path of each sequence to `labels`."""
    _load_transitions(table, features, trellis)
    for sequence in range(len(decisions.offsets) - 1):
        start, end = decisions.offsets[sequence], decisions.offsets[sequence + 1]
        for word in range(start, end):
            compute_keys(features, decisions.positions[word])
            compute_scores(table, features.keys, features.slots, trellis.scores[word - start])
        _decode_viterbi(trellis, labels[start:end])


@tight_kernel
def _train_batch(
    table: Table,
    accumulators: Accumulators,
    features: CompiledTemplates,
    decisions: Decisions,
    trellis: _Trellis,
    gold: Int32Array,
    predictions: Int32Array,
    batch: Int64Array,
    margins: Int16Array,
    dropout: float,
) -> None:
    """Decode each sequence of `batch` with margins, and update the weights at each error."""
    keys, transition_key = features.keys, features.keys[:1]
    for sequence in batch:
        start, end = decisions.offsets[sequence], decisions.offsets[sequence + 1]
        for word in range(start, end):
            compute_keys(features, decisions.positions[word])
            apply_dropout(keys, dropout, accumulators.step_count[0])
            compute_scores(table, keys, features.slots, trellis.scores[word - start])
            for label, margin in enumerate(margins[gold[word]]):
                trellis.scores[word - start, label] -= margin
        if end - start > 1:
            _load_transitions(table, features, trellis)
        _decode_viterbi(trellis, predictions[start:end])
        for word in range(start, end):
            gold_label, predicted = gold[word], predictions[word]
            if predicted != gold_label:
                compute_keys(features, decisions.positions[word])
                apply_dropout(keys, dropout, accumulators.step_count[0])
                _update_emissions(table, accumulators, keys, margins, gold_label, predicted)
            if word > start and (
                predicted != gold_label or predictions[word - 1] != gold[word - 1]
            ):
                for labels, delta in ((gold, 1), (predictions, -1)):
                    transition_key[0] = compute_transition_key(labels[word - 1])
                    update_weights(table, accumulators, transition_key, labels[word], delta)
        accumulators.step_count[0] += 1


@tight_kernel
def _update_emissions(
    table: Table,
    accumulators: Accumulators,
    keys: Int32Array,
    margins: Int16Array,
    gold_label: int,
    predicted: int,
) -> None:
    """Update towards `gold_label`. If the two labels' groups differ, update both whole groups."""
    for label in range(len(margins)):
        delta = int(label == gold_label) - int(label == predicted)
        if margins[gold_label, predicted] <= 0:
            delta = int(margins[gold_label, label] > 0) - int(margins[predicted, label] > 0)
        if delta:
            update_weights(table, accumulators, keys, label, delta)


@tight_kernel
def _load_transitions(table: Table, features: CompiledTemplates, trellis: _Trellis) -> None:
    """Copy the transition weights from `table` to `trellis`. This overwrites the first key."""
    key = features.keys[:1]
    for label in range(len(trellis.transitions)):
        key[0] = compute_transition_key(label)
        compute_scores(table, key, features.slots, trellis.transitions[label])


@tight_kernel
def _decode_viterbi(trellis: _Trellis, path: Int32Array) -> None:
    """Replace each emission score by its best path score, then backtrack into `path`."""
    scores, transitions = trellis
    label_count, row_blocks = len(transitions), transitions.shape[1] // LANE_COUNT
    for word in range(1, len(path)):
        previous_scores = scores[word - 1, :label_count]
        previous_max = previous_scores[_find_argmax(previous_scores)]
        for block in range(-(-label_count // LANE_COUNT)):
            best = lanes.add(lanes.load(transitions, block), previous_scores[0])
            for label in range(1, label_count):
                transition = lanes.load(transitions, label * row_blocks + block)
                best = lanes.maximum(best, lanes.add(transition, previous_scores[label]))
            # Subtracting the previous maximum keeps a path of any length within 16 bits.
            best = lanes.add(lanes.add(best, -previous_max), lanes.load(scores[word], block))
            lanes.store(scores[word], block, best)
    for word in range(len(path) - 1, -1, -1):
        if word + 1 < len(path):
            for label in range(label_count):
                scores[word, label] += transitions[label, np.uint32(path[word + 1])]
        path[word] = _find_argmax(scores[word, :label_count])


@tight_kernel
def _find_argmax(scores: Int16Array) -> int:
    """Return the argmax without branching, by packing the label into each score's low bits."""
    max_packed = -(2**62)
    for label in range(len(scores)):
        max_packed = max(max_packed, scores[label] * MAX_LABELS + label)
    return max_packed % MAX_LABELS
