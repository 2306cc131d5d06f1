"""SQLite and DuckDB files."""

import sqlite3
from contextlib import closing

import duckdb
import pytest

import pdfa_spark
from pdfa_spark.inputs.read import open_input
from tests.inputs.helpers import read, refusal

STEPS = ["open", "pay", "close"]
TRACES = {f"c{number}": STEPS for number in range(90)}


def execute(path, script):
    if path.suffix == ".duckdb":
        with closing(duckdb.connect(str(path))) as connection:
            connection.execute(script).fetchall()
    else:
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
    return path


def insert(cases):
    """Ten cases a day. The events of a case have one time."""
    rows = (
        f"({n}, 'c{n}', '{step}', '2026-03-{1 + n // 10:02} 0{n % 10}:00:00')"
        for n in cases
        for step in STEPS
    )
    return f"INSERT INTO log VALUES {', '.join(rows)};"


@pytest.fixture(params=["a #1?.db", "shop.duckdb"])
def database(request, tmp_path):
    table = "CREATE TABLE log (n INTEGER, case_id TEXT, event TEXT, time TIMESTAMP);"
    return execute(
        tmp_path / request.param, f"{table} CREATE INDEX i ON log (case_id, event, time); {insert(range(90))}"
    )


def test_ties_keep_the_order_of_insertion(database, engine):
    assert read(database, engine=engine) == TRACES


def test_a_table_has_an_order_and_a_view_has_none(database):
    execute(database, 'CREATE VIEW "a ""view" AS SELECT * FROM log ORDER BY rowid')
    assert read(database, table="LOG", time="none") == read(database, table='a "view') == TRACES
    assert "no order of their own" in refusal(database, table='a "view', time="none")
    for name in (None, "lgo", "log; DROP TABLE log"):
        assert 'a "view, log. Name one with --table' in refusal(database, table=name, allow_empty=True)
    assert "read alone" in refusal([database, database], table="log")


@pytest.mark.parametrize(
    ("where", "numbers"),
    [
        ("time >= '2026-03-02' AND time < '2026-03-02 03:00+02:00'", [10]),
        ("time > TIMESTAMP '2026-03-09 07:00'", [88, 89]),
        ("case_id IN ('c7', 'C8')", [7]),
        ("time > '2026-03-09' AND time <= '2026-03-08 23:00-02:00'", [81]),
        ("n < 3 AND n <> 1 AND case_id <> 'c0' AND time <> TIMESTAMP '2026-03-09'", [2]),
        ("n BETWEEN 8 AND 10", [8, 9, 10]),
    ],
)
def test_where_runs_in_the_database(database, where, numbers):
    assert read(database, where=where) == {f"c{number}": STEPS for number in numbers}
    with open_input(database, where=where) as opened:
        sent = opened.source.widened(opened.plan.conditions).scan(opened.engine, ["n"]).rows.gather()
    assert sum(map(len, sent)) < 135


def test_sqlite_may_mix_types_in_a_column(tmp_path, monkeypatch):
    monkeypatch.setattr("pdfa_spark.inputs.sources.databases.local._BLOCK_ROWS", 4)
    cases = ["7", "7.0", "'7'", "x'37'", "9007199254740993", "1.5", "x'ff'", "'007'", "7"]
    rows = ", ".join(f"({case}, 'e{at}')" for at, case in enumerate(cases))
    path = execute(tmp_path / "mixed", f"CREATE TABLE log ('case', event); INSERT INTO log VALUES {rows}")
    seven = ["e0", "e1", "e2", "e3", "e8"]
    assert read(path) == {"7": seven, "9007199254740993": ["e4"], "1.5": ["e5"], "ff": ["e6"], "007": ["e7"]}
    assert read(path, where="case = '7'") == {"7": seven}


def test_duckdb_has_nested_columns_and_no_reach_beyond_its_file(tmp_path):
    (tmp_path / "other.csv").write_text("case,event\na,open\n")
    script = f"""
        CREATE TYPE step AS ENUM ('open', 'pay'); CREATE SCHEMA shop;
        CREATE TABLE shop.log AS SELECT {{'id': UUID '{"0" * 32}'}} AS "user",
            unnest(['open', 'pay'])::step AS event;
        CREATE VIEW outside AS FROM '{tmp_path}/other.csv'
    """
    path = execute(tmp_path / "a.duckdb", script)
    assert read(path, table="shop.log") == {"00000000-0000-0000-0000-000000000000": ["open", "pay"]}
    assert "disabled" in refusal(path, table="outside")


def test_a_sqlite_table_that_is_sorted_by_its_key_has_no_order(tmp_path):
    table = "CREATE TABLE log ('case', event, PRIMARY KEY (event)) WITHOUT ROWID"
    path = execute(tmp_path / "a.db", f"{table}; INSERT INTO log VALUES ('a', 'open'), ('a', 'close')")
    assert "no order of their own" in refusal(path)


def test_a_failure_after_some_rows_is_an_error(tmp_path):
    event = "CASE WHEN n < 400000 THEN 'open' ELSE error('broken') END"
    view = f"CREATE VIEW log AS SELECT n AS case_id, {event} AS event, n AS step FROM range(500000) t(n)"
    assert "broken" in refusal(execute(tmp_path / "a.duckdb", view), skip_bad_rows=True)


def test_where_knows_the_date(tmp_path):
    rows = "VALUES ('a', 'old', today() - 9), ('a', 'new', today() - 2), ('a', 'later', today() + 9)"
    path = execute(tmp_path / "a.duckdb", f"CREATE TABLE log AS FROM ({rows}) t(case_id, event, time)")
    for where in (
        "time >= CURRENT_DATE - 5 AND time < now()",
        "time BETWEEN today() - 5 AND current_timestamp",
    ):
        assert read(path, where=where) == {"a": ["new"]}
    named = {"case": ["a", "b"], "event": ["open", "open"], "current_date": ["x", "y"]}
    assert read(named, where="\"current_date\" = 'y'") == {"b": ["open"]}


def test_an_update_knows_the_rows_that_it_has_learned(database):
    model = pdfa_spark.learn(database, complete=True)
    assert pdfa_spark.learn(database, from_model=model, complete=True).info()["traces"] == 90
    execute(database, insert(range(90, 100)))
    with pytest.raises(pdfa_spark.InputError, match="count twice"):
        pdfa_spark.learn(database, from_model=model, complete=True)
    later = pdfa_spark.learn(database, from_model=model, complete=True, where="time >= '2026-03-10'")
    assert later.info()["traces"] == 100


def test_a_damaged_file_is_refused(database):
    database.write_bytes(database.read_bytes()[:5000])
    assert refusal(database).startswith("Cannot read")
