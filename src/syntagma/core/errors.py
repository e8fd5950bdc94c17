"""The exception and the warning for invalid input, and helpers that format their messages."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_TERMINAL_CONTROL_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class InputError(ValueError):
    """Invalid data, file or argument. Its text is one line: the location, then the message.

    Parameters
    ----------
    message : str
        What is invalid, without the location.
    file : str, optional
        Name of the input that contains the error.
    line : int, optional
        Line number, starting at 1.
    column : int, optional
        Column number, starting at 1.
    """

    def __init__(
        self,
        message: str,
        *,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> None:
        parts = [file, line and f"line {line}", column and f"column {column}"]
        location = ", ".join(part for part in parts if part)
        super().__init__(
            escape_control_characters(f"{location}: {message}" if location else message)
        )
        self.message = message
        self.file = file
        self.line = line
        self.column = column


class BinaryFileError(InputError):
    """A binary file where text is expected."""


class InputWarning(UserWarning):
    """Input was read with an assumption or in part. The command line prints it to stderr."""


def emit_warning(message: str, *, file: str | None = None) -> None:
    """Emit a one-line `InputWarning`, attributed to the first caller outside this package."""
    text = escape_control_characters(f"{file}: {message}" if file else message)
    warnings.warn(text, InputWarning, skip_file_prefixes=(str(Path(__file__).parents[1]),))


def warn_skipped(count: int, noun: str, reason: str, *, file: str | None = None) -> None:
    """Warn "skipped 3 records without a case key", unless `count` is 0."""
    if count:
        emit_warning(f"skipped {format_count(count, noun)} {reason}", file=file)


@contextmanager
def add_error_context(
    prefix: str = "", *, file: str | None = None, line: int | None = None
) -> Iterator[None]:
    """Re-raise any `InputError` from the block with a message `prefix`, `file` or `line`."""
    try:
        yield
    except InputError as error:
        message = f"{prefix}: {error.message}" if prefix else error.message
        raise InputError(
            message, file=file or error.file, line=line or error.line, column=error.column
        ) from error


def escape_control_characters(text: str) -> str:
    """Escape control characters, so that `text` is safe in a terminal or a tab-separated row."""
    return _CONTROL_CHARACTER_PATTERN.sub(lambda match: repr(match[0])[1:-1], text)


def escape_for_terminal(text: str) -> str:
    """Escape control characters other than tabs and newlines."""
    return _TERMINAL_CONTROL_PATTERN.sub(lambda match: repr(match[0])[1:-1], text)


def truncate_text(value: object, width: int) -> str:
    """Return `str(value)`, truncated with an ellipsis to at most `width` characters."""
    text = str(value)
    return text if len(text) <= width else f"{text[: width - 1]}…"


def quote_value(value: object, width: int = 60) -> str:
    """Truncate and quote a user's value for an error message."""
    return f"'{truncate_text(value, width)}'"


def format_values(values: Iterable[object], max_count: int = 12) -> str:
    """Quote the first `max_count` values for an error message, and count the rest."""
    texts = [quote_value(value) for value in values]
    remainder = f" and {len(texts) - max_count:,} more" if len(texts) > max_count else ""
    return ", ".join(texts[:max_count]) + remainder


def format_count(count: int, noun: str) -> str:
    """Format a count with its noun: `1 state`, `1,200 states` or `2 classes`."""
    if count == 1:
        return f"1 {noun}"
    plural_suffix = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{plural_suffix}"
