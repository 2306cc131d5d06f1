"""The command's text and exit codes, and the two engines."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from benchmarks.changes import cut, skipping, steady
from benchmarks.cut_cases import as_table
from pdfa_spark.cli.job import run_job

pytestmark = pytest.mark.slow_on_spark


def write_lines(path, traces):
    path.write_text("".join(f"{trace}\n" for trace in traces))
    return path


def test_the_text_tells_when_and_what(run, tmp_path):
    log = write_lines(tmp_path / "log.txt", ["pay pack ship"] * 150 + ["pay ship"] * 100)
    result = run("changes", log, "--format", "lines", "--fail-on-change", "-o", tmp_path / "found.json")
    assert result.code == 3
    assert result.out.startswith("1 change in 250 cases, in the order of the input.")
    assert "from case 151 (p < 1e-12)" in result.out and "100%        0%  pack, after pay" in result.out
    printed = run("changes", log, "--format", "lines", "--json", "-o", tmp_path / "found.json")
    assert printed.code == 0 and json.loads(printed.out) == json.loads((tmp_path / "found.json").read_text())


@pytest.mark.parametrize(
    ("cases", "changed", "text"),
    [
        (0, None, "Too few cases to tell"),
        (30, None, "Too few cases to tell"),
        (60, False, "So few cases show only a drastic change"),
        (2000, False, "No change found in 2,000 cases"),
    ],
)
def test_no_change_says_how_much_it_could_tell(run, tmp_path, cases, changed, text):
    log = write_lines(tmp_path / "log.txt", ["pay ship", "pay"] * (cases // 2))
    options = log, "--format", "lines", "--allow-empty", "--fail-on-change"
    assert text in run("changes", *options).out
    result = run("changes", *options, "--json")
    assert result.code == 0 and json.loads(result.out)["changed"] is changed


def test_the_text_names_the_groups(run, tmp_path):
    rows = [
        f"{n},{event},{'shop' if n < 50 else 'web'}" for n in range(120) for event in "ab"[: 1 + (n < 50)]
    ]
    log = write_lines(tmp_path / "log.csv", ["case,event,channel", *rows])
    text = run("changes", log, "--by", "channel").out
    assert text.startswith("There is a difference between web and shop.")
    assert "       web      shop\n        0%      100%  b, after a" in text
    assert "has the same channel" in run("changes", log, "--by", "channel", "--where", "channel = 'web'").out


def test_spark_gives_the_same_for_any_partitioning(spark, tmp_path, capsys):
    batch = cut(skipping(steady(1000, seed=7), np.arange(1000) >= 600), 5, 95)
    table = as_table(replace(batch, cases=pa.array(map(str, range(len(batch))), pa.large_string())))
    table = table.append_column("half", [np.array(table["case"].cast(pa.int64())) // 550])
    pq.write_table(table, path := tmp_path / "log.parquet")
    frame = spark.read.parquet(str(path)).repartition(3)
    expected = pdfa_spark.changes(table)
    assert expected["changed"] and pdfa_spark.changes(frame) == expected

    with pytest.raises(SystemExit):
        run_job("changes", [str(path), "--by", "half", "--json", "--engine", "spark"])
    expected = pdfa_spark.changes(table, by="half")
    assert expected["changed"] and json.loads(capsys.readouterr().out) == expected


def test_a_frame_with_step_numbers_keeps_their_order_and_its_where(spark):
    events = [(f"c{n}", event, n % 2) for n in range(600) for event in ("a", "bc"[n >= 400])]
    rows = [(*event, step) for step, event in enumerate(events)]
    frame = spark.createDataFrame(rows, ["case", "event", "odd", "step"])
    result = pdfa_spark.changes(frame, time="step", where="odd = 1")
    assert (result.cases, [change.case_number for change in result.changes]) == (300, [201])
