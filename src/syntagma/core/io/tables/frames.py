"""Conversion of a DataFrame's columns to the cells of a table."""

from typing import Any

import numpy as np

_MAX_EXACT_INTEGER = 10**15
_LIST_TYPES = (list, tuple, np.ndarray)


def convert_column(column: Any, keep_numbers: bool) -> np.ndarray:
    """Return text, with "" for a missing value, or floats if `keep_numbers` and they are exact."""
    import pandas as pd

    kind = column.dtype.kind
    if keep_numbers and (
        kind in "bf" or (kind in "iu" and not (column.abs() > _MAX_EXACT_INTEGER).any())
    ):
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    if column.dtype == object:
        texts = np.array([_format_value(value) for value in column.tolist()], object)
        texts[column.isna().to_numpy()] = ""
        return texts
    codes, values = pd.factorize(column)
    # The code of a missing value is -1.
    return np.asarray(np.array([*values.astype(str).tolist(), ""], object)[codes])


def extract_lists(column: Any) -> list[list[Any]] | None:
    """Return the cells of a column of lists, or `None` for any other column."""
    if column.dtype != object:
        return None
    filled = column.dropna()
    if filled.empty or not all(isinstance(value, _LIST_TYPES) for value in filled):
        return None
    return [_convert_to_list(value) if isinstance(value, _LIST_TYPES) else [] for value in column]


def _convert_to_list(values: Any) -> list[Any]:
    return list(values.tolist() if isinstance(values, np.ndarray) else values)


def _format_value(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value.tolist() if isinstance(value, np.ndarray) else value)
