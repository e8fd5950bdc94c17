"""Inference of column roles: numeric and categorical features, the class label and the row id."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple, TypedDict

import numpy as np

from syntagma.core.arrays import BoolArray, Float64Array
from syntagma.core.errors import InputError, format_values, quote_value
from syntagma.core.io.dates import classify_timestamp
from syntagma.core.io.number_parser import DecimalMark, parse_numbers
from syntagma.core.io.tables import LABEL_COLUMN_NAMES, Table, normalise_column_name
from syntagma.maps.dataset import index_columns, is_missing

_LABEL_WORDS = {*LABEL_COLUMN_NAMES, "labels", "species", "cluster", "outcome"}
_ID_NAMES = {"", "index", "name", "no", "nr", "key", "row", "rowname", "rownames", "unnamed0"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_PADDED_CODE = re.compile(r"^0\d", re.MULTILINE)
# A number with a bound, and with a unit after a space or a suffix without one.
_QUANTITY = re.compile(
    r"\s*[<>≤≥~]?=? ?[-+]?\d+(?:[.,]\d+)*(?:\s[^\s\d]\S{0,7}|(?P<suffix>[^\W\d]{1,4}|°\w?))?\s*"
)
_MAX_CLASSES = 100
# Up to this many values may be categories even if none of them repeats.
_MAX_SPARSE_CATEGORIES = 5
# Up to this many distinct dates, such as quarters or survey waves, are categories.
_MAX_CATEGORICAL_DATES = 30
# The inferred contents that make a column categorical. Only "classes" can be the label.
_CATEGORICAL_CONTENTS = ("classes", "categories")
_SAMPLE_CELLS = 1000


class Roles(TypedDict, total=False):
    label: Annotated[str | None, "The column that labels the cells.  [default: by name or kind]"]
    id: Annotated[str | None, "The column that names each row.  [default: by name or kind]"]
    ignore: Annotated[Sequence[str], "Columns to leave out, with commas between or repeated."]
    use: Annotated[Sequence[str], "Train on just these columns, whatever they are called."]
    categorical: Annotated[Sequence[str], "Columns to train on as categories, even if numbers."]


class Columns(NamedTuple):
    """Column indices by role. `left_out` maps the name of each non-feature to the reason."""

    features: list[int]
    categorical: frozenset[int]
    label: int | None
    id: int | None
    left_out: dict[str, str]

    @property
    def numeric(self) -> list[int]:
        return [column for column in self.features if column not in self.categorical]

    @classmethod
    def infer(
        cls,
        table: Table,
        decimal: DecimalMark,
        roles: Roles,
        known_categorical: Sequence[str] | None = None,
    ) -> Columns:
        """Apply `roles`, and infer the role of each other column from its name or content.

        If `known_categorical` is given, from a map or an earlier file, no other categorical
        feature is inferred.
        """
        label = _find_column(table, "`label`", roles.get("label"))
        row_id = _find_column(table, "`id`", roles.get("id"))
        selected = _find_columns(table, "`use`", roles.get("use"))
        categorical = set(_find_columns(table, "`categorical`", roles.get("categorical")))
        if known_categorical is None:
            categorical.update(column for column in selected if _is_text(table, column, decimal))
        else:
            indices = index_columns(table.header, known_categorical)
            categorical.update(indices[name] for name in known_categorical if name in indices)
        reasons = dict.fromkeys(_find_columns(table, "`ignore`", roles.get("ignore")), "ignored")
        _record_roles(reasons, label, row_id)
        assigned = {*reasons, *(selected or categorical)}
        for column in range(len(table.header)):
            if column in assigned:
                continue
            reason = _infer_role(table, column, decimal)
            if reason or selected:
                reasons[column] = reason or "not chosen"
        if known_categorical is None and not selected:
            categorical |= _select_categorical(reasons, len(table.header))
            reasons = {
                column: reason
                for column, reason in reasons.items()
                if column not in categorical or reason not in _CATEGORICAL_CONTENTS
            }
        features = selected or [
            column for column in range(len(table.header)) if column not in reasons
        ]
        _check_features(table, features)
        label = _find_first(reasons, "label", "classes")
        row_id = _find_first(reasons, "id", "names")
        for column, reason in reasons.items():
            if reason in (*_CATEGORICAL_CONTENTS, "names"):
                reasons[column] = "text"
        _record_roles(reasons, label, row_id)
        left_out = {table.header[column]: reasons[column] for column in sorted(reasons)}
        return cls(features, frozenset(categorical & set(features)), label, row_id, left_out)


def name_numeric_columns(table: Table, decimal: DecimalMark) -> Table:
    """Number the numeric columns that have no name, except an index in the first column."""
    header = list(table.header)
    for column in (column for column, name in enumerate(header) if not name):
        values, is_text = parse_numbers(table.get_column(column), decimal)
        is_numeric = np.isfinite(values).sum() > is_text.sum()
        if _has_fractions(values, is_text) or (column and is_numeric):
            header[column] = f"column {column + 1}"
    return replace(table, header=header)


def extract_values(
    table: Table, columns: Columns, decimal: DecimalMark
) -> tuple[Float64Array, dict[int, list[str]]]:
    """Return the features as numbers or category codes, and the categories by feature index."""
    values = np.empty((len(columns.features), len(table.line_numbers)))
    categories = {}
    for index, column in enumerate(columns.features):
        if column in columns.categorical:
            values[index], categories[index] = _extract_categories(table, column)
        else:
            values[index] = _extract_numbers(table, column, decimal)
    return values.T, categories


def _extract_numbers(table: Table, column: int, decimal: DecimalMark) -> Float64Array:
    cells = table.get_column(column)
    values, is_text = parse_numbers(cells, decimal)
    if (is_invalid := is_text | np.isinf(values)).any():
        location = (
            f"{quote_value(cells[is_invalid.argmax()])} in the "
            f"column {quote_value(table.header[column])}"
        )
        message = f"{location} is not a finite number; correct it, empty it or use `ignore`"
        raise table.create_error(is_invalid.argmax(), message)
    return values


def _extract_categories(table: Table, column: int) -> tuple[Float64Array, list[str]]:
    texts = extract_texts(table, column)
    categories = [text for text in dict.fromkeys(texts) if not is_missing(text)]
    codes = {text: code for code, text in enumerate(categories)}
    return np.array([codes.get(text, np.nan) for text in texts], np.float64), categories


def extract_texts(table: Table, column: int) -> list[str]:
    """Return a column as text, with "" for a missing value. Equal texts are one object."""
    import pandas as pd

    codes, values = pd.factorize(table.get_column(column))
    texts = [f"{value:.15g}" if isinstance(value, float) else value.strip() for value in values]
    column_texts: list[str] = np.array([*texts, ""], object)[codes].tolist()
    return column_texts


def _record_roles(reasons: dict[int, str], label: int | None, row_id: int | None) -> None:
    if label is not None:
        reasons[label] = "label"
    if row_id is not None:
        reasons[row_id] = "id"


def _select_categorical(reasons: dict[int, str], column_count: int) -> set[int]:
    """Return the categorical columns, less one that is the only class column among numbers."""
    columns = {column for column, reason in reasons.items() if reason in _CATEGORICAL_CONTENTS}
    classes = {column for column in columns if reasons[column] == "classes"}
    has_numbers = len(reasons) < column_count
    if len(classes) == 1 and has_numbers and "label" not in reasons.values():
        return columns - classes
    return columns


def _check_features(table: Table, features: list[int]) -> None:
    if not features:
        message = (
            f"has no column of numbers or categories to map, among {format_values(table.header)}"
        )
        raise InputError(message, file=table.source_name)
    for name, count in Counter(table.header[column] for column in features).items():
        if count > 1:
            raise InputError(
                f"several columns are called {quote_value(name)}", file=table.source_name
            )


def _find_first(reasons: dict[int, str], *preferences: str) -> int | None:
    """Return the first column with the earliest of `preferences` that any column has."""
    matches = (column for role in preferences for column in reasons if reasons[column] == role)
    return next(matches, None)


def _find_column(table: Table, option: str, name: object) -> int | None:
    return table.find_column(option, None if name is None else str(name))


def _find_columns(table: Table, option: str, entries: Sequence[str] | None) -> list[int]:
    """Resolve names; an entry that is not itself a column name is split at commas."""
    if entries is None:
        return []
    header = set(map(normalise_column_name, table.header))
    names: list[str] = []
    for entry in [entries] if isinstance(entries, str) else map(str, entries):
        names += [entry] if normalise_column_name(entry) in header else entry.split(",")
    columns = (table.find_column(option, name.strip()) for name in names)
    return list(dict.fromkeys(column for column in columns if column is not None))


def _infer_role_from_name(name: str) -> str | None:
    words = [word.lower() for word in _WORD.findall(name)] or [""]
    normalised = normalise_column_name(name)
    if normalised in _LABEL_WORDS or words[-1] in ("label", "class"):
        return "label"
    if words[0] in _LABEL_WORDS and words[1:] in (["id"], ["name"]):
        return "label"
    # NO is nitric oxide.
    is_id = normalised in _ID_NAMES and name not in ("NO", "%", "$")
    return "id" if is_id or {words[0], words[-1]} & {"id", "uuid"} else None


def _infer_role(table: Table, column: int, decimal: DecimalMark) -> str | None:
    """Return `None` for a numeric feature. `extract_values` reports any text in its cells."""
    name, cells = table.header[column], table.get_column(column)
    values, is_text = parse_numbers(cells, decimal)
    role, normalised_name = _infer_role_from_name(name), normalise_column_name(name)
    # Such as a refractive index.
    is_measurement = normalised_name in _ID_NAMES and _has_fractions(values, is_text)
    if role and not is_measurement:
        return role
    steps = np.diff(values) if normalised_name.endswith("id") else np.zeros(0)
    if len(steps) > 1 and ((steps > 0) & (steps == steps.round())).all():
        return "id"  # The name alone does not tell `userid` from `paid`.
    is_code = not is_text.any() and _has_padded_codes(cells)
    if not is_code and (not is_text.any() or _is_mostly_numeric(values, cells[is_text].tolist())):
        return None
    texts = [text for text in dict.fromkeys(cells) if not is_missing(text)]
    if len(texts) > 0.9 * len(cells):
        return "zero-padded codes" if is_code else "names"
    if len(texts) > _MAX_CATEGORICAL_DATES and not is_code and _are_dates(texts):
        return "dates"
    filled_count = np.count_nonzero(cells != "")
    are_sparse_notes = len(texts) > max(_MAX_SPARSE_CATEGORIES, 0.9 * filled_count)
    if are_sparse_notes or len(texts) > max(_MAX_CLASSES, filled_count / 2):
        return "zero-padded codes" if is_code else "text"
    return "classes" if 1 < len(texts) <= _MAX_CLASSES and not is_code else "categories"


def _is_text(table: Table, column: int, decimal: DecimalMark) -> bool:
    cells = table.get_column(column)
    values, is_text = parse_numbers(cells, decimal)
    return bool(is_text.any()) and not _is_mostly_numeric(values, cells[is_text].tolist())


def _are_dates(texts: list[str]) -> bool:
    return all(map(classify_timestamp, texts[:_MAX_CATEGORICAL_DATES]))


def _has_fractions(values: Float64Array, is_text: BoolArray) -> bool:
    return not is_text.any() and bool((values[np.isfinite(values)] % 1).any())


def _has_padded_codes(cells: np.ndarray) -> bool:
    """Detect postcodes and the like: digit strings of one length, some with a leading zero."""
    if cells.dtype != object or not _PADDED_CODE.search("\n".join(cells)):
        return False
    codes = [text for text in set(cells) if not is_missing(text)]
    return len(set(map(len, codes))) == 1 and all(map(str.isdecimal, codes))


def _is_mostly_numeric(values: Float64Array, texts: list[str]) -> bool:
    """Count `<0.1` and `37.8 mm` as numbers, but not `1st` and `2nd`, whose suffixes vary."""
    numbers = values[np.isfinite(values)]
    quantities = [match for text in texts[:_SAMPLE_CELLS] if (match := _QUANTITY.fullmatch(text))]
    suffix_counts = Counter(match["suffix"] for match in quantities if match["suffix"])
    has_one_unit = max(suffix_counts.values(), default=0) >= 0.9 * suffix_counts.total()
    quantity_count = len(quantities) - (0 if has_one_unit else suffix_counts.total())
    quantity_fraction = quantity_count / min(len(texts), _SAMPLE_CELLS)
    if len(numbers) + quantity_fraction * len(texts) > (1 - quantity_fraction) * len(texts):
        return True
    # A few markers, such as "n.d.", may outnumber the measurements.
    return len(np.unique(numbers)) > 3 * len(set(texts))
