"""`--cases-where`, `--distinct`, and what a model keeps of them and of `--where`."""

import json
import random
from datetime import datetime, timezone

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from pdfa_spark.cli.job import run_job
from tests.inputs.helpers import read, reading_of, refusal, save

pytestmark = pytest.mark.slow_on_spark


def deliveries():
    """Shuffled rows, some of which come again later. The age is in one row of each case."""
    rng = random.Random(0)
    rows = [
        {"case": f"c{case}", "event": rng.choice("xyz"), "step": step, "id": step or None}
        | {"age": case if step == 2 else None}
        for case in range(60)
        for step in range(5)
    ]
    again = [row | {"step": row["step"] + 10} for row in rng.sample(rows, 100) if row["id"]]
    expected = {f"c{case}": [row["event"] for row in rows[5 * case : 5 * case + 5]] for case in range(40, 60)}
    return pa.Table.from_pylist(rng.sample(rows + again, len(rows + again))), expected


def in_files(table, folder, files):
    for at in range(files):
        pq.write_table(table.take(list(range(at, len(table), files))), folder / f"{at}.parquet")
    return folder


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr("pdfa_spark.inputs.grouping.by_case.BUCKET_EVENTS", 8)
    monkeypatch.setattr("pdfa_spark.engines.shuffle.LEAST_TASK_EVENTS", 8)


@pytest.mark.parametrize("files", [1, 7])
def test_whole_cases_with_each_row_once(files, engine, tmp_path, small_tasks):
    table, expected = deliveries()
    folder = in_files(table, tmp_path, files)
    assert read(folder, cases_where="age >= 40", distinct="id", engine=engine) == expected


def test_cases_are_picked_before_they_are_cut_and_by_one_row():
    table = {"case": list("aabb"), "event": list("xyxy"), "step": [1, 9, 1, 2], "n": [1, 0, 0, 1]}
    assert read(table, cases_where="n = 1 AND event = 'x'", gap="3") == {"a#1": ["x"], "a#2": ["y"]}
    assert "No row of the data meets --cases-where n = 2" in refusal(table, cases_where="n = 2")
    assert "in --cases-where" in refusal(table, cases_where="colour = 2")
    assert "--cases-where n = is not" in refusal(table, cases_where="n =")
    assert "in --distinct" in refusal(table, distinct="colour")


def test_rows_that_hold_whole_traces(engine, tmp_path, small_tasks):
    ids = [str(at % 10) for at in range(30)] + ["", None]
    table = pa.table({"events": [[f"e{id}"] for id in ids], "delivery": ids})
    found = read(
        in_files(table, tmp_path, 3),
        distinct="delivery",
        cases_where="delivery IS DISTINCT FROM '3'",
        engine=engine,
    )
    assert sorted(found.values()) == sorted([f"e{id}"] for id in set(ids) - {"3"})


def test_a_model_keeps_distinct_and_not_cases_where(tmp_path):
    table, expected = deliveries()
    model = pdfa_spark.learn(table, cases_where="age >= 40", distinct="id")
    assert (model.info()["traces"], model.info()["events"]) == (20, 100)
    model.save(tmp_path / "model")
    model = pdfa_spark.load(tmp_path / "model")
    scores = model.score(table, rows="events", keep="step")
    assert sorted(scores["step"].to_pylist()) == sorted([0, 1, 2, 3, 4] * 60)
    for rows, options in ((table, {"distinct": "none"}), (table.drop_columns("id"), {})):
        assert sum(map(len, read(rows, model.reading, **options).values())) == len(table)


def test_in_a_job_and_an_update(tmp_path):
    pq.write_table(deliveries()[0], log := tmp_path / "log.parquet")
    settings = {"inputs": str(log), "cases-where": "age >= 40", "distinct": "id", "engine": "embedded"}
    config, model = save(tmp_path / "job.json", json.dumps(settings)), tmp_path / "model"
    with pytest.raises(SystemExit, match="0"):
        run_job("learn", ["--config", str(config), "-o", str(model)])
    assert pdfa_spark.load(model).info()["events"] == 100
    assert pdfa_spark.learn(log, from_model=model, cases_where="age < 40").info()["events"] == 300


def test_in_a_pipeline(spark):
    from pdfa_spark.ml import PdfaEstimator

    table, expected = deliveries()
    frame = spark.createDataFrame(table.to_pylist()).repartition(3)
    model = PdfaEstimator(casesWhere="age >= 40", distinctCol="id").fit(frame)
    assert model.pdfa.info()["events"] == 100
    assert {row.case for row in model.transform(frame).collect()} == set(expected)


def late_noise():
    """Only the last row tells that `level` picks events, and its case starts in the first."""
    rows = [(f"c{at // 2}", "x", at, "INFO", f"land{at // 2 % 2}") for at in range(2400)]
    rows.append(("c0", "ERR-4040-01", 2400, "DEBUG", "land0"))
    return pa.table(list(zip(*rows, strict=True)), ["case", "event", "step", "level", "country"])


WHERE = "level <> 'DEBUG' AND country = 'land0' AND event <> 'ERR-4040-01' AND step < 5000"
KEPT = """("level" != 'DEBUG') AND ("event" != 'ERR-4040-01')"""


def test_all_rows_tell_which_conditions_are_kept(tmp_path, small_tasks):
    known = reading_of(in_files(late_noise(), tmp_path, 7), where=WHERE)
    assert known.where.replace('"', "") == KEPT.replace('"', "")
    quiet_day = late_noise().slice(0, 10)
    assert (
        pdfa_spark.learn(
            quiet_day, from_model=pdfa_spark.learn(tmp_path, where=WHERE), where=WHERE
        ).reading.where
        == known.where
    )


def test_a_condition_that_needs_another_to_guard_it_is_not_kept():
    rows = [(f"c{at // 2}", "x", "pay", str(at % 2 + 1) if at > 1500 else "2") for at in range(2000)]
    table = pa.table(list(zip(*rows, ("d", "y", "note", "n/a"), strict=True)), ["case", "event", "kind", "n"])
    where = "kind = 'pay' AND n > 1"
    assert reading_of(table.slice(0, 2000), where=where).where == "(n > 1)"
    assert reading_of(table, where=where).where is None
    assert sum(map(len, read(table, where=where).values())) == 1751


def test_a_frame_keeps_the_same_conditions(spark):
    frame = spark.createDataFrame(late_noise().to_pylist())
    assert reading_of(frame, where=WHERE).where == reading_of(late_noise(), where=WHERE).where


def test_where_on_a_value_that_one_row_of_each_case_has(shared):
    log = shared / "data/process/sepsis.csv"
    assert "--cases-where" in refusal(log, where="Age >= 70")
    old, young = (read(log, cases_where=where) for where in ("Age >= 70", "Age < 70"))
    assert not old.keys() & young.keys()
    assert (old | young).items() <= read(log).items()
    assert len(old) > len(young) > 300


@pytest.mark.parametrize("name", ['"log.level"', "`log.level`", "log.level", "`log`.`level`"])
def test_where_on_a_field_of_a_struct(name, spark):
    rows = [("a", "x", 1, ("INFO",)), ("a", "noise", 2, ("DEBUG",))]
    frame = spark.createDataFrame(rows, "`case` string, event string, step int, log struct<level: string>")
    assert read(frame, where=f"{name} <> 'DEBUG'") == {"a": ["x"]}


@pytest.mark.parametrize("where", ["ts >= '2024-03-01'", "CAST(ts AS DATE) = '2024-03-01'", "hour(ts) < 9"])
def test_where_reads_times_as_utc_in_any_session(where, spark):
    times = [datetime(2024, 2, 29, 23, tzinfo=timezone.utc), datetime(2024, 3, 1, 1, tzinfo=timezone.utc)]
    table = pa.table({"case": ["a", "b"], "event": ["x", "y"], "ts": times})
    zone = spark.conf.get(setting := "spark.sql.session.timeZone")
    spark.conf.set(setting, "America/New_York")
    try:
        frame = spark.createDataFrame(table.to_pylist())
        assert read(frame, where=where) == read(table, where=where) == {"b": ["y"]}
        assert spark.conf.get(setting) == "America/New_York"
    finally:
        spark.conf.set(setting, zone)
