import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from pdfa_spark.ml import PdfaEstimator

pytestmark = pytest.mark.slow_on_spark


def flagged_faults(model, events):
    rows = model.score(events, keep="fault", complete=True)
    return set(rows.filter(rows["anomaly"])["fault"].to_pylist()) - {""}


@pytest.fixture(scope="module")
def cleaned(dirty):
    return pdfa_spark.learn(dirty, attributes="user", clean=True)


def test_the_model_is_that_of_the_ordinary_cases(dirty, cleaned):
    ordinary = pdfa_spark.learn(dirty.filter(pc.equal(dirty["fault"], "")), attributes="user")
    assert np.array_equal(cleaned.automaton.probs, ordinary.automaton.probs)
    assert (cleaned.summary["traces"], cleaned.summary["deviant_cases"]) == (1464, 36)
    assert cleaned.summary["events"] == ordinary.summary["events"]


def test_the_same_faults_are_flagged_later(dirty, cleaned, make_orders, faults):
    tonight = make_orders(100, faults, seed=1)
    assert flagged_faults(cleaned, tonight) == set(faults)
    assert len(flagged_faults(pdfa_spark.learn(dirty, attributes="user"), tonight)) < 3


def test_traces_without_times_are_cleaned_too():
    model = pdfa_spark.learn([list("abcd")] * 1000 + [list("acd")] * 4, clean=True)
    assert (model.summary["traces"], model.summary["deviant_cases"]) == (1000, 4)
    assert model.score([list("acd")])["repair"].to_pylist() == ["skipped b"]


def test_an_update_does_not_learn_its_alarms_however_many(cleaned, make_orders, faults, caplog):
    incident = make_orders(1000, ["skipped pay"] * 400 + faults, seed=2, first=2000)
    updated = pdfa_spark.learn(incident, from_model=cleaned)
    assert 406 <= updated.summary["deviant_cases"] < 412
    assert updated.summary["deviant_share"] == pytest.approx(442 / 2500, abs=0.003)
    assert "Left out 41% of the cases" in caplog.text
    assert flagged_faults(updated, make_orders(100, faults, seed=1)) == set(faults)

    accepted = pdfa_spark.learn(incident, from_model=cleaned, clean=False)
    assert "skipped pay" not in flagged_faults(accepted, make_orders(100, faults, seed=1))
    assert accepted.settings["clean"]


@pytest.mark.parametrize("has_state", [False, True])
def test_an_update_of_alarms_alone_learns_nothing_and_says_so(cleaned, make_orders, run, tmp_path, has_state):
    model, alarms = tmp_path / "model", tmp_path / "alarms.parquet"
    cleaned.save(model)
    pq.write_table(make_orders(50, ["skipped pay"] * 50, first=2000), alarms)
    update = "learn", alarms, "--from", model, "-o", model, "--complete"
    said = run(*update, *["--state", tmp_path / "state"] * has_state).out
    assert "Left out all 50 cases as deviant, so nothing was learned" in said
    assert np.array_equal(pdfa_spark.load(model).automaton.probs, cleaned.automaton.probs)
    assert "from 1,514 traces" in run(*update, "--no-clean").out


def test_cases_that_leave_a_state_are_cleaned(dirty, tmp_path):
    model = pdfa_spark.learn(dirty, attributes="user", clean=True, state=tmp_path / "state", complete=True)
    assert model.summary["deviant_cases"] == 36


def test_a_plain_run_says_that_cases_look_like_slips(dirty, make_orders, run, tmp_path):
    pq.write_table(dirty, tmp_path / "dirty.parquet")
    pq.write_table(make_orders(500), tmp_path / "clean.parquet")
    assert (
        "About 1.6% of the cases look deviant"
        in run("learn", tmp_path / "dirty.parquet", "-o", tmp_path / "a").out
    )
    assert "deviant" not in run("learn", tmp_path / "clean.parquet", "-o", tmp_path / "b").out
    assert (
        "Left out 30 deviant cases"
        in run("learn", tmp_path / "dirty.parquet", "-o", tmp_path / "c", "--clean").out
    )
    assert "pdfa-spark audit" in run("score", tmp_path / "a", tmp_path / "dirty.parquet").err
    assert (
        "the 2% that learn --clean left out" in run("score", tmp_path / "c", tmp_path / "dirty.parquet").err
    )


def test_the_paper_method_refuses_it():
    with pytest.raises(pdfa_spark.InputError, match="--clean does not go with --method paper"):
        pdfa_spark.learn([["a"]], method="paper", clean=True)


def test_spark_learns_the_same_model(spark, dirty, cleaned, tmp_path):
    pq.write_table(dirty, tmp_path / "orders.parquet")
    frame = spark.read.parquet(str(tmp_path / "orders.parquet")).repartition(3)
    model = PdfaEstimator(clean=True, attributeCols=["user"]).fit(frame).pdfa
    assert model.summary["deviant_cases"] == 36
    assert np.array_equal(model.automaton.probs, cleaned.automaton.probs)
