"""Parsing the body of a delimited table into columns, with pandas."""

import io
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from syntagma.core.arrays import Int64Array
from syntagma.core.io.number_parser import MISSING_VALUE_MARKERS
from syntagma.core.io.tables.layout import TableLayout
from syntagma.core.io.tables.rows import WHITESPACE, NumberedRow, iter_rows

if TYPE_CHECKING:
    import pandas as pd

# For each column, pandas takes as long as the csv module does for a few hundred cells.
_MIN_WIDE_COLUMNS, _MAX_WIDE_ROWS = 1000, 200


def parse_cells(
    body: str, source_name: str, layout: TableLayout, line_offset: int
) -> tuple[pd.DataFrame, Int64Array]:
    """Return the cells and each row's line number. An extra column holds any excess cells."""
    import pandas as pd

    rows = iter_rows(body, layout.separator, source_name, line_offset)
    if len(layout.header) > _MIN_WIDE_COLUMNS and body.count("\n") < _MAX_WIDE_ROWS:
        return convert_rows(list(rows), len(layout.header))
    try:
        cells = _read_csv(body, layout)
    except pd.errors.ParserError:
        return convert_rows(list(rows), len(layout.header))
    if len(cells) == body.count("\n"):
        return cells, np.arange(len(cells)) + line_offset + 1
    line_numbers = np.array([line for line, _ in rows], np.int64)
    if len(line_numbers) == len(cells):
        return cells, line_numbers
    rows = iter_rows(body, layout.separator, source_name, line_offset)
    return convert_rows(list(rows), len(layout.header))


def convert_rows(rows: list[NumberedRow], width: int) -> tuple[pd.DataFrame, Int64Array]:
    """Pad or truncate rows of any length to the result of `parse_cells`."""
    import pandas as pd

    cells = np.full((len(rows), width + 1), "", object)
    for index, (_, row) in enumerate(rows):
        cells[index, : min(len(row), width)] = row[:width]
        cells[index, width] = "".join(row[width:])
    return pd.DataFrame(cells, dtype=object), np.array([line for line, _ in rows], np.int64)


def _read_csv(body: str, layout: TableLayout) -> Any:
    import pandas as pd

    # pandas takes the width from the first row, and would turn extra cells into an index.
    column_count = len(layout.header) + 1
    first_row = layout.separator.join("0" * column_count) + "\n"
    data = (first_row + body).encode(errors="backslashreplace")

    def read_csv(**type_options: Any) -> Any:
        options = {
            "sep": r"\s+" if layout.separator == WHITESPACE else layout.separator,
            "header": None,
            "skip_blank_lines": False,
            "skipinitialspace": True,
            **type_options,
        }
        return pd.read_csv(io.BytesIO(data), **options).iloc[1:]

    # The first column remains text, because it identifies the rows that are not records.
    if (numeric := set(layout.numeric_columns) - {0}) and layout.decimal != layout.separator:
        with suppress(ValueError):
            return read_csv(
                dtype={n: float if n in numeric else object for n in range(column_count)},
                na_values=dict.fromkeys(numeric, MISSING_VALUE_MARKERS),
                keep_default_na=False,
                decimal=layout.decimal,
            )
    return read_csv(dtype=object, na_filter=False)
