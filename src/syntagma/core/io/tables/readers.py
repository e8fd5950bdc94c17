"""Reading a table from any source, whole or in chunks."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import TypedDict, Unpack

from syntagma.core.io import files
from syntagma.core.io.files import FilePath
from syntagma.core.io.number_parser import DecimalMark, parse_numbers
from syntagma.core.io.tables import binary
from syntagma.core.io.tables.layout import SEPARATORS, TableLayout
from syntagma.core.io.tables.rows import NumberedRow, iter_row_chunks
from syntagma.core.io.tables.table import Table
from syntagma.core.io.tables.totals import ColumnSum
from syntagma.core.parallel import map_blocks

# Maps the first chunk to the indices of the numeric columns and their decimal mark.
type SelectNumbers = Callable[[Table], tuple[Sequence[int], DecimalMark]]


class TableOptions(TypedDict, total=False):
    """The first three are parameters of `TableLayout.detect`; `comments` is its field."""

    known_names: Collection[str]
    separators: str
    header: bool | None
    comments: bool | None


def read_table(
    source: FilePath,
    encoding: str | None = None,
    *,
    keep_numbers: bool = False,
    **options: Unpack[TableOptions],
) -> Table:
    """Read delimited text, Parquet or a workbook. See `Table.from_frame` for `keep_numbers`."""
    name = files.get_source_name(source)
    match binary.detect_binary_format(source):
        case "parquet":
            frame = binary.read_parquet_frame(source)
            return Table.from_frame(frame, name, keep_numbers=keep_numbers)
        case "workbook":
            rows = binary.read_workbook_rows(source)
            layout = TableLayout.detect_in_rows(
                rows, options.get("known_names", ()), options.get("header", True)
            )
            return Table.from_rows(rows, name, replace(layout, comments=options.get("comments")))
    return parse_table(files.read_text(source, encoding), name, **options)


def parse_table(text: str, source_name: str, **options: Unpack[TableOptions]) -> Table:
    """Detect the layout of delimited text, and parse it."""
    return Table.parse(text, source_name, _detect_layout(text, options))


def read_binary_rows(source: FilePath) -> list[NumberedRow]:
    """Read Parquet or a workbook as `parse_rows` reads text: with its title and header."""
    if binary.detect_binary_format(source) == "workbook":
        rows = binary.read_workbook_rows(source)
        return [(line, list(map(str.strip, cells))) for line, cells in rows]
    table = read_table(source)
    columns = map(table.get_column_texts, range(len(table.header)))
    body = zip(table.line_numbers.tolist(), map(list, zip(*columns, strict=True)), strict=True)
    return [(0, list(table.header)), *body]


def iter_table_chunks(
    source: FilePath,
    encoding: str | None = None,
    *,
    select_numbers: SelectNumbers | None = None,
    **options: Unpack[TableOptions],
) -> Iterator[Table]:
    """Stream a table of any size. Parquet and workbooks are one chunk.

    `select_numbers` is called before the first chunk is yielded. The columns that it selects may
    be floats in any chunk.
    """
    if binary.is_binary_table(source):
        table = read_table(source, keep_numbers=select_numbers is not None, **options)
        if select_numbers:
            select_numbers(table)
        return iter([table])
    blocks = files.read_text_blocks(source, encoding)
    return parse_table_chunks(
        blocks, files.get_source_name(source), select_numbers=select_numbers, **options
    )


def parse_table_chunks(
    blocks: Iterable[str],
    source_name: str,
    *,
    select_numbers: SelectNumbers | None = None,
    **options: Unpack[TableOptions],
) -> Iterator[Table]:
    """Stream a table from blocks of delimited text. Later chunks are parsed on threads."""
    chunks = (
        (*chunk, following is None)
        for chunk, following in pairwise(chain(iter_row_chunks(blocks), [None]))
        if chunk is not None
    )
    text, _, is_last = next(chunks)
    layout = _detect_layout(text, options)
    table = Table.parse(text, source_name, layout, is_last=is_last)
    columns, decimal = select_numbers(table) if select_numbers else ((), layout.decimal)
    layout = replace(layout, numeric_columns=columns, decimal=decimal)
    yield table

    def parse_chunk(chunk: tuple[str, int, bool]) -> tuple[Table, bool]:
        text, line_offset, is_last = chunk
        return Table.parse(text, source_name, layout, line_offset, is_last=is_last), is_last

    # The first column is never parsed as floats, so its sum would be slow.
    sums = {column: ColumnSum() for column in columns if column}
    for next_table, is_last in map_blocks(parse_chunk, chunks):
        for column, column_sum in sums.items():
            values, _ = parse_numbers(table.get_column(column), decimal)
            sums[column] = column_sum.add_values(values)
        table = next_table
        if is_last and sums:
            table.check_no_totals(sums)
        if len(table.line_numbers):
            yield table


def _detect_layout(text: str, options: TableOptions) -> TableLayout:
    layout = TableLayout.detect(
        text,
        options.get("known_names", ()),
        options.get("separators", SEPARATORS),
        options.get("header", True),
    )
    return replace(layout, comments=options.get("comments"))
