"""Feature attribution: the features that most favour each prediction over its runner-up."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.errors import InputError
from syntagma.core.results import ResultTable
from syntagma.syntax.algorithms import reviser
from syntagma.syntax.algorithms.arc_features import compute_arc_positions
from syntagma.syntax.algorithms.arc_hybrid import LEFT, MOVES, POSITIONS, RIGHT, SHIFT
from syntagma.syntax.algorithms.feature_templates import compute_keys
from syntagma.syntax.algorithms.parser import Parser
from syntagma.syntax.algorithms.reviser import Proposals, Reviser
from syntagma.syntax.algorithms.structured_perceptron import (
    Decisions,
    Labeller,
    compute_transition_key,
)
from syntagma.syntax.algorithms.token_features import NONE, TokenFeatures
from syntagma.syntax.pipeline import Analysis, Pipeline

_COLUMNS = ("sentence", "word", "form", "decision", "answer", "runner_up", "weight", "feature")
_FEATURES_PER_DECISION = 3

# The predicted label, the runner-up, the weight difference and the feature.
type _Attribution = tuple[str, str, int, str]


class _Predictions(NamedTuple):
    """One stage's prediction for each word. In a sequence, adjacent labels are features too."""

    stage: Labeller | Parser
    labels: Sequence[str]
    positions: Int32Array
    predicted: Int32Array
    in_sequence: bool = False


def explain_predictions(
    pipeline: Pipeline, analyses: Iterable[Analysis], sentence_numbers: Iterator[int]
) -> ResultTable:
    """Return a row for each of the top features of each decision, in word order."""
    if pipeline.sak or pipeline.convolution:
        raise InputError("spectral cuts have no features to explain; `show -o` draws a spectrum")
    rows = []
    for analysis in analyses:
        token_features = analysis.token_features
        attributions = {
            decision: _attribute_predictions(predictions, token_features)
            for decision, predictions in _collect_predictions(pipeline, analysis).items()
        }
        if pipeline.reviser and analysis.proposals and analysis.heads is not None:
            revisions = _attribute_revisions(
                pipeline.reviser, token_features, analysis.proposals, analysis.heads
            )
            by_parser = enumerate(attributions["head"])
            attributions["head"] = (revisions.get(word, rows) for word, rows in by_parser)
        for start, end in pairwise(token_features.offsets.tolist()):
            sentence_number = next(sentence_numbers)
            for word in range(start, end):
                location = sentence_number, word - start + 1, token_features.get_text("form", word)
                for decision, by_word in attributions.items():
                    rows += [(*location, decision, *row) for row in next(by_word)]
    return ResultTable(
        **{name: [row[index] for row in rows] for index, name in enumerate(_COLUMNS)}
    )


def _collect_predictions(pipeline: Pipeline, analysis: Analysis) -> dict[str, _Predictions]:
    """Return the predictions of each stage that ran, keyed by the name of its decision."""
    token_features, heads = analysis.token_features, analysis.heads
    decisions = Decisions.for_sentences(token_features)
    result = {}
    if (tagger := pipeline.tagger) and analysis.fine_tags:
        labels, predicted = _list_labels(tagger), analysis.fine_tags.codes
        result["tag"] = _Predictions(tagger, labels, decisions.positions, predicted, True)
    if chunker := pipeline.chunker:
        labels, predicted = _list_labels(chunker), chunker.predict(token_features, decisions).codes
        result["chunk"] = _Predictions(chunker, labels, decisions.positions, predicted, True)
    if pipeline.parser and heads is not None:
        attachments = pipeline.parser.find_attachment_positions(token_features)
        parser_heads = analysis.proposals.forward if analysis.proposals else heads
        moves = np.where(parser_heads < np.arange(len(heads)), RIGHT, LEFT)
        # With an empty buffer only one move is legal, so there is nothing to explain.
        moves[attachments[:, POSITIONS.index("b0")] == NONE] = NONE
        result["head"] = _Predictions(pipeline.parser, MOVES, attachments, moves)
        if (labeller := pipeline.labeller) and analysis.relations:
            predicted = np.where(heads == NONE, NONE, analysis.relations.codes)
            positions = compute_arc_positions(token_features, heads)
            result["relation"] = _Predictions(
                labeller, _list_labels(labeller), positions, predicted
            )
    return result


def _list_labels(labeller: Labeller) -> list[str]:
    return [str(label).strip() for label in labeller.labels]


def _attribute_predictions(
    predictions: _Predictions, token_features: TokenFeatures
) -> Iterator[list[_Attribution]]:
    """Yield the top attributions of each word."""
    stage, labels, templates = predictions.stage, predictions.labels, predictions.stage.templates
    features = templates.compile(token_features.stack_hashes(templates.columns))
    transition_keys = np.fromiter(map(compute_transition_key, range(len(labels))), np.int32)
    transition_weights = stage.weights.look_up(transition_keys)
    starts = set(token_features.offsets.tolist())
    for word, (positions, predicted) in enumerate(
        zip(predictions.positions, predictions.predicted, strict=True)
    ):
        if predicted == NONE or len(labels) == 1:
            yield []
            continue
        compute_keys(features, positions)
        weights, context = [*stage.weights.look_up(features.keys)], []
        if predictions.in_sequence and word not in starts:
            weights.append(transition_weights[predictions.predicted[word - 1]])
            context.append(f"label@-1={labels[predictions.predicted[word - 1]]}")
        if predictions.in_sequence and word + 1 not in starts:
            weights.append(transition_weights[:, predictions.predicted[word + 1]])
            context.append(f"label@1={labels[predictions.predicted[word + 1]]}")
        matrix = np.array(weights, int)
        ranking = np.argsort(-matrix.sum(axis=0))
        runner_up = next(int(label) for label in ranking if label != predicted)
        names = labels[predicted], labels[runner_up]
        if isinstance(stage, Parser):
            runner_up = SHIFT if positions[POSITIONS.index("s1")] == NONE else runner_up
            names = (
                _describe_move(predicted, token_features, positions),
                _describe_move(runner_up, token_features, positions),
            )
        differences = matrix[:, predicted] - matrix[:, runner_up]
        template_count = len(templates.texts)
        top_features = np.argsort(-differences, kind="stable")[:_FEATURES_PER_DECISION]
        texts = [
            templates.format_feature(index, token_features, positions)
            if index < template_count
            else context[index - template_count]
            for index in top_features
        ]
        yield [
            (*names, difference, text)
            for difference, text in zip(differences[top_features].tolist(), texts, strict=True)
        ]


def _attribute_revisions(
    stage: Reviser, token_features: TokenFeatures, proposals: Proposals, heads: Int32Array
) -> dict[int, list[_Attribution]]:
    """Return the attributions of each head that replaced the forward parser's, its runner-up."""

    def look_up_weights(context: int) -> np.ndarray:
        compute_keys(features, positions[context])
        components = ranker.outputs[output_ranges[context, 0]]
        return np.asarray(ranker.weights.look_up(features.keys)[:, components].sum(axis=1))

    ranker, templates = stage.ranker, stage.ranker.templates
    features = templates.compile(token_features.stack_hashes(templates.columns))
    positions, output_ranges, offsets = stage.list_candidates(token_features, proposals)
    words, candidate_heads = positions[:, 0], positions[:, reviser.POSITIONS.index("head")]
    result = {}
    is_revision = (candidate_heads == heads[words]) & (heads != proposals.forward)[words]
    for context in np.flatnonzero(is_revision).tolist():
        word = int(words[context])
        answer, runner_up = (
            "(root)" if head == NONE else token_features.get_text("form", head)
            for head in (heads[word], proposals.forward[word])
        )
        differences = look_up_weights(context) - look_up_weights(offsets[word])
        result[word] = [
            (
                answer,
                runner_up,
                int(differences[index]),
                templates.format_feature(index, token_features, positions[context]),
            )
            for index in np.argsort(-differences, kind="stable")[:_FEATURES_PER_DECISION]
        ]
    return result


def _describe_move(move: int, token_features: TokenFeatures, positions: Int32Array) -> str:
    """Return the form of the head that `move` assigns."""
    head = positions[POSITIONS.index("b0" if move == LEFT else "s1")]
    return "(wait)" if move == SHIFT else token_features.get_text("form", head)
