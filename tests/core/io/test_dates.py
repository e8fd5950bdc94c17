from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from syntagma.core.io import dates

ASCENDING = [
    ["2023-05-01 08:00:00.000000001", "2023-05-01 08:00:00.000000002", "9999-12-31 00:00"],
    ["13/05/2023 08:00:00.000000001", "13/05/2023 08:00:00.00000001"],
    ["20230501T0800", "20230501T080001.5Z", "20230501T0700-0200"],
    ["2023-05-01T23:59:59Z", "2023-05-01T24:00:00Z", "2023-05-02T00:00:01Z"],
    ["2016-12-31T23:59:59Z", "2016-12-31T23:59:60Z", "2017-01-01T00:00:01Z"],
    ["2023-W09-7", "2023-03-06", "2023-W10-2T08:00"],
    ["14.2.2023 9.30", "14.2.2023 10.05", "1.3.2023 8.00.01"],
    [
        "14-FEB-23 12.30.00.000000 AM",
        "14-FEB-23 11.00.00.000000 AM",
        "14-FEB-23 01.00.00.000000 PM",
    ],
    ["2023-02-14-09.30.00.000001", "2023-02-14-09.30.00.000002"],
    ["Di, 28. Februar 2023 10:00 Uhr", "Mi, 1. März 2023 09:00 Uhr", "So, 1. Okt 2023 08:00 Uhr"],
    ["28 févr. 2023 à 10h15", "1er août 2023 à 9h00", "2 déc. 2023 à 8h00"],
    ["mar 31 ene 2023 1:00 p. m.", "mar 7 mar 2023 11:00 a. m.", "mar 7 mar 2023 1:00 p. m."],
    ["9 января 2023 г., 10:00", "8 мая 2023 г., 10:00"],
    ["2023年2月14日 午前11:00", "2023年2月14日 午後1:00", "2023年10月1日 9時05分"],
    ["2023. 2. 14. 오전 11:00", "2023. 2. 14. 오후 1:00"],
    ["February 2nd, 2023 at 9:00 pm", "Sept 1st, 2023 at 8:00 am"],
    ["2023-02-14 10:00 MEZ", "2023-02-14 05:00 EST", "2023-02-14 03:00 PST"],
    ["14 Feb 2023 10:00 +05:30", "14 Feb 2023 01:15 -03:30", "14 Feb 2023 04:50 GMT"],
    ["31012023093000", "01022023080000"],
    ["20230131 09:30", "20230201 08:00"],
    ["Feb 29 10:00:00", "Mar  1 09:00:00"],
    ["12:30 AM", "9:00 AM", "12:15 PM", "1:00 PM"],
    ["2023-02-14 9am", "2023-02-14 1 PM"],
    ["2023-02", "2023-10"],
    ["1700000000000000001", "1700000000000000002"],
]


@pytest.mark.parametrize("texts", ASCENDING, ids=lambda texts: texts[0])
def test_rank_timestamps_orders_chronologically(texts):
    assert (np.diff(dates.rank_timestamps(texts[::-1])[0].ranks) < 0).all()
    assert (np.diff(dates.rank_timestamps(texts)[0].ranks) > 0).all()


@pytest.mark.parametrize(
    "text",
    [
        "now",
        "May",
        "10:00",
        "Feb 14 10:00",
        "2023-02-30",
        "2023-02-14 24:01",
        "2023-02-14 9:00 IST",
    ],
)
def test_rank_timestamps_marks_invalid_text(text):
    (timeline,) = dates.rank_timestamps(["2023-02-14 10:00", text])
    assert np.isnan(timeline.ranks).tolist() == [False, True]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("20230501T0800", "datetime"),
        ("1. März 2023 09:00", "datetime"),
        ("14.02.23 9.30", "datetime"),
        ("Feb 14 10:00:00", "datetime"),
        ("Montag, 1. Mai 2023 um 10:00 Uhr", "datetime"),
        ("2023-05-01T09", "datetime"),
        ("3 janv. 2023", "date"),
        ("14/02/2023", "date"),
        ("9:30 PM", "clock"),
        ("1.2.10", None),
        ("12.50", None),
        ("10.0.12.15", None),
        ("retry 5 of job 7 at 10:00", None),
    ],
)
def test_classify_timestamp(text, expected):
    assert dates.classify_timestamp(text) == expected


def test_rank_timestamps_rejects_weekday_without_date():
    assert np.isnan(dates.rank_timestamps(["Mon 10:00", "Tue 09:00"])[0].ranks).all()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=6),
    st.sampled_from(["%d/%m/%Y %T.%f", "%b %d %y %I:%M:%S.%f %p", "%d.%m.%y %H.%M.%S,%f"]),
)
def test_rank_timestamps_matches_datetime_order(times, time_format):
    (timeline,) = dates.rank_timestamps([f"{time:{time_format}}" for time in times], True)
    assert timeline.ranks.tolist() == [sorted(set(times)).index(time) for time in times]
