from dataclasses import replace
from datetime import datetime, timedelta, timezone

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from benchmarks.cut_cases import DAY_ZERO, as_table, days, orders
from pdfa_spark.inputs.read import open_log
from pdfa_spark.traces.batch import Batch


def moment(day):
    return datetime.fromtimestamp(DAY_ZERO / 1e6, timezone.utc) + timedelta(days=day)


def case(name, day, *events):
    """A case whose events come half a day apart."""
    rows = [
        {"case": name, "event": event, "time": moment(day + step / 2)} for step, event in enumerate(events)
    ]
    return pa.Table.from_pylist(rows, as_table(orders(0, 1)).schema)


def row_of(rows, name):
    return rows.filter(pc.equal(rows["case"], name)).to_pylist()[0]


def test_single_days_raise_hardly_any_alarm(events, month):
    rows = pa.concat_tables(month.score(days(events, day, day + 1)) for day in range(30, 40))
    assert np.mean(rows["anomaly"].to_numpy()) <= 0.005
    assert np.mean(month.score(days(events, 30, 31), complete=True)["anomaly"].to_numpy()) > 0.9


def test_a_case_is_called_open_if_and_only_if_it_goes_on_nearly_always(events, month):
    rows = month.score(days(events, 30, 40))
    goes_on = pc.is_in(rows["case"], days(events, 40, 200)["case"].cast(pa.string()))
    assert np.mean(pc.equal(rows["open"], goes_on).to_numpy()) > 0.98


def test_faults_within_a_fragment_are_still_found(events, month):
    faults = [
        case("skip", 30.1, "Card charged", "Shipped"),
        case("new", 30.1, "Packed", "Printer on fire"),
        case("no start", 43, "Card entered", "Card declined", "Order cancelled"),
    ]
    for fault, stop, reason in zip(
        faults, (31, 31, 50), ("unexpected event", "new event", "unexpected event"), strict=True
    ):
        rows = month.score(pa.concat_tables([days(events, 30, stop), fault]))
        assert row_of(rows, fault["case"][0].as_py())["reason"] == reason


def test_a_silent_case_is_first_open_then_overdue_then_stopped(month):
    def verdict(days_later):
        return month.score(
            case("a", 0, "Order placed", "Card entered"), now=moment(0.5 + days_later)
        ).to_pylist()[0]

    assert (verdict(1)["open"], verdict(1)["anomaly"]) == (True, False)
    overdue = verdict(12)
    assert (overdue["reason"], overdue["flagged_by"], overdue["event"]) == ("overdue", "time", "<end>")
    assert overdue["waited"] == 12 * 86_400
    assert overdue["usual_wait"] == pytest.approx(0.75 * np.exp(-(0.7**2) / 2) * 86_400, rel=0.1)
    assert verdict(3000)["reason"] == "stopped early"
    assert all(verdict(later)["anomaly"] for later in (15, 20, 40, 100))


def test_a_stalled_case_is_flagged_alone_and_among_finished_cases(month, caplog):
    finished = as_table(orders(30, 35, seed=3))
    end = (finished["time"][-1].as_py() - moment(0)) / timedelta(days=1)
    for day in (32, end - 0.6, end):
        stalled = case("stalled", day, "Order placed", "Card entered")
        assert (
            row_of(month.score(pa.concat_tables([finished, stalled])), "stalled")["reason"] == "stopped early"
        )
    assert row_of(month.score(stalled), "stalled")["reason"] == "stopped early"
    assert "too few to be sure" in caplog.text


@pytest.mark.parametrize("stray_day", [27_000, -19_000])
def test_a_stray_time_changes_no_other_verdict(events, month, stray_day):
    day = days(events, 30, 31)
    rows = month.score(pa.concat_tables([day, case("stray", stray_day, "Order placed")]))
    assert rows.filter(pc.not_equal(rows["case"], "stray")).to_pylist() == month.score(day).to_pylist()


def test_log_prob_stays_that_of_a_whole_case(events, month):
    day = days(events, 30, 30.1)
    traces = pdfa_spark.read_traces(day)["events"].to_pylist()
    assert month.score(day)["log_prob"].to_pylist() == [month.log_prob(trace) for trace in traces]


def test_a_visit_that_is_silent_past_the_gap_has_ended():
    visits = as_table(orders(0, 10, sigma=0.2))
    model = pdfa_spark.learn(visits, gap="2d", complete=True)
    rows = [model.score(case("a", 0, "Order placed"), now=moment(day)).to_pylist()[0] for day in (0.5, 2.1)]
    assert [(row["open"], row["reason"]) for row in rows] == [(True, None), (False, "stopped early")]


def test_evaluation_of_an_extract_is_about_that_of_whole_cases(events, month):
    cut, whole = month.evaluate(days(events, 30, 60)), month.evaluate(orders(0, 30, seed=4))
    assert cut["bits_per_event"] == pytest.approx(whole["bits_per_event"], rel=0.05)
    assert cut["began_earlier"] > 1000 and cut["open"] > 1000 and whole["open"] == 0


def test_a_model_with_no_waits_warns_of_a_cut_input(events, caplog):
    model = pdfa_spark.learn(orders(0, 3), untimed=True)
    model.score(as_table(orders(0, 10, seed=2)))
    assert "looks cut" not in caplog.text
    model.score(days(events, 30, 31))
    assert "looks cut" in caplog.text


def test_the_commands_say_how_many_cases_were_cut(run, events, tmp_path, engine):
    for name, (first, stop) in {"month": (0, 15), "day": (30, 31)}.items():
        pq.write_table(days(events, first, stop), tmp_path / f"{name}.parquet")
    model, day = tmp_path / "model", tmp_path / "day.parquet"
    assert "that began before the input" in run("learn", tmp_path / "month.parquet", "-o", model).out
    scored = run("score", model, day, "-o", tmp_path / "s.parquet", "--engine", engine, "--fail-on-excess")
    assert scored.code == 0 and "may still be open" in scored.err
    assert pq.read_table(tmp_path / "s.parquet").to_pylist() == pdfa_spark.load(model).score(day).to_pylist()
    assert "may still be open" in run("evaluate", model, day).out
    assert "not both" in run("score", model, day, "--complete", "--now", "2024-01-01").err
    assert "Give a date and time" in run("score", model, day, "--now", "soon").err


def test_scrambled_cases_are_not_taken_for_fragments(shared):
    with open_log(shared / "data/process/sepsis.csv") as log:
        cases = Batch.concat(log.traces.gather())
    model, owners = pdfa_spark.learn(cases), np.repeat(np.arange(len(cases)), cases.lengths)
    backwards = replace(cases, codes=cases.codes[np.lexsort((-np.arange(len(owners)), owners))])
    assert model.score(backwards)["anomaly"] == model.score(backwards, complete=True)["anomaly"]
