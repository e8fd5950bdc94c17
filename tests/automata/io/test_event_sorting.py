import pytest

from syntagma import InputError, automata


def format_log(columns, *rows):
    """Each row is an activity of case 1, then the cells of `columns`."""
    return f"case,activity,{columns}\n" + "".join(f"1,{row}\n" for row in rows)


@pytest.mark.parametrize(
    ("columns", "earlier", "later"),
    [
        ("time", "2023-05-01 08:00:00.000000001", "2023-05-01 08:00:00.000000002"),
        ("Zeitpunkt", "9. März 2023 10:00", "1. Mai 2023 09:00"),
        ("fecha", "30-ene-2023", "01-abr-2023"),
        ("aika", "14.2.2023 9.30", "14.2.2023 10.05"),
        ("when", "20230501T0800", "20230501T0900"),
        ("timestamp_ms", "999", "1000"),
        ("Date,Time", "20230131,235900", "20230201,000100"),
        ("Date,Time", "20230131,23:59", "20230201,00:01"),
        ("Date,Time", "31.1.2023,23.59", "1.2.2023,0.01"),
        ("time", "09:00", "10:30"),
    ],
)
def test_events_are_sorted_by_detected_time(write, columns, earlier, later):
    path = write("a.csv", format_log(columns, f"b,{later}", f"a,{earlier}"))
    assert automata.read(path)[0] == ["a", "b"]
    assert automata.read(path, sort=False)[0] == ["b", "a"]


@pytest.mark.parametrize(
    "times",
    [
        ("23:50", "00:10"),
        ("23.50", "0.10"),
        ("2350", "0010"),
        ("Dec 30 10:00:00", "Jan  2 10:00:00"),
    ],
)
def test_case_that_may_wrap_around_requires_sort_option(write, times):
    path = write("a.csv", format_log("time", f"a,{times[0]}", f"b,{times[1]}"))
    with pytest.raises(InputError, match=r"may cross .* `sort=False`"):
        automata.read(path)
    assert automata.read(path, sort=True)[0] == ["b", "a"]


def test_long_day_in_file_order_is_accepted(write):
    assert automata.read(write("a.csv", format_log("time", "a,06:00", "b,23:00")))[0] == ["a", "b"]


@pytest.mark.parametrize("times", [("09:00", "10:00"), ("1700000000", "1700000060")])
def test_unnamed_column_that_contradicts_file_order_is_an_error(write, times):
    earlier, later = f"a,{times[0]}", f"b,{times[1]}"
    assert automata.read(write("a.csv", format_log("Zeit", earlier, later)))[0] == ["a", "b"]
    path = write("b.csv", format_log("Zeit", later, earlier))
    with pytest.raises(InputError, match="line 3: the column 'Zeit' may hold the time"):
        automata.read(path)
    assert automata.read(path, time="Zeit")[0] == ["a", "b"]


def test_invalid_time_in_unnamed_column_is_an_error(write):
    path = write("a.csv", format_log("Zeit", "b,45.13.2023 10:00", "a,14.02.2023 10:00"))
    with pytest.raises(InputError, match=r"line 2: '45\.13\.2023 10:00' is not a time"):
        automata.read(path)


def test_start_and_end_columns_require_time_option(write):
    path = write("a.csv", format_log("begun,ended", "a,20230501T0800,20230501T0900"))
    with pytest.raises(InputError, match="select one with `time`"):
        automata.read(path)


def test_dotted_numbers_after_date_require_time_option(write):
    path = write(
        "a.csv", format_log("Tag,Zeit", "c,15.02.23,8.00", "b,14.02.23,10.00", "a,14.02.23,9.05")
    )
    with pytest.raises(InputError, match="select one with `time`"):
        automata.read(path)
    assert automata.read(path, time="Zeit")[0] == ["a", "b", "c"]


def test_time_format_resolves_ambiguous_dates(write):
    path = write("a.csv", format_log("date", "b,231201", "a,231130"))
    with pytest.raises(InputError, match="`time_format`"):
        automata.read(path)
    assert automata.read(path, time_format="%y%m%d")[0] == ["a", "b"]
    with pytest.raises(InputError, match="not a strptime format"):
        automata.read(path, time_format="%Q")
