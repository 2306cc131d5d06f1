"""Bring the rows of a micro-batch to the driver, so that the source is read only once."""

import mmap
import tempfile
from collections.abc import Iterable
from contextlib import closing, suppress
from itertools import chain
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from pdfa_spark.engines.spark.engine import SparkEngine
from pdfa_spark.incremental.streams.defaults import with_defaults
from pdfa_spark.incremental.streams.message_lines import NUMBER, PIECE_BYTES, SENDER
from pdfa_spark.incremental.streams.partitions import partition_of

_KAFKA_COLUMNS = {"value", "topic", "partition", "offset"}
_FILE_COLUMNS = {"path", "modificationTime", "length", "content"}  # those of Spark's binaryFile source
PATH, PARTITION, _BEAT = "_pdfa_path", "_pdfa_partition", "_pdfa_beat"


class Collected(NamedTuple):
    """`rows` has `SENDER` if they are messages, `PATH` if they are files, and else events.

    Rows from Kafka have a `PARTITION`, unless their sender is one.
    """

    rows: pa.Table
    seconds: int  # that the heartbeat counted since the last micro-batch


def prepare(stream: DataFrame, heartbeat: bool) -> DataFrame:
    """Select the columns that `collect` needs. With `heartbeat`, add a row each second.

    Spark runs no micro-batch while nothing arrives. It replays these rows like any others.
    """
    stream = with_defaults(stream)
    value, partition = F.col("value").cast("binary").alias("value"), partition_of(stream)
    if partition is not None and set(stream.columns) >= _KAFKA_COLUMNS:
        stream = stream.select(value, partition.alias(SENDER), F.col("offset").alias(NUMBER))
    elif set(stream.columns) >= _FILE_COLUMNS:  # Spark does not open a file whose content is not selected
        stream = stream.where("length > 0").select(F.col("path").alias(PATH))
    else:
        if stream.columns == ["value"]:
            stream = stream.select(value, _file_name(stream).alias(SENDER))
        if partition is not None:
            stream = stream.withColumn(PARTITION, partition)
    if not heartbeat:
        return stream
    beats = stream.sparkSession.readStream.format("rate").option("numPartitions", 1).load()
    return stream.unionByName(beats.select(F.lit(True).alias(_BEAT)), allowMissingColumns=True)


def collect(micro_batch: DataFrame) -> Collected:
    """Fetch one micro-batch of a prepared stream, and count its heartbeats.

    Kafka and tables limit a micro-batch only in rows. So a large one comes in pieces, into a file.
    """
    has_beats = _BEAT in micro_batch.columns

    def arrivals(rows: pa.Table | pa.RecordBatch) -> pa.Table | pa.RecordBatch:
        return rows.filter(pc.is_null(rows[_BEAT])).drop_columns(_BEAT) if has_beats else rows

    with closing(SparkEngine(micro_batch.sparkSession)) as engine:
        engine.cache(micro_batch)
        [(count, size)] = micro_batch.select(F.count("*"), F.sum(_bytes_of_row(micro_batch))).collect()
        if not count:
            rows = pa.table({})
        elif size <= PIECE_BYTES and hasattr(micro_batch, "toArrow"):  # from Spark 4.0
            rows = arrivals(micro_batch.toArrow())
        else:
            rows = _through_file(map(arrivals, engine.from_frame(micro_batch).collect()))
    return Collected(rows, count - len(rows))


def _file_name(stream: DataFrame) -> Column:
    name = F.col("_metadata.file_path")
    with suppress(AnalysisException):  # only a stream of files has it
        _ = stream.select(name).schema
        return name
    return F.lit("the stream")


def _bytes_of_row(frame: DataFrame) -> Column:
    """Estimate the size of a row. A nested value counts as its text."""
    size = F.lit(8 * len(frame.columns)).cast("long")
    for field in frame.schema:
        column = F.col("`{}`".format(field.name.replace("`", "``")))
        if isinstance(field.dataType, T.StringType | T.BinaryType):
            size += F.coalesce(F.octet_length(column), F.lit(0))
        elif not isinstance(field.dataType, T.AtomicType):
            size += F.coalesce(F.octet_length(column.cast("string")), F.lit(0))
    return size


def _through_file(pieces: Iterable[pa.RecordBatch]) -> pa.Table:
    """Make a table that is mapped from a nameless file, and so takes only the memory that is to spare."""
    first = next(pieces := iter(pieces))
    with tempfile.TemporaryFile(prefix="pdfa-spark-") as file:
        with pa.ipc.new_stream(file, first.schema) as writer:
            for piece in chain([first], pieces):
                writer.write_batch(piece)
        file.flush()
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return pa.ipc.open_stream(pa.py_buffer(mapped)).read_all()
