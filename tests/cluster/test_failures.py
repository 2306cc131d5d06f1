"""What the command says when its surroundings fail, and while it works."""

import errno
import io
import json
import os
import re
import subprocess
import sys

import pytest

import pdfa_spark
from pdfa_spark.cli.display import showing_progress
from pdfa_spark.cli.failures import describe
from pdfa_spark.cli.job import run_job
from pdfa_spark.core import progress
from pdfa_spark.storage.store import save_model
from tests.cluster.processes import COMMAND, ROOT, call, read_until, running
from tests.storage.models import model_number, snapshot


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        ("sys.modules['pyspark'] = None", "needs pyspark"),
        ("os.environ['JAVA_HOME'] = '/nowhere'", "could not start Java.*/nowhere"),
    ],
)
def test_a_missing_pyspark_or_java_gets_one_message(undisturbed, tmp_path, setup, cause):
    save_model(model_number(1), tmp_path)
    before = snapshot(tmp_path)
    learn = "learn", "-q", undisturbed.log, "-o", tmp_path, "--engine", "spark"
    done = call(*COMMAND[:2], f"import os, sys; {setup}; {COMMAND[2]}", *learn, code=2)
    assert re.fullmatch(f"Error: .*{cause}.*--engine embedded.*\n", done.stderr)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("number", "code", "advice"), [(errno.EACCES, 2, "permissions"), (errno.ENOSPC, 1, "disk is full")]
)
def test_a_failed_write_gets_one_message(undisturbed, tmp_path, run, monkeypatch, number, code, advice):
    def fail(*arguments):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("pdfa_spark.core.files._sync", fail)
    result = run("traces", "-q", undisturbed.log, "-o", tmp_path / "traces.csv")
    assert (result.code, result.err.count("\n"), os.listdir(tmp_path)) == (code, 1, [])
    assert advice in result.err


def test_a_reader_that_leaves_early_gets_no_complaint(undisturbed):
    with running(*COMMAND, "traces", "-q", undisturbed.log, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["events"]
        process.stdout.close()
        assert process.stderr.read() == ""


def test_a_scheduler_that_stops_the_job_leaves_no_draft(undisturbed, tmp_path):
    stall = (
        "import time, pdfa_spark.core.files as f; f._publish = lambda *_: print('ready') or time.sleep(60)"
    )
    traces = "traces", undisturbed.log, "-o", tmp_path / "traces.csv"
    with running(sys.executable, "-uc", f"{stall}; {COMMAND[2]}", *traces) as process:
        read_until(process, "ready")
        assert os.listdir(tmp_path)
    assert (process.returncode, os.listdir(tmp_path)) == (1, [])


def test_an_executors_error_is_cut_down_to_its_cause(spark):
    with pytest.raises(Exception, match="Traceback") as caught:
        spark.range(1, numPartitions=1).mapInArrow(lambda _: __import__("absent"), "id long").collect()
    message, code = describe(caught.value)
    assert re.fullmatch("Spark failed: ModuleNotFoundError: No module named 'absent'.*--archives.", message)
    assert code == 1


def work():
    with showing_progress(), progress.timings() as seconds, progress.phase("Stage 1"):
        for done in range(101):
            progress.status("[red]12 states\x1b[2J", done / 100)
        progress.logger.warning("3 rows skipped")
    return seconds


def test_without_a_terminal_progress_is_a_few_plain_lines(capsys):
    assert list(work()) == ["Stage 1"]
    lines = [line.split(" ", 2)[2] for line in capsys.readouterr().err.splitlines()]
    assert lines == ["Stage 1", *[r"[red]12 states\x1b[2J"] * 2, "Warning: 3 rows skipped"]


def test_on_a_terminal_progress_is_a_live_line(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    work()
    assert r"Stage 1: [red]12 states\x1b[2J" in screen.getvalue()
    assert "100%" in screen.getvalue()
    assert "Warning: 3 rows skipped\n" in screen.getvalue()


def test_a_job_takes_its_options_from_a_file_and_the_command_line(undisturbed, tmp_path, capsys, monkeypatch):
    def job(settings, *arguments):
        (tmp_path / "job.json").write_text(json.dumps(settings))
        with pytest.raises(SystemExit) as stop:
            run_job("score", ["--config", "job.json", *arguments])
        return stop.value.code

    monkeypatch.chdir(tmp_path)
    undisturbed.model.save("model")
    settings = {"model": "model", "inputs": str(undisturbed.log), "output": "a.csv", "fail_on_anomaly": True}
    assert job(settings | {"false-alarm-rate": 0.5}, "-o", "b.csv") == 3
    assert [path.name for path in tmp_path.glob("*.csv")] == ["b.csv"]
    assert job({"colour": "red"}) == 2
    assert 'no setting "colour"' in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.spark
def test_the_settings_in_conf_run_on_the_demo(tmp_path):
    call(*COMMAND, "demo", cwd=tmp_path)
    for name in ("learn", "score"):
        settings = ROOT / "conf/local.conf", "--conf", "spark.ui.enabled=false"
        job = ROOT / f"jobs/{name}.py", "--config", ROOT / f"conf/{name}.json"
        call(ROOT / "conf/submit", *settings, *job, cwd=tmp_path)
    assert pdfa_spark.load(tmp_path / "demo/spark-model").summary["states"] > 1
    assert (tmp_path / "demo/spark-scores.parquet").is_file()
