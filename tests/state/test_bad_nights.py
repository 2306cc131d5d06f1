"""Nights on which the process stops, events come twice, or the times disagree."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from benchmarks.cut_cases import days
from benchmarks.state import moment
from pdfa_spark.questions.scoring import write_scores
from tests.state.helpers import held_events, rows_of


@pytest.fixture
def state(model, events, tmp_path):
    """At the start of day 0."""
    model.score(days(events, -15, 0), state=tmp_path / "state", now=moment(0))
    return tmp_path / "state"


def test_about_as_many_cases_move_as_expected(model, events, state, tmp_path):
    held, night = {case for case, _ in held_events(state)}, days(events, 0, 1)
    summary = write_scores(model, night, tmp_path / "scores.csv", state=state)["state"]
    assert summary["moved"] == pytest.approx(len(held & set(night["case"].to_pylist())), abs=3)
    assert summary["expected_to_move"] == pytest.approx(summary["moved"], rel=0.05)
    assert not summary["standstill"]


def test_a_night_on_which_every_case_stalls_is_told_and_can_fail_the_job(run, saved, events, state, tmp_path):
    night = days(events, 0, 1)
    pq.write_table(night.filter(pc.equal(night["event"], "Order placed")), tmp_path / "night.parquet")
    call = "score", saved, tmp_path / "night.parquet"
    told = run(*call, "--state", state, "--quiet", "--fail-on-excess")
    assert told.code == 0 and "In all: 0 moved" in told.err
    assert run(*call, "--state", state, "--fail-on-standstill").code == 3
    assert run(*call, "--fail-on-standstill").code == 2


def test_a_few_cases_that_do_not_move_are_no_standstill(model, events, tmp_path):
    options = {"state": tmp_path / "state", "allow_empty": True}
    model.score(days(events, 0, 0.002), now=moment(0.002), **options)
    summary = write_scores(model, [], tmp_path / "scores.csv", now=moment(1), **options)["state"]
    assert summary["moved"] == 0 and summary["expected_to_move"] > 1 and not summary["standstill"]


def test_three_events_of_a_small_input_that_come_again_are_left_out(model, events, tmp_path):
    first, options = days(events, 0, 1)[:16], {"state": tmp_path / "state"}
    model.score(first, **options)
    summary = write_scores(model, days(events, 0, 1)[13:], tmp_path / "scores.csv", **options)
    assert summary["state"]["repeated_events"] == 3


def test_a_standstill_at_one_step_is_named(model, events, state, tmp_path):
    night = days(events, 0, 1)
    late_steps = ["Shipped", "Delivered", "Delivery missed", "Invoice sent", "Returned"]
    night = night.filter(pc.invert(pc.is_in(night["event"], pa.array(late_steps))))
    summary = write_scores(model, night, tmp_path / "scores.csv", state=state)["state"]
    assert summary["standstill"] and summary["moved"] > summary["expected_to_move"] / 2
    stalled = [each["event"] for each in summary["stalled_after"]]
    assert "Packed" in stalled and "Order placed" not in stalled


def test_an_event_that_is_held_is_not_taken_again(model, events, state, tmp_path):
    held = held_events(state)
    again = [row for row in days(events, -0.1, 0).to_pylist() if (row["case"], row["time"]) in held]
    overlapping = pa.concat_tables([pa.Table.from_pylist(again, events.schema), days(events, 0, 1)])
    summary = write_scores(model, overlapping, tmp_path / "scores.csv", state=state)
    assert summary["state"]["repeated_events"] == len(again) > 100 and summary.verdict == "normal"


def test_a_held_event_cancels_one_copy_of_itself_and_nothing_else(model, events, tmp_path):
    placed, entered = ("a", "Order placed", 0.5), ("a", "Card entered", 0.5)
    others = [(str(number), "Order placed", 0.5) for number in range(200)]
    model.score(rows_of(placed, *others), state=tmp_path)
    later = rows_of(entered, placed, placed, ("b", "Order placed", 0.5))
    rows = model.score(later, state=tmp_path, rows="events").to_pylist()
    assert [row["event"] for row in rows if row["case"] == "a"][:4] == [placed[1], entered[1], placed[1]]
    assert any(row["case"] == "b" for row in rows)


def test_a_first_run_warns_of_a_model_with_no_waits(run, events, tmp_path):
    pdfa_spark.learn(events.slice(0, 5000), complete=True, untimed=True).save(tmp_path / "model")
    for day in 0, 1:
        pq.write_table(days(events, day, day + 1), tmp_path / "night.parquet")
        result = run("score", tmp_path / "model", tmp_path / "night.parquet", "--state", tmp_path / "state")
        assert ("has no waits" in result.err) == (day == 0)


@pytest.mark.parametrize(
    "runs, warning",
    [
        ([(0, 1), (0, 2)], "stopped bringing new events"),
        ([(0, 0)], "stalled cases are found late or never"),
    ],
)
def test_times_that_disagree_give_a_warning(run, saved, events, tmp_path, runs, warning):
    for day, now in runs:
        pq.write_table(days(events, day, day + 1), tmp_path / "night.parquet")
        last = run(
            "score", saved, tmp_path / "night.parquet", "--state", tmp_path / "s", "--now", moment(now)
        )
    assert warning in last.err
