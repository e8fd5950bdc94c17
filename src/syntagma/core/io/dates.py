"""Chronological ranking of a column of timestamps, to the nanosecond.

pandas parses ISO 8601. Other timestamps are split into date, time of day and zone, because a log
has few distinct dates and zones, and the slower libraries then parse each of them once.
"""

import re
from collections.abc import Sequence
from itertools import chain, takewhile
from typing import Literal, NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int64Array
from syntagma.core.errors import InputError
from syntagma.core.io import calendar_dates
from syntagma.core.io.calendar_dates import COMPACT_DATE_REGEX, FieldOrder, ParsedDates
from syntagma.core.symbols import factorise_values

type TimestampType = Literal["datetime", "date", "clock"]

_MAX_TIMESTAMP_LENGTH = 100
_SECONDS_PER_DAY = 86_400
_NUMBER_PATTERN = re.compile(r"[-+]?\d[\d,]*(\.\d*)?([eE][-+]?\d+)?")
_THOUSANDS_PATTERN = re.compile(r"[^,]*|[-+]?\d{1,3}(,\d{3})+(\.\d*)?")
_NUMERIC_CLOCK_PATTERN = re.compile(r"([01]?\d|2[0-3])\.[0-5]\d|([01]\d|2[0-3])([0-5]\d){1,2}")
_COMPACT_PATTERN = re.compile(rf"{COMPACT_DATE_REGEX}((?<=\d{{8}})\d{{4}}(?:\d\d)?)?")
# The groups are the date, hour, minute, second, fraction and the remaining text. Without a colon,
# digits are a time of day only after a date.
_CLOCK_PATTERNS = (
    re.compile(
        r"(.*?)(?<!\d)(\d\d?)[:h時时](\d\d)(?:[:分](\d\d)(?:(?:[.,]|:(?=\d{3}))(\d+))?)?"
        r"(?![:.]?\d)[分秒]?(.*)"
    ),
    re.compile(r"(.*\d.*?[ T_-])(\d\d?)\.(\d\d)(?:\.(\d\d)(?:[.,](\d+))?)?(?![.\d])(.*)"),
    re.compile(r"(\d[-\dW]{5,9}[ T_]|\d{8}-)(\d\d)(\d\d)(?:(\d\d)(?:[.,](\d+))?)?(?![.\d])(.*)"),
    re.compile(r"(.*?)((?<=\dT)\d\d(?![.:\d])|(?<![.:\d])\d\d?(?= ?(?i:[ap]\.?m)\b))()()()(.*)"),
)
# An offset overrides the name beside it, as in `GMT+0200 (EET)` and `+02:00[Europe/Riga]`.
_SUFFIX_PATTERN = re.compile(
    r"\s*(?:(?i:([ap])\.? ?m\b\.?))?\s*"
    r"(?:(?:GMT|UTC)?([-+]\d\d?):?([0-5]\d)?(?!\d)(?: ?[(\[].*| [A-Z]+)?"
    r"|\(?(Z|[A-Z]{2,5}|[A-Z]\w+/[\w/]+)\b\)?)?(.*)"
)
_DATE_SHAPE_PATTERN = re.compile(
    r"(?:[^\W\d]+\.?,? +)?(?:(?P<numeric>\d{4}[-./年] ?\d\d?[-./月] ?\d\d?"
    r"|\d\d?[-./] ?\d\d?[-./] ?\d{4}|\d\d?[-/]\d\d?[-/]\d\d|[0-3]\d\.[01]\d\.\d\d)"
    r"|\d\d?\D{3,20}\d\d(?:\d\d)?|\D{3,12}\d\d?\D{1,4}\d{4}|\d{4}\D{3,14}\d\d?)\D{0,12}"
)
# Each also names a zone elsewhere, unless its seasonal counterpart is in the same column.
_AMBIGUOUS_ZONES = {"AST": "ADT", "BST": "GMT", "CST": "CDT", "IST": "IDT"}


class Timeline(NamedTuple):
    """One interpretation of a column of timestamps.

    `ranks` is NaN for an invalid text. If the texts lack a date or a year, `missing_field` names
    it, and `phases` is each time as a fraction of the day or year. `seconds` count from any
    fixed origin, and are `None` if the unit of the texts is unknown.
    """

    ranks: Float64Array
    missing_field: Literal["date", "year"] | None = None
    phases: Float64Array | None = None
    seconds: Float64Array | None = None


class _SplitTimestamps(NamedTuple):
    """`date_codes` index `dates`. `seconds` are past the hour, less the UTC offset, or NaN."""

    dates: list[str]
    date_codes: Int64Array
    hours: Int64Array
    seconds: Float64Array
    nanoseconds: Int64Array


def classify_timestamp(text: str) -> TimestampType | None:
    """Classify `text` as a date with a time, a date, a time of day, or none of these."""
    if len(text) > _MAX_TIMESTAMP_LENGTH or _NUMBER_PATTERN.fullmatch(text):
        return None
    prefix, hour, *_, suffix = _split_clock(text)
    date = f"{prefix} {_split_suffix(suffix)[3]}".strip()
    if hour and not any(map(str.isdigit, date)):
        return "clock" if not prefix or not prefix.isascii() else None
    shape = _DATE_SHAPE_PATTERN.fullmatch(date)
    if shape and shape["numeric"] and (hour or shape.end("numeric") == len(date)):
        return "datetime" if hour else "date"
    is_plausible = shape or (hour and len(date.split()) <= 3)
    if not is_plausible or np.isnan(rank_timestamps([text])[0].ranks[0]):
        return None
    return "datetime" if hour else "date"


def is_number(text: str) -> bool:
    return bool(_NUMBER_PATTERN.fullmatch(text))


def is_numeric_clock(texts: Sequence[str]) -> bool:
    """Return whether all `texts` are times of day such as 9.05, or 0905 with its leading zero."""
    is_valid = all(map(_NUMERIC_CLOCK_PATTERN.fullmatch, texts))
    return is_valid and any("." in text or text.startswith("0") for text in texts)


def rank_timestamps(
    texts: Sequence[str], day_first: bool | None = None, time_format: str | None = None
) -> list[Timeline]:
    """Return a timeline per field order that fits all `texts`, or else the one that fits most."""
    texts = [text if len(text) <= _MAX_TIMESTAMP_LENGTH else "?" for text in texts]
    if time_format is not None:
        return [_build_timeline(*_parse_with_pandas(texts, time_format))]
    if not all(map(_NUMBER_PATTERN.fullmatch, texts)):
        return _rank_dates(texts, day_first)
    matches = list(takewhile(bool, map(_COMPACT_PATTERN.fullmatch, texts)))
    if len(matches) == len(texts):
        separated = [match.expand(r"\1\2\3 \4") for match in filter(None, matches)]
        if not np.isnan((timelines := _rank_dates(separated, day_first))[0].ranks).any():
            # Six digits may also be a time of day, or a counter.
            is_ambiguous = day_first is None and len(texts[0]) == 6
            return [_rank_numbers(texts), *timelines] if is_ambiguous else timelines
    return [_rank_numbers(texts)]


def select_seconds(timelines: Sequence[Timeline]) -> Float64Array | None:
    """Return the seconds of the shortest timeline; swapping days and months stretches one."""
    candidates = [
        timeline.seconds
        for timeline in timelines
        if timeline.seconds is not None and not np.isnan(timeline.seconds).all()
    ]
    return min(candidates, key=lambda times: np.nanmax(times) - np.nanmin(times), default=None)


def _rank_numbers(texts: Sequence[str]) -> Timeline:
    import pandas as pd

    comma_replacement = "" if all(map(_THOUSANDS_PATTERN.fullmatch, texts)) else "."
    # Integers remain integers, because a float cannot represent nanoseconds since 1970 exactly.
    numbers = pd.to_numeric(
        pd.Series([text.replace(",", comma_replacement) for text in texts], dtype=object), "coerce"
    )
    ranks = np.array(numbers.rank(method="dense"), np.float64)
    if is_numeric_clock(texts):
        hours = [float(text if "." in text else f"{text[:2]}.{text[2:]}") for text in texts]
        return Timeline(ranks, "date", np.array(hours) / 24)
    return Timeline(ranks, seconds=_convert_unix_times(np.array(numbers, np.float64)))


def _convert_unix_times(numbers: Float64Array) -> Float64Array | None:
    """Return seconds if all `numbers` are Unix times from 1973 to 2128, in one common unit."""
    for units_per_second in (1, 1e3, 1e6, 1e9):
        seconds = numbers / units_per_second
        if ((seconds >= 1e8) & (seconds < 5e9)).all():
            return seconds
    return None


def _parse_with_pandas(texts: Sequence[str], format: str) -> tuple[Float64Array, Int64Array]:
    """Return the seconds since 1970 (NaN if invalid), and the nanoseconds past each second."""
    import pandas as pd

    column = np.array(texts, object)
    column[(column == "now") | (column == "today")] = ""  # pandas accepts these in any format.
    try:
        times = pd.to_datetime(column, format=format, utc=True, errors="coerce", cache=False)
    except (ValueError, re.error) as error:
        raise InputError(f"`time_format` is not a strptime format: {error}") from error
    instants = times.tz_localize(None).to_numpy()
    seconds = instants.astype("M8[s]")
    nanoseconds = (instants - seconds).astype("m8[ns]").astype(np.int64)
    return np.where(times.isna(), np.nan, seconds.astype(np.int64)), nanoseconds.clip(0)


def _build_timeline(seconds: Float64Array, nanoseconds: Int64Array) -> Timeline:
    """Rank whole seconds first: nanoseconds since 1970 overflow 64 bits after the year 2262."""
    keys = np.unique(seconds, return_inverse=True)[1] * 10**9 + nanoseconds
    ranks = np.where(np.isnan(seconds), np.nan, np.unique(keys, return_inverse=True)[1])
    return Timeline(ranks, seconds=seconds + nanoseconds / 1e9)


def _rank_dates(texts: Sequence[str], day_first: bool | None) -> list[Timeline]:
    seconds, nanoseconds = np.full(len(texts), np.nan), np.zeros(len(texts), np.int64)
    if re.match(r"\d{4}-\d\d|(19|20)\d{6}", texts[0]):
        seconds, nanoseconds = _parse_with_pandas(texts, "ISO8601")
    if not (pending := np.flatnonzero(np.isnan(seconds))).size:
        return [_build_timeline(seconds, nanoseconds)]
    is_entire_column = len(pending) == len(texts)
    split = _split_timestamps([texts[index] for index in pending.tolist()], is_entire_column)
    nanoseconds[pending] = split.nanoseconds
    has_dates = not is_entire_column or any(map(str.isdigit, "".join(split.dates)))
    timelines = []
    for dates in _parse_date_candidates(split.dates, day_first, has_dates):
        seconds[pending] = _compute_seconds(split, dates)
        if not dates.has_years and not is_entire_column:
            seconds[pending] = np.nan
        timeline = _build_timeline(seconds, nanoseconds)
        if not has_dates:
            timeline = timeline._replace(missing_field="date", phases=seconds / _SECONDS_PER_DAY)
        elif not dates.has_years:
            phases = seconds / (366 * _SECONDS_PER_DAY)
            timeline = timeline._replace(missing_field="year", phases=phases)
        timelines.append(timeline)
    valid = [timeline for timeline in timelines if not np.isnan(timeline.ranks).any()]
    if re.match(r"\D*\d\d?\.", split.dates[0]):  # Locales that use dots put the day first.
        valid = valid[:1]
    return valid or [min(timelines, key=lambda timeline: np.isnan(timeline.ranks).sum())]


def _parse_date_candidates(
    texts: list[str], day_first: bool | None, has_dates: bool
) -> list[ParsedDates]:
    if not has_dates:  # A placeholder date, so that the words for AM and PM are still translated.
        (dates,) = calendar_dates.parse_dates([f"1970-01-01 {text}" for text in texts], ["YMD"])
        return [dates._replace(days=np.where(dates.has_weekday, np.nan, dates.days))]
    orders: list[FieldOrder] = ["DMY", "MDY", "YMD"]
    if day_first is not None:
        orders = ["DMY" if day_first else "MDY"]
    return calendar_dates.parse_dates(texts, orders)


def _compute_seconds(split: _SplitTimestamps, dates: ParsedDates) -> Float64Array:
    days = dates.days[split.date_codes]
    is_am, is_pm = dates.is_am[split.date_codes], dates.is_pm[split.date_codes]
    hours = split.hours + 12 * (is_pm & (split.hours < 12)) - 12 * (is_am & (split.hours == 12))
    seconds: Float64Array = days * _SECONDS_PER_DAY + hours * 3600 + split.seconds
    return seconds


def _split_clock(text: str) -> tuple[str, ...]:
    for pattern in _CLOCK_PATTERNS:
        if match := pattern.match(text):
            return match.groups("")
    return text, "", "", "", "", ""


def _split_suffix(text: str) -> tuple[str, float | None, str, str]:
    """Return "am" or "pm", the UTC offset in seconds, the zone name and the remaining text."""
    match = _SUFFIX_PATTERN.match(text)
    assert match is not None  # Every part is optional.
    meridiem, hours, minutes, zone, remainder = match.groups("")
    offset = int(hours) * 3600 + int(hours[0] + (minutes or "0")) * 60 if hours else None
    return meridiem and f"{meridiem}m", offset, zone, remainder


def _split_timestamps(texts: list[str], is_entire_column: bool) -> _SplitTimestamps:
    fields = np.fromiter(chain.from_iterable(map(_split_clock, texts)), object).reshape(-1, 6).T
    prefixes, prefix_codes = _factorise_field(fields[0])
    suffixes, suffix_codes = _factorise_field(fields[5])
    meridiems, offsets, zones, remainders = zip(*map(_split_suffix, suffixes), strict=True)
    zone_offsets = _resolve_zones(set(zones), is_entire_column)
    utc_offsets = np.array(
        [
            zone_offsets[zone] if offset is None else offset
            for offset, zone in zip(offsets, zones, strict=True)
        ]
    )
    pairs, date_codes = np.unique(prefix_codes * len(suffixes) + suffix_codes, return_inverse=True)
    dates = [
        f"{prefixes[prefix]} {remainders[suffix]} {meridiems[suffix]}"
        for prefix, suffix in zip(*np.divmod(pairs, len(suffixes)), strict=True)
    ]
    hours, minutes, seconds = (_parse_digits(field, 0) for field in fields[1:4])
    nanoseconds = _parse_digits(fields[4], 9)
    # ISO 8601 allows 24:00:00 for the end of a day, and 60 for a leap second.
    is_end_of_day = (hours == 24) & (minutes + seconds + nanoseconds == 0)
    is_valid = ((hours < 24) | is_end_of_day) & (minutes < 60) & (seconds <= 60)
    utc_seconds = np.where(is_valid, minutes * 60 + seconds - utc_offsets[suffix_codes], np.nan)
    return _SplitTimestamps(dates, date_codes, hours, utc_seconds, nanoseconds)


def _factorise_field(field: np.ndarray) -> tuple[list[str], Int64Array]:
    values, codes = factorise_values(field)
    return values, codes.astype(np.int64)


def _parse_digits(field: np.ndarray, fraction_digits: int) -> Int64Array:
    """Parse integers, or the first `fraction_digits` digits of fractions. An empty text is 0."""
    values, codes = factorise_values(field)
    if fraction_digits:
        values = [value[:fraction_digits].ljust(fraction_digits, "0") for value in values]
    return np.array([int(value or 0) for value in values], np.int64)[codes]


def _resolve_zones(names: set[str], is_entire_column: bool) -> dict[str, float]:
    """Return each zone's UTC offset in seconds, or NaN. A zone common to all has no effect."""
    if (is_entire_column and len(names) == 1) or names <= {"", "Z", "UTC"}:
        return dict.fromkeys(names, 0)

    from dateparser.timezone_parser import pop_tz_offset_from_string

    offsets = {"": 0.0}
    for name in names - {""}:
        remainder, zone = pop_tz_offset_from_string(f"00:00 {name}")
        is_known = zone and remainder.strip() == "00:00"
        is_resolved = is_known and _AMBIGUOUS_ZONES.get(name, name) in names
        offsets[name] = zone.utcoffset(None).total_seconds() if is_resolved else np.nan
    return offsets
