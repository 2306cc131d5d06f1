"""Carrying cases from night to night with `--state`: what it finds, what it learns, and what it costs."""

import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import pdfa_spark
from benchmarks.bench import Bench, Table
from benchmarks.cut_cases import DAY, DAY_ZERO, ORDERS_A_DAY, as_table, bpi_2012, days, orders
from pdfa_spark.example.shop import ordinary_orders
from pdfa_spark.pdfa import Pdfa
from pdfa_spark.questions.scoring import write_scores
from pdfa_spark.traces.batch import Batch, offsets_of

NIGHTS = 31
FAULTY_SHARE = 0.02  # of the orders, for each kind of fault


def moment(day: float, day_zero: int = DAY_ZERO) -> Any:
    return np.datetime64(day_zero + int(day * DAY), "us").item()


def with_faults(batch: Batch, seed: int = 0) -> tuple[Batch, dict[str, set[str]]]:
    """The orders with faults that no ordinary order shows, and the cases that have each kind.

    A stalled order stops for good. A skipped step lay between two events of different days.
    """
    random, names = np.random.default_rng(seed), batch.names.to_pylist()
    ordinary = ordinary_orders(50_000).events().to_pylist()
    lasts, pairs = {trace[-1] for trace in ordinary}, {pair for trace in ordinary for pair in pairwise(trace)}
    is_kept, faulty = np.ones(len(batch.codes), bool), {"stalled": set(), "skipped": set()}
    for row in np.flatnonzero((random.random(len(batch)) < 2 * FAULTY_SHARE) & (batch.lengths > 2)):
        first, stop, case = *batch.offsets[row : row + 2], batch.cases[row].as_py()
        at = random.integers(first + 1, stop - 1)
        before, after = names[batch.codes[at - 1]], names[batch.codes[at + 1]]
        if row % 2 and before not in lasts:
            is_kept[at:stop] = False
            faulty["stalled"].add(case)
        elif (before, after) not in pairs and batch.times[at - 1] // DAY < batch.times[at + 1] // DAY:
            is_kept[at] = False
            faulty["skipped"].add(case)
    offsets = offsets_of(is_kept)[batch.offsets]
    return replace(batch, codes=batch.codes[is_kept], times=batch.times[is_kept], offsets=offsets), faulty


def faults(bench: Bench) -> Table:
    """Orders of 20 days, scored night by night until the last is long over."""
    model = pdfa_spark.learn(as_table(orders(-60, -30, seed=1)), complete=True)
    batch, faulty = with_faults(orders(0, 20))
    events, table = as_table(batch), []
    normal = set(batch.cases.to_pylist()).difference(*faulty.values())
    with TemporaryDirectory(dir=bench.work) as folder:
        for name, options in {"With `--state`": {"state": folder}, "Each day alone": {}}.items():
            flagged = set()
            for day in range(45):
                rows = model.score(
                    days(events, day, day + 1), now=moment(day + 1), allow_empty=True, **options
                )
                flagged |= set(rows.filter(rows["anomaly"])["case"].to_pylist())
            kinds = {"Stalled": faulty["stalled"], "A step skipped": faulty["skipped"], "Normal": normal}
            table.append(
                {"Ever flagged": name} | {kind: _share(flagged, cases) for kind, cases in kinds.items()}
            )
    return table


def _share(flagged: set[str], cases: set[str]) -> str:
    found = len(flagged & cases)
    return f"{found:,} of {len(cases):,} ({100 * found / len(cases):.3g}%)"


def loans(bench: Bench) -> Table:
    """BPI 2012: a first model from 92 days, and then each of 31 nights is scored and learned from."""
    events, day_zero = bpi_2012(bench)
    first, stop = 92, 92 + NIGHTS
    bounds = events.group_by("case").aggregate([("time", "min"), ("time", "max")])
    starts, ends = (
        pa.table({"case": bounds["case"], "time": bounds[name]}) for name in ("time_min", "time_max")
    )

    def whole_cases(times: pa.Table, first: float, stop: float) -> pa.Table:
        return events.filter(pc.is_in(events["case"], days(times, first, stop, day_zero)["case"]))

    with TemporaryDirectory(dir=bench.work) as folder:
        learning, scoring = Path(folder, "learn"), Path(folder, "score")
        past = days(events, -1, first, day_zero)
        frozen = stateless = pdfa_spark.learn(past)
        carried = pdfa_spark.learn(past, state=learning, now=moment(first, day_zero))
        before = write_scores(
            carried, past, Path(folder, "scores.csv"), state=scoring, now=moment(first, day_zero)
        )
        summaries = []
        for day in range(first, stop):
            night, now = days(events, day, day + 1, day_zero), moment(day + 1, day_zero)
            summaries.append(write_scores(carried, night, Path(folder, "scores.csv"), state=scoring, now=now))
            carried = pdfa_spark.learn(night, from_model=carried, state=learning, now=now)
            stateless = pdfa_spark.learn(night, from_model=stateless, now=now)

    models = {
        "one run on the cases that had ended": pdfa_spark.learn(whole_cases(ends, -1, stop), complete=True),
        "31 updates with `--state`": carried,
        "31 updates without": stateless,
        "no update": frozen,
        "one run that also sees the future of the open cases": pdfa_spark.learn(
            whole_cases(starts, -1, stop), complete=True
        ),
    }
    # The log goes on for long enough to hold nearly all of these whole.
    later = whole_cases(starts, stop, stop + 12)
    bits = {name: model.evaluate(later, complete=True)["bits_per_event"] for name, model in models.items()}
    best, cases = (
        next(iter(bits.values())),
        before["state"]["held"] + len(days(starts, first, stop, day_zero)),
    )
    alarms, rate = (
        sum(each["anomalies"] for each in summaries),
        np.mean([each["false_alarm_rate"] for each in summaries]),
    )
    return [
        *(
            {"": f"Bits per event: {name}", " ": f"{each:.4f} ({each / best - 1:+.1%})"}
            for name, each in bits.items()
        ),
        {"": f"New alarms, at a mean rate of {rate:.2g}", " ": f"{alarms} among {cases:,} cases"},
        {
            "": "Nights that fail `--fail-on-excess`",
            " ": f"{sum(each['verdict'] == 'abnormal' for each in summaries)} of {NIGHTS}",
        },
    ]


def cost(bench: Bench) -> Table:
    """One night of `score` on the embedded engine, from and to Parquet."""
    model, table = pdfa_spark.learn(as_table(orders(-60, -30, seed=1)), complete=True), []
    for copies, nights in (1, (20, 100)), (60, (20,)), (600, (11,)):
        events = as_table(orders(0, max(nights) + 1))
        with TemporaryDirectory(dir=bench.work) as folder:
            # The large ones start with one long input, which fills the state sooner.
            stops = range(max(nights) + 1) if copies == 1 else (0, nights[0] - 1, nights[0])
            for first, stop in pairwise(stops):
                night = _copied(days(events, first, stop), copies)
                summary, seconds = _timed_night(model, night, Path(folder))
                if stop in nights:
                    size = sum(part.stat().st_size for part in Path(folder, "state").rglob("*.*"))
                    table.append(
                        {
                            "Orders a day": f"{copies * ORDERS_A_DAY:,}",
                            "Night": stop,
                            "New events": f"{len(night):,}",
                            "Cases held": f"{summary['state']['held']:,}",
                            "CPU seconds": f"{seconds:.2f}",
                            "The state, MB": f"{size / 1e6:.1f}",
                        }
                    )
    return table


def _copied(events: pa.Table, copies: int) -> pa.Table:
    """Each case so many times, under names of its own."""
    cases = events["case"].cast(pa.string())
    return pa.concat_tables(
        events.set_column(0, "case", pc.binary_join_element_wise(cases, str(copy), "-"))
        for copy in range(copies)
    )


def _timed_night(model: Pdfa, night: pa.Table, folder: Path) -> tuple[dict[str, Any], float]:
    pq.write_table(night, folder / "night.parquet")
    started = time.process_time()
    summary = write_scores(model, folder / "night.parquet", folder / "scores.parquet", state=folder / "state")
    return summary, time.process_time() - started
