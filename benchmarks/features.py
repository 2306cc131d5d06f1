"""Every reader and feature, on a small and a larger log, through each interface."""

import contextlib
import io
import shutil
import sqlite3
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.orc import write_table as write_orc

import pdfa_spark
from benchmarks import logs
from benchmarks.bench import Bench, Table
from benchmarks.peers.floors import discard
from benchmarks.process import product
from benchmarks.warm_spark import seconds_of
from pdfa_spark.cli.main import cli

Arguments = tuple[object, ...]

SIZES = {"10,000": 10_000, "3 million": 3_000_000}
STATE = "open-cases"
NOT_ON_SPARK = "`analyze`", "`diff`, two models", "`traces`, Delta"
TRACES = 'SELECT "case", list(event ORDER BY "time") AS events FROM events GROUP BY "case"'
RAW = "(HEADER false, QUOTE '', DELIMITER '\t')"
XES_EVENT = """'<event><string key="concept:name" value="' || event || '"/><date key="time:timestamp" value="'
    || strftime("time", '%Y-%m-%dT%H:%M:%S.%gZ') || '"/></event>'"""
XES = f"""SELECT '<log>' UNION ALL
    SELECT '<trace><string key="concept:name" value="' || "case" || '"/>'
        || string_agg({XES_EVENT}, '' ORDER BY "time") || '</trace>' FROM events GROUP BY "case"
    UNION ALL SELECT '</log>'"""
WITH_VALUES = """SELECT *, event || '-' || hash("time") % 5 AS "user", hash("case") % 3 AS site FROM events"""
LOG = """SELECT "time" || ' INFO worker: ' || translate(event, '0123456789', 'abcdefghij')
    || ' for ' || "case" || ' took ' || hash("time") % 900 || ' ms' FROM events"""
# For each file: the query and the options of the COPY that writes it, and the options that read it.
FILES = {
    "events.csv": ("FROM events", "", ()),
    "events.csv.gz": ("FROM events", "", ()),
    "events.jsonl": ("FROM events", "(FORMAT json)", ()),
    "arrays.parquet": (TRACES, "", ()),
    "lines.txt": (f"SELECT array_to_string(events, ' ') FROM ({TRACES})", RAW, ("--format", "lines")),
    "timed.xes": (XES, RAW, ()),
    "raw.log": (LOG, RAW, ("--case", r"case-\d+")),
}


def _copied(work: Path, size: int, name: str, query: str, how: str = "") -> Path:
    """A file with the result of a query on the log's events."""
    duckdb.execute(f"CREATE OR REPLACE VIEW events AS FROM '{logs.event_table(work, size)}/*.parquet'")
    return logs.made(
        work / f"{size}-{name}", lambda draft: duckdb.execute(f"COPY ({query}) TO '{draft}' {how}")
    )


def _reader_inputs(work: Path, size: int) -> dict[str, Arguments]:
    import deltalake

    events = logs.event_table(work, size)
    files = {
        f"`{name}`": (_copied(work, size, name, query, how), *options)
        for name, (query, how, options) in FILES.items()
    }
    delta = logs.made(
        work / f"{size}-delta", lambda draft: deltalake.write_deltalake(draft, pq.read_table(events))
    )
    orc = logs.made(work / f"{size}.orc", lambda draft: write_orc(pq.read_table(events), draft))
    sqlite = logs.made(work / f"{size}.sqlite", lambda draft: _write_sqlite(pq.read_table(events), draft))
    return {
        "Parquet": (events,),
        **files,
        "Delta": (delta,),
        "ORC": (orc,),
        "SQLite": (sqlite,),
        "Parquet with `--query`": (
            events,
            "--query",
            'SELECT "case", upper(event) AS event, time FROM input',
        ),
    }


def _write_sqlite(events: pa.Table, path: Path) -> None:
    with contextlib.closing(sqlite3.connect(path)) as database:
        events.to_pandas().to_sql("events", database, index=False)


def _jobs(bench: Bench, size: int) -> dict[str, Arguments]:
    """The command's arguments for each job. Later jobs use the models of earlier ones."""
    work, model, other, out = bench.work, bench.model, bench.work / "other", bench.work / "out"
    events, next_day = logs.event_table(work, size), logs.event_table(work, size, day=1)
    valued, inputs = _copied(work, size, "values.parquet", WITH_VALUES), _reader_inputs(work, size)
    score, state = ("score", model, events, "-o"), ("--state", work / STATE)
    return {
        "`learn`": ("learn", events, "-o", model),
        "`learn --untimed`": ("learn", events, "--untimed", "-o", other),
        "`learn --counts`": ("learn", events, "--counts", "-o", other),
        "`learn --clean`": ("learn", events, "--clean", "-o", other),
        "`learn --from --state`": ("learn", next_day, "--from", model, *state, "-o", other),
        "`learn`, a raw log": ("learn", *inputs["`raw.log`"], "-o", other),
        "`learn --attributes`": ("learn", valued, "--attributes", "user", "-o", work / "valued"),
        "`learn --from`": ("learn", next_day, "--from", model, "-o", other),
        "`learn --method paper`": (
            "learn",
            events,
            "--method",
            "paper",
            "--max-states",
            2,
            "-o",
            work / "paper",
        ),
        "`score`": (*score, f"{out}-scores.parquet"),
        "`score --rows events`": (*score, f"{out}-events.parquet", "--rows", "events"),
        "`score --state`": (*score, f"{out}-carried.parquet", *state),
        "`score`, with attributes": ("score", work / "valued", valued, "-o", f"{out}-values.parquet"),
        "`audit`": ("audit", events, "-o", f"{out}-audit.parquet"),
        "`evaluate`": ("evaluate", model, events),
        "`predict --input`": ("predict", model, "-i", events, "-o", f"{out}-next.parquet"),
        "`predict --deadline`": (
            "predict",
            model,
            "-i",
            events,
            "--deadline",
            "1h",
            "-o",
            f"{out}-late.parquet",
        ),
        "`sample`": ("sample", model, "-n", size // 10, "-o", f"{out}-sample.parquet"),
        "`sample --times`": ("sample", model, "-n", size // 10, "--times", "-o", f"{out}-timed.parquet"),
        "`analyze`": ("analyze", model),
        "`diff`, with data": ("diff", model, events),
        "`diff`, two models": ("diff", model, other),
        "`changes`": ("changes", events),
        "`changes --by`": ("changes", valued, "--by", "site"),
        "`explain`": ("explain", valued),
        "`report`, with data": ("report", model, events, "-o", f"{out}.html"),
        "`templates`": ("templates", *inputs["`raw.log`"]),
        **{
            f"`traces`, {name}": ("traces", *given, "-o", f"{out}-traces.parquet")
            for name, given in inputs.items()
        },
    }


def _frame_jobs(bench: Bench, size: int, session: Any) -> dict[str, Callable[[], object]]:
    """Some of those jobs on a DataFrame. Rows are computed, and written nowhere."""
    events = session.read.parquet(str(logs.event_table(bench.work, size)))
    valued = session.read.parquet(str(_copied(bench.work, size, "values.parquet", WITH_VALUES)))
    model = partial(pdfa_spark.load, bench.model)
    return {
        "`learn`": lambda: pdfa_spark.learn(events),
        "`score`": lambda: discard(model().score(events)),
        "`audit`": lambda: discard(pdfa_spark.audit(events)),
        "`evaluate`": lambda: model().evaluate(events),
        "`predict --input`": lambda: discard(model().predict(events)),
        "`diff`, with data": lambda: model().diff(events),
        "`changes`": lambda: pdfa_spark.changes(events),
        "`explain`": lambda: pdfa_spark.explain(valued),
    }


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
        "Python": _in_process,
        "Spark": lambda *arguments: _in_process(*arguments, "--engine", "spark"),
    }
    rows: dict[str, dict[str, object]] = {}
    for arguments in _jobs(bench, min(SIZES.values())).values():  # to compile and load every kernel
        shutil.rmtree(bench.work / STATE, ignore_errors=True)
        _in_process(*arguments)
    for label, size in SIZES.items():
        on_frames = _frame_jobs(bench, size, session)
        for name, arguments in _jobs(bench, size).items():
            row = rows.setdefault(name, {"Seconds": name})
            for way, timed in ways.items():
                shutil.rmtree(bench.work / STATE, ignore_errors=True)
                is_skipped = way == "Spark" and name in NOT_ON_SPARK
                row[f"{way}, {label}"] = "" if is_skipped else f"{timed(*arguments):.2f}"
            row[f"DataFrame, {label}"] = f"{seconds_of(on_frames[name]):.2f}" if name in on_frames else ""
            print(row, flush=True)
    session.stop()
    return list(rows.values())
