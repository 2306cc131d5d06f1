"""An update counts no row twice, and takes every row that is new."""

import gzip
import shutil

import pyarrow as pa
import pyarrow.csv as pacsv
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from pdfa_spark.core.errors import InputError
from tests.inputs.helpers import read_new, save, sources_of

pytestmark = pytest.mark.slow_on_spark


def day(number, cases=40, timed=True):
    """Without times, cases and steps start again each day."""
    return pa.Table.from_pylist(
        [
            {"case": f"{number * timed}-{case}", "event": event, "day": number}
            | ({"time": f"2024-03-{number:02} 10:00:0{step}"} if timed else {"step": step})
            for case in range(cases)
            for step, event in enumerate(["open", "pay"] if case % 3 else ["open", "wait", "pay"])
        ]
    )


def as_csv(table, header=True):
    sink = pa.BufferOutputStream()
    pacsv.write_csv(table, sink, pacsv.WriteOptions(include_header=header))
    return sink.getvalue().to_pybytes().decode()


def traces_after(model, data, **options):
    return pdfa_spark.learn(data, from_model=model, **options).info()["traces"]


@pytest.mark.parametrize(
    ("change", "partition_by", "timed"),
    [
        ("compact", None, False),
        ("compact", ["day"], True),
        ("update", None, True),
        ("delete", ["day"], False),
    ],
)
def test_rewritten_delta_table(change, partition_by, timed, tmp_path):
    deltalake = pytest.importorskip("deltalake")

    def append(rows):
        deltalake.write_deltalake(tmp_path, rows, mode="append", partition_by=partition_by)

    append(day(1, timed=timed).slice(0, 49))
    append(day(1, timed=timed).slice(49))
    model = pdfa_spark.learn(tmp_path)
    append(day(2, timed=timed).slice(0, 49))
    assert traces_after(model, tmp_path) == 61
    table = deltalake.DeltaTable(tmp_path)
    {
        "compact": table.optimize.compact,
        "update": lambda: table.update({"event": "'hold'"}, predicate="event = 'wait'"),
        "delete": lambda: table.delete("event = 'wait'"),
    }[change]()
    with pytest.raises(InputError, match="compacted.*--where"):
        traces_after(model, tmp_path)
    assert traces_after(model, tmp_path, where="day = 2") == 61


def test_rewritten_iceberg_table(tmp_path):
    catalog = pytest.importorskip("pyiceberg.catalog.sql").SqlCatalog(
        "tests", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=tmp_path.as_uri()
    )
    catalog.create_namespace("db")
    table = catalog.create_table("db.log", day(1).schema)
    table.append(day(1))
    path = table.location().removeprefix("file://")
    model = pdfa_spark.learn(path)
    table.overwrite(day(1))
    assert traces_after(model, path) == 40
    table.append(day(2))
    table.delete("case = '1-0'")
    with pytest.raises(InputError, match="compacted"):
        traces_after(model, path)
    assert traces_after(model, path, where="day = 2") == 80
    table.overwrite(day(3))
    assert traces_after(model, path) == 80


@pytest.mark.parametrize(
    ("name", "old", "added"),
    [
        ("a.csv", "case,event\r\na,x\r\n", "b,y\r\n"),
        ("a.csv", "case,event\na,x", "\nb,y"),
        ("a.jsonl", '{"case": "a", "event": "x"}\n', '{"case": "b", "event": "y"}\n'),
        ("a.txt", "a,x x", "x x\nb,y\n"),
    ],
)
def test_only_appended_lines_are_read(name, old, added, tmp_path):
    options = {"format": "id-lines"} if name == "a.txt" else {}
    seen = sources_of(save(tmp_path / name, old), **options)
    assert read_new(save(tmp_path / name, old + added), seen, **options) == {"b": ["y"]}


@pytest.mark.parametrize("model_name", ["model", "model.json"])
def test_a_file_that_grows_is_rotated_copied_and_replaced(model_name, tmp_path):
    today, model = tmp_path / "logs" / "today.csv", tmp_path / model_name

    def update():
        return pdfa_spark.learn(today.parent, output=model, from_model=model).info()["traces"]

    pdfa_spark.learn(save(today, text := as_csv(day(1))), output=model)
    save(today, text := text + as_csv(day(2), header=False))
    assert [update(), update()] == [80, 80]
    save(today, text := text + "\n")
    assert update() == 80
    save(today.with_name("rotated.csv"), text + as_csv(day(3), header=False))
    save(today, as_csv(day(4)))
    assert update() == 160
    shutil.copy(today, today.with_name("copy.csv"))
    save(today, as_csv(day(5)))
    assert update() == 200


def test_a_replaced_file_is_new_unless_its_cases_and_traces_are_the_same(tmp_path):
    model = pdfa_spark.learn(today := save(tmp_path / "today.csv", "case,event\na,x\nb,y\n"))
    assert traces_after(model, save(today, "Event;Case\ny;b\nx;a\n")) == 2
    assert traces_after(model, save(today, "case,event\nc,x\nd,y\n")) == 4
    assert traces_after(model, save(today, "case,event\na,x\nb,z\n")) == 4


def test_equal_files_of_two_days_both_count(tmp_path):
    model = pdfa_spark.learn(save(tmp_path / "day=1/a.csv", "case,event\na,x\n"))
    save(tmp_path / "day=2/a.csv", "case,event\na,x\n")
    assert traces_after(model, tmp_path) == 2


def test_old_rows_that_cannot_be_left_out_are_refused(tmp_path):
    both = pa.concat_tables([day(2), day(1)])
    pq.write_table(day(1), path := tmp_path / "log.parquet")
    model = pdfa_spark.learn(path)
    pq.write_table(both, path)
    with pytest.raises(InputError, match="log.parquet. They would count twice"):
        traces_after(model, path)
    assert traces_after(model, path, where="day = 2") == 80

    model = pdfa_spark.learn(path, where="day = 1")
    for where in (None, "day >= 1"):
        with pytest.raises(InputError, match="count twice"):
            traces_after(model, path, where=where)
    assert traces_after(model, path, where="day > 1") == 80

    (path := tmp_path / "log.csv.gz").write_bytes(packed := gzip.compress(as_csv(day(1)).encode()))
    model = pdfa_spark.learn(path)
    assert traces_after(model, save(tmp_path / "unpacked.csv", as_csv(day(1)))) == 40
    path.write_bytes(packed + gzip.compress(as_csv(day(2), header=False).encode()))
    with pytest.raises(InputError, match="appended to"):
        traces_after(model, path)


@pytest.mark.slow
def test_catalog_table_that_grew(spark):
    spark.createDataFrame(day(1).to_pylist()).createOrReplaceTempView("growing")
    model = pdfa_spark.learn("growing", format="table")
    assert traces_after(model, "growing") == 40
    spark.createDataFrame(day(1).to_pylist() + day(2).to_pylist()).createOrReplaceTempView("growing")
    with pytest.raises(InputError, match="count twice"):
        traces_after(model, "growing")
    assert traces_after(model, "growing", where="day = 2") == 80
