"""Wrong values of attributes, planted in public logs: how many `score` finds, and its false alarms."""

from pathlib import Path

import numpy as np
import pandas as pd

import pdfa_spark
from benchmarks.bench import Bench, Table

LOGS = ("paper", "medium", "gigantic", "wide", "Receipt", "Declarations")
RATES = (None, 0.01, 0.05)  # None is the default


def score_other_half(folder: Path, name: str) -> Table:
    """Learn from the clean cases of one half of a log, drawn at random, and score all of the other."""
    events, labels = (
        pd.read_csv(folder / f"{name}-0.25{ending}", dtype=str, keep_default_na=False)
        for ending in (".csv.gz", ".labels.csv.gz")
    )
    cases = np.random.default_rng(0).permutation(events["case"].unique())
    is_learned = events["case"].isin(cases[::2])
    clean = events[is_learned & ~events["case"].isin(labels["case"])]
    model = pdfa_spark.learn(clean, attributes=list(events.columns[3:]), engine="embedded")
    table: Table = []
    for rate in RATES:
        scores = model.score(events[~is_learned], false_alarm_rate=rate, engine="embedded").to_pandas()
        kinds = scores["case"].map(labels.set_index("case")["kind"])
        by_values = scores["flagged_by"].fillna("").str.contains("attributes")
        table.append(
            {
                "Log": name,
                "Rate": f"{rate or model.summary['false_alarm_rate']:.2%}{'' if rate else ' (default)'}",
                "Wrong values found": f"{by_values[kinds == 'Attribute'].mean():.0%}",
                "False alarms": f"{scores['anomaly'][kinds.isna()].mean():.2%}",
                "Of them for values": f"{by_values[kinds.isna()].mean():.2%}",
            }
        )
    return table


def wrong_values(bench: Bench) -> Table:
    return [row for name in LOGS for row in score_other_half(bench.data / "dirty", name)]
