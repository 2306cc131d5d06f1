"""What `--days-off` is worth on real logs: false alarms, delays that are found, and standstills by night."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import holidays
import numpy as np
import pyarrow as pa

import pdfa_spark
from benchmarks.bench import Bench, Table
from benchmarks.cut_cases import DAY
from benchmarks.real.logs import Period, RealLog, moment, real_logs
from benchmarks.real.measures import cases_of, thinned
from pdfa_spark.questions.scoring import write_scores

# The public process logs are Dutch, but for the road fines.
PLACES = {"RTFMP": ("IT", "Europe/Rome")}
USUAL_PLACE = "NL", "Europe/Amsterdam"
DELAY = 10  # working days
NIGHTS = 112
STOPPED_EVERY = 4  # working days


def days_off(bench: Bench) -> Table:
    return [
        row for log in real_logs(bench.logs or bench.data / "process", bench.work) for row in rows_of(log)
    ]


def rows_of(log: RealLog) -> Table:
    country, zone = PLACES.get(log.name, USUAL_PLACE)
    week = np.busdaycalendar(holidays=list(holidays.country_holidays(country, years=range(1990, 2030))))
    return [
        {"Log": log.name, "Days off": off}
        | _held_out(thinned(log), week, options)
        | _by_night(log, week, options)
        for off in ("none", f"sat,sun,{country}")
        for options in [{"days_off": off, "time_zone": zone}]
    ]


def _held_out(log: RealLog, week: np.busdaycalendar, options: dict[str, Any]) -> dict[str, object]:
    """Held-out cases that are flagged for a wait: as they are, and with one wait made longer by `DELAY`."""
    seen, held_out = log.split()
    model = pdfa_spark.learn(seen.events, **options)
    cases = cases_of(held_out.events)
    cases = cases.take(np.flatnonzero(cases.lengths > 1))
    firsts = cases.offsets[:-1] + np.random.default_rng(0).integers(1, cases.lengths)
    is_delayed = np.arange(len(cases.codes)) >= np.repeat(firsts, cases.lengths)
    days = (cases.times // DAY).astype("datetime64[D]")
    delays = (np.busday_offset(days, DELAY, "forward", busdaycal=week) - days).astype(np.int64) * DAY
    # An event of a day off moves further than the next may, so the times are kept from falling.
    times = np.concatenate(
        [
            np.maximum.accumulate(each)
            for each in np.split(cases.times + delays * is_delayed, cases.offsets[1:-1])
        ]
    )

    def flagged(batch: object) -> int:
        by = model.score(batch, complete=True)["flagged_by"].to_pylist()
        return sum("time" in (each or "") for each in by)

    return {
        "False alarms": f"{flagged(cases):,} of {len(cases):,}",
        "Delays found": f"{flagged(replace(cases, times=times)) / len(cases):.1%}",
    }


def _by_night(log: RealLog, week: np.busdaycalendar, options: dict[str, Any]) -> dict[str, object]:
    """Learn the first half of a log, and score each night after it. Some are first run with no events."""
    first = int(np.median(log.times)) // DAY * DAY
    earlier, counts = log.cut(Period(int(log.times[0]), first)), Counter[str]()
    model = pdfa_spark.learn(earlier, now=moment(first), **options)
    with TemporaryDirectory() as folder:

        def stands_still(events: pa.Table, now: int, redo: bool = False) -> bool:
            run = {"state": Path(folder, "state"), "now": moment(now), "allow_empty": True, "redo": redo}
            return bool(
                write_scores(model, events, Path(folder, "rows.parquet"), **run)["state"]["standstill"]
            )

        stands_still(log.cut(Period(first - 60 * DAY, first)), first)
        for night in Period(first, min(first + NIGHTS * DAY, int(np.quantile(log.times, 0.98)))).pieces(1):
            kind = (
                "working" if np.is_busday(np.datetime64(night.start // DAY, "D"), busdaycal=week) else "off"
            )
            counts[kind] += 1
            is_stopped = kind == "working" and counts[kind] % STOPPED_EVERY == 0
            if is_stopped:
                counts.update({"stopped": 1, "stopped told": int(stands_still(earlier[:0], night.stop))})
            counts[f"{kind} told"] += stands_still(log.cut(night), night.stop, redo=is_stopped)
    titles = {"off": "Standstills on days off", "working": "On working days", "stopped": "Planted ones told"}
    return {title: f"{counts[kind + ' told']} of {counts[kind]}" for kind, title in titles.items()}
