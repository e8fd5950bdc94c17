"""Conversion of arrays, DataFrames, records and word spaces to `Data`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError
from syntagma.core.io.number_parser import DecimalMark
from syntagma.core.io.tables import Table
from syntagma.core.validation import check_not_a_path
from syntagma.maps.dataset import Data
from syntagma.maps.io.columns import Columns, Roles, extract_texts, extract_values


@runtime_checkable
class WordVectors(Protocol):
    """A word space, which this package may not import."""

    @property
    def words(self) -> Any: ...

    @property
    def vectors(self) -> Any: ...


type DataLike = (
    Data | ArrayLike | WordVectors | Mapping[str, ArrayLike] | Sequence[Mapping[str, object]]
)


def convert_to_data(
    rows: object, roles: Roles, known_categorical: Sequence[str] | None = None
) -> Data:
    """Convert any `DataLike`. `roles` apply only to inputs with named columns."""
    check_not_a_path(rows, "maps")
    if (frame := convert_to_frame(rows)) is not None:
        return _convert_frame(frame, roles, known_categorical)
    if any(roles.values()):
        raise InputError(
            "`label`, `id`, `ignore`, `use` and `categorical` need a DataFrame or a table file"
        )
    if isinstance(rows, Data):
        return rows
    if isinstance(rows, WordVectors):
        return Data(rows.vectors, ids=list(map(str, rows.words)), same_units=True)
    return Data(_convert_to_matrix(rows))


def convert_table(table: Table, columns: Columns, decimal: DecimalMark) -> Data:
    labels = None if columns.label is None else extract_texts(table, columns.label)
    ids = None if columns.id is None else extract_texts(table, columns.id)
    names = [table.header[column] for column in columns.features]
    values, categories = extract_values(table, columns, decimal)
    return Data(values, names, labels, ids, columns.left_out, categories=categories)


def convert_to_frame(rows: Any) -> Any:
    """Return `rows` as a DataFrame if it has named columns, and otherwise `None`."""
    is_records = isinstance(rows, list) and rows and isinstance(rows[0], Mapping)
    if not (is_records or hasattr(rows, "columns") or isinstance(rows, Mapping)):
        return None
    import pandas as pd

    return rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows)


def _convert_frame(frame: Any, roles: Roles, known_categorical: Sequence[str] | None) -> Data:
    import pandas as pd

    if frame.empty:
        raise InputError("there are no rows")
    table = Table.from_frame(frame.reset_index(drop=True), keep_numbers=True)
    data = convert_table(table, Columns.infer(table, ".", roles, known_categorical), ".")
    if data.ids is None and not pd.api.types.is_numeric_dtype(frame.index):
        data = replace(data, ids=list(map(str, frame.index)))
    is_unnamed = not table.has_header and not data.left_out and not data.categories
    return replace(data, names=None) if is_unnamed else data


def _convert_to_matrix(rows: Any) -> Float64Array:
    try:
        values = np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows)
        if values.dtype not in (np.float32, np.float64):
            values = values.astype(np.float64, casting="unsafe" if values.dtype == "O" else "safe")
    except (TypeError, ValueError) as error:
        message = "`rows` must be equally long lists of numbers; for text columns, pass a DataFrame"
        raise InputError(message) from error
    if values.ndim != 2 or not values.size:
        raise InputError(f"expected rows by columns, not an array of shape {values.shape}")
    return np.ma.filled(rows.astype(float), np.nan) if np.ma.isMA(rows) else values
