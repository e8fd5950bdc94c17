"""Cleaning and validation of plain lines, each of which may start with `label<TAB>`."""

import re
from collections import Counter

from syntagma.core.errors import InputError, format_values, quote_value
from syntagma.core.io.labelled_records import fasttext
from syntagma.core.io.labelled_records.columns import HEADER_HINT, LABEL_COLUMNS, RECORD_COLUMNS
from syntagma.core.io.labelled_records.table_records import (
    LIST_PATTERN,
    align_to_line_numbers,
)
from syntagma.core.io.tables import TableLayout, normalise_column_name, parse_rows

_SAMPLE_CHARACTERS = 1 << 16
_LABELLED_LINE = re.compile(r"^([^\t\n]+)\t([^\t\n]+)$", re.MULTILINE)
_QUOTED_LABEL = re.compile(r'"[^"\t\n]+"\t".*"$', re.MULTILINE)
_WORD, _LABEL = re.compile(r"[^\W\d]\w+"), re.compile(r"[\w+-]+")
# Excludes prose, which has a space after the first comma or somewhere before it.
_FIRST_CELL = re.compile(r'^(?:[\w.:-]+|"[\w.:-]+")[,;]\S[^\t\n]*$', re.MULTILINE | re.ASCII)
# A comment, or a line with nothing after its tab: a spreadsheet pads titles and footers so.
_NOTE_CANDIDATE = re.compile(r"\n(?:(# [^\t\n]*)[^\n]*|([^\t\n]++)\t[\t ]*)(?=\n)")


def clean_plain_lines(
    text: str, source_name: str, labelled: bool | None, multilabel: bool = False
) -> str:
    """Convert fastText's labels, remove spreadsheet quoting, and reject ambiguous columns."""
    if fasttext.is_fasttext(text):
        if labelled is False:
            return fasttext.remove_labels(text)
        return fasttext.convert_to_labelled_lines(text, source_name, multilabel)
    if labelled is not False and _QUOTED_LABEL.match(text):
        parsed_rows = parse_rows(text, source_name, TableLayout("\t", ["label", "record"], 0))
        cells = ([" ".join(cell.split()) for cell in row] for _, row in parsed_rows)
        text = align_to_line_numbers([line for line, _ in parsed_rows], map("\t".join, cells))
    if labelled is None:
        _check_columns(text, source_name)
    return text


def clean_labelled_lines(
    text: str, source_name: str, labelled: bool | None, multilabel: bool = False
) -> str:
    """Apply `clean_plain_lines`, and blank the titles, comments and footers among classes."""
    text = clean_plain_lines(text, source_name, labelled, multilabel)
    label_counts = Counter(pair[0] for pair in _LABELLED_LINE.findall(text, 0, _SAMPLE_CHARACTERS))
    # Labels that do not repeat are ids, whose records may be empty.
    unique_count = list(label_counts.values()).count(1)
    if labelled is False or 2 * unique_count >= label_counts.total():
        return text
    padded_text = f"\n{text}\n"
    has_phrases = any(" " in label for label, count in label_counts.items() if count > 1)
    later_labels: set[str] = set()

    def blank_note(match: re.Match[str]) -> str:
        if match[1]:
            return match[0] if label_counts[match[1]] > 1 else "\n"
        if (label := match[2]) in label_counts or not label.strip():
            return match[0]
        if not later_labels:
            later_labels.update(pair[0] for pair in _LABELLED_LINE.findall(text))
        if label not in later_labels and " " in label.strip() and not has_phrases:
            return "\n"
        if label in later_labels or labelled:
            return match[0]
        raise InputError(
            f"{quote_value(label)} may be a title, or a label with only empty records; "
            "remove the line, or pass `labelled=True`",
            file=source_name,
            line=padded_text.count("\n", 0, match.start() + 1),
        )

    return _NOTE_CANDIDATE.sub(blank_note, padded_text)[1:-1]


def _check_columns(text: str, source_name: str) -> None:
    """Reject text that appears to have undeclared columns, swapped columns or a header."""
    sample = [line for line in text[:_SAMPLE_CHARACTERS].split("\n") if line.strip()]
    if sum(map(bool, map(_FIRST_CELL.match, sample))) > max(1, 0.8 * len(sample)):
        message = "has columns between commas or semicolons, and no header that names them"
        raise InputError(
            f"{message}; {HEADER_HINT}, or use `labelled=False` for whole lines", file=source_name
        )
    if any(line.startswith("['") for line in sample) and all(map(LIST_PATTERN.fullmatch, sample)):
        raise InputError(
            "has lists as Python prints them; save them as JSON Lines", file=source_name
        )
    pairs = _LABELLED_LINE.findall(text, 0, _SAMPLE_CHARACTERS)
    first_cells, second_cells = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
    hint = f"{HEADER_HINT}, or use `labelled=True`"
    if len(first_cells) >= 2 * max(len(second_cells), 2) and all(
        map(_LABEL.fullmatch, second_cells)
    ):
        raise InputError(f"the labels seem to follow their records; {hint}", file=source_name)
    if len(pairs) > 1 and all(map(_WORD.fullmatch, pairs[0])) and f"\n{pairs[0][0]}\t" not in text:
        is_known = {*LABEL_COLUMNS, *RECORD_COLUMNS}.intersection(
            map(normalise_column_name, pairs[0])
        )
        if is_known or len(pairs) > 2 * len(first_cells):
            raise InputError(f"{format_values(pairs[0])} may be a header; {hint}", file=source_name)
