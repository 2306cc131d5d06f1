"""How well the time detector finds slow steps, at what price in false alarms, and at what cost."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import pdfa_spark
from benchmarks.bench import Bench, Table
from benchmarks.logs import by_activity, event_table
from benchmarks.verdicts import LOGS, SPLITS, flagged
from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs.read import open_log
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.questions.scoring import write_scores
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.wait_bins import waits_of

DAY = 86_400
PROCESS = random_pdfa(10, 8, branching=3, mean_length=10, seed=0)


def usual_waits(batch: Batch) -> Array:
    """The true median of the wait before each event, in seconds: from a minute to two hours, by event."""
    return 60.0 * 2.0 ** (batch.symbols(PROCESS.alphabet) - 2)


def with_waits(batch: Batch, starts: Array, waits: Array) -> Batch:
    """The cases with times, from the second at which each starts and the seconds before each event."""
    clock = np.cumsum(np.round(waits * 1e6).astype(np.int64))
    shifts = np.round(starts * 1e6).astype(np.int64) - clock[batch.offsets[:-1]]
    return replace(batch, times=clock + np.repeat(shifts, batch.lengths))


def timed_cases(count: int, sigma: float, seed: int, days: float = 100) -> Batch:
    """Finished cases with log-normal waits, which start evenly over so many days."""
    batch, random = sample_batch(PROCESS, count, seed=seed), np.random.default_rng(seed)
    batch = batch.take(np.flatnonzero(batch.lengths))
    waits = usual_waits(batch) * random.lognormal(0, sigma, len(batch.codes))
    return with_waits(batch, 1.7e9 + random.uniform(0, days * DAY, len(batch)), waits)


def starts_of(batch: Batch) -> Array:
    return batch.times[batch.offsets[:-1]] / 1e6


def stretched(batch: Batch, factor: float, seed: int) -> tuple[Batch, Array]:
    """The cases of two events or more, each with one wait multiplied, and the index of its event."""
    batch = batch.take(np.flatnonzero(batch.lengths > 1))
    places, waits = np.random.default_rng(seed).integers(1, batch.lengths), np.nan_to_num(waits_of(batch))
    waits[batch.offsets[:-1] + places] *= factor
    return with_waits(batch, starts_of(batch), waits), places


def found_at_event(model: pdfa_spark.Pdfa, fresh: Batch, factor: float) -> float:
    """The share of waits, multiplied by a factor, that are flagged at their event for the right reason."""
    faulty, places = stretched(fresh, factor, 0)
    rows = model.score(faulty)
    is_right = np.array(rows["reason"].to_pylist()) == ("too slow" if factor > 1 else "too fast")
    return np.mean(is_right & (rows["position"].to_numpy() == places + 1))


def slow_steps(bench: Bench) -> Table:
    rows = []
    for sigma in 0.25, 0.5, 0.75, 1.0:
        for size in 2000, 20_000:
            fresh = timed_cases(100_000, sigma, 99)
            is_long, some = fresh.lengths >= np.quantile(fresh.lengths, 0.99), fresh.take(np.arange(5000))
            outcomes = []
            for seed in range(3):
                model = pdfa_spark.learn(timed_cases(size, sigma, seed))
                alarms = flagged(model, fresh) / model.summary["false_alarm_rate"]
                found = found_at_event(model, some, 20), found_at_event(model, some, 1 / 20)
                outcomes.append((*found, alarms.mean(), alarms[is_long].mean()))
            slow, fast, spent, spent_on_long = np.mean(outcomes, axis=0)
            rows.append(
                {
                    "Sigma": sigma,
                    "Cases": f"{size:,}",
                    "20 times longer": f"{slow:.1%}",
                    "20 times shorter": f"{fast:.1%}",
                    "False alarms, times the rate": f"{spent:.2f}",
                    "Among the longest 1%": f"{spent_on_long:.2f}",
                }
            )
    return rows


def read_cases(path: Path) -> Batch:
    with open_log(path, engine="embedded", **by_activity(path)) as log:
        return Batch.concat(log.traces.gather())


def scrambled(batch: Batch, keys: Array) -> Batch:
    """The cases of five events or more, each sorted by a key of its events. The times stay in place."""
    order = np.lexsort((keys, np.repeat(np.arange(len(batch)), batch.lengths)))
    return replace(batch, codes=batch.codes[order]).take(np.flatnonzero(batch.lengths >= 5))


def random_split(cases: Batch, seed: int) -> tuple[float, ...]:
    """The rate in use, and the shares flagged of held-out cases: untouched, reversed, shuffled and slowed.

    The splits are those of `verdicts.split`.
    """
    random = np.random.default_rng(seed)
    unseen, seen = map(cases.take, np.split(random.permutation(len(cases)), [len(cases) // 5]))
    model, events = pdfa_spark.learn(seen), np.arange(len(unseen.codes))
    faulty = (
        scrambled(unseen, -events),
        scrambled(unseen, random.permutation(events)),
        stretched(unseen, 20, seed)[0],
    )
    return model.summary["false_alarm_rate"], *(flagged(model, each).mean() for each in (unseen, *faulty))


def real_logs(bench: Bench) -> Table:
    rows = []
    for name, file in (LOGS | {"Road fines": "RTFMP.xes.gz"}).items():
        cases = read_cases(bench.data / "process" / file)
        outcomes = np.array(
            [random_split(cases, seed) for seed in range(SPLITS if len(cases) < 50_000 else 2)]
        )
        rate, false_alarms, _, shuffled, slowed = outcomes.mean(axis=0)
        by_start = np.argsort(starts_of(cases), kind="stable")
        earlier, latest = map(cases.take, np.split(by_start, [len(cases) * 4 // 5]))
        rows.append(
            {
                "Log": name,
                "Rate in use": f"{rate:.2%}",
                "False alarms": f"{false_alarms:.2%}",
                "Flagged of the latest fifth": f"{flagged(pdfa_spark.learn(earlier), latest).mean():.2%}",
                "Reversed, worst split": f"{outcomes[:, 2].min():.1%}",
                "Shuffled, mean": f"{shuffled:.1%}",
                "One wait 20 times longer": f"{slowed:.1%}",
            }
        )
    return rows


def cpu_seconds(log: Path, work: Path, untimed: bool) -> tuple[float, float]:
    """Of `learn` and of `score`."""
    started = time.process_time()
    model = pdfa_spark.learn(log, output=work / "timed-model", untimed=untimed, engine="embedded")
    learned = time.process_time()
    write_scores(model, log, work / "timed-scores.parquet", engine="embedded")
    return learned - started, time.process_time() - learned


def cost(bench: Bench, events: int = 20_000_000) -> Table:
    log = event_table(bench.work, events)
    runs = [[cpu_seconds(log, bench.work, untimed) for untimed in (True, False)] for _ in range(2)]
    return [
        {
            "CPU seconds": name,
            "Untimed": f"{without:.1f}",
            "Timed": f"{timed:.1f}",
            "Added": f"{timed / without - 1:.0%}",
        }
        for name, without, timed in zip(("learn", "score"), *np.min(runs, axis=0), strict=True)
    ]
