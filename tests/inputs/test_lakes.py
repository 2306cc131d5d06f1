"""Tables that the lake libraries wrote, Spark's own, and a real S3 server."""

import os
import sys
from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality

from pdfa_spark.core.files import locate
from pdfa_spark.questions.traces import read_traces
from tests.inputs.helpers import read, read_new, reading_of, refusal, sources_of
from tests.s3 import s3  # noqa: F401

pytestmark = pytest.mark.slow_on_spark

ROWS = pa.table(
    {
        "case": ["a", "a", "gone", "b", "b"],
        "event": ["pay", "open", "open", "typo", "open"],
        "time": [datetime(2024, 3, day, hour) for day, hour in [(1, 10), (1, 9), (1, 8), (2, 10), (2, 9)]],
        "day": [date(2024, 3, day) for day in (1, 1, 1, 2, 2)],
    }
)
LIVE = {"a": ["open", "pay"], "b": ["open", "ship"]}


def write_delta(path):
    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake(path, ROWS, partition_by=["day"])
    deltalake.DeltaTable(path).delete("\"case\" = 'gone'")
    deltalake.DeltaTable(path).update({"event": "'ship'"}, predicate="event = 'typo'")
    return str(path)


def write_iceberg(folder, warehouse=None, **properties):
    sql = pytest.importorskip("pyiceberg.catalog.sql")
    catalog = sql.SqlCatalog(
        "tests", uri=f"sqlite:///{folder}/catalog.db", warehouse=warehouse or folder.as_uri(), **properties
    )
    catalog.create_namespace("db")
    table = catalog.create_table("db.log", ROWS.schema)
    with table.update_spec() as spec:
        spec.add_identity("day")
    table.append(ROWS)
    table.delete("case = 'gone'")
    fixed = ROWS.slice(3, 1).set_column(1, "event", pa.array(["ship"]))
    table.overwrite(fixed, overwrite_filter="event = 'typo'")
    return table.location().removeprefix("file://")


@pytest.fixture(scope="module", params=["delta", "iceberg"])
def lake(request, tmp_path_factory):
    return (write_delta if request.param == "delta" else write_iceberg)(tmp_path_factory.mktemp("lake"))


def test_updates_and_deletes_hold(lake, engine):
    assert read(lake, engine=engine) == LIVE


def test_where_reads_only_its_partition(lake):
    for where in ("day = '2024-03-02'", "day > DATE '2024-03-01'"):
        assert read(lake, where=where) == {"b": LIVE["b"]}
        assert all("day=2024-03-02" in name for name in sources_of(lake, where=where).names)
    assert read_new(lake, sources_of(lake, where="day = '2024-03-01'")) == {"b": LIVE["b"]}
    assert "No row" in refusal(lake, where="day = '2030-01-01'")


def test_table_is_never_read_as_plain_parquet(lake):
    assert read(lake, format="parquet") == LIVE
    file = sources_of(lake).names[0].removeprefix("file://")
    for part in (file, os.path.dirname(file), f"{lake}/**/*.parquet", os.path.dirname(lake)):
        assert "deleted rows" in refusal(part)


def test_table_has_no_order_of_its_own(lake):
    assert "no order" in refusal(lake, time="none")


def test_missing_library_is_named(lake, monkeypatch):
    for module in ("deltalake", "pyiceberg.catalog"):
        monkeypatch.setitem(sys.modules, module, None)
    assert "pip install 'pdfa-spark[" in refusal(lake)


def test_iceberg_table_by_its_name_in_a_catalog(tmp_path, monkeypatch):
    write_iceberg(tmp_path)
    monkeypatch.setenv("PYICEBERG_CATALOG__TESTS__URI", f"sqlite:///{tmp_path}/catalog.db")
    monkeypatch.setattr(
        "pyiceberg.catalog._ENV_CONFIG", pytest.importorskip("pyiceberg.utils.config").Config()
    )
    assert read("tests.db.log", reading_of("tests.db.log", format="iceberg")) == LIVE


def test_files_on_s3(s3, engine, run):  # noqa: F811
    system, root = locate(f"{s3}/inputs/{engine}")
    pq.write_to_dataset(ROWS, f"{root}/log", partition_cols=["day"], filesystem=system)
    with system.open_output_stream(f"{root}/log/day=2024-03-02/late.csv.gz") as stream:
        stream.write(b"case,event,time\nb,close,2024-03-02 11:00\n")
    url = f"s3://{root}"
    assert (
        run(
            "traces",
            f"{url}/log",
            "--where",
            "day = '2024-03-02'",
            "-o",
            f"{url}/out.parquet",
            "--engine",
            engine,
        ).code
        == 0
    )
    assert read(f"{url}/out.parquet") == read(f"{url}/log/*-02/*") == {"b": ["open", "typo", "close"]}
    assert "does not exist" in refusal(f"{url}/absent.csv")


def test_lakes_on_s3(s3, tmp_path):  # noqa: F811
    store = {"s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": os.environ["AWS_REGION"]}
    assert read(write_delta(f"{s3}/inputs/delta")) == LIVE
    assert read(write_iceberg(tmp_path, f"{s3}/inputs/iceberg", **store)) == LIVE


def test_spark_frames(spark):
    rows = [
        ((1,), "y", datetime(2301, 1, 1), "I"),
        ((1,), "x", datetime(2024, 1, 1), "I"),
        ((2,), "z", None, "D"),
    ]
    frame = spark.createDataFrame(
        rows, "user struct<id: int>, `concept:name` string, at timestamp, `log level` string"
    )
    assert read(frame.repartition(2), where="\"log level\" = 'I'") == {"1": ["x", "y"]}
    assert "no order" in refusal(frame.drop("at"))
    assert "colour" in refusal(frame, where="colour = 1")
    arrays = spark.createDataFrame([(["a", "b"],), ([],), (["c"],)], "events array<string>")
    expected = spark.createDataFrame(
        [("1", ["a", "b"]), ("2", []), ("3", ["c"])], "`case` string, events array<string>"
    )
    assert_df_equality(read_traces(arrays), expected)


def test_catalog_table(spark):
    frame = spark.createDataFrame([("a", "y", 2), ("a", "x", 1)], "`case` string, event string, step int")
    frame.write.saveAsTable("inputs_log")
    assert read("inputs_log", reading_of("inputs_log", format="table")) == {"a": ["x", "y"]}
    assert sources_of("inputs_log", format="table", where="step > 1").names == ["inputs_log where step > 1"]
    assert "absent_log" in refusal("absent_log", format="table")
