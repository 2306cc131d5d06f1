"""Wrong values of attributes, planted in public logs: how many `score` finds, and its false alarms."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import pdfa_spark
from benchmarks.bench import Bench, Table

LOGS = ("paper", "medium", "gigantic", "wide", "Receipt", "Declarations")
RATES = (None, 0.01, 0.05)  # None is the default


class Outcome(NamedTuple):
    rate: float
    found: float
    false_alarms: float
    for_values: float


def outcomes_of_values(folder: Path, name: str) -> list[Outcome]:
    """Learn from the clean cases of one half of a log, drawn at random, and score the other at each rate."""
    events, labels = (
        pd.read_csv(folder / f"{name}-0.25{ending}", dtype=str, keep_default_na=False)
        for ending in (".csv.gz", ".labels.csv.gz")
    )
    cases = np.random.default_rng(0).permutation(events["case"].unique())
    is_learned = events["case"].isin(cases[::2])
    clean = events[is_learned & ~events["case"].isin(labels["case"])]
    model = pdfa_spark.learn(clean, attributes=list(events.columns[3:]), engine="embedded")
    outcomes = []
    for rate in RATES:
        scores = model.score(events[~is_learned], false_alarm_rate=rate, engine="embedded").to_pandas()
        kinds = scores["case"].map(labels.set_index("case")["kind"])
        by_values = scores["flagged_by"].fillna("").str.contains("attributes")
        found, normal = by_values[kinds == "Attribute"].mean(), kinds.isna()
        in_use = rate or model.summary["false_alarm_rate"]
        outcomes.append(Outcome(in_use, found, scores["anomaly"][normal].mean(), by_values[normal].mean()))
    return outcomes


def wrong_values(bench: Bench) -> Table:
    return [
        {
            "Log": name,
            "Rate": f"{outcome.rate:.2%}{'' if asked else ' (default)'}",
            "Wrong values found": f"{outcome.found:.0%}",
            "False alarms": f"{outcome.false_alarms:.2%}",
            "Of them for values": f"{outcome.for_values:.2%}",
        }
        for name in LOGS
        for asked, outcome in zip(RATES, outcomes_of_values(bench.data / "dirty", name), strict=True)
    ]
