"""Tables from delimited text, Parquet, workbooks and DataFrames."""

from syntagma.core.io.tables.binary import is_binary_table
from syntagma.core.io.tables.column_names import LABEL_COLUMN_NAMES, normalise_column_name
from syntagma.core.io.tables.layout import SEPARATORS, TableLayout
from syntagma.core.io.tables.readers import (
    iter_table_chunks,
    parse_table,
    parse_table_chunks,
    read_binary_rows,
    read_table,
)
from syntagma.core.io.tables.rows import WHITESPACE, NumberedRow, iter_row_chunks, parse_rows
from syntagma.core.io.tables.table import Table, check_table_size
from syntagma.core.io.tables.writing import escape_formula, format_csv

__all__ = [
    "LABEL_COLUMN_NAMES",
    "SEPARATORS",
    "WHITESPACE",
    "NumberedRow",
    "Table",
    "TableLayout",
    "check_table_size",
    "escape_formula",
    "format_csv",
    "is_binary_table",
    "iter_row_chunks",
    "iter_table_chunks",
    "normalise_column_name",
    "parse_rows",
    "parse_table",
    "parse_table_chunks",
    "read_binary_rows",
    "read_table",
]
