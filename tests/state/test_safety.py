"""Reruns, kills, rival jobs, and what the state refuses."""

import json
import shutil
import stat

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality

from benchmarks.cut_cases import days
from benchmarks.state import moment
from pdfa_spark import InputError
from pdfa_spark.cli.job import run_job
from pdfa_spark.incremental.carried import journal
from pdfa_spark.incremental.carried.run import open_state
from pdfa_spark.incremental.carried.scoring import open_carried_scores, score_carried
from pdfa_spark.inputs.read import open_log
from pdfa_spark.scoring.layout import Layout
from pdfa_spark.storage.swap import Conflict
from pdfa_spark.training.calibrating import judge_for
from tests.s3 import s3  # noqa: F401
from tests.state.helpers import contents, manifest_of, rows_of


@pytest.fixture
def night(events):
    return lambda day: days(events, day, day + 1)


def computed(model, data, state, **options):
    return open_carried_scores(model, judge_for(model, None, False), Layout(), data, state, **options)


def test_a_rerun_gives_the_same_and_changes_nothing(run, saved, night, events, tmp_path):
    odd = rows_of(("odd", "Never seen", 1.5)).cast(events.schema)
    for day, rows in enumerate([night(0), pa.concat_tables([night(1), odd])]):
        pq.write_table(rows, tmp_path / f"{day}.parquet")
        arguments = (
            "score",
            saved,
            tmp_path / f"{day}.parquet",
            "--state",
            tmp_path / "state",
            "--fail-on-anomaly",
        )
        first = run(*arguments)
    before, again = contents(tmp_path / "state"), run(*arguments)
    assert (again.code, again.out) == (3, first.out) and contents(tmp_path / "state") == before


def test_a_rerun_with_other_options_replaces_the_last_run(model, night, tmp_path):
    for state in "plain", "mended":
        model.score(night(0), state=tmp_path / state)
    model.score(night(1), state=tmp_path / "mended", now=moment(25))
    for day in 1, 2:
        assert model.score(night(day), state=tmp_path / "mended").equals(
            model.score(night(day), state=tmp_path / "plain")
        )


def test_no_event_is_taken_twice(model, events, night, tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "TUNING", journal.TUNING._replace(state_entries=2))
    for day in range(3):
        model.score(night(day), state=tmp_path)
    before = contents(tmp_path)
    refused = {
        "before its last run": night(1),
        "older than the last 2": night(0),
        "would count twice": days(events, 0, 4),
        "Give only the new files": days(events, 2.4, 4),
    }
    for reason, data in refused.items():
        with pytest.raises(InputError, match=reason):
            model.score(data, state=tmp_path)
    assert contents(tmp_path) == before


def test_a_named_input_is_known_by_its_name(model, night, tmp_path):
    def score(day, name):
        with open_state(tmp_path, "score") as state, open_log(night(day), model.reading, uncut=True) as log:
            score_carried(model, judge_for(model, None, False), Layout(), log, state, None, name).commit()

    for name, day in ("0", 0), ("1", 1), ("1", 1):
        score(day, name)
    for name, reason in ("0", "before its last run"), ("1", "with other events"):
        with pytest.raises(InputError, match=reason):
            score(2, name)


def test_the_second_of_two_jobs_is_refused(model, night, tmp_path):
    model.score(night(0), state=tmp_path / "state")
    with pytest.raises(Conflict, match="Another job"), computed(model, night(2), tmp_path / "state") as slow:
        model.score(night(1), state=tmp_path / "state")
        slow.commit()
    for day in 0, 1:
        model.score(night(day), state=tmp_path / "alone")
    assert model.score(night(2), state=tmp_path / "state") == model.score(night(2), state=tmp_path / "alone")


def test_the_state_is_guarded_and_is_no_input(run, saved, model, night, tmp_path):
    (lake := tmp_path / "lake").mkdir()
    pq.write_table(night(0), log := lake / "0.parquet")
    model.score(log, state=lake / "state")
    assert model.score(lake).equals(model.score(log))

    manifest_of(lake / "state").chmod(0o600)
    model.score(night(1), state=lake / "state")
    newest = json.loads(manifest_of(lake / "state").read_text())["current"]["parts"]
    assert {
        stat.S_IMODE((lake / "state" / name).stat().st_mode)
        for name in [manifest_of(lake / "state"), *newest]
    } == {0o600}

    before = contents(lake)
    refused = {
        "not a state": ["--state", saved],
        "is a file": ["--state", saved / "model.json"],
        "folder of its own": ["--state", lake],
        "would hold": ["--state", tmp_path / "new", "-o", tmp_path / "new" / "scores.csv"],
        "--window": ["--state", tmp_path / "new", "--window", 5],
        "only a part": ["--state", tmp_path / "new", "--cases-where", "event = 'Packed'"],
        "tell the date": ["--state", tmp_path / "new", "--time", "none"],
        "needs --state": ["--timeout", "3d"],
        "Give a duration": ["--state", tmp_path / "new", "--timeout", 3],
        "shorter than --gap": ["--state", tmp_path / "new", "--timeout", "1h", "--gap", "2h"],
    }
    for reason, options in refused.items():
        result = run("score", saved, log, *options)
        assert result.code == 2 and reason in result.err
    assert "not a model" in run("learn", log, "-o", lake / "state").err
    assert run("evaluate", saved, log, "--state", tmp_path / "new").code == 2
    with pytest.raises(InputError, match="only with score and learn"):
        model.diff(log, state=tmp_path / "new")
    assert contents(lake) == before and not (tmp_path / "new").exists()


def test_a_lost_part_is_told(model, night, tmp_path):
    model.score(night(0), state=tmp_path)
    next(tmp_path.glob("_cases-*/*.parquet")).unlink()
    with pytest.raises(InputError, match="is damaged"):
        model.score(night(1), state=tmp_path)


def test_a_job_takes_the_state_from_its_settings(saved, night, tmp_path):
    pq.write_table(night(0), tmp_path / "log.parquet")
    settings = {"state": str(tmp_path / "state"), "timeout": "9d", "allow_empty": True, "engine": "embedded"}
    (tmp_path / "job.json").write_text(json.dumps(settings))
    with pytest.raises(SystemExit, match="0"):
        run_job("score", [str(saved), str(tmp_path / "log.parquet"), "--config", str(tmp_path / "job.json")])
    assert manifest_of(tmp_path / "state").exists()


def test_on_an_object_store(model, night, tmp_path, s3, engine):  # noqa: F811
    for day in 0, 1, 1, 2:
        found = model.score(
            night(day), state=f"{s3}/state-{engine}", engine=engine if day == 1 else "embedded"
        )
        assert found == model.score(night(day), state=tmp_path)


def test_a_dataframe_of_scores_outlives_the_state(spark, model, night, tmp_path):
    for state in "frames", "tables":
        model.score(night(0), state=tmp_path / state)
    scores = model.score(spark.createDataFrame(night(1)), state=tmp_path / "frames")
    shutil.rmtree(tmp_path / "frames")
    columns = ["case", "length", "p_value", "open", "new_alarm"]
    expected = spark.createDataFrame(model.score(night(1), state=tmp_path / "tables").select(columns))
    assert_df_equality(scores.select(columns), expected, ignore_row_order=True, ignore_nullable=True)
