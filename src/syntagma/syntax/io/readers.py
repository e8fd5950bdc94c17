"""Reading sentences from CoNLL-U, CoNLL-2000 columns, plain text and Python lists."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, groupby
from statistics import mode
from typing import Annotated, Any, Literal, TypeGuard

from syntagma.core.errors import InputError, format_count, quote_value
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.labelled_records import (
    RecordTable,
    clean_plain_lines,
    parse_records,
    read_binary_records,
)
from syntagma.core.io.provenance import trace_reader
from syntagma.core.io.tables import is_binary_table
from syntagma.core.symbols import Categorical
from syntagma.core.validation import check_choice, flatten_paths
from syntagma.syntax.chunks import CHUNK_LABEL_PATTERN
from syntagma.syntax.sentences import BLANK, Sentences, Text, Word, format_conllu_line
from syntagma.trees.io.conllu import PLUS_HEADER, SUFFIXES, Column, TokenTable
from syntagma.trees.io.directories import read_each_file

Format = Literal["conllu", "columns", "iob2", "text", "lines", "words"]
# A form, a `Word`, or a tuple of a form and its annotation.
type WordInput = str | Sequence[str | int | None]
type SyntaxInput = Sentences | str | Iterable[str | Iterable[WordInput]]

UNIVERSAL_TAGS = {"ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART"}
UNIVERSAL_TAGS |= {"PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"}

_SAMPLE_CHARACTERS = 20_000
_CONLLU_ROW = re.compile(r"(?m)^\d+(?:\t[^\t\n]*){5}|^1(?: +\S+){5} +[\d_]+(?: +\S+){3} *$")
_COLUMNS_ROW = re.compile(r"(?:\S+\s+){1,4}(?:[BIESLU]-\S+|O)|\S+(?:\t\S+| +[A-Z$]{2,})")
# Universal NER's layout: a word's number, form and label, and perhaps further fields.
_IOB2_ROW = re.compile(r"(?m)^1\t[^\t\n]+\t(?:[BI]-\S+|O)(?:\t.*)?\n(?:2\t|\s*$)")
_IOB2_LINE = re.compile(r"#|\d+\t")
_COLUMN_EVIDENCE = re.compile(r'\t|(?:^|[ ,;"])[BI]-[A-Z]+(?:$|[ ,;"])')
# A no-break space, as in "10 000", does not separate words.
_FIELD = re.compile(r"[^ \t]+")
_INVALID_FIELD = re.compile(r"[\t\n\r]|^\s*$")


@trace_reader
def read(
    *sources: FilePath | Iterable[FilePath],
    format: Annotated[
        Format | None,
        "`lines` has a sentence a line, and `words` also has spaces between all words.  "
        "[default: conllu, columns, iob2 or text, by the contents]",
    ] = None,
    encoding: EncodingOption = None,
) -> Sentences | Text:
    """Read sentences from files and directories.

    Parameters
    ----------
    *sources : str, path-like or iterable of these
        Files, directories, or "-" for standard input. Together they form one corpus.
    format : {"conllu", "columns", "iob2", "text", "lines", "words"}, optional
        "lines" has one sentence per line, and "words" also has spaces between all words. By
        default, one of the first four is detected from the contents.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    Sentences, str or list of str
        Plain text is returned as text, for a model to split.
    """
    if format is not None:
        check_choice("format", format, Format)

    def read_file(path: FilePath) -> Sentences | Text:
        if is_binary_table(path):
            return _convert_records(read_binary_records(path, False), format)
        return _parse_file(files.read_text(path, encoding), files.get_source_name(path), format)

    contents = [
        file
        for source in flatten_paths(sources)
        for file in read_each_file(source, _list_corpus_files(source), read_file)
    ]
    paths, parts = zip(*contents, strict=True)
    for path, part in zip(paths, parts, strict=True):
        if type(part) is not type(parts[0]):
            message = (
                f"cannot be read along with {files.get_source_name(paths[0])}: "
                "only one is plain text"
            )
            raise InputError(message, file=files.get_source_name(path))
    if isinstance(parts[0], list):
        return [line for part in parts if isinstance(part, list) for line in part]
    if isinstance(parts[0], str):
        return "\n\n".join(map(str, parts))
    return Sentences.concatenate([part for part in parts if isinstance(part, Sentences)])


def _list_corpus_files(source: FilePath) -> list[FilePath]:
    return files.list_files(source, prefer=lambda path: files.get_suffix(path) in SUFFIXES)


def _parse_file(text: str, name: str, format: Format | None) -> Sentences | Text:
    match format or _detect_format(text, name):
        case "conllu":
            return Sentences(TokenTable.parse(text, name))
        case "columns":
            return _parse_columns(text, name)
        case "iob2":
            return _parse_columns(_convert_iob2(text), name)
    if records := parse_records(text, name, False):
        return _convert_records(records, format)
    if format in ("lines", "words"):
        lines = clean_plain_lines(text, name, False).removesuffix("\n").split("\n") if text else []
        return _convert_lines(lines, format)
    if format is None and _matches_majority_of_lines(text, _COLUMN_EVIDENCE.search):
        layout = "a word, its tag and its chunk label, with spaces or tabs between"
        raise InputError(f"has columns, but not {layout}; see `format`", file=name)
    return clean_plain_lines(text, name, False)


def _convert_records(records: RecordTable, format: Format | None) -> Sentences | Text:
    """A record of a table or of JSON is a list of tokens, a line, or by default a paragraph."""
    if records.symbol_lists is not None:
        return as_sentences(records.symbol_lists)
    if format in ("lines", "words"):
        return _convert_lines(records.texts, format)
    return "\n\n".join(records.texts)


def _convert_lines(lines: list[str], format: Format) -> Sentences | Text:
    if format == "lines":
        return lines
    return as_sentences(filter(str.strip, _FIELD.findall(line)) for line in lines)


def _detect_format(text: str, name: str) -> Format:
    sample = text[:_SAMPLE_CHARACTERS]
    if (
        files.get_suffix(name) in SUFFIXES
        or PLUS_HEADER.match(sample)
        or _CONLLU_ROW.search(sample)
    ):
        return "conllu"
    if files.get_suffix(name) == ".iob2" or (
        _IOB2_ROW.search(sample) and _matches_majority_of_lines(text, _IOB2_LINE.match)
    ):
        return "iob2"
    return "columns" if _matches_majority_of_lines(text, _COLUMNS_ROW.fullmatch) else "text"


def _matches_majority_of_lines(text: str, predicate: Callable[[str], object]) -> bool:
    lines = [line.strip() for line in text[:_SAMPLE_CHARACTERS].split("\n") if line.strip()]
    return sum(bool(predicate(line)) for line in lines) > max(1, len(lines) / 2)


def _convert_iob2(text: str) -> str:
    """Convert to columns, line for line: blank the comments, and drop numbers and extra fields."""
    lines = [
        "" if line.startswith("# ") and "\t" not in line else line for line in text.split("\n")
    ]
    if not _IOB2_ROW.search(text, 0, _SAMPLE_CHARACTERS):
        return "\n".join(lines)
    return "\n".join(
        "" if line.startswith("#") else "\t".join(line.split("\t")[1:3]) or line for line in lines
    )


def _parse_columns(text: str, name: str) -> Sentences:
    """Parse one word per line: its form, then its tag, its chunk label or both."""
    rows = [
        (
            line_number,
            [field.strip() for field in line.split("\t")] if "\t" in line else _FIELD.findall(line),
        )
        for line_number, line in enumerate(map(str.strip, text.split("\n")), 1)
        if not line.startswith("-DOCSTART-")
    ]
    nonempty_rows = [fields for _, fields in rows if fields]
    field_count = mode(map(len, nonempty_rows)) if nonempty_rows else 0
    is_chunk = [CHUNK_LABEL_PATTERN.fullmatch(fields[-1]) for fields in nonempty_rows[:1000]]
    has_chunks = field_count > 1 and sum(map(bool, is_chunk)) > len(is_chunk) / 2

    def parse_word(line_number: int, fields: list[str]) -> Word:
        if len(fields) != field_count or not all(fields):
            nonempty_count = sum(map(bool, fields))
            message = (
                f"has {format_count(nonempty_count, 'field')}, and other lines have {field_count}"
            )
            raise InputError(message, file=name, line=line_number)
        if has_chunks:
            _check_label(fields[-1], name, line_number)
        tag = fields[1] if field_count > 1 + has_chunks else None
        return Word(fields[0], tag, chunk=fields[-1] if has_chunks else None)

    blocks = groupby(rows, lambda numbered: bool(numbered[1]))
    sentences = as_sentences(
        [parse_word(*line) for line in block] for is_filled, block in blocks if is_filled
    )
    return replace(sentences, table=replace(sentences.table, name=name))


def is_text(data: object) -> TypeGuard[Text]:
    return isinstance(data, str) or (
        isinstance(data, list) and bool(data) and all(isinstance(item, str) for item in data)
    )


def as_sentences(data: Any) -> Sentences:
    """Convert lists of words. A word is a form, a `Word`, or a tuple that `_as_word` accepts."""
    if isinstance(data, Sentences):
        return data
    if not isinstance(data, Iterable) or isinstance(data, bytes | Mapping):
        raise InputError(f"sentences are text or lists of words, not {quote_value(repr(data))}")
    sentences = [_as_words(sentence, number) for number, sentence in enumerate(data, 1)]
    is_blank = [not sentence for sentence in sentences]
    if all(is_blank):
        return Sentences.from_conllu_lines([], is_blank)
    fields = zip(*chain.from_iterable(sentences), strict=True)
    forms, tags, heads, relations, chunks, lemmas, features, xpos, _, _ = fields
    _encode_fields(forms)
    texts = ([word[0] for word in sentence] for sentence in sentences if sentence)
    unannotated = Sentences.from_conllu_lines(
        ((" ".join(text), map(format_conllu_line, count(1), text)) for text in texts), is_blank
    )
    tag_column: Column = "upos" if set(tags) <= UNIVERSAL_TAGS else "xpos"
    tags_by_column: dict[Column, Sequence[Any]] = {} if set(tags) == {None} else {tag_column: tags}
    values_by_column: dict[Column, Sequence[Any]] = {
        "xpos": xpos,
        **tags_by_column,
        "lemma": lemmas,
        "feats": features,
        "head": heads,
        "deprel": relations,
    }
    columns = {
        name: _encode_fields(values)
        for name, values in values_by_column.items()
        if set(values) != {None}
    }
    labels = Categorical.from_values(label or "O" for label in chunks) if any(chunks) else None
    for label in labels.vocabulary if labels else ():
        _check_label(str(label))
    if not columns and not labels:
        return unannotated
    tags_are_input = labels is not None and tag_column in columns
    table = unannotated.with_annotation(columns, None, labels).table
    # A mistake in the heads is reported by its line.
    name = "the sentences as CoNLL-U" if "head" in columns else None
    return Sentences(replace(table, name=name), tags_are_input, is_blank=unannotated.is_blank)


def _as_words(sentence: Any, number: int) -> list[Word]:
    if isinstance(sentence, str) or not isinstance(sentence, Iterable):
        raise InputError(
            f"sentence {number:,} is {quote_value(repr(sentence))}, not a list of words"
        )
    return list(map(_as_word, sentence))


def _as_word(value: Any) -> Word:
    match value:
        case str():
            return Word(value)
        case Word(str()):
            return value
        case (str() as form, tag, chunk):
            return Word(form, tag, chunk=chunk)
        case (str(), *rest) if len(rest) <= Word._fields.index("chunk"):
            return Word(*value)
    shapes = "text, (form, tag), (form, tag, chunk) or (form, tag, head, relation)"
    raise InputError(f"a word is {shapes}, not {quote_value(repr(value))}")


def _check_label(label: str, name: str | None = None, line: int | None = None) -> None:
    if not CHUNK_LABEL_PATTERN.fullmatch(label):
        message = f"{quote_value(label)} is not a chunk label, such as B-NP, I-NP or O"
        raise InputError(message, file=name, line=line)


def _encode_fields(values: Sequence[object]) -> Categorical:
    column = Categorical.from_values(BLANK if value is None else value for value in values)
    if invalid := [value for value in column.vocabulary if _INVALID_FIELD.search(str(value))]:
        raise InputError(
            f"{quote_value(invalid[0])} is blank or has a tab or line end, as no field may"
        )
    return column
