"""The chance of being late, against the processes that made the logs."""

import json
from datetime import timedelta

import numpy as np
import pytest
from pytest import approx

import pdfa_spark
from benchmarks.real.deadlines import Trial, every_prefix
from benchmarks.time_left import excerpt
from benchmarks.timing import DAY, timed_cases, with_waits
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import end_times, start_times
from tests.timing.test_time_left import HOUR, START, spread, tickets

CASES = 6000
TO_ASSIGN, TO_CLOSE = spread(HOUR, 200_000, 2), spread(3 * HOUR, 200_000, 3)  # the true waits


def running(events, *waits):
    return with_waits(Batch.from_lists([events]), np.array([START]), np.array([0, *waits]))


def late(model, cases, deadline, **options):
    return model.predict(cases, deadline=deadline, **options)["late"].to_pylist()


@pytest.fixture(scope="module")
def model():
    return pdfa_spark.learn(tickets(spread(HOUR, CASES), spread(3 * HOUR, CASES, 1)))


@pytest.mark.parametrize("hours", [0, 1, 2.5, 7])
def test_the_chance_allows_for_the_time_elapsed_and_the_silence(model, hours):
    silence, assigned = hours * HOUR, running(["open", "assign"], 2 * HOUR)
    expected = np.mean((TO_ASSIGN + TO_CLOSE)[silence < TO_ASSIGN] > 6 * HOUR)
    assert late(model, running(["open"]), "6h", now=int(START + silence)) == approx([expected], abs=0.06)
    expected = np.mean(TO_CLOSE[silence < TO_CLOSE] > 4 * HOUR)
    assert late(model, assigned, "6h", now=int(START + 2 * HOUR + silence)) == approx([expected], abs=0.05)


@pytest.mark.parametrize("events", [[], ["open", "assign"], ["open", "assign", "close"]])
def test_a_list_of_events_counts_the_time_that_they_took_too(model, events):
    expected = np.mean(TO_ASSIGN + TO_CLOSE > 5 * HOUR)
    assert model.predict(events, deadline=timedelta(hours=5)).late == approx(expected, abs=0.03)


def test_a_case_that_ended_is_settled_and_one_long_overdue_is_not(model):
    closed = running(["open", "assign", "close"], HOUR, HOUR)
    assert late(model, closed, "119m") == [1]
    assert late(model, closed, "2h", now=int(START + DAY)) == approx([0], abs=1e-3)
    chances = [late(model, running(["open"]), f"{days}d", now=int(START + 10 * DAY))[0] for days in (9, 20)]
    assert chances == approx([1, 0.25])


def test_a_case_that_may_have_ended_is_less_likely_late_the_longer_it_is_silent():
    batch = Batch.from_lists([["open", "solve"], ["open", "solve", "reopen"]] * 1500)
    waits = np.where(batch.codes == 2, spread(DAY, len(batch.codes)), 60)
    model = pdfa_spark.learn(with_waits(batch, START + 10 * HOUR * np.arange(len(batch)), waits))
    for silence in 0, DAY, 3 * DAY:
        still, beyond = (np.mean(spread(DAY) > each) for each in (silence, max(silence, 2 * DAY)))
        chances = late(model, running(["open", "solve"], 60), "2d", now=int(START + 60 + silence))
        assert chances == approx([beyond / (1 + still)], abs=0.03)


def test_the_chances_are_calibrated_and_the_same_on_both_engines(engine):
    model, cases = pdfa_spark.learn(timed_cases(2000, 1, 0)), timed_cases(500, 1, 1)
    whole, seen = every_prefix(cases)
    totals = (end_times(whole) - start_times(whole)) / 1e6
    deadline = timedelta(seconds=np.median(totals))
    chances = late(model, seen, deadline, engine=engine)
    assert chances == late(model, seen, deadline, engine="embedded")
    calibration, brier, base_rate = Trial(np.array(chances), totals > deadline.total_seconds()).errors()
    assert calibration / len(seen) < 0.05 and brier < 0.8 * base_rate


def test_the_deadline_is_real_time_with_days_off():
    cases = tickets(spread(DAY, 2000), spread(3 * DAY, 2000, 1))
    model, expected = pdfa_spark.learn(cases, days_off="sat,sun"), np.mean(TO_ASSIGN + TO_CLOSE > 5 * HOUR)
    assert late(model, running(["open"]), "5d") == approx([expected], abs=0.04)
    assert late(model, running(["open", "assign"], 6 * DAY), "5d") == [1]


def test_cut_cases_make_no_case_seem_quicker(tmp_path):
    cases = tickets(spread(5 * DAY, CASES, 0, 0.2), spread(10 * DAY, CASES, 1, 0.2), days=80)
    pdfa_spark.learn(excerpt(cases, 0, (START + 80 * DAY) * 1e6)).save(tmp_path / "model")
    model, window = pdfa_spark.load(tmp_path / "model"), (START + np.array([30, 38]) * DAY) * 1e6
    expected = np.mean(end_times(cases) - start_times(cases) > 15 * DAY * 1e6)
    assert model.predict([], deadline="15d").late == approx(expected, abs=0.04)
    seen = excerpt(cases, *window)
    began_earlier = seen.codes[seen.offsets[:-1]] > 0
    assert np.mean(np.array(late(model, seen, "15d"))[began_earlier]) == approx(expected, abs=0.05)


def test_the_open_cases_of_a_cut_log_count_as_late(tmp_path):
    is_slow = np.random.default_rng(0).random(CASES) < 0.3
    cases = tickets(HOUR, np.where(is_slow, spread(25 * DAY, CASES, 0, 0.3), spread(DAY, CASES, 1)), days=50)
    pdfa_spark.learn(excerpt(cases, 0, (START + 50 * DAY) * 1e6)).save(tmp_path / "model")
    assert late(pdfa_spark.load(tmp_path / "model"), running(["open"]), "10d") == approx([0.3], abs=0.05)


def test_a_timer_just_past_the_deadline_makes_a_silent_case_late():
    to_assign = np.random.default_rng(0).uniform(0, 25 * DAY, CASES)
    model = pdfa_spark.learn(tickets(to_assign, 31 * DAY - to_assign), complete=True)
    for day in 6, 20:
        case, now = running(["open", "assign"], day * DAY), int(START + 28 * DAY)
        chances = [late(model, case, deadline, now=now)[0] for deadline in ("30d", "32d")]
        assert chances == approx([1, 0], abs=0.15)


def test_the_chance_follows_a_process_that_has_changed():
    model = pdfa_spark.learn(tickets(HOUR, np.append(spread(DAY, 1000), spread(HOUR, 1000))))
    assert model.predict(["open"], deadline="12h").late < 0.05


def test_the_command_tells_the_chance_and_refuses_what_it_cannot_use(model, run, tmp_path):
    model.save(path := tmp_path / "model")
    told = json.loads(run("predict", path, "open", "--deadline", "5h", "--json").out)
    assert told == model.predict(["open"], deadline="5h")
    assert (
        f"longer than 5h in all: {told['late']:.1%}" in run("predict", path, "open", "--deadline", "5h").out
    )
    log = tmp_path / "log.csv"
    log.write_text("case,event,time\n1,open,2027-01-04 09:00\n1,assign,2027-01-04 15:00\n")
    header, row = run("predict", path, "-i", log, "--deadline", "5h").out.splitlines()
    assert header.replace('"', "").endswith(",late") and float(row.rpartition(",")[2]) == 1
    assert "Give a duration" in run("predict", path, "open", "--deadline", "5").err
    with pytest.raises(pdfa_spark.InputError, match="how long cases take"):
        pdfa_spark.learn([["a", "b"]] * 20).predict(["a"], deadline="5h")
