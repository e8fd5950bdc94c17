"""The table that every reader receives, whatever its source."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from syntagma.core.arrays import Int64Array
from syntagma.core.errors import InputError, format_values, quote_value
from syntagma.core.io.number_parser import DecimalMark, detect_decimal_mark
from syntagma.core.io.tables import frames
from syntagma.core.io.tables.cells import convert_rows, parse_cells
from syntagma.core.io.tables.column_names import normalise_column_name
from syntagma.core.io.tables.layout import TableLayout
from syntagma.core.io.tables.non_records import RecordFilter
from syntagma.core.io.tables.rows import NumberedRow, escape_unbalanced_quotes
from syntagma.core.io.tables.totals import ColumnSum, find_totals_row
from syntagma.core.memory import check_memory
from syntagma.core.symbols import Categorical

if TYPE_CHECKING:
    import pandas as pd

FRAME_NAME = "the DataFrame"


def check_table_size(row_count: int, column_count: int, source_name: str) -> None:
    """Check the memory limit. Short rows are padded, so a small file can expand greatly."""
    check_memory(
        16 * row_count * column_count,
        f"{source_name}: a table of {row_count:,} rows and {column_count:,} columns",
    )


@dataclass(frozen=True, eq=False)
class Table:
    """Cells are strings, or floats in numeric columns. `line_numbers` locates each row.

    `list_columns` has the values of a DataFrame's columns of lists, by column index.
    """

    source_name: str
    header: Sequence[str]
    cells: pd.DataFrame
    line_numbers: Int64Array
    has_header: bool = True
    separator: str = ","
    list_columns: Mapping[int, list[list[Any]]] = field(default_factory=dict)

    @classmethod
    def from_columns(
        cls, columns: Mapping[str, Sequence[str]], lines: Sequence[int], source_name: str
    ) -> Table:
        import pandas as pd

        cells = pd.DataFrame(dict(enumerate(columns.values())), dtype=object)
        return cls(source_name, list(columns), cells, np.array(lines, np.int64))

    @classmethod
    def from_frame(
        cls, frame: Any, source_name: str = FRAME_NAME, *, keep_numbers: bool = False
    ) -> Table:
        """Convert a DataFrame, all of whose rows are records. A named index becomes columns.

        With `keep_numbers`, numeric columns are floats; otherwise all cells are strings.
        """
        import pandas as pd

        if not isinstance(frame, pd.DataFrame):
            frame = pd.DataFrame({name: list(frame[name]) for name in frame.columns})
        if frame.empty:
            raise InputError("has no rows", file=source_name)
        if all(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index()
        cells, list_columns = {}, {}
        for index, (_, column) in enumerate(frame.items()):
            values = frames.convert_column(column, keep_numbers)
            cells[index] = pd.Series(values, dtype=values.dtype, copy=False)
            if (lists := frames.extract_lists(column)) is not None:
                list_columns[index] = lists
        return cls(
            source_name,
            list(map(str, frame.columns)),
            pd.DataFrame(cells, copy=False),
            np.arange(len(frame)) + 1,
            has_header=not isinstance(frame.columns, pd.RangeIndex),
            list_columns=list_columns,
        )

    @classmethod
    def from_rows(cls, rows: list[NumberedRow], source_name: str, layout: TableLayout) -> Table:
        """Convert the rows of a workbook, as `parse` converts text."""
        if not layout.header:
            raise InputError("is empty", file=source_name)
        body = [row for row in rows if row[0] > layout.lines_before_body]
        cells, line_numbers = convert_rows(body, len(layout.header))
        return cls._from_cells(RecordFilter(cells, line_numbers, layout, source_name))

    @classmethod
    def parse(
        cls,
        text: str,
        source_name: str,
        layout: TableLayout,
        lines_before: int = 0,
        *,
        is_last: bool = True,
    ) -> Table:
        """Parse `text`, skipping the rows that are not records. A totals row is an error.

        If `lines_before` is positive, `text` is a later chunk of the file and has no header.
        """
        if not layout.header:
            raise InputError("is empty", file=source_name)
        line_offset = 0 if lines_before else layout.lines_before_body
        body = (text.rstrip("\n") + "\n").split("\n", line_offset)[-1]
        line_offset, body = line_offset + lines_before, escape_unbalanced_quotes(body, layout)
        check_table_size(body.count("\n"), len(layout.header), source_name)
        cells, line_numbers = parse_cells(body, source_name, layout, line_offset)
        rows = RecordFilter(cells, line_numbers, layout, source_name, body, line_offset)
        return cls._from_cells(rows, is_first=not lines_before, is_last=is_last)

    @classmethod
    def _from_cells(
        cls, rows: RecordFilter, *, is_first: bool = True, is_last: bool = True
    ) -> Table:
        layout, width = rows.layout, len(rows.layout.header)
        cells, line_numbers = rows.cells, rows.line_numbers
        if not (is_record := rows.find_records(has_footer=is_last)).all():
            cells, line_numbers = cells[is_record], line_numbers[is_record]
        if is_first and not len(cells):
            raise InputError("has a header and no rows", file=rows.source_name)
        table = cls(
            rows.source_name,
            layout.header,
            cells.iloc[:, :width],
            line_numbers,
            layout.has_header,
            layout.separator,
        )
        if (is_overlong := cells[width].to_numpy() != "").any():
            first_row = "header" if layout.has_header else "first row"
            message = f"has more cells than the {first_row}'s {width}"
            raise table.create_error(is_overlong.argmax(), message)
        if is_first and is_last:
            table.check_no_totals()
        return table

    def check_no_totals(self, preceding_sums: Mapping[int, ColumnSum] | None = None) -> None:
        """Reject a totals row. It could be a real record, so it is never dropped silently."""
        if (row := find_totals_row(self.cells, self.separator, preceding_sums)) is not None:
            message = "this looks like a row of totals or means of the other rows"
            raise self.create_error(row, f"{message}; remove it, or move it if it is a record")

    def detect_decimal_mark(self) -> DecimalMark:
        """Return the decimal mark of the cells that are text. An ambiguous one is an error."""
        texts = self.cells.loc[:, self.cells.dtypes == "object"].to_numpy().flat
        decimal, ambiguous_text = detect_decimal_mark(texts, self.separator)
        if ambiguous_text:
            message = (
                f"the mark in {quote_value(ambiguous_text)} may be decimal or separate thousands; "
                "pass `decimal='.'` or `decimal=','`"
            )
            raise InputError(message, file=self.source_name)
        return decimal

    def find_column(
        self, option: str, selected: str | None, default_names: Iterable[str] = ()
    ) -> int | None:
        """Return the index of the column `selected`, or else of the first of `default_names`."""
        if selected is not None and self.header.count(selected) == 1:
            return self.header.index(selected)
        names = list(map(normalise_column_name, self.header))
        for candidate in default_names if selected is None else [normalise_column_name(selected)]:
            if names.count(candidate) > 1:
                message = (
                    f"several columns are called {quote_value(self.header[names.index(candidate)])}"
                )
                raise InputError(f"{message}; rename one, or use {option}", file=self.source_name)
            if candidate in names:
                return names.index(candidate)
        if selected is not None:
            message = f"there is no column {quote_value(selected)} for {option}"
            raise InputError(
                f"{message}; it has {format_values(self.header, 20)}", file=self.source_name
            )
        return None

    def factorise_column(self, column: int) -> tuple[list[str], Int64Array]:
        """Return a column's distinct values in order of first occurrence, and each row's code.

        Whitespace is normalised, and an empty cell is an error.
        """
        import pandas as pd

        raw_codes, raw_values = pd.factorize(self.get_column(column))
        code_map, values = pd.factorize(
            np.array([" ".join(text.split()) for text in raw_values], object)
        )
        if (is_empty := (values == "")[code_map][raw_codes]).any():
            raise self.create_error(
                is_empty.argmax(), f"the column {quote_value(self.header[column])} is empty"
            )
        return values.tolist(), code_map[raw_codes]

    def get_column(self, column: int) -> np.ndarray:
        """Return a column's cells, which must not be modified."""
        return self._columns[column]

    @cached_property
    def _columns(self) -> Sequence[np.ndarray]:
        """Selecting a DataFrame's column is slow, which a table of thousands would show."""
        if self.cells.shape[1] > len(self.cells) and set(self.cells.dtypes) == {np.dtype(object)}:
            return list(self.cells.to_numpy().T)
        return [column.to_numpy() for _, column in self.cells.items()]

    def encode_column(self, column: int) -> Categorical:
        values, codes = self.factorise_column(column)
        return Categorical.from_codes(values, codes.astype(np.int32))

    def get_column_texts(self, column: int) -> list[str]:
        return [text.strip() for text in self.get_column(column).tolist()]

    def create_error(self, row: int | np.integer[Any], message: str) -> InputError:
        return InputError(message, file=self.source_name, line=int(self.line_numbers[row]))
