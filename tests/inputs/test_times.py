from datetime import datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdfa_spark.inputs.columns.times import choose_time_parser
from tests.inputs.helpers import read, reading_of, refusal

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def table(times):
    return pa.table({"case": ["a"] * len(times), "event": list(map(str, range(len(times)))), "time": times})


def order(times, remembered=None, **options):
    return list(map(int, read(table(times), remembered, **options)["a"]))


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%dT%H:%M:%S%z",
        "%Y/%m/%d %H:%M:%S,000 %z",
        "%d.%m.%Y %H:%M:%S %z",
        "%d/%m/%y %I:%M:%S %p %z",
        "%d/%b/%Y:%H:%M:%S %z",
        "%a, %d %b %Y %H:%M:%S %z",
        "%a %b %d %H:%M:%S %z %Y",
        "%B %d, %Y %I:%M:%S%p GMT%z",
        "%d-%b-%y %H.%M.%S %z",
        "%Y%m%dT%H%M%S%z",
    ],
)
@given(st.datetimes(datetime(1971, 1, 1), datetime(2060, 1, 1)), st.integers(-48, 52))
def test_spelling_gives_the_instant(pattern, local, quarters):
    moment = local.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=15 * quarters)))
    texts = pa.array([moment.strftime(pattern)])
    assert choose_time_parser(texts, "day-first").read(texts).ticks[0] == (moment - EPOCH) // timedelta(
        microseconds=1
    )


@pytest.mark.parametrize(
    "times",
    [
        ["10", "9", "-1"],
        ["1700000000.5", "1700000000.25", "1700000000"],
        ["1,000,000", "1\xa0100", "20"],
        ["-0,25", "-0,5", "-1"],
        ["1700000000000000002", "1700000000000000001", "1700000000000000000"],
        ["2024-03-01 09:00:00.000000002", "2024-03-01 09:00:00.000000001", "2024-03-01 09:00"],
        ["2301-01-01 00:00:00.0000002", "2301-01-01 00:00:00.0000001", "1500-01-01"],
        ["2024-10-27 02:10:00 CET", "2024-10-27 02:20:00 CEST", "2024-10-27T00:00:00Z"],
        ["2024-03-01 11", "2024-03-01T11+01:00", "2024-03-01 9:00"],
        ["1:05 PM", "12:30 PM", "12:45 AM"],
        ["Jan  1 00:00:01", "Dec 31 23:59:59", "Dec  9 10:00:00"],
        ["2/1/2024", "1/13/2024", "1/2/2024"],
        ["01.02.2024", "31.01.2024", "30.01.2024"],
        ["01/02/24", "31/01/24", "30/01/24"],
        ["1 Feb 2024", "31 Jan 2024", "2023-12-31"],
        [2**62 + 2, 2**62 + 1, 2**62],
        [0.75, 0.5, -0.5],
        [Decimal("10.5"), Decimal("10.25"), Decimal("9")],
        pa.array([1002, 1001, 999], pa.timestamp("ns")),
        pa.array([3, 2, 1], pa.date32()),
        pa.array([3, 2, 1], pa.time32("s")),
        pa.array([3, 2, 1], pa.duration("ms")),
    ],
    ids=lambda times: str(times[0]),
)
def test_falling_times_are_reversed(times):
    assert order(times) == [2, 1, 0]


@pytest.mark.parametrize(
    "bad", ["2024-02-30 10:00", "2024-03-01 25:00", "2024-03-01 10:00 IST", "17", "", None]
)
def test_unreadable_time_is_refused(bad):
    assert "row 3 of the data has no readable time" in refusal(table(["2024-03-01", "2024-03-02", bad]))


def test_ambiguous_dates_pass_where_the_order_is_the_same():
    assert order(["03/04/2024 10:00", "03/04/2024 09:00", "05/06/2024 08:00"]) == [1, 0, 2]


def test_ambiguous_dates_are_refused_where_visits_would_differ():
    assert "--time-format" in refusal(table(["01/02/2024 23:50", "02/02/2024 00:05"]), gap="30m")


def test_one_late_row_settles_day_and_month():
    times = ["04/03/2024", *["03/04/2024"] * 1500, "04/13/2024"]
    rows = pa.table({"case": ["a"] * 1502, "event": ["x", *"y" * 1500, "z"], "time": times})
    assert read(rows)["a"][-2:] == ["x", "z"]


def test_year_of_two_digits_may_come_first():
    times = ["24-04-01", "24-03-15"]
    assert "day-first and year-first" in refusal(table(times))
    assert order(times, time_format="year-first") == [1, 0]


def test_ambiguous_date_after_many_clear_ones_is_not_guessed():
    assert "--time-format" in refusal(
        {"case": ["a"] * 1501, "event": ["x"] * 1501, "time": ["2024-01-01"] * 1500 + ["03/04/2024"]}
    )


def test_both_orders_in_one_column_are_refused():
    assert "no readable time" in refusal(table(["13/01/2024", "14/01/2024", "01/15/2024"]))


def test_told_or_remembered_order_settles_ambiguous_dates():
    times = ["03/04/2024", "04/03/2024"]
    assert order(times, time_format="month-first") == order(times, time_format="%m/%d/%Y") == [0, 1]
    day_first = reading_of(table(["31/01/2024"]))
    assert order(times, day_first) == [1, 0]
    assert order(["02/01/2024", "01/13/2024"], day_first) == [1, 0]
    assert order(["2024-03-02", "2024-03-01"], reading_of(table(times), time_format="%m/%d/%Y")) == [1, 0]


@pytest.mark.parametrize("mark", ".,")
def test_number_that_may_be_thousands_or_a_decimal(mark):
    times = ["20", f"1{mark}100"]
    assert "--time-format s" in refusal(table(times))
    assert order(times, time_format="s") == [1, 0]
    assert order([*times, f"0{mark}5"]) == [2, 1, 0]


def test_time_that_may_be_a_duration():
    rows = {"case": ["a"], "event": ["x"], "time": [35], "logged": ["2024-03-01 09:00"]}
    assert "logged, time" in refusal(rows)


def test_wrong_time_format():
    assert "day-first" in refusal(table(["1"]), time_format="yyyy-MM-dd")
    assert "--time-format" in refusal(table(["1"]), time_format="%Q")


@pytest.mark.parametrize("names", [("Date", "Time"), ("Order date", "time"), ("Datum", "Uhrzeit")])
def test_date_and_time_in_two_columns(names):
    rows = {"case": ["a"] * 3, "event": list("xyz"), names[0]: ["2024-03-02", "2024-03-01", "2024-03-01"]}
    assert read(rows | {names[1]: ["08:00", "10:00", "9:00"]}) == {"a": list("zyx")}


def test_time_column_with_an_unusual_name_is_not_passed_over():
    rows = {"case": ["a", "a"], "event": ["y", "x"], "Zeitpunkt": ["2024-03-02", "2024-03-01"]}
    assert read(rows) == {"a": ["x", "y"]}
    assert read(rows, time="none") == {"a": ["y", "x"]}
    assert "Zeitpunkt, Frist" in refusal(rows | {"Frist": ["2024-04-01", "2024-04-02"]})
