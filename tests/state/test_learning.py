"""`learn --state` takes each case once, and whole."""

import numpy as np
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from benchmarks.cut_cases import as_table, days, orders
from benchmarks.state import moment
from pdfa_spark import InputError, api
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.traces.alphabet import FIRST_EVENT
from tests.state.helpers import contents, rows_of


@pytest.fixture(scope="module")
def opening():
    """A shop that opens on day 0 and takes orders for 30 days."""
    return as_table(orders(0, 30).take(np.arange(3000)))


@pytest.fixture
def nights(events, tmp_path):
    """The paths of three files, of which each holds four days."""
    paths = [tmp_path / "log" / f"{night}.parquet" for night in range(3)]
    paths[0].parent.mkdir()
    for night, path in enumerate(paths):
        pq.write_table(days(events, 4 * night, 4 * night + 4), path)
    return paths


def test_periods_add_up_to_one_run_on_the_whole_cases(opening, tmp_path):
    model = pdfa_spark.learn(days(opening, 0, 24), state=tmp_path)
    assert model.summary["state"]["held"] > 200
    for first, stop in (24, 25), (25, 27), (27, 32):
        model = pdfa_spark.learn(days(opening, first, stop), from_model=model, state=tmp_path)
    model = pdfa_spark.learn(days(opening, 32, 99), from_model=model, state=tmp_path, complete=True)
    whole = pdfa_spark.learn(opening, complete=True)

    # About one case in 5,000 leaves too early, and its rest is then a case of its own.
    assert 3000 <= model.summary["traces"] <= 3002 and model.summary["events"] == len(opening)
    assert model.summary["state"]["held"] == 0
    assert model.automaton.symbol_counts[FIRST_EVENT:].sum() == len(opening)
    assert len(model.part(KeptCases).batch.codes) == len(opening)
    rows = [each.analyze(top=3)["costliest_steps"] for each in (model, whole)]
    for found, expected in zip(*rows, strict=True):
        assert found["count"] == pytest.approx(expected["count"], abs=1)
        assert found["mean_wait"] == pytest.approx(expected["mean_wait"], rel=0.03)
    later = as_table(orders(0, 5, seed=2))
    bits = [each.evaluate(later, complete=True)["bits_per_event"] for each in (model, whole)]
    assert bits[0] == pytest.approx(bits[1], rel=0.01)


def test_cases_that_began_before_the_first_run_are_left_out(model, events, tmp_path, engine):
    updated = pdfa_spark.learn(days(events, 0, 8), from_model=model, state=tmp_path, engine=engine)
    old = set(days(events, -99, 0)["case"].to_pylist())
    new = set(days(events, 0, 8)["case"].to_pylist()) - old
    ended = new - set(days(events, 8, 99)["case"].to_pylist())
    learned = updated.summary["traces"] - model.summary["traces"]
    # A delivered order may yet be returned, so it is held for some days more.
    assert len(ended) / 3 < learned <= len(ended) and updated.summary["began_earlier"] > 500
    assert updated.predict([])["next"][0]["probability"] > 0.999


def test_a_case_that_timed_out_teaches_no_end(model, tmp_path):
    first = model.predict([])["next"][0]["event"]
    stalled = rows_of(*((f"stalled {n}", first, n / 1000) for n in range(500)))
    held = pdfa_spark.learn(stalled, from_model=model, state=tmp_path)
    assert held.summary["state"]["learned"] == 0 and held.automaton is model.automaton
    after = pdfa_spark.learn([], from_model=held, state=tmp_path, now=moment(40), allow_empty=True)
    assert after.summary["state"]["timed_out"] == after.summary["state"]["learned"] == 500
    assert after.log_prob([first]) < model.log_prob([first]) + 0.5


def test_a_kill_between_the_two_writes_is_mended_by_the_retry(run, saved, nights, tmp_path, monkeypatch):
    def update(night, name, earlier=None):
        model = tmp_path / name
        return run(
            "learn", nights[night], "--from", earlier or model, "-o", model, "--state", f"{model}-state"
        )

    for name in "calm", "killed":
        assert "The state holds" in update(0, name, saved).out
    with monkeypatch.context() as patch:
        patch.setattr(api, "save_model", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            update(1, "killed")
    assert "run it again first" in update(2, "killed").err
    for night in 1, 2:
        assert update(night, "killed").code == update(night, "calm").code == 0
    calm, killed = (pdfa_spark.load(tmp_path / name) for name in ("calm", "killed"))
    assert killed.summary["state"] == calm.summary["state"]
    assert (killed.automaton.counts == calm.automaton.counts).all()

    before = contents(tmp_path / "calm-state")
    assert "as it was" in update(2, "calm").out
    assert "before its last run" in update(1, "calm").err
    assert "another model" in update(2, "calm", saved).err
    assert contents(tmp_path / "calm-state") == before


def test_of_a_growing_folder_only_the_new_files_are_learned(model, nights, tmp_path):
    by_file = by_folder = model
    (folder := tmp_path / "growing").mkdir()
    for night in nights:
        (folder / night.name).write_bytes(night.read_bytes())
        by_file = pdfa_spark.learn(night, from_model=by_file, state=tmp_path / "by file")
        by_folder = pdfa_spark.learn(folder, from_model=by_folder, state=tmp_path / "by folder")
    assert by_folder.summary["state"] == by_file.summary["state"]
    assert (
        pdfa_spark.learn(folder, from_model=by_folder, state=tmp_path / "by folder").summary
        == by_folder.summary
    )


def test_score_and_learn_each_have_a_folder_of_their_own(model, events, tmp_path):
    model.score(days(events, 0, 1), state=tmp_path)
    with pytest.raises(InputError, match="belongs to `score`"):
        pdfa_spark.learn(days(events, 1, 2), from_model=model, state=tmp_path)
