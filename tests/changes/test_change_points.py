"""Change points, against those that were planted."""

from collections import Counter
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from benchmarks.bench import Bench
from benchmarks.changes import (
    FIRST_SECOND,
    count_hits,
    cut,
    finished,
    found_in,
    garbled,
    on_weekdays,
    published_logs,
    shuffled,
    skipping,
    slowed,
    steady,
)
from benchmarks.cut_cases import as_table, days, orders
from benchmarks.timing import DAY, starts_of
from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.inputs.grouping import by_case
from pdfa_spark.questions.changes import drawing, order
from pdfa_spark.traces.batch import Batch


def choices(chances, seed=0):
    """A trace for each chance, which takes the step `b` with it and otherwise `c`."""
    takes_b = np.random.default_rng(seed).random(len(chances)) < chances
    return [["a", "b" if each else "c", "d"] for each in takes_b]


def sample_only(steps, monkeypatch):
    for module in drawing, order:
        monkeypatch.setattr(module, "TUNING", module.TUNING._replace(sample_steps=steps))


def test_a_change_is_placed_and_counted_as_by_hand():
    traces = choices(np.repeat([0.5, 0], [300, 200]))
    last_b = max(number for number, trace in enumerate(traces, 1) if "b" in trace)
    result = pdfa_spark.changes(traces)
    [change] = result["changes"]
    assert (change["case_number"], change["time"], change["changed_waits"]) == (last_b + 1, None, None)
    assert result["changed"] is True and result["order"] == "input" and result["p_value"] < 1e-12

    before, after = (Counter(trace[1] for trace in side) for side in (traces[:last_b], traces[last_b:]))
    steps = {row["event"]: (row["prefix"], row["counts"]) for row in change["changes"]}
    assert steps == {event: (["a"], [before[event], after[event]]) for event in "bc"}
    assert [(row["first_case"], row["last_case"]) for row in result["stretches"]] == [
        (1, last_b),
        (last_b + 1, 500),
    ]

    [series] = change["series"]
    bins = [traces[row["first_case"] - 1 : row["last_case"]] for row in result["bins"]]
    assert series["values"] == [np.mean([series["event"] in trace for trace in each]) for each in bins]


def test_a_change_in_one_wait_alone_is_found_in_order_of_start():
    batch = slowed(steady(1500, seed=1), np.arange(1500) >= 900, factor=3)
    slow_event = batch.names[int(np.bincount(batch.codes).argmax())].as_py()
    [change] = pdfa_spark.changes(batch.take(np.arange(1500)[::-1]))["changes"]
    assert abs(change["case_number"] - 901) <= 10
    start = np.datetime64(int(batch.times[batch.offsets[change["case_number"] - 1]]), "us")
    assert change["time"] == f"{start}Z"
    assert not change["changes"]
    assert {(row["event"], row["change"]) for row in change["changed_waits"]} == {(slow_event, "slower")}
    [series] = change["series"]
    assert np.median(series["values"][:40]) == pytest.approx(3600, rel=0.2)
    assert np.median(series["values"][-25:-5]) == pytest.approx(3 * 3600, rel=0.2)


def test_recurring_changes_are_each_found():
    found = found_in(choices(np.where(np.arange(6000) // 300 % 2, 0.9, 0.2)))
    assert len(found) == count_hits(found, range(300, 6000, 300), 20) == 19


def test_a_ramp_is_one_gradual_change_and_stairs_are_not():
    [change] = pdfa_spark.changes(choices(np.interp(np.arange(9000), [3000, 6000], [0.1, 0.9])))["changes"]
    assert (change["gradual"]["first_case"], change["gradual"]["last_case"]) == pytest.approx(
        (3000, 6000), abs=300
    )
    stairs = pdfa_spark.changes(choices(np.repeat([0.1, 0.5, 0.9], 3000)))["changes"]
    assert [each["case_number"] for each in stairs] == pytest.approx([3000, 6000], abs=30)
    assert not any(each["gradual"] for each in stairs)


def test_shuffled_logs_show_no_change():
    batch = skipping(steady(400, seed=2), np.arange(400) >= 200)
    assert found_in(batch) == pytest.approx([200], abs=10)
    assert sum(bool(found_in(shuffled(batch, seed))) for seed in range(20)) <= 1


def slower_at_night(batch):
    return slowed(batch, batch.times[batch.offsets[:-1]] / 1e6 % DAY < DAY / 3, 5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: garbled(steady(3000, seed=3), 0.5 * (np.arange(3000) % 900 >= 860)),
        lambda: slower_at_night(steady(6000, seed=0, days=6, usual_wait=60)),
        lambda: on_weekdays(steady(8000, seed=2, days=40)),
        lambda: cut(steady(8000, seed=4, days=60, usual_wait=DAY / 3), 30, 60),
        lambda: finished(steady(20_000, seed=0, days=60, usual_wait=DAY / 3), 30),
        lambda: days(as_table(orders(-20, 20)), 0, 20),
        lambda: days(as_table(orders(-20, 3)), 0, 3),
        lambda: cut(steady(10_000, seed=0, days=38, usual_wait=DAY / 3), 30, 38),
    ],
    ids=[
        "bursts",
        "nights",
        "weekends",
        "extract",
        "export",
        "orders",
        "shorter than an order",
        "short extract",
    ],
)
def test_these_are_no_change(make):
    assert pdfa_spark.changes(make())["changed"] is False


def test_a_recent_change_is_found_among_cases_that_are_still_open():
    whole = steady(8000, seed=5, days=30, usual_wait=DAY / 3)
    is_late = starts_of(whole) > FIRST_SECOND + 27 * DAY
    [change] = pdfa_spark.changes(cut(skipping(whole, is_late), 0, 30))["changes"]
    assert change["case_number"] == pytest.approx(is_late.argmax() + 1, abs=30)
    assert change["horizon"] < 3 * DAY


def test_cases_that_overlap_are_not_taken_for_cut_ones():
    batch = steady(3000, seed=1, days=0.5)  # any event may begin a case, and most cases are open at once
    assert found_in(skipping(batch, np.arange(3000) >= 500)) == pytest.approx([500], abs=20)


def test_a_sample_numbers_its_cases_as_the_whole_log_does(monkeypatch):
    sample_only(10_000, monkeypatch)
    batch = skipping(steady(6000, seed=6), np.arange(6000) >= 4000)
    result = pdfa_spark.changes(batch)
    [change] = result["changes"]
    assert result["sampled"] < 1200 and change["case_number"] == pytest.approx(4001, abs=50)
    assert (
        change["time"]
        == f"{np.datetime64(int(batch.times[batch.offsets[change['case_number'] - 1]]), 'us')}Z"
    )
    assert len(result["bins"]) <= 100 and sum(row["cases"] for row in result["bins"]) == 6000
    assert all(one["last_case"] + 1 == other["first_case"] for one, other in pairwise(result["bins"]))


def rows_of(traces, first=0):
    """A table of events, in which every case starts at the same time."""
    return pa.Table.from_pylist(
        [
            {"case": f"c{number}", "event": event, "time": datetime(2024, 1, 1, step)}
            for number, trace in enumerate(traces, first)
            for step, event in enumerate(trace)
        ]
    )


@pytest.mark.parametrize("columns", [["case", "event"], ["case", "event", "time"]])
def test_a_table_keeps_its_order_although_it_is_shuffled_by_case(monkeypatch, columns):
    monkeypatch.setattr(by_case, "BUCKET_EVENTS", 64)
    assert found_in(rows_of(choices(np.repeat([1, 0], [700, 300]))).select(columns)) == [700]


def test_a_sample_of_several_untimed_files_numbers_its_cases_as_they_do(monkeypatch, tmp_path, engine):
    sample_only(2000, monkeypatch)
    traces = choices(np.repeat([1, 0], [2100, 900]))
    for first in 0, 1000, 2000:
        table = rows_of(traces[first : first + 1000], first).drop_columns("time")
        pq.write_table(table, tmp_path / f"{first}.parquet")
    result = pdfa_spark.changes(tmp_path, engine=engine)
    assert 450 < result.sampled <= 500 and 2101 <= result.changes[0].case_number < 2140


@pytest.mark.parametrize(("steps", "passes"), [(10**6, 3), (2000, 4)])
def test_a_table_is_grouped_kept_and_sampled_in_a_pass_each(monkeypatch, steps, passes):
    """A sample that lacks some cases takes one more, to number them."""
    sample_only(steps, monkeypatch)
    counts, close = [], EmbeddedEngine.close
    monkeypatch.setattr(EmbeddedEngine, "close", lambda engine: (counts.append(engine.passes), close(engine)))
    for table in as_table(orders(0, 2)), rows_of(choices(np.ones(1000))).drop_columns("time"):
        pdfa_spark.changes(table)
    assert counts == [passes, passes]


def test_cases_that_all_start_at_once_go_in_the_order_of_the_input():
    batch = Batch.from_lists(choices(np.repeat([1, 0], 100)))
    result = pdfa_spark.changes(replace(batch, times=np.tile([0, 5, 9], 200)))
    assert (result["order"], result["changes"][0]["case_number"]) == ("input", 101)


def test_a_runaway_case_hides_no_change(caplog):
    traces = choices(np.repeat([0.8, 0.2], 300))
    assert found_in([["a", "b"] * 5000, *traces]) == pytest.approx([301], abs=15)
    assert "Left out 1 case" in caplog.text


def test_the_published_logs(shared, tmp_path):
    clean, noisy = published_logs(Bench(shared / "data", tmp_path, None))
    assert float(clean["F1"]) >= 0.95 and float(noisy["F1"]) >= 0.85
