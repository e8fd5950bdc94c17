"""Parquet files and workbooks (xlsx, xls, ods), through the libraries of the extra `tables`."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from syntagma.core.errors import InputError, format_values, warn_skipped
from syntagma.core.extras import import_extra
from syntagma.core.io import files
from syntagma.core.io.files import FilePath
from syntagma.core.io.tables.rows import NumberedRow
from syntagma.core.io.tables.table import check_table_size
from syntagma.core.memory import check_memory

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET_SUFFIXES = (".parquet", ".pq")
_HEAD_BYTES = 4096
_PARQUET_SIGNATURE = b"PAR1\x15"
_CONTAINER_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_WORKBOOK_MEMBER_PATTERN = re.compile(rb"xl/(_rels|work|theme|styles)|opendocument\.spreadsheet")


def is_binary_table(source: FilePath) -> bool:
    """Return whether `source` is Parquet or a workbook. No input is consumed."""
    return detect_binary_format(source) is not None


def detect_binary_format(source: FilePath) -> Literal["parquet", "workbook"] | None:
    head, suffix = _peek_bytes(source), files.get_suffix(source)
    if head.startswith(_PARQUET_SIGNATURE) or suffix in _PARQUET_SUFFIXES:
        return "parquet"
    if head.startswith(_CONTAINER_SIGNATURES):
        is_workbook = suffix in _WORKBOOK_SUFFIXES or bool(_WORKBOOK_MEMBER_PATTERN.search(head))
    else:
        # Many programs save tab-separated text as .xls.
        is_workbook = suffix in _WORKBOOK_SUFFIXES and suffix != ".xls"
    return "workbook" if is_workbook else None


def read_parquet_frame(source: FilePath) -> Any:
    """Read a Parquet file as a DataFrame."""
    name = files.get_source_name(source)
    parquet = import_extra("pyarrow.parquet", "tables", "reading Parquet")
    data = files.read_bytes(source)
    with _report_library_errors("Parquet", name):
        file = parquet.ParquetFile(io.BytesIO(data))
        metadata = file.metadata
        check_table_size(metadata.num_rows, metadata.num_columns, name)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_memory(sum(group.total_byte_size for group in groups), f"{name}: the table")
        frame = file.read().to_pandas(integer_object_nulls=True)
    # An index of names becomes a column, as in the CSV file that pandas would write.
    has_row_names = frame.index.names == [None] and frame.index.dtype.kind not in "iu"
    return frame.rename_axis("") if has_row_names else frame


def read_workbook_rows(source: FilePath) -> list[NumberedRow]:
    """Read the non-empty rows of a workbook's one table."""
    name = files.get_source_name(source)
    calamine = import_extra("python_calamine", "tables", "reading a workbook")
    data = files.read_bytes(source)
    with _report_library_errors("a workbook", name):
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [
            workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
            for metadata in workbook.sheets_metadata
            if metadata.visible == calamine.SheetVisibleEnum.Visible
            and metadata.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        sheet = _select_sheet([sheet for sheet in sheets if sheet.height], name)
        check_table_size(sheet.height, sheet.width, name)
        values = sheet.to_python(preserve_errors=True)
    rows = (
        [cell.value if isinstance(cell, calamine.CellError) else _format_cell(cell) for cell in row]
        for row in values
    )
    return [row for row in enumerate(rows, sheet.start[0] + 1) if "".join(row[1]).strip()]


def _select_sheet(sheets: list[Any], source_name: str) -> Any:
    """Select the only sheet with a table. A sheet with one row or column is a note."""
    if not sheets:
        raise InputError("is empty", file=source_name)
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets
    if len(tables) > 1:
        message = f"has several sheets with data: {format_values(sheet.name for sheet in tables)}"
        raise InputError(f"{message}; hide all but one, or save it alone", file=source_name)
    warn_skipped(len(sheets) - 1, "sheet", "with one row or column", file=source_name)
    return tables[0]


def _format_cell(value: object) -> str:
    """A workbook stores integers as floats, and shows 15 significant digits."""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _peek_bytes(source: FilePath) -> bytes:
    with suppress(OSError, ValueError):
        if source == files.STANDARD_STREAM:
            peek = getattr(sys.stdin.buffer, "peek", None)
            return bytes(peek(_HEAD_BYTES)) if peek else b""
        # Reading from a pipe would consume its contents.
        if Path(source).is_file():
            with Path(source).open("rb") as stream:
                return stream.read(_HEAD_BYTES)
    return b""


@contextmanager
def _report_library_errors(format_name: str, source_name: str) -> Iterator[None]:
    try:
        yield
    except InputError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # A Rust panic derives from `BaseException`.
        cause = str(error).partition("\n")[0]
        raise InputError(f"cannot be read as {format_name} ({cause})", file=source_name) from error
