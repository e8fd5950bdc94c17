"""Supervised training of the pipeline's stages.

A stage trains on jackknifed predictions of the stages before it, which have realistic errors.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array
from syntagma.core.ragged import compute_row_ids
from syntagma.core.symbols import UNKNOWN_CODE, Categorical
from syntagma.syntax.algorithms import hyperparameters
from syntagma.syntax.algorithms.arc_features import compute_arc_positions
from syntagma.syntax.algorithms.graph_convolution import GraphConvolution
from syntagma.syntax.algorithms.lemmatiser import Lemmatiser
from syntagma.syntax.algorithms.morphology import Morphology, with_bundles
from syntagma.syntax.algorithms.parser import Parser
from syntagma.syntax.algorithms.reviser import Proposals, Reviser
from syntagma.syntax.algorithms.sentence_context import with_sentence_context
from syntagma.syntax.algorithms.structured_perceptron import Decisions, Labeller, TrainingConfig
from syntagma.syntax.algorithms.token_features import NONE, TokenFeatures, reverse_heads
from syntagma.syntax.pipeline import with_tags
from syntagma.syntax.sentences import BLANK, Sentences

type Stages = dict[str, Any]

_MORPHOLOGY_PATTERN = re.compile(r"\b(?:Case|VerbForm)=(\w+)")
_MAX_FINE_TAGS, _MIN_FINE_TAG_COUNT = 64, 30
_JACKKNIFE_EPOCHS, _RUNS_PER_FOLD = 3, 16
_SMALL_CORPUS_WORDS = 100_000
# Chunks are named entities if more than this fraction of the words are outside them.
_MIN_OUTSIDE_FRACTION = 0.6


class _Annotations(NamedTuple):
    """The same words with jackknifed and with gold annotation."""

    jackknifed: TokenFeatures
    gold: TokenFeatures


def learn_stages(
    corpus: Sentences,
    token_features: TokenFeatures,
    tags: Categorical,
    method: str,
    beam: int,
    random: np.random.Generator,
) -> Stages:
    """Train each stage that `corpus` has annotation for, and return them by name."""
    fine_tags = _build_fine_tags(corpus, tags)
    decisions = Decisions.for_sentences(token_features)
    tagger = Labeller.learn(hyperparameters.TAGGER, token_features, decisions, fine_tags, random)
    tagged = with_tags(token_features, fine_tags)
    stages: Stages = {"tagger": tagger}
    if method == "convolution":
        assert corpus.chunks
        weights = np.where(corpus.chunks.begins, 0.0, 1.0)
        return stages | {"convolution": GraphConvolution.learn(tagged, weights, random)}
    if corpus.chunk_labels:
        stages["chunker"] = _learn_chunker(corpus, tagged, random)
    annotations = _Annotations(tagged, tagged)
    bundles = _build_bundles(corpus, tags)
    if bundles or corpus.heads is not None:
        jackknifed = _jackknife_tags(token_features, fine_tags, random)
        annotations = _Annotations(with_tags(token_features, jackknifed), tagged)
    if bundles:
        stages["morphology"], annotations = _learn_morphology(corpus, annotations, bundles, random)
    if lemmas := corpus.column("lemma"):
        has_lemma = lemmas.map_symbols(BLANK.__ne__)
        stages["lemmatiser"] = Lemmatiser.learn(annotations.gold, lemmas, has_lemma, random)
        annotations = _Annotations(
            *(
                features.with_columns(lemma=stages["lemmatiser"].predict(features))
                for features in annotations
            )
        )
    if corpus.heads is not None:
        annotations = _Annotations(*map(with_sentence_context, annotations))
        stages |= _learn_parsers(annotations, corpus.heads, beam, random)
        if corpus.relations:
            stages["labeller"] = _learn_labeller(
                annotations.jackknifed, corpus.heads, corpus.relations, random
            )
    return stages


def _build_fine_tags(corpus: Sentences, tags: Categorical) -> Categorical:
    """Append `Case` and `VerbForm` to the tags where frequent, which helps the parser."""
    features = corpus.table.get_column("feats")
    morphology = [",".join(_MORPHOLOGY_PATTERN.findall(str(text))) for text in features.vocabulary]
    fine_tags = tags.combine_with(features.rename_symbols(morphology), "{} {}".format)
    counts = np.bincount(fine_tags.codes)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    is_frequent = (ranks < _MAX_FINE_TAGS - len(tags.vocabulary)) & (counts >= _MIN_FINE_TAG_COUNT)
    names = zip(map(str, fine_tags.vocabulary), is_frequent, strict=True)
    return fine_tags.rename_symbols(
        [tag if is_retained else tag[: tag.rindex(" ") + 1] for tag, is_retained in names]
    )


def _build_bundles(corpus: Sentences, tags: Categorical) -> Categorical | None:
    """Join each word's tag, XPOS and features, if the corpus has either of the last two."""
    xpos = corpus.column("xpos") if corpus.tag_column == "upos" else None
    features = corpus.column("feats")
    if not xpos and not features:
        return None
    blank, join = tags.rename_symbols([BLANK] * len(tags.vocabulary)), "{}\t{}".format
    return tags.combine_with(xpos or blank, join).combine_with(features or blank, join)


def _jackknife(
    token_features: TokenFeatures, gold: Int32Array, predict: Callable[[BoolArray], Int32Array]
) -> Int32Array:
    """Predict each fold of sentences by `predict`, which trains on those in the given mask."""
    sentence_count = len(token_features.offsets) - 1
    fold_count = min(4 if len(gold) < _SMALL_CORPUS_WORDS else 2, sentence_count)
    # Interleaved runs of sentences give each fold every genre, and split few documents.
    run_length = max(1, sentence_count // (fold_count * _RUNS_PER_FOLD))
    folds = np.arange(sentence_count) // run_length % fold_count
    word_folds, predictions = folds[compute_row_ids(token_features.offsets)], gold.copy()
    for fold in range(fold_count if fold_count > 1 else 0):
        np.copyto(predictions, predict(folds != fold), where=word_folds == fold)
    return predictions


def _jackknife_tags(
    token_features: TokenFeatures, tags: Categorical, random: np.random.Generator
) -> Categorical:
    def predict_tags(is_training: BoolArray) -> Int32Array:
        selected = np.flatnonzero(is_training)
        tagger = Labeller.learn(config, token_features, decisions, tags, random, selected)
        return tagger.predict(token_features, decisions).codes

    config = hyperparameters.TAGGER._replace(epochs=_JACKKNIFE_EPOCHS)
    decisions = Decisions.for_sentences(token_features)
    return Categorical(tags.vocabulary, _jackknife(token_features, tags.codes, predict_tags))


def _learn_chunker(
    corpus: Sentences, tagged: TokenFeatures, random: np.random.Generator
) -> Labeller:
    assert corpus.chunks
    has_entities = np.mean(corpus.chunks.kinds.codes == UNKNOWN_CODE) > _MIN_OUTSIDE_FRACTION
    config = hyperparameters.ENTITY_CHUNKER if has_entities else hyperparameters.CHUNKER
    labels = corpus.chunks.to_labels(mark_ends=True)
    return Labeller.learn(config, tagged, Decisions.for_sentences(tagged), labels, random)


def _learn_morphology(
    corpus: Sentences, annotations: _Annotations, bundles: Categorical, random: np.random.Generator
) -> tuple[Morphology, _Annotations]:
    """Return the morphological tagger, and `annotations` with its columns."""

    def predict_bundles(is_training: BoolArray) -> Int32Array:
        is_selected = is_annotated & is_training.repeat(corpus.words.lengths)
        config = hyperparameters.MORPHOLOGY._replace(epochs=_JACKKNIFE_EPOCHS - 1)
        stage = Morphology.learn(config, features, bundles, is_selected, random)
        return stage.predict(annotations.jackknifed).encode_with(bundles.vocabulary)

    # The gold tag selects the candidates, and the jackknifed fine tags are the context.
    columns = annotations.jackknifed.columns | {"tag": annotations.gold.columns["tag"]}
    features = TokenFeatures(columns, annotations.gold.offsets)
    is_annotated = corpus.find_annotated_words("feats" if corpus.column("feats") else "xpos")
    stage = Morphology.learn(hyperparameters.MORPHOLOGY, features, bundles, is_annotated, random)
    codes = bundles.codes
    if corpus.heads is not None:
        codes = _jackknife(features, codes, predict_bundles)
    return stage, _Annotations(
        with_bundles(annotations.jackknifed, Categorical(bundles.vocabulary, codes)),
        with_bundles(annotations.gold, bundles),
    )


def _learn_parsers(
    annotations: _Annotations, heads: Int32Array, beam: int, random: np.random.Generator
) -> Stages:
    """Train a parser for each direction, and the reviser that combines their trees.

    The backward parser only offers alternatives, so it is always greedy.
    """
    reversed_annotations = _Annotations(*(features.reverse() for features in annotations))
    forward, forward_heads = _learn_parser(hyperparameters.PARSER, annotations, heads, beam, random)
    backward, backward_heads = _learn_parser(
        hyperparameters.BACKWARD_PARSER, reversed_annotations, reverse_heads(heads), 1, random
    )
    proposals = Proposals(forward_heads, reverse_heads(backward_heads))
    reviser = Reviser.learn(
        hyperparameters.REVISER, annotations.jackknifed, proposals, heads, random
    )
    return {"parser": forward, "backward_parser": backward, "reviser": reviser}


def _learn_parser(
    config: TrainingConfig,
    annotations: _Annotations,
    heads: Int32Array,
    beam: int,
    random: np.random.Generator,
) -> tuple[Parser, Int32Array]:
    """Return a parser, and jackknifed heads."""

    def predict_heads(is_training: BoolArray) -> Int32Array:
        brief, selected = config._replace(epochs=_JACKKNIFE_EPOCHS - 1), np.flatnonzero(is_training)
        parser = Parser.learn(brief, annotations, heads, 1, random, selected)
        return parser.parse(annotations.jackknifed)

    beam_config = hyperparameters.adapt_to_beam(config, beam, len(heads))
    parser = Parser.learn(beam_config, annotations, heads, beam, random)
    return parser, _jackknife(annotations.gold, heads, predict_heads)


def _learn_labeller(
    token_features: TokenFeatures,
    heads: Int32Array,
    relations: Categorical,
    random: np.random.Generator,
) -> Labeller:
    """Train on all words but the roots, whose relation is always the same."""
    is_arc = heads != NONE
    gold = relations.select(is_arc) if is_arc.any() else Categorical.from_values(["dep"])
    positions = compute_arc_positions(token_features, heads)[is_arc]
    decisions = Decisions.for_independent_items(positions)
    return Labeller.learn(hyperparameters.LABELLER, token_features, decisions, gold, random)
