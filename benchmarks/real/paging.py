"""The nightly recipe on real logs: how often it pages, and whether a planted incident does."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import pdfa_spark
from benchmarks.bench import Bench, Table
from benchmarks.cut_cases import DAY
from benchmarks.real.logs import Period, RealLog, moment, real_logs
from pdfa_spark import Pdfa, ScoreSummary

NIGHTS = 100
HISTORY = 0.55  # the quantile of all times at which the nights begin
NIGHTS_BETWEEN_INCIDENTS = 9  # so that they fall on every day of the week
FEWEST_EVENTS = 10  # that an incident must touch in its two nights

Incident = Callable[[pa.Table, str], pa.Table]


def _without(events: pa.Table, name: str) -> pa.Table:
    return events.filter(pc.not_equal(events["event"], name))


def _renamed(events: pa.Table, name: str) -> pa.Table:
    return events.set_column(
        1, "event", pc.if_else(pc.equal(events["event"], name), "error", events["event"])
    )


def _doubled(events: pa.Table, name: str) -> pa.Table:
    return pa.concat_tables([events, events.filter(pc.equal(events["event"], name))]).sort_by("time")


INCIDENTS: dict[str, Incident] = {"lost": _without, "fails": _renamed, "done twice": _doubled}


class Night(NamedTuple):
    period: Period
    model: Pdfa  # that is about to judge it
    state: Path  # as the night before left it


def check(night: Night, events: pa.Table) -> ScoreSummary:
    return night.model.check(events, state=night.state, now=moment(night.period.stop), allow_empty=True)


def nightly(
    log: RealLog, nights: Period, accepts: bool, before: Callable[[Night], None] = lambda night: None
) -> Iterator[ScoreSummary]:
    """Score and then learn each night. A team that `accepts` does so with all the causes of each page."""
    with TemporaryDirectory() as name:
        folder, history, now = Path(name), log.cut(Period(0, nights.start)), moment(nights.start)
        model = pdfa_spark.learn(history, state=folder / "learn", now=now)
        model.check(history, state=folder / "score", now=now)
        for period in nights.pieces(1):
            night, events = Night(period, model, folder / "score"), log.cut(period)
            before(night)
            yield (summary := check(night, events))
            if accepts and summary.verdict == "abnormal":
                model = model.accept(*(each.id for each in summary.causes if not each.accepted))
            options = {"state": folder / "learn", "now": moment(period.stop), "allow_empty": True}
            model = pdfa_spark.learn(events, from_model=model, **options)


def incident_pages(log: RealLog, night: Night, incident: Incident) -> bool | None:
    """Whether a fault of the commonest step after the first pages within two nights, on a copy of the state.

    None if those nights have too few such steps for an incident.
    """
    both = Period(night.period.start, night.period.stop + DAY)
    later_steps = log.events.filter(both.holds(log.times) & (log.times > log.case_starts))["event"]
    counts = sorted((row["counts"], row["values"]) for row in pc.value_counts(later_steps).to_pylist())
    if not counts or counts[-1][0] < FEWEST_EVENTS:
        return None
    with TemporaryDirectory() as name:
        state = Path(shutil.copytree(night.state, Path(name, "state")))
        return any(
            check(Night(period, night.model, state), incident(log.cut(period), counts[-1][1])).verdict
            == "abnormal"
            for period in both.pieces(1)
        )


def _row(log: RealLog) -> dict[str, str]:
    start = int(np.quantile(log.times, HISTORY)) // DAY * DAY
    nights = Period(start, min(start + NIGHTS * DAY, int(np.quantile(log.times, 0.99))))
    found: dict[str, list[bool]] = {name: [] for name in INCIDENTS}

    def plant(night: Night) -> None:
        if (night.period.start - start) // DAY % NIGHTS_BETWEEN_INCIDENTS == 0:
            for name, incident in INCIDENTS.items():
                if (pages := incident_pages(log, night, incident)) is not None:
                    found[name].append(pages)

    def pages(summaries: Iterator[ScoreSummary]) -> str:
        return f"{100 * np.mean([each.verdict == 'abnormal' for each in summaries]):.0f}"

    return {
        "Log": log.name,
        "Nights": str(len(nights.pieces(1))),
        "Events a night": f"{len(log.cut(nights)) / len(nights.pieces(1)):,.0f}",
        "Pages in 100 nights": pages(nightly(log, nights, accepts=False)),
        "With `accept`": pages(nightly(log, nights, accepts=True, before=plant)),
        **{
            f"A step {'is ' * (name != 'fails')}{name}": f"{sum(own)} of {len(own)}"
            for name, own in found.items()
        },
    }


def pages(bench: Bench) -> Table:
    return [_row(log) for log in real_logs(bench.logs or bench.data / "process", bench.work)]
