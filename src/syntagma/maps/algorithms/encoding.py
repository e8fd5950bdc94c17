"""Feature encoding of a mixed table: one-hot categories, and rank-normal scores for heavy tails."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist

import numpy as np

from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.maps.algorithms.scaling import Scaling
from syntagma.maps.dataset import Data

MAX_CATEGORIES = 50

_MAX_KNOTS = 256
_SAMPLE_SIZE = 2000
# A heavy-tailed column has a value this many standard deviations from its mean, and this ratio of
# its root mean square deviation to its median deviation. The ratio of normal data is 1.5.
_MIN_OUTLIER_SCORE = 5
_MIN_DEVIATION_RATIO = 4
# A smaller fraction of the columns has too little of the total variance to collapse a map.
_MIN_HEAVY_FRACTION = 0.05


@dataclass(frozen=True, eq=False)
class Encoding:
    """Maps the columns `names` to features. Both mappings are keyed by column index.

    A column in `categories` has one indicator feature for each listed category; any other category
    sets none. `knots` has two increasing rows, values and their normal scores, to interpolate.
    """

    names: Sequence[str]
    categories: Mapping[int, Sequence[str]] = field(default_factory=dict)
    knots: Mapping[int, Float64Array] = field(default_factory=dict)

    @property
    def is_identity(self) -> bool:
        return not self.categories and not self.knots

    @property
    def categorical_names(self) -> list[str]:
        return [self.names[column] for column in self.categories]

    @cached_property
    def feature_slices(self) -> list[slice]:
        """Each column's features."""
        widths = [len(self.categories.get(column, [""])) for column in range(len(self.names))]
        stops = np.cumsum(widths).tolist()
        return [slice(stop - width, stop) for stop, width in zip(stops, widths, strict=True)]

    @cached_property
    def source_columns(self) -> Int64Array:
        """Each feature's column."""
        widths = [features.stop - features.start for features in self.feature_slices]
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def feature_names(self) -> list[str]:
        return [
            name if category is None else f"{name}={category}"
            for column, name in enumerate(self.names)
            for category in self.categories.get(column, [None])
        ]

    def encode(self, values: Float64Array) -> Float64Array:
        """Convert rows of numbers and category codes to features. NaN stays missing."""
        if self.is_identity:
            return values
        features = self.convert_to_scores(values.take(self.source_columns, axis=1))
        for column, categories in self.categories.items():
            codes = values[:, column, None]
            indicators = codes == np.arange(len(categories))
            features[:, self.feature_slices[column]] = np.where(np.isnan(codes), np.nan, indicators)
        return features

    def convert_to_scores(self, features: Float64Array) -> Float64Array:
        """Replace the values of the heavy-tailed features by their normal scores."""
        return self._interpolate(features, source_row=0)

    def convert_from_scores(self, features: Float64Array) -> Float64Array:
        return self._interpolate(features, source_row=1)

    def decode(self, scores: Float64Array) -> Float64Array:
        """Invert `encode`, to each most probable category and each nearest knot."""
        values = scores[:, [features.start for features in self.feature_slices]]
        for column in self.categories:
            values[:, column] = scores[:, self.feature_slices[column]].argmax(axis=1)
        # Between knots lie values that may never occur, such as a cost just above a frequent 0.
        for column, (knot_values, knot_scores) in self.knots.items():
            midpoints = (knot_scores[1:] + knot_scores[:-1]) / 2
            values[:, column] = knot_values[midpoints.searchsorted(values[:, column])]
        return values

    def _interpolate(self, features: Float64Array, source_row: int) -> Float64Array:
        result = features if self.is_identity else features.astype(np.float64)
        for column, knots in self.knots.items():
            index = self.feature_slices[column].start
            result[:, index] = np.interp(result[:, index], knots[source_row], knots[1 - source_row])
        return result


def fit_encoding(data: Data, *, standardise: bool, ranks: bool) -> tuple[Encoding, Scaling]:
    """Fit an encoding, and the scaling of its features. Category codes must be by frequency."""
    values = data.values
    numeric = [column for column in range(values.shape[1]) if column not in data.categories]
    categories = {column: list(texts[:MAX_CATEGORIES]) for column, texts in data.categories.items()}
    numbers = values[:, numeric] if categories else values
    scaling = Scaling.fit(numbers, standardise=standardise) if numeric else None
    knots = {}
    if scaling and standardise and ranks:
        for index in _find_heavy_tails(numbers, scaling):
            knots[numeric[index]] = column_knots = _fit_knots(numbers[:, index])
            scores = np.interp(numbers[:, index], *column_knots)
            # Where most values are tied, unit variance would make outliers of the others again.
            scaling.centre[index], scaling.spread[index] = np.nanmean(scores), 1
    encoding = Encoding(data.column_names, categories, knots)
    if scaling and not categories:
        return encoding, scaling
    # Indicators are centred only: two categories then differ as two standardised values do.
    centre, spread = np.ones((2, len(encoding.source_columns)))
    for column, texts in categories.items():
        codes = values[~np.isnan(values[:, column]), column].astype(np.int64)
        centre[encoding.feature_slices[column]] = np.bincount(codes)[: len(texts)] / len(codes)
    if scaling:
        is_numeric = np.isin(encoding.source_columns, numeric)
        centre[is_numeric], spread[is_numeric] = scaling.centre, scaling.spread
    return encoding, Scaling(centre, spread, scaling.unit if scaling else 1.0)


def _find_heavy_tails(values: Float64Array, scaling: Scaling) -> list[int]:
    """Return the columns whose standard deviation is due to a few extreme values."""
    extremes = scaling.apply(np.array([np.fmin.reduce(values), np.fmax.reduce(values)]))
    candidates = np.flatnonzero(np.abs(extremes).max(axis=0) > _MIN_OUTLIER_SCORE).tolist()
    columns = [
        column
        for column in candidates
        if _compute_deviation_ratio(values[:, column]) > _MIN_DEVIATION_RATIO
    ]
    return columns if len(columns) >= _MIN_HEAVY_FRACTION * values.shape[1] else []


def _compute_deviation_ratio(column: Float64Array) -> float:
    """Use only the non-zero deviations from the median, as most values may be equal."""
    present = column[~np.isnan(column)].astype(np.float64, copy=False)
    deviations = np.abs(present - _estimate_median(present))
    deviations = deviations[deviations > 0]
    return float(np.sqrt(np.square(deviations).mean()) / _estimate_median(deviations))


def _estimate_median(values: Float64Array) -> float:
    return float(np.median(values[:: len(values) // _SAMPLE_SIZE + 1]))


def _fit_knots(column: Float64Array) -> Float64Array:
    """Return values at evenly spaced normal scores, and the exact score of each one's mid-rank."""
    values, counts = np.unique_counts(column[~np.isnan(column)])
    order = np.argsort(values)
    values, counts = values[order], counts[order]
    stops, normal = counts.cumsum(), NormalDist()
    max_score = normal.inv_cdf(1 - 0.5 / stops[-1])
    quantiles = np.array(list(map(normal.cdf, np.linspace(-max_score, max_score, _MAX_KNOTS))))
    selected = np.unique(stops.searchsorted(quantiles * stops[-1]))
    mid_ranks = (stops - counts / 2)[selected] / stops[-1]
    return np.array([values[selected], list(map(normal.inv_cdf, mid_ranks))])
