"""Inputs that look like something else: a keyword as a name, rows as traces, a typo as a quiet day."""

import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

import pdfa_spark
from tests.inputs.helpers import read, refusal, save

LOG = {"case": ["a", "a", "a", "x"], "event": ["open", "call when ready", "close", "open"]}


@pytest.mark.parametrize(
    "where",
    [
        "case <> 'x' and event <> 'call when ready'",
        "case not in ('x') and case when event like 'call%' then false else true end",
        "CASE case WHEN 'x' THEN false ELSE length(event) < 6 END",
        "case when case = 'x' then false else event <> 'call when ready' end and 'x' <> case",
        "upper(case) = 'A' /* it's not x when */ and length(`event`) < 6 -- only when short",
    ],
)
def test_case_is_a_column_or_a_keyword_by_its_place(where):
    assert read(LOG, where=where) == {"a": ["open", "close"]}


@pytest.mark.parametrize(
    "rows",
    [
        [("a", "open", datetime(2025, 1, 1)), ("a", "pay", datetime(2025, 1, 2))],
        [["case", "event", "time"], *(["a", "open", f"2025-01-0{day} 09:00"] for day in (1, 2))],
        [("a", "open", 1), ("a", "pay", 2)],
        [[f"order {number // 2}", "pay" if number % 2 else "open"] for number in range(400)],
    ],
)
def test_rows_of_a_table_are_not_taken_for_traces(rows):
    assert "look like the rows of a table" in refusal(rows)


@pytest.mark.parametrize("factory", [None, sqlite3.Row])
def test_the_advice_on_a_cursors_rows_works(factory):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.row_factory = factory
        rows = connection.execute("VALUES ('a', 'pay', '2025-01-02'), ('a', 'open', '2025-01-01')").fetchall()
    assert "value 3 of each is a time" in refusal(rows)
    named = [dict(zip(("case", "event", "time"), row, strict=True)) for row in rows]
    assert read(named) == {"a": ["open", "pay"]}


def test_traces_of_one_length_are_traces():
    traces = [("open", "pay", "ship"), ("open", "cancel", "close")] * 200
    assert pdfa_spark.read_traces(traces)["events"].to_pylist() == list(map(list, traces))


@pytest.fixture
def lake(tmp_path):
    for name in (
        "events/day=2026-01-01/a.csv",
        "flat/app-2026-01-01.csv",
        "inbox/done/a.csv",
        "new/_SUCCESS",
    ):
        save(tmp_path / name, "case,event\na,open\n")
    return tmp_path


@pytest.mark.parametrize(
    "path",
    [
        "events/day=2026-01-02",
        "events/day=2026-01-02/hour=3",
        "events/day=2026-01-02/*.csv",
        "events/day=2026-02-*",
        "flat/app-2026-01-02.csv",
        "flat/app-2026-02-*.csv",
        "inbox/*.csv",
        "inbox/2026/01/02",
        "new/day=1",
        "new",
    ],
)
def test_a_missing_partition_may_be_empty(lake, path):
    assert read(lake / path, allow_empty=True) == {}


@pytest.mark.parametrize(
    "path",
    [
        "evnts",
        "evnts/day=2026-01-02",
        "evnts/*.csv",
        "evnts*",
        "events/dya=2026-01-02",
        "flat/ap-2026-01-02.csv",
        "flat/app-2026-01-02.cvs",
        "new/events",
    ],
)
def test_a_misspelt_path_is_never_empty(lake, path):
    for data in (lake / path, [lake / "events", lake / path]):
        assert "Check the path" in refusal(data, allow_empty=True)


@pytest.mark.parametrize("format", [None, "delta", "iceberg", "table"])
def test_a_misspelt_table_is_never_empty(format, engine):
    assert refusal("sales.evnts", allow_empty=True, format=format, engine=engine)
