"""The sequence file format: one sequence of symbols per line, after an optional `label<TAB>`."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, Int64Array, UInt8Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.interning import intern_spans
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.ragged import compute_lengths, compute_offsets
from syntagma.core.symbols import Categorical, SymbolSequences, normalise_symbol

EMPTY_SEQUENCE = '""'
QUOTED_STRING_REGEX = r'"(?:[^"\\\n]|\\.)*"'
# Captures the first comma or semicolon outside quotes and parentheses.
FIRST_SEPARATOR_PATTERN = re.compile(rf"(?:{QUOTED_STRING_REGEX}|\([^()]*\)|[^,;])*+([,;])")

_LABELLED_LINE_PATTERN = re.compile(r"^ *[^\s][^\t\n]*\t[^\S\n]*\S", re.MULTILINE)
_MULTIPLE_TABS_PATTERN = re.compile(r"\S *\t[^\S\n]*\S[^\t\n]*\t[^\S\n]*\S")
_OTHER_WHITESPACE_PATTERN = re.compile(r"[^\S \t\n]")
_NEEDS_QUOTES_PATTERN = re.compile(r'[\s/"]|^$|^#')

_TAB, _NEWLINE, _CARRIAGE_RETURN, _FILE_SEPARATOR = b"\t\n\r\x1c"
_SPACE, _QUOTE, _SLASH, _BACKSLASH = b' "/\\'
_UNCLOSED_QUOTE = -1


class ParsedLines(NamedTuple):
    """The sequence, label and 1-based line number of each non-blank line."""

    sequences: SymbolSequences
    labels: Categorical | None
    line_numbers: Int64Array


def quote_symbol(symbol: object) -> str:
    """Format a symbol as a token, with quotes only if it needs them."""
    text = str(symbol)
    is_plain = text.isprintable() and not _NEEDS_QUOTES_PATTERN.search(text)
    return text if is_plain else format_json_string(text)


def format_json_string(text: str) -> str:
    """Format `text` as a JSON string, with unprintable characters escaped."""
    return json.dumps(text, ensure_ascii=not text.isprintable())


def format_sequence(symbols: Iterable[object], chars: bool = False) -> str:
    """Format a sequence as a line that parses back to it."""
    line = "".join(map(str, symbols)) if chars else " ".join(map(quote_symbol, symbols))
    return line or EMPTY_SEQUENCE


def unquote_symbol(token: str) -> str:
    """Invert `quote_symbol()`. A token that is not a quoted string is returned unchanged."""
    if not re.fullmatch(QUOTED_STRING_REGEX, token):
        return token
    try:
        symbol: str = json.loads(token, strict=False)
        symbol.encode()  # Rejects lone surrogates.
    except ValueError:
        return token[1:-1]
    return symbol


def has_labels(text: str, source_name: str) -> bool:
    """Return whether the lines start with `label<TAB>`."""
    if "\t" not in text or not _LABELLED_LINE_PATTERN.search(text):
        return False
    if match := _MULTIPLE_TABS_PATTERN.search(text):
        raise InputError(
            "several tabs leave it unclear if a label comes first; "
            "use `labelled=True` or `labelled=False`",
            file=source_name,
            line=text.count("\n", 0, match.start()) + 1,
        )
    return True


def parse_character_lines(
    text: str, source_name: str, *, labelled: bool, keep_trailing_space: bool = False
) -> ParsedLines:
    """Parse lines in which each character is a symbol.

    Whitespace is stripped from both ends of a line, unless `keep_trailing_space` is set.
    """
    lines = normalise_symbol(text).split("\n")
    line_numbers = np.array([n for n, line in enumerate(lines, 1) if line.strip()], np.int64)
    rows = [lines[number - 1] for number in line_numbers.tolist()]
    labels = None
    if labelled:
        parts = [row.lstrip().partition("\t") for row in rows]
        raw_labels = Categorical.from_values([label for label, _, _ in parts])
        has_tab = np.array([bool(tab) for _, tab, _ in parts], bool)
        labels = _validate_labels(raw_labels, has_tab, line_numbers, source_name)
        rows = [sequence for _, _, sequence in parts]
    strip = str.lstrip if keep_trailing_space else str.strip
    rows = ["" if row == EMPTY_SEQUENCE else row for row in map(strip, rows)]
    sequences = SymbolSequences(
        Categorical.from_characters("".join(rows)), compute_offsets(compute_lengths(rows))
    )
    return ParsedLines(sequences, labels, line_numbers)


def parse_token_lines(
    text: str, source_name: str, *, labelled: bool, allow_quoting: bool = True
) -> ParsedLines:
    """Parse lines of whitespace-separated symbols. Quoted tokens retain their quotes.

    With `allow_quoting=False`, as for prose, a quote is an ordinary character.
    """
    if not text.isascii() and _OTHER_WHITESPACE_PATTERN.search(text):
        # The kernel recognises only ASCII whitespace, so replace the rest outside quotes.
        protected = QUOTED_STRING_REGEX if allow_quoting else "(?!)"
        pattern = f"({protected})|{_OTHER_WHITESPACE_PATTERN.pattern}"
        text = re.sub(pattern, lambda match: match[1] or " ", text)
    data = text.encode(errors="backslashreplace") + b"\n"
    buffer = np.frombuffer(data, np.uint8)
    spans = _allocate_spans(max_tokens=len(data) // 2, max_lines=data.count(b"\n"))
    line_count, error_line = _scan_lines(buffer, labelled, allow_quoting, spans)
    if error_line:
        raise InputError("a quote is opened and not closed", file=source_name, line=error_line)

    offsets = spans.offsets[: line_count + 1]
    line_numbers = spans.line_numbers[:line_count]
    starts, ends = spans.token_starts[: offsets[-1]], spans.token_ends[: offsets[-1]]
    symbols = Categorical.from_codes(*intern_spans(data, starts, ends))
    labels = None
    if labelled:
        starts, ends = spans.label_starts[:line_count], spans.label_ends[:line_count]
        raw_labels = Categorical.from_codes(*intern_spans(data, starts, ends))
        labels = _validate_labels(raw_labels, buffer[ends] == _TAB, line_numbers, source_name)
    return ParsedLines(SymbolSequences(symbols, offsets), labels, line_numbers)


def _validate_labels(
    labels: Categorical, has_tab: BoolArray, line_numbers: Int64Array, source_name: str
) -> Categorical:
    """Strip the labels. A line without a tab must be a known label: editors trim trailing tabs."""
    labels = labels.rename_symbols([str(label).strip() for label in labels.vocabulary])
    invalid_rows = np.flatnonzero(~np.isin(labels.codes, labels.codes[has_tab]))
    if invalid_rows.size:
        row = invalid_rows[0]
        excerpt = quote_value(labels.vocabulary[labels.codes[row]], 30)
        raise InputError(
            f"{excerpt} has no label and tab before it, as other lines have; see `labelled=False`",
            file=source_name,
            line=int(line_numbers[row]),
        )
    return labels


class _Spans(NamedTuple):
    """Scanner output. Non-blank line `i` has the tokens from `offsets[i]` to `offsets[i + 1]`."""

    token_starts: Int32Array
    token_ends: Int32Array
    label_starts: Int32Array
    label_ends: Int32Array
    offsets: Int64Array
    line_numbers: Int64Array


def _allocate_spans(max_tokens: int, max_lines: int) -> _Spans:
    return _Spans(
        token_starts=np.empty(max_tokens, np.int32),
        token_ends=np.empty(max_tokens, np.int32),
        label_starts=np.empty(max_lines, np.int32),
        label_ends=np.empty(max_lines, np.int32),
        offsets=np.zeros(max_lines + 1, np.int64),
        line_numbers=np.zeros(max_lines, np.int64),
    )


@tight_kernel
def _scan_lines(
    text: UInt8Array, labelled: bool, allow_quoting: bool, spans: _Spans
) -> tuple[int, int]:
    """Fill `spans`; return the non-blank line count, and the line of an unclosed quote or 0.

    `text` must end with a newline, which is the sentinel of every inner loop.
    """
    position, token_count, line_count, line_number = 0, 0, 0, 0
    while position < len(text):
        line_number += 1
        position = _skip_whitespace(text, position)
        if text[position] != _NEWLINE:
            spans.label_starts[line_count] = position
            while labelled and text[position] != _TAB and text[position] != _NEWLINE:
                position += 1
            spans.label_ends[line_count] = position
            position = _skip_whitespace(text, position)
            first_token = token_count
            while text[position] != _NEWLINE:
                spans.token_starts[token_count] = position
                position = _find_token_end(text, position, allow_quoting)
                if position < 0:
                    return line_count, line_number
                spans.token_ends[token_count] = position
                token_count += 1
                position = _skip_whitespace(text, position)
            # A line whose only token is "" is the empty sequence.
            if token_count == first_token + 1 and _is_empty_string(
                text, spans.token_starts[first_token], spans.token_ends[first_token]
            ):
                token_count = first_token
            spans.line_numbers[line_count] = line_number
            line_count += 1
            spans.offsets[line_count] = token_count
        position += 1
    return line_count, 0


@tight_kernel
def _is_whitespace(byte: int) -> bool:
    """Match `str.split()` on ASCII; other control characters belong to tokens."""
    return byte <= _SPACE and (_TAB <= byte <= _CARRIAGE_RETURN or byte >= _FILE_SEPARATOR)


@tight_kernel
def _skip_whitespace(text: UInt8Array, position: int) -> int:
    while _is_whitespace(text[position]) and text[position] != _NEWLINE:
        position += 1
    return position


@tight_kernel
def _find_token_end(text: UInt8Array, start: int, allow_quoting: bool) -> int:
    """Return the end, or `_UNCLOSED_QUOTE`. A quote opens only at `start` or after a slash."""
    position = start
    while not _is_whitespace(text[position]):
        if (
            allow_quoting
            and text[position] == _QUOTE
            and (position == start or text[position - 1] == _SLASH)
        ):
            position += 1
            while text[position] != _QUOTE:
                if text[position] == _BACKSLASH:
                    position += 1
                if text[position] == _NEWLINE:
                    return _UNCLOSED_QUOTE
                position += 1
        position += 1
    return position


@tight_kernel
def _is_empty_string(text: UInt8Array, start: int, end: int) -> bool:
    return bool(end == start + 2 and text[start] == _QUOTE and text[start + 1] == _QUOTE)
