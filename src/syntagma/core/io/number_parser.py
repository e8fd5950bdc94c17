"""Parsing of formatted numbers: `1,234.5`, `1 234,5`, `($12)`, `12-`, `7%`, `TRUE`, `n/a`."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

import numpy as np

from syntagma.core.arrays import BoolArray, Float64Array

DecimalMark = Literal[".", ","]

MISSING_VALUE_MARKERS = (
    "",
    "NA",
    "N/A",
    "#N/A",
    "<NA>",
    "NaN",
    "null",
    "None",
    "?",
    ".",
    "-",
    "--",
    "\\N",
)

_SPECIAL_VALUES = {
    **dict.fromkeys(
        [*map(str.lower, MISSING_VALUE_MARKERS), "\N{EN DASH}", "\N{EM DASH}"], math.nan
    ),
    "true": 1.0,
    "false": 0.0,
    "inf": math.inf,
    "-inf": -math.inf,
}
_DECISIVE_VOTE_MARGIN = 100
_DIGIT_PATTERN = re.compile(r"\d")
_CURRENCY = r"(?:[$€£¥₹]\s?)?"
_NUMBER_PATTERNS = {
    decimal: re.compile(
        rf"""(?P<bracket>\()? {_CURRENCY} (?P<sign>[-+\u2212])? {_CURRENCY} (?=\{decimal}?\d)
        (?P<integer> [1-9]\d{{0,2}} (?:[{thousands}\s'\u2019]\d{{3}})+
            | [1-9]\d? (?:,\d\d)+ ,\d{{3}} {"" if decimal == "." else "(?!)"}  # Indian grouping.
            | \d* )
        (?P<fraction_and_exponent> (?:\{decimal}\d*)? (?:e[-+]?\d+)? )
        \s? (?P<unit>[%$€£¥₹])? (?(bracket)\)|(?P<minus>-)?)""",
        re.VERBOSE,
    )
    for decimal, thousands in [(".", ","), (",", ".")]
}


def parse_number(text: str, decimal: DecimalMark) -> float | None:
    """Return the value of `text`: NaN for a missing value, and `None` if it is not a number."""
    text = text.strip().lstrip("'").lower()
    if text in _SPECIAL_VALUES:
        return _SPECIAL_VALUES[text]
    match = _NUMBER_PATTERNS[decimal].fullmatch(text)
    if not match:
        return None
    digits = re.sub(r"\D", "", match["integer"])
    value = float(digits + match["fraction_and_exponent"].replace(",", "."))
    if match["bracket"] or match["minus"] or match["sign"] not in (None, "+"):
        value = -value
    return value / 100 if match["unit"] == "%" else value


def is_number(text: str) -> bool:
    """Return whether `text` is a number in digits, with either decimal mark."""
    if not _DIGIT_PATTERN.search(text):
        return False
    return parse_number(text, ".") is not None or parse_number(text, ",") is not None


def parse_numbers(cells: np.ndarray, decimal: DecimalMark) -> tuple[Float64Array, BoolArray]:
    """Return the value of each cell, and a mask of cells that are neither numbers nor missing."""
    import pandas as pd

    # Fast path. NumPy would accept "1_000", as `float()` does.
    if cells.dtype != object or (decimal == "." and "_" not in "".join(cells)):
        with suppress(ValueError):
            return cells.astype(np.float64), np.zeros(len(cells), bool)
    codes, texts = pd.factorize(cells)
    values = [parse_number(text, decimal) for text in texts]
    is_invalid = np.array([value is None for value in values], bool)
    return np.array(values, np.float64)[codes], is_invalid[codes]


def detect_decimal_mark(texts: Iterable[str], separator: str) -> tuple[DecimalMark, str | None]:
    """Detect the decimal mark by majority vote; on a tie, also return an ambiguous text, if any."""
    point_margin, ambiguous_text = 0, None
    for text in texts:
        if "," not in text and "." not in text:
            continue
        with_point, with_comma = parse_number(text, "."), parse_number(text, ",")
        point_margin += (with_point is not None) - (with_comma is not None)
        if abs(point_margin) > _DECISIVE_VOTE_MARGIN:
            break
        # Semicolon separators indicate a locale in which 1.234 may mean 1234.
        may_be_either = separator == ";" or (separator != "," and "," in text)
        if may_be_either and with_point and with_comma and abs(with_point - with_comma) > 0:
            ambiguous_text = ambiguous_text or text
    if point_margin == 0:
        return ".", ambiguous_text
    return ("." if point_margin > 0 else ","), None
