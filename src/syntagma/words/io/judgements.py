"""Reader of relevance judgements (TREC qrels)."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

from syntagma.core.errors import InputError, quote_value
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.tables import NumberedRow
from syntagma.core.io.tagged_text import remove_zero_padding
from syntagma.core.symbols import normalise_symbol
from syntagma.core.validation import flatten_paths
from syntagma.words.io.delimited import parse_numeric_field, read_short_fields

type Grades = dict[str, dict[str, float]]
type Judgements = Mapping[Any, Mapping[Any, float] | Iterable[Any]] | Iterable[Sequence[Any]]
_GRADE_NAMES = {"grade", "score", "relevance", "rel", "label"}
_DOCUMENT_NAMES = {"doc", "docid", "docno", "document", "documentid", "corpusid", "pid"}
_QUERY_NAMES = {"query", "queryid", "qid", "topic", "topicid"}


def read_judgements(
    *sources: FilePath | Iterable[FilePath], encoding: EncodingOption = None
) -> Grades:
    """Read relevance judgements for `Index.evaluate`.

    Parameters
    ----------
    *sources : path-like or iterable of path-like
        Files with lines of `query document`, `query document grade`, TREC's `query 0 document
        grade`, or SMART's `query document 0 0`.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    dict of str to dict of str to float
        For each query id, the grade of each judged document id.
    """
    grades: Grades = {}
    for source in flatten_paths(sources):
        header, records = read_short_fields(source, encoding, _is_header)
        if not header:
            records = _convert_smart_records(_split_trec_records(records))
        names, source_name = list(filter(None, header)), files.get_source_name(source)
        columns = _find_named_columns(names)
        for line, fields in records:
            is_complete = (
                len(fields) > max(columns)
                if columns
                else len(fields) == len(names or records[0][1])
            )
            if not is_complete:
                message = "has more or fewer fields than the first line"
                raise InputError(message, file=source_name, line=line)
            selected = [fields[column] for column in columns] or fields
            _add_judgement(grades, selected, file=source_name, line=line)
    return grades


def convert_judgements(judgements: Judgements, encoding: str | None = None) -> Grades:
    """Convert a path, rows as in a file, or each query's relevant ids or grades by id."""
    if isinstance(judgements, str | PathLike):
        return read_judgements(judgements, encoding=encoding)
    grades: Grades = {}
    if not isinstance(judgements, Mapping):
        for row in judgements:
            _add_judgement(grades, row)
        return grades
    for query, judged in judgements.items():
        for id_ in [judged] if isinstance(judged, str | int) else judged:
            _add_judgement(grades, [query, id_, judged[id_] if isinstance(judged, Mapping) else 1])
    return grades


def _is_header(names: list[str]) -> bool:
    return not _QUERY_NAMES.isdisjoint(names) and not any(map(str.isdigit, names))


def _find_named_columns(names: list[str]) -> list[int]:
    """Find the query, the document and any grade; return nothing if the names are unknown."""
    query, document, grade = (
        next((column for column, name in enumerate(names) if name in known_names), None)
        for known_names in (_QUERY_NAMES, _DOCUMENT_NAMES, _GRADE_NAMES)
    )
    if document is None and (query, grade) == (0, 2):
        document = 1
    if query is None or document is None or (grade is None and len(names) > 2):
        return []
    return [query, document] if grade is None else [query, document, grade]


def _split_trec_records(records: list[NumberedRow]) -> list[NumberedRow]:
    """In TREC's and SMART's four columns, any mixture of white space separates fields."""
    split_records = [(line, " ".join(fields).split()) for line, fields in records]
    has_four_columns = all(
        len(fields) == 4 and fields[1].removeprefix("Q").isdigit() for _, fields in split_records
    )
    return split_records if has_four_columns else records


def _convert_smart_records(records: list[NumberedRow]) -> list[NumberedRow]:
    """SMART lists only relevant documents, each followed by two zeros."""
    if all(list(map(parse_numeric_field, fields[2:])) == [0, 0] for _, fields in records):
        return [(line, list(map(remove_zero_padding, fields[:2]))) for line, fields in records]
    return records


def _add_judgement(
    grades: Grades, fields: Sequence[Any], *, file: str | None = None, line: int | None = None
) -> None:
    grade: float | None = None
    if len(fields) == 2:
        grade = 1
    elif len(fields) in (3, 4):
        grade = parse_numeric_field(fields[-1])
    if grade is None:
        message = "is not a query's id, a document's id and perhaps a grade"
        raise InputError(
            f"{quote_value(' '.join(map(str, fields)))} {message}", file=file, line=line
        )
    document = fields[2] if len(fields) == 4 else fields[1]
    grades.setdefault(normalise_symbol(fields[0]), {})[normalise_symbol(document)] = grade
