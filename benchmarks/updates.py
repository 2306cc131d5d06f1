"""What a daily `learn --from` costs as the days add up."""

import json
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks import logs
from benchmarks.bench import Bench, Table
from benchmarks.process import product

DAYS = 30
SHOWN_DAYS = 1, 2, 5, 10, 15, 20, 25, 30
DAILY_EVENTS = 50_000, 1_000_000


def _write_day(events: int, day: int, path: Path) -> None:
    [batch] = logs.batches(logs.seventy_states(), events, seed=day)
    pq.write_table(logs.event_rows(batch, day), path)


def daily_updates(bench: Bench) -> Table:
    """Each day has new cases from the 70-state source, with times. The first day is a plain `learn`."""
    rows: dict[int, dict[str, object]] = {day: {"Day": day} for day in SHOWN_DAYS}
    for events in DAILY_EVENTS:
        model = bench.work / f"daily-{events}"
        for day in range(1, DAYS + 1):
            log = logs.made(bench.work / f"day-{events}-{day}.parquet", partial(_write_day, events, day))
            earlier = ("--from", model) if day > 1 else ()
            run = product("learn", log, *earlier, "--complete", "-o", model)
            if day in rows:
                tables = model / json.loads((model / "model.json").read_text())["folder"]
                size = sum(table.stat().st_size for table in tables.iterdir())
                rows[day][f"{events:,} events a day"] = f"{run.seconds:.1f} s"
                rows[day][f"The model, at {events:,}"] = f"{size / 1e6:.1f} MB"
    return list(rows.values())
