"""The stream that the input of the `stream` command names."""

from collections.abc import Mapping

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import shown
from pdfa_spark.core.urls import parse_database_url, parse_url

MOST_FILES = 100  # at a time, since a micro-batch is read on the driver
_FILES_SCHEMA = "path string, modificationTime timestamp, length long, content binary"


def open_stream(
    session: SparkSession, name: str, format: str | None, settings: Mapping[str, str]
) -> DataFrame:
    """Open a topic (kafka://host:port/topic), a table, or the files that appear in a folder.

    `settings` are options of Spark's source. They override those that are set here.
    """
    if parse_database_url(name):
        raise InputError(
            f"{shown(name)} cannot be read as a stream. Score each period of it with score --state --where."
        )
    url, reader = parse_url(name), session.readStream
    try:
        if url and url.scheme == "kafka":
            if url.login or url.parameters or not (url.authority and url.path.strip("/")):
                raise InputError(
                    f"Cannot read {shown(name)}. Give kafka://HOST:PORT/TOPIC, and more by --source-option."
                )
            reader = reader.option("kafka.bootstrap.servers", url.authority)
            reader = reader.options(subscribe=url.path.strip("/"), startingOffsets="earliest")
            return reader.format("kafka").options(**settings).load()
        if format == "table":
            return reader.options(**settings).table(name)
        if format in ("delta", "iceberg"):
            return reader.format(format).options(**settings).load(name)
        reader = reader.options(recursiveFileLookup=True, maxFilesPerTrigger=MOST_FILES)
        return reader.format("binaryFile").schema(_FILES_SCHEMA).options(**settings).load(name)
    except AnalysisException as error:
        cause = str(error).strip().splitlines()[0].partition(" SQLSTATE")[0]
        if "Failed to find data source: kafka" in cause:
            cause = "Spark lacks its Kafka connector. Add spark-sql-kafka-0-10 with --packages or --jars."
        raise InputError(f"Cannot read {shown(name)}: {cause}") from error
