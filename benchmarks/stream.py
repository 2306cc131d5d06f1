"""The delay and the events a second of a stream that holds a million open cases."""

import shutil
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import duckdb
import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

import pdfa_spark
from benchmarks.bench import Bench, Table
from benchmarks.cut_cases import DAY, DAY_ZERO, ORDERS_A_DAY, as_table, days, orders
from pdfa_spark.engines.session import session_for, stop_started
from pdfa_spark.pdfa import Pdfa
from pdfa_spark.questions.scoring import write_scores

ORDERS_BEFORE, DAYS_BEFORE = 1_060_000, 4  # about a million of these are open when the stream starts
# The events of each micro-batch. The first of each engine warms it up, and is not counted.
SIZES = {
    "embedded": [1000, *[1000] * 3, *[100_000] * 3, 1_000_000],
    "spark": [1000, 1000, 100_000],
}


def busy_shop() -> tuple[pa.Table, pa.Table]:
    """The events before the stream starts, and those of the day after."""
    count = ORDERS_BEFORE * (DAYS_BEFORE + 1) // DAYS_BEFORE
    batch = orders(0, count // ORDERS_A_DAY, seed=1)
    starts = DAY_ZERO + np.random.default_rng(0).integers(-DAYS_BEFORE * DAY, DAY, len(batch))
    events = as_table(
        replace(batch, times=batch.times + np.repeat(starts - batch.times[batch.offsets[:-1]], batch.lengths))
    )
    return days(events, -DAYS_BEFORE, 0), days(events, 0, 1)


def open_cases(bench: Bench) -> Table:
    work = bench.work / "stream"
    shutil.rmtree(work, ignore_errors=True)
    model, (before, after) = pdfa_spark.learn(as_table(orders(0, 60)), complete=True), busy_shop()
    held = write_scores(model, before, work / "first.parquet", state=work / "state", only_anomalies=True)
    spark, table = session_for("local[2]"), []
    try:
        for engine, sizes in SIZES.items():
            shutil.copytree(work / "state", work / engine / "state")
            (work / engine / "arrivals").mkdir()
            stream = spark.readStream.text(str(work / engine / "arrivals"))
            delays = _delays(model, stream, work / engine, after, sizes, engine)
            for size in dict.fromkeys(sizes):
                delay = median(
                    each for of_size, each in list(zip(sizes, delays, strict=True))[1:] if of_size == size
                )
                table.append(
                    {
                        "engine": engine,
                        "open cases": f"{held['state']['held']:,}",
                        "events in a micro-batch": f"{size:,}",
                        "delay, s": f"{delay:.1f}",
                        "events a second": f"{size / delay:,.0f}",
                    }
                )
    finally:
        stop_started()
    return table


def _delays(
    model: Pdfa, stream: DataFrame, folder: Path, events: pa.Table, sizes: list[int], engine: str
) -> list[float]:
    """For each file of JSON lines, the seconds from its arrival until its rows and the state are written."""
    folders = {name: folder / name for name in ("state", "checkpoint", "output")}
    query, delays = model.score_stream(stream, engine=engine, **folders), []
    for number, size in enumerate(sizes):
        piece = events.slice(sum(sizes[:number]), size)
        assert len(piece) == size
        piece = piece.set_column(2, "time", piece["time"].cast(pa.timestamp("us")))
        duckdb.from_arrow(piece).query("piece", f"COPY piece TO '{folder}/next.json' (FORMAT json)")
        started = time.perf_counter()
        (folder / "next.json").rename(folder / "arrivals" / f"{number}.json")
        query.processAllAvailable()
        delays.append(time.perf_counter() - started)
    query.stop()
    return delays
