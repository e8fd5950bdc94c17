"""Training a network, and the linear model that is mixed with it, on labelled documents."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from syntagma.classifier.algorithms.training import train_classifier, train_regressor
from syntagma.core.errors import InputError, format_values, quote_value
from syntagma.core.linalg import limit_blas_threads
from syntagma.core.symbols import UNKNOWN_CODE, Categorical, SymbolSequences, Vocabulary
from syntagma.recurrent.algorithms import generalisation, model_selection
from syntagma.recurrent.algorithms.hyperparameters import Hyperparameters, compute_update_count
from syntagma.recurrent.algorithms.sequence_batch import SequenceBatch
from syntagma.recurrent.algorithms.trainer import TrainingConfig
from syntagma.recurrent.algorithms.weights import Weights
from syntagma.recurrent.io.converters import encode_documents, parse_score, parse_scores
from syntagma.recurrent.models.documents import DocumentNetwork, Standardisation
from syntagma.recurrent.options import Options
from syntagma.words import WordSpace
from syntagma.words.algorithms.stopwords import STOP_WORDS
from syntagma.words.algorithms.terms import Analyser

MAX_CLASSES, MAX_WORDS = 200, 50_000

# Larger integers, such as status codes, are class ids if they have at most this many values.
_MAX_SPARSE_CLASS_IDS = 20
_SAMPLE_STEP_COUNT = 5_000
_INPUT_DEVIATION = 0.05


def create_analyser(language: str, stop_words: bool, stem: bool) -> Analyser:
    analyser = Analyser.from_language(language, stem=stem, search=stop_words)
    if stop_words and analyser.language not in STOP_WORDS:
        raise InputError(
            f"there are stop words for {format_values(STOP_WORDS)}, not {quote_value(language)}"
        )
    return analyser


def learn_documents(
    data: Any,
    labels: Iterable[object] | None,
    analyser: Analyser,
    are_scores: bool | None,
    vectors: WordSpace | None,
    mix: bool,
    options: Options,
    rng: np.random.Generator,
) -> DocumentNetwork:
    terms, true_labels = encode_documents(data, labels, analyser)
    if true_labels is None:
        raise InputError("`kind='documents'` needs a label for each document")
    if not len(terms.symbols):
        raise InputError("`kind='documents'` needs documents with words")
    classes, scale, expected = _encode_targets(true_labels, are_scores)
    words = _select_vocabulary(terms)
    batch = SequenceBatch.from_codes(terms.symbols.encode_with(words), terms.offsets)
    batch = batch.with_targets(batch.symbol_mask, expected[batch.sequence_ids[batch.symbol_mask]])
    config = TrainingConfig(
        compute_update_count(len(batch.codes), 3, 800, 300, 30_000),
        "softmax" if classes else "squared",
        lanes=32,
        rate=0.01,
        decay_fraction=1,
        clip=math.inf,
        dropout=0.5,
        noise_ramp=(0, 0.5),
        l1_ramp=(0, 0.5),
    )
    hyperparameters = Hyperparameters("lstm", 32, config).with_options(options)
    weights = hyperparameters.initialise_weights(
        len(words), max(1, len(classes)), rng, _INPUT_DEVIATION
    )
    if vectors is not None:
        _initialise_embeddings(vectors, weights, words, analyser, rng)
    config = hyperparameters.config
    trained_weights, curve = model_selection.train_network(weights, batch, config, rng)
    linear_model, seed = None, int(rng.integers(2**31)) if mix else 0
    if not mix:
        validation = generalisation.DocumentValidation(batch, expected, scale.deviation)
        estimate = validation.validate_network(weights, config, rng)
    elif classes:
        indicators = expected[:, None] == np.arange(len(classes))
        linear_model, estimate, _ = train_classifier(terms, indicators, False, seed)
    else:
        linear_model, estimate = train_regressor(terms, expected, scale.deviation, seed)
    training_sample = batch.slice_steps(0, _SAMPLE_STEP_COUNT)
    training_sample = replace(
        training_sample, targets=np.full_like(training_sample.targets, UNKNOWN_CODE), values=None
    )
    return DocumentNetwork(
        "documents",
        trained_weights,
        words,
        curve,
        training_sample,
        analyser,
        classes,
        scale,
        linear_model,
        estimate=estimate,
    )


def _encode_targets(
    true_labels: Categorical, are_scores: bool | None
) -> tuple[Vocabulary, Standardisation, np.ndarray]:
    names = true_labels.vocabulary
    if len(names) == 1:
        message = f"every document has the label {quote_value(names[0])}"
        raise InputError(f"{message}, so there is nothing to classify")
    if are_scores is None:
        are_scores = _are_quantities(true_labels)
    if are_scores:
        scores = parse_scores(true_labels)
        scale = Standardisation(float(scores.mean()), float(scores.std()) or 1.0)
        return Vocabulary(()), scale, ((scores - scale.mean) / scale.deviation)[:, None]
    if len(names) > MAX_CLASSES:
        raise InputError(f"{len(names):,} classes are past a network's limit of {MAX_CLASSES}")
    return names, Standardisation(), true_labels.codes


def _are_quantities(labels: Categorical) -> bool:
    """Return whether `labels` has three or more distinct numbers that are not class ids."""
    values = [value for value in map(parse_score, labels.vocabulary) if value is not None]
    if len(values) < max(3, len(labels.vocabulary)):
        return False
    are_small = max(map(abs, values)) <= MAX_CLASSES and len(values) <= MAX_CLASSES
    are_repeated = len(values) <= min(_MAX_SPARSE_CLASS_IDS, len(labels) // 2)
    return not (all(map(float.is_integer, values)) and (are_small or are_repeated))


def _select_vocabulary(terms: SymbolSequences) -> Vocabulary:
    """Leave out words that occur once, which then train the unknown word, unless few remain."""
    counts = np.bincount(terms.symbols.codes)
    by_frequency = np.argsort(-counts, kind="stable")[:MAX_WORDS]
    selected = by_frequency[: max(np.count_nonzero(counts > 1), 1_000)]
    return Vocabulary(tuple(terms.vocabulary.decode(selected.astype(np.int32))))


def _initialise_embeddings(
    space: WordSpace,
    weights: Weights,
    words: Vocabulary,
    analyser: Analyser,
    rng: np.random.Generator,
) -> None:
    """Set each word's input weights to a random projection of its vector."""
    space_words = list(map(str, space.words))
    if analyser.stem and not space.config.make_analyser().stem:
        space_words = analyser.normalise_tokens(space_words)
    codes, rows = np.unique(words.encode(space_words), return_index=True)
    codes, vectors = codes[codes != UNKNOWN_CODE], space.vectors[rows[codes != UNKNOWN_CODE]]
    if not len(codes):
        raise InputError("the word space has none of the documents' words")
    with limit_blas_threads():
        for table in weights.inputs:
            table[codes] = vectors @ rng.normal(0, 0.3, (vectors.shape[1], weights.unit_count))
