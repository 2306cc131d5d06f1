"""Paths that only Hadoop's settings open. A `viewfs://` mount of a folder needs no server and no jar."""

import os
import stat
import uuid

import pytest

import pdfa_spark
from pdfa_spark import InputError
from pdfa_spark.engines.choice import open_engine
from pdfa_spark.inputs.formats import csv, parquet
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.sources.listing import list_files
from pdfa_spark.storage.store import save_model
from tests.inputs.helpers import read, refusal
from tests.lakes import checks
from tests.storage.models import model_number

pytestmark = pytest.mark.slow_on_spark


@pytest.fixture
def lake(spark, tmp_path):
    """The URL of `tmp_path`, by a setting that only the running session has."""
    table = uuid.uuid4().hex
    spark.conf.set(setting := f"fs.viewfs.mounttable.{table}.link./lake", f"file:{tmp_path}")
    yield f"viewfs://{table}/lake"
    spark.conf.unset(setting)


def test_every_format_is_read(lake):
    checks.check_formats(lake, "spark")


def test_a_model_is_learned_and_its_scores_are_written(lake, run, spark):
    checks.check_learning_and_scoring(lake, run, spark)


def test_results_are_replaced(lake, monkeypatch):
    checks.check_replacing(lake, "spark", monkeypatch)


def test_it_holds_the_work_folder(lake, monkeypatch):
    checks.check_work_folder(lake, monkeypatch)


@pytest.mark.parametrize(("name", "reader"), [("events.csv", csv), ("events.parquet", parquet)])
def test_executors_read_a_large_file_in_parts(lake, tmp_path, monkeypatch, name, reader):
    monkeypatch.setattr("pdfa_spark.inputs.formats.parts.PART_BYTES", 8000)
    monkeypatch.setattr("pdfa_spark.inputs.formats.parquet.CHUNK_ROWS", 500)
    (tmp_path / name).write_bytes(checks.FORMATS[name]())
    parts = reader.parts(*list_files(f"{lake}/{name}"), Options())

    def read_part(part):
        return os.getpid(), sum(map(len, reader.read(part, ["case"], Options())))

    with open_engine("spark") as engine:
        processes, rows = zip(*engine.distribute(parts).map(read_part).gather(), strict=True)
    assert len(parts) > 2 and os.getpid() not in processes
    assert sum(rows) == len(checks.EVENTS)


def test_a_path_that_cannot_be_written_fails_before_the_input_is_opened(lake):
    with pytest.raises(InputError, match="Cannot write viewfs://.*/elsewhere"):
        pdfa_spark.learn("no-such-input.csv", output=lake.replace("/lake", "/elsewhere"))


def test_a_scheme_with_no_jar_is_refused(spark):
    assert "--packages" in refusal("dbfs:/events.csv", engine="spark")


def test_a_private_model_stays_private(lake, tmp_path):
    save_model(model_number(1), tmp_path / "model")
    for path in (tmp_path / "model").rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    save_model(model_number(2), f"{lake}/model")
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("model/**/[!.]*")} == {0o600, 0o700}


def test_a_streams_folder_is_read_as_spark_reads_it(spark, tmp_path):
    source, sink = tmp_path / "in", tmp_path / "out é"
    source.mkdir()
    for number in range(3):
        (source / f"{number}.csv").write_text(f"c{number},open,1\n")
    spark.conf.set("spark.sql.streaming.fileSink.log.compactInterval", "2")
    rows = spark.readStream.option("maxFilesPerTrigger", 1).csv(
        str(source), "case string, event string, time int"
    )
    stream = rows.writeStream.option("checkpointLocation", str(tmp_path / "progress"))
    stream.format("parquet").trigger(availableNow=True).start(str(sink)).awaitTermination()
    spark.conf.unset("spark.sql.streaming.fileSink.log.compactInterval")
    (sink / "part-00000-replayed.parquet").write_bytes(next(sink.glob("part-*")).read_bytes())

    assert (sink / "_spark_metadata/1.compact").exists()
    expected = {row["case"]: [row["event"]] for row in spark.read.parquet(str(sink)).collect()}
    assert read(sink, engine="embedded") == expected == {f"c{number}": ["open"] for number in range(3)}
