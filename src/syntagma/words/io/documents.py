"""Readers of documents and queries, as texts by id."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from syntagma.core.errors import InputError, quote_value
from syntagma.core.io import files, html_text, json_values, tables, tagged_text
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.tables import NumberedRow, normalise_column_name
from syntagma.core.symbols import normalise_symbol
from syntagma.core.validation import check_not_a_frame
from syntagma.words.io.corpus import open_text_files
from syntagma.words.io.delimited import ID_COLUMN_PATTERN, Rows, parse_text_fields

type Texts = Mapping[Any, str] | Iterable[tuple[Any, str]] | Iterable[str]

_TEXT_NAMES = (
    *("title", "abstract", "summary", "description", "text", "contents", "content", "body"),
    *("query", "question"),
)
_COLUMN_NAME_PATTERN = re.compile(r"([^\W\d]+([ -][^\W\d]+)?)?")


class Entry(NamedTuple):
    file: str
    # None for a document that is a whole file.
    line_number: int | None
    id: str | None
    text: str
    # Whether `id` is only its position in a JSON array.
    is_numbered: bool = False


def read_queries(source: FilePath, *, encoding: EncodingOption = None) -> dict[str, str]:
    """Read queries, as TREC topics or in any format that `read_documents` accepts.

    Parameters
    ----------
    source : path-like
        The file or directory.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    dict of str to str
        The text of each query, by id. A query without an id is its own id.
    """
    queries: dict[str, str] = {}
    for file, line, id_, text, _ in read_entries(source, encoding, are_queries=True):
        if id_ or normalise_symbol(text) not in queries:
            add_text(queries, id_ or text, text, file=file, line=line)
    if not queries:
        raise InputError("has no queries", file=files.get_source_name(source))
    return queries


def convert_texts(texts: Texts, get_first_number: Callable[[], int] = int) -> dict[str, str]:
    """Key a mapping, (id, text) pairs or bare texts by id; bare texts are numbered."""
    if isinstance(texts, str | os.PathLike):
        raise InputError("give texts by id, or words.read_documents(path) for a file or directory")
    check_not_a_frame(texts)
    result: dict[str, str] = {}
    get_first_number = cache(get_first_number)
    for position, item in enumerate(texts.items() if hasattr(texts, "items") else texts):
        pair = (get_first_number() + position, item) if isinstance(item, str) else item
        if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[1], str)):
            raise InputError(f"expected a text, or an id and a text, not {quote_value(repr(item))}")
        add_text(result, pair[0], pair[1])
    return result


def add_text(
    texts: dict[str, str],
    id_: object,
    text: str,
    *,
    file: str | None = None,
    line: int | None = None,
) -> None:
    if (name := normalise_symbol(id_)) in texts:
        raise InputError(f"the id {quote_value(name)} is repeated", file=file, line=line)
    texts[name] = text


def read_entries(
    source: FilePath,
    encoding: str | None,
    *,
    are_queries: bool = False,
    accept: Callable[[Path], bool] = bool,
    is_whole: bool = False,
) -> Iterator[Entry]:
    """Yield the records of a file or, if `is_whole` or in a directory, each file as one."""
    if tables.is_binary_table(source):
        name = files.get_source_name(source)
        rows = parse_text_fields(tables.read_binary_rows(source), name, _is_header)
        yield from _convert_rows(rows, name, are_queries)
        return
    for path, blocks in open_text_files(source, encoding, accept):
        text, name = "".join(blocks), files.get_source_name(path)
        if (records := tagged_text.parse_collection(text, name)) is not None:
            yield from (Entry(name, *record) for record in records)
        elif (is_html := html_text.is_html(text, name)) or is_whole or path is not source:
            id_ = Path(name).name if path is source else Path(path).relative_to(source).as_posix()
            yield Entry(name, None, id_, html_text.extract_text(text) if is_html else text)
        elif "json" in files.get_suffix(name) or re.match(r'\s*(\[\s*)?\{\s*"', text):
            yield from _parse_json(text, name, are_queries)
        else:
            yield from _convert_rows(parse_text_fields(text, name, _is_header), name, are_queries)


def _convert_rows(rows: Rows, name: str, are_queries: bool) -> Iterator[Entry]:
    header, records = _detect_unknown_header(rows, name)
    id_column = _find_id_column(header, records, name)
    if id_column is None:
        for line, fields in records:
            yield Entry(name, line, None, " ".join(filter(None, fields)))
        return
    heading = header[id_column] if header else ""
    has_text_ids = bool(heading) and not heading.endswith(("id", "docno"))
    # The row numbers that pandas or R saved have no heading, and are no part of the text.
    first = int(id_column > 0 and not header[0])
    for line, fields in records:
        id_ = fields.pop(id_column)
        # Editors trim the tab from a line with an id and no text.
        if not id_ or (not fields and " " in id_):
            message = "has no id and tab before its text, as other lines have"
            raise InputError(message, file=name, line=line)
        is_searchable = not are_queries and _is_text_id(id_, has_text_ids)
        parts = [id_] * is_searchable + fields[first:]
        yield Entry(name, line, id_, " ".join(filter(None, parts)))


def _is_header(names: list[str]) -> bool:
    """Detect a header by its column names; a row such as `q1<TAB>summary` is data."""
    is_named = any(name in _TEXT_NAMES or ID_COLUMN_PATTERN.fullmatch(name) for name in names)
    return is_named and not any(map(str.isdigit, names[0]))


def _detect_unknown_header(rows: Rows, name: str) -> Rows:
    """Detect names in any language: short, without digits, and above numbers or sentences."""
    if rows.header or len(rows.records) < 2:
        return rows
    (_, first_row), *body = rows.records
    if len(first_row) < 2 or not all(map(_COLUMN_NAME_PATTERN.fullmatch, first_row)):
        return rows
    has_numbered_ids = all(re.search(r"\d", fields[0]) for _, fields in body)
    sentence_count = sum(any(field.count(" ") > 1 for field in fields) for _, fields in body)
    # A header is the convention in a spreadsheet, but not in `id<TAB>text` lines.
    is_spreadsheet = files.get_suffix(name) in (".csv", ".xlsx", ".xls", ".ods")
    if has_numbered_ids or (is_spreadsheet and 2 * sentence_count > len(body)):
        return Rows(list(map(normalise_column_name, first_row)), body)
    return rows


def _find_id_column(header: list[str], records: list[NumberedRow], name: str) -> int | None:
    """Return the column headed as the id, or else the first if it can hold ids."""
    for column, heading in enumerate(header):
        if ID_COLUMN_PATTERN.fullmatch(heading):
            return column
    if not any(any(fields[1:]) for _, fields in records):
        return None
    if not header:
        if _first_column_is_prose(records):
            message = "its first column looks like text, not ids"
            raise InputError(f"{message}; head it 'text', or 'id' if it has ids", file=name)
        return 0
    are_unique = len({fields[0] for _, fields in records} - {""}) == len(records)
    is_text = header[0] in _TEXT_NAMES or _first_column_is_prose(records)
    return 0 if are_unique and not is_text else None


def _is_text_id(id_: str, has_text_heading: bool = False) -> bool:
    """Distinguish a name or a title, which is searchable, from a code such as `d17`."""
    return " " in id_ or (has_text_heading and not id_.isdigit())


def _first_column_is_prose(records: list[NumberedRow]) -> bool:
    rows = [(first, "".join(others)) for _, (first, *others) in records if any(others)]
    prose_count = sum(first.count(" ") > 2 and len(first) > len(rest) for first, rest in rows)
    return 2 * prose_count > len(rows)


def _parse_json(text: str, name: str, are_queries: bool) -> Iterator[Entry]:
    """Parse objects or strings, alone or in arrays; an array item's default id is its position."""
    for _, line, value in json_values.parse_values(text, name):
        for position, row in enumerate(value, 1) if isinstance(value, list) else [("", value)]:
            items = row.items() if isinstance(row, dict) else [("text", row)]
            fields = {key.lower(): item for key, item in items}
            id_keys = (
                key
                for key, item in fields.items()
                if item is not None and ID_COLUMN_PATTERN.fullmatch(normalise_column_name(key))
            )
            id_key = next(id_keys, None)
            id_ = str(position if id_key is None else fields.pop(id_key))
            values = [fields.pop(key) for key in _TEXT_NAMES if key in fields]
            # The other keys of a query are its metadata or its answer.
            if not (are_queries and values):
                values += fields.values()
            if not values or not isinstance(row, dict | str):
                raise InputError("this record has no text", file=name, line=line)
            if not are_queries and _is_text_id(id_):
                values.insert(0, id_)
            yield Entry(name, line, id_, "\n".join(_collect_texts(values)), id_key is None)


def _collect_texts(values: list[Any]) -> Iterator[str]:
    """Yield the strings and integers of JSON values at any depth, in document order."""
    stack = values[::-1]
    while stack:
        match value := stack.pop():
            case dict():
                stack += reversed(value.values())
            case list():
                stack += reversed(value)
            case str() | int() if value != "" and not isinstance(value, bool):
                yield str(value)
