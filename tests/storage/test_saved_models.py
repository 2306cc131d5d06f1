"""Models that earlier versions saved, which every later version must open.

`python -m tests.storage.test_saved_models` adds those of this version. Never change a release's.
"""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

import pyarrow.compute as pc
import pytest

import pdfa_spark
from benchmarks.cut_cases import as_table, orders

SAVED = Path(__file__).with_name("saved_models")


@pytest.mark.parametrize("name", ["model", "model.json"])
@pytest.mark.parametrize("release", sorted(path.name for path in SAVED.glob("*")))
def test_a_saved_model_opens_scores_and_takes_an_update(release, name, tmp_path, run):
    path, then = SAVED / release / name, json.loads((SAVED / release / "expected.json").read_text())
    scores = pdfa_spark.load(path).score(then["traces"], engine="embedded", attributes="none")
    assert scores["log_prob"].to_pylist() == pytest.approx(then["log_prob"], rel=1e-12)
    assert scores["anomaly"].to_pylist() == then["anomaly"]
    (tmp_path / "day.txt").write_text("e0 e1\n" * 5)
    options = (
        "--format",
        "lines",
        "--attributes",
        "none",
        "--engine",
        "embedded",
        "--from",
        path,
        "-o",
        tmp_path / "model",
    )
    assert run("learn", tmp_path / "day.txt", *options, "--no-clean").code == 0
    assert pdfa_spark.load(tmp_path / "model").summary["traces"] == then["learned_from"] + 5


def save_current(folder):
    batch = orders(0, 1)
    traces, events = batch.events().to_pylist(), as_table(batch)
    events = events.append_column("team", pc.utf8_slice_codeunits(events["event"], 0, 1))
    model = pdfa_spark.learn(events, counts=True, attributes="team", clean=True, complete=True)
    shutil.rmtree(folder, ignore_errors=True)
    model.save(folder / "model")
    model.save(folder / "model.json")
    probes = [*traces[:5], ["e0", "never seen"]]
    scores = model.score(probes, attributes="none").select(["log_prob", "anomaly"])
    expected = {"learned_from": model.summary["traces"], "traces": probes, **scores.to_pydict()}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    save_current(SAVED / version("pdfa-spark"))
