"""Traces in the formats with one trace per line."""

import re
from dataclasses import replace

import numpy as np

from syntagma.automata.io import abbadingo
from syntagma.automata.io.titles import check_title_and_footer
from syntagma.automata.options import (
    ReadOptions,
    list_selected_columns,
)
from syntagma.automata.traces import Traces
from syntagma.core.errors import InputError, format_values
from syntagma.core.io import sequence_files, tables
from syntagma.core.io.labelled_records import clean_plain_lines
from syntagma.core.io.tables import TableLayout
from syntagma.core.symbols import SymbolSequences

COMMENT_PATTERN = re.compile(r"^ *#.*", re.MULTILINE)
ID_TRACE_PATTERN = re.compile(r"^ *([\w.:-]+),([^,\t\n]*)$", re.MULTILINE)
# A first line of several words and a trailing tab, which never recurs as a label.
_TITLE_PATTERN = re.compile(r"\s*(\S+ [^\t\n]*\S)\t\s*\n(?!(?s:.*)^\1\t)", re.MULTILINE)
_SAMPLE_CHARACTERS = 1 << 14
# Up to this many comment lines are plausible even if they outnumber the traces.
_MAX_HEADER_COMMENTS = 5
_RULE_PATTERN = re.compile(r"^ *([-=_*])\1{3,} *$", re.MULTILINE)


def parse_traces(text: str, name: str, format: str | None, options: ReadOptions) -> Traces:
    """Parse the formats with one trace per line. `format=None` detects which one it is."""
    if columns := list_selected_columns(options):
        message = (
            f"`format='{format}'` has no columns, so {format_values(columns)} cannot be selected"
        )
        raise InputError(message, file=name)
    text = _strip_comments(text, name, options)
    if format is None and not options.get("chars"):
        text = _strip_rules(text)
    if format == "rows":
        return _parse_delimited_rows(text, name)
    if format != "lines" and (traces := abbadingo.parse_traces(text, name, format)) is not None:
        return traces
    chars, labelled = options.get("chars"), options.get("labelled")
    if format is None:
        check_title_and_footer(text, name, chars)
        if not chars and (traces := _parse_id_traces(text, name, chars)) is not None:
            return traces
        if not chars and _has_delimiters(text):
            raise InputError(
                "most lines have commas or semicolons; pass `format='rows'` if they separate "
                "symbols or `format='lines'` if they are part of them, or give an event log a "
                "header",
                file=name,
            )
        text = clean_plain_lines(text, name, labelled)
    if labelled is None:
        labelled = _detect_labels(text, name)
    tokenise = sequence_files.parse_character_lines if chars else sequence_files.parse_token_lines
    return Traces.from_lines(tokenise(text, name, labelled=labelled), chars)


def _strip_comments(text: str, name: str, options: ReadOptions) -> str:
    """Blank out the comment lines. It is an error if they could also be traces."""
    if "#" not in text or options.get("comments") is False:
        return text
    if not (first_comment := COMMENT_PATTERN.search(text)):
        return text
    stripped, comment_count = COMMENT_PATTERN.subn("", text)
    is_hash_a_symbol = re.search("#" if options.get("chars") else r"(?<!\S)#", stripped)
    trace_count = len(re.findall(r"\S.*", stripped))
    is_ambiguous = is_hash_a_symbol or comment_count > max(_MAX_HEADER_COMMENTS, trace_count)
    if not trace_count or (is_ambiguous and not options.get("comments")):
        raise InputError(
            "this may be a comment, or a trace that starts with #; "
            "pass `comments=True` or `comments=False`",
            file=name,
            line=text.count("\n", 0, first_comment.start()) + 1,
        )
    return stripped


def _strip_rules(text: str) -> str:
    """Blank out lines such as `-----`."""
    has_rules = any(character * 4 in text for character in "-=_*")
    return _RULE_PATTERN.sub("", text) if has_rules else text


def _has_delimiters(text: str) -> bool:
    """Return whether most lines have a comma or semicolon that is not a symbol of its own."""
    lines = [line for line in text[:_SAMPLE_CHARACTERS].split("\n") if line.strip()]
    matches = filter(None, map(sequence_files.FIRST_SEPARATOR_PATTERN.match, lines))
    delimited_count = sum(not match[0][-2:].startswith(" ") for match in matches)
    return 2 * delimited_count > len(lines)


def _detect_labels(text: str, name: str) -> bool:
    labelled = sequence_files.has_labels(text, name)
    if labelled and _TITLE_PATTERN.match(text):
        message = "the first line may be a title; remove it, or pass `labelled=True` for a label"
        raise InputError(message, file=name)
    return labelled


def _parse_id_traces(text: str, name: str, chars: bool | None) -> Traces | None:
    """Parse lines of `id,trace`, or return `None` if any line has another form."""
    if not ID_TRACE_PATTERN.match(text.lstrip()):
        return None
    line_numbers = [number for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(matches := ID_TRACE_PATTERN.findall(text)) < len(line_numbers):
        return None
    ids, texts = zip(*matches, strict=True)
    if len(set(ids)) < len(ids):
        raise InputError(
            "has two columns with unrecognised names; set `case` and `activity`, or `label` and "
            "`trace`, or pass `format='lines'`",
            file=name,
        )
    traces = Traces.from_texts(texts, name, chars)
    return replace(traces, ids=list(ids), line_numbers=np.array(line_numbers))


def _parse_delimited_rows(text: str, name: str) -> Traces:
    match = next(
        filter(None, map(sequence_files.FIRST_SEPARATOR_PATTERN.match, text.split("\n"))), None
    )
    rows = tables.parse_rows(
        text, name, TableLayout.detect(text, separators=match[1] if match else "\t")
    )
    sequences = SymbolSequences.from_lists([list(filter(None, cells)) for _, cells in rows])
    return Traces(sequences, line_numbers=np.array([line for line, _ in rows]))
