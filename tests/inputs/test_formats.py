"""Trace files, JSON, XES, raw logs, data in memory, and what `traces` writes."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pdfa_spark.inputs import limits
from pdfa_spark.inputs.formats import parts
from pdfa_spark.inputs.sources import splits
from pdfa_spark.questions.traces import read_traces
from tests.inputs.helpers import read, refusal, save

pytestmark = pytest.mark.slow_on_spark

RECORDS = [{"case": 7, "event": "pay", "time": 10}, {"time": "9", "event": 1.5, "case": "7"}]


@pytest.mark.parametrize(
    ("format", "text", "traces"),
    [
        ("lines", "\ufeffa  b \r\n\r\n\tc", {"1": ["a", "b"], "2": ["c"]}),
        ("id-lines", 'k1, a b\nk2,\n,\n"k3","d",\n', {"k1": ["a", "b"], "k2": [], "k3": ["d"]}),
        ("pautomac", "3 2\n2 0 1\n0\n1 1\n", {"1": ["0", "1"], "2": [], "3": ["1"]}),
        ("abbadingo", "2 2\n1 0\n0 2 a b\n", {"1": [], "2": ["a", "b"]}),
        ("json", '["a", 1]\n[]\n', {"1": ["a", "1"], "2": []}),
        ("json", '[["a"], []]', {"1": ["a"], "2": []}),
        ("json", '{"id": "k", "steps": ["a", "b"]}', {"k": ["a", "b"]}),
        ("csv", 'case,events\nk,"[""a b"", ""c""]"\n', {"k": ["a b", "c"]}),
        ("csv", "case,events\nk,a b\n", {"k": ["a", "b"]}),
    ],
)
def test_whole_traces(format, text, traces, tmp_path):
    assert read(save(tmp_path / "input", text), format=format) == traces


@pytest.mark.parametrize(
    ("format", "text", "cause"),
    [
        ("id-lines", "k,a\nb c\n", "line 2 of"),
        ("id-lines", "k,a,b\n", "one comma"),
        ("pautomac", "a b\n", "number of traces"),
        ("pautomac", "3 2\n1 0\n", "declares 3 traces, and 1 follow"),
        ("abbadingo", "1 2\n1\n", "line 2 of"),
        ("json", '{"case": "a", "event": "x"}\n\n{"case": "a", \n', "line 3 of"),
        ("json", '{"case": "a", "event": "x"}\n{"case": "a"}\n', "has no event"),
        ("json", '{"events": ["x"]}\n{"events": ["x", null]}\n', "missing event"),
        ("json", '{"events": ["x"]}\n{"events": "x"}\n', "no array"),
        ("json", "case,event\n", "not a JSON record"),
        ("json", '[{"case": "a"', "neither JSON lines"),
        ("xes", "<log><trace>", "line 1"),
        ("xes", '<!DOCTYPE log [<!ENTITY a "b">]><log/>', "entity"),
        ("parquet", "case,event\n", "Cannot read"),
    ],
)
def test_broken_file(format, text, cause, tmp_path):
    assert cause in refusal(save(tmp_path / "input", text), format=format)


def test_traces_are_numbered_across_parts_and_files(tmp_path, monkeypatch, engine):
    monkeypatch.setattr(parts, "PART_BYTES", 1000)
    monkeypatch.setattr(splits, "CHUNK_ROWS", 5000)
    for half in (0, 1):
        save(tmp_path / f"{half}.txt", "".join(f"a e{500 * half + at}\n" for at in range(500)))
    found = read(tmp_path, format="lines", engine=engine)
    assert list(found.items()) == [(str(at + 1), ["a", f"e{at}"]) for at in range(1000)]


def test_line_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE", 1000)
    assert "Line 2 of" in refusal(save(tmp_path / "a.log", "a\n" + "b " * 200_000))


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps({"n": 2, "rows": RECORDS}),
    ],
)
def test_json_values_of_any_type_are_text(text, tmp_path):
    assert read(save(tmp_path / "log.json", text)) == {"7": ["1.5", "pay"]}


def test_nested_and_odd_json_keys(tmp_path, engine):
    path = save(
        tmp_path / "log.jsonl", json.dumps({"user": {"id": "u"}, 'it\'s "a.b"': "x", "@timestamp": 1})
    )
    assert read(path, event='it\'s "a.b"', engine=engine) == {"u": ["x"]}


def test_xes_ignores_nested_attributes_and_takes_any_as_a_column(tmp_path):
    name = '<string key="concept:name" value="{}"/>'.format
    nested = f'<list key="parts">{name("inner")}</list><string key="lifecycle:transition" value="start"/>'
    text = f"<log><global>{name('none')}</global>"
    text += f"<trace><event>{name('a &amp; b')}{nested}</event>{name('k')}</trace></log>"
    path = save(tmp_path / "log.xes", text)
    assert read(path) == {"k": ["a & b|start"]}
    assert read(path, event="lifecycle:transition,concept:name") == {"k": ["start|a & b"]}


@pytest.mark.parametrize(
    "convert",
    [
        pa.table,
        pd.DataFrame,
        pl.DataFrame,
        pl.LazyFrame,
        lambda c: pa.table(c).to_pylist(),
        lambda c: pd.DataFrame(c).astype("category").set_index("case"),
    ],
)
def test_tables_in_memory(convert):
    assert read(convert({"case": [1, 2, 1], "event": ["y", "x", "x"], "time": [2, 1, 1]})) == {
        "1": ["x", "y"],
        "2": ["x"],
    }


def test_lists():
    assert read_traces([["a"]]).to_pylist() == [{"case": "1", "events": ["a"]}]
    assert read([[1, "a"], [], (2,)]) == {"1": ["1", "a"], "2": [], "3": ["2"]}
    assert read(np.array([[1, 2]])) == read(pd.Series([["1", "2"]])) == {"1": ["1", "2"]}
    assert read([[]]) == {"1": []}
    assert "is empty" in refusal([])
    assert "row 2" in refusal([["a"], ["b", None]])
    assert "list of events" in refusal([["a"], "bc"])
    assert "has no case" in refusal(pd.DataFrame({"case": [1, np.nan], "event": ["x", "y"]}))


@pytest.mark.parametrize("ending", ["jsonl", "parquet", "csv"])
def test_what_traces_writes_reads_back(ending, tmp_path, run):
    traces = {"=a": ["=1+1", "-5", "007", 'two\n"lines"', "null"], "empty": [], "b": list("jihgfedcbax")}
    path = save(
        tmp_path / "in.jsonl", "".join(json.dumps({"case": c, "events": e}) + "\n" for c, e in traces.items())
    )
    assert run("traces", path, "-o", tmp_path / f"out.{ending}").code == 0
    lines = run("traces", tmp_path / f"out.{ending}").out.splitlines()
    assert [tuple(json.loads(line).values()) for line in lines] == list(traces.items())


def test_bad_input_ends_with_one_message_and_no_output(tmp_path, run):
    result = run("traces", save(tmp_path / "log.csv", "case,event\na,x\nb,\n"))
    assert (result.code, result.out) == (2, "") and "line 3" in result.err


def test_text_file_is_read_without_the_heavy_libraries(tmp_path):
    program = (
        "import sys; from pdfa_spark.inputs.read import open_log\n"
        "with open_log(sys.argv[1]) as log: log.traces.gather()\n"
        "print(*{'duckdb', 'pyspark', 'deltalake', 'pyiceberg'} & set(sys.modules))"
    )
    path = save(tmp_path / "log.csv", "case,event,time\na,x,2024-03-01\n")
    assert subprocess.check_output([sys.executable, "-c", program, path], text=True).strip() == ""
