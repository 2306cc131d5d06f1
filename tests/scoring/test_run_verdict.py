import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

import pdfa_spark
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.questions.scoring import write_scores
from pdfa_spark.scoring.run_verdict import chance_of_as_many


def saved(path, traces):
    path.write_text("".join(" ".join(trace) + "\n" for trace in traces if trace))
    return path


@given(*[st.integers(0, 40)] * 4)
def test_the_chance_is_that_of_fishers_test(hits, misses, usual_hits, usual_misses):
    expected = fisher_exact([[hits, misses], [usual_hits, usual_misses]], alternative="greater").pvalue
    assert chance_of_as_many(hits, hits + misses, usual_hits, usual_hits + usual_misses) == pytest.approx(
        expected
    )


def test_ordinary_nights_pass_although_they_have_alarms(learned, source, tmp_path):
    nights = [
        write_scores(learned, sample_batch(source, 5000, seed=n), tmp_path / "s.parquet")
        for n in range(2, 32)
    ]
    assert np.mean([night["anomalies"] > 0 for night in nights]) > 0.5
    assert all(night.verdict == "normal" for night in nights)


def test_the_gate_fails_on_an_excess_and_not_on_a_stray_alarm(run, orders_path, tmp_path):
    good, bad = ["open", "pay", "pack", "ship"], ["open", "pay", "ship"]

    def night(faults, *options):
        log = saved(tmp_path / "night.txt", [good] * 1000 + [bad] * faults)
        return run("score", orders_path, log, "--format", "lines", *options)

    calm, incident = night(1, "--fail-on-excess"), night(40, "--fail-on-excess")
    assert calm.code == 0 and "This run is normal: no more alarms than chance" in calm.err
    assert incident.code == 3 and "This run is abnormal: more alarms than chance (40," in incident.err
    assert len(incident.out.splitlines()) == 1041
    assert night(1, "--fail-on-anomaly").code == 3
    assert night(40).code == 0
    assert night(1, "--quiet").err == ""
    assert "abnormal" in night(40, "--quiet").err


def test_a_log_of_new_events_is_abnormal_even_to_a_small_model(run, shared, tmp_path):
    lines = (shared / "data/rawlogs/Hadoop_2k.log").read_text().splitlines(keepends=True)
    (tmp_path / "a.log").write_text("".join(lines[:840]))
    (tmp_path / "b.log").write_text("".join(lines[840:]))
    learned = run("learn", tmp_path / "a.log", "--window", 20, "-o", tmp_path / "model")
    assert "1 normal trace in 20" in learned.out and "would miss about" in learned.out
    scored = run("score", tmp_path / "model", tmp_path / "b.log", "--fail-on-excess")
    assert scored.code == 3 and "more new events than usual (9" in scored.err


def test_scoring_the_training_log_says_so(run, tmp_path, source):
    log, other = (
        saved(tmp_path / f"{n}.txt", sample_batch(source, 300, n).events().to_pylist()) for n in (1, 2)
    )
    pdfa_spark.learn(log, format="lines", output=tmp_path / "model")
    assert "This is the log that the model learned from" in run("score", tmp_path / "model", log).err
    assert "learned from" not in run("score", tmp_path / "model", other).err


def test_learn_is_quiet_when_asked_and_claims_nothing_when_nothing_was_new(run, tmp_path):
    options = saved(tmp_path / "a.txt", [["a", "b"]] * 50), "--format", "lines", "-o", tmp_path / "model"
    first = run("learn", *options, "--quiet")
    assert (first.code, first.out, first.err) == (0, "", "")
    again = run("learn", *options, "--from", tmp_path / "model")
    assert "Nothing was new" in again.out and "Learned" not in again.out + again.err
