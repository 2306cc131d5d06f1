"""The error of the time left on real logs, and how often `diff` finds other waits."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

import pdfa_spark
from benchmarks.bench import Bench, Table
from benchmarks.logs import by_activity
from benchmarks.timing import DAY, timed_cases, with_waits
from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs.read import open_log
from pdfa_spark.questions.comparing.compare import p_values
from pdfa_spark.questions.comparing.rank_test import compare_waits
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import times_of
from pdfa_spark.traces.wait_bins import MICROSECONDS, waits_of

# Each file, and PGTNet's mean absolute error on it in days (Amiri Elyasi et al., CAiSE 2024).
LOGS = {
    "Receipt": ("receipt.xes.gz", 1.46),
    "Sepsis": ("SEPSIS.xes.gz", 16.43),
    "BPI 2012": ("bpic2012.xes.gz", 5.49),
    "Road fines": ("RTFMP.xes.gz", 144.3),
}
TRIALS = 100


def read_cases(path: Path) -> Batch:
    """The cases of a log, in order of start."""
    with open_log(path, **by_activity(path)) as log:
        cases = Batch.concat(log.traces.gather())
    return cases.take(np.argsort(times_of(cases)[cases.offsets[:-1]], kind="stable"))


def prefixes(cases: Batch) -> tuple[Batch, Array]:
    """Every prefix of 2 to n - 1 events, and the seconds that its case still took."""
    owners = np.repeat(np.arange(len(cases)), cases.lengths)
    stops = 1 + np.arange(len(owners))
    wanted = (stops - cases.offsets[owners] >= 2) & (stops < cases.offsets[owners + 1])
    owners, stops = owners[wanted], stops[wanted]
    left = times_of(cases)[cases.offsets[owners + 1] - 1] - times_of(cases)[stops - 1]
    return replace(cases, cases=None).stretches(owners, cases.offsets[owners], stops), left / MICROSECONDS


def accuracy(model: pdfa_spark.Pdfa, cases: Batch) -> tuple[float, float]:
    """The mean absolute error of the time left in days, and the share of true times in the 80% range."""
    running, left = prefixes(cases)
    rows = model.predict(running)
    median, low, high = (rows[name].to_numpy() for name in ("time_left", "time_left_low", "time_left_high"))
    return np.abs(median - left).mean() / DAY, np.mean((low <= left) & (left <= high))


def time_left(bench: Bench) -> Table:
    """By PGTNet's protocol: of the cases with three events or more, the latest fifth is the test."""
    rows: Table = []
    ratios = []
    for name, (file, peer) in LOGS.items():
        cases = read_cases(bench.data / "process" / file)
        learned, tested = np.split(long := np.flatnonzero(cases.lengths >= 3), [int(0.8 * len(long))])
        error, held = accuracy(pdfa_spark.learn(cases.take(learned)), cases.take(tested))
        ratios.append(error / peer)
        row = {"Log": name, "Error, days": f"{error:.2f}", "PGTNet": peer, "Ratio": f"{ratios[-1]:.3f}"}
        rows.append(row | {"In the 80% range": f"{held:.0%}"})
    rows.append({"Log": "Geometric mean", "Ratio": f"{np.exp(np.log(ratios).mean()):.3f}"})
    for sigma in 0.3, 1.0:
        _, held = accuracy(pdfa_spark.learn(timed_cases(5000, sigma, 0)), timed_cases(2000, sigma, 1))
        rows.append({"Log": f"Generated, log-normal waits, sigma {sigma}", "In the 80% range": f"{held:.0%}"})
    return rows


def slowed(cases: Batch, event: str, factor: float) -> Batch:
    """The cases with every wait before one event so many times as long."""
    factors = np.where(np.array(cases.names.to_pylist())[cases.codes] == event, factor, 1)
    starts = times_of(cases)[cases.offsets[:-1]] / MICROSECONDS
    return with_waits(cases, starts, np.nan_to_num(waits_of(cases)) * factors)


def excerpt(cases: Batch, start: float, stop: float) -> Batch:
    """The events between two times, in microseconds, as a file of that period would have them."""
    starts, stops = (
        cases.offsets[:-1] + np.add.reduceat(times_of(cases) < edge, cases.offsets[:-1], dtype=np.int64)
        for edge in (start, stop)
    )
    rows = np.flatnonzero(stops > starts)
    return cases.stretches(rows, starts[rows], stops[rows])


def least_p_value(before: Batch, after: Batch) -> float:
    """The p-value of the step whose waits differ most surely."""
    alphabet = Alphabet().extended(before.names.to_pylist() + after.names.to_pylist())
    tests = compare_waits(before, after, alphabet)
    return float(p_values(tests.evidence, tests.is_tested).min(initial=1))


def _alarms(pairs: Iterator[tuple[Batch, Batch]]) -> str:
    """How many pairs differ in a wait, at the quarter of the default rate that `diff` gives to waits."""
    least = [least_p_value(before, after) for before, after in pairs]
    return f"{np.sum(np.array(least) <= 0.05 / 4)} of {len(least)}"


def changed_waits(bench: Bench) -> Table:
    random, rows = np.random.default_rng(0), {}
    for name, (file, _) in LOGS.items():
        cases = read_cases(bench.data / "process" / file)
        orders = (np.array_split(random.permutation(len(cases)), 2) for _ in range(TRIALS))
        rows[f"{name}, random halves"] = _alarms(
            (cases.take(one), cases.take(other)) for one, other in orders
        )
    start = (1.7e9 + DAY) * MICROSECONDS
    rows["Generated, against an excerpt of two hours"] = _alarms(
        (
            timed_cases(5000, 1, 2 * seed),
            excerpt(timed_cases(20_000, 1, 2 * seed + 1, 2), start, start + 7.2e9),
        )
        for seed in range(TRIALS)
    )
    pilot = timed_cases(1000, 1, 0)
    by_count = pilot.names.take(np.argsort(np.bincount(pilot.codes))).to_pylist()
    events = {"commonest": by_count[-1], "rarest": by_count[0]}
    sizes = (100, 3), (300, 2), (1000, 3), (1000, 1.5), (5000, 1.2)
    for (kind, event), (count, factor) in product(events.items(), sizes):
        rows[f"Generated, {count:,} cases, the {kind} event {factor} times slower"] = _alarms(
            (timed_cases(count, 1, 2 * seed), slowed(timed_cases(count, 1, 2 * seed + 1), event, factor))
            for seed in range(TRIALS)
        )
    return [{"Comparison": name, "Found other waits": found} for name, found in rows.items()]
