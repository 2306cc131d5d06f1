"""Which engine a call runs on."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from pdfa_spark.engines.dataset import Engine
from pdfa_spark.engines.embedded import EmbeddedEngine


def is_spark_frame(data: object) -> bool:
    return type(data).__module__.startswith("pyspark.sql") and type(data).__name__ == "DataFrame"


@contextmanager
def open_engine(engine: str = "auto", master: str | None = None, data: object = None) -> Iterator[Engine]:
    """Auto means Spark under `spark-submit`, with a master or for a Spark DataFrame; otherwise embedded."""
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    if engine == "embedded" or (engine == "auto" and not (master or submitted or is_spark_frame(data))):
        with closing(EmbeddedEngine()) as embedded:
            yield embedded
        return
    from pyspark.sql import SparkSession

    from pdfa_spark.engines.spark import SparkEngine

    builder = SparkSession.builder.appName("pdfa-spark")
    with closing(SparkEngine((builder.master(master) if master else builder).getOrCreate())) as spark:
        yield spark
