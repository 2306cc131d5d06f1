import csv
import io
import json

import pyarrow.parquet as pq
import pytest

COLUMNS = ["case", "length", "log_prob", "surprise", "p_value", "anomaly", "position", "event", "expected"]


@pytest.fixture
def log(tmp_path):
    traces = {"good": "open pay pack ship", "open": "open pay", "bad": "open pay ship"}
    rows = [f"{case},{event}\n" for case, events in traces.items() for event in events.split()]
    (path := tmp_path / "today.csv").write_text("case,event\n" + "".join(rows))
    return path


def by_case(rows):
    return {row["case"]: row for row in rows}


def test_score_prints_rows_and_sums_them_up(run, orders_path, log):
    result = run("score", orders_path, log)
    rows = by_case(csv.DictReader(io.StringIO(result.out)))
    assert result.code == 0
    assert list(rows["bad"])[:9] == COLUMNS
    assert [rows["bad"][name] for name in COLUMNS[5:]] == ["true", "3", "ship", "pack"]
    assert "Flagged 2 of 3 traces at a false-alarm rate of 0.0025" in result.err
    assert "--running" in result.err


def test_score_writes_the_same_rows_on_each_engine(run, orders, orders_path, log, tmp_path, engine):
    assert run("score", orders_path, log, "-o", tmp_path / "out.parquet", "--engine", engine).code == 0
    assert by_case(pq.read_table(tmp_path / "out.parquet").to_pylist()) == by_case(
        orders.score(log).to_pylist()
    )


def test_score_can_gate_a_job_and_list_only_anomalies(run, orders_path, log, tmp_path):
    out = tmp_path / "out.jsonl"
    assert (
        run("score", orders_path, log, "-o", out, "--running", "--only-anomalies", "--fail-on-anomaly").code
        == 3
    )
    assert [json.loads(line)["case"] for line in out.read_text().splitlines()] == ["bad"]
    assert run("score", orders_path, log, "--fail-on-anomaly", "--where", "\"case\" = 'good'").code == 0


def test_score_says_when_the_rate_cannot_be_resolved(run, orders_path, log):
    message = run("score", orders_path, log, "--false-alarm-rate", "1e-6").err
    assert "rate of 0.0005" in message
    assert "too few traces to resolve a rate of 1e-06" in message


def test_score_leaves_its_input_alone(run, orders_path, log):
    before = log.read_text()
    assert run("score", orders_path, log, "-o", log).code == 2
    assert log.read_text() == before


def test_evaluate_gives_the_same_figures_on_each_engine(run, orders, orders_path, log, engine):
    result = json.loads(run("evaluate", orders_path, log, "--json", "--engine", engine).out)
    assert result == pytest.approx(orders.evaluate(log))
    assert result["accuracy"] == pytest.approx(10 / 12)


def test_evaluate_prints_for_people(run, orders_path, log):
    assert "83.33% of next events" in run("evaluate", orders_path, log).out


def test_predict_prints_what_follows(run, orders_path):
    printed = run("predict", orders_path, "open", "--top", "2").out
    assert printed.splitlines()[1].endswith("%  pay")
    assert "pay -> pack -> ship -> <end>" in printed
    result = json.loads(run("predict", orders_path, "open", "--json").out)
    assert result["events_left"] == pytest.approx(2.5, abs=0.01)
    assert sum(row["probability"] for row in result["next"]) == pytest.approx(1, abs=1e-3)
    assert "never saw 'opne'" in run("predict", orders_path, "opne").err


def test_predict_reads_a_log_of_running_traces(run, orders_path, log):
    rows = by_case(csv.DictReader(io.StringIO(run("predict", orders_path, "--input", log).out)))
    assert (rows["open"]["next_event"], rows["good"]["next_event"]) == ("pack", "<end>")
    assert run("predict", orders_path, "open", "--input", log).code == 2
