"""Processes that only read events, or group them into traces: `python floors.py NAME PATH`."""

import sys
from typing import Any


def grouped(events: Any) -> Any:
    """A Spark DataFrame of events as one of ordered traces."""
    from pyspark.sql import functions as F

    ordered = F.sort_array(F.collect_list(F.struct("time", "event")))
    return events.groupBy("case").agg(ordered["event"])


def discard(frame: Any) -> None:
    """Compute every row of a Spark DataFrame, and write it nowhere."""
    frame.write.format("noop").mode("overwrite").save()


def tuned_spark() -> Any:
    """A session as a user of two cores would set it. By default it has 1 GB and 200 shuffle partitions."""
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[2]").config("spark.driver.memory", "4g")
    return builder.config("spark.sql.shuffle.partitions", "8").getOrCreate()


def on_spark(folder: str) -> None:
    discard(grouped(tuned_spark().read.parquet(folder)))


def on_duckdb(folder: str) -> None:
    import duckdb

    traces = 'SELECT list(event ORDER BY "time") AS trace FROM read_parquet(?) GROUP BY "case"'
    duckdb.execute(f"CREATE TEMP TABLE traces AS {traces}", [f"{folder}/*.parquet"])


def on_polars(folder: str) -> None:
    import polars as pl

    events = pl.scan_parquet(f"{folder}/*.parquet")
    events.group_by("case").agg(pl.col("event").sort_by("time")).collect()


def on_polars_lines(path: str) -> None:
    """HDFS's raw lines: it extracts the block and the time, masks the words with digits, and groups."""
    import polars as pl

    lines = pl.scan_csv(path, has_header=False, separator="\1", quote_char=None, new_columns=["line"])
    text = pl.col("line").str
    events = lines.select(
        case=text.extract(r"(blk_-?\d+)"), time=text.slice(0, 13), event=text.replace_all(r"\S*\d\S*", "<*>")
    )
    events.group_by("case").agg(pl.col("event").sort_by("time")).collect()


def on_arrow(folder: str) -> None:
    """It only reads."""
    import pyarrow.parquet as pq

    pq.read_table(folder)


def on_r4pm(path: str) -> None:
    """It only reads an XES file, with every attribute."""
    import r4pm

    r4pm.df.import_xes(path)


FLOORS = {
    "spark": on_spark,
    "duckdb": on_duckdb,
    "polars": on_polars,
    "polars-lines": on_polars_lines,
    "arrow": on_arrow,
    "r4pm": on_r4pm,
}

if __name__ == "__main__":
    FLOORS[sys.argv[1]](sys.argv[2])
