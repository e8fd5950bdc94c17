"""Base classes that map scikit-learn's estimator protocol to an area's `learn` and model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sized
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from syntagma.core.arrays import Float64Array
from syntagma.core.symbols import UNKNOWN_CODE, Vocabulary

type RandomStateLike = int | np.random.RandomState | None
# Each estimator documents its own sample type, which its area's `learn` validates.
type SampleData = Iterable[object]


def materialise_iterable(values: Any) -> Any:
    """Convert an iterable without a length to a list, so that it can be read more than once."""
    # A sparse matrix has a shape, and no length.
    has_size = isinstance(values, Sized) or hasattr(values, "shape")
    return list(values) if isinstance(values, Iterable) and not has_size else values


class Transformer(TransformerMixin):
    def fit_transform(self, X: SampleData, y: object = None) -> Any:
        """Fit to the samples, and transform them.

        Parameters
        ----------
        X : iterable of length n_samples
            The samples. An iterator is read once.
        y : ignored
            Present for compatibility with scikit-learn.

        Returns
        -------
        ndarray of shape (n_samples, n_features_new)
            The result of `transform`.
        """
        return super().fit_transform(materialise_iterable(X), y)


class Estimator(BaseEstimator):
    def _get_learn_options(self) -> dict[str, Any]:
        """Return the parameters that are not `None`, with `random_state` converted to `seed`."""
        options = self.get_params(deep=False)
        if "random_state" in options:
            state = options.pop("random_state")
            is_seed = isinstance(state, Integral)
            options["seed"] = int(state if is_seed else check_random_state(state).randint(2**31))
        return {name: value for name, value in options.items() if value is not None}


class NonTabularEstimator(Estimator):
    """An estimator whose input is a list of texts, traces or trees, not a numeric matrix."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags


class Classifier(ClassifierMixin, Estimator, ABC):
    @abstractmethod
    def _learn_model(self, samples: Any, labels: list[Any]) -> Any: ...

    def _predict_labels(self, samples: Any) -> list[Any]:
        return list(self.model_.predict(samples))

    def _has_probabilities(self) -> bool:
        return False

    def fit(self, X: SampleData, y: ArrayLike) -> Self:
        """Learn the model from labelled samples.

        Parameters
        ----------
        X : iterable of length n_samples
            The samples: traces, texts, trees, images or numeric rows, depending on the estimator.
        y : array-like of shape (n_samples,)
            The class of each sample.

        Returns
        -------
        self
            The fitted estimator.
        """
        samples, labels = materialise_iterable(X), column_or_1d(materialise_iterable(y), warn=True)
        check_classification_targets(labels)
        check_consistent_length(samples, labels)
        self.model_ = self._learn_model(samples, labels.tolist())
        self.classes_, class_counts = np.unique(labels, return_counts=True)
        self.majority_index_ = int(class_counts.argmax())
        return self

    def predict(self, X: SampleData) -> np.ndarray:
        """Predict classes, using the majority class where the model has no prediction.

        Parameters
        ----------
        X : iterable of length n_samples
            The samples: traces, texts, trees, images or numeric rows, depending on the estimator.

        Returns
        -------
        ndarray of shape (n_samples,)
            The class of each sample.
        """
        check_is_fitted(self)
        predicted = self._predict_labels(materialise_iterable(X))
        codes = Vocabulary(tuple(self.classes_.tolist())).encode(predicted)
        is_undefined = np.array([label is None for label in predicted], bool) | (
            codes == UNKNOWN_CODE
        )
        return np.asarray(self.classes_[np.where(is_undefined, self.majority_index_, codes)])

    def score(self, X: SampleData, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Compute the accuracy of `predict`.

        Parameters
        ----------
        X : iterable of length n_samples
            The samples: traces, texts, trees, images or numeric rows, depending on the estimator.
        y : array-like of shape (n_samples,)
            The true class of each sample.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each sample.

        Returns
        -------
        float
            The fraction of correct predictions.
        """
        return float(super().score(X, materialise_iterable(y), sample_weight))

    @available_if(lambda self: self._has_probabilities())
    def predict_proba(self, X: SampleData) -> Float64Array:
        """Predict class probabilities.

        Parameters
        ----------
        X : iterable of length n_samples
            The samples: traces, texts, trees, images or numeric rows, depending on the estimator.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, with columns in the order of `classes_`.
        """
        check_is_fitted(self)
        probabilities = self.model_.probabilities(materialise_iterable(X))
        order = Vocabulary(tuple(probabilities)).encode(self.classes_.tolist())
        # A column of a multi-label target may have had no positive sample.
        columns = list(probabilities.values())
        return np.column_stack([*columns, np.zeros_like(columns[0])])[:, order]
