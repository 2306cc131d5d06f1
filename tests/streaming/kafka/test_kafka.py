"""The job and the Python call on a real broker."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pyspark
import pytest
from pyspark.errors import StreamingQueryException

import pdfa_spark
from pdfa_spark.incremental.streams.sources import open_stream
from tests.streaming.logs import as_json, assert_as_whole_log, faulty_events, session_lines, written

ROOT = Path(__file__).parents[3]


def produce(spark, broker, topic, messages):
    """`messages` are pairs of a partition and a value, which keep their order."""
    frame = spark.createDataFrame(messages, "partition int, value string").coalesce(1)
    frame.write.format("kafka").option("kafka.bootstrap.servers", broker).option("topic", topic).save()


def test_a_killed_job_goes_on_through_a_backlog_to_the_verdicts_of_the_whole_log(
    spark, broker, connector, model, folders, tmp_path
):
    # Partition 1 is busier, and is also filled with messages that are no events, so it lags far behind.
    events = faulty_events()
    noise = [(1, as_json(events[10] | {"event": "ping"}))] * 1500
    messages = [(int(event["case"][-1] > "2"), as_json(event)) for event in events]
    produce(spark, broker, "orders", [*messages[:10], *noise, *messages[10:]])
    model.save(tmp_path / "model")
    settings = {
        "model": tmp_path / "model",
        "input": f"kafka://{broker}/orders",
        "source-option": "maxOffsetsPerTrigger=1200",
        "where": "event <> 'ping'",
        **folders,
    }
    (tmp_path / "job.json").write_text(json.dumps(settings, default=str))
    submit = [Path(pyspark.__file__).parent / "bin/spark-submit", "--master", "local[2]", "--jars", connector]
    command = [*submit, "--conf", "spark.ui.enabled=false", ROOT / "jobs/stream.py", "--config", "job.json"]

    with (tmp_path / "job.log").open("w") as log:
        job = subprocess.Popen(command, cwd=tmp_path, stdout=log, stderr=log, start_new_session=True)
        try:
            deadline = time.monotonic() + 300
            while len(written(folders["output"])) < 3:
                assert job.poll() is None and time.monotonic() < deadline, Path(log.name).read_text()[-3000:]
                time.sleep(0.02)
        finally:
            os.killpg(job.pid, signal.SIGKILL)
            job.wait()
    before_restart = written(folders["output"])
    again = subprocess.run([*command, "--available-now"], cwd=tmp_path, capture_output=True, text=True)
    assert again.returncode == 0, again.stdout[-3000:] + again.stderr[-3000:]

    after_restart = written(folders["output"])
    assert len(after_restart) > len(before_restart) and before_restart.items() <= after_restart.items()
    now = min(max(e["time"] for e in events if (e["case"][-1] > "2") == side) for side in (False, True))
    assert_as_whole_log(spark, model, events, folders["output"], now)


def test_raw_lines_go_on_past_a_bad_message_once_that_is_allowed(spark, broker, folders, tmp_path):
    def run(**options):
        stream = open_stream(spark, f"kafka://{broker}/lines", None, {})
        model.score_stream(
            stream, available_now=True, engine="spark", **folders, **options
        ).awaitTermination()

    (tmp_path / "app.log").write_text("\n".join(line for n in range(400) for line in session_lines(n)))
    model = pdfa_spark.learn(tmp_path / "app.log", case=r"session (s\d+)", complete=True)
    opened, _, closed = session_lines(400)
    produce(spark, broker, "lines", [(0, opened)])
    run()
    produce(spark, broker, "lines", [(0, "session s7 has lost its time"), (0, None), (0, closed)])
    with pytest.raises(StreamingQueryException, match="message 1 of partition 0 of lines.*--skip-bad-rows"):
        run()
    run(skip_bad_rows=True)

    [first], [second] = written(folders["output"]).values()
    assert not first["anomaly"] and second["new_alarm"] and second["length"] == 2
    assert (second["file"], second["line"]) == ("partition 0 of lines", 3)
    assert second["event"] in model.reading.templates
