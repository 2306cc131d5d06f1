"""How well `changes` finds known change points, and how seldom it invents one."""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

import pdfa_spark
from benchmarks.bench import Bench, Table
from benchmarks.logs import by_activity
from benchmarks.timing import DAY, starts_of, with_waits
from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs.read import open_log
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.wait_bins import waits_of

TOLERANCE = 200  # cases between a change and the point that counts as finding it
FIRST_SECOND = 1_700_000_000


def found_in(log: object, **options: object) -> list[int]:
    """How many cases come before each change that is found."""
    return [change["case_number"] - 1 for change in pdfa_spark.changes(log, **options)["changes"]]


def count_hits(found: Sequence[int], true: Sequence[int], tolerance: float = TOLERANCE) -> int:
    """How many true changes have a point of their own nearby. Both lists are in order."""
    unused, hits = list(found), 0
    for place in true:
        if near := [point for point in unused if abs(point - place) <= tolerance]:
            unused.remove(near[0])
            hits += 1
    return hits


def published_logs(bench: Bench) -> Table:
    folder, table = bench.data / "drift", []
    with (folder / "truth.csv").open() as lines:
        logs = list(csv.DictReader(lines))
    for name, noisy in ("Without noise", "0"), ("With noise", "1"):
        own = [log for log in logs if log["noisy"] == noisy]
        true = [[int(place) for place in log["changes"].split()] for log in own]
        found = [found_in(folder / log["file"], format="lines") for log in own]
        hits, changes, points = sum(map(count_hits, found, true)), sum(map(len, true)), sum(map(len, found))
        table.append(
            {
                "": name,
                "Logs": len(own),
                "Changes": changes,
                "Found": hits,
                "False points": points - hits,
                "F1": f"{2 * hits / (changes + points):.3f}",
            }
        )
    return table


def shuffled(batch: Batch, seed: int) -> Batch:
    """The cases in a random order. With times, they trade their starts and keep their waits."""
    mixed = batch.take(np.random.default_rng(seed).permutation(len(batch)))
    return (
        mixed if batch.times is None else with_waits(mixed, starts_of(batch), np.nan_to_num(waits_of(mixed)))
    )


def shuffled_logs(bench: Bench, runs: int = 100) -> Table:
    """The large logs are run a fifth as often."""
    logs = {
        "Sepsis": ("process/SEPSIS.xes.gz", None),
        "Receipt": ("process/receipt.xes.gz", None),
        "BPI 2012": ("process/bpic2012.xes.gz", None),
        "Road fines": ("process/RTFMP.xes.gz", None),
        "MSNBC": ("clicks/msnbc_10k.txt", "lines"),
        "Ceravolo, noisy": ("drift/ceravolo-lp-noisy.txt.gz", "lines"),
        "Ostovar, noisy": ("drift/ostovar-Swap-noisy.txt.gz", "lines"),
    }
    table = []
    for name, (file, format) in logs.items():
        with open_log(bench.data / file, format=format, **by_activity(file)) as log:
            batch = Batch.concat(log.traces.gather())
        count = runs if len(batch.codes) < 200_000 else runs // 5
        changed = sum(bool(found_in(shuffled(batch, seed))) for seed in range(count))
        table.append({"": name, "Cases": f"{len(batch):,}", "Runs with a change": f"{changed} of {count}"})
    return table


def steady(cases: int, seed: int, days: float = 100, usual_wait: float = 3600) -> Batch:
    """Cases of a random process with log-normal waits, which start evenly over so many days, in order."""
    batch = sample_batch(random_pdfa(12, 10, branching=3, seed=seed), 2 * cases, seed)
    batch, random = batch.take(np.flatnonzero(batch.lengths)[:cases]), np.random.default_rng(seed)
    starts = FIRST_SECOND + np.sort(random.uniform(0, days * DAY, cases))
    return with_waits(batch, starts, usual_wait * random.lognormal(0, 0.7, len(batch.codes)))


def _at_common_event(batch: Batch, is_chosen: Array) -> Array:
    """Where the chosen cases have the log's commonest event, but for their first."""
    is_event = (batch.codes == np.bincount(batch.codes).argmax()) & np.repeat(is_chosen, batch.lengths)
    is_event[batch.offsets[:-1]] = False
    return np.asarray(is_event)


def skipping(batch: Batch, chances: Array) -> Batch:
    """Each case skips the commonest event, with its own chance."""
    is_chosen = np.random.default_rng(len(batch.codes)).random(len(batch)) < chances
    return batch.only_events(~_at_common_event(batch, is_chosen))


def slowed(batch: Batch, is_chosen: Array, factor: float) -> Batch:
    """The chosen cases wait so many times as long for the commonest event."""
    factors = np.where(_at_common_event(batch, is_chosen), factor, 1)
    return with_waits(batch, starts_of(batch), factors * np.nan_to_num(waits_of(batch)))


def garbled(batch: Batch, chances: Array) -> Batch:
    """Each event is replaced by a random one, with the chance of its case."""
    random = np.random.default_rng(len(batch.codes))
    is_noise = random.random(len(batch.codes)) < np.repeat(chances, batch.lengths)
    return replace(batch, codes=np.where(is_noise, random.permutation(batch.codes), batch.codes))


def cut(batch: Batch, first_day: float, stop_day: float) -> Batch:
    """The events of these days, as an extract has them."""
    days = (batch.times / 1e6 - FIRST_SECOND) / DAY
    extract = batch.only_events((days >= first_day) & (days < stop_day))
    return extract.take(np.flatnonzero(extract.lengths))


def finished(batch: Batch, stop_day: float) -> Batch:
    """The cases that had ended by a day."""
    return batch.take(
        np.flatnonzero(batch.times[batch.offsets[1:] - 1] / 1e6 < FIRST_SECOND + stop_day * DAY)
    )


def on_weekdays(batch: Batch) -> Batch:
    """The same work, done in eight hours of five days a week, but for each case's arrival."""
    worked = (batch.times / 1e6 - FIRST_SECOND) * 40 / 168
    weeks, in_week = np.divmod(worked, 40 * 3600)
    days, in_day = np.divmod(in_week, 8 * 3600)
    return replace(batch, times=((FIRST_SECOND + (7 * weeks + days) * DAY + in_day) * 1e6).astype(np.int64))


Scenario = tuple[str, Callable[[int], Batch], list[int], int]  # with its true changes, and the tolerance


def scenarios() -> Iterator[Scenario]:
    def along(
        cases: int, change: Callable[[Batch, Array], Batch], profile: Callable[[Array], Array]
    ) -> Callable[[int], Batch]:
        return lambda seed: change(steady(cases, seed), profile(np.arange(cases)))

    def slow(seed: int) -> Batch:
        return steady(20_000, seed, days=60, usual_wait=DAY / 3)

    def late(seed: int) -> Batch:
        extract = cut(slow(seed), 30, 60)
        extract = extract.take(np.argsort(starts_of(extract))[-10_000:])
        return skipping(extract, np.arange(10_000) >= 9300)

    twice = partial(slowed, factor=2)
    yield "None, 200 cases", partial(steady, 200), [], 0
    yield "None, 20,000 cases", partial(steady, 20_000), [], 0
    yield (
        "None, with bursts of noise in 40 cases",
        along(5000, garbled, lambda n: 0.5 * (n % 900 >= 860)),
        [],
        0,
    )
    yield "None, with no work at night or at weekends", lambda seed: on_weekdays(steady(20_000, seed)), [], 0
    yield "None, in 30 days cut from four-day cases", lambda seed: cut(slow(seed), 30, 60), [], 0
    yield "None, in an export of the finished ones", lambda seed: finished(slow(seed), 30), [], 0
    yield "A step is skipped, 200 cases", along(200, skipping, lambda n: n >= 120), [120], 20
    yield "Skipped by a fifth, 5,000 cases", along(5000, skipping, lambda n: 0.2 * (n >= 3000)), [3000], 200
    yield "Skipped by the last 200 of 20,000", along(20_000, skipping, lambda n: n >= 19_800), [19_800], 50
    yield (
        "Skipped for a while, by 300 of 20,000",
        along(20_000, skipping, lambda n: n // 300 == 30),
        [9000, 9300],
        50,
    )
    yield (
        "Recurring every 500 of 10,000",
        along(10_000, skipping, lambda n: n // 500 % 2),
        [*range(500, 10_000, 500)],
        50,
    )
    yield "Gradual, over 4,000 of 10,000", along(10_000, skipping, lambda n: (n - 3000) / 4000), [5000], 500
    yield (
        "Skipped by a third, by two, then by all",
        along(8000, skipping, lambda n: n // 2000 / 3),
        [2000, 4000, 6000],
        200,
    )
    yield "Skipped in the last two days, in open cases", late, [9300], 50
    yield "One wait doubles, 2,000 cases", along(2000, twice, lambda n: n >= 1200), [1200], 50


def generated_logs(bench: Bench, runs: int = 20) -> Table:
    table = []
    for name, make, true, tolerance in scenarios():
        found = [found_in(make(seed)) for seed in range(runs)]
        hits = sum(count_hits(points, true, tolerance) for points in found)
        table.append(
            {
                "Change": name,
                "Within": tolerance or "",
                "Found": f"{hits} of {runs * len(true)}" if true else "",
                "False points": sum(map(len, found)) - hits,
            }
        )
    return table
