"""Parses calendar dates: pandas applies strict formats, and dateparser translates words.

The lenient parsers of both libraries choose a field order per value, which would mix orders
within a column. Here one field order and one language must fit all values.
"""

import calendar
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import compress, filterfalse, islice
from typing import Any, Literal, NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Float64Array

type FieldOrder = Literal["DMY", "MDY", "YMD"]

# Day or month first, without separators. A spreadsheet may have dropped the leading zero.
COMPACT_DATE_REGEX = r"(\d\d?)(\d\d)((?:19|20)\d\d|(?<=\d{4})\d\d)"
_TOKEN_PATTERN = re.compile(r"(\d+)(?:st|nd|rd|th|er|t\b)?|([^\W\d_]+)")
_MONTHS = {
    name.lower(): month.name for month in calendar.Month for name in (month.name, month.name[:3])
}
_WEEKDAYS = {name.lower() for day in calendar.Day for name in (day.name, day.name[:3])}
# dateparser translates a year suffix, such as that of Russian dates, to "year".
_IGNORED_TOKENS = {*_WEEKDAYS, "year", "am", "pm"}
_NAMED_MONTH_FORMATS = ("%d %B %Y", "%B %d %Y", "%Y %B %d", "%d %B %y", "%B %d %y", "%B %Y")
_UNAMBIGUOUS_FORMATS = ("%Y %m %d", "%G w %V %u", *_NAMED_MONTH_FORMATS)
_NUMERIC_FORMATS: dict[FieldOrder, tuple[str, ...]] = {
    "DMY": ("%d %m %Y", "%d %m %y"),
    "MDY": ("%m %d %Y", "%m %d %y"),
    "YMD": ("%y %m %d",),
}
_LEAP_YEAR = "2000"
_MAX_LANGUAGES = 12


class ParsedDates(NamedTuple):
    """Days since 1970, or NaN. `is_am` and `is_pm` mark the texts that name a half of the day."""

    days: Float64Array
    is_am: BoolArray
    is_pm: BoolArray
    has_weekday: BoolArray
    has_years: bool


def parse_dates(texts: Sequence[str], orders: Sequence[FieldOrder]) -> list[ParsedDates]:
    """Parse `texts` once per field order, in the first language that fits the most of them."""
    candidates = [_parse_english_dates(texts, order) for order in orders]
    is_invalid = np.isnan([dates.days for dates in candidates]).all(axis=0)
    invalid_texts = compress(texts, is_invalid)
    if not (probe := next(filterfalse(_has_only_english_words, invalid_texts), None)):
        return candidates

    from dateparser.conf import settings
    from dateparser.utils import normalize_unicode

    for locale in islice(_iter_candidate_locales(probe), _MAX_LANGUAGES):
        translation = locale.translate(normalize_unicode(probe), settings=settings)
        if not _has_only_english_words(translation):
            continue
        english = [locale.translate(normalize_unicode(text), settings=settings) for text in texts]
        translated = [_parse_english_dates(english, order) for order in orders]
        candidates = min(candidates, translated, key=_count_invalid)
        if not _count_invalid(candidates):
            break
    return candidates


def _iter_candidate_locales(text: str) -> Iterator[Any]:
    """Yield the locales whose data has the words of `text`: building a translator is slow."""
    from dateparser.languages.loader import default_loader

    # Scripts without spaces have no word boundaries, so their characters are searched for.
    words = re.findall(r"[a-z\u0430-\u044f]{2,}|[^\W\d_a-z]", _fold_text(text))
    for locale in default_loader.get_locales():
        if all(map(_fold_locale_data(locale).__contains__, words)):
            yield locale


@cache
def _fold_locale_data(locale: Any) -> str:
    return _fold_text(str(locale.info))


def _fold_text(text: str) -> str:
    """Convert to lower case, and remove accents."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))


def _count_invalid(candidates: list[ParsedDates]) -> int:
    return min(int(np.isnan(dates.days).sum()) for dates in candidates)


def _tokenise_date(text: str) -> list[str]:
    return [number or word for number, word in _TOKEN_PATTERN.findall(text.lower())]


def _has_only_english_words(text: str) -> bool:
    words = set(filter(str.isalpha, _tokenise_date(text)))
    return words <= _IGNORED_TOKENS.union(_MONTHS)


def _extract_fields(tokens: list[str]) -> list[str]:
    fields = [token for token in tokens if token not in _IGNORED_TOKENS]
    if len(fields) == 1:
        match = re.fullmatch(COMPACT_DATE_REGEX, fields[0])
        match = match or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", fields[0])
        return list(match.groups()) if match else fields
    if sum(field in _MONTHS for field in fields) == 2 and fields[0] in _MONTHS:
        del fields[0]  # A weekday that is spelled like a month, as Spanish "mar" is.
    return [_MONTHS.get(field, field) for field in fields]


def _parse_english_dates(texts: Sequence[str], order: FieldOrder) -> ParsedDates:
    import pandas as pd

    tokens = list(map(_tokenise_date, texts))
    rows = list(map(_extract_fields, tokens))
    has_years = not all(len(row) == 2 and max(map(_count_digits, row)) <= 2 for row in rows)
    column = pd.Series([" ".join(row if has_years else [*row, _LEAP_YEAR]) for row in rows])
    days = np.full(len(rows), np.nan)
    for format in (*_NUMERIC_FORMATS[order], *_UNAMBIGUOUS_FORMATS):
        if not (is_pending := np.isnan(days) & column.str.contains(" ").to_numpy()).any():
            break
        dates = pd.to_datetime(column[is_pending], format=format, errors="coerce")
        days[is_pending] = (dates.to_numpy("M8[D]") - np.datetime64(0, "D")) / np.timedelta64(
            1, "D"
        )
    is_am, is_pm = (np.array([word in row for row in tokens]) for word in ("am", "pm"))
    has_weekday = np.array([not _WEEKDAYS.isdisjoint(row) for row in tokens])
    return ParsedDates(days, is_am, is_pm, has_weekday, has_years)


def _count_digits(text: str) -> int:
    return sum(map(str.isdigit, text))
