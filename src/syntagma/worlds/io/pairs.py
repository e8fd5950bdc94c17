"""Tables that pair sentences with situation vectors, and tables of vectors alone."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError, add_error_context, format_values, quote_value
from syntagma.core.io import files, json_values
from syntagma.core.io.files import FilePath
from syntagma.core.io.tables import (
    Table,
    is_binary_table,
    normalise_column_name,
    parse_table,
    read_table,
)
from syntagma.core.validation import check_not_a_path
from syntagma.maps.dataset import index_columns
from syntagma.worlds.io.cells import (
    ID_COLUMNS,
    MEANING_COLUMNS,
    SENTENCE_COLUMNS,
    has_column,
    parse_column,
)
from syntagma.worlds.sentences import Example, Words, tokenise_sentence

_LANGUAGE_COLUMNS = ("language", "lang")
_MAX_MAGNITUDE = 1e100
# A file continues an earlier file's language if that has this fraction of its bigrams.
_MIN_SHARED_BIGRAMS = 0.5


class Pairs(NamedTuple):
    """Sentences, with the name of each one's language and a row of `vectors`."""

    examples: list[Example]
    languages: list[str]
    vectors: Float64Array


def is_pair_table(table: Table) -> bool:
    return (
        has_column(table.header, SENTENCE_COLUMNS)
        and not has_column(table.header, MEANING_COLUMNS)
        and any(
            np.isfinite(parse_column(table, column, mark)[0]).any()
            for column in _find_dimensions(table)
            for mark in (".", ",")
        )
    )


def find_dimension_names(tables: Sequence[Table]) -> list[str]:
    """Return the names of the vectors' columns, which all `tables` must share."""
    headers = [[table.header[column] for column in _find_dimensions(table)] for table in tables]
    for table, header in zip(tables, headers, strict=True):
        if repeated := [name for name in header if header.count(name) > 1]:
            message = f"several columns are called {quote_value(repeated[0])}"
            raise InputError(message, file=table.source_name)
    # `extract_vectors` reports the columns that the other tables lack.
    return max(headers, key=len)


def extract_pairs(tables: Sequence[Table], columns: Sequence[str]) -> Pairs:
    """Concatenate `tables`. A table without a language column is in a language named after it."""
    examples, languages = list[Example](), list[str]()
    bigrams_by_language: dict[str, set[Words]] = {}
    for table, name in zip(tables, _name_tables(tables), strict=True):
        examples += (table_examples := extract_examples(table))
        bigrams = [bigram for example in table_examples for bigram in _list_bigrams(example)]
        if (own_languages := extract_languages(table)) is not None:
            languages += own_languages
            continue
        matches = (
            language
            for language, known in bigrams_by_language.items()
            if sum(bigram in known for bigram in bigrams) > _MIN_SHARED_BIGRAMS * len(bigrams)
        )
        language = next(matches, name)
        bigrams_by_language.setdefault(language, set()).update(bigrams)
        languages += [language] * len(table_examples)
    return Pairs(
        examples, languages, np.vstack([extract_vectors(table, columns) for table in tables])
    )


def extract_examples(table: Table) -> list[Example]:
    if (column := table.find_column("one alone", None, SENTENCE_COLUMNS)) is None:
        raise InputError("has no column 'sentence'", file=table.source_name)
    rows = zip(table.get_column_texts(column), table.line_numbers.tolist(), strict=True)
    return [Example(text, None, table.source_name, line) for text, line in rows]


def extract_languages(table: Table) -> list[str] | None:
    if (column := table.find_column("one alone", None, _LANGUAGE_COLUMNS)) is None:
        return None
    names, codes = table.factorise_column(column)
    return [names[code].casefold() for code in codes.tolist()]


def extract_vectors(table: Table, columns: Sequence[str]) -> Float64Array:
    """Return the values of `columns`, matched by name. Every cell must be a finite number."""
    indices = index_columns(table.header, columns)
    if missing := [name for name in columns if name not in indices]:
        message = f"columns of the world are missing: {format_values(missing)}"
        raise InputError(message, file=table.source_name)
    decimal, vectors = table.detect_decimal_mark(), []
    for name in columns:
        values, _ = parse_column(table, indices[name], decimal)
        if (is_invalid := ~(np.abs(values) <= _MAX_MAGNITUDE)).any():
            cell = quote_value(table.cells.iloc[int(is_invalid.argmax()), indices[name]])
            message = f"{cell} in the column {quote_value(name)} is not a finite number"
            raise table.create_error(
                is_invalid.argmax(), f"{message}; correct it or remove the column"
            )
        vectors.append(values)
    return np.column_stack(vectors)


def convert_to_table(rows: Any, source_name: str) -> Table:
    """Convert a DataFrame, a mapping of columns or a list of records."""
    import pandas as pd

    check_not_a_path(rows, "worlds")
    try:
        frame = rows if hasattr(rows, "columns") else pd.DataFrame(rows)
    except (TypeError, ValueError) as error:
        message = f"{source_name} must be a DataFrame, a mapping of columns or a list of records"
        raise InputError(message) from error
    return Table.from_frame(frame, source_name, keep_numbers=True)


def convert_to_vectors(
    situations: Any, columns: Sequence[str], encoding: str | None
) -> Float64Array:
    """Convert a path, named columns, or rows of numbers in the order of `columns`."""
    if isinstance(situations, str | os.PathLike):
        return extract_vectors(_read_situations(situations, columns, encoding), columns)
    is_record = isinstance(situations, Mapping) and all(map(np.isscalar, situations.values()))
    table = convert_to_table([situations] if is_record else situations, "the situations")
    if table.has_header:
        return extract_vectors(table, columns)
    if len(table.header) != len(columns):
        message = f"`situations` must have rows of {len(columns):,} numbers"
        raise InputError(f"{message}, not of {len(table.header):,}")
    return extract_vectors(table, table.header)


def _read_situations(path: FilePath, columns: Sequence[str], encoding: str | None) -> Table:
    """Read a table, or JSON records such as the output of `predict --json`."""
    known_names = list(map(normalise_column_name, columns))
    if is_binary_table(path):
        return read_table(path, known_names=known_names)
    text, name = files.read_text(path, encoding), files.get_source_name(path)
    if not text.lstrip().startswith(("{", "[")):
        return parse_table(text, name, known_names=known_names)
    lines, records = json_values.parse_records(text, name)
    beliefs = [record.get("beliefs", record) for record in records if isinstance(record, dict)]
    if not 0 < sum(isinstance(record, dict) for record in beliefs) == len(records):
        raise InputError("must hold one JSON object for each situation", file=name)
    cells = {
        column: [json_values.format_as_cell(record.get(column)) for record in beliefs]
        for column in beliefs[0]
    }
    return Table.from_columns(cells, lines, name)


def _find_dimensions(table: Table) -> list[int]:
    reserved = (*SENTENCE_COLUMNS, *_LANGUAGE_COLUMNS, *ID_COLUMNS)
    return [column for column, name in enumerate(table.header) if not has_column([name], reserved)]


def _name_tables(tables: Iterable[Table]) -> list[str]:
    """Return the files' names without suffixes or, if those repeat, their directories' names."""
    paths = [PurePath(table.source_name) for table in tables]
    names = [path.name.partition(".")[0] for path in paths]
    if len(set(names)) < len(names):
        names = [path.parent.name for path in paths]
    if len(set(names)) < len(names):
        names = [path.name for path in paths]
    return [name.casefold() for name in names]


def _list_bigrams(example: Example) -> list[Words]:
    with add_error_context(file=example.file, line=example.line):
        return list(pairwise(("", *tokenise_sentence(example.text), "")))
