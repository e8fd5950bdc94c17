"""An averaged perceptron that selects one of several candidates (Collins and Duffy 2002).

It predicts morphological features, edit scripts and revised heads. A candidate is a context, from
which features are extracted, and an output. An output is a set of components, such as `Case=Nom`
and `Number=Sing`, each with its own weights, so that rare outputs share statistics.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int16Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.progress import Progress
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
from syntagma.syntax.algorithms.structured_perceptron import MAX_LABELS, TrainingConfig
from syntagma.syntax.algorithms.token_features import NONE, TokenFeatures
from syntagma.syntax.algorithms.weight_table import Table, compute_scores, get_score_width

# The component that pads the rows of `Ranker.outputs`. Its weights stay 0.
NO_COMPONENT = 0

_BATCH_CONTEXTS = 2000
_MIN_SCORE = -(1 << 30)


class Candidates(NamedTuple):
    """Decision `i` has the contexts from `offsets[i]` to `offsets[i + 1]`.

    A context has a row of `positions`, and a row of `output_ranges`: the start and stop index of
    the outputs that it allows.
    """

    positions: Int32Array
    output_ranges: Int32Array
    offsets: Int64Array


class _Scorer(NamedTuple):
    features: CompiledTemplates
    candidates: Candidates
    outputs: Int32Array
    component_scores: Int16Array

    @classmethod
    def allocate(
        cls,
        templates: Templates,
        token_features: TokenFeatures,
        candidates: Candidates,
        outputs: Int32Array,
    ) -> _Scorer:
        features = templates.compile(token_features.stack_hashes(templates.columns))
        scores = np.empty(get_score_width(_count_components(outputs)), np.int16)
        return cls(features, candidates, outputs, scores)


@dataclass(frozen=True)
class Ranker:
    """`outputs` has a row of component indices for each output."""

    templates: Templates
    outputs: Int32Array
    weights: Weights

    @classmethod
    def learn(
        cls,
        config: TrainingConfig,
        token_features: TokenFeatures,
        candidates: Candidates,
        outputs: Int32Array,
        gold: Int32Array,
        random: np.random.Generator,
    ) -> Ranker:
        """Train on `gold`: each decision's context and output. The context `NONE` skips it."""
        templates = config.templates.restrict(token_features.columns)
        scorer = _Scorer.allocate(templates, token_features, candidates, outputs)
        max_features = config.compute_max_features(token_features.word_count)
        training = GrowingWeights(_count_components(outputs), max_features)
        targets = gold.astype(np.int64)
        selected = np.flatnonzero(gold[:, 0] != NONE)
        epochs = config.compute_epoch_count(token_features.word_count)
        with Progress(f"Learning the {config.name}", epochs * len(selected)) as progress:
            for _ in training.iterate_epochs(epochs):
                order = random.permutation(selected)
                for batch in training.iterate_batches(order, candidates.offsets, _BATCH_CONTEXTS):
                    table, accumulators = training.table, training.accumulators
                    _train_batch(
                        table, accumulators, scorer, targets, batch, config.margin, config.dropout
                    )
                    progress.advance(len(batch))
        return cls(templates, outputs, training.compute_average())

    def score(
        self, token_features: TokenFeatures, candidates: Candidates
    ) -> tuple[Int32Array, Int32Array]:
        """Return the best output of each context, and its score: 0 if there is no alternative."""
        scorer = _Scorer.allocate(self.templates, token_features, candidates, self.outputs)
        outputs = candidates.output_ranges[:, 0].copy()
        scores = np.zeros(len(outputs), np.int32)
        _score_contexts(self.weights.table, scorer, outputs, scores)
        return outputs, scores

    def store(self, name: str) -> ModelContents:
        arrays = self.weights.store(name) | {f"{name}_outputs": self.outputs}
        return {f"{name}_templates": self.templates.texts}, arrays

    @classmethod
    def restore(
        cls,
        stored: ModelState,
        name: str,
        positions: Sequence[str],
        columns: Collection[str],
        output_count: int,
    ) -> Ranker:
        shape = (output_count, None)
        outputs = stored.get_array(f"{name}_outputs", np.int32, shape, minimum=0, below=MAX_LABELS)
        check_integrity(outputs.shape[1] <= MAX_LABELS, f"the {name} has too many components")
        templates = Templates.restore(stored, name, positions, columns)
        return cls(templates, outputs, Weights.restore(stored, name, _count_components(outputs)))


def _count_components(outputs: Int32Array) -> int:
    return int(outputs.max(initial=0)) + 1


@tight_kernel
def _score_output(scorer: _Scorer, output: int) -> int:
    total = 0
    for index in range(scorer.outputs.shape[1]):
        total += scorer.component_scores[np.uint32(scorer.outputs[output, index])]
    return total


@tight_kernel
def _find_best_output(scorer: _Scorer, context: int, excluded: int) -> tuple[int, int]:
    """Return the first top-scoring output of `context` other than `excluded`, and its score."""
    ranges = scorer.candidates.output_ranges
    best_output, max_score = NONE, _MIN_SCORE
    for output in range(ranges[context, 0], ranges[context, 1]):
        score = _score_output(scorer, output)
        if score > max_score and output != excluded:
            best_output, max_score = output, score
    return best_output, max_score


@tight_kernel
def _score_contexts(table: Table, scorer: _Scorer, outputs: Int32Array, scores: Int32Array) -> None:
    positions, ranges, offsets = scorer.candidates
    keys, slots = scorer.features.keys, scorer.features.slots
    for decision in range(len(offsets) - 1):
        start, end = offsets[decision], offsets[decision + 1]
        for context in range(start, end):
            if end - start > 1 or ranges[context, 1] - ranges[context, 0] > 1:
                compute_keys(scorer.features, positions[context])
                compute_scores(table, keys, slots, scorer.component_scores)
                outputs[context], scores[context] = _find_best_output(scorer, context, NONE)


@tight_kernel
def _train_batch(
    table: Table,
    accumulators: Accumulators,
    scorer: _Scorer,
    gold: Int64Array,
    batch: Int64Array,
    margin: int,
    dropout: float,
) -> None:
    """Update wherever the gold candidate does not exceed its best competitor by `margin`."""
    (positions, _, offsets), keys = scorer.candidates, scorer.features.keys
    for decision in batch:
        gold_context, gold_output = gold[decision, 0], gold[decision, 1]
        gold_score, max_score, competitor = 0, _MIN_SCORE, (gold_context, gold_output)
        for context in range(offsets[decision], offsets[decision + 1]):
            compute_keys(scorer.features, positions[context])
            apply_dropout(keys, dropout, accumulators.step_count[0])
            compute_scores(table, keys, scorer.features.slots, scorer.component_scores)
            excluded = gold_output if context == gold_context else NONE
            output, score = _find_best_output(scorer, context, excluded)
            if context == gold_context:
                gold_score = _score_output(scorer, gold_output)
            if score > max_score:
                max_score, competitor = score, (context, output)
        if gold_score - max_score < margin:
            for (context, output), delta in (((gold_context, gold_output), 1), (competitor, -1)):
                compute_keys(scorer.features, positions[context])
                apply_dropout(keys, dropout, accumulators.step_count[0])
                for component in scorer.outputs[output]:
                    if component != NO_COMPONENT:
                        update_weights(table, accumulators, keys, component, delta)
        accumulators.step_count[0] += 1
