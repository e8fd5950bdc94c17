"""Detects the columns of an event log that hold its timestamps."""

import re
from difflib import SequenceMatcher
from functools import cached_property
from itertools import islice

from syntagma.automata.options import DEFAULT_COLUMN_NAMES
from syntagma.core.errors import InputError, format_values
from syntagma.core.io import dates
from syntagma.core.io.tables import Table, normalise_column_name

_SAMPLE_ROWS, _SAMPLE_VALUES = 1000, 3
# Unix time from 2001 to 2033, in seconds to nanoseconds, or a date such as 20240131.
_NUMERIC_TIME_PATTERN = re.compile(
    r"1\d{9}(\d{3}){0,3}(\.\d+)?|(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?|\d\d?\.\d\d?\.\d\d"
)


class TimeColumnDetector:
    """Checks contents as well as names, because sorting by a duration would be silently wrong."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def detect_columns(self, selected_name: str | None) -> list[int]:
        """Return no column, one timestamp column, or a date column and a time-of-day column."""
        column = self._table.find_column("`time`", selected_name, DEFAULT_COLUMN_NAMES["time"])
        if column is not None and not self._sample_values(column):
            column = column if selected_name else None
        elif column is not None and self._classify_column(column) == "datetime":
            return [column]
        date_columns = self._filter_columns("datetime", "date")
        if column is None:
            candidates = date_columns or self._find_timestamp_names()
            if not candidates:
                return []
            column = self._require_single_column(candidates)
        elif not selected_name and not self._types[column] and "datetime" in self._types:
            column = self._require_single_column([column, *date_columns])
        if (
            not selected_name
            and self._types[column] == "date"
            and self._is_numeric_clock(column + 1)
        ):
            self._require_single_column([column, column + 1])  # It could also be an amount.
        return self._pair_date_with_clock(column)

    def list_suspected_columns(self) -> list[int]:
        """Return the columns that hold either times, or else durations or ids."""
        return [
            column
            for column, type_name in enumerate(self._types)
            if type_name == "clock"
            or any(map(_NUMERIC_TIME_PATTERN.fullmatch, self._sample_values(column)))
        ]

    def _pair_date_with_clock(self, column: int) -> list[int]:
        if self._types[column] == "date":
            clocks = self._match_by_name(column, self._filter_columns("clock"))
            return [column, *clocks] if len(clocks) == 1 else [column]
        date_columns = self._filter_columns("datetime", "date")
        if (self._types[column] == "clock" or self._is_numeric_clock(column)) and date_columns:
            date_column = self._require_single_column(self._match_by_name(column, date_columns))
            if self._types[date_column] == "date":
                return [date_column, column]
            return [self._require_single_column([date_column, column])]
        # A date or time of day without separators, as in 081109,203615, shows only by its name.
        names = list(map(normalise_column_name, self._table.header))
        is_clock = self._types[column] == "clock" or names[column] == "time"
        if is_clock and "date" in names and self._sample_values(names.index("date")):
            return list(dict.fromkeys([names.index("date"), column]))
        return [column]

    def _is_numeric_clock(self, column: int) -> bool:
        cells = self._table.cells.iloc[:_SAMPLE_ROWS, column : column + 1].to_numpy().ravel()
        return dates.is_numeric_clock(list(filter(None, map(str.strip, cells))))

    def _sample_values(self, column: int) -> list[str]:
        texts = self._table.get_column(column)
        values = filter(None, map(str.strip, texts[:_SAMPLE_ROWS]))
        return list(islice(values, _SAMPLE_VALUES)) or texts[texts != ""][:1].tolist()

    def _classify_column(self, column: int) -> dates.TimestampType | None:
        return next(filter(None, map(dates.classify_timestamp, self._sample_values(column))), None)

    @cached_property
    def _types(self) -> list[dates.TimestampType | None]:
        return list(map(self._classify_column, range(len(self._table.header))))

    def _filter_columns(self, *types: dates.TimestampType) -> list[int]:
        return [column for column, type_name in enumerate(self._types) if type_name in types]

    def _find_timestamp_names(self) -> list[int]:
        return [
            column
            for column, name in enumerate(self._table.header)
            if "timestamp" in normalise_column_name(name) and self._sample_values(column)
        ]

    def _match_by_name(self, column: int, candidates: list[int]) -> list[int]:
        """Return the candidates whose names share the longest substring with that of `column`."""
        header = self._table.header
        lengths = [
            SequenceMatcher(None, header[column], header[candidate]).find_longest_match().size
            for candidate in candidates
        ]
        return [
            column
            for column, length in zip(candidates, lengths, strict=True)
            if length == max(lengths)
        ]

    def _require_single_column(self, columns: list[int]) -> int:
        if len(columns) > 1:
            names = format_values(self._table.header[column] for column in columns)
            message = f"{names} may each hold the time; select one with `time`"
            raise InputError(message, file=self._table.source_name)
        return columns[0]
