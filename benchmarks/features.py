"""Every reader and feature, on a small and a larger log, through the command, Python and Spark."""

import contextlib
import io
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

import pdfa_spark
from benchmarks import logs
from benchmarks.bench import Bench, Table
from benchmarks.process import product
from pdfa_spark.cli.main import cli

SIZES = {"10,000": 10_000, "3 million": 3_000_000}
TRACES = 'SELECT "case", list(event ORDER BY "time") AS events FROM events GROUP BY "case"'
RAW = "(HEADER false, QUOTE '', DELIMITER '\t')"
XES_EVENT = """'<event><string key="concept:name" value="' || e || '"/></event>'"""
XES = f"""SELECT '<log>' UNION ALL
    SELECT '<trace><string key="concept:name" value="' || "case" || '"/>'
        || array_to_string([{XES_EVENT} FOR e IN events], '') || '</trace>' FROM ({TRACES})
    UNION ALL SELECT '</log>'"""
LOG = """SELECT "time" || ' INFO worker: ' || translate(event, '0123456789', 'abcdefghij')
    || ' for ' || "case" || ' took ' || hash("time") % 900 || ' ms' FROM events"""
# For each file: the query and the options of the COPY that writes it, and the options that read it.
FILES = {
    "events.csv": ("FROM events", "", ()),
    "events.csv.gz": ("FROM events", "", ()),
    "events.jsonl": ("FROM events", "(FORMAT json)", ()),
    "arrays.parquet": (TRACES, "", ()),
    "lines.txt": (f"SELECT array_to_string(events, ' ') FROM ({TRACES})", RAW, ("--format", "lines")),
    "events.xes": (XES, RAW, ()),
    "raw.log": (LOG, RAW, ("--case", r"case-\d+")),
}


def _reader_inputs(work: Path, size: int) -> Iterator[tuple[str, tuple[object, ...]]]:
    import deltalake

    events = logs.event_table(work, size)
    yield "Parquet", (events,)
    duckdb.execute(f"CREATE OR REPLACE VIEW events AS FROM '{events}/*.parquet'")
    for name, (query, how, options) in FILES.items():
        path = logs.made(
            work / f"{size}-{name}",
            lambda draft, q=query, how=how: duckdb.execute(f"COPY ({q}) TO '{draft}' {how}"),
        )
        yield f"`{name}`", (path, *options)
    yield (
        "Delta",
        (
            logs.made(
                work / f"{size}-delta", lambda draft: deltalake.write_deltalake(draft, pq.read_table(events))
            ),
        ),
    )


def _jobs(bench: Bench, size: int) -> Iterator[tuple[str, tuple[object, ...]]]:
    events, model, other, out = (
        logs.event_table(bench.work, size),
        bench.model,
        bench.work / "other",
        bench.work / "out",
    )
    yield "`learn`", ("learn", events, "-o", model)
    yield "`learn --counts`", ("learn", events, "--counts", "-o", other)
    yield "`learn --from`", ("learn", logs.event_table(bench.work, size, day=1), "--from", model, "-o", other)
    yield (
        "`learn --method paper`",
        ("learn", events, "--method", "paper", "--max-states", 2, "-o", bench.work / "paper"),
    )
    yield "`score`", ("score", model, events, "-o", f"{out}-scores.parquet")
    yield "`evaluate`", ("evaluate", model, events)
    yield "`predict --input`", ("predict", model, "-i", events, "-o", f"{out}-next.parquet")
    yield "`sample`", ("sample", model, "-n", size // 10, "-o", f"{out}-sample.parquet")
    yield "`diff`, with data", ("diff", model, events)
    yield "`diff`, two models", ("diff", model, other)
    yield "`report`, with data", ("report", model, events, "-o", f"{out}.html")
    for name, arguments in _reader_inputs(bench.work, size):
        yield f"`traces`, {name}", ("traces", *arguments, "-o", f"{out}-traces.parquet")


def _in_process(*arguments: object) -> float:
    started = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        cli(["--quiet", *map(str, arguments)], standalone_mode=False)
    return time.perf_counter() - started


def features(bench: Bench) -> Table:
    """Python is timed warm, and Spark in a session that has started: start-up is measured elsewhere."""
    from pyspark.sql import SparkSession

    session = (
        SparkSession.builder.master("local[2]").config("spark.ui.showConsoleProgress", "false").getOrCreate()
    )
    pdfa_spark.learn([["warm"]], engine="spark")
    ways: dict[str, Callable[..., float]] = {
        "Command": lambda *arguments: product(*arguments).seconds,
        "Python": lambda *arguments: min(_in_process(*arguments) for _ in range(2)),
        "Spark": lambda *arguments: _in_process(*arguments, "--engine", "spark"),
    }
    rows: dict[str, dict[str, object]] = {}
    for label, size in SIZES.items():
        for name, arguments in _jobs(bench, size):
            row = rows.setdefault(name, {"Seconds": name})
            for way, timed in ways.items():
                skipped = way == "Spark" and ("Delta" in name or "two models" in name)
                row[f"{way}, {label}"] = "" if skipped else f"{timed(*arguments):.2f}"
            print(row, flush=True)
    session.stop()
    return list(rows.values())
