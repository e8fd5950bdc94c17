"""Reading world files (TOML), tables of observations and files of sentences."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib import resources
from itertools import compress
from typing import Any, Literal, Protocol

import numpy as np

from syntagma.core.errors import InputError, add_error_context, emit_warning, quote_value
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.provenance import trace_reader
from syntagma.core.io.tables import (
    Table,
    TableLayout,
    is_binary_table,
    parse_table,
    read_table,
)
from syntagma.core.validation import check_choice, check_not_a_path, flatten_paths
from syntagma.worlds.definition import Definition, Observations
from syntagma.worlds.formula_parser import parse_event
from syntagma.worlds.io.cells import (
    ID_COLUMNS,
    MEANING_COLUMNS,
    SENTENCE_COLUMNS,
    has_column,
    parse_column,
)
from syntagma.worlds.io.pairs import convert_to_table, is_pair_table
from syntagma.worlds.sentences import Example

ExampleName = Literal["singers", "bilingual"]


class FrameLike(Protocol):
    """A DataFrame, declared structurally because pandas is slow to import."""

    @property
    def columns(self) -> Any: ...


type WorldLike = Definition | str | Mapping[str, object] | FrameLike
type SentencesLike = str | Iterable[str | Example | Iterable[str]] | Mapping[str, str] | FrameLike

_HEADER_NAMES = SENTENCE_COLUMNS + MEANING_COLUMNS
_NOTE_COLUMNS = ("note", "notes", "comment", "comments", "description", "name", "date")
_COUNT_COLUMNS = ("count", "frequency", "freq")
_INTEGER_PATTERN = re.compile(r"(\d{1,15}|[1-9]\d{0,2}([.,'\s]\d{3}){1,4})([.,]0{1,2})?")
_SECTION_PATTERN = re.compile(r"^\s*\[\s*(world|grammar|held_out)\b", re.MULTILINE)


@trace_reader
def read(*sources: FilePath, encoding: EncodingOption = None) -> Definition:
    """Read the definition of a world.

    Parameters
    ----------
    *sources : str or path-like
        In any order: at most one world file, at most one table of observations, and any number of
        tables of sentences. Or else any number of tables of sentence-vector pairs.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    Definition
        The input for `learn`.
    """
    definition = Definition()
    for path in flatten_paths(sources):
        contents, name = _read_source(path, encoding), files.get_source_name(path)
        if isinstance(contents, str) and contents.strip() and _is_world_file(path, contents):
            if definition.file:
                raise InputError("is a second world file", file=name)
            definition = replace(definition, document=_parse_toml(contents, name), file=name)
            continue
        table = parse_table(contents, name) if isinstance(contents, str) else contents
        if is_pair_table(table):
            definition = replace(definition, pair_tables=[*definition.pair_tables, table])
        elif has_column(table.header, SENTENCE_COLUMNS):
            examples = [*definition.examples, *_convert_sentence_table(table)]
            definition = replace(definition, examples=examples)
        elif definition.observations:
            message = "is a second table of observations, or lacks the header 'sentence', 'meaning'"
            raise InputError(message, file=name)
        else:
            definition = replace(definition, observations=_parse_observations(table))
    has_formulas = definition.file or definition.observations or definition.examples
    if definition.pair_tables and has_formulas:
        message = "has no column 'meaning'; sentence-vector pairs do not combine with other files"
        raise InputError(message, file=definition.pair_tables[0].source_name)
    return definition


def example(name: ExampleName) -> Definition:
    """Load a reconstruction of one of the two worlds of Letosa and Honkela (2010).

    Parameters
    ----------
    name : {"singers", "bilingual"}
        The world.

    Returns
    -------
    Definition
        The input for `learn`.
    """
    check_choice("example", name, ExampleName)
    text = (
        resources.files("syntagma.worlds").joinpath("examples", f"{name}.toml").read_text("utf-8")
    )
    return Definition(_parse_toml(text, name), name)


def read_sentences(*sources: FilePath, encoding: EncodingOption = None) -> list[Example]:
    """Read sentences, with their meanings if the files have them.

    Parameters
    ----------
    *sources : str or path-like
        Text files with one sentence per line, or tables with a column ``sentence`` and optionally
        ``meaning`` and ``count``.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    list of Example
        The input for `learn`, `World.predict` or `World.evaluate`.
    """
    examples: list[Example] = []
    for path in flatten_paths(sources):
        contents, name = _read_source(path, encoding), files.get_source_name(path)
        if isinstance(contents, Table):
            examples += _convert_sentence_table(contents)
        else:
            lines = _number_lines(contents).items()
            examples += (Example(line, None, name, number) for number, line in lines)
    return examples


def read_sentence_tables(*sources: FilePath, encoding: EncodingOption = None) -> list[Table]:
    """Read sentences, with their situation vectors if the files have them.

    Parameters
    ----------
    *sources : str or path-like
        Text files with one sentence per line, or tables with a column ``sentence``.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    list of Table
        The input for `PairWorld.predict` or `PairWorld.evaluate`.
    """
    tables = []
    for path in flatten_paths(sources):
        contents = _read_source(path, encoding)
        if isinstance(contents, str):
            lines = _number_lines(contents)
            columns = {"sentence": list(lines.values())}
            contents = Table.from_columns(columns, list(lines), files.get_source_name(path))
        tables.append(contents)
    return tables


def convert_to_definition(world: Any) -> Definition:
    """Convert a world file's text or parsed tables, or columns of observations or pairs."""
    check_not_a_path(world, "worlds")
    if isinstance(world, Definition):
        return world
    if isinstance(world, str):
        return Definition(_parse_toml(world, None))
    if isinstance(world, Mapping) and any(isinstance(v, Mapping) for v in world.values()):
        return Definition(world)
    first_record = world[0] if isinstance(world, list) and world else world
    names = getattr(world, "columns", first_record if isinstance(first_record, Mapping) else ())
    if has_column(map(str, names), SENTENCE_COLUMNS) and is_pair_table(
        pair_table := convert_to_table(world, "pairs")
    ):
        return Definition(pair_tables=[pair_table])
    try:
        columns = {str(name): list(map(str, column)) for name, column in world.items()}
        (count,) = set(map(len, columns.values()))
    except (AttributeError, TypeError, ValueError) as error:
        message = "`world` must be a `worlds.read` result, TOML text or tables, or a DataFrame"
        raise InputError(message) from error
    table = Table.from_columns(columns, range(1, count + 1), "the observations")
    return Definition(observations=_parse_observations(table))


def convert_to_examples(sentences: Any, *, paired: bool = True) -> list[Example]:
    """Convert a DataFrame, strings or lists. A list is (text, meaning) if `paired`, else words."""
    check_not_a_path(sentences, "worlds")
    if hasattr(sentences, "columns"):
        return _convert_sentence_table(Table.from_frame(sentences))
    entries: Iterable[Any] = [sentences] if isinstance(sentences, str) else sentences
    entries = sentences.items() if paired and isinstance(sentences, Mapping) else entries
    return [_convert_to_example(entry, paired) for entry in entries]


def _convert_to_example(entry: Any, paired: bool) -> Example:
    if isinstance(entry, str | Example):
        return Example(entry) if isinstance(entry, str) else entry
    parts = list(map(str, entry)) if isinstance(entry, Iterable) else []
    if paired and len(parts) != 2:
        raise InputError(f"expected a sentence and its meaning, not {quote_value(entry)}")
    return Example(parts[0], parts[1]) if paired else Example(" ".join(parts))


def _number_lines(text: str) -> dict[int, str]:
    lines = enumerate(map(str.strip, text.split("\n")), 1)
    return {number: line for number, line in lines if line}


def _parse_toml(text: str, name: str | None) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not valid TOML: {error}", file=name) from error


def _read_source(path: FilePath, encoding: str | None) -> Table | str:
    """Read a Parquet file, a workbook or a table of sentences; return any other file's text."""
    if is_binary_table(path):
        return read_table(path, known_names=_HEADER_NAMES)
    text = files.read_text(path, encoding)
    if _is_world_file(path, text):
        return text
    layout = TableLayout.detect(text, _HEADER_NAMES)
    if has_column(layout.header, SENTENCE_COLUMNS):
        return Table.parse(text, files.get_source_name(path), layout)
    return text


def _is_world_file(path: FilePath, text: str) -> bool:
    return files.get_suffix(path) == ".toml" or bool(_SECTION_PATTERN.search(text))


def _convert_sentence_table(table: Table) -> list[Example]:
    name = table.source_name
    if not has_column(table.header, SENTENCE_COLUMNS):
        raise InputError("has no column 'sentence'", file=name)
    sentence_column, meaning_column = (
        table.find_column("one alone", None, names) for names in (SENTENCE_COLUMNS, MEANING_COLUMNS)
    )
    texts = table.get_column_texts(sentence_column or 0)
    meanings = (
        [None] * len(texts) if meaning_column is None else table.get_column_texts(meaning_column)
    )
    rows = zip(texts, meanings, table.line_numbers.tolist(), _parse_frequencies(table), strict=True)
    return [
        Example(text, formula or None, name, line, frequency)
        for text, formula, line, frequency in rows
        if frequency
    ]


def _parse_frequencies(table: Table) -> list[int]:
    """Return each row's frequency."""
    if (column := table.find_column("one alone", None, _COUNT_COLUMNS)) is None:
        return [1] * len(table.line_numbers)
    texts = table.get_column_texts(column)
    for row, text in enumerate(texts):
        if not _INTEGER_PATTERN.fullmatch(text):
            raise table.create_error(row, f"{quote_value(text)} is not a count")
    counts = [int(re.sub(r"[.,]0{1,2}$|\D", "", text)) for text in texts]
    if not any(counts):
        raise InputError("every count is 0", file=table.source_name)
    return counts


def _is_free_text(name: str, texts: list[str]) -> bool:
    """Tell names and notes from an event in unknown words, which would have few distinct values."""
    distinct_count = len(set(map(str.casefold, texts)))
    return has_column([name], _NOTE_COLUMNS) or distinct_count > max(2, len(texts) / 2)


def _parse_observations(table: Table) -> Observations:
    events, columns = [], []
    for column, name in enumerate(table.header):
        cells = table.get_column_texts(column)
        if has_column([name], ID_COLUMNS + _COUNT_COLUMNS) or not any(cells):
            continue
        values, is_text = parse_column(table, column, "," if "," in "".join(cells) else ".")
        if np.isnan(values).all() and _is_free_text(name, [*compress(cells, is_text)]):
            if not has_column([name], _NOTE_COLUMNS):
                emit_warning(f"skipped the text column {quote_value(name)}", file=table.source_name)
            continue
        if (is_invalid := (values != 0) & (values != 1)).any():
            message = (
                f"{quote_value(cells[is_invalid.argmax()])} in the "
                f"column {quote_value(name)} is not 0 or 1"
            )
            raise table.create_error(
                is_invalid.argmax(), f"{message}, as an observation of an event is"
            )
        with add_error_context(f"in the column {quote_value(name)}", file=table.source_name):
            if (event := parse_event(name)) in events:
                raise InputError("another column has the same name")
        events.append(event)
        columns.append(values.astype(bool))
    if not events:
        message = "has no columns of 0 and 1, nor the header 'sentence', 'meaning'"
        raise InputError(message, file=table.source_name)
    frequencies = np.array(_parse_frequencies(table), float)
    return Observations(
        events, np.column_stack(columns)[frequencies > 0], frequencies[frequencies > 0]
    )
