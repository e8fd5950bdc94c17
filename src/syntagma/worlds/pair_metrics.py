"""Identification, exact production and similarity (Calvillo, Brouwer and Crocker 2021)."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.results import Metrics
from syntagma.maps.algorithms.scaling import Scaling
from syntagma.worlds.algorithms.vector_language import VectorLanguage
from syntagma.worlds.io.pairs import Pairs
from syntagma.worlds.sentences import Words, tokenise_sentence


def evaluate_pairs(
    pairs: Pairs,
    predicted: Float64Array,
    languages: Mapping[str, VectorLanguage],
    produce: Callable[[Float64Array, Sequence[str]], list[str]],
    scaling: Scaling,
) -> Metrics:
    """Average over each language's situations. The vectors are scaled, but the error is not."""
    from rapidfuzz.distance import Levenshtein
    from sklearn.metrics import pairwise_distances_argmin

    training = [language.corpus.vectors for language in languages.values()]
    vectors, indices = np.unique(np.vstack([pairs.vectors, *training]), axis=0, return_inverse=True)
    situations = indices[: len(predicted)]
    is_identified = pairwise_distances_argmin(predicted, vectors) == situations
    errors = (np.abs(predicted - pairs.vectors) * scaling.spread).mean(axis=1)
    groups: dict[tuple[str, int], list[int]] = {}
    for row, key in enumerate(zip(pairs.languages, situations.tolist(), strict=True)):
        groups.setdefault(key, []).append(row)
    produced = produce(vectors[[index for _, index in groups]], [name for name, _ in groups])
    similarities = []
    for ((name, index), rows), text in zip(groups.items(), produced, strict=True):
        references = [tokenise_sentence(pairs.examples[row].text) for row in rows]
        references += _list_training_sentences(languages[name], vectors[index])
        words = tokenise_sentence(text)
        similarities.append(
            max(Levenshtein.normalized_similarity(words, other) for other in references)
        )
    return {
        "identification": float(np.mean([is_identified[rows].mean() for rows in groups.values()])),
        "mean_absolute_error": float(np.mean([errors[rows].mean() for rows in groups.values()])),
        "exact_production": float(np.mean(np.array(similarities) == 1)),
        "similarity": float(np.mean(similarities)),
        "situations": len(groups),
        "sentences": len(predicted),
    }


def _list_training_sentences(language: VectorLanguage, vector: Float64Array) -> list[Words]:
    corpus = language.corpus
    rows = np.flatnonzero((corpus.vectors == vector).all(axis=1)[corpus.situations])
    return [tokenise_sentence(corpus.texts[row]) for row in rows.tolist()]
