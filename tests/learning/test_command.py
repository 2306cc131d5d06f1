"""`pdfa-spark learn` and its Python twin, as a user meets them."""

import json
import math

import pytest

import pdfa_spark


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "log.txt"
    path.write_text("open pay ship\n" * 300 + "open cancel\n" * 100)
    return path


def test_summary_for_people_and_for_programs(run, log, tmp_path):
    told = run("learn", log, "--format", "lines", "-o", tmp_path / "model")
    assert told.code == 0 and "from 400 traces (1,100 events, 4 kinds)" in told.out
    assert "Stage 1" in told.err
    summary = json.loads(run("learn", log, "--format", "lines", "-o", tmp_path / "model", "--json").out)
    entropy = -(0.75 * math.log2(0.75) + 0.25 * math.log2(0.25)) / 3.75
    assert summary["held_out_bits_per_event"] == pytest.approx(entropy, rel=0.03)
    assert (summary["states"], summary["transitions"], summary["skipped_rows"]) == (4, 4, 0)
    assert summary["input"] == [str(log)] and "Stage 1" in summary["seconds"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--delta", "0.1"], "--delta needs --method paper"),
        (["--method", "paper", "--counts"], "--counts does not go with --method paper"),
        (["--decay", "0.5"], "--decay applies only to an update"),
        (["--max-states", "0"], "--max-states must be at least 1"),
        (["--outliers", "0.7"], "--outliers must be"),
        (["--budget", "5"], "--budget must be"),
        (["--from", "nowhere"], "nowhere"),
        (["missing.txt"], "missing.txt"),
    ],
)
def test_a_wrong_call_names_its_cause_and_leaves_the_model(run, log, tmp_path, options, cause):
    model = tmp_path / "model"
    pdfa_spark.learn([["a"]], output=model)
    before = {path: path.read_bytes() for path in model.rglob("*") if path.is_file()}
    result = run("learn", log, "--format", "lines", "-o", model, *options)
    assert result.code == 2 and cause in result.err
    assert {path: path.read_bytes() for path in model.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("traces", [[[]], [[]] * 10, [["a"]], [["a"], []]])
def test_the_smallest_logs(traces, tmp_path):
    pdfa_spark.learn(traces, counts=True).save(tmp_path / "model")
    model = pdfa_spark.learn([["b", "a"]], from_model=tmp_path / "model")
    assert model.info()["traces"] == len(traces) + 1
    assert model.log_prob(traces[0]) > model.log_prob(["z", "z"]) > -math.inf


def test_log_prob_takes_one_trace():
    model = pdfa_spark.learn([["a", "b"]] * 75 + [["a"]] * 25)
    assert math.exp(model.log_prob(["a", "b"])) == pytest.approx(0.75, abs=0.02)
    for wrong in ("a b", [["a"], ["b"]], iter(["a", "b"])):
        with pytest.raises(pdfa_spark.InputError, match="one trace"):
            model.log_prob(wrong)
