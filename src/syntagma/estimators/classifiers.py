"""Classifiers of traces, texts, trees and images. A parameter of `None` keeps `learn`'s default."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import Tags, check_array
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from syntagma import automata, classifier, handwriting, ngrams, recurrent, trees
from syntagma.core.errors import InputError
from syntagma.estimators.base import (
    Classifier,
    NonTabularEstimator,
    RandomStateLike,
    SampleData,
    materialise_iterable,
)
from syntagma.trees.edit_distance.learning import uses_edit_distance


@dataclass(eq=False, repr=False, kw_only=True)
class AutomatonClassifier(Classifier, NonTabularEstimator):
    """Classify traces with a DFA, or with a Moore machine if there are more than two classes.

    Parameters
    ----------
    noise : float or bool, default=False
        The expected fraction of wrong labels. `True` means 0.05.
    search : float, optional
        The budget of the beam search, in seconds; 0 merges greedily.
    chars : bool, optional
        Whether each character is a symbol.
    """

    noise: float | bool = False
    search: float | None = None
    chars: bool | None = None

    def _learn_model(self, samples: Any, labels: list[Any]) -> Any:
        return automata.learn(samples, labels, **self._get_learn_options())


@dataclass(eq=False, repr=False, kw_only=True)
class TextClassifier(Classifier, NonTabularEstimator):
    """Classify texts with a linear model of word and character n-grams.

    For several labels per text, `y` is a binary matrix of shape (n_samples, n_classes).

    Parameters
    ----------
    random_state : int, RandomState or None, default=0
        The seed, or the generator that it is drawn from.
    """

    random_state: RandomStateLike = 0

    def fit(self, X: SampleData, y: ArrayLike) -> Self:
        """Learn the model from labelled texts.

        Parameters
        ----------
        X : iterable of length n_samples
            The texts.
        y : array-like of shape (n_samples,) or (n_samples, n_classes)
            The class of each text, or a binary matrix of its classes.

        Returns
        -------
        self
            The fitted estimator.
        """
        targets = materialise_iterable(y)
        if type_of_target(targets) != "multilabel-indicator":
            return super().fit(X, targets)
        indicators = check_array(targets.toarray() if issparse(targets) else targets)
        labels = [np.flatnonzero(row).tolist() for row in indicators]
        self.model_ = classifier.learn(
            materialise_iterable(X), labels, multilabel=True, **self._get_learn_options()
        )
        self.classes_ = np.arange(indicators.shape[1])
        return self

    def predict(self, X: SampleData) -> np.ndarray:
        """Predict classes.

        Parameters
        ----------
        X : iterable of length n_samples
            The texts.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            The class of each text, or a binary matrix of the classes with probabilities from 0.5.
        """
        check_is_fitted(self)
        if self.model_.multilabel:
            return np.asarray(self.predict_proba(X) >= 0.5, int)
        return super().predict(X)

    def _learn_model(self, samples: Any, labels: list[Any]) -> Any:
        # Lists of one label are never split at commas.
        return classifier.learn(samples, [[label] for label in labels], **self._get_learn_options())

    def _has_probabilities(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class NgramClassifier(Classifier, NonTabularEstimator):
    """Classify texts or traces with one n-gram model per class.

    Parameters
    ----------
    order : int, optional
        The n-gram order.
    method : str, optional
        The smoothing method, as in `ngrams.learn`.
    chars : bool, default=False
        Whether each character is a symbol.
    """

    order: int | None = None
    method: str | None = None
    chars: bool = False

    def _learn_model(self, samples: Any, labels: list[Any]) -> Any:
        return ngrams.learn(samples, labels, **self._get_learn_options())

    def _has_probabilities(self) -> bool:
        return True


@dataclass(eq=False, repr=False, kw_only=True)
class TreeClassifier(Classifier, NonTabularEstimator):
    """Classify trees with one stochastic grammar per class, or by their nearest neighbour.

    Parameters
    ----------
    method : str, optional
        The method, as in `trees.learn`.
    k : int, optional
        The k of the k-testable model.
    random_state : int, RandomState or None, default=0
        The seed, or the generator that it is drawn from.
    """

    method: str | None = None
    k: int | None = None
    random_state: RandomStateLike = 0

    def _learn_model(self, samples: Any, labels: list[Any]) -> Any:
        return trees.learn(samples, labels, **self._get_learn_options())

    def _has_probabilities(self) -> bool:
        return not uses_edit_distance(self.method)


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkClassifier(Classifier, NonTabularEstimator):
    """Classify traces or texts with a recurrent network.

    Parameters
    ----------
    kind : str, optional
        The kind of network; "documents" classifies texts.
    method : str, optional
        The recurrent cell, as in `recurrent.learn`.
    units : int, optional
        The number of hidden units.
    updates : int, optional
        The number of weight updates.
    rate : float, optional
        The learning rate.
    chars : bool, optional
        Whether each character is a symbol.
    mix : bool, optional
        Whether to mix the network with a count-based model, as in `recurrent.learn`.
    random_state : int, RandomState or None, default=0
        The seed, or the generator that it is drawn from.
    """

    kind: str | None = None
    method: str | None = None
    units: int | None = None
    updates: int | None = None
    rate: float | None = None
    chars: bool | None = None
    mix: bool | None = None
    random_state: RandomStateLike = 0

    def _learn_model(self, samples: Any, labels: list[Any]) -> Any:
        # Numeric labels are classes, not regression targets.
        scores = False if self.kind == "documents" else None
        return recurrent.learn(samples, labels, scores=scores, **self._get_learn_options())

    def _has_probabilities(self) -> bool:
        return self.kind == "documents"


@dataclass(eq=False, repr=False, kw_only=True)
class HandwritingClassifier(Classifier, NonTabularEstimator):
    """Classify images, image files or flattened square images by their nearest neighbours.

    Parameters
    ----------
    method : str, optional
        The method, as in `handwriting.learn`.
    """

    method: str | None = None

    def _learn_model(self, samples: Any, labels: list[Any]) -> Any:
        return handwriting.learn(_reshape_images(samples), labels, **self._get_learn_options())

    def _predict_labels(self, samples: Any) -> list[Any]:
        return super()._predict_labels(_reshape_images(samples))


def _reshape_images(samples: Any) -> Any:
    """Reshape the rows of a matrix to square images; return any other input unchanged."""
    if isinstance(samples, list) and {getattr(row, "ndim", None) for row in samples} == {1}:
        samples = np.array(samples)
    if getattr(samples, "ndim", None) != 2:
        return samples
    pixel_count = samples.shape[1]
    side = math.isqrt(pixel_count)
    if side * side != pixel_count:
        raise InputError(f"rows of {pixel_count:,} pixels are not square images; reshape them")
    return list(np.reshape(np.asarray(samples), (-1, side, side)))
