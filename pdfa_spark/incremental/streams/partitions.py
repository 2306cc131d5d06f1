"""Tell which Kafka partition a row came from, also after its message has been parsed."""

import io
import re
from contextlib import redirect_stdout

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from pdfa_spark.core.errors import InputError
from pdfa_spark.incremental.streams.defaults import reads_kafka

_MIXES_PARTITIONS = re.compile(r"- (Exchange|Coalesce) |^(Exchange|Coalesce) ", re.MULTILINE)


def partition_of(stream: DataFrame) -> Column | None:
    """Name the Kafka partition of each row. None if the rows are not from Kafka."""
    if {"partition", "offset"} <= set(stream.columns):
        if "topic" in stream.columns:
            return F.format_string("partition %s of %s", "partition", "topic")
        return F.col("partition").cast("string")
    if not reads_kafka(stream):
        return None
    with redirect_stdout(io.StringIO()) as plan:
        stream.explain()
    if _MIXES_PARTITIONS.search(plan.getvalue()):
        raise InputError(
            "This stream mixes the rows of Kafka's partitions, so one that is read ahead would make the "
            "cases of the others overdue. Keep the columns topic, partition and offset in it."
        )
    return F.spark_partition_id().cast("string")  # Spark gives no task the rows of two partitions
