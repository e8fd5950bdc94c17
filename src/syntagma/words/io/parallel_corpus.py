"""Readers of parallel corpora and bilingual word lists."""

from collections.abc import Iterable
from os import PathLike
from typing import Annotated, NamedTuple

from syntagma.core.errors import InputError, format_count, format_values, quote_value
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.provenance import trace_reader
from syntagma.core.io.tables import NumberedRow
from syntagma.core.validation import flatten_paths
from syntagma.words.algorithms.blocks import Line, convert_line
from syntagma.words.io.delimited import (
    ID_COLUMN_PATTERN,
    TextOrRows,
    parse_numeric_field,
    parse_text_fields,
    read_short_fields,
    read_text_or_rows,
)

_HEADER_NAMES = {
    *("source", "target", "src", "tgt", "trg", "word", "translation"),
    *("chinese", "japanese", "korean", "ar", "cs", "da", "de", "en", "es", "fi", "fr", "hi"),
    *("it", "ja", "ko", "nl", "pl", "pt", "ru", "sv", "tr", "uk", "zh"),
}
_SAMPLE_ROWS = 100


class Pairs(NamedTuple):
    """A parallel corpus: `targets[i]` is the translation of `sources[i]`."""

    sources: list[Line]
    targets: list[Line]


@trace_reader
def read_pairs(
    *sources: FilePath | Iterable[FilePath],
    parallel: Annotated[
        bool | None, "Two files hold a language each.  [default: if no tabs]"
    ] = None,
    encoding: EncodingOption = None,
) -> Pairs:
    """Read a parallel corpus for `learn_dictionary`.

    Parameters
    ----------
    *sources : path-like or iterable of path-like
        Files of `sentence<TAB>translation` lines, tables, or two line-aligned files.
    parallel : bool, optional
        Whether two files hold one language each. By default, true if they have no separators.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    Pairs
        The lists `sources` and `targets`.
    """
    paths = flatten_paths(sources)
    names = list(map(files.get_source_name, paths))
    contents = [read_text_or_rows(path, encoding) for path in paths]
    if parallel is None and len(paths) == 2:
        parallel = not all(map(_has_pairs, contents, names))
    if parallel:
        return _pair_lines(contents, names)
    pairs = Pairs([], [])
    for content, name in zip(contents, names, strict=True):
        if isinstance(content, str) and "\t" not in content:
            content = content.replace("|||", "\t")
        header, records = parse_text_fields(content, name, _is_header)
        first, second = _find_sentence_columns(header, records)
        for line, fields in records:
            if len(fields) <= second:
                message = "has no tab between a sentence and its translation"
                raise InputError(message, file=name, line=line)
            pairs.sources.append(fields[first])
            pairs.targets.append(fields[second])
    return pairs


def read_word_list(
    *sources: FilePath | Iterable[FilePath], encoding: EncodingOption = None
) -> list[list[str]]:
    """Read a bilingual word list for `Dictionary.evaluate`.

    Parameters
    ----------
    *sources : path-like or iterable of path-like
        Files with a word and one translation per line.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    list of list of str
        The word and the translation of each line.
    """
    entries = []
    for source in flatten_paths(sources):
        for line, fields in read_short_fields(source, encoding, _is_header).records:
            if len(fields) < 2:
                message = f"{quote_value(fields[0])} has no translation"
                raise InputError(message, file=files.get_source_name(source), line=line)
            entries.append(fields[:2])
    return entries


def convert_pairs(pairs: Pairs | Iterable[Iterable[Line]]) -> Pairs:
    """Convert pairs of sentences, each a string or a list of words."""
    if isinstance(pairs, Pairs):
        return pairs
    if isinstance(pairs, str | PathLike):
        raise InputError("give pairs of sentences, or words.read_pairs(path) for a file")
    result = Pairs([], [])
    for pair in pairs:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(
                f"expected a sentence and its translation, not {quote_value(repr(pair))}"
            )
        result.sources.append(convert_line(pair[0]))
        result.targets.append(convert_line(pair[1]))
    return result


def _has_pairs(text: TextOrRows, source: FilePath) -> bool:
    if not isinstance(text, str):
        return True
    separators = max(text.count("\t"), text.count("|||"))
    return files.get_suffix(source) == ".csv" or 2 * separators > text.strip().count("\n")


def _is_header(names: list[str]) -> bool:
    import Stemmer

    sides = {names[column] for column in _find_named_columns(names)}
    return len(sides) == 2 and sides <= {*_HEADER_NAMES, *Stemmer.algorithms()}


def _find_named_columns(names: list[str]) -> list[int]:
    return [
        column
        for column, name in enumerate(names)
        if name and not ID_COLUMN_PATTERN.fullmatch(name)
    ][:2]


def _find_sentence_columns(header: list[str], records: list[NumberedRow]) -> list[int]:
    """Find the first two columns without ids or scores; row 0 may be an unknown header."""
    columns = enumerate(zip(*(fields for _, fields in records[1:_SAMPLE_ROWS]), strict=False))
    text_columns = [
        column
        for column, cells in columns
        if any(parse_numeric_field(cell) is None for cell in cells)
    ]
    if _is_header(header):
        return _find_named_columns(header)
    text_columns = [
        column
        for column in text_columns
        if not ID_COLUMN_PATTERN.fullmatch("".join(header[column : column + 1]))
    ]
    return text_columns[:2] if len(text_columns) > 1 else [0, 1]


def _pair_lines(contents: list[TextOrRows], names: list[str]) -> Pairs:
    texts = [text for text in contents if isinstance(text, str)]
    if not len(texts) == len(contents) == 2:
        raise InputError(f"`parallel` needs two files of plain text, got {format_values(names)}")
    sides = [text.removesuffix("\n").split("\n") for text in texts]
    if len(sides[0]) != len(sides[1]):
        sides = [text.rstrip().split("\n") for text in texts]
    if len(sides[0]) != len(sides[1]):
        first, second = (format_count(len(lines), "line") for lines in sides)
        raise InputError(f"{names[0]} has {first} and {names[1]} has {second}; they must match")
    return Pairs([*sides[0]], [*sides[1]])
