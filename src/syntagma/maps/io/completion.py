"""Merging imputed values into the rows, in the form in which they were given."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.results import ResultTable, format_cell
from syntagma.maps.algorithms.encoding import Encoding
from syntagma.maps.dataset import Data, index_columns


class CompletedTable(ResultTable):
    """Printed with a header and without rounding, so that it can replace the input table."""

    def format_lines(self) -> Iterator[str]:
        yield "\t".join(map(format_cell, self))
        yield from super().format_lines()

    def format_column(self, column: str) -> Iterable[str]:
        return (
            repr(value).removesuffix(".0") if isinstance(value, float) else format_cell(value)
            for value in self[column]
        )


def complete_table(data: Data, estimates: Float64Array, encoding: Encoding) -> CompletedTable:
    """Fill `data`, whose columns are those of `encoding`, and add its unused columns."""
    columns: dict[str, Any] = {
        name: _fill_column(data, column, estimates[:, column], encoding)
        for column, name in enumerate(data.column_names)
    }
    table = CompletedTable()
    for name, texts in (data.source_texts or dict.fromkeys(columns)).items():
        table[name] = columns[name].tolist() if texts is None else texts
    return table


def complete_frame(frame: Any, data: Data, estimates: Float64Array, encoding: Encoding) -> Any:
    """Return a copy of `frame`, from which `data` was converted, with its gaps filled."""
    import pandas as pd

    result = frame.copy()
    indices = index_columns(list(map(str, frame.columns)), data.column_names)
    for column, name in enumerate(data.column_names):
        index = indices.get(name) if data.names else column
        if index is None or not np.isnan(data.values[:, column]).any():
            continue
        filled = pd.Series(_fill_column(data, column, estimates[:, column], encoding), frame.index)
        is_category = isinstance(frame.dtypes.iloc[index], pd.CategoricalDtype)
        result.isetitem(index, filled.astype("category") if is_category else filled)
    return result


def _fill_column(data: Data, column: int, estimates: Float64Array, encoding: Encoding) -> Any:
    values = data.values[:, column]
    is_missing = np.isnan(values)
    if column not in encoding.categories:
        return np.where(is_missing, estimates, values)
    texts = np.array(encoding.categories[column], object)[estimates.astype(np.int64)]
    own_categories = np.array(data.categories[column], object)
    texts[~is_missing] = own_categories[values[~is_missing].astype(np.int64)]
    return texts
