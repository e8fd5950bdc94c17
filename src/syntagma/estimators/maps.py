"""A self-organizing map, as a transformer and as a classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from syntagma import maps
from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.estimators.base import (
    Classifier,
    Estimator,
    RandomStateLike,
    SampleData,
    Transformer,
    materialise_iterable,
)
from syntagma.maps.algorithms.bmu_search import NO_CELL
from syntagma.maps.grid import Size
from syntagma.maps.io.converters import convert_to_data


@dataclass(eq=False, repr=False, kw_only=True)
class _MapEstimator(Estimator):
    size: Size = None
    grid: str = "rectangular"
    method: str = "batch"
    standardise: bool = True
    ranks: bool = True
    sigma: float | None = None
    epochs: int | None = None
    random_state: RandomStateLike = 0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _learn_model(self, samples: Any, labels: list[Any] | None) -> maps.Map:
        return maps.learn(
            self._validate_rows(samples, reset=True), labels, **self._get_learn_options()
        )

    def _validate_rows(self, samples: Any, *, reset: bool = False) -> maps.Data:
        if not reset:
            check_is_fitted(self)
        if self._is_mixed_frame(samples, reset=reset):
            validate_data(self, samples, skip_check_array=True, reset=reset)
            categorical = None if reset else self.model_.encoding.categorical_names
            return convert_to_data(samples, {"use": list(map(str, samples.columns))}, categorical)
        values = validate_data(
            self, materialise_iterable(samples), ensure_all_finite="allow-nan", reset=reset
        )
        names = list(getattr(self, "feature_names_in_", [])) or None
        return maps.Data(values.astype(float, copy=False), names)

    def _is_mixed_frame(self, samples: Any, *, reset: bool) -> bool:
        """Return whether `samples` is a DataFrame that has, or had in `fit`, columns of text."""
        if not hasattr(samples, "select_dtypes"):
            return False
        has_text = samples.select_dtypes(exclude=["number", "bool"]).shape[1] > 0
        return has_text or (not reset and bool(self.model_.encoding.categories))

    def _find_best_units(self, samples: Any) -> Int64Array:
        data = self._validate_rows(samples)
        row, column = self.model_.predict(data).T
        return np.where(row == NO_CELL, NO_CELL, row * self.model_.grid.column_count + column)


class SelfOrganizingMap(Transformer, _MapEstimator):
    """Project rows, which may have missing values, onto a self-organizing map.

    Parameters
    ----------
    size : str or (int, int), optional
        The grid's rows and columns, such as "6x8". By default, derived from the data.
    grid : str, default="rectangular"
        The grid topology, as in `maps.learn`.
    method : str, default="batch"
        The training algorithm, as in `maps.learn`.
    standardise : bool, default=True
        Whether to scale each feature to zero mean and unit variance.
    ranks : bool, default=True
        Whether to standardise a heavy-tailed feature by its ranks.
    sigma : float, optional
        The neighbourhood radius, as in `maps.learn`.
    epochs : int, optional
        The number of passes over the data.
    random_state : int, RandomState or None, default=0
        The seed, or the generator that it is drawn from.
    """

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Train the map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows, in which NaN is a missing value. A DataFrame may have categorical columns.
        y : ignored
            Present for compatibility with scikit-learn.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.model_ = self._learn_model(X, None)
        return self

    def predict(self, X: ArrayLike) -> Int64Array:
        """Find each row's best-matching unit.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows, in which NaN is a missing value. A DataFrame may have categorical columns.

        Returns
        -------
        ndarray of shape (n_samples,)
            The unit's index in row-major order, or -1 for a row without values.
        """
        return self._find_best_units(X)

    def transform(self, X: ArrayLike) -> Float64Array:
        """Map each row to the grid coordinates of its best-matching unit.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows, in which NaN is a missing value. A DataFrame may have categorical columns.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The unit's grid row and column, or NaN for a row without values.
        """
        units = self._find_best_units(X)[:, None]
        coordinates = np.hstack(np.divmod(units, self.model_.grid.column_count))
        return np.where(units == NO_CELL, np.nan, coordinates)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Compute the negative quantisation error, so that higher is better.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows, in which NaN is a missing value. A DataFrame may have categorical columns.
        y : ignored
            Present for compatibility with scikit-learn.

        Returns
        -------
        float
            Minus the mean distance from each row to its best-matching unit.
        """
        data = self._validate_rows(X)
        return -float(self.model_.evaluate(data)["quantisation_error"])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Get the column names of the result of `transform`.

        Parameters
        ----------
        input_features : ignored
            Present for compatibility with scikit-learn.

        Returns
        -------
        ndarray of str
            "map_row" and "map_column".
        """
        check_is_fitted(self)
        return np.array(["map_row", "map_column"], object)


class MapClassifier(_MapEstimator, Classifier):
    """Classify a row by the majority class of its best-matching unit.

    A unit without training rows takes the class of the nearest unit that has some.

    Parameters
    ----------
    size : str or (int, int), optional
        The grid's rows and columns, such as "6x8". By default, derived from the data.
    grid : str, default="rectangular"
        The grid topology, as in `maps.learn`.
    method : str, default="batch"
        The training algorithm, as in `maps.learn`.
    standardise : bool, default=True
        Whether to scale each feature to zero mean and unit variance.
    ranks : bool, default=True
        Whether to standardise a heavy-tailed feature by its ranks.
    sigma : float, optional
        The neighbourhood radius, as in `maps.learn`.
    epochs : int, optional
        The number of passes over the data.
    random_state : int, RandomState or None, default=0
        The seed, or the generator that it is drawn from.
    """

    def fit(self, X: SampleData, y: ArrayLike) -> Self:
        """Train the map, and label its units.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows, in which NaN is a missing value. A DataFrame may have categorical columns.
        y : array-like of shape (n_samples,)
            The class of each sample.

        Returns
        -------
        self
            The fitted estimator.
        """
        samples, labels = materialise_iterable(X), materialise_iterable(y)
        super().fit(samples, labels)
        units, prototypes = self._find_best_units(samples), self.model_.scaled_weights
        votes = np.zeros((len(prototypes) + 1, len(self.classes_)), np.int64)
        np.add.at(votes, (units, self.classes_.searchsorted(np.asarray(labels).ravel())), 1)
        labelled_units = np.flatnonzero(votes[:NO_CELL].any(axis=1))
        nearest = labelled_units[pairwise_distances_argmin(prototypes, prototypes[labelled_units])]
        self.unit_classes_ = self.classes_[votes[nearest].argmax(axis=1)]
        return self

    def _predict_labels(self, samples: Any) -> list[Any]:
        labels = [*self.unit_classes_.tolist(), None]
        return [labels[unit] for unit in self._find_best_units(samples).tolist()]
