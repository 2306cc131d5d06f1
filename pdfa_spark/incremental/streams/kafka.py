"""What the Kafka sources of a stream need: safe settings, and the partition of each row."""

import io
import re
from contextlib import redirect_stdout

from py4j.java_collections import JavaMap
from py4j.java_gateway import JavaObject, JVMView
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from pdfa_spark.core.errors import InputError

DEFAULTS = {
    "kafka.isolation.level": "read_committed",  # Kafka would also give the messages of aborted transactions
    "maxoffsetspertrigger": "1000000",  # Spark would take a whole backlog at once
}
_MIXES_PARTITIONS = re.compile(r"- (Exchange|Coalesce) |^(Exchange|Coalesce) ", re.MULTILINE)


def with_defaults(stream: DataFrame) -> DataFrame:
    """Put `DEFAULTS` under the options of each Kafka source, whatever has been made of its rows since."""
    if not _reads_kafka(stream):
        return stream
    session = stream.sparkSession
    jvm: JVMView = session._jvm

    def rebuilt(plan: JavaObject) -> JavaObject:
        if not _is_kafka(plan):
            return plan.withNewChildren(jvm.PythonUtils.toSeq(list(map(rebuilt, _items(plan.children())))))
        own = dict(plan.extraOptions().asCaseSensitiveMap())
        missing = {name: value for name, value in DEFAULTS.items() if name not in map(str.lower, own)}
        options = jvm.org.apache.spark.sql.util.CaseInsensitiveStringMap(own | missing)
        fields = (plan.productElement(number) for number in range(plan.productArity()))
        return plan.copy(*(options if isinstance(field, JavaMap) else field for field in fields))

    datasets = getattr(jvm, stream._jdf.getClass().getName())  # its package differs between versions of Spark
    return DataFrame(datasets.ofRows(session._jsparkSession, rebuilt(_plan_of(stream))), session)


def partition_of(stream: DataFrame) -> Column | None:
    """Name the Kafka partition of each row. None if the rows are not from Kafka."""
    if {"partition", "offset"} <= set(stream.columns):
        if "topic" in stream.columns:
            return F.format_string("partition %s of %s", "partition", "topic")
        return F.col("partition").cast("string")
    if not _reads_kafka(stream):
        return None
    with redirect_stdout(io.StringIO()) as plan:
        stream.explain()
    if _MIXES_PARTITIONS.search(plan.getvalue()):
        raise InputError(
            "This stream mixes the rows of Kafka's partitions, so one that is read ahead would make the "
            "cases of the others overdue. Keep the columns topic, partition and offset in it."
        )
    return F.spark_partition_id().cast("string")  # Spark gives no task the rows of two partitions


def _reads_kafka(stream: DataFrame) -> bool:
    return any(map(_is_kafka, _items(_plan_of(stream).collectLeaves())))


def _is_kafka(plan: JavaObject) -> bool:
    return plan.nodeName() == "StreamingRelationV2" and "kafka" in plan.sourceName().lower()


def _plan_of(stream: DataFrame) -> JavaObject:
    return stream._jdf.queryExecution().analyzed()


def _items(sequence: JavaObject) -> list[JavaObject]:
    return [sequence.apply(number) for number in range(sequence.size())]
