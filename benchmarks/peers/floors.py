"""Processes that only group events into traces: `python floors.py spark|duckdb FOLDER`."""

import sys


def on_spark(folder: str) -> None:
    from pyspark.sql import SparkSession
    from pyspark.sql import functions as F

    events = SparkSession.builder.master("local[2]").getOrCreate().read.parquet(folder)
    ordered = F.sort_array(F.collect_list(F.struct("time", "event")))
    events.groupBy("case").agg(ordered["event"]).write.format("noop").mode("overwrite").save()


def on_duckdb(folder: str) -> None:
    import duckdb

    traces = 'SELECT list(event ORDER BY "time") AS trace FROM read_parquet(?) GROUP BY "case"'
    duckdb.execute(f"CREATE TEMP TABLE traces AS {traces}", [f"{folder}/*.parquet"])


if __name__ == "__main__":
    {"spark": on_spark, "duckdb": on_duckdb}[sys.argv[1]](sys.argv[2])
