"""Cases that span partitions: a generated process of four-day cases, and BPI 2012 by day."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import pdfa_spark
from benchmarks.bench import Bench, Table
from pdfa_spark.example.shop import ordinary_orders
from pdfa_spark.inputs.read import open_log
from pdfa_spark.model.automaton import START
from pdfa_spark.traces.batch import Batch

DAY = 86_400_000_000  # microseconds
DAY_ZERO = 19_700 * DAY
ORDERS_A_DAY = 400
MEAN_WAIT = 0.75 * DAY  # an order has about five waits


def orders(first_day: int, last_day: int, seed: int = 0, sigma: float = 0.7) -> Batch:
    """Whole orders of the example shop that begin in these days, with log-normal waits."""
    count, random = ORDERS_A_DAY * (last_day - first_day), np.random.default_rng(seed)
    batch = ordinary_orders(count, first=seed * 10**6)
    clock = np.cumsum(MEAN_WAIT * random.lognormal(-(sigma**2) / 2, sigma, len(batch.codes))).astype(np.int64)
    starts = DAY_ZERO + random.integers(first_day * DAY, last_day * DAY, count)
    times = clock + np.repeat(starts - clock[batch.offsets[:-1]], batch.lengths)
    return replace(
        batch, times=times, cases=pa.array([f"{seed}-{n}" for n in range(count)], pa.large_string())
    )


def as_table(batch: Batch) -> pa.Table:
    """A row for each event, in order of time."""
    columns = {
        "case": batch.cases.take(np.repeat(np.arange(len(batch)), batch.lengths)),
        "event": batch.names.take(batch.codes),
        "time": pa.array(batch.times, pa.timestamp("us", "UTC")),
    }
    return pa.table(columns).sort_by("time")


def days(events: pa.Table, first: float, stop: float, day_zero: int = DAY_ZERO) -> pa.Table:
    """The events from the start of one day to the start of another."""
    times = events["time"].cast(pa.int64())
    first, stop = (day_zero + int(day * DAY) for day in (first, stop))
    return events.filter(pc.and_(pc.greater_equal(times, first), pc.less(times, stop)))


def bpi_2012(bench: Bench) -> tuple[pa.Table, int]:
    """Its events, and the midnight at which its first whole day begins."""
    with open_log(bench.data / "process/bpic2012.xes.gz", event="concept:name") as log:
        cases = Batch.concat(log.traces.gather())
    return as_table(cases), (int(cases.times.min()) // DAY + 1) * DAY


def single_days(bench: Bench) -> Table:
    """A frozen model, and each of 31 days scored and compared alone, with no state."""
    loans, loans_day_zero = bpi_2012(bench)
    logs = {
        "Four-day orders, after 30 days": (as_table(orders(-30, 70)), DAY_ZERO, 0, 30),
        "BPI 2012, after 92 days": (loans, loans_day_zero, -1, 92),
    }
    table = []
    for name, (events, day_zero, first, stop) in logs.items():
        nights = [days(events, day, day + 1, day_zero) for day in range(stop, stop + 31)]
        for options in {}, {"complete": True}:
            model = pdfa_spark.learn(days(events, first, stop, day_zero), **options)
            flags = pa.concat_tables(model.score(night, **options) for night in nights)["anomaly"].to_numpy()
            table.append(
                {
                    "": name + (", with `--complete`" if options else ""),
                    "Chance of the first event": f"{model.automaton.row(START)[0].max():.4f}",
                    "Fragments flagged": f"{flags.sum():,} of {len(flags):,}",
                    "Days called changed": sum(model.diff(night, **options)["changed"] for night in nights),
                }
            )
    return table
