import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.cut_cases import days


def renamed(table, old, new, share=1.0):
    is_chosen = np.random.default_rng(0).random(len(table)) < share
    chosen = pc.and_(pc.equal(table["event"], old), pa.array(is_chosen))
    return table.set_column(1, "event", pc.if_else(chosen, pa.scalar(new, pa.large_string()), table["event"]))


def test_single_days_are_unchanged(events, month):
    results = [month.diff(days(events, day, day + 1)) for day in range(30, 37)]
    assert not any(
        result["changed"] or result["new_events"] or result["vanished_events"] for result in results
    )
    assert all(result["began_earlier"] > 1000 for result in results)


def test_a_change_late_in_the_process_shows_in_a_single_day(events, month):
    day = days(events, 30, 31)
    new = month.diff(renamed(day, "Invoice paid", "Invoice lost", 0.3))
    assert new["changed"] and new["new_events"] == ["Invoice lost"]
    misplaced = month.diff(renamed(day, "Delivered", "Refunded", 0.3))
    assert [misplaced["changed_pairs"][0][key] for key in ("previous", "event")] == ["Shipped", "Refunded"]


def test_a_day_on_which_no_case_begins_can_be_compared(events, month):
    day = days(events, 30, 31)
    new_cases = day.filter(pc.equal(day["event"], "Order placed"))["case"]
    result = month.diff(day.filter(pc.invert(pc.is_in(day["case"], new_cases))))
    assert (result["changed"], result["traces"][1]) == (False, 0)


def test_the_command_tells_of_cut_cases_and_gives_no_distance_for_them(run, events, month, tmp_path, engine):
    month.save(tmp_path / "model")
    pq.write_table(days(events, 30, 31), tmp_path / "day.parquet")
    result = run("diff", tmp_path / "model", tmp_path / "day.parquet", "--fail-on-change", "--engine", engine)
    assert result.code == 0 and "began before the input" in result.out and "Extra surprise" not in result.out
