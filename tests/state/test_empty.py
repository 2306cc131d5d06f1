"""`--allow-empty`, on every command that reads a log."""

import json

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from benchmarks.cut_cases import days


@pytest.fixture(params=["missing", "no bytes", "header", "where", "partition"])
def empty(request, events, tmp_path):
    """The arguments that name an input with no rows."""
    path = tmp_path / "log" / "day=1" / "events.csv"
    path.parent.mkdir(parents=True)
    pyarrow.csv.write_csv(days(events, 0, 0 if request.param == "header" else 0.1), path)
    if request.param == "no bytes":
        path.write_bytes(b"")
    return {
        "missing": [tmp_path / "log" / "day=2"],
        "where": [path, "--where", "event = 'none such'"],
        "partition": [tmp_path / "log", "--where", "day = 2"],
    }.get(request.param, [path])


def test_every_command_gives_an_empty_result(run, saved, model, events, empty, tmp_path):
    def allowed(*arguments):
        assert run(*arguments).code == 2
        result = run(*arguments, "--allow-empty")
        assert result.code == 0, result.err
        return result.out

    allowed("score", saved, *empty, "-o", tmp_path / "scores.parquet", "--fail-on-excess", "--keep", "case")
    scores = pq.read_table(tmp_path / "scores.parquet")
    assert (len(scores), scores.schema) == (0, model.score(days(events, 0, 1), keep="case").schema)
    assert allowed("score", saved, *empty, "--top", 3).splitlines() == [",".join(scores.column_names[:-1])]
    assert len(allowed("predict", saved, "--input", *empty).splitlines()) == 1
    assert len(allowed("traces", *empty).splitlines()) <= 1
    assert json.loads(allowed("evaluate", saved, *empty, "--json"))["traces"] == 0
    assert "nan" not in allowed("evaluate", saved, *empty).split()
    assert json.loads(allowed("compare", empty[0], *empty, "--json"))["verdict"] == "unknown"
    assert "Theorem 25" in allowed("bounds", saved, *empty, "--mu", 0.1)
    found = json.loads(allowed("diff", saved, *empty, "--json"))
    assert not found["changed"] and found["traces"][1] == 0
    allowed("report", saved, *empty, "-o", tmp_path / "report.html")
    assert "as it was" in allowed("learn", *empty, "--from", saved, "-o", tmp_path / "updated")
    assert pdfa_spark.load(tmp_path / "updated").summary == pdfa_spark.load(saved).summary
    assert "needs events" in run("learn", *empty, "-o", tmp_path / "first", "--allow-empty").err


def test_a_missing_partition_among_others_is_passed_over(model, events, tmp_path):
    pq.write_table(days(events, 0, 1), tmp_path / "monday.parquet")
    week = [tmp_path / "monday.parquet", tmp_path / "tuesday.parquet"]
    assert model.score(week, allow_empty=True).equals(model.score(week[0]))


def test_bad_rows_are_not_an_empty_input(model, tmp_path):
    (tmp_path / "log.csv").write_text("case,event,time\n,login,2024-01-01\n")
    with pytest.raises(pdfa_spark.InputError, match="cannot be used"):
        model.score(tmp_path / "log.csv", allow_empty=True, where="event = 'login'")


def test_an_empty_dataframe_gives_an_empty_dataframe(spark, model):
    frame = spark.createDataFrame([], "case string, event string, time timestamp")
    scores = model.score(frame, allow_empty=True)
    assert scores.count() == 0 and "anomaly" in scores.columns
