"""Sak's method: untrained spectral clustering of the words of a sentence.

A. N. Sak, "Syntactic parsing of a sentence using clustering algorithms". It is included for
reference: every variant scores below the baseline that puts a boundary between all words.
"""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from syntagma.core.arrays import BoolArray, Float64Array, Int32Array
from syntagma.core.errors import InputError
from syntagma.core.model_state import ModelState
from syntagma.core.rng import create_rng
from syntagma.core.symbols import factorise_values
from syntagma.core.validation import check_choice, check_range
from syntagma.model import ModelContents
from syntagma.syntax.algorithms import spectral
from syntagma.syntax.algorithms.spectral import eigengap, spectrum
from syntagma.syntax.algorithms.token_features import TokenFeatures

__all__ = ["Sak", "ambiguity", "chain", "cluster", "convolve", "eigengap", "neighbours", "spectrum"]

Variant = Literal["chain", "features", "convolved", "neighbours", "chain-rows", "neighbour-rows"]

_NOUN_VALUE = 0.08
# Sak's value for each part of speech, and its universal and Penn tags.
_TAG_VALUES = {
    "DET|W?DT": 0.01,
    "ADP|IN|TO": 0.02,
    "ADV|W?RB[RS]?": 0.06,
    "ADJ|JJ[RS]?": 0.0795,
    r"NOUN|PROPN|NNP?S?|\?": _NOUN_VALUE,
    "VERB|AUX|MD|VB[DGNPZ]?": 0.081,
    r"PRON|PRP\$?|WP\$?": 0.085,
}
_NEIGHBOUR_COUNT = 3


def ambiguity(tags: Sequence[str]) -> float:
    """Compute a word's feature: the sum of Sak's values for its possible parts of speech.

    Parameters
    ----------
    tags : sequence of str
        Universal or Penn tags. ``?``, for an unknown word, counts as a noun.

    Returns
    -------
    float
        The sum, with each part of speech counted once.
    """
    return sum(
        value
        for pattern, value in _TAG_VALUES.items()
        if any(re.fullmatch(pattern, tag) for tag in tags)
    )


def chain(size: int) -> Float64Array:
    """Build Sak's padded chain graph.

    Parameters
    ----------
    size : int
        The number of words.

    Returns
    -------
    ndarray of shape (size, size)
        The adjacency matrix. Each word has an edge to itself and its neighbours, and each end has a
        third edge to the word two positions away.
    """
    adjacency = np.eye(size) + spectral.build_weighted_chain(np.ones(size - 1))
    if size >= 3:
        adjacency[0, 2] = adjacency[-1, -3] = 1
    return adjacency


def convolve(features: Sequence[float] | Float64Array, seed: int = 0) -> Float64Array:
    """Apply two graph convolution layers with random weights to ``[x, -x]``.

    Parameters
    ----------
    features : sequence of float
        One value per word.
    seed : int, default=0
        The seed of the weights, which are redrawn while ReLU would give only zeros.

    Returns
    -------
    ndarray of shape (word_count, 2)
        The hidden state of each word.
    """
    random, adjacency = create_rng(seed), chain(len(features))
    propagation = adjacency / adjacency.sum(axis=1, keepdims=True)
    while True:
        first, second = random.standard_normal((2, 2, 2))
        if (np.maximum([1, -1] @ first, 0) @ second > 0).any():
            hidden = np.maximum(propagation @ np.outer(features, [1, -1]) @ first, 0)
            return np.asarray(np.maximum(propagation @ hidden @ second, 0))


def neighbours(points: Float64Array) -> Float64Array:
    """Build the directed 3-nearest-neighbour graph.

    Parameters
    ----------
    points : ndarray of shape (n, dimension)
        The points, compared by Euclidean distance.

    Returns
    -------
    ndarray of shape (n, n)
        The adjacency matrix.
    """
    distances = np.linalg.norm(points[:, None] - points, axis=2).round(12)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1, kind="stable")[
        :, : min(_NEIGHBOUR_COUNT, len(points) - 1)
    ]
    adjacency = np.zeros_like(distances)
    np.put_along_axis(adjacency, nearest, 1, axis=1)
    return np.asarray(adjacency)


def build_graph(variant: Variant, hidden: Float64Array) -> Float64Array:
    return neighbours(hidden) if variant.startswith("neighbour") else chain(len(hidden))


def cluster(
    features: Sequence[float] | Float64Array, variant: Variant = "chain", k: int = 4, seed: int = 0
) -> Int32Array:
    """Cluster the words of one sentence.

    Parameters
    ----------
    features : sequence of float
        One finite value for each of 1 to 200 words.
    variant : str, default="chain"
        What to cluster: the "features", the "convolved" features, the eigenvectors of the "chain"
        or "neighbours" graph, or the Laplacian's "chain-rows" or "neighbour-rows".
    k : int, default=4
        The number of clusters. 0 chooses it by the eigengap.
    seed : int, default=0
        The seed of the convolution weights and of k-means.

    Returns
    -------
    ndarray of int
        Each word's cluster, numbered by first appearance.
    """
    _check_options(variant, k, seed)
    x = np.asarray(features, float)
    if not x.ndim or x.size != len(x):
        raise InputError(f"`features` must have one number per word, got shape {x.shape}")
    if not 0 < len(x) <= spectral.MAX_CHAIN_WORDS:
        raise InputError(
            f"`features` must have 1 to {spectral.MAX_CHAIN_WORDS} words, got {len(x):,}"
        )
    if not np.isfinite(x).all():
        raise InputError("`features` must be finite")
    hidden = convolve(x, seed)
    graph = build_graph(variant, hidden)
    values, vectors = spectrum(graph)
    k = min(k or eigengap(values), len(x))
    if variant in ("features", "convolved"):
        # The rows of both matrices lie on a line.
        labels = spectral.cluster_scalars(x if variant == "features" else hidden.sum(axis=1), k)
    elif variant == "chain" or k in (1, len(x)):
        labels = spectral.cluster_contiguous(vectors[:, 1:k], k)
    else:
        labels = _cluster_unconstrained(variant, graph, vectors[:, 1:k], k, seed)
    return factorise_values(labels.tolist())[1]


def _cluster_unconstrained(
    variant: Variant, graph: Float64Array, vectors: Float64Array, k: int, seed: int
) -> Any:
    from sklearn.cluster import KMeans, SpectralClustering

    with warnings.catch_warnings():
        # Such small graphs are often disconnected or have duplicate points; Sak accepts both.
        warnings.simplefilter("ignore")
        if variant == "neighbours":
            return KMeans(k, n_init=10, random_state=seed).fit_predict(vectors)
        neighbour_count = min(3 if variant == "chain-rows" else 5, len(graph))
        method = SpectralClustering(k, affinity="nearest_neighbors", n_neighbors=neighbour_count)
        return method.set_params(random_state=seed).fit_predict(spectral.compute_laplacian(graph))


def _check_options(variant: str, k: int, seed: int) -> None:
    check_choice("variant", variant, Variant)
    check_range("k", k, 0)
    check_range("seed", seed, 0, 2**32 - 1)


@dataclass(frozen=True)
class Sak:
    """Sak's method as a chunker: a phrase is a run of consecutive words in one cluster.

    Parameters
    ----------
    variant : str
        What to cluster; see `cluster`.
    k : int
        The number of clusters per sentence, or 0 to use the eigengap.
    seed : int
        The random seed.
    """

    variant: Variant
    k: int
    seed: int

    def __post_init__(self) -> None:
        _check_options(self.variant, self.k, self.seed)

    @staticmethod
    def features(sheet: TokenFeatures) -> Float64Array:
        """Compute the `ambiguity` of each word.

        Parameters
        ----------
        sheet : TokenFeatures
            Token features that include the ambiguity classes.

        Returns
        -------
        ndarray of float
            One value per word.
        """
        classes = sheet.columns["class"]
        return np.array([ambiguity(name.split("|")) for name in classes.names])[classes.codes]

    def predict_boundaries(self, token_features: TokenFeatures) -> BoolArray:
        """Return whether each word begins a phrase."""
        features, begins = self.features(token_features), np.empty(token_features.word_count, bool)
        for start, end in pairwise(token_features.offsets.tolist()):
            for part in spectral.split_chain(np.ones(end - start - 1)):
                labels = cluster(features[start:end][part], self.variant, self.k, self.seed)
                begins[start:end][part] = np.diff(labels, prepend=-1) != 0
        return begins

    def store(self, name: str) -> ModelContents:
        return {f"{name}_variant": self.variant, f"{name}_k": self.k, f"{name}_seed": self.seed}, {}

    @classmethod
    def restore(cls, stored: ModelState, name: str) -> Sak:
        variant: Any = stored.get_setting(f"{name}_variant", str)
        k, seed = stored.get_setting(f"{name}_k", int), stored.get_setting(f"{name}_seed", int)
        return cls(variant, k, seed)
