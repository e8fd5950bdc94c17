"""The formats of the Abbadingo and PAutomaC competitions.

A header gives the number of traces and of symbols. Each line then has a label (Abbadingo only),
the length of its trace, and the trace.
"""

import re

import numpy as np

from syntagma.automata.traces import Traces
from syntagma.core.arrays import BoolArray, Int64Array
from syntagma.core.errors import InputError, format_count
from syntagma.core.io import sequence_files
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import UNKNOWN_CODE, SymbolSequences

_HEADER_PATTERN = re.compile(r"\s*(\d{1,12})[^\S\n]+(\d{1,12})[^\S\n]*(\n|$)", re.ASCII)
# The number of fields before the symbols of a line. The last of them is the length.
_PREFIX_FIELD_COUNTS = {"abbadingo": 2, "pautomac": 1}
_MISSING_LABELS = ("-1", "?")
_INVALID_LENGTH = -9  # Below any actual length, which is -1 for a line that lacks a field.
# With this many valid lengths, a file is a damaged instance of the format and not another format.
_MIN_VALID_FRACTION, _MIN_VALID_LINES = 0.75, 4


def parse_traces(text: str, name: str, format: str | None) -> Traces | None:
    """Parse `text`. With `format=None`, detect the format, and return `None` if it is neither."""
    if not (header := _HEADER_PATTERN.match(text)):
        if format is None:
            return None
        raise InputError("does not start with the numbers of traces and of symbols", file=name)
    lines = sequence_files.parse_token_lines(text, name, labelled=False, allow_quoting=False)
    validity = {
        candidate: _validate_lengths(lines.sequences, field_count)
        for candidate, field_count in _PREFIX_FIELD_COUNTS.items()
    }
    selected = format or max(validity, key=lambda candidate: validity[candidate].sum())
    is_valid, declared_count = validity[selected], int(header[1])
    if len(is_valid) == declared_count > 0 and is_valid.all():
        return _build_traces(lines, _PREFIX_FIELD_COUNTS[selected])
    min_valid_count = max(_MIN_VALID_LINES, _MIN_VALID_FRACTION * len(is_valid))
    if format is None and is_valid.sum() < min_valid_count:
        return None
    hint = "" if format else "; if each line is a plain trace, pass `format='lines'`"
    if not is_valid.all():
        line = int(lines.line_numbers[1 + is_valid.argmin()])
        raise InputError(f"the trace does not have its declared length{hint}", file=name, line=line)
    message = (
        f"has {format_count(len(is_valid), 'trace')}, but its header declares {declared_count:,}"
    )
    raise InputError(message + hint, file=name)


def _validate_lengths(rows: SymbolSequences, field_count: int) -> BoolArray:
    """Return whether each line after the header has the length that it declares."""
    token_values = [
        int(token) if re.fullmatch("[0-9]{1,12}", token) else _INVALID_LENGTH
        for token in rows.vocabulary.index
    ]
    length_tokens = rows.symbols.codes.take(rows.offsets[1:-1] + field_count - 1, mode="clip")
    is_valid: BoolArray = np.array(token_values)[length_tokens] == rows.lengths[1:] - field_count
    return is_valid


def _build_traces(lines: sequence_files.ParsedLines, field_count: int) -> Traces:
    rows = lines.sequences
    starts: Int64Array = rows.offsets[1:-1]
    is_symbol = np.ones(len(rows.symbols), bool)
    is_symbol[: starts[0]] = False  # The header.
    is_symbol[starts] = is_symbol[starts + field_count - 1] = False
    inputs = SymbolSequences(
        rows.symbols.select(is_symbol), compute_offsets(rows.lengths[1:] - field_count)
    )
    labels = rows.symbols.select(starts)
    labels = labels.rename_symbols(
        [None if label in _MISSING_LABELS else label for label in labels.vocabulary]
    )
    has_labels = field_count == 2 and (labels.codes != UNKNOWN_CODE).any()
    return Traces(
        inputs, labels=labels if has_labels else None, line_numbers=lines.line_numbers[1:]
    )
