"""The calibration of `predict --deadline` on cases of real logs whose ends the model has not seen."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import pdfa_spark
from benchmarks.bench import Bench, Table
from benchmarks.real.logs import HELD_OUT, RealLog, moment, real_logs
from benchmarks.time_left import excerpt
from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs.read import open_log
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import end_times, start_times, times_of
from pdfa_spark.traces.span import MICROSECONDS

DEADLINES = 0.5, 0.75, 0.9  # quantiles of a log's durations
CUTS = 0.3, 0.4, 0.5, 0.6, 0.7, 0.8  # quantiles of its times
SINGLE_CUTS = 0.5, 0.7  # those that are also judged one by one
SET_ASIDE = "RTFMP", "SEPSIS"  # no constant was chosen by them


class Trial(NamedTuple):
    """The forecasts for one deadline, and what came true."""

    chances: Array
    were_late: Array

    @property
    def tenths(self) -> Array:
        return np.minimum(9, (10 * self.chances).astype(np.int64))

    def errors(self) -> tuple[float, float, float]:
        """Summed over the forecasts: the calibration error, the Brier score, and that of the base rate."""
        misses, late = self.chances - self.were_late, self.were_late.sum()
        return np.abs(np.bincount(self.tenths, misses)).sum(), misses @ misses, late - late**2 / len(misses)


Trials = dict[str, list[Trial]]  # for each way to hold cases out


def _trials(
    model: pdfa_spark.Pdfa, whole: Batch, seen: Batch, deadlines: Array, now: int | None = None
) -> Iterator[Trial]:
    """Predict from the part of each `whole` case that was `seen`, unless its deadline has passed.

    Of the cases at a moment `now`, those count that the model takes to be open.
    """
    ages = 0 if seen.times is None else (now or end_times(seen)) - start_times(seen)
    for deadline in deadlines.tolist():
        rows = model.predict(seen, deadline=f"{deadline / MICROSECONDS:f}s", now=now and moment(now))
        counts = (ages <= deadline) & (np.asarray(rows["next_wait"].is_valid()) | (now is None))
        were_late = end_times(whole) - start_times(whole) > deadline
        yield Trial(rows["late"].to_numpy()[counts], were_late[counts])


def _pooled(trials: Iterable[Trial]) -> Trial:
    return Trial(*map(np.concatenate, zip(*trials, strict=True)))


def every_prefix(cases: Batch) -> tuple[Batch, Batch]:
    """For each event, the first and last event of its case, and the case up to that event."""
    owners, places = np.repeat(np.arange(len(cases)), cases.lengths), np.arange(len(cases.codes))
    outermost = cases.only_events(np.isin(places, [cases.offsets[:-1], cases.offsets[1:] - 1]))
    return outermost.take(owners), cases.stretches(owners, cases.offsets[owners], places + 1)


def trials_of(log: RealLog) -> Trials:
    with open_log(log.events) as opened:
        cases = replace(Batch.concat(opened.traces.gather()), cases=None)
    cases, ranks = cases.take(np.lexsort((end_times(cases), start_times(cases)))), np.arange(len(cases))
    deadlines, trials = np.quantile(end_times(cases) - start_times(cases), DEADLINES), {}
    splits = {"Every fifth case": ranks % HELD_OUT == 0, "Latest fifth": ranks >= 0.8 * len(cases)}
    for name, is_held_out in splits.items():
        model = pdfa_spark.learn(cases.take(ranks[~is_held_out]))
        whole, seen = every_prefix(cases.take(ranks[is_held_out]))
        trials[name] = list(_trials(model, whole, seen, deadlines))
        if name == "Every fifth case":
            trials["The same, no times"] = list(_trials(model, whole, replace(seen, times=None), deadlines))
    at_cuts = {}
    for cut, now in zip(CUTS, np.quantile(times_of(cases), CUTS).astype(np.int64).tolist(), strict=True):
        begun = cases.take(ranks[start_times(cases) < now])
        seen = excerpt(begun, -np.inf, now)
        at_cuts[cut] = list(_trials(pdfa_spark.learn(seen), begun, seen, deadlines, now))
    trials["Open at a cut"] = [trial for cut in SINGLE_CUTS for trial in at_cuts[cut]]
    trials["Six cuts, pooled"] = [_pooled(each) for each in zip(*at_cuts.values(), strict=True)]
    return trials


@cache
def _grouped_trials(folder: Path, work: Path) -> dict[str, dict[str, Trials]]:
    """The trials of each log, with the logs that were set aside in a group of their own."""
    groups: dict[str, dict[str, Trials]] = {}
    for log in sorted(real_logs(folder, work), key=lambda log: log.name in SET_ASIDE):
        groups.setdefault("Set aside" if log.name in SET_ASIDE else "Design", {})[log.name] = trials_of(log)
    return groups


def _scores(trials: list[Trial]) -> str:
    count = sum(len(trial.chances) for trial in trials)
    calibration, brier, base_rate = (
        np.sum([trial.errors() for trial in trials if len(trial.chances)], axis=0) / count
    )
    return f"{calibration:.3f} ({brier:.3f} / {base_rate:.3f})"


def deadlines(bench: Bench) -> Table:
    return [
        {"Logs": group, "Log": name} | {way: _scores(trials) for way, trials in by_way.items()}
        for group, logs in _grouped_trials(bench.logs or bench.data / "process", bench.work).items()
        for name, by_way in logs.items()
    ]


def _late_by_tenth(of_logs: list[list[Trial]]) -> dict[str, str]:
    """The share that was late in each tenth of the forecasts. All logs weigh the same."""
    pooled = [_pooled(trials) for trials in of_logs]
    late = sum(np.bincount(each.tenths, each.were_late, 10) / len(each.chances) for each in pooled)
    sizes = sum(np.bincount(each.tenths, minlength=10) / len(each.chances) for each in pooled)
    return {
        f"{10 * at}–{10 * at + 10}%": f"{part / size:.0%}" if size else ""
        for at, (part, size) in enumerate(np.transpose([late, sizes]))
    }


def tenths(bench: Bench) -> Table:
    return [
        {"Logs": group, "Held out": way} | _late_by_tenth([log[way] for log in logs.values()])
        for group, logs in _grouped_trials(bench.logs or bench.data / "process", bench.work).items()
        for way in next(iter(logs.values()))
    ]
