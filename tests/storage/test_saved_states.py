"""States that earlier versions saved, which every later version must go on from.

`python -m tests.storage.test_saved_states` adds those of this version. Never change a release's.
"""

import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

import pdfa_spark
from benchmarks.cut_cases import as_table, days, orders
from benchmarks.state import moment

SAVED = Path(__file__).with_name("saved_states")
EVENTS = as_table(orders(-8, 16).take(np.arange(0, 9600, 12)))


@pytest.fixture(params=sorted(path.name for path in SAVED.glob("*")))
def saved(request, tmp_path):
    """A model and its two states, after the days from 0 up to 12."""
    return shutil.copytree(SAVED / request.param, tmp_path / "saved")


def test_score_goes_on_with_every_held_event(saved):
    model, options = pdfa_spark.load(saved / "model.json"), {"state": saved / "score", "now": moment(13)}
    found = model.score(days(EVENTS, 12, 13), **options).select(
        ["case", "length", "anomaly", "began_earlier"]
    )
    at_once = model.score(days(EVENTS, 0, 13), now=moment(13)).select(found.column_names).to_pylist()
    assert len(found) > 100 and all(row in at_once for row in found.to_pylist())
    with pytest.raises(pdfa_spark.InputError, match="before its last run"):
        model.score(days(EVENTS, 11, 12), **options)


def test_score_takes_no_saved_event_twice(saved):
    model, state = pdfa_spark.load(saved / "model.json"), saved / "score"
    with pytest.raises(pdfa_spark.InputError, match="would count twice"):
        model.score(days(EVENTS, 11.2, 13), state=state)
    rerun = model.score(days(EVENTS, 11, 12), state=state, now=moment(12)).select(["case", "length"])
    at_once = model.score(days(EVENTS, 0, 12), now=moment(12)).select(rerun.column_names).to_pylist()
    assert len(rerun) > 100 and all(row in at_once for row in rerun.to_pylist())


def test_learn_takes_no_saved_event_twice(saved):
    earlier = pdfa_spark.load(saved / "model.json")
    options = {"from_model": earlier, "state": saved / "learn"}
    assert pdfa_spark.learn(days(EVENTS, 11, 12), **options).summary == earlier.summary
    for first, stop, reason in (0, 11, "before its last run"), (11.2, 13, "would count twice"):
        with pytest.raises(pdfa_spark.InputError, match=reason):
            pdfa_spark.learn(days(EVENTS, first, stop), **options)


def test_score_can_redo_the_last_saved_run(saved):
    model = pdfa_spark.load(saved / "model.json")
    rows = model.score(days(EVENTS, 11, 11.5), state=saved / "score", redo=True)
    assert len(rows) > 100 and max(rows["end"].to_pylist()).replace(tzinfo=None) < moment(11.5)


def test_learn_takes_each_held_case_once(saved):
    earlier = pdfa_spark.load(saved / "model.json")
    model = pdfa_spark.learn(days(EVENTS, 12, 99), from_model=earlier, state=saved / "learn", complete=True)
    began_within = set(days(EVENTS, 0, 99)["case"].to_pylist()) - set(
        days(EVENTS, -99, 0)["case"].to_pylist()
    )
    assert model.summary["traces"] == pytest.approx(len(began_within), abs=3)
    assert model.summary["traces"] > earlier.summary["traces"] + 100


def save_current(folder):
    shutil.rmtree(folder, ignore_errors=True)
    model = None
    for first, stop in (0, 11), (11, 12):
        rows = days(EVENTS, first, stop)
        model = pdfa_spark.learn(rows, from_model=model, state=folder / "learn", now=moment(stop))
        model.score(rows, state=folder / "score", now=moment(stop))
    model.save(folder / "model.json")


if __name__ == "__main__":
    save_current(SAVED / version("pdfa-spark"))
