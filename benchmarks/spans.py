"""Naming the service at fault: on real and on generated spans, and what trees cost."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pacsv
import pyarrow.parquet as pq

import pdfa_spark
from benchmarks.bench import Bench, Table
from benchmarks.call_graphs import FAULTS, Fault, System
from benchmarks.logs import event_table, made
from benchmarks.process import PRODUCT, best_of

SYSTEMS = ("boutique", "tickets")
GRAPHS, SPLITS = 10, 10
COST_SPANS, FILE_SPANS = 20_000_000, 1_000_000


class Outcome(NamedTuple):
    kind: str
    rank: int | None  # of the service at fault
    is_abnormal: bool
    names_any: bool
    is_set_aside: bool = False

    @staticmethod
    def of(summary: Any, kind: str, service: str, is_set_aside: bool = False) -> "Outcome":
        ranks = {each.service: rank for rank, each in enumerate(summary.slow_services, 1)}
        return Outcome(kind, ranks.get(service), summary.verdict == "abnormal", bool(ranks), is_set_aside)


def real_outcomes(folder: Path) -> Iterator[Outcome]:
    """Those of one system. Every third fault is also counted apart."""
    model = pdfa_spark.learn(folder / "normal.csv.gz")
    for number, fault in enumerate(csv.DictReader((folder / "truth.csv").read_text().splitlines())):
        summary = model.check(folder / fault["file"])
        yield Outcome.of(summary, fault["kind"].replace("_", " "), fault["service"], number % 3 == 2)


def _tallied(outcomes: list[Outcome]) -> dict[str, int]:
    return {
        "Faults": len(outcomes),
        "First": sum(each.rank == 1 for each in outcomes),
        "Among three": sum(each.rank in (1, 2, 3) for each in outcomes),
        "Abnormal": sum(each.is_abnormal for each in outcomes),
    }


def real_faults(bench: Bench) -> Table:
    groups = defaultdict(list)
    for system in SYSTEMS:
        for each in real_outcomes(bench.data / "span_trees" / system):
            is_of_calls = each.kind in ("return", "exception")
            groups[is_of_calls, False, each.kind].append(each)
            groups[is_of_calls, True, "**both**" if is_of_calls else "**all three**"].append(each)
    rows = []
    for (_, _, kind), outcomes in sorted(groups.items()):
        aside = _tallied([each for each in outcomes if each.is_set_aside])
        of_aside = "{First} and {Among three} of {Faults}".format(**aside)
        wrong = sum(each.names_any and each.rank != 1 for each in outcomes)
        rows.append(
            {"Kind": kind, **_tallied(outcomes), "Another first": wrong}
            | {"The third: first, and among three": of_aside}
        )
    return rows


def planted_faults(bench: Bench) -> Table:
    """Each fault strikes half of a service's requests, and a delay is 50 ms. The clocks are 1 ms off."""
    groups = defaultdict(list)
    for has_clients in (True, False):
        for seed in range(GRAPHS):
            system, random = System.drawn(100 + seed, 12, has_clients), np.random.default_rng(seed)
            model = pdfa_spark.learn(system.spans(2000, 1))
            for kind in FAULTS:
                for service in random.choice(system.can_have(kind), 2, replace=False):
                    summary = model.check(system.spans(300, 2, Fault(kind, service, 50, 0.5), skew=1))
                    groups[kind, has_clients].append(Outcome.of(summary, kind, service))
    return [
        {"Kind": kind, **_tallied(groups[kind, True])}
        | {"First, with no client spans": _tallied(groups[kind, False])["First"]}
        for kind in FAULTS
    ]


def with_repeats(spans: pa.Table) -> pa.Table:
    return pa.concat_tables([spans, spans.take(np.arange(0, len(spans), 10))])


def without_some_parents(spans: pa.Table) -> pa.Table:
    """Drop one in 50 of the spans that have children."""
    is_parent = np.asarray(pc.is_in(spans["span_id"], spans["parent_span_id"].combine_chunks()))
    return spans.filter(~(is_parent & (np.random.default_rng(0).random(len(spans)) < 0.02)))


def false_alarms(bench: Bench) -> Table:
    runs = defaultdict(list)
    for seed in range(GRAPHS):
        system = System.drawn(100 + seed, 12, has_clients=seed % 2 == 0)
        model, fresh = pdfa_spark.learn(system.spans(2000, 1)), system.spans(2000, 2)
        inputs = {
            "Generated": fresh,
            "with 1 ms of skew": system.spans(2000, 3, skew=1),
            "with 50 ms of skew": system.spans(2000, 4, skew=50),
            "with repeated spans": with_repeats(fresh),
            "with lost parents": without_some_parents(fresh),
        }
        for name, spans in inputs.items():
            runs[name].append(model.check(spans))
    for name in SYSTEMS:
        spans = pacsv.read_csv(bench.data / "span_trees" / name / "normal.csv.gz")
        ids = spans["trace_id"].unique()
        for seed in range(SPLITS):
            held_out = ids.take(np.random.default_rng(seed).permutation(len(ids))[: len(ids) // 3])
            is_held_out = pc.is_in(spans["trace_id"], held_out)
            model = pdfa_spark.learn(spans.filter(pc.invert(is_held_out)))
            runs[f"A third of `{name}`"].append(model.check(spans.filter(is_held_out)))
    return [
        {
            "Normal traces": name,
            "Rate in use": f"{np.mean([each.false_alarm_rate for each in own]):.2%}",
            "Flagged": f"{np.mean([each.anomalies / each.traces for each in own]):.2%}",
            "Runs that name a service": f"{sum(bool(each.slow_services) for each in own)} of {len(own)}",
        }
        for name, own in runs.items()
    ]


def span_table(work: Path, spans: int) -> Path:
    """A folder of Parquet files. No trace is a copy, which `learn` would merge."""

    def write(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        with ProcessPoolExecutor(2, get_context("spawn")) as processes:
            list(processes.map(partial(_write_spans, folder), range(spans // FILE_SPANS)))

    return made(work / f"call-graph-{spans}", write)


def _write_spans(folder: Path, number: int) -> None:
    """About an hour of requests, as a store of traces would have them: with no ids in the names."""
    spans = System.drawn(100).spans(FILE_SPANS // 48, number, per_second=FILE_SPANS / 48 / 3600)[:FILE_SPANS]
    names = pc.replace_substring_regex(spans["operation"], r"\d+$", "{id}")
    pq.write_table(spans.set_column(4, "operation", names), folder / f"part-{number:03}.parquet")


def cost(bench: Bench) -> Table:
    spans, output = span_table(bench.work, COST_SPANS), ("-o", bench.model)
    flat = made(bench.work / f"flat-call-graph-{COST_SPANS}", lambda folder: _without_parents(spans, folder))
    inputs = {
        "The same rows as flat events": (flat, "--event", "service,operation"),
        "The events of the other benchmarks": (event_table(bench.work, COST_SPANS),),
        "Spans": (spans,),
    }
    runs = {name: best_of(3, PRODUCT, "learn", *arguments, *output) for name, arguments in inputs.items()}
    return [
        {
            "`learn` on 20 million": name,
            "Time": f"{run.seconds:.1f} s",
            "Memory": f"{run.mebibytes:,.0f} MiB",
            "Spans take": f"{runs['Spans'].seconds / run.seconds:.2f}",
        }
        for name, run in runs.items()
    ]


def _without_parents(spans: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for path in spans.iterdir():
        columns = ["trace_id", "service", "operation", "start_time"]
        pq.write_table(pq.read_table(path, columns=columns), folder / path.name)
