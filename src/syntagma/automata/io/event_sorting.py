"""Sorts the events of a log by case and time. An order that is in doubt is an error."""

from collections.abc import Iterator

import numpy as np

from syntagma.automata.io.time_columns import TimeColumnDetector
from syntagma.automata.options import ReadOptions
from syntagma.core.arrays import BoolArray, Float64Array, Int64Array
from syntagma.core.errors import quote_value
from syntagma.core.io import dates
from syntagma.core.io.dates import Timeline
from syntagma.core.io.tables import Table
from syntagma.core.validation import check_unused


def sort_events(
    table: Table, row_cases: Int64Array, options: ReadOptions, *, allow_missing: bool
) -> tuple[Int64Array, Float64Array | None]:
    """Return the row indices by case and time, and each row's time in seconds if it is known.

    All possible date formats must give one order. With `allow_missing`, a case that lacks a
    timestamp keeps its file order.
    """
    by_case = np.argsort(row_cases, kind="stable")
    if options.get("sort") is False:
        check_unused("`sort=False`", time=options.get("time"))
        return by_case, None
    detector = TimeColumnDetector(table)
    if not (columns := detector.detect_columns(options.get("time"))):
        for column in detector.list_suspected_columns():
            _check_suspected_column(table, column, by_case, row_cases)
        return by_case, None
    orders = []
    timelines = list(_parse_timelines(table, columns, options, allow_missing))
    for timeline in timelines:
        order = by_case[_sort_within_cases(row_cases[by_case], timeline.ranks[by_case])]
        if not options.get("sort") and (order != by_case).any():
            _check_wraparound(table, timeline, order, row_cases)
        orders.append(order)
    for order in orders[1:]:
        if (differs := order != orders[0]).any():
            raise table.create_error(
                orders[0][differs.argmax()],
                "the order of events depends on the date format; pass `day_first=True` or "
                "`day_first=False`, or set `time_format`",
            )
    return orders[0], dates.select_seconds(timelines)


def _sort_within_cases(row_cases: Int64Array, times: Float64Array) -> Int64Array:
    """Simultaneous events keep their file order, reversed if the file is sorted newest first."""
    intervals = np.diff(times)[row_cases[1:] == row_cases[:-1]]
    is_descending = (intervals < 0).any() and not (intervals > 0).any()
    if (is_missing := np.isnan(times)).any():
        is_incomplete = np.isin(row_cases, row_cases[is_missing])
        times = np.where(is_incomplete, 0, times)
    positions = np.arange(len(times))
    return np.lexsort((-positions if is_descending else positions, times, row_cases))


def _check_wraparound(
    table: Table, timeline: Timeline, order: Int64Array, row_cases: Int64Array
) -> None:
    """Reject a case that would be shorter if it crossed midnight, or the end of a year."""
    if timeline.phases is None:
        return
    phases, cases = timeline.phases[order], row_cases[order]
    spans = (
        phases[np.searchsorted(cases, cases, "right") - 1] - phases[np.searchsorted(cases, cases)]
    )
    is_wrapped = (cases[1:] == cases[:-1]) & (np.diff(phases) > 1 - spans[1:])
    if is_wrapped.any():
        boundary = "midnight" if timeline.missing_field == "date" else "the end of a year"
        raise table.create_error(
            order[is_wrapped.argmax()],
            f"the times have no {timeline.missing_field}, and this case may cross {boundary}; "
            "pass `sort=False` to keep the order of the file, or `sort=True` if it does not",
        )


def _check_suspected_column(
    table: Table, column: int, by_case: Int64Array, row_cases: Int64Array
) -> None:
    """Reject a column that may hold the time, if it contradicts the order of the file."""
    texts, codes = _factorise_texts(table, [column])
    ranks = np.append(dates.rank_timestamps(texts)[0].ranks, np.nan)[codes][by_case]
    is_reversed: BoolArray = (np.diff(row_cases[by_case]) == 0) & (np.diff(ranks) < 0)
    if is_reversed.any():
        raise table.create_error(
            by_case[is_reversed.argmax() + 1],
            f"the column {quote_value(table.header[column])} may hold the time, and is out of "
            "order; select it with `time`, or pass `sort=False` to keep the order of the file",
        )


def _factorise_texts(table: Table, columns: list[int]) -> tuple[list[str], Int64Array]:
    """Return the distinct texts of the joined `columns`, and each row's index or -1 if empty."""
    import pandas as pd

    first, *others = (table.cells.iloc[:, column].to_numpy(object) for column in columns)
    for cells in others:
        first = np.where((first == "") | (cells == ""), "", first + " " + cells)
    codes, values = pd.factorize(first)
    texts = np.array([" ".join(text.split()) for text in values], object)
    is_filled = texts != ""
    return texts[is_filled].tolist(), np.where(is_filled, is_filled.cumsum() - 1, -1)[codes]


def _parse_timelines(
    table: Table, columns: list[int], options: ReadOptions, allow_missing: bool
) -> Iterator[Timeline]:
    """Yield one timeline over the rows per date format that fits the time columns."""
    first_row = [table.cells.iloc[0, column] for column in columns]
    if len(columns) > 1 and dates.is_number(str(first_row[1])) and not options.get("time_format"):
        yield from _combine_date_and_number(table, columns, options, allow_missing)
        return
    texts, codes = _factorise_texts(table, columns)
    if not texts or (not allow_missing and (codes < 0).any()):
        row = int(codes.argmin())
        column = min(columns, key=lambda column: len(str(table.cells.iloc[row, column]).strip()))
        raise table.create_error(
            row,
            f"the column {quote_value(table.header[column])} is empty; "
            "fill it, or pass `sort=False` to keep the order of the file",
        )
    for ranks, missing_field, phases, seconds in dates.rank_timestamps(
        texts, options.get("day_first"), options.get("time_format")
    ):
        if (is_invalid := np.isnan(ranks)).any():
            raise table.create_error(
                (codes == is_invalid.argmax()).argmax(),
                f"{quote_value(texts[is_invalid.argmax()])} is not a time in the format of the "
                "column; correct it, or set `time_format`",
            )
        row_phases, row_seconds = (
            None if values is None else np.append(values, np.nan)[codes]
            for values in (phases, seconds)
        )
        yield Timeline(np.append(ranks, np.nan)[codes], missing_field, row_phases, row_seconds)


def _combine_date_and_number(
    table: Table, columns: list[int], options: ReadOptions, allow_missing: bool
) -> Iterator[Timeline]:
    """Order by the date, and within a day by a number such as 93015 or 9.30."""
    number_ranks = next(_parse_timelines(table, columns[1:], {}, allow_missing)).ranks
    for timeline in _parse_timelines(table, columns[:1], options, allow_missing):
        ranks = timeline.ranks * len(number_ranks) * 2 + number_ranks
        yield timeline._replace(ranks=ranks, seconds=None)
