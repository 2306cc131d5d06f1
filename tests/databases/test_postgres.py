"""Tables and views of a real PostgreSQL, on both engines. The server's own client gives the answers."""

import socket
import sys
import threading
import traceback
from collections import defaultdict
from contextlib import contextmanager, suppress
from urllib.parse import quote

import pytest

import pdfa_spark
from pdfa_spark.inputs.read import open_input, read_log
from tests.databases.conftest import PASSWORD
from tests.inputs.helpers import pairs_of, read, refusal

# Each case has five events, in two groups with one time. The cases of a day are interleaved.
EVENTS = """
SELECT n AS id, 'c' || (n / 5000 * 1000 + n % 1000) AS case_id,
    (ARRAY['open', 'check', 'pay', 'pack', 'close'])[n % 5000 / 1000 + 1] AS event,
    timestamptz '2026-03-01 00:00Z' + n / 5000 * interval '1 day'
        + (n % 1000 * 60 + n % 5000 / 3000) * interval '1 s' AS time
FROM generate_series(0, 19999) n
"""
STEPS = ["open", "check", "pay", "pack", "close"]
TRACES = {f"c{number}": STEPS for number in range(4000)}
SCHEMA = f"""
CREATE TABLE heap AS {EVENTS};
CREATE TABLE keyed AS SELECT * FROM heap ORDER BY md5(id::text);
ALTER TABLE keyed ADD PRIMARY KEY (id);
CREATE TABLE by_step AS SELECT case_id, id % 5000 AS step, event, time FROM keyed;
ALTER TABLE by_step ADD PRIMARY KEY (case_id, step);
CREATE TABLE by_uuid AS SELECT md5(id::text)::uuid AS id, case_id, event, time FROM heap;
ALTER TABLE by_uuid ADD PRIMARY KEY (id);
CREATE TABLE by_name AS SELECT substr(case_id, 2)::int AS n, case_id, event, time FROM heap;
ALTER TABLE by_name ADD PRIMARY KEY (n, event);
CREATE TABLE parted (LIKE heap) PARTITION BY RANGE (time);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES FROM (MINVALUE) TO ('2026-03-02 00:00Z');
CREATE TABLE parted_2 PARTITION OF parted DEFAULT;
INSERT INTO parted SELECT * FROM heap;
CREATE VIEW sorted AS SELECT case_id, event, time FROM keyed ORDER BY id;
CREATE INDEX ON heap (time DESC, event);
CREATE TABLE nothing (LIKE heap);
ANALYZE;
"""


@pytest.fixture(scope="module")
def url(postgres):
    postgres.run(SCHEMA)
    return postgres.url


@pytest.fixture
def in_parts(monkeypatch):
    monkeypatch.setattr("pdfa_spark.inputs.sources.databases.postgres.count_tasks", lambda *_: 3)


def rows_sent(opened):
    return sum(
        map(len, opened.source.widened(opened.plan.conditions).scan(opened.engine, ["id"]).rows.gather())
    )


@pytest.mark.parametrize("table", ["heap", "keyed", "by_step", "by_uuid", "by_name", "parted", "sorted"])
def test_a_split_read_gives_the_traces_of_a_whole_one(url, table, engine, request):
    whole = read(url, table=table)
    request.getfixturevalue("in_parts")
    assert list(read(url, table=table, engine=engine).items()) == list(whole.items())
    assert whole == TRACES


def test_only_a_key_that_counts_orders_rows_with_no_time(url):
    assert read(url, table="keyed", time="none") == TRACES
    assert "no order of their own" in refusal(url, table="heap", time="none")


@pytest.mark.parametrize("key", ["", "ALTER TABLE busy ADD PRIMARY KEY (id)"])
def test_the_parts_see_one_snapshot(postgres, url, in_parts, engine, key):
    postgres.run(f"DROP TABLE IF EXISTS busy; CREATE TABLE busy AS TABLE heap; {key}")
    with open_input(url, table="busy", engine=engine) as opened:
        rows = opened.source.read(opened.engine, ["id"], []).rows
        postgres.run("DELETE FROM busy WHERE id % 3 = 0; UPDATE busy SET id = id + 100000; VACUUM busy")
        blocks = rows.gather()
    assert len({block.origin.name for block in blocks}) == 3
    assert [number for block in blocks for number in block.table["id"].to_pylist()] == list(range(20000))
    postgres.run("SET lock_timeout = '5s'; TRUNCATE busy")  # the lock has been released


def test_the_table_is_read_once(postgres, url, in_parts, engine):
    def count_reads():
        return postgres.log.read_text().count("ORDER BY t.ctid")

    before = count_reads()
    assert pdfa_spark.learn(url, table="heap", engine=engine, complete=True).info()["traces"] == 4000
    assert count_reads() - before == 3


@pytest.mark.parametrize(
    ("where", "same", "is_pushed"),
    [
        (
            "time >= '2026-03-02' AND time < '2026-03-03'",
            "time >= '2026-03-02 00:00Z' AND time < '2026-03-03 00:00Z'",
            True,
        ),
        (
            "time BETWEEN DATE '2026-03-02' AND TIMESTAMP '2026-03-02 01:00'",
            "time BETWEEN '2026-03-02 00:00Z' AND '2026-03-02 01:00Z'",
            True,
        ),
        ("\"Case ID\" IN ('c7', 'it''s \\') AND 3000 > id", "case_id = 'c7' AND id < 3000", True),
        ("case_id < 'c11'", "case_id < 'c11'", True),
        ("event <> 'pay' AND id <> 7", "event <> 'pay' AND id <> 7", True),
        ("time < current_date + 36500 AND id < 9", "id < 9", True),
        ("id < 1000.5", "id <= 1000", False),
        ("regexp_matches(case_id, '77$')", "case_id LIKE '%77'", False),
    ],
)
def test_where_runs_in_the_database_where_it_means_the_same(postgres, url, where, same, is_pushed):
    expected, rows = (
        defaultdict(list),
        postgres.run(f"SELECT case_id, event FROM heap WHERE {same} ORDER BY id"),
    )
    for case, event in rows:
        expected[case].append(event)
    with open_input(url, table="heap", where=where, case="case_id") as opened:
        assert dict(pairs_of(read_log(opened))) == expected
        assert rows_sent(opened) == (len(rows) if is_pushed else 20000)


def test_where_runs_after_a_query(url):
    sql = "SELECT id + 5000 AS id, case_id, event, time FROM input"
    with open_input(url, table="heap", query=sql, where="id < 10000 AND time < '2026-03-03'") as opened:
        assert dict(pairs_of(read_log(opened))) == {f"c{number}": STEPS for number in range(1000)}
        assert rows_sent(opened) == 10000


def test_every_type_of_column(postgres, url, engine):
    postgres.run("""
        DROP SCHEMA IF EXISTS "odd one" CASCADE; CREATE SCHEMA "odd one"; SET search_path = "odd one";
        CREATE TYPE step AS ENUM ('pay', 'open'); CREATE DOMAIN moment AS timestamptz; CREATE DOMAIN n AS int;
        CREATE TABLE "a""; DROP TABLE heap; --" (
            "case" uuid, event step, "time" moment, amount numeric(30, 2), body jsonb, steps step[], n n,
            took interval, code char(5), host inet, paid bool, raw bytea, day date, "a ""b" point);
        INSERT INTO "a""; DROP TABLE heap; --" VALUES
            (md5('a')::uuid, 'pay', '2026-03-01 09:00+00', 12345678901234567890.50, '{"by": {"name": "Zoë"}}',
             '{open,pay}', 1, '90 min', 'x', '10.0.0.1', true, '\\xff00', '2026-03-01', '(1,2)'),
            (md5('a')::uuid, 'open', '2026-03-01 10:00+02', 'NaN', '{"by": {"name": "Al"}}',
             '{open}', 2, '0', 'y', '::1', false, 'ok', 'infinity', '(0,0)');
    """)
    options = {"table": 'odd one.a"; DROP TABLE heap; --', "engine": engine}
    case = "0cc175b9-c0f1-b6a8-31c3-99e269772661"
    assert read(url, event="event,amount,n,took,code,host,paid,raw", **options) == {
        case: [
            "open|NaN|2|00:00:00|y|::1/128|false|ok",
            "pay|12345678901234567890.50|1|01:30:00|x|10.0.0.1/32|true|ff00",
        ]
    }
    assert read(url, query="SELECT case, time, body ->> '$.by.name' AS event FROM input", **options) == {
        case: ["Al", "Zoë"]
    }
    if engine == "embedded":
        sql = "SELECT case, time, name AS event FROM input, unnest(body -> '$.by.*') AS t(name)"
        assert read(url, query=sql, **options) == {case: ["Al", "Zoë"]}
        assert read(url, trace="steps", case="n", **options) == {"1": ["open", "pay"], "2": ["open"]}
        assert "row 2 of" in refusal(url, event="event", time="day", **options)


def test_a_reader_of_only_some_columns(postgres, url, in_parts):
    postgres.run("REVOKE pg_read_all_data FROM reader; GRANT SELECT (case_id, event, time) ON heap TO reader")
    try:
        assert read(url, table="heap") == TRACES
        assert "permission denied" in refusal(url, table="keyed", allow_empty=True)
    finally:
        postgres.run("GRANT pg_read_all_data TO reader")


def test_a_name_is_never_sql_and_a_misspelt_one_never_empty(url):
    for name in ("heap; DROP TABLE heap", "(SELECT * FROM heap) t", "haep", None):
        assert "by_step, by_uuid" in refusal(url, table=name, allow_empty=True)
    assert read(url, table="Public.HEAP") == TRACES
    assert "is empty" in refusal(url, table="nothing")
    assert read(url, table="nothing", allow_empty=True) == {}
    assert read(url, table="heap", where="time > '2030-01-01'", allow_empty=True) == {}


@contextmanager
def cut_after(size, port):
    """A relay on loopback that hangs up on each connection once the server has sent `size` bytes."""

    def relay(source, target, left):
        with suppress(OSError), source, target:
            while left > 0 and (chunk := source.recv(min(left, 1 << 16))):
                target.sendall(chunk)
                left -= len(chunk)
            target.shutdown(socket.SHUT_RDWR)

    def serve():
        with suppress(OSError):
            while True:
                client, _ = listener.accept()
                server = socket.create_connection(("127.0.0.1", port))
                for route in ((client, server, sys.maxsize), (server, client, size)):
                    threading.Thread(target=relay, args=route, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def test_a_lost_connection_is_an_error(postgres, url, engine):
    with cut_after(500_000, postgres.port) as port:
        relayed = url.replace(str(postgres.port), str(port))
        assert len(read(relayed, table="heap", where="time < '2026-03-02'")) == 1000
        message = refusal(relayed, table="heap", skip_bad_rows=True, allow_empty=True, engine=engine)
    assert message.startswith("Cannot read heap in postgresql://127.0.0.1")


def test_a_failure_after_some_rows_is_an_error(postgres, url):
    postgres.run("""
        CREATE VIEW failing AS SELECT n::text AS case_id,
            repeat('x', 100 + 0 / (400000 - n)) AS event, n AS step
        FROM generate_series(1, 400000) n
    """)
    assert "division by zero" in refusal(url, table="failing", skip_bad_rows=True)


def test_a_lost_snapshot_is_an_error(postgres, url, in_parts):
    with open_input(url, table="heap") as opened:
        rows = opened.source.read(opened.engine, ["id"], []).rows
        postgres.run("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'reader'")
        with pytest.raises(pdfa_spark.InputError, match="snapshot"):
            rows.gather()


def test_updates_and_states_know_a_table_again(url, tmp_path, engine):
    def day(number):
        where = f"time >= '2026-03-0{number}' AND time < '2026-03-0{number + 1}'"
        return {"table": "keyed", "where": where, "engine": engine, "complete": True}

    first = pdfa_spark.learn(url, **day(1))
    second = pdfa_spark.learn(url, from_model=first, **day(2))
    again = pdfa_spark.learn(url, from_model=second, **day(2))
    assert [model.info()["traces"] for model in (first, second, again)] == [1000, 2000, 2000]
    with pytest.raises(pdfa_spark.InputError, match="count twice"):
        pdfa_spark.learn(url, from_model=second, table="keyed")
    if engine == "embedded":
        nights = [day(number) | {"complete": None, "state": tmp_path} for number in (3, 4, 4)]
        rows = [second.score(url, **night) for night in nights]
        assert rows[1].equals(rows[2]) and len(rows[1])
        with pytest.raises(pdfa_spark.InputError, match="took this input"):
            second.score(url, **nights[0])


def spellings(port):
    place = f"127.0.0.1:{port}/postgres"
    return [
        f"postgres://reader:{PASSWORD}@{place}",
        f"postgresql+psycopg2://reader:{quote(PASSWORD, safe='')}@{place}",
        f"jdbc:postgresql://{place}?user=reader&password={PASSWORD}",
        f"postgresql:///postgres?host=127.0.0.1&password={quote(PASSWORD)}&port={port}&user=reader",
    ]


def shows_password(text):
    return any(piece in text for piece in ("t0p@", "t0p%", '"t0p', "se/cr", "se%2Fcr", "zz#kw", "zz%23kw"))


@pytest.mark.parametrize("spelling", range(4))
def test_no_password_is_kept_or_shown(postgres, url, run, tmp_path, spelling):
    given = [spellings(postgres.port)[spelling], "--table", "heap", "--where", "time < '2026-03-02'", "-v"]
    model = tmp_path / "model"
    for arguments in (
        ["learn", *given, "-o", model, "--state", tmp_path / "learning", "--now", "2026-03-02"],
        ["score", model, *given, "-o", tmp_path / "scores.csv", "--state", tmp_path / "scoring"],
        ["report", model, *given, "-o", tmp_path / "report.html"],
        ["diff", model, *given, "--json"],
    ):
        result = run(*arguments)
        assert result.code == 0 and not shows_password(result.out + result.err), result.err
    pdfa_spark.load(model).save(tmp_path / "model.json")
    assert "heap in postgresql://" in (tmp_path / "model.json").read_text()
    kept = [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".parquet"]
    assert not any(shows_password(path.read_text("latin-1")) for path in kept)


def test_no_password_is_in_an_error(postgres, url, run):
    place = f"127.0.0.1:{postgres.port}"
    for wrong in (
        f"postgresql://reader:{PASSWORD}x@{place}/postgres",
        f"postgresql://reader:{PASSWORD}@{place}/absent",
        f"postgresql://{place}/postgres?user=reader&password=a&t0p=zz#kw",
        f"postgresql://{place}/postgres?user=reader&sslpassword={PASSWORD}&sslmode=wrong",
        f"postgresql://reader:{PASSWORD}",
        f"mysql://reader:{PASSWORD}@{place}/postgres",
        f"host=127.0.0.1 password={PASSWORD}",
    ):
        with pytest.raises(pdfa_spark.InputError) as refused:
            pdfa_spark.learn(wrong, table="heap")
        assert not shows_password("".join(traceback.format_exception(refused.value)))
        for arguments in (["traces", wrong, "-v"], ["info", wrong, "-v"], ["info", "model", wrong], [wrong]):
            result = run(*arguments)
            assert result.code == 2 and not shows_password(result.out + result.err)


def test_a_database_is_no_stream(url, spark):
    from pdfa_spark.incremental.streams.sources import open_stream

    with pytest.raises(pdfa_spark.InputError, match="score --state") as refused:
        open_stream(spark, url, None, {})
    assert not shows_password(str(refused.value))


def test_the_password_may_come_from_the_environment(postgres, url, engine, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert read(url.replace(f":{PASSWORD}", ""), table="heap", engine=engine) == TRACES


def test_the_extra_is_named(url, monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql", None)
    assert "pdfa-spark[databases]" in refusal(url, table="heap")


def test_a_collation_that_ignores_case_drops_no_row(postgres, url):
    postgres.run("""
        CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE TABLE cased (id serial PRIMARY KEY, case_id text, event text COLLATE any_case);
        INSERT INTO cased (case_id, event) VALUES ('a', 'open'), ('a', 'OPEN'), ('a', 'pay');
    """)
    assert read(url, table="cased", where="event <> 'OPEN'") == {"a": ["open", "pay"]}
