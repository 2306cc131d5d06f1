"""The tables of the real-log bench: each check on both stretches of every log in a folder."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import TypeVar

import numpy as np

from benchmarks.bench import Bench, Table
from benchmarks.real import checks
from benchmarks.real.logs import Period, RealLog, real_logs

T = TypeVar("T")

STRAY_SHARES = 0.01, 0.05
SHUFFLES = 3


def _each_log(bench: Bench, check: Callable[[RealLog, Period], T]) -> dict[str, list[T]]:
    logs = real_logs(bench.logs or bench.data / "process", bench.work)
    return {log.name: [check(log, stretch) for stretch in log.stretches] for log in logs}


def _ratios(ratios: list[float]) -> str:
    return ", ".join(f"{ratio:.3f}" for ratio in ratios)


def _of(parts: list[checks.Share]) -> str:
    return f"{sum(part.found for part in parts):,} of {sum(part.tried for part in parts):,}"


def stretches(bench: Bench) -> Table:
    columns = {
        "Bits, to those of whole cases": _each_log(bench, checks.bits_ratio),
        "With `--state`": _each_log(bench, lambda log, stretch: checks.bits_ratio(log, stretch, True)),
    }
    names, all_ratios = (
        next(iter(columns.values())),
        [np.ravel(list(each.values())) for each in columns.values()],
    )
    table: Table = [
        {"Log": name} | {title: _ratios(each[name]) for title, each in columns.items()} for name in names
    ]
    for name, summary in ("Geometric mean", lambda ratios: np.exp(np.log(ratios).mean())), ("Worst", np.max):
        table.append(
            {"Log": name}
            | {title: f"{summary(own):.3f}" for title, own in zip(columns, all_ratios, strict=True)}
        )
    return table


def fragments(bench: Bench) -> Table:
    def shown(alarms: checks.Alarms) -> str:
        return f"{alarms.flagged:,} of {alarms.cases:,} ({alarms.expected:.0f})"

    return [
        {"Log": name}
        | {kind.title(): shown(reduce(add, (each[kind] for each in found))) for kind in found[0]}
        for name, found in _each_log(bench, checks.fragment_alarms).items()
    ]


def cuts(bench: Bench) -> Table:
    def check(log: RealLog, stretch: Period) -> dict[str, list[checks.Share]]:
        return {
            "Verdicts moved by stray rows": [
                checks.moved_by_strays(log, stretch, each) for each in STRAY_SHARES
            ],
            "`changes` at a cut": [checks.changes_at_cuts(log, stretch, seed) for seed in range(SHUFFLES)],
            "`diff` at a cut": [checks.diffs_at_cuts(log, stretch)],
            "Wrong counts": [checks.wrong_counts(log.cut(stretch))],
        }

    return [
        {"Log": name} | {title: _of([part for each in found for part in each[title]]) for title in found[0]}
        for name, found in _each_log(bench, check).items()
    ]


def nights(bench: Bench) -> Table:
    return [
        {
            "Log": name,
            "Bits, to those of one run": _ratios([each.bits_ratio for each in found]),
            "Other verdicts than one run's": _of([each.other_verdicts for each in found]),
            "Runs that page": _of([each.pages for each in found]),
        }
        for name, found in _each_log(bench, checks.nights).items()
    ]
