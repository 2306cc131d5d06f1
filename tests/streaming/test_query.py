"""Whole queries on files."""

import json
import shutil
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.errors import StreamingQueryException

import pdfa_spark
from pdfa_spark.cli.job import run_job
from pdfa_spark.core.errors import InputError
from tests.state.helpers import contents
from tests.streaming.logs import as_json, assert_as_whole_log, faulty_events, written

EVENTS = faulty_events()


@pytest.fixture
def arrivals(tmp_path):
    (tmp_path / "arrivals").mkdir()
    return tmp_path / "arrivals"


def arrive(folder, name, lines):
    (folder / name).write_text("".join(f"{line}\n" for line in lines))


def test_restarts_and_replays_give_the_verdicts_of_the_whole_log(spark, model, arrivals, folders):
    def run(**options):
        stream = spark.readStream.text(str(arrivals))
        model.score_stream(stream, available_now=True, **folders, **options).awaitTermination()

    def dying_sink(rows, number):
        sunk.append((number, sorted(row.case for row in rows.collect())))
        raise OSError("the database is away")

    sunk = []
    arrive(arrivals, "0.json", map(as_json, EVENTS[:1500]))
    run()

    # It dies after the rows are out, and before the state is saved.
    arrive(arrivals, "1.json", map(as_json, EVENTS[1500:3000]))
    with pytest.raises(StreamingQueryException, match="the database is away"):
        run(sink=dying_sink)
    first_try = written(folders["output"])
    assert sunk == [(1, sorted(row["case"] for row in list(first_try.values())[1]))]
    run()
    assert written(folders["output"]) == first_try

    # It dies after the state is saved, and before Spark notes that.
    saved = contents(folders["state"])
    for commit in (folders["checkpoint"] / "commits").glob("*1*"):
        commit.unlink()
    run()
    assert written(folders["output"]) == first_try and contents(folders["state"]) == saved

    arrive(arrivals, "2.json", map(as_json, EVENTS[3000:]))
    run()
    assert_as_whole_log(spark, model, EVENTS, folders["output"], EVENTS[-1]["time"])


def test_a_stalled_case_is_flagged_while_nothing_arrives(spark, arrivals, folders):
    starts = [1_700_000_000_000 + 1000 * case for case in range(500)]
    log = [
        {"case": str(start), "event": event, "time": start + step * (40 + start // 1000 % 20)}
        for start in starts
        for step, event in enumerate(["ask", "answer"])
    ]
    pq.write_table(pa.Table.from_pylist(log[:1]), arrivals / "0.parquet")
    stream = spark.readStream.schema("case string, event string, time long").parquet(str(arrivals))
    query = pdfa_spark.learn(log, complete=True).score_stream(
        stream, heartbeat=True, interval="1s", **folders
    )
    deadline = time.monotonic() + 120
    while len(written(folders["output"])) < 2 and query.isActive and time.monotonic() < deadline:
        time.sleep(0.1)
    query.stop()
    [first], [second] = list(written(folders["output"]).values())[:2]
    assert first["open"] and not first["anomaly"] and first["file"] is None
    assert second["new_alarm"] and second["reason"] in ("overdue", "stopped early")


def test_the_job_stops_at_a_bad_row_and_at_a_wrong_checkpoint(
    spark, model, arrivals, folders, tmp_path, capsys
):
    def job(*arguments):
        with pytest.raises(SystemExit) as stop:
            run_job("stream", ["--config", str(tmp_path / "job.json"), *arguments])
        return stop.value.code, capsys.readouterr().err

    model.save(tmp_path / "model")
    settings = {"model": tmp_path / "model", "input": arrivals, "available-now": True, **folders}
    (tmp_path / "job.json").write_text(json.dumps(settings, default=str))
    rows = [f"{event['case']},{event['event']},{event['time']}" for event in EVENTS[:3]]
    arrive(arrivals, "day 0.csv", ["case,event,time", *rows, "lost,Packed,never"])

    code, err = job()
    assert code == 2 and "line 5 of" in err and "day 0.csv" in err and "--skip-bad-rows" in err
    code, err = job("--skip-bad-rows")
    assert code == 0 and "Skipped 1 bad line" in err and "Micro-batch 0 is normal: events 3;" in err
    [result] = written(folders["output"]).values()
    assert {row["case"] for row in result} == {event["case"] for event in EVENTS[:3]}

    shutil.rmtree(folders["checkpoint"])
    code, err = job("--skip-bad-rows")
    assert code == 2 and "does not match the checkpoint" in err and "count twice" in err
    code, err = job("--output", str(arrivals / "scores"))
    assert code == 2 and "lies in the input" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": None}, "go nowhere"),
        ({"now": "2024-01-01"}, "leave out --now"),
        ({"interval": "5"}, "Give a duration"),
        ({"available_now": True, "heartbeat": True}, "takes no --interval or --heartbeat"),
        ({"tme": "t"}, 'Did you mean "time"'),
        ({"accepted_from": "nowhere"}, "no model at"),
    ],
)
def test_a_wrong_call_is_refused_before_the_query_starts(spark, model, arrivals, folders, options, message):
    with pytest.raises(InputError, match=message):
        model.score_stream(spark.readStream.text(str(arrivals)), **folders | options)
    assert not spark.streams.active
