"""Bring the rows of a micro-batch to the driver, so that the source is read only once."""

from contextlib import closing, suppress
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from pdfa_spark.engines.spark.engine import SparkEngine
from pdfa_spark.incremental.streams.messages import NUMBER, SENDER

_KAFKA_COLUMNS = {"value", "topic", "partition", "offset"}
_FILE_COLUMNS = {"path", "modificationTime", "length", "content"}  # those of Spark's binaryFile source
PATH, _BEAT = "_pdfa_path", "_pdfa_beat"


class Collected(NamedTuple):
    rows: pa.Table  # with `SENDER` if they are messages, `PATH` if they are files, and else events
    seconds: int  # that the heartbeat counted since the last micro-batch


def prepare(stream: DataFrame, heartbeat: bool) -> DataFrame:
    """Select the columns that `collect` needs. With `heartbeat`, add a row each second.

    Spark runs no micro-batch while nothing arrives. It replays these rows like any others.
    """
    value = F.col("value").cast("binary").alias("value")
    if set(stream.columns) >= _KAFKA_COLUMNS:
        sender = F.format_string("partition %d of %s", "partition", "topic")
        stream = stream.select(value, sender.alias(SENDER), F.col("offset").alias(NUMBER))
    elif set(stream.columns) >= _FILE_COLUMNS:  # Spark does not open a file whose content is not selected
        stream = stream.where("length > 0").select(F.col("path").alias(PATH))
    elif stream.columns == ["value"]:
        stream = stream.select(value, _file_name(stream).alias(SENDER))
    if not heartbeat:
        return stream
    beats = stream.sparkSession.readStream.format("rate").option("numPartitions", 1).load()
    return stream.unionByName(beats.select(F.lit(True).alias(_BEAT)), allowMissingColumns=True)


def collect(micro_batch: DataFrame) -> Collected:
    """Fetch one micro-batch of a prepared stream, and count its heartbeats."""
    rows = _to_arrow(micro_batch)
    if _BEAT not in rows.column_names:
        return Collected(rows, 0)
    arrived = rows.filter(pc.is_null(rows[_BEAT])).drop_columns(_BEAT)
    return Collected(arrived, len(rows) - len(arrived))


def _file_name(stream: DataFrame) -> Column:
    name = F.col("_metadata.file_path")
    with suppress(AnalysisException):  # only a stream of files has it
        _ = stream.select(name).schema
        return name
    return F.lit("the stream")


def _to_arrow(frame: DataFrame) -> pa.Table:
    if hasattr(frame, "toArrow"):  # from Spark 4.0
        return frame.toArrow()
    with closing(SparkEngine(frame.sparkSession)) as engine:
        batches = engine.from_frame(frame).gather()
    return pa.Table.from_batches(batches) if batches else pa.table({})
