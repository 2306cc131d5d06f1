"""The cases that reach each event, and the time between two, against plain counts."""

import json
from collections import Counter

import numpy as np
import pytest
from pytest import approx

import pdfa_spark
from benchmarks.time_left import excerpt
from benchmarks.timing import DAY, timed_cases, with_waits
from pdfa_spark.cli.job import run_job
from pdfa_spark.traces.batch import Batch

FRIDAY_NOON = 1_700_222_400


def claims(traces):
    """Cases that start a week apart, at noon on a Friday, with a day between events."""
    batch = Batch.from_lists([trace.split() for trace in traces])
    return with_waits(batch, FRIDAY_NOON + 7 * DAY * np.arange(len(batch)), np.full(len(batch.codes), DAY))


def plain_between(log, first, second):
    counts, seconds = Counter(), []
    for trace, times in zip(log.events().to_pylist(), np.split(log.times, log.offsets[1:-1]), strict=True):
        if first in trace:
            start = trace.index(first)
            counts["reversed_cases"] += second in trace[:start]
            counts["cases" if second in trace[start + 1 :] else "without_second"] += 1
            if second in trace[start + 1 :]:
                seconds.append((times[trace.index(second, start + 1)] - times[start]) / 1e6)
    return counts, seconds


CLAIMS = claims(["send check pay"] * 30 + ["pay send", "pay send send check pay", "send", "pay"] * 5)


@pytest.fixture(scope="module")
def model():
    return pdfa_spark.learn(CLAIMS, complete=True)


@pytest.mark.parametrize("days_off", [None, "sat,sun"])
def test_the_time_runs_from_the_first_a_to_the_next_b_in_real_time(days_off):
    result = pdfa_spark.learn(CLAIMS, complete=True, days_off=days_off).analyze(between=["send", "pay"])
    assert result.between.pop("duration") == approx(
        {"median": 2 * DAY, "low": 2 * DAY, "high": 3 * DAY, "mean": 75 / 35 * DAY}
    )
    counts = {"cases": 35, "reversed_cases": 10, "without_second": 10, "open": 0, "timed_cases": 35}
    assert result.between == {"first": "send", "second": "pay", **counts}
    assert [tuple(row.values()) for row in result.reached] == [
        ("pay", 45, 0.9),
        ("send", 45, 0.9),
        ("check", 35, 0.7),
    ]


@pytest.mark.parametrize("budget, tolerance", [(2_000_000, 1e-9), (8000, 0.15)])
def test_a_log_that_is_cut_is_counted_as_it_stands_and_a_sample_is_marked(budget, tolerance):
    whole = timed_cases(6000, 1, 0, 1)
    log = excerpt(whole, *np.quantile(whole.times, [0.2, 0.8]))
    model, traces = pdfa_spark.learn(log, budget=budget), log.events().to_pylist()
    reached = Counter(event for trace in traces for event in set(trace))
    (first, _), (second, _) = reached.most_common(2)
    result, (counts, seconds) = model.analyze(between=(first, second)), plain_between(log, first, second)
    assert result.began_earlier and result.open and result.between.open
    assert result.estimated == (result.between.timed_cases < result.between.cases) == (budget == 8000)
    assert {row.event: row.cases for row in result.reached} == approx(reached, abs=tolerance * len(log) / 3)
    assert {key: result.between[key] for key in counts} == approx(counts, rel=tolerance)
    assert result.between.duration.median == approx(np.median(seconds), rel=2 * tolerance)


def test_an_untimed_model_gives_the_counts_and_events_may_be_numbers():
    between = pdfa_spark.learn([[1, 2, 1]] * 20 + [[2, 1]] * 5).analyze(between=(1, 1)).between
    assert (between.cases, between.without_second, between.duration) == (20, 5, None)


@pytest.mark.parametrize(
    "between, message",
    [(("send", "pya"), 'no event "pya"'), ("ab", "two events"), (["send"], "two events"), (3, "two events")],
)
def test_anything_but_two_known_events_is_refused(model, between, message):
    with pytest.raises(pdfa_spark.InputError, match=message):
        model.analyze(between=between)


def test_the_command_and_the_job_tell_the_same(model, run, tmp_path, capsys):
    model.save(path := tmp_path / "model")
    words = run("analyze", path, "--between", "send", "pay", "--top", 2).out
    assert "From send to pay: 35 cases\n  Half take up to 2 days" in words
    assert "pay comes before send in 10 cases" in words and "(1 more with --top 3)" in words
    config = tmp_path / "job.json"
    config.write_text(json.dumps({"model": str(path), "between": ["send", "pay"], "json": True}))
    with pytest.raises(SystemExit, match="0"):
        run_job("analyze", ["--config", str(config)])
    assert json.loads(capsys.readouterr().out) == model.analyze(between=("send", "pay"))
