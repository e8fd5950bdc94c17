"""Detection of a title or footer among traces, by its position and its unknown symbols."""

import re
from collections import Counter
from collections.abc import Iterator

from syntagma.core.errors import InputError, quote_value

_BLANK_LINES_PATTERN = re.compile(r"\n\s*\n")
_MAX_NOTE_LINES, _MIN_BODY_LINES = 3, 3
# In fewer lines, a trace with only unique symbols is no surprise.
_MIN_LINES_FOR_NOVELTY = 10
_SAMPLE_CHARACTERS = 1 << 14
# Letters, digits, a capitalised word, and the punctuation of a sentence.
_PROSE_PATTERNS = (r"[^\W\d_]", r"\d", r"\b[A-ZÀ-ÞА-Я][a-zß-ÿа-я]", r"[:.,](?!\S)")


def check_title_and_footer(text: str, name: str, chars: bool | None) -> None:
    """Reject lines at either end that may not be traces. They are never dropped silently."""
    body = text.strip()
    for find_notes in (_find_separate_notes, _find_adjacent_notes):
        for note in find_notes(body, bool(chars)):
            position = text.find(note) if body.startswith(note) else text.rfind(note)
            raise InputError(
                f"{quote_value(note.strip())} may be a title or footer; remove it, or pass "
                "`format='lines'` if it is a trace",
                file=name,
                line=text.count("\n", 0, position) + 1,
            )


def _find_separate_notes(text: str, chars: bool) -> Iterator[str]:
    """Yield the short blocks that a blank line sets apart, and whose symbols are mostly unique."""
    blocks = _BLANK_LINES_PATTERN.split(text, maxsplit=3)
    if not 1 < len(blocks) <= 3:
        return
    body = max(blocks, key=lambda block: block.count("\n"))
    notes = [block for block in blocks if block.count("\n") < _MAX_NOTE_LINES and block is not body]
    if not notes or body.count("\n") + 1 < _MIN_BODY_LINES:
        return
    known_symbols = set(_split_symbols(body, chars))
    for note in notes:
        symbols = _split_symbols(note, chars)
        if 2 * sum(symbol in known_symbols for symbol in symbols) < len(symbols):
            yield note


def _find_adjacent_notes(text: str, chars: bool) -> Iterator[str]:
    """Yield the first or last line if it has mostly unique symbols, unlike the traces between.

    An anomalous trace has such symbols too, so the line must also look like prose or a heading.
    """
    lines = _sample_lines(text)
    margin = min(_MAX_NOTE_LINES, max(len(lines) // 5, 1))
    if len(lines) <= _MIN_BODY_LINES:
        return
    line_counts = Counter(symbol for line in lines for symbol in set(_split_symbols(line, chars)))

    def compute_unique_fraction(line: str) -> float:
        symbols = _split_symbols(line, chars)
        return sum(line_counts[symbol] == 1 for symbol in symbols) / len(symbols)

    inner_lines = lines[margin:-margin]
    if any(compute_unique_fraction(line) > 0.5 for line in inner_lines):
        return
    body = "\n".join(inner_lines)
    absent_patterns = [pattern for pattern in _PROSE_PATTERNS if not re.search(pattern, body)]
    for line, min_heading_words in ((lines[0], 1), (lines[-1], 3)):
        fraction, word_count = compute_unique_fraction(line), len(line.split())
        is_prose = word_count > 1 and any(re.search(pattern, line) for pattern in absent_patterns)
        is_heading = len(lines) >= _MIN_LINES_FOR_NOVELTY and word_count >= min_heading_words
        # A tab follows a label, which a title lacks.
        if "\t" not in line and ((is_prose and fraction > 0.5) or (is_heading and fraction == 1)):
            yield line


def _sample_lines(text: str) -> list[str]:
    """Return the non-blank lines near both ends, or none if a line at an end is very long."""
    if len(text) <= 2 * _SAMPLE_CHARACTERS:
        return [line for line in text.split("\n") if line.strip()]
    head = text[:_SAMPLE_CHARACTERS].split("\n")[:-1]
    tail = text[-_SAMPLE_CHARACTERS:].split("\n")[1:]
    return [line for line in head + tail if line.strip()] if head and tail else []


def _split_symbols(text: str, chars: bool) -> list[str]:
    return list(text) if chars else text.split()
