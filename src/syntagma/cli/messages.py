"""Errors and warnings on the command line, which name flags in place of parameters."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from syntagma.core.errors import InputWarning

# A quoted value of the user's is matched first, so that it stays unchanged.
_PARAMETER_PATTERN = re.compile(r"(?<!\w)'[^']*'|`(?P<name>[a-z][a-z0-9_]*)(?:=(?P<value>[^`]*))?`")


@contextmanager
def print_warnings() -> Iterator[None]:
    """Print each distinct `InputWarning` of the block to stderr, as one line."""
    printed_messages: set[str] = set()
    show_other_warning = warnings.showwarning

    def show_warning(message: Warning | str, category: type[Warning], *args: Any) -> None:
        if not issubclass(category, InputWarning):
            show_other_warning(message, category, *args)
        elif str(message) not in printed_messages:
            printed_messages.add(str(message))
            click.echo(f"Warning: {translate_parameters(str(message))}", err=True)

    with warnings.catch_warnings(action="always", category=InputWarning):
        warnings.showwarning = show_warning  # type: ignore[assignment]
        yield


def translate_parameters(message: str) -> str:
    """Replace `name`, `name=value`, `name=True` and `name=False`, in backticks, with flags."""
    return _PARAMETER_PATTERN.sub(_translate_match, message)


def format_flag(parameter: str) -> str:
    """Return the flag that sets `parameter`, such as `--min-count` for `min_count`."""
    return "--" + parameter.strip("_").replace("_", "-")


def _translate_match(match: re.Match[str]) -> str:
    name, value = match["name"], match["value"]
    if name is None:
        return match[0]
    if value in (None, "True"):
        return format_flag(name)
    if value == "False":
        return format_flag(f"no_{name}")
    return f"{format_flag(name)} {value.strip('"\'')}"
