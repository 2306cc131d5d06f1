import json
import subprocess
from pathlib import Path

import pytest

from tests.analysis.sources import SOURCE, doubled, learned, traces
from tests.cluster.processes import environment, spark_program


@pytest.fixture
def files(tmp_path):
    learned(SOURCE, 3000, 0).save(tmp_path / "model")
    learned(SOURCE, 500, 5).save(tmp_path / "same.json")
    log = traces(doubled(SOURCE, 2), 3000, 1)
    (tmp_path / "new.json").write_text("".join(f"{json.dumps({'events': trace})}\n" for trace in log))
    return tmp_path


def test_only_the_gate_makes_change_a_failure(run, files):
    told = run("diff", files / "model", files / "new.json")
    assert told.code == 0 and told.out.startswith("Changed") and "Steps whose chance changed" in told.out
    gated = run(
        "diff", files / "model", files / "new.json", "--fail-on-change", "--json", "-o", files / "d.json"
    )
    assert gated.code == 3 and json.loads(gated.out) == json.loads((files / "d.json").read_text())
    passed = run("diff", files / "model", files / "same.json", "--fail-on-change", "-o", files / "d.json")
    assert passed.code == 0 and json.loads((files / "d.json").read_text())["changed"] is False


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["new.json", "-o", "same.json"], "not an earlier diff"),
        (["new.json", "-o", "new.json"], "is an input"),
        (["new.json", "-o", "out.csv"], "ends in .json"),
        (["new.json", "same.json"], "only one model"),
        (["missing"], "missing"),
        (["new.json", "--false-alarm-rate", "2"], "below 1"),
    ],
)
def test_a_wrong_call_gets_a_message(run, files, monkeypatch, arguments, message):
    monkeypatch.chdir(files)
    result = run("diff", "model", *arguments)
    assert result.code == 2 and message in result.err


@pytest.mark.spark
@pytest.mark.slow
def test_the_job_fails_on_change_under_spark_submit(files):
    job = Path(__file__).parents[2] / "jobs/drift.py"
    settings = {"model": "model", "inputs": "new.json", "output": "d.json", "fail-on-change": True}
    (files / "settings.json").write_text(json.dumps(settings))
    submit = [spark_program("spark-submit"), "--master", "local[2]", "--conf", "spark.ui.enabled=false"]
    done = subprocess.run(
        [*submit, job, "--config", "settings.json"], cwd=files, env=environment(), timeout=300
    )
    assert done.returncode == 3 and json.loads((files / "d.json").read_text())["changed"]
