"""Records how traces were read, and applies that to the files which a model reads later."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np

from syntagma.automata.options import DEFAULT_COLUMN_NAMES, MachineReadOptions
from syntagma.automata.reader_config import STORED_OPTION_TYPES, ReaderConfig
from syntagma.automata.traces import Traces
from syntagma.automata.windows import Window, split_windows
from syntagma.core.io.tables import normalise_column_name
from syntagma.core.ragged import compute_row_ids

# A session is idle after this multiple of the longest pause within a training session.
_TIMEOUT_FACTOR, _MIN_TIMEOUT_SECONDS = 3, 60.0


def apply_to_header(
    options: MachineReadOptions, config: ReaderConfig, header: list[str]
) -> MachineReadOptions:
    """Add the stored options, except the columns that a table with `header` lacks."""
    names = set(map(normalise_column_name, header))
    return _apply_options(options, config, lambda column: normalise_column_name(column) in names)


def apply_to_document(
    options: MachineReadOptions, config: ReaderConfig, text: str
) -> MachineReadOptions:
    """Add the stored options, except the keys that the JSON or XES in `text` lacks."""

    def has_key(key: str) -> bool:
        words = re.findall(r"[^\W_]+", key.removeprefix("case:"))
        return all(re.search(word, text, re.IGNORECASE) for word in words)

    return _apply_options(options, config, has_key)


def _apply_options(
    options: MachineReadOptions, config: ReaderConfig, has_column: Callable[[str], bool]
) -> MachineReadOptions:
    stored = {
        name: value
        for name, value in config.options.items()
        if name not in DEFAULT_COLUMN_NAMES or has_column(value)
    }
    # Each pair is contradictory, and the user's option wins.
    if options.get("time"):
        stored.pop("sort", None)
    if options.get("sort") is False or options.get("labelled") is False:
        stored.pop("time" if options.get("sort") is False else "label", None)
    given = {name: value for name, value in options.items() if value is not None}
    return cast("MachineReadOptions", stored | given)


def finish_traces(traces: Traces, options: MachineReadOptions, config: ReaderConfig) -> Traces:
    """Cut `traces` into any windows, and attach the settings that a model stores."""
    stored: dict[str, Any] = {
        name: option_type(value)
        for name, option_type in STORED_OPTION_TYPES.items()
        if (value := options.get(name)) is not None
    }
    if traces.reader.templates:
        stored.pop("case", None)  # It is the session key.
    if traces.sources and "window" in config.options:
        stored.setdefault("window", config.options["window"])
    if "window" in stored:
        traces = split_windows(traces, Window.parse(stored["window"]))
    reader = replace(traces.reader, options=stored, timeout_seconds=_estimate_timeout(traces))
    return replace(traces, reader=reader)


def _estimate_timeout(traces: Traces) -> float | None:
    if traces.timestamps is None:
        return None
    pauses = np.diff(traces.timestamps)[np.diff(compute_row_ids(traces.inputs.offsets)) == 0]
    return max(_MIN_TIMEOUT_SECONDS, _TIMEOUT_FACTOR * float(np.nanmax(pauses, initial=0)))
