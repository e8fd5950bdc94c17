"""Extracts the time of each record of a raw log."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.core.io import dates

TIME_PATTERN = re.compile(
    r"""(?<![\w:.-])(?:
        (?: (?P<date> \d{4}[-/.]\d\d[-/.]\d\d | \d\d?[-/.](?:\d\d?|[A-Z][a-z]{2})[-/.]\d\d(?:\d\d)?
            | [A-Z][a-z]{2}\ \ ?\d\d?(?:,?\ \d{4})? | \d{8} ) [-T: ] )?
        (?P<clock> \d\d?:\d\d:\d\d (?:[.,]\d+|:\d{3})? (?:Z|\ ?[-+]\d\d:?\d\d\b|\ [AP]M\b)? )
        | ^(?P<compact> \d{6}(?:\d\d)?\ \d{6} ) \b
        | (?: ^\W{0,2} | (?:\bts|time|timestamp)"?[=:]\ ?"? )
          (?P<unix> 1\d{9}(?:\d{3}){0,3}(?:\.\d+)? ) \b
    )""",
    re.VERBOSE,
)
_SECONDS_PER_DAY = 86_400
_SEARCH_LENGTH, _JSON_SEARCH_LENGTH = 120, 2000


def extract_time_texts(lines: Iterable[str]) -> list[str]:
    """Return the first timestamp near the start of each line, or "" if it has none."""
    matches = (
        TIME_PATTERN.search(line, 0, _JSON_SEARCH_LENGTH if line[:1] == "{" else _SEARCH_LENGTH)
        for line in lines
    )
    return [" ".join(filter(None, match.groups())) if match else "" for match in matches]


def parse_times(texts: Sequence[str], codes: Int64Array) -> Float64Array:
    """Return the seconds of consecutive records with the times `texts[codes]`; NaN if invalid."""
    seconds = np.full(len(texts), np.nan)
    if indices := [index for index, text in enumerate(texts) if text]:
        timelines = dates.rank_timestamps([texts[index] for index in indices])
        if (parsed := dates.select_seconds(timelines)) is not None:
            seconds[indices] = parsed
    times = seconds[codes]
    # Times without a date all fall on the first day, until midnight is accounted for.
    if (is_first_day := np.abs(times) <= _SECONDS_PER_DAY).any():
        times[is_first_day] = np.unwrap(times[is_first_day], period=_SECONDS_PER_DAY)
    return times
