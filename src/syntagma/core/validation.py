"""Argument validation for public functions, with uniform error messages."""

import math
import os
from collections.abc import Iterable
from typing import Annotated, Any, get_args

from syntagma.core.errors import InputError, format_values, quote_value

TopOption = Annotated[int, "Number of results to list."]
LabelledOption = Annotated[
    bool | None, "Each line starts with a label and a tab.  [default: detected]"
]


def check_choice(parameter: str, value: object, choices: Any) -> None:
    """Reject a value that is not in the `Literal` type `choices`."""
    allowed = get_args(choices)
    if value not in allowed:
        raise InputError(
            f"`{parameter}` must be one of {', '.join(allowed)}, not {quote_value(value)}"
        )


def check_range(
    parameter: str, value: float | None, minimum: float, maximum: float = math.inf
) -> None:
    """Reject a number that is not finite or is outside `[minimum, maximum]`. `None` passes."""
    if value is None or (minimum <= value <= maximum and value < math.inf):
        return
    allowed = f"from {minimum:,} to {maximum:,}" if maximum < math.inf else f"{minimum:,} or more"
    raise InputError(f"`{parameter}` must be {allowed}, not {value:,}")


def check_unused(context: str, **options: object) -> None:
    """Reject any of `options` that is not `None`, because it would have no effect in `context`."""
    for parameter, value in options.items():
        if value is not None:
            raise InputError(f"`{parameter}` does not apply to {context}")


def check_keywords(keywords: Iterable[str], options_type: type) -> None:
    """Reject keywords that the `TypedDict` `options_type` lacks; `Unpack` has no runtime check."""
    if unknown := sorted(set(keywords) - set(options_type.__annotations__)):
        raise TypeError(f"unexpected keyword argument {format_values(unknown)}")


def check_instance(parameter: str, value: object, expected_type: Any, description: str) -> None:
    """Reject a value that is not an instance of `expected_type`. `None` passes."""
    if value is not None and not isinstance(value, expected_type):
        raise InputError(
            f"`{parameter}` must be {description}, not {quote_value(repr(value), 100)}"
        )


def check_not_a_path(data: object, area: str) -> None:
    """Reject a path passed as data, which would otherwise be silently treated as text."""
    is_existing_path = isinstance(data, str) and data.strip("./") and os.path.lexists(data)
    if is_existing_path or isinstance(data, os.PathLike):
        hint = f"read it with `{area}.read` first, or put it in a list if it is the data itself"
        raise InputError(f"{quote_value(data)} is a file; {hint}")


def check_not_a_frame(data: object) -> None:
    """Reject a DataFrame where lines are expected; iterating would give its column names."""
    if hasattr(data, "columns"):
        raise InputError("give one column of the DataFrame, or a list")


def flatten_paths(
    sources: Iterable[str | os.PathLike[str] | Iterable[str | os.PathLike[str]]],
) -> list[str | os.PathLike[str]]:
    """Flatten a reader's arguments, each of which is a path or an iterable of paths."""
    sources = list(sources)
    if any(hasattr(source, "columns") for source in sources):
        raise InputError("a DataFrame is not a file; pass it, or its columns, as the data itself")
    groups = ([source] if isinstance(source, str | os.PathLike) else source for source in sources)
    paths = [path for group in groups for path in group]
    if not paths:
        raise InputError("there are no files to read")
    return paths
