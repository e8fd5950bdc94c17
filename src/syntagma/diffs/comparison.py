"""Comparing values, texts, files and directories."""

import json
import os
import re
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from syntagma.core.errors import InputError, emit_warning, format_count, quote_value
from syntagma.core.io.files import FilePath
from syntagma.core.io.provenance import trace_reader
from syntagma.core.validation import check_choice
from syntagma.diffs.algorithms.matching import match_documents
from syntagma.diffs.algorithms.subsequence import find_common_subsequence
from syntagma.diffs.changes import Change, FileChanges, Fragment, convert_edit
from syntagma.diffs.io.formats import (
    JSON_LOADERS,
    Format,
    convert_to_json,
    detect_format,
    parse_document,
)
from syntagma.diffs.io.readers import Version, is_directory, read_pairs
from syntagma.diffs.nodes import Source
from syntagma.diffs.patch import PatchWriter
from syntagma.diffs.result import Diff

_LINE = re.compile(r".*\n|.+")


def compare(a: object, b: object, *, format: Format | None = None) -> Diff:
    """Compare two documents by their structure.

    Parameters
    ----------
    a, b : str or JSON value
        The old and the new version: two texts, or two values such as dicts and lists.
    format : str, optional
        The format of the texts: "json", "jsonl", "yaml", "toml", "xml", "html", "python" or
        "text". JSON, XML and HTML are detected.

    Returns
    -------
    Diff
        The changes. Text that cannot be parsed is compared by lines, with an `InputWarning`.
    """
    if isinstance(a, str) and isinstance(b, str):
        _check_format(format)
        if format is None and all(map(os.path.isfile, (a, b))):
            hint = "use `diffs.compare_files`, or pass `format='text'` to compare the names"
            raise InputError(f"{quote_value(a)} and {quote_value(b)} are files; {hint}")
        old, new = (Source(re.sub("\r\n?", "\n", text).removeprefix("\ufeff")) for text in (a, b))
        return _compare_sources(old, new, format)
    if format not in (None, "json"):
        raise InputError("`format` applies only to two texts")
    return _compare_sources(_serialise_value(a), _serialise_value(b), "json")


@trace_reader
def compare_files(
    a: FilePath, b: FilePath, *, format: Format | None = None, encoding: str | None = None
) -> Diff:
    """Compare two files, or the files of two directories, by their structure.

    Parameters
    ----------
    a, b : path
        The old and the new file or directory. `/dev/null` stands for a file that is absent.
    format : str, optional
        As in `compare`. By default it is detected from the extension, then from the contents.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    Diff
        The changes. Text that cannot be parsed is compared by lines, with an `InputWarning`.
    """
    _check_format(format)
    if not (is_directory(a) and is_directory(b)):
        return compare_versions(*next(read_pairs(a, b, encoding)), format)
    pairs = (pair for pair in read_pairs(a, b, encoding) if pair[0].data != pair[1].data)
    return Diff([file for pair in pairs for file in compare_versions(*pair, format).files])


def compare_versions(old: Version, new: Version, format: Format | None) -> Diff:
    changes = []
    if old.data is None or new.data is None:
        if old.data is not None:
            changes = [Change("delete", _summarise_file(old), None)]
        elif new.data is not None:
            changes = [Change("insert", None, _summarise_file(new))]
    elif old.source and new.source:
        # Among many files, plain text is expected, and needs no warning.
        is_plain = new.is_lenient and not detect_format(old.source, new.source)
        difference = _compare_sources(
            old.source, new.source, format or ("text" if is_plain else None)
        )
        if difference or old.data == new.data or not difference.files[0].note:
            return difference
        # Without a parser, even line endings may matter.
        changes = [describe_update(old, new, "old line endings or encoding", "new")]
    elif old.data != new.data:
        changes = [Change("update", _describe_binary(old), _describe_binary(new))]
    return Diff([FileChanges(old.name, new.name, changes)])


def describe_update(old: Version, new: Version, before: str, after: str) -> Change:
    """Return a change of a file that is not a change of its text."""
    return Change("update", _describe_file(old, before), _describe_file(new, after))


def _describe_file(version: Version, text: str) -> Fragment:
    return Fragment(Source(text, version.name, has_lines=False), 0, len(text))


def _describe_binary(version: Version) -> Fragment:
    data = version.data or b""
    size = format_count(len(data), "byte")
    return _describe_file(version, f"binary file, {size}, CRC {zlib.crc32(data):08x}")


def _summarise_file(version: Version) -> Fragment:
    if version.source is None:
        return _describe_binary(version)
    if not version.source.text:
        return _describe_file(version, "empty file")
    return Fragment(version.source, 0, len(version.source.text))


def _check_format(format: Format | None) -> None:
    if format is not None:
        check_choice("format", format, Format)


def _serialise_value(value: object) -> Source:
    try:
        return Source(json.dumps(value, ensure_ascii=False), has_lines=False)
    except (TypeError, ValueError, RecursionError) as error:
        message = f"expected two texts or two JSON values ({error}); for paths, use compare_files"
        raise InputError(message) from error


def _compare_sources(old: Source, new: Source, format: Format | None) -> Diff:
    format = format or detect_format(old, new)
    if format == "text":
        return _compare_lines(old, new, "compared by lines")
    try:
        if format is None:
            raise InputError("the format is not known", file=new.name)
        roots = parse_document(old, format), parse_document(new, format)
        matching = match_documents(*roots)
    except InputError as error:
        cause = str(error)
    except RecursionError:
        cause = str(InputError("the nesting is too deep to parse", file=new.name))
    else:
        file = FileChanges(old.name, new.name, list(map(convert_edit, matching.edits)))
        if format in JSON_LOADERS:
            return Diff([file], partial(_generate_converted_operations, old, new, format))
        if format in ("json", "jsonl"):
            return Diff([file], lambda: PatchWriter(matching).generate_operations(*roots))
        return Diff([file])
    note = f"{cause}; showing a line diff"
    if old.text != new.text:
        emit_warning(note)
    return _compare_lines(old, new, note)


def _generate_converted_operations(old: Source, new: Source, format: Format) -> Iterator[str]:
    roots = [parse_document(convert_to_json(source, format), "json") for source in (old, new)]
    return PatchWriter(match_documents(*roots)).generate_operations(*roots)


def _compare_lines(old: Source, new: Source, note: str) -> Diff:
    old_lines, new_lines = _LINE.findall(old.text), _LINE.findall(new.text)
    anchors = find_common_subsequence(old_lines, new_lines)
    changes: list[Change] = []
    for (i, j), (next_i, next_j) in pairwise(
        [(-1, -1), *anchors, (len(old_lines), len(new_lines))]
    ):
        deleted = list(_locate_lines(old, old_lines, range(i + 1, next_i)))
        inserted = list(_locate_lines(new, new_lines, range(j + 1, next_j)))
        if len(deleted) == len(inserted):
            changes += map(partial(Change, "update"), deleted, inserted)
        else:
            changes += [Change("delete", line, None) for line in deleted]
            changes += [Change("insert", None, line) for line in inserted]
    return Diff([FileChanges(old.name, new.name, changes, note)])


def _locate_lines(source: Source, lines: list[str], indices: range) -> Iterator[Fragment]:
    for index in indices:
        start = source.line_starts[index]
        yield Fragment(source, start, start + len(lines[index]))
