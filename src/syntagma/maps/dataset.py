"""The table that a map is trained on, and alignment of its columns by name."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError, format_count, format_values, quote_value
from syntagma.core.io.number_parser import parse_number
from syntagma.core.io.tables import normalise_column_name

_MAX_MAGNITUDE = 1e100


@dataclass(frozen=True, eq=False)
class Data:
    """A table with optional column names, row labels and row ids.

    Parameters
    ----------
    values : ndarray of shape (row_count, feature_count)
        The features, with NaN for a missing value.
    names : sequence of str, optional
        Feature names. Without them, columns are matched by position.
    labels : sequence of str, optional
        Each row's class label.
    ids : sequence of str, optional
        Each row's identifier.
    left_out : mapping of str to str, optional
        For each source column that is not a feature, the reason.
    same_units : bool, default=False
        Whether all features have one unit, so that `learn` does not standardise by default.
    categories : mapping of int to sequence of str, optional
        For the index of each categorical column, its categories. Its values are indices into them.
    source_texts : mapping of str to list of str, optional
        Every source column in order, with its cells, or with None for a feature. Only `Map.read`
        sets it, for imputation.
    """

    values: Float64Array
    names: Sequence[str] | None = None
    labels: Sequence[str] | None = None
    ids: Sequence[str] | None = None
    left_out: Mapping[str, str] = field(default_factory=dict)
    same_units: bool = False
    categories: Mapping[int, Sequence[str]] = field(default_factory=dict)
    source_texts: Mapping[str, list[str] | None] = field(default_factory=dict)

    def replace_labels(self, labels: Iterable[object] | None) -> Data:
        if labels is None:
            return self
        texts = list(map(str, labels))
        if len(texts) != len(self.values):
            counts = f"{len(texts):,} for {len(self.values):,}"
            raise InputError(f"`labels` must have one label per row, but has {counts}")
        return replace(self, labels=texts)

    def validate(self) -> Data:
        """Return `self`, after checking that no value is infinite or too large."""
        maximum, minimum = np.fmax.reduce(self.values, None), np.fmin.reduce(self.values, None)
        if max(float(maximum), -float(minimum)) > _MAX_MAGNITUDE:
            row = (np.abs(self.values, dtype=float) > _MAX_MAGNITUDE).any(axis=1).argmax()
            raise InputError(
                f"row {row + 1:,} has a value that is infinite or past {_MAX_MAGNITUDE:g}"
            )
        return self

    @property
    def column_names(self) -> list[str]:
        return list(self.names or (f"column {index + 1}" for index in range(self.values.shape[1])))

    def drop_uninformative_columns(self) -> Data:
        """Drop the columns without values, and those with one category."""
        candidates = np.flatnonzero(np.isnan(self.values[0])).tolist()
        reasons = {
            column: "constant" for column, texts in self.categories.items() if len(texts) < 2
        }
        reasons |= {
            column: "empty" for column in candidates if np.isnan(self.values[:, column]).all()
        }
        if len(reasons) == self.values.shape[1]:
            is_empty = set(reasons.values()) == {"empty"}
            raise InputError("every value is missing" if is_empty else "every row is the same")
        names = self.names
        if not reasons or not names:
            return self
        retained = [column for column in range(len(names)) if column not in reasons]
        left_out = {names[column]: reason for column, reason in reasons.items()}
        return replace(self._select_columns(retained), left_out={**self.left_out, **left_out})

    def align_columns(self, expected: Sequence[str], by_name: bool) -> Data:
        """Return the columns `expected`, in that order."""
        names = self.column_names
        if names == list(expected):
            return self
        if self.names is not None and by_name:
            indices = find_columns(index_columns(names, expected), expected, None)
            return self if indices == list(range(len(names))) else self._select_columns(indices)
        if len(names) == len(expected):
            return self
        message = (
            f"the map has {format_count(len(expected), 'column')}, and the data has {len(names):,}"
        )
        raise InputError(message)

    def rank_categories(self) -> Data:
        """Merge the spellings of each category, and number the categories by falling frequency."""
        categories = {}
        for column, texts in self.categories.items():
            codes = self.values[~np.isnan(self.values[:, column]), column]
            if ((codes < 0) | (codes >= len(texts)) | (codes % 1 != 0)).any():
                raise InputError(f"column {column + 1} has a value that indexes no category")
            counts = np.bincount(codes.astype(np.int64), minlength=len(texts)).tolist()
            key_counts, spellings = Counter[str](), dict[str, str]()
            for count, text in sorted(zip(counts, texts, strict=True), key=lambda pair: -pair[0]):
                key = _normalise_category(text)
                key_counts[key] += count
                spellings.setdefault(key, text)
            keys = sorted(+key_counts, key=lambda key: (-key_counts[key], key))
            categories[column] = [spellings[key] for key in keys]
        return replace(self, values=self.recode_categories(categories), categories=categories)

    def recode_categories(self, categories: Mapping[int, Sequence[str]]) -> Float64Array:
        """Return the values with indices into `categories`, and -1 for any other category."""
        if mismatches := self.categories.keys() ^ categories.keys():
            column = min(mismatches)
            expected = "categorical" if column in categories else "numeric"
            name = quote_value(self.column_names[column])
            raise InputError(f"the column {name} must be {expected}, as it is in the map")
        values = self.values.astype(np.float64) if categories else self.values
        for column, texts in categories.items():
            codes = {_normalise_category(text): code for code, text in enumerate(texts)}
            new_codes = [
                codes.get(_normalise_category(text), -1) for text in self.categories[column]
            ]
            values[:, column] = map_codes(values[:, column], new_codes)
        return values

    def _select_columns(self, indices: list[int]) -> Data:
        names = self.column_names
        categories = {
            position: self.categories[index]
            for position, index in enumerate(indices)
            if index in self.categories
        }
        selected_names = [names[index] for index in indices]
        return replace(
            self, values=self.values[:, indices], names=selected_names, categories=categories
        )


def map_codes(codes: Float64Array, new_codes: Sequence[float]) -> Float64Array:
    """Replace each of `codes` by its entry in `new_codes`. NaN stays NaN."""
    return np.array([*new_codes, np.nan])[np.nan_to_num(codes, nan=-1).astype(np.int64)]


def _normalise_category(text: str) -> str:
    """Ignore leading zeros, which spreadsheets drop, and case, except in codes such as `Aa`."""
    if text.isdecimal():
        return text.lstrip("0")
    return " ".join(text.casefold().split()) if len(text) > 2 else text


def index_columns(header: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """Map names to indices in `header`, matching exactly or else after normalisation.

    Names that normalise to the same text, such as `CD4+` and `CD4-`, match only exactly.
    """
    exact = {name: index for index, name in enumerate(header)}
    normalised = {normalise_column_name(name): index for name, index in exact.items()}
    header_counts, name_counts = (
        Counter(map(normalise_column_name, group)) for group in (exact, set(names))
    )
    unambiguous = (
        name
        for name in names
        if header_counts[normalise_column_name(name)]
        == name_counts[normalise_column_name(name)]
        == 1
    )
    return {name: normalised[normalise_column_name(name)] for name in unambiguous} | exact


def find_columns(
    indices: Mapping[str, int], expected: Sequence[str], file: str | None
) -> list[int]:
    if missing := [name for name in expected if name not in indices]:
        raise InputError(f"columns of the map are missing: {format_values(missing)}", file=file)
    return [indices[name] for name in expected]


def is_missing(text: str) -> bool:
    """Return whether a label or category is a missing-value marker. "None" is a valid name."""
    value = parse_number(text, ".")
    return value is not None and math.isnan(value) and text.lower() != "none"
