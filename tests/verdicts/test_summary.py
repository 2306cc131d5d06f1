import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdfa_spark
from pdfa_spark.detectors.causes import cause_id, is_cause_id
from pdfa_spark.scoring.causes import CaseCounts
from tests.verdicts.orders import (
    STEPS,
    days,
    large_causes,
    orders,
    refund,
    repeat,
    skip,
    slow,
    stop,
    stranger,
    swap,
)

CAUSES = {
    skip: "skipped pack",
    swap: "pack came before pay",
    refund: "new event refund",
    repeat: "repeated open",
    slow: "too long a wait for close",
    stranger: "unusual user at close",
    stop: "stopped early before pay",
}
SKIPPED = "Skipped 1 bad row. To see why, run with --no-skip-bad-rows."


@pytest.mark.parametrize(("fault", "text"), CAUSES.items())
def test_each_fault_is_one_cause_that_the_rows_lead_to(model, fault, text, tmp_path):
    summary = model.check(orders(500, 2, fault), tmp_path / "rows.parquet", complete=True)
    assert summary.verdict == "abnormal" and list(large_causes(summary)) == [text]
    cause, rows = summary.causes[0], pq.read_table(tmp_path / "rows.parquet").to_pylist()
    planted = sorted(f"2-{number}" for number in range(0, 500, 10))
    assert sorted(row["case"] for row in rows if row["cause_id"] == cause.id) == planted
    assert (cause.cases, cause.examples) == (50, planted[:3])
    assert all((row["cause_id"] is not None) == row["anomaly"] for row in rows)


def test_ids_never_change_since_models_keep_them():
    assert cause_id("skipped pack") == "skipped-pack-a4d0e826"


@given(st.text())
def test_an_id_is_one_safe_word_whatever_the_events_are_called(text):
    made = cause_id(text)
    assert is_cause_id(made) and made.replace("-", "").isalnum() and made.isascii() and made[0] != "-"


def test_a_fault_has_its_id_also_in_cases_that_began_before_the_input(model):
    summary = model.check(days(orders(2000, 2, skip, every=5), 5, 6))
    assert summary.began_earlier > 50 and list(large_causes(summary)) == ["skipped pack"]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 11))), st.integers(1, 4))
def test_counts_are_those_of_distinct_cases_for_any_partitioning(pairs, parts):
    ids, total = pa.array(map(str, range(12))), CaseCounts()
    for part in range(parts):
        own = [pair for pair in pairs if pair[1] % parts == part]
        total += CaseCounts.of(pa.array([text for text, _ in own]), np.array([case for _, case in own]), ids)
    assert total.cases == Counter(text for text, _ in set(pairs))
    for text, examples in total.examples.items():
        assert examples == sorted({str(case) for own, case in pairs if own == text})[:3]


def test_the_command_and_python_give_one_summary_on_both_engines(model, saved, run, tmp_path, engine):
    pq.write_table(orders(500, 2, refund), log := tmp_path / "log.parquet")
    told = run("score", saved, log, "--json", "--engine", engine, "--fail-on-excess")
    summary = json.loads(told.out)
    assert told.code == 3 and summary == model.check(log)
    assert summary["new_events"] == [{"event": "refund", "cases": 50, "accepted": False}]
    assert f"pdfa-spark accept {saved} {summary['causes'][0]['id']}" in told.err
    assert "New events: refund (50 cases)" in told.err


def test_audit_gives_its_summary_and_its_odd_events(run, tmp_path):
    pq.write_table(orders(1000, 2, skip, every=200), log := tmp_path / "log.parquet")
    summary = json.loads(run("audit", log, "--json").out)
    assert (summary["causes"][0]["text"], summary["causes"][0]["cases"]) == ("skipped pack", 5)
    assert not {"verdict", "expected_alarms"} & summary.keys()
    rows = pdfa_spark.audit(log, rows="events", untimed=True).to_pylist()
    assert len(rows) == 4995 and [row["event"] for row in rows if row["reason"]] == ["ship"] * 5


def test_a_small_model_cannot_tell_and_fails_no_gate(run, tmp_path):
    pdfa_spark.learn(orders(60, 1), untimed=True, output=tmp_path / "small")
    pq.write_table(orders(2000, 2, skip, every=12), log := tmp_path / "log.parquet")
    told = run("score", tmp_path / "small", log, "--json", "--fail-on-excess", "--quiet")
    summary = json.loads(told.out)
    assert (told.code, summary["verdict"], summary["anomalies"]) == (0, "unsure", 167)
    assert told.err.startswith("Unsure: cannot tell") and "too small" in summary["warnings"][0]


def test_a_table_that_has_lost_its_times_is_not_called_normal(model):
    log = orders(300, 2).drop_columns("time")
    assert model.check(log).verdict == "unsure" and "--time none" in model.check(log).warnings[0]
    assert model.check(log, time="none").verdict == "normal"
    assert model.check([STEPS] * 50, attributes="none").verdict == "normal"
    assert model.check(orders(300, 2, skip).drop_columns("time")).verdict == "abnormal"


def test_what_a_run_warns_of_is_in_its_summary_and_is_printed_once(saved, run, tmp_path):
    (log := tmp_path / "log.csv").write_text(
        "case,event,time,user\n1,open,2026-01-01,open\n,pay,2026-01-02,pay\n"
    )
    told = run("score", saved, log, "--json", "--skip-bad-rows")
    assert SKIPPED in json.loads(told.out)["warnings"] and told.err.count("Skipped 1") == 1


def test_a_summary_has_its_warnings_though_the_logger_is_silenced(model, caplog):
    caplog.set_level("ERROR", "pdfa_spark")
    log = pa.table({"case": ["1", None], "event": ["open", "pay"], "time": ["2026-01-01", "2026-01-02"]})
    assert SKIPPED in model.check(log, skip_bad_rows=True, attributes="none").warnings
    assert not caplog.records


@pytest.mark.parametrize("slip", [skip, refund])
def test_a_clean_model_expects_the_usual_slips_and_no_more(slip):
    model = pdfa_spark.learn(orders(6000, 1, slip, every=120), clean=True)
    for seed in range(2, 5):
        summary = model.check(orders(1200, seed, slip, every=120))
        assert summary.verdict == "normal" and summary.anomalies >= 10
    model = pdfa_spark.learn(orders(3000, 5, slip, every=2), from_model=model)  # an incident
    assert model.check(orders(1200, 6, slip, every=20)).verdict == "abnormal"


def test_an_audit_keeps_columns_beside_a_report(tmp_path):
    rows = pdfa_spark.audit(orders(150, 2, skip, every=75), keep="user", report=tmp_path / "audit.html")
    assert rows.column_names[-1] == "user" and (tmp_path / "audit.html").exists()


@pytest.mark.parametrize("seconds_a_case", [0, 60])
def test_a_table_with_one_time_for_each_case_is_not_called_normal(model, seconds_a_case):
    times = np.datetime64("2026-03-01", "s") + seconds_a_case * np.arange(300).repeat(len(STEPS))
    log = orders(300, 2).set_column(2, "time", pa.array(times))
    summary = model.check(log, complete=True)
    assert summary.verdict == "unsure" and "same time" in summary.doubts[0]


def test_one_day_of_a_log_that_has_only_dates_is_normal():
    log = orders(1000, 1, per_day=50)
    log = log.set_column(2, "time", pa.array(log["time"].to_numpy().astype("datetime64[D]").astype("M8[s]")))
    assert pdfa_spark.learn(log).check(days(log, 10, 11)).doubts == []


def test_a_clean_update_may_have_no_times(model):
    updated = pdfa_spark.learn(orders(300, 2, skip).drop_columns("time"), from_model=model, clean=True)
    assert 30 <= updated.summary["deviant_cases"] <= 33


def test_predict_shows_no_password_of_a_database_that_is_given_as_an_event(saved, run):
    told = run("predict", saved, "postgresql://reader:hunter2@127.0.0.1/shop")
    assert told.code == 2 and "--input" in told.err and "hunter2" not in told.out + told.err
