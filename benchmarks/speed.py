"""Time and memory of `learn` and `score`: beside FlexFringe, beside the engines' floors, and as logs grow."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

import pdfa_spark
from benchmarks import logs
from benchmarks.bench import Bench, Table, save_plot
from benchmarks.peers import flexfringe, floors
from benchmarks.process import PRODUCT, SPARK, Run, best_of, measure, product
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.scoring.scores import score_batch
from pdfa_spark.traces.batch import Batch, offsets_of

FLOOR_EVENTS = 20_000_000
RAW_LINES = 4_000_000
SHAPE_EVENTS = 3_000_000
SCALE = 20, 60, 200, 1000  # million events; the last on Spark alone


def _row(name: str, run: Run, **more: object) -> dict[str, object]:
    return {"": name, "Time": f"{run.seconds:.1f} s", "Memory": f"{run.mebibytes:,.0f} MiB", **more}


def _learned(run: Run) -> dict[str, object]:
    summary = json.loads(run.out)
    return {"States": f"{summary['states']:,}", "Passes": summary["passes"]}


def five_million(bench: Bench) -> Table:
    parts = logs.batches(random_pdfa(40, 12, mean_length=16, seed=40), 5_000_000)
    path = logs.made(bench.work / "five-million.dat", lambda draft: logs.write_abbadingo(next(parts), draft))
    ours = best_of(3, PRODUCT, "learn", path, "--format", "abbadingo", "-o", bench.model)
    runs = {"pdfa-spark": ours}
    if bench.flexfringe:
        runs["FlexFringe, `spdfa`"] = flexfringe.learn(bench.flexfringe, "spdfa", path)
    return [
        _row(
            name,
            run,
            **{
                "Time ratio": f"{run.seconds / ours.seconds:.1f}",
                "Memory ratio": f"{run.mebibytes / ours.mebibytes:.1f}",
            },
        )
        for name, run in runs.items()
    ]


def _floor(name: str, path: Path, rounds: int = 1) -> Run:
    return best_of(rounds, sys.executable, floors.__file__, name, path)


def _beside_first(title: str, runs: dict[str, Run]) -> Table:
    """A row for each run, with its time as a multiple of the first one's."""
    first = next(iter(runs.values())).seconds
    return [_row(name, run, **{title: f"{run.seconds / first:.2f}"}) for name, run in runs.items()]


def beside_floors(bench: Bench) -> Table:
    events = logs.event_table(bench.work, FLOOR_EVENTS)
    learn = "learn", events, "-o", bench.model
    score = "score", bench.model, events, "-o"
    embedded = {
        "Floor: Polars only groups": _floor("polars", events, 2),
        "DuckDB only groups": _floor("duckdb", events, 2),
        "Arrow only reads": _floor("arrow", events, 2),
        "`learn`, embedded": best_of(2, PRODUCT, *learn),
        "`score`, embedded": best_of(2, PRODUCT, *score, bench.work / "embedded.parquet"),
        "`audit`, embedded": best_of(2, PRODUCT, "audit", events, "-o", bench.work / "embedded.parquet"),
        "`changes`, embedded": best_of(2, PRODUCT, "changes", events),
    }
    on_spark = {
        "Floor: Spark only groups": _floor("spark", events),
        "`learn`, on Spark": product(*learn, *SPARK),
        "`score`, on Spark": product(*score, bench.work / "spark.parquet", *SPARK),
    }
    return (
        _beside_first("To the floor", embedded)
        + _beside_first("To the floor", on_spark)
        + _on_a_frame(events)
    )


def _on_a_frame(events: Path) -> Table:
    command = sys.executable, "-m", "benchmarks.warm_spark", events
    seconds = json.loads(measure(*command, env=os.environ | {"PYSPARK_PYTHON": sys.executable}).out)
    titles = {
        "floor": "Floor: a warm Spark only groups",
        "learn by path": "`learn`, by path there",
        "learn": "`learn`, on a DataFrame there",
        "score": "`score`, on a DataFrame there",
    }
    return [
        {
            "": title,
            "Time": f"{seconds[work]:.1f} s",
            "Memory": "",
            "To the floor": f"{seconds[work] / seconds['floor']:.2f}",
        }
        for work, title in titles.items()
    ]


def xes(bench: Bench) -> Table:
    """Road fines. r4pm only reads it; `traces` also parses the times, sorts the events and writes them."""
    packed, table = bench.data / "process/RTFMP.xes.gz", []
    for form, path in ("plain", logs.unpacked(bench.work, packed)), ("gzip", packed):
        runs = {
            f"r4pm only reads, {form}": _floor("r4pm", path, 3),
            f"`traces`, {form}": best_of(3, PRODUCT, "traces", path, "-o", bench.work / "traces.parquet"),
            f"`learn`, {form}": best_of(2, PRODUCT, "learn", path, "-o", bench.model),
        }
        table += _beside_first("To r4pm", runs)
    return table


def raw_lines(bench: Bench) -> Table:
    """Loghub's HDFS messages, each drawn anew with its own block, process and time."""
    sample = bench.data / "rawlogs/HDFS_2k.log"
    path = logs.made(bench.work / "hdfs.log", lambda draft: logs.write_hdfs_lines(sample, RAW_LINES, draft))
    learn = "learn", path, "--case", logs.HDFS_BLOCK, "-o", bench.model
    runs = {
        "Polars only masks and groups": _floor("polars-lines", path, 3),
        "`learn`": best_of(3, PRODUCT, *learn),
        "`score`": best_of(2, PRODUCT, "score", bench.model, path, "-o", bench.work / "scores.parquet"),
    }
    return _beside_first("To Polars", runs)


def large_alphabet(bench: Bench) -> Table:
    """The commands on FIFA's clicks, which are of 3,380 kinds."""
    clicks, model = bench.data / "clicks/FIFA.dat", bench.work / "fifa"
    lines = clicks.read_text().splitlines(keepends=True)
    third = logs.made(bench.work / "fifa-third.dat", lambda draft: draft.write_text("".join(lines[::3])))
    jobs = {
        "`learn`": ("learn", clicks, "--format", "lines", "-o", model),
        "`score`": ("score", model, clicks, "-o", bench.work / "fifa-scores.parquet"),
        "`analyze`": ("analyze", model),
        "`sample -n 100000`": ("sample", model, "-n", 100_000, "-o", bench.work / "fifa-sample.parquet"),
        "`diff`, with its own data": ("diff", model, clicks),
        "`diff`, with a third of it": ("diff", model, third),
        "`diff`, with a model of that third": ("diff", model, bench.work / "fifa-third"),
    }
    product("learn", third, "--format", "lines", "-o", bench.work / "fifa-third")
    return _beside_first("To `learn`", {name: best_of(2, PRODUCT, *job) for name, job in jobs.items()})


def scale(bench: Bench) -> Table:
    table: Table = []
    figure = Figure((5, 3.4))
    axes = figure.subplots()
    for title, engine, millions in (("Embedded", (), SCALE[:-1]), ("Spark", SPARK, SCALE)):
        runs = {
            size: product(
                "learn", *logs.event_files(bench.work, size * 10**6), "-o", bench.model, "--json", *engine
            )
            for size in millions
        }
        for size, run in runs.items():
            ratio = {f"To {SCALE[-2]} million": f"{run.seconds / runs[SCALE[-2]].seconds:.2f}"}
            table.append(_row(f"{title}, {size:,} million", run, **ratio, **_learned(run)))
        axes.plot(millions, [run.seconds for run in runs.values()], "o-", label=title)
    axes.set(xlabel="Million events", ylabel="Seconds to learn, on 2 cores", xlim=0, ylim=0)
    axes.legend(frameon=False)
    save_plot(figure, "scale")
    return table


def _noise(symbols: int) -> Batch:
    random = np.random.default_rng(0)
    offsets = offsets_of(random.geometric(0.1, SHAPE_EVENTS // 10))
    names = pa.array([f"e{code}" for code in range(symbols)], pa.large_string())
    return Batch(
        names,
        random.integers(symbols, size=offsets[-1], dtype=np.int32),
        offsets,
        np.ones(len(offsets) - 1, np.int64),
    )


def shapes(bench: Bench) -> Table:
    made = {
        "Ordinary: 40 states": lambda: next(logs.batches(random_pdfa(40), SHAPE_EVENTS)),
        "50,000 symbols, 200 states": lambda: next(
            logs.batches(random_pdfa(200, 50_000, branching=1500), SHAPE_EVENTS)
        ),
        "One trace, 40 states": lambda: sample_batch(
            random_pdfa(40, mean_length=1e12), 1, max_length=SHAPE_EVENTS
        ),
        "5,000 states": lambda: next(logs.batches(random_pdfa(5000, 30, mean_length=20), SHAPE_EVENTS)),
        "Noise over 20 symbols": lambda: _noise(20),
        "Noise over 50,000 symbols": lambda: _noise(50_000),
    }
    runs = {}
    for number, (name, make) in enumerate(made.items()):
        events = logs.made(
            bench.work / f"shape-{number}",
            lambda draft, make=make: logs.write_event_table(iter([make()]), draft),
        )
        runs[name] = product("learn", events, "-o", bench.model, "--json")
    least = next(iter(runs.values())).seconds
    return [
        _row(name, run, **{"To ordinary": f"{run.seconds / least:.1f}"}, **_learned(run))
        for name, run in runs.items()
    ]


def start_up(bench: Bench) -> Table:
    events = logs.event_table(bench.work, 1000)
    learn = PRODUCT, "learn", events, "-o", bench.model
    with tempfile.TemporaryDirectory() as cache:
        first = measure(*learn, env=os.environ | {"NUMBA_CACHE_DIR": cache})
    imports = best_of(9, sys.executable, "-c", "import numpy, pyarrow, numba")
    runs = {
        "Floor: importing NumPy, Arrow and numba": imports,
        "First `learn` after an install, 1,000 events": first,
        "Later `learn`, 1,000 events": best_of(9, *learn),
        "`--help`": best_of(5, PRODUCT, "--help"),
        "`info`": best_of(5, PRODUCT, "info", bench.model),
    }
    return [
        {"": name, "Time": f"{run.seconds:.2f} s", "To the floor": f"{run.seconds / imports.seconds:.1f}"}
        for name, run in runs.items()
    ]


def scoring(bench: Bench) -> Table:
    sources = {
        "70-state source": pdfa_spark.learn(logs.event_table(bench.work, 1_000_000)),
        "BPI 2012": pdfa_spark.learn(bench.data / "process/bpic2012.xes.gz", event="concept:name"),
        "HDFS, with `--counts`": pdfa_spark.learn(
            bench.data / "hdfs/hdfs_train", format="id-lines", counts=True
        ),
        "FIFA": pdfa_spark.learn(bench.data / "clicks/FIFA.dat", format="lines"),
    }
    table: Table = []
    rates = []
    for name, model in sources.items():
        batch, seconds = next(logs.batches(model.automaton, 2_000_000)), []
        batch = Batch(
            batch.names,
            batch.codes,
            batch.offsets,
            batch.weights,
            pa.array(np.arange(len(batch))).cast(pa.large_string()),
        )
        judge = Judge(model)
        for _ in range(4):
            started = time.perf_counter()
            score_batch(judge, batch)
            seconds.append(time.perf_counter() - started)
        rates.append(len(batch.codes) / min(seconds))
        table.append(
            {
                "Model": name,
                "Arcs": f"{len(model.automaton.probs):,}",
                "Million events a second": f"{rates[-1] / 1e6:.0f}",
                "To the first": f"{rates[-1] / rates[0]:.2f}",
            }
        )
    return table
