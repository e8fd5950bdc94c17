"""Reading tables in chunks, so that only numbers and category codes stay in memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Annotated, NamedTuple, Unpack
from zipfile import is_zipfile

import numpy as np

from syntagma.core.errors import InputError, format_values
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.number_parser import (
    DecimalMark,
)
from syntagma.core.io.provenance import trace_reader
from syntagma.core.io.tables import (
    SEPARATORS,
    WHITESPACE,
    Table,
    is_binary_table,
    iter_table_chunks,
    normalise_column_name,
)
from syntagma.core.progress import Progress
from syntagma.core.validation import check_choice, check_keywords, flatten_paths
from syntagma.maps.dataset import Data, map_codes
from syntagma.maps.io.columns import Columns, Roles, extract_texts, name_numeric_columns
from syntagma.maps.io.converters import convert_table, convert_to_data
from syntagma.model import load


class Schema(NamedTuple):
    """What a map, or an earlier file, determines about the columns of a table."""

    # Maps a header and its file name to the roles that apply unless the user overrides them.
    get_default_roles: Callable[[Sequence[str], str], Roles] = lambda header, file: {}
    categorical: Sequence[str] | None = None
    keep_source_texts: bool = False


class ReadOptions(Roles, total=False):
    decimal: Annotated[DecimalMark | None, "The decimal mark.  [default: from the numbers]"]
    header: Annotated[bool | None, "The first row names the columns.  [default: if it looks so]"]
    encoding: EncodingOption


@trace_reader
def read(*sources: FilePath, **options: Unpack[ReadOptions]) -> Data:
    """Read tables with the same columns, or the model file of a word space.

    Parameters
    ----------
    *sources : str or path-like
        Delimited text, Parquet files or workbooks, concatenated by column name.
    label : str, optional
        The column of class labels. By default it is inferred from names and contents.
    id : str, optional
        The column of row ids, by default inferred likewise.
    ignore : sequence of str, optional
        Columns to exclude.
    use : sequence of str, optional
        The only columns to use as features.
    categorical : sequence of str, optional
        Columns to use as categorical features, even if they hold numbers.
    decimal : {".", ","}, optional
        The decimal mark. By default it is inferred from the numbers.
    header : bool, optional
        Whether the first row names the columns. By default it is inferred.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    Data
        The features, labels and ids.
    """
    return read_columns(flatten_paths(sources), options, Schema())


def read_columns(paths: list[FilePath], options: ReadOptions, schema: Schema) -> Data:
    check_keywords(options, ReadOptions)
    if decimal := options.get("decimal"):
        check_choice("decimal", decimal, DecimalMark)
    if len(paths) == 1 and is_zipfile(paths[0]) and not is_binary_table(paths[0]):
        return _read_word_space(paths[0])
    chunks = _read_chunks(paths[0], options, schema)
    first = next(chunks)
    names = first.column_names
    schema = schema._replace(categorical=[names[column] for column in first.categories])
    later_chunks = (chunk for path in paths[1:] for chunk in _read_chunks(path, options, schema))
    # A bytearray grows in place, where joining arrays would take twice the memory.
    values, labels, ids = bytearray(), list[str](), list[str]()
    category_codes = {column: dict[str, int]() for column in first.categories}
    source_texts = {
        name: None if texts is None else list[str]() for name, texts in first.source_texts.items()
    }
    with Progress("Reading") as progress:
        for chunk in chain([first], chunks, later_chunks):
            _check_same_columns(first, chunk)
            aligned, blanks = (
                chunk.align_columns(names, bool(first.names)),
                [""] * len(chunk.values),
            )
            for column, codes in category_codes.items():
                new_codes = [
                    codes.setdefault(text, len(codes)) for text in aligned.categories[column]
                ]
                aligned.values[:, column] = map_codes(aligned.values[:, column], new_codes)
            values += aligned.values.tobytes()
            labels += chunk.labels or blanks
            ids += chunk.ids or blanks
            for name, texts in source_texts.items():
                if texts is not None:
                    texts += chunk.source_texts.get(name) or blanks
            progress.advance(detail=f"{len(ids):,} rows")
    return replace(
        first,
        values=np.frombuffer(values).reshape(-1, len(names)),
        labels=first.labels and labels,
        ids=first.ids and ids,
        categories={column: list(codes) for column, codes in category_codes.items()},
        source_texts=source_texts,
    )


def _check_same_columns(first: Data, chunk: Data) -> None:
    names, other_names = (
        sorted(map(normalise_column_name, data.column_names)) for data in (first, chunk)
    )
    must_match = (first.names and chunk.names) or first.categories or chunk.categories
    if must_match and (names != other_names or len(first.categories) != len(chunk.categories)):
        message = f"the tables' feature columns differ: {format_values(chunk.column_names)}"
        raise InputError(
            f"{message}, against {format_values(first.column_names)}; select with `use`"
        )


def _read_word_space(path: FilePath) -> Data:
    if (model := load(path)).stored_kind != "words":
        message = f"is neither a table nor a word space: {model.summary()}"
        raise InputError(message, file=files.get_source_name(path))
    return convert_to_data(model, {})


def _read_chunks(path: FilePath, options: ReadOptions, schema: Schema) -> Iterator[Data]:
    conversions: list[tuple[Sequence[str], Columns, DecimalMark]] = []

    def select_numbers(table: Table) -> tuple[Sequence[int], DecimalMark]:
        decimal = options.get("decimal") or table.detect_decimal_mark()
        table = name_numeric_columns(table, decimal)
        defaults = (
            schema.get_default_roles(table.header, table.source_name) if table.has_header else {}
        )
        roles: ReadOptions = {**defaults, **options}
        columns = Columns.infer(table, decimal, roles, schema.categorical)
        conversions.append((table.header, columns, decimal))
        return columns.numeric, decimal

    for table in iter_table_chunks(
        path,
        options.get("encoding"),
        select_numbers=select_numbers,
        separators=SEPARATORS + WHITESPACE,
        header=options.get("header"),
    ):
        ((header, columns, decimal),) = conversions
        data = convert_table(replace(table, header=header), columns, decimal)
        if not table.has_header and not data.categories:
            data = replace(data, names=None)
        if schema.keep_source_texts:
            data = replace(data, source_texts=_extract_source_texts(table, columns, data))
        yield data


def _extract_source_texts(
    table: Table, columns: Columns, data: Data
) -> dict[str, list[str] | None]:
    feature_names = dict(zip(columns.features, data.column_names, strict=True))
    source_texts: dict[str, list[str] | None] = {}
    for column, name in enumerate(table.header):
        if column in feature_names:
            source_texts[feature_names[column]] = None
        else:
            is_repeated = name in source_texts or name in feature_names.values()
            unique_name = f"{name} ({column + 1})" if is_repeated else name
            source_texts[unique_name] = extract_texts(table, column)
    return source_texts
