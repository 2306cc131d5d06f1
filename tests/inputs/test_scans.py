"""`learn`, `score` and `audit` read their source once. The source itself counts what is taken from it."""

import json
import zlib
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pacsv
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from pdfa_spark.engines.choice import open_engine
from pdfa_spark.inputs.formats import crcs, parts
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.read import open_input, read_log
from pdfa_spark.inputs.sources.choice import open_source
from pdfa_spark.model.reading import Reading
from tests.inputs.counted_files import noting_system, take_times_read
from tests.inputs.helpers import read, refusal

CASES = 12_000
STEPS = ["open", "check", "pay", "pack", "ship"]
LAKE_COLUMNS = ["case", "event", "time", "level"]
ONCE = pytest.approx(1.18, abs=0.22)  # beside the one read, there are a few looks at the first rows

READINGS = {
    "plain": {},
    "where that only all rows can judge": {"where": "level <> 'DEBUG'"},
    "where that may leave nothing": {"where": "event <> 'pack'", "allow_empty": True},
    "cases-where": {"cases_where": "level = 'DEBUG'"},
    "ambiguous dates": {"time": "ambiguous"},
    "dates with no year": {"time": "yearless"},
    "newest first": {"time": "falling"},
    "bad rows": {"skip_bad_rows": True},
}


def events(month=3):
    """Cases of five events, ten seconds apart. Only the last cases have a row of the level DEBUG."""
    numbers = np.arange(CASES * len(STEPS))
    cases, steps = np.divmod(numbers, len(STEPS))
    start = np.datetime64(f"2024-{month:02}-04T00:00:00")
    times = pa.array(start + numbers.astype("timedelta64[s]"))
    return pa.table(
        {
            "case": [f"{month}-{case:012x}" for case in (cases * 0x9E3779B97F % (1 << 48)).tolist()],
            "event": pa.array(STEPS).take(steps),
            "time": times.cast(pa.timestamp("us")),
            "level": np.where((cases > CASES // 2) & (steps == 1), "DEBUG", "INFO"),
            "ambiguous": pc.strftime(times, "%m/%d/%Y %H:%M:%S"),
            "yearless": pc.strftime(times, "%b %d %H:%M:%S"),
            "falling": start - numbers.astype("timedelta64[s]"),
        }
    )


def run_all(first, later, take_count, **options):
    """How often each command reads its input. `later` gives the input of an update."""
    model = pdfa_spark.learn(first, **options)
    counts = {"learn": take_count()}
    for name, command in (("score", model.score), ("audit", pdfa_spark.audit)):
        rows = command(first, **options)
        assert (rows.count() if hasattr(rows, "sparkSession") else len(rows)) > CASES / 3
        counts[name] = take_count()
    second, take_count = later()
    assert pdfa_spark.learn(second, from_model=model, **options).info()["traces"] > model.info()["traces"]
    return counts | {"update": take_count()}


ALL_ONCE = dict.fromkeys(["learn", "score", "audit", "update"], ONCE)


@pytest.fixture(autouse=True)
def noted_files(monkeypatch):
    """Inputs are opened through the noting file system, and are cut into parts as large files are."""
    for module in ("listing", "lakes.delta"):
        monkeypatch.setattr(
            f"pdfa_spark.inputs.sources.{module}.locate", lambda path: (noting_system(), path)
        )
    monkeypatch.setattr(
        "pdfa_spark.inputs.sources.lakes.iceberg._store",
        lambda: {"py-io-impl": "tests.inputs.counted_files.NotingIcebergIO"},
    )
    monkeypatch.setattr(parts, "PART_BYTES", crcs.STRETCH_BYTES)


def write_csv(table, path):
    pacsv.write_csv(table.append_column("note", pa.repeat("x" * 120, len(table))), path)


def write_parquet(table, path):
    pq.write_table(table.select(["case", "event", "time"]), path, **_SMALL_PAGES)


def write_log(table, path):
    rows = table.select(["time", "event", "case"]).to_pylist()
    path.write_text(
        "".join("{time} INFO {event} order={case} {0}\n".format("7" * 150, **row) for row in rows)
    )


def write_xes(table, path):
    rows = table.select(["time", "event", "case"]).to_pylist()
    event = '<event><string key="concept:name" value="{event}"/><date key="time:timestamp" value="{time}"/>'
    lines = [f"{event.format(**row)}<!--{'x' * 100}--></event>\n" for row in rows]
    traces = (
        f'<trace><string key="concept:name" value="{rows[at]["case"]}"/>{"".join(lines[at : at + 5])}</trace>'
        for at in range(0, len(rows), 5)
    )
    path.write_text(f"<log>{''.join(traces)}</log>")


_SMALL_PAGES = {"use_dictionary": False, "compression": "none", "data_page_size": 1 << 14}


def check_files(write, path, **options):
    def written(month):
        file = path.with_name(f"{month}{path.name}")
        write(events(month), file)
        return str(file), lambda: take_times_read([file])

    first, take_count = written(3)
    assert run_all(first, lambda: written(5), take_count, **options) == ALL_ONCE


@pytest.mark.parametrize("reading", READINGS)
def test_a_csv_file(reading, tmp_path):
    check_files(write_csv, tmp_path / "log.csv", **{"time": "time"} | READINGS[reading])


@pytest.mark.slow_on_spark
@pytest.mark.parametrize(
    ("write", "name", "options"),
    [
        (write_csv, "log.csv", {"time": "ambiguous", "where": "level <> 'DEBUG'"}),
        (write_parquet, "log.parquet", {}),
        (write_log, "app.log", {"case": r"order=(\S+)"}),
        (write_xes, "log.xes", {}),
    ],
)
def test_files_on_each_engine(write, name, options, engine, tmp_path):
    check_files(write, tmp_path / name, engine=engine, **options)


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "jsonl", "log"])
def test_a_folder_of_small_files(ending, tmp_path):
    table, files = events().select(["case", "event", "time"]), []
    for number, batch in enumerate(table.to_batches(len(table) // 500)):
        files.append(tmp_path / f"{number}.{ending}")
        if ending == "log":
            write_log(batch, files[-1])
        elif ending == "jsonl":
            files[-1].write_text("".join(f"{json.dumps(row, default=str)}\n" for row in batch.to_pylist()))
        else:
            with pa.output_stream(files[-1]) as stream:
                pacsv.write_csv(batch, stream)
    traces = read(str(tmp_path), **{"case": r"order=(\S+)"} if ending == "log" else {})
    assert (len(traces), set(map(len, traces.values()))) == (CASES, {len(STEPS)})
    assert take_times_read(files) == ONCE


@pytest.mark.parametrize("name", ["log.csv", "log.csv.gz", "log.parquet"])
def test_a_checksum_from_the_read_is_that_of_the_stored_bytes(name, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 3_000_000)  # so that parts start in the middle of stretches
    path = tmp_path / name
    with pa.output_stream(path) as stream:
        (write_parquet if name == "log.parquet" else write_csv)(events(), stream)
    with open_input(str(path), time="time") as opened:
        log = read_log(replace(opened, source=opened.source.with_crcs([str(path)])))
        log.traces.gather()
        crcs_read, data = dict(log.crcs()), path.read_bytes()
    assert crcs_read == {key: zlib.crc32(data[key[1] : key[2]]) for key in crcs_read}
    assert sum(end - start for _, start, end in crcs_read) > 0.99 * len(data)


def delta_appender(folder):
    from deltalake import WriterProperties, write_deltalake

    pages = WriterProperties(data_page_size_limit=1 << 14, dictionary_page_size_limit=1 << 14)
    return str(folder), lambda table: write_deltalake(folder, table, mode="append", writer_properties=pages)


def iceberg_appender(folder):
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("tests", uri=f"sqlite:///{folder}/catalog.db", warehouse=folder.as_uri())
    catalog.create_namespace("db")
    table = catalog.create_table("db.log", events().select(LAKE_COLUMNS).schema)
    return table.location().removeprefix("file://"), table.append


def appended(folder, append, month):
    """Append several files, each far larger than its footer. Gives the function that counts their reads."""
    before, table = set(folder.rglob("*.parquet")), events(month).select(LAKE_COLUMNS)
    noise = np.random.default_rng(month).bytes(CASES * 500).hex()
    cases = [noise[at * 1000 : (at + 1) * 1000] for at in range(CASES)]
    table = table.set_column(0, "case", pa.array(cases).take(np.arange(len(table)) // len(STEPS)))
    for batch in table.to_batches(len(table) // 8):
        append(pa.table(batch))
    files = set(folder.rglob("*.parquet")) - before
    return lambda: take_times_read(files)


@pytest.mark.slow_on_spark
@pytest.mark.parametrize("appender", [delta_appender, iceberg_appender])
@pytest.mark.parametrize(
    ("where", "engine"),
    [
        (None, "embedded"),
        ("level <> 'DEBUG'", "embedded"),
        pytest.param("level <> 'DEBUG'", "spark", marks=pytest.mark.spark),
    ],
    indirect=["engine"],
)
def test_lake_tables(appender, where, engine, tmp_path):
    path, append = appender(tmp_path)

    take_count, options = appended(tmp_path, append, 3), {"where": where, "engine": engine}
    assert run_all(path, lambda: (path, appended(tmp_path, append, 5)), take_count, **options) == ALL_ONCE


@pytest.mark.parametrize(
    "command",
    [
        "score MODEL LOG -o rows.parquet",
        "score MODEL LOG --rows events --keep level --top 5",
        "score MODEL LOG -o rows.csv --state state",
        "audit LOG -o rows.csv --report audit.html",
        "learn LOG -o other --state state --attributes level",
        "learn LOG -o other --clean --counts",
    ],
)
def test_the_commands(command, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, append = delta_appender(tmp_path / "log")
    take_count = appended(tmp_path, append, 3)
    pdfa_spark.learn(events(2).select(LAKE_COLUMNS)).save("model")
    result = run(*command.replace("MODEL", "model").replace("LOG", path).split())
    assert (result.code, take_count()) == (0, ONCE), result.err


def counted_frame(spark, folder, month):
    """A DataFrame of many small partitions, and a function that tells how often its rows were computed."""
    pq.write_to_dataset(events(month), folder, max_rows_per_file=1500, row_group_size=1500)
    rows, stored = spark.sparkContext.accumulator(0), spark.read.parquet(str(folder))

    def counting(batches):
        for batch in batches:
            rows.add(len(batch))
            yield batch

    def take_count():
        count, rows.value = rows.value, 0
        return count / (CASES * len(STEPS))

    return stored.mapInArrow(counting, stored.schema), take_count


@pytest.fixture
def small_partitions(spark):
    spark.conf.set("spark.sql.files.maxPartitionBytes", 20 << 20)  # five files, at 4 MiB to open each
    yield
    spark.conf.unset("spark.sql.files.maxPartitionBytes")


@pytest.mark.slow
@pytest.mark.usefixtures("small_partitions")
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (
            "frame",
            {"time": "ambiguous", "where": "level <> 'DEBUG' AND ambiguous > '00'", "allow_empty": True},
        ),
        ("shuffled frame", {"time": "time"}),
        ("table", {"time": "time", "format": "table"}),
    ],
)
def test_what_spark_reads(kind, options, spark, tmp_path):
    def opened(month):
        frame, take_count = counted_frame(spark, tmp_path / str(month), month)
        if kind == "table":
            frame.createOrReplaceTempView("counted")
        return {"frame": frame, "shuffled frame": frame.distinct(), "table": "counted"}[kind], take_count

    first, take_count = opened(3)
    assert run_all(first, lambda: opened(5), take_count, **options) == ALL_ONCE


def test_the_first_rows_of_a_frame_keep_their_types_and_values(spark):
    frame = spark.sql(
        r"""SELECT 'a\n"é' AS text, CAST('NaN' AS DOUBLE) AS nan, 1.10BD AS decimal, X'00FF' AS bytes,
        9007199254740993 AS long, array(1, NULL) AS list, int(NULL) AS missing, DATE'2024-03-01' AS day,
        TIMESTAMP'9999-12-31 23:59:59Z' AS never, TIMESTAMP_NTZ'2024-03-31 02:30:00' AS local,
        CAST('x' AS VARCHAR(3)) AS short, INTERVAL 90 SECONDS AS wait"""
    )
    with open_engine(data=frame) as engine:
        head = open_source(frame, engine, Options(), Reading()).head
        expected = pa.Table.from_batches(engine.from_frame(frame).gather())
    assert head.schema.types == expected.schema.types
    assert list(map(repr, head.to_pylist())) == list(map(repr, expected.to_pylist()))


def test_a_frame_with_no_usable_column_is_refused(spark):
    assert "has no event column" in refusal(spark.sql("SELECT map(1, 2) AS pairs"))
