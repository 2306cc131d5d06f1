"""`changes --by`, against groups that were made to differ."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pdfa_spark
from benchmarks import claims
from benchmarks.cut_cases import DAY, DAY_ZERO, as_table, days, orders
from pdfa_spark import InputError


def table_of(groups):
    """From (value, cases that take `b`, cases that take `c`). Only a case's second row has the value."""
    cases = [
        (value, event)
        for value, *counts in groups
        for event, n in zip("bc", counts, strict=True)
        for _ in range(n)
    ]
    rows = [
        {"case": f"c{number}", "event": event, "region": value if event == choice else None}
        for number, (value, choice) in enumerate(cases)
        for event in ("a", choice, "d")
    ]
    return pa.Table.from_pylist(rows)


def test_two_groups_are_contrasted_under_their_names():
    result = pdfa_spark.changes(table_of([("north", 20, 80), ("south", 150, 50)]), by="region")
    [contrast] = result["contrasts"]
    assert (contrast["against"], contrast["group"], contrast["cases"]) == ("south", "north", [200, 100])
    shares = {row["event"]: (row["before"], row["after"]) for row in contrast["changes"]}
    assert shares == {"b": (0.75, 0.2), "c": (0.25, 0.8)}


def test_of_many_groups_only_the_odd_one_differs_and_all_are_counted():
    groups = [(None, 150, 150), ("a", 100, 100), ("b", 45, 55), ("odd", 0, 90), ("tiny", 0, 5)]
    result = pdfa_spark.changes(table_of(groups), by="region")
    assert result["groups"] == [
        {"name": name, "cases": b + c, "compared": name != "tiny"} for name, b, c in groups
    ]
    verdicts = {(row["against"], row["group"]): row["differs"] for row in result["contrasts"]}
    assert verdicts == {("a", "odd"): True, ("a", "b"): False, ("a", None): False}


def test_a_case_with_several_values_goes_by_the_first():
    table = table_of([("north", 30, 0), ("south", 0, 25)])
    late = pc.if_else(pc.equal(table["event"], "d"), "south", table["region"])
    result = pdfa_spark.changes(table.set_column(2, "region", late), by="region")
    assert [(row["name"], row["cases"]) for row in result["groups"]] == [("north", 30), ("south", 25)]
    assert result["mixed_cases"] == 30


def test_a_group_is_not_different_for_being_recent_and_so_still_open():
    whole = orders(-10, 20)
    table = as_table(whole)
    recent = whole.cases.filter(whole.times[whole.offsets[:-1]] > DAY_ZERO + 17 * DAY)
    table = table.append_column("version", pc.if_else(pc.is_in(table["case"], recent), "new", "old"))
    [contrast] = pdfa_spark.changes(days(table, 0, 20), by="version")["contrasts"]
    assert not contrast["differs"] and contrast["horizon"] is not None


def test_a_group_that_only_waits_longer_differs():
    table = as_table(orders(0, 2))
    is_odd = np.array([int(case[-1]) % 2 == 1 for case in table["case"].to_pylist()])
    is_delayed = is_odd & np.array(pc.is_in(table["event"], pa.array(["Order placed"])))
    times = np.array(table["time"].cast(pa.int64())) - 2 * DAY * is_delayed
    table = table.set_column(2, "time", pa.array(times, table["time"].type)).append_column("odd", [is_odd])
    [contrast] = pdfa_spark.changes(table, by="odd", complete=True)["contrasts"]
    assert (contrast["group"], contrast["changes"]) == ("true", [])
    assert {(row["previous"], row["change"]) for row in contrast["changed_waits"]} == {
        ("Order placed", "slower")
    }


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("case", "more than 1,000 values"),
        ("area", "Name one of them with --by"),
        ("case,region", "one column"),
    ],
)
def test_a_column_that_cannot_group_is_refused(by, message):
    with pytest.raises(InputError, match=message):
        pdfa_spark.changes(table_of([("north", 1000, 1)]), by=by)


@pytest.mark.parametrize(("extra", "differing"), [(0, []), (0.25, ["New"])])
def test_a_group_that_joined_after_a_change_is_set_against_cases_of_its_dates(extra, differing):
    random = np.random.default_rng(0)
    cases = claims.random_cases(4000, random)
    is_new = (cases["day"] > 130) & (cases["age"] > 55)
    cases["department"] = cases["department"].mask(is_new, "New")
    events = claims.events_of(cases, np.where(cases["day"] > 120, 0.5, 0.1) + extra * is_new, random)
    contrasts = {row.group: row for row in pdfa_spark.changes(events, by="department").contrasts}
    assert contrasts["New"].dates == "matched"
    assert [name for name, row in contrasts.items() if row.differs] == differing


def test_groups_with_no_dates_in_common_are_said_to_be_apart():
    random = np.random.default_rng(0)
    cases = claims.random_cases(600, random)
    cases["release"] = np.where(cases["day"] > 120, "new", "old")
    events = claims.events_of(cases, np.where(cases["day"] > 120, 0.5, 0.1), random)
    [contrast] = pdfa_spark.changes(events, by="release").contrasts
    assert (contrast.differs, contrast.dates) == (True, "apart")


def test_numbers_are_compared_in_bands():
    random = np.random.default_rng(0)
    cases = claims.random_cases(3000, random)
    events = claims.events_of(cases, np.where(cases["amount"] > 3500, 0.6, 0.1), random)
    result = pdfa_spark.changes(events, by="amount")
    [band] = [row.group for row in result.contrasts if row.differs]
    lowest = float(band.removeprefix("over ").replace(",", ""))
    assert {row.name: row.cases for row in result.groups}[band] == (cases["amount"] > lowest).sum()
    assert sum(row.cases for row in result.groups) == len(cases)
