"""Paths, partitions, `--where`, fingerprints, and what a model remembers."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pdfa_spark.model.reading import Reading
from tests.inputs.helpers import read, read_new, reading_of, refusal, save, sources_of


@pytest.fixture
def days(tmp_path):
    for day in (1, 2, 10):
        (tmp_path / f"day={day}").mkdir()
        rows = {
            "case": ["a", "a", f"only{day}"],
            "event": [f"x{day}", "noise", "y"],
            "level": ["I", "D", "I"],
        }
        pq.write_table(pa.table(rows), tmp_path / f"day={day}/part.parquet")
    save(tmp_path / "_SUCCESS", "")
    save(tmp_path / "_temporary/0/part.parquet", "half written")
    save(tmp_path / "day=1/.part.parquet.crc", "checksum")
    save(tmp_path / "README.md", "notes")
    return tmp_path


def test_folders_globs_and_lists_are_read_in_natural_order(days, monkeypatch):
    monkeypatch.chdir(days)
    for data in (
        days,
        ".",
        "day=*/*.parquet",
        f"{days}/**/*.parquet",
        ["day=1", "day=2/", "./day=10", "day=1"],
    ):
        assert read(data)["a"] == ["x1", "noise", "x2", "noise", "x10", "noise"]
    assert read(["day=2", "day=1"])["a"] == ["x2", "noise", "x1", "noise"]


def test_where_never_opens_other_partitions(days, engine):
    save(days / "day=1/part.parquet", "damaged")
    found = read(days, where="day >= 2 AND Level <> 'D'", engine=engine)
    assert found == {"a": ["x2", "x10"], "only2": ["y"], "only10": ["y"]}
    assert "day=1/part.parquet" in refusal(days)


def test_partition_is_a_column(days):
    assert read(days, case="day", where="day = 1 OR event = 'y'") == {
        "1": ["x1", "noise", "y"],
        "2": ["y"],
        "10": ["y"],
    }


def test_where_reads_text_as_what_it_is_compared_with(tmp_path):
    text = "case,event,unit cost,due\na,x,9,2024-03-01\na,y,10.5,2024-03-02\nb,z,,2024-03-03\n"
    path = save(tmp_path / "log.csv", text)
    assert read(path, where='"unit cost" > 9.5') == read(path, where="`unit cost` * 2 = 21") == {"a": ["y"]}
    assert read(path, where="due >= '2024-03-02 00:00'") == {"a": ["y"], "b": ["z"]}
    assert read(path, where="due > DATE '2024-03-02'") == read(path, where="case LIKE 'b%'") == {"b": ["z"]}


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("day = 3", "No partition"),
        ("event = 'none'", "No row"),
        ("colour = 'red'", 'no column "colour"'),
        ("day = ", "not an SQL condition"),
        ("event IN (SELECT 'y')", "one row at a time"),
        ("event > 3", "x1"),
    ],
)
def test_wrong_where(where, cause, days):
    assert cause in refusal(days, where=where)


def test_files_that_were_seen_are_left_out_unless_all_were(days):
    seen = sources_of(days, where="day < 10 AND level = 'I'")
    assert read_new(days, seen, where="level = 'I'") == {"a": ["x10"], "only10": ["y"]}
    assert len(sources_of(days, seen, where="level = 'I'").files) == 1
    assert read_new(days, seen) == read_new(days, sources_of(days)) == read(days)
    assert not sources_of([["a"]]).files


def test_missing_and_empty_inputs(tmp_path):
    assert "does not exist" in refusal(tmp_path / "absent.csv")
    assert "matches no file" in refusal(tmp_path / "*.csv")
    assert "holds no files" in refusal(tmp_path)
    for name, text in {
        "a.csv": "",
        "b.csv": "case,event",
        "c.jsonl": "\n\n",
        "d.json": "[]",
        "e.log": " \n",
        "f.xes": "<log/>",
    }.items():
        assert "is empty" in refusal(save(tmp_path / name, text))
    assert "is empty" in refusal(tmp_path / "e.log", format="lines")
    assert "--format" in refusal(save(tmp_path / "traces.txt", "a b"))


def test_missing_column_lists_those_there_are(tmp_path):
    path = save(tmp_path / "a.csv", "Who,Activity\na,x\n")
    assert "Its columns are: Who, Activity. Name one with --case" in refusal(path)
    assert 'no column "case_id"' in refusal(path, case="case_id")
    save(tmp_path / "b.csv", "Activity,Other\nx,a\n")
    assert 'b.csv has no column "Who". Its columns are: Activity, Other' in refusal(tmp_path, case="who")


def test_remembered_reading_needs_no_option_and_yields_to_the_file(tmp_path):
    text = "who,what,at\nu,x,1700000000\nu,z,1700009000\nu,y,1700000060\n"
    first = save(tmp_path / "first.txt", text)
    reading = reading_of(first, format="csv", case="who", event="what", time="at", gap="30m")
    known = Reading.from_json(json.loads(json.dumps(reading.to_json())))
    assert known == reading
    visits = {"u#1": ["x", "y"], "u#2": ["z"]}
    assert read(save(tmp_path / "next.txt", text.replace("who,what", "WHO,What")), known) == visits
    records = [
        {"case": "u", "event": e, "timestamp": f"2024-03-01 {t}"}
        for e, t in [("z", "12:00"), ("x", "09:00"), ("y", "09:01")]
    ]
    assert read(save(tmp_path / "next.jsonl", "\n".join(map(json.dumps, records))), known) == visits
    assert read([["x", "y"]], known) == {"1": ["x", "y"]}
    assert read(first, known, gap="none") == {"u": ["x", "y", "z"]}
    assert 'no column "absent"' in refusal(first, known, case="absent")


def test_only_a_filter_on_events_is_remembered(days):
    known = reading_of(days, where="""day = 1 AND level <> 'D' AND "case" = 'a'""")
    assert read(days / "day=2", known) == {"a": ["x2"], "only2": ["y"]}
    assert read(days / "day=2", known, where="true")["a"] == ["x2", "noise"]
