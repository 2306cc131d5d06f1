"""With any options, the totals of a model that is learned by night agree with what it holds."""

import pyarrow as pa
import pytest

import pdfa_spark
from benchmarks.cut_cases import days
from benchmarks.state import moment
from pdfa_spark import InputError
from pdfa_spark.training.earlier_cases import EarlierCases

STEPS = ["open", "pay", "pack", "ship", "close"]


def orderly(cases, step_days):
    """Fifty cases a day, whose waits vary a little around so many days."""
    return [
        {
            "case": f"{case}",
            "event": event,
            "time": moment(case / 50 + at * step_days * (0.7 + case % 7 / 10)),
        }
        for case in range(cases)
        for at, event in enumerate(STEPS)
    ]


def test_open_cases_that_clean_left_out_are_not_taken_from_the_totals(tmp_path):
    deviant = [
        {"case": f"deviant {case}", "event": event, "time": moment(time)}
        for case, second in enumerate(["ship", "open", "pack"] * 2)
        for event, time in [("open", 11.9), (second, 11.91), ("close", 12.5)]
    ]
    events = pa.Table.from_pylist(orderly(1000, 0.25) + deviant)
    model = pdfa_spark.learn(days(events, 0, 12), state=tmp_path, now=moment(12), clean=True)
    assert model.summary["deviant_cases"] == 6
    model = pdfa_spark.learn(days(events, 12, 30), from_model=model, state=tmp_path, complete=True)
    assert (model.summary["traces"], model.summary["events"]) == (1000, 5000)


def test_cases_that_have_faded_are_not_taken_from_the_totals_in_full(tmp_path):
    events = pa.Table.from_pylist(orderly(1000, 2))
    model = pdfa_spark.learn(days(events, 0, 20), state=tmp_path, now=moment(20))
    for day in range(20, 26):
        options = {"from_model": model, "state": tmp_path, "now": moment(day + 1), "decay": 0.7}
        model = pdfa_spark.learn(days(events, day, day + 1), **options)
        assert model.summary["traces"] == pytest.approx(model.analyze()["cases"], abs=8)


def test_an_untimed_model_counts_its_cut_cases_and_keeps_no_waits(events, tmp_path):
    timed = pdfa_spark.learn(days(events, -8, 12), state=tmp_path / "timed")
    untimed = pdfa_spark.learn(days(events, -8, 12), state=tmp_path / "untimed", untimed=True)
    counts = [
        [model.analyze()[key] for key in ("cases", "began_earlier", "open")] for model in (timed, untimed)
    ]
    assert counts[0] == counts[1]
    assert min(counts[0]) > 0 and not untimed.part(EarlierCases).batch.times.any()


def test_a_now_before_the_events_is_named_as_the_cause(events):
    with pytest.raises(InputError, match="later than --now"):
        pdfa_spark.learn(days(events, -8, 12), now=moment(-20))
