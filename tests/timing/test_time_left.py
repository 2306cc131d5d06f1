import json
from dataclasses import replace
from datetime import datetime, timezone

import numpy as np
import pytest
from pytest import approx

import pdfa_spark
from benchmarks.time_left import accuracy, excerpt, prefixes
from benchmarks.timing import DAY, timed_cases, with_waits
from pdfa_spark.cli.wording import duration
from pdfa_spark.questions.prediction.forecast import TIME_COLUMNS
from pdfa_spark.traces.batch import Batch

HOUR = 3600.0
START = 1.7e9


def tickets(to_assign, to_close, start=START, days=1000):
    """Cases of open, assign and close, with these waits, which start evenly over so many days."""
    to_assign, to_close = np.broadcast_arrays(to_assign, to_close)
    waits = np.column_stack([np.zeros(len(to_assign)), to_assign, to_close]).ravel()
    batch = Batch.from_lists([["open", "assign", "close"]] * len(to_assign))
    return with_waits(batch, start + np.linspace(0, days * DAY, len(batch)), waits)


def spread(median, count=20_000, seed=0, sigma=0.7):
    return median * np.random.default_rng(seed).lognormal(0, sigma, count)


@pytest.fixture(scope="module")
def model():
    return pdfa_spark.learn(tickets(spread(HOUR), spread(3 * HOUR, seed=1)))


@pytest.mark.parametrize("sigma", [0.3, 1.0])
def test_the_range_holds_four_fifths_of_the_true_times_left(sigma):
    _, held = accuracy(pdfa_spark.learn(timed_cases(3000, sigma, 0)), timed_cases(1000, sigma, 1))
    assert 0.75 <= held <= 0.87


@pytest.mark.parametrize("silence", [0, HOUR, 2.5 * HOUR])
def test_the_time_left_is_that_of_the_cases_that_were_silent_as_long(model, silence):
    first, second = spread(HOUR, 100_000, 2), spread(3 * HOUR, 100_000, 3)
    left, wait = ((each - silence)[first > silence] for each in (first + second, first))
    running = with_waits(Batch.from_lists([["open"]]), np.array([START]), np.zeros(1))
    [row] = model.predict(running, now=datetime.fromtimestamp(START + silence, timezone.utc)).to_pylist()
    expected = [*np.quantile(left, [0.5, 0.1, 0.9]), np.median(wait)]
    assert [row[name] for name in TIME_COLUMNS] == approx(expected, rel=0.2)


def test_an_overdue_case_has_time_left_and_a_finished_one_has_none(model):
    cases = with_waits(
        Batch.from_lists([["open"], ["open", "assign", "close"]]), np.full(2, START), np.ones(4)
    )
    overdue, finished = model.predict(cases, now=int(START + 10 * DAY)).to_pylist()
    assert 3 * HOUR < overdue["time_left_low"] < overdue["time_left"] < overdue["time_left_high"] < 100 * DAY
    assert [finished[name] for name in TIME_COLUMNS] == [0, 0, 0, None]


def test_the_time_elapsed_is_used_where_it_tells_the_time_left():
    paces = np.random.default_rng(0).choice([60.0, DAY], 2000)
    model = pdfa_spark.learn(tickets(paces, 2 * paces))
    running, left = prefixes(tickets(np.array([60.0, DAY]), np.array([120.0, 2 * DAY])))
    assert model.predict(running)["time_left"].to_pylist() == approx(left, rel=0.2)


def test_recent_cases_weigh_more_and_an_update_follows_them(model):
    drifting = pdfa_spark.learn(tickets(HOUR, np.append(spread(DAY, 1400), spread(HOUR, 600))))
    assert drifting.predict(["open", "assign"])["time_left"] < 2 * HOUR
    updated = pdfa_spark.learn(tickets(HOUR, spread(DAY, 5000), 1.8e9), from_model=model, decay=0.1)
    assert updated.predict(["open", "assign"])["time_left"] == approx(DAY, rel=0.2)


def test_cases_that_the_end_of_the_input_cuts_short_do_not_shorten_the_time_left():
    cases = tickets(spread(DAY, sigma=0.2), spread(10 * DAY, seed=1, sigma=0.2), days=60)
    model = pdfa_spark.learn(excerpt(cases, 0, (START + 60 * DAY) * 1e6))
    assert model.predict(["open"])["time_left_low"] > 7 * DAY


def test_both_engines_give_the_same_times(engine):
    cases, (running, _) = timed_cases(500, 1, 0), prefixes(timed_cases(30, 1, 1))
    expected = pdfa_spark.learn(cases, engine="embedded").predict(
        running, now="2023-12-24", engine="embedded"
    )
    assert (
        pdfa_spark.learn(cases, engine=engine).predict(running, now="2023-12-24", engine=engine) == expected
    )


def test_a_saved_model_tells_the_times_in_words(model, run, tmp_path):
    model.save(tmp_path / "model")
    assert json.loads(run("predict", tmp_path / "model", "open", "--json").out) == model.predict(["open"])
    told = run("predict", tmp_path / "model", "open", "--reaches", "close").out
    assert "Time left: about 4." in told and "hours" in told and "Chance of reaching close: 100%" in told


def test_an_untimed_model_gives_no_times():
    model = pdfa_spark.learn([["a", "b"]] * 50)
    assert {model.predict(["a"])[name] for name in TIME_COLUMNS} == {None}
    assert model.predict([["a"]])["time_left"].null_count == 1
    assert (model.analyze()["duration"], model.analyze()["costliest_steps"]) == (None, [])
    with pytest.raises(pdfa_spark.InputError, match="no waits"):
        model.sample(1, times=True)


@pytest.mark.parametrize(
    "data, now, message",
    [
        (["open"], "2024-01-01", "goes with a log"),
        ([["open"]], "2024-01-01", "tell the date"),
        ([["open"]], "soon", "soon"),
    ],
)
def test_now_needs_a_moment_and_a_log_with_dates(model, data, now, message):
    with pytest.raises(pdfa_spark.InputError, match=message):
        model.predict(data, now=now)


def test_analyze_tells_how_long_cases_take_and_where(model):
    first, second, result = spread(HOUR), spread(3 * HOUR, seed=1), model.analyze()
    assert result["duration"]["median"] == approx(np.median(first + second))
    costliest = result["costliest_steps"][0]
    assert (costliest["previous"], costliest["event"]) == ("assign", "close")
    assert costliest["share"] == approx(second.sum() / (first + second).sum(), rel=0.01)
    assert (costliest["usual_wait"], costliest["count"]) == approx((np.median(second), 20_000), rel=0.02)


@pytest.mark.parametrize("name", ["sample.csv", "sample.jsonl", "sample.parquet"])
def test_a_model_of_a_timed_sample_has_the_same_waits(run, tmp_path, name):
    model = pdfa_spark.learn(timed_cases(3000, 1, 0))
    model.save(tmp_path / "model")
    assert run("sample", tmp_path / "model", "-n", 3000, "--times", "-o", tmp_path / name).code == 0
    again = pdfa_spark.learn(tmp_path / name)
    assert not model.diff(again)["changed"]
    first, second = (
        {
            (row["previous"], row["event"]): row["usual_wait"]
            for row in each.analyze(top=top)["costliest_steps"]
        }
        for each, top in ((model, 5), (again, 100))
    )
    assert {step: second[step] for step in first} == approx(first, rel=0.15)


def test_times_leave_the_traces_of_a_sample_as_they_are_on_either_engine(engine, monkeypatch):
    cases = timed_cases(500, 1, 0)
    model = pdfa_spark.learn(
        Batch.concat([cases, replace(Batch.from_lists([[]] * 50), times=cases.times[:0])])
    )
    whole = model.sample(60, 3, times=True)
    untimed = model.sample(60, 3, rows="events").select(["case", "event"])
    assert untimed["event"].null_count and whole.select(["case", "event"]) == untimed.drop_null()
    monkeypatch.setattr("pdfa_spark.questions.sampling.count_tasks", lambda *_: 3)
    in_parts = model.sample(60, 3, times=True, engine=engine)
    assert (in_parts if engine == "embedded" else in_parts.toArrow()).to_pylist() == whole.to_pylist()


@pytest.mark.parametrize(
    "seconds, words",
    [
        (0, "0 seconds"),
        (0.0042, "4.2 milliseconds"),
        (60, "1 minute"),
        (2.1 * DAY, "2.1 days"),
        (1234 * DAY, "1,234 days"),
    ],
)
def test_a_duration_is_told_in_words(seconds, words):
    assert duration(seconds) == words
