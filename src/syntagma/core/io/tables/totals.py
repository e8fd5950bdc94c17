"""Detection of a totals row by its arithmetic: it holds the sums or means of the other rows.

Each column that matches contributes the bits of evidence that chance would not explain.
"""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.io.number_parser import (
    DecimalMark,
    detect_decimal_mark,
    is_number,
    parse_numbers,
)
from syntagma.core.io.tables.column_profile import ColumnProfile, get_row_texts

if TYPE_CHECKING:
    import pandas as pd

_MAX_SUMMARY_ROWS = 3
_MAX_COLUMNS = 30
_PROFILE_ROWS = 50
# A larger table is summed only if a candidate row stands out from a sample.
_SMALL_TABLE_ROWS = 2000
_MISMATCH_BITS = 2
_MIN_BITS_IF_ATYPICAL, _MIN_BITS_IF_NAMED, _MIN_BITS_IF_UNNAMED = 1.5, 3.5, 14
# A record is often near the mean.
_EXTRA_MEAN_BITS = 8
# A record is often the sum of this few others, so unless its name says so, more is required.
_MAX_CHANCE_ADDENDS, _MIN_BITS_IF_FEW_ADDENDS = 4, 12
_TOTALS_NAME_PATTERN = re.compile(
    r"\b(sub)?tot(a+l|aux|i)|\b(sum(m?[ae])?|som(m?[ae])?|alle?|overall|alt)\b|gesamt|yhteensä|razem"
    r"|celkem|spolu|ukupno|összesen|toplam|jumlah|итог|всего|всього|σύνολο|مجموع|[計计계∑σ]|总|總",  # noqa: RUF001
    re.IGNORECASE,
)


class ColumnSum(NamedTuple):
    """The sum of a column's values in the preceding chunks."""

    total: float = 0.0
    value_count: int = 0

    def add_values(self, values: Float64Array) -> ColumnSum:
        finite = values[np.isfinite(values)]
        return ColumnSum(self.total + float(finite.sum()), self.value_count + len(finite))


def find_totals_row(
    cells: pd.DataFrame, separator: str, preceding_sums: Mapping[int, ColumnSum] | None = None
) -> int | None:
    """Return the index of a totals row among the last rows or the first, if there is one.

    For the last chunk of a table, `preceding_sums` has the sums of the columns to compare.
    """
    row_count, cells = len(cells), cells.iloc[:, :_MAX_COLUMNS]
    if cells.shape[1] < 2 or row_count < (1 if preceding_sums else 3):
        return None
    first_candidate = max(row_count - _MAX_SUMMARY_ROWS, 0 if preceding_sums else 2)
    sample_rows = slice(max(first_candidate - _PROFILE_ROWS, 0), max(first_candidate, 1))
    sample = list(zip(*get_row_texts(cells, sample_rows), strict=True))
    profiles = list(map(ColumnProfile.from_texts, sample))
    numeric = [
        column
        for column, profile in enumerate(profiles)
        if profile.is_numeric and (preceding_sums is None or column in preceding_sums)
    ]
    if not preceding_sums and _is_count_row(cells, profiles):
        return row_count - 1
    decimal, _ = detect_decimal_mark((text for n in numeric for text in sample[n]), separator)
    candidates = [*range(first_candidate, row_count), *([] if preceding_sums else [0])]
    for row in candidates if numeric else ():
        (texts,) = get_row_texts(cells, slice(row, row + 1))
        min_bits = _get_min_bits(texts, profiles, is_first=row == 0)
        is_small = row_count <= _SMALL_TABLE_ROWS or min_bits == _MIN_BITS_IF_ATYPICAL
        if not is_small and not any(_exceeds_sum(texts[n], sample[n], decimal) for n in numeric):
            continue
        evidence = []
        for column in numeric:
            is_first = row == 0 and not preceding_sums
            column_cells = cells.iloc[:, column].to_numpy()[: None if is_first else row + 1]
            values = _parse_column(column_cells, decimal)
            if math.isfinite(value := float(values[row])):
                preceding = (preceding_sums or {}).get(column, ColumnSum())
                evidence.append(_measure_evidence(value, np.delete(values, row), preceding))
        sum_bits, mean_bits = np.sum(evidence or [(0, 0)], axis=0)
        can_be_mean = row > 0 and min_bits < _MIN_BITS_IF_UNNAMED
        has_few_addends = row <= _MAX_CHANCE_ADDENDS and not preceding_sums
        is_doubtful = has_few_addends and _has_ordinary_name(texts, profiles)
        min_sum_bits = max(min_bits, _MIN_BITS_IF_FEW_ADDENDS) if is_doubtful else min_bits
        if sum_bits >= min_sum_bits or (can_be_mean and mean_bits >= min_bits + _EXTRA_MEAN_BITS):
            return row
    return None


def _is_count_row(cells: pd.DataFrame, profiles: list[ColumnProfile]) -> bool:
    """Detect a last row with a new name, and a number of rows or values below columns of text."""
    ((name, *texts),) = get_row_texts(cells, slice(-1, None))
    counts = [(column, text) for column, text in enumerate(texts, 1) if text]
    if not counts or name in profiles[0].values:
        return False
    for column, text in counts:
        if not text.isdecimal() or any(map(is_number, profiles[column].values)):
            return False
    above = cells.iloc[:-1]
    return all(
        text in map(str, (len(above), above[0].nunique(), above[column].nunique()))
        for column, text in counts
    )


def _parse_column(cells: np.ndarray, decimal: DecimalMark) -> Float64Array:
    return parse_numbers(cells, decimal)[0]


def _get_min_bits(texts: list[str], profiles: list[ColumnProfile], *, is_first: bool) -> float:
    """The less a row resembles a record, the less arithmetic evidence is required."""
    pairs = list(zip(texts, profiles, strict=True))
    names = [(text, profile) for text, profile in pairs if not is_number(text)]
    filled = [(text, profile) for text, profile in names if text]
    if len(filled) > 1 or any(profile.is_prose for _, profile in filled):
        return _MIN_BITS_IF_UNNAMED
    if any(profile.is_atypical(text) for text, profile in filled):
        return _MIN_BITS_IF_ATYPICAL
    is_named = any(text not in profile.values for text, profile in names if profile.values)
    return _MIN_BITS_IF_NAMED if is_named and not is_first else _MIN_BITS_IF_UNNAMED


def _has_ordinary_name(texts: list[str], profiles: list[ColumnProfile]) -> bool:
    """Return whether a row has a name in a column of names, and not a word for a total."""
    pairs = zip(texts, profiles, strict=True)
    names = [text for text, profile in pairs if text and not profile.is_numeric]
    return bool(names) and not any(map(_TOTALS_NAME_PATTERN.search, names))


def _exceeds_sum(text: str, sample: tuple[str, ...], decimal: DecimalMark) -> bool:
    values = np.abs(_parse_column(np.array([text, *sample], object), decimal))
    # The sample may include the row itself.
    others = values[1:][values[1:] < values[0]]
    return len(others) >= len(sample) // 2 and bool(values[0] >= others.sum() > 0)


def _measure_evidence(
    value: float, others: Float64Array, preceding: ColumnSum
) -> tuple[float, float]:
    """Return the bits of evidence that `value` is the sum, and the mean, of `others`."""
    total, count = preceding.add_values(others)
    others = others[np.isfinite(others)]
    if not value or np.count_nonzero(others) + preceding.value_count < 2:
        return 0, 0
    sample = np.append(others[:_PROFILE_ROWS], value)
    sum_bits = mean_bits = -float(_MISMATCH_BITS)
    unit = min(map(_get_last_digit_unit, sample.tolist()))
    is_exact = unit >= 1 and _get_last_digit_unit(value) >= 1
    # The rounding errors of the addends accumulate as a random walk.
    tolerance = 0 if is_exact else unit * (1 + math.sqrt(count)) / 2
    tolerance += 1e-12 * abs(value)
    # With subtotals, the other rows sum to twice the total.
    if abs(value - total) <= tolerance or (count > 5 and abs(value - total / 2) <= tolerance):
        step = math.gcd(*map(int, sample.tolist())) if is_exact else 2 * tolerance
        sum_bits = max(math.log2(abs(value) / step * min(count - 1, 2)), 0)
    mean_unit = _get_last_digit_unit(value)
    if abs(value - total / count) <= mean_unit / 2 + 1e-12 * abs(value):
        mean_bits = math.log2(max(float(np.ptp(sample)) / mean_unit, 1))
    return sum_bits, mean_bits


def _get_last_digit_unit(value: float) -> float:
    """Return 0.01 for 2.25, and 1 for any integer."""
    exponent = int(Decimal(f"{value:.12g}").as_tuple().exponent)
    return 10.0 ** max(min(exponent, 0), -300)
