"""`--query`: the recipes of the manual, what is refused, and what a model remembers."""

import csv
import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from pdfa_spark.inputs.columns.sql import query
from pdfa_spark.inputs.read import open_input
from pdfa_spark.model.reading import Reading
from tests.inputs.helpers import read, reading_of, refusal, save

pytestmark = pytest.mark.slow_on_spark

MANUAL = (Path(__file__).parents[2] / "docs/reference/query.md").read_text()
RECIPES = {
    words[2]: words[3:]
    for words in map(shlex.split, re.findall(r"```\n(pdfa-spark traces .*?)```", MANUAL, re.S))
}
TRACES = {"k1": ["open", "pay", "ship"], "k2": ["open", "ship"]}
EVENTS = [
    (case, event, f"2026-02-0{1 + at} 08:00:00") for case in TRACES for at, event in enumerate(TRACES[case])
][::-1]
UNNEST = "SELECT id AS case, step.name AS event, step.day AS time FROM input, unnest(steps) AS s(step)"


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def orders(first=0, count=40):
    steps = [{"name": name, "day": f"2026-02-0{1 + at}"} for at, name in enumerate(TRACES["k1"])]
    return [{"id": f"o{number}", "steps": steps} for number in range(first, first + count)]


def traces_of(run, *arguments):
    result = run("traces", *arguments, "-o", output := Path.cwd() / "traces.parquet")
    assert result.code == 0, result.err
    return dict(zip(*pq.read_table(output).to_pydict().values(), strict=True))


@pytest.fixture
def shapes(tmp_path, monkeypatch):
    """The same events in each shape of the manual."""
    monkeypatch.chdir(tmp_path)
    with open("json_in_cell.csv", "w", newline="") as stream:
        cells = [(time, json.dumps({"order_id": case, "event": event})) for case, event, time in EVENTS]
        csv.writer(stream).writerows([("@timestamp", "@message"), *cells])
    fields = ("order_id", "event", "@timestamp")
    pairs = [[{"field": k, "value": v} for k, v in zip(fields, row, strict=True)] for row in EVENTS]
    Path("field_value_pairs.json").write_text(json.dumps({"results": pairs, "status": "Complete"}))
    issues = {case: [] for case in TRACES}
    for case, event, time in EVENTS:
        items = [{"field": "assignee", "toString": "Ann"}, {"field": "status", "toString": event}]
        issues[case].append({"created": time, "items": items})
    wrapped = {"issues": [{"key": key, "changelog": {"histories": own}} for key, own in issues.items()]}
    Path("nested_history.json").write_text(json.dumps(wrapped, indent=1))
    changes = [
        {"before": None, "after": None, "before" if event == "ship" else "after": {"id": case}}
        | {"op": event, "ts_ms": 1_770_000_000_000 + int(time[9])}
        for case, event, time in EVENTS
    ]
    Path("change_events.jsonl").write_text(lines([*changes, None]))
    Path("milestones.csv").write_text(
        "id,open,pay,ship\nk1,2026-02-01,2026-02-02,2026-02-03\nk2,2026-02-01,,2026-02-02\n"
    )


@pytest.mark.parametrize("name", RECIPES)
def test_each_recipe_gives_the_traces(run, shapes, name):
    assert traces_of(run, name, *RECIPES[name]) == TRACES


def test_the_recipes_read_real_exports(run, shared, engine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = shared / "inputs" / "dumps" / "reshaped"
    for each in json.loads((folder / "expected.json").read_text()):
        assert (
            traces_of(run, folder / each["file"], *RECIPES[each["file"]], "--engine", engine)
            == each["traces"]
        )


@pytest.mark.parametrize("name", ["field_value_pairs.json", "nested_history.json", "json_in_cell.csv"])
def test_errors_about_nested_data_point_to_the_query(shapes, name):
    assert "--query" in refusal(name)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT * FROM input WHERE a = 'x'", "--where"),
        ("WITH t AS (FROM input WHERE a = 'x') FROM t", "--where"),
        ("SELECT * FROM input JOIN unnest([1]) t(n) ON a = 'x'", "--where"),
        ("SELECT * FROM input JOIN unnest([1]) t(n) ON false", "--where"),
        ("SELECT * FROM input x, input y", "other rows"),
        ("SELECT a, count(*) FROM input", "other rows"),
        ("SELECT a FROM input GROUP BY ALL", "other rows"),
        ("SELECT a FROM input GROUP BY a", "other rows"),
        ("SELECT lag(a) OVER () FROM input", "other rows"),
        ("SELECT DISTINCT a FROM input", "other rows"),
        ("FROM (FROM input LIMIT 5)", "other rows"),
        ("FROM input UNION FROM input", "other rows"),
        ("FROM input EXCEPT ALL FROM input", "other rows"),
        ("SELECT (SELECT max(a) FROM input) FROM input", "other rows"),
        ("WITH RECURSIVE t AS (FROM input UNION ALL FROM t) FROM t", "other rows"),
        ("FROM input USING SAMPLE 50%", "two runs"),
        ("FROM input TABLESAMPLE 50%", "two runs"),
        *(
            (f"SELECT [{value} FOR x IN [1]] FROM input", "two runs")
            for value in [
                "random()",
                "now()",
                "today()",
                "uuid()",
                "current_date",
                "localtimestamp",
                "age(a)",
                "to_json(input)",
                "current_setting('threads')",
                "pg_conf_load_time()",
            ]
        ),
        ("FROM 'other.csv'", "nothing but"),
        ("FROM read_text('other.csv')", "nothing but"),
        ("FROM duckdb_settings()", "nothing but"),
        ("FROM rows", "nothing but"),
        ("SELECT 1", "nothing but"),
        ("FROM input, read_csv('other.csv')", "other than unnest"),
        ("COPY input TO 'other.csv'", "Give SELECT"),
        ("FROM input; FROM input", "one statement"),
        ("SELECT b FROM input", "The columns of the input are: a"),
        ("SELECT st_point(1, 2) FROM input", "st_point"),
        ("SELECT a::INTEGER FROM input", "try("),
    ],
)
def test_what_is_refused_is_so_from_a_model_too(sql, cause):
    assert cause in refusal({"a": ["x"]}, query=sql)
    if "SELECT b" not in sql:
        assert cause in refusal({"a": ["x"]}, Reading(query=sql))


def test_behind_the_checks_duckdb_reaches_no_file_and_loads_no_extension(tmp_path):
    path = save(tmp_path / "other.csv", "a\n1\n")
    unlock = "SET enable_external_access = true"
    for sql in (f"FROM '{path}'", f"COPY (SELECT 1) TO '{path}'", f"LOAD '{path}.duckdb_extension'", unlock):
        with pytest.raises(pdfa_spark.InputError, match="disabled|locked"):
            query(sql, blame="--query")
    assert path.read_text() == "a\n1\n"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT case, unnest(steps) AS event FROM input",
        "SELECT i.case, event FROM input i CROSS JOIN unnest(i.steps) AS s(event);",
        "SELECT * EXCLUDE (steps) FROM input LEFT JOIN unnest(steps) AS s(event) ON true",
        "SELECT case, steps[n] AS event FROM input, unnest(steps) WITH ORDINALITY AS s(step, n)",
        "WITH t AS (SELECT *, unnest([steps[:2], steps[3:]]) AS h FROM input) FROM t, unnest(h) s(event)",
        "SELECT case, steps[1] AS event FROM input UNION ALL SELECT case, unnest(steps[2:]) FROM input",
    ],
)
def test_events_with_no_time_keep_the_order_of_rows_and_lists(sql, monkeypatch):
    steps = [[f"e{(row + at * at) % 7}" for at in range(1 + row % 5)] for row in range(3000)]
    expected = {f"c{case}": sum(steps[case::50], []) for case in range(50)}
    table = {"case": [f"c{row % 50}" for row in range(3000)], "steps": steps}
    for block_rows in (1 << 20, 5000):
        monkeypatch.setattr("pdfa_spark.inputs.sources.memory.CHUNK_ROWS", block_rows)
        assert read(table, query=sql, event="event") == expected


def test_a_model_remembers_its_query_until_it_is_turned_off(tmp_path, caplog):
    path = save(tmp_path / "orders.jsonl", lines(orders()))
    pdfa_spark.learn(path, query=UNNEST, complete=True).save(tmp_path / "model")
    model = pdfa_spark.load(tmp_path / "model")
    odd = {"id": "odd", "steps": [{"name": "ship", "day": "2026-02-01"}]}
    later = save(tmp_path / "later.jsonl", lines([*orders(40, 2), odd]))
    scores = model.score(later, complete=True).select(["case", "anomaly", "line"]).to_pylist()
    assert scores[-1] == {"case": "odd", "anomaly": True, "line": 3} and not scores[0]["anomaly"]

    updated = pdfa_spark.learn(tmp_path / "*.jsonl", from_model=model, complete=True)
    assert (updated.info()["traces"], updated.reading.query) == (43, UNNEST)
    plain = {"id": ["a"], "event": ["open"], "time": ["2026-02-01"]}
    assert "--query none" in refusal(plain, model.reading)
    assert read(plain, model.reading, query="none", case="id") == {"a": ["open"]}
    assert len(model.score([TRACES["k1"]])) == 1 and "Not using the model's query" in caplog.text


def test_keys_and_arrays_may_be_rare(tmp_path):
    event = "coalesce(error.code, step ->> 'late', step.name)"
    sql = f"SELECT id AS case, {event} AS event FROM input, unnest(steps) s(step)"
    rare = [
        {"id": "x", "steps": [{"name": "open"}], "error": {"code": "E1"}},
        {"id": "y", "steps": {"late": "alone"}},
    ]
    path = save(tmp_path / "log" / "a.jsonl", lines([*orders(0, 1000), *rare]))
    save(tmp_path / "log" / "b.jsonl", lines([{"id": "z"}]))
    assert "error" in refusal(path, query=sql)  # it may be a typo
    found = read(path.parent, Reading(query=sql))
    assert (found["o7"], found["x"], found["y"], len(found)) == (TRACES["k1"], ["E1"], ["alone"], 1002)

    quiet = [{"id": "z", "steps": []}]
    remembered = reading_of(path, query=UNNEST, skip_bad_rows=True)
    assert read(save(tmp_path / "quiet.jsonl", lines(quiet * 2)), remembered, allow_empty=True) == {}
    assert "later is not" in refusal(
        save(tmp_path / "late.jsonl", lines(quiet * 1000 + orders())), remembered
    )


def test_one_record_is_not_taken_for_a_wrapper(tmp_path):
    assert read(save(tmp_path / "one.jsonl", lines(orders(0, 1))), query=UNNEST) == {"o0": TRACES["k1"]}


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT u.* FROM input",
        'SELECT u.id, "u.event" AS event FROM input',
        "SELECT u ->> 'id' AS id, u ->> 'event' AS event FROM input",
        "SELECT u.id, lower(u.event) AS event FROM input",
    ],
)
def test_a_struct_is_read_in_any_spelling(sql, tmp_path):
    records = [{"u": {"id": 7, "event": "open"}}, {"u": {"id": 7, "event": "pay"}}]
    for data in (pa.Table.from_pylist(records), save(tmp_path / "a.jsonl", lines(records))):
        assert read(data, query=sql, case="id") == {"7": ["open", "pay"]}


def test_where_applies_after_the_query_and_still_skips_partitions(tmp_path):
    save(tmp_path / "day=1" / "a.csv", "case,event\na,Open\n")
    save(tmp_path / "day=2" / "a.csv", "case,event\nb,Open\nb,Ping\n")
    lowered = "SELECT * REPLACE (lower(event) AS event) FROM input"
    assert read(tmp_path, query=lowered, where="day = 2 AND event = 'open'") == {"b": ["open"]}
    with open_input(tmp_path, query=lowered, where="day = 2") as opened:
        assert len(opened.source.files) == 1
    assert read(tmp_path, query="SELECT case, event, day::INT + 1 AS day FROM input", where="day = 2") == {
        "a": ["Open"]
    }


def test_a_dataframe_is_reshaped_on_the_executors(spark):
    rows = [(each["id"], each["steps"], {"kind": "a"}, at % 2, at) for at, each in enumerate(orders())]
    schema = (
        "id string, steps array<struct<name: string, day: string>>, tags map<string, string>, odd int, n int"
    )
    frame = spark.createDataFrame(rows, schema).selectExpr("*", "date_add(date '2026-01-01', n) AS day")
    sql = UNNEST.replace(" FROM", ", tags['kind'] AS kind, odd, day FROM")
    where = "odd = 1 AND kind = 'a' AND day < DATE '2026-01-05' AND event <> 'pay'"
    assert read(frame, query=sql, where=where) == {"o1": ["open", "ship"], "o3": ["open", "ship"]}


def test_the_messages_of_a_stream_are_reshaped():
    from pdfa_spark.engines.choice import open_engine
    from pdfa_spark.incremental.streams.message_lines import NUMBER, SENDER
    from pdfa_spark.incremental.streams.new_events import read_new_events
    from pdfa_spark.inputs.options import Options
    from tests.inputs.helpers import pairs_of

    remembered = replace(reading_of(orders(), query=UNNEST), format="json")
    for records, expected in ((orders(0, 1), [("o0", TRACES["k1"])]), ([{"id": "o1"}], [])):
        messages = pa.table({"value": [lines(records).encode()], SENDER: ["partition 0"], NUMBER: [5]})
        with open_engine() as engine:
            assert pairs_of(read_new_events(messages, engine, Options(), remembered, ()).log) == expected


def test_rows_that_a_query_makes_nothing_of_are_told_of(tmp_path, caplog):
    save(tmp_path / "a.jsonl", lines([*orders(), {"id": "quiet", "steps": []}]))
    assert len(pdfa_spark.read_traces(tmp_path, query=UNNEST)) == 40 and "makes nothing" not in caplog.text
    save(tmp_path / "b.jsonl", lines(orders(40, 3)).replace("steps", "history"))
    assert len(pdfa_spark.read_traces(tmp_path, query=UNNEST)) == 40
    assert re.search('nothing of 3 lines. The first: line 1 of .*b.jsonl has no "steps"', caplog.text)


def test_an_error_says_that_the_columns_are_those_of_the_query():
    assert 'after --query, has no column "id"' in refusal(orders(), query=UNNEST, where="id = 'o1'")


def test_an_interval_is_read_as_text(tmp_path):
    sql = "SELECT id AS case, 'open' AS event, INTERVAL '1 day 90 seconds' AS lease FROM input"
    model = pdfa_spark.learn(orders(), query=sql, attributes="lease", case="case")
    assert set(model.score(orders(), keep="lease")["lease"].to_pylist()) == {"P0M1DT90S"}
